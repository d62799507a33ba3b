// The paginated list of items, and its selection. Only one batch of rows is in the DOM at a time.

const ROWS_PER_BATCH = 50;
const MAX_PHONE_WIDTH = 700; // CSS pixels, as in review.css

let listedItems = [];
let currentIndex = 0; // in listedItems
let renderedRows = [];
let firstRenderedIndex = 0; // the index in listedItems of renderedRows[0]

/** Return the selected item, or undefined if the list is empty. */
function getCurrentItem() {
  return listedItems[currentIndex];
}

/** Return the selected item's row, or undefined if it is not rendered. */
function getCurrentRow() {
  return renderedRows[currentIndex - firstRenderedIndex];
}

function getCurrentInput() {
  return getCurrentRow().querySelector("input");
}

/** Show `text` in the header. An empty text hides the message. */
function showMessage(text) {
  byId("message").textContent = text;
  byId("message").hidden = !text;
}

function showList(items, selectedIndex = 0) {
  listedItems = items;
  renderedRows = [];
  byId("items").replaceChildren();
  byId("pager").hidden = Boolean(currentTable) || items.length <= ROWS_PER_BATCH;
  selectItem(selectedIndex);
}

/** Render the batch of rows that contains `currentIndex`. */
function renderBatch() {
  const batchSize = currentTable ? 1 : ROWS_PER_BATCH;
  firstRenderedIndex = currentIndex - (currentIndex % batchSize);
  const endIndex = Math.min(firstRenderedIndex + batchSize, listedItems.length);
  const items = listedItems.slice(firstRenderedIndex, endIndex);
  const isQueueView = !currentPage;

  renderedRows = [];
  const elements = [];
  for (const [offset, item] of items.entries()) {
    const row = createRow(item, { hasCrop: isQueueView || Boolean(currentTable) });
    updateRow(row, item, { isCurrent: false });
    row.onclick = (event) => handleRowClick(event, firstRenderedIndex + offset);
    const hasFailedCheck = isQueueView && item.group.checks.length > 0;
    row.toggleAttribute("data-failed-check", hasFailedCheck);
    const isFirstInGroup = item.group !== items[offset - 1]?.group;
    if (hasFailedCheck && isFirstInGroup) elements.push(createCheckHeading(item.group));
    elements.push(row);
    renderedRows.push(row);
  }
  byId("items").replaceChildren(...elements);
  const itemCount = listedItems.length;
  byId("row-range").textContent = `${firstRenderedIndex + 1} to ${endIndex} of ${itemCount}`;
  byId("previous").disabled = firstRenderedIndex === 0;
  byId("next").disabled = endIndex === itemCount;
}

function handleRowClick({ target }, index) {
  if (target.closest("button")) return;
  const isCurrentInput = index === currentIndex && target === getCurrentInput();
  if (!isCurrentInput) moveSelection(index);
}

/** Select the item at `index`, clamped to the list. Uncommitted input is discarded. */
function selectItem(index) {
  if (getCurrentRow()) updateRow(getCurrentRow(), getCurrentItem(), { isCurrent: false });
  currentIndex = clamp(index, 0, listedItems.length - 1);
  resetEditState();
  updateProgress();
  if (currentPage) drawBoxes();
  if (!listedItems.length) return;

  if (!getCurrentRow()) renderBatch();
  updateRow(getCurrentRow(), getCurrentItem(), { isCurrent: true });
  getCurrentInput().focus({ preventScroll: true });
  getCurrentInput().select();
  getCurrentRow().scrollIntoView({ block: chooseScrollAlignment() });
  if (currentTable) updateGrid();
}

/** Render the current row again, and discard uncommitted input. */
function refreshSelection() {
  selectItem(currentIndex);
}

function chooseScrollAlignment() {
  if (currentPage) return "nearest";
  // On a phone, the keypad covers the lower half of the screen.
  return innerWidth > MAX_PHONE_WIDTH ? "center" : "start";
}

/** Commit any changed input, then select the item at `index`. */
function moveSelection(index) {
  commitChangedInput(() => {
    showMessage("");
    selectItem(index);
  });
}

/** Return the index of the next item that satisfies `predicate`, wrapping around, or -1. */
function findNextIndex(predicate) {
  const laterIndex = listedItems.findIndex((item, index) => index > currentIndex && predicate(item));
  return laterIndex >= 0 ? laterIndex : listedItems.findIndex(predicate);
}

/** Select the item that follows a decision. */
function advanceSelection() {
  if (currentTable) selectCellBelow();
  else selectNextUndecided();
}

function selectNextUndecided() {
  if (getCurrentItem().isNew) {
    refreshSelection(); // do not scroll: the next number to add may be nearby
    return;
  }
  const nextIndex = findNextIndex(isUndecided);
  const isComplete = nextIndex < 0;
  showMessage(isComplete ? formatCompletionMessage() : "");
  selectItem(isComplete ? currentIndex : nextIndex);
}
