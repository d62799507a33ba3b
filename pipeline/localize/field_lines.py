"""The one line of a field: where it may run, and which of its readings is best."""

from dataclasses import replace

import numpy as np

from recognize.pipeline.classes import DIGITS
from recognize.pipeline.geometry import Box
from recognize.pipeline.localize.centerlines import Centerline, are_compatible, fit_centerline
from recognize.pipeline.localize.ctc_peaks import RecognizedLine
from recognize.pipeline.localize.settings import LocalizerSettings
from recognize.pipeline.stages import LineRegion

_MAX_DETECTED_LINES = 2
_MAX_SIZE_RATIO = 1.5  # of a digit's height to the box's height, or to its width
_MAX_LENGTH = 200  # digit heights


def propose_field_centerlines(
    detected: list[Centerline], box: Box, settings: LocalizerSettings
) -> list[Centerline]:
    """Return centerlines along the main writing detected in `box`, and through its middle."""
    left, top, width, height = box
    parts = [part for each in detected if (part := _clip_to_box(each, box))]
    parts.sort(key=lambda part: -(part.score**4) * part.size * (len(part.points) + 2))
    centerlines: list[Centerline] = []
    while parts and len(centerlines) < _MAX_DETECTED_LINES:
        level_parts = [part for part in parts if _is_level_with(part, parts[0], settings)]
        centerlines.append(_fit_through_parts(level_parts))
        parts = [part for part in parts if part not in level_parts]

    middle = np.array([[left, top + height / 2], [left + width, top + height / 2]])
    score = max((centerline.score for centerline in centerlines), default=0)
    for fill_ratio in settings.field_fill_ratios:
        size = max(fill_ratio * min(_MAX_SIZE_RATIO * width, height), width / _MAX_LENGTH)
        centerlines.append(Centerline(middle, np.full(2, size), score=score))
    return [_extend_ends(centerline, settings.field_overhang) for centerline in centerlines]


def build_region_centerline(region: LineRegion) -> Centerline:
    """Return the straight centerline of a region whose writing is already located."""
    return Centerline(np.array([region.start, region.end]), np.full(2, region.digit_height))


def score_field_reading(line: RecognizedLine, box: Box, settings: LocalizerSettings) -> float:
    """Return a score to which clear characters in `box` add, and doubtful ones subtract.

    An empty reading costs as much as a doubtful digit, since a missed number cannot be marked.
    """
    corner, size = np.array(box[:2]), np.array(box[2:])
    is_inside = ((line.page_centers >= corner) & (line.page_centers < corner + size)).all(1)
    probabilities = line.hints.classes[is_inside & line.hints.present]
    if not len(probabilities):
        return -settings.digit_cost
    best_digit = probabilities[:, : len(DIGITS)].max(1)
    best_other = probabilities[:, len(DIGITS) :].max(1)
    digit_scores = best_digit**4 - settings.digit_cost
    other_scores = best_other**4 / 2 - settings.letter_cost
    return float(np.where(best_digit > best_other, digit_scores, other_scores).sum())


def _clip_to_box(centerline: Centerline, box: Box) -> Centerline | None:
    """Return the part of a horizontal centerline between the sides of `box`, if it enters it."""
    half_size = np.array(box[2:]) / 2
    distances_outside = np.abs(centerline.points - box[:2] - half_size) - half_size
    enters_box = (distances_outside <= 0).all(1).any()
    if not enters_box or centerline.is_vertical or centerline.size >= _MAX_SIZE_RATIO * box[3]:
        return None
    inside = np.flatnonzero(distances_outside[:, 0] <= centerline.size / 2)
    return centerline.select_points(slice(inside[0], inside[-1] + 1))


def _is_level_with(part: Centerline, main: Centerline, settings: LocalizerSettings) -> bool:
    offset = abs(part.points[:, 1].mean() - main.points[:, 1].mean())
    return offset < settings.same_line_distance * main.size and are_compatible(part, main, settings)


def _fit_through_parts(parts: list[Centerline]) -> Centerline:
    xs, ys = np.vstack([part.points for part in parts]).T
    sizes = np.concatenate([part.sizes for part in parts])
    fitted = fit_centerline(xs, ys, sizes, weights=np.ones(len(xs)), slope=0)
    return replace(parts[0], points=fitted.points, sizes=fitted.sizes)


def _extend_ends(centerline: Centerline, length: float) -> Centerline:
    """Add `length` digit heights at both ends, where a sign or overhanging writing may lie."""
    step = length * centerline.size * centerline.direction
    points = np.vstack(
        [centerline.points[0] - step, centerline.points, centerline.points[-1] + step]
    )
    return replace(centerline, points=points, sizes=np.pad(centerline.sizes, 1, "edge"))
