// Open files on the Template page, and decide which image is the reference and which are copies.
// Boxes are in the reference's pixels, so once there are boxes, no other image may replace it.

function isTemplateFile(file) {
  return /\.toml$/i.test(file.name);
}

/** Return an in-memory copy of `file`. The original becomes unreadable if it is moved on disk. */
async function bufferFile(file) {
  return new File([await file.arrayBuffer()], file.name);
}

async function computeDigest(file) {
  const digest = await crypto.subtle.digest("SHA-256", await file.arrayBuffer());
  return new Uint8Array(digest).join();
}

async function loadReference(file) {
  const preview = await loadImage(await postRequest("/template/reference", file));
  return { preview, file: await bufferFile(file), digest: await computeDigest(file) };
}

/** Return the one of `imageFiles` that the boxes of `draft` belong on, or undefined. */
async function findReferenceFile(imageFiles, { draft, reference, fingerprint }) {
  const expectedName = getReferenceFileName(draft);
  const sameNameFile = imageFiles.find((file) => file.name === expectedName);
  if (!draft.fields.length) return sameNameFile ?? imageFiles[0];
  const hasReferenceKey = "reference" in draft.keys;
  // Scanners reuse file names, so the digest takes precedence if it is known.
  if (fingerprint?.name === expectedName) {
    const digests = await Promise.all(imageFiles.map(computeDigest));
    const identicalFile = imageFiles[digests.indexOf(fingerprint.digest)];
    if (identicalFile || reference || hasReferenceKey) return identicalFile;
  }
  return hasReferenceKey ? sameNameFile : imageFiles[0];
}

/** Return the state after `file` is opened. The reference is dropped if `file` names another. */
async function loadTemplate(file) {
  const draft = await postRequest("/template/open", file);
  const { reference } = editorState;
  const keepsReference =
    !("reference" in draft.keys) || reference?.file.name === getReferenceFileName(draft);
  return { draft, reference: keepsReference ? reference : null, fingerprint: null };
}

function replaceDraft(draft) {
  Object.assign(editorState, {
    draft,
    savedDraft: JSON.stringify(draft),
    fingerprint: null,
    selectedIndex: NO_FIELD,
    serverErrors: [],
  });
}

/** Name `file` as the reference of a draft without boxes. A path that ends in its name is kept. */
function updateReferencePath(draft, file) {
  if (!draft.fields.length && getReferenceFileName(draft) !== file.name) {
    draft.keys.reference = file.name;
  }
}

/** Return the message that explains why none of `copyFiles` became the reference. */
function describeAddedCopies(copyFiles) {
  const { draft, reference } = editorState;
  const summary = `Added as filled copies: ${copyFiles.map((file) => file.name).join(", ")}.`;
  if (reference) {
    return `${summary} The boxes stay on ${reference.file.name}; for another form, press New.`;
  }
  const expectedName = getReferenceFileName(draft);
  return `${summary} The boxes were drawn on another image: open the original ${expectedName}.`;
}

/** Open any mix of a template, its reference and filled copies. */
async function openFiles(files) {
  const templateFile = files.find(isTemplateFile);
  const imageFiles = files.filter((file) => !isTemplateFile(file));
  let currentFile = templateFile ?? imageFiles[0]; // named in the error message
  showMessage("");
  try {
    const nextState = templateFile ? await loadTemplate(templateFile) : editorState;
    const referenceFile = await findReferenceFile(imageFiles, nextState);
    currentFile = referenceFile ?? currentFile;
    const reference = referenceFile ? await loadReference(referenceFile) : nextState.reference;
    if (templateFile || referenceFile) {
      editDraft(() => {
        if (templateFile) replaceDraft(nextState.draft);
        if (referenceFile) updateReferencePath(nextState.draft, referenceFile);
        setReference(reference);
      });
      populateInputs();
    }
    const copyFiles = imageFiles.filter((file) => file !== referenceFile);
    if (copyFiles.length && !referenceFile) showMessage(describeAddedCopies(copyFiles));
    await addCopies(copyFiles);
  } catch (error) {
    showMessage(`${currentFile.name}: ${error.message}`);
  }
}

/** Open dropped or pasted `files`. If a reference is open, images alone are always copies. */
function openDroppedFiles(files) {
  const areCopies = editorState.reference && !files.some(isTemplateFile);
  return areCopies ? addCopies(files) : openFiles(files);
}
