"""Calibrate a trained model on held-out data, so that its confidences match its accuracy."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.optimize import minimize_scalar

from recognize.models.calibration import fit_temperature
from recognize.models.mlp import softmax
from recognize.models.optimize import train_mlp
from recognize.models.store import Model
from recognize.pipeline.classes import DIGITS
from recognize.pipeline.classify import combine_opinions
from recognize.pipeline.decode.confidence import NETWORK_NAME, NO_NUMBER, RIGHT, VERDICTS, WRONG
from recognize.pipeline.decode.proposals import Proposal
from recognize.pipeline.extract import CONTEXT_FEATURES
from recognize.pipeline.geometry import Box
from recognize.pipeline.training.adapt.proposals import UNCLEAR, Judge, judge_proposals
from recognize.pipeline.training.adapt.segmentation import (
    Segmentation,
    SegmentedExample,
    classify_segmentations,
)
from recognize.pipeline.training.adapt.settings import FineTuningSettings
from recognize.pipeline.training.adapt.targets import TargetRows, align_examples
from recognize.pipeline.training.data.datasets import DigitSet
from recognize.pipeline.training.data.examples import Example
from recognize.pipeline.training.evaluate.matching import (
    match_readings,
    overlaps_label_box,
    strip_non_digits,
)
from recognize.pipeline.training.rows import plain_rows
from recognize.pipeline.training.synth.sampling import Rng
from recognize.pipeline.values import Floats, Ints

_MAX_GLYPH_WEIGHT = 2


def calibrate_on_digits(model: Model, digits: DigitSet) -> Model:
    """Return `model` with the temperature for single digits fitted on `digits`."""
    matrix = plain_rows(digits, model.features).matrix
    outputs = model.network.forward(matrix[:, : model.network.layer_sizes[0]])
    digit_columns = [model.classes.index(digit) for digit in DIGITS]
    temperature = fit_temperature(outputs[:, digit_columns], digits.labels)
    if set(model.features) & set(CONTEXT_FEATURES):  # it has another temperature for pages
        return replace(model, digit_temperature=temperature)
    return replace(model, temperature=temperature, digit_temperature=temperature)


def calibrate_on_examples(
    model: Model,
    examples: Sequence[SegmentedExample],
    rehearsal_pages: Sequence[Segmentation],
    settings: FineTuningSettings,
    rng: Rng,
) -> Model:
    """Fit the temperature, the glyph weight and the confidence model; each depends on the last."""
    examples = [segmented for segmented in examples if not segmented.warning]
    number_count = sum(max(len(segmented.example.numbers), 1) for segmented in examples)
    data_weight = number_count / (number_count + settings.prior_number_count)

    rows = align_examples(model, examples, settings).rows
    if len(rows.matrix):
        model = replace(model, temperature=_fit_page_temperature(model, rows, data_weight, rng))
        model = replace(model, glyph_weight=_fit_glyph_weight(model, rows, settings))
    return _fit_confidence_model(model, examples, rehearsal_pages, data_weight, settings, rng)


def _fit_page_temperature(model: Model, rows: TargetRows, data_weight: float, rng: Rng) -> float:
    """Return the weighted geometric mean of the best temperature for `rows` and the model's."""
    outputs = model.network.forward(rows.matrix[:, : model.network.layer_sizes[0]])
    cumulative = rows.targets.cumsum(1)
    sampled_labels = (cumulative >= rng.random((len(outputs), 1)) * cumulative[:, -1:]).argmax(1)
    best_temperature = fit_temperature(outputs, sampled_labels)
    return float(best_temperature**data_weight * model.temperature ** (1 - data_weight))


def _fit_glyph_weight(model: Model, rows: TargetRows, settings: FineTuningSettings) -> float:
    """Return the most probable glyph weight, under a Gaussian prior around the model's."""
    input_count = model.network.layer_sizes[0]
    line_probabilities = rows.matrix[:, input_count:].astype(np.float32)
    outputs = model.network.forward(rows.matrix[:, :input_count])
    glyph_probabilities = softmax(outputs / model.temperature)
    targets = _merge_non_digits(rows.targets)

    def compute_loss(weight: float) -> float:
        combined = softmax(combine_opinions(line_probabilities, glyph_probabilities, weight))
        likelihoods = _merge_non_digits(combined) + settings.label_noise / targets.shape[1]
        prior_loss = 0.5 * ((weight - model.glyph_weight) / settings.glyph_weight_sigma) ** 2
        return prior_loss - float((targets * np.log(likelihoods)).sum())

    return float(minimize_scalar(compute_loss, bounds=(0, _MAX_GLYPH_WEIGHT), method="bounded").x)


def _merge_non_digits(probabilities: Floats) -> Floats:
    """Return (n, 11) probabilities. A label says that a glyph is no digit, but not what it is."""
    digits, others = np.hsplit(probabilities, [len(DIGITS)])
    return np.column_stack([digits, others.sum(1)])


def _fit_confidence_model(
    model: Model,
    examples: Sequence[SegmentedExample],
    rehearsal_pages: Sequence[Segmentation],
    data_weight: float,
    settings: FineTuningSettings,
    rng: Rng,
) -> Model:
    """Return `model` with its confidence model fine-tuned on the proposals for `examples`."""
    segmentations = list(rehearsal_pages)
    judges: list[Judge] = [lambda _proposal, _box: UNCLEAR] * len(segmentations)
    for segmented in examples:
        judge = partial(_judge_by_label, segmented.example, settings)
        segmentations += segmented.segmentations
        judges += [judge] * len(segmented.segmentations)
    all_scores = classify_segmentations(model, segmentations)
    images = list(filter(None, map(judge_proposals, segmentations, all_scores, judges)))
    if not any((image.verdicts != UNCLEAR).any() for image in images):
        return model

    inputs = np.vstack([image.inputs for image in images])
    verdicts = np.concatenate([image.verdicts for image in images])
    old_network = model.auxiliary_networks[NETWORK_NAME]
    old_targets = softmax(old_network.forward(inputs))
    new_targets = _apply_verdicts(old_targets, verdicts)
    targets = data_weight * new_targets + (1 - data_weight) * old_targets
    network = train_mlp(
        inputs, targets, len(VERDICTS), settings.confidence, rng, initial_network=old_network
    )
    # The held-out images have few errors to learn from, so the fit errs on the side of review.
    network.biases[-1][WRONG] += data_weight * np.log(settings.wrong_odds_factor)
    return replace(model, auxiliary_networks={**model.auxiliary_networks, NETWORK_NAME: network})


def _judge_by_label(
    example: Example, settings: FineTuningSettings, proposal: Proposal, box: Box
) -> int:
    """Return the verdict on `proposal` that the label of `example` supports, or UNCLEAR."""
    if not overlaps_label_box(box, example.label_box):
        return UNCLEAR
    if not example.numbers:
        return NO_NUMBER
    [is_correct], _ = match_readings([proposal.text], example)
    if not is_correct:
        # The decoder proposes the two halves of 7.5E-02 separately, and joins them later.
        has_exponent = "e" in "".join(example.numbers).lower()
        return UNCLEAR if has_exponent else WRONG
    if example.has_exact_text:
        return RIGHT
    # A label of digits alone cannot confirm a sign or a separator that is in doubt.
    digits = strip_non_digits(proposal.text)
    same_digits_posterior = sum(
        posterior
        for text, posterior in proposal.alternatives.items()
        if strip_non_digits(text) == digits
    )
    is_doubtful = same_digits_posterior > settings.max_separator_doubt * proposal.posterior
    return UNCLEAR if is_doubtful else RIGHT


def _apply_verdicts(probabilities: Floats, verdicts: Ints) -> Floats:
    """Return the confidence model's (n, VERDICTS) `probabilities`, corrected by `verdicts`."""
    targets = probabilities.copy()
    for verdict in (RIGHT, NO_NUMBER):
        targets[verdicts == verdict] = np.eye(len(VERDICTS))[verdict]
    # A label without boxes cannot tell a misread number from misread clutter.
    is_wrong = verdicts == WRONG
    targets[is_wrong, WRONG] += targets[is_wrong, RIGHT]
    targets[is_wrong, RIGHT] = 0
    return targets
