"""The decoder for an image that is known to hold a single digit."""

import numpy as np

from recognize.pipeline.classes import DIGITS
from recognize.pipeline.results import DEFAULT_THRESHOLD, Digit, Number
from recognize.pipeline.values import Candidates, Floats, Reading, Scores

# Makes the ten digits equally likely where the classifier gives all of them probability 0.
_MIN_PROBABILITY = np.float32(1e-12)


class SingleDigitDecoder:
    """The decode stage of layout digit. A confidence below `threshold` needs review."""

    def __init__(self, threshold: float = DEFAULT_THRESHOLD) -> None:
        self.threshold = threshold

    def decode(self, candidates: Candidates, scores: Scores) -> Reading:
        """Return one number of one digit, or no number if there are no candidates."""
        if not len(candidates):
            return Reading(())
        # Another localizer may return several candidates: take the most probable digit.
        index = int(_select_digit_columns(scores).max(axis=1).argmax())
        probabilities = compute_digit_probabilities(scores)[index]
        value = int(probabilities.argmax())
        confidence = float(probabilities.max())
        x, y, width, height = candidates.boxes[index].tolist()
        digit = Digit(value, confidence, (x, y, width, height), index)
        number = Number(
            text=str(value),
            confidence=confidence,
            needs_review=confidence < self.threshold,
            line=1,
            box=digit.box,
            digits=(digit,),
        )
        return Reading((number,))


def compute_digit_probabilities(scores: Scores) -> Floats:
    """Return (n, 10): the probability of each digit, given that the candidate is a digit."""
    probabilities = _select_digit_columns(scores) + _MIN_PROBABILITY
    return np.asarray(probabilities / probabilities.sum(axis=1, keepdims=True))


def _select_digit_columns(scores: Scores) -> Floats:
    columns = [scores.classes.index(digit) for digit in DIGITS]
    return scores.probabilities[:, columns]
