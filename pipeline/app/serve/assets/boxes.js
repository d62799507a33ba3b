// The fields' boxes on the Template page: geometry, hit testing and rendering.
//
// A box is [x, y, width, height] and a point is [x, y], both in the reference's pixels. An `axis`
// is 0 for x or 1 for y, so box[axis] is a box's start and box[axis + 2] its size along that axis.

const BOX_AXES = [0, 1];
const MIN_BOX_SIDE = 4; // reference pixels
const HANDLE_HALF_SIDE = 4; // screen pixels
const HANDLE_HIT_RADIUS = 7; // screen pixels
const SNAP_DISTANCE = 4; // screen pixels
// A resize handle is a position in fractions of the box's size. Only one corner has a handle,
// because a drag from any other corner is likely to start an adjacent box.
const CORNER_HANDLE = [1, 1];
const RESIZE_HANDLES = [[0, 0.5], [1, 0.5], [0.5, 0], [0.5, 1], CORNER_HANDLE];

let pendingBox = null; // the box that is being drawn, before it becomes a field

/** Limit `value` to [minimum, maximum]. If that range is empty, return `minimum`. */
function clampToRange(value, minimum, maximum) {
  return Math.max(Math.min(value, maximum), minimum);
}

function getReferenceSize() {
  const { width, height } = editorState.reference.preview;
  return [width, height];
}

function getHandlePosition([x, y, width, height], [xFraction, yFraction]) {
  return [x + xFraction * width, y + yFraction * height];
}

function isInsideReference(box) {
  const size = getReferenceSize();
  return BOX_AXES.every((axis) => box[axis] >= 0 && box[axis] + box[axis + 2] <= size[axis]);
}

/** Snap each coordinate to a nearby edge of a field other than `ignoredField`, else to a pixel. */
function snapPoint(point, ignoredField) {
  const otherFields = editorState.draft.fields.filter((field) => field !== ignoredField);
  return point.map((coordinate, axis) => {
    const edges = otherFields.flatMap(({ keys: { box } }) => [
      box[axis],
      box[axis] + box[axis + 2],
    ]);
    const nearestEdge = minBy(edges, (edge) => Math.abs(edge - coordinate));
    if (edges.length && Math.abs(nearestEdge - coordinate) * camera.zoom < SNAP_DISTANCE) {
      return nearestEdge;
    }
    return clampToRange(Math.round(coordinate), 0, getReferenceSize()[axis]);
  });
}

/** Return `box` moved by `offset`, [dx, dy], but no further than the reference's border. */
function translateFieldBox(box, offset) {
  const [x, y] = BOX_AXES.map((axis) => {
    const maxStart = getReferenceSize()[axis] - box[axis + 2];
    return clampToRange(Math.round(box[axis] + offset[axis]), 0, maxStart);
  });
  const [, , width, height] = box;
  return [x, y, width, height];
}

/** Return `box` with its `handle` dragged to `point`. */
function resizeFieldBox(box, handle, point) {
  const resizedBox = [...box];
  for (const axis of BOX_AXES) {
    let start = box[axis];
    let end = box[axis] + box[axis + 2];
    if (handle[axis] === 0) start = Math.min(point[axis], end - MIN_BOX_SIDE);
    if (handle[axis] === 1) end = point[axis];
    resizedBox[axis] = start;
    resizedBox[axis + 2] = Math.max(end - start, MIN_BOX_SIDE);
  }
  return resizedBox;
}

/**
 * Return the index of the smallest field that contains `point`, or NO_FIELD.
 * The point must lie `inset` screen pixels, or a quarter of the box if that is less, inside it.
 */
function findFieldIndex(point, inset = 0) {
  const { fields } = editorState.draft;
  const containingFields = fields.filter(({ keys: { box } }) => {
    const [, , width, height] = box;
    const margin = Math.min(inset / camera.zoom, width / 4, height / 4);
    return containsPoint(expandBox(box, -margin), point);
  });
  const smallestField = minBy(containingFields, ({ keys: { box } }) => box[2] * box[3]);
  return fields.indexOf(smallestField);
}

/** Return the selected field's handle within HANDLE_HIT_RADIUS of the point [x, y], or null. */
function findResizeHandle([x, y]) {
  const field = getSelectedField();
  if (!field) return null;

  function measureDistance(handle) {
    const [handleX, handleY] = getHandlePosition(field.keys.box, handle);
    return Math.hypot(handleX - x, handleY - y);
  }

  const nearestHandle = minBy(RESIZE_HANDLES, measureDistance);
  return measureDistance(nearestHandle) * camera.zoom <= HANDLE_HIT_RADIUS ? nearestHandle : null;
}

/** Callback of viewer.js: return the image under the boxes. */
function getSceneImage() {
  return editorState.displayedCopy?.preview ?? editorState.reference?.preview;
}

/** Callback of viewer.js: draw the boxes, their labels and the resize handles. */
function drawScene() {
  const { draft, displayedCopy, selectedIndex } = editorState;
  const invalidIndices = getInvalidFieldIndices();
  const hasCurrentResults = displayedCopy && !isCopyStale(displayedCopy);
  const labels = [];
  for (const [index, field] of draft.fields.entries()) {
    const { name, keys, isTable } = field;
    const result = hasCurrentResults && !isTable ? getFieldResult(displayedCopy, name) : null;
    const colour = chooseFieldColour(result, invalidIndices.has(index));
    drawEditableBox(keys.box, colour, index === selectedIndex);
    if (isTable) drawTableCells(field, colour, hasCurrentResults ? displayedCopy : null);
    labels.push({ box: keys.box, colour, texts: listLabelTexts(name, result) });
  }
  drawLabels(
    labels,
    labels.map((label) => label.box),
  );
  if (pendingBox) strokeBox(pendingBox, colours.line, 2);
  const selectedField = getSelectedField();
  if (selectedField) drawResizeHandles(selectedField.keys.box);
}

function chooseFieldColour(result, isInvalid) {
  if (isInvalid || result?.doubt) return colours.needsReview;
  return result ? colours.confident : colours.line;
}

/** Return a field's possible labels, longest first. The viewer draws the first one that fits. */
function listLabelTexts(name, result) {
  if (!result) return [name];
  return result.text ? [`${name}: ${result.text}`, result.text] : [`${name}: empty`];
}

function drawEditableBox(box, colour, isSelected) {
  const hexAlpha = isSelected ? "28" : "10";
  const lineWidth = isSelected ? 2.5 : 1.5;
  context.fillStyle = colour + hexAlpha;
  context.fillRect(...box);
  strokeBox(box, colour, lineWidth);
}

function drawResizeHandles(box) {
  for (const handle of RESIZE_HANDLES) {
    const [x, y] = getHandlePosition(box, handle);
    const square = expandBox([x, y, 0, 0], HANDLE_HALF_SIDE / camera.zoom);
    context.fillStyle = "#fff";
    context.fillRect(...square);
    strokeBox(square, colours.line);
  }
}
