"""Background subtraction for an image of one character, with any polarity, shading and noise."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from recognize.pipeline.localize.single_settings import DEFAULT_SETTINGS, SingleDigitSettings
from recognize.pipeline.resize import resize_image, scale_image
from recognize.pipeline.values import GreyImage

_ILLUMINATION_OFFSET = np.float32(32)  # grey levels: bounds the gain where the background is black
_NOISE_SAMPLE_SIZE = 2000  # pixels
# The weights of the whole image, its border and its corners in an estimate of the background level.
_IMAGE_WEIGHT, _BORDER_WEIGHT, _CORNER_WEIGHT = 0.4, 0.45, 0.15


def subtract_background(
    image: GreyImage, settings: SingleDigitSettings = DEFAULT_SETTINGS
) -> GreyImage:
    """Return each pixel's contrast with the background, in grey levels; all zeros if blank.

    `image` and the result are (rows, columns). The ink may be darker or lighter than the paper.
    """
    scale = min(settings.thumbnail_size / max(image.shape), 1)
    thumbnail = scale_image(image, scale)
    if _is_light_on_dark(image, thumbnail, settings):
        image, thumbnail = ~image, ~thumbnail
    # Upscaling blurs a shadow's edge, so the shadow is then widened by one thumbnail pixel.
    shadow_margin = 1 if scale < 1 else 0
    background = _estimate_background(thumbnail, settings.closing_radius, shadow_margin)
    background = resize_image(background, image.shape)
    darkness = background.astype(np.int16) - image
    noise_ceiling, noise_spread = _estimate_noise(darkness)
    ink = np.clip(darkness - max(noise_ceiling, 0), 0, 255).astype(np.uint8)
    # Noise has high peaks too, but only in isolated pixels, which a box filter suppresses.
    if ink.max() < settings.min_ink_contrast or cv2.blur(ink, (3, 3)).max() < noise_spread:
        return np.zeros_like(image)
    # Ink absorbs a fraction of the light, so contrast is proportional to the local illumination.
    illumination = background + _ILLUMINATION_OFFSET
    min_illumination = background.min() + _ILLUMINATION_OFFSET
    return np.asarray(ink * min_illumination / illumination, np.uint8)


def _is_light_on_dark(
    image: GreyImage, thumbnail: GreyImage, settings: SingleDigitSettings
) -> bool:
    """Return the polarity, assuming that most pixels are background, especially at the border."""
    median = np.asarray(cv2.medianBlur(thumbnail, 2 * max(thumbnail.shape) - 1), np.uint8)
    min_level, max_level = int(thumbnail.min()), int(thumbnail.max())
    level_range = max_level - min_level
    if cv2.absdiff(thumbnail, median).mean() <= settings.max_median_residual * level_range:
        # The median is the background. Ink skews the residuals, so use their third moment.
        residuals = image - resize_image(median, image.shape).astype(np.float32)
        return bool((residuals * residuals * residuals).sum() > 0)

    # Ink reaches the border: the image has a frame, or is a tight crop.
    background_level = thumbnail.mean()
    mid_level = (min_level + max_level) / 2
    if abs(background_level - mid_level) < settings.polarity_margin * level_range:
        # Ink covers about as much as the background, but seldom the border and the corners.
        corners = thumbnail[[0, 0, -1, -1], [0, -1, 0, -1]]
        background_level = (
            _IMAGE_WEIGHT * background_level
            + _BORDER_WEIGHT * _get_border_pixels(thumbnail).mean()
            + _CORNER_WEIGHT * corners.mean()
        )
    return bool(background_level < mid_level)


def _estimate_background(thumbnail: GreyImage, radius: int, shadow_margin: int) -> GreyImage:
    """Remove dark strokes by a morphological closing, and widen shadows by `shadow_margin`."""
    dilation_size = 2 * radius + 1
    erosion_size = 2 * (radius + shadow_margin) + 1
    dilated = cv2.dilate(thumbnail, np.ones((dilation_size, dilation_size), np.uint8))
    # Extrapolate the illumination linearly past the border, or its darker side would become ink.
    replicated = cv2.copyMakeBorder(dilated, radius, radius, radius, radius, cv2.BORDER_REPLICATE)
    reflected = cv2.copyMakeBorder(dilated, radius, radius, radius, radius, cv2.BORDER_REFLECT_101)
    extrapolated = cv2.addWeighted(replicated, 2, reflected, -1, 0)
    closed = cv2.erode(extrapolated, np.ones((erosion_size, erosion_size), np.uint8))
    return np.asarray(closed[radius:-radius, radius:-radius], np.uint8)


def _estimate_noise(darkness: NDArray[Any]) -> tuple[int, int]:
    """Return the darkness that noise alone reaches, and about one standard deviation of it."""
    # A tight crop has ink in the interior and a frame has it at the border: one sample avoids it.
    border_sample = _get_border_pixels(darkness)
    uniform_sample = darkness.ravel()[:: darkness.size // _NOISE_SAMPLE_SIZE + 1]
    estimates = []
    for sample in (border_sample, uniform_sample):
        ranks = [len(sample) // 20, len(sample) * 3 // 10]
        percentile_5, percentile_30 = np.sort(sample)[ranks].tolist()
        spread = percentile_30 - percentile_5  # 1.1 standard deviations of Gaussian noise
        estimates.append((percentile_30 + 3 * spread, spread))
    return min(estimates)


def _get_border_pixels(image: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])
