"""Evaluate a model on labelled digits or images: its error rate, confusions and reject curve."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from recognize.features.normalize import normalize_glyph
from recognize.models.store import Model
from recognize.pipeline.classes import DIGITS
from recognize.pipeline.classify import MLPClassifier
from recognize.pipeline.decode.lattice import LatticeDecoder
from recognize.pipeline.digits import NO_DIGIT, read_glyphs
from recognize.pipeline.documents.pipeline import Pipeline
from recognize.pipeline.extract import FeatureExtractor
from recognize.pipeline.stages import Layout
from recognize.pipeline.trace import Trace
from recognize.pipeline.training.data.datasets import DigitSet
from recognize.pipeline.training.data.examples import Example
from recognize.pipeline.training.evaluate.matching import (
    align_digits,
    describe_dropped_zeros,
    match_readings,
    overlaps_label_box,
    strip_non_digits,
)
from recognize.pipeline.values import Floats, Ints

_GLYPHS_PER_BATCH = 512


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Readings compared with their labels. A reading is a digit, a number or a field."""

    pairs: Ints  # (digits, 2): the true digit and the digit read; NO_DIGIT where one is missing
    error_mask: NDArray[np.bool_]  # (readings,)
    confidences: Floats  # (readings,)
    missed_count: int = 0  # labelled numbers that have no reading, right or wrong
    unit: str = "digits"  # what a reading is: "digits", "numbers" or "fields"
    warnings: tuple[str, ...] = ()  # about labels that may be wrong

    @classmethod
    def from_digits(cls, labels: Ints, values: Ints, confidences: Floats) -> "Evaluation":
        """Compare the (n,) `values` that were read with their (n,) `labels`."""
        return cls(np.column_stack([labels, values]), values != labels, confidences)

    def __str__(self) -> str:
        error_count = self.error_mask.sum() + self.missed_count
        total_count = len(self.error_mask) + self.missed_count
        error_rate = error_count / max(total_count, 1)
        summary = f"{error_count:,} of {total_count:,} {self.unit} wrong ({error_rate:.2%})"
        if self.missed_count:
            summary += f", {self.missed_count:,} of them not found"
        return summary

    def compute_confusion_matrix(self) -> NDArray[np.int64]:
        """Return counts with a row per true digit and a column per digit read.

        An eleventh row counts extra digits and an eleventh column missed ones, if there are any.
        """
        is_missing = self.pairs == NO_DIGIT
        counts = np.zeros(len(DIGITS) + is_missing.any(axis=0), np.int64)
        rows, columns = np.where(is_missing, len(DIGITS), self.pairs).T
        np.add.at(counts, (rows, columns), 1)
        return counts

    def compute_reject_curve(self) -> tuple[NDArray[np.float64], NDArray[np.float64], Floats]:
        """Return the reject rates, the error rates of the accepted readings, and the thresholds.

        There is one threshold for each distinct confidence, in ascending order.
        """
        order = np.argsort(self.confidences)
        thresholds, rejected_counts = np.unique(self.confidences[order], return_index=True)
        accepted_counts = len(order) - rejected_counts
        errors_from_index = np.cumsum(self.error_mask[order][::-1])[::-1]
        error_rates = errors_from_index[rejected_counts] / accepted_counts
        return rejected_counts / len(order), error_rates, thresholds


def evaluate_digits(model: Model, digits: DigitSet) -> Evaluation:
    """Evaluate `model` on single digits, each read as with layout digit."""
    extractor = FeatureExtractor(model.features)
    classifier = MLPClassifier(model)
    values, confidences = read_glyphs(_iterate_glyph_batches(digits), extractor, classifier)
    return Evaluation.from_digits(digits.labels, values, confidences)


def evaluate_examples(model: Model, examples: Iterable[Example], layout: Layout) -> Evaluation:
    """Evaluate `model` on labelled images, each read as the command reads it."""
    pipeline = build_model_pipeline(model, layout)
    parts = [_compare_numbers(trace_example(pipeline, example), example) for example in examples]
    return merge_evaluations(parts)


def build_model_pipeline(model: Model, layout: Layout) -> Pipeline:
    """Return the default pipeline for a model that is in memory, and need not be in a file."""
    return Pipeline(
        extract=FeatureExtractor(model.features),
        classify=MLPClassifier(model),
        decode=None if layout == "digit" else LatticeDecoder(model, layout),
        layout=layout,
    )


def trace_example(pipeline: Pipeline, example: Example) -> Trace:
    """Return the trace of reading `example`, or raise the error of the stage that failed."""
    page = example.load_page()
    # A crop is already upright, and `label_box` would not match it after a rotation.
    trace = pipeline.trace(page) if example.crop is None else pipeline.trace_upright(page)
    if trace.error:
        raise trace.error
    return trace


def merge_evaluations(parts: Sequence[Evaluation]) -> Evaluation:
    """Concatenate one or more evaluations. If their units differ, the unit is "numbers"."""
    units = {part.unit for part in parts}
    return Evaluation(
        pairs=np.concatenate([part.pairs for part in parts]),
        error_mask=np.concatenate([part.error_mask for part in parts]),
        confidences=np.concatenate([part.confidences for part in parts]),
        missed_count=sum(part.missed_count for part in parts),
        unit=units.pop() if len(units) == 1 else "numbers",
        warnings=tuple(warning for part in parts for warning in part.warnings),
    )


def _iterate_glyph_batches(digits: DigitSet) -> Iterator[Floats]:
    for start in range(0, len(digits), _GLYPHS_PER_BATCH):
        inks = digits.inks[start : start + _GLYPHS_PER_BATCH]
        yield np.stack([normalize_glyph(ink) for ink in inks])


def _compare_numbers(trace: Trace, example: Example) -> Evaluation:
    assert trace.reading is not None
    numbers = [
        number
        for number in trace.reading.numbers
        if overlaps_label_box(number.box, example.label_box)
    ]
    texts = [number.text for number in numbers]
    is_correct, unmatched_count = match_readings(texts, example)
    pairs = align_digits(strip_non_digits(*example.numbers), strip_non_digits(*texts))
    warning = describe_dropped_zeros(numbers, example)
    return Evaluation(
        pairs=np.array(pairs, np.int32).reshape(-1, 2),
        error_mask=~np.array(is_correct, bool),
        confidences=np.array([number.confidence for number in numbers], np.float32),
        # Each wrong reading accounts for one unmatched label, which is then not counted twice.
        missed_count=max(unmatched_count - is_correct.count(False), 0),
        unit="numbers",
        warnings=(warning,) if warning else (),
    )
