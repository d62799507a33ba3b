"""Encode crops and full pages as data URLs for the review page."""

import io
from base64 import b64encode
from typing import Any

import numpy as np
from PIL import Image

from recognize.pipeline.geometry import Box, enclose_boxes
from recognize.pipeline.output.drawing.primitives import scale_page
from recognize.pipeline.review.crops import convert_to_pixel_box, crop_upright_region
from recognize.pipeline.review.items import ReviewItem
from recognize.pipeline.values import Page

# A crop is scaled to fit one of these (width, height) in pixels, whichever makes it larger.
# The second keeps a long field high enough to read.
_MAX_CROP_SIZE = 420, 112
_MAX_WIDE_CROP_SIZE = 1000, 80
_CROP_MARGIN = 0.5  # on every side, in box heights
# Width added to a crop, in box heights, since a digit or sign may have been missed at either end.
_EXTRA_CROP_WIDTH = 1.5
_CELL_CROP_MARGIN = 0.2  # in box heights; a cell's box already has space around its writing
_MAX_PAGE_SIDE = 1600  # pixels
_CROP_QUALITY = 75  # WebP quality, 0 to 100
_PAGE_QUALITY = 40


def encode_crop(page: Page, item: ReviewItem, box: Box, rotation: int) -> dict[str, Any]:
    """Return the upright crop around `box` and the numbers of `item`, as JSON data.

    `width` and `height` are in pixels. `frame` is `box` in percent of the crop's size.
    """
    content_box = enclose_boxes([box, *(number.box for number in item.numbers)])
    margin = _CELL_CROP_MARGIN if item.cell else _CROP_MARGIN
    crop = crop_upright_region(page, _widen_box(content_box, rotation), rotation, margin)
    scale = max(
        _compute_fit_scale(crop, _MAX_CROP_SIZE), _compute_fit_scale(crop, _MAX_WIDE_CROP_SIZE)
    )
    crop = scale_page(crop, scale)
    height, width = crop.pixels.shape
    frame = 100 * np.divide(convert_to_pixel_box(crop, box), [width, height, width, height])
    return {
        "url": _encode_data_url(crop, _CROP_QUALITY),
        "width": width,
        "height": height,
        "frame": frame.round(1).tolist(),
    }


def encode_full_page(page: Page) -> str:
    """Return a data URL of `page`, downscaled if it is large."""
    scale = min(_MAX_PAGE_SIDE / max(page.pixels.shape), 1)
    return _encode_data_url(scale_page(page, scale), _PAGE_QUALITY)


def _widen_box(box: Box, rotation: int) -> Box:
    """Extend `box` at both ends along the writing direction."""
    x, y, width, height = box
    if rotation % 180:
        extension = int(_EXTRA_CROP_WIDTH * width)
        return x, y - extension // 2, width, height + extension
    extension = int(_EXTRA_CROP_WIDTH * height)
    return x - extension // 2, y, width + extension, height


def _compute_fit_scale(page: Page, max_size: tuple[int, int]) -> float:
    max_width, max_height = max_size
    height, width = page.pixels.shape
    return float(min(max_width / width, max_height / height))


def _encode_data_url(page: Page, quality: int) -> str:
    # WebP is half the size of JPEG, which matters with thousands of crops. Method 0 is the fastest.
    stream = io.BytesIO()
    Image.fromarray(page.image).save(stream, "webp", quality=quality, method=0)
    return f"data:image/webp;base64,{b64encode(stream.getvalue()).decode()}"
