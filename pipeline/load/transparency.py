"""Flatten a transparent image onto a background that contrasts with its ink."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from recognize.pipeline.load.bands import iterate_bands

_LEVEL_COUNT = 256
_BLACK, _WHITE = 0, 255
_OPAQUE = 255
_MIN_INK_CONTRAST = 48  # grey levels from the paper's median, above which a pixel is ink


def choose_background_level(image: Image.Image) -> int | None:
    """Return the grey level to composite `image` onto, or None if it is fully opaque."""
    alpha_histogram = _compute_alpha_histogram(image)
    if not alpha_histogram[:_OPAQUE].any():
        return None

    max_alpha = int(np.flatnonzero(alpha_histogram)[-1])
    grey_histogram = _compute_grey_histogram(image, min_alpha=max(max_alpha // 2, 1))
    visible_count = grey_histogram.sum()
    median_level = int(np.searchsorted(grey_histogram.cumsum(), visible_count / 2))
    levels = np.arange(_LEVEL_COUNT)

    is_mostly_visible = visible_count > image.width * image.height / 2
    has_ink = grey_histogram[abs(levels - median_level) > _MIN_INK_CONTRAST].any()
    if is_mostly_visible and has_ink:
        return median_level  # a written sheet with transparent margins: extend its paper

    # The visible pixels are all ink. The square root favours some contrast for every pixel over
    # high contrast for the majority.
    contrast_on_white = grey_histogram @ np.sqrt(_WHITE - levels)
    contrast_on_black = grey_histogram @ np.sqrt(levels - _BLACK)
    return _WHITE if contrast_on_white >= contrast_on_black else _BLACK


def composite_on_background(image: Image.Image, background_level: int) -> Image.Image:
    """Return `image` alpha-blended onto a uniform grey background, in RGB."""
    background = Image.new("RGB", image.size, (background_level,) * 3)
    foreground = _convert_to_rgba(image)
    background.paste(foreground, mask=foreground)
    return background


def _compute_alpha_histogram(image: Image.Image) -> NDArray[np.int64]:
    histogram = np.zeros(_LEVEL_COUNT, np.int64)
    for _, band in iterate_bands(image):
        histogram += _convert_to_rgba(band).getchannel("A").histogram()
    return histogram


def _compute_grey_histogram(image: Image.Image, min_alpha: int) -> NDArray[np.int64]:
    """Count the grey levels of the pixels whose alpha is at least `min_alpha`."""
    alpha_to_mask = [_OPAQUE if alpha >= min_alpha else 0 for alpha in range(_LEVEL_COUNT)]
    histogram = np.zeros(_LEVEL_COUNT, np.int64)
    for _, band in iterate_bands(image):
        rgba = _convert_to_rgba(band)
        mask = rgba.getchannel("A").point(alpha_to_mask)
        histogram += rgba.convert("L").histogram(mask)
    return histogram


def _convert_to_rgba(image: Image.Image) -> Image.Image:
    if image.mode == "La":  # Pillow converts premultiplied grey only to LA
        image = image.convert("LA")
    return image.convert("RGBA")
