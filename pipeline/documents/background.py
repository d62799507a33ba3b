"""Background normalization, shared by form alignment, field reading and table detection."""

import cv2
import numpy as np

from recognize.pipeline.values import GreyImage


def normalize_background(
    image: GreyImage, kernel_shape: tuple[int, int], min_background: int = 0
) -> GreyImage:
    """Return each pixel's darkness relative to its background: 0 for paper, 255 for black ink.

    The background is the morphological closing of `image`, which erases every mark that cannot
    contain a rectangle of `kernel_shape` (rows, columns). Ink absorbs a fraction of the light, so
    dividing by the background removes shadows. The divisor is at least `min_background` grey
    levels, which limits the amplification of noise in dark regions.
    """
    background = cv2.morphologyEx(image, cv2.MORPH_CLOSE, np.ones(kernel_shape, np.uint8))
    divisor = np.maximum(background, min_background)
    return np.asarray(cv2.divide(background - image, divisor, scale=255), np.uint8)
