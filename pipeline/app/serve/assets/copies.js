// Filled copies of the form. The server aligns and reads each one again when the draft changes.

const MAX_COPY_COUNT = 8;
const READ_DEBOUNCE_MILLISECONDS = 250;
const base64Cache = new WeakMap(); // File -> Promise of its content in base64
const fieldResultCache = new WeakMap(); // record -> Map of its fields' results, by name

function encodeFileAsBase64(file) {
  if (!base64Cache.has(file)) {
    const promise = new Promise((resolve, reject) => {
      const reader = new FileReader();
      reader.onload = () => resolve(reader.result.split("base64,")[1] ?? "");
      reader.onerror = () => reject(reader.error);
      reader.readAsDataURL(file);
    });
    base64Cache.set(file, promise);
  }
  return base64Cache.get(file);
}

/** Return whether `copy` has yet to be read with the current draft. */
function isCopyStale(copy) {
  return copy.draftJson !== JSON.stringify(editorState.draft);
}

/** Return { text, doubt } for the field `name` of a copy, or null if it has not been read. */
function getFieldResult({ record }, name) {
  if (!record) return null;
  if (!fieldResultCache.has(record)) fieldResultCache.set(record, indexFieldResults(record));
  return fieldResultCache.get(record).get(name) ?? null;
}

function indexFieldResults(record) {
  const entries = record.field_details.map((detail) => {
    const numbers = record.numbers.filter((number) => number.field === detail.name);
    const text = numbers.map((number) => number.text).join(" ");
    const doubt = detail.doubt ?? numbers.find((number) => number.needs_review)?.doubt;
    return [detail.name, { text, doubt }];
  });
  return new Map(entries);
}

/** Read `copy` with the draft `draftJson`. Returns { record, preview, error }, and never throws. */
async function requestCopyResult(copy, draftJson) {
  try {
    const files = [editorState.reference.file, copy.file];
    const [referenceBase64, copyBase64] = await Promise.all(files.map(encodeFileAsBase64));
    const payload = { draft: JSON.parse(draftJson), reference: referenceBase64, copy: copyBase64 };
    const { record, preview } = await postRequest("/template/copy", JSON.stringify(payload));
    return { record, preview: await loadImage(preview), error: null };
  } catch (error) {
    return { record: null, preview: null, error: error.message };
  }
}

/** Read the stale copies, the displayed one first. Stops if the draft or the reference changes. */
const readStaleCopies = coalesceCalls(async () => {
  if (!editorState.copies.some(isCopyStale)) return;
  const draftJson = JSON.stringify(editorState.draft);
  const { reference } = editorState;
  await new Promise((resolve) => setTimeout(resolve, READ_DEBOUNCE_MILLISECONDS));

  const getPriority = (copy) => Number(copy === editorState.displayedCopy);
  const orderedCopies = editorState.copies.toSorted((a, b) => getPriority(b) - getPriority(a));
  for (const copy of orderedCopies) {
    const { draft } = editorState;
    const hasChanged = draftJson !== JSON.stringify(draft) || reference !== editorState.reference;
    if (hasChanged || !reference || !draft.fields.length || listValidationErrors().length) return;
    if (!isCopyStale(copy)) continue;
    Object.assign(copy, await requestCopyResult(copy, draftJson));
    copy.draftJson = reference === editorState.reference ? draftJson : null;
    renderTemplatePage();
  }
});

async function addCopies(files) {
  const bufferedFiles = await Promise.all(files.slice(0, MAX_COPY_COUNT).map(bufferFile));
  // Read `editorState.copies` after the await: copies may have been added or removed during it.
  const freeSlotCount = MAX_COPY_COUNT - editorState.copies.length;
  if (files.length > freeSlotCount) {
    showMessage(`The limit is ${MAX_COPY_COUNT} copies: read more with recognize --template.`);
  }
  editorState.copies.push(...bufferedFiles.slice(0, freeSlotCount).map((file) => ({ file })));
  renderTemplatePage();
  await readStaleCopies();
}

/** Show `copy` on the canvas, or the reference if it is null. */
function displayCopy(copy) {
  editorState.displayedCopy = copy;
  renderTemplatePage();
}

function removeDisplayedCopy() {
  editorState.copies = editorState.copies.filter((copy) => copy !== editorState.displayedCopy);
  displayCopy(null);
}

function createCopyButton(copy, title) {
  const ariaPressed = String(copy === editorState.displayedCopy);
  return createElement("button", { title, ariaPressed, onclick: () => displayCopy(copy) }, title);
}

/** Render the buttons that switch between the reference and the copies, and the copies' errors. */
function renderCopyList() {
  const { copies, displayedCopy } = editorState;
  const buttons = [
    createCopyButton(null, "The form"),
    ...copies.map((copy) => createCopyButton(copy, copy.file.name)),
  ];
  if (displayedCopy)
    buttons.push(createElement("button", { onclick: removeDisplayedCopy }, "Remove it"));
  byId("copy-list").replaceChildren(...buttons);

  const failedCopies = copies.filter((copy) => copy.error);
  const errorLines = failedCopies.map((copy) => `${copy.file.name}: ${copy.error}`);
  byId("copy-errors").textContent = errorLines.join("\n");
}
