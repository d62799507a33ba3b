// Render an item as a row of the list. Only the current row has buttons.

const SYMBOLS = [..."-/:.,'½", " "]; // missing from a phone's decimal keypad
const ALTERNATIVE_KEYS = [..."abc"];
const MAX_NORMAL_CROP_WIDTH = 420; // pixels, as in page_images.py; a wider crop spans the row
const CELL_CROP_MARGIN = 0.2; // in box heights, as in page_images.py

function createDiv(className, ...children) {
  return createElement("div", { className }, ...children);
}

/** Return a button that the Tab key skips. */
function createButton(label, onclick, properties) {
  return createElement("button", { onclick, tabIndex: -1, ...properties }, label);
}

function formatPageName({ record }) {
  return record.page > 1 ? `${record.file}, page ${record.page}` : record.file;
}

/** Return the text for the item's input: the decided text if there is any, or else the reading. */
function getDisplayText(item) {
  if (item.table && (currentTable || isUndecided(item))) return getCellText(item);
  return getDecidedText(item) || item.reading;
}

function getRejectionLabel(item) {
  if (isFieldOrCell(item)) return "Empty";
  return item.isNew ? "Removed" : "Not a number";
}

function getPlaceholder(item) {
  if (item.isNew) return "type it";
  return isFieldOrCell(item) && !item.page.error ? "empty" : "";
}

/** Return a crop of the whole page's image, for a cell that has no crop of its own. */
function createPageCrop({ page, box, numbers }) {
  const { width, height, turned } = page.record;
  const contentBox = encloseBoxes([box, ...numbers.map((number) => number.box)]);
  const [x, y, contentWidth, contentHeight] = rotateBox(contentBox, turned);
  const margin = CELL_CROP_MARGIN * contentHeight;
  const viewBox = [x - margin, y - margin, contentWidth + 2 * margin, contentHeight + 2 * margin];
  const imageAttributes = { href: page.imageUrl, width, height, preserveAspectRatio: "none" };
  const image = createSvgElement("image", imageAttributes);
  const transform = `rotate(${-turned})`;
  const layer = createSvgElement("g", { transform }, image, createRectangle(box, ""));
  return createDiv("crop", createSvgElement("svg", { viewBox: viewBox.join(" ") }, layer));
}

/** Return the item's crop, with a frame around its box. */
function createCrop(item) {
  if (item.table && item.page.imageUrl && (currentTable || !item.crop)) return createPageCrop(item);
  if (!item.crop) {
    return createDiv("crop failed", `No image: ${item.page.problem ?? "use --only for this scan"}`);
  }
  const { url, width, height, frame } = item.crop;
  const image = createElement("img", { src: url, width, alt: "The writing as it is on the page" });
  image.style.aspectRatio = `${width} / ${height}`;
  const frameElement = createElement("i", {});
  for (const [index, property] of ["left", "top", "width", "height"].entries()) {
    frameElement.style[property] = `${frame[index]}%`;
  }
  return createDiv(width > MAX_NORMAL_CROP_WIDTH ? "crop wide" : "crop", image, frameElement);
}

/** Return the static structure of a row. `updateRow` fills in what depends on the decision. */
function createRow(item, { hasCrop }) {
  const input = createElement("input", {
    ariaLabel: item.field ?? "Reading",
    autocomplete: "off",
    inputMode: "decimal",
    tabIndex: -1,
    placeholder: getPlaceholder(item),
  });
  const notes = [];
  if (item.confidence !== undefined) notes.push(`${formatPercent(item.confidence)} confident`);
  if (!currentPage) notes.push(formatPageName(item.page));

  const editor = createDiv("editor", createDiv("name"), input, createDiv("tools"));
  const details = createDiv(
    "details",
    createDiv("verdict"),
    createDiv("needs-review", item.doubt ?? ""),
    createDiv("secondary", notes.join(" · ")),
  );
  return createElement("div", {}, hasCrop ? createCrop(item) : null, editor, details);
}

/** Update the element `row` from the item's decision, which discards uncommitted input. */
function updateRow(row, item, { isCurrent }) {
  const verdict = getVerdict(item);
  const verdictLabels = {
    accepted: "Accepted",
    corrected: `Corrected from ${item.reading}`,
    added: isFieldOrCell(item) ? "Filled in" : "Added",
    not_a_number: getRejectionLabel(item),
  };
  row.className = `item ${verdict ?? ""} ${isCurrent ? "current" : ""}`;
  const name = isFoundCell(item) ? formatCellName(item) : item.field;
  row.querySelector(".name").textContent = name ?? "";
  row.querySelector(".verdict").textContent = verdictLabels[verdict] ?? "";
  row.querySelector(".tools").replaceChildren(...(isCurrent ? createTools(item) : []));
  const input = row.querySelector("input");
  input.value = getDisplayText(item);
  input.ariaInvalid = "false";
}

function createAlternativeButton({ text, confidence }, index) {
  const label = [
    createElement("kbd", {}, ALTERNATIVE_KEYS[index].toUpperCase()),
    createElement("b", {}, text || "empty"),
    createElement("span", { className: "secondary" }, formatPercent(confidence)),
  ];
  return createButton(label, () => acceptAlternative(index));
}

function createSymbolButton(symbol) {
  return createButton(symbol.trim() || "space", () => insertSymbol(symbol), {
    // Keep the focus in the input, so that a phone's keypad stays open.
    onmousedown: (event) => event.preventDefault(),
  });
}

/** Return the controls of the current row, as an array of elements. */
function createTools(item) {
  const alternatives = (item.alternatives ?? []).slice(0, ALTERNATIVE_KEYS.length);
  return [
    createElement("div", { id: "validation", role: "alert", hidden: true }),
    createDiv("symbols", SYMBOLS.map(createSymbolButton)),
    createDiv("alternatives", alternatives.map(createAlternativeButton)),
    createDiv(
      "actions",
      createButton("Accept", () => commitInput(advanceSelection)),
      createButton(item.isNew ? "Remove" : getRejectionLabel(item), rejectItem),
      currentPage ? null : createButton("Whole page", togglePageView),
      item.table && !currentTable ? createButton("Table", toggleTableView) : null,
    ),
  ];
}

/** Return the heading that precedes a group of items with failed checks. */
function createCheckHeading({ checks }) {
  const expressions = checks.map((text) => createElement("code", {}, text));
  const verb = checks.length > 1 ? "fail" : "fails";
  return createElement("h2", { className: "check" }, expressions, ` ${verb} as read`);
}
