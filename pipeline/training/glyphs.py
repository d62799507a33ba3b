"""The isolated digits on which the shipped models are trained: handwritten and synthetic sets."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from recognize.pipeline.classes import DIGITS
from recognize.pipeline.errors import InputError
from recognize.pipeline.training.data.datasets import (
    DigitSet,
    build_digit_set,
    concatenate_digit_sets,
)
from recognize.pipeline.training.data.digit_arrays import read_arrays
from recognize.pipeline.training.data.split import select_held_out
from recognize.pipeline.training.rows import LabelledRows, build_augmented_rows, plain_rows
from recognize.pipeline.training.synth import fonts
from recognize.pipeline.training.synth.strokes import get_stroke_variants
from recognize.pipeline.values import GreyImage

# Each set's weight among the training rows. It depends more on its writers than on its glyphs.
HANDWRITTEN_SET_WEIGHTS = {
    "mnist": 0.60,
    "swiss_numbers": 0.12,
    "pendigits": 0.10,
    "bhmsds": 0.05,
    "optdigits": 0.015,
    "semeion": 0.015,
    "hwd1000": 0.015,
    "uji1": 0.015,
}
PRINTED_WEIGHT = 0.04
DRAWN_WEIGHT = 0.03
SLASHED_ZERO_WEIGHT = 0.005

MAX_FACES_PER_FAMILY = 3

# The geometry of `drawn_digits`, in pixels.
_DRAWN_HEIGHT = 44
_DRAWN_MARGIN = 10
_DRAWN_STROKE_WIDTHS = (2, 3, 5)
_SUBPIXEL_BITS = 4  # OpenCV takes fixed-point coordinates


@dataclass(frozen=True, eq=False)
class GlyphRows:
    """The feature rows of all the sets of isolated digits."""

    training: LabelledRows  # augmented and shuffled
    validation: LabelledRows  # held out, and not augmented
    sources: NDArray[np.str_]  # the name of each validation row's set


def build_glyph_rows(
    data: Path, features: Sequence[str], rng: np.random.Generator, count: int = 500_000
) -> GlyphRows:
    """Return about `count` training rows of the sets `features`, and the validation rows.

    `data` is the directory that holds glyphs/train.
    """
    directory = data / "glyphs" / "train"
    splits = [_load_train_validation_split(directory, name) for name in HANDWRITTEN_SET_WEIGHTS]
    handwritten_sets = [training for training, _ in splits]
    validation_sets = [validation for _, validation in splits]
    training_sets = [
        *handwritten_sets,
        render_printed_digits(),
        drawn_digits(),
        draw_slashed_zeros(concatenate_digit_sets("handwritten", handwritten_sets), rng),
    ]
    weights = [*HANDWRITTEN_SET_WEIGHTS.values(), PRINTED_WEIGHT, DRAWN_WEIGHT, SLASHED_ZERO_WEIGHT]
    indices = _sample_indices(training_sets, np.array(weights), count, rng)
    training_digits = concatenate_digit_sets("training", training_sets)
    validation_digits = concatenate_digit_sets("validation", validation_sets)
    validation_sizes = [len(digits) for digits in validation_sets]
    return GlyphRows(
        training=build_augmented_rows(training_digits, indices, features, rng),
        validation=plain_rows(validation_digits, features),
        sources=np.repeat(list(HANDWRITTEN_SET_WEIGHTS), validation_sizes),
    )


def render_printed_digits() -> DigitSet:
    """Return the ten digits in up to MAX_FACES_PER_FAMILY faces of each installed font family."""
    families = [*fonts.find_families(fonts.PRINT), *fonts.find_families(fonts.SCRIPT)]
    font_paths = [
        path for family in families for path in family[:: len(family) // MAX_FACES_PER_FAMILY + 1]
    ]
    inks = [fonts.render_glyph(path, digit)[0] for path in font_paths for digit in DIGITS]
    labels = np.tile(np.arange(len(DIGITS), dtype=np.int32), len(font_paths))
    return DigitSet("printed", inks, labels)


def drawn_digits() -> DigitSet:
    """Return each of the page generator's pen-stroke digits, in three stroke widths.

    They need no data files, and include shapes that the handwritten sets lack.
    """
    inks, labels = [], []
    for digit in DIGITS:
        for strokes in get_stroke_variants(digit):
            for stroke_width in _DRAWN_STROKE_WIDTHS:
                inks.append(_draw_strokes(strokes, stroke_width))
                labels.append(int(digit))
    return DigitSet("drawn", inks, np.array(labels, np.int32))


def draw_slashed_zeros(digits: DigitSet, rng: np.random.Generator, count: int = 1000) -> DigitSet:
    """Return `count` random zeros of `digits` with a slash, which few of the sets' writers use."""
    inks = []
    for index in rng.choice(np.flatnonzero(digits.labels == 0), count):
        zero = digits.inks[index]
        height = len(zero)
        image = np.pad(zero, height // 2)
        center = np.array(image.shape[::-1]) / 2 + rng.normal(0, 0.04, size=2) * height
        angle = rng.uniform(0.25, 0.85)  # radians, clockwise from the vertical
        direction = height * np.array([np.sin(angle), -np.cos(angle)])
        half_lengths = rng.uniform(0.45, 0.95, size=2)  # in heights of the zero
        endpoints = np.rint(center + np.outer(half_lengths * [1, -1], direction)).astype(np.int32)
        # The zero's stroke width is its area over its perimeter, taken as that of an ellipse.
        perimeter = 1.6 * sum(zero.shape)
        stroke_width = int(np.clip(round(zero.sum() / 255 / perimeter) - 1, 1, 3))
        cv2.polylines(image, [endpoints], False, 255, stroke_width, cv2.LINE_AA)
        inks.append(_crop_to_ink(image))
    return DigitSet("slashed", inks, np.zeros(count, np.int32))


def _sample_indices(
    digit_sets: Sequence[DigitSet],
    weights: NDArray[np.float64],
    count: int,
    rng: np.random.Generator,
) -> NDArray[np.integer]:
    """Return about `count` shuffled indices into the concatenated sets, divided by `weights`."""
    indices = []
    offset = 0
    for digits, fraction in zip(digit_sets, weights / weights.sum(), strict=True):
        # Repeating one permutation uses every glyph of the set equally often.
        indices.append(offset + np.resize(rng.permutation(len(digits)), round(count * fraction)))
        offset += len(digits)
    return rng.permutation(np.concatenate(indices))


def _draw_strokes(strokes: Sequence[np.ndarray], stroke_width: int) -> GreyImage:
    """Return the cropped ink of polylines whose (points, 2) coordinates are in digit heights."""
    image_size = _DRAWN_HEIGHT + 2 * _DRAWN_MARGIN
    image = np.zeros((image_size, image_size), np.uint8)
    polylines = [
        np.rint((stroke * _DRAWN_HEIGHT + _DRAWN_MARGIN) * 2**_SUBPIXEL_BITS).astype(np.int32)
        for stroke in strokes
    ]
    cv2.polylines(image, polylines, False, 255, stroke_width, cv2.LINE_AA, shift=_SUBPIXEL_BITS)
    return _crop_to_ink(image)


def _crop_to_ink(image: GreyImage) -> GreyImage:
    x, y, width, height = cv2.boundingRect(image)
    return image[y : y + height, x : x + width]


def _load_train_validation_split(directory: Path, name: str) -> tuple[DigitSet, DigitSet]:
    """Return the training and held-out digits of a set, split before its letters are dropped."""
    training_parts, validation_parts = [], []
    for path in sorted(directory.glob(f"{name}-*.npz")):
        images, labels, writers = read_arrays(path)
        is_held_out = select_held_out(len(labels), writers)
        training_parts.append(build_digit_set(name, images[~is_held_out], labels[~is_held_out]))
        validation_parts.append(build_digit_set(name, images[is_held_out], labels[is_held_out]))
    if not training_parts:
        raise InputError(str(directory), f"the {name} set is missing: no file matches {name}-*.npz")
    training = concatenate_digit_sets(name, training_parts)
    validation = concatenate_digit_sets(name, validation_parts)
    return training, validation
