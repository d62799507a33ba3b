"""Comparing readings and candidates with the ground truth."""

import pytest

from recognize.pipeline.classes import CLASSES
from recognize.pipeline.decode.confidence import NO_NUMBER, RIGHT, WRONG
from recognize.pipeline.localize.sauvola import SauvolaLocalizer
from recognize.pipeline.training.rebuild import truth
from recognize.pipeline.training.rebuild.truth import UNCLEAR, TextLabel
from recognize.pipeline.values import Page
from tests.helpers.sheet_factories import make_sheet


def test_the_expected_numbers_of_a_text_follow_the_grammar():
    numbers = truth.find_expected_numbers("-1.6 (25) 7. d1 a5a1 8kg -€520 2x3 R50 -kr60")
    assert numbers == "-1.6 25 7 8 -520 2 3 50 -60".split()


@pytest.mark.parametrize(
    ("text", "x", "expected"), [("28", 45, RIGHT), ("2.8", 45, WRONG), ("1", 400, NO_NUMBER)]
)
def test_a_number_is_judged_against_the_tokens_of_a_generated_page(text, x, expected):
    labels = truth.label_tokens(make_sheet("28", "63").characters)
    assert truth.judge_number(text, (x, 40, 20, 20), labels, is_complete=True) == expected


@pytest.mark.parametrize(
    ("text", "y", "expected"),
    [
        ("1250", 0, RIGHT),
        ("-1250", 0, UNCLEAR),
        ("1256", 0, WRONG),
        ("7", 0, NO_NUMBER),
        ("7", 90, UNCLEAR),
    ],
)
def test_a_number_is_judged_leniently_against_a_transcribed_line(text, y, expected):
    labels = [TextLabel("paid 1250 francs", (0, 0, 300, 30), is_exact=False)]
    assert truth.judge_number(text, (100, y, 60, 30), labels, is_complete=False) == expected


def test_candidates_are_labelled_with_the_written_characters():
    sheet = make_sheet("28.05", "63")
    candidates = SauvolaLocalizer().localize(Page.of(255 - sheet.ink))
    labels = truth.label_candidates_by_box(candidates, sheet.characters)
    assert "".join(CLASSES[label] for label in labels) == "28.0563"
