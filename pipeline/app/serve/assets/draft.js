// The Template page's state: the draft template, its undo stack, and its storage across a reload.
// serve/template_drafts.py documents the structure of a draft.
//
// Browser storage belongs to the origin, so any later program on this port can read it. Images are
// therefore never stored. The draft is in sessionStorage, which is private to the tab.

const DRAFT_STORAGE_KEY = "recognize-template";
const MAX_UNDO_STEPS = 200;
const NO_FIELD = -1; // a field index

function createEmptyDraft() {
  return { keys: { version: 1 }, fields: [] };
}

const editorState = {
  // Release 0.2.0 kept its draft in localStorage. It stays there until it is saved or discarded.
  draft: JSON.parse(localStorage.getItem(DRAFT_STORAGE_KEY)) ?? createEmptyDraft(),
  fingerprint: null, // { name, digest } of the reference that the boxes were drawn on
  savedDraft: null, // JSON of the draft when it was last opened or saved
  ...JSON.parse(sessionStorage.getItem(DRAFT_STORAGE_KEY)),
  selectedIndex: NO_FIELD,
  serverErrors: [], // { fieldIndex, key, message }; fieldIndex is null for a top-level key
  reference: null, // { file, preview, digest }
  copies: [], // { file, preview, record, error, draftJson }; draftJson is what it was read with
  displayedCopy: null, // the copy on the canvas, or null for the reference
};
const undoStack = [];
let lastUndoGroup = null;

function getSelectedField() {
  return editorState.draft.fields[editorState.selectedIndex];
}

/** Return the last component of the draft's `reference` path. */
function getReferenceFileName(draft) {
  return String(draft.keys.reference).split(/[/\\]/).at(-1);
}

function hasUnsavedFields() {
  const { draft, savedDraft } = editorState;
  return draft.fields.length > 0 && JSON.stringify(draft) !== savedDraft;
}

/**
 * Call `mutate(draft)` as an undoable edit. Consecutive edits with the same `undoGroup`, such as
 * the keystrokes of one name, are undone together.
 */
function editDraft(mutate, undoGroup = null) {
  const { draft, selectedIndex, fingerprint, reference } = editorState;
  if (undoGroup === null || undoGroup !== lastUndoGroup) {
    const snapshot = structuredClone({ draft, selectedIndex, fingerprint });
    undoStack.push({ snapshot, reference });
  }
  if (undoStack.length > MAX_UNDO_STEPS) undoStack.shift();
  lastUndoGroup = undoGroup;
  mutate(draft);
  handleDraftChange();
}

/** Restore the previous draft, together with the reference that its boxes were drawn on. */
function undoEdit() {
  if (!undoStack.length) return;
  const { snapshot, reference } = undoStack.pop();
  Object.assign(editorState, snapshot);
  setReference(reference);
  lastUndoGroup = null;
  handleDraftChange();
  populateInputs();
}

/** Replace the reference, and discard the results of the copies that were aligned with it. */
function setReference(reference) {
  if (reference === editorState.reference) return;
  editorState.reference = reference;
  editorState.displayedCopy = null;
  for (const copy of editorState.copies) {
    Object.assign(copy, { draftJson: null, record: null, preview: null, error: null });
  }
  if (reference) fitImage();
}

function handleDraftChange() {
  const { draft, reference } = editorState;
  if (reference) {
    editorState.fingerprint = { name: getReferenceFileName(draft), digest: reference.digest };
  }
  storeDraft();
  renderTemplatePage();
  validateDraft();
}

function storeDraft() {
  const { draft, fingerprint, savedDraft } = editorState;
  try {
    sessionStorage.setItem(DRAFT_STORAGE_KEY, JSON.stringify({ draft, fingerprint, savedDraft }));
  } catch {
    showMessage("The browser cannot keep this template across a reload: save it.");
  }
}

/** Return the first unused field name after `name`: row10 after row9, and cars_2 after cars. */
function generateNextName(name) {
  const [, prefix, digits] = name.match(/^(.*?)(\d{1,9})$/s) ?? [null, `${name}_`, "1"];
  const usedNames = new Set(editorState.draft.fields.map((field) => field.name));
  for (let number = Number(digits) + 1; ; number++) {
    const nextName = prefix + String(number).padStart(digits.length, "0");
    if (!usedNames.has(nextName)) return nextName;
  }
}
