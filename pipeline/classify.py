"""The classify stage: the MLP reads each glyph, and the line recognizer gives a second opinion.

The two are independent readers. The MLP sees one glyph's features and nothing of the line's
text; the recognizer saw the line's pixels and none of those features.
"""

import numpy as np

from recognize.models.mlp import softmax
from recognize.models.store import Model
from recognize.pipeline.classes import CLASSES
from recognize.pipeline.errors import StageError
from recognize.pipeline.extract import CONTEXT_FEATURES, LINE_PROBABILITIES, get_column_mask
from recognize.pipeline.values import Features, Floats, Scores

# Neither reader can rule a class out. The MLP's floor is higher, because a glyph may be badly cut.
_MIN_LINE_PROBABILITY = 1e-4
_MIN_GLYPH_PROBABILITY = 1e-3


class MLPClassifier:
    """Scores candidates with `model`, whose features they must have."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._uses_line = model.features[-1] == LINE_PROBABILITIES
        self._input_count = model.network.layer_sizes[0]

    def classify(self, features: Features) -> Scores:
        self._validate_features(features)
        model, matrix = self.model, features.matrix
        outputs = model.network.forward(matrix[:, : self._input_count])
        is_isolated = ~matrix[:, get_column_mask(CONTEXT_FEATURES, model.features)].any(1)
        temperatures = np.where(is_isolated, model.digit_temperature, model.temperature)
        glyph_probabilities = softmax(np.divide(outputs, temperatures[:, None], dtype=np.float32))

        line_probabilities = matrix[:, self._input_count :]
        is_read = line_probabilities.any(1, keepdims=True)
        if not is_read.any():
            return Scores(glyph_probabilities, model.classes, outputs)
        combined = softmax(
            combine_opinions(line_probabilities, glyph_probabilities, model.glyph_weight)
        )
        probabilities = np.where(is_read, combined, glyph_probabilities)
        return Scores(probabilities, model.classes, outputs, glyph_probabilities)

    def _validate_features(self, features: Features) -> None:
        expected = self.model.features, self._input_count + self._uses_line * len(CLASSES)
        given = tuple(features.names), features.matrix.shape[1]
        if given != expected:
            expected_text, given_text = (
                f"{', '.join(names)} ({column_count} columns)"
                for names, column_count in (expected, given)
            )
            cause = f"model {self.model.name} was trained on {expected_text}"
            raise StageError("classify", f"{cause}, but was given {given_text}")


def combine_opinions(line: Floats, glyph: Floats, glyph_weight: float) -> Floats:
    """Return (n, CLASSES) logits: the weighted sum of both readers' log-probabilities."""
    line_logits = np.log(line + np.float32(_MIN_LINE_PROBABILITY))
    glyph_logits = np.log(glyph + np.float32(_MIN_GLYPH_PROBABILITY))
    return np.asarray(line_logits + glyph_weight * glyph_logits, np.float32)
