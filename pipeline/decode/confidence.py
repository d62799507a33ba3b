"""The confidence model: a small MLP that weighs all the evidence on a proposed number.

It gives three probabilities: that the text is right, that it is a wrong reading of a number, and
that no number stands there. Its inputs are named, and each has one value per proposal.
"""

import numpy as np

from recognize.pipeline.decode.context_features import compute_context_features
from recognize.pipeline.decode.proposals import Proposal
from recognize.pipeline.decode.segments import (
    DIGIT_COLUMNS,
    LETTER_TOKEN,
    SYMBOL_COLUMNS,
    Lattice,
    Token,
)
from recognize.pipeline.decode.spacing import MAX_GAP, compute_logit, measure_gaps
from recognize.pipeline.values import Floats

NETWORK_NAME = "confidence.v2"  # in a model file. Any change to the inputs needs a new version.
RIGHT, WRONG, NO_NUMBER = VERDICTS = range(3)

_SEPARATOR_COLUMNS = slice(DIGIT_COLUMNS.stop, SYMBOL_COLUMNS["½"])
_MAX_AFFIX_LENGTH = 3
_MAX_RELATIVE_SIZE = 2  # digit heights
_MAX_SIZE = 72  # pixels; larger writing is no easier


def compute_inputs(
    lattice: Lattice, tokens: list[Token], proposals: list[Proposal], expects_one_number: bool
) -> Floats:
    """Return the (proposals, inputs) matrix of the confidence model."""
    columns = {
        **_compute_reading_features(proposals),
        **_compute_character_features(lattice, proposals),
        **compute_context_features(lattice, tokens, proposals, expects_one_number),
        "one number is expected": np.full(len(proposals), expects_one_number),
        "the localizer gave hints": np.full(len(proposals), lattice.has_hints),
    }
    return np.column_stack(list(columns.values())).astype(np.float32)


def _compute_reading_features(proposals: list[Proposal]) -> dict[str, np.ndarray]:
    affix_lengths = [len(each.prefix + each.suffix) for each in proposals]
    return {
        "posterior": compute_logit([each.posterior for each in proposals]),
        "any number": compute_logit([each.any_number for each in proposals]),
        "pattern": compute_logit([each.pattern_probability for each in proposals]),
        "letter before": np.array([LETTER_TOKEN in each.prefix for each in proposals]),
        "letter after": np.array([LETTER_TOKEN in each.suffix for each in proposals]),
        "affix length": np.minimum(affix_lengths, _MAX_AFFIX_LENGTH),
    }


def _compute_character_features(
    lattice: Lattice, proposals: list[Proposal]
) -> dict[str, np.ndarray]:
    """The characters of all proposals are measured together, then reduced per proposal."""
    lengths = np.array([len(proposal.steps) for proposal in proposals])
    starts = np.cumsum(lengths) - lengths

    def reduce_min(values: np.ndarray) -> np.ndarray:
        return np.minimum.reduceat(values, starts)

    def reduce_max(values: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(values, starts)

    def reduce_mean(values: np.ndarray) -> np.ndarray:
        return np.asarray(np.add.reduceat(values.astype(float), starts) / lengths)

    steps = [(arc, SYMBOL_COLUMNS[symbol]) for each in proposals for arc, symbol in each.steps]
    arcs, columns = np.array(steps).T
    segments, is_digit = lattice.spans[arcs, 0], columns < DIGIT_COLUMNS.stop
    first_segments, sizes = segments[starts], lattice.size[segments]
    _, _, widths, heights = (lattice.boxes[arcs].T / sizes).clip(0, _MAX_RELATIVE_SIZE)
    gaps = measure_gaps(lattice.boxes[arcs], sizes).clip(0, MAX_GAP)
    gaps[starts] = 0

    combined = compute_logit(lattice.symbols[arcs, columns])
    by_line = compute_logit(lattice.classes[segments, columns])
    # A separator need not be a candidate, and then it has no glyph.
    has_glyph = arcs < len(lattice.glyph_symbols)
    glyph_probabilities = lattice.glyph_symbols[arcs * has_glyph, columns]
    by_glyph = np.where(has_glyph, compute_logit(glyph_probabilities), combined)
    as_letter = lattice.classes[segments, SYMBOL_COLUMNS[LETTER_TOKEN]]
    as_separator = lattice.classes[segments, _SEPARATOR_COLUMNS].sum(1)
    return {
        "length": np.log(lengths),
        "one character": lengths == 1,
        "separators": reduce_mean(~is_digit),
        "opens with a sign": ~is_digit[starts],
        "zeros": reduce_mean(columns == SYMBOL_COLUMNS["0"]),
        "ones": reduce_mean(columns == SYMBOL_COLUMNS["1"]),
        "weakest combined": reduce_min(combined),
        "mean combined": reduce_mean(combined),
        "weakest by the line": reduce_min(by_line),
        "mean by the line": reduce_mean(by_line),
        "weakest by the glyph": reduce_min(by_glyph),
        "mean by the glyph": reduce_mean(by_glyph),
        "most like a letter": compute_logit(reduce_max(as_letter)),
        "most like a separator": compute_logit(reduce_max(is_digit * as_separator)),
        "lowest digit": reduce_min(np.where(is_digit, heights, 1)),
        "tallest": reduce_max(heights),
        "widest": reduce_max(widths),
        "widest gap": reduce_max(gaps),
        "size in pixels": np.log(lattice.size[first_segments].clip(1, _MAX_SIZE)),
        "struck": compute_logit(reduce_max(lattice.struck[segments])),
        "raised": compute_logit(reduce_max(lattice.raised[segments])),
        "line found": lattice.found[first_segments],
        "line upright": compute_logit(lattice.upright[first_segments]),
        "show-through": lattice.show_through[first_segments],
    }
