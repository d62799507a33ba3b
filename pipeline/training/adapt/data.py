"""Split a user's labelled data into a training set and a validation set."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from recognize.pipeline.errors import UsageError
from recognize.pipeline.training.data.datasets import DigitSet, concatenate_digit_sets
from recognize.pipeline.training.data.examples import Example, ExampleSet, deduplicate_examples
from recognize.pipeline.training.data.split import select_held_out
from recognize.pipeline.training.synth.sampling import Rng

MIN_DIGIT_COUNT = 24
VALIDATION_FRACTION = 1 / 8  # of the labelled images
MAX_VALIDATION_EXAMPLES = 500


@dataclass(frozen=True, eq=False)
class LabelledData:
    """Single digits, and images that are labelled with their numbers."""

    digits: DigitSet | None
    examples: list[Example]


def split_train_validation(
    datasets: Sequence[DigitSet | ExampleSet], rng: Rng
) -> tuple[LabelledData, LabelledData]:
    """Return the training data and the validation data. The examples of both are shuffled."""
    digit_sets = [dataset for dataset in datasets if isinstance(dataset, DigitSet)]
    training_digits = validation_digits = None
    if digit_sets:
        training_digits, validation_digits = _split_digits(digit_sets, rng)

    example_sets = [dataset for dataset in datasets if isinstance(dataset, ExampleSet)]
    examples = [example for dataset in example_sets for example in dataset.examples]
    examples = deduplicate_examples(examples)
    examples = [examples[index] for index in rng.permutation(len(examples))]
    validation_count = min(int(VALIDATION_FRACTION * len(examples)), MAX_VALIDATION_EXAMPLES)
    training = LabelledData(training_digits, examples[validation_count:])
    validation = LabelledData(validation_digits, examples[:validation_count])
    return training, validation


def _split_digits(digit_sets: Sequence[DigitSet], rng: Rng) -> tuple[DigitSet, DigitSet]:
    """Return the training and validation digits. Whole writers are held out if they are known."""
    digit_count = sum(map(len, digit_sets))
    if digit_count < MIN_DIGIT_COUNT:
        raise UsageError(
            f"training needs at least {MIN_DIGIT_COUNT} digits, and there are {digit_count}"
        )
    masks = []
    for digits in digit_sets:
        if digits.writers is not None and len(np.unique(digits.writers)) > 2:
            masks.append(select_held_out(len(digits), digits.writers))
        else:  # shuffled, because files are often sorted by class
            masks.append(rng.permutation(select_held_out(len(digits))))
    is_held_out = np.concatenate(masks)
    if not is_held_out.any():
        is_held_out = rng.permutation(select_held_out(digit_count))
    all_digits = concatenate_digit_sets("all", digit_sets)
    return all_digits.select(~is_held_out), all_digits.select(is_held_out)
