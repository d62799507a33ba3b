// The inputs for the keys of the selected field and of the template, and their validation errors.

const BOX_INPUT_IDS = ["x", "y", "width", "height"];
const RANGE_INPUT_IDS = ["minimum", "maximum"];
const TEMPLATE_KEYS = ["version", "reference", "decimal", "checks"];
const FIELD_KEYS = ["box", "pattern", "range", "values"];
const MAX_COORDINATE = 1e6; // reference pixels

function getInputText(id) {
  return byId(id).value.trim();
}

/** Return `text` as a number if it is one. Other text is kept, for the server to report. */
function parseNumberOrKeep(text) {
  return /^-?(\d+\.?\d*|\.\d+)$/.test(text) ? Number(text) : text;
}

/** Set `keys[key]` to a string or an array, or delete the key if `value` is empty. */
function setOrDeleteKey(keys, key, value) {
  if (value.length) {
    keys[key] = value;
  } else {
    delete keys[key];
  }
}

function selectFieldByIndex(index) {
  if (index !== editorState.selectedIndex) byId("column").value = "";
  editorState.selectedIndex = index;
  populateInputs();
  renderTemplatePage();
}

/** Copy the draft into the inputs. Never call it on an input event: it would move the caret. */
function populateInputs() {
  const { name = "", keys: fieldKeys = {} } = getSelectedField() ?? {};
  const templateKeys = editorState.draft.keys;
  const valuesById = {
    name,
    checks: templateKeys.checks?.join("\n"),
    decimal: templateKeys.decimal,
    reference: templateKeys.reference,
  };
  for (const [index, id] of BOX_INPUT_IDS.entries()) valuesById[id] = fieldKeys.box?.[index];
  for (const [id, value] of Object.entries(valuesById)) byId(id).value = value ?? "";
  populateTableInputs();
  populateConstraintInputs();
}

function populateConstraintInputs() {
  const { pattern, range, values } = getConstraintKeys();
  byId("pattern").value = pattern ?? "";
  byId("values").value = [values ?? []].flat().join(" ");
  for (const [index, id] of RANGE_INPUT_IDS.entries()) byId(id).value = range?.[index] ?? "";
}

function parseBoxInputs() {
  const coordinates = BOX_INPUT_IDS.map((id) => Math.round(getInputText(id)) || 0);
  return coordinates.map((coordinate) => clampToRange(coordinate, 0, MAX_COORDINATE));
}

function parseRangeInputs() {
  const texts = RANGE_INPUT_IDS.map(getInputText);
  return texts.some(Boolean) ? texts.map(parseNumberOrKeep) : [];
}

/** Return the path of a file of values, or the values themselves as an array. */
function parseValuesInput() {
  const text = getInputText("values");
  const isFilePath = /\.[a-z]+$/i.test(text);
  return isFilePath ? text : text.split(/[,;]?\s+/).filter(Boolean);
}

function parseChecksInput() {
  const lines = getInputText("checks").split("\n");
  return lines.map((line) => line.trim()).filter(Boolean);
}

/** Call `mutate(draft)` as an undoable edit whenever one of the inputs `ids` changes. */
function bindDraftInputs(ids, mutate) {
  for (const id of ids) {
    byId(id).oninput = () => editDraft(mutate, `${id} ${editorState.selectedIndex}`);
  }
}

function bindFieldKey(key, ids, parseInputs) {
  bindDraftInputs(ids, () => setOrDeleteKey(getSelectedField().keys, key, parseInputs()));
}

function bindTemplateKey(key, parseInput) {
  bindDraftInputs([key], (draft) => setOrDeleteKey(draft.keys, key, parseInput()));
}

function bindEditorInputs() {
  bindDraftInputs(["name"], () => (getSelectedField().name = getInputText("name")));
  bindFieldKey("box", BOX_INPUT_IDS, parseBoxInputs);
  bindDraftInputs(["pattern"], () => setConstraintKey("pattern", getInputText("pattern")));
  bindDraftInputs(RANGE_INPUT_IDS, () => setConstraintKey("range", parseRangeInputs()));
  bindDraftInputs(["values"], () => setConstraintKey("values", parseValuesInput()));
  bindTemplateKey("checks", parseChecksInput);
  bindTemplateKey("decimal", () => getInputText("decimal"));
  bindTemplateKey("reference", () => getInputText("reference"));
  byId("presets").onchange = ({ target: presetMenu }) => {
    byId("pattern").value = presetMenu.value;
    presetMenu.value = "";
    byId("pattern").oninput();
  };
  byId("name").onkeydown = ({ key }) => {
    if (key === "Enter") canvas.focus({ preventScroll: true });
  };
}

/** Move the selected field by `offset` positions in the template, which orders the columns. */
function reorderSelectedField(offset) {
  const { draft, selectedIndex } = editorState;
  const targetIndex = clampToRange(selectedIndex + offset, 0, draft.fields.length - 1);
  editDraft(({ fields }) => {
    const [field] = fields.splice(selectedIndex, 1);
    fields.splice(targetIndex, 0, field);
    editorState.selectedIndex = targetIndex;
  });
}

/** Return the server's errors, and the out-of-bounds boxes: the server lacks the reference. */
function listValidationErrors() {
  const { draft, reference, serverErrors } = editorState;
  const errors = [...serverErrors];
  for (const [fieldIndex, field] of draft.fields.entries()) {
    if (reference && !isInsideReference(field.keys.box)) {
      errors.push({ fieldIndex, key: "box", message: "the box extends outside the form" });
    }
  }
  return errors;
}

function getInvalidFieldIndices() {
  return new Set(listValidationErrors().map((error) => error.fieldIndex));
}

function listUnknownKeys({ keys, fields }) {
  const templateKeys = Object.keys(keys).filter((key) => !TEMPLATE_KEYS.includes(key));
  const fieldKeys = fields.flatMap((field) => {
    const knownKeys = field.isTable ? [...FIELD_KEYS, ...TABLE_ONLY_KEYS] : FIELD_KEYS;
    return Object.keys(field.keys).filter((key) => !knownKeys.includes(key));
  });
  return [...new Set([...templateKeys, ...fieldKeys])];
}

/** Return the warnings about the draft, which do not prevent saving. */
function listDraftNotes() {
  const { draft, reference } = editorState;
  const referencePath = draft.keys.reference;
  const notes = [];
  if (referencePath) {
    notes.push(`The saved template looks for ${referencePath} from its own directory.`);
  }
  if (referencePath && reference && reference.file.name !== getReferenceFileName(draft)) {
    const openName = reference.file.name;
    notes.push(`The boxes are drawn on ${openName}: ${referencePath} must be the same image.`);
  }
  const sections = draft.fields.flatMap(({ keys }) => [keys, ...Object.values(keys.column ?? {})]);
  if (sections.some((keys) => typeof keys.values === "string")) {
    notes.push("Files of values are kept, but the copies here are read without them.");
  }
  const unknownKeys = listUnknownKeys(draft);
  if (unknownKeys.length) {
    notes.push(`Kept as they are, though recognize will refuse them: ${unknownKeys.join(", ")}.`);
  }
  return notes;
}

function renderEditor() {
  const visibleErrors = listValidationErrors().filter(
    ({ fieldIndex }) => fieldIndex === null || fieldIndex === editorState.selectedIndex,
  );
  byId("editor").hidden = !getSelectedField();
  byId("table-keys").hidden = !getSelectedField()?.isTable;
  for (const key of ["name", ...FIELD_KEYS, ...TABLE_ONLY_KEYS, "checks", "decimal"]) {
    const keyErrors = visibleErrors.filter((error) => error.key === key);
    byId(`${key}-error`).textContent = keyErrors.map((error) => error.message).join("\n");
  }
  byId("notes").textContent = listDraftNotes().join("\n");
}
