"""Temperature scaling (Guo et al., 2017): make a network's probabilities match its accuracy.

Only training imports this module, so SciPy adds nothing to the start-up time of reading.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from recognize.models.mlp import Floats

MIN_TEMPERATURE = 0.01
MAX_TEMPERATURE = 100.0


def fit_temperature(outputs: Floats, labels: NDArray[Any]) -> float:
    """Return the T that minimizes the cross-entropy of softmax(outputs / T) on held-out rows.

    `outputs` is (n, classes), and `labels` is (n,) class indices. Each target gives 1 / (n + 2) to
    the best wrong class (Laplace's rule of succession). Otherwise a small set that is classified
    without error would drive T to zero, and every confidence to 1.
    """
    row_count, class_count = outputs.shape
    logits = outputs.astype(np.float64)
    one_hot = np.eye(class_count, dtype=bool)
    is_label = one_hot[labels]
    best_wrong_classes = np.where(is_label, -np.inf, logits).argmax(axis=1)
    smoothing = 1 / (row_count + 2)
    targets = (1 - smoothing) * is_label + smoothing * one_hot[best_wrong_classes]

    def compute_cross_entropy(log_temperature: float) -> float:
        log_probabilities = log_softmax(logits / math.exp(log_temperature), axis=1)
        return float(-(targets * log_probabilities).sum() / row_count)

    bounds = (math.log(MIN_TEMPERATURE), math.log(MAX_TEMPERATURE))
    optimum = minimize_scalar(compute_cross_entropy, bounds=bounds, method="bounded")
    return math.exp(optimum.x)
