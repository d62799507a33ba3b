"""An image with one rectangle, whose position shows whether a loader kept the geometry."""

import io

import numpy as np
from PIL import Image, ImageDraw

from recognize.pipeline.load import FileLoader

MARK_BOX = (16, 8, 48, 32)  # x, y, width, height; off centre, so that any flip moves it


def draw_marked_image(scale=1):
    """Return a light 160 x 96 image with a dark rectangle at MARK_BOX, enlarged by `scale`."""
    image = Image.new("L", (160 * scale, 96 * scale), 240)
    x, y, width, height = (side * scale for side in MARK_BOX)
    ImageDraw.Draw(image).rectangle((x, y, x + width - 1, y + height - 1), fill=20)
    return image


def encode_image(image, image_format, **options):
    stream = io.BytesIO()
    image.save(stream, image_format, **options)
    return stream.getvalue()


def load_pages(source):
    return list(FileLoader().load(source))


def find_mark_box(page):
    """Return the bounding box, in viewer pixels, of everything that differs from the paper."""
    pixels = page.pixels.astype(int)
    rows, columns = np.nonzero(abs(pixels - pixels[-1, -1]) > 100)
    x, y = columns.min(), rows.min()
    return page.viewer_box((x, y, columns.max() + 1 - x, rows.max() + 1 - y))


def assert_mark_is_loaded(source, scale=1):
    """Assert that `source` loads as `draw_marked_image(scale)`, and return its only page."""
    (page,) = load_pages(source)
    assert page.pixels.dtype == np.uint8 and page.pixels.flags.writeable
    assert (page.width, page.height) == (160 * scale, 96 * scale)
    assert find_mark_box(page) == tuple(side * scale for side in MARK_BOX)
    return page
