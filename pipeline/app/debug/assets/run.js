// The model of one pipeline run: unpacks the output of `serialize_trace`, and links each segment
// of a line to its candidates and to the number in which it was reported.
//
// A candidate is an index into the run's arrays. A segment is an object with:
//   box, candidates   always
//   line, index       its line and its index in that line, unless a custom decoder invented it
//   hints             a Map from class name to the line recognizer's probability, in descending order
//   character         the line recognizer's best-path character, or null for clutter
//   number, symbol    the reported number, and which of its characters this is, if any
//   digit             that number's digit, if the symbol is a digit
//   discarded         the discarded reading that covers it, if any

const NO_CANDIDATE = -1;
const MIN_CLUTTER_PROBABILITY = 0.5; // from here on, a segment's best-path character is not shown

// Hit testing. The minimum sides are fractions of the line's digit height.
const MIN_HIT_SIDE_WITH_CANDIDATE = 0.4;
const MIN_HIT_SIDE_WITHOUT_CANDIDATE = 0.7;
const MAX_HIT_OFFSET = 1.1; // from the centre, in half-sides of the hit area
const UNREPORTED_HIT_PENALTY = 0.6; // added to the distance of a segment that is in no number

/** The run and the layer on display, and the selection. */
const state = {
  run: null,
  layer: "page",
  point: null,
  segment: null,
  line: null,
  candidate: NO_CANDIDATE,
};

const isDigit = (symbol) => /^\d$/.test(symbol);

function findArgmax(values) {
  return values.reduce((best, value, index) => (value > values[best] ? index : best), 0);
}

/** Decodes base64 text to a Uint8Array. */
function decodeBase64(text) {
  return Uint8Array.fromBase64?.(text) ?? Uint8Array.from(atob(text), (byte) => byte.charCodeAt(0));
}

/** Decompresses an array from `_pack_array`, and adds its `getRow(index)`, which is flattened. */
async function unpackArray(array) {
  const compressed = new Blob([decodeBase64(array.base64)]).stream();
  const decompressed = compressed.pipeThrough(new DecompressionStream("deflate"));
  const buffer = await new Response(decompressed).arrayBuffer();
  const values = array.isFloat ? new Float32Array(buffer) : new Uint8Array(buffer);
  const rowLength = values.length / array.shape[0];
  array.getRow = (index) => values.subarray(index * rowLength, (index + 1) * rowLength);
}

async function decodeRunData({ page, candidates, features, scores }) {
  const featureArrays = (features?.sets ?? []).map((featureSet) => featureSet.values);
  const arrays = [
    candidates?.glyphs,
    features?.cavities,
    features?.profiles,
    ...featureArrays,
    scores?.probabilities,
    scores?.glyphProbabilities,
    scores?.outputs,
  ].filter(Boolean);
  const images = [page, candidates?.ink].filter(Boolean);
  await Promise.all([...arrays.map(unpackArray), ...images.map(loadImage)]);
}

/** Decodes and links a serialized run in place, once, and returns it. */
async function prepareRun(run) {
  if (run.segments) return run;
  await decodeRunData(run);
  const { candidates, reading } = run;
  run.boxes = candidates?.boxes ?? [];
  run.lines = (candidates?.lines ?? []).map(buildLine);
  run.segments = run.lines.flatMap((line) => line.segments); // every segment of the page
  for (const candidate of run.boxes.keys()) {
    for (const segment of getCandidateSegments(run, candidate)) segment.candidates.push(candidate);
  }
  run.numbers = reading?.numbers ?? [];
  run.chosenCandidates = new Map(); // candidate -> {digit, number}
  for (const number of run.numbers) linkNumber(run, number);
  for (const discarded of reading?.discarded ?? []) linkDiscardedReading(run, discarded);
  run.omissions = reading ? listOmissions(run) : [];
  return run;
}

function buildLine({ boxes, hints, strip }, lineIndex) {
  const line = { index: lineIndex, hints, strip, box: computeBoundingBox(boxes) };
  line.digitHeight = hints?.size ?? Math.max(...boxes.map((box) => box[3]));
  line.segments = boxes.map((box, index) => {
    const segmentHints = hints && new Map(hints.classes[index]);
    const isClutter = segmentHints?.get("clutter") >= MIN_CLUTTER_PROBABILITY;
    const character = isClutter ? null : strip?.segmentCharacters[index];
    return { line, index, box, candidates: [], hints: segmentHints, character };
  });
  return line;
}

function getCandidateSegments(run, candidate) {
  const line = run.lines[run.candidates.lineIndices[candidate]];
  const [start, stop] = run.candidates.spans[candidate];
  return line.segments.slice(start, stop);
}

function linkNumber(run, number) {
  const segmentsByDigit = number.digits.map((digit) => linkDigit(run, number, digit));
  linkSeparators(run, number, segmentsByDigit);
  if (!number.digits.length) {
    run.segments.push({ box: number.box, candidates: [], number, symbol: number.text });
  }
}

/** Links a digit to its segments, and returns them. */
function linkDigit(run, number, digit) {
  // A custom decoder need not name a digit's candidate, and the digit need not have one.
  if (!run.boxes[digit.candidate]) {
    digit.candidate = run.boxes.findIndex((box) => areBoxesEqual(box, digit.box));
  }
  let segments;
  if (digit.candidate === NO_CANDIDATE) {
    segments = [{ box: digit.box, candidates: [] }];
    run.segments.push(...segments);
  } else {
    segments = getCandidateSegments(run, digit.candidate);
    run.chosenCandidates.set(digit.candidate, { digit, number });
  }
  for (const segment of segments)
    Object.assign(segment, { number, digit, symbol: String(digit.value) });
  return segments;
}

/** Separators have no boxes: links each to the most probable segment between its adjacent digits. */
function linkSeparators(run, number, segmentsByDigit) {
  for (const [gapIndex, symbols] of number.text.split(/\d/).entries()) {
    const previous = segmentsByDigit[gapIndex - 1]?.at(-1);
    const next = segmentsByDigit[gapIndex]?.[0];
    const line = (previous ?? next)?.line;
    const gapSegments = line?.segments.slice(previous ? previous.index + 1 : 0, next?.index) ?? [];
    for (const symbol of symbols) {
      const unlinked = filterUnreportedSegments(gapSegments, number.box);
      const best = minBy(unlinked, (segment) => -getSegmentProbability(run, segment, symbol));
      if (best) Object.assign(best, { number, symbol });
    }
  }
}

/** Returns the segments that lie inside `box` and are in no number. */
function filterUnreportedSegments(segments, box) {
  return segments.filter((segment) => !segment.number && isBoxInside(segment.box, box));
}

function computeBoundingArea(segments) {
  const [, , width, height] = computeBoundingBox(segments.map((segment) => segment.box));
  return width * height;
}

/** On a skewed page a box overlaps several lines: links it to the line that covers most of it. */
function linkDiscardedReading(run, discarded) {
  const segmentsByLine = run.lines
    .filter((line) => areBoxesOverlapping(line.box, discarded.box))
    .map((line) => filterUnreportedSegments(line.segments, discarded.box))
    .filter((segments) => segments.length);
  discarded.segments = minBy(segmentsByLine, (segments) => -computeBoundingArea(segments)) ?? [];
  for (const segment of discarded.segments) segment.discarded ??= discarded;
}

function isProbableDigit(run, segment) {
  if (isDigit(segment.character)) return true;
  return segment.candidates.some((candidate) => isDigit(getTopClass(run, candidate).name));
}

/** Returns the discarded readings and the probable digits in no reading; those with a digit first. */
function listOmissions(run) {
  const reason = "looks like a digit, but is in no number";
  const unusedDigits = run.segments
    .filter((segment) => !segment.number && !segment.discarded && isProbableDigit(run, segment))
    .map((segment) => ({ box: segment.box, segments: [segment], reason }));
  const omissions = [...unusedDigits, ...run.reading.discarded];
  for (const omission of omissions) {
    omission.hasDigit = omission.segments.some((segment) => isProbableDigit(run, segment));
  }
  return omissions.sort((first, second) => second.hasDigit - first.hasDigit);
}

/** Returns the classifier's probability for one class of a candidate, or 0 if there is none. */
function getCandidateProbability({ scores }, candidate, className) {
  return scores?.probabilities.getRow(candidate)[scores.classes.indexOf(className)] ?? 0;
}

/** Returns the highest probability that the line recognizer or the classifier gives to a class. */
function getSegmentProbability(run, segment, className) {
  const probabilities = segment.candidates.map((candidate) =>
    getCandidateProbability(run, candidate, className),
  );
  return Math.max(segment.hints?.get(className) ?? 0, ...probabilities);
}

/** Returns the {name, probability} of the highest of `probabilities`, which follow `classes`. */
function findTopClass(classes, probabilities) {
  const classIndex = findArgmax(probabilities);
  return { name: classes[classIndex], probability: probabilities[classIndex] };
}

/** Returns a candidate's most probable class as {name, probability}, if the classifier ran. */
function getTopClass({ scores }, candidate) {
  return scores && findTopClass(scores.classes, scores.probabilities.getRow(candidate));
}

/**
 * Returns the two opinions that the classifier combined for a candidate, as {glyph, line}: the
 * probability of each class according to the MLP and to the line recognizer. Returns null if there
 * was one reader: the recognizer has no opinion of a candidate of several segments.
 */
function getReaderProbabilities(run, candidate) {
  const { scores } = run;
  const segments = getCandidateSegments(run, candidate);
  if (!scores?.glyphProbabilities || segments.length !== 1 || !segments[0].hints) return null;
  return {
    glyph: scores.glyphProbabilities.getRow(candidate),
    line: scores.classes.map((className) => segments[0].hints.get(className) ?? 0),
  };
}

/** Returns each reader's most probable class as {glyph, line}, or null if there was one reader. */
function getReaderTopClasses(run, candidate) {
  const probabilities = getReaderProbabilities(run, candidate);
  if (!probabilities) return null;
  return {
    glyph: findTopClass(run.scores.classes, probabilities.glyph),
    line: findTopClass(run.scores.classes, probabilities.line),
  };
}

/** Returns a segment's candidates: the decoder's choice, then by probability, and bad cuts last. */
function rankCandidates(run, segment) {
  function computePriority(candidate) {
    const topClass = getTopClass(run, candidate);
    const probability = topClass && topClass.name !== "bad cut" ? topClass.probability : 0;
    return run.chosenCandidates.has(candidate) ? 2 + probability : probability;
  }
  return [...segment.candidates].sort(
    (first, second) => computePriority(second) - computePriority(first),
  );
}

/**
 * Returns the distance from a segment's centre to a point, in half-sides of its hit area, or
 * Infinity outside that area. A thin segment's area is widened to the size of a character. It does
 * not depend on the zoom, so a click on adjacent ink never selects the segment.
 */
function computeHitDistance(segment, point) {
  const box = segment.digit?.box ?? segment.box;
  const minSideFraction = segment.candidates.length
    ? MIN_HIT_SIDE_WITH_CANDIDATE
    : MIN_HIT_SIDE_WITHOUT_CANDIDATE;
  const minSide = (segment.line?.digitHeight ?? 0) * minSideFraction;
  const [centreX, centreY] = getBoxCentre(box);
  const offsetX = (2 * Math.abs(point[0] - centreX)) / Math.max(box[2], minSide);
  const offsetY = (2 * Math.abs(point[1] - centreY)) / Math.max(box[3], minSide);
  if (Math.max(offsetX, offsetY) > MAX_HIT_OFFSET) return Infinity;
  return Math.hypot(offsetX, offsetY) + (segment.number ? 0 : UNREPORTED_HIT_PENALTY);
}

/** Returns the segment under a point, or null. Of overlapping segments, it prefers a reported one. */
function findSegmentAt(point) {
  const hits = state.run.segments.filter(
    (segment) => computeHitDistance(segment, point) !== Infinity,
  );
  return minBy(hits, (segment) => computeHitDistance(segment, point)) ?? null;
}

/** Returns the distance from a segment's centre to a point, in pixels. */
function computeSegmentDistance(segment, [x, y]) {
  const [centreX, centreY] = getBoxCentre(segment.box);
  return Math.hypot(centreX - x, centreY - y);
}

/** Of the lines that cover a point, returns the one with the nearest segment, or null. */
function findLineAt(point) {
  const coversPoint = ({ strip, box }) =>
    strip ? isPointInPolygon(point, strip.outline) : containsPoint(box, point);
  const segments = state.run.lines.filter(coversPoint).flatMap((line) => line.segments);
  return minBy(segments, (segment) => computeSegmentDistance(segment, point))?.line ?? null;
}
