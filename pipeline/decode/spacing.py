"""What the boxes of the segments say about spaces and superscripts."""

import numpy as np

from recognize.features.placement import estimate_line_metrics
from recognize.models.mlp import sigmoid
from recognize.pipeline.classes import CLASSES, DIGITS, LETTER
from recognize.pipeline.decode.settings import DecoderSettings
from recognize.pipeline.values import Floats, Ints, LineHints

MAX_GAP = 2  # digit heights; a wider gap says nothing more

# A logistic regression, fitted on pages by held-out writers.
_HINT_WEIGHT, _GAP_WEIGHT, _PAGE_WEIGHT, _INTERCEPT = 0.7, 0.7, 1.3, -0.7
_MAX_SUPERSCRIPT_HEIGHT, _MIN_SUPERSCRIPT_RISE = 0.75, 0.35  # of the height of its base
_MIN_DIGIT_PROBABILITY = 0.7
_SPACE_SHARPNESS = 12  # logits per digit height of gap, in a line without hints


def compute_logit(
    probabilities: np.ndarray | list[float] | float, floor: float = 1e-4
) -> np.ndarray:
    """Return the log-odds, with `floor` added to both sides so that they stay finite."""
    clipped = np.clip(probabilities, 0, 1)
    return np.asarray(np.log((clipped + floor) / (1 - clipped + floor)))


def measure_gaps(boxes: Ints, digit_heights: Floats) -> Floats:
    """Return the gap before each of (n, 4) boxes, in digit heights. The first is meaningless."""
    previous_rights = np.roll(boxes[:, 0] + boxes[:, 2], 1)
    return np.asarray((boxes[:, 0] - previous_rights) / digit_heights, np.float32)


def adapt_spaces_to_page(space: Floats, boxes: Ints, size: Floats, digit: Floats) -> Floats:
    """Return the probabilities of a space, raised where most digits of the page stand apart.

    The line recognizer sees one line at a time, and cannot know that the page is a sudoku.
    """
    is_digit = digit > _MIN_DIGIT_PROBABILITY
    spaced_fraction = (space[is_digit].sum() + 1) / (is_digit.sum() + 4)
    logits = (
        _HINT_WEIGHT * compute_logit(space, 1e-5)
        + _GAP_WEIGHT * measure_gaps(boxes, size).clip(max=MAX_GAP)
        + _PAGE_WEIGHT * compute_logit(spaced_fraction, 1e-5)
        + _INTERCEPT
    )
    is_between_digits = is_digit & np.roll(is_digit, 1) & (space < 1)
    return np.where(is_between_digits, sigmoid(logits), space)


def detect_opening_minuses(
    boxes: Ints, classes: Floats, size: Floats, settings: DecoderSettings
) -> Floats:
    """Return the probability that each segment is a dash that a space separates from a word.

    Such a dash keeps to what follows it, so it is a minus and no hyphen. Without this, the line
    recognizer misses the space in "Rent -131.89", and the sign is lost with no review mark.
    """
    gaps_before = measure_gaps(boxes, size)
    gaps_after = np.roll(gaps_before, -1)
    is_apart = (gaps_before > settings.min_space_width) & (gaps_before > 2 * gaps_after)
    follows_letter = np.roll(classes[:, CLASSES.index(LETTER)], 1)
    return np.asarray(classes[:, CLASSES.index("-")] * follows_letter * is_apart, np.float32)


def detect_closing_commas(
    boxes: Ints, classes: Floats, size: Floats, settings: DecoderSettings
) -> Floats:
    """Return the probability of a space before each segment, from a comma that ends a list item.

    Such a comma keeps to what precedes it. Without this, "29, 12" is accepted as 29,12.
    """
    gaps_before = measure_gaps(boxes, size)
    is_apart = (gaps_before > settings.min_space_width) & (
        gaps_before > 2 * np.roll(gaps_before, 1)
    )
    follows_comma = np.roll(classes[:, CLASSES.index(",")], 1)
    return np.asarray(settings.comma_space_probability * follows_comma * is_apart, np.float32)


def detect_superscripts(boxes: Ints, digit: Floats, space: Floats) -> Floats:
    """Return the probability that each segment is a superscript, from its box.

    A superscript is small, high and near the end of its token, against the last digit before it.
    The line recognizer can miss one, since a centerline rises and shrinks with it.
    """
    heights, bottoms = boxes[:, 3], boxes[:, 1] + boxes[:, 3]
    # The base is the previous segment, or the one before that if a sign stands between.
    follows_digit = np.roll(digit, 1) > 0.5
    bases = np.arange(len(boxes)) - np.where(follows_digit, 1, 2)
    bases = bases.clip(0)
    is_small = heights < _MAX_SUPERSCRIPT_HEIGHT * heights[bases]
    is_high = bottoms[bases] - bottoms > _MIN_SUPERSCRIPT_RISE * heights[bases]
    is_attached = (1 - space) * np.where(follows_digit, 1, 1 - np.roll(space, 1))
    is_next_small = np.roll(heights, -1) < _MAX_SUPERSCRIPT_HEIGHT * heights[bases]
    is_at_end = np.maximum(np.roll(space, -1), np.roll(space, -2) * is_next_small)
    return np.asarray(digit[bases] * is_attached * is_at_end * is_small * is_high, np.float32)


def estimate_hints(boxes: Ints, settings: DecoderSettings) -> LineHints:
    """Return hints for a line that has only boxes. A space is a gap of twice the line's median."""
    x, y, width, height = boxes.T
    sizes, center_ys = estimate_line_metrics(boxes, np.zeros(len(boxes), int))
    gaps = (x[1:] - np.maximum.accumulate(x + width)[:-1]) / sizes[1:]
    median_gap = float(np.median(gaps)) if len(gaps) else 0
    space_width = np.clip(2 * median_gap, settings.min_space_width, settings.max_digit_gap)
    space = np.append(1, sigmoid((gaps - space_width) * _SPACE_SHARPNESS))[: len(boxes)]

    is_small = height < sizes / 2
    classes = np.zeros((len(boxes), len(CLASSES)), np.float32)
    classes[~is_small, : len(DIGITS)] = 1 / len(DIGITS)
    classes[is_small & (y > center_ys), CLASSES.index(".")] = 1
    classes[is_small & (y <= center_ys), CLASSES.index("-")] = 1
    never = np.zeros(len(boxes), np.float32)
    size = float(sizes.mean())
    return LineHints(classes, space, raised=never, struck=never, size=size, found=1, upright=1)
