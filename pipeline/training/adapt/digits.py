"""Train a new model on a user's single digits."""

from collections.abc import Sequence

import numpy as np

from recognize.models.optimize import LossCallback, MLPSettings, train_mlp
from recognize.models.store import Model
from recognize.pipeline.classes import DIGITS
from recognize.pipeline.errors import UsageError
from recognize.pipeline.extract import GLYPH_FEATURES
from recognize.pipeline.training.adapt.calibrate import calibrate_on_digits
from recognize.pipeline.training.data.datasets import DigitSet
from recognize.pipeline.training.rows import LabelledRows, build_augmented_rows
from recognize.pipeline.training.synth.sampling import Rng

ROWS_PER_DIGIT = 20
MIN_TRAINING_ROWS = 10_000
MAX_TRAINING_ROWS = 250_000  # a set with more digits than this gets one row for each
SETTINGS = MLPSettings(
    epochs=4, batch_size=256, dropout=0.1, label_smoothing=0.02, weight_decay=0.2
)


def build_digit_rows(digits: DigitSet, features: Sequence[str], rng: Rng) -> LabelledRows:
    """Return augmented rows of the feature sets `features`, equally many for each digit."""
    row_count = min(ROWS_PER_DIGIT * len(digits), MAX_TRAINING_ROWS)
    row_count = max(row_count, len(digits), MIN_TRAINING_ROWS)
    indices = np.resize(rng.permutation(len(digits)), row_count)
    return build_augmented_rows(digits, indices, features, rng)


def train_digit_model(
    training: DigitSet, validation: DigitSet, rng: Rng, on_progress: LossCallback
) -> Model:
    """Return a new model of the ten digits, calibrated on `validation`."""
    if missing := sorted(set(range(len(DIGITS))) - set(training.labels.tolist())):
        raise UsageError(
            f"there is no {', '.join(map(str, missing))} to train on, and a new model would never "
            "read one: add some, or use --from default"
        )
    rows = build_digit_rows(training, GLYPH_FEATURES, rng)
    network = train_mlp(
        rows.matrix, rows.labels, len(DIGITS), SETTINGS, rng, on_progress=on_progress
    )
    return calibrate_on_digits(Model("new", network, DIGITS, GLYPH_FEATURES), validation)
