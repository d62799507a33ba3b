"""Find and read all tables of a page."""

from dataclasses import replace

import numpy as np

from recognize.pipeline.documents.constraints.resolver import ConstraintResolver
from recognize.pipeline.documents.tables.cells import lay_out_cells
from recognize.pipeline.documents.tables.detection import find_grids
from recognize.pipeline.documents.tables.grid import Grid
from recognize.pipeline.documents.tables.reader import CellReader
from recognize.pipeline.documents.tables.resolution import CellConstraint, resolve_table
from recognize.pipeline.documents.tables.strokes import compute_stroke_maps
from recognize.pipeline.documents.tables.writing import Writing, compute_centers, stack_boxes
from recognize.pipeline.results import CheckResult, Number
from recognize.pipeline.trace import Trace
from recognize.pipeline.values import Reading


def read_tables(trace: Trace, free_reading: Reading, reader: CellReader) -> Trace:
    """Return `trace` with its tables, or unchanged if the page has none.

    `free_reading` is the page's reading without a pattern, which would hide some of the cells.
    """
    assert trace.candidates is not None and trace.reading is not None
    has_cells = any(number.cell for number in free_reading.numbers)  # from a replaced decoder
    if has_cells or not (len(trace.candidates) and free_reading.numbers):
        return trace
    writing = Writing.from_reading(trace.candidates, free_reading)
    maps = compute_stroke_maps(trace.page.pixels, writing)
    grids = find_grids(maps, writing)
    if grids and free_reading is not trace.reading:
        numbers = _combine_readings(trace.reading, free_reading, grids)
        trace = replace(trace, reading=replace(trace.reading, numbers=numbers))
    for grid in grids:
        trace = reader.read_table(trace, lay_out_cells(grid, writing.characters, maps.ink_boxes))
    return trace


def resolve_tables(trace: Trace, resolver: ConstraintResolver, constraint: CellConstraint) -> Trace:
    """Return `trace` with the cells of each table resolved, and with the tables' checks."""
    assert trace.reading is not None
    numbers = trace.reading.numbers
    checks: tuple[CheckResult, ...] = ()
    for table_number in range(1, len(trace.tables) + 1):
        cells = {
            each.cell: each for each in numbers if each.cell and each.cell.table == table_number
        }
        if cells:
            resolved, table_checks = resolve_table(cells, resolver, constraint)
            numbers = tuple(
                resolved.get(each.cell, each) if each.cell else each for each in numbers
            )
            checks += table_checks
    return replace(trace, reading=replace(trace.reading, numbers=numbers), checks=checks)


def _combine_readings(outside: Reading, inside: Reading, grids: list[Grid]) -> tuple[Number, ...]:
    """Return the numbers of `inside` that are in a grid, and those of `outside` that are not."""

    def is_in_grid(number: Number) -> bool:
        return any(grid.locate_boxes(stack_boxes([number]))[2][0] for grid in grids)

    centers = compute_centers(stack_boxes(inside.numbers))
    numbers = [number for number in inside.numbers if is_in_grid(number)]
    for number in outside.numbers:
        if not is_in_grid(number):
            # The two readings count their lines differently.
            distances = np.linalg.norm(centers - compute_centers(stack_boxes([number])), axis=1)
            numbers.append(replace(number, line=inside.numbers[distances.argmin()].line))
    return tuple(numbers)
