"""Random distributions shared by the page generator and the training code."""

import math
from collections.abc import Mapping, Sequence
from typing import TypeVar

import cv2
import numpy as np

from recognize.pipeline.values import Floats

T = TypeVar("T")
Rng = np.random.Generator


def choose_uniform(rng: Rng, options: Sequence[T]) -> T:
    """Return one element of `options`. Repeating an element raises its probability."""
    return options[int(rng.random() * len(options))]


def choose_weighted(rng: Rng, weights: Mapping[T, float]) -> T:
    """Return one key of `weights`, with a probability proportional to its value."""
    cumulative_weights = np.cumsum(list(weights.values()))
    index = int(cumulative_weights.searchsorted(rng.random() * cumulative_weights[-1]))
    return list(weights)[index]


def sample_log_uniform(rng: Rng, low: float, high: float) -> float:
    """Return a value from `low` to `high` whose logarithm is uniform, as suits sizes."""
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def generate_smooth_noise(
    rng: Rng, shape: tuple[int, ...], cell_width: float, cell_height: float | None = None
) -> Floats:
    """Return (rows, columns) noise of about unit variance, interpolated from a coarse grid.

    The grid's cell size is in pixels. Cells are square unless `cell_height` is given.
    """
    rows, columns = shape[:2]
    grid_shape = int(rows / (cell_height or cell_width)) + 2, int(columns / cell_width) + 2
    grid = rng.standard_normal(grid_shape, np.float32)
    return np.asarray(cv2.resize(grid, (columns, rows), interpolation=cv2.INTER_CUBIC))
