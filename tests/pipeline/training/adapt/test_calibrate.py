"""The verdicts that a user's label supports, and the fit of the glyph weight."""

from pathlib import Path

import numpy as np
import pytest

from recognize.models.mlp import MLP
from recognize.models.store import Model
from recognize.pipeline.classes import CLASSES
from recognize.pipeline.decode.confidence import NO_NUMBER, RIGHT, WRONG
from recognize.pipeline.decode.proposals import Proposal
from recognize.pipeline.decode.segments import Token
from recognize.pipeline.training.adapt import calibrate
from recognize.pipeline.training.adapt.proposals import UNCLEAR
from recognize.pipeline.training.adapt.settings import DEFAULT_SETTINGS
from recognize.pipeline.training.adapt.targets import TargetRows
from recognize.pipeline.training.data.examples import Example

BOX = 0, 0, 50, 20


@pytest.mark.parametrize(
    ("label", "has_exact_text", "reading", "alternatives", "expected"),
    [
        ("1250", False, "12.50", {"12.30": 0.3}, RIGHT),
        ("1250", False, "12.50", {"1250": 0.3}, UNCLEAR),
        ("12.50", True, "12.50", {"1250": 0.3}, RIGHT),
        ("12.50", True, "1250", {}, WRONG),
        ("", True, "1", {}, NO_NUMBER),
        ("7.5E-02", True, "7.5", {}, UNCLEAR),
    ],
)
def test_a_label_decides_only_what_it_states(
    label, has_exact_text, reading, alternatives, expected
):
    example = Example("", tuple(label.split()), has_exact_text, Path())
    steps = tuple(enumerate(reading))
    proposal = Proposal(steps, Token(0, len(steps)), "", "", 0.6, 1, alternatives)
    assert calibrate._judge_by_label(example, DEFAULT_SETTINGS, proposal, BOX) == expected


def fit_weight(line_digit, glyph_digit, row_count):
    """Return the weight, initially 0.5, for glyphs of a 7 that each reader takes for a digit."""
    one_hot = np.eye(len(CLASSES), dtype=np.float32)
    network = MLP((6 * one_hot,), (np.zeros(len(CLASSES), np.float32),))
    model = Model("", network, CLASSES, (), glyph_weight=0.5)
    row = np.r_[one_hot[glyph_digit], 0.9 * one_hot[line_digit] + 0.1 / len(CLASSES)]
    rows = TargetRows(np.tile(row, (row_count, 1)), np.tile(one_hot[7], (row_count, 1)))
    return calibrate._fit_glyph_weight(model, rows, DEFAULT_SETTINGS)


def test_the_glyph_weight_moves_towards_the_better_reader_and_further_with_more_data():
    assert fit_weight(line_digit=7, glyph_digit=1, row_count=20) < 0.4
    weight_from_few = fit_weight(line_digit=1, glyph_digit=7, row_count=1)
    weight_from_many = fit_weight(line_digit=1, glyph_digit=7, row_count=20)
    assert 0.6 < weight_from_few < weight_from_many
