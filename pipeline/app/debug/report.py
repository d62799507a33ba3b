"""Write the debug report: a self-contained HTML page, and each stage's artifacts next to it."""

import traceback
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from recognize.pipeline.app.debug import artifacts
from recognize.pipeline.app.debug.field_runs import FieldRun, project_field_corners
from recognize.pipeline.app.debug.serialization import (
    INSPECTOR_ASSETS,
    LEGEND_DATA,
    JsonObject,
    serialize_image,
    serialize_trace,
)
from recognize.pipeline.errors import RecognizeError, StageError
from recognize.pipeline.output.drawing.html import Asset, build_html_page
from recognize.pipeline.trace import Trace
from recognize.pipeline.values import Page

PAGE_NAME = "index.html"
_ASSETS: tuple[Asset, ...] = (
    *INSPECTOR_ASSETS,
    "alignment.js",
    "diagnosis.js",
    "form.js",
    "debug.js",
)


@dataclass(frozen=True)
class DebugReport:
    """The contents of the report on one page."""

    title: str
    trace: Trace | None  # for a form it holds only the scan; None if loading failed
    field_runs: Sequence[FieldRun] = ()  # empty unless the page is a form
    model_name: str | None = None
    options: Mapping[str, str] = field(default_factory=dict)  # shown in the page's header
    load_seconds: float | None = None
    error: RecognizeError | None = None  # raised before any run; a run's error is in its trace

    def write(self, directory: Path) -> Path:
        """Write the report to `directory`, replacing an earlier one. Return the page's path."""
        directory.mkdir(parents=True, exist_ok=True)
        artifacts.remove_stale_artifacts(directory)
        html = build_html_page(
            package="recognize.pipeline.app.debug",
            name="debug",
            assets=_ASSETS,
            data=self._serialize_report(),
        )
        html_path = directory / PAGE_NAME
        html_path.write_text(html, "utf-8")
        for name, artifact in self._generate_artifacts():
            artifacts.save_artifact(directory / name, artifact)
        return html_path

    def _compute_upright_scan(self) -> Page | None:
        """Return the whole page of a form, rotated upright, or None if the page is not a form."""
        if not (self.trace and self.field_runs):
            return None
        result = self.field_runs[0].page_result
        quarter_turns = result.turned // 90 if result else 0
        return self.trace.page.turned(quarter_turns)

    def _serialize_report(self) -> JsonObject:
        """Return the object that the page's scripts know as `data`."""
        scan = self._compute_upright_scan()
        if scan:
            runs = [_serialize_field_run(field_run, scan) for field_run in self.field_runs]
        else:
            runs = [_serialize_run(self.trace)] if self.trace else []
        model_option = {"model": self.model_name} if self.model_name else {}
        return {
            **LEGEND_DATA,
            "title": self.title,
            "options": {**model_option, **self.options},
            "loadSeconds": self.load_seconds,
            "error": _serialize_error(self.error),
            "scan": serialize_image(scan.image) if scan else None,
            "runs": runs,
        }

    def _generate_artifacts(self) -> artifacts.NamedArtifacts:
        scan = self._compute_upright_scan()
        if scan:
            yield from artifacts.generate_page_artifacts(scan, self.field_runs[0].page_result)
        elif self.trace:
            result = self.trace.result(self.model_name)
            yield from artifacts.generate_stage_artifacts(self.trace, result)
        for field_number, run in enumerate(self.field_runs, start=1):
            for name, artifact in artifacts.generate_stage_artifacts(run.trace, run.field_result):
                yield f"field{field_number}-{name}", artifact


def _serialize_run(trace: Trace) -> JsonObject:
    return {**serialize_trace(trace), "error": _serialize_error(trace.error)}


def _serialize_field_run(run: FieldRun, scan: Page) -> JsonObject:
    reading = run.field_trace.trace.reading  # the decoder's own, before the form's constraints
    field_data = {
        "name": run.field_name,
        "box": run.field_trace.box,
        "corners": project_field_corners(run.field_trace, scan).round(1).tolist(),
        "constraints": run.describe_constraints(),
        "reviewReason": run.review_reason,
        "decodedTexts": [number.text for number in reading.numbers] if reading else [],
    }
    return {**_serialize_run(run.trace), "field": field_data}


def _serialize_error(error: RecognizeError | None) -> JsonObject | None:
    if error is None:
        return None
    return {
        "stage": error.stage if isinstance(error, StageError) else None,
        "message": str(error),
        "traceback": "".join(traceback.format_exception(error.__cause__ or error)),
    }
