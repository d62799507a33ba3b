"""The localizer for an image of a single digit: all its ink, less ruling, specks and a frame.

An ink image is uint8 with the background at 0. Boxes are (x, y, width, height) in pixels.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from recognize.features.normalize import GLYPH_SIZE, normalize_glyph, normalize_glyph_stack
from recognize.pipeline.localize.background import subtract_background
from recognize.pipeline.localize.single_cleanup import remove_ruling, remove_stray_components
from recognize.pipeline.localize.single_settings import DEFAULT_SETTINGS, SingleDigitSettings
from recognize.pipeline.resize import scale_image
from recognize.pipeline.values import Candidates, Floats, GreyImage, Ints, Line, Page


class SingleDigitLocalizer:
    """The localize stage of layout digit."""

    def __init__(self, settings: SingleDigitSettings = DEFAULT_SETTINGS) -> None:
        self.settings = settings

    def localize(self, page: Page) -> Candidates:
        """Return one candidate, or none if the page is blank."""
        glyphs, boxes = localize_single_digits(page.pixels[None], self.settings)
        has_ink = boxes[:, 2] > 0
        return build_isolated_candidates(glyphs[has_ink], boxes[has_ink])


def build_isolated_candidates(glyphs: Floats, boxes: Ints | None = None) -> Candidates:
    """Return a candidate, on a line of its own, for each of (n, size, size) `glyphs`.

    `boxes` is (n, 4), and defaults to the whole glyph.
    """
    glyph_count = len(glyphs)
    if boxes is None:
        boxes = np.tile(np.array([0, 0, GLYPH_SIZE, GLYPH_SIZE], np.int32), (glyph_count, 1))
    line_indices = np.arange(glyph_count, dtype=np.int32)
    spans = np.tile(np.array([0, 1], np.int32), (glyph_count, 1))
    lines = tuple(map(Line, boxes[:, None]))
    return Candidates(glyphs, boxes, line_indices, spans, lines)


def localize_single_digits(
    images: GreyImage, settings: SingleDigitSettings = DEFAULT_SETTINGS
) -> tuple[Floats, Ints]:
    """Return the (n, size, size) glyphs and (n, 4) boxes of (n, rows, columns) images.

    Both are all zeros for a blank image.
    """
    glyphs = np.zeros((len(images), GLYPH_SIZE, GLYPH_SIZE), np.float32)
    inks, boxes, is_clean = _detect_clean_crops(images, settings)
    if is_clean.any():
        glyphs[is_clean] = normalize_glyph_stack(inks[is_clean])
    for index in np.flatnonzero(~is_clean):
        ink, boxes[index] = isolate_digit(images[index], settings)
        glyphs[index] = normalize_glyph(ink)
    return glyphs, boxes


def crop_digit_inks(
    images: GreyImage, settings: SingleDigitSettings = DEFAULT_SETTINGS
) -> list[GreyImage]:
    """Return the digit's cropped ink, not normalized, for each of (n, rows, columns) images."""
    inks, boxes, is_clean = _detect_clean_crops(images, settings)
    crops = []
    for index, (x, y, width, height) in enumerate(boxes.tolist()):
        if is_clean[index]:
            crop = inks[index, y : y + height, x : x + width]
        else:
            crop, _ = isolate_digit(images[index], settings)
        crops.append(crop)
    return crops


def isolate_digit(
    image: GreyImage, settings: SingleDigitSettings = DEFAULT_SETTINGS
) -> tuple[GreyImage, Ints]:
    """Return the digit's cropped ink, and its box in `image`. Both are empty if there is none."""
    downscale_factor = max(image.shape) // settings.working_size
    downscale_factor = max(min(downscale_factor, *image.shape), 1)  # at least one pixel remains
    ink = subtract_background(scale_image(image, 1 / downscale_factor), settings)
    ink = remove_ruling(ink, settings)
    ink = remove_stray_components(ink, settings)
    box = cv2.boundingRect(ink)
    x, y, width, height = box
    return ink[y : y + height, x : x + width], np.array(box, np.int32) * downscale_factor


def _detect_clean_crops(
    images: GreyImage, settings: SingleDigitSettings
) -> tuple[GreyImage, Ints, NDArray[np.bool_]]:
    """Return the inks and boxes of a stack, and the (n,) mask of those that are valid.

    This is the vectorized path for the images of data sets: one patch of ink on a perfectly
    uniform background, from which `isolate_digit` would remove nothing.
    """
    image_size = max(images.shape[1:])
    if image_size > settings.max_clean_crop_size:
        return images, np.zeros((len(images), 4), np.int32), np.zeros(len(images), bool)
    background = images[:, :1, :1]
    inks = np.maximum(images, background) - np.minimum(images, background)
    fortran_inks = np.asfortranarray(inks)  # the reductions then run along the long image axis
    column_maxima = fortran_inks.max(axis=1)
    row_maxima = fortran_inks.max(axis=2)
    peaks = row_maxima.max(axis=1, keepdims=True)
    is_clean = peaks[:, 0] >= settings.min_ink_contrast

    starts, lengths = [], []
    for projection in (column_maxima, row_maxima):
        has_ink = projection > 0
        start = has_ink.argmax(axis=1)
        stop = has_ink.shape[1] - has_ink[:, ::-1].argmax(axis=1)
        length = stop - start
        # The ink has no gap: only its two anti-aliased ends may be faint.
        solid_count = (projection > settings.binarization_level * peaks).sum(axis=1)
        is_clean &= solid_count >= length - 2
        starts.append(start)
        lengths.append(length)

    border_maxima = np.hstack([column_maxima[:, [0, -1]], row_maxima[:, [0, -1]]])
    is_clean &= np.count_nonzero(border_maxima, axis=1) <= 1  # a frame touches several sides
    is_clean &= np.maximum(*lengths) > settings.compute_min_blob_size(image_size)
    boxes = np.stack(starts + lengths, axis=1).astype(np.int32)
    return inks, boxes, is_clean
