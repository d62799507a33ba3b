"""Place the cell edges of a template's table on the rules of the reference.

An `axis` is 0 for x (the edges between columns) or 1 for y (the edges between rows). Boxes and
edges are in the reference's viewer pixels.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from recognize.pipeline import geometry
from recognize.pipeline.documents.forms.field import MIN_BOX_SIZE
from recognize.pipeline.documents.forms.image_operations import compute_darkness, warp_image
from recognize.pipeline.documents.forms.settings import CELL_EDGE_SETTINGS as SETTINGS
from recognize.pipeline.geometry import Box
from recognize.pipeline.values import GreyImage, Page

Vector = NDArray[np.float64]

_WHITE = (255,)


def compute_cell_edges(
    reference: Page | None, box: Box, cell_counts: tuple[int, int], axis: int
) -> list[int]:
    """Return the n + 1 edges along `axis` of a table with (columns, rows) `cell_counts`."""
    cell_count = cell_counts[axis]
    start, end = box[axis], box[axis] + box[axis + 2]
    even_edges = [round(edge) for edge in np.linspace(start, end, cell_count + 1).tolist()]
    if reference is None:
        return even_edges
    cell_size = box[2] / cell_counts[0], box[3] / cell_counts[1]
    rules = _find_rules(reference, box, cell_size, axis)
    edges = [round(edge) for edge in _fit_edges(rules, start, end, cell_count).tolist()]
    return edges if np.diff(edges).min() >= MIN_BOX_SIZE else even_edges


def count_ruled_cells(reference: Page, box: Box, axis: int) -> int:
    """Return the number of cells into which the rules divide `box` along `axis`."""
    cell_side = max(reference.width, reference.height) / SETTINGS.assumed_cell_count
    rules = _find_rules(reference, box, (cell_side, cell_side), axis)
    start, end = box[axis], box[axis] + box[axis + 2]
    is_inner = (rules > start + cell_side / 2) & (rules < end - cell_side / 2)
    return int(is_inner.sum()) + 1


def _fit_edges(rules: Vector, start: float, end: float, cell_count: int) -> Vector:
    """Return `cell_count` + 1 edges from about `start` to `end`, on `rules` where possible."""
    max_border_shift = SETTINGS.max_border_shift * (end - start) / cell_count
    start = _snap_to_rule(start, rules, max_border_shift)
    end = _snap_to_rule(end, rules, max_border_shift)
    inner_rules = rules[(rules > start) & (rules < end)]
    if len(inner_rules) == cell_count - 1:
        return np.array([start, *inner_rules, end])

    # Rules are missing, or belong to no edge as on squared paper. Each even edge takes a nearby
    # rule if it has one, and the other edges are evenly spaced between those.
    even_edges = np.linspace(start, end, cell_count + 1)
    max_edge_shift = SETTINGS.max_edge_shift * (end - start) / cell_count
    edges = np.array([_snap_to_rule(edge, inner_rules, max_edge_shift) for edge in even_edges])
    is_fixed = np.isin(edges, [start, *inner_rules, end])
    indices = np.arange(cell_count + 1)
    return np.asarray(np.interp(indices, indices[is_fixed], edges[is_fixed]))


def _snap_to_rule(position: float, rules: Vector, max_shift: float) -> float:
    """Return the rule nearest to `position`, or `position` if none is within `max_shift`."""
    nearby_rules = [rule for rule in rules.tolist() if abs(rule - position) <= max_shift]
    return float(min(nearby_rules, key=lambda rule: abs(rule - position), default=position))


def _find_rules(reference: Page, box: Box, cell_size: tuple[float, float], axis: int) -> Vector:
    """Return the ascending positions along `axis` of the rules that cross `box` or border it."""
    # The window is the box, extended along `axis` to include the rules of its borders.
    margin = np.zeros(2)
    margin[axis] = cell_size[axis] / 2
    origin = np.array(box[:2]) - margin
    size = np.array(box[2:]) + 2 * margin
    scale = min(SETTINGS.max_working_size / size.max(), 1)
    window_to_page = geometry.compose_transforms(
        np.linalg.inv(reference.to_viewer),
        geometry.build_translation(*origin),
        geometry.build_scaling(1 / scale, 1 / scale),
    )
    width, height = np.ceil(size * scale).astype(int).tolist()
    window = warp_image(reference.pixels, window_to_page, (height, width), _WHITE)
    if axis == 0:
        window = np.ascontiguousarray(window.T)  # the rules are now horizontal for either axis

    min_segment_length = SETTINGS.min_segment_length * cell_size[1 - axis] * scale
    coverage = _measure_rule_coverage(window, round(min_segment_length))
    rule_rows = np.flatnonzero(coverage >= SETTINGS.min_rule_coverage)
    max_gap = max(SETTINGS.max_double_rule_gap * cell_size[axis] * scale, 1)
    groups = np.split(rule_rows, np.flatnonzero(np.diff(rule_rows) > max_gap) + 1)
    centers = np.array([(group[0] + group[-1] + 1) / 2 for group in groups if len(group)])
    reference_size = reference.width, reference.height
    return np.asarray(np.clip(origin[axis] + centers / scale, 0, reference_size[axis]), float)


def _measure_rule_coverage(window: GreyImage, min_segment_length: int) -> Vector:
    """Return the fraction of each pixel row that lies on long, nearly horizontal marks."""
    ink = (compute_darkness(window) >= SETTINGS.min_rule_darkness).astype(np.uint8)
    slope = _estimate_slope(ink)
    shear = np.array([[1, 0, 0], [slope, 1, -slope * ink.shape[1] / 2], [0, 0, 1]])
    level_ink = warp_image(ink, shear, ink.shape)
    thick_ink = cv2.dilate(level_ink, np.ones((2 * SETTINGS.rule_tolerance + 1, 1), np.uint8))
    segment_kernel = np.ones((1, max(min_segment_length, 1)), np.uint8)
    segments = cv2.morphologyEx(thick_ink, cv2.MORPH_OPEN, segment_kernel)
    return np.asarray(segments.mean(axis=1), float)


def _estimate_slope(ink: GreyImage) -> float:
    """Return the slope at which the projection of `ink` has the sharpest peaks."""
    ys, xs = np.nonzero(ink)
    width = ink.shape[1]
    max_rise = int(SETTINGS.max_slope * width)  # pixels, from the left end to the right end

    def measure_sharpness(rise: int) -> int:
        projected_rows = ys + max_rise - rise * xs // width
        return int(np.square(np.bincount(projected_rows)).sum())

    # Of equally sharp projections, `max` returns the first, which is the most level.
    rises = sorted(range(-max_rise, max_rise + 1, SETTINGS.rule_tolerance), key=abs)
    return float(max(rises, key=measure_sharpness) / width)
