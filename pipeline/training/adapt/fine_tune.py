"""Fine-tune a model on a user's data: train its MLP, then calibrate it on the validation set."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from recognize.models.optimize import train_mlp
from recognize.models.store import Model
from recognize.pipeline.decode import confidence
from recognize.pipeline.errors import RecognizeError, UsageError
from recognize.pipeline.training.adapt import rehearsal, targets
from recognize.pipeline.training.adapt.calibrate import calibrate_on_digits, calibrate_on_examples
from recognize.pipeline.training.adapt.data import LabelledData
from recognize.pipeline.training.adapt.digits import build_digit_rows
from recognize.pipeline.training.adapt.segmentation import Segmentation, segment_examples
from recognize.pipeline.training.adapt.settings import DEFAULT_SETTINGS, FineTuningSettings
from recognize.pipeline.training.adapt.targets import TargetRows
from recognize.pipeline.training.synth.sampling import Rng

# Takes the name of a step, and the fraction of it that is complete.
ProgressCallback = Callable[[str, float], None]

_MAX_MESSAGES_IN_ERROR = 5


@dataclass(frozen=True, eq=False)
class FineTuningResult:
    model: Model
    skip_messages: list[str]  # one for each labelled image that could not be learned from
    unused_image_count: int  # images beyond `FineTuningSettings.max_candidate_count`


def fine_tune_model(
    base_model: Model,
    training: LabelledData,
    validation: LabelledData,
    rng: Rng,
    on_progress: ProgressCallback,
) -> FineTuningResult:
    """Return `base_model`, trained on `training` and calibrated on `validation`."""
    settings = DEFAULT_SETTINGS
    reads_pages = confidence.NETWORK_NAME in base_model.auxiliary_networks
    if training.examples and not reads_pages:
        raise UsageError(
            f"model {base_model.name} knows single digits only, so it cannot learn from whole "
            "numbers: use --from default"
        )

    examples = segment_examples(
        base_model, training.examples, settings, partial(on_progress, "segmenting the images")
    )
    aligned = targets.align_examples(base_model, examples, settings)
    if not aligned.glyphs and not training.digits:
        cause = "none of the labels fits its image, so there is nothing to learn from"
        raise RecognizeError("\n".join([cause, *aligned.skip_messages[:_MAX_MESSAGES_IN_ERROR]]))

    page_count = settings.rehearsal_page_count if reads_pages else 0
    rehearsal_pages = rehearsal.generate_rehearsal_pages(
        base_model, page_count, rng, partial(on_progress, "generating pages for rehearsal")
    )
    rehearsal_rows = _build_rehearsal_rows(base_model, rehearsal_pages, settings, rng)
    row_sets = [rehearsal_rows]
    if aligned.glyphs:
        on_augmentation = partial(on_progress, "augmenting the glyphs")
        row_sets.append(targets.augment_aligned_glyphs(aligned, settings, rng, on_augmentation))
    if training.digits:
        digit_rows = build_digit_rows(training.digits, base_model.features, rng)
        row_sets.append(
            targets.build_single_digit_rows(base_model, digit_rows, rehearsal_rows, settings, rng)
        )

    digit_count = len(training.digits or ())
    digit_count += sum(len("".join(segmented.example.numbers)) or 1 for segmented in examples)
    model = _train_classifier(
        base_model, row_sets, digit_count, settings, rng, partial(on_progress, "training")
    )

    if validation.digits:
        model = calibrate_on_digits(model, validation.digits)
    if validation.examples:
        held_out = segment_examples(
            model, validation.examples, settings, partial(on_progress, "calibrating")
        )
        model = calibrate_on_examples(model, held_out, rehearsal_pages, settings, rng)
    return FineTuningResult(model, aligned.skip_messages, len(training.examples) - len(examples))


def _build_rehearsal_rows(
    model: Model, pages: Sequence[Segmentation], settings: FineTuningSettings, rng: Rng
) -> TargetRows:
    """Return the candidates of `pages` and generated single digits, with the model's outputs."""
    digit_count = settings.rehearsal_page_count * settings.rehearsal_rows_per_page
    digit_matrix = rehearsal.generate_rehearsal_digits(digit_count, model.features, rng)
    matrix = np.vstack([digit_matrix, *(page.features for page in pages)])
    return targets.build_distillation_rows(model, matrix)


def _train_classifier(
    model: Model,
    row_sets: Sequence[TargetRows],
    digit_count: int,
    settings: FineTuningSettings,
    rng: Rng,
    on_progress: Callable[[float], None],
) -> Model:
    """Return `model` with its MLP trained further; gently, if `digit_count` labels are few."""
    strength = digit_count / (digit_count + settings.half_strength_digit_count)
    mlp_settings = replace(
        settings.classifier,
        learning_rate=settings.classifier.learning_rate * strength**0.5,
        dropout=settings.classifier.dropout * strength,
    )
    input_count = model.network.layer_sizes[0]
    network = train_mlp(
        np.vstack([rows.matrix[:, :input_count] for rows in row_sets]),
        np.vstack([rows.targets for rows in row_sets]),
        len(model.classes),
        mlp_settings,
        rng,
        initial_network=model.network,
        on_progress=lambda completed_fraction, _: on_progress(completed_fraction),
    )
    return replace(model, network=network)
