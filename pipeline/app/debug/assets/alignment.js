// Aligns the ground-truth text with the segments of a line, by dynamic programming.
//
// An alignment is a list of steps {character, segments, candidate}. A step without segments is a
// missed character, and a step without a character is an extra segment. The cost of a step is a
// negative log probability.

const PROBABILITY_SMOOTHING = 0.02; // added to every probability, so that a misread still aligns
const MISSED_CHARACTER_COST = 4.5; // slightly above the cost of a misread, -log(0.02) = 3.9
const MAX_SEGMENTS_PER_CHARACTER = 2; // limits how far before the selection an alignment may start

function computeStepCost(probability) {
  return -Math.log(Math.min(probability + PROBABILITY_SMOOTHING, 1));
}

/** Yields each {cost, step} that consumes `character`, `segment` or both. Either may be undefined. */
function* generateTransitions(run, character, segment) {
  if (character) yield { cost: MISSED_CHARACTER_COST, step: { character, segments: [] } };
  if (!segment) return;
  const clutterProbability = segment.hints?.get("clutter") ?? 0;
  yield { cost: computeStepCost(clutterProbability), step: { segments: [segment] } };
  if (!character) return;

  const hintProbability = segment.hints?.get(character) ?? 0;
  const startsHere = (candidate) => getCandidateSegments(run, candidate)[0] === segment;
  const candidates = segment.candidates.filter(startsHere);
  if (!candidates.length) {
    yield { cost: computeStepCost(hintProbability), step: { character, segments: [segment] } };
  }
  for (const candidate of candidates) {
    const probability = Math.max(
      getCandidateProbability(run, candidate, character),
      hintProbability,
    );
    const step = { character, candidate, segments: getCandidateSegments(run, candidate) };
    yield { cost: computeStepCost(probability), step };
  }
}

/** Returns the steps of the cheapest alignment that covers at least the segments [start, stop). */
function alignText(run, text, line, [start, stop]) {
  const memo = new Map();

  /** Returns the cheapest {cost, steps} from these indices to the end. */
  function alignSuffix(textIndex, segmentIndex) {
    if (textIndex === text.length && segmentIndex >= stop) return { cost: 0, steps: [] };
    const key = `${textIndex} ${segmentIndex}`;
    if (!memo.has(key)) {
      const transitions = [
        ...generateTransitions(run, text[textIndex], line.segments[segmentIndex]),
      ];
      const alignments = transitions.map(({ cost, step }) => {
        const nextTextIndex = step.character ? textIndex + 1 : textIndex;
        const suffix = alignSuffix(nextTextIndex, segmentIndex + step.segments.length);
        return { cost: suffix.cost + cost, steps: [step, ...suffix.steps] };
      });
      memo.set(
        key,
        minBy(alignments, ({ cost }) => cost),
      );
    }
    return memo.get(key);
  }

  const earliestStart = Math.max(start - MAX_SEGMENTS_PER_CHARACTER * text.length, 0);
  const alignments = [];
  for (let segmentIndex = start; segmentIndex >= earliestStart; segmentIndex--) {
    alignments.push(alignSuffix(0, segmentIndex));
  }
  return minBy(alignments, ({ cost }) => cost).steps;
}
