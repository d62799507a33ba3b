"""The rows and columns of a found table after the reviewer has merged, split or removed some.

Everything is in table coordinates: row 1 of the results covers [0, 1), row 2 covers [1, 2), and
likewise for columns. Rows 1 and 2 merged are the span (0, 2), and the upper half of row 3 is
(2, 2.5). A cell thereby keeps its identity when other rows or columns are edited.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from recognize.pipeline.geometry import Box
from recognize.pipeline.results import PageResult

Span = tuple[float, float]  # the start is inclusive, and the end exclusive
Position = tuple[float, float]  # row and column coordinates


@dataclass(frozen=True)
class TableReference:
    """Identifies a table of the results by its 1-based `number`, its size and its box."""

    number: int
    rows: int
    columns: int
    box: Box


@dataclass(frozen=True)
class CellArea:
    """The part of a table that one cell covers."""

    row_span: Span
    column_span: Span

    def contains(self, position: Position) -> bool:
        row, column = position
        top, bottom = self.row_span
        left, right = self.column_span
        return top <= row < bottom and left <= column < right

    @property
    def is_split(self) -> bool:
        """Whether an edge of the area passes through a cell of the results."""
        return any(edge % 1 for edge in (*self.row_span, *self.column_span))


@dataclass(frozen=True)
class TableLayout:
    """The span of each row and column, in ascending order. Whatever none covers is removed."""

    row_spans: tuple[Span, ...]
    column_spans: tuple[Span, ...]

    def list_areas(self) -> list[CellArea]:
        """Return the area of each cell, in row-major order."""
        return [CellArea(row, column) for row in self.row_spans for column in self.column_spans]


def list_table_references(page: PageResult) -> list[TableReference]:
    return [
        TableReference(number, table.rows, table.columns, table.box)
        for number, table in enumerate(page.tables, start=1)
    ]


def build_unedited_layout(table: TableReference) -> TableLayout:
    return TableLayout(
        row_spans=tuple((index, index + 1) for index in range(table.rows)),
        column_spans=tuple((index, index + 1) for index in range(table.columns)),
    )


def find_span_index(spans: Sequence[Span], coordinate: float) -> int | None:
    """Return the 0-based index of the span that contains `coordinate`, or None."""
    for index, (start, end) in enumerate(spans):
        if start <= coordinate < end:
            return index
    return None
