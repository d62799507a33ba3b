"""Apply the corrections of found tables: the text of whole cells, then the edited layout."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from recognize.pipeline.geometry import enclose_boxes
from recognize.pipeline.results import Cell, Number, PageResult
from recognize.pipeline.review.check_reasons import remove_check_reasons
from recognize.pipeline.review.corrections import Correction
from recognize.pipeline.review.items import CELL_SPLIT_REASON
from recognize.pipeline.review.number_edits import (
    add_review_reason,
    confirm_number,
    create_number,
    insert_in_reading_order,
    replace_number_text,
)
from recognize.pipeline.review.table_geometry import TableGeometry
from recognize.pipeline.review.table_layout import (
    CellArea,
    Position,
    TableLayout,
    TableReference,
    build_unedited_layout,
    find_span_index,
    list_table_references,
)
from recognize.pipeline.review.table_sums import (
    build_layout_checks,
    index_cell_names,
    list_table_sums,
)


class TableEditor:
    """Matches corrections to the tables of `page`, as they were read, and applies them."""

    def __init__(self, page: PageResult) -> None:
        self._page = page
        self._geometries = {
            table: TableGeometry(page, table.number) for table in list_table_references(page)
        }
        self._located_texts = {
            table: _locate_texts(geometry, page.numbers)
            for table, geometry in self._geometries.items()
        }

    def is_applicable(self, correction: Correction) -> bool:
        """Return whether the page has the table of `correction`, and its cell has the reading."""
        if correction.table is None or correction.table not in self._geometries:
            return False
        if correction.area is None:
            return True
        located_texts = self._located_texts[correction.table]
        texts = [text for position, text in located_texts if correction.area.contains(position)]
        return " ".join(texts) == correction.reading

    def apply_corrections(
        self, page: PageResult, corrections: Iterable[Correction]
    ) -> tuple[PageResult, set[str]]:
        """Return `page` with `corrections` applied, and the new names of the decided cells.

        `page` may already have corrections of single numbers. Its checks are not evaluated.
        """
        applicable = [correction for correction in corrections if self.is_applicable(correction)]
        decided_cells: set[str] = set()
        for table, geometry in self._geometries.items():
            table_corrections = [other for other in applicable if other.table == table]
            if not table_corrections:
                continue
            unedited_layout = build_unedited_layout(table)
            layouts = [correction.layout for correction in table_corrections if correction.layout]
            layout = layouts[-1] if layouts else unedited_layout
            fills_empty_cell = any(other.text and not other.reading for other in table_corrections)
            if layout != unedited_layout or fills_empty_cell:
                page = _rebuild_checks(page, table, layout)
            if layout != unedited_layout:
                page = _apply_layout(page, table, geometry, layout)

            corrections_by_area = {correction.area: correction for correction in table_corrections}
            for index, area in enumerate(layout.list_areas()):
                if correction := corrections_by_area.get(area):
                    row, column = divmod(index, len(layout.column_spans))
                    cell = Cell(table.number, row + 1, column + 1)
                    numbers = _replace_cell_text(page.numbers, cell, correction)
                    page = replace(page, numbers=tuple(numbers))
                    decided_cells.add(cell.name)
        return page, decided_cells


def _locate_texts(geometry: TableGeometry, numbers: Iterable[Number]) -> list[tuple[Position, str]]:
    located_texts = [(geometry.locate_number(number), number.text) for number in numbers]
    return [(position, text) for position, text in located_texts if position]


def _rebuild_checks(page: PageResult, table: TableReference, layout: TableLayout) -> PageResult:
    """Replace the checks of `table` with unevaluated sums in `layout`, and clear their reasons."""
    cell_indices = index_cell_names(table)
    old_checks = [check for check in page.checks if cell_indices.keys() & check.fields]
    other_checks = [check for check in page.checks if check not in old_checks]
    new_checks = build_layout_checks(list_table_sums(page, cell_indices), layout, table.number)
    numbers = tuple(remove_check_reasons(number, old_checks) for number in page.numbers)
    return replace(page, numbers=numbers, checks=(*other_checks, *new_checks))


def _apply_layout(
    page: PageResult, table: TableReference, geometry: TableGeometry, layout: TableLayout
) -> PageResult:
    """Return `page` with the numbers and the size of `table` changed to `layout`."""
    numbers = []
    for number in page.numbers:
        position = geometry.locate_number(number)
        if position is None:
            numbers.append(number)
            continue
        row = find_span_index(layout.row_spans, position[0])
        column = find_span_index(layout.column_spans, position[1])
        if row is None or column is None:  # its row or column was removed
            continue
        moved_number = replace(number, cell=Cell(table.number, row + 1, column + 1))
        if CellArea(layout.row_spans[row], layout.column_spans[column]).is_split:
            moved_number = add_review_reason(moved_number, CELL_SPLIT_REASON)
        numbers.append(moved_number)

    cell_boxes = tuple(map(geometry.compute_area_box, layout.list_areas()))
    tables = list(page.tables)
    old_table = tables[table.number - 1]
    tables[table.number - 1] = replace(
        old_table,
        rows=len(layout.row_spans),
        columns=len(layout.column_spans),
        box=enclose_boxes(cell_boxes),
        cell_boxes=cell_boxes if old_table.cell_boxes else (),  # estimates are not stored
    )
    return replace(page, numbers=tuple(numbers), tables=tuple(tables))


def _replace_cell_text(
    numbers: Sequence[Number], cell: Cell, correction: Correction
) -> Sequence[Number]:
    """Return `numbers`, with all of those in `cell` replaced by the text of `correction`."""
    old_numbers = [number for number in numbers if number.cell == cell]
    texts = correction.text.split()
    if not old_numbers:
        assert correction.box, "only a field or a layout may have no box"
        added_number = replace(create_number(correction.text, correction.box, line=1), cell=cell)
        for part in replace_number_text(added_number, correction.text, correction.turned):
            numbers = insert_in_reading_order(numbers, part, correction.turned)
        return numbers

    if len(texts) == len(old_numbers):
        new_numbers = list(map(confirm_number, old_numbers, texts))
    else:
        box = enclose_boxes(number.box for number in old_numbers)
        digits = tuple(digit for number in old_numbers for digit in number.digits)
        joined_number = replace(old_numbers[0], box=box, digits=digits)
        new_numbers = replace_number_text(joined_number, correction.text, correction.turned)
    index = numbers.index(old_numbers[0])
    later_numbers = [number for number in numbers[index:] if number.cell != cell]
    return [*numbers[:index], *new_numbers, *later_numbers]
