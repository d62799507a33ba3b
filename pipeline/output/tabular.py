"""Convert page results to the rows of CSV files and workbooks, and format rows as CSV."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain

from recognize.pipeline.classes import NUMBER_REGEX
from recognize.pipeline.output.records import round_confidence
from recognize.pipeline.results import Cell, Number, PageResult

CellValue = str | float | bool | None
OutputRow = Mapping[str, CellValue]  # by column name; a missing column is an empty cell
TableGrid = list[list[list[Number]]]  # grid[row][column] holds the numbers of one cell

PAGE_COLUMNS = ("file", "page", "text", "numbers", "to_review", "error", "model")
_FORMULA_PREFIXES = ("=", "+", "-", "@")


class NumberText(str):
    """The text of one number. CSV output does not escape it, so -264.27 stays a number."""


def build_number_rows(page: PageResult) -> Iterator[OutputRow]:
    """Yield `page.rows()`, with each confidence rounded and each text tagged as NumberText."""
    for row in page.rows():
        if page.numbers:
            row["text"] = NumberText(row["text"])
            row["confidence"] = round_confidence(row["confidence"])
        yield row


def build_page_row(page: PageResult) -> OutputRow:
    """Return the summary of `page`, with the keys PAGE_COLUMNS."""
    return {
        "file": page.file,
        "page": page.page,
        "text": " ".join(number.text for number in page.numbers),
        "numbers": len(page.numbers),
        "to_review": page.to_review,
        "error": page.error,
        "model": page.model,
    }


def build_form_row(page: PageResult, as_values: bool = False) -> OutputRow:
    """Return a form's page as one row, with a column for each filled field.

    A field's cell holds its text, or with `as_values` its numeric value if it has one.
    The column `to_review` lists the names of the fields that need review.
    """
    numbers_by_field: dict[str, list[Number]] = defaultdict(list)
    for number in page.numbers:
        if number.field is not None:
            numbers_by_field[number.field].append(number)
    convert_cell = get_cell_value if as_values else format_cell_text
    field_cells = {name: convert_cell(numbers) for name, numbers in numbers_by_field.items()}
    return {
        **field_cells,
        "file": page.file,
        "page": page.page,
        "to_review": "; ".join(list_fields_to_review(page)) or None,
        "error": page.error,
    }


def list_fields_to_review(page: PageResult) -> list[str]:
    """Return the names of the fields that need review, filled or empty, in template order."""
    flagged = [number.field for number in page.numbers if number.needs_review and number.field]
    flagged += [detail.name for detail in page.field_details if detail.doubt]
    ordered_names = dict.fromkeys([*page.fields, *flagged])
    flagged_names = set(flagged)
    return [name for name in ordered_names if name in flagged_names]


def peek_field_names(pages: Iterable[PageResult]) -> tuple[Sequence[str], Iterator[PageResult]]:
    """Return the field names of `pages` (empty unless a form), and an iterator over all `pages`."""
    remaining_pages = iter(pages)
    consumed_pages = []
    for page in remaining_pages:
        consumed_pages.append(page)
        # A page that failed to load has no field names even in a form, so look past it.
        if page.fields or not page.error:
            break
    field_names = consumed_pages[-1].fields if consumed_pages else ()
    return field_names, chain(consumed_pages, remaining_pages)


def group_numbers_by_cell(page: PageResult) -> dict[int, TableGrid]:
    """Return the grid of each table on `page`, keyed by the table's 1-based index."""
    numbers_by_cell: dict[Cell, list[Number]] = defaultdict(list)
    for number in page.numbers:
        if number.cell:
            numbers_by_cell[number.cell].append(number)

    shapes = {index: (table.rows, table.columns) for index, table in enumerate(page.tables, 1)}
    # A custom decoder may return cells that lie outside `page.tables`.
    for cell in numbers_by_cell:
        row_count, column_count = shapes.get(cell.table, (0, 0))
        shapes[cell.table] = max(row_count, cell.row), max(column_count, cell.column)

    grids = {}
    for table_index, (row_count, column_count) in shapes.items():
        columns = range(1, column_count + 1)
        grids[table_index] = [
            [numbers_by_cell.get(Cell(table_index, row, column), []) for column in columns]
            for row in range(1, row_count + 1)
        ]
    return grids


def format_cell_text(numbers: Sequence[Number]) -> str:
    """Return the texts of the `numbers` in one field or table cell, joined by spaces."""
    if len(numbers) == 1:
        return NumberText(numbers[0].text)
    return " ".join(number.text for number in numbers)


def get_cell_value(numbers: Sequence[Number]) -> float | str:
    """Return a cell's numeric value. If it has none, return its text, so that it is not blank."""
    value = numbers[0].value if len(numbers) == 1 else None
    return format_cell_text(numbers) if value is None else value


def format_csv_header(columns: Sequence[str]) -> str:
    """Return the CSV line of the names `columns`, escaped like any other cell."""
    header_row = {name: name for name in columns}
    return format_csv_rows(columns, [header_row])


def format_csv_rows(columns: Sequence[str], rows: Iterable[OutputRow]) -> str:
    """Return one CSV line for each of `rows`, with its cells in the order of `columns`."""
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    for row in rows:
        writer.writerow([_escape_csv_cell(row.get(name)) for name in columns])
    return buffer.getvalue()


def _escape_csv_cell(value: CellValue) -> str | float | None:
    """Prefix an apostrophe to text that a spreadsheet would evaluate as a formula."""
    if isinstance(value, bool):
        return str(value).lower()
    # The type alone is not enough: in an edited result file, a number's text can be anything.
    if isinstance(value, NumberText) and re.fullmatch(NUMBER_REGEX, value):
        return value
    if isinstance(value, str) and value.lstrip().startswith(_FORMULA_PREFIXES):
        return "'" + value
    return value
