import numpy as np
import pytest

from recognize import Cell, Number
from recognize.pipeline.documents.constraints.resolver import ConstraintResolver
from recognize.pipeline.documents.tables.resolution import CellConstraint, resolve_table
from recognize.pipeline.documents.tables.totals import ColumnSum, find_column_sums
from recognize.pipeline.reasons import ReviewReason
from recognize.pipeline.results import Alternative

DECIMALS = ["3.96", "6.05", "1.08", "2.41", "2.98"]


def make_number(text, confidence=0.99, alternatives=()):
    alternatives = tuple(Alternative(*alternative) for alternative in alternatives)
    return Number(
        text, confidence, confidence < 0.9, 1, (0, 0, 9, 9), (), alternatives=alternatives
    )


def resolve_column(*entries):
    numbers = {}
    for row, entry in enumerate(entries, 1):
        number = make_number(entry) if isinstance(entry, str) else entry
        cell = Cell(1, row, 1)
        numbers[cell] = Number(**(vars(number) | {"cell": cell}))
    resolved, checks = resolve_table(numbers, ConstraintResolver(0.9), CellConstraint())
    return list(resolved.values()), checks


def test_the_column_settles_a_doubtful_point():
    numbers, _ = resolve_column(*DECIMALS, make_number("142", 0.55, [("1.42", 0.43)]))
    assert (numbers[-1].text, numbers[-1].needs_review) == ("1.42", False)


def test_the_column_settles_a_doubtful_minus():
    doubtful = make_number("7", 0.55, [("-7", 0.43)])
    numbers, _ = resolve_column("-3", "-5", "-2", "-8", "-4", "-6", doubtful)
    assert numbers[-1].text == "-7"


@pytest.mark.parametrize("number", [make_number("142"), make_number("142", 0.8, [("1.42", 0.03)])])
def test_a_point_that_was_not_seen_is_not_added(number):
    numbers, _ = resolve_column(*DECIMALS, number)
    assert (numbers[-1].text, numbers[-1].doubt) == ("142", ReviewReason.COLUMN_MISMATCH)
    assert not any(number.needs_review for number in numbers[:-1])


def test_a_column_of_mixed_formats_marks_nothing():
    numbers, _ = resolve_column("5", "12.5", "300", "0.25", "-7", "41")
    assert not any(number.needs_review for number in numbers)


def test_a_total_settles_a_doubtful_digit():
    doubtful = make_number("2.47", 0.55, [("2.41", 0.43)])
    numbers, (check,) = resolve_column(*DECIMALS[:3], doubtful, "2.98", "16.48")
    assert (numbers[3].text, check.holds) == ("2.41", True)
    assert not numbers[-1].needs_review


def test_a_wrong_total_is_reported_as_written():
    numbers, (check,) = resolve_column(*DECIMALS, "16.58")
    assert (numbers[-1].text, numbers[-1].needs_review, check.holds) == ("16.58", True, False)


def test_totals_are_found_between_numeric_headings_and_means():
    values = np.array([[1900, 1901], [4, 7], [6, np.nan], [5, 2], [15, 9], [5, 3]])
    assert find_column_sums(values) == [ColumnSum(column, range(1, 4), 4) for column in (0, 1)]


@pytest.mark.parametrize("series", [range(1, 13), [1, 2, 4, 8, 16], [1, 2, 5, 10, 20], [1, 2, 3]])
def test_a_series_has_no_total(series):
    assert find_column_sums(np.array(series, float)[:, None]) == []
