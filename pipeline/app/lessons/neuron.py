"""Lesson: one neuron divides its input plane with a straight line."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from recognize.models.mlp import MLP
from recognize.pipeline.app.lessons.common import (
    BINARY_INPUTS,
    NEGATIVE_COLOUR,
    POSITIVE_COLOUR,
    Lesson,
    compute_sign,
    draw_decision_plane,
    format_signed,
    format_signed_row,
    format_table,
    format_weight_table,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

INPUT_WEIGHTS = np.array([1.6, 1.2], np.float32)  # w
BIAS = np.float32(-1.5)  # wS, the threshold weight
NEURON = MLP((INPUT_WEIGHTS[:, None],), (np.array([BIAS]),), "tanh")
WEIGHT_NORM = float(np.linalg.norm(INPUT_WEIGHTS))  # |w|
BOUNDARY_DISTANCE = float(-BIAS / WEIGHT_NORM)  # L, signed, from the origin


def build_lesson() -> Lesson:
    """Evaluate NEURON on the four examples, and derive its decision boundary."""
    paragraphs = (
        "A neuron weighs its two inputs, and a constant input of +1 by the threshold weight wS:\n"
        "   x = w1 e1 + w2 e2 + wS = |w| proj(e) + wS        s = tanh(x)\n"
        "where proj(e) is how far the input e reaches along w.",
        format_weight_table(NEURON, layer=0, neuron_names=["s"]),
        _format_output_table(),
        "sign(x) makes the same decision as tanh(x), but it has no slope to learn from.",
        "s is positive where proj(e) is past L. So the decision boundary is a straight line,\n"
        "orthogonal to w, at this signed distance from the origin:\n"
        f"   L = -wS / |w| = {-BIAS:.2f} / {WEIGHT_NORM:.2f} = {format_signed(BOUNDARY_DISTANCE)}",
    )
    return Lesson(paragraphs, _draw_figure)


def _format_output_table() -> str:
    projections = BINARY_INPUTS @ INPUT_WEIGHTS / WEIGHT_NORM
    weighted_sums = BINARY_INPUTS @ INPUT_WEIGHTS + BIAS
    outputs = NEURON.forward(BINARY_INPUTS)[:, 0]
    signs = compute_sign(weighted_sums)
    rows = [
        [
            *format_signed_row(inputs, decimals=0),
            *format_signed_row([projections[index], weighted_sums[index], outputs[index]]),
            format_signed(signs[index], decimals=0),
        ]
        for index, inputs in enumerate(BINARY_INPUTS)
    ]
    return format_table(["e1", "e2", "proj(e)", "x", "tanh(x)", "sign(x)"], rows)


def _draw_figure(figure: Figure) -> None:
    curve_axes, plane_axes = figure.subplots(1, 2)
    _draw_activation_functions(curve_axes)
    _draw_boundary_geometry(plane_axes)


def _draw_activation_functions(axes: Axes) -> None:
    x = np.linspace(-4, 4, 400, dtype=np.float32)
    axes.plot(x, np.tanh(x), color=NEGATIVE_COLOUR, label="tanh(x)")
    axes.plot(x, compute_sign(x), "--", color=POSITIVE_COLOUR, label="sign(x)")
    axes.set(title="tanh is a smooth sign", xlabel="x", ylabel="s", yticks=[-1, 0, 1])
    axes.grid(alpha=0.3)
    axes.legend()


def _draw_boundary_geometry(axes: Axes) -> None:
    """Draw the decision plane with the vector w, the distance L and their right angle."""
    draw_decision_plane(axes, NEURON, "The boundary is orthogonal to w")
    w1, w2 = INPUT_WEIGHTS
    axes.axline((0, 0), (w1, w2), color="grey", linestyle=":")
    axes.annotate("", xy=(w1, w2), xytext=(0, 0), arrowprops={"arrowstyle": "-|>", "shrinkA": 0})
    axes.text(w1, w2 + 0.1, "w", fontsize=13, weight="bold")

    normal = INPUT_WEIGHTS / WEIGHT_NORM
    tangent = np.array([-normal[1], normal[0]])
    closest_point = BOUNDARY_DISTANCE * normal  # of the boundary, to the origin
    axes.plot([0, closest_point[0]], [0, closest_point[1]], "o-", color="darkgreen", linewidth=3)
    axes.text(0.35, 0.42, f"L = {format_signed(BOUNDARY_DISTANCE)}", color="darkgreen", ha="right")
    right_angle_mark = closest_point + 0.15 * np.array([normal, normal - tangent, -tangent])
    axes.plot(right_angle_mark[:, 0], right_angle_mark[:, 1], "k", linewidth=0.8)

    axes.text(-1.7, -1.7, "sign(x) = -1")
    axes.text(0.5, 1.7, "sign(x) = +1")
