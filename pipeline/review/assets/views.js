// The views: the queue of items to review, the index of pages, and a single page.
// grid.js has the fourth, a single table.

let reviewQueue = [];
let currentPage = null; // null outside the page view and the table view
let lastQueueItem = null; // selected again on returning to the queue view

/**
 * Return the items of all groups in order, then the merged and split cells that are marked.
 * Set each item's `group`.
 */
function buildReviewQueue() {
  const items = new Set();
  for (const group of data.groups) {
    for (const id of group.ids) {
      const item = itemsById.get(id);
      item.group = group;
      items.add(item);
    }
  }
  for (const cell of tables.flatMap((table) => table.cells)) {
    if (!cell.doubt || items.has(cell)) continue;
    cell.group = { checks: [] };
    items.add(cell);
  }
  return [...items].filter((item) => !item.isObsolete);
}

/** Return the page's items. An added item without text is omitted unless it is `selectedItem`. */
function listVisibleItems(page, selectedItem) {
  return page.items.filter((item) => !item.isNew || getDecidedText(item) || item === selectedItem);
}

function needsReview(item) {
  return Boolean(item.doubt) && isUndecided(item);
}

function isFailedOrEmpty(page) {
  return Boolean(page.error) || !page.numberCount;
}

/** Return whether the page failed or is empty, and the reviewer has not filled it in yet. */
function needsManualEntry(page) {
  if (!isFailedOrEmpty(page)) return false;
  if (page.isForm && page.items.length) return page.items.some(isUndecided);
  return !page.items.some(getDecidedText);
}

/** Switch to `view`, which is "queue", "index", "page" or "table". */
function setView(view, page = null, table = null) {
  if (document.body.dataset.view === "queue") lastQueueItem = getCurrentItem();
  document.body.dataset.view = view;
  currentPage = page;
  currentTable = table;
  byId("show-queue").ariaPressed = String(view === "queue");
  byId("show-pages").ariaPressed = String(view !== "queue");
  byId("page-layer").replaceChildren();
  showMessage("");
}

/** Show the queue with `selectedItem` selected, or without one, the first undecided item. */
function showQueueView(selectedItem = lastQueueItem) {
  setView("queue");
  const index = reviewQueue.includes(selectedItem)
    ? reviewQueue.indexOf(selectedItem)
    : reviewQueue.findIndex(isUndecided);
  showList(reviewQueue, index);
  if (!reviewQueue.length) showMessage(formatCompletionMessage());
}

/** Show a button for each page and table, with the failed and empty pages first. */
function showIndexView() {
  setView("index");
  showList([]);
  const otherPages = pages.filter((page) => !isFailedOrEmpty(page));
  const sortedPages = [...pages.filter(isFailedOrEmpty), ...otherPages];
  byId("index").replaceChildren(createElement("div", {}, sortedPages.map(createIndexEntry)));
}

function createIndexEntry(page) {
  const name = createElement("span", {}, formatPageName(page));
  const summary = createElement(
    "span",
    { className: getSummaryClass(page) },
    formatPageSummary(page),
  );
  const onclick = () => showPageView(page);
  return createElement(
    "div",
    {},
    createElement("button", { onclick, className: "page" }, name, summary),
    page.tables.map(createTableEntry),
  );
}

function createTableEntry(table) {
  const { rowSpans, columnSpans } = table.layout;
  const size = `${formatCount(rowSpans.length, "row")}, ${formatCount(columnSpans.length, "column")}`;
  const reviewCount = table.cells.filter(needsReview).length;
  const summary = reviewCount ? `${size} · ${reviewCount} to review` : size;
  return createElement(
    "button",
    { onclick: () => showTableView(table), className: "page table" },
    createElement("span", {}, table.name),
    createElement("span", { className: "secondary" }, summary),
  );
}

function getSummaryClass(page) {
  if (page.error) return "failed";
  return page.numberCount ? "secondary" : "needs-review";
}

function formatPageSummary(page) {
  const reviewCount = page.items.filter(needsReview).length;
  const addedCount = page.items.filter((item) => getVerdict(item) === "added").length;
  const countText = page.numberCount
    ? formatCount(page.numberCount, "number")
    : "No number was found";
  const parts = [
    page.error ?? countText,
    reviewCount && `${reviewCount} to review`,
    addedCount && `${addedCount} added`,
  ];
  return parts.filter(Boolean).join(" · ");
}

/** Show `page` with `selectedItem` selected, or without one, the first that needs review. */
function showPageView(page, selectedItem) {
  setView("page", page);
  prepareViewer(page, formatPageName(page));
  const items = listVisibleItems(page, selectedItem);
  showList(items, selectedItem ? items.indexOf(selectedItem) : items.findIndex(needsReview));
  if (page.imageUrl) drawPage();
}

function prepareViewer(page, title) {
  byId("page-name").firstChild.textContent = title;
  byId("page-error").textContent = page.error ?? "";
  byId("hint").textContent = formatPageHint(page);
  byId("viewport").hidden = !page.imageUrl;
  byId("page-tools").hidden = !page.imageUrl;
  viewRotation = page.record.turned;
  viewZoom = MIN_ZOOM;
}

function formatPageHint(page) {
  if (page.problem) return `No image: ${page.problem}`;
  if (!page.record.width) return "Repair the file, and read the batch again with --resume.";
  if (!page.imageUrl) {
    return `This review has no image of the page. Make one with --only "${page.record.file}".`;
  }
  if (currentTable) return "Click a cell here or in the grid, and type what it holds.";
  if (!page.isForm) {
    return "To add a number, click its middle or drag a box around it, then type it.";
  }
  if (page.items.some((item) => item.isMarkable)) {
    return "Type each field. To train on one, also mark where it is.";
  }
  return "Click a field to correct it or fill it in.";
}

/** Switch between the queue and the page of the current item. */
function togglePageView() {
  commitChangedInput(() => {
    const item = getCurrentItem();
    if (currentPage && !currentTable) showQueueView();
    else showPageView(item.page, item);
  });
}

/** Render the current view again, after the decisions were changed from outside it. */
function refreshView(selectedItem) {
  const { view } = document.body.dataset;
  reviewQueue = buildReviewQueue();
  if (view === "queue") showQueueView(selectedItem);
  else if (view === "index") showIndexView();
  else if (view === "table") showTableView(currentTable, selectedItem);
  else showPageView(currentPage, selectedItem);
}

function updateProgress() {
  const decidedCount = reviewQueue.filter((item) => !isUndecided(item)).length;
  byId("progress").value = reviewQueue.length ? decidedCount / reviewQueue.length : 1;
  byId("count").textContent = `${decidedCount} of ${reviewQueue.length} done`;
  byId("manual-entry-count").textContent = pages.filter(needsManualEntry).length || "";
}

/** Return the message for a list that has no undecided item. */
function formatCompletionMessage() {
  if (currentPage) return "This page is done.";
  const queueStatus = reviewQueue.length
    ? "All done. Press S to save the corrections."
    : "No reading needs review.";
  const pageCount = pages.filter(needsManualEntry).length;
  if (!pageCount) return queueStatus;
  return `${queueStatus} ${formatCount(pageCount, "page")} failed or had no number: see Pages.`;
}
