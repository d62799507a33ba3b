// Merge, split and remove the rows and columns of a found table. `axis` is "row" or "column".

const SPLIT_DECIMALS = 4;
const POSITION_INDICES = { row: 0, column: 1 };

// Each takes the spans of `axis` and the selected index, and returns new spans, or null if it cannot.
const SPAN_EDITS = { merge: mergeSpans, split: splitSpan, remove: removeSpan };
const SPAN_EDIT_LABELS = { merge: "Merged", split: "Split", remove: "Removed" };
const SPAN_EDIT_ERRORS = {
  merge: "it is the last one",
  split: "it is too narrow",
  remove: "it is the only one",
};

function mergeSpans(spans, index) {
  if (index === spans.length - 1) return null;
  return spans.toSpliced(index, 2, [spans[index][0], spans[index + 1][1]]);
}

function splitSpan(spans, index, axis) {
  const [start, end] = spans[index];
  const edge = chooseSplitEdge(spans[index], axis);
  if (edge <= start || edge >= end) return null;
  return spans.toSpliced(index, 1, [start, edge], [edge, end]);
}

function removeSpan(spans, index) {
  return spans.length > 1 ? spans.toSpliced(index, 1) : null;
}

/**
 * Return the coordinate at which to split `span`: an edge of the results if it has one inside,
 * else the median of the widest gaps between the numbers of its cells, else its middle.
 */
function chooseSplitEdge([start, end], axis) {
  const lastOriginalEdge = Math.ceil(end) - 1;
  if (lastOriginalEdge > start) return lastOriginalEdge;

  const gapCenters = [];
  for (const cell of currentTable.cells) {
    if (cell[`${axis}Span`][0] !== start || cell.numbers.length < 2) continue;
    const coordinates = cell.numbers.map(({ position }) => position[POSITION_INDICES[axis]]);
    coordinates.sort((first, second) => first - second);
    const gaps = coordinates.slice(1).map((next, index) => next - coordinates[index]);
    const widestIndex = gaps.indexOf(Math.max(...gaps));
    gapCenters.push(coordinates[widestIndex] + gaps[widestIndex] / 2);
  }
  gapCenters.sort((first, second) => first - second);
  const median = gapCenters[Math.floor(gapCenters.length / 2)];
  const edge = median > start ? median : (start + end) / 2;
  return Number(edge.toFixed(SPLIT_DECIMALS));
}

/** Apply `action`, a key of SPAN_EDITS, to the row or column of the selected cell. */
function editLayout(action, axis) {
  if (!currentTable.reference) return;
  commitChangedInput(() => {
    const index = convertToCellIndices(currentTable, currentIndex)[axis];
    const spans = SPAN_EDITS[action](currentTable.layout[`${axis}Spans`], index, axis);
    if (!spans) {
      refreshSelection();
      showMessage(`Cannot ${action} ${axis} ${index + 1}: ${SPAN_EDIT_ERRORS[action]}.`);
      return;
    }
    const partner = action === "merge" ? ` with ${axis} ${index + 2}` : "";
    const description = `${SPAN_EDIT_LABELS[action]} ${axis} ${index + 1}${partner}.`;
    changeLayout({ ...currentTable.layout, [`${axis}Spans`]: spans }, description);
  });
}

function restoreLayout() {
  const description = "Restored the rows and columns as they were read.";
  commitChangedInput(() => changeLayout(buildUneditedLayout(currentTable), description));
}

/** Give the current table `layout`, as one step that can be undone. */
function changeLayout(layout, description) {
  const table = currentTable;
  const { layout: previousLayout, cells: previousCells } = table;
  const previousIndex = currentIndex;
  const { row, column } = convertToCellIndices(table, currentIndex);
  recordLayout(table, layout);
  const { previousTexts, droppedCount } = transferDecisions(previousCells, table.cells);
  undoStack.push({ table, previousLayout, previousIndex, previousTexts });

  const columnCount = layout.columnSpans.length;
  const selectedRow = Math.min(row, layout.rowSpans.length - 1);
  showGrid(selectedRow * columnCount + Math.min(column, columnCount - 1));
  const warning = droppedCount ? ` Check ${formatCount(droppedCount, "decided cell")} again.` : "";
  showMessage(`${description}${warning} Undo reverts this.`);
}

function recordLayout(table, layout) {
  storeLayout(table, { ...layout, time: new Date().toISOString() });
  reviewQueue = buildReviewQueue();
  setSavedState(false);
}

/**
 * Decide each new cell that consists of whole previous cells, if at most one has a text and it was
 * decided. Return the Map `previousTexts` of the changed cells, and the count of lost decisions.
 */
function transferDecisions(previousCells, cells) {
  const obsoleteCells = previousCells.filter((cell) => cell.isObsolete);
  const previousTexts = new Map();
  const droppedCells = new Set();
  for (const cell of cells.filter((other) => !previousCells.includes(other))) {
    const overlaps = (other) =>
      spansOverlap(other.rowSpan, cell.rowSpan) && spansOverlap(other.columnSpan, cell.columnSpan);
    const sources = obsoleteCells.filter(overlaps);
    const decidedSources = sources.filter((source) => !isUndecided(source));
    if (!decidedSources.length) continue;

    const isComplete = sources.every((source) => !isUndecided(source) || !getCellText(source));
    const isWhole = sources.every((source) => isInsideCell(source, cell));
    const texts = sources.map(getCellText).filter(Boolean);
    const isTransferable = isComplete && isWhole && texts.length <= 1;
    const text = isTransferable ? (texts[0] ?? "") : null;
    if (!isTransferable) decidedSources.forEach((source) => droppedCells.add(source));
    previousTexts.set(cell, getDecidedText(cell));
    recordDecision(cell, text);
  }
  return { previousTexts, droppedCount: droppedCells.size };
}

function isInsideCell(inner, outer) {
  const isInside = (key) => inner[key][0] >= outer[key][0] && inner[key][1] <= outer[key][1];
  return isInside("rowSpan") && isInside("columnSpan");
}

/** Revert an entry of `undoStack` that `changeLayout` pushed. */
function undoLayoutChange({ table, previousLayout, previousIndex, previousTexts }) {
  for (const [cell, text] of previousTexts) recordDecision(cell, text);
  recordLayout(table, previousLayout);
  if (table === currentTable) showGrid(previousIndex);
  else showTableView(table, table.cells[previousIndex]);
  showMessage("");
}

for (const button of byId("layout-tools").querySelectorAll("[data-action]")) {
  button.onclick = () => editLayout(button.dataset.action, button.dataset.axis);
}
byId("restore-layout").onclick = restoreLayout;
