"""Thousands that are separated by spaces, on hand-built lattices."""

import pytest

from recognize.pipeline.decode.settings import DecoderSettings
from recognize.pipeline.reasons import ReviewReason
from tests.pipeline.decode.lattice_factories import make_fixed_decoder, make_recognized_line

SETTINGS = DecoderSettings(max_group_gap=1)  # one space of the hand-built lines is 0.87


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("32 519,01", [("32519,01", None)]),
        ("-1 032 519,5", [("-1032519,5", None)]),
        ("32 519", [("32519", ReviewReason.SPACED_THOUSANDS)]),
        ("32 519.01", [("32519.01", ReviewReason.SPACED_THOUSANDS)]),
        ("(32 519,01)", [("32519,01", ReviewReason.BRACKETED_AMOUNT)]),
        ("32  519,01", [("32", None), ("519,01", None)]),
        ("32 51,01", [("32", None), ("51,01", None)]),
        ("883 786 6234", [("883", None), ("786", None), ("6234", None)]),
    ],
)
def test_close_groups_of_three_digits_are_joined(written, expected):
    numbers = make_fixed_decoder(settings=SETTINGS).decode(*make_recognized_line(written)).numbers
    assert [(number.text, number.doubt) for number in numbers] == expected
