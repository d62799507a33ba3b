// The data model of tables: their layouts, and the item of each cell.
//
// Besides the keys from table_entries.py, a table has:
//   page           the page that contains it
//   originalCells  the items of its cells as they were read, in row-major order
//   layout         {rowSpans, columnSpans, time}; table_layout.py explains spans. This is stored.
//   cells          the items of the cells of `layout`, in row-major order
//   addedItems     the numbers that an earlier release added to its cells
//
// Only a found table has a `reference`, and only its layout can be edited.
// A cell is an item that also has `table`, `rowSpan`, `columnSpan`, the `numbers` read in it,
// and `isObsolete` while the layout lacks it.

const tables = pages.flatMap((page) => page.tables.map((table) => initializeTable(table, page)));

function initializeTable(table, page) {
  table.page = page;
  table.addedItems = [];
  table.layout = buildUneditedLayout(table);
  table.originalCells = table.cellIds.map((id) => itemsById.get(id));
  table.cells = table.originalCells;
  for (const [index, cell] of table.cells.entries()) {
    const { row, column } = convertToCellIndices(table, index);
    const { rowSpans, columnSpans } = table.layout;
    Object.assign(cell, { table, rowSpan: rowSpans[row], columnSpan: columnSpans[column] });
    cell.numbers = cell.children ?? [];
  }
  return table;
}

function buildUneditedLayout({ rowCount, columnCount }) {
  const buildSpans = (length) => Array.from({ length }, (_, index) => [index, index + 1]);
  return { rowSpans: buildSpans(rowCount), columnSpans: buildSpans(columnCount) };
}

function isLayoutEdited(table) {
  const { rowSpans, columnSpans } = table.layout;
  return JSON.stringify({ rowSpans, columnSpans }) !== JSON.stringify(buildUneditedLayout(table));
}

/** Return the 0-based {row, column} of `table.cells[index]`. */
function convertToCellIndices(table, index) {
  const columnCount = table.layout.columnSpans.length;
  return { row: Math.floor(index / columnCount), column: index % columnCount };
}

function getCellAt(table, row, column) {
  return table.cells[row * table.layout.columnSpans.length + column];
}

function isFoundCell(item) {
  return Boolean(item.table?.reference);
}

/** Return whether `item` is a field or a cell, which may be empty but holds at most one number. */
function isFieldOrCell(item) {
  return Boolean(item.field || item.table);
}

function formatCellName(cell) {
  const { row, column } = convertToCellIndices(cell.table, cell.table.cells.indexOf(cell));
  return `${cell.table.name}, row ${row + 1}, column ${column + 1}`;
}

function spanContains([start, end], coordinate) {
  return start <= coordinate && coordinate < end;
}

function spansOverlap(first, second) {
  return first[0] < second[1] && second[0] < first[1];
}

function areaContains({ rowSpan, columnSpan }, [row, column]) {
  return spanContains(rowSpan, row) && spanContains(columnSpan, column);
}

/** Return the text that `export` writes for `cell`, given the decisions so far. */
function getCellText(cell) {
  if (!isUndecided(cell)) return getDecidedText(cell);
  // Earlier releases stored decisions on single numbers, and added numbers to cells.
  const isInCell = (item) => areaContains(cell, [item.cell.row - 0.5, item.cell.column - 0.5]);
  const numbers = [...cell.numbers, ...cell.table.addedItems.filter(isInCell)];
  const texts = numbers.map((number) => getDecidedText(number) ?? number.reading);
  return texts.filter(Boolean).join(" ");
}

/** Return the numbers that were read in a found table, in the order of the results. */
function listTableNumbers(table) {
  const numbers = table.originalCells.flatMap((cell) => cell.numbers);
  return numbers.sort((first, second) => first.index - second.index);
}

/** Return the box on the page that encloses `area`, as `compute_area_box` does in Python. */
function computeAreaBox(table, { rowSpan, columnSpan }) {
  const { turned } = table.page.record;
  const corners = [];
  for (let row = Math.floor(rowSpan[0]); row < rowSpan[1]; row++) {
    for (let column = Math.floor(columnSpan[0]); column < columnSpan[1]; column++) {
      const cellBox = table.cellBoxes[row * table.columnCount + column];
      const [x, y, width, height] = rotateBox(cellBox, turned);
      for (const edge of [0, 1]) {
        const cornerX = x + width * clamp(columnSpan[edge] - column, 0, 1);
        const cornerY = y + height * clamp(rowSpan[edge] - row, 0, 1);
        corners.push(rotatePoint([cornerX, cornerY], (360 - turned) % 360));
      }
    }
  }
  return enclosePoints(corners).map(Math.round);
}

/** Return the item of a found table's `area`, creating it if it is a merged or split cell. */
function ensureCell(table, area) {
  const { rowSpan, columnSpan } = area;
  const spans = [rowSpan, columnSpan];
  const isSplit = spans.flat().some((edge) => !Number.isInteger(edge));
  if (!isSplit && spans.every(([start, end]) => end - start === 1)) {
    return table.originalCells[rowSpan[0] * table.columnCount + columnSpan[0]];
  }
  const id = `${table.id}/${rowSpan}/${columnSpan}`;
  if (itemsById.has(id)) return itemsById.get(id);

  const numbers = listTableNumbers(table).filter(({ position }) => areaContains(area, position));
  const reasons = new Set(numbers.map((number) => number.doubt).filter(Boolean));
  if (numbers.length > 1) reasons.add(data.multipleNumbersReason);
  if (isSplit) reasons.add(data.splitReason);
  const reading = numbers.map((number) => number.reading).join(" ");
  const box = computeAreaBox(table, area);
  const doubt = [...reasons].join("; ");
  const cell = { id, table, rowSpan, columnSpan, numbers, reading, box, doubt, isSplit };
  cell.isObsolete = true; // until `setLayout` includes it
  registerItem(cell, table.page);
  const decision = readStoredValue(id);
  if (decision) setDecision(cell, decision);
  return cell;
}

/** Set the layout in memory only. A cell that it lacks becomes obsolete, but keeps its decision. */
function setLayout(table, layout) {
  for (const cell of table.cells) cell.isObsolete = true;
  table.layout = layout;
  table.cells = layout.rowSpans.flatMap((rowSpan) =>
    layout.columnSpans.map((columnSpan) => ensureCell(table, { rowSpan, columnSpan })),
  );
  for (const cell of table.cells) cell.isObsolete = false;
  const { page } = table;
  const otherItems = page.items.filter((item) => !isFoundCell(item));
  const foundTables = page.tables.filter((other) => other.reference);
  page.items = [...foundTables.flatMap((other) => other.cells), ...otherItems];
}

/** Set the layout in memory and in localStorage. */
function storeLayout(table, layout) {
  setLayout(table, layout);
  accessStorage((storage) => storage.setItem(STORAGE_PREFIX + table.id, JSON.stringify(layout)));
}

function loadLayouts() {
  for (const table of tables) {
    const layout = table.reference && readStoredValue(table.id);
    if (layout && JSON.stringify(layout) !== JSON.stringify(table.layout)) setLayout(table, layout);
  }
}

/** Return the found table of `page` that equals a corrections file's `reference`, if any. */
function findTable(page, reference) {
  const serialize = ({ number, rows, columns, box }) => JSON.stringify([number, rows, columns, box]);
  const isMatch = (table) => table.reference && serialize(table.reference) === serialize(reference);
  return page?.tables.find(isMatch);
}

/** Return whether `spans` are one or more ascending, disjoint spans between 0 and `limit`. */
function areValidSpans(spans, limit) {
  if (!spans?.length || !spans.every((span) => span?.length === 2 && span[0] < span[1])) return false;
  const edges = [0, ...spans.flat(), limit];
  return edges.every((edge, index) => Number.isFinite(edge) && edge >= (edges[index - 1] ?? 0));
}
