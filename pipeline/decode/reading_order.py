"""Reading order: rows from top to bottom, each from left to right."""

import numpy as np

from recognize.pipeline import geometry

MAX_ROW_OFFSET = 0.72  # text heights between the centers of two consecutive boxes of a row
ROW_SLOPE_TOLERANCE = 0.025  # pixels added to that text height per pixel of horizontal distance
MIN_ADVANCE = 0.25  # of the sum of two boxes' widths; boxes with closer centers are stacked


def group_into_rows(boxes: np.ndarray, heights: np.ndarray, tilt: float) -> list[list[int]]:
    """Return the indices of each row's boxes, in reading order.

    `boxes` is (n, 4) as (x, y, width, height), `heights` is the (n,) text height in each, and
    `tilt` is the page's clockwise rotation in radians. Each box joins the row whose last box is
    most nearly level with it, so a row may slope or curve.
    """
    centers = boxes[:, :2] + boxes[:, 2:] / 2
    x, y = geometry.transform_points(centers, geometry.build_rotation(-tilt)).T
    widths = boxes[:, 2]
    rows: list[list[int]] = []
    last_index_by_row = np.empty(len(boxes), int)
    for index in np.argsort(x).tolist():
        last_indices = last_index_by_row[: len(rows)]
        advances = x[index] - x[last_indices]
        tolerances = (heights[last_indices] + heights[index]) / 2 + ROW_SLOPE_TOLERANCE * advances
        offsets = np.abs(y[last_indices] - y[index]) / tolerances
        is_stacked = advances < MIN_ADVANCE * (widths[last_indices] + widths[index])
        offsets[is_stacked] = np.inf
        if rows and offsets.min() < MAX_ROW_OFFSET:
            row_index = int(offsets.argmin())
        else:
            row_index = len(rows)
            rows.append([])
        rows[row_index].append(index)
        last_index_by_row[row_index] = index
    return sorted(rows, key=lambda row: float(y[row].mean()))
