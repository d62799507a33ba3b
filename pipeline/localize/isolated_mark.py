"""One mark on clean paper. With nothing beside it, the detector cannot tell a 1 from a rule."""

from typing import NamedTuple

import cv2
import numpy as np

from recognize.pipeline.localize.background import subtract_background
from recognize.pipeline.localize.centerlines import Centerline
from recognize.pipeline.localize.settings import LocalizerSettings
from recognize.pipeline.localize.single import isolate_digit
from recognize.pipeline.resize import scale_image
from recognize.pipeline.values import CROP_DIGIT_HEIGHT, ImageArray, Page

_MAX_WORKING_SIDE = 1000  # pixels; a larger page is reduced
_MIN_HEIGHT = 8  # pixels
_MAX_ASPECT_RATIO = 2  # width over height
_MAX_PAPER_INK_FRACTION = 0.25  # with more ink, an image's median is no longer its paper
_POINT_COUNT = 5
_THICKENED_WIDTH = 1.5  # pixels of the line crop


class IsolatedMark(NamedTuple):
    centerline: Centerline
    image: ImageArray  # the page to read it from


def find_isolated_mark(page: Page, settings: LocalizerSettings) -> IsolatedMark | None:
    """Return the page's heaviest mark, if that holds nearly all of its ink."""
    pixels = page.pixels
    reduction = max(min(-(-max(pixels.shape) // _MAX_WORKING_SIDE), *pixels.shape), 1)
    reduced = scale_image(pixels, 1 / reduction)
    mark, box = isolate_digit(reduced)
    x, y, width, height = (box * reduction).tolist()
    if height < max(_MIN_HEIGHT, width / _MAX_ASPECT_RATIO):
        return None
    ink, threshold = subtract_background(reduced), mark.max() // 2
    is_ink = ink > threshold
    if (mark > threshold).sum() < settings.min_isolated_ink_fraction * is_ink.sum():
        return None
    center_y = y + height / 2
    paper = float(np.median(reduced[ink <= np.median(ink) / 2]))
    centerline = Centerline(
        points=np.linspace((x - 1, center_y), (x + width + 1, center_y), _POINT_COUNT),
        sizes=np.full(_POINT_COUNT, float(height)),
        inverted=bool(reduced[is_ink].mean() > paper),
        score=settings.isolated_mark_score,
        paper=paper if is_ink.mean() > _MAX_PAPER_INK_FRACTION else None,
    )
    solid = np.pad((mark > threshold).view(np.uint8), 1)
    stroke_width = 2 * reduction * float(cv2.distanceTransform(solid, cv2.DIST_L2, 3).max())
    return IsolatedMark(centerline, _thicken_hairlines(page.image, centerline, stroke_width))


def _thicken_hairlines(
    image: ImageArray, centerline: Centerline, stroke_width: float
) -> ImageArray:
    """A large digit's strokes may be thinner than a pixel of its crop, and then pass for rules."""
    crop_pixel = centerline.size / CROP_DIGIT_HEIGHT
    if stroke_width >= crop_pixel:
        return image
    kernel_size = int(_THICKENED_WIDTH * crop_pixel - stroke_width) | 1
    grow_ink = cv2.dilate if centerline.inverted else cv2.erode
    return np.asarray(grow_ink(image, np.ones((kernel_size, kernel_size), np.uint8)), np.uint8)
