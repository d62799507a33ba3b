"""Cavities: background pixels that have ink on at least three sides.

With ink on all four sides a cavity is central; otherwise it is named after its open side.

    # # # #
    # e e e      e: east
    # # # #
    # c c #      c: central
    # # # #
"""

import numpy as np

from recognize.features.arrays import INK_THRESHOLD, Floats, Mask, pool_zones
from recognize.features.profiles import measure_ink_depths

CAVITY_TYPES = ("north", "south", "west", "east", "central")
CAVITY_ZONES = 5  # along each side of the glyph


def compute_cavity_maps(glyphs: Floats) -> Mask:
    """Return the (n, 5, size, size) masks of (n, size, size) glyphs, in CAVITY_TYPES order."""
    return np.stack(_compute_cavity_masks(glyphs), axis=1)


def extract_cavity_features(glyphs: Floats) -> Floats:
    """Return (n, 5 * CAVITY_ZONES**2) features: the root of each cavity's coverage of each zone."""
    coverages = [pool_zones(mask, CAVITY_ZONES) for mask in _compute_cavity_masks(glyphs)]
    # The square root gives a small loop nearly the same weight as a large one.
    return np.sqrt(np.hstack(coverages))


def _compute_cavity_masks(glyphs: Floats) -> list[Mask]:
    """Return one (n, size, size) mask for each of CAVITY_TYPES."""
    ink = glyphs > INK_THRESHOLD
    top, bottom, left, right = measure_ink_depths(ink)
    depths = np.arange(ink.shape[1], dtype=np.uint8)
    # A pixel has ink on one side when it lies deeper than that side's profile.
    # `out` keeps the memory layout of `ink`, which makes the operations below faster.
    ink_above = np.greater(depths[:, None], top[:, None], out=np.empty_like(ink))
    ink_below = np.greater(depths[::-1, None], bottom[:, None], out=np.empty_like(ink))
    ink_left = np.greater(depths, left[..., None], out=np.empty_like(ink))
    ink_right = np.greater(depths[::-1], right[..., None], out=np.empty_like(ink))
    enclosed_in_row = ink_left & ink_right & ~ink
    enclosed_in_column = ink_above & ink_below & ~ink
    return [
        enclosed_in_row & ink_below & ~ink_above,
        enclosed_in_row & ink_above & ~ink_below,
        enclosed_in_column & ink_right & ~ink_left,
        enclosed_in_column & ink_left & ~ink_right,
        enclosed_in_row & enclosed_in_column,
    ]
