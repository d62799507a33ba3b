"""Match the numbers and digits that were read with those of a label."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from recognize.pipeline.digits import NO_DIGIT
from recognize.pipeline.geometry import Box
from recognize.pipeline.results import DEFAULT_THRESHOLD, Number
from recognize.pipeline.training.data.examples import Example

MIN_BOX_OVERLAP = 0.5  # along each axis, as a fraction of the shorter of the two boxes


def strip_non_digits(*texts: str) -> str:
    """Return the digits of all `texts`, concatenated."""
    return re.sub("[^0-9]", "", "".join(texts))


def overlaps_label_box(box: Box, label_box: Box | None) -> bool:
    """Return whether `box` is in the labelled region. A `label_box` of None is the whole image."""
    if label_box is None:
        return True
    start = np.maximum(box[:2], label_box[:2])
    stop = np.minimum(np.add(box[:2], box[2:]), np.add(label_box[:2], label_box[2:]))
    min_overlap = MIN_BOX_OVERLAP * np.minimum(box[2:], label_box[2:])
    return bool((stop - start > min_overlap).all())


def match_readings(readings: Sequence[str], example: Example) -> tuple[list[bool], int]:
    """Return whether each reading is correct, and the count of unmatched labelled numbers.

    The order is ignored, and each labelled number matches at most one reading.
    """
    unmatched = Counter(example.numbers)
    is_correct = []
    for reading in readings:
        variants = [[reading]]
        if not example.has_exact_text:  # 29.70 may have been labelled 2970 or 29 70
            variants += [[strip_non_digits(reading)], re.findall("[0-9]+", reading)]
        matches = (variant for variant in map(Counter, variants) if variant <= unmatched)
        match = next(matches, Counter[str]())
        unmatched -= match
        is_correct.append(bool(match))
    return is_correct, unmatched.total()


def align_digits(expected_text: str, actual_text: str) -> list[tuple[int, int]]:
    """Return the (expected, actual) pairs of an alignment of two digit strings with fewest edits.

    A missed or extra digit is paired with NO_DIGIT.
    """
    expected = [int(digit) for digit in expected_text]
    actual = [int(digit) for digit in actual_text]
    distances = _compute_edit_distances(expected, actual)
    pairs = []
    while expected or actual:
        i, j = len(expected), len(actual)
        if i and j and distances[i][j] == distances[i - 1][j - 1] + (expected[-1] != actual[-1]):
            pairs.append((expected.pop(), actual.pop()))
        elif i and distances[i][j] == distances[i - 1][j] + 1:
            pairs.append((expected.pop(), NO_DIGIT))
        else:
            pairs.append((NO_DIGIT, actual.pop()))
    return pairs[::-1]


def _compute_edit_distances(expected: list[int], actual: list[int]) -> list[NDArray[np.int_]]:
    """Return the table whose [i][j] is the Levenshtein distance of expected[:i] and actual[:j]."""
    insertion_costs = np.arange(len(actual) + 1)
    distances = [insertion_costs]
    for digit in expected:
        previous_row = distances[-1]
        row = previous_row + 1  # deletion
        row[1:] = np.minimum(row[1:], previous_row[:-1] + np.not_equal(actual, digit))
        # A running minimum applies any number of insertions at once.
        distances.append(np.minimum.accumulate(row - insertion_costs) + insertion_costs)
    return distances


def describe_dropped_zeros(numbers: Sequence[Number], example: Example) -> str | None:
    """Return a warning if the label is a reading without its leading or trailing zeros.

    Spreadsheets turn 01028 into 1028 and 23.50 into 23.5, which only the image can reveal.
    """
    if example.crop is not None and not example.field:
        return None  # a corrected number, which was not typed in a spreadsheet
    for number in numbers:
        stripped_text = _strip_insignificant_zeros(number.text)
        zeros = [digit for digit in number.digits if digit.value == 0]
        zeros_are_confident = all(zero.confidence > DEFAULT_THRESHOLD for zero in zeros)
        label_lacks_zeros = stripped_text != number.text and example.numbers == (stripped_text,)
        if label_lacks_zeros and zeros_are_confident:
            return (
                f"{example.name}: the text is {stripped_text} but the image reads {number.text}; "
                "spreadsheets drop such zeros unless the column is formatted as text"
            )
    return None


def _strip_insignificant_zeros(text: str) -> str:
    text = re.sub("^(-?)0+(?=[0-9])", r"\1", text)
    # A final 000 is more likely a group of thousands than three decimals.
    has_decimals = re.fullmatch("-?[0-9]+[.,][0-9]+", text) and not text.endswith("000")
    return text.rstrip("0").rstrip(".,") if has_decimals else text
