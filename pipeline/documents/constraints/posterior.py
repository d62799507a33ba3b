"""Compute the posterior probability of each reading of a number, given its constraints.

By Bayes' rule, the decoder's probability of a reading is multiplied by the likelihood that a writer
writes it: 1 if it satisfies a constraint, and `violation_probability` if not. With `2 + b == 9`:

    reading of b    decoder    likelihood    posterior
    1                 0.60        0.02         0.03
    7                 0.35        1            0.95
    any other         0.05        0.1          0.01

A constraint that few misreadings satisfy thus confirms a reading, and a loose one changes little.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from recognize.pipeline.classes import DIGITS
from recognize.pipeline.documents.constraints.expression import CheckExpression
from recognize.pipeline.documents.constraints.numeric_value import parse_numeric_value
from recognize.pipeline.documents.constraints.settings import RESOLVER_SETTINGS as SETTINGS
from recognize.pipeline.documents.constraints.value_constraints import ValueConstraint
from recognize.pipeline.results import Alternative, Number

Vector = NDArray[np.float64]

MIN_PROBABILITY = 1e-9  # probabilities are divisors, so none may be 0


@dataclass(frozen=True, eq=False)
class ReadingDistribution:
    """A probability distribution over the n texts that a field may hold, the decoder's first."""

    texts: tuple[str, ...]
    values: tuple[float | None, ...]  # each text's numeric value; 0 for the empty text
    probabilities: Vector  # (n + 1,): the last entry is the probability of any unlisted text

    @classmethod
    def from_number(cls, number: Number, decimal: str | None) -> "ReadingDistribution":
        """Return the distribution over the text of `number` and its alternatives."""
        readings = [Alternative(number.text, number.confidence), *number.alternatives]
        texts = tuple(reading.text for reading in readings)
        values = tuple(parse_numeric_value(text, decimal) if text else 0 for text in texts)
        confidences = np.array([reading.confidence for reading in readings], float)
        unlisted_probability = 1 - confidences.sum()
        return cls(texts, values, _normalize(np.append(confidences, unlisted_probability)))

    @classmethod
    def from_known_value(cls, text: str, value: float | None) -> "ReadingDistribution":
        """Return the distribution in which `text` is certain."""
        return cls((text,), (value,), _normalize(np.array([1.0, 0])))

    def apply_likelihoods(self, likelihoods: Vector) -> "ReadingDistribution":
        """Return the posterior, given (n + 1,) `likelihoods`."""
        posterior = _normalize(self.probabilities * likelihoods)
        return ReadingDistribution(self.texts, self.values, posterior)


def condition_on_constraint(
    distribution: ReadingDistribution, constraint: ValueConstraint, decimal: str | None
) -> ReadingDistribution:
    """Return the posterior of `distribution`, given a range or a value list."""
    if not constraint:
        return distribution
    likelihoods = [
        SETTINGS.violation_probability if constraint.describe_violation(text, value) else 1
        for text, value in zip(distribution.texts, distribution.values, strict=True)
    ]
    unlisted_likelihood = _estimate_unlisted_likelihood(distribution.texts[0], constraint, decimal)
    return distribution.apply_likelihoods(np.array([*likelihoods, unlisted_likelihood], float))


def condition_on_checks(
    priors: Mapping[str, ReadingDistribution], checks: Sequence[CheckExpression]
) -> dict[str, ReadingDistribution]:
    """Return each field's posterior given `checks`, by belief propagation.

    Each check sends each of its fields a message: the likelihood of each reading, computed from
    the other fields' distributions under all other checks.
    """
    messages: dict[str, dict[CheckExpression, Vector]] = {name: {} for name in priors}

    def compute_belief(name: str, excluded: CheckExpression | None = None) -> ReadingDistribution:
        factors = [message for check, message in messages[name].items() if check is not excluded]
        return priors[name].apply_likelihoods(np.prod(factors, axis=0))

    for _ in range(SETTINGS.propagation_iterations):
        for check in checks:
            beliefs = [compute_belief(name, excluded=check) for name in check.fields]
            for name, message in zip(check.fields, _compute_messages(check, beliefs), strict=True):
                messages[name][check] = message
    return {name: compute_belief(name) for name in priors}


def _estimate_unlisted_likelihood(
    text: str, constraint: ValueConstraint, decimal: str | None
) -> float:
    """Return the fraction of the one-digit substitutions of `text` that satisfy `constraint`."""
    is_allowed = [
        not constraint.describe_violation(variant, parse_numeric_value(variant, decimal))
        for variant in _list_digit_substitutions(text)
    ]
    if not is_allowed:
        return 1
    return max(sum(is_allowed) / len(is_allowed), SETTINGS.coincidence_probability)


def _compute_messages(
    check: CheckExpression, beliefs: Sequence[ReadingDistribution]
) -> list[Vector]:
    """Return, per field and reading, the expected likelihood over the other fields' readings."""
    reading_indices, joint_probabilities = _find_top_combinations(beliefs)
    # (fields, combinations); NaN for an unlisted text, or a text that has no value.
    values = np.array(
        [
            np.array([*belief.values, None], float)[indices]
            for belief, indices in zip(beliefs, reading_indices, strict=True)
        ]
    )
    is_satisfied = check.evaluate(dict(zip(check.fields, values, strict=True)))
    likelihoods = np.where(is_satisfied, 1, SETTINGS.violation_probability)

    # A combination that holds a NaN, or is outside the beam, has the default likelihood.
    default_likelihood = SETTINGS.coincidence_probability if check.is_equation else 1
    has_unknown_value = np.isnan(values).any(axis=0)
    gains = joint_probabilities * np.where(has_unknown_value, 0, likelihoods - default_likelihood)
    messages = []
    for belief, indices in zip(beliefs, reading_indices, strict=True):
        reading_gains = np.bincount(indices, weights=gains, minlength=len(belief.probabilities))
        messages.append(default_likelihood + reading_gains / belief.probabilities)
    return messages


def _find_top_combinations(
    distributions: Sequence[ReadingDistribution],
) -> tuple[NDArray[np.intp], Vector]:
    """Return the most probable combinations of readings, by beam search.

    The result is (fields, combinations) reading indices, and (combinations,) probabilities.
    """
    reading_indices = np.empty((0, 1), np.intp)
    probabilities = np.ones(1)
    for distribution in distributions:
        joint = np.outer(probabilities, distribution.probabilities)
        top_entries = np.argsort(-joint, axis=None)[: SETTINGS.beam_width]
        prefix_indices, new_indices = np.unravel_index(top_entries, joint.shape)
        reading_indices = np.vstack([reading_indices[:, prefix_indices], new_indices])
        probabilities = joint[prefix_indices, new_indices]
    return reading_indices, probabilities


def _list_digit_substitutions(text: str) -> list[str]:
    """Return every text that differs from `text` in exactly one digit."""
    return [
        text[:index] + substitute + text[index + 1 :]
        for index, character in enumerate(text)
        for substitute in DIGITS
        if character in DIGITS and substitute != character
    ]


def _normalize(weights: Vector) -> Vector:
    positive_weights = weights.clip(min=MIN_PROBABILITY)
    return np.asarray(positive_weights / positive_weights.sum())
