"""The MLP's forward pass, gradients, training and calibration."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from recognize.models.calibration import fit_temperature
from recognize.models.mlp import MLP, softmax
from recognize.models.optimize import MLPSettings, train_mlp

SMALL_SETTINGS = MLPSettings(hidden_sizes=(16,), epochs=30, batch_size=64, learning_rate=0.02)
CLASS_COUNT = 2


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def make_ring_dataset(rng, row_count=1000):
    """Return two classes that are not linearly separable, in columns of different scales."""
    points = rng.normal(size=(row_count, 2))
    labels = (np.hypot(*points.T) > 1.2).astype(int)
    inputs = points * [1, 5] + [3, -40]
    return inputs.astype(np.float32), labels


def compute_accuracy(network, inputs, labels):
    return (network.forward(inputs).argmax(axis=1) == labels).mean()


@pytest.mark.parametrize("activation", ["relu", "tanh"])
def test_gradients_match_finite_differences(rng, activation):
    weights = tuple(rng.normal(size=shape) for shape in [(4, 6), (6, 5), (5, 3)])
    biases = tuple(rng.normal(size=size) for size in (6, 5, 3))
    network = MLP(weights, biases, activation)
    inputs = rng.normal(size=(8, 4))
    targets = rng.dirichlet(np.ones(3), size=8)
    sample_weights = rng.random(8)
    _, gradients = network.backpropagate(inputs, targets, sample_weights)
    epsilon = 1e-6
    for parameter, gradient in zip((*weights, *biases), gradients, strict=True):
        for index in np.ndindex(parameter.shape):
            original_value = parameter[index]
            parameter[index] = original_value + epsilon
            loss_above, _ = network.backpropagate(inputs, targets, sample_weights)
            parameter[index] = original_value - epsilon
            loss_below, _ = network.backpropagate(inputs, targets, sample_weights)
            parameter[index] = original_value
            expected = (loss_above - loss_below) / (2 * epsilon)
            assert gradient[index] == pytest.approx(expected, abs=1e-6)


def test_outputs_follow_the_definition(rng):
    weights = MLP.create_random((3, 4, 2), rng).weights
    biases = np.float32([1, 0, -1, 0.5]), np.float32([0.2, -0.3])
    inputs = rng.normal(size=(2500, 3))
    hidden_sums = inputs @ weights[0] + biases[0]
    expected_outputs = {
        "relu": np.maximum(hidden_sums, 0) @ weights[1] + biases[1],
        "tanh": np.tanh(np.tanh(hidden_sums) @ weights[1] + biases[1]),
    }
    for activation, expected in expected_outputs.items():
        actual = MLP(weights, biases, activation).forward(inputs)
        np.testing.assert_allclose(actual, expected, atol=1e-5)


@pytest.mark.parametrize("activation", ["relu", "tanh"])
def test_training_learns_from_raw_inputs(rng, activation):
    settings = replace(SMALL_SETTINGS, activation=activation)
    network = train_mlp(*make_ring_dataset(rng), CLASS_COUNT, settings, rng)
    inputs, labels = make_ring_dataset(rng)
    assert compute_accuracy(network, inputs, labels) > 0.95
    if activation == "tanh":
        signed_targets = 2 * np.eye(CLASS_COUNT)[labels] - 1
        assert np.median(np.abs(network.forward(inputs) - signed_targets)) < 0.25


def test_training_is_deterministic_and_does_not_modify_its_inputs(rng):
    inputs, labels = make_ring_dataset(rng)
    original_inputs = inputs.copy()
    settings = replace(SMALL_SETTINGS, epochs=2, dropout=0.1, label_smoothing=0.1)
    first = train_mlp(inputs, labels, CLASS_COUNT, settings, np.random.default_rng(1))
    second = train_mlp(inputs, labels, CLASS_COUNT, settings, np.random.default_rng(1))
    assert np.array_equal(first.forward(inputs), second.forward(inputs))
    assert np.array_equal(inputs, original_inputs)


def test_rows_with_zero_weight_are_ignored(rng):
    inputs, labels = make_ring_dataset(rng, row_count=2000)
    is_mislabelled = rng.random(2000) < 0.6
    noisy_labels = labels ^ is_mislabelled
    sample_weights = (~is_mislabelled).astype(np.float32)
    network = train_mlp(
        inputs, noisy_labels, CLASS_COUNT, SMALL_SETTINGS, rng, sample_weights=sample_weights
    )
    assert compute_accuracy(network, inputs, labels) > 0.95


def test_weight_decay_keeps_a_network_near_its_initial_weights(rng):
    inputs, labels = make_ring_dataset(rng)
    initial_network = train_mlp(inputs, labels, CLASS_COUNT, SMALL_SETTINGS, rng)

    def train_on_flipped_labels(weight_decay):
        settings = replace(SMALL_SETTINGS, weight_decay=weight_decay)
        return train_mlp(
            inputs, 1 - labels, CLASS_COUNT, settings, rng, initial_network=initial_network
        )

    assert compute_accuracy(train_on_flipped_labels(weight_decay=0), inputs, labels) < 0.2
    assert compute_accuracy(train_on_flipped_labels(weight_decay=40), inputs, labels) > 0.8
    assert compute_accuracy(initial_network, inputs, labels) > 0.95


def test_a_float16_matrix_is_not_copied(rng):
    inputs = np.ones((1_000_000, 60), np.float16)
    labels = np.zeros(1_000_000, int)
    settings = replace(SMALL_SETTINGS, epochs=0.001)
    fractions_done = []

    def record_progress(fraction_done, _loss):
        fractions_done.append(fraction_done)

    tracemalloc.start()
    train_mlp(inputs, labels, CLASS_COUNT, settings, rng, on_progress=record_progress)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < inputs.nbytes / 3
    assert fractions_done[-1] == 1


@pytest.mark.parametrize("temperature", [0.3, 2.5])
def test_calibration_recovers_the_temperature(rng, temperature):
    logits = rng.normal(0, 2, (5000, 5)).astype(np.float32)
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)  # a sample of the softmax
    assert fit_temperature(logits * temperature, labels) == pytest.approx(temperature, rel=0.06)


def test_calibration_on_a_small_error_free_set_is_not_overconfident():
    outputs = 5 * np.eye(10, dtype=np.float32)
    temperature = fit_temperature(outputs, np.arange(10))
    assert 0.8 < softmax(outputs / temperature).max() < 0.95
