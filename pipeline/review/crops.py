"""Reload the page of a number, and crop the number from it."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import groupby
from operator import attrgetter

import numpy as np

from recognize.pipeline.geometry import Box, build_translation, transform_boxes
from recognize.pipeline.load.document import Document
from recognize.pipeline.load.reload import reload_page
from recognize.pipeline.review.corrections import Correction
from recognize.pipeline.values import Page


def convert_to_pixel_box(page: Page, box: Box) -> Box:
    """Convert `box` from the coordinates of the results to those of `page.pixels`."""
    viewer_to_pixels = np.linalg.inv(page.to_viewer)
    [pixel_box] = transform_boxes(np.array([box]), viewer_to_pixels)
    x, y, width, height = pixel_box.tolist()
    return x, y, width, height


def crop_upright_region(page: Page, box: Box, rotation: int, margin: float = 0.3) -> Page:
    """Return the region of `page` around a result's `box`, rotated upright.

    `rotation` is in degrees anticlockwise, a multiple of 90. `margin` is added on every side,
    as a fraction of the upright box's height. The crop has at least one pixel.
    """
    x, y, width, height = convert_to_pixel_box(page, box)
    upright_height = width if rotation % 180 else height
    padding = round(margin * upright_height)
    page_height, page_width = page.pixels.shape
    left = min(max(x - padding, 0), page_width - 1)
    top = min(max(y - padding, 0), page_height - 1)
    right = max(x + width + padding, left + 1)
    bottom = max(y + height + padding, top + 1)
    region = page.image[top:bottom, left:right].copy()  # a view would keep the page in memory
    crop = page.resampled(region, build_translation(left, top))
    return crop.turned(rotation // 90)


def corrected_crops(
    corrections: Iterable[Correction], margin: float = 0.3
) -> Iterator[tuple[Correction, Page]]:
    """Yield each correction that has a box, with its upright crop. Each page is loaded once.

    `margin` is a fraction of the box's height. It is added again for each character that the
    reading lacks, because the box may exclude that character too.
    """
    for correction, page in _load_pages(corrections):
        if correction.box is None:
            continue
        recognized_length = len(correction.reading or correction.text)
        missed_count = max(len(correction.text) - recognized_length, 0)
        total_margin = margin * (1 + missed_count)
        yield correction, crop_upright_region(page, correction.box, correction.turned, total_margin)


def _load_pages(corrections: Iterable[Correction]) -> Iterator[tuple[Correction, Page]]:
    """Yield each correction with its page, sorted by path and page number."""
    sorted_corrections = sorted(corrections, key=attrgetter("path", "page"))
    get_page_key = attrgetter("page", "width", "height", "digest")
    for path, file_corrections in groupby(sorted_corrections, key=attrgetter("path")):
        with closing(Document(path)) as document:
            for page_key, page_corrections in groupby(file_corrections, key=get_page_key):
                page = reload_page(document, *page_key)
                for correction in page_corrections:
                    yield correction, page
