"""Labelled digits that need no data set."""

from functools import cache

import cv2
import numpy as np

from recognize.pipeline.training.glyphs import drawn_digits
from recognize.pipeline.training.rows import augment_glyph

IMAGE_SIZE = 52  # pixels
MARGIN = 2
DRAWN_DIGIT_HEIGHT = 44  # about that of `drawn_digits`; a smaller image is downscaled


@cache
def make_digit_stack(count, seed=0):
    """Return (count, 52, 52) uint8 images, with high ink on a background of 0, and their labels."""
    rng = np.random.default_rng(seed)
    digits = drawn_digits()
    indices = np.resize(rng.permutation(len(digits)), count)
    images = np.zeros((count, IMAGE_SIZE, IMAGE_SIZE), np.uint8)
    for image, index in zip(images, indices, strict=True):
        ink = augment_glyph(digits.inks[index], rng)
        scale = min((IMAGE_SIZE - 2 * MARGIN) / max(ink.shape), 1)
        ink = cv2.resize(ink, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        height, width = ink.shape
        image[MARGIN : MARGIN + height, MARGIN : MARGIN + width] = ink
    return images, digits.labels[indices]


def make_digit_image(digit, height=60):
    """Return a tight crop of `digit`, `height` pixels high, with high ink on a background of 0."""
    digits = drawn_digits()
    ink = digits.inks[np.flatnonzero(digits.labels == digit)[1]]
    width = max(round(ink.shape[1] * height / len(ink)), 1)
    interpolation = cv2.INTER_AREA if height < DRAWN_DIGIT_HEIGHT else cv2.INTER_LINEAR
    return cv2.resize(ink, (width, height), interpolation=interpolation)
