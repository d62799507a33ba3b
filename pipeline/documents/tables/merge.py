"""Merge the trace of a table's cells into the trace of its page.

The result holds each piece of ink once, so the debug report shows what was really decoded.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from recognize.pipeline.documents.segment_groups import regroup_segments, renumber_candidates
from recognize.pipeline.documents.tables.cells import NO_CELL, CellLayout
from recognize.pipeline.documents.tables.warp import X
from recognize.pipeline.documents.tables.writing import compute_centers, stack_boxes
from recognize.pipeline.results import Number
from recognize.pipeline.trace import Trace
from recognize.pipeline.values import Candidates, Features, Reading, Scores


def merge_traces(
    page: Trace,
    page_numbers: list[Number],
    cells: Trace,
    cell_numbers: list[Number],
    layout: CellLayout,
) -> Trace:
    """Return `page` with the values of `cells` in place of its own inside the table's fields.

    `page_numbers` and `cell_numbers` are the numbers to report from each of the two traces.
    """
    assert page.candidates is not None and page.features and page.scores and page.reading
    assert cells.candidates is not None and cells.features and cells.scores and cells.reading
    outside, rows = _remove_field_segments(page.candidates, page_numbers, layout)
    candidates = replace(
        outside,
        glyphs=np.concatenate([outside.glyphs, cells.candidates.glyphs]),
        boxes=np.concatenate([outside.boxes, cells.candidates.boxes]),
        line=np.concatenate([outside.line, cells.candidates.line + len(outside.lines)]),
        spans=np.concatenate([outside.spans, cells.candidates.spans]),
        lines=outside.lines + cells.candidates.lines,
    )

    def merge_rows(page_array: np.ndarray | None, cell_array: np.ndarray | None) -> Any:
        if page_array is None:
            return None
        if cell_array is None or not len(cell_array):
            return page_array[rows]
        return np.concatenate([page_array[rows], cell_array])

    features = Features(
        merge_rows(page.features.matrix, cells.features.matrix), page.features.names
    )
    scores = Scores(
        merge_rows(page.scores.probabilities, cells.scores.probabilities),
        page.scores.classes,
        merge_rows(page.scores.outputs, cells.scores.outputs),
        merge_rows(page.scores.glyph_probabilities, cells.scores.glyph_probabilities),
    )

    page_rows = {old: new for new, old in enumerate(rows)}
    cell_rows = {old: len(rows) + old for old in range(len(cells.candidates))}
    numbers = [renumber_candidates(number, page_rows) for number in page_numbers]
    numbers += [renumber_candidates(number, cell_rows) for number in cell_numbers]
    discarded_boxes = stack_boxes(page.reading.discarded)
    is_outside = layout.locate_fields(discarded_boxes) == NO_CELL
    discarded = [page.reading.discarded[index] for index in np.flatnonzero(is_outside)]
    reading = Reading(
        _sort_in_reading_order(numbers, page.reading.numbers, layout, len(page.tables) + 1),
        (*discarded, *cells.reading.discarded),
    )
    return replace(page, candidates=candidates, features=features, scores=scores, reading=reading)


def list_character_boxes(numbers: Sequence[Number]) -> tuple[np.ndarray, np.ndarray]:
    """Return the (n, 4) boxes of all digits, and the (numbers + 1,) offsets of each number's.

    A number without digits, such as ½, has its own box.
    """
    per_number = [[digit.box for digit in number.digits] or [number.box] for number in numbers]
    boxes = np.array([box for own_boxes in per_number for box in own_boxes]).reshape(-1, 4)
    return boxes, np.cumsum([0, *map(len, per_number)])


def _remove_field_segments(
    candidates: Candidates, kept_numbers: list[Number], layout: CellLayout
) -> tuple[Candidates, list[int]]:
    """Return the candidates outside the fields or in `kept_numbers`, and their former rows."""
    is_kept = [layout.locate_fields(line.boxes) == NO_CELL for line in candidates.lines]
    for row in (digit.candidate for number in kept_numbers for digit in number.digits):
        if 0 <= row < len(candidates):
            start, stop = candidates.spans[row]
            is_kept[candidates.line[row]][start:stop] = True
    groups = [[np.flatnonzero(each)] if each.any() else [] for each in is_kept]
    return regroup_segments(candidates, groups)


def _sort_in_reading_order(
    numbers: list[Number], first_reading: Sequence[Number], layout: CellLayout, table_number: int
) -> tuple[Number, ...]:
    """Make each row of the table one line, at the position of its lines in `first_reading`."""
    grid = layout.grid
    rows, _, is_inside = grid.locate_boxes(stack_boxes(first_reading))
    first_lines = np.array([number.line for number in first_reading])
    row_lines = np.full(grid.shape[0], first_lines[is_inside].min(initial=first_lines.max()))
    for row in np.unique(rows[is_inside]):
        row_lines[row] = np.bincount(first_lines[is_inside & (rows == row)]).argmax()
    row_lines = np.maximum.accumulate(row_lines)

    def get_line_key(number: Number) -> tuple[int, int]:
        """A number outside the table joins the last row that has its line."""
        if number.cell and number.cell.table == table_number:
            return row_lines[number.cell.row - 1], number.cell.row
        return number.line, int(row_lines.searchsorted(number.line, "right"))

    keys = [get_line_key(number) for number in numbers]
    lines = {key: line for line, key in enumerate(sorted(set(keys)), 1)}
    boxes = stack_boxes(numbers)
    xs = grid.warp.to_grid(compute_centers(boxes))[:, X]
    order = sorted(range(len(numbers)), key=lambda index: (keys[index], xs[index]))
    return tuple(replace(numbers[index], line=lines[keys[index]]) for index in order)
