// Add, move, resize, repeat and delete fields with the pointer and the keyboard.
// boxes.js defines the units of boxes and points.

const MOVE_INSET = 4; // screen pixels; a drag that starts nearer to a box's edge draws a new box
const LARGE_KEY_STEP = 10; // reference pixels per arrow key with Ctrl
const ALIGNMENT_TOLERANCE = 2; // reference pixels
const MAX_REPEAT_COUNT = 200;
const DEFAULT_BOX_DIVISOR = 10; // "Add a field" makes a box of the reference's size over this
const ARROW_KEY_DIRECTIONS = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

function isToolActive(buttonId) {
  return byId(buttonId).ariaPressed === "true";
}

/** Return the viewer gesture that the pointerdown `event` starts: pan, resize, draw or move. */
function createEditingGesture(event) {
  const startPoint = getEventPoint(event);
  canvas.focus({ preventScroll: true });
  const isPanning = event.button !== 0 || event.shiftKey || isToolActive("pan");
  if (isPanning) return createPanGesture(event, selectFieldAtPoint);
  if (isToolActive("draw-table")) return createDrawGesture(snapPoint(startPoint), finishTableDrag);

  const handle = findResizeHandle(startPoint);
  if (handle) return createResizeGesture(handle, event);

  const tableEdge = findTableEdge(startPoint);
  if (tableEdge) return createEdgeGesture(tableEdge, event);

  const fieldIndex = findFieldIndex(startPoint, MOVE_INSET);
  if (fieldIndex === NO_FIELD) return createDrawGesture(snapPoint(startPoint), addField);
  selectFieldByIndex(fieldIndex);
  return createMoveGesture(startPoint, event);
}

function selectFieldAtPoint(point) {
  selectFieldByIndex(findFieldIndex(point));
}

function createResizeGesture(handle, undoGroup) {
  const field = getSelectedField();
  const startBox = field.keys.box;
  return {
    drag(point) {
      setSelectedBox(resizeFieldBox(startBox, handle, snapPoint(point, field)), undoGroup);
    },
  };
}

function createMoveGesture([startX, startY], undoGroup) {
  const startBox = getSelectedField().keys.box;
  return {
    drag([x, y]) {
      setSelectedBox(translateFieldBox(startBox, [x - startX, y - startY]), undoGroup);
    },
  };
}

function finishTableDrag(box) {
  toggleTool("draw-table");
  runWhileBusy(() => addTable(box));
}

/** Return the gesture that draws a box, and passes it to `onBox`. */
function createDrawGesture(startCorner, onBox) {
  return {
    click: selectFieldAtPoint,
    drag(point) {
      pendingBox = computePointBounds([startCorner, snapPoint(point)]);
    },
    drop() {
      const [, , width, height] = pendingBox;
      if (Math.min(width, height) >= MIN_BOX_SIDE) onBox(pendingBox);
      pendingBox = null;
      redraw();
    },
  };
}

function setSelectedBox(box, undoGroup) {
  editDraft(() => {
    const field = getSelectedField();
    if (field.isTable) moveTableEdges(field, box);
    field.keys.box = box;
  }, undoGroup);
  populateInputs();
}

function addField(box) {
  appendField({ name: generateNextName("field0"), keys: { box } });
}

/** Append a field or a table to the draft, and select its name for typing. */
function appendField(field) {
  editDraft(({ fields }) => fields.push(field));
  selectFieldByIndex(editorState.draft.fields.length - 1);
  // On a touch screen, focusing the name would open a keyboard over the canvas after every box.
  if (matchMedia("(pointer: coarse)").matches) return;
  byId("name").focus({ preventScroll: true });
  byId("name").select();
}

/** Add a field of a default size, whose top left corner is at the centre of the view. */
function addDefaultField() {
  const [width, height] = getReferenceSize().map((side) => Math.ceil(side / DEFAULT_BOX_DIVISOR));
  addField(translateFieldBox([0, 0, width, height], getBoxCentre(getViewport())));
}

/**
 * Return the distance between repetitions of `box` along `axis`. They are adjacent, unless
 * `previousBox` has the same size and lies in line before `box`: then that spacing is continued.
 */
function computeRepeatStride(box, previousBox, axis) {
  const size = box[axis + 2];
  if (!previousBox) return size;
  const crossAxis = 1 - axis;
  const isAligned = [crossAxis, 2, 3].every(
    (index) => Math.abs(previousBox[index] - box[index]) <= ALIGNMENT_TOLERANCE,
  );
  const spacing = box[axis] - previousBox[axis];
  return isAligned && spacing >= size ? spacing : size;
}

/** Insert duplicates of the selected field after it, along `axis`, and select the last one. */
function repeatSelectedField(axis) {
  const repeatCount = clampToRange(Math.round(byId("repeat-count").value), 1, MAX_REPEAT_COUNT);
  const { box } = getSelectedField().keys;
  const previousBox = editorState.draft.fields[editorState.selectedIndex - 1]?.keys.box;
  const stride = computeRepeatStride(box, previousBox, axis);
  const shiftBox = (_, index) => box.with(axis, box[axis] + (index + 1) * stride);
  const newBoxes = Array.from({ length: repeatCount }, shiftBox).filter(isInsideReference);
  const isTruncated = newBoxes.length < repeatCount;
  showMessage(isTruncated ? `Only ${newBoxes.length} of ${repeatCount} fit on the form.` : "");
  editDraft(({ fields }) => {
    for (const newBox of newBoxes) {
      const { name, keys } = structuredClone(getSelectedField());
      const newField = { name: generateNextName(name), keys: { ...keys, box: newBox } };
      editorState.selectedIndex += 1;
      fields.splice(editorState.selectedIndex, 0, newField);
    }
  });
  populateInputs();
}

function deleteSelectedField() {
  editDraft(({ fields }) => fields.splice(editorState.selectedIndex, 1));
  selectFieldByIndex(NO_FIELD);
}

function handleCanvasKey(event) {
  if (!getSelectedField() || !editorState.reference) return;
  if (event.key in ARROW_KEY_DIRECTIONS) {
    handleArrowKey(event);
  } else if (event.key === "Delete" || event.key === "Backspace") {
    deleteSelectedField();
  } else if (event.key === "Escape") {
    selectFieldByIndex(NO_FIELD);
  } else {
    return;
  }
  event.preventDefault();
}

/** Move the selected box, or with Shift resize it. */
function handleArrowKey(event) {
  const step = event.ctrlKey || event.metaKey ? LARGE_KEY_STEP : 1;
  const offset = ARROW_KEY_DIRECTIONS[event.key].map((component) => component * step);
  const { box } = getSelectedField().keys;
  const undoGroup = `arrow keys ${editorState.selectedIndex}`;
  if (event.shiftKey) {
    const corner = getHandlePosition(box, CORNER_HANDLE).map((coordinate, axis) =>
      Math.min(coordinate + offset[axis], getReferenceSize()[axis]),
    );
    setSelectedBox(resizeFieldBox(box, CORNER_HANDLE, corner), undoGroup);
  } else {
    setSelectedBox(translateFieldBox(box, offset), undoGroup);
  }
}

function updateCursor(event) {
  if (!editorState.reference || event.buttons) return;
  canvas.style.cursor = chooseCursor(getEventPoint(event));
}

/** Return the CSS cursor for the gesture that would start at `point`. */
function chooseCursor(point) {
  if (isToolActive("draw-table")) return "";
  const handle = findResizeHandle(point);
  const tableEdge = findTableEdge(point);
  if (tableEdge && !handle) return ["col-resize", "row-resize"][tableEdge.axis];
  if (!handle) return findFieldIndex(point, MOVE_INSET) === NO_FIELD ? "" : "move";
  const [xFraction, yFraction] = handle;
  if (xFraction === 0.5) return "ns-resize";
  if (yFraction === 0.5) return "ew-resize";
  return "nwse-resize";
}
