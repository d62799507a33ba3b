"""A multilayer perceptron, in two forms.

activation   hidden neurons   outputs                    loss
"relu"       max(x, 0)        logits, for a softmax      cross-entropy
"tanh"       tanh(x)          tanh(x), coded +1 / -1     squared error
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Activation = Literal["relu", "tanh"]

ROWS_PER_BATCH = 1024  # bounds the memory of `MLP.forward`


@dataclass(frozen=True, eq=False)
class MLP:
    """The parameters of a fully connected network, from its first layer to its last."""

    weights: tuple[Floats, ...]  # (inputs, neurons) for each layer
    biases: tuple[Floats, ...]  # (neurons,) for each layer: the threshold weights
    activation: Activation = "relu"

    @classmethod
    def create_random(
        cls, sizes: Sequence[int], rng: "np.random.Generator", activation: Activation = "relu"
    ) -> "MLP":
        """Return an untrained network. `sizes` counts the inputs, then each layer's neurons."""
        weights = []
        biases = []
        for input_count, neuron_count in pairwise(sizes):
            # A variance of 1 / input_count keeps the weighted sums at the scale of the inputs.
            layer_weights = rng.normal(0, input_count**-0.5, (input_count, neuron_count))
            weights.append(layer_weights.astype(np.float32))
            biases.append(np.zeros(neuron_count, np.float32))
        return cls(tuple(weights), tuple(biases), activation)

    @property
    def layer_sizes(self) -> tuple[int, ...]:
        """The number of inputs, then of each layer's neurons."""
        return (len(self.weights[0]), *(len(bias) for bias in self.biases))

    def compute_activations(self, inputs: Floats) -> list[Floats]:
        """Return the (n, inputs) `inputs`, followed by each layer's (n, neurons) outputs."""
        activations = [inputs]
        for weights, bias in zip(self.weights, self.biases, strict=True):
            is_hidden_layer = len(activations) < len(self.weights)
            outputs = activations[-1] @ weights
            outputs += bias
            if self.activation == "tanh":
                np.tanh(outputs, out=outputs)
            elif is_hidden_layer:
                np.maximum(outputs, np.zeros_like(bias), out=outputs)
            activations.append(outputs)
        return activations

    def forward(self, inputs: NDArray[np.floating]) -> Floats:
        """Return the last layer's (n, classes) outputs for (n, inputs) rows."""
        batches = np.split(inputs, range(ROWS_PER_BATCH, len(inputs), ROWS_PER_BATCH))
        outputs = [self.compute_activations(np.asarray(batch, np.float32))[-1] for batch in batches]
        return np.vstack(outputs)

    def backpropagate(
        self, inputs: Floats, targets: Floats, sample_weights: Floats | None = None
    ) -> tuple[float, list[Floats]]:
        """Return the mean loss, and its gradient for each of (*weights, *biases).

        `targets` is (n, classes): one-hot rows, or probabilities. `sample_weights` is (n,) and
        multiplies each row's loss.
        """
        *layer_inputs, outputs = self.compute_activations(inputs)
        # `deltas` is the gradient of the loss with respect to a layer's weighted sums.
        deltas: NDArray[np.floating]
        losses: NDArray[np.floating]
        if self.activation == "tanh":
            residuals = outputs - (2 * targets - 1)
            losses = 0.5 * residuals**2
            deltas = residuals * (1 - outputs**2)
        else:
            log_probabilities = log_softmax(outputs)
            losses = -targets * log_probabilities
            deltas = np.exp(log_probabilities) - targets
        row_factors = 1 if sample_weights is None else sample_weights[:, None]
        row_weights = np.float32(1 / len(inputs)) * row_factors
        deltas *= row_weights
        mean_loss = float((losses * row_weights).sum())

        weight_gradients: list[Floats] = []
        bias_gradients: list[Floats] = []
        for layer in reversed(range(len(self.weights))):
            layer_input = layer_inputs[layer]
            weight_gradients.insert(0, layer_input.T @ deltas)
            bias_gradients.insert(0, deltas.sum(axis=0))
            if layer > 0:
                derivative = 1 - layer_input**2 if self.activation == "tanh" else layer_input > 0
                deltas = deltas @ self.weights[layer].T
                deltas *= derivative
        return mean_loss, weight_gradients + bias_gradients


def log_softmax(logits: Floats) -> Floats:
    """Return log-probabilities along the last axis."""
    shifted = logits - logits.max(axis=-1, keepdims=True)  # so that exp cannot overflow
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True)))


def softmax(logits: Floats) -> Floats:
    """Return probabilities that sum to 1 along the last axis."""
    return np.exp(log_softmax(logits))


def sigmoid(logits: Floats) -> Floats:
    """Return 1 / (1 + exp(-logits)), computed with tanh so that it cannot overflow."""
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * logits), np.float32)
