// The overlays that show each stage's output on the page.

const MIN_DETAIL_HEIGHT = 20; // screen pixels; a lower box is drawn with less detail
const ZOOM_HINT = { "zoom in for more labels": null };
const CLASS_GROUP_COLOURS = {
  digit: colours.confident,
  separator: colours.line,
  "letter or symbol": colours.discarded,
  other: "#aab1bf",
};

/**
 * Each layer has the `stage` that it belongs to, the `title` of its button, a `legend`, and
 * `draw(run)`, which returns labels for `drawLabels`. `isAvailable(run)` is optional.
 */
const LAYERS = {
  page: { stage: "load", title: "Page", legend: {}, draw: () => [] },
  lines: {
    stage: "localize",
    title: "Lines",
    legend: { "line, with its best path": colours.discarded, ...ZOOM_HINT },
    draw: drawLinesLayer,
  },
  ink: {
    stage: "localize",
    title: "Ink",
    legend: { "what the line recognizer took for writing": colours.line },
    draw: drawInkLayer,
    isAvailable: (run) => Boolean(run.candidates.ink),
  },
  candidates: {
    stage: "localize",
    title: "Candidates",
    legend: { candidate: colours.line, "segment that was not offered": CLASS_GROUP_COLOURS.other },
    draw: drawCandidatesLayer,
  },
  classes: {
    stage: "classify",
    title: "Classes",
    legend: { ...CLASS_GROUP_COLOURS, ...ZOOM_HINT },
    draw: drawClassesLayer,
  },
  reading: {
    stage: "decode",
    title: "Numbers",
    legend: {
      confident: colours.confident,
      "needs review": colours.needsReview,
      "left out": colours.discarded,
      ...ZOOM_HINT,
    },
    draw: drawReadingLayer,
  },
};

function isLargeOnScreen(box) {
  return box[3] * camera.zoom > MIN_DETAIL_HEIGHT;
}

function getClassGroup(className) {
  if (isDigit(className)) return "digit";
  if (className.length === 1) return "separator";
  return ["letter", "symbol", "currency"].includes(className) ? "letter or symbol" : "other";
}

function drawLinesLayer(run) {
  const colour = colours.discarded;
  const labels = [];
  for (const { strip, box } of run.lines) {
    if (strip) strokePolygon(strip.outline, colour);
    else strokeBox(box, colour, 1.5, 3);
    if (strip?.text) labels.push({ box, texts: [strip.text], colour });
  }
  return labels;
}

function drawInkLayer({ page, candidates }) {
  context.fillStyle = "#ffffffb0"; // fades the page
  context.fillRect(0, 0, page.width, page.height);
  if (candidates.ink) context.drawImage(candidates.ink.image, 0, 0, page.width, page.height);
  return [];
}

function drawCandidatesLayer(run) {
  for (const segment of run.segments) {
    if (!segment.candidates.length) strokeBox(segment.box, CLASS_GROUP_COLOURS.other, 1);
  }
  for (const box of run.boxes) strokeBox(box, colours.line, 1);
  return [];
}

function drawClassesLayer(run) {
  const labels = [];
  for (const [candidate, box] of run.boxes.entries()) {
    const className = getTopClass(run, candidate).name;
    const colour = CLASS_GROUP_COLOURS[getClassGroup(className)];
    strokeBox(box, colour);
    if (className.length === 1) labels.push({ box, texts: [className], colour });
  }
  return labels;
}

function drawReadingLayer(run) {
  const translucentColour = `${colours.discarded}70`;
  context.setLineDash([4 / camera.zoom, 3 / camera.zoom]);
  for (const { box, hasDigit } of run.omissions) {
    if (hasDigit) strokeBox(box, colours.discarded, 1, 1);
    else if (isLargeOnScreen(box)) strokeBox(box, translucentColour, 1, 1);
  }
  context.setLineDash([]);

  const labels = [];
  for (const { box, text, confidence, needsReview } of run.numbers) {
    const colour = needsReview ? colours.needsReview : colours.confident;
    const [lineWidth, margin] = isLargeOnScreen(box) ? [2, 3] : [1, 1];
    strokeBox(box, colour, lineWidth, margin);
    labels.push({ box, texts: [`${text} (${formatPercent(confidence)})`, text], colour });
  }
  return labels;
}

/** Draws the current layer of the current run, and the selection. */
function drawRun() {
  const { run, point, segment, candidate } = state;
  if (run.field) strokeBox(run.field.box, colours.field, 2);
  const labels = LAYERS[state.layer].draw(run);
  const segmentBoxes = run.segments.map(({ box }) => box);
  drawLabels(labels, segmentBoxes);
  if (!point) return;
  const selectedBox = run.boxes[candidate] ?? segment?.box ?? [...point, 0, 0];
  const margin = segment ? 1 : 6;
  strokeBox(selectedBox, "#fff", 4, margin);
  strokeBox(selectedBox, colours.selected, 2, margin);
}
