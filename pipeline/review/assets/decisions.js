// The data model: pages, their items, and the reviewer's decisions, persisted in localStorage.
//
// An item is a number, a form field or a table cell. Besides the keys from page_entries.py, it has:
//   page           the page that contains it
//   parent         for a number inside a field or a cell, that item
//   group          for an item in the review queue, its group
//   isNew          true if the reviewer added it
//   isMarkable     true if the reviewer sets its box: it is new, or a field that was not located
//   isBoxEstimate  true while its box comes from a click, and has not been sized to its text
//
// A location is {box, turned, cell}: [x, y, width, height] in scan pixels, the page's
// anticlockwise rotation in degrees, and the table cell, which only earlier releases set.
//
// A decision is {text, time, spot}. `text` is "" for "not a number" and null for undecided,
// `time` is in ISO 8601, and `spot` is a markable item's location. These keys are stored.

// One key per item: a write takes constant time, and two tabs cannot overwrite each other's work.
const STORAGE_PREFIX = `recognize:${data.storageKey}:`;

const pages = data.pages;
const pagesById = new Map(pages.map((page) => [page.id, page]));
const itemsById = new Map();
const decisionsById = new Map();

/** Index `item` and its children by ID, and link them to `page`. */
function registerItem(item, page) {
  item.page = page;
  item.isMarkable = item.isNew || !item.box;
  itemsById.set(item.id, item);
  for (const child of item.children ?? []) {
    child.parent = item;
    registerItem(child, page);
  }
}

for (const page of pages) {
  for (const item of page.items) registerItem(item, page);
}

/** Return the decided text: "" if the item is not a number, and null if it is undecided. */
function getDecidedText(item) {
  return decisionsById.get(item.id)?.text ?? null;
}

function isUndecided(item) {
  return getDecidedText(item) === null;
}

/** Return the verdict as the corrections file names it, or null if the item is undecided. */
function getVerdict(item) {
  const text = getDecidedText(item);
  if (text === null) return null;
  if (text === "") return "not_a_number";
  if (text === item.reading) return "accepted";
  return item.reading ? "corrected" : "added";
}

function buildAddedItemId(page, box) {
  return `${page.id}+${box}`;
}

/** Return the added item at `location` on `page`, creating it if it does not exist. */
function ensureAddedItem(page, location) {
  const id = buildAddedItemId(page, location.box);
  if (!itemsById.has(id)) {
    const item = { id, reading: "", isNew: true, ...location };
    registerItem(item, page);
    page.items.push(item);
    const isItsTable = (table) => item.cell && table.reference?.number === item.cell.table;
    page.tables.find(isItsTable)?.addedItems.push(item);
  }
  return itemsById.get(id);
}

/** Return `action(localStorage)`. If that throws, show a warning and return undefined. */
function accessStorage(action) {
  try {
    return action(localStorage);
  } catch {
    byId("storage-warning").hidden = false;
  }
}

/** Return the decision or the layout that is stored under `id`, if any. */
function readStoredValue(id) {
  return accessStorage((storage) => JSON.parse(storage.getItem(STORAGE_PREFIX + id)));
}

function hasStorageFailed() {
  return !byId("storage-warning").hidden;
}

/** Set the decision in memory only. */
function setDecision(item, decision) {
  decisionsById.set(item.id, decision);
  if (item.isMarkable) Object.assign(item, decision.spot);
}

/** Set the decision in memory and in localStorage. */
function storeDecision(item, decision) {
  setDecision(item, decision);
  accessStorage((storage) => storage.setItem(STORAGE_PREFIX + item.id, JSON.stringify(decision)));
}

/**
 * Store a decision with the current time. A null `text` reverts the item to undecided. That is
 * stored too, because otherwise importing an older file would restore the reverted decision.
 */
function recordDecision(item, text) {
  const { box, turned, cell } = item;
  const spot = item.isMarkable ? { box, turned, cell } : undefined;
  storeDecision(item, { text, time: new Date().toISOString(), spot });
}

/** Load the layouts and decisions from localStorage, and recreate the added items. */
function loadDecisions() {
  loadLayouts();
  accessStorage((storage) => {
    const keys = Object.keys(storage).filter((key) => key.startsWith(STORAGE_PREFIX));
    for (const key of keys) {
      const id = key.slice(STORAGE_PREFIX.length);
      const decision = JSON.parse(storage.getItem(key));
      const page = pagesById.get(id.split("+")[0]); // only an added item's ID starts with a page's
      const item = page ? ensureAddedItem(page, decision.spot) : itemsById.get(id);
      if (item) setDecision(item, decision);
    }
  });
  mergeChildDecisions();
}

/** Earlier releases stored a decision per number. Merge a complete set into one for the parent. */
function mergeChildDecisions() {
  for (const item of itemsById.values()) {
    if (!item.children || decisionsById.has(item.id) || item.children.some(isUndecided)) continue;
    const texts = item.children.map(getDecidedText).filter(Boolean);
    const text = item.table ? getCellText(item) : texts.join(" ");
    const times = item.children.map((child) => decisionsById.get(child.id).time ?? "");
    storeDecision(item, { text, time: times.sort().at(-1) || undefined });
    for (const child of item.children) recordDecision(child, null);
  }
}
