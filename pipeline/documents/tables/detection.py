"""Find the grids of a page.

Rules give a table its edges, unless the writing ignores them, as on squared paper. A band between
two edges that holds several rows or columns of numbers is then split at the gaps.
"""

from dataclasses import replace

import numpy as np

from recognize.pipeline.documents.tables import edges, gaps
from recognize.pipeline.documents.tables.grid import Grid
from recognize.pipeline.documents.tables.profiles import count_intervals
from recognize.pipeline.documents.tables.regions import (
    Region,
    find_aligned_regions,
    find_ruled_regions,
)
from recognize.pipeline.documents.tables.rules import find_rules
from recognize.pipeline.documents.tables.settings import SETTINGS
from recognize.pipeline.documents.tables.strokes import StrokeMaps
from recognize.pipeline.documents.tables.warp import Warp, X, Y, fit_warp
from recognize.pipeline.documents.tables.writing import Writing

_Members = dict[Grid, np.ndarray]  # whether each number of the page is in the grid


def find_grids(maps: StrokeMaps, writing: Writing) -> list[Grid]:
    """Return the page's grids in reading order. No number is in two of them."""
    members: _Members = {}
    # The smallest first: a border around the page must not absorb the tables inside it.
    for region in sorted(find_ruled_regions(maps, writing), key=lambda each: len(each.numbers)):
        grid = _build_ruled_grid(region, maps, writing)
        members = _add_grid(members, grid, writing, SETTINGS.min_ruled_fraction)
    for region in find_aligned_regions(writing):
        if _needs_aligned_grid(region, members):
            grid = _build_aligned_grid(region, maps, writing)
            members = _add_grid(members, grid, writing, max_replaced_fraction=1)
    grids = [
        grid
        for grid in members
        if grid.shape[1] > 1 or _count_filled_cells(grid, writing) >= SETTINGS.min_lone_column_count
    ]
    return sorted(grids, key=lambda grid: members[grid].argmax())


def _needs_aligned_grid(region: Region, members: _Members) -> bool:
    """Return whether the grids found so far miss too many numbers of `region`."""
    fractions = {grid: is_member[region.numbers].mean() for grid, is_member in members.items()}
    if region.is_one_stack:
        return any(0 < fractions[grid] < 1 for grid in members if grid.shape[1] == 1)
    return bool(sum(fractions.values()) < SETTINGS.min_ruled_fraction)


def _add_grid(
    members: _Members, grid: Grid | None, writing: Writing, max_replaced_fraction: float
) -> _Members:
    """Add `grid` in place of those that it overlaps, unless they hold nearly as many numbers."""
    if grid is None or not _divides_numbers(grid, writing):
        return members
    _, _, is_member = grid.locate_boxes(writing.number_boxes)
    overlapping = [other for other in members if (members[other] & is_member).any()]
    replaced_count = sum(members[other].sum() for other in overlapping)
    if replaced_count >= max_replaced_fraction * is_member.sum():
        return members
    others = {other: members[other] for other in members if other not in overlapping}
    return others | {grid: is_member}


def _straighten_region(
    region: Region, maps: StrokeMaps, writing: Writing
) -> tuple[Warp, np.ndarray, float]:
    """Return the warp of `region`, the (n, 2, 2) bounds of its numbers, and its digit height."""
    digit_height = float(np.median(writing.number_sizes[region.numbers]))
    warp = fit_warp(region, maps, writing, digit_height)
    return warp, warp.to_grid_bounds(writing.number_boxes[region.numbers]), digit_height


def _build_ruled_grid(region: Region, maps: StrokeMaps, writing: Writing) -> Grid | None:
    """Return the grid that the rules of `region` make, or None if they are no table's."""
    warp, numbers, digit_height = _straighten_region(region, maps, writing)
    bounds = _enclose_points(warp.to_grid(region.outline))
    vertical, horizontal = find_rules(maps, warp, bounds, _enclose_points(numbers), digit_height)
    row_rules = edges.select_row_rules(horizontal, numbers)
    if not len(vertical.positions) or len(row_rules) < 2:
        return None
    xs, ys = numbers.mean(1).T
    row_edges = edges.build_ruled_edges(row_rules, bounds[:, Y], vertical, ys, digit_height)
    column_edges = edges.build_ruled_edges(
        vertical.positions, bounds[:, X], horizontal, xs, digit_height
    )
    if not (len(row_edges) and len(column_edges)):
        return None
    # One rule is a notebook's margin, unless it borders a column that was cut out of a table.
    max_width = SETTINGS.max_lone_column_width * digit_height
    is_lone_column = len(column_edges) == 2 and np.ptp(column_edges) < max_width
    if len(vertical.positions) == 1 and not is_lone_column:
        return None

    grid = Grid(warp, row_edges, column_edges, digit_height, vertical)
    entries = np.vstack(_list_entries(grid, writing))
    is_prose = len(numbers) < SETTINGS.min_number_fraction * len(entries)
    if is_prose or not len(entries) or edges.is_squared_paper(vertical, entries, digit_height):
        return None
    grid = replace(grid, column_edges=edges.add_faint_rules(column_edges, vertical, entries))
    grid = _split_bands(grid, writing, is_ruled=True)
    # If gaps part more columns than clear rules do, the rules are only the paper's.
    filled_count = np.count_nonzero(np.histogram(xs, column_edges)[0])
    return grid if len(grid.column_edges) - len(column_edges) < filled_count else None


def _build_aligned_grid(region: Region, maps: StrokeMaps, writing: Writing) -> Grid | None:
    """Return the grid of the numbers in `region`, or None if it is too small for a table."""
    warp, numbers, digit_height = _straighten_region(region, maps, writing)
    number_bounds = _enclose_points(numbers)
    bounds = number_bounds + np.array([[-1], [1]]) * SETTINGS.outer_margin * digit_height
    vertical, horizontal = find_rules(maps, warp, bounds, number_bounds, digit_height)
    column_edges, row_edges = bounds.T
    if not edges.is_squared_paper(vertical, numbers, digit_height):
        xs, ys = numbers.mean(1).T
        column_edges = edges.add_inner_rules(column_edges, vertical.positions, xs)
        column_edges = edges.add_faint_rules(column_edges, vertical, numbers)
        pitch = gaps.estimate_row_pitch(numbers, digit_height) or digit_height
        blank_row_rules = edges.select_blank_row_rules(horizontal.positions, ys, pitch)
        row_edges = edges.add_inner_rules(row_edges, blank_row_rules, ys)
    grid = _split_bands(Grid(warp, row_edges, column_edges, digit_height), writing, is_ruled=False)
    row_count, column_count = grid.shape
    has_columns = column_count > 1 or region.is_one_stack
    return grid if has_columns and row_count >= SETTINGS.min_aligned_rows else None


def _enclose_points(points: np.ndarray) -> np.ndarray:
    """Return the top left and the bottom right corner around (..., 2) `points`."""
    flat_points = points.reshape(-1, 2)
    return np.array([flat_points.min(0), flat_points.max(0)])


def _list_entries(grid: Grid, writing: Writing) -> tuple[np.ndarray, np.ndarray]:
    """Return the (n, 2, 2) bounds of the numbers in `grid`, and of its words."""
    numbers, words = (
        grid.warp.to_grid_bounds(boxes[grid.locate_boxes(boxes)[2]])
        for boxes in (writing.number_boxes, writing.word_boxes)
    )
    return numbers, words[words[:, 1, X] - words[:, 0, X] > grid.digit_height]


def _split_bands(grid: Grid, writing: Writing, is_ruled: bool) -> Grid:
    """Return `grid` with the edges that the gaps in its writing add."""
    numbers, words = _list_entries(grid, writing)
    if not len(numbers):
        return grid
    top_left, bottom_right = _enclose_points(numbers)
    word_centers = words.mean(1)
    is_among_numbers = ((word_centers > top_left) & (word_centers < bottom_right)).all(1)

    # A word in a column of numbers may be a misread number, and so a row.
    is_in_column = (
        count_intervals(numbers[:, :, X], word_centers[:, X]) >= SETTINGS.min_aligned_rows
    )
    number_ys = numbers[:, :, Y].mean(1)
    ys = np.append(number_ys, word_centers[is_among_numbers & is_in_column, Y])
    pitch = gaps.estimate_row_pitch(numbers, grid.digit_height)
    row_edges = grid.row_edges
    if is_ruled:  # a heading of several lines is one row
        word_ys = word_centers[is_in_column, Y]
        is_heading = np.histogram(word_ys, row_edges)[0] > np.histogram(number_ys, row_edges)[0]
        ys = ys[~is_heading[row_edges.searchsorted(ys) - 1]]
    if pitch:
        row_edges = gaps.split_rows(row_edges, ys, pitch, is_ruled)
    row_edges = gaps.merge_thin_bands(row_edges, np.append(number_ys, word_centers[:, Y]))

    # Without rules, a column of words between two columns of numbers keeps its index.
    entries = numbers if is_ruled else np.vstack([numbers, words[is_among_numbers]])
    xs, ys = entries.mean(1).T
    rows = row_edges.searchsorted(ys)
    column_edges = gaps.split_columns(grid.column_edges, entries, rows, is_ruled, grid.digit_height)
    if not is_ruled:
        column_edges = gaps.merge_thin_bands(column_edges, xs)
    return replace(grid, row_edges=row_edges, column_edges=column_edges)


def _count_filled_cells(grid: Grid, writing: Writing) -> int:
    rows, columns, is_inside = grid.locate_boxes(writing.number_boxes)
    return len(set(zip(rows[is_inside], columns[is_inside], strict=True)))


def _divides_numbers(grid: Grid, writing: Writing) -> bool:
    """Return whether `grid` has several cells, most of which hold no more than one number."""
    _, _, is_inside = grid.locate_boxes(writing.number_boxes)
    filled_count = _count_filled_cells(grid, writing)
    if not filled_count or is_inside.sum() > 2 + SETTINGS.max_numbers_per_cell * filled_count:
        return False
    # One box is no table, and one row of single digits is a comb.
    row_count, column_count = grid.shape
    return row_count > 1 or (column_count > 1 and writing.digit_counts[is_inside].max() > 1)
