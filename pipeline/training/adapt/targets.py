"""Build the MLP's training rows, with their target probabilities, from each kind of data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from recognize.models.mlp import softmax
from recognize.models.store import Model
from recognize.pipeline.classes import CLASSES, DIGITS
from recognize.pipeline.extract import GLYPH_FEATURES, PLACEMENT, get_column_mask
from recognize.pipeline.training.adapt.forced_alignment import (
    LENIENT_MIN_LIKELIHOOD,
    STRICT_MIN_LIKELIHOOD,
    align_transcript,
)
from recognize.pipeline.training.adapt.segmentation import SegmentedExample, classify_segmentations
from recognize.pipeline.training.adapt.settings import FineTuningSettings
from recognize.pipeline.training.parallel import map_parallel
from recognize.pipeline.training.rows import LabelledRows, build_augmented_matrix
from recognize.pipeline.training.synth.sampling import Rng
from recognize.pipeline.values import Floats, GreyImage

_DIGIT_LABEL_SMOOTHING = 0.01
_MIN_SOURCE_PROBABILITY = 0.9  # of a digit on a generated page whose placement is copied
_ROWS_PER_TASK = 2048


@dataclass(frozen=True, eq=False)
class TargetRows:
    """Feature rows, and the probabilities that the MLP should give them."""

    matrix: NDArray[np.float16]  # (rows, columns of the model's feature sets)
    targets: Floats  # (rows, classes)


@dataclass(frozen=True, eq=False)
class AlignedGlyphs:
    """The candidates of labelled images whose class follows from the label."""

    rows: TargetRows
    glyphs: list[GreyImage]  # one for each row
    skip_messages: list[str]  # one for each image that gave no rows, with the cause


def build_distillation_rows(model: Model, matrix: NDArray[np.float16]) -> TargetRows:
    """Return `matrix` with the present outputs of the model's MLP as its targets."""
    network = model.network
    outputs = network.forward(matrix[:, : network.layer_sizes[0]])
    targets = softmax(outputs) if network.activation == "relu" else (outputs + 1) / 2
    return TargetRows(matrix, np.asarray(targets, np.float32))


def build_single_digit_rows(
    model: Model, rows: LabelledRows, rehearsal: TargetRows, settings: FineTuningSettings, rng: Rng
) -> TargetRows:
    """Return `rows` with their labels as targets, and modify some of their placements.

    Those get the placement of the same digit in `rehearsal`, so that they count on a page too.
    """
    labels = np.array([model.classes.index(digit) for digit in DIGITS])[rows.labels]
    placement_columns = np.flatnonzero(get_column_mask([PLACEMENT], model.features))
    placements = rehearsal.matrix[:, placement_columns]
    is_placed = rng.random(len(labels)) < settings.placed_digit_fraction
    for label in np.unique(labels):
        is_source = placements.any(1) & (rehearsal.targets[:, label] > _MIN_SOURCE_PROBABILITY)
        if is_source.any():
            indices = np.flatnonzero(is_placed & (labels == label))
            sampled_placements = rng.choice(placements[is_source], len(indices))
            rows.matrix[indices[:, None], placement_columns] = sampled_placements
    class_count = len(model.classes)
    one_hot = np.eye(class_count, dtype=np.float32)[labels]
    targets = (1 - _DIGIT_LABEL_SMOOTHING) * one_hot + _DIGIT_LABEL_SMOOTHING / class_count
    return TargetRows(rows.matrix, targets)


def align_examples(
    model: Model, examples: Sequence[SegmentedExample], settings: FineTuningSettings
) -> AlignedGlyphs:
    """Align the text of each example with its candidates, as `model` classifies them.

    Labels are seldom wrong. If many do not fit, the handwriting is new to the model, and far less
    likely alignments are accepted.
    """
    aligned = _align_with_threshold(model, examples, STRICT_MIN_LIKELIHOOD, settings)
    if len(aligned.skip_messages) > settings.max_mislabelled_fraction * len(examples):
        aligned = _align_with_threshold(model, examples, LENIENT_MIN_LIKELIHOOD, settings)
    return aligned


def _align_with_threshold(
    model: Model,
    examples: Sequence[SegmentedExample],
    min_likelihood: float,
    settings: FineTuningSettings,
) -> AlignedGlyphs:
    matrices = [np.empty((0, len(get_column_mask((), model.features))), np.float16)]
    targets = [np.empty((0, len(CLASSES)), np.float32)]
    glyphs: list[GreyImage] = []
    skip_messages = []
    for segmented in examples:
        example, segmentations = segmented.example, segmented.segmentations
        all_scores = classify_segmentations(model, segmentations)
        alignments = [
            align_transcript(
                segmentation.candidates,
                scores.probabilities,
                example.numbers,
                min_likelihood,
                example.label_box,
            )
            for segmentation, scores in zip(segmentations, all_scores, strict=True)
        ]
        aligned_fractions = [alignment.aligned_fraction for alignment in alignments]
        if segmented.warning:
            skip_messages.append(segmented.warning)
        elif not segmentations and example.numbers:
            skip_messages.append(f"{example.name}: no writing was found")
        elif max(aligned_fractions, default=1) < settings.min_aligned_fraction:
            skip_messages.append(f"{example.name}: the text does not fit the image")
        else:
            for segmentation, alignment in zip(segmentations, alignments, strict=True):
                is_usable = alignment.usable_mask
                matrices.append(segmentation.features[is_usable])
                targets.append(alignment.targets[is_usable])
                glyphs.extend((255 * segmentation.candidates.glyphs[is_usable]).astype(np.uint8))
    return AlignedGlyphs(TargetRows(np.vstack(matrices), np.vstack(targets)), glyphs, skip_messages)


def augment_aligned_glyphs(
    aligned: AlignedGlyphs,
    settings: FineTuningSettings,
    rng: Rng,
    on_progress: Callable[[float], None],
) -> TargetRows:
    """Return rows for distorted copies of at least one glyph. Each keeps its placement."""
    glyph_count = len(aligned.glyphs)
    row_count = min(settings.rows_per_glyph * glyph_count, settings.max_row_count)
    indices = np.resize(rng.permutation(glyph_count), row_count)
    matrix = aligned.rows.matrix[indices]

    starts = range(0, row_count, _ROWS_PER_TASK)
    index_batches = [indices[start : start + _ROWS_PER_TASK] for start in starts]
    tasks = zip(index_batches, rng.spawn(len(index_batches)), strict=True)
    blocks = map_parallel(partial(_augment_batch, aligned.glyphs), tasks)
    for start, block in zip(starts, blocks, strict=True):
        stop = start + len(block)
        matrix[start:stop, : block.shape[1]] = block  # GLYPH_FEATURES are the first columns
        on_progress(stop / row_count)
    return TargetRows(matrix, aligned.rows.targets[indices])


def _augment_batch(
    glyphs: Sequence[GreyImage], task: tuple[NDArray[np.integer], Rng]
) -> NDArray[np.float16]:
    indices, rng = task
    return build_augmented_matrix([glyphs[index] for index in indices], GLYPH_FEATURES, rng)
