"""Lesson: AND is linearly separable, so one neuron learns it."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from recognize.pipeline.app.lessons.common import (
    BINARY_INPUTS,
    Lesson,
    draw_decision_plane,
    draw_examples,
    format_signed,
    format_truth_table,
    format_weight_table,
    train_lesson_network,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

AND_TARGETS = np.array([[-1], [-1], [-1], [1]], np.float32)


def build_lesson() -> Lesson:
    """Train one neuron on AND, and report its weights and its decision boundary."""
    neuron = train_lesson_network(AND_TARGETS)
    boundary_distance = -neuron.biases[0][0] / np.linalg.norm(neuron.weights[0])

    def draw_figure(figure: Figure) -> None:
        figure.set_figwidth(6)
        axes = figure.subplots()
        draw_decision_plane(axes, neuron, "AND: one line is enough")
        draw_examples(axes, BINARY_INPUTS, AND_TARGETS)

    paragraphs = (
        "With +1 for true and -1 for false, AND is +1 only when both inputs are.\n"
        "One neuron starts from random weights and follows the slope of its squared error to:",
        format_weight_table(neuron, layer=0, neuron_names=["s"]),
        format_truth_table(neuron, AND_TARGETS),
        f"Its boundary, at L = -wS / |w| = {format_signed(boundary_distance)}, "
        "parts example 4 from the others.",
    )
    return Lesson(paragraphs, draw_figure)
