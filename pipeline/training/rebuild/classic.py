"""The `classic` model: cavities, profiles, tanh neurons and +1/-1 coding, and nothing else."""

from pathlib import Path

from recognize.models.calibration import fit_temperature
from recognize.models.optimize import MLPSettings, train_mlp
from recognize.models.store import Model
from recognize.pipeline.classes import DIGITS
from recognize.pipeline.extract import CLASSIC_FEATURES
from recognize.pipeline.training.glyphs import build_glyph_rows
from recognize.pipeline.training.synth.sampling import Rng

ROW_COUNT = 300_000
SETTINGS = MLPSettings(
    hidden_sizes=(384, 192), activation="tanh", epochs=10, learning_rate=3e-3, weight_decay=0.02
)


def train_classic(data_directory: Path, rng: Rng) -> Model:
    """Return the model, trained on the isolated digits in `data_directory`/glyphs/train."""
    rows = build_glyph_rows(data_directory, CLASSIC_FEATURES, rng, ROW_COUNT)
    training, validation = rows.training, rows.validation
    network = train_mlp(training.matrix, training.labels, len(DIGITS), SETTINGS, rng)
    temperature = fit_temperature(network.forward(validation.matrix), validation.labels)
    return Model("classic", network, DIGITS, CLASSIC_FEATURES, temperature, temperature)
