"""Train an MLP by mini-batch gradient descent, with the AdamW optimizer."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recognize.models.mlp import MLP, Activation, Floats

# Called after each step with the fraction of the steps done, and the moving average of the loss.
LossCallback = Callable[[float, float], None]

WARMUP_FRACTION = 0.04  # of the steps: the learning rate rises from zero during the first ones
DECAY_FRACTION = 0.8  # of the steps: it falls to zero during the last, which averages out noise
LOSS_WINDOW = 50  # steps in the moving average of the loss
STATISTICS_ROWS = 20_000  # rows from which the statistics of the input columns are estimated


@dataclass(frozen=True)
class MLPSettings:
    """The architecture and the hyperparameters of `train_mlp`."""

    hidden_sizes: tuple[int, ...] = (512, 256)  # neurons in each hidden layer
    activation: Activation = "relu"
    epochs: float = 6
    batch_size: int = 512  # rows
    learning_rate: float = 2e-3  # the peak of the schedule
    weight_decay: float = 0.05  # towards zero, or towards the initial network if there is one
    dropout: float = 0.0  # the fraction of each row's inputs that is set to zero
    label_smoothing: float = 0.0  # the fraction of each target that is spread over all classes


def train_mlp(
    inputs: NDArray[np.floating],
    labels: NDArray[Any],
    class_count: int,
    settings: MLPSettings,
    rng: np.random.Generator,
    *,
    initial_network: MLP | None = None,
    sample_weights: Floats | None = None,
    on_progress: LossCallback | None = None,
) -> MLP:
    """Return a network trained on (n, columns) `inputs`, which may be float16 and are not copied.

    `labels` is (n,) class indices or (n, class_count) probabilities, and `sample_weights` is (n,).
    `initial_network` is not modified. Training standardizes the inputs; that is then folded into
    the first layer, so the returned network takes raw inputs.
    """
    means, scales = _estimate_standardization(inputs, rng)
    if initial_network is None:
        network = _initialize_network(inputs, class_count, settings, rng)
    else:
        network = _fold_input_transform(initial_network, scale=scales, offset=means)
    optimizer = _AdamW(network, settings.weight_decay, decay_to_initial=initial_network is not None)

    batch_size = min(settings.batch_size, len(inputs))
    steps_per_epoch = len(inputs) // batch_size
    step_count = math.ceil(settings.epochs * steps_per_epoch)
    average_loss = 0.0
    for step in range(step_count):
        if step % steps_per_epoch == 0:
            shuffled_rows = rng.permutation(len(inputs))[: steps_per_epoch * batch_size]
            batches = shuffled_rows.reshape(steps_per_epoch, batch_size)
        rows = batches[step % steps_per_epoch]
        batch = inputs[rows].astype(np.float32, copy=False)
        batch -= means
        batch /= scales * (1 - settings.dropout)  # keeps the expected value under dropout
        if settings.dropout:
            # Random bytes are cheaper to draw than random floats.
            batch *= rng.integers(256, size=batch.shape, dtype=np.uint8) >= 256 * settings.dropout
        targets = _build_targets(labels[rows], class_count, settings.label_smoothing)
        batch_weights = None if sample_weights is None else sample_weights[rows]

        loss, gradients = network.backpropagate(batch, targets, batch_weights)
        learning_rate = settings.learning_rate * _compute_schedule_factor(step, step_count)
        optimizer.apply_gradients(gradients, learning_rate)

        average_loss += (loss - average_loss) / min(step + 1, LOSS_WINDOW)
        if on_progress:
            on_progress((step + 1) / step_count, average_loss)
    return _fold_input_transform(network, scale=np.reciprocal(scales), offset=-means / scales)


def _estimate_standardization(
    inputs: NDArray[np.floating], rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Return each column's mean, and the scale to divide it by."""
    sample = inputs[rng.permutation(len(inputs))[:STATISTICS_ROWS]].astype(np.float32)
    deviations = sample.std(axis=0, dtype=np.float64).astype(np.float32)
    # Without a minimum, the noise in a nearly constant column would be amplified.
    min_scale = np.float32(0.2 * np.median(deviations) + 1e-2)
    return sample.mean(axis=0), deviations + min_scale


def _initialize_network(
    inputs: NDArray[np.floating], class_count: int, settings: MLPSettings, rng: np.random.Generator
) -> MLP:
    """Return a random network that ignores the constant columns, which get no gradient."""
    layer_sizes = (inputs.shape[1], *settings.hidden_sizes, class_count)
    network = MLP.create_random(layer_sizes, rng, settings.activation)
    sample = inputs[:: len(inputs) // STATISTICS_ROWS + 1]
    is_constant = np.ptp(sample, axis=0) == 0
    network.weights[0][is_constant] = 0
    return network


def _build_targets(labels: NDArray[Any], class_count: int, smoothing: float) -> Floats:
    """Return smoothed (n, class_count) targets from class indices or probabilities."""
    targets = np.eye(class_count)[labels] if labels.ndim == 1 else labels
    return np.asarray(targets * (1 - smoothing) + smoothing / class_count, np.float32)


def _compute_schedule_factor(step: int, step_count: int) -> float:
    """Return the factor on the learning rate: a linear warm-up, a plateau and a linear decay."""
    warmup_factor = (step + 1) / step_count / WARMUP_FRACTION
    decay_factor = (1 - step / step_count) / DECAY_FRACTION
    return min(warmup_factor, decay_factor, 1)


def _fold_input_transform(network: MLP, scale: Floats, offset: Floats) -> MLP:
    """Return a copy whose output for x equals that of `network` for x * scale + offset."""
    first_weights, *other_weights = (weights.copy() for weights in network.weights)
    first_bias, *other_biases = (bias.copy() for bias in network.biases)
    return replace(
        network,
        weights=(first_weights * scale[:, None], *other_weights),
        biases=(first_bias + offset @ first_weights, *other_biases),
    )


class _AdamW:
    """Adam with decoupled weight decay (Loshchilov and Hutter, 2019).

    Each parameter moves against the moving average of its gradient, divided by the root of the
    moving average of the squared gradient.
    """

    BETA1 = 0.9  # decay per step of the first moment, the average gradient
    BETA2 = 0.99  # decay per step of the second moment, the average squared gradient
    EPSILON = 1e-16  # keeps the second moment positive

    def __init__(self, network: MLP, weight_decay: float, decay_to_initial: bool) -> None:
        self.parameters = [*network.weights, *network.biases]
        self.decay_targets = [
            parameter.copy() if decay_to_initial else None for parameter in self.parameters
        ]
        self.first_moments = [np.zeros_like(parameter) for parameter in self.parameters]
        self.second_moments = [np.zeros_like(parameter) for parameter in self.parameters]
        self.weight_decay = weight_decay
        self.step_count = 0

    def apply_gradients(self, gradients: list[Floats], learning_rate: float) -> None:
        """Update the network in place.

        `gradients` is overwritten: allocating buffers would cost as much as the arithmetic.
        """
        self.step_count += 1
        # The moments are stored as decayed sums. Dividing by the sum of their weights, which
        # is Adam's bias correction, makes them averages.
        first_weight_sum = (1 - self.BETA1**self.step_count) / (1 - self.BETA1)
        second_weight_sum = (1 - self.BETA2**self.step_count) / (1 - self.BETA2)
        step_size = learning_rate / first_weight_sum * second_weight_sum**0.5
        decay = learning_rate * self.weight_decay
        for index, gradient in enumerate(gradients):
            buffer = gradient
            first_moment = self.first_moments[index]
            first_moment *= self.BETA1
            first_moment += gradient
            second_moment = self.second_moments[index]
            second_moment *= self.BETA2
            second_moment += np.square(gradient, out=buffer)
            second_moment += self.EPSILON
            update = np.divide(first_moment, np.sqrt(second_moment, out=buffer), out=buffer)
            update *= step_size

            parameter = self.parameters[index]
            parameter *= 1 - decay
            parameter -= update
            decay_target = self.decay_targets[index]
            if decay_target is not None:
                parameter += np.multiply(decay_target, decay, out=buffer)
