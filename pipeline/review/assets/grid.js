// The table view: a grid of cells beside the scan. The list shows only the selected cell's row,
// whose input edits that cell.

const ARROW_OFFSETS = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
  PageUp: [-10, 0],
  PageDown: [10, 0],
};
const MIN_SCAN_COLUMN_WIDTH = 45; // CSS pixels; the scan is zoomed until its columns are this wide
const TABLE_WIDTH_FRACTION = 0.9; // of the viewport, which the table on the scan fills at least

let currentTable = null; // null outside the table view
let cellElements = []; // in the order of `currentTable.cells`
let sumElements = []; // {element, sums}

/** Show `table` with `selectedCell` selected, or without one, the first that needs review. */
function showTableView(table, selectedCell) {
  setView("table", table.page, table);
  prepareViewer(table.page, `${formatPageName(table.page)}: ${table.name}`);
  byId("layout-tools").hidden = !table.reference;
  viewZoom = chooseTableZoom(table);
  showGrid(selectedCell ? table.cells.indexOf(selectedCell) : table.cells.findIndex(needsReview));
  if (table.page.imageUrl) drawPage();
}

/** Return the zoom at which `table` fills the viewport's width, or its cells become legible. */
function chooseTableZoom({ page, cells, layout }) {
  const { width, height, turned } = page.record;
  const [, , pageWidth] = rotateBox([0, 0, width, height], turned);
  const [, , tableWidth] = rotateBox(encloseBoxes(cells.map((cell) => cell.box)), turned);
  const legibleWidth = layout.columnSpans.length * MIN_SCAN_COLUMN_WIDTH;
  const viewportWidths = Math.max(TABLE_WIDTH_FRACTION, legibleWidth / byId("viewer").clientWidth);
  return clamp((viewportWidths * pageWidth) / tableWidth, MIN_ZOOM, MAX_ZOOM);
}

/** Switch between the queue and the grid of the current cell. */
function toggleTableView() {
  const item = getCurrentItem();
  if (!item.table) return;
  commitChangedInput(() => (currentTable ? showQueueView() : showTableView(item.table, item)));
}

/** Build the grid of the current table's layout, and select the cell at `selectedIndex`. */
function showGrid(selectedIndex) {
  const { cells, layout, rowNames, columnNames } = currentTable;
  const columnCount = layout.columnSpans.length;
  const columnSums = listSums(currentTable, true);
  const rowSums = listSums(currentTable, false);
  const createHeading = (text, scope) => createElement("th", { scope }, String(text));
  const createRowElement = (...children) => createElement("tr", {}, ...children);

  sumElements = [];
  cellElements = cells.map((_, index) =>
    createElement("td", { onclick: () => moveSelection(index) }),
  );
  const header = createRowElement(
    createHeading("", "col"),
    layout.columnSpans.map((_, column) => createHeading(columnNames?.[column] ?? column + 1, "col")),
    rowSums.length ? createHeading(formatSumHeading(columnCount), "col") : null,
  );
  const rows = layout.rowSpans.map((_, row) =>
    createRowElement(
      createHeading(rowNames?.[row] ?? row + 1, "row"),
      cellElements.slice(row * columnCount, (row + 1) * columnCount),
      rowSums.length ? createSumElement(rowSums[row], "row-sum") : null,
    ),
  );
  const footerCells = columnSums.map((sums) => createSumElement(sums, "column-sum"));
  const footerHeading = createHeading(formatSumHeading(layout.rowSpans.length), "row");
  const footer = createRowElement(footerHeading, footerCells);
  byId("grid").replaceChildren(
    createElement("thead", {}, header),
    createElement("tbody", {}, rows),
    createElement("tfoot", {}, columnSums.length ? footer : null),
  );
  byId("restore-layout").disabled = !isLayoutEdited(currentTable);
  showList(cells, selectedIndex);
}

/** Without checks, the heading says that the last of `cellCount` cells is not in the sum. */
function formatSumHeading(cellCount) {
  return currentTable.sums.length ? "Sum" : `Sum 1–${cellCount - 1}`;
}

function createSumElement(sums, className) {
  const element = createElement("td", { className });
  sumElements.push({ element, sums });
  return element;
}

/** Return the text of `cell`, including what is being typed into it. */
function getLiveText(cell) {
  const isBeingTyped = isInputEdited && cell === getCurrentItem();
  return isBeingTyped ? getCurrentInput().value.trim() : getCellText(cell);
}

/** Update the texts, marks and sums of the grid, and scroll the selected cell into view. */
function updateGrid() {
  for (const [index, cell] of currentTable.cells.entries()) {
    const element = cellElements[index];
    element.textContent = getLiveText(cell);
    element.className = getVerdict(cell) ?? (cell.doubt ? "undecided" : "");
    element.ariaSelected = String(index === currentIndex);
  }
  for (const { element, sums } of sumElements) element.replaceChildren(...sums.map(createSumLabel));
  cellElements[currentIndex].scrollIntoView({ block: "nearest", inline: "nearest" });
}

function createSumLabel(sum) {
  if (!sum.isCheck && !sum.terms.some(getLiveText)) return "";
  const { value, difference } = evaluateSum(sum, getLiveText);
  if (value === null) {
    return createElement("div", { className: "secondary", title: "A cell has no clear value" }, "?");
  }
  if (difference === 0) return createDiv("confident", `${value} ✓`);
  if (!sum.isCheck || difference === null) return createDiv("secondary", String(value));
  const signedDifference = `${difference > 0 ? "+" : "−"}${Math.abs(difference)}`;
  return createDiv("failed", `${value} `, createElement("small", {}, signedDifference));
}

/** Return whether the arrow `key` would move the caret within the text of the current input. */
function movesCaret(key) {
  const { selectionStart, selectionEnd, value } = getCurrentInput();
  if (selectionEnd - selectionStart === value.length) return false;
  if (key === "ArrowLeft") return selectionEnd > 0;
  return key === "ArrowRight" && selectionStart < value.length;
}

/** Return the index of the cell that the key `event` selects, or null if it selects none. */
function findGridTarget({ key, shiftKey, target }) {
  if (key === "Tab") {
    // Beyond the first and the last cell, Tab moves the focus as usual.
    const index = currentIndex + (shiftKey ? -1 : 1);
    return target === getCurrentInput() && index in listedItems ? index : null;
  }
  if (!(key in ARROW_OFFSETS) || movesCaret(key)) return null;
  const { rowSpans, columnSpans } = currentTable.layout;
  const { row, column } = convertToCellIndices(currentTable, currentIndex);
  const [rowOffset, columnOffset] = ARROW_OFFSETS[key];
  const targetRow = clamp(row + rowOffset, 0, rowSpans.length - 1);
  return targetRow * columnSpans.length + clamp(column + columnOffset, 0, columnSpans.length - 1);
}

/** Select the cell below, or after the last row, the top cell of the next column. */
function selectCellBelow() {
  const columnCount = currentTable.layout.columnSpans.length;
  const { column } = convertToCellIndices(currentTable, currentIndex);
  const indexBelow = currentIndex + columnCount;
  showMessage("");
  if (indexBelow in listedItems) selectItem(indexBelow);
  else selectItem(column + 1 < columnCount ? column + 1 : currentIndex);
}

/** Select the next cell that needs review, wrapping around at the end of the table. */
function selectNextMarkedCell() {
  commitChangedInput(() => {
    const index = findNextIndex(needsReview);
    showMessage(index < 0 ? "No cell of this table is marked any more." : "");
    selectItem(index < 0 ? currentIndex : index);
  });
}

byId("next-marked").onclick = selectNextMarkedCell;
