"""The lessons of `recognize explain`: their mathematics, their text and their figures."""

import re

import numpy as np
import pytest
from PIL import Image

from recognize.pipeline.app.lessons import class_coding, neuron
from recognize.pipeline.app.lessons.common import BINARY_INPUTS, compute_sign, train_lesson_network
from recognize.pipeline.app.lessons.logical_and import AND_TARGETS
from recognize.pipeline.app.lessons.logical_xor import XOR_TARGETS, train_xor_network
from tests.helpers.command_line import run_cli
from tests.helpers.paths import REPOSITORY_ROOT

MANUAL_PATH = REPOSITORY_ROOT / "docs" / "lessons.md"


def test_boundary_is_orthogonal_to_the_weights_at_the_stated_distance():
    normal = neuron.INPUT_WEIGHTS / np.linalg.norm(neuron.INPUT_WEIGHTS)
    tangent = [-normal[1], normal[0]]
    boundary_points = neuron.BOUNDARY_DISTANCE * normal + np.outer([-2, 0, 3], tangent)
    np.testing.assert_allclose(neuron.NEURON.forward(boundary_points), 0, atol=1e-5)


@pytest.mark.parametrize("targets", [AND_TARGETS, class_coding.CLASS_CODES])
def test_one_layer_learns_linearly_separable_targets(targets):
    network = train_lesson_network(targets)
    np.testing.assert_allclose(network.forward(BINARY_INPUTS), targets, atol=0.1)


def test_xor_needs_the_hidden_layer():
    single_neuron = train_lesson_network(XOR_TARGETS)
    assert (compute_sign(single_neuron.forward(BINARY_INPUTS)) != XOR_TARGETS).any()
    network, _ = train_xor_network()
    assert network.layer_sizes == (2, 2, 1)
    np.testing.assert_allclose(network.forward(BINARY_INPUTS), XOR_TARGETS, atol=0.1)


@pytest.mark.parametrize("name", ["neuron", "and", "xor", "coding"])
def test_lesson_prints_the_documented_text_and_draws_a_figure(name, tmp_path):
    process = run_cli("explain", name, "--output", tmp_path / "lesson.png")
    manual = MANUAL_PATH.read_text("utf-8")
    documented_text = re.search(rf"## `{name}`.*?```text\n(.*?)```", manual, re.DOTALL)[1]
    assert documented_text in process.stdout
    assert np.asarray(Image.open(tmp_path / "lesson.png").convert("L")).std() > 10


@pytest.mark.parametrize("arguments", [["or"], ["and", "--output", "and.txt"]])
def test_invalid_arguments_are_a_usage_error(arguments):
    process = run_cli("explain", *arguments)
    assert (process.returncode, process.stdout) == (2, "")
