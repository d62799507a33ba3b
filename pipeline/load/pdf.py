"""Render the pages of a PDF, including their annotations and the values of their form fields."""

import io
import math
import os
from contextlib import closing
from typing import BinaryIO

import cv2
import numpy as np
import pypdfium2 as pdfium

from recognize.pipeline.load.colour import has_colour
from recognize.pipeline.load.limits import MAX_COLOUR_PIXELS, UnreadableFileError, check_image_size
from recognize.pipeline.load.pdf_fields import FormRenderer, check_form_type
from recognize.pipeline.load.pdf_images import check_image
from recognize.pipeline.load.pdf_sizes import compute_page_sizes
from recognize.pipeline.load.pixels import build_page_from_image
from recognize.pipeline.values import ImageArray, Page

# PDFium caches everything that it reads until the file is closed. Reopening frees the cache but
# traverses the page tree again, so reopening every few pages would take quadratic time.
_REOPEN_AFTER_BYTES = 32_000_000
_TAIL_SIZE = 65536  # bytes at the end of the file that are searched for %%EOF
# PDFium rounds the bitmap's size up, and one extra pixel would resample and blur a whole scan.
_SCALE_MARGIN = 1e-6


class PdfPages:
    """The `PageSource` of a PDF. PDFium is not thread-safe: the caller must hold a lock."""

    def __init__(self, stream: io.BytesIO | io.BufferedReader) -> None:
        _check_complete(stream)
        self._stream = _CountingStream(stream)
        self._pdf = _open_pdf(self._stream)
        self._renderer = FormRenderer(self._pdf)

    def __len__(self) -> int:
        return len(self._pdf)

    def load_page(self, index: int) -> Page:
        """Return the page at `index`, counted from 0."""
        if self._stream.bytes_read > _REOPEN_AFTER_BYTES:
            self.close()
            self._pdf = _open_pdf(self._stream)
            self._renderer = FormRenderer(self._pdf)
            self._stream.bytes_read = 0
        check_form_type(self._pdf)
        with closing(self._pdf[index]) as page:
            return _render_page(page, self._renderer)

    def close(self) -> None:
        self._renderer.close()
        self._pdf.close()


class _CountingStream:
    """Wraps a stream, and counts the bytes that PDFium reads from it."""

    def __init__(self, stream: io.BytesIO | io.BufferedReader) -> None:
        self._stream = stream
        self.seek = stream.seek
        self.tell = stream.tell
        self.read = stream.read
        self.bytes_read = 0

    def readinto(self, buffer: memoryview) -> int:
        byte_count = self._stream.readinto(buffer)
        self.bytes_read += byte_count
        return byte_count


def _check_complete(stream: BinaryIO) -> None:
    """Reject a truncated file, whose missing pages PDFium may render as blank ones."""
    file_size = stream.seek(0, os.SEEK_END)
    stream.seek(max(file_size - _TAIL_SIZE, 0))
    _, end_marker, trailing_data = stream.read().rpartition(b"%%EOF")
    has_truncated_update = b" obj" in trailing_data
    if not end_marker or has_truncated_update:
        raise UnreadableFileError("cut short: the PDF has no end mark")


def _open_pdf(stream: _CountingStream) -> pdfium.PdfDocument:
    try:
        pdf = pdfium.PdfDocument(stream)
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise UnreadableFileError(
                "the PDF is encrypted: save a copy without its password"
            ) from None
        raise UnreadableFileError("damaged: the PDF has no page that can be opened") from None
    return pdf


def _render_page(page: pdfium.PdfPage, renderer: FormRenderer) -> Page:
    objects = list(page.get_objects())
    images = [item for item in objects if isinstance(item, pdfium.PdfImage)]
    for image in images:
        check_image_size(*image.get_px_size())
        check_image(image)
    nominal_size, render_size = compute_page_sizes(page, objects)
    render_width, render_height = render_size
    width_in_points, height_in_points = page.get_size()
    scale = min(render_width / width_in_points, render_height / height_in_points)
    scale *= 1 - _SCALE_MARGIN
    in_colour = math.prod(render_size) <= MAX_COLOUR_PIXELS
    pixels = _rasterize_page(page, renderer, scale, in_colour=in_colour)
    return build_page_from_image(pixels, *nominal_size)


def _rasterize_page(
    page: pdfium.PdfPage, renderer: FormRenderer, scale: float, *, in_colour: bool
) -> ImageArray:
    """Return RGB or greyscale pixels, at `scale` pixels per point."""
    # Rendering in colour and converting takes half the time of PDFium's greyscale mode.
    with closing(renderer.render(page, scale, grayscale=not in_colour)) as bitmap:
        pixels = bitmap.to_numpy()
        if not in_colour:
            return np.array(pixels.reshape(pixels.shape[:2]))
        conversion = cv2.COLOR_BGRA2RGB if has_colour(pixels) else cv2.COLOR_BGRA2GRAY
        return np.asarray(cv2.cvtColor(pixels, conversion), np.uint8)
