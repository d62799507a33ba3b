"""Choose the pixel size of a PDF page. Every scale here is in pixels per point (1/72 inch)."""

import math
from collections.abc import Sequence

import pypdfium2 as pdfium

from recognize.pipeline.load.limits import MAX_PIXELS

Size = tuple[int, int]  # width and height, in pixels

_VECTOR_SCALE = 200 / 72  # for text, drawings and annotations
_MIN_EM_SIZE = 17  # pixels, giving digits about 12 high; smaller text raises the render scale
_MAX_TEXT_SCALE = 400 / 72
_MIN_SCAN_AREA_FRACTION = 0.02  # of the page; a smaller image is a logo, and sets no resolution
_BASE_PIXEL_BUDGET = 64_000_000  # A0 at 200 dpi; only a page with larger images gets more
_MAX_NOMINAL_VECTOR_SIDE = 3500  # pixels


def compute_page_sizes(
    page: pdfium.PdfPage, objects: Sequence[pdfium.PdfObject]
) -> tuple[Size, Size]:
    """Return the nominal size and the render size of `page`, which consists of `objects`.

    Boxes in stored results and templates refer to the nominal size, so its rule must never change.
    """
    size_in_points = page.get_size()
    page_area = math.prod(size_in_points)
    images = [item for item in objects if isinstance(item, pdfium.PdfImage)]
    scan_scale = max((_compute_scan_scale(image, page_area) for image in images), default=0.0)
    has_vector_content = len(images) < len(objects) or pdfium.raw.FPDFPage_GetAnnotCount(page)

    nominal_scale = render_scale = scan_scale
    if not scan_scale or has_vector_content:
        vector_scale = min(_VECTOR_SCALE, _MAX_NOMINAL_VECTOR_SIDE / max(size_in_points))
        nominal_scale = max(scan_scale, vector_scale)
        render_scale = max(scan_scale, _VECTOR_SCALE, *map(_compute_text_scale, objects))

    # Without a budget, a large photo placed in a small frame would make the whole page enormous.
    image_pixel_count = sum(math.prod(image.get_px_size()) for image in images)
    pixel_budget = min(max(_BASE_PIXEL_BUDGET, 2 * image_pixel_count), MAX_PIXELS)
    render_scale = min(render_scale, math.sqrt(pixel_budget / page_area))

    render_size = _convert_to_pixels(size_in_points, render_scale)
    nominal_size = _convert_to_pixels(size_in_points, nominal_scale)
    if math.prod(nominal_size) > MAX_PIXELS:
        nominal_size = render_size
    return nominal_size, render_size


def _convert_to_pixels(size_in_points: tuple[float, float], scale: float) -> Size:
    width, height = size_in_points
    return max(round(width * scale), 1), max(round(height * scale), 1)


def _compute_scan_scale(image: pdfium.PdfImage, page_area: float) -> float:
    """Return the resolution of `image` on the page, or 0 if it is too small to be a scan."""
    column_count, row_count = image.get_px_size()
    width, height = _measure_unit_square(image)
    if width * height < _MIN_SCAN_AREA_FRACTION * page_area:
        return 0.0
    return float(max(column_count / width, row_count / height))


def _compute_text_scale(item: pdfium.PdfObject) -> float:
    """Return the scale that makes a text object legible, or 0 if `item` is not visible text."""
    if not isinstance(item, pdfium.PdfTextObj):
        return 0.0
    render_mode = pdfium.raw.FPDFTextObj_GetTextRenderMode(item)
    if render_mode == pdfium.raw.FPDF_TEXTRENDERMODE_INVISIBLE:  # the OCR layer of a scan
        return 0.0
    _, unit_height = _measure_unit_square(item)
    em_size = abs(item.get_font_size()) * unit_height
    return float(min(_MIN_EM_SIZE / em_size, _MAX_TEXT_SCALE)) if em_size else 0.0


def _measure_unit_square(item: pdfium.PdfObject) -> tuple[float, float]:
    """Return the width and height on the page, in points, of the object's own unit square."""
    matrix = item.get_matrix()
    container = item.container
    while container is not None:
        matrix = matrix.multiply(container.get_matrix())
        container = container.container
    return math.hypot(matrix.a, matrix.b), math.hypot(matrix.c, matrix.d)
