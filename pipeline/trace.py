"""The trace: the output of every stage for one page, with the timings and any error."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from recognize.pipeline.errors import StageError
from recognize.pipeline.results import (
    CheckResult,
    Number,
    PageResult,
    Table,
    import_notebook_drawing,
)
from recognize.pipeline.values import Candidates, Features, Page, Reading, Scores


@dataclass(frozen=True, eq=False)
class Trace:
    """A stage's output is None if the run stopped before that stage, on request or on `error`."""

    page: Page  # the localizer's input, after any rotation
    candidates: Candidates | None = None
    features: Features | None = None
    scores: Scores | None = None
    reading: Reading | None = None
    seconds: Mapping[str, float] = field(default_factory=dict)  # each stage's duration, by name
    error: StageError | None = None
    quarter_turns: int = 0  # anticlockwise
    tables: tuple[Table, ...] = ()
    checks: tuple[CheckResult, ...] = ()  # of the tables' totals

    def result(self, model: str | None = None) -> PageResult:
        """Return the page's result, with boxes in viewer pixels. `model` is the name to record."""
        page = self.page
        numbers = self.reading.numbers if self.reading and not self.error else ()
        return PageResult(
            page.file,
            page.number,
            page.width,
            page.height,
            numbers=tuple(self._transform_number(number) for number in numbers),
            error=str(self.error) if self.error else None,
            turned=90 * self.quarter_turns,
            model=model,
            digest=page.digest,
            tables=tuple(map(self._transform_table, self.tables)),
            checks=self.checks,
        )

    def _repr_png_(self) -> bytes:
        """Return an overview of the stages as PNG, for display in a notebook."""
        return bytes(import_notebook_drawing().render_trace_png(self))

    def _transform_number(self, number: Number) -> Number:
        to_viewer_box = self.page.viewer_box
        digits = tuple(replace(digit, box=to_viewer_box(digit.box)) for digit in number.digits)
        return replace(number, box=to_viewer_box(number.box), digits=digits)

    def _transform_table(self, table: Table) -> Table:
        cell_boxes = tuple(map(self.page.viewer_box, table.cell_boxes))
        return replace(table, box=self.page.viewer_box(table.box), cell_boxes=cell_boxes)
