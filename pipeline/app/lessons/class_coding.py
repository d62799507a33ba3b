"""Lesson: one output per class, coded as +1 or -1, gives both a class and a confidence."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from recognize.models.mlp import MLP, Floats, softmax
from recognize.pipeline.app.lessons.common import (
    BINARY_INPUTS,
    Lesson,
    build_plane_grid,
    configure_plane_axes,
    format_signed_row,
    format_table,
    format_weight_table,
    train_lesson_network,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

CLASS_CODES = 2 * np.eye(4, dtype=np.float32) - 1  # row i is +1 in column i, and -1 elsewhere
CLASS_NAMES = ("Airbus A320", "Embraer 190", "Boeing 737", "ATR 42")
CLASS_COLOURS = ("C0", "C1", "C2", "C3")  # Matplotlib's default colour cycle
OUTPUT_NAMES = ("s1", "s2", "s3", "s4")
TEST_INPUTS = {"A": (-0.9, -1.3), "B": (0.3, 0.9), "C": (1.0, -0.03)}
TEMPERATURE = 0.3  # for illustration: a real model's is fitted to held-out examples


def build_lesson() -> Lesson:
    """Train one neuron per class, and classify TEST_INPUTS with them."""
    network = train_lesson_network(CLASS_CODES)
    outputs = network.forward(np.array(list(TEST_INPUTS.values())))  # (test inputs, classes)
    confidences = softmax(outputs / TEMPERATURE).max(axis=1)

    def draw_figure(figure: Figure) -> None:
        plane_axes, bar_axes = figure.subplots(1, 2)
        _draw_class_regions(plane_axes, network)
        _draw_output_bars(bar_axes, outputs, confidences)

    paragraphs = (
        "A network has one output for each class, and learns to give +1 there and -1 elsewhere.\n"
        "Here are four kinds of aircraft, each with two made-up measurements:",
        _format_class_table(),
        "Four neurons learn these codes:",
        format_weight_table(network, layer=0, neuron_names=OUTPUT_NAMES),
        "A new input seldom gives an exact code. Its class is the largest output, and the further\n"
        "that is ahead of the others, the higher the confidence:\n"
        f"   confidence = exp(largest s / T) / sum of exp(s / T)        here T = {TEMPERATURE}",
        _format_prediction_table(outputs, confidences),
        "C lies between two classes, so it should be reviewed. `--model classic` reads digits in\n"
        "this way, with ten outputs and a T that is fitted to held-out digits.",
    )
    return Lesson(paragraphs, draw_figure)


def _format_class_code(class_index: int) -> str:
    values = format_signed_row(CLASS_CODES[class_index], decimals=0)
    return f"[{' '.join(values)}]"


def _format_class_table() -> str:
    rows = []
    for index, name in enumerate(CLASS_NAMES):
        inputs = format_signed_row(BINARY_INPUTS[index], decimals=0)
        rows.append([index + 1, name, *inputs, _format_class_code(index)])
    return format_table(["class", "name", "e1", "e2", "code"], rows)


def _format_prediction_table(outputs: Floats, confidences: Floats) -> str:
    rows = []
    for index, (name, inputs) in enumerate(TEST_INPUTS.items()):
        values = format_signed_row([*inputs, *outputs[index]])
        class_number = outputs[index].argmax() + 1
        rows.append([name, *values, class_number, f"{confidences[index]:.2f}"])
    return format_table(["input", "e1", "e2", *OUTPUT_NAMES, "class", "confidence"], rows)


def _draw_class_regions(axes: Axes, network: MLP) -> None:
    from matplotlib.colors import to_rgba_array

    coordinates, points = build_plane_grid(axis_limit=2)
    predicted_classes = network.forward(points).argmax(axis=1).reshape(len(coordinates), -1)
    region_colours = to_rgba_array(list(CLASS_COLOURS), alpha=0.25)
    axes.imshow(region_colours[predicted_classes], origin="lower", extent=(-2, 2, -2, 2))
    configure_plane_axes(axes, "The largest output names the class")
    for index, (x, y) in enumerate(BINARY_INPUTS):
        axes.plot(x, y, "o", color=CLASS_COLOURS[index], markersize=12)
        caption = f"{index + 1}: {CLASS_NAMES[index]}\n{_format_class_code(index)}"
        axes.text(x, 1.7 * y, caption, ha="center", va="center")
    for name, (x, y) in TEST_INPUTS.items():
        axes.plot(x, y, "kx")
        axes.text(x + 0.08, y + 0.05, name)


def _draw_output_bars(axes: Axes, outputs: Floats, confidences: Floats) -> None:
    group_positions = np.arange(len(TEST_INPUTS))
    for index, name in enumerate(OUTPUT_NAMES):
        positions = group_positions + 0.2 * index - 0.3
        axes.bar(positions, outputs[:, index], width=0.18, color=CLASS_COLOURS[index], label=name)
    predictions = zip(TEST_INPUTS, outputs.argmax(axis=1), confidences, strict=True)
    captions = [
        f"{name}: class {class_index + 1}\nconfidence {confidence:.2f}"
        for name, class_index, confidence in predictions
    ]
    axes.set_xticks(group_positions, captions)
    axes.axhline(0, color="black", linewidth=0.8)
    axes.set(title="Its lead gives the confidence", ylim=(-1.1, 1.3), yticks=[-1, 0, 1])
    axes.legend(ncols=4, loc="upper center")
