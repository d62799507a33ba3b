"""Estimate the displacement of each part of a curled or folded page, relative to a flat page.

Block matching correlates each tile of the reference with the scan at every small shift. One tile is
ambiguous, since a rule matches anywhere along itself and a table row matches the next row. So each
tile weights its shifts by a Gaussian prior around the current flow, and the updates are smoothed
over neighbouring tiles. Each iteration narrows both the prior and the smoothing.

A flow has the shape (rows, columns, 2): the (x, y) shift at the center of each tile, in pixels.
"""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from recognize.pipeline import geometry
from recognize.pipeline.documents.forms.homography import PIXEL_CENTER, Matches
from recognize.pipeline.documents.forms.settings import ALIGNMENT_SETTINGS as SETTINGS
from recognize.pipeline.documents.forms.settings import SearchLevel
from recognize.pipeline.geometry import Transform
from recognize.pipeline.resize import scale_image
from recognize.pipeline.values import Floats, GreyImage

Mask = NDArray[np.bool_]

FLOW_STRIDE = SETTINGS.fine_search.tile_stride  # pixels per entry, in this module's functions
DARK_PRINT_PERCENTILE = 99.5  # of an image's darkness
MIN_PRIOR = 1e-9  # keeps a tile's weights from summing to 0
_ONE_TILE_BORDER = ((1, 1), (1, 1), (0, 0))  # `np.pad` widths for a flow


class BlockMatcher:
    """Matches the reference's printed tiles against scans, at one search level."""

    def __init__(self, reference: GreyImage, level: SearchLevel, mask: Mask | None = None) -> None:
        """Select the tiles that hold print and, if `mask` is given, are centered in it.

        `reference` is a darkness image whose sides are multiples of `level.tile_stride`.
        """
        self._level = level
        tiles = self._extract_windows(reference, margin=0)
        self._grid_shape: tuple[int, int] = tiles.shape[:2]
        print_darkness = np.percentile(reference, DARK_PRINT_PERCENTILE)
        is_used = tiles.std(axis=(2, 3)) > SETTINGS.min_tile_contrast * print_darkness
        if mask is not None:
            centers = slice(level.tile_stride // 2, None, level.tile_stride)
            is_used &= mask[centers, centers]
        self._tile_indices = np.nonzero(is_used)
        self._tiles = tiles[self._tile_indices]

    def estimate_flow(self, scan: GreyImage) -> Floats:
        """Return the flow from the reference to `scan`, which is warped to the reference."""
        return self._solve_flow(self._correlate_tiles(scan))

    def find_matches(self, scan: GreyImage) -> Matches:
        """Return the centers of the matched tiles, and their positions in the warped `scan`."""
        max_shift = self._level.max_shift
        correlations = self._correlate_tiles(scan)
        shifts = self._solve_flow(correlations)[self._tile_indices]
        shift_offsets = shifts.clip(-max_shift, max_shift) + max_shift
        x_indices, y_indices = np.rint(shift_offsets / self._level.downscale).astype(int).T
        tile_correlations = correlations[np.arange(len(shifts)), y_indices, x_indices]
        is_match = tile_correlations > SETTINGS.min_tile_correlation
        all_centers = _compute_tile_centers(*self._grid_shape, stride=self._level.tile_stride)
        centers = all_centers[self._tile_indices]
        return centers[is_match], (centers + shifts)[is_match]

    def _correlate_tiles(self, scan: GreyImage) -> Floats:
        """Return (tiles, y shifts, x shifts) correlations, from 0 to 1."""
        windows = self._extract_windows(scan, margin=self._level.max_shift)[self._tile_indices]
        correlations = [
            cv2.matchTemplate(window, tile, cv2.TM_CCOEFF_NORMED)
            for window, tile in zip(windows, self._tiles, strict=True)
        ]
        shift_count = 2 * self._level.max_shift // self._level.downscale + 1
        return np.array(correlations, np.float32).reshape(-1, shift_count, shift_count).clip(0)

    def _solve_flow(self, correlations: Floats) -> Floats:
        """Return a smooth flow that agrees with the tiles' `correlations`."""
        level = self._level
        likelihoods = np.exp(SETTINGS.likelihood_sharpness * correlations)
        match_quality = correlations.max(axis=(1, 2))[:, None] ** 2
        # The prior narrows from most of the search radius to about one step between shifts.
        first_sigma = 2 / 3 * level.max_shift
        last_sigma = 1.5 * level.downscale
        prior_sigmas = np.geomspace(first_sigma, last_sigma, SETTINGS.flow_iterations).tolist()
        smoothing_sigmas = np.geomspace(*level.smoothing_sigmas, SETTINGS.flow_iterations).tolist()

        flow = np.zeros((*self._grid_shape, 2), np.float32)
        for prior_sigma, smoothing_sigma in zip(prior_sigmas, smoothing_sigmas, strict=True):
            tile_updates, certainty = self._estimate_updates(
                likelihoods, flow[self._tile_indices], prior_sigma
            )
            updates = np.zeros_like(flow)
            updates[self._tile_indices] = tile_updates
            weights = np.zeros_like(flow)
            weights[self._tile_indices] = certainty * match_quality
            flow += _smooth_updates(updates, weights, smoothing_sigma)
        return flow

    def _estimate_updates(
        self, likelihoods: Floats, current_shifts: Floats, prior_sigma: float
    ) -> tuple[Floats, Floats]:
        """Return each tile's posterior mean update, and its certainty from 0 to 1.

        Both are (tiles, 2): a tile that holds one horizontal rule is certain only of its y shift.
        """
        max_shift = self._level.max_shift
        step = self._level.downscale
        shifts = np.arange(-max_shift, max_shift + 1, step, dtype=np.float32)
        updates = shifts - current_shifts[:, :, None]  # (tiles, 2, shifts)
        prior = np.exp(-0.5 * (updates / prior_sigma) ** 2) + MIN_PRIOR
        # Marginalize each axis over the prior of the other.
        x_likelihoods = prior[:, 1, None] @ likelihoods
        y_likelihoods = prior[:, 0, None] @ likelihoods.mT
        posterior = prior * np.hstack([x_likelihoods, y_likelihoods])
        mean_update, posterior_variance = _compute_moments(updates, posterior)
        _, prior_variance = _compute_moments(updates, prior)
        posterior_precision = 1 / (1 + posterior_variance / step**2)
        prior_precision = 1 / (1 + prior_variance / step**2)
        return mean_update, (posterior_precision - prior_precision).clip(0)

    def _extract_windows(self, image: GreyImage, margin: int) -> GreyImage:
        """Return (rows, columns, size, size) downscaled tiles, each extended by `margin` pixels."""
        downscale = self._level.downscale
        stride = self._level.tile_stride // downscale
        window_size = stride * 3 // 2 + 2 * margin // downscale
        padded = np.pad(scale_image(image, 1 / downscale), (window_size - stride) // 2)
        return sliding_window_view(padded, (window_size, window_size))[::stride, ::stride]


def fit_flow(points: Floats, targets: NDArray[Any], shape: Sequence[int]) -> Floats:
    """Return a smooth flow over an image of `shape` that maps (n, 2) `points` near `targets`.

    The method is kernel ridge regression, reweighted so that outliers lose influence with each
    iteration. The flow is 0 if there are no points.
    """
    all_shifts = targets - points
    plausible = np.flatnonzero(np.linalg.norm(all_shifts, axis=1) < SETTINGS.max_fold_shift)
    sampled = plausible[:: len(plausible) // SETTINGS.max_regression_matches + 1]
    points = points[sampled]
    shifts = all_shifts[sampled]

    weights = np.ones(len(sampled))
    kernel = _compute_kernel(points, points)
    tolerances = np.geomspace(
        SETTINGS.wide_search.max_shift, SETTINGS.fine_search.max_shift, SETTINGS.flow_iterations
    )
    for tolerance in tolerances:
        coefficients = np.linalg.solve(kernel + np.diag(SETTINGS.kernel_ridge / weights), shifts)
        residuals = np.linalg.norm(kernel @ coefficients - shifts, axis=1)
        weights = 1 / (1 + (residuals / tolerance) ** 2) ** 2  # Geman-McClure
    centers = _compute_tile_centers(shape[0] // FLOW_STRIDE, shape[1] // FLOW_STRIDE)
    return np.asarray(_compute_kernel(centers, points) @ coefficients, np.float32)


def dewarp_scan(scan: GreyImage, to_scan: Transform, flow: Floats) -> GreyImage:
    """Return `scan` warped to the reference, whose points map to it by `flow`, then `to_scan`."""
    displaced_centers = _compute_tile_centers(*flow.shape[:2]) + flow
    mesh = geometry.transform_points(displaced_centers, to_scan) - PIXEL_CENTER
    # Extrapolate by one tile, because `cv2.resize` is constant beyond the outermost centers.
    mesh = np.pad(mesh, _ONE_TILE_BORDER, "reflect", reflect_type="odd").astype(np.float32)
    interior = slice(FLOW_STRIDE, -FLOW_STRIDE)
    x_map, y_map = (
        cv2.resize(coordinates, None, fx=FLOW_STRIDE, fy=FLOW_STRIDE)[interior, interior]
        for coordinates in cv2.split(mesh)
    )
    return np.asarray(cv2.remap(scan, x_map, y_map, cv2.INTER_LINEAR), np.uint8)


def sample_flow(points: NDArray[Any], flow: Floats) -> Floats:
    """Return the (n, 2) interpolated shifts at (n, 2) `points` of the reference."""
    if not len(points):
        return np.empty((0, 2), np.float32)
    positions = (points[None] / FLOW_STRIDE - PIXEL_CENTER).astype(np.float32)
    shifts = cv2.remap(flow, positions, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(shifts[0], np.float32)


def smooth_flow(flow: Floats) -> Floats:
    """Return `flow` after a Gaussian blur."""
    sigma = SETTINGS.retry_smoothing_sigma
    smoothed = cv2.GaussianBlur(flow, (0, 0), sigma, borderType=cv2.BORDER_REPLICATE)
    return np.asarray(smoothed, np.float32)


def has_discontinuity(flow: Floats, mask: Mask) -> bool:
    """Return whether `flow` has a step, such as a skipped row, in the tiles that overlap `mask`.

    A step has large first and second derivatives. A crease has only a large second derivative, and
    a tilted part of the page only a large first derivative.
    """
    row_count, column_count = flow.shape[:2]
    in_mask = mask.reshape(row_count, FLOW_STRIDE, column_count, FLOW_STRIDE).any(axis=(1, 3))
    padded = np.pad(flow, _ONE_TILE_BORDER, "edge")
    above_and_left = np.array([padded[:-2, 1:-1], padded[1:-1, :-2]])
    below_and_right = np.array([padded[2:, 1:-1], padded[1:-1, 2:]])
    to_previous = above_and_left[:, in_mask] - flow[in_mask]
    to_next = below_and_right[:, in_mask] - flow[in_mask]
    gradient = np.abs(to_next - to_previous) / 2
    curvature = np.abs(to_next + to_previous)
    limit = SETTINGS.max_flow_gradient
    return bool((gradient > limit).any() and (curvature > limit).any())


def _compute_tile_centers(row_count: int, column_count: int, stride: int = FLOW_STRIDE) -> Floats:
    """Return (rows, columns, 2) points, in pixels."""
    indices = np.stack(np.meshgrid(np.arange(column_count), np.arange(row_count)), axis=-1)
    return np.asarray((indices + 0.5) * stride, np.float32)


def _compute_kernel(points: Floats, samples: Floats) -> Floats:
    """Return the (..., n) Gaussian kernel between (..., 2) `points` and (n, 2) `samples`."""
    x_offsets = points[..., 0, None] - samples[:, 0]
    y_offsets = points[..., 1, None] - samples[:, 1]
    squared_distances = x_offsets**2 + y_offsets**2
    return np.asarray(np.exp(-0.5 * squared_distances / SETTINGS.kernel_sigma**2), np.float32)


def _compute_moments(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return the weighted mean and variance along the last axis."""
    total_weight = weights.sum(axis=-1)
    mean = np.vecdot(values, weights) / total_weight
    variance = np.vecdot(values**2, weights) / total_weight - mean**2
    return mean, variance


def _smooth_updates(updates: Floats, weights: Floats, sigma: float) -> Floats:
    """Return the weighted local mean of `updates`. It tends to 0 where the weights are small."""
    weighted_sum, total_weight = (
        cv2.GaussianBlur(array, (0, 0), sigma, borderType=cv2.BORDER_CONSTANT)
        for array in (updates * weights, weights)
    )
    damping = SETTINGS.update_damping / sigma**2
    return np.asarray(weighted_sum / (total_weight + damping), np.float32)
