// The debug page of a form: each field's position on the whole scan, and its reported value.

const SCAN_LAYER = {
  stage: "load",
  title: "Whole scan",
  legend: {
    field: colours.confident,
    "needs review": colours.needsReview,
    "click one to open it": null,
    ...ZOOM_HINT,
  },
  draw: drawScanLayer,
};

const isScanShown = () => state.layer === "scan";

function needsFieldReview(run) {
  return Boolean(run.field.reviewReason) || run.numbers.some((number) => number.needsReview);
}

/** Returns the texts that may label a field, longest first. */
function listFieldLabelTexts(run) {
  if (!run.reading) return [run.field.name];
  const value = run.numbers.map((number) => number.text).join(" ") || "empty";
  return [`${run.field.name}: ${value}`, value];
}

function drawScanLayer() {
  const labels = [];
  for (const run of data.runs) {
    const { corners } = run.field;
    const colour = needsFieldReview(run) ? colours.needsReview : colours.confident;
    if (run === state.run) strokePolygon(corners, colours.selected, 6);
    strokePolygon(corners, colour);
    const box = computeBoundingBox(corners.map((corner) => [...corner, 0, 0]));
    labels.push({ box, texts: isLargeOnScreen(box) ? listFieldLabelTexts(run) : [], colour });
  }
  const fieldBoxes = labels.map(({ box }) => box);
  drawLabels(labels, fieldBoxes);
}

function findFieldRunAt(point) {
  return data.runs.find((run) => isPointInPolygon(point, run.field.corners));
}

function describeReportedValue(run) {
  if (!run.reading) return "";
  const numbers = run.numbers.map(
    ({ text, confidence }) => `${text} (${formatPercent(confidence)})`,
  );
  const summary = `Reported as ${numbers.join(", ") || "empty"}`;
  if (!needsFieldReview(run)) return `${summary}.`;
  const reasons = [run.field, ...run.numbers]
    .map(({ reviewReason }) => reviewReason)
    .filter(Boolean);
  return `${summary}, to review: ${[...new Set(reasons)].join("; ")}.`;
}

function showFieldSummary(run) {
  byId("field-menu").selectedIndex = data.runs.indexOf(run);
  byId("reported").className = needsFieldReview(run) ? "needs-review" : "confident";
  byId("reported").textContent = describeReportedValue(run);
  byId("constraints").textContent = run.field.constraints.join(" · ");
}

async function startFormPage() {
  await Promise.all([loadImage(data.scan), ...data.runs.map(prepareRun)]);
  LAYERS.scan = SCAN_LAYER;
  byId("field").hidden = false;
  const menu = byId("field-menu");
  for (const run of data.runs) {
    const suffix = needsFieldReview(run) ? " (review)" : "";
    menu.append(new Option(run.field.name + suffix));
  }
  menu.onchange = () => showRun(data.runs[menu.selectedIndex]);
  document.addEventListener("jump", () => {
    if (isScanShown()) showLayer(getLastStageLayer());
  });
  showRun(data.runs.find(needsFieldReview) ?? data.runs[0]);
  showLayer("scan");
}
