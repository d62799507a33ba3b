"""The classify stage: the MLP's opinion, and its combination with the line recognizer's."""

from dataclasses import replace

import numpy as np
import pytest

from recognize.features.normalize import normalize_glyph
from recognize.models.mlp import MLP, softmax
from recognize.models.store import Model
from recognize.pipeline.classes import CLASSES
from recognize.pipeline.classify import MLPClassifier
from recognize.pipeline.extract import (
    COLUMN_COUNTS,
    CONTEXT_FEATURES,
    DEFAULT_FEATURES,
    MLP_FEATURES,
    FeatureExtractor,
    get_column_mask,
)
from recognize.pipeline.localize.single import build_isolated_candidates
from tests.helpers.digit_factories import make_digit_image
from tests.pipeline.decode.lattice_factories import make_recognized_line

INPUT_COUNT = sum(COLUMN_COUNTS[name] for name in MLP_FEATURES)


def test_context_is_zero_for_isolated_glyphs_and_selects_the_temperature():
    glyphs = np.array([normalize_glyph(make_digit_image(digit)) for digit in (4, 2)])
    isolated = build_isolated_candidates(glyphs)
    in_line = replace(make_recognized_line("42")[0], glyphs=glyphs)
    network = MLP.create_random((INPUT_COUNT, 8, len(CLASSES)), np.random.default_rng(0))
    model = Model("fake", network, CLASSES, DEFAULT_FEATURES, temperature=2, digit_temperature=0.5)
    context_columns = get_column_mask(CONTEXT_FEATURES, DEFAULT_FEATURES)
    for candidates, temperature in [(isolated, 0.5), (in_line, 2)]:
        features = FeatureExtractor().extract(candidates)
        scores = MLPClassifier(model).classify(features)
        has_context = candidates is in_line
        assert features.matrix[:, context_columns].any() == has_context
        assert (scores.glyph_probabilities is not None) == has_context
        actual = scores.glyph_probabilities if has_context else scores.probabilities
        expected = softmax(network.forward(features.matrix[:, :INPUT_COUNT]) / temperature)
        np.testing.assert_allclose(actual, expected, atol=1e-5)


@pytest.mark.parametrize("glyph_weight", [0, 0.5, 1])
def test_the_odds_of_the_glyph_count_with_their_weight(glyph_weight):
    # The line recognizer gives 7 the odds 3 against 1, and the MLP the odds 1 / 9.
    candidates, _ = make_recognized_line("7")
    candidates.lines[0].hints.classes[0, [1, 7]] = 0.25, 0.75
    bias = np.full(len(CLASSES), -30, np.float32)
    bias[[1, 7]] = np.log([9, 1])
    network = MLP((np.zeros((INPUT_COUNT, len(CLASSES)), np.float32),), (bias,))
    model = Model("fake", network, CLASSES, DEFAULT_FEATURES, glyph_weight=glyph_weight)
    scores = MLPClassifier(model).classify(FeatureExtractor().extract(candidates))
    (probabilities,) = scores.probabilities
    assert probabilities[7] / probabilities[1] == pytest.approx(3 / 9**glyph_weight, rel=0.02)
    assert scores.glyph_probabilities[0, [1, 7]] == pytest.approx([0.9, 0.1])
