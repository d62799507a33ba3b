"""Which way the writing on a page lies, from the recognizer's first reading of each line."""

from collections.abc import Sequence

import cv2
import numpy as np

from recognize.pipeline.localize.ctc_peaks import RecognizedLine
from recognize.pipeline.localize.line_crops import CROP_HEIGHT
from recognize.pipeline.localize.settings import LocalizerSettings

_LEGIBILITY_EXPONENT = 8  # a character of probability 0.9 counts as 0.43 of a legible one
_TILT_LINE_COUNT = 20  # the longest lines, from which the tilt is estimated
_DEPTH_TOLERANCE = 0.4  # lines whose log-depths differ by about this much are equally faint


def score_quarter_turns(
    lines: Sequence[RecognizedLine], settings: LocalizerSettings
) -> tuple[float, ...]:
    """Return how many characters would be upright after 0 to 3 quarter turns anticlockwise."""
    totals = np.zeros(4)
    for line in lines:
        centerline, orientations, hints = line.crop.centerline, line.orientations, line.hints
        # The recognizer calls what it cannot read upright, so only legible characters count.
        legible_count = hints.classes.max(1) ** _LEGIBILITY_EXPONENT @ hints.present
        character_count = centerline.length * centerline.score**2
        sideways = orientations["sideways"] / 2 * character_count
        upside_down = orientations["upside down"] * character_count
        scores = np.array(
            [orientations["upright"] * legible_count, sideways, upside_down, sideways]
        )
        weight = centerline.score**2 * min(hints.depth / settings.min_front_depth, 1)
        # A vertical line is read downwards, so it is upright after one more turn.
        totals += weight * np.roll(scores, centerline.is_vertical)
    return tuple(totals.tolist())


def estimate_tilt(lines: Sequence[RecognizedLine]) -> float:
    """Return the median clockwise angle of the horizontal lines in radians, weighted by length."""
    horizontal = [line for line in lines if not line.crop.centerline.is_vertical]
    longest = sorted(horizontal, key=lambda line: -len(line.spelling))[:_TILT_LINE_COUNT]
    if not longest:
        return 0.0
    angles = [_measure_angle(line) for line in longest]
    weights = [len(line.spelling) ** 2 + 1 for line in longest]
    return float(np.median(np.repeat(angles, weights)))


def estimate_show_through(lines: Sequence[RecognizedLine]) -> list[float]:
    """Return for each line the mirrored fraction of the writing that is about as faint as it.

    A symmetrical number, such as 101, shows only by its company that it is on the reverse side.
    """
    log_depths = np.log([line.hints.depth for line in lines])
    lengths = np.array([line.crop.centerline.length for line in lines])
    mirrored = np.array([line.orientations["mirrored"] for line in lines])
    bins = np.rint(log_depths * 2 / _DEPTH_TOLERANCE)
    levels, level_indices = np.unique(bins * _DEPTH_TOLERANCE / 2, return_inverse=True)
    weights = lengths * np.exp(-(((levels[:, None] - log_depths) / _DEPTH_TOLERANCE) ** 2))
    return list((weights @ mirrored / weights.sum(1))[level_indices].tolist())


def _measure_angle(line: RecognizedLine) -> float:
    """The detector underestimates the angle of a short word; its ink shows by how much."""
    direction_x, direction_y = line.crop.centerline.direction
    moments = cv2.moments((line.ink > 0).reshape(-1, CROP_HEIGHT).T.astype(np.uint8))
    ink_slope = moments["mu11"] / (moments["mu20"] + 1) if len(line.spelling) > 1 else 0
    return float(np.arctan2(direction_y, direction_x) + np.arctan(ink_slope))
