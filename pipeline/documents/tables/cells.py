"""Which cells of a grid are read as fields, and where the writing of each runs.

Writing overflows its cell, so the boundary between two cells of a row may move from the column's
edge to a gap nearby:

    |   8 4 9|4        |          | 6|5|5|4 |
             '--> 8494                6, 5, 5 and 4: narrow cells leave no room to move
"""

from dataclasses import dataclass

import numpy as np

from recognize.pipeline.documents.tables.grid import Grid
from recognize.pipeline.documents.tables.settings import SETTINGS
from recognize.pipeline.documents.tables.warp import X, Y
from recognize.pipeline.documents.tables.writing import Characters, compute_centers

NO_CELL = -1


@dataclass(frozen=True, eq=False)
class CellField:
    """A cell that is read as a field. Its indices count from 0."""

    row: int
    column: int
    line: np.ndarray  # (2, 2) the ends of the middle of its writing, in grid coordinates
    digit_height: float
    is_inked: bool  # the stroke maps show ink in it, whether or not that was read


@dataclass(frozen=True, eq=False)
class CellLayout:
    grid: Grid
    boundaries: np.ndarray  # (rows, columns + 1): the column edges as each row's writing has them
    fields: list[CellField]
    field_indices: np.ndarray  # (rows, columns) into `fields`, or NO_CELL

    def locate_fields(self, boxes: np.ndarray, row: int | None = None) -> np.ndarray:
        """Return the field index of each of (n, 4) page `boxes`, which may have a known `row`."""
        centers = self.grid.warp.to_grid(compute_centers(boxes))
        rows = self.grid.row_edges.searchsorted(centers[:, Y]) - 1
        if row is not None:
            rows[:] = row
        row_boundaries = self.boundaries[rows.clip(0, len(self.boundaries) - 1)]
        columns = (row_boundaries < centers[:, X, None]).sum(1) - 1
        padded_indices = np.pad(self.field_indices, 1, constant_values=NO_CELL)
        return np.asarray(padded_indices[rows + 1, columns + 1])


def lay_out_cells(grid: Grid, characters: Characters, ink_boxes: np.ndarray) -> CellLayout:
    """Return the cells to read, given the first reading's `characters` and the page's ink."""
    row_count, column_count = grid.shape
    bounds = grid.warp.to_grid_bounds(characters.boxes)
    xs, ys = bounds.mean(1).T
    rows = grid.row_edges.searchsorted(ys) - 1
    columns = np.full(len(rows), NO_CELL)
    boundaries = np.empty((row_count, column_count + 1))
    for row in range(row_count):
        members = np.flatnonzero(rows == row)
        members = members[np.argsort(xs[members])]
        boundaries[row] = _place_boundaries(grid, bounds[members, :, X], characters.spaces[members])
        columns[members] = boundaries[row].searchsorted(xs[members]) - 1
    is_inside = (columns >= 0) & (columns < column_count)

    def count_per_cell(is_counted: np.ndarray) -> np.ndarray:
        counts = np.zeros(grid.shape, int)
        np.add.at(counts, (rows[is_inside & is_counted], columns[is_inside & is_counted]), 1)
        return counts

    is_inked = _find_inked_cells(grid, ink_boxes)
    digit_counts, letter_counts = map(count_per_cell, (characters.is_digit, characters.is_letter))
    is_field = _select_fields(digit_counts, letter_counts, is_inked)
    # A merged cell of text, such as a letterhead, must not be cut at the columns' edges.
    is_text_row = letter_counts.sum(1, keepdims=True) > digit_counts.sum(1, keepdims=True)
    has_word = letter_counts >= SETTINGS.min_word_length
    is_field &= ~((is_text_row | has_word) & grid.find_merged_cells())
    fields = []
    for row, column in np.argwhere(is_field).tolist():
        members = np.flatnonzero((rows == row) & (columns == column))
        limits = boundaries[row, column : column + 2]
        digits = members[characters.is_digit[members]]
        if not len(digits):  # an unread cell is assumed to resemble the digits of its row
            digits = np.flatnonzero(characters.is_digit & is_inside & (rows == row))
        y, size = grid.row_edges[row : row + 2].mean(), grid.digit_height
        if len(digits):
            y, size = _fit_line_height(ys[digits], characters.sizes[digits])
        level_members = members[np.abs(ys[members] - y) < size]
        ends = _fit_line_ends(bounds[level_members, :, X], limits, size)
        line = np.column_stack([ends, [y, y]])
        fields.append(CellField(row, column, line, size, bool(is_inked[row, column])))
    field_indices = np.where(is_field, is_field.cumsum().reshape(grid.shape) - 1, NO_CELL)
    return CellLayout(grid, boundaries, fields, field_indices)


def _place_boundaries(grid: Grid, extents: np.ndarray, spaces: np.ndarray) -> np.ndarray:
    """Return a row's cell boundaries, given its characters' sorted (n, 2) x `extents`."""
    edges, height = grid.column_edges, grid.digit_height
    centers = np.concatenate([[-np.inf], extents.mean(1), [np.inf]])
    # Gap i lies between centers[i] and centers[i + 1].
    gap_starts, gap_stops = np.append(-np.inf, extents[:, 1]), np.append(extents[:, 0], np.inf)
    gap_scores = ((gap_stops - gap_starts) / height).clip(0, 1) + np.append(spaces, 1)
    widths = np.pad(np.diff(edges), 1, "edge")
    max_shifts = np.minimum(SETTINGS.max_overflow * height, SETTINGS.max_overflow_fraction * widths)
    boundaries = []
    for index, edge in enumerate(edges):
        shifts = edge.clip(centers[:-1], centers[1:]) - edge  # to the nearest point of each gap
        is_near = (shifts >= -max_shifts[index]) & (shifts <= max_shifts[index + 1])
        scores = gap_scores - SETTINGS.overflow_cost * (shifts != 0) - np.abs(shifts) / height
        gap = int(np.where(is_near, scores, -np.inf).argmax())
        # Stay clear of both characters, whose centres may move a little when they are read again.
        start, stop = sorted([gap_starts[gap], gap_stops[gap]])
        boundaries.append(edge.clip(start, stop))
    return np.maximum.accumulate(boundaries)


def _find_inked_cells(grid: Grid, ink_boxes: np.ndarray) -> np.ndarray:
    """Return (rows, columns): whether a piece of ink lies in the cell, clear of its edges."""
    rows, columns, is_inside = grid.locate_boxes(ink_boxes)
    centers = grid.warp.to_grid(compute_centers(ink_boxes))
    x_distances = np.abs(centers[:, X, None] - grid.column_edges).min(1)
    y_distances = np.abs(centers[:, Y, None] - grid.row_edges).min(1)
    margin = SETTINGS.min_ink_margin * grid.digit_height
    is_clear = is_inside & (np.minimum(x_distances, y_distances) > margin)
    is_inked = np.zeros(grid.shape, bool)
    is_inked[rows[is_clear], columns[is_clear]] = True
    return is_inked


def _select_fields(
    digit_counts: np.ndarray, letter_counts: np.ndarray, is_inked: np.ndarray
) -> np.ndarray:
    """Return which cells hold a number, or other writing below the headings of a numeric column."""
    is_text = (letter_counts >= SETTINGS.min_word_length) & (letter_counts >= digit_counts)
    is_numeric = (digit_counts > 0) & ~is_text
    is_other = (is_inked | (letter_counts > 0)) & ~is_numeric
    has_numbers = is_numeric.any(0)
    is_numeric_row = is_numeric.sum(1) > (is_other & has_numbers).sum(1) / 2
    is_body = np.maximum.accumulate(is_numeric_row)[:, None]
    numeric_counts = (is_numeric & is_body).sum(0)
    # Only letters speak against a column: ink that was not read at all may well be digits.
    word_counts = (is_other & is_body & (letter_counts > 0)).sum(0)
    is_numeric_table = numeric_counts.sum() > 2 * (is_other & is_body).sum()
    min_count = 1 if is_numeric_table else SETTINGS.min_numeric_count
    is_numeric_column = numeric_counts >= word_counts.clip(min_count)
    # A number among words keeps its first reading.
    return np.asarray(is_numeric | (is_other & is_body & is_numeric_column & (digit_counts == 0)))


def _fit_line_height(ys: np.ndarray, sizes: np.ndarray) -> tuple[float, float]:
    """Return the y and the digit height of the line that most of the digits at `ys` are on."""
    are_level = np.abs(ys[:, None] - ys) < sizes / 2
    is_main = are_level[(are_level @ sizes).argmax()]
    return float(ys[is_main].mean()), float(np.median(sizes[is_main]))


def _fit_line_ends(extents: np.ndarray, limits: np.ndarray, size: float) -> np.ndarray:
    """Return the x range within `limits` to read, given the (n, 2) `extents` of characters."""
    ends = limits
    if len(extents):
        overhang = SETTINGS.line_overhang * size
        ends = np.array([extents.min() - overhang, extents.max() + overhang]).clip(*limits)
    half_length = max(ends[1] - ends[0], size / 2) / 2
    return np.asarray(ends.mean() + np.array([-half_length, half_length]))
