"""The retry loop: lines whose reading suggests a better crop are read again.

Each retry proposes new centerlines for a line, and then merges their readings with the old one.
The recognizer sees a line from closer than the detector did, so it can correct its geometry.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np

from recognize.pipeline.localize.centerlines import POINT_SPACING, Centerline
from recognize.pipeline.localize.ctc_peaks import CLUTTER_ONE_HOT, RecognizedLine
from recognize.pipeline.localize.line_crops import CROP_HEIGHT, CROP_MARGIN
from recognize.pipeline.localize.settings import LocalizerSettings
from recognize.pipeline.values import CROP_DIGIT_HEIGHT

Recognize = Callable[[Iterable[Centerline]], Iterator[RecognizedLine]]

_SMOOTHING_RADIUS = 2 * CROP_DIGIT_HEIGHT  # columns over which a segment corrects the geometry
_NON_DIGIT_WEIGHT = 0.3  # of a letter in that correction, against 1 for a digit
_EDGE_FRAME_COUNT = 4  # frames at each end of a crop that should be blank
_MIN_EDGE_INK = 4  # inked pixels there, from which the writing counts as truncated
_CHARACTER_BONUS = 0.1  # nats; without it, a reading that sees nothing would be the clearest
_CLEAREST_WEIGHT = 1.5  # of the clearest reading in an average, against 1 for each other


@dataclass(frozen=True)
class _Retry:
    propose: Callable[[RecognizedLine, LocalizerSettings], list[Centerline]]
    merge: Callable[[RecognizedLine, list[RecognizedLine], LocalizerSettings], RecognizedLine]


def retry_lines(
    lines: list[RecognizedLine], recognize: Recognize, settings: LocalizerSettings
) -> list[RecognizedLine]:
    """Return the final reading of each line. Each retry reads all its lines in one batch."""
    for retry in _RETRIES:
        proposals = [retry.propose(line, settings) for line in lines]
        attempts = recognize(chain.from_iterable(proposals))
        lines = [
            retry.merge(line, list(islice(attempts, len(own))), settings) if own else line
            for line, own in zip(lines, proposals, strict=True)
        ]
    return lines


def _propose_reversal(line: RecognizedLine, settings: LocalizerSettings) -> list[Centerline]:
    """A vertical line is first read downwards. If it looks upside down, it runs upwards."""
    centerline = line.crop.centerline
    runs_upwards = centerline.is_vertical and line.orientations["upside down"] > 0.5
    return [centerline.select_points(slice(None, None, -1))] if runs_upwards else []


def _propose_refit(line: RecognizedLine, settings: LocalizerSettings) -> list[Centerline]:
    """Refit a line whose digits are off-centre, of the wrong size or truncated."""
    is_digit = line.digit_probabilities > settings.min_retry_digit_probability
    if not is_digit.any():
        return []
    errors = np.maximum(np.abs(line.vertical_offset), np.abs(line.height_error))
    is_misfit = errors[is_digit].max() > settings.max_geometry_error or any(_find_truncation(line))
    return [refit_centerline(line)] if is_misfit else []


def _propose_inversion(line: RecognizedLine, settings: LocalizerSettings) -> list[Centerline]:
    """Try the other polarity for a garbled number, such as an outlined caption."""
    is_number = line.digit_probabilities.sum() > len(line.spelling) / 2
    if not is_number or line.loss < settings.min_garbled_loss:
        return []
    return [replace(line.crop.centerline, inverted=not line.crop.centerline.inverted)]


def _propose_rescaling(line: RecognizedLine, settings: LocalizerSettings) -> list[Centerline]:
    """Read a line at other sizes if the class of a digit, or a space before one, is in doubt."""
    hints, digit_probabilities = line.hints, line.digit_probabilities
    if digit_probabilities.max(initial=0) <= settings.min_retry_digit_probability:
        return []
    clarity = np.minimum(hints.classes.max(1), np.maximum(hints.space, 1 - hints.space))
    may_be_digit = digit_probabilities > settings.min_peak_probability
    is_beside_digit = np.convolve(may_be_digit, np.ones(3))[1:-1] > 0
    if clarity[is_beside_digit].min() >= settings.min_clear_probability:
        return []
    refitted = refit_centerline(line)
    return [replace(refitted, sizes=refitted.sizes * scale) for scale in settings.retry_scales]


def _take_attempt(
    line: RecognizedLine, attempts: list[RecognizedLine], settings: LocalizerSettings
) -> RecognizedLine:
    return attempts[0]


def _take_clearest(
    line: RecognizedLine, attempts: list[RecognizedLine], settings: LocalizerSettings
) -> RecognizedLine:
    """A reading that lost half of the segments is clear only because it is empty."""
    complete = [each for each in attempts if 2 * len(each.spelling) > len(line.spelling)]
    return max([line, *complete], key=_measure_clarity)


def _average_readings(
    line: RecognizedLine, attempts: list[RecognizedLine], settings: LocalizerSettings
) -> RecognizedLine:
    """Return the clearest reading, with each segment's probabilities averaged over all of them."""
    clearest = _take_clearest(line, attempts, settings)
    hints, indices = clearest.hints, np.arange(len(clearest.spelling))
    classes, spaces, weights = [hints.classes], [hints.space], [_CLEAREST_WEIGHT]
    for other in (line, *attempts):
        if other is clearest or not other.spelling:
            continue
        offsets = clearest.page_centers[:, None] - other.page_centers
        distances = np.linalg.norm(offsets, axis=2) / hints.size
        # Of two segments at about the same position, the one of a similar class matches.
        similarities = hints.classes @ other.hints.classes.T
        costs = distances - settings.same_segment_distance * similarities
        matches = costs.argmin(1)
        is_mutual = costs.argmin(0)[matches] == indices
        is_matched = is_mutual & (distances[indices, matches] < settings.same_segment_distance)
        classes.append(np.where(is_matched[:, None], other.hints.classes[matches], CLUTTER_ONE_HOT))
        # A space is comparable only between the same two segments.
        is_adjacent = is_matched & (np.diff(matches, prepend=-1) == 1)
        spaces.append(np.where(is_adjacent, other.hints.space[matches], hints.space))
        weights.append(1)
    averaged_hints = replace(
        hints,
        classes=np.average(classes, axis=0, weights=weights).astype(np.float32),
        space=np.average(spaces, axis=0, weights=weights).astype(np.float32),
    )
    return replace(clearest, hints=averaged_hints)


_RETRIES = (
    _Retry(_propose_reversal, _take_attempt),
    _Retry(_propose_refit, _take_attempt),
    _Retry(_propose_inversion, _take_clearest),
    _Retry(_propose_rescaling, _average_readings),
)


def refit_centerline(line: RecognizedLine) -> Centerline:
    """Return a centerline through the position and size at which the recognizer saw the line."""
    grid = line.crop.grid
    starts_early, ends_late = _find_truncation(line)
    first_column = 0 if starts_early else CROP_MARGIN
    last_column = grid.shape[1] - 1 - (0 if ends_late else CROP_MARGIN)
    point_count = 2 + int((last_column - first_column) / (POINT_SPACING * CROP_DIGIT_HEIGHT))
    columns = np.linspace(first_column, last_column, point_count).astype(int)

    proximities = 1 / (1 + ((columns[:, None] - line.centers) / _SMOOTHING_RADIUS) ** 4)
    reliabilities = line.digit_probabilities + _NON_DIGIT_WEIGHT * line.hints.present + 1e-3
    weights = proximities * reliabilities
    weights /= weights.sum(1, keepdims=True)
    center_rows = (CROP_HEIGHT - 1) / 2 + weights @ line.vertical_offset
    digit_heights = (CROP_DIGIT_HEIGHT + weights @ line.height_error).clip(CROP_DIGIT_HEIGHT / 2)

    row_steps = (grid[-1, columns] - grid[0, columns]) / (CROP_HEIGHT - 1)
    points = grid[0, columns] + row_steps * center_rows[:, None]
    sizes = np.hypot(*row_steps.T) * digit_heights
    return replace(line.crop.centerline, points=points.astype(float), sizes=sizes)


def _find_truncation(line: RecognizedLine) -> tuple[bool, bool]:
    """Return whether writing runs into the crop's margin at its start, and at its end."""
    start_ink = np.count_nonzero(line.ink[:_EDGE_FRAME_COUNT] > 0)
    end_ink = np.count_nonzero(line.ink[-_EDGE_FRAME_COUNT:] > 0)
    return bool(start_ink >= _MIN_EDGE_INK), bool(end_ink >= _MIN_EDGE_INK)


def _measure_clarity(line: RecognizedLine) -> float:
    return float(_CHARACTER_BONUS * line.hints.present.sum() - line.loss)
