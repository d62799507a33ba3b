// The entry point: keyboard shortcuts, the header's buttons, and initialization.

const DOUBLE_TAP_INTERVAL = 350; // milliseconds; some phones do not count taps in `event.detail`
const DECISION_BUTTON_SELECTOR =
  ":is(.actions, .alternatives, #validation, #layout-tools) button, #undo";

const NAVIGATION_OFFSETS = {
  ArrowUp: -1,
  ArrowDown: 1,
  PageUp: -ROWS_PER_BATCH,
  PageDown: ROWS_PER_BATCH,
};
const GLOBAL_SHORTCUTS = { u: undoDecision, s: commitAndSave };
const ITEM_SHORTCUTS = {
  enter: acceptItem,
  x: rejectItem,
  p: togglePageView,
  g: toggleTableView,
  escape: cancelEdit,
};
const GRID_SHORTCUTS = {
  n: selectNextMarkedCell,
  m: (event) => editLayout("merge", getShortcutAxis(event)),
  d: (event) => editLayout("split", getShortcutAxis(event)),
  r: (event) => editLayout("remove", getShortcutAxis(event)),
};
for (const [index, key] of ALTERNATIVE_KEYS.entries()) {
  ITEM_SHORTCUTS[key] = () => acceptAlternative(index);
}

let lastDecisionClick = null; // the previous click event, if it was on a decision button

function getShortcutAxis({ shiftKey }) {
  return shiftKey ? "column" : "row";
}

function commitAndSave() {
  commitChangedInput(downloadCorrections);
}

/** Download the corrections file, and show the command that exports it. */
function downloadCorrections() {
  const blob = new Blob([serializeCorrections()], { type: "application/json" });
  const fileName = allocateFileName();
  createElement("a", { href: URL.createObjectURL(blob), download: fileName }).click();
  setSavedState(true);

  const decisionCount = listDecidedItems().length + listRearrangedTables().length;
  const summary = `Saved ${formatCount(decisionCount, "decision")} among your downloads.`;
  const partialNote = data.isPartial ? " For other pages, add their --corrections too." : "";
  const command = `${data.exportCommand} --corrections ${fileName} --output final.xlsx`;
  showMessage(`${summary}${partialNote} Next: ${command}`);
  refreshSelection();
}

function openFileChooser() {
  refreshSelection();
  byId("file-input").click();
}

async function importChosenFile(event) {
  const [file] = event.target.files;
  try {
    const { imported, kept, skipped } = importCorrections(await file.text());
    refreshView(null);
    const sentences = [`Took ${formatCount(imported, "decision")} from ${file.name}.`];
    if (kept) sentences.push(`Kept ${formatCount(kept, "newer decision")} made here.`);
    if (skipped) sentences.push(`Skipped ${formatCount(skipped, "decision")} on other pages.`);
    showMessage(sentences.join(" "));
  } catch (error) {
    showMessage(`${file.name} was not opened: ${error.message}`);
  }
  event.target.value = ""; // so that choosing the same file fires another change event
}

/** Return the callback for the lowercase `key`, if it is a shortcut in the current state. */
function findShortcut(key, hasModifier) {
  if (key === "y") return pendingConfirmation;
  // A letter in the middle of a number is a typo. It goes into the input, and fails validation.
  const isTyping = isInputEdited && getCurrentInput().value !== "";
  if (key.length === 1 && !hasModifier && isTyping) return null;
  if (currentTable && key in GRID_SHORTCUTS) return GRID_SHORTCUTS[key];
  return GLOBAL_SHORTCUTS[key] ?? (listedItems.length ? ITEM_SHORTCUTS[key] : null);
}

/** Return the index of the item that the key `event` selects, or null if it selects none. */
function findNavigationTarget(event) {
  if (currentTable) return findGridTarget(event);
  const isNavigation = listedItems.length && event.key in NAVIGATION_OFFSETS;
  return isNavigation ? currentIndex + NAVIGATION_OFFSETS[event.key] : null;
}

function handleKeyDown(event) {
  const key = event.key.toLowerCase();
  const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
  const activatesButton = event.target.matches("button") && (key === "enter" || key === " ");
  if (activatesButton || (hasModifier && key !== "s")) return;

  const shortcut = findShortcut(key, hasModifier);
  const targetIndex = findNavigationTarget(event);
  if (targetIndex !== null) {
    moveSelection(targetIndex);
    event.preventDefault();
  } else if (shortcut) {
    if (!event.repeat) shortcut(event); // auto-repeat would accept items that were never displayed
    event.preventDefault();
  } else if (listedItems.length && key.length === 1) {
    getCurrentInput().focus();
  }
}

/** A decision advances the list, so the second click of a double click would hit the next row. */
function suppressDoubleClick(event) {
  if (lastDecisionClick) {
    const elapsedTime = event.timeStamp - lastDecisionClick.timeStamp;
    const isDoubleTap = event.pointerType === "touch" && elapsedTime < DOUBLE_TAP_INTERVAL;
    if (event.detail > 1 || isDoubleTap) {
      event.stopPropagation();
      return;
    }
  }
  lastDecisionClick = event.target.closest(DECISION_BUTTON_SELECTOR) ? event : null;
}

/** Load the decisions that another tab has stored. */
function handleStorageChange() {
  loadDecisions();
  // Uncommitted input is kept, unless the other tab has changed the layout around it.
  const isGridOutdated = currentTable && currentTable.cells !== listedItems;
  const isItemOutdated = getCurrentItem()?.isObsolete;
  if (!isInputEdited || isGridOutdated || isItemOutdated) refreshView(getCurrentItem());
}

/** Ask before closing the page if decisions are neither in localStorage nor in a saved file. */
function warnIfUnsaved(event) {
  const isSaved = byId("save").classList.contains("saved");
  const hasDecisions = decisionsById.size || listRearrangedTables().length;
  if (hasDecisions && hasStorageFailed() && !isSaved) event.preventDefault();
}

function returnToQueue() {
  showQueueView(currentPage ? undefined : getCurrentItem());
}

function addEventListeners() {
  document.addEventListener("keydown", handleKeyDown);
  document.addEventListener("click", suppressDoubleClick, { capture: true });
  window.addEventListener("storage", handleStorageChange);
  window.addEventListener("beforeunload", warnIfUnsaved);
  byId("items").addEventListener("input", handleInput);
  byId("show-queue").onclick = () => commitChangedInput(returnToQueue);
  byId("show-pages").onclick = () => commitChangedInput(showIndexView);
  byId("undo").onclick = undoDecision;
  byId("save").onclick = commitAndSave;
  byId("open").onclick = () => commitChangedInput(openFileChooser);
  byId("file-input").onchange = importChosenFile;
  byId("previous").onclick = () => moveSelection(firstRenderedIndex - ROWS_PER_BATCH);
  byId("next").onclick = () => moveSelection(firstRenderedIndex + ROWS_PER_BATCH);
}

function initializePage() {
  document.title = `Review of ${data.resultsName}`;
  byId("title").textContent = `Review of ${data.resultsName}`;
  byId("grid-key").hidden = !tables.length;
  loadDecisions();
  reviewQueue = buildReviewQueue();
  if (reviewQueue.length) {
    showQueueView();
  } else {
    showIndexView();
    showMessage(formatCompletionMessage());
  }
  addEventListeners();
}

initializePage();
