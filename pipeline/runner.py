"""The chain: load -> localize -> extract -> classify -> decode."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from time import perf_counter
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from recognize.pipeline import validation
from recognize.pipeline.classes import CLASSES
from recognize.pipeline.defaults import DefaultStages
from recognize.pipeline.errors import StageError, UsageError
from recognize.pipeline.orientation import localize_upright
from recognize.pipeline.results import DEFAULT_THRESHOLD, PageResult, Result
from recognize.pipeline.stages import (
    STAGES,
    Classifier,
    Decoder,
    Extractor,
    Layout,
    Loader,
    Localizer,
    Source,
    Stage,
)
from recognize.pipeline.trace import Trace
from recognize.pipeline.validation import validate_stage
from recognize.pipeline.values import Features, Page, Scores

if TYPE_CHECKING:
    from recognize.pipeline.digits import DigitReadings


class ChainRunner:
    """Runs the five stages. Any may be replaced; the options configure the default ones."""

    def __init__(
        self,
        load: Loader | None = None,
        localize: Localizer | None = None,
        extract: Extractor | None = None,
        classify: Classifier | None = None,
        decode: Decoder | None = None,
        *,
        model: str | PathLike[str] = "default",
        layout: Layout = "auto",
        pattern: str | None = None,
        threshold: float = DEFAULT_THRESHOLD,
    ) -> None:
        self.defaults = defaults = DefaultStages(model, layout, pattern, threshold)
        self.loader = validate_stage("load", load or defaults.create_loader())
        self.localizer = validate_stage("localize", localize or defaults.create_localizer())
        self.extractor = validate_stage("extract", extract or defaults.create_extractor())
        self.classifier = validate_stage("classify", classify or defaults.create_classifier())
        self.decoder = validate_stage("decode", decode or defaults.create_decoder())
        self.layout = layout
        self.uses_default_loader = load is None
        self.uses_default_decoder = decode is None
        self.model_name = type(classify).__name__ if classify else defaults.model_name

    def read(self, source: Source) -> Result:
        """Read every page of a path, bytes, an open file, a Pillow image or an array."""
        return self.read_pages_with(self.read_page, source)

    def read_pages_with(self, read_page: Callable[[Page], PageResult], source: Source) -> Result:
        """Read every page of `source` with `read_page`, such as a form's."""
        from recognize.pipeline.load.reload import MAX_PREVIEW_PAGES, encode_preview

        can_reload = self.uses_default_loader and isinstance(source, str | PathLike)
        results, previews = [], []
        for page in self.pages(source):
            results.append(read_page(page))
            if not can_reload and len(results) <= MAX_PREVIEW_PAGES:
                previews.append(encode_preview(page))
        return Result(tuple(results), tuple(previews))

    def pages(self, source: Source) -> Iterator[Page]:
        """Run the load stage alone."""
        from recognize.pipeline.load.digest import compute_digest

        pages = validation.load_validated_pages(self.loader, source)
        if self.uses_default_loader:
            return pages
        digest = compute_digest(source)
        return (replace(page, digest=digest or page.digest) for page in pages)

    def read_page(self, page: Page) -> PageResult:
        """Run the other four stages on `page`. Raises StageError if one of them fails."""
        trace = self.trace(page)
        if trace.error:
            raise trace.error
        return trace.result(self.model_name)

    def read_digits(self, images: NDArray[Any]) -> DigitReadings:
        """Read an (n, rows, columns) stack that holds one digit per image."""
        from recognize.pipeline.digits import read_digits

        return read_digits(images, self.extractor, self.classifier)

    def trace(self, page: Page, until: Stage | None = None) -> Trace:
        """Run the chain up to and including the stage `until`, and keep every value.

        A stage's failure is kept too, not raised.
        """
        if until not in (None, *STAGES):
            raise UsageError(f"until must be one of {', '.join(STAGES)}, not {until!r}")
        if self.layout != "auto" or until not in (None, "decode"):
            return self.trace_upright(page, until)
        start_time = perf_counter()
        trace = localize_upright(page, partial(self.trace_upright, until="localize"))
        if not trace.error:
            trace = replace(trace, seconds={"localize": perf_counter() - start_time})
        return self.trace_candidates(trace)

    def trace_candidates(self, trace: Trace) -> Trace:
        """Run the stages after localize on the candidates of `trace`."""
        return self._run_stages(trace, ("extract", "classify", "decode"))

    def trace_upright(self, page: Page, until: Stage | None = None) -> Trace:
        """Do as `trace` does, for a page that is known to be upright."""
        return self._run_stages(Trace(page), STAGES[1 : STAGES.index(until or "decode") + 1])

    def _run_stages(self, trace: Trace, stages: Sequence[Stage]) -> Trace:
        """Add the value and the time of each of `stages` to `trace`, until one fails."""
        for stage in stages:
            if trace.error:
                break
            start_time = perf_counter()
            try:
                with validation.wrap_stage_errors(stage):
                    trace = self._run_stage(stage, trace)
            except StageError as error:
                return replace(trace, error=error)
            trace = replace(trace, seconds={**trace.seconds, stage: perf_counter() - start_time})
        return trace

    def _run_stage(self, stage: Stage, trace: Trace) -> Trace:
        """This is the chain: each stage turns the previous value into the next."""
        if stage == "localize":
            candidates = self.localizer.localize(trace.page)
            return replace(trace, candidates=validation.validate_candidates(candidates))
        assert trace.candidates is not None
        count = len(trace.candidates)
        if stage == "extract":
            features = self.extractor.extract(trace.candidates) if count else _NO_FEATURES
            return replace(trace, features=validation.validate_features(features, count))
        assert trace.features is not None
        if stage == "classify":
            scores = self.classifier.classify(trace.features) if count else _NO_SCORES
            return replace(trace, scores=validation.validate_scores(scores, count))
        assert trace.scores is not None
        reading = self.decoder.decode(trace.candidates, trace.scores)
        return replace(trace, reading=validation.validate_reading(reading))


# A blank page is normal, but most libraries refuse an empty matrix: no stage is handed one.
_NO_FEATURES = Features(np.empty((0, 0), np.float32), ())
_NO_SCORES = Scores(np.empty((0, len(CLASSES)), np.float32), CLASSES)
