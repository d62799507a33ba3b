"""Merge an ensemble of MLPs into one, so that the rest of the code runs and stores one network."""

from collections.abc import Sequence

import numpy as np

from recognize.models.mlp import MLP


def average_networks(members: Sequence[MLP]) -> MLP:
    """Return an MLP that holds `members` side by side, and outputs the mean of their logits.

    They must be ReLU networks with the same inputs, outputs and number of hidden layers.
    """
    from scipy.linalg import block_diag  # slow to import, and reading seldom needs it

    first, *hidden, last = zip(*(member.weights for member in members), strict=True)
    *hidden_biases, output_biases = zip(*(member.biases for member in members), strict=True)
    hidden_weights = [block_diag(*layer) for layer in hidden]
    return MLP(
        weights=(np.hstack(first), *hidden_weights, np.vstack(last) / len(members)),
        biases=(*map(np.concatenate, hidden_biases), np.mean(output_biases, 0)),
    )
