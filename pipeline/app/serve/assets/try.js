// The Try page: send the pad or a file to the server, and show its trace as the debug page does.

const MODEL_DESCRIPTIONS = {
  default: "Cavities, profiles and gradients, combined with the line recognizer.",
  classic: "The slides' own: digits are told apart by cavities and profiles alone.",
};
const currentInput = {
  pad: null, // exactly one of `pad` and `file` is set
  file: null,
  model: "default",
  abortController: null, // cancels the requests for this pad or file
};
// Identifies what was last read: the pad's last stroke, or the file's page number. While it stays
// the same, so does the selection, so that two models can be compared on one digit.
let lastInputKey = null;

// The two callbacks of viewer.js.
const getSceneImage = () => currentInput.pad ?? state.run?.page;
const drawScene = () => state.run && drawRun();

/** Show the trace `run`, or null for none. `selectedPoint`, if given, stays selected. */
function showTraceResult(run, selectedPoint) {
  state.run = run;
  showModelDescription(run);
  showRecognizedNumbers(run);
  if (!run) {
    showInspectorPlaceholder();
  } else if (selectedPoint) {
    selectPoint(selectedPoint);
  } else if (currentInput.pad) {
    selectLastStroke();
  } else {
    selectLeastConfident();
  }
}

function showModelDescription(run) {
  const timings = Object.entries(run?.seconds ?? {}).map(
    ([stage, seconds]) => `${stage} ${(1000 * seconds).toFixed(0)} ms`,
  );
  const description = MODEL_DESCRIPTIONS[currentInput.model];
  byId("model-description").textContent = `${description} ${timings.join(" · ")}`;
}

function showRecognizedNumbers(run) {
  const container = byId("numbers");
  container.replaceChildren(...(run?.numbers.map(buildNumberChip) ?? []));
  if (run?.numbers.length === 0) {
    const isDigitLayout = byId("layout").value === "digit";
    const layoutHint = isDigitLayout ? "" : " For a lone digit, try the layout “One digit”.";
    container.append(
      createElement("span", { className: "secondary" }, `No number was read.${layoutHint}`),
    );
  }
}

function showInspectorPlaceholder() {
  for (const cardId of ["candidate", "line", "outcome"]) byId(cardId).hidden = true;
  const padHint = "Each digit's glyph, cavities, profiles and outputs will show here.";
  showAnswer(currentInput.file ? "Reading…" : padHint, "secondary");
  redraw();
}

/** Select the segment that is nearest to the pad's last stroke. */
function selectLastStroke() {
  const strokeCenter = getBoxCentre(computePointBounds(currentInput.pad.strokes.at(-1)));
  const segments = state.run.segments.filter((segment) => segment.candidates.length);
  const nearestSegment = minBy(segments, (segment) =>
    computeSegmentDistance(segment, strokeCenter),
  );
  selectPoint(nearestSegment ? getBoxCentre(nearestSegment.box) : strokeCenter, nearestSegment);
}

function updatePageMenu(pageCount) {
  const menu = byId("page");
  menu.hidden = pageCount < 2;
  if (menu.length === pageCount) return; // rebuilding would reset the selected page
  const pageNumbers = Array.from({ length: pageCount }, (_, index) => index + 1);
  menu.replaceChildren(...pageNumbers.map((number) => new Option(`Page ${number}`, number)));
}

/** Request the trace of the current input, and show it. */
const readInput = coalesceCalls(async () => {
  const { pad, file, model } = currentInput;
  const { signal } = currentInput.abortController;
  if (!file && !pad.strokes.length) {
    showTraceResult(null);
    return;
  }
  const page = byId("page").value || 1;
  const layout = byId("layout").value;
  const query = new URLSearchParams(pad ? { layout, drawn: 1 } : { layout, page });
  const inputKey = pad ? pad.strokes.at(-1) : page;
  try {
    const body = file ?? encodeCanvas(pad.image, "image/png");
    const run = await prepareRun(await postRequest(`/try/${model}?${query}`, body, signal));
    if (signal.aborted || pad?.strokes.length === 0) return;
    const isSameInput = inputKey === lastInputKey;
    showMessage("");
    updatePageMenu(run.pageCount);
    showTraceResult(run, isSameInput ? state.point : null);
    if (file && !isSameInput) fitImage();
    lastInputKey = inputKey;
  } catch (error) {
    if (signal.aborted) return;
    showTraceResult(null);
    showAnswer("Nothing was read.", "secondary");
    showMessage(file ? `${file.name}: ${error.message}` : error.message);
  }
});

/** Replace the input with `file`, or with a blank pad if it is null. Aborts a pending request. */
function replaceInput(file) {
  stopCamera();
  showMessage("");
  currentInput.abortController?.abort();
  currentInput.abortController = new AbortController();
  currentInput.file = file;
  lastInputKey = null;
  updatePageMenu(0);
  byId("clear").textContent = file ? "Write" : "Clear";
  byId("undo").hidden = Boolean(file);
  byId("hint").hidden = Boolean(file);
  showTraceResult(null);
  currentInput.pad = file ? null : createPad();
  fitImage();
  readInput();
}

function selectModel(clickedButton) {
  currentInput.model = clickedButton.name;
  for (const button of byId("models").children) {
    button.ariaPressed = String(button === clickedButton);
  }
  readInput();
}

function undoStroke() {
  currentInput.pad.strokes.pop();
  renderPad(currentInput.pad);
  readInput();
}

/** The primary button draws on the pad. Otherwise a drag pans the view, and a click selects. */
function createTryGesture(event) {
  if (currentInput.pad && event.button === 0) {
    return createStrokeGesture(currentInput.pad, event, readInput);
  }
  return createPanGesture(event, (point) => state.run && selectPoint(point));
}

function initializeLayerMenu() {
  const menu = byId("layer");
  state.layer = "reading";
  for (const [name, { title }] of Object.entries(LAYERS)) menu.append(new Option(title, name));
  menu.value = state.layer;
  menu.onchange = () => {
    state.layer = menu.value;
    redraw();
  };
}

function initializeTryPage() {
  initializeLayerMenu();
  byId("layout").onchange = readInput;
  byId("page").onchange = readInput;
  byId("models").firstElementChild.textContent = data.model;
  for (const button of byId("models").children) button.onclick = () => selectModel(button);
  byId("clear").onclick = () => replaceInput(null);
  byId("undo").onclick = undoStroke;
  byId("example").onclick = () =>
    replaceInput(new File([decodeBase64(data.example)], "envelope.png"));
  byId("camera").onclick = startCamera;
  byId("capture").onclick = () => replaceInput(capturePhoto());
  bindFileInput("choose", "file-input", ([file]) => replaceInput(file));
  bindDropAndPaste(([file]) => replaceInput(file));
  startViewer(createTryGesture);
  replaceInput(null);
}

initializeTryPage();
