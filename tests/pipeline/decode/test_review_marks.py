"""Currencies, and marks that may change a value, with a confidence model that accepts anything."""

from dataclasses import replace

import numpy as np
import pytest

from recognize.pipeline.classes import CLASSES
from recognize.pipeline.reasons import ReviewReason
from tests.pipeline.decode.lattice_factories import make_fixed_decoder, make_recognized_line


def decode_text(written, layout="auto", **marks):
    """Return the text and the review reason of each number."""
    line = make_recognized_line(written, **marks)
    numbers = make_fixed_decoder(layout=layout).decode(*line).numbers
    assert all(number.needs_review == bool(number.doubt) for number in numbers)
    return [(number.text, number.doubt) for number in numbers]


@pytest.mark.parametrize("layout", ["auto", "line"])
@pytest.mark.parametrize(
    ("written", "expected"),
    [
        *((written, "50") for written in ("R50", "Rs50", "kr50", "Paid R50", "R_50")),
        *((written, "-50") for written in ("-R50", "-Rs50", "-kr50")),
        ("-$131.89", "-131.89"),
    ],
)
def test_a_currency_is_dropped_and_its_minus_is_kept(written, expected, layout):
    assert decode_text(written, layout) == [(expected, None)]


@pytest.mark.parametrize("written", ["d50", "car50", "R2"])
def test_other_letters_make_a_short_number_part_of_a_word(written):
    assert decode_text(written) == []


def test_a_comma_after_a_number_is_punctuation():
    assert decode_text("29, 12") == [("29", None), ("12", None)]


@pytest.mark.parametrize("layout", ["auto", "line"])
@pytest.mark.parametrize(
    ("written", "expected"),
    [
        *((written, "12.50") for written in ("(12.50)", "( 12.50 )", "(_$12.50__)")),
        *((written, "50") for written in ("($50)", "(50$)", "(R50)", "(kr 50)")),
        ("(1,250)", "1,250"),
        ("(.50)", ".50"),
    ],
)
def test_an_amount_in_brackets_is_marked(written, expected, layout):
    assert decode_text(written, layout) == [(expected, ReviewReason.BRACKETED_AMOUNT)]


@pytest.mark.parametrize("written", ["(020) 7946", "(3)", "(1.5 + 2.5)", "12.50)"])
def test_other_numbers_near_brackets_are_not_marked(written):
    assert {reason for _, reason in decode_text(written)} == {None}


@pytest.mark.parametrize("written", ["- 48", "Net    - 48", "- $48", "- _48", "_- 48"])
def test_a_detached_dash_marks_the_number(written):
    assert decode_text(written) == [("48", ReviewReason.DETACHED_MINUS)]


@pytest.mark.parametrize("written", ["12 - 48", "Room - 48", "-     48"])
def test_a_dash_that_is_centred_or_distant_is_no_minus(written):
    assert decode_text(written)[-1] == ("48", None)


def test_a_trailing_minus_marks_the_number():
    assert decode_text("84.47-") == [("84.47", ReviewReason.TRAILING_MINUS)]


@pytest.mark.parametrize("struck", [[0, 1, 2, 3, 4, 5], [2]], ids=["all digits", "one digit"])
def test_a_cancelled_digit_marks_only_its_own_number(struck):
    expected = [("554917", ReviewReason.STRUCK_THROUGH), ("345", None)]
    assert decode_text("554917 345", struck=struck) == expected


def test_a_cancelled_digit_that_was_read_as_clutter_marks_its_number():
    assert decode_text("554_", struck=[3]) == [("554", ReviewReason.STRUCK_THROUGH)]


@pytest.mark.parametrize(
    ("written", "raised", "marked_texts"),
    [("99 46", [2, 3], ["99", "46"]), ("673", [2], ["67", "3"]), ("12 53", [3], ["5", "3"])],
)
def test_a_superscript_marks_itself_and_its_base(written, raised, marked_texts):
    numbers = decode_text(written, raised=raised)
    assert [text for text, reason in numbers if reason] == marked_texts
    assert numbers[-1][1] == ReviewReason.SUPERSCRIPT_DIGITS


@pytest.mark.parametrize(
    ("by_glyph", "expected"),
    [
        ({"2": 0.999, "7": 0.001}, None),
        ({"2": 0.3, "7": 0.7}, None),
        ({"letter": 1}, None),
        ({"2": 0.001, "7": 0.999}, ReviewReason.READERS_DISAGREE),
    ],
)
def test_a_glyph_that_is_clearly_another_digit_marks_the_number(by_glyph, expected):
    candidates, scores = make_recognized_line("42")
    second_glyph = [by_glyph.get(name, 0) for name in CLASSES]
    scores = replace(
        scores, glyph_probabilities=np.float32([scores.probabilities[0], second_glyph])
    )
    (number,) = make_fixed_decoder().decode(candidates, scores).numbers
    assert (number.text, number.doubt) == ("42", expected)
    assert (number.confidence <= 0.5) == bool(expected)
