"""Models in the layouts of releases 0.1.0 and 0.2.0 keep what they learned."""

from dataclasses import replace

import numpy as np
import pytest

from recognize.models.ensemble import average_networks
from recognize.models.mlp import MLP
from recognize.models.store import Model, load_model, save_model
from recognize.pipeline.classes import CLASSES, DIGITS
from recognize.pipeline.extract import DEFAULT_FEATURES, GLYPH_FEATURES

GLYPH_COLUMN_COUNT = 593
FIRST_CLASSES = (*"0123456789.,-/:", "letter", "symbol", "clutter", "bad cut")
GLYPHS = np.random.default_rng(0).random((5, GLYPH_COLUMN_COUNT), np.float32)
# In a line, width, height, top, bottom, then the gap and the height of each neighbour.
PLACEMENT = [1, 0.7, 1.1, -0.5, 0.6, 0.3, 1, 0.4, 1]


def make_network(input_count, class_count):
    rng = np.random.default_rng(input_count)
    return MLP.create_random((input_count, 16, 8, class_count), rng)


def make_first_release_model():
    classes = (*FIRST_CLASSES, "sideways", "upside down")
    features = (*GLYPH_FEATURES, "surroundings.v1", "geometry.v1")
    return Model("mine", make_network(826, len(classes)), classes, features, 1.5, 0.5)


def make_second_release_model():
    context = "surroundings.v2", "line state.v1", "line logits.v1", "placement.v1"
    network = make_network(954, len(CLASSES))
    return Model("mine", network, CLASSES, (*GLYPH_FEATURES, *context), 1.5, 0.5)


def save_and_load(model, directory):
    save_model(model, directory / "mine.npz")
    return load_model(directory / "mine.npz")


def compute_outputs(network, context):
    """Return the outputs for GLYPHS, each followed by the same `context` columns."""
    return network.forward(np.hstack([GLYPHS, np.tile(context, (len(GLYPHS), 1))]))


def assert_same_outputs(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=5e-3)  # files hold float16 weights


@pytest.mark.parametrize("make_model", [make_first_release_model, make_second_release_model])
def test_an_isolated_glyph_keeps_the_output_of_each_class(tmp_path, make_model):
    old = make_model()
    new = save_and_load(old, tmp_path)
    assert (new.name, new.features, new.classes) == ("mine", DEFAULT_FEATURES, CLASSES)
    assert (new.temperature, new.digit_temperature) == (1.5, 0.5)
    assert new.auxiliary_networks.keys() == load_model().auxiliary_networks.keys()

    old_context = np.zeros(old.network.layer_sizes[0] - GLYPH_COLUMN_COUNT)
    old_outputs = compute_outputs(old.network, old_context)
    new_outputs = compute_outputs(new.network, np.zeros(len(PLACEMENT)))
    for name in FIRST_CLASSES:
        expected = old_outputs[:, old.classes.index(name)]
        assert_same_outputs(new_outputs[:, CLASSES.index(name)], expected)


def test_the_placement_of_the_second_release_is_kept(tmp_path):
    old = make_second_release_model()
    actual = compute_outputs(save_and_load(old, tmp_path).network, PLACEMENT)
    assert_same_outputs(actual, compute_outputs(old.network, [0] * 352 + PLACEMENT))


def test_the_geometry_of_the_first_release_is_taken_from_the_placement(tmp_path):
    old = make_first_release_model()
    # Keep the glyph, the geometry's first five columns and its two gaps.
    kept_inputs = [*range(GLYPH_COLUMN_COUNT), *range(793, 798), 805, 809]
    old.network.weights[0][~np.isin(np.arange(826), kept_inputs)] = 0
    geometry = np.zeros(33)
    geometry[[0, 1, 2, 3, 4, 12, 16]] = 1, 0.7, 1.1, -0.5, 0.6, 0.3, 0.4
    expected = compute_outputs(old.network, np.r_[np.zeros(200), geometry])
    actual = compute_outputs(save_and_load(old, tmp_path).network, PLACEMENT)
    assert_same_outputs(actual[:, : len(DIGITS)], expected[:, : len(DIGITS)])


def test_a_first_release_network_inside_a_second_release_model_still_counts(tmp_path):
    auxiliary = make_network(794, len(FIRST_CLASSES))
    old = replace(make_second_release_model(), auxiliary_networks={"digits.v1": auxiliary})
    main_outputs = compute_outputs(old.network, [0] * 352 + PLACEMENT)[:, : len(DIGITS)]
    auxiliary_outputs = compute_outputs(auxiliary, [0.22] * 200 + [1])[:, : len(DIGITS)]
    actual = compute_outputs(save_and_load(old, tmp_path).network, PLACEMENT)
    assert_same_outputs(actual[:, : len(DIGITS)], (main_outputs + auxiliary_outputs) / 2)


def test_a_migrated_model_is_not_migrated_again(tmp_path):
    migrated = replace(save_and_load(make_first_release_model(), tmp_path), glyph_weight=1.25)
    assert save_and_load(migrated, tmp_path).digest == migrated.digest


def test_a_model_trained_from_classic_is_unchanged(tmp_path):
    model = replace(load_model("classic"), name="mine", temperature=0.25)
    assert save_and_load(model, tmp_path).digest == model.digest


def test_an_ensemble_outputs_the_mean_logits_of_its_members():
    rng = np.random.default_rng(0)
    members = [MLP.create_random((GLYPH_COLUMN_COUNT, size, 4, 3), rng) for size in (5, 6, 7)]
    for member in members:
        for bias in member.biases:
            bias += rng.normal(size=len(bias))
    expected = np.mean([member.forward(GLYPHS) for member in members], axis=0)
    np.testing.assert_allclose(average_networks(members).forward(GLYPHS), expected, atol=1e-5)
