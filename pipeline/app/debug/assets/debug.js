// The entry point of the debug page: the stage cards, and the lists of numbers and omissions.

const MAX_OMISSION_BUTTONS = 60; // per reason, until the user expands the group
const MAX_THUMBNAIL_WIDTH = 170; // pixels
const MAX_THUMBNAIL_HEIGHT = 22; // pixels

// The two callbacks of viewer.js.
const getSceneImage = () => (isScanShown() ? data.scan : state.run?.page);
const drawScene = () => (isScanShown() ? SCAN_LAYER.draw() : drawRun());

const getLayerButtons = () => [...byId("stages").querySelectorAll("button")];

/** Returns the name of the last layer of the last stage that ran. */
function getLastStageLayer() {
  return getLayerButtons().findLast((button) => button.name !== "scan").name;
}

function showLayer(layerName) {
  const previousScene = getSceneImage();
  state.layer = layerName;
  for (const button of getLayerButtons()) button.ariaPressed = String(button.name === layerName);
  byId("legend").replaceChildren(buildLegend(LAYERS[layerName].legend));
  if (getSceneImage() !== previousScene) fitImage();
  redraw();
}

/** Returns a summary of each stage's output, by stage. It is undefined for a stage that did not run. */
function summarizeStages({ page, rotationDegrees, candidates, features, scores, reading }) {
  const featureCount = features?.sets.reduce((sum, { values }) => sum + values.shape[1], 0);
  const rotation = rotationDegrees ? `, turned ${rotationDegrees}°` : "";
  const tilt =
    Math.abs(candidates?.tiltDegrees) >= 1 ? `, tilt ${candidates.tiltDegrees.toFixed(0)}°` : "";
  return {
    load: page && `${page.width} × ${page.height}${rotation}`,
    localize: candidates && formatCount(candidates.boxes.length, "candidate") + tilt,
    extract: features && formatCount(featureCount, "feature"),
    classify: scores && `${scores.classes.length} classes`,
    decode: reading && formatCount(reading.numbers.length, "number"),
  };
}

function formatDuration(seconds) {
  const milliseconds = 1000 * seconds;
  return `${milliseconds.toFixed(milliseconds < 10 ? 1 : 0)} ms`;
}

function buildLayerButtons(run, stage) {
  return Object.entries(LAYERS)
    .filter(([, layer]) => layer.stage === stage && (layer.isAvailable?.(run) ?? true))
    .map(([name, layer]) =>
      createElement("button", { name, onclick: () => showLayer(name) }, layer.title),
    );
}

function showStageCards(run) {
  const failedStage = (data.error ?? run.error)?.stage;
  const secondsByStage = { load: data.loadSeconds, ...run.seconds };
  const cards = Object.entries(summarizeStages(run)).map(([stage, summary], index) => {
    const hasFailed = stage === failedStage;
    const seconds = secondsByStage[stage] ?? null;
    const header = createElement(
      "div",
      {},
      createElement("b", {}, `${index + 1} ${stage}`),
      seconds === null ? "" : ` · ${formatDuration(seconds)}`,
      createElement("small", {}, summary ?? (hasFailed ? "failed" : "not run")),
    );
    const buttons = summary ? buildLayerButtons(run, stage) : [];
    const description = createElement("p", {}, data.stageDescriptions[stage]);
    const card = createElement(
      "div",
      { id: stage, className: "card stage" },
      header,
      buttons,
      description,
    );
    if (hasFailed) card.classList.add("has-error");
    else if (!summary) card.classList.add("skipped");
    return card;
  });
  byId("stages").replaceChildren(...cards);
}

function showError(error) {
  const panel = byId("error");
  panel.hidden = !error;
  panel.querySelector("summary").textContent = error?.message;
  panel.querySelector("pre").textContent = error?.traceback;
}

function buildThumbnail(box) {
  const [, , boxWidth, boxHeight] = box;
  const scale = Math.min(MAX_THUMBNAIL_HEIGHT / boxHeight, MAX_THUMBNAIL_WIDTH / boxWidth);
  const width = Math.max(Math.round(boxWidth * scale), 1);
  const height = Math.max(Math.round(boxHeight * scale), 1);
  const thumbnail = createElement("canvas", { width, height });
  const context = thumbnail.getContext("2d");
  context.imageSmoothingQuality = "high";
  context.drawImage(state.run.page.image, ...box, 0, 0, width, height);
  return thumbnail;
}

function buildOmissionButton({ box, text, segments }) {
  const target = segments.find((segment) => segment.candidates.length) ??
    segments[0] ?? { box, candidates: [] };
  const properties = { ariaLabel: `At ${box[0]}, ${box[1]}`, onclick: () => jumpToSegment(target) };
  return createElement("button", properties, buildThumbnail(box), text || null);
}

function buildOmissionGroup(reason, omissions) {
  const heading = createElement("h3", {}, `${reason} (${omissions.length})`);
  const buttons = omissions.slice(0, MAX_OMISSION_BUTTONS).map(buildOmissionButton);
  const collapsed = omissions.slice(MAX_OMISSION_BUTTONS);
  if (collapsed.length) {
    const expandButton = createElement("button", {}, `and ${collapsed.length} more`);
    expandButton.onclick = () => expandButton.replaceWith(...collapsed.map(buildOmissionButton));
    buttons.push(expandButton);
  }
  return [heading, ...buttons];
}

function showOmissions({ omissions }) {
  const omissionsByReason = new Map();
  for (const omission of omissions) {
    const reason = omission.reason.replace(/^\d+% /, ""); // group regardless of the percentage
    if (!omissionsByReason.has(reason)) omissionsByReason.set(reason, []);
    omissionsByReason.get(reason).push(omission);
  }
  const elements = [...omissionsByReason].flatMap(([reason, group]) =>
    buildOmissionGroup(reason, group),
  );
  byId("omissions-title").textContent = `${omissions.length} left out`;
  byId("omissions").replaceChildren(...elements);
}

function showNumbers({ reading, numbers }) {
  byId("numbers-title").textContent = reading
    ? formatCount(numbers.length, "number")
    : "Not decoded";
  byId("numbers").replaceChildren(...numbers.map(buildNumberChip));
}

function showRun(run) {
  state.run = run;
  showStageCards(run);
  showError(data.error ?? run.error);
  showNumbers(run);
  showOmissions(run);
  if (run.field) showFieldSummary(run);
  showLayer(getLastStageLayer());
  fitImage();
  selectLeastConfident();
}

function handleCanvasClick(point) {
  if (!isScanShown()) return selectPoint(point);
  const fieldRun = findFieldRunAt(point);
  if (fieldRun) showRun(fieldRun);
}

async function startDebugPage() {
  document.title = data.title;
  byId("title").textContent = data.title;
  const options = Object.entries(data.options).map(([name, value]) => `${name} ${value}`);
  byId("options").textContent = options.join(" · ");
  document.querySelector("main").hidden = !data.runs.length;
  startViewer((event) => createPanGesture(event, handleCanvasClick));
  if (data.scan) {
    await startFormPage();
  } else if (data.runs.length) {
    showRun(await prepareRun(data.runs[0]));
  } else {
    showStageCards({});
    showError(data.error);
  }
  document.body.ariaBusy = "false";
}

startDebugPage();
