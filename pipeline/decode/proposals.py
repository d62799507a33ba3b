"""From tokens to proposals: the numbers that they may hold, each with its alternatives."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from recognize.pipeline.decode.beam import Beam, Hypothesis, Steps
from recognize.pipeline.decode.grammar import UNUSUAL_WEIGHT, Grammar, contains_date
from recognize.pipeline.decode.segments import Lattice, Token
from recognize.pipeline.decode.settings import DecoderSettings
from recognize.pipeline.geometry import Box, enclose_boxes


@dataclass(frozen=True)
class Proposal:
    steps: Steps
    token: Token
    prefix: str  # what the same reading of the token holds before the number
    suffix: str  # and after it
    posterior: float  # of this text, among the token's readings
    any_number: float  # the posterior of some number standing there
    alternatives: dict[str, float]  # the posteriors of those other numbers
    pattern_probability: float = 1.0  # that the writing follows the user's pattern

    @property
    def text(self) -> str:
        return "".join(symbol for _, symbol in self.steps)

    @property
    def arcs(self) -> list[int]:
        return [arc for arc, _ in self.steps]

    @property
    def is_forced(self) -> bool:
        """Whether it is only the nearest reading to a pattern that the writing does not follow."""
        return self.pattern_probability < 0.5

    def get_box(self, lattice: Lattice) -> Box:
        return enclose_boxes(lattice.boxes[self.arcs].tolist())


def propose_in_token(
    lattice: Lattice, beam: Beam, token: Token, settings: DecoderSettings
) -> list[Proposal]:
    """Return the numbers of the token's best reading that has any."""
    if lattice.digit[token.start : token.stop].max() <= settings.min_number_probability:
        return []
    readings = beam.search(token.start, token.stop)
    for reading in readings:
        if contains_date(reading.text):
            reading.probability *= settings.date_weight
    readings.sort(key=lambda reading: -reading.probability)
    return list(_extract_proposals(beam.grammar, token, readings, settings))


def propose_with_pattern(
    lattice: Lattice,
    pattern_beam: Beam,
    free_beam: Beam,
    tokens: list[Token],
    settings: DecoderSettings,
) -> list[Proposal]:
    """Return the runs of tokens that fit a pattern; failing that, the nearest, which is forced."""
    proposals = []
    for run, join_weight in _join_tokens(lattice, tokens, settings):
        readings = pattern_beam.search(run.start, run.stop)
        fitting_total = sum(reading.probability for reading in readings)
        free_total = sum(reading.probability for reading in free_beam.search(run.start, run.stop))
        likelihood = min(fitting_total / max(free_total, 1e-300), 1) * join_weight
        probability = likelihood / (likelihood + UNUSUAL_WEIGHT * (1 - likelihood))
        for proposal in _extract_proposals(pattern_beam.grammar, run, readings, settings):
            proposals.append(replace(proposal, pattern_probability=probability))

    proposals.sort(key=lambda proposal: -proposal.pattern_probability * len(proposal.steps))
    chosen: list[Proposal] = []
    used_segments: set[int] = set()
    for proposal in proposals:
        segments = range(proposal.token.start, proposal.token.stop)
        if not proposal.is_forced and used_segments.isdisjoint(segments):
            chosen.append(proposal)
            used_segments.update(segments)
    if chosen or not proposals:
        return chosen
    nearest = proposals[0]
    return [nearest] if nearest.pattern_probability > settings.min_pattern_probability else []


def _extract_proposals(
    grammar: Grammar, token: Token, readings: list[Hypothesis], settings: DecoderSettings
) -> Iterator[Proposal]:
    """Yield each number of the best reading, with what the others make of the same arcs."""
    total = sum(reading.probability for reading in readings)
    numeric = [(each, spans) for each in readings if (spans := grammar.find_numbers(each.text))]
    numeric_total = sum(reading.probability for reading, _ in numeric)
    if not numeric or numeric_total < settings.min_number_probability * total:
        return
    best, best_spans = numeric[0]
    for start, stop in best_spans:
        arcs = {arc for arc, _ in best.steps[start:stop]}
        posteriors: dict[str, float] = defaultdict(float)
        for reading, spans in numeric:
            shared_count, first, end = max(
                (sum(arc in arcs for arc, _ in reading.steps[first:end]), first, end)
                for first, end in spans
            )
            if shared_count or len(best_spans) == 1:
                posteriors[reading.text[first:end]] += reading.probability / total
        any_number = sum(posteriors.values())
        yield Proposal(
            steps=best.steps[start:stop],
            token=token,
            prefix=best.text[:start],
            suffix=best.text[stop:],
            posterior=posteriors.pop(best.text[start:stop]),
            any_number=any_number,
            alternatives=dict(posteriors),
        )


def _join_tokens(
    lattice: Lattice, tokens: list[Token], settings: DecoderSettings
) -> Iterator[tuple[Token, float]]:
    """Yield each numeric token, alone and joined to the next, with a weight for the lost spaces."""
    is_numeric = [
        lattice.digit[token.start : token.stop].sum() > settings.min_number_probability
        for token in tokens
    ]
    for first_index, first in enumerate(tokens):
        if not is_numeric[first_index]:
            continue
        weight = 1.0
        yield first, weight
        for index in range(
            first_index + 1, min(first_index + settings.max_joined_tokens, len(tokens))
        ):
            last = tokens[index]
            weight = min(weight, _compute_join_weight(lattice, last.start, settings))
            is_word = not is_numeric[index] and last.stop - last.start > 1
            is_other_line = lattice.line[last.start] != lattice.line[first.start]
            if is_word or is_other_line or weight < UNUSUAL_WEIGHT:
                break
            yield Token(first.start, last.stop), weight


def _compute_join_weight(lattice: Lattice, segment: int, settings: DecoderSettings) -> float:
    """Even a certain space before `segment` may be ignored, the more readily the narrower it is."""
    (previous_x, _, previous_width, _), (x, *_) = lattice.segment_boxes[segment - 1 : segment + 1]
    gap = (x - previous_x - previous_width) / lattice.size[segment]
    narrowness = max(1 - gap / settings.max_joined_gap, 0) ** 3
    return float(max(1 - lattice.space[segment], narrowness))
