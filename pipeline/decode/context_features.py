"""The confidence model's inputs from around a proposal: its token, its line and its page.

A doubtful 0 is a digit among numbers, and a letter in prose.
"""

import numpy as np

from recognize.pipeline.decode.proposals import Proposal
from recognize.pipeline.decode.segments import (
    LETTER_TOKEN,
    SKIP_TOKEN,
    SYMBOL_COLUMNS,
    Lattice,
    Token,
)
from recognize.pipeline.decode.spacing import compute_logit

_MAX_LOG_RATIO = 1.5  # of a line's size or depth to the page's
_MAX_LINE_LENGTH = 20  # characters; a longer line says nothing more
_MIN_DEPTH = 0.05
_MAX_NEIGHBOUR_GAP = 3  # digit heights
_MIN_NEIGHBOUR_PROBABILITY = 0.3  # of being a digit
_MIN_CLEAR_POSTERIOR = 0.9
_PRIOR_COUNT = 4  # imaginary observations that keep a nearly empty page's fractions moderate


def compute_context_features(
    lattice: Lattice, tokens: list[Token], proposals: list[Proposal], expects_one_number: bool
) -> dict[str, np.ndarray]:
    """Return one value per proposal under each name."""
    starts, stops = np.array([(each.token.start, each.token.stop) for each in proposals]).T
    is_written = 1 - lattice.classes[:, SYMBOL_COLUMNS[SKIP_TOKEN]]
    features = _compute_token_features(lattice, tokens, starts, stops, is_written)
    if expects_one_number:  # its spaces are ignored
        features["space within"][:] = 0
    features |= _compute_page_features(lattice, proposals, starts, stops, is_written)
    return features | _compute_neighbour_features(lattice, proposals)


def _sum_ranges(values: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    running_totals = np.append(0, np.cumsum(values, dtype=float))
    return np.asarray(running_totals[stops] - running_totals[starts])


def _compute_token_features(
    lattice: Lattice,
    tokens: list[Token],
    starts: np.ndarray,
    stops: np.ndarray,
    is_written: np.ndarray,
) -> dict[str, np.ndarray]:
    line = lattice.line
    space = np.append(np.where(np.diff(line, prepend=-1) != 0, 1, lattice.space), 1)
    inner_spaces = [
        space[start + 1 : stop].max(initial=0) for start, stop in zip(starts, stops, strict=True)
    ]
    token_starts, token_stops = np.array([(token.start, token.stop) for token in tokens]).T
    # From 1 for a number to -1 for a word.
    numeric_scores = _sum_ranges(2 * lattice.digit - is_written, token_starts, token_stops)
    numeric_scores /= token_stops - token_starts

    def score_token_at(segments: np.ndarray) -> np.ndarray:
        clipped = segments.clip(0, len(line) - 1)
        exists = (clipped == segments) & (line[clipped] == line[starts])
        return np.asarray(numeric_scores[token_starts.searchsorted(clipped, "right") - 1] * exists)

    def sum_over_line(values: np.ndarray) -> np.ndarray:
        return np.asarray(np.bincount(line, values)[line[starts]])

    letters = lattice.classes[:, SYMBOL_COLUMNS[LETTER_TOKEN]]
    segment_counts = sum_over_line(np.ones(len(line)))
    return {
        "space before": compute_logit(space[starts]),
        "space after": compute_logit(space[stops]),
        "space within": compute_logit(inner_spaces),
        "letters in the token": np.log1p(_sum_ranges(letters, starts, stops)),
        "token before": score_token_at(starts - 1),
        "token after": score_token_at(stops),
        "length of the line": np.log1p(sum_over_line(is_written).clip(0, _MAX_LINE_LENGTH)),
        "legibility of the line": sum_over_line(lattice.classes.max(1)) / segment_counts,
    }


def _compute_page_features(
    lattice: Lattice,
    proposals: list[Proposal],
    starts: np.ndarray,
    stops: np.ndarray,
    is_written: np.ndarray,
) -> dict[str, np.ndarray]:
    typical_weights = is_written * lattice.found**4 + 1e-6

    def compare_with_page(values: np.ndarray) -> np.ndarray:
        logs = np.log(values)
        log_ratios = logs[starts] - np.average(logs, weights=typical_weights)
        return np.asarray(log_ratios.clip(-_MAX_LOG_RATIO, _MAX_LOG_RATIO))

    own_digit_counts = _sum_ranges(lattice.digit, starts, stops)
    other_digit_counts = lattice.digit.sum() - own_digit_counts
    other_character_counts = (is_written.sum() - own_digit_counts).clip(0)
    digit_fractions = (other_digit_counts + _PRIOR_COUNT / 2) / (
        other_character_counts + _PRIOR_COUNT
    )
    digit_weights = lattice.digit * lattice.found**2
    legibility = digit_weights @ compute_logit(lattice.classes.max(1)) / (digit_weights.sum() + 1)
    # Digits that all stand apart are seldom the parts of one number.
    is_single = [
        len(each.steps) == 1 for each in proposals if each.posterior > _MIN_CLEAR_POSTERIOR
    ]
    return {
        "digits on the page": digit_fractions,
        "size against the page": compare_with_page(lattice.size),
        "depth against the page": compare_with_page(lattice.depth),
        "depth": np.log(lattice.depth[starts].clip(_MIN_DEPTH, 1)),
        "found against the page": lattice.found[starts] - lattice.found.max(),
        "legibility of the page": np.full(len(starts), legibility),
        "single digits": np.full(len(starts), sum(is_single) / (len(is_single) + _PRIOR_COUNT)),
    }


def _compute_neighbour_features(
    lattice: Lattice, proposals: list[Proposal]
) -> dict[str, np.ndarray]:
    """The detector may have broken a number into two lines, or have seen its ink twice."""
    boxes = lattice.segment_boxes
    top_lefts, bottom_rights = boxes[:, :2], boxes[:, :2] + boxes[:, 2:]
    by_top = np.argsort(boxes[:, 1])
    sorted_tops, max_height = boxes[by_top, 1], boxes[:, 3].max()
    rows = []
    for proposal in proposals:
        (x, y, width, height), token = proposal.get_box(lattice), proposal.token
        nearby = by_top[slice(*sorted_tops.searchsorted((y - max_height, y + height)))]
        overlap_ends = np.minimum(bottom_rights[nearby], (x + width, y + height))
        overlap_widths, overlap_heights = (overlap_ends - np.maximum(top_lefts[nearby], (x, y))).T

        is_better_line = lattice.found[nearby] > lattice.found[token.start]
        overlap_areas = overlap_widths.clip(0) * overlap_heights.clip(0)
        shared_fraction = min(overlap_areas @ is_better_line / (width * height), 1)

        is_neighbour = (nearby < token.start) | (nearby >= token.stop)
        is_neighbour &= lattice.digit[nearby] > _MIN_NEIGHBOUR_PROBABILITY
        is_neighbour &= overlap_heights > np.maximum(height, boxes[nearby, 3]) / 2
        is_neighbour &= overlap_widths < boxes[nearby, 2] / 3
        gaps, is_before = -overlap_widths / lattice.size[token.start], boxes[nearby, 0] < x
        gap_before = gaps[is_neighbour & is_before].min(initial=_MAX_NEIGHBOUR_GAP)
        gap_after = gaps[is_neighbour & ~is_before].min(initial=_MAX_NEIGHBOUR_GAP)
        rows.append((shared_fraction, gap_before, gap_after))
    names = "ink of other lines", "gap to a digit before", "gap to a digit after"
    return dict(zip(names, np.transpose(rows), strict=True))
