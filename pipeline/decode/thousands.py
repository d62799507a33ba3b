"""Thousands separated by spaces: 32 519,01 is proposed as two numbers, and joined here."""

import re
from dataclasses import replace

from recognize.pipeline.decode.proposals import Proposal
from recognize.pipeline.decode.segments import Lattice
from recognize.pipeline.decode.settings import DecoderSettings
from recognize.pipeline.geometry import enclose_boxes
from recognize.pipeline.reasons import ReviewReason
from recognize.pipeline.results import Number

# A group may already hold several, where the line recognizer saw no space between them.
_GROUPED_NUMBER = re.compile(r"-?[1-9]\d{0,2}(?: (?:\d{3})+)+(?P<decimals>[.,]\d{1,2})?")


def join_thousands(
    lattice: Lattice, readings: list[tuple[Proposal, Number]], settings: DecoderSettings
) -> list[tuple[Proposal, Number]]:
    """Return `readings`, with each run of close numbers that spells one grouped number joined.

    A longer run of close numbers, such as a telephone number or a row of a table, is left alone.
    """
    runs: list[list[tuple[Proposal, Number]]] = []
    for reading in readings:
        if runs and _are_close(lattice, runs[-1][-1][0], reading[0], settings):
            runs[-1].append(reading)
        else:
            runs.append([reading])
    joined = []
    for run in runs:
        numbers = [number for _, number in run]
        if match := _GROUPED_NUMBER.fullmatch(" ".join(number.text for number in numbers)):
            is_certain = (match["decimals"] or "").startswith(",")
            joined.append((run[-1][0], _join_groups(numbers, is_certain, settings)))
        else:
            joined += run
    return joined


def _are_close(
    lattice: Lattice, left: Proposal, right: Proposal, settings: DecoderSettings
) -> bool:
    """Whether nothing but one narrow space stands between two proposals."""
    last, first = left.token.stop - 1, right.token.start
    if (
        first != last + 1
        or left.suffix
        or right.prefix
        or lattice.line[last] != lattice.line[first]
    ):
        return False
    left_x, _, left_width, _ = lattice.boxes[left.arcs[-1]]
    gap = lattice.boxes[right.arcs[0], 0] - left_x - left_width
    return bool(gap < settings.max_group_gap * lattice.size[first])


def _join_groups(groups: list[Number], is_certain: bool, settings: DecoderSettings) -> Number:
    """Without a decimal comma, the groups could also be separate numbers."""
    confidence = min(group.confidence for group in groups)
    doubt = next((group.doubt for group in groups if group.doubt), None)
    if not is_certain:
        confidence = min(confidence, settings.max_marked_confidence)
        doubt = ReviewReason.SPACED_THOUSANDS.value
    return replace(
        groups[0],
        text="".join(group.text for group in groups),
        confidence=confidence,
        needs_review=doubt is not None,
        box=enclose_boxes([group.box for group in groups]),
        digits=tuple(digit for group in groups for digit in group.digits),
        alternatives=(),
        doubt=doubt,
    )
