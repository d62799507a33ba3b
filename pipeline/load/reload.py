"""Recover the page image of a result: reload its file, or decode a stored JPEG preview."""

import io
from base64 import b64decode, b64encode
from math import ceil

import numpy as np
from PIL import Image

from recognize.pipeline.errors import InputError
from recognize.pipeline.load.digest import is_same_scan
from recognize.pipeline.load.document import Document
from recognize.pipeline.load.pixels import build_page_from_image
from recognize.pipeline.results import PageResult
from recognize.pipeline.values import Page

MAX_PREVIEW_PAGES = 5  # per result
_MAX_PREVIEW_SIDE = 900  # pixels
_PREVIEW_JPEG_QUALITY = 60


def reload_page(
    document: Document, number: int, width: int, height: int, digest: str | None
) -> Page:
    """Load a page that was read before. Raise InputError if its `digest` or its size differs."""
    if not is_same_scan(digest, document.digest):
        raise InputError(document.name, "changed since it was read: its digest differs")
    if not 1 <= number <= document.page_count:
        raise InputError(document.name, f"changed since it was read: it has no page {number}")
    page = document.load_page(number)
    if (page.width, page.height) != (width, height):
        sizes = f"{width} x {height} pixels and is now {page.width} x {page.height}"
        raise InputError(document.name, f"changed since it was read: it was {sizes}")
    return page


def encode_preview(page: Page) -> str:
    """Return a downscaled JPEG of `page` in Base64, so that a result stays JSON-serializable."""
    image = Image.fromarray(page.image)
    reduction_factor = ceil(max(image.size) / _MAX_PREVIEW_SIDE)
    stream = io.BytesIO()
    image.reduce(reduction_factor).save(stream, "jpeg", quality=_PREVIEW_JPEG_QUALITY)
    return b64encode(stream.getvalue()).decode()


def decode_preview(preview: str, result: PageResult) -> Page:
    """Return the page that `encode_preview` stored, in the coordinates of `result`."""
    image = Image.open(io.BytesIO(b64decode(preview)))
    return build_page_from_image(np.asarray(image), result.width, result.height)
