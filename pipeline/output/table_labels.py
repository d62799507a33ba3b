"""Crop the headings and row labels of found tables from their scans, since words are not read."""

import io
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

import numpy as np
from PIL import Image

from recognize.pipeline.errors import InputError
from recognize.pipeline.geometry import Box, transform_boxes
from recognize.pipeline.load.digest import find_scan
from recognize.pipeline.load.document import Document
from recognize.pipeline.load.reload import reload_page
from recognize.pipeline.output.tabular import TableGrid, group_numbers_by_cell
from recognize.pipeline.results import Cell, PageResult
from recognize.pipeline.values import Page

# Per workbook. Each page is loaded again, and the images stay in memory until the file is saved.
MAX_LABELLED_PAGES = 500
MAX_LABEL_IMAGES = 5000
OVERSAMPLING = 2  # stored pixels per displayed pixel, for zooming and for dense screens

_DISPLAYED_ROW_HEIGHT = 30  # pixels, for the table's median row
_MAX_DISPLAYED_SIZE = 260, 120  # pixels
_JPEG_QUALITY = 70
_RULE_INSET = 0.12  # of a cell's shorter side: the border that is ignored in the search for ink
_MIN_INK_CONTRAST = 48  # grey levels from the cell's median
_MIN_INK_FRACTION = 0.004


@dataclass(frozen=True)
class LabelImage:
    """A cell's crop as a JPEG, and the size in pixels at which to display it."""

    jpeg: bytes
    width: float
    height: float


@dataclass(frozen=True)
class PageLabels:
    """The images of one page's label cells, and a `note` for the user if any are left out."""

    images: dict[Cell, LabelImage] = field(default_factory=dict)
    note: str | None = None


class LabelCropper:
    """Crops the labels of successive pages, until the workbook has reached one of its limits."""

    def __init__(self, search_directories: Sequence[Path]) -> None:
        """A relative `PageResult.file` is looked up in each of `search_directories`."""
        self._search_directories = search_directories
        self._page_count = 0
        self._image_count = 0
        self._is_full = False

    def crop_labels(self, result: PageResult) -> PageLabels:
        """Return the labels of `result`. A scan that is missing or has changed gives a note."""
        label_cells = [] if self._is_full else list(_generate_label_cells(result))
        if not label_cells:
            return PageLabels()
        self._page_count += 1
        if self._page_count > MAX_LABELLED_PAGES:
            return self._stop_at_limit({}, f"{MAX_LABELLED_PAGES:,} pages")
        try:
            page = self._load_scan(result)
        except InputError as error:
            return PageLabels(note=f"No images of headings. The scan: {error.cause}.")

        images: dict[Cell, LabelImage] = {}
        for cell, box, scale in label_cells:
            crop = _crop_upright(page, box, result.turned)
            if not _has_ink(crop):
                continue
            if self._image_count == MAX_LABEL_IMAGES:
                return self._stop_at_limit(images, f"{MAX_LABEL_IMAGES:,} images")
            width, height = _get_upright_size(box, result.turned)
            images[cell] = _encode_label(crop, scale * width, scale * height)
            self._image_count += 1
        return PageLabels(images)

    def _stop_at_limit(self, images: dict[Cell, LabelImage], limit: str) -> PageLabels:
        self._is_full = True
        return PageLabels(images, f"Images of headings end on this page: the limit is {limit}.")

    def _load_scan(self, result: PageResult) -> Page:
        candidates = [directory / result.file for directory in self._search_directories]
        path = find_scan(candidates, result.digest)
        # Without a digest, any image of that name and size would pass for the scan.
        if not result.digest or not path.is_file():
            raise InputError(result.file, "not found")
        with closing(Document(path)) as document:
            return reload_page(document, result.page, result.width, result.height, result.digest)


def _generate_label_cells(result: PageResult) -> Iterator[tuple[Cell, Box, float]]:
    """Yield each cell that may hold a label, its box, and its table's scale on the sheet."""
    grids = group_numbers_by_cell(result)
    for table_number, table in enumerate(result.tables, 1):
        if not table.cell_boxes:
            continue
        heights = [_get_upright_size(box, result.turned)[1] for box in table.cell_boxes]
        scale = _DISPLAYED_ROW_HEIGHT / median(heights)
        grid = [cells[: table.columns] for cells in grids[table_number][: table.rows]]
        for row, column in _find_label_indices(grid):
            box = table.cell_boxes[row * table.columns + column]
            yield Cell(table_number, row + 1, column + 1), box, scale


def _find_label_indices(grid: TableGrid) -> list[list[int]]:
    """Return the [row, column] of each cell without a number in a heading row or a label column.

    Those are the first row and column, and the leading rows and any columns that mostly lack
    numbers.
    """
    has_number = np.array([[bool(numbers) for numbers in cells] for cells in grid])
    is_data_column = has_number.mean(axis=0) >= 0.5
    is_data_row = has_number.mean(axis=1) >= 0.5
    is_heading_row = ~np.logical_or.accumulate(is_data_row)
    is_label_column = ~is_data_column
    is_heading_row[0] = is_label_column[0] = True
    is_label = (is_heading_row[:, None] | is_label_column) & ~has_number
    return list(np.argwhere(is_label).tolist())


def _get_upright_size(box: Box, rotation: int) -> tuple[int, int]:
    width, height = max(box[2], 1), max(box[3], 1)
    return (height, width) if rotation % 180 else (width, height)


def _crop_upright(page: Page, box: Box, rotation: int) -> Image.Image:
    """Return the grey pixels of a result's `box`, rotated anticlockwise by `rotation` degrees."""
    [pixel_box] = transform_boxes(np.array([box]), np.linalg.inv(page.to_viewer))
    x, y, width, height = pixel_box.tolist()
    region = page.pixels[max(y, 0) : max(y + height, 0), max(x, 0) : max(x + width, 0)]
    return Image.fromarray(np.rot90(region, rotation // 90))


def _has_ink(crop: Image.Image) -> bool:
    """Return whether the interior of `crop` has marks, darker or lighter than its background."""
    inset = round(_RULE_INSET * min(crop.size))
    interior = np.asarray(crop)[inset : crop.height - inset, inset : crop.width - inset]
    if not interior.size:
        return False
    contrast = np.abs(interior - np.median(interior))
    return bool((contrast >= _MIN_INK_CONTRAST).mean() >= _MIN_INK_FRACTION)


def _encode_label(crop: Image.Image, width: float, height: float) -> LabelImage:
    """Encode `crop` for display at `width` x `height` pixels, or smaller if that is too large."""
    max_width, max_height = _MAX_DISPLAYED_SIZE
    scale = OVERSAMPLING * min(max_width / width, max_height / height, 1)
    image = crop.resize((max(round(scale * width), 1), max(round(scale * height), 1)))
    stream = io.BytesIO()
    image.save(stream, "jpeg", quality=_JPEG_QUALITY)
    return LabelImage(stream.getvalue(), image.width / OVERSAMPLING, image.height / OVERSAMPLING)
