"""Which rules are edges of a table, and which are only the paper's, or strike something out.

`numbers` and `entries` are (n, 2, 2) top left and bottom right corners, in grid coordinates.
"""

from itertools import pairwise

import numpy as np

from recognize.pipeline.documents.tables.rules import Rules
from recognize.pipeline.documents.tables.settings import SETTINGS
from recognize.pipeline.documents.tables.warp import X, Y

_END_MARGIN = 0.4  # digit heights; a rule this close to a number's end does not cross it
_MIDDLE_MARGIN = 0.2  # of a number's height, above and below its centre


def is_squared_paper(vertical: Rules, entries: np.ndarray, digit_height: float) -> bool:
    """Return whether the `vertical` rules are those of squared paper or of a comb."""
    positions = vertical.positions
    if len(positions) < 3:
        return False
    starts, stops = entries[:, :, X].T + np.array([[1], [-1]]) * _END_MARGIN * digit_height
    is_crossed = positions.searchsorted(stops) > positions.searchsorted(starts)
    is_narrow = np.median(np.diff(positions)) < SETTINGS.min_column_width * digit_height
    return bool(is_narrow or is_crossed.mean() > SETTINGS.max_crossed_fraction)


def select_row_rules(horizontal: Rules, numbers: np.ndarray) -> np.ndarray:
    """Return the positions of the rules that do not run through the middle of a row of numbers."""
    xs, ys = numbers.mean(1).T
    heights = numbers[:, 1, Y] - numbers[:, 0, Y]
    distances = np.abs(horizontal.positions[:, None] - ys) / heights  # (rules, numbers)
    # A rule stops at a merged cell, and does not cross its number.
    samples = horizontal.samples.searchsorted(xs).clip(max=len(horizontal.samples) - 1)
    is_merged = ~horizontal.is_visible[:, samples] & (np.ptp(xs) > heights.max())
    crossed_counts = ((distances < _MIDDLE_MARGIN) & ~is_merged).sum(1)
    nearby_counts = (distances < 1).sum(1)
    is_edge = crossed_counts <= SETTINGS.max_crossed_fraction * nearby_counts
    return np.asarray(horizontal.positions[is_edge])


def select_blank_row_rules(positions: np.ndarray, ys: np.ndarray, pitch: float) -> np.ndarray:
    """Return the rule `positions` that bound a whole row which has none of the centres `ys`."""
    if len(positions) < 2:
        return positions[:0]
    is_blank = np.histogram(ys, positions)[0] == 0
    is_blank &= np.diff(positions) > SETTINGS.min_blank_row * pitch
    return np.asarray(positions[np.append(is_blank, False) | np.append(False, is_blank)])


def build_ruled_edges(
    positions: np.ndarray,
    limits: np.ndarray,
    crossing_rules: Rules,
    centers: np.ndarray,
    digit_height: float,
) -> np.ndarray:
    """Return the edges of the bands along which `crossing_rules` run, or none.

    Between the outer `positions` and `limits` there may be an open band, which no rule closes.
    Less is required of a closed band that holds one of the numbers' `centers`, and of an open band
    that holds most of them.
    """
    min_width = SETTINGS.min_open_band * digit_height
    first = limits[:1] if positions[0] - limits[0] > min_width else limits[:0]
    last = limits[1:] if limits[1] - positions[-1] > min_width else limits[:0]
    edges = np.concatenate([first, positions, last])
    bands = []
    for index, (start, stop) in enumerate(pairwise(edges)):
        coverages = crossing_rules.measure_coverage(start, stop)
        is_closed = positions[0] <= start and stop <= positions[-1]
        is_boxed = is_closed and (coverages > 1 - SETTINGS.min_faint_coverage).sum() >= 2
        is_inside = (centers > start) & (centers < stop)
        is_filled = is_inside.any() if is_closed else is_inside.mean() > 0.5
        min_coverage = SETTINGS.min_faint_coverage if is_filled else SETTINGS.min_rule_coverage
        if is_boxed or coverages.mean() >= min_coverage:
            bands.append(index)
    return edges[bands[0] : bands[-1] + 2] if bands else edges[:0]


def add_inner_rules(limits: np.ndarray, positions: np.ndarray, centers: np.ndarray) -> np.ndarray:
    """Return `limits` with the rule `positions` that have some of `centers` on both sides."""
    inner = positions[(positions > centers.min()) & (positions < centers.max())]
    return np.concatenate([limits[:1], inner, limits[1:]])


def add_faint_rules(edges: np.ndarray, vertical: Rules, entries: np.ndarray) -> np.ndarray:
    """Return the column `edges` with each faint rule that parts two columns of `entries`."""
    lefts, rights = entries[:, :, X].T
    xs = (lefts + rights) / 2
    for position in vertical.faint_positions:
        index = int(edges.searchsorted(position))
        if not 0 < index < len(edges):
            continue
        side_counts = np.histogram(xs, [edges[index - 1], position, edges[index]])[0]
        crossed_count = ((lefts < position) & (rights > position)).sum()
        if side_counts.min() >= SETTINGS.min_aligned_rows * (1 + crossed_count):
            edges = np.insert(edges, index, position)
    return edges
