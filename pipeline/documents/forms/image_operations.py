"""Image operations for alignment: contrast normalization and perspective warping."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from recognize.pipeline import geometry
from recognize.pipeline.documents.background import normalize_background
from recognize.pipeline.documents.forms.settings import ALIGNMENT_SETTINGS as SETTINGS
from recognize.pipeline.geometry import Transform
from recognize.pipeline.values import GreyImage, ImageArray

EQUALIZED_DARKNESS = 200  # of 255: the level of the darkest local print, after equalization


def compute_darkness(
    image: GreyImage, max_stroke_width: int = SETTINGS.max_stroke_width
) -> GreyImage:
    """Return the darkness, 0 to 255, of the marks narrower than `max_stroke_width` pixels."""
    denoised = cv2.GaussianBlur(image, (3, 3), 0)
    kernel_size = max_stroke_width | 1  # odd, so that the kernel is centered
    return normalize_background(
        np.asarray(denoised, np.uint8),
        kernel_shape=(kernel_size, kernel_size),
        min_background=SETTINGS.min_divisor,
    )


def equalize_local_contrast(darkness: GreyImage) -> GreyImage:
    """Scale `darkness` by its local maximum, so that print under glare is as dark as the rest."""
    window_size = 2 * SETTINGS.max_stroke_width + 1
    window_shape = window_size, window_size
    local_maximum = cv2.dilate(darkness, np.ones(window_shape, np.uint8))
    divisor = np.maximum(cv2.blur(local_maximum, window_shape), SETTINGS.min_divisor)
    return np.asarray(cv2.divide(darkness, divisor, scale=EQUALIZED_DARKNESS), np.uint8)


def compute_local_scale(point: NDArray[Any], transform: Transform) -> float:
    """Return the linear magnification of `transform` at the (x, y) `point`."""
    pixel_corners = point + np.array([[0, 0], [1, 0], [0, 1]])
    origin, right, below = geometry.transform_points(pixel_corners, transform)
    pixel_area = abs(np.linalg.det([right - origin, below - origin]))
    return float(np.sqrt(pixel_area))


def warp_image(
    image: ImageArray,
    to_image: Transform,
    shape: Sequence[int],
    fill_value: Sequence[float] = (0,),
) -> ImageArray:
    """Return an image of `shape` (rows, columns), sampled from `image`.

    `to_image` maps the output's points into `image`. Points outside it get `fill_value`, which has
    an entry per channel.
    """
    matrix = geometry.convert_to_opencv(to_image)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    warped = cv2.warpPerspective(image, matrix, shape[::-1], flags=flags, borderValue=fill_value)
    return np.asarray(warped, np.uint8)
