"""Evaluate the checks of found tables under the decimal mark that their other cells show.

The table reader does so too. Otherwise a failed sum of texts such as 2.398, which have no clear
value on their own, would become undecided on export, and its cells would lose their marks.
"""

from dataclasses import replace

from recognize.pipeline.documents.constraints.numeric_value import (
    DECIMAL_MARKS,
    parse_numeric_value,
)
from recognize.pipeline.documents.constraints.resolver import reevaluate_checks
from recognize.pipeline.results import PageResult
from recognize.pipeline.review.table_layout import list_table_references


def infer_table_decimal_mark(page: PageResult, table_number: int) -> str | None:
    """Return the decimal mark of the table's unambiguous texts, if they all have the same."""
    marks = set()
    for number in page.numbers:
        if number.cell and number.cell.table == table_number:
            values = {mark: parse_numeric_value(number.text, mark) for mark in DECIMAL_MARKS}
            valid_marks = [mark for mark, value in values.items() if value is not None]
            if len(valid_marks) == 1:
                marks.update(valid_marks)
    return marks.pop() if len(marks) == 1 else None


def reevaluate_page(page: PageResult, original: PageResult) -> PageResult:
    """Return `page` with its values and checks recomputed. `original` is the page as read."""
    page = reevaluate_checks(page)
    if page.decimal:
        return page
    checks = list(page.checks)
    for table in list_table_references(page):
        name_prefix = f"t{table.number}."
        undecided_indices = [
            index
            for index, check in enumerate(checks)
            if check.holds is None and check.fields[0].startswith(name_prefix)
        ]
        if undecided_indices:
            mark = infer_table_decimal_mark(original, table.number)
            results = reevaluate_checks(replace(page, decimal=mark)).checks
            for index in undecided_indices:
                checks[index] = results[index]
    return replace(page, checks=tuple(checks))
