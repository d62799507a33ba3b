"""What the lessons share: the four training examples, training, text tables and plots."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from recognize.models.mlp import MLP, Floats
from recognize.models.optimize import MLPSettings, train_mlp

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

BINARY_INPUTS = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]], np.float32)  # examples 1 to 4
NEGATIVE_COLOUR = "#2166ac"
POSITIVE_COLOUR = "#d95f02"

_COLUMN_GAP = 3  # characters
_GRID_SIZE = 241  # points along each axis of a plane
_MARKER_MERGE_DISTANCE = 0.15  # examples that are closer on both axes share a marker


@dataclass(frozen=True)
class Lesson:
    """A lesson's text, and a function that plots it."""

    paragraphs: tuple[str, ...]
    draw: Callable[[Figure], None]  # expects a figure that is wide enough for two square panels

    def __str__(self) -> str:
        return "\n\n".join(self.paragraphs)


def train_lesson_network(targets: Floats, hidden_sizes: tuple[int, ...] = (), seed: int = 0) -> MLP:
    """Train a tanh network to map BINARY_INPUTS to the (4, outputs) `targets` of +1 and -1."""
    settings = MLPSettings(
        hidden_sizes=hidden_sizes, activation="tanh", epochs=600, learning_rate=0.05, weight_decay=0
    )
    probabilities = (targets + 1) / 2  # `train_mlp` takes targets from 0 to 1
    output_count = targets.shape[1]
    rng = np.random.default_rng(seed)
    return train_mlp(BINARY_INPUTS, probabilities, output_count, settings, rng)


def compute_sign(values: Floats) -> Floats:
    """Return +1 or -1 for each value. Unlike `np.sign`, map 0 to +1."""
    return np.where(values >= 0, 1, -1).astype(np.float32)


def format_signed(value: Any, decimals: int = 2) -> str:
    """Format a number with an explicit sign. A value that rounds to zero gets a plus."""
    return f"{value:+z.{decimals}f}"


def format_signed_row(values: Iterable[Any], decimals: int = 2) -> list[str]:
    """Apply `format_signed` to each value."""
    return [format_signed(value, decimals) for value in values]


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return a plain-text table with right-aligned columns."""
    cells = [[str(cell) for cell in row] for row in [header, *rows]]
    widths = [max(map(len, column)) + _COLUMN_GAP for column in zip(*cells, strict=True)]
    lines = ["".join(map(str.rjust, row, widths)) for row in cells]
    return "\n".join(lines)


def format_weight_table(network: MLP, layer: int, neuron_names: Sequence[str]) -> str:
    """Return a table of the two weights and the bias of each neuron in `layer`."""
    neurons = zip(neuron_names, network.weights[layer].T, network.biases[layer], strict=True)
    rows = [[name, *format_signed_row([*weights, bias])] for name, weights, bias in neurons]
    return format_table(["neuron", "w1", "w2", "wS"], rows)


def format_truth_table(network: MLP, targets: Floats) -> str:
    """Return a table of each example's inputs, hidden activations, output and (4, 1) target."""
    _, *hidden_layers, outputs = network.compute_activations(BINARY_INPUTS)
    hidden_names = [f"s{index + 1}" for layer in hidden_layers for index in range(layer.shape[1])]
    activations = np.hstack([*hidden_layers, outputs])
    rows = [
        [
            index + 1,
            *format_signed_row(inputs, decimals=0),
            *format_signed_row(activations[index]),
            format_signed(targets[index, 0], decimals=0),
        ]
        for index, inputs in enumerate(BINARY_INPUTS)
    ]
    return format_table(["example", "e1", "e2", *hidden_names, "s", "target"], rows)


def build_plane_grid(axis_limit: float) -> tuple[Floats, Floats]:
    """Return n coordinates between ±`axis_limit`, and their (n * n, 2) grid in row-major order."""
    coordinates = np.linspace(-axis_limit, axis_limit, _GRID_SIZE, dtype=np.float32)
    grid = np.stack(np.meshgrid(coordinates, coordinates), axis=-1)
    return coordinates, grid.reshape(-1, 2)


def draw_decision_plane(
    axes: Axes, network: MLP, title: str, axis_symbol: str = "e", axis_limit: float = 2
) -> None:
    """Shade the input plane by the network's output, and draw the boundary where that is zero."""
    from matplotlib.colors import LinearSegmentedColormap

    coordinates, points = build_plane_grid(axis_limit)
    outputs = network.forward(points).reshape(len(coordinates), -1)
    colours = [NEGATIVE_COLOUR, "white", POSITIVE_COLOUR]
    image = axes.imshow(
        outputs,
        cmap=LinearSegmentedColormap.from_list("output", colours),
        vmin=-1,
        vmax=1,
        origin="lower",
        extent=(-axis_limit, axis_limit, -axis_limit, axis_limit),
        alpha=0.4,
    )
    axes.figure.colorbar(image, ax=axes, label="s", ticks=[-1, 0, 1], shrink=0.6)
    axes.contour(coordinates, coordinates, outputs, levels=[0], colors="black")
    configure_plane_axes(axes, title, axis_symbol)


def configure_plane_axes(axes: Axes, title: str, axis_symbol: str = "e") -> None:
    """Draw axes through the origin, labelled `axis_symbol` with the subscripts 1 and 2."""
    axes.axhline(0, color="grey", linewidth=0.5)
    axes.axvline(0, color="grey", linewidth=0.5)
    axes.set(title=title, xlabel=f"${axis_symbol}_1$", ylabel=f"${axis_symbol}_2$", aspect="equal")
    axes.set(xticks=[-1, 0, 1], yticks=[-1, 0, 1])


def draw_examples(axes: Axes, points: Floats, targets: Floats) -> None:
    """Draw a numbered marker at each of the (4, 2) `points`, styled by its (4, 1) target."""
    for index, point in enumerate(points):
        distances = np.abs(points - point).max(axis=1)
        coincident_indices = np.flatnonzero(distances < _MARKER_MERGE_DISTANCE)
        if index != coincident_indices[0]:
            continue  # an earlier marker has this example's number
        colour, marker = (POSITIVE_COLOUR, "s") if targets[index, 0] > 0 else (NEGATIVE_COLOUR, "o")
        x, y = point
        axes.plot(x, y, marker, color=colour, markersize=22, markeredgecolor="black")
        label = ",".join(map(str, coincident_indices + 1))
        axes.text(x, y, label, color="white", ha="center", va="center")
