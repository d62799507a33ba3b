// Edit the current item: validate the input, record the decision, and undo.
// A commit may need the reviewer's confirmation, so the next step is passed as `onCommitted`.

const SYNTAX_HINT =
  "Type digits, with . , - / or : between them. If there is no number, press Esc, then X.";

const undoStack = []; // {item, previousText}, or an entry of `changeLayout`
let isInputEdited = false; // whether anything was typed into the current row
let pendingConfirmation = null; // the callback for "Keep it", while that button is shown

function resetEditState() {
  isInputEdited = false;
  pendingConfirmation = null;
}

function setSavedState(isSaved) {
  byId("save").classList.toggle("saved", isSaved);
}

/** Show `text` below the input, or hide it if empty. With `onConfirm`, offer to keep the input. */
function showValidationMessage(text, onConfirm = null) {
  pendingConfirmation = onConfirm;
  const buttons = onConfirm
    ? [createButton("Keep it (Y)", onConfirm), createButton("Cancel (Esc)", refreshSelection)]
    : [];
  const container = byId("validation");
  container.replaceChildren(createElement("div", {}, text), ...buttons);
  container.hidden = !text;
  getCurrentInput().ariaInvalid = String(Boolean(text));
  getCurrentInput().focus({ preventScroll: true });
  container.scrollIntoView({ block: "nearest" });
}

/** Record `text` for the current item. If it violates a constraint, ask for confirmation first. */
function commitText(text, onCommitted) {
  const item = getCurrentItem();
  const previousText = getDecidedText(item);
  const isChanged = text !== previousText;

  function applyText() {
    if (item.isBoxEstimate) fitBoxToText(item, text);
    if (isChanged) undoStack.push({ item, previousText });
    recordDecision(item, text);
    setSavedState(false);
    isInputEdited = false;
    onCommitted();
  }

  const violation = isChanged && findConstraintViolation(item, text);
  if (violation) showValidationMessage(`${violation}. Is that what is written?`, applyText);
  else applyText();
}

/** Commit the text of the current input, or show a message if its syntax is invalid. */
function commitInput(onCommitted) {
  const item = getCurrentItem();
  const text = getCurrentInput().value.trim().replace(/\s+/g, " ");
  const isEmptyField = isFieldOrCell(item) && !text;
  if (isValidNumberText(item, text) || isEmptyField) commitText(text, onCommitted);
  else showValidationMessage(SYNTAX_HINT);
}

/** Commit the input if it has changed, so that navigating or saving without Enter loses nothing. */
function commitChangedInput(onCommitted) {
  const item = getCurrentItem();
  if (item && getCurrentInput().value !== getDisplayText(item)) commitInput(onCommitted);
  else onCommitted();
}

function acceptItem() {
  // An extra Enter must not change "not a number" to "accepted".
  const isRejected = getDecidedText(getCurrentItem()) === "";
  if (isRejected && !isInputEdited) advanceSelection();
  else commitInput(advanceSelection);
}

function rejectItem() {
  commitText("", advanceSelection);
}

function acceptAlternative(index) {
  const alternative = getCurrentItem().alternatives?.[index];
  if (alternative) commitText(alternative.text, advanceSelection);
}

function cancelEdit() {
  showMessage("");
  refreshSelection();
}

function insertSymbol(symbol) {
  const input = getCurrentInput();
  input.setRangeText(symbol, input.selectionStart, input.selectionEnd, "end");
  handleInput();
}

function handleInput() {
  isInputEdited = true;
  showValidationMessage("");
  if (currentTable) updateGrid();
}

/** Revert the last decision and select its item. With an empty stack, clear the current one. */
function undoDecision() {
  if (undoStack.at(-1)?.table) {
    undoLayoutChange(undoStack.pop());
    return;
  }
  const { item, previousText } = undoStack.pop() ?? { item: getCurrentItem(), previousText: null };
  if (!item || getDecidedText(item) === previousText) return;
  recordDecision(item, previousText);
  setSavedState(false);
  showMessage("");
  if (listedItems.includes(item)) selectItem(listedItems.indexOf(item));
  else if (reviewQueue.includes(item)) showQueueView(item);
  else if (item.table) showTableView(item.table, item);
  else showPageView(item.page, item);
}
