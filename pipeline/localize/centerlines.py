"""The centerline of a line of writing: fitting one to points, and merging duplicates."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from recognize.pipeline.localize.settings import LocalizerSettings

POINT_SPACING = 0.5  # digit heights between the points of a centerline

_SMOOTHING_SIGMA = 1.5  # digit heights
_SMOOTHING_RADIUS = 8  # points
_SMOOTHING_OFFSETS = np.arange(-_SMOOTHING_RADIUS, _SMOOTHING_RADIUS + 1) * POINT_SPACING
_SMOOTHING_KERNEL = np.exp(-((_SMOOTHING_OFFSETS / _SMOOTHING_SIGMA) ** 2) / 2)
_EPSILON = 1e-9


@dataclass(frozen=True, eq=False)
class Centerline:
    points: np.ndarray  # (n, 2) page coordinates along the middle of the digits, in reading order
    sizes: np.ndarray  # (n,) the height of a digit at each point, in pixels
    inverted: bool = False  # light on dark
    score: float = 1.0  # the detector's confidence, from 0 to 1
    paper: float | None = None  # the grey level beyond the image's edge, if ink hides it

    @cached_property
    def size(self) -> float:
        """The mean height of a digit, in pixels."""
        return float(self.sizes.sum()) / len(self.sizes)

    @cached_property
    def direction(self) -> np.ndarray:
        """The unit vector from the first point to the last."""
        chord = self.points[-1] - self.points[0]
        return np.asarray(chord / np.hypot(*chord))

    @property
    def length(self) -> float:
        """In digit heights, which is about the number of characters."""
        return float(np.hypot(*(self.points[-1] - self.points[0]))) / self.size + POINT_SPACING

    @cached_property
    def is_vertical(self) -> bool:
        return bool(abs(self.direction[1]) > abs(self.direction[0]))

    def get_bounds(self, margin: float) -> tuple[float, float, float, float]:
        """Return (left, top, right, bottom), widened by `margin` digit heights."""
        xs, ys = self.points.T.tolist()
        padding = margin * self.size
        return min(xs) - padding, min(ys) - padding, max(xs) + padding, max(ys) + padding

    def select_points(self, indices: slice) -> "Centerline":
        return replace(self, points=self.points[indices], sizes=self.sizes[indices])


def fit_centerline(
    xs: np.ndarray, ys: np.ndarray, sizes: np.ndarray, weights: np.ndarray, slope: float
) -> Centerline:
    """Return a smooth left-to-right centerline through weighted points, each (n,).

    `slope` is a prior for dy/dx. It decides for a short line, and a long one overrules it.
    """
    weights = weights / weights.sum()
    mean_x, mean_y, mean_size = weights @ xs, weights @ ys, weights @ sizes
    covariance = weights @ ((xs - mean_x) * (ys - mean_y))
    variance = weights @ (xs - mean_x) ** 2
    slope = (covariance + slope * mean_size**2) / (variance + mean_size**2)

    left, right = min(xs.min(), mean_x - 1), max(xs.max(), mean_x + 1)
    point_count = int((right - left) / (POINT_SPACING * mean_size)) + 2
    point_xs = np.linspace(left, right, point_count)
    bins = np.rint((xs - left) / (point_xs[1] - left)).astype(int)

    def smooth_sum(values: np.ndarray | float, default: float) -> np.ndarray:
        sums = np.convolve(np.bincount(bins, weights * values, point_count), _SMOOTHING_KERNEL)
        return sums[_SMOOTHING_RADIUS:-_SMOOTHING_RADIUS] + _EPSILON * default

    total_weights = smooth_sum(1, default=1)
    intercepts = smooth_sum(ys - slope * xs, default=mean_y - slope * mean_x) / total_weights
    point_sizes = smooth_sum(sizes, default=mean_size) / total_weights
    return Centerline(np.column_stack([point_xs, intercepts + slope * point_xs]), point_sizes)


def merge_centerlines(
    centerlines: list[Centerline], settings: LocalizerSettings
) -> list[Centerline]:
    """Keep each stretch of writing once, as the best centerline saw it, and join broken lines."""
    kept: list[Centerline] = []
    kept_bounds = np.empty((4, len(centerlines) + 1))
    absorbed: set[int] = set()  # indices of `kept` that became part of a longer centerline
    for centerline in sorted(centerlines, key=lambda each: -each.score):
        lefts, tops, rights, bottoms = kept_bounds[:, : len(kept)]
        left, top, right, bottom = centerline.get_bounds(settings.max_join_gap)
        overlaps = (lefts < right) & (tops < bottom) & (rights > left) & (bottoms > top)
        neighbours = [
            index
            for index in np.flatnonzero(overlaps).tolist()
            if index not in absorbed and are_compatible(kept[index], centerline, settings)
        ]
        for part in _find_uncovered_parts(centerline, [kept[i] for i in neighbours], settings):
            for index in neighbours:
                if index not in absorbed and (joined := _join_ends(kept[index], part, settings)):
                    part = joined
                    absorbed.add(index)
            if len(kept) == kept_bounds.shape[1]:
                kept_bounds = np.hstack([kept_bounds, kept_bounds])
            kept_bounds[:, len(kept)] = part.get_bounds(settings.max_join_gap)
            neighbours.append(len(kept))
            kept.append(part)
    return [centerline for index, centerline in enumerate(kept) if index not in absorbed]


def are_compatible(first: Centerline, second: Centerline, settings: LocalizerSettings) -> bool:
    """Return whether two centerlines are close enough in direction and size to be one line."""
    size_ratio = max(first.size, second.size) / min(first.size, second.size)
    return first.is_vertical == second.is_vertical and size_ratio < settings.same_line_size_ratio


def _find_uncovered_parts(
    centerline: Centerline, others: list[Centerline], settings: LocalizerSettings
) -> Iterator[Centerline]:
    """Yield each run of two or more points that none of `others` follows."""
    if not others:
        yield centerline
        return
    is_uncovered = np.ones(len(centerline.points), bool)
    for other in others:
        other_positions = other.points @ other.direction
        positions = centerline.points @ other.direction
        nearest = other_positions.searchsorted(positions).clip(max=len(other_positions) - 1)
        distances = np.hypot(*(centerline.points - other.points[nearest]).T) / other.sizes[nearest]
        is_apart = distances > settings.same_line_distance + POINT_SPACING / 2
        # The edge of a tile may have cut the last character off the other centerline.
        if centerline.score > settings.min_extension_score * other.score:
            is_apart |= (positions < other_positions[0]) | (positions > other_positions[-1])
        is_uncovered &= is_apart
    run_edges = np.flatnonzero(np.diff(is_uncovered, prepend=False, append=False))
    for start, stop in run_edges.reshape(-1, 2).tolist():
        if stop - start >= 2:
            yield centerline.select_points(slice(start, stop))


def _join_ends(kept: Centerline, new: Centerline, settings: LocalizerSettings) -> Centerline | None:
    """Return the two as one centerline with the score of `kept`, if one continues the other."""
    is_new_after = (new.points[0] - kept.points[0]) @ kept.direction > 0
    first, second = (kept, new) if is_new_after else (new, kept)
    direction_x, direction_y = max(kept, new, key=lambda each: len(each.points)).direction
    step = (second.points[0] - first.points[-1]) / max(first.sizes[-1], second.sizes[0])
    gap, sideways_offset = step @ (direction_x, direction_y), step @ (direction_y, -direction_x)
    continues = (
        0 < gap < settings.max_join_gap + POINT_SPACING
        and abs(sideways_offset) < settings.same_line_distance
    )
    if not continues or kept.inverted != new.inverted:
        return None
    points = np.vstack([first.points, second.points])
    return replace(kept, points=points, sizes=np.concatenate([first.sizes, second.sizes]))
