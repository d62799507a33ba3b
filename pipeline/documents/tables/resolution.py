"""Resolve a table's cells as a form's fields: under their column's format and the totals."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from recognize.pipeline.documents.constraints.expression import CheckExpression
from recognize.pipeline.documents.constraints.numeric_value import (
    DECIMAL_MARKS,
    parse_numeric_value,
)
from recognize.pipeline.documents.constraints.resolver import ConstraintResolver
from recognize.pipeline.documents.constraints.value_constraints import ValueConstraint
from recognize.pipeline.documents.segment_groups import UNREADABLE_TEXT
from recognize.pipeline.documents.tables.column_format import ColumnFormat
from recognize.pipeline.documents.tables.settings import SETTINGS
from recognize.pipeline.documents.tables.totals import find_column_sums
from recognize.pipeline.reasons import ReviewReason
from recognize.pipeline.results import Cell, CheckResult, FieldDetail, Number, PageResult


@dataclass(frozen=True)
class CellConstraint(ValueConstraint):
    """Adds the user's pattern and the column's format to a value list."""

    pattern: str | None = None
    column_format: ColumnFormat | None = None

    def __bool__(self) -> bool:
        return True

    def describe_violation(self, text: str, value: float | None) -> str | None:
        if text in ("", UNREADABLE_TEXT):
            return None
        if self.pattern and not re.fullmatch(self.pattern, text):
            return ReviewReason.PATTERN_MISMATCH.value
        if self.column_format and not self.column_format.accepts(text):
            return ReviewReason.COLUMN_MISMATCH.value
        return super().describe_violation(text, value)


def resolve_table(
    numbers: Mapping[Cell, Number], resolver: ConstraintResolver, constraint: CellConstraint
) -> tuple[dict[Cell, Number], tuple[CheckResult, ...]]:
    """Return the resolved number of each cell of one table, and the results of its checks."""
    numbers = {cell: _remove_unseen_points(number) for cell, number in numbers.items()}
    texts_by_column = defaultdict(list)
    for cell, number in numbers.items():
        if number.text != UNREADABLE_TEXT:
            texts_by_column[cell.column].append(number.text)
    formats = {column: ColumnFormat.infer(texts) for column, texts in texts_by_column.items()}
    decimal = resolver.decimal or _infer_decimal_mark([each.text for each in numbers.values()])
    resolver = replace(resolver, decimal=decimal)

    constraints = {
        cell: replace(constraint, column_format=formats.get(cell.column)) for cell in numbers
    }
    texts = {
        cell: resolver.resolve_number(number, constraints[cell]).text
        for cell, number in numbers.items()
    }
    sums = _find_sums({cell: parse_numeric_value(text, decimal) for cell, text in texts.items()})
    for *_, total in sums:  # a total is longer than its terms
        exempt_format = replace(formats[total.column], integer_length=None)
        constraints[total] = replace(constraint, column_format=exempt_format)

    names = tuple(cell.name for cell in numbers)
    checks = [CheckExpression(_format_sum(cells), names) for cells in sums]
    form = PageResult(
        file="",
        page=1,
        width=0,
        height=0,
        numbers=tuple(replace(number, field=cell.name) for cell, number in numbers.items()),
        fields=names,
        field_details=tuple(FieldDetail(cell.name, each.box) for cell, each in numbers.items()),
    )
    form = resolver.resolve_form(form, {cell.name: constraints[cell] for cell in numbers}, checks)
    resolved = {number.cell: replace(number, field=None) for number in form.numbers}
    # A cell that would better be empty keeps its reading, since only a number can be marked.
    return {
        cell: resolved.get(cell) or replace(number, needs_review=True, doubt=detail.doubt)
        for (cell, number), detail in zip(numbers.items(), form.field_details, strict=True)
    }, form.checks


def _remove_unseen_points(number: Number) -> Number:
    """Drop the alternatives that add a point for which the image gives almost no evidence."""
    min_confidence = SETTINGS.min_point_odds * number.confidence
    has_point = any(mark in number.text for mark in DECIMAL_MARKS)
    alternatives = tuple(
        each
        for each in number.alternatives
        if has_point
        or each.confidence >= min_confidence
        or not any(mark in each.text for mark in DECIMAL_MARKS)
    )
    return replace(number, alternatives=alternatives)


def _infer_decimal_mark(texts: Sequence[str]) -> str | None:
    """Return the only decimal mark under which some of `texts` have a value, if there is one."""
    marks = {
        mark
        for text in texts
        for mark, other in (".,", ",.")
        if parse_numeric_value(text, mark) is not None and parse_numeric_value(text, other) is None
    }
    return marks.pop() if len(marks) == 1 else None


def _find_sums(values: Mapping[Cell, float | None]) -> list[list[Cell]]:
    """Return the cells of each sum in a column or a row: its terms, then its total."""
    shape = max(cell.row for cell in values), max(cell.column for cell in values)
    matrix = np.full(shape, np.nan)
    cells = np.full(shape, None, object)
    for cell, value in values.items():
        matrix[cell.row - 1, cell.column - 1] = np.nan if value is None else value
        cells[cell.row - 1, cell.column - 1] = cell
    return [
        [cell for cell in oriented_cells[[*each.term_rows, each.total_row], each.column] if cell]
        for oriented_matrix, oriented_cells in ((matrix, cells), (matrix.T, cells.T))
        for each in find_column_sums(oriented_matrix)
    ]


def _format_sum(cells: Sequence[Cell]) -> str:
    *terms, total = (cell.name for cell in cells)
    return f"{' + '.join(terms)} == {total}"
