"""Moment normalization: map ink of any size, position and slant to a standard glyph.

The first moments give the ink's centroid, and the second its extent and slant. Unlike a bounding
box, they are insensitive to a long thin stroke or a speck.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from recognize.features.arrays import Floats

GLYPH_SIZE = 28  # pixels
SPAN_IN_SIGMAS = 4.0  # standard deviations of the ink that the glyph's side covers
ASPECT_EXPONENT = 0.6  # 0 keeps the aspect ratio of narrow ink; 1 stretches it to a square

_GLYPH_CENTER = (GLYPH_SIZE - 1) / 2
_PIXEL_VARIANCE = 0.15  # pixels squared: the extent of a single pixel
_SLANT_DAMPING = 0.1  # keeps a tilted dash from being sheared upright
_MAX_UNFILTERED_STEP = 1.5  # pixels: sparser sampling needs a box filter, or thin strokes alias
_TYPICAL_INK_VALUE = 0.9
_WARP_FLAGS = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


def normalize_glyph(ink: NDArray[np.uint8]) -> Floats:
    """Return the (GLYPH_SIZE, GLYPH_SIZE) glyph, from 0 to 1, of a (rows, columns) ink image.

    In `ink` the background is 0. An empty or all-zero image gives an all-zero glyph.
    """
    moments = cv2.moments(ink) if ink.size else {"m00": 0.0}
    mass = moments["m00"]
    if mass == 0:
        return np.zeros((GLYPH_SIZE, GLYPH_SIZE), np.float32)
    grid = _compute_sampling_grid(
        center_x=moments["m10"] / mass,
        center_y=moments["m01"] / mass,
        variance_x=moments["mu20"] / mass,
        covariance=moments["mu11"] / mass,
        variance_y=moments["mu02"] / mass,
    )
    glyph = _sample_glyph(ink.astype(np.float32), *grid)
    return _normalize_intensity(glyph)


def normalize_glyph_stack(inks: NDArray[np.uint8]) -> Floats:
    """Return `normalize_glyph` of each of (n, rows, columns) images, with vectorized moments."""
    images = inks.astype(np.float32)
    mean_x, mean_y, mean_xx, mean_xy, mean_yy = _compute_raw_moments(images)
    grid_parameters = _compute_sampling_grid(
        center_x=mean_x,
        center_y=mean_y,
        variance_x=mean_xx - mean_x * mean_x,
        covariance=mean_xy - mean_x * mean_y,
        variance_y=mean_yy - mean_y * mean_y,
    )
    glyphs = np.empty((len(images), GLYPH_SIZE, GLYPH_SIZE), np.float32)
    for index, grid in enumerate(np.transpose(grid_parameters).tolist()):
        glyphs[index] = _sample_glyph(images[index], *grid)
    return _normalize_intensity(glyphs)


def _compute_raw_moments(images: Floats) -> NDArray[np.float64]:
    """Return (5, n): the ink-weighted means of x, y, x * x, x * y and y * y in each image.

    The sums are exact, so that they equal those of cv2.moments. OpenCV 4 samples in steps of 1/32
    pixel, where a rounding error can move a sample by a whole step.
    """
    _, row_count, column_count = images.shape
    x = np.arange(column_count, dtype=np.float32)
    y = np.arange(row_count, dtype=np.float64)
    ones_and_x = np.stack([np.ones_like(x), x], axis=1)
    row_masses, row_x_moments = (images @ ones_and_x).transpose(2, 0, 1).astype(float)
    column_masses = (np.ones(row_count, np.float32) @ images).astype(float)
    sums = (
        row_x_moments.sum(axis=1),
        row_masses @ y,
        column_masses @ x**2,
        row_x_moments @ y,
        row_masses @ y**2,
    )
    return np.asarray(sums / np.maximum(row_masses.sum(axis=1), 1))


def _compute_sampling_grid(
    center_x: Any, center_y: Any, variance_x: Any, covariance: Any, variance_y: Any
) -> tuple[Any, ...]:
    """Return (step_x, shear, left, step_y, top) from moments that are floats or (n,) arrays.

    Glyph pixel (row, column) is sampled at x = left + column * step_x + row * shear and
    y = top + row * step_y of the ink image.
    """
    variance_x = variance_x + _PIXEL_VARIANCE
    variance_y = variance_y + _PIXEL_VARIANCE
    slant = covariance / (variance_y + _SLANT_DAMPING * variance_x)
    # The standard deviations of the ink once the slant is removed.
    sigma_x = (variance_x - 2 * slant * covariance + slant * slant * variance_y) ** 0.5
    sigma_y = variance_y**0.5
    max_sigma = (sigma_x**8 + sigma_y**8) ** 0.125  # the 8-norm is a smooth maximum
    max_step = SPAN_IN_SIGMAS / GLYPH_SIZE * max_sigma
    step_x = max_step * (sigma_x / max_sigma) ** ASPECT_EXPONENT
    step_y = max_step * (sigma_y / max_sigma) ** ASPECT_EXPONENT
    shear = slant * step_y
    left = center_x - _GLYPH_CENTER * (step_x + shear)
    top = center_y - _GLYPH_CENTER * step_y
    return step_x, shear, left, step_y, top


def _sample_glyph(
    image: NDArray[Any], step_x: float, shear: float, left: float, step_y: float, top: float
) -> NDArray[Any]:
    """Resample `image` on a grid from `_compute_sampling_grid`."""
    if step_x > _MAX_UNFILTERED_STEP or step_y > _MAX_UNFILTERED_STEP:
        kernel_width = max(round(step_x), 1)
        kernel_height = max(round(step_y), 1)
        image = cv2.copyMakeBorder(
            image, kernel_height, kernel_height, kernel_width, kernel_width, cv2.BORDER_CONSTANT
        )
        image = cv2.blur(image, (kernel_width, kernel_height), borderType=cv2.BORDER_CONSTANT)
        # A kernel of even size has no central pixel, and shifts the image by half a pixel.
        left = left + kernel_width + (1 - kernel_width % 2) / 2
        top = top + kernel_height + (1 - kernel_height % 2) / 2
    glyph_to_image = np.array((step_x, shear, left, 0.0, step_y, top)).reshape(2, 3)
    return cv2.warpAffine(image, glyph_to_image, (GLYPH_SIZE, GLYPH_SIZE), flags=_WARP_FLAGS)


def _normalize_intensity(glyphs: NDArray[Any]) -> Floats:
    """Scale (..., size, size) glyphs in place, so that faint and strong ink look the same."""
    pixels = glyphs.reshape(*glyphs.shape[:-2], GLYPH_SIZE * GLYPH_SIZE)
    # sum(v * v) / sum(v) is the value of a typical ink pixel: the background has no weight in it.
    gains = _TYPICAL_INK_VALUE * pixels.sum(axis=-1) / (np.vecdot(pixels, pixels) + 1e-9)
    pixels *= gains[..., None]
    np.minimum(pixels, 1, out=pixels)
    return glyphs
