"""Array types and zone pooling, shared by the feature modules."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]

INK_THRESHOLD = 0.45  # a pixel of a normalized glyph above this value counts as ink
ZONE_SIGMA = 0.45  # standard deviation of a zone's Gaussian window, in zone widths


@cache
def compute_zone_weights(size: int, zone_count: int) -> Floats:
    """Return (zone_count, size) weights: one Gaussian window per zone, each summing to 1.

    The windows overlap, so a small shift of a stroke changes the features only slightly.
    """
    zone_width = size / zone_count
    zone_centers = (np.arange(zone_count) + 0.5) * zone_width
    pixel_centers = np.arange(size) + 0.5
    distances = (pixel_centers - zone_centers[:, None]) / zone_width
    windows = np.exp(-0.5 * (distances / ZONE_SIGMA) ** 2)
    windows[windows < 1e-6] = 0  # avoids subnormal products, which are slow
    return np.asarray(windows / windows.sum(axis=1, keepdims=True), np.float32)


def pool_zones(maps: NDArray[Any], zone_count: int) -> Floats:
    """Average (n, size, size) maps over a square grid of zones.

    Returns (n, zone_count**2) means, with the zones in row-major order.
    """
    map_count, size, _ = maps.shape
    weights = compute_zone_weights(size, zone_count)
    # The window is separable: one matrix product pools along x, and a second along y.
    by_column = maps.T.astype(np.float32, copy=False).reshape(size, size * map_count)
    pooled_along_x = (weights @ by_column).reshape(zone_count, size, map_count)
    pooled = weights @ pooled_along_x
    return pooled.T.reshape(map_count, zone_count * zone_count)
