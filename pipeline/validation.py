"""Validate each stage's output, so that a StageError names the faulty stage, not a later one."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, TypeVar

import numpy as np

from recognize.features.normalize import GLYPH_SIZE
from recognize.pipeline.classes import DIGITS
from recognize.pipeline.errors import InputError, StageError
from recognize.pipeline.stages import Loader, Source, Stage
from recognize.pipeline.values import (
    Candidates,
    Features,
    Line,
    Page,
    Reading,
    Scores,
)

T = TypeVar("T")

_PROBABILITY_SUM_TOLERANCE = 0.01


@contextmanager
def wrap_stage_errors(stage: Stage | Literal["tables"]) -> Iterator[None]:
    """Re-raise any exception as a StageError of `stage`, except a loader's InputError."""
    try:
        yield
    except StageError:
        raise
    except Exception as error:
        if stage == "load" and isinstance(error, InputError):
            raise
        raise StageError(stage, f"{type(error).__name__}: {error}") from error


def validate_stage(stage: Stage, implementation: T) -> T:
    """Return `implementation` if it is an instance with a method named after `stage`."""
    if isinstance(implementation, type):
        raise StageError(stage, f"pass an instance of {implementation.__name__}, not the class")
    if not callable(getattr(implementation, stage, None)):
        raise StageError(stage, f"{type(implementation).__name__} has no {stage}() method")
    return implementation


def load_validated_pages(loader: Loader, source: Source) -> Iterator[Page]:
    """Yield the pages that `loader` loads from `source`, after checking their arrays."""
    with wrap_stage_errors("load"):
        for page in loader.load(source):
            yield _check_page(page)


def _check_page(value: object) -> Page:
    page = _check_type("load", value, Page)
    _check_shape("load", "pixels", page.pixels, (None, None))
    if page.pixels.dtype != np.uint8:
        raise StageError("load", f"pixels are {page.pixels.dtype}, expected uint8")
    if page.colour is not None:
        _check_shape("load", "colour", page.colour, (*page.pixels.shape, 3))
    return page


def validate_candidates(value: object) -> Candidates:
    """Return a localizer's output, after checking its type, shapes and indices."""
    candidates = _check_type("localize", value, Candidates)
    _check_shape("localize", "glyphs", candidates.glyphs, (None, GLYPH_SIZE, GLYPH_SIZE))
    count = len(candidates)
    _check_shape("localize", "boxes", candidates.boxes, (count, 4))
    _check_shape("localize", "line", candidates.line, (count,))
    _check_shape("localize", "spans", candidates.spans, (count, 2))
    for line in candidates.lines:
        _check_type("localize", line, Line)
        _check_shape("localize", "Line.boxes", line.boxes, (None, 4))
    if not np.isfinite(candidates.glyphs).all():
        raise StageError("localize", "`glyphs` holds NaN or infinity")
    if count:
        _check_line_spans(candidates)
    return candidates


def _check_line_spans(candidates: Candidates) -> None:
    line_indices = candidates.line
    starts, stops = candidates.spans.T
    if line_indices.dtype.kind not in "iu" or starts.dtype.kind not in "iu":
        raise StageError("localize", "`line` and `spans` must hold integers")
    if ((line_indices < 0) | (line_indices >= len(candidates.lines))).any():
        raise StageError("localize", "a candidate's line is not in `lines`")
    segment_counts = np.array([len(line.boxes) for line in candidates.lines])[line_indices]
    if ((starts < 0) | (stops <= starts) | (stops > segment_counts)).any():
        raise StageError("localize", "a candidate's span is not a range of its line's segments")
    sorted_order = np.lexsort((starts, line_indices))
    if (sorted_order != np.arange(len(line_indices))).any():
        raise StageError("localize", "candidates must be sorted by line, then by first segment")


def validate_features(value: object, count: int) -> Features:
    """Return an extractor's output, after checking that it has `count` rows."""
    features = _check_type("extract", value, Features)
    _check_shape("extract", "matrix", features.matrix, (count, None))
    return features


def validate_scores(value: object, count: int) -> Scores:
    """Return a classifier's output, after checking that it has `count` rows of probabilities."""
    scores = _check_type("classify", value, Scores)
    _check_shape("classify", "probabilities", scores.probabilities, (count, len(scores.classes)))
    if missing_digits := [digit for digit in DIGITS if digit not in scores.classes]:
        raise StageError("classify", f"classes lack the digits {missing_digits}")
    row_sums = scores.probabilities.sum(axis=1)
    is_normalized = np.allclose(row_sums, 1, atol=_PROBABILITY_SUM_TOLERANCE)
    if (scores.probabilities < 0).any() or not is_normalized:
        raise StageError("classify", "each row must be probabilities that sum to 1")
    return scores


def validate_reading(value: object) -> Reading:
    """Return a decoder's output, after checking its type."""
    return _check_type("decode", value, Reading)


def _check_type(stage: Stage, value: object, expected: type[T]) -> T:
    if not isinstance(value, expected):
        raise StageError(stage, f"returned {type(value).__name__}, expected {expected.__name__}")
    return value


def _check_shape(stage: Stage, name: str, value: object, expected: tuple[int | None, ...]) -> None:
    """Require an array of the `expected` shape, in which None matches any size."""
    if not isinstance(value, np.ndarray):
        raise StageError(stage, f"`{name}` is {type(value).__name__}, expected a NumPy array")
    matches = value.ndim == len(expected) and all(
        expected_size in (None, size)
        for size, expected_size in zip(value.shape, expected, strict=True)
    )
    if not matches:
        expected_text = ", ".join("any" if size is None else str(size) for size in expected)
        raise StageError(stage, f"`{name}` has shape {value.shape}, expected ({expected_text})")
