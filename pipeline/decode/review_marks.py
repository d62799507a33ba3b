"""Reasons to mark a number for review, however confident its reading is."""

import re

import numpy as np

from recognize.pipeline.decode.proposals import Proposal
from recognize.pipeline.decode.segments import (
    CURRENCY_TOKEN,
    DIGIT_COLUMNS,
    NO_CHARACTER,
    Lattice,
)
from recognize.pipeline.decode.settings import DecoderSettings
from recognize.pipeline.reasons import ReviewReason

_CURRENCY_REGEX = r"\$|r[spm]?|kr"
_OPENING_BRACKET = re.compile(rf"\(({_CURRENCY_REGEX})?\d*\Z")  # digits: spaced thousands
_CLOSING_BRACKET = re.compile(rf"({_CURRENCY_REGEX})?\)")
_SUPERSCRIPT_MARKER = re.compile(r"^e?\D?")
_AMOUNT_SEPARATOR = re.compile("[.,']")
_MIN_GLYPH_PROBABILITY = 1e-3  # an MLP that sees no digit at all does not disagree


def get_review_reason(
    lattice: Lattice, proposal: Proposal, settings: DecoderSettings
) -> ReviewReason | None:
    """Return the first reason why the number's value may differ from its text, if there is one."""
    segments = lattice.spans[proposal.arcs, 0]
    first, last = int(segments[0]), int(segments[-1])
    line_start, line_stop = lattice.line.searchsorted(lattice.line[first] + np.arange(2)).tolist()
    token = proposal.token

    if lattice.struck[token.start : token.stop].max() > 2 * settings.min_mark_probability:
        return ReviewReason.STRUCK_THROUGH
    if lattice.struck[segments].mean() > settings.min_mark_probability:
        return ReviewReason.STRUCK_THROUGH
    before, after = lattice.characters[line_start:first], lattice.characters[last + 1 : line_stop]
    # A superscript may follow directly, after a sign, or after the E and the sign of E notation.
    marker_length = len(after) - len(_SUPERSCRIPT_MARKER.sub("", after))
    tail = slice(last, min(last + marker_length + 2, line_stop))
    if (lattice.raised[tail] * lattice.digit[tail]).max() > settings.min_mark_probability:
        return ReviewReason.SUPERSCRIPT_DIGITS
    if proposal.suffix == "-":
        return ReviewReason.TRAILING_MINUS
    starts_token = proposal.prefix in ("", CURRENCY_TOKEN)
    if starts_token and _follows_detached_dash(lattice, line_start, token.start, settings):
        return ReviewReason.DETACHED_MINUS
    if _is_bracketed_amount(before, proposal.text, after):
        return ReviewReason.BRACKETED_AMOUNT
    if (
        lattice.has_two_readers
        and measure_glyph_agreement(lattice, proposal) < settings.min_glyph_agreement
    ):
        return ReviewReason.READERS_DISAGREE
    return None


def measure_glyph_agreement(lattice: Lattice, proposal: Proposal) -> float:
    """Return the lowest odds that the MLP alone gives a digit read, against its own best digit."""
    digit_steps = [(arc, int(symbol)) for arc, symbol in proposal.steps if symbol.isdigit()]
    if not digit_steps:
        return 1
    arcs, digits = np.array(digit_steps).T
    probabilities = lattice.glyph_symbols[arcs, DIGIT_COLUMNS] + _MIN_GLYPH_PROBABILITY
    return float((probabilities[np.arange(len(arcs)), digits] / probabilities.max(1)).min())


def _is_bracketed_amount(before: str, text: str, after: str) -> bool:
    """Without a currency or a separator, as in (020), it is an area code or a list's index."""
    opening = _OPENING_BRACKET.search(before.replace(NO_CHARACTER, ""))
    closing = _CLOSING_BRACKET.match(after.replace(NO_CHARACTER, ""))
    return bool(
        opening and closing and (opening[1] or closing[1] or _AMOUNT_SEPARATOR.search(text))
    )


def _follows_detached_dash(
    lattice: Lattice, line_start: int, segment: int, settings: DecoderSettings
) -> bool:
    """Whether a dash stands before `segment`, clearly nearer to it than to any earlier writing."""
    before = lattice.characters[line_start:segment].rstrip(NO_CHARACTER)
    if not before.endswith("-"):
        return False
    before_dash = before[:-1].rstrip(NO_CHARACTER)
    dash, previous = line_start + len(before) - 1, line_start + len(before_dash) - 1
    lefts, _, widths, _ = lattice.segment_boxes.T
    gap_after = lefts[segment] - lefts[dash] - widths[dash]
    gap_before = lefts[dash] - lefts[previous] - widths[previous] if before_dash else np.inf
    is_near = gap_after < settings.max_sign_gap * lattice.size[segment]
    return bool(is_near and gap_before > 2 * gap_after)
