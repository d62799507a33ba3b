// Pointer input on the page view: select a box, add a missed number, or mark a field's location.

const MIN_DRAG_DISTANCE = 6; // screen pixels; a shorter movement is a click
const CHARACTER_ASPECT_RATIO = 0.8; // width / height
const PAGE_WIDTH_IN_CHARACTER_HEIGHTS = 25; // assumed if the page has no boxes
const INITIAL_CHARACTER_COUNT = 2; // assumed for a click, until its text is typed

let dragStartEvent = null;

/** Return a box centered on a point, with the page's median box height and `characterCount`. */
function estimateBox([x, y], characterCount) {
  const heights = currentPage.items
    .flatMap((item) => (isFoundCell(item) ? item.numbers : item))
    .filter((item) => !item.isMarkable)
    .map(({ box: [, , width, height] }) => (isViewSideways() ? width : height));
  heights.sort((first, second) => first - second);
  const medianHeight = heights[Math.floor(heights.length / 2)];
  const height = medianHeight ?? currentPage.record.width / PAGE_WIDTH_IN_CHARACTER_HEIGHTS;
  const width = CHARACTER_ASPECT_RATIO * height * characterCount;
  const [dx, dy] = isViewSideways() ? [height / 2, width / 2] : [width / 2, height / 2];
  return buildBoxFromCorners(currentPage, [x - dx, y - dy], [x + dx, y + dy]);
}

/** Replace the box that was estimated from a click with one as long as `text`. */
function fitBoxToText(item, text) {
  item.box = estimateBox(computeCenter(item.box), text.length || 1);
  item.isBoxEstimate = false;
  if (!item.isNew) return;
  // An added item's ID contains its box.
  itemsById.delete(item.id);
  item.id = buildAddedItemId(item.page, item.box);
  itemsById.set(item.id, item);
}

/** Apply `changes` to the current item's location, and preserve uncommitted input. */
function relocateItem(item, changes) {
  const inputText = getCurrentInput().value;
  const wasEdited = isInputEdited;
  Object.assign(item, changes);
  if (!isUndecided(item) && item.isBoxEstimate) fitBoxToText(item, getDecidedText(item));
  if (!isUndecided(item)) recordDecision(item, getDecidedText(item));
  setSavedState(false);
  refreshSelection();
  if (wasEdited) {
    getCurrentInput().value = inputText;
    isInputEdited = true;
  }
}

/** On a form, set `box` as the current field's location. Otherwise, add a number there. */
function markBox(box, { isBoxEstimate }) {
  if (currentPage.isForm) {
    const item = getCurrentItem();
    if (item.isMarkable) relocateItem(item, { box, turned: viewRotation, isBoxEstimate });
    return;
  }
  commitChangedInput(() => {
    const item = ensureAddedItem(currentPage, { box, turned: viewRotation, isBoxEstimate });
    const items = listVisibleItems(currentPage, item);
    showList(items, items.indexOf(item));
  });
}

function isDrag({ clientX, clientY }) {
  const distance = Math.hypot(clientX - dragStartEvent.clientX, clientY - dragStartEvent.clientY);
  return distance > MIN_DRAG_DISTANCE;
}

function computeDragBox(event) {
  const startPoint = convertToPagePoint(dragStartEvent);
  return buildBoxFromCorners(currentPage, startPoint, convertToPagePoint(event));
}

function handlePointerDown(event) {
  if (event.button !== 0) return; // primary button only
  dragStartEvent = event;
  byId("scan").setPointerCapture(event.pointerId);
}

function handlePointerMove(event) {
  if (!dragStartEvent || !isDrag(event)) return;
  const preview = createRectangle(computeDragBox(event), "undecided selected");
  byId("drag-preview").replaceChildren(preview);
}

function findItemAt(point) {
  return listedItems.findLastIndex((item) => item.box && containsPoint(item.box, point));
}

function handlePointerUp(event) {
  if (!dragStartEvent) return;
  const point = convertToPagePoint(event);
  const hitIndex = findItemAt(point);
  const cellIndex = isDrag(event) ? findItemAt(computeCenter(computeDragBox(event))) : hitIndex;
  if (listedItems[cellIndex]?.table) moveSelection(cellIndex); // a cell is typed as a whole
  else if (currentTable) getCurrentInput().focus();
  else if (isDrag(event)) markBox(computeDragBox(event), { isBoxEstimate: false });
  else if (hitIndex >= 0) moveSelection(hitIndex);
  else markBox(estimateBox(point, INITIAL_CHARACTER_COUNT), { isBoxEstimate: true });
  clearDrag();
}

function clearDrag() {
  dragStartEvent = null;
  byId("drag-preview").replaceChildren();
}

byId("scan").onpointerdown = handlePointerDown;
byId("scan").onpointermove = handlePointerMove;
byId("scan").onpointerup = handlePointerUp;
byId("scan").onpointercancel = clearDrag; // fired when a touch drag scrolls the page
byId("scan").onmousedown = (event) => event.preventDefault(); // keep the focus in the input
