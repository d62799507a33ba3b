"""Profiles, the distance from each edge of a glyph to its first ink, and stroke crossings."""

import numpy as np
from numpy.typing import NDArray

from recognize.features.arrays import INK_THRESHOLD, Floats, Mask, compute_zone_weights

PROFILE_SIDES = ("top", "bottom", "left", "right")
PROFILE_ZONES = 14  # along each side
CROSSING_ZONES = 10  # along each axis


def measure_ink_depths(ink: Mask) -> list[NDArray[np.uint8]]:
    """Return, for each of PROFILE_SIDES, the (n, size) pixel counts before the first ink.

    `ink` is (n, size, size). A row or column without ink has the depth `size`.
    """
    size = ink.shape[1]
    # The first ink has the largest of these weights. A maximum is faster than an argmax.
    proximity = np.arange(size, 0, -1, dtype=np.uint8)[:, None]
    transposed = ink.swapaxes(1, 2)
    side_views = (ink, ink[:, ::-1], transposed, transposed[:, ::-1])
    return [size - (view.view(np.uint8) * proximity).max(axis=1) for view in side_views]


def compute_profiles(glyphs: Floats) -> Floats:
    """Return (n, 4, size) depths from PROFILE_SIDES, as fractions of the glyph's size.

    Top and bottom run from left to right; left and right run downwards.
    """
    depths = np.stack(measure_ink_depths(glyphs > INK_THRESHOLD), axis=1)
    return np.asarray(depths / glyphs.shape[1], np.float32)


def count_crossings(glyphs: Floats) -> Floats:
    """Return (n, 2, size): the number of strokes that each column crosses, then each row."""
    ink = glyphs > INK_THRESHOLD
    counts = []
    for view in (ink, ink.swapaxes(1, 2)):
        starts_in_ink = view[:, 0]
        enters_ink = view[:, 1:] > view[:, :-1]
        counts.append(starts_in_ink + enters_ink.view(np.uint8).sum(axis=1, dtype=np.uint8))
    return np.stack(counts, axis=1).astype(np.float32)


def extract_profile_features(glyphs: Floats) -> Floats:
    """Return (n, 4 * PROFILE_ZONES) features: the mean of each profile in each zone."""
    return _pool_curves(compute_profiles(glyphs), PROFILE_ZONES)


def extract_crossing_features(glyphs: Floats) -> Floats:
    """Return (n, 2 * CROSSING_ZONES) features: the mean crossing count in each zone."""
    return _pool_curves(count_crossings(glyphs), CROSSING_ZONES)


def _pool_curves(curves: Floats, zone_count: int) -> Floats:
    """Average (n, curves, size) values over zones, giving (n, curves * zone_count)."""
    glyph_count, curve_count, size = curves.shape
    pooled = curves.reshape(-1, size) @ compute_zone_weights(size, zone_count).T
    return pooled.reshape(glyph_count, curve_count * zone_count)
