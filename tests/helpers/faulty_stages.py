"""Stages with one injected fault each. They expect a page whose only number contains one 8."""

from dataclasses import replace

import numpy as np

import recognize
from recognize import Reading
from recognize.pipeline.localize.page import PageLocalizer
from recognize.pipeline.values import Candidates, DiscardedReading, Line


def format_stage_option(class_name):
    """Return the command-line option that replaces a stage with a class from this module."""
    stage_class = globals()[class_name]
    [stage] = [name for name in ("localize", "classify", "decode") if hasattr(stage_class, name)]
    return f"--stage={stage}={__name__}:{class_name}"


def select_candidates(candidates, rows):
    """Return `candidates` with each per-candidate array indexed by `rows`."""
    array_names = "glyphs", "boxes", "line", "spans"
    return replace(candidates, **{name: getattr(candidates, name)[rows] for name in array_names})


def localize_digit_eight(page):
    """Return the default localizer's candidates, and the index of the one that is read as 8."""
    trace = recognize.Pipeline().trace(page)
    digits = trace.reading.numbers[0].digits
    [eight_index] = [digit.candidate for digit in digits if digit.value == 8]
    return trace.candidates, eight_index


class NoLineLocalizer:
    """Finds no line."""

    def localize(self, page):
        candidates, _ = localize_digit_eight(page)
        return replace(select_candidates(candidates, []), lines=())


class MissingCandidateLocalizer:
    """Finds the segment of the 8, but returns no candidate for it."""

    def localize(self, page):
        candidates, eight_index = localize_digit_eight(page)
        return select_candidates(candidates, np.arange(len(candidates)) != eight_index)


class MissingSegmentLocalizer:
    """Returns one line without hints, which has no segment for the 8."""

    def localize(self, page):
        candidates, eight_index = localize_digit_eight(page)
        is_kept = candidates.line == candidates.line[eight_index]
        is_kept[eight_index] = False
        candidates = select_candidates(candidates, is_kept)
        segment_indices = np.arange(len(candidates), dtype=np.int32)
        return replace(
            candidates,
            line=np.zeros_like(segment_indices),
            spans=np.column_stack([segment_indices, segment_indices + 1]),
            lines=(Line(candidates.boxes),),
        )


class SwappedClassClassifier:
    """Swaps the probabilities of the classes 3 and 8."""

    def classify(self, features):
        scores = recognize.Pipeline().classifier.classify(features)
        return replace(scores, probabilities=swap_three_and_eight(scores.probabilities))


def swap_three_and_eight(probabilities):
    column_order = np.arange(probabilities.shape[1])
    column_order[[3, 8]] = 8, 3
    return probabilities[:, column_order]


class MisreadingLocalizer(PageLocalizer):
    """Its line recognizer is certain that each 8 is a 3. The glyphs are unchanged."""

    def localize(self, page):
        candidates = super().localize(page)
        for line in candidates.lines:
            line.hints.classes[:] = swap_three_and_eight(line.hints.classes)
        return candidates


class DiscardingDecoder:
    """Discards every number, with the reason "on purpose"."""

    def decode(self, candidates, scores):
        numbers = recognize.Pipeline().decoder.decode(candidates, scores).numbers
        discarded = [DiscardedReading(number.text, number.box, "on purpose") for number in numbers]
        return Reading(numbers=(), discarded=tuple(discarded))


class EmptyReadingDecoder:
    """Returns neither numbers nor discarded readings."""

    def decode(self, candidates, scores):
        return Reading(numbers=())


class HintlessLocalizer(PageLocalizer):
    """Returns the default localizer's candidates with only the required fields, for any page."""

    def localize(self, page):
        default = super().localize(page)
        lines = tuple(Line(line.boxes) for line in default.lines)
        return Candidates(default.glyphs, default.boxes, default.line, default.spans, lines)
