// The inputs for the keys that only a table has.

const TABLE_ONLY_KEYS = ["rows", "columns", "totals", "row_edges", "column_edges", "column"];

/** Return a count, or the names that commas separate in the input `id`. */
function parseNamesInput(id) {
  const text = getInputText(id);
  if (/^\d+$/.test(text)) return Number(text);
  const names = text.split(",").map((name) => name.trim());
  return names.filter(Boolean);
}

function parseEdgesInput(id) {
  const texts = getInputText(id).split(/[,\s]+/);
  return texts.filter(Boolean).map(parseNumberOrKeep);
}

/** Return the keys whose pattern, range and values the inputs show: the field's or a column's. */
function getConstraintKeys() {
  const { keys = {} } = getSelectedField() ?? {};
  const column = byId("column").value;
  if (!column) return keys;
  return Object.hasOwn(keys.column ?? {}, column) ? keys.column[column] : {};
}

/** Set the pattern, range or values of the selected field, or of the column that is chosen. */
function setConstraintKey(key, value) {
  const { keys } = getSelectedField();
  const column = byId("column").value;
  if (!column) {
    setOrDeleteKey(keys, key, value);
    return;
  }
  const overrides = { ...getConstraintKeys() };
  setOrDeleteKey(overrides, key, value);
  keys.column = { ...keys.column, [column]: overrides };
  if (!Object.keys(overrides).length) delete keys.column[column];
  if (!Object.keys(keys.column).length) delete keys.column;
}

/** List the selected table's columns in the menu, and keep the choice if it is still listed. */
function populateColumnMenu() {
  const table = getSelectedField();
  const menu = byId("column");
  // A column that was renamed stays listed while it has keys, so that they can be cleared.
  const overriddenNames = Object.keys(table?.keys.column ?? {});
  const names = table?.isTable ? [...listTableNames(table, 0), ...overriddenNames] : [];
  const chosenName = names.includes(menu.value) ? menu.value : "";
  const options = [...new Set(names)].map((name) => new Option(`Column ${name}`, name));
  menu.replaceChildren(new Option("Every cell", ""), ...options);
  menu.value = chosenName;
}

function populateTableInputs() {
  const { keys = {} } = getSelectedField() ?? {};
  for (const key of [...TABLE_NAME_KEYS, ...TABLE_EDGE_KEYS, "totals"]) {
    byId(key).value = [keys[key] ?? []].flat().join(", ");
  }
  populateColumnMenu();
}

function bindTableInputs() {
  for (const key of TABLE_NAME_KEYS) {
    bindDraftInputs([key], () => {
      getSelectedField().keys[key] = parseNamesInput(key);
      populateColumnMenu();
      populateConstraintInputs();
    });
  }
  for (const key of TABLE_EDGE_KEYS) bindFieldKey(key, [key], () => parseEdgesInput(key));
  bindFieldKey("totals", ["totals"], () => getInputText("totals"));
  byId("column").onchange = populateConstraintInputs;
}
