"""Find the way up of a page that is tilted, sideways or upside down, by localizing it again.

An upright 9066 must never be flipped, so a turn has to lead by a clear margin.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from recognize.pipeline import geometry
from recognize.pipeline.trace import Trace
from recognize.pipeline.values import Page


@dataclass(frozen=True)
class OrientationSettings:
    """Each comment gives the unit, then what raising the value does."""

    min_margin: float = 0.7  # characters by which a turn must lead; fewer pages are turned
    min_ratio: float = 1.4  # by which it must lead; the same. 0s and 1s read well upside down
    upright_discount: float = 0.3  # ratio; fewer turns are tried
    max_tilt: float = 12  # degrees; fewer pages are levelled
    min_tilted_characters: float = 4  # characters; the same, for pages with little writing
    max_residual_tilt: float = 4  # degrees; fewer levelled pages are levelled again


SETTINGS = OrientationSettings()
_MAX_TURN_COUNT = 2  # a sideways page may be turned the wrong way at first
_MAX_LEVELLING_COUNT = 3  # a strong tilt is underestimated, by up to a half


def choose_quarter_turns(scores: tuple[float, ...]) -> int:
    """Return the quarter turns anticlockwise for `Candidates.turns`: 0 unless one clearly leads."""
    best = max(range(4), key=scores.__getitem__)
    return best if scores[best] > scores[0] + SETTINGS.min_margin else 0


def localize_upright(page: Page, localize: Callable[[Page], Trace]) -> Trace:
    """Return the trace of `localize` on the page, rotated so that most characters are upright."""
    traces = [_level_page(localize(page), localize)]
    page = traces[0].page
    for _ in range(_MAX_TURN_COUNT):
        upright, *others = _get_turn_scores(traces[-1])
        # The localizer calls what it cannot read upright, so a turn is tried on weaker evidence.
        extra_turns = choose_quarter_turns((upright * SETTINGS.upright_discount, *others))
        quarter_turns = (traces[-1].quarter_turns + extra_turns) % 4
        if any(trace.quarter_turns == quarter_turns for trace in traces):
            break
        turned = replace(localize(page.turned(quarter_turns)), quarter_turns=quarter_turns)
        traces.append(turned)
    best = max(traces, key=lambda trace: _get_turn_scores(trace)[0])
    required_score = SETTINGS.min_ratio * _get_turn_scores(traces[0])[0] + SETTINGS.min_margin
    if _get_turn_scores(best)[0] <= required_score:
        return traces[0]
    return _level_page(best, localize)


def _level_page(trace: Trace, localize: Callable[[Page], Trace]) -> Trace:
    """Return `trace`, or that of the levelled page if its writing is strongly tilted."""
    if trace.candidates is None or abs(trace.candidates.tilt) <= np.radians(SETTINGS.max_tilt):
        return trace
    if sum(trace.candidates.turns) < SETTINGS.min_tilted_characters:
        return trace
    tilt = trace.candidates.tilt
    for _ in range(_MAX_LEVELLING_COUNT):
        levelled = localize(_rotate_page(trace.page, -tilt))
        residual_tilt = levelled.candidates.tilt if levelled.candidates is not None else 0
        if abs(residual_tilt) <= np.radians(SETTINGS.max_residual_tilt):
            break
        tilt += residual_tilt
    return replace(levelled, quarter_turns=trace.quarter_turns)


def _rotate_page(page: Page, angle: float) -> Page:
    """Return the page rotated clockwise by `angle` radians, on a canvas that holds all of it."""
    height, width = page.pixels.shape
    rotation = geometry.build_rotation(angle)
    bounds = geometry.transform_boxes(np.array([[0, 0, width, height]]), rotation)
    left, top, *size = bounds[0].tolist()
    to_rotated = geometry.compose_transforms(geometry.build_translation(-left, -top), rotation)
    paper = np.median(np.atleast_3d(page.image[::8, ::8]), axis=(0, 1)).tolist()
    matrix = geometry.convert_to_opencv(to_rotated)[:2]
    image = cv2.warpAffine(page.image, matrix, size, flags=cv2.INTER_CUBIC, borderValue=paper)
    return page.resampled(np.asarray(image, np.uint8), np.linalg.inv(to_rotated))


def _get_turn_scores(trace: Trace) -> tuple[float, ...]:
    return trace.candidates.turns if trace.candidates is not None else (0, 0, 0, 0)
