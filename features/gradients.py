"""Gradient features: the magnitude of the stroke edges in each of eight directions, per zone."""

from collections.abc import Iterator

import numpy as np

from recognize.features.arrays import Floats, pool_zones

# The direction in which the ink value increases. North is up.
GRADIENT_DIRECTIONS = (
    "east",
    "south-east",
    "south",
    "south-west",
    "west",
    "north-west",
    "north",
    "north-east",
)
GRADIENT_ZONES = 7  # along each side of the glyph


def compute_gradient_maps(glyphs: Floats) -> Floats:
    """Return the (n, 8, size, size) magnitudes of (n, size, size) glyphs.

    Each Sobel gradient is decomposed into its two nearest GRADIENT_DIRECTIONS.
    """
    return np.stack(list(_iterate_direction_maps(glyphs)), axis=1)


def extract_gradient_features(glyphs: Floats, zone_count: int = GRADIENT_ZONES) -> Floats:
    """Return (n, 8 * zone_count**2) features: the root of each direction's mean in each zone."""
    means = [pool_zones(magnitudes, zone_count) for magnitudes in _iterate_direction_maps(glyphs)]
    # The square root compresses the range of edge strengths, so the classes separate better.
    return np.sqrt(np.hstack(means))


def _iterate_direction_maps(glyphs: Floats) -> Iterator[Floats]:
    """Yield one (n, size, size) map per direction, so that it is pooled while still in cache."""
    east, south = _compute_sobel_gradients(glyphs)
    west, north = -east, -south
    zeros = np.zeros_like(east)  # np.maximum is faster with an array than with a scalar
    components = [np.maximum(signed, zeros, out=signed) for signed in (east, south, west, north)]
    next_components = [*components[1:], components[0]]
    # The minimum of two adjacent components is the diagonal part; the remainder stays on its axis.
    previous_diagonal = np.minimum(components[-1], components[0])
    for component, next_component in zip(components, next_components, strict=True):
        next_diagonal = np.minimum(component, next_component)
        yield component - previous_diagonal - next_diagonal
        yield next_diagonal * np.float32(2**0.5)
        previous_diagonal = next_diagonal


def _compute_sobel_gradients(glyphs: Floats) -> tuple[Floats, Floats]:
    """Return the eastward and southward 3 x 3 Sobel responses of the whole stack, zero-padded."""
    glyph_count, row_count, column_count = glyphs.shape
    padded = np.zeros_like(glyphs, shape=(glyph_count, row_count + 2, column_count + 2))
    padded[:, 1:-1, 1:-1] = glyphs
    # Both kernels are combinations of the diagonal differences of 2 x 2 block sums.
    pair_sums = padded[:, 1:] + padded[:, :-1]
    block_sums = pair_sums[:, :, 1:] + pair_sums[:, :, :-1]
    south_east = block_sums[:, 1:, 1:] - block_sums[:, :-1, :-1]
    north_east = block_sums[:, :-1, 1:] - block_sums[:, 1:, :-1]
    return south_east + north_east, south_east - north_east
