"""Run the localizer and the extractor once, and keep their output for any number of classifiers."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from recognize.models.store import Model
from recognize.pipeline.classify import MLPClassifier
from recognize.pipeline.documents.forms.field_localizer import FieldLocalizer
from recognize.pipeline.documents.pipeline import Pipeline
from recognize.pipeline.geometry import Box
from recognize.pipeline.stages import Extractor, Layout
from recognize.pipeline.training.adapt.settings import FineTuningSettings
from recognize.pipeline.training.data.examples import Example
from recognize.pipeline.training.evaluate.evaluation import build_model_pipeline, trace_example
from recognize.pipeline.training.evaluate.matching import describe_dropped_zeros
from recognize.pipeline.training.parallel import map_parallel
from recognize.pipeline.values import Candidates, Features, Page, Scores

_PIXELS_PER_CANDIDATE = 20_000  # take about as long to process as one candidate
_SEGMENTATIONS_PER_BATCH = 100


@dataclass(frozen=True, eq=False)
class Segmentation:
    """The candidates of one image in one layout, and their features."""

    layout: Layout
    candidates: Candidates  # without line crops; the glyphs are empty unless they were asked for
    features: NDArray[np.float16]  # (candidates, columns)


@dataclass(frozen=True, eq=False)
class SegmentedExample:
    """A labelled image, segmented in each layout that a user may read it with."""

    example: Example
    segmentations: list[Segmentation]  # those that have any candidate; with their glyphs
    warning: str | None  # why its label cannot be trusted
    cost: float  # the time and memory that it took, in candidates


def build_segmentation(
    candidates: Candidates, extractor: Extractor, layout: Layout, keep_glyphs: bool = False
) -> Segmentation:
    """Extract the features of `candidates`, and drop the images, which would fill the memory."""
    features = extractor.extract(candidates).matrix.astype(np.float16)
    lines = tuple(replace(line, strip=None) for line in candidates.lines)
    glyphs = candidates.glyphs if keep_glyphs else np.empty((len(candidates), 0, 0), np.float32)
    return Segmentation(layout, replace(candidates, glyphs=glyphs, lines=lines), features)


def segment_examples(
    model: Model,
    examples: Sequence[Example],
    settings: FineTuningSettings,
    on_progress: Callable[[float], None],
) -> list[SegmentedExample]:
    """Segment `examples` in order, until their cost reaches `settings.max_candidate_count`."""
    page_pipeline = build_model_pipeline(model, "auto")
    line_pipeline = build_model_pipeline(model, "line")
    segment = partial(_segment_example, page_pipeline, line_pipeline, settings)
    segmented_examples = []
    total_cost = 0.0
    with closing(map_parallel(segment, examples)) as results:
        for segmented in results:
            segmented_examples.append(segmented)
            on_progress(len(segmented_examples) / len(examples))
            total_cost += segmented.cost
            if total_cost > settings.max_candidate_count:
                break
    return segmented_examples


def _segment_example(
    page_pipeline: Pipeline, line_pipeline: Pipeline, settings: FineTuningSettings, example: Example
) -> SegmentedExample:
    trace = trace_example(page_pipeline, example)
    assert trace.candidates is not None and trace.reading is not None
    page = trace.page
    candidates_by_layout: dict[Layout, Candidates] = {}
    if not example.field:
        candidates_by_layout["auto"] = trace.candidates
    if example.field or example.fits_line_layout:
        line_candidates = _localize_line(line_pipeline, page, example.label_box)
        writing_height = line_candidates.boxes[:, 3].max(initial=0)
        if example.field or writing_height > settings.min_line_height * len(page.pixels):
            candidates_by_layout["line"] = line_candidates

    segmentations = [
        build_segmentation(candidates, page_pipeline.extractor, layout, keep_glyphs=True)
        for layout, candidates in candidates_by_layout.items()
        if len(candidates)
    ]
    candidate_count = sum(map(len, candidates_by_layout.values()))
    return SegmentedExample(
        example=example,
        segmentations=segmentations,
        warning=describe_dropped_zeros(trace.reading.numbers, example),
        cost=candidate_count + page.pixels.size / _PIXELS_PER_CANDIDATE,
    )


def _localize_line(line_pipeline: Pipeline, page: Page, label_box: Box | None) -> Candidates:
    """Return the candidates of `page` in layout line. `label_box` is read as a form's field is."""
    if label_box is None:
        return line_pipeline.localizer.localize(page)
    return FieldLocalizer(line_pipeline.localizer, np.array([label_box])).localize(page)


def classify_segmentations(model: Model, segmentations: Sequence[Segmentation]) -> Iterator[Scores]:
    """Yield what the classify stage gives each of `segmentations`. Batches are far faster."""
    classifier = MLPClassifier(model)
    for batch_start in range(0, len(segmentations), _SEGMENTATIONS_PER_BATCH):
        batch = segmentations[batch_start : batch_start + _SEGMENTATIONS_PER_BATCH]
        matrix = np.vstack([segmentation.features for segmentation in batch], dtype=np.float32)
        scores = classifier.classify(Features(matrix, model.features))
        assert scores.outputs is not None
        line_probabilities = matrix[:, model.network.layer_sizes[0] :]
        bounds = np.cumsum([0, *(len(segmentation.features) for segmentation in batch)])
        for start, stop in pairwise(bounds):
            rows = slice(start, stop)
            glyph_probabilities = None
            if scores.glyph_probabilities is not None and line_probabilities[rows].any():
                glyph_probabilities = scores.glyph_probabilities[rows]
            yield Scores(
                scores.probabilities[rows], model.classes, scores.outputs[rows], glyph_probabilities
            )
