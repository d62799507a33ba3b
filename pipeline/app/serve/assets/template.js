// The Template page's entry point: validation, the table of fields, saving, and event bindings.

/** Send the draft to the server, and show the validation errors and the TOML that it returns. */
const validateDraft = coalesceCalls(async () => {
  try {
    const draftJson = JSON.stringify(editorState.draft);
    const { errors, toml } = await postRequest("/template/check", draftJson);
    editorState.serverErrors = errors;
    byId("toml").textContent = toml;
    renderTemplatePage();
    updateRuledGrids();
    readStaleCopies();
  } catch (error) {
    byId("toml").textContent = "";
    showMessage(error.message);
  }
});

/** Render a row for each field, with a column for its result in each copy. */
function renderFieldTable() {
  const { draft, copies, selectedIndex } = editorState;
  const staleCopies = new Set(copies.filter(isCopyStale));
  const invalidIndices = getInvalidFieldIndices();

  function createRow(field, index) {
    const className = invalidIndices.has(index) ? "failed" : "";
    const nameCell = createElement(
      "td",
      {},
      createElement("button", { className }, field.name || "(no name)"),
    );
    const resultCells = copies.map((copy) => createResultCell(copy, field, staleCopies.has(copy)));
    const ariaSelected = String(index === selectedIndex);
    return createElement(
      "tr",
      { ariaSelected, onclick: () => handleRowClick(index) },
      nameCell,
      resultCells,
    );
  }

  const headerCells = copies.map((copy) => createElement("th", {}, copy.file.name));
  const headerRow = createElement(
    "tr",
    { hidden: !copies.length },
    createElement("th", {}),
    headerCells,
  );
  const tableCount = draft.fields.filter((field) => field.isTable).length;
  const counts = [formatCount(draft.fields.length - tableCount, "field")];
  if (tableCount) counts.push(formatCount(tableCount, "table"));
  byId("field-count").textContent = counts.join(", ");
  byId("fields").replaceChildren(headerRow, ...draft.fields.map(createRow));
}

function createResultCell(copy, field, isStale) {
  const result = field.isTable ? getTableResult(copy, field) : getFieldResult(copy, field.name);
  const { text = "", doubt } = result ?? {};
  const className = `${doubt ? "needs-review" : "confident"} ${isStale ? "stale" : ""}`;
  const placeholder = doubt ? "empty" : "";
  return createElement("td", { className, title: doubt ?? "" }, text || placeholder);
}

function handleRowClick(index) {
  selectFieldByIndex(index);
  if (editorState.reference) revealBox(getSelectedField().keys.box);
  canvas.focus({ preventScroll: true });
}

/** Return the instruction that is shown while the canvas has no image. */
function getCanvasHint() {
  const { draft, reference } = editorState;
  if (reference) return "";
  if (draft.fields.length) {
    return `Now open the image of the form: ${draft.keys.reference ?? "any copy"}.`;
  }
  return (
    "Open or drop a blank or filled form, as an image or a PDF. " +
    "To change a template, open it with its form."
  );
}

/** Update everything except the inputs' values from `editorState`. */
function renderTemplatePage() {
  byId("hint").textContent = getCanvasHint();
  byId("undo").disabled = !undoStack.length;
  byId("save").disabled = !editorState.draft.fields.length;
  for (const id of ["add-field", "add-copies", "draw-table"]) {
    byId(id).disabled = !editorState.reference;
  }
  for (const id of ["repeat-down", "repeat-across"]) {
    byId(id).disabled = !editorState.reference || Boolean(getSelectedField()?.isTable);
  }
  renderCopyList();
  renderFieldTable();
  renderEditor();
  redraw();
}

/** Download the draft as template.toml. If it is invalid, show its first error instead. */
async function saveTemplate() {
  await validateDraft();
  const [error] = listValidationErrors();
  if (error) {
    if (error.fieldIndex !== null) selectFieldByIndex(error.fieldIndex);
    showMessage(`Not saved: ${error.message}.`);
    return;
  }
  const toml = byId("toml").textContent;
  if (!toml) return; // the request failed, and its message is already shown
  showMessage("");
  const href = URL.createObjectURL(new Blob([toml], { type: "application/toml" }));
  createElement("a", { href, download: "template.toml" }).click();
  editorState.savedDraft = JSON.stringify(editorState.draft);
  storeDraft();
  localStorage.removeItem(DRAFT_STORAGE_KEY);
}

/** Discard the draft, its images and the undo stack, after confirmation. */
function resetTemplate() {
  const question = "Start a new template? This one and its images are discarded.";
  if (editorState.draft.fields.length && !confirm(question)) return;
  Object.assign(editorState, {
    draft: createEmptyDraft(),
    fingerprint: null,
    selectedIndex: NO_FIELD,
    serverErrors: [],
    reference: null,
    copies: [],
    displayedCopy: null,
  });
  undoStack.length = 0;
  showMessage("");
  localStorage.removeItem(DRAFT_STORAGE_KEY);
  handleDraftChange();
  populateInputs();
}

/** Toggle the tool button `toolId`, and release the other one. */
function toggleTool(toolId) {
  for (const id of ["pan", "draw-table"]) {
    byId(id).ariaPressed = String(id === toolId && !isToolActive(id));
  }
}

function handleUndoShortcut(event) {
  const isUndoShortcut = event.key === "z" && (event.ctrlKey || event.metaKey);
  // Text inputs keep the browser's own undo.
  if (!isUndoShortcut || event.target.matches("input, textarea")) return;
  event.preventDefault();
  undoEdit();
}

function initializeTemplatePage() {
  byId("undo").onclick = undoEdit;
  byId("new").onclick = resetTemplate;
  byId("save").onclick = saveTemplate;
  byId("add-field").onclick = addDefaultField;
  byId("repeat-across").onclick = () => repeatSelectedField(0);
  byId("repeat-down").onclick = () => repeatSelectedField(1);
  byId("move-earlier").onclick = () => reorderSelectedField(-1);
  byId("move-later").onclick = () => reorderSelectedField(1);
  byId("delete").onclick = deleteSelectedField;
  byId("pan").onclick = () => toggleTool("pan");
  byId("draw-table").onclick = () => toggleTool("draw-table");
  canvas.tabIndex = 0;
  canvas.onkeydown = handleCanvasKey;
  canvas.onmousemove = updateCursor;
  document.onkeydown = handleUndoShortcut;
  bindFileInput("choose", "file-input", (files) => runWhileBusy(() => openFiles(files)));
  bindFileInput("add-copies", "copy-input", (files) => runWhileBusy(() => addCopies(files)));
  bindDropAndPaste((files) => runWhileBusy(() => openDroppedFiles(files)));
  bindEditorInputs();
  bindTableInputs();
  startViewer(createEditingGesture);
  addEventListener("beforeunload", (event) => {
    if (hasUnsavedFields()) event.preventDefault();
  });
  populateInputs();
  handleDraftChange();
}

initializeTemplatePage();
