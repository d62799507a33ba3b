// The line card: the line recognizer's input and predictions for the selected line.

const STRIP_ZOOM = 2;
const VISIBLE_HINT_COUNT = 3; // classes listed for the selected segment

/** Formats a class name for use in a sentence: “7”, clutter, a letter. */
function formatClassName(className) {
  if (className.length === 1) return `“${className}”`;
  if (className === "clutter") return className;
  return className === "currency" ? "a currency sign" : `a ${className}`;
}

/** Formats a {name, probability} for use in a sentence: “7” (98.0%). */
function formatTopClass({ name, probability }) {
  return `${formatClassName(name)} (${formatPercent(probability)})`;
}

/** Formats the line recognizer's most probable class for a segment, with its probability. */
function formatTopHint(segment) {
  const [[className, probability]] = segment.hints;
  const isKnownLetter = className === "letter" && segment.character;
  const description = isKnownLetter
    ? `the letter “${segment.character}”`
    : formatClassName(className);
  return `${description} (${formatPercent(probability)})`;
}

/** Formats [name, probability] pairs on one line. */
function formatProbabilities(pairs) {
  return pairs.map(([name, probability]) => `${name} ${formatPercent(probability)}`).join(" · ");
}

/** Builds the strip's image, with a button under each segment. */
function buildStripView({ strip, segments }) {
  const [width, height] = strip.size.map((side) => STRIP_ZOOM * side);
  const image = createElement("img", {
    src: strip.url,
    width,
    height: 2 * height,
    alt: "The line crop, above its ink",
  });
  const buttons = segments.map((segment) => {
    const properties = {
      className: segment.candidates.length ? "has-candidate" : "",
      ariaPressed: String(segment === state.segment),
      style: `left: ${STRIP_ZOOM * strip.segmentColumns[segment.index]}px`,
      title: segment.hints ? formatTopHint(segment) : "",
      onclick: () => jumpToSegment(segment),
    };
    return createElement("button", properties, segment.character ?? "·");
  });
  return createElement("div", { id: "strip" }, image, buttons);
}

function buildHintList({ hints, strip }, segment) {
  const list = createElement("dl", {});
  const appendRow = (term, ...content) =>
    list.append(createElement("dt", {}, term), createElement("dd", {}, content));
  if (strip) appendRow("Best path", createElement("code", {}, strip.text));
  if (hints) {
    const lineProbabilities = formatProbabilities([
      ["writing", hints.found],
      ["upright", hints.upright],
    ]);
    appendRow("The line", `${lineProbabilities} · digits ${hints.size.toFixed(0)} px high`);
  }
  if (hints && segment) {
    const topClasses = [...segment.hints].slice(0, VISIBLE_HINT_COUNT);
    const attributes = [
      ["space before", hints.space[segment.index]],
      ["raised", hints.raised[segment.index]],
      ["struck out", hints.struck[segment.index]],
    ];
    appendRow(
      "This segment",
      formatProbabilities(topClasses),
      createElement("br", {}),
      formatProbabilities(attributes),
    );
  }
  return list;
}

function buildLineMenu(selectedLine) {
  const lines = state.run.lines.filter((line) => line.segments.length);
  const options = lines.map((line) => {
    const text = `line ${line.index}: ${line.strip?.text ?? ""}`;
    return createElement("option", { value: line.index, selected: line === selectedLine }, text);
  });
  const menu = createElement("select", { ariaLabel: "Line" }, options);
  menu.onchange = () => jumpToSegment(lines[menu.selectedIndex].segments[0]);
  return menu;
}

function scrollStripToSelection() {
  const view = byId("strip");
  const button = view?.querySelector("[aria-pressed=true]");
  if (button) view.scrollLeft = button.offsetLeft - view.clientWidth / 2;
}

function showLineCard() {
  const { line, segment } = state;
  const card = byId("line");
  card.hidden = !line?.strip && !line?.hints;
  if (card.hidden) return;
  card.replaceChildren(createElement("h2", {}, "The line recognizer's view", buildLineMenu(line)));
  if (line.strip) {
    const legend = buildLegend({
      "The line crop, its ink and its segments.": null,
      "offered as a candidate": colours.line,
    });
    card.append(buildStripView(line), legend);
  }
  card.append(buildHintList(line, segment));
  scrollStripToSelection();
}
