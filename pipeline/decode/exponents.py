"""E notation: 7.57E-02 is proposed as two numbers with a letter between, and joined here."""

import re
from dataclasses import replace

from recognize.pipeline.decode.proposals import Proposal
from recognize.pipeline.decode.segments import NO_CHARACTER, Lattice
from recognize.pipeline.geometry import enclose_boxes
from recognize.pipeline.results import Number

_MARKERS = ("e", "e-", "e+")
# Without a decimal mark or a sign, as in 4E12, it is more likely an identifier.
_E_NOTATION = re.compile(r"-?(?:\d*[.,]\d+e[-+]?|\d+e[-+])\d{1,3}")
_MIN_CAPITAL_HEIGHT = 0.87  # of the preceding digit's; the recognizer does not tell E from e


def contains_e_notation(lattice: Lattice) -> bool:
    """Whether the line recognizer spelled E notation anywhere."""
    return bool(_E_NOTATION.search(lattice.characters.replace(NO_CHARACTER, "")))


def find_exponent_marker(lattice: Lattice, mantissa: Proposal, exponent: Proposal) -> str | None:
    """Return what joins two proposals into one number, such as "E-", or None if nothing does."""
    if mantissa.token != exponent.token:
        return None
    start = int(lattice.spans[mantissa.arcs[-1], 1])
    between = lattice.characters[start : lattice.spans[exponent.arcs[0], 0]]
    marker = between.replace(NO_CHARACTER, "")
    if marker not in _MARKERS or not _E_NOTATION.fullmatch(mantissa.text + marker + exponent.text):
        return None
    letter_height = lattice.segment_boxes[start + between.index("e"), 3]
    digit_height = lattice.boxes[mantissa.arcs[-1], 3]
    return marker.upper() if letter_height > _MIN_CAPITAL_HEIGHT * digit_height else marker


def join_exponent(mantissa: Number, marker: str, exponent: Number) -> Number:
    """Return one number, which needs review if either part does."""
    return replace(
        mantissa,
        text=mantissa.text + marker + exponent.text,
        confidence=min(mantissa.confidence, exponent.confidence),
        needs_review=mantissa.needs_review or exponent.needs_review,
        box=enclose_boxes([mantissa.box, exponent.box]),
        digits=mantissa.digits + exponent.digits,
        alternatives=(),
        doubt=mantissa.doubt or exponent.doubt,
    )
