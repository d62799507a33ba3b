"""The default decoder, for a whole page or for an image of one number."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from recognize.models.mlp import softmax
from recognize.models.store import Model, load_model
from recognize.pipeline.decode import confidence
from recognize.pipeline.decode.beam import Beam
from recognize.pipeline.decode.confidence import NO_NUMBER, RIGHT, WRONG
from recognize.pipeline.decode.exponents import (
    contains_e_notation,
    find_exponent_marker,
    join_exponent,
)
from recognize.pipeline.decode.grammar import AnyToken, OneNumber
from recognize.pipeline.decode.pattern import Pattern
from recognize.pipeline.decode.proposals import Proposal, propose_in_token, propose_with_pattern
from recognize.pipeline.decode.reading_order import group_into_rows
from recognize.pipeline.decode.review_marks import get_review_reason
from recognize.pipeline.decode.segments import (
    SYMBOL_COLUMNS,
    Lattice,
    Token,
    build_lattice,
    split_tokens,
)
from recognize.pipeline.decode.settings import DecoderSettings
from recognize.pipeline.decode.thousands import join_thousands
from recognize.pipeline.geometry import enclose_boxes
from recognize.pipeline.reasons import DiscardReason, ReviewReason
from recognize.pipeline.results import DEFAULT_THRESHOLD, Alternative, Digit, Number
from recognize.pipeline.values import Candidates, DiscardedReading, Floats, Reading, Scores

_ANY_TOKEN, _ONE_NUMBER = AnyToken(), OneNumber()


@dataclass(frozen=True, eq=False)
class ProposalSet:
    """Everything up to the confidence model, which is trained on `inputs`."""

    lattice: Lattice
    tokens: list[Token]
    proposals: list[Proposal]
    inputs: Floats  # (proposals, inputs of the confidence model)


class LatticeDecoder:
    """Proposes numbers by beam search, and judges each with the confidence model of `model`.

    With `layout` "line", each line holds one number. A number whose confidence is under
    `threshold` is marked for review.
    """

    def __init__(
        self,
        model: Model,
        layout: str = "auto",
        pattern: str | None = None,
        threshold: float = DEFAULT_THRESHOLD,
        settings: DecoderSettings | None = None,
    ) -> None:
        if confidence.NETWORK_NAME not in model.auxiliary_networks:
            model = load_model()
        self.confidence_network = model.auxiliary_networks[confidence.NETWORK_NAME]
        self.expects_one_number = layout == "line"
        self.pattern = None if pattern is None else Pattern(pattern)
        self.threshold = threshold
        self.settings = settings or DecoderSettings()

    def decode(self, candidates: Candidates, scores: Scores) -> Reading:
        if not len(candidates):
            return Reading(())
        proposed = propose_numbers(
            candidates, scores, self.expects_one_number, self.pattern, self.settings
        )
        discarded = self._list_unread_tokens(proposed)
        if not proposed.proposals:
            return Reading((), tuple(discarded))
        verdicts = softmax(self.confidence_network.forward(proposed.inputs))
        numbers = [
            self._build_number(proposed.lattice, proposal, verdict)
            for proposal, verdict in zip(proposed.proposals, verdicts, strict=True)
        ]

        is_likely = self._apply_keep_rule(verdicts)
        is_kept = self._suppress_overlapping_numbers(proposed, numbers, verdicts, is_likely)
        for index, pair in enumerate(pairwise(proposed.proposals)):
            if is_kept[index] and find_exponent_marker(proposed.lattice, *pair):
                is_kept[index + 1] = True  # a mantissa alone would be a wrong number
        for index in np.flatnonzero(~is_kept).tolist():
            reason = f"{verdicts[index, NO_NUMBER]:.0%} likely to be letters or clutter"
            reason = DiscardReason.DUPLICATE.value if is_likely[index] else reason
            discarded.append(DiscardedReading(numbers[index].text, numbers[index].box, reason))
        kept = [(proposed.proposals[index], numbers[index]) for index in np.flatnonzero(is_kept)]
        if not self.pattern:
            kept = join_thousands(proposed.lattice, kept, self.settings)
        joined = _join_exponents(proposed.lattice, kept)
        return Reading(_sort_in_reading_order(joined, candidates.tilt), tuple(discarded))

    def _apply_keep_rule(self, verdicts: Floats) -> np.ndarray:
        """Keep a reading if dropping it would cost more, in expectation, than reporting it."""
        settings = self.settings
        miss_cost = settings.field_miss_cost if self.expects_one_number else settings.page_miss_cost
        return np.asarray(miss_cost * (1 - verdicts[:, NO_NUMBER]) >= verdicts[:, NO_NUMBER])

    def _suppress_overlapping_numbers(
        self, proposed: ProposalSet, numbers: list[Number], verdicts: Floats, is_likely: np.ndarray
    ) -> np.ndarray:
        """Return which numbers to keep. Of two lines that read the same ink, the better wins."""
        first_segments = [proposal.token.start for proposal in proposed.proposals]
        lines = proposed.lattice.line[first_segments]
        lengths = np.array([len(number.text) for number in numbers])
        quality = 2 * verdicts[:, RIGHT] + verdicts[:, WRONG]
        priorities = quality * np.sqrt(lengths) * (proposed.lattice.found[first_segments] + 0.1)

        boxes = np.array([number.box for number in numbers])
        top_lefts, bottom_rights = boxes[:, :2], boxes[:, :2] + boxes[:, 2:]
        areas = boxes[:, 2:].prod(1)
        is_kept = np.zeros(len(numbers), bool)
        for index in np.argsort(-priorities):
            if not is_likely[index]:
                continue
            others = np.flatnonzero(is_kept & (lines != lines[index]))
            overlap_ends = np.minimum(bottom_rights[index], bottom_rights[others])
            overlaps = (overlap_ends - np.maximum(top_lefts[index], top_lefts[others])).clip(0)
            fractions = overlaps.prod(1) / np.minimum(areas[index], areas[others])
            is_kept[index] = not (fractions > self.settings.max_overlap).any()
        return is_kept

    def _build_number(self, lattice: Lattice, proposal: Proposal, verdict: Floats) -> Number:
        probability = float(verdict[RIGHT]) * proposal.pattern_probability
        # With a close alternative, the confidence model has too few examples to be trusted alone.
        probability = min(probability, (1 + proposal.posterior) / 2)
        reason = get_review_reason(lattice, proposal, self.settings)
        if proposal.is_forced and reason in (None, ReviewReason.READERS_DISAGREE):
            reason = ReviewReason.PATTERN_MISMATCH
        elif reason:
            probability = min(probability, self.settings.max_marked_confidence)
        elif probability < self.threshold:
            reason = ReviewReason.LOW_CONFIDENCE

        boxes = [tuple(box) for box in lattice.boxes[proposal.arcs].tolist()]
        digits = []
        for (arc, symbol), box in zip(proposal.steps, boxes, strict=True):
            if symbol.isdigit():
                # A digit is at least as likely to be right as the number that it is in.
                own_probability = float(lattice.symbols[arc, SYMBOL_COLUMNS[symbol]])
                digit_probability = min(max(own_probability, probability), 1)
                digits.append(Digit(int(symbol), digit_probability, box, arc))
        return Number(
            text=proposal.text,
            confidence=probability,
            needs_review=reason is not None,
            line=0,
            box=enclose_boxes(boxes),
            digits=tuple(digits),
            alternatives=self._list_alternatives(proposal, verdict),
            doubt=reason.value if reason else None,
        )

    def _list_alternatives(self, proposal: Proposal, verdict: Floats) -> tuple[Alternative, ...]:
        """They share the probability of a wrong reading with those that the beam never saw."""
        wrong_probability = float(verdict[WRONG]) * proposal.pattern_probability
        total = max(sum(proposal.alternatives.values()), wrong_probability, 1e-9)
        alternatives = [
            Alternative(text, posterior * wrong_probability / total)
            for text, posterior in proposal.alternatives.items()
        ]
        if self.expects_one_number:  # a field may be empty
            alternatives.append(Alternative("", float(verdict[NO_NUMBER])))
        alternatives.sort(key=lambda alternative: -alternative.confidence)
        return tuple(
            alternative
            for alternative in alternatives[: self.settings.max_alternative_count]
            if alternative.confidence > self.settings.min_alternative_probability
        )

    def _list_unread_tokens(self, proposed: ProposalSet) -> list[DiscardedReading]:
        """Return a record of each token in which no number was proposed."""
        lattice, boxes = proposed.lattice, proposed.lattice.segment_boxes.tolist()
        read_segments = {
            segment
            for proposal in proposed.proposals
            for segment in range(proposal.token.start, proposal.token.stop)
        }
        records = []
        for token in proposed.tokens:
            if token.start in read_segments:
                continue
            segments = slice(token.start, token.stop)
            is_off_pattern = self.pattern and lattice.digit[segments].max() > self.threshold
            reason = DiscardReason.PATTERN_MISMATCH if is_off_pattern else DiscardReason.NON_NUMERIC
            records.append(DiscardedReading("", enclose_boxes(boxes[segments]), reason.value))
        return records


def propose_numbers(
    candidates: Candidates,
    scores: Scores,
    expects_one_number: bool,
    pattern: Pattern | None,
    settings: DecoderSettings,
) -> ProposalSet:
    """Return the numbers that at least one candidate may spell."""
    lattice = build_lattice(candidates, scores, settings)
    tokens = split_tokens(lattice, whole_lines=expects_one_number, settings=settings)
    # OneNumber would drop the E and its sign, and append the exponent to the mantissa.
    is_plain_field = expects_one_number and not contains_e_notation(lattice)
    free_beam = Beam(lattice, _ONE_NUMBER if is_plain_field else _ANY_TOKEN, settings)
    if pattern:
        pattern_beam = Beam(lattice, pattern, settings)
        proposals = propose_with_pattern(lattice, pattern_beam, free_beam, tokens, settings)
    else:
        proposals = [
            proposal
            for token in tokens
            for proposal in propose_in_token(lattice, free_beam, token, settings)
        ]
    inputs = np.empty((0, 0), np.float32)
    if proposals:
        inputs = confidence.compute_inputs(lattice, tokens, proposals, expects_one_number)
    return ProposalSet(lattice, tokens, proposals, inputs)


def _join_exponents(lattice: Lattice, kept: list[tuple[Proposal, Number]]) -> list[Number]:
    numbers: list[Number] = []
    previous = None
    for proposal, number in kept:
        if previous and (marker := find_exponent_marker(lattice, previous, proposal)):
            numbers[-1], previous = join_exponent(numbers[-1], marker, number), None
        else:
            numbers.append(number)
            previous = proposal
    return numbers


def _sort_in_reading_order(numbers: list[Number], tilt: float) -> tuple[Number, ...]:
    boxes = np.array([number.box for number in numbers]).reshape(-1, 4)
    heights = [max((each.box[3] for each in n.digits), default=n.box[3]) for n in numbers]
    rows = group_into_rows(boxes, np.array(heights), tilt)
    return tuple(
        replace(numbers[index], line=line) for line, row in enumerate(rows, 1) for index in row
    )
