"""Edit the numbers of a result: confirm, split, and insert in reading order.

`rotation` is always the anticlockwise angle in degrees that makes the page upright.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from recognize.pipeline.geometry import Box, build_rotation, transform_boxes
from recognize.pipeline.reasons import REASON_SEPARATOR
from recognize.pipeline.results import Number


def create_number(text: str, box: Box, line: int) -> Number:
    """Return a confirmed number where none was read."""
    return Number(text=text, confidence=1.0, needs_review=False, line=line, box=box, digits=())


def add_review_reason(number: Number, reason: str) -> Number:
    doubt = REASON_SEPARATOR.join(filter(None, [number.doubt, reason]))
    return replace(number, needs_review=True, doubt=doubt)


def confirm_number(number: Number, text: str) -> Number:
    """Return `number` with `text`, confidence 1, and no review flag or alternatives."""
    return replace(number.reread(text, 1.0), needs_review=False, alternatives=(), doubt=None)


def replace_number_text(number: Number, text: str, rotation: int) -> list[Number]:
    """Return one confirmed number for each space-separated part of `text`.

    The box of `number` is divided in proportion to the parts' lengths. Its digits are
    distributed among the parts if their count matches `text`.
    """
    parts = text.split()
    if len(parts) == 1:
        return [confirm_number(number, text)]
    x, y, width, height = rotate_box(number.box, rotation)
    character_width = width / max(sum(map(len, parts)), 1)
    digits = number.digits if len(number.digits) == _count_digits(text) else ()

    numbers = []
    character_offset = digit_offset = 0
    for part in parts:
        part_x = x + round(character_width * character_offset)
        part_width = max(int(character_width * len(part)), 1)
        part_box = rotate_box((part_x, y, part_width, height), -rotation)
        part_digits = digits[digit_offset : digit_offset + _count_digits(part)]
        numbers.append(confirm_number(replace(number, box=part_box, digits=part_digits), part))
        character_offset += len(part)
        digit_offset += _count_digits(part)
    return numbers


def insert_in_reading_order(
    numbers: Sequence[Number], added_number: Number, rotation: int
) -> list[Number]:
    """Return `numbers` with `added_number` inserted and its `line` set.

    It joins the line of the nearest vertically aligned number, or else starts a new line.
    """
    added_box = rotate_box(added_number.box, rotation)
    added_x, added_y, _, _ = added_box
    lines_and_boxes = [(number.line, rotate_box(number.box, rotation)) for number in numbers]

    line = _find_aligned_line(lines_and_boxes, added_box)
    if line is None:
        lines_above = [other_line for other_line, (_, y, _, _) in lines_and_boxes if y < added_y]
        line = max(lines_above, default=0) + 1
        numbers = _vacate_line(numbers, line)

    positions = [(number.line, rotate_box(number.box, rotation)[0]) for number in numbers]
    index = sum(position < (line, added_x) for position in positions)
    return [*numbers[:index], replace(added_number, line=line), *numbers[index:]]


def _find_aligned_line(lines_and_boxes: Sequence[tuple[int, Box]], target_box: Box) -> int | None:
    """Return the line of the horizontally nearest box that is aligned with `target_box`."""
    target_x, target_y, target_width, target_height = target_box
    candidates = []
    for line, (x, y, width, height) in lines_and_boxes:
        horizontal_distance = abs(x + width / 2 - target_x - target_width / 2)
        vertical_distance = abs(y + height / 2 - target_y - target_height / 2)
        if vertical_distance < max(height, target_height) / 2:
            candidates.append((horizontal_distance, line))
    if not candidates:
        return None
    _, nearest_line = min(candidates)
    return nearest_line


def _vacate_line(numbers: Sequence[Number], line: int) -> Sequence[Number]:
    """If `line` is in use, increment it and all later line numbers."""
    if all(number.line != line for number in numbers):
        return numbers
    return [
        replace(number, line=number.line + 1) if number.line >= line else number
        for number in numbers
    ]


def rotate_box(box: Box, degrees: int) -> Box:
    """Rotate `box` anticlockwise about the origin."""
    if not degrees:
        return box
    [rotated_box] = transform_boxes(np.array([box]), build_rotation(-np.radians(degrees)))
    x, y, width, height = rotated_box.tolist()
    return x, y, width, height


def _count_digits(text: str) -> int:
    return sum(map(str.isdigit, text))
