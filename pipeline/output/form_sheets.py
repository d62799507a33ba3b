"""The workbook's sheets for a form: two for its plain fields, and one for each of its tables."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

import xlsxwriter

from recognize.pipeline.output import tabular
from recognize.pipeline.output.tabular import CellValue, OutputRow
from recognize.pipeline.output.worksheets import RowSheet
from recognize.pipeline.results import FieldDetail, PageResult, list_form_columns

_FIELD_COLUMN_WIDTH = 14  # characters
_CELL_COLUMN_WIDTH = 10
_TO_REVIEW_COLUMN_WIDTH = 24
# Sheet names are case-insensitive. Excel reserves "History".
_RESERVED_SHEET_NAMES = (
    *("fields", "field values", "numbers", "pages", "tables", "table values", "history"),
)
_MAX_NUMERIC_ROW_NAME_LENGTH = 15  # a spreadsheet rounds a number of more digits


@dataclass
class TableLayout:
    """The fields of a template's table: `rows[row][column]` is the name of a cell's field."""

    name: str
    rows: dict[str, dict[str, str]] = field(default_factory=dict)

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(chain.from_iterable(self.rows.values())))

    @property
    def field_names(self) -> list[str]:
        return [name for cells in self.rows.values() for name in cells.values()]


class FormSheets:
    """Writes each page as a row of "Fields" and "Field values", and as rows of each table."""

    def __init__(
        self, workbook: xlsxwriter.Workbook, fields: Sequence[str], tables: Sequence[TableLayout]
    ) -> None:
        self._table_by_cell = {name: table.name for table in tables for name in table.field_names}
        plain_fields = [name for name in fields if name not in self._table_by_cell]
        self._field_sheets = _create_field_sheets(workbook, plain_fields) if plain_fields else []
        self._table_sheets = [(table, _create_table_sheet(workbook, table)) for table in tables]

    def append_page(self, page: PageResult) -> None:
        """Write the rows of `page` to every sheet."""
        fields_to_review = tabular.list_fields_to_review(page)
        error_columns = ["error"] if page.error else []
        value_row = tabular.build_form_row(page, as_values=True)

        if self._field_sheets:
            text_sheet, value_sheet = self._field_sheets
            # A table's name stands for its cells, which have no column here.
            names = dict.fromkeys(self._table_by_cell.get(name, name) for name in fields_to_review)
            to_review = {"to_review": "; ".join(names) or None}
            highlighted = fields_to_review + error_columns
            text_sheet.append_row({**tabular.build_form_row(page), **to_review}, highlighted)
            value_sheet.append_row({**value_row, **to_review}, highlighted)

        marked_fields = set(fields_to_review)
        for table, sheet in self._table_sheets:
            for row_name, cells in table.rows.items():
                marked_columns = [column for column, name in cells.items() if name in marked_fields]
                row: OutputRow = {
                    **{column: value_row.get(name) for column, name in cells.items()},
                    "file": page.file,
                    "page": page.page,
                    "row": _convert_row_name(row_name),
                    "to_review": "; ".join(marked_columns) or None,
                    "error": page.error,
                }
                sheet.append_row(row, marked_columns + error_columns)

    def finish_worksheets(self) -> None:
        """Call it after the last page."""
        for sheet in [*self._field_sheets, *(sheet for _, sheet in self._table_sheets)]:
            sheet.finish_worksheet()


def peek_table_layouts(
    pages: Iterable[PageResult],
) -> tuple[list[TableLayout], Iterator[PageResult]]:
    """Return the template's tables, from the first page that was read, and all `pages` again."""
    remaining_pages = iter(pages)
    failed_pages: list[PageResult] = []
    for page in remaining_pages:
        if not page.error:
            layouts = _build_table_layouts(page.field_details)
            return layouts, chain(failed_pages, [page], remaining_pages)
        failed_pages.append(page)
    return [], iter(failed_pages)


def _build_table_layouts(details: Iterable[FieldDetail]) -> list[TableLayout]:
    layouts: dict[str, TableLayout] = {}
    for detail in details:
        if detail.table and detail.row and detail.column:
            layout = layouts.setdefault(detail.table, TableLayout(detail.table))
            layout.rows.setdefault(detail.row, {})[detail.column] = detail.name
    return list(layouts.values())


def _create_field_sheets(workbook: xlsxwriter.Workbook, fields: Sequence[str]) -> list[RowSheet]:
    """Return the sheet of the fields' texts and the sheet of their numeric values."""
    columns = list_form_columns(fields)
    widths = dict.fromkeys(fields, _FIELD_COLUMN_WIDTH) | {"to_review": _TO_REVIEW_COLUMN_WIDTH}
    return [RowSheet(workbook, name, columns, widths) for name in ("Fields", "Field values")]


def _create_table_sheet(workbook: xlsxwriter.Workbook, table: TableLayout) -> RowSheet:
    is_reserved = table.name.lower() in _RESERVED_SHEET_NAMES
    sheet_name = f"{table.name} table" if is_reserved else table.name
    columns = ["row", *table.columns]
    widths = dict.fromkeys(columns, _CELL_COLUMN_WIDTH) | {"to_review": _TO_REVIEW_COLUMN_WIDTH}
    return RowSheet(workbook, sheet_name, list_form_columns(columns), widths)


def _convert_row_name(name: str) -> CellValue:
    """Return a name such as 12 as a number, so that it sorts as one. 012 stays text."""
    is_integer = name.isascii() and name.isdigit() and not name.startswith("0")
    return int(name) if is_integer and len(name) <= _MAX_NUMERIC_ROW_NAME_LENGTH else name
