"""Resize a uint8 greyscale or colour image without aliasing."""

from collections.abc import Sequence

import cv2
import numpy as np

from recognize.pipeline.values import ImageArray

_MIN_HALVED_SIDE = 200  # pixels; `resize_image` halves an image only down to this size


def halve_image(image: ImageArray) -> ImageArray:
    """Return `image` at half its size, by averaging blocks of 2 x 2 pixels."""
    halved = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return np.asarray(halved, np.uint8)


def resize_image(image: ImageArray, shape: Sequence[int]) -> ImageArray:
    """Return `image` resized to `shape`, which is (rows, columns)."""
    height, width = shape
    # OpenCV downscales by exactly 2 ten times as fast as by an arbitrary factor.
    min_height = max(height, _MIN_HALVED_SIDE)
    min_width = max(width, _MIN_HALVED_SIDE)
    while image.shape[0] >= 2 * min_height and image.shape[1] >= 2 * min_width:
        image = halve_image(image)
    interpolation = cv2.INTER_AREA if height < image.shape[0] else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(image, (width, height), interpolation=interpolation), np.uint8)


def scale_image(image: ImageArray, scale: float) -> ImageArray:
    """Return `image` with both sides multiplied by `scale`, and at least 1 pixel long."""
    shape = [max(round(side * scale), 1) for side in image.shape[:2]]
    return resize_image(image, shape)
