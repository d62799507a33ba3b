"""Convert between a found table's coordinates (see `table_layout`) and boxes on its page."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from recognize.pipeline.geometry import Box, enclose_boxes
from recognize.pipeline.results import Cell, Number, PageResult
from recognize.pipeline.review.number_edits import rotate_box
from recognize.pipeline.review.table_layout import CellArea, Position, Span

_POSITION_DECIMALS = 3
_MAX_FRACTION = 0.999  # keeps a number's position inside its own cell


class TableGeometry:
    """The cell boxes of the table `table_number` (from 1) of `page`."""

    def __init__(self, page: PageResult, table_number: int) -> None:
        self._table_number = table_number
        self._table = page.tables[table_number - 1]
        self._rotation = page.turned
        self.cell_boxes: Sequence[Box] = self._table.cell_boxes or self._estimate_cell_boxes(page)

    def has_cell(self, cell: Cell | None) -> bool:
        if cell is None or cell.table != self._table_number:
            return False
        return 1 <= cell.row <= self._table.rows and 1 <= cell.column <= self._table.columns

    def locate_number(self, number: Number) -> Position | None:
        """Return the position of the center of `number`, or None if it is not in this table."""
        if number.cell is None or not self.has_cell(number.cell):
            return None
        row, column = number.cell.row - 1, number.cell.column - 1
        left, top, cell_width, cell_height = self._get_upright_box(row, column)
        x, y, width, height = rotate_box(number.box, self._rotation)
        row_fraction = _compute_fraction(y + height / 2 - top, cell_height)
        column_fraction = _compute_fraction(x + width / 2 - left, cell_width)
        return row + row_fraction, column + column_fraction

    def compute_area_box(self, area: CellArea) -> Box:
        """Return the box on the page that encloses `area`."""
        boxes = []
        for row, top_fraction, bottom_fraction in _list_span_parts(area.row_span):
            for column, left_fraction, right_fraction in _list_span_parts(area.column_span):
                x, y, width, height = self._get_upright_box(row, column)
                part_x = round(x + left_fraction * width)
                part_y = round(y + top_fraction * height)
                part_width = max(round((right_fraction - left_fraction) * width), 1)
                part_height = max(round((bottom_fraction - top_fraction) * height), 1)
                boxes.append((part_x, part_y, part_width, part_height))
        return rotate_box(enclose_boxes(boxes), -self._rotation)

    def _get_upright_box(self, row_index: int, column_index: int) -> Box:
        box = self.cell_boxes[row_index * self._table.columns + column_index]
        return rotate_box(box, self._rotation)

    def _estimate_cell_boxes(self, page: PageResult) -> list[Box]:
        """Return row-major boxes for results that store none, from the positions of the numbers."""
        row_centers: dict[int, list[float]] = defaultdict(list)
        column_centers: dict[int, list[float]] = defaultdict(list)
        for number in page.numbers:
            if number.cell and self.has_cell(number.cell):
                x, y, width, height = rotate_box(number.box, self._rotation)
                row_centers[number.cell.row].append(y + height / 2)
                column_centers[number.cell.column].append(x + width / 2)

        x, y, width, height = rotate_box(self._table.box, self._rotation)
        rows = _interpolate_extents(row_centers, self._table.rows, y, y + height)
        columns = _interpolate_extents(column_centers, self._table.columns, x, x + width)
        return [
            rotate_box((left, top, cell_width, cell_height), -self._rotation)
            for top, cell_height in rows
            for left, cell_width in columns
        ]


def _compute_fraction(offset: float, size: int) -> float:
    fraction = round(offset / max(size, 1), _POSITION_DECIMALS)
    return min(max(fraction, 0), _MAX_FRACTION)


def _list_span_parts(span: Span) -> list[tuple[int, float, float]]:
    """Return each 0-based index that `span` overlaps, with the overlap's range within [0, 1]."""
    start, end = span
    indices = range(math.floor(start), math.ceil(end))
    return [(index, max(start - index, 0), min(end - index, 1)) for index in indices]


def _interpolate_extents(
    centers_by_index: dict[int, list[float]], count: int, start: int, end: int
) -> list[tuple[int, int]]:
    """Return the first pixel and the size of `count` rows or columns between `start` and `end`."""
    indices = sorted(centers_by_index)
    coordinates = [0, *(index - 0.5 for index in indices), count]
    pixels = [start, *(float(np.median(centers_by_index[index])) for index in indices), end]
    edges = np.interp(np.arange(count + 1), coordinates, pixels).round().astype(int)
    sizes = np.maximum(np.diff(edges), 1)
    return list(zip(edges[:-1].tolist(), sizes.tolist(), strict=True))
