"""Lesson: XOR needs a hidden layer, which makes the examples linearly separable."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from recognize.models.mlp import MLP
from recognize.pipeline.app.lessons.common import (
    BINARY_INPUTS,
    Lesson,
    draw_decision_plane,
    draw_examples,
    format_truth_table,
    format_weight_table,
    train_lesson_network,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

XOR_TARGETS = np.array([[-1], [1], [1], [-1]], np.float32)
_MAX_OUTPUT_ERROR = 0.5  # a network with a larger error on any example is in a local minimum


def build_lesson() -> Lesson:
    """Train one neuron on XOR, which fails, and then a network with two hidden neurons."""
    neuron = train_lesson_network(XOR_TARGETS)
    network, attempt_count = train_xor_network()

    def draw_figure(figure: Figure) -> None:
        input_axes, hidden_axes = figure.subplots(1, 2)
        _draw_input_plane(input_axes, network)
        _draw_hidden_plane(hidden_axes, network)

    paragraphs = (
        "XOR is +1 when the inputs differ. No straight line has examples 2 and 3 on one side\n"
        "and 1 and 4 on the other, so one neuron cannot learn it. It ends up undecided:",
        format_weight_table(neuron, layer=0, neuron_names=["s"]),
        format_truth_table(neuron, XOR_TARGETS),
        "Two hidden neurons, s1 and s2, can "
        f"(from random start number {attempt_count}; some get stuck):",
        format_weight_table(network, layer=0, neuron_names=["s1", "s2"]),
        "The output neuron takes s1 and s2 as its inputs:",
        format_weight_table(network, layer=1, neuron_names=["s"]),
        format_truth_table(network, XOR_TARGETS),
        "Each hidden neuron draws one line in the input plane. In the hidden plane (s1, s2), two\n"
        "examples of one class fall together, and the classes become separable by a single line.",
    )
    return Lesson(paragraphs, draw_figure)


def train_xor_network() -> tuple[MLP, int]:
    """Return a 2-2-1 network that computes XOR, and the number of training attempts.

    The loss of so small a network has local minima, so training restarts with new seeds.
    """
    attempt_count = 0
    while True:
        attempt_count += 1
        network = train_lesson_network(XOR_TARGETS, hidden_sizes=(2,), seed=attempt_count)
        errors = np.abs(network.forward(BINARY_INPUTS) - XOR_TARGETS)
        if errors.max() <= _MAX_OUTPUT_ERROR:
            return network, attempt_count


def _draw_input_plane(axes: Axes, network: MLP) -> None:
    """Draw the network's output over (e1, e2), with the boundary of each hidden neuron."""
    draw_decision_plane(axes, network, "Input plane: no one line parts the classes")
    for index, line_style in enumerate(("--", ":")):
        weights = network.weights[0][:, index]
        bias = network.biases[0][index]
        # The boundary is orthogonal to the weights. (x, y) is its closest point to the origin.
        x, y = -bias * weights / (weights @ weights)
        axes.axline(
            (x, y),
            (x - weights[1], y + weights[0]),
            color="limegreen",
            linestyle=line_style,
            linewidth=3,
            label=f"$s_{index + 1} = 0$",
        )
    axes.set(xlim=(-2, 2), ylim=(-2, 2))
    axes.legend(loc="lower center", ncols=2)
    draw_examples(axes, BINARY_INPUTS, XOR_TARGETS)


def _draw_hidden_plane(axes: Axes, network: MLP) -> None:
    """Draw the output neuron over (s1, s2), with each example at its hidden activations."""
    output_neuron = MLP(network.weights[1:], network.biases[1:], "tanh")
    title = "Hidden plane: one line does"
    draw_decision_plane(axes, output_neuron, title, axis_symbol="s", axis_limit=1.4)
    _, hidden_activations, _ = network.compute_activations(BINARY_INPUTS)
    draw_examples(axes, hidden_activations, XOR_TARGETS)
