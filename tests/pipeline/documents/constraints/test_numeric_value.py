"""Parsing a number's text into its value."""

import pytest

from recognize.pipeline.documents.constraints.numeric_value import parse_numeric_value


@pytest.mark.parametrize(
    ("text", "without_mark", "with_point", "with_comma"),
    [
        ("01028", 1028, 1028, 1028),
        ("-264.27", -264.27, -264.27, None),
        ("7,5", 7.5, None, 7.5),
        ("1,250", None, 1250, 1.25),
        ("1.250", None, 1.25, 1250),
        ("0.250", 0.25, 0.25, None),
        ("1,250,000", 1250000, 1250000, None),
        ("12,50,000", 1250000, 1250000, None),
        ("1.250,50", 1250.5, None, 1250.5),
        ("1'250", 1250, 1250, 1250),
        (".44", 0.44, 0.44, None),
        ("-6½", -6.5, -6.5, -6.5),
        ("¾", 0.75, 0.75, 0.75),
        ("7.57E-02", 0.0757, 0.0757, None),
        ("-1,250e+3", -1250, None, -1250),
        ("4E-1", 0.4, 0.4, 0.4),
        ("6.02E23", 6.02e23, 6.02e23, None),
        ("0.0E999", 0, 0, None),
        ("1.23456789012345E-10", 1.23456789012345e-10, 1.23456789012345e-10, None),
        *(
            (text, None, None, None)
            for text in ("9E999", "-9E999", "9E-999", "1E", "E5", "1.2.3E4")
        ),
        *((text, None, None, None) for text in ("14/07/2026", "14.07.2026", "12:30", "3-4", "?")),
        *((text, None, None, None) for text in ("", "-", "1.5½", "=1+1", "²", "1" * 16)),
    ],
)
def test_parse_numeric_value_with_each_decimal_mark(text, without_mark, with_point, with_comma):
    values = [parse_numeric_value(text, mark) for mark in (None, ".", ",")]
    assert repr(values) == repr(
        [without_mark, with_point, with_comma]
    )  # repr distinguishes int from float
