"""Read a stack of single-digit images in batches, without building a result for each image."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recognize.pipeline import validation
from recognize.pipeline.decode.single import compute_digit_probabilities
from recognize.pipeline.errors import InputError
from recognize.pipeline.localize.single import build_isolated_candidates, localize_single_digits
from recognize.pipeline.stages import Classifier, Extractor
from recognize.pipeline.values import Floats, GreyImage, Ints

NO_DIGIT = -1
PIXELS_PER_BATCH = 1_600_000  # amortizes the cost of each call, and bounds the memory


class DigitReadings(NamedTuple):
    """The digit that was read in each image of a stack."""

    values: Ints  # (n,): 0 to 9, or NO_DIGIT for a blank image
    confidences: Floats  # (n,): 0 for a blank image


def read_digits(
    images: NDArray[Any], extractor: Extractor, classifier: Classifier
) -> DigitReadings:
    """Read (n, rows, columns) grey images, dark on light or light on dark."""
    images = np.asarray(images)
    if images.ndim != 3 or 0 in images.shape[1:] or images.dtype.kind not in "buif":
        raise InputError(
            "<array>",
            "images must be a numeric array of shape (n, rows, columns), "
            f"not {images.dtype} of shape {images.shape}",
        )
    return read_glyphs(_iterate_glyph_batches(images), extractor, classifier)


def read_glyphs(
    batches: Iterable[Floats], extractor: Extractor, classifier: Classifier
) -> DigitReadings:
    """Read batches of normalized (n, size, size) glyphs, and concatenate the readings."""
    values = [np.empty(0, np.int32)]
    confidences = [np.empty(0, np.float32)]
    for glyphs in batches:
        with validation.wrap_stage_errors("extract"):
            features = extractor.extract(build_isolated_candidates(glyphs))
        with validation.wrap_stage_errors("classify"):
            scores = validation.validate_scores(classifier.classify(features), len(glyphs))
        probabilities = compute_digit_probabilities(scores)
        has_ink = glyphs.max(axis=(1, 2)) > 0
        values.append(np.where(has_ink, probabilities.argmax(axis=1), NO_DIGIT).astype(np.int32))
        confidences.append(probabilities.max(axis=1) * has_ink)
    return DigitReadings(np.concatenate(values), np.concatenate(confidences))


def convert_stack_to_grey(images: NDArray[Any], source: str = "<array>") -> GreyImage:
    """Return (n, rows, columns) `images` as uint8. `source` names them in an InputError.

    Only uint8 has a known range. With any other type, or a uint8 mask of 0 and 1, each image is
    scaled so that its minimum is 0 and its maximum 255.
    """
    if images.dtype == np.uint8 and images.max() > 1:
        return images
    levels = images.astype(np.float32)
    if not np.isfinite(levels).all():
        raise InputError(source, "some pixels are NaN or infinite")
    levels -= levels.min(axis=(1, 2), keepdims=True)
    levels /= np.maximum(levels.max(axis=(1, 2), keepdims=True), 1e-30)
    return np.asarray(np.rint(255 * levels), np.uint8)


def _iterate_glyph_batches(images: NDArray[Any]) -> Iterator[Floats]:
    image_count, row_count, column_count = images.shape
    batch_size = max(PIXELS_PER_BATCH // (row_count * column_count), 1)
    for start in range(0, image_count, batch_size):
        batch = convert_stack_to_grey(images[start : start + batch_size])
        glyphs, _ = localize_single_digits(batch)
        yield glyphs
