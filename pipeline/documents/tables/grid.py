"""The geometry of one table."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from recognize.pipeline.documents.tables.rules import Rules
from recognize.pipeline.documents.tables.settings import SETTINGS
from recognize.pipeline.documents.tables.warp import Warp, X, Y
from recognize.pipeline.documents.tables.writing import compute_centers
from recognize.pipeline.geometry import enclose_boxes
from recognize.pipeline.results import Table


@dataclass(frozen=True, eq=False)
class Grid:
    warp: Warp
    row_edges: np.ndarray  # (rows + 1,) ascending, in grid coordinates
    column_edges: np.ndarray  # (columns + 1,)
    digit_height: float  # in page pixels
    vertical_rules: Rules | None = None  # if the table was found by its rules

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.row_edges) - 1, len(self.column_edges) - 1

    def locate_boxes(self, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the row and the column, from 0, of the centre of each of (n, 4) page `boxes`.

        The third array says whether that centre is inside the table.
        """
        centers = self.warp.to_grid(compute_centers(boxes))
        rows = self.row_edges.searchsorted(centers[:, Y]) - 1
        columns = self.column_edges.searchsorted(centers[:, X]) - 1
        row_count, column_count = self.shape
        is_inside = (rows >= 0) & (rows < row_count) & (columns >= 0) & (columns < column_count)
        return rows, columns, is_inside

    def find_merged_cells(self) -> np.ndarray:
        """Return (rows, columns): whether the rule on the cell's left or right is missing."""
        is_missing = np.zeros((self.shape[0], len(self.column_edges)), bool)
        if rules := self.vertical_rules:
            is_edge = np.isin(rules.positions, self.column_edges[1:-1])
            edge_indices = self.column_edges.searchsorted(rules.positions[is_edge])
            for row, (top, bottom) in enumerate(pairwise(self.row_edges)):
                coverages = rules.measure_coverage(top, bottom)[is_edge]
                is_missing[row, edge_indices] = coverages < SETTINGS.min_rule_coverage
        return np.asarray(is_missing[:, :-1] | is_missing[:, 1:])

    def build_table(self) -> Table:
        """Return the table's size and boxes, in page pixels."""
        nodes = self.warp.to_page(np.stack(np.meshgrid(self.column_edges, self.row_edges), -1))
        corners = np.stack([nodes[:-1, :-1], nodes[:-1, 1:], nodes[1:, :-1], nodes[1:, 1:]])
        top_lefts, bottom_rights = np.rint(corners.min(0)), np.rint(corners.max(0))
        boxes = np.dstack([top_lefts, bottom_rights - top_lefts]).reshape(-1, 4).astype(int)
        cell_boxes = tuple(map(tuple, boxes.tolist()))
        return Table(*self.shape, enclose_boxes(cell_boxes), cell_boxes)
