"""Row and column edges where there is no rule: the gaps between the numbers.

`bounds` are (n, 2, 2) top left and bottom right corners, in grid coordinates. A band is the space
between two neighbouring edges.
"""

from itertools import pairwise

import numpy as np

from recognize.pipeline.documents.tables.profiles import count_intervals, find_peaks
from recognize.pipeline.documents.tables.settings import SETTINGS
from recognize.pipeline.documents.tables.warp import X, Y

_SAMPLES_PER_HEIGHT = 10
_ROW_SIGMA = 0.2  # row pitches


def split_rows(edges: np.ndarray, ys: np.ndarray, pitch: float, is_ruled: bool) -> np.ndarray:
    """Return `edges` with an edge between each two rows of writing that share a band.

    `ys` are the centres of the writing, and `pitch` is the usual distance between rows.
    """
    new_edges: list[float] = []
    for top, bottom in pairwise(edges):
        band_ys = ys[(ys > top) & (ys < bottom)]
        if len(band_ys) < 2 or (is_ruled and bottom - top < SETTINGS.min_split_height * pitch):
            continue
        step = pitch / (2 * _SAMPLES_PER_HEIGHT)
        positions = np.arange(top, bottom, step)
        deviations = (positions[:, None] - band_ys) / (_ROW_SIGMA * pitch)
        density = np.exp(-(deviations**2) / 2).sum(1)
        peaks = find_peaks(density, 0.5, SETTINGS.min_row_distance * pitch / step)
        new_edges += [positions[a + density[a:b].argmin()] for a, b in pairwise(peaks)]
    return np.sort(np.append(edges, new_edges))


def split_columns(
    edges: np.ndarray, bounds: np.ndarray, rows: np.ndarray, is_ruled: bool, digit_height: float
) -> np.ndarray:
    """Return `edges` with an edge between each two columns of writing that share a band.

    `rows` has the row index of each of `bounds`.
    """
    min_fill = SETTINGS.min_ruled_column_fill if is_ruled else SETTINGS.min_column_fill
    min_gap_width = SETTINGS.min_ruled_gap if is_ruled else 0
    min_count = max(min_fill * len(np.unique(rows)), SETTINGS.min_aligned_rows)
    xs = bounds[:, :, X].mean(1)
    step = digit_height / _SAMPLES_PER_HEIGHT
    new_edges: list[float] = []
    for left, right in pairwise(edges):
        positions = np.arange(left, right, step)
        # Widening lets a ragged column of narrow digits overlap itself.
        half_widths = np.maximum(bounds[:, 1, X] - xs, 0.35 * digit_height)
        intervals = np.column_stack([xs - half_widths, xs + half_widths])
        is_in_band = (intervals[:, 1] > left + digit_height) & (
            intervals[:, 0] < right - digit_height
        )
        counts = count_intervals(intervals[is_in_band | ((xs > left) & (xs < right))], positions)
        peaks = _find_column_peaks(counts, min_count)
        for first, second in pairwise(peaks):
            valley = counts[first : second + 1]
            max_count = (1 - SETTINGS.min_gap_depth) * min(valley[0], valley[-1])
            gap_width = (valley <= max_count).sum() / _SAMPLES_PER_HEIGHT
            first_rows, second_rows = (
                rows[np.abs(xs - positions[peak]) <= half_widths] for peak in (first, second)
            )
            shared_count = len(np.intersect1d(first_rows, second_rows))
            if gap_width >= (min_gap_width if shared_count >= 2 else SETTINGS.wide_gap):
                lowest = np.flatnonzero(valley == valley.min())
                new_edges.append(positions[first + lowest[len(lowest) // 2]])
    return np.sort(np.append(edges, new_edges))


def merge_thin_bands(edges: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Return `edges` without the thin bands that contain none of `positions`."""
    is_filled = np.histogram(positions, edges)[0] > 0
    widths = np.diff(edges)
    min_widths = np.full(len(widths), SETTINGS.min_empty_band)
    min_widths[[0, -1]] = SETTINGS.min_outer_band  # the margin between a table and its frame
    is_thin = ~is_filled & (widths < min_widths * np.median(widths[is_filled]))
    groups = np.cumsum(np.append(0, ~is_thin))  # the edges of a thin band are in one group
    return np.asarray(np.bincount(groups, edges) / np.bincount(groups))


def estimate_row_pitch(bounds: np.ndarray, digit_height: float) -> float | None:
    """Return the median distance from a number to the nearest number below it, if any."""
    ys = bounds[:, :, Y].mean(1)
    lefts, rights = bounds[:, :, X].T
    distances = []
    for y, left, right in zip(ys, lefts, rights, strict=True):
        is_below = (lefts < right) & (rights > left) & (ys > y + 0.6 * digit_height)
        if is_below.any():
            distances.append(ys[is_below].min() - y)
    return float(np.median(distances)) if distances else None


def _find_column_peaks(counts: np.ndarray, min_count: float) -> list[int]:
    """Return the ascending peaks of `counts` that a deep valley separates from each other."""
    peaks: list[int] = []
    for peak in find_peaks(counts, min_count, min_distance=1).tolist():
        if peaks:
            lower_height = min(counts[peaks[-1]], counts[peak])
            if counts[peaks[-1] : peak].min() > (1 - SETTINGS.min_gap_depth) * lower_height:
                peaks[-1] = max(peaks[-1], peak, key=counts.__getitem__)
                continue
        peaks.append(peak)
    return peaks
