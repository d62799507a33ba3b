"""What the two networks minimize, and the errors by which their checkpoints are compared.

Each function takes a network's outputs and a batch of examples, both by name.
"""

from itertools import groupby

import torch
from torch import Tensor
from torch.nn import functional

from recognize.pipeline.classes import NUMBER_CHARACTERS
from recognize.pipeline.localize.line_detector import DetectorMaps
from recognize.pipeline.localize.line_recognizer import BLANK, CTC_ALPHABET, SPACE
from recognize.pipeline.training.rebuild.line_targets import MAX_INK, OFFSET_RESOLUTION, UNKNOWN
from recognize.pipeline.training.rebuild.networks import Tensors

_DETECTOR_LOGIT_WEIGHTS = {"horizontal": 10, "vertical": 10, "small": 2, "inverted": 0.3}
_DETECTOR_REGRESSION_WEIGHTS = {"log_size": 1.5, "slope": 1}
_OFFSET_WEIGHTS = {
    "center_offset": 0.5,
    "pixel_offsets": 2,
    "vertical_offset": 1,
    "height_error": 1,
}
_FLAG_WEIGHTS = {"raised": 8, "struck": 6}
_INK_WEIGHT = 2
_ORIENTATION_WEIGHT = 0.3

_FRAMES_PER_CHARACTER = 9  # typical; scales the text losses to about one character
_LETTER_GRADIENT_SCALE = 0.4  # which letter it is matters less than that it is a letter
_MISPLACEMENT_PENALTY = 8  # in log-probability, for a peak where no character lies
_IMPOSSIBLE = -30  # a log-probability that stands for minus infinity
_DISTILLATION_TEMPERATURE = 2


def compute_detector_losses(outputs: Tensors, batch: Tensors) -> Tensors:
    """Return one weighted loss per map. Targets are NaN where they are unknown."""
    planes = functional.pixel_shuffle(outputs["blocks"].permute(0, 3, 1, 2), 2)
    maps = vars(DetectorMaps(*planes.unbind(1)))
    losses = {}
    for name, weight in _DETECTOR_LOGIT_WEIGHTS.items():
        losses[name] = weight * _compute_logit_loss(maps[name], batch[name], ~batch[name].isnan())
    for name, weight in _DETECTOR_REGRESSION_WEIGHTS.items():
        is_known = ~batch[name].isnan()
        losses[name] = weight * _compute_regression_loss(maps[name], batch[name], is_known)
    return losses


def measure_detector_error(outputs: Tensors, batch: Tensors) -> float:
    """Return the sum of the detector's losses."""
    return float(sum(compute_detector_losses(outputs, batch).values()))


def compute_recognizer_losses(outputs: Tensors, batch: Tensors) -> Tensors:
    """Return one weighted loss per output. Targets are UNKNOWN where they are unknown."""
    orientation_loss = functional.cross_entropy(
        outputs["orientations"].flatten(0, 1),
        batch["orientations"].flatten().long(),
        ignore_index=UNKNOWN,
    )
    ink_loss = _compute_logit_loss(outputs["ink"], batch["ink"] / MAX_INK, batch["ink"] != UNKNOWN)
    losses = {
        "text": _compute_text_loss(outputs["symbols"], batch),
        "orientations": _ORIENTATION_WEIGHT * orientation_loss,
        "ink": _INK_WEIGHT * ink_loss,
    }
    for name, weight in _OFFSET_WEIGHTS.items():
        targets, is_known = batch[name] / OFFSET_RESOLUTION, batch[name] != UNKNOWN
        losses[name] = weight * _compute_regression_loss(outputs[name], targets, is_known)
    for name, weight in _FLAG_WEIGHTS.items():
        is_known = batch[name] != UNKNOWN
        losses[name] = weight * _compute_logit_loss(outputs[name], batch[name], is_known)
    return losses


def compute_student_losses(outputs: Tensors, batch: Tensors, teacher_outputs: Tensors) -> Tensors:
    """Return a recognizer's losses, with half of the text loss replaced by distillation.

    The student matches the teacher's softened symbol probabilities (Hinton et al. 2015).
    """
    student = functional.log_softmax(outputs["symbols"] / _DISTILLATION_TEMPERATURE, 2)
    teacher = functional.log_softmax(teacher_outputs["symbols"] / _DISTILLATION_TEMPERATURE, 2)
    divergence = functional.kl_div(student, teacher, reduction="none", log_target=True).sum(2)
    scale = _FRAMES_PER_CHARACTER * _DISTILLATION_TEMPERATURE**2
    losses = compute_recognizer_losses(outputs, batch)
    losses["text"] = losses["text"] / 2
    losses["distillation"] = scale * (divergence * batch["has_text"]).mean() / 2
    return losses


def measure_recognizer_error(outputs: Tensors, batch: Tensors) -> float:
    """Return the best path's edit distance per true digit or separator. Letters are left out."""
    counted_symbols = {CTC_ALPHABET.index(symbol) for symbol in NUMBER_CHARACTERS}
    best_paths = (outputs["symbols"].argmax(2) * batch["has_text"]).tolist()
    distance = length = 0
    for best_path, text in zip(best_paths, batch["text"].tolist(), strict=True):
        predicted = [symbol for symbol, _ in groupby(best_path) if symbol in counted_symbols]
        expected = [symbol for symbol in text if symbol in counted_symbols]
        distance += _compute_edit_distance(predicted, expected)
        length += len(expected)
    return distance / max(length, 1)


def _compute_edit_distance(first: list[int], second: list[int]) -> int:
    previous_row = list(range(len(second) + 1))
    for row, first_symbol in enumerate(first, 1):
        current_row = [row]
        for column, second_symbol in enumerate(second):
            substitution = previous_row[column] + (first_symbol != second_symbol)
            current_row.append(min(substitution, previous_row[column + 1] + 1, current_row[-1] + 1))
        previous_row = current_row
    return previous_row[-1]


def _compute_text_loss(logits: Tensor, batch: Tensors) -> Tensor:
    """Connectionist temporal classification (Graves et al. 2006), guided by known positions."""
    batch_size, frame_count, symbol_count = logits.shape
    log_probabilities = _damp_letter_gradients(logits.log_softmax(2))

    symbols = torch.arange(symbol_count, device=logits.device)
    is_blank = symbols == CTC_ALPHABET.index(BLANK)
    is_character = ~is_blank & (symbols != CTC_ALPHABET.index(SPACE))
    is_misplaced = (batch["allows_character"][..., None] == 0) & is_character
    penalized = log_probabilities - _MISPLACEMENT_PENALTY * is_misplaced
    # The frames of a crop without a text, such as one upside down, count as certain blanks.
    scores = torch.where(batch["has_text"][..., None] == 1, penalized, _IMPOSSIBLE * ~is_blank)

    # PyTorch's CTC gradient is correct only for frames whose probabilities sum to 1.
    log_totals = scores.logsumexp(2, keepdim=True)
    normalized_loss = functional.ctc_loss(
        (scores - log_totals).transpose(0, 1),
        batch["text"].long(),
        input_lengths=torch.full((batch_size,), frame_count),
        target_lengths=(batch["text"] > 0).sum(1).cpu(),
        reduction="sum",
        zero_infinity=True,
    )
    character_count = batch_size * frame_count / _FRAMES_PER_CHARACTER
    return (normalized_loss - log_totals.sum()) / character_count


def _damp_letter_gradients(log_probabilities: Tensor) -> Tensor:
    """Return the same values, with a smaller gradient for the choice among the letters."""
    others, letters = log_probabilities.tensor_split([CTC_ALPHABET.index("a")], 2)
    any_letter = letters.logsumexp(2, keepdim=True)
    which_letter = letters - any_letter
    damped = torch.lerp(which_letter.detach(), which_letter, _LETTER_GRADIENT_SCALE)
    return torch.cat([others, any_letter + damped], 2)


def _compute_logit_loss(logits: Tensor, targets: Tensor, is_known: Tensor) -> Tensor:
    targets = torch.where(is_known, targets.float(), 0)
    return functional.binary_cross_entropy_with_logits(logits, targets, is_known.float())


def _compute_regression_loss(predictions: Tensor, targets: Tensor, is_known: Tensor) -> Tensor:
    targets = torch.where(is_known, targets.float(), 0)
    errors = functional.smooth_l1_loss(predictions, targets, reduction="none", beta=0.1)
    return (errors * is_known).mean()
