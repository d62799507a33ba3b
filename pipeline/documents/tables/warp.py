"""The grid coordinates of a table, in which rows are horizontal and columns vertical.

A photo has perspective and its paper bends, so each coordinate gets a polynomial correction. It is
fitted to chords: pairs of points that should share that coordinate, because they lie on one rule
or are the centres of neighbouring numbers. The unit is about a page pixel.
"""

from dataclasses import dataclass, replace

import numpy as np

from recognize.pipeline import geometry
from recognize.pipeline.documents.tables.regions import Region, find_vertical_neighbours
from recognize.pipeline.documents.tables.settings import SETTINGS
from recognize.pipeline.documents.tables.strokes import StrokeMaps
from recognize.pipeline.documents.tables.writing import Writing, compute_centers

X, Y = 0, 1

# Each term is (power along the chord, power across it, prior standard deviation).
_TERMS = np.array(
    [(1, 0, 0.1), (1, 1, 0.05), (2, 0, 0.02), (2, 1, 0.01), (1, 2, 0.01), (3, 0, 0.01)]
)
_OUTLIER_SCALES = (16, 8, 4, 2, 1, 1)  # in tolerances, for each round of reweighting
_INVERSION_ITERATIONS = 10
_MAX_EXTRAPOLATION = 1.3  # radii


@dataclass(frozen=True, eq=False)
class Warp:
    center: np.ndarray  # (2,) the page point at the origin
    tilt: float  # radians, clockwise
    radius: float  # of the region, in page pixels
    coefficients: np.ndarray  # (2, terms): for x, and for y

    def to_grid(self, points: np.ndarray) -> np.ndarray:
        """Return the grid coordinates of (..., 2) page `points`."""
        levelled = self.level_points(points)
        return np.asarray(levelled + self._compute_correction(levelled))

    def to_page(self, points: np.ndarray) -> np.ndarray:
        """Invert `to_grid`, by fixed-point iteration."""
        levelled = points
        for _ in range(_INVERSION_ITERATIONS):
            levelled = points - self._compute_correction(levelled)
        rotated = geometry.transform_points(levelled, geometry.build_rotation(self.tilt))
        return np.asarray(rotated + self.center)

    def to_grid_bounds(self, boxes: np.ndarray) -> np.ndarray:
        """Return (n, 2, 2): the top left and bottom right of (n, 4) page `boxes`, in the grid."""
        centers, half_sizes = self.to_grid(compute_centers(boxes)), boxes[:, 2:] / 2
        return np.stack([centers - half_sizes, centers + half_sizes], axis=1)

    def level_points(self, points: np.ndarray) -> np.ndarray:
        return geometry.transform_points(points - self.center, geometry.build_rotation(-self.tilt))

    def compute_terms(self, levelled: np.ndarray, axis: int) -> np.ndarray:
        """Return the (..., terms) of the polynomial that corrects the coordinate `axis`."""
        relative = (levelled / self.radius).clip(-_MAX_EXTRAPOLATION, _MAX_EXTRAPOLATION)
        along, across = relative[..., 1 - axis, None], relative[..., axis, None]
        return np.asarray(self.radius * along ** _TERMS[:, 0] * across ** _TERMS[:, 1])

    def _compute_correction(self, levelled: np.ndarray) -> np.ndarray:
        corrections = [self.compute_terms(levelled, a) @ self.coefficients[a] for a in (X, Y)]
        return np.stack(corrections, axis=-1)


def fit_warp(region: Region, maps: StrokeMaps, writing: Writing, digit_height: float) -> Warp:
    """Return the warp that best straightens the strokes and the numbers of `region`."""
    low, high = region.outline.min(0), region.outline.max(0)
    radius = float((high - low).max() / 2)
    warp = Warp((low + high) / 2, writing.tilt, radius, np.zeros((2, len(_TERMS))))

    centers = compute_centers(writing.number_boxes)
    column_pairs = find_vertical_neighbours(writing)
    by_line = np.lexsort((centers[:, X], writing.number_lines))
    row_pairs = np.column_stack([by_line[:-1], by_line[1:]])
    row_pairs = row_pairs[np.diff(writing.number_lines[by_line]) == 0]
    horizontal_chords, vertical_chords = maps.stroke_chords

    coefficients = []
    for axis, stroke_chords, pairs, pair_tolerance in (
        (X, vertical_chords, column_pairs, SETTINGS.column_tolerance),
        (Y, horizontal_chords, row_pairs, SETTINGS.row_tolerance),
    ):
        middles = stroke_chords.mean(1)
        is_inside = ((middles > low - digit_height) & (middles < high + digit_height)).all(1)
        number_chords = centers[pairs[np.isin(pairs, region.numbers).all(1)]]
        chords = np.vstack([stroke_chords[is_inside], number_chords])
        counts = is_inside.sum(), len(number_chords)
        tolerances = np.repeat([SETTINGS.rule_tolerance, pair_tolerance], counts) * digit_height
        coefficients.append(_fit_correction(warp, chords, tolerances, axis))
    return replace(warp, coefficients=np.array(coefficients))


def _fit_correction(
    warp: Warp, chords: np.ndarray, tolerances: np.ndarray, axis: int
) -> np.ndarray:
    """Return the coefficients for `axis`, by iteratively reweighted ridge regression."""
    levelled = warp.level_points(chords)
    terms = warp.compute_terms(levelled, axis)
    design = (terms[:, 1] - terms[:, 0]) / tolerances[:, None]
    targets = (levelled[:, 0, axis] - levelled[:, 1, axis]) / tolerances
    prior_precision = np.diag(_TERMS[:, 2] ** -2)
    coefficients = np.zeros(len(_TERMS))
    for outlier_scale in _OUTLIER_SCALES:
        residuals = design @ coefficients - targets
        weighted = design.T / (1 + (residuals / outlier_scale) ** 2)  # Cauchy weights
        coefficients = np.linalg.solve(weighted @ design + prior_precision, weighted @ targets)
    return coefficients
