"""`recognize.Pipeline`: the five stages, followed by tables and the value list."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from os import PathLike
from time import perf_counter

from recognize.pipeline import runner
from recognize.pipeline.documents.constraints.numeric_value import validate_decimal_mark
from recognize.pipeline.documents.constraints.resolver import ConstraintResolver, finalize_number
from recognize.pipeline.documents.constraints.value_constraints import (
    ValueConstraint,
    ValueList,
    ValueSource,
)
from recognize.pipeline.documents.segment_groups import SeparateLineDecoder
from recognize.pipeline.documents.tables.page import read_tables, resolve_tables
from recognize.pipeline.documents.tables.reader import CellReader
from recognize.pipeline.documents.tables.resolution import CellConstraint
from recognize.pipeline.errors import StageError
from recognize.pipeline.results import DEFAULT_THRESHOLD, Number, PageResult
from recognize.pipeline.stages import (
    Classifier,
    Decoder,
    Extractor,
    Layout,
    Loader,
    Localizer,
    Stage,
)
from recognize.pipeline.trace import Trace
from recognize.pipeline.validation import wrap_stage_errors
from recognize.pipeline.values import Page, Reading


class Pipeline(runner.ChainRunner):
    """Reads the numbers of a page, and those of its tables cell by cell.

    A stage argument replaces the default stage. `model`, `layout`, `pattern` and `threshold`
    configure the default stages. `values` lists the allowed numbers, or is the path of a file that
    does. `decimal` is the decimal mark, "." or ",", if it is known.
    """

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
        values: "ValueSource | None" = None,
        decimal: str | None = None,
    ) -> None:
        self.decimal = validate_decimal_mark(decimal)
        self.values = None if values is None else ValueList.load(values, self.decimal)
        stages = load, localize, extract, classify, decode
        super().__init__(*stages, model=model, layout=layout, pattern=pattern, threshold=threshold)

    def read_page(self, page: Page) -> PageResult:
        """Return the numbers of one loaded page. Raises StageError if a stage fails."""
        return replace(super().read_page(page), decimal=self.decimal)

    def trace(self, page: Page, until: Stage | None = None) -> Trace:
        """Run the chain through the stage `until`, and return every stage's output.

        A stage's failure is stored in `Trace.error`, not raised.
        """
        resolver = ConstraintResolver(self.defaults.threshold, self.decimal)
        constraint = ValueConstraint(values=self.values)
        trace = super().trace(page, until)
        trace = self._add_tables(trace, resolver)

        def resolve_number(number: Number) -> Number:
            if not (number.cell and trace.tables):  # a table's cells are already resolved
                number = resolver.resolve_number(number, constraint)
            return finalize_number(number, self.decimal)

        return _map_numbers(trace, resolve_number)

    def _add_tables(self, trace: Trace, resolver: ConstraintResolver) -> Trace:
        """Return `trace` with the page's tables, and with the duration of reading them."""
        if self.layout != "auto" or trace.reading is None:
            return trace
        start_time = perf_counter()
        try:
            with wrap_stage_errors("tables"):
                reader = CellReader(self.localizer, self._run_cell_stages)
                trace = read_tables(trace, self._decode_without_pattern(trace), reader)
                constraint = CellConstraint(values=self.values, pattern=self._cell_pattern)
                trace = resolve_tables(trace, resolver, constraint)
        except StageError as error:
            return replace(trace, error=error)
        duration = perf_counter() - start_time
        return replace(trace, seconds={**trace.seconds, "tables": duration})

    @property
    def _cell_pattern(self) -> str | None:
        """The pattern, which only the default decoder applies."""
        return self.defaults.pattern if self.uses_default_decoder else None

    @cached_property
    def _free_decoders(self) -> tuple[Decoder, Decoder]:
        """The decoders of a page and of a cell. Neither has the pattern, so none drops a cell."""
        if not self.uses_default_decoder:
            return self.decoder, self.decoder
        defaults = replace(self.defaults, pattern=None) if self._cell_pattern else self.defaults
        return defaults.create_decoder(), defaults.create_decoder(one_number=True)

    def _decode_without_pattern(self, trace: Trace) -> Reading:
        assert trace.candidates is not None and trace.scores and trace.reading
        if self._cell_pattern is None:
            return trace.reading
        page_decoder, _ = self._free_decoders
        return page_decoder.decode(trace.candidates, trace.scores)

    def _run_cell_stages(self, trace: Trace) -> Trace:
        """Run the stages after localize on the cells of a table."""
        _, cell_decoder = self._free_decoders
        decoder = SeparateLineDecoder(cell_decoder)
        stages = self.loader, self.localizer, self.extractor, self.classifier, decoder
        return runner.ChainRunner(*stages).trace_candidates(trace)


def _map_numbers(trace: Trace, transform: Callable[[Number], Number]) -> Trace:
    """Return `trace` with `transform` applied to every number of its reading."""
    if trace.reading is None:
        return trace
    numbers = tuple(map(transform, trace.reading.numbers))
    return replace(trace, reading=replace(trace.reading, numbers=numbers))
