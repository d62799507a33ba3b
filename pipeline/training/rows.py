"""Convert labelled digits to rows of features, with or without augmentation."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import cv2
import numpy as np
from numpy.typing import NDArray

from recognize.features.normalize import normalize_glyph
from recognize.pipeline.extract import COLUMN_COUNTS, FeatureExtractor
from recognize.pipeline.localize.single import build_isolated_candidates
from recognize.pipeline.training.data.datasets import DigitSet
from recognize.pipeline.training.data.distort import distort_image
from recognize.pipeline.values import GreyImage, Ints

UNAUGMENTED_FRACTION = 0.15  # of the training rows
ROTATION_SIGMA = 0.08  # radians
DILATION_PROBABILITY = 0.25
GAP_PROBABILITY = 0.1
GAP_RADIUS = 3  # pixels
DOWNSCALE_PROBABILITY = 0.25
BINARIZATION_PROBABILITY = 0.15

_GLYPHS_PER_BATCH = 512


@dataclass(frozen=True, eq=False)
class LabelledRows:
    """A feature matrix, and the label of each row."""

    matrix: NDArray[np.float16]  # (n, columns); the context columns are zero
    labels: Ints  # (n,): 0 to 9, which are also the digits' indices in CLASSES


def plain_rows(digits: DigitSet, features: Sequence[str]) -> LabelledRows:
    """Return one row of the feature sets `features` for each digit, without augmentation."""
    return LabelledRows(_build_feature_matrix(digits.inks, len(digits), features), digits.labels)


def build_augmented_rows(
    digits: DigitSet,
    indices: NDArray[np.integer],
    features: Sequence[str],
    rng: np.random.Generator,
) -> LabelledRows:
    """Return one row for each of `indices` into `digits`, most from a new random augmentation."""
    matrix = build_augmented_matrix([digits.inks[index] for index in indices], features, rng)
    return LabelledRows(matrix, digits.labels[indices])


def build_augmented_matrix(
    inks: Sequence[GreyImage], features: Sequence[str], rng: np.random.Generator
) -> NDArray[np.float16]:
    """Return the (inks, columns) features of cropped ink images, most of them augmented."""

    def iterate_inks() -> Iterator[GreyImage]:
        for ink in inks:
            should_augment = ink.size > 0 and rng.random() > UNAUGMENTED_FRACTION
            yield augment_glyph(ink, rng) if should_augment else ink

    return _build_feature_matrix(iterate_inks(), len(inks), features)


def augment_glyph(ink: GreyImage, rng: np.random.Generator) -> GreyImage:
    """Return a randomly distorted copy of a cropped ink image, whose background is 0.

    Data sets hold clean glyphs. Real ones are also bold, broken, of low resolution or binarized.
    """
    size = max(ink.shape)
    image: np.ndarray
    image, _ = distort_image(np.pad(ink, size // 6), size, rng, rotation_sigma=ROTATION_SIGMA)
    dilation_draw, gap_draw, downscale_draw, binarization_draw = rng.random(4).tolist()
    if dilation_draw < DILATION_PROBABILITY:
        kernel_shape = rng.integers(1, 5, size=2)
        image = cv2.dilate(image, np.ones(kernel_shape, np.uint8))
    if gap_draw < GAP_PROBABILITY:
        center = (rng.random(2) * image.shape[::-1]).astype(int).tolist()
        cv2.circle(image, center, GAP_RADIUS, color=0, thickness=cv2.FILLED)
    if downscale_draw < DOWNSCALE_PROBABILITY:
        # The draw is still uniform, so it also selects a height of 10 to 20 pixels.
        image = _downscale_and_crop(image, scale=0.31 + 1.3 * downscale_draw)
        image = cv2.convertScaleAbs(image, alpha=rng.uniform(1, 1.6))
    if binarization_draw < BINARIZATION_PROBABILITY:
        threshold = image.max() * rng.uniform(0.2, 0.45)
        image = (image > threshold).astype(np.uint8) * 255
    return np.asarray(image, np.uint8)


def _downscale_and_crop(image: np.ndarray, scale: float) -> np.ndarray:
    """Return `image` at `scale`, cropped so tightly that its faint edges are cut off."""
    size = [max(round(side * scale), 1) for side in image.shape[::-1]]
    image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    is_solid = image >= image.max() * 0.3
    x, y, width, height = cv2.boundingRect(is_solid.astype(np.uint8))
    return image[y : y + height, x : x + width]


def _build_feature_matrix(
    inks: Iterable[GreyImage], row_count: int, features: Sequence[str]
) -> NDArray[np.float16]:
    """Return the (row_count, columns) features of `inks`, which are consumed in batches."""
    extractor = FeatureExtractor(features)
    glyphs = map(normalize_glyph, inks)
    column_count = sum(COLUMN_COUNTS[name] for name in features)
    matrix = np.empty((row_count, column_count), np.float16)
    for start in range(0, row_count, _GLYPHS_PER_BATCH):
        batch = np.stack(list(islice(glyphs, _GLYPHS_PER_BATCH)))
        candidates = build_isolated_candidates(batch)
        matrix[start : start + _GLYPHS_PER_BATCH] = extractor.extract(candidates).matrix
    return matrix
