// Given the ground-truth text of the selection, finds the first stage that lost it.
//
// A diagnosis is {stage, reason}. Its stage is null if no stage is at fault.

const DECISION_THRESHOLD = 0.5; // above this probability, the line recognizer predicted a symbol or space

const createDiagnosis = (stage, reason) => ({ stage, reason });

/** Returns the index at which a segment at `point` would be inserted into the line. */
function findInsertionIndex(line, point) {
  const nearest = minBy(line.segments, (segment) => computeSegmentDistance(segment, point));
  const [[startX, startY], [nextX, nextY]] = line.strip?.outline ?? [
    [0, 0],
    [1, 0],
  ];
  const [centreX, centreY] = getBoxCentre(nearest.box);
  // Project the point's offset from that segment onto the direction of writing.
  const projection =
    (point[0] - centreX) * (nextX - startX) + (point[1] - centreY) * (nextY - startY);
  return projection > 0 ? nearest.index + 1 : nearest.index;
}

/** Returns the segment range [start, stop) of the selected number or digit; it is empty in a gap. */
function getSelectedSpan(isWholeNumber) {
  const { line, segment: selected, point } = state;
  if (!selected) {
    const index = findInsertionIndex(line, point);
    return [index, index];
  }
  const key = isWholeNumber ? "number" : "digit";
  const isInSpan = (segment) =>
    segment === selected || (selected[key] && segment[key] === selected[key]);
  const segments = line.segments.filter(isInSpan);
  return [segments[0].index, segments.at(-1).index + 1];
}

function formatHintSentence(segment) {
  return segment.hints ? ` The line recognizer saw ${formatTopHint(segment)}.` : "";
}

/** Diagnoses a segment that matches no ground-truth character. It is harmless unless it was reported. */
function diagnoseExtraSegment(segment) {
  if (!segment.number) return null;
  const symbolName = formatClassName(segment.symbol);
  const isHinted = segment.hints?.get(segment.symbol) > DECISION_THRESHOLD;
  if (segment.candidates.length && !isHinted) {
    return createDiagnosis("classify", `It took ink that is not in the number for ${symbolName}.`);
  }
  return createDiagnosis(
    "localize",
    `It found a character too many, which was read as ${symbolName}.`,
  );
}

/** Diagnoses a character that the classifier did not score: it has no candidate, or no such class. */
function diagnoseUnscoredCharacter(character, segment, candidate) {
  const expectedName = formatClassName(character);
  if (isDigit(character)) {
    if (candidate !== undefined) return null;
    const cause = segment.hints
      ? `, because the line recognizer took it for ${formatTopHint(segment)}`
      : "";
    return createDiagnosis("localize", `It offered no candidate for the ${expectedName}${cause}.`);
  }
  if (!segment.hints) return null;
  const [topHintName] = segment.hints.keys();
  if (topHintName === character) return null;
  return createDiagnosis(
    "localize",
    `The line recognizer took the ${expectedName} for ${formatTopHint(segment)}.`,
  );
}

function formatReaderOpinions({ glyph, line }) {
  return `The MLP saw ${formatTopClass(glyph)}, and the line recognizer ${formatTopClass(line)}.`;
}

/**
 * Diagnoses a candidate whose top class is wrong. `isCorrect(className)` tests a reader's class.
 * The line recognizer runs in localize, which is at fault if it outweighed a correct MLP.
 */
function diagnoseWrongClass(candidate, segment, isCorrect, summary) {
  const readers = getReaderTopClasses(state.run, candidate);
  if (readers && isCorrect(readers.glyph.name) && !isCorrect(readers.line.name)) {
    const reason = `The line recognizer outweighed the MLP. ${formatReaderOpinions(readers)}`;
    return createDiagnosis("localize", reason);
  }
  const opinions = readers ? ` ${formatReaderOpinions(readers)}` : formatHintSentence(segment);
  const advice = "If you cannot read its glyph either, localize cut it badly.";
  return createDiagnosis("classify", `${summary}${opinions} ${advice}`);
}

function diagnoseClassification(character, segment, candidate) {
  const expectedName = formatClassName(character);
  const topClass = getTopClass(state.run, candidate);
  if (topClass.name === character) return null;
  if (topClass.name === "bad cut") {
    const reason = `No candidate is the whole ${expectedName}, and nothing else.`;
    return createDiagnosis("localize", reason);
  }
  const expectedProbability = getCandidateProbability(state.run, candidate, character);
  const summary =
    `It took the ${expectedName} for ${formatTopClass(topClass)}, ` +
    `and gave ${expectedName} ${formatPercent(expectedProbability)}.`;
  return diagnoseWrongClass(candidate, segment, (name) => name === character, summary);
}

/** Diagnoses one step of an alignment. Returns null if the step has no fault. */
function diagnoseStep({ character, candidate, segments: [segment] }) {
  if (!segment) {
    return createDiagnosis(
      "localize",
      `It found no character where the ${formatClassName(character)} is.`,
    );
  }
  if (!character) return diagnoseExtraSegment(segment);
  if (segment.symbol === character) return null;
  const isScored = candidate !== undefined && state.run.scores?.classes.includes(character);
  if (!isScored) return diagnoseUnscoredCharacter(character, segment, candidate);
  return diagnoseClassification(character, segment, candidate);
}

/** Diagnoses a number that was merged with an adjacent one: several extra digits precede or follow it. */
function diagnoseMissedSpace(steps) {
  const leadingSteps = steps.slice(
    0,
    steps.findIndex((step) => step.character),
  );
  const trailingSteps = steps.slice(steps.findLastIndex((step) => step.character) + 1);
  const countDigits = (extraSteps) => extraSteps.filter(({ segments }) => segments[0].digit).length;
  if (countDigits(leadingSteps) <= 1 && countDigits(trailingSteps) <= 1) return null;
  const [stage, subject] = state.line.hints
    ? ["localize", "The line recognizer"]
    : ["decode", "It"];
  return createDiagnosis(stage, `${subject} saw no space between it and the writing beside it.`);
}

function describeDecoderOutcome(segments) {
  const discarded = segments.find((segment) => !segment.number && segment.discarded)?.discarded;
  if (discarded) return `it was left out: ${discarded.reason}`;
  const numbers = new Set(segments.map((segment) => segment.number).filter(Boolean));
  if (!numbers.size) return "it reported nothing here";
  return `it reported ${[...numbers].map((number) => number.text).join(" and ")}`;
}

/** Diagnoses a number whose characters were all localized and classified correctly. */
function diagnoseGrouping(segments) {
  const spaceProbabilities = segments.slice(1).map(({ line, index }) => line.hints?.space[index]);
  const spaceProbability = spaceProbabilities.find(
    (probability) => probability > DECISION_THRESHOLD,
  );
  if (spaceProbability) {
    return createDiagnosis(
      "localize",
      `The line recognizer saw a space inside it (${formatPercent(spaceProbability)}).`,
    );
  }
  if (!state.run.reading) return createDiagnosis(null, "No stage that ran lost it.");
  const outcome = describeDecoderOutcome(segments);
  return createDiagnosis(
    "decode",
    `Each character was offered and classified well, but ${outcome}.`,
  );
}

/** Diagnoses a selection whose ground truth is not part of a number. */
function diagnoseFalsePositive({ run, segment, candidate }) {
  if (!segment?.number)
    return createDiagnosis(null, "Nothing was lost: no number was reported here.");
  const symbolName = formatClassName(segment.symbol);
  const topClass = candidate === NO_CANDIDATE ? undefined : getTopClass(run, candidate);
  if (topClass?.name !== segment.symbol) {
    return createDiagnosis("decode", `It reported ${symbolName} against the classifier's choice.`);
  }
  const isOutsideNumbers = (className) => className.length > 1; // such as "letter" or "clutter"
  const summary = `It took this for ${formatTopClass(topClass)}.`;
  return diagnoseWrongClass(candidate, segment, isOutsideNumbers, summary);
}

/** Aligns `text` with the selected line, and returns the fault of the earliest stage. */
function diagnoseAlignment(text, isWholeNumber) {
  const { run, line, segment } = state;
  const steps =
    segment || isWholeNumber
      ? alignText(run, text, line, getSelectedSpan(isWholeNumber))
      : [{ character: text, segments: [] }];
  const faults = [diagnoseMissedSpace(steps), ...steps.map(diagnoseStep)].filter(Boolean);
  const stageOrder = Object.keys(data.stageDescriptions);
  if (faults.length) return minBy(faults, ({ stage }) => stageOrder.indexOf(stage));
  const matchedSegments = steps.filter((step) => step.character).flatMap((step) => step.segments);
  return diagnoseGrouping(matchedSegments);
}

/** `text` is the ground truth of the selected character if its length is 1, else of the whole number. */
function diagnoseSelection(text) {
  const { run, line, segment, point } = state;
  const numberOrSeparator = new RegExp(`^(?:${data.numberRegex}|[-.,/:'])$`);
  if (!numberOrSeparator.test(text)) {
    if (/\d/.test(text))
      return createDiagnosis(null, "Type one number, without spaces, units or currency signs.");
    return diagnoseFalsePositive(state);
  }
  const isWholeNumber = text.length > 1;
  const reportedText = isWholeNumber ? segment?.number?.text : segment?.symbol;
  if (text === reportedText)
    return createDiagnosis(null, "Nothing was lost: that is what was read.");

  if (
    run.field?.decodedTexts.includes(text) &&
    !run.numbers.some((number) => number.text === text)
  ) {
    const reason = `The chain read ${text}, but the field's checks, range or list overruled it.`;
    return createDiagnosis("the form's rules", reason);
  }
  if (!segment && run.field && !containsPoint(run.field.box, point)) {
    return createDiagnosis(
      "the template",
      "This is outside the field: see on the whole scan where its box landed.",
    );
  }
  if (line) return diagnoseAlignment(text, isWholeNumber);
  if (segment) return createDiagnosis("decode", "Its digits come from no candidate.");
  return createDiagnosis("localize", "It found no line of writing here.");
}

function showDiagnosis() {
  const text = byId("ground-truth").value.trim();
  const { stage, reason } = text ? diagnoseSelection(text) : createDiagnosis(null, "");
  const prefix = stage
    ? createElement("b", { className: "needs-review" }, `Lost in ${stage}. `)
    : "";
  byId("diagnosis").replaceChildren(prefix, reason);
  for (const card of byId("stages").children) card.classList.toggle("at-fault", card.id === stage);
}

byId("ground-truth").oninput = showDiagnosis;
document.addEventListener("selection", () => {
  byId("diagnosis-card").hidden = !state.point || !state.run.candidates;
  byId("ground-truth").value = "";
  showDiagnosis();
});
