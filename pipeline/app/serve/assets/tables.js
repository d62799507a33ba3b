// A template's tables on the Template page: their grids, gestures and rendering.
//
// A table is a field of the draft with `isTable`, so its box is edited like any other. A grid is
// [column edges, row edges], indexed by axis. Only the server can place edges on the rules.

const TABLE_NAME_KEYS = ["columns", "rows"]; // by axis
const TABLE_EDGE_KEYS = ["column_edges", "row_edges"];
const MAX_TABLE_CELLS = 2000; // the server reports a larger table
const EDGE_HIT_DISTANCE = 4; // screen pixels
const CELL_TEXT_SIZE = 11; // screen pixels

let ruledGrids = new Map(); // by `getGridKey`, for the tables of the latest valid draft

/** Return the names of a table's columns or rows. An invalid key gives none. */
function listTableNames({ keys }, axis) {
  const namesOrCount = keys[TABLE_NAME_KEYS[axis]];
  if (Array.isArray(namesOrCount)) return namesOrCount.map(String);
  if (!Number.isInteger(namesOrCount) || namesOrCount > MAX_TABLE_CELLS) return [];
  return Array.from({ length: namesOrCount }, (_, index) => String(index + 1));
}

/** Return a string that changes whenever the edges of `table` may change. */
function getGridKey(table) {
  const { draft, reference } = editorState;
  const cellCounts = BOX_AXES.map((axis) => listTableNames(table, axis).length);
  const givenEdges = TABLE_EDGE_KEYS.map((key) => table.keys[key]);
  const referenceDigest = "reference" in draft.keys && reference?.digest;
  return JSON.stringify([table.keys.box, cellCounts, givenEdges, referenceDigest]);
}

/** Return the grid of `table`. Until the server responds, edges that are not given are even. */
function getTableGrid(table) {
  const { box } = table.keys;
  const estimateEdges = (axis) => {
    const cellCount = listTableNames(table, axis).length || 1;
    const givenEdges = table.keys[TABLE_EDGE_KEYS[axis]];
    if (Array.isArray(givenEdges) && givenEdges.length === cellCount + 1) return givenEdges;
    const getEvenEdge = (_, index) => Math.round(box[axis] + (index * box[axis + 2]) / cellCount);
    return Array.from({ length: cellCount + 1 }, getEvenEdge);
  };
  return ruledGrids.get(getGridKey(table)) ?? BOX_AXES.map(estimateEdges);
}

/** Return the { name, box } of each cell of `table`, or none if there are too many. */
function listTableCells(table) {
  const [columns, rows] = BOX_AXES.map((axis) => listTableNames(table, axis));
  if (columns.length * rows.length > MAX_TABLE_CELLS) return [];
  const [xs, ys] = getTableGrid(table);
  return rows.flatMap((row, rowIndex) =>
    columns.map((column, columnIndex) => {
      const [x, y] = [xs[columnIndex], ys[rowIndex]];
      const box = [x, y, xs[columnIndex + 1] - x, ys[rowIndex + 1] - y];
      return { name: `${table.name}.${row}.${column}`, box };
    }),
  );
}

/** POST `payload` to `path` together with the reference's file. */
async function postWithReference(path, payload) {
  const reference = await encodeFileAsBase64(editorState.reference.file);
  return postRequest(path, JSON.stringify({ ...payload, reference }));
}

/** Request the grids of the draft's valid tables, unless all of them are known. */
const updateRuledGrids = coalesceCalls(async () => {
  const { draft, reference } = editorState;
  const invalidIndices = getInvalidFieldIndices();
  const tables = draft.fields.filter((field, index) => field.isTable && !invalidIndices.has(index));
  const gridKeys = tables.map(getGridKey);
  if (!reference || gridKeys.every((key) => ruledGrids.has(key))) return;
  try {
    const tableDraft = structuredClone({ keys: draft.keys, fields: tables });
    const { grids } = await postWithReference("/template/grids", { draft: tableDraft });
    ruledGrids = new Map(gridKeys.map((key, index) => [key, grids[index]]));
    redraw();
  } catch (error) {
    showMessage(error.message);
  }
});

/** Add a table with as many rows and columns as the reference's rules make inside `box`. */
async function addTable(box) {
  const { reference } = editorState;
  try {
    const { rows, columns } = await postWithReference("/template/cell-counts", { box });
    if (reference !== editorState.reference) return;
    appendField({ name: generateNextName("table0"), keys: { box, rows, columns }, isTable: true });
  } catch (error) {
    showMessage(error.message);
  }
}

/** Return the { axis, index } of the selected table's inner edge at `point`, or null. */
function findTableEdge(point) {
  const table = getSelectedField();
  if (!table?.isTable || !containsPoint(table.keys.box, point)) return null;
  const innerEdges = getTableGrid(table).flatMap((edges, axis) =>
    edges
      .map((edge, index) => ({ axis, index, distance: Math.abs(edge - point[axis]) }))
      .slice(1, -1),
  );
  const nearestEdge = minBy(innerEdges, (edge) => edge.distance);
  return nearestEdge?.distance * camera.zoom <= EDGE_HIT_DISTANCE ? nearestEdge : null;
}

/** Return the gesture that drags one inner edge, which makes all edges of its axis explicit. */
function createEdgeGesture({ axis, index }, undoGroup) {
  const table = getSelectedField();
  const edges = getTableGrid(table)[axis];
  const [minimum, maximum] = [edges[index - 1] + MIN_BOX_SIDE, edges[index + 1] - MIN_BOX_SIDE];
  return {
    drag(point) {
      const position = clampToRange(Math.round(point[axis]), minimum, maximum);
      editDraft(() => (table.keys[TABLE_EDGE_KEYS[axis]] = edges.with(index, position)), undoGroup);
      populateInputs();
    },
  };
}

/** Make explicit edges follow `newBox`: all of them if it moves, and the outer ones if it resizes. */
function moveTableEdges({ keys }, newBox) {
  for (const [axis, key] of TABLE_EDGE_KEYS.entries()) {
    const edges = keys[key];
    if (!Array.isArray(edges) || !edges.every(Number.isFinite)) continue;
    const startShift = newBox[axis] - keys.box[axis];
    const endShift = startShift + newBox[axis + 2] - keys.box[axis + 2];
    keys[key] = edges.map((edge, index) => {
      if (index === 0 || startShift === endShift) return Math.max(edge + startShift, 0);
      return index === edges.length - 1 ? edge + endShift : edge;
    });
  }
}

/** Return { text, doubt } that summarize a table's cells in `copy`, or null if it is unread. */
function getTableResult(copy, table) {
  const details = copy.record?.field_details.filter((detail) => detail.table === table.name);
  if (!details?.length) return null;
  const marked = details.filter((detail) => getFieldResult(copy, detail.name).doubt);
  const doubt = marked.map((detail) => detail.name).join(", ") || undefined;
  return { text: `${marked.length} of ${details.length} to review`, doubt };
}

/** Draw the cells of `table` in `colour`, or with their readings in `copy` if that is not null. */
function drawTableCells(table, colour, copy) {
  const textSize = CELL_TEXT_SIZE / camera.zoom;
  context.font = `600 ${textSize}px system-ui, sans-serif`;
  for (const { name, box } of listTableCells(table)) {
    const result = copy && getFieldResult(copy, name);
    const cellColour = result ? chooseFieldColour(result, false) : colour;
    strokeBox(box, cellColour, 1);
    const [x, y, width, height] = box;
    if (result?.doubt) {
      context.fillStyle = `${cellColour}28`;
      context.fillRect(...box);
    }
    if (result?.text && height >= 2 * textSize) {
      context.fillStyle = cellColour;
      context.fillText(result.text, x + textSize / 4, y + textSize, width - textSize / 2);
    }
  }
}
