"""The layouts of logbooks, corrections and diagrams, and their ground truth."""

import re

import numpy as np
import pytest

from recognize.pipeline.training.rebuild.truth import label_tokens
from recognize.pipeline.training.synth import corrections, diagrams, logbooks
from recognize.pipeline.training.synth.bank import build_synthetic_bank
from recognize.pipeline.training.synth.pen import Pen
from tests.helpers.sheet_factories import make_sheet

BANK = build_synthetic_bank()
DIGIT_HEIGHT = 20

# Each layout, and regular expressions for tokens that it must write.
EXPECTED_TOKENS = {
    logbooks.compose_logbook: [r"\d+\.\d+", r"\.\d+", r"-\d.*", r"1{2,}.*"],
    logbooks.compose_listing: [r"-?\d[.,]\d+[eE][-+]?\d+", r"[A-Z]+\d+"],
    logbooks.compose_truth_table: ["0", "1", "[A-Za-z]"],
    corrections.compose_corrections: [r"\d{2,6}"],
    diagrams.compose_graph: [r"\d", r"\d\d", "[A-Za-z]"],
    diagrams.compose_fractions: [r"\d\d?", "="],
    diagrams.compose_postmark: ["[AP]M", r"(18|19|20)\d\d"],
}


def compose_sheets(layout, count):
    return [layout(np.random.default_rng(seed), BANK, DIGIT_HEIGHT) for seed in range(count)]


@pytest.mark.parametrize("layout", EXPECTED_TOKENS, ids=lambda layout: layout.__name__)
def test_a_layout_writes_its_kinds_of_token_where_its_labels_say(layout):
    sheets = compose_sheets(layout, 25)
    texts = [label.text for sheet in sheets for label in label_tokens(sheet.characters)]
    for regex in EXPECTED_TOKENS[layout]:
        assert any(re.fullmatch(regex, text) for text in texts), regex

    for sheet in sheets:
        is_in_box = np.zeros(sheet.ink.shape, bool)
        for character in sheet.characters:
            x, y, width, height = character.box
            assert sheet.layers[:, y : y + height, x : x + width].any()
            is_in_box[y : y + height, x : x + width] = True
        assert is_in_box[sheet.ink > 90].all()
    characters = [character for sheet in sheets for character in sheet.characters]
    assert np.mean([character.truncated for character in characters]) < 0.02
    np.testing.assert_array_equal(compose_sheets(layout, 1)[0].layers, sheets[0].layers)


@pytest.mark.parametrize("seed", range(8))
def test_a_cancellation_is_drawn_over_the_one_digit_that_it_labels(seed):
    sheet = make_sheet("28", "6.35", seed=seed)
    layers_before, ink_before = sheet.layers.copy(), sheet.ink.copy()
    index = corrections.cancel_digit(sheet, Pen(sheet.rng, BANK), first_index=2)
    assert index in (2, 4, 5)
    assert [each.struck_out for each in sheet.characters] == [each == index for each in range(6)]
    ys, xs = np.nonzero((sheet.layers != layers_before).any(0))
    x, y, width, height = sheet.characters[index].box
    assert x < xs.mean() < x + width and y < ys.mean() < y + height
    np.testing.assert_array_equal(sheet.ink, ink_before)


def test_a_token_without_digits_is_not_cancelled():
    sheet = make_sheet("28", "+")
    assert corrections.cancel_digit(sheet, Pen(sheet.rng, BANK), first_index=2) is None


def test_most_rows_of_corrections_have_a_cancelled_digit():
    is_cancelled = [
        any(sheet.characters[index].struck_out for index in row.character_indices)
        for sheet in compose_sheets(corrections.compose_corrections, 25)
        for row in sheet.group_rows()
    ]
    assert 0.5 < np.mean(is_cancelled) < 0.95
