"""Parsing and evaluating checks."""

import pytest

from recognize import UsageError
from recognize.pipeline.documents.constraints.expression import CheckExpression


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("a + b * 2 == 8", True),
        ("(a + b) * 2 == 10", True),
        ("10 - a - b == 5", True),
        ("-a * -b != 6", False),
        ("0 <= a < b <= 3", True),
        ("0 <= b < a", False),
        ("a * 0.1 + 0.1 == 0.3", True),
        ("'Total due' - in >= \"7\"", True),
        ("+".join(["a"] * 3000) + " > 5999", True),
        ("(" + "-".join(["a"] * 5000) + ")" + " * 1" * 5000 + " == -9996", True),
        ("10 - a * b - -a == 6", True),
        ("007 == a + 05.0", True),
        ("2nd + None + or + ﬁ + m² == 15", True),
        ("\n a\t+\n b == 5 ", True),
        ("(" * 50 + "a" + ")" * 50 + " == 2", True),
    ],
    ids=lambda value: str(value)[:30],
)
def test_check_evaluates_to_expected_result(text, holds):
    values = {"a": 2, "b": 3, "Total due": 9, "in": 4, "7": 5}
    values |= {"2nd": 1, "None": 2, "or": 3, "ﬁ": 4, "m²": 5}  # not usable as Python names
    assert CheckExpression(text, values).evaluate(values) == holds


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("yes + no = valid", "write == to compare"),
        ("yes + no", "comparison such as == or <= at its end"),
        ("yes / 2 == no", "no division"),
        ("yes + == no", "a field or a number at '=='"),
        ("(yes == no", "closing bracket"),
        ("yes == vaild", "no field vaild; did you mean valid"),
        ("yes == Total due", "did you mean 'Total due', in quotes"),
        ("yes == 7", "write '7' for the field"),
        ("yes == 1,5", "at ','"),
        ("yes ** 2 == no", "at '\\*'"),
        ("1 == 1", "names no field"),
        ("", "at its end"),
        ("max(yes) == 1", "no field max"),
        ("yes.real == 1", r"no field yes\.real"),
        ("(" * 2000 + "yes", "more than 50 deep"),
        ("-" * 10_000 + "yes == no", "more than 50 deep"),
        ("yes) + (no == 1", "closing bracket"),
        ("yes(no) == 1", r"at '\('"),
        ("yes or no == 1", "at 'or'"),
    ],
    ids=lambda value: value[:30],
)
def test_invalid_check_error_names_the_cause(text, message):
    with pytest.raises(UsageError, match=message):
        CheckExpression(text, ["yes", "no", "valid", "Total due", "7"])
