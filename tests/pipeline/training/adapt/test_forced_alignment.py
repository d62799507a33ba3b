"""Forced alignment of a label with candidates whose probabilities are given."""

import numpy as np

from recognize.pipeline.classes import CLASSES, CLUTTER, LETTER, SYMBOL
from recognize.pipeline.training.adapt.forced_alignment import align_transcript
from recognize.pipeline.values import Candidates, Line


def align_text(text, *lines, label_box=None):
    """Return each candidate's target class, or None if it is unusable.

    A line is its y, then a {class: probability} for each candidate.
    """
    boxes, line_indices, spans, probabilities = [], [], [], []
    for line_index, (y, *line) in enumerate(lines):
        for index, probability_by_class in enumerate(line):
            boxes.append((20 * index, y, 20, 30))
            line_indices.append(line_index)
            spans.append((index, index + 1))
            probabilities.append([probability_by_class.get(name, 0) for name in CLASSES])
    boxes, line_indices = np.array(boxes), np.array(line_indices)
    candidates = Candidates(
        glyphs=np.empty((len(boxes), 0, 0)),
        boxes=boxes,
        line=line_indices,
        spans=np.array(spans),
        lines=tuple(Line(boxes[line_indices == index]) for index in range(len(lines))),
    )
    probabilities = np.array(probabilities, np.float32)
    alignment = align_transcript(candidates, probabilities, text.split(), label_box=label_box)
    names = np.array(CLASSES, object)[alignment.targets.argmax(1)]
    return np.where(alignment.usable_mask, names, None).tolist()


def test_the_text_decides_the_classes_and_an_unlisted_point_stays_a_point():
    ambiguous = {"1": 0.9, CLUTTER: 0.1}, {".": 0.4, "0": 0.5, CLUTTER: 0.1}
    line = 0, {"1": 0.9, "4": 0.1}, *ambiguous, {"1": 0.8, "7": 0.2}
    assert align_text("47", line) == ["4", CLUTTER, ".", "7"]
    assert align_text("1101", line) == ["1", "1", "0", "1"]
    assert align_text("48", line) == align_text("11017", line) == [None] * 4


def test_lines_are_taken_in_reading_order_and_a_wrong_label_costs_only_its_line():
    lines = [(y, {digit: 0.9, "7": 0.1}) for y, digit in ((200, "3"), (0, "1"), (100, "2"))]
    assert align_text("1 2 7", *lines) == ["7", "1", "2"]
    assert align_text("1 8 3", *lines) == ["3", "1", None]


def test_a_correction_reaches_a_missed_digit_and_does_not_label_its_neighbours():
    line = 0, {"0": 0.2, CLUTTER: 0.8}, {"5": 1}, {"9": 1}
    assert align_text("05", line, label_box=(20, 0, 20, 30)) == ["0", "5", None]


def test_an_exponent_is_a_letter_with_an_optional_sign():
    line = 0, {"7": 1}, {"6": 0.7, LETTER: 0.3}, {"4": 0.6, SYMBOL: 0.2, "-": 0.2}, {"2": 1}
    assert align_text("7E+2", line) == ["7", LETTER, SYMBOL, "2"]
    assert align_text("7e-2", line) == ["7", LETTER, "-", "2"]
