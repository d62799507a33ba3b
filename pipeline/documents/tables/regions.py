"""Regions that may hold a table: connected rules, or numbers that line up."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from recognize.pipeline import geometry
from recognize.pipeline.documents.tables.settings import SETTINGS
from recognize.pipeline.documents.tables.strokes import StrokeMaps
from recognize.pipeline.documents.tables.writing import Writing, compute_centers

_MAX_NEIGHBOUR_COUNT = 400  # numbers below a number that are compared with it


@dataclass(frozen=True, eq=False)
class Region:
    numbers: np.ndarray  # indices of the numbers in it
    outline: np.ndarray  # (n, 2) page points around it
    is_ruled: bool  # it was found by its rules
    is_one_stack: bool = False  # no table by itself, but it may continue a ruled one


def find_ruled_regions(maps: StrokeMaps, writing: Writing) -> Iterator[Region]:
    """Yield each connected set of horizontal and vertical strokes that surrounds a number."""
    if not (maps.horizontal.any() and maps.vertical.any()):
        return
    gap = round(SETTINGS.max_rule_gap * maps.digit_height) | 1
    # Each stroke is extended in its own direction, which closes breaks and open corners.
    horizontal = cv2.dilate(maps.horizontal, np.ones((3, gap), np.uint8))
    vertical = cv2.dilate(maps.vertical, np.ones((gap, 3), np.uint8))
    mask = cv2.bitwise_or(horizontal, vertical)
    # Large writing hides the rules under it, so it connects them too.
    margin = round(SETTINGS.max_writing_gap * maps.digit_height)
    for x, y, width, height in geometry.transform_boxes(writing.number_boxes, maps.from_page):
        mask[max(y - margin, 0) : y + height + margin, max(x, 0) : x + width] = 1
    contours, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    centers = geometry.transform_points(compute_centers(writing.number_boxes), maps.from_page)
    min_side = 2 * maps.digit_height
    for contour in contours:
        is_hole = cv2.contourArea(contour, oriented=True) > 0
        if is_hole or min(cv2.boundingRect(contour)[2:]) < min_side:
            continue
        x, y, width, height = cv2.boundingRect(contour)
        window = np.s_[y : y + height, x : x + width]
        if not (maps.horizontal[window].any() and maps.vertical[window].any()):
            continue
        hull = cv2.convexHull(contour)
        is_inside = [cv2.pointPolygonTest(hull, center, False) > 0 for center in centers.tolist()]
        if any(is_inside):
            outline = geometry.transform_points(hull[:, 0] + 0.5, maps.to_page)
            yield Region(np.flatnonzero(is_inside), outline, is_ruled=True)


def find_aligned_regions(writing: Writing) -> Iterator[Region]:
    """Yield each set of stacks of numbers that stand side by side, and each other tall stack."""
    number_count = len(writing.number_boxes)
    if number_count < SETTINGS.min_aligned_rows:
        return
    stacks = label_components(number_count, find_vertical_neighbours(writing))
    _, lines = np.unique(writing.number_lines, return_inverse=True)
    has_line = np.zeros((stacks.max() + 1, lines.max() + 1), np.float32)
    has_line[stacks, lines] = 1
    are_beside = has_line @ has_line.T >= SETTINGS.min_aligned_rows
    groups = label_components(len(has_line), np.argwhere(are_beside))
    stack_counts = np.bincount(groups)
    for group in np.unique(groups[are_beside.diagonal()]):
        numbers = np.flatnonzero(groups[stacks] == group)
        boxes = writing.number_boxes[numbers]
        corners = np.vstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])
        yield Region(numbers, corners, is_ruled=False, is_one_stack=stack_counts[group] == 1)


def find_vertical_neighbours(writing: Writing) -> np.ndarray:
    """Return (n, 2) index pairs of a number and the nearest number directly below it."""
    to_level = geometry.build_rotation(-writing.tilt)
    xs, ys = geometry.transform_points(compute_centers(writing.number_boxes), to_level).T
    widths, sizes = writing.number_boxes[:, 2], writing.number_sizes
    order = np.argsort(ys)
    pairs = []
    for rank, upper in enumerate(order):
        lower = order[rank + 1 : rank + 1 + _MAX_NEIGHBOUR_COUNT]
        distances = (ys[lower] - ys[upper]) / sizes[upper]
        offsets = np.abs(xs[lower] - xs[upper])
        # One's centre is over the other, so a number that spans two columns rarely links them.
        is_aligned = offsets < (np.maximum(widths[lower], widths[upper]) + sizes[upper]) / 2
        is_below = is_aligned & (distances > 0.5) & (distances < SETTINGS.max_stack_gap)
        if is_below.any():
            costs = np.where(is_below, distances + offsets / sizes[upper], np.inf)
            pairs.append((upper, lower[costs.argmin()]))
    return np.array(pairs, int).reshape(-1, 2)


def label_components(node_count: int, edges: np.ndarray) -> np.ndarray:
    """Return the connected component, from 0, of each node of a graph with (n, 2) `edges`."""
    labels = np.arange(node_count)
    for first, second in edges.tolist():
        if labels[first] != labels[second]:
            labels[labels == labels[second]] = labels[first]
    return np.unique(labels, return_inverse=True)[1]
