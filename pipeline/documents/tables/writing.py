"""The page's first reading as arrays: the evidence for rows and columns.

Boxes are (n, 4) arrays of x, y, width and height, in page pixels.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from recognize.pipeline.classes import CLASSES, DIGITS, LETTER
from recognize.pipeline.results import Number
from recognize.pipeline.values import Candidates, DiscardedReading, Line, Reading


@dataclass(frozen=True, eq=False)
class Characters:
    """The segments of all lines that are more likely a character than clutter."""

    boxes: np.ndarray
    sizes: np.ndarray  # (n,) the digit height of its line
    spaces: np.ndarray  # (n,) the probability of a space before it
    is_digit: np.ndarray
    is_letter: np.ndarray


@dataclass(frozen=True, eq=False)
class Writing:
    characters: Characters
    number_boxes: np.ndarray
    number_lines: np.ndarray  # (numbers,) `Number.line`
    number_sizes: np.ndarray  # (numbers,) the median height of its digits
    digit_counts: np.ndarray  # (numbers,)
    word_boxes: np.ndarray  # of the tokens that are not numbers
    tilt: float  # radians, clockwise

    @classmethod
    def from_reading(cls, candidates: Candidates, reading: Reading) -> "Writing":
        """Return the arrays of a `reading` that has at least one number."""
        numbers = reading.numbers
        heights = [[digit.box[3] for digit in each.digits] or [each.box[3]] for each in numbers]
        per_line = [_list_characters(line) for line in candidates.lines if len(line.boxes)]
        return cls(
            characters=Characters(*map(np.concatenate, zip(*per_line, strict=True))),
            number_boxes=stack_boxes(numbers),
            number_lines=np.array([number.line for number in numbers]),
            number_sizes=np.array([sorted(each)[len(each) // 2] for each in heights], float),
            digit_counts=np.array([len(number.digits) for number in numbers]),
            word_boxes=stack_boxes(reading.discarded),
            tilt=candidates.tilt,
        )


def stack_boxes(readings: Iterable[Number | DiscardedReading]) -> np.ndarray:
    """Return the (n, 4) boxes of `readings`, of which there may be none."""
    return np.array([each.box for each in readings], float).reshape(-1, 4)


def compute_centers(boxes: np.ndarray) -> np.ndarray:
    """Return the (n, 2) centres of (n, 4) `boxes`."""
    return np.asarray(boxes[:, :2] + boxes[:, 2:] / 2)


def _list_characters(line: Line) -> tuple[np.ndarray, ...]:
    """Return the fields of `Characters` for one line. Without hints, every segment is a digit."""
    hints, count = line.hints, len(line.boxes)
    if hints is None:
        sizes = np.full(count, line.boxes[:, 3].max())
        return line.boxes, sizes, np.zeros(count), np.ones(count, bool), np.zeros(count, bool)
    is_digit = hints.classes[:, : len(DIGITS)].sum(1) > 0.5
    is_letter = hints.classes[:, CLASSES.index(LETTER)] > 0.5
    fields = line.boxes, np.full(count, hints.size), hints.space, is_digit, is_letter
    return tuple(field[hints.present] for field in fields)
