"""Placement features: the size and position of a glyph in its line, which normalization removes.

Boxes are (x, y, width, height) in pixels. A segment is one character of a line, or part of one.
"""

import numpy as np
from numpy.typing import NDArray

from recognize.features.arrays import Floats

_NEIGHBOUR_OFFSETS = np.arange(-3, 4)  # the segments from which a local digit height is estimated
_MAX_LENGTH = 2.0  # digit heights: the clipping limit, and the gap where there is no neighbour


def estimate_line_metrics(
    segment_boxes: NDArray[np.int32], line_indices: NDArray[np.integer]
) -> tuple[Floats, Floats]:
    """Return the local digit height and the y of the line's center, each (n,) and in pixels.

    `segment_boxes` is (n, 4) in reading order, and `line_indices` is (n,). Neighbours in the same
    line are weighted by their squared height, because the taller ones are more likely digits.
    """
    indices = np.arange(len(segment_boxes))
    neighbours = (indices[:, None] + _NEIGHBOUR_OFFSETS).clip(0, len(segment_boxes) - 1)
    _, tops, _, heights = segment_boxes[neighbours].transpose(2, 0, 1)
    in_same_line = line_indices[neighbours] == line_indices[:, None]
    weights = in_same_line * heights.astype(np.float32) ** 2 + 1e-6
    weights /= weights.sum(axis=1, keepdims=True)
    digit_heights = (weights * heights).sum(axis=1).clip(min=1)
    line_centers = (weights * (tops + heights / 2)).sum(axis=1)
    return digit_heights, line_centers


def extract_placement_features(
    boxes: NDArray[np.int32],
    spans: NDArray[np.int32],
    segment_boxes: NDArray[np.int32],
    line_indices: NDArray[np.integer],
) -> dict[str, Floats]:
    """Return named (n,) features of the candidates' (n, 4) `boxes`. Lengths are in digit heights.

    `spans` is (n, 2): the start and stop index of each candidate in `segment_boxes`, and
    `line_indices` has the line of each segment.
    """
    first_segments = spans[:, 0]
    last_segments = spans[:, 1] - 1
    digit_heights, line_centers = estimate_line_metrics(segment_boxes, line_indices)
    digit_heights = digit_heights[first_segments]
    line_centers = line_centers[first_segments]
    x, y, width, height = boxes.T
    features = {
        "in a line": np.ones(len(boxes)),
        "width": width / digit_heights,
        "height": height / digit_heights,
        "top": (y - line_centers) / digit_heights,
        "bottom": (y + height - line_centers) / digit_heights,
    }
    has_any_neighbour = np.zeros(len(boxes), bool)
    for side, segments, offset in ("before", first_segments, -1), ("after", last_segments, 1):
        neighbours = (segments + offset).clip(0, len(segment_boxes) - 1)
        in_same_line = line_indices[neighbours] == line_indices[segments]
        has_neighbour = (neighbours != segments) & in_same_line
        neighbour_x, _, neighbour_width, neighbour_height = segment_boxes[neighbours].T
        gaps = neighbour_x - x - width if offset > 0 else x - neighbour_x - neighbour_width
        features[f"gap {side}"] = np.where(has_neighbour, gaps / digit_heights, _MAX_LENGTH)
        features[f"height {side}"] = has_neighbour * neighbour_height / digit_heights
        has_any_neighbour |= has_neighbour
    # A glyph without neighbours gets all zeros, as an image of a single digit does.
    return {
        name: (values.clip(-_MAX_LENGTH, _MAX_LENGTH) * has_any_neighbour).astype(np.float32)
        for name, values in features.items()
    }
