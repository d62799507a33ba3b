// The selection, and the card that lists each step's outcome for the selected point.
//
// It dispatches two events on `document`: "selection" after the selection has changed, and "jump"
// before the camera moves to a segment.

/** Selects a point, or nothing if it is null. The segment defaults to the one under the point. */
function selectPoint(
  point,
  segment = point && findSegmentAt(point),
  candidate = segment && rankCandidates(state.run, segment)[0],
) {
  const line = segment ? segment.line : point && findLineAt(point);
  Object.assign(state, { point, segment, line, candidate: candidate ?? NO_CANDIDATE });
  showCandidateCard();
  showLineCard();
  showOutcomeCard();
  redraw();
  document.dispatchEvent(new Event("selection"));
}

/** Selects a segment and brings it into view. */
function jumpToSegment(segment) {
  document.dispatchEvent(new Event("jump"));
  revealBox(segment.box);
  selectPoint(getBoxCentre(segment.box), segment);
}

function getNumberSegments(number) {
  return state.run.segments.filter((segment) => segment.number === number);
}

/** Selects the least confident digit of the least confident number: the most probable error. */
function selectLeastConfident() {
  const number = minBy(state.run.numbers, ({ confidence }) => confidence);
  const segment =
    number && minBy(getNumberSegments(number), ({ digit }) => digit?.confidence ?? Infinity);
  selectPoint(segment ? getBoxCentre(segment.box) : null, segment);
}

/** Builds a button for each of the candidates that contain a segment. */
function buildAlternativeButtons(segment) {
  const { run } = state;
  const buttons = rankCandidates(run, segment).map((candidate) => {
    const topClass = getTopClass(run, candidate);
    const caption = topClass
      ? [topClass.name, createElement("br", {}), formatPercent(topClass.probability)]
      : `${candidate}`;
    const properties = {
      className: run.chosenCandidates.has(candidate) ? "chosen" : "",
      ariaPressed: String(candidate === state.candidate),
      title: `Candidate ${candidate}`,
      onclick: () => selectPoint(state.point, segment, candidate),
    };
    return createElement("button", properties, buildGlyphTile(candidate), caption);
  });
  return createElement("div", { className: "alternatives" }, buttons);
}

function describeReportedSegment({ number, symbol }) {
  const reason = number.reviewReason ? `: ${number.reviewReason}` : "";
  const reviewNote = number.needsReview ? ` It needs review${reason}.` : "";
  if (number.text === "?") return `Reported as ?, since no number could be read.${reviewNote}`;
  return `Read as “${symbol}” in ${number.text}, with ${formatPercent(number.confidence)} confidence.${reviewNote}`;
}

const createPassedStep = (name, message, details = null) => ({
  name,
  message,
  details,
  hasPassed: true,
});
const createFailedStep = (name, message) => ({ name, message, details: null, hasPassed: false });

/** `readers` holds each reader's top class, or is null if there was one reader. */
function createClassifierStep(topClass, readers) {
  const result = formatTopClass(topClass);
  if (!readers) return createPassedStep("Classifier", `Most likely ${result}.`);
  const verb = readers.glyph.name === readers.line.name ? "agrees" : "disagrees";
  const glyphOpinion = `The MLP ${verb}: it saw ${formatTopClass(readers.glyph)} in the glyph.`;
  return createPassedStep("Classifier", `${glyphOpinion} Combined, most likely ${result}.`);
}

function createDecoderStep(segment, topClass) {
  const { number, discarded } = segment;
  if (number) return createPassedStep("Decoder", describeReportedSegment(segment));
  if (discarded) {
    const text = discarded.text ? ` ${discarded.text}` : "";
    return createFailedStep("Decoder", `Left out${text}: ${discarded.reason}.`);
  }
  const className = formatClassName(topClass.name);
  return createFailedStep(
    "Decoder",
    `In no number. The classifier's most probable class for it is ${className}.`,
  );
}

/** Yields the outcome of each step for the selection, up to the first step that failed. */
function* generateSteps({ run, point, line, segment, candidate }) {
  if (segment?.number && !line) {
    yield createDecoderStep(segment);
    return;
  }
  if (!segment && run.field && !containsPoint(run.field.box, point)) {
    yield createFailedStep("Field", "This is outside the field.");
    return;
  }
  if (!line) {
    yield createFailedStep("Line", "No line of writing was found here.");
    return;
  }
  yield createPassedStep(
    "Line",
    `Line ${line.index}, with ${formatCount(line.segments.length, "segment")}.`,
  );
  if (!segment) {
    const reason = run.field
      ? "no character here was given to this field"
      : "no character was found here";
    yield createFailedStep("Segment", `This is in line ${line.index}, but ${reason}.`);
    return;
  }
  yield* generateSegmentSteps(run, segment, candidate);
}

function* generateSegmentSteps(run, segment, candidate) {
  const topHint = segment.hints && formatTopHint(segment);
  yield createPassedStep(
    "Segment",
    topHint ? `The line recognizer saw ${topHint}.` : `Segment ${segment.index}.`,
  );

  const candidateCount = segment.candidates.length;
  if (!candidateCount && !segment.number) {
    const reason = topHint ? `: the line recognizer took it for ${topHint}` : "";
    yield createFailedStep("Candidate", `Not offered as a candidate${reason}.`);
    return;
  }
  if (candidateCount) {
    const buttons = candidateCount > 1 ? buildAlternativeButtons(segment) : null;
    yield createPassedStep(
      "Candidate",
      `Offered in ${formatCount(candidateCount, "candidate")}.`,
      buttons,
    );
  }
  const topClass = candidateCount ? getTopClass(run, candidate) : undefined;
  if (topClass) yield createClassifierStep(topClass, getReaderTopClasses(run, candidate));
  if (run.reading) yield createDecoderStep(segment, topClass);
}

/** Sets the one-line summary above the cards. `colourClass` is a CSS class, or "". */
function showAnswer(text, colourClass) {
  byId("answer").textContent = text;
  byId("answer").className = `card ${colourClass}`;
}

function showOutcomeCard() {
  const { point, segment, run } = state;
  const card = byId("outcome");
  card.hidden = !point || !run.candidates;
  if (!run.candidates) return showAnswer("The run ended before anything was located.", "secondary");
  if (!point) return showAnswer("Click a digit, or a place where one was missed.", "secondary");

  const steps = [...generateSteps(state)];
  const lastStep = steps.at(-1);
  const isAccepted = lastStep.hasPassed && !segment?.number?.needsReview;
  showAnswer(lastStep.message, isAccepted ? "" : "needs-review");
  const rows = steps.flatMap(({ name, message, details, hasPassed }) => [
    createElement("dt", {}, name),
    createElement("dd", { className: hasPassed ? "" : "failed-step" }, message, details),
  ]);
  const heading = createElement("h2", {}, `What happened at ${point.map(Math.round).join(", ")}`);
  card.replaceChildren(heading, createElement("dl", {}, rows));
}

/** Builds a chip that shows a number. Each character that has a segment is a button that selects it. */
function buildNumberChip(number) {
  const { text, confidence, needsReview, reviewReason, cell } = number;
  const remainingSegments = getNumberSegments(number);
  const remainingDigits = [...number.digits];
  const characters = [...text].map((character) => {
    const digit = isDigit(character) && remainingDigits.shift();
    const isMatch = (segment) => (digit ? segment.digit === digit : segment.symbol === character);
    const index = remainingSegments.findIndex(isMatch);
    if (index < 0) return character;
    const [segment] = remainingSegments.splice(index, 1);
    return createElement("button", { onclick: () => jumpToSegment(segment) }, character);
  });
  const caption = createElement("small", {}, formatPercent(confidence), cell && ` · ${cell}`);
  const className = `number ${needsReview ? "needs-review" : "confident"}`;
  return createElement("span", { className, title: reviewReason ?? "" }, characters, caption);
}
