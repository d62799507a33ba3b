"""E notation, on hand-built lattices."""

import pytest

from recognize.pipeline.reasons import ReviewReason
from tests.pipeline.decode.lattice_factories import (
    HEIGHT,
    PITCH,
    WIDTH,
    make_fixed_decoder,
    make_recognized_line,
)


@pytest.mark.parametrize("written", ["7.57E-02", "7.57e-02", "-1,5E+3", "6.02E23", "4e-7", ".5E3"])
def test_e_notation_is_one_number_as_written(written):
    (number,) = make_fixed_decoder().decode(*make_recognized_line(written)).numbers
    assert (number.text, number.needs_review) == (written, False)
    assert [str(digit.value) for digit in number.digits] == list(filter(str.isdigit, written))
    assert number.box == (0, 0, PITCH * (len(written) - 1) + WIDTH, HEIGHT)


def test_e_notation_in_a_field_is_one_number_as_written():
    line = make_recognized_line("7.57E-02")
    (number,) = make_fixed_decoder(layout="line").decode(*line).numbers
    assert number.text == "7.57E-02"


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("4E12", "4 12"),
        ("7.5h30", "7.5 30"),
        ("7.5 E 30", "7.5 30"),
        ("7.5E1234", "7.5 1234"),
        ("1.5E3 2.5E4", "1.5E3 2.5E4"),
    ],
)
def test_other_adjacent_numbers_stay_separate(written, expected):
    numbers = make_fixed_decoder().decode(*make_recognized_line(written)).numbers
    assert [number.text for number in numbers] == expected.split()


def test_a_digit_that_the_classifier_rejected_does_not_enter_the_text():
    candidates, _ = make_recognized_line("7.51E3")
    _, scores = make_recognized_line("7.5_E3")
    (number,) = make_fixed_decoder().decode(candidates, scores).numbers[:1]
    assert [str(digit.value) for digit in number.digits] == list(filter(str.isdigit, number.text))


def test_the_number_has_the_confidence_and_the_review_reason_of_its_weaker_part():
    decoder = make_fixed_decoder([(0.98, 0.01, 0.01), (0.6, 0.3, 0.1)])
    (number,) = decoder.decode(*make_recognized_line("7.57E-02")).numbers
    assert (number.confidence, number.doubt) == (pytest.approx(0.6), ReviewReason.LOW_CONFIDENCE)


def test_a_mantissa_is_not_accepted_without_its_exponent():
    decoder = make_fixed_decoder([(0.98, 0.01, 0.01), (0.1, 0.1, 0.8)])
    numbers = decoder.decode(*make_recognized_line("7.57E-02")).numbers
    assert [number.needs_review for number in numbers] == [True]


def test_a_raised_exponent_is_marked():
    numbers = make_fixed_decoder().decode(*make_recognized_line("7.5E-2", raised=[4, 5])).numbers
    assert numbers
    assert all(number.needs_review for number in numbers)
