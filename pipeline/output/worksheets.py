"""Worksheets that are written row by row, and stay within the size limits of the .xlsx format."""

import io
import re
import textwrap
from collections.abc import Collection, Mapping, Sequence
from itertools import count, zip_longest
from typing import Any

import xlsxwriter

from recognize.pipeline.output import tabular
from recognize.pipeline.output.table_labels import OVERSAMPLING, LabelImage, PageLabels
from recognize.pipeline.output.tabular import OutputRow
from recognize.pipeline.results import Cell, Number, PageResult

MAX_ROWS = 1_048_576  # per worksheet
MAX_CELL_LENGTH = 32_767  # characters; XlsxWriter truncates a longer string
MAX_SHEET_NAME_LENGTH = 31
_INVALID_SHEET_NAME_CHARACTER = re.compile(r"[\[\]:*?/\\\x00-\x1f]|^'|'$")
_ALL_CELLS = "A1:XFD1048576"

# Column widths, in characters.
_COLUMN_WIDTHS = {"file": 40, "text": 18, "error": 50, "model": 22, "doubt": 40}
_HEADER_PADDING = 4  # leaves room for the filter button
_INDEX_COLUMN_WIDTH = 6
_TABLE_COLUMN_WIDTH = 12
_LAST_SIZED_TABLE_COLUMN = 200  # later columns keep the default width

# In pixels.
_TABLE_COLUMN_PIXELS = 7 * _TABLE_COLUMN_WIDTH + 5  # Excel's conversion for its default font
_DEFAULT_ROW_PIXELS = 20
_LABEL_MARGIN = 2  # around an image, so that the cell's border stays visible

# The number format "@" keeps the leading zero of 01028 even when a user retypes the cell.
_TEXT_STYLE = {"num_format": "@", "align": "left", "indent": 1}
_HEADER_STYLE = {"bold": True, "bottom": 1}
_HIGHLIGHT_STYLE = {"bg_color": "#FFE699"}
_LOCATION_STYLE = {"font_color": "#666666", "align": "left"}


class RowSheet:
    """Rows under a header of `columns`. After MAX_ROWS they continue in "`name` 2", and so on."""

    def __init__(
        self,
        workbook: xlsxwriter.Workbook,
        name: str,
        columns: Sequence[str],
        column_widths: Mapping[str, int] | None = None,
    ) -> None:
        self._workbook = workbook
        self._name = name
        self._columns = columns
        self._column_widths = {**_COLUMN_WIDTHS, **(column_widths or {})}
        self._cell_formats = _create_cell_formats(workbook, base_style={})
        self._header_format = workbook.add_format(_HEADER_STYLE)
        self._start_worksheet()

    def append_row(self, row: OutputRow, highlighted: Collection[str] = ()) -> None:
        """Write `row`, with a background colour in the columns named by `highlighted`.

        Text over MAX_CELL_LENGTH continues in further rows of the same file and page.
        """
        chunks_by_column = {
            name: textwrap.wrap(value, MAX_CELL_LENGTH, break_on_hyphens=False)
            for name, value in row.items()
            if isinstance(value, str) and len(value) > MAX_CELL_LENGTH
        }
        if not chunks_by_column:
            self._write_row(row, highlighted)
            return
        other_cells = dict(row)
        for chunks in zip_longest(*chunks_by_column.values()):
            chunk_cells = dict(zip(chunks_by_column, chunks, strict=True))
            self._write_row(other_cells | chunk_cells, highlighted)
            other_cells = {"file": row.get("file"), "page": row.get("page")}

    def finish_worksheet(self) -> None:
        """Add the settings that depend on the final row count. Call it after the last row."""
        last_row = self._row_index - 1
        last_column = len(self._columns) - 1
        self._worksheet.autofilter(0, 0, last_row, last_column)
        cell_range = xlsxwriter.utility.xl_range(0, 0, last_row, last_column)
        self._worksheet.ignore_errors({"number_stored_as_text": cell_range})

    def _write_row(self, row: OutputRow, highlighted: Collection[str]) -> None:
        if self._row_index == MAX_ROWS:
            self.finish_worksheet()
            self._start_worksheet()
        for column_index, name in enumerate(self._columns):
            value = row.get(name)
            is_highlighted = name in highlighted
            cell_format = self._cell_formats[isinstance(value, str), is_highlighted]
            if isinstance(value, str):
                # Unlike `write`, `write_string` never turns text into a formula or a link.
                text = _escape_surrogates(value)
                self._worksheet.write_string(self._row_index, column_index, text, cell_format)
            elif value is not None or is_highlighted:
                self._worksheet.write(self._row_index, column_index, value, cell_format)
        self._row_index += 1

    def _start_worksheet(self) -> None:
        self._worksheet = _add_worksheet(self._workbook, self._name)
        self._row_index = 1
        for column_index, name in enumerate(self._columns):
            width = max(self._column_widths.get(name, 0), len(name) + _HEADER_PADDING)
            self._worksheet.set_column(column_index, column_index, width)
            title = _escape_surrogates(name)
            self._worksheet.write_string(0, column_index, title, self._header_format)


class TableSheet:
    """The pages' tables, one below the other. The worksheet is only added with the first table.

    A cell holds its text, or with `as_values` its numeric value if it has one. A heading or a
    row label is an image over its empty cell.
    """

    _LOCATION_COLUMNS = ("file", "page", "table", "row")

    def __init__(self, workbook: xlsxwriter.Workbook, name: str, *, as_values: bool) -> None:
        self._workbook = workbook
        self._name = name
        self._as_values = as_values
        self._row_index = MAX_ROWS  # as if full, so that the first table starts a worksheet
        self._cell_formats = _create_cell_formats(workbook, base_style={"border": 1})
        self._location_format = workbook.add_format(_LOCATION_STYLE)

    def append_tables(self, page: PageResult, labels: PageLabels) -> None:
        """Write each table of `page`, followed by a blank row."""
        note = labels.note
        for table_number, grid in tabular.group_numbers_by_cell(page).items():
            if self._row_index + len(grid) > MAX_ROWS:
                self._start_worksheet()
            for row_number, cells in enumerate(grid, start=1):
                self._write_location(page, table_number, row_number)
                if note:
                    self._worksheet.write_comment(self._row_index, 0, note, {"x_scale": 2})
                    note = None  # once per page
                row_images = {}
                for column_number, numbers in enumerate(cells, start=1):
                    column_index = len(self._LOCATION_COLUMNS) + column_number - 1
                    self._write_cell(column_index, numbers)
                    if image := labels.images.get(Cell(table_number, row_number, column_number)):
                        row_images[column_index] = image
                if row_images:
                    self._insert_images(row_images)
                self._row_index += 1
            self._row_index += 1

    def _insert_images(self, images_by_column: Mapping[int, LabelImage]) -> None:
        """Insert images in the current row, and enlarge the row and their columns to fit."""
        height = max(image.height for image in images_by_column.values()) + 2 * _LABEL_MARGIN
        self._worksheet.set_row_pixels(self._row_index, max(height, _DEFAULT_ROW_PIXELS))
        for column_index, image in images_by_column.items():
            width = round(image.width) + 2 * _LABEL_MARGIN
            if width > self._widened_columns.get(column_index, _TABLE_COLUMN_PIXELS):
                self._widened_columns[column_index] = width
                self._worksheet.set_column_pixels(column_index, column_index, width)
            options = {
                "image_data": io.BytesIO(image.jpeg),
                **dict.fromkeys(("x_scale", "y_scale"), 1 / OVERSAMPLING),
                **dict.fromkeys(("x_offset", "y_offset"), _LABEL_MARGIN),
                "object_position": 1,  # it moves with its cell, and is hidden with its row
                "description": "A heading or row label, cropped from the scan",
            }
            self._worksheet.insert_image(self._row_index, column_index, "label.jpeg", options)

    def _write_location(self, page: PageResult, table_number: int, row_number: int) -> None:
        file_name = _escape_surrogates(page.file)
        self._worksheet.write_string(self._row_index, 0, file_name, self._location_format)
        indices = page.page, table_number, row_number
        self._worksheet.write_row(self._row_index, 1, indices, self._location_format)

    def _write_cell(self, column_index: int, numbers: Sequence[Number]) -> None:
        convert_cell = tabular.get_cell_value if self._as_values else tabular.format_cell_text
        value = convert_cell(numbers) if numbers else None
        is_text = isinstance(value, str) or not self._as_values
        is_highlighted = len(numbers) > 1 or any(number.needs_review for number in numbers)
        cell_format = self._cell_formats[is_text, is_highlighted]
        if isinstance(value, str):
            self._worksheet.write_string(self._row_index, column_index, value, cell_format)
        else:
            self._worksheet.write(self._row_index, column_index, value, cell_format)

    def _start_worksheet(self) -> None:
        self._worksheet = _add_worksheet(self._workbook, self._name)
        self._row_index = 1
        self._widened_columns: dict[int, int] = {}  # pixels, by column index
        first_cell_column = len(self._LOCATION_COLUMNS)
        self._worksheet.set_column(0, 0, _COLUMN_WIDTHS["file"])
        self._worksheet.set_column(1, first_cell_column - 1, _INDEX_COLUMN_WIDTH)
        self._worksheet.set_column(first_cell_column, _LAST_SIZED_TABLE_COLUMN, _TABLE_COLUMN_WIDTH)
        header_format = self._workbook.add_format(_HEADER_STYLE)
        self._worksheet.write_row(0, 0, self._LOCATION_COLUMNS, header_format)
        self._worksheet.ignore_errors({"number_stored_as_text": _ALL_CELLS})


def _add_worksheet(workbook: xlsxwriter.Workbook, name: str) -> Any:
    """Add a worksheet with a frozen header row, under a valid and unused variant of `name`."""
    used_names = {worksheet.name.lower() for worksheet in workbook.worksheets()}
    for part_number in count(1):
        suffix = f" {part_number}" if part_number > 1 else ""
        stem = _escape_surrogates(name)[: MAX_SHEET_NAME_LENGTH - len(suffix)]
        sheet_name = _INVALID_SHEET_NAME_CHARACTER.sub("_", stem) + suffix
        if sheet_name.lower() not in used_names:
            break
    worksheet = workbook.add_worksheet(sheet_name)
    worksheet.freeze_panes(1, 0)
    return worksheet


def _create_cell_formats(
    workbook: xlsxwriter.Workbook, base_style: dict[str, Any]
) -> dict[tuple[bool, bool], Any]:
    """Return the four variants of `base_style`, keyed by (is_text, is_highlighted)."""
    return {
        (False, False): workbook.add_format(base_style),
        (False, True): workbook.add_format(base_style | _HIGHLIGHT_STYLE),
        (True, False): workbook.add_format(base_style | _TEXT_STYLE),
        (True, True): workbook.add_format(base_style | _TEXT_STYLE | _HIGHLIGHT_STYLE),
    }


def _escape_surrogates(text: str) -> str:
    """Escape the lone surrogates of an undecodable file name, which XML cannot store."""
    return text.encode(errors="backslashreplace").decode()
