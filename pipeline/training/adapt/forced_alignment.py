"""Forced alignment: derive a target class for each candidate from the transcript of its image.

A path runs through the candidates in reading order. Each candidate either emits the transcript's
next character, or is skipped as something that labels omit: a letter, clutter or a separator.

    candidates   (5)(0)(.)(0)(0)(0)(-)
    transcript    5  0     0  0  0

Summing over all paths, with the forward-backward algorithm, gives the posterior probability of
each class for each candidate.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recognize.pipeline import classes
from recognize.pipeline.decode.reading_order import group_into_rows
from recognize.pipeline.geometry import Box
from recognize.pipeline.values import Candidates, Floats

Array = NDArray[Any]

# Values for `min_likelihood`. A line whose transcript is less likely is assumed to be mislabelled.
STRICT_MIN_LIKELIHOOD = 1e-3
LENIENT_MIN_LIKELIHOOD = 1e-6

_MISMATCH_WEIGHT = 1e-7  # of a character with no candidate, or of a digit with no label
_BESIDE_BOX_WEIGHT = 0.3  # of a character that is level with the label's box, but outside it
_MIN_PROBABILITY = 1e-5  # added to every class, so that none is impossible
_FALLBACK_WEIGHT = 1e-9  # gives a non-digit target to a candidate whose posteriors are all zero

# The class of each character of a label. A number such as 7.5E+02 has a letter and a symbol.
_CLASS_INDICES = {name: index for index, name in enumerate(classes.CLASSES)}
_CLASS_INDICES |= dict.fromkeys("eE", _CLASS_INDICES[classes.LETTER])
_CLASS_INDICES["+"] = _CLASS_INDICES[classes.SYMBOL]

# Masks over CLASSES.
_IS_DIGIT = np.isin(classes.CLASSES, classes.DIGITS)
_SKIPPABLE_BETWEEN_NUMBERS = ~_IS_DIGIT & ~np.isin(classes.CLASSES, classes.BAD_SEGMENTATION)
_SKIPPABLE_WITHIN_NUMBER = _SKIPPABLE_BETWEEN_NUMBERS & ~np.isin(classes.CLASSES, classes.LETTER)


@dataclass(frozen=True, eq=False)
class ForcedAlignment:
    """The training targets of an image's candidates."""

    targets: Floats  # (candidates, CLASSES); each row sums to 1
    usable_mask: NDArray[np.bool_]  # (candidates,): labelled, on a line with a plausible transcript
    aligned_fraction: float  # the fraction of the transcript's characters that is on such lines


def align_transcript(
    candidates: Candidates,
    probabilities: Floats,
    numbers: Sequence[str],
    min_likelihood: float = STRICT_MIN_LIKELIHOOD,
    label_box: Box | None = None,
) -> ForcedAlignment:
    """Align `numbers`, in reading order, with `candidates`, which must not overlap.

    `probabilities` is (candidates, CLASSES). If `label_box` is given, `numbers` describes only
    that box. Lines whose transcript is less likely than `min_likelihood` are marked unusable.
    """
    order, line_bounds = _sort_into_reading_order(candidates)
    priors = probabilities[order].astype(float) + _MIN_PROBABILITY
    is_inside, position_weights = _compare_with_label_box(candidates.boxes[order], label_box)
    transcript = [_CLASS_INDICES[character] for character in "".join(numbers)]

    # State i means that i characters have been emitted. `skippable` is (states, CLASSES).
    skippable = np.tile(_SKIPPABLE_WITHIN_NUMBER, (len(transcript) + 1, 1))
    number_bounds = np.cumsum([0, *map(len, numbers)])
    skippable[number_bounds] = _SKIPPABLE_BETWEEN_NUMBERS
    unlabelled_digit = priors[:, _IS_DIGIT].sum(axis=1) * np.where(is_inside, _MISMATCH_WEIGHT, 1)
    log_emit = np.log(priors[:, transcript] * position_weights[:, None])
    log_skip = np.log(priors @ skippable.T + unlabelled_digit[:, None])

    # The backward pass is the forward pass with the candidates and the transcript reversed.
    log_forward = _run_forward_pass(log_emit, log_skip)
    log_backward = _run_forward_pass(log_emit[::-1, ::-1], log_skip[::-1, ::-1])[::-1, ::-1]
    log_total = log_forward[-1, -1]
    log_prefix = log_forward[:-1] - log_total
    log_suffix = log_backward[1:]
    character_posteriors = np.exp(log_prefix[:, :-1] + log_emit + log_suffix[:, 1:])
    emit_posteriors = character_posteriors @ np.eye(len(classes.CLASSES))[transcript]
    skip_posteriors = (np.exp(log_prefix + log_suffix) @ skippable) * priors
    targets = emit_posteriors + skip_posteriors + _FALLBACK_WEIGHT * priors * ~_IS_DIGIT
    targets /= targets.sum(axis=1, keepdims=True)

    # Each line is tested separately, so that one wrong label does not discard a whole page.
    boundary_states = (log_forward + log_backward)[line_bounds].argmax(axis=1)
    boundary_states[0] = 0
    boundary_states[-1] = len(transcript)
    line_log_likelihoods = np.diff(log_forward[line_bounds, boundary_states][1:], prepend=0)
    is_plausible = line_log_likelihoods > np.log(min_likelihood)
    is_labelled = is_inside | (emit_posteriors.sum(axis=1) > 0.5)
    is_usable = np.repeat(is_plausible, np.diff(line_bounds)) & is_labelled
    if transcript:
        aligned_fraction = np.diff(boundary_states) @ is_plausible / len(transcript)
    else:
        aligned_fraction = is_plausible.all()

    inverse_order = np.argsort(order)
    return ForcedAlignment(
        targets=targets[inverse_order].astype(np.float32),
        usable_mask=is_usable[inverse_order],
        aligned_fraction=float(aligned_fraction),
    )


def _sort_into_reading_order(candidates: Candidates) -> tuple[Array, Array]:
    """Return the candidates' indices in reading order, and the (lines + 1,) bounds of the lines."""
    _, line_starts, line_indices = np.unique(
        candidates.line, return_index=True, return_inverse=True
    )
    boxes = candidates.boxes
    top_left = np.minimum.reduceat(boxes[:, :2], line_starts)
    bottom_right = np.maximum.reduceat(boxes[:, :2] + boxes[:, 2:], line_starts)
    line_boxes = np.column_stack([top_left, bottom_right - top_left])
    text_heights = np.maximum.reduceat(boxes[:, 3], line_starts)
    line_order = np.concatenate(group_into_rows(line_boxes, text_heights, candidates.tilt))
    line_ranks = np.argsort(line_order)
    order = np.argsort(line_ranks[line_indices], kind="stable")
    line_sizes = np.bincount(line_indices)[line_order]
    return order, np.cumsum([0, *line_sizes])


def _compare_with_label_box(boxes: Array, label_box: Box | None) -> tuple[Array, Array]:
    """Return which boxes have their center in `label_box`, and each one's weight for emitting.

    The box of a correction excludes any digit that was missed, so the transcript may extend past
    its left or right edge.
    """
    if label_box is None:
        return np.ones(len(boxes), bool), np.ones(len(boxes))
    offsets = boxes[:, :2] + boxes[:, 2:] / 2 - label_box[:2]
    is_within_x, is_within_y = ((offsets >= 0) & (offsets <= label_box[2:])).T
    weights = np.where(is_within_x, 1, _BESIDE_BOX_WEIGHT)
    weights = np.where(is_within_y, weights, _MISMATCH_WEIGHT)
    return is_within_x & is_within_y, weights


def _run_forward_pass(log_emit: Array, log_skip: Array) -> Array:
    """Return the table whose [c, i] is the log-weight of c candidates emitting i characters.

    `log_emit` is (candidates, characters), and `log_skip` is (candidates, characters + 1).
    """
    candidate_count, state_count = log_skip.shape
    log_missing = np.arange(state_count) * np.log(_MISMATCH_WEIGHT)
    table = np.tile(log_missing, (candidate_count + 1, 1))
    for index in range(candidate_count):
        previous_row = table[index]
        row = previous_row + log_skip[index]
        np.logaddexp(row[1:], previous_row[:-1] + log_emit[index], out=row[1:])
        # A cumulative sum adds the paths in which any number of characters have no candidate.
        table[index + 1] = np.logaddexp.accumulate(row - log_missing) + log_missing
    return table
