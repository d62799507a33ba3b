"""Read the cells of one table as fields, in one batch, in place of their first reading."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from recognize.pipeline.documents.segment_groups import (
    UNREADABLE_TEXT,
    is_empty_marker,
)
from recognize.pipeline.documents.tables.cells import NO_CELL, CellField, CellLayout
from recognize.pipeline.documents.tables.merge import list_character_boxes, merge_traces
from recognize.pipeline.documents.tables.segments import localize_cells
from recognize.pipeline.documents.tables.settings import SETTINGS
from recognize.pipeline.documents.tables.warp import X, Y
from recognize.pipeline.documents.tables.writing import compute_centers, stack_boxes
from recognize.pipeline.reasons import ReviewReason
from recognize.pipeline.results import Cell, Number, Table
from recognize.pipeline.stages import Localizer
from recognize.pipeline.trace import Trace


@dataclass(frozen=True)
class CellReader:
    localizer: Localizer
    run_chain: Callable[[Trace], Trace]  # extracts, classifies, and decodes a number per line

    def read_table(self, trace: Trace, layout: CellLayout) -> Trace:
        """Return `trace` with one more table, whose cells hold at most one number each."""
        assert trace.reading is not None
        table = layout.grid.build_table()
        table_number = len(trace.tables) + 1
        old_numbers, kept = _partition_first_reading(trace.reading.numbers, layout)
        candidates, transcripts = localize_cells(self.localizer, trace, layout, kept)
        cell_trace = self.run_chain(Trace(trace.page, candidates))
        if cell_trace.error:
            raise cell_trace.error
        assert cell_trace.reading is not None

        new_numbers = _group_by_field(cell_trace.reading.numbers, layout)
        read = []
        for index, field in enumerate(layout.fields):
            cell = Cell(table_number, field.row + 1, field.column + 1)
            old_count = len(old_numbers[index])
            numbers = [
                _mark_doubtful_layout(number, field, layout, was_split=old_count > 1)
                for number in new_numbers[index]
                if old_count or not _is_probably_no_number(number)
            ]
            if not numbers and old_count == 1 and _is_in_one_field(old_numbers[index][0], layout):
                kept.append(_mark_for_review(old_numbers[index][0], ReviewReason.CELL_UNCONFIRMED))
            elif not numbers and (old_count or _holds_writing(field, transcripts[index])):
                numbers = [_build_placeholder(table, cell)]
            read += [replace(number, cell=cell) for number in numbers]

        read = _mark_ditto_marks(read)
        kept = _assign_cells(kept, layout, table_number)
        merged = merge_traces(trace, kept, cell_trace, read, layout)
        assert merged.reading is not None
        numbers = _keep_one_number_per_cell(merged.reading.numbers, table_number)
        reading = replace(merged.reading, numbers=tuple(numbers))
        return replace(merged, reading=reading, tables=(*trace.tables, table))


def _mark_for_review(number: Number, reason: ReviewReason) -> Number:
    """Return `number` with a review reason that no constraint can remove."""
    confidence = min(number.confidence, SETTINGS.max_marked_confidence)
    return replace(number, confidence=confidence, needs_review=True, doubt=reason.value)


def _holds_writing(field: CellField, transcript: str) -> bool:
    """Return whether `field` holds more than a mark that means "no value"."""
    if not transcript:
        return field.is_inked
    # A slash may be transcribed as a 1, but as no other digit.
    return not is_empty_marker(transcript) or bool(re.search("[02-9]", transcript))


def _is_probably_no_number(number: Number) -> bool:
    """The decoder of a field expects a number, and so reads a slash or a smudge as one."""
    return any(not each.text and each.confidence > 0.5 for each in number.alternatives)


def _group_by_field(numbers: Sequence[Number], layout: CellLayout) -> dict[int, list[Number]]:
    boxes = stack_boxes(numbers)
    groups = defaultdict(list)
    for number, index in zip(numbers, layout.locate_fields(boxes).tolist(), strict=True):
        groups[index].append(number)
    return groups


def _partition_first_reading(
    numbers: Sequence[Number], layout: CellLayout
) -> tuple[dict[int, list[Number]], list[Number]]:
    """Return the numbers that a field's reading replaces, by field index, and the other numbers."""
    replaced = defaultdict(list)
    kept = []
    boxes, starts = list_character_boxes(numbers)
    all_fields = layout.locate_fields(boxes)
    all_ys = layout.grid.warp.to_grid(compute_centers(boxes))[:, Y]
    for number, start, stop in zip(numbers, starts[:-1], starts[1:], strict=True):
        fields, ys = all_fields[start:stop], all_ys[start:stop]
        is_replaced = False
        for index in np.unique(fields[fields != NO_CELL]).tolist():
            field = layout.fields[index]
            offset = abs(ys[fields == index].mean() - field.line[0, Y]) / field.digit_height
            # A clear number above or below the field's line is a second number in the cell.
            if offset < 0.5 or number.confidence < SETTINGS.min_extra_number_confidence:
                replaced[index].append(number)
                is_replaced = True
        if number.cell or not is_replaced:
            kept.append(number)
    return replaced, kept


def _is_in_one_field(number: Number, layout: CellLayout) -> bool:
    return len(set(layout.locate_fields(list_character_boxes([number])[0]))) == 1


def _mark_doubtful_layout(
    number: Number, field: CellField, layout: CellLayout, was_split: bool
) -> Number:
    """Mark a number that may belong to another cell, or be two numbers.

    `was_split` says that the first reading had several numbers in the cell.
    """
    grid = layout.grid
    bounds = grid.warp.to_grid_bounds(list_character_boxes([number])[0])
    centers = bounds.mean(1)
    if (grid.column_edges.searchsorted(centers[:, X]) != field.column + 1).any():
        return _mark_for_review(number, ReviewReason.SPANS_COLUMNS)
    edge_distance = np.abs(grid.row_edges - centers[:, Y].mean()).min()
    if edge_distance < SETTINGS.min_edge_distance * field.digit_height:
        return _mark_for_review(number, ReviewReason.SPANS_ROWS)
    gaps = (bounds[1:, 0, X] - bounds[:-1, 1, X]) / field.digit_height
    separators = re.split("[0-9]", number.text)[1:-1]  # between each two digits
    bare_gaps = [gap for gap, separator in zip(gaps, separators, strict=False) if not separator]
    if was_split and max(bare_gaps, default=0) > SETTINGS.max_digit_gap:
        return _mark_for_review(number, ReviewReason.CELL_SPACING)
    return number


def _mark_ditto_marks(numbers: list[Number]) -> list[Number]:
    """Mark each 1 or 11 that is far lower than its column's digits: it may be a ditto mark."""
    columns = np.array([number.cell.column if number.cell else 0 for number in numbers])
    heights = np.array([max((d.box[3] for d in each.digits), default=0) for each in numbers])
    marked = []
    for number, column, height in zip(numbers, columns, heights, strict=True):
        # Ditto marks may be the majority, so a high percentile stands for the digits.
        usual_height = np.percentile(heights[columns == column], 75)
        is_small = 0 < height < SETTINGS.min_relative_height * usual_height
        is_strokes = set(number.text) == {"1"}
        marked.append(
            _mark_for_review(number, ReviewReason.DITTO_MARK) if is_small and is_strokes else number
        )
    return marked


def _build_placeholder(table: Table, cell: Cell) -> Number:
    """Return the number that stands for writing which could not be read."""
    box = table.cell_boxes[(cell.row - 1) * table.columns + cell.column - 1]
    reason = ReviewReason.CELL_UNREADABLE.value
    return Number(UNREADABLE_TEXT, 0.0, needs_review=True, line=0, box=box, digits=(), doubt=reason)


def _assign_cells(numbers: list[Number], layout: CellLayout, table_number: int) -> list[Number]:
    """Give each of `numbers` that lies in the table the cell of its centre."""
    boxes = stack_boxes(numbers)
    rows, columns, is_inside = (each.tolist() for each in layout.grid.locate_boxes(boxes))
    return [
        replace(number, cell=Cell(table_number, row + 1, column + 1))
        if inside and not number.cell
        else number
        for number, row, column, inside in zip(numbers, rows, columns, is_inside, strict=True)
    ]


def _keep_one_number_per_cell(numbers: Sequence[Number], table_number: int) -> list[Number]:
    """Leave each cell its most probable number. The others stay on the page, without a cell."""
    indices_by_cell = defaultdict(list)
    for index, number in enumerate(numbers):
        if number.cell and number.cell.table == table_number:
            indices_by_cell[number.cell].append(index)
    resolved = list(numbers)
    for indices in indices_by_cell.values():
        best, *others = sorted(indices, key=lambda index: -numbers[index].confidence)
        if others:
            resolved[best] = _mark_for_review(numbers[best], ReviewReason.CELL_MULTIPLE_NUMBERS)
        for index in others:
            resolved[index] = replace(numbers[index], cell=None)
    return [number for number in resolved if number.cell or number.text != UNREADABLE_TEXT]
