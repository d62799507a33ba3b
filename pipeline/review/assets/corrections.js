// Serialize and import the corrections file, whose format docs/review.md specifies.
// A saved file has every decision on this review's pages, also those made in another review.

const HAS_SAVED_KEY = "recognize:saved"; // in localStorage
const MILLISECONDS_PER_SECOND = 1000;
const MILLISECONDS_PER_MINUTE = 60000;

const pagesByName = indexPagesByName();
let lastSaveTime = 0; // milliseconds since the epoch

/** Return a Map from "page number:name" to pages, where a name is a `file` or a `file_id`. */
function indexPagesByName() {
  const index = new Map();
  for (const page of pages) {
    const names = [page.record.file, page.record.file_id].filter(Boolean);
    for (const name of names) {
      const key = `${page.record.page}:${name}`;
      index.set(key, [...(index.get(key) ?? []), page]);
    }
  }
  return index;
}

/** Results and corrections of release 0.2.0 have no digest, and match by name alone. */
function isSameScan(first, second) {
  return !first.digest || !second.digest || first.digest === second.digest;
}

function findNamedPages({ file, file_id, page }) {
  return pagesByName.get(`${page}:${file_id ?? file}`) ?? [];
}

function findPage(record) {
  return findNamedPages(record).find((page) => isSameScan(record, page.record));
}

/** Return a key that is equal for an item and for the file record that refers to it. */
function buildMatchKey(page, { field, box, reading, table, row_span, column_span }) {
  const cellKey = table && [findTable(page, table)?.id, row_span, column_span];
  return JSON.stringify([page.id, cellKey ?? field ?? box, reading]);
}

/** Return the file record of `item`, without its decision. */
function buildRecord(item) {
  const { page, box = null, reading, confidence, field, turned = page.record.turned } = item;
  const addedItemKeys = item.isNew ? { cell: item.cell, found: page.numberCount } : {};
  const cellKeys = isFoundCell(item) ? buildCellKeys(item) : {};
  const record = { ...page.record, turned, box, reading, confidence, field };
  return { ...record, ...addedItemKeys, ...cellKeys };
}

/** The record's box is that of the writing, if any was read, because training crops it. */
function buildCellKeys({ table, rowSpan, columnSpan, numbers, box, isSplit }) {
  const hasOwnNumbers = numbers.length && !isSplit; // a split may run through a number
  return {
    box: hasOwnNumbers ? encloseBoxes(numbers.map((number) => number.box)) : box,
    table: table.reference,
    row_span: rowSpan,
    column_span: columnSpan,
  };
}

function buildLayoutRecord({ page, reference, layout }) {
  const { rowSpans: row_spans, columnSpans: column_spans, time } = layout;
  return { ...page.record, table: reference, row_spans, column_spans, time };
}

/** Return the tables with a recorded layout. One that was restored supersedes an older file's. */
function listRearrangedTables() {
  return tables.filter((table) => table.layout.time || isLayoutEdited(table));
}

/** Return the decided items, queue first. A parent's decision supersedes those of its children. */
function listDecidedItems() {
  const allItems = [...new Set([...reviewQueue, ...itemsById.values()])];
  const items = allItems.filter((item) => !item.isObsolete);
  return items.filter((item) => !isUndecided(item) && (!item.parent || isUndecided(item.parent)));
}

/** Return the text of the corrections file, with one record per line. */
function serializeCorrections() {
  const lines = listDecidedItems().map((item) => {
    const { text, time } = decisionsById.get(item.id);
    return JSON.stringify({ ...buildRecord(item), verdict: getVerdict(item), text, time });
  });
  const header = `"format": "${data.format}", "version": ${data.version}`;
  const layoutRecords = listRearrangedTables().map(buildLayoutRecord);
  const layoutLines = layoutRecords.map((record) => JSON.stringify(record));
  const layouts = layoutLines.length ? `, "tables": [\n${layoutLines.join(",\n")}\n]` : "";
  return `{${header}, "items": [\n${lines.join(",\n")}\n]${layouts}}\n`;
}

/**
 * Return an unused name for the next download. Browsers silently rename a duplicate, which would
 * make the displayed export command wrong, so every name after the first has a timestamp.
 */
function allocateFileName() {
  const isFirstSave = accessStorage((storage) => !storage.getItem(HAS_SAVED_KEY));
  accessStorage((storage) => storage.setItem(HAS_SAVED_KEY, "yes"));
  lastSaveTime = Math.max(Date.now(), lastSaveTime + MILLISECONDS_PER_SECOND);
  if (isFirstSave && !hasStorageFailed()) return "corrections.json";
  return `corrections-${formatLocalTimestamp(lastSaveTime)}.json`;
}

/** Format `time` as YYYY-MM-DD-hhmmss in the local time zone. */
function formatLocalTimestamp(time) {
  const utcOffset = MILLISECONDS_PER_MINUTE * new Date().getTimezoneOffset();
  const [dateAndTime] = new Date(time - utcOffset).toISOString().split(".");
  return dateAndTime.replaceAll(":", "").replace("T", "-");
}

/**
 * Import the decisions in the JSON text `content`, except where the stored decision is newer.
 * Return the counts {imported, kept, skipped}. If any record is invalid, throw and change nothing.
 */
function importCorrections(content) {
  const file = JSON.parse(content);
  if (file.format !== data.format || file.version > data.version) {
    throw new Error("it is not a corrections file that this page can read");
  }
  // A partial review cannot verify or keep the decisions on pages that it does not contain.
  const isRelevant = (record) => !data.isPartial || findNamedPages(record).length;
  const records = file.items.filter(isRelevant);
  const allLayoutRecords = file.tables ?? [];
  const layoutRecords = allLayoutRecords.filter(isRelevant);
  for (const record of layoutRecords) validateSpans(record, record.row_spans, record.column_spans);
  for (const record of records.filter(({ table }) => table)) {
    const { row_span: rowSpan, column_span: columnSpan } = record;
    validateSpans(record, [rowSpan], [columnSpan]);
    ensureCell(findTable(findPage(record), record.table), { rowSpan, columnSpan });
  }
  const itemsByMatchKey = new Map(
    [...itemsById.values()].map((item) => [buildMatchKey(item.page, buildRecord(item)), item]),
  );
  for (const record of records) validateRecord(record, itemsByMatchKey);

  const skippedLayoutCount = allLayoutRecords.length - layoutRecords.length;
  const skipped = file.items.length - records.length + skippedLayoutCount;
  const counts = { imported: 0, kept: 0, skipped };
  for (const record of layoutRecords) importLayout(record, counts);
  for (const record of records) {
    const { box, turned, cell, text, time } = record;
    const location = { box, turned, cell };
    const page = findPage(record);
    const existingItem = itemsByMatchKey.get(buildMatchKey(page, record));
    const item = existingItem ?? ensureAddedItem(page, location);
    const storedDecision = decisionsById.get(item.parent?.id) ?? decisionsById.get(item.id);
    if (!storedDecision || (time ?? "") > (storedDecision.time ?? "")) {
      storeDecision(item, { text, time, spot: item.isMarkable ? location : undefined });
      counts.imported++;
    } else if (storedDecision.text !== text) {
      counts.kept++;
    }
  }
  mergeChildDecisions();
  return counts;
}

/** Import the layout in `record` unless the stored one is newer, and increment one of `counts`. */
function importLayout(record, counts) {
  const table = findTable(findPage(record), record.table);
  const { row_spans: rowSpans, column_spans: columnSpans, time } = record;
  const storedTime = table.layout.time;
  if (!storedTime || (time ?? "") > storedTime) {
    storeLayout(table, { rowSpans, columnSpans, time });
    counts.imported++;
  } else if (time !== storedTime) {
    counts.kept++;
  }
}

/** Throw unless the table of `record` is in these results, and the spans lie within it. */
function validateSpans(record, rowSpans, columnSpans) {
  const table = findTable(findPage(record), record.table);
  if (!table) throw new Error(`it belongs to other results than ${data.resultsName}`);
  if (!areValidSpans(rowSpans, table.rowCount) || !areValidSpans(columnSpans, table.columnCount)) {
    throw new Error(`its rows or columns do not fit ${table.name} of ${record.file}`);
  }
}

/** Throw unless `record` applies to these results and has a valid text. */
function validateRecord(record, itemsByMatchKey) {
  const page = findPage(record);
  const isApplicable =
    page && (itemsByMatchKey.has(buildMatchKey(page, record)) || canAddNumber(record, page));
  if (!isApplicable) {
    throw new Error(`it belongs to other results than ${data.resultsName}`);
  }
  if (record.text !== "" && !isValidNumberText(record, record.text)) {
    throw new Error(`${record.text} is not a number`);
  }
}

/** Return whether `record` is an added number whose page had the size and number count of `page`. */
function canAddNumber({ reading, field, table, box, width, height, found }, page) {
  if (reading !== "" || field || table || page.isForm || box?.length !== 4) return false;
  const hasSameSize = width === page.record.width && height === page.record.height;
  const hasSameCount = (found ?? page.numberCount) === page.numberCount;
  return hasSameSize && hasSameCount;
}
