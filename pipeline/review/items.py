"""The unit of review: a number, a whole field of a form, or a whole cell of a table."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from recognize.pipeline.geometry import Box, enclose_boxes
from recognize.pipeline.reasons import REASON_SEPARATOR, ReviewReason
from recognize.pipeline.results import Cell, FieldDetail, Number, PageResult
from recognize.pipeline.review.table_geometry import TableGeometry

CELL_SPLIT_REASON = "its row or column was split"


@dataclass(frozen=True)
class ReviewItem:
    """A number, a form field or a found table's cell, on which the reviewer makes one decision."""

    numbers: tuple[Number, ...]  # a field or a cell may contain none, or several
    box: Box | None  # None for a field that was not located
    field: str | None = None  # the field's name
    doubt: str | None = None  # the review reasons; None if the item needs no review
    cell: Cell | None = None  # only for a whole cell of a found table

    @property
    def name(self) -> str | None:
        """The name by which a check refers to the field or the cell."""
        return self.cell.name if self.cell else self.field

    @property
    def reading(self) -> str:
        """The recognized texts, separated by spaces."""
        return " ".join(number.text for number in self.numbers)

    @property
    def confidence(self) -> float | None:
        """The minimum confidence of the numbers, or None for an empty field."""
        return min((number.confidence for number in self.numbers), default=None)


def list_review_items(page: PageResult) -> list[ReviewItem]:
    """Return an item for each field, then for each table cell, then for each other number."""
    cell_items = _list_cell_items(page)
    cells = {item.cell for item in cell_items}
    number_items = [
        ReviewItem(numbers=(number,), box=number.box, doubt=get_review_reason(number))
        for number in page.numbers
        if number.field not in page.fields and number.cell not in cells
    ]
    return list_field_items(page) + cell_items + number_items


def list_field_items(page: PageResult) -> list[ReviewItem]:
    """Return an item for each field, in template order."""
    details_by_name = {detail.name: detail for detail in page.field_details}
    field_names = page.fields if page.width else ()  # a page that failed to load has width 0
    return [_build_field_item(page, name, details_by_name.get(name)) for name in field_names]


def _list_cell_items(page: PageResult) -> list[ReviewItem]:
    """Return an item for each cell of each found table, filled or empty, in row-major order."""
    numbers_by_cell: dict[Cell | None, list[Number]] = defaultdict(list)
    for number in page.numbers:
        numbers_by_cell[number.cell].append(number)
    items = []
    for table_number, table in enumerate(page.tables, start=1):
        for index, cell_box in enumerate(TableGeometry(page, table_number).cell_boxes):
            row, column = divmod(index, table.columns)
            cell = Cell(table_number, row + 1, column + 1)
            items.append(_build_cell_item(cell, cell_box, tuple(numbers_by_cell[cell])))
    return items


def _build_cell_item(cell: Cell, cell_box: Box, numbers: tuple[Number, ...]) -> ReviewItem:
    reasons = [get_review_reason(number) for number in numbers]
    if len(numbers) > 1 and not any(reasons):  # the workbook highlights such a cell
        reasons.append(ReviewReason.CELL_MULTIPLE_NUMBERS.value)
    return ReviewItem(numbers=numbers, box=cell_box, doubt=_join_reasons(reasons), cell=cell)


def _build_field_item(page: PageResult, name: str, detail: FieldDetail | None) -> ReviewItem:
    numbers = tuple(number for number in page.numbers if number.field == name)
    reasons = [get_review_reason(number) for number in numbers]
    box: Box | None = None
    if detail:
        box = detail.box
        reasons.append(detail.doubt)
    elif numbers:  # results of release 0.1.0 have boxes for numbers only
        box = enclose_boxes(number.box for number in numbers)
    return ReviewItem(numbers=numbers, box=box, field=name, doubt=_join_reasons(reasons))


def _join_reasons(reasons: Iterable[str | None]) -> str | None:
    unique_reasons = dict.fromkeys(reason for reason in reasons if reason)
    return REASON_SEPARATOR.join(unique_reasons) or None


def get_review_reason(number: Number) -> str | None:
    if not number.needs_review:
        return None
    return number.doubt or ReviewReason.LOW_CONFIDENCE.value
