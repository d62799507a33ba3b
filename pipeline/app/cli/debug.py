"""`recognize debug IMAGE --output DIRECTORY`: trace one page, and write an HTML report."""

import sys
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Annotated

import typer

from recognize.pipeline.app.cli.options import (
    DecimalOption,
    LayoutOption,
    ModelOption,
    OverwriteOption,
    PatternOption,
    RegionOption,
    StageOption,
    TemplateOption,
    ThresholdOption,
    ValuesOption,
    build_form,
    build_pipeline,
)
from recognize.pipeline.app.overwrite import check_not_inputs
from recognize.pipeline.errors import InputError, RecognizeError, StageError, UsageError
from recognize.pipeline.results import DEFAULT_THRESHOLD
from recognize.pipeline.stages import Stage

if TYPE_CHECKING:
    from recognize.pipeline.documents.pipeline import Pipeline
    from recognize.pipeline.values import Page


def run_command(
    image: Annotated[
        str, typer.Argument(metavar="IMAGE", help="An image, a PDF, or - for standard input.")
    ],
    output_directory: Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="DIRECTORY", file_okay=False, help="For the report."
        ),
    ],
    until: Annotated[Stage | None, typer.Option(help="Stop after this stage.")] = None,
    page_number: Annotated[
        int, typer.Option("--page", metavar="N", min=1, help="Which page of a PDF or TIFF.")
    ] = 1,
    overwrite: OverwriteOption = False,
    layout: LayoutOption = "auto",
    pattern: PatternOption = None,
    values: ValuesOption = None,
    decimal: DecimalOption = None,
    regions: RegionOption = None,
    template: TemplateOption = None,
    model: ModelOption = "default",
    threshold: ThresholdOption = DEFAULT_THRESHOLD,
    stages: StageOption = None,
) -> None:
    """Read one page, and write a report of every stage: index.html, with images and arrays.

    If a stage fails, the report goes as far as that stage and the exit status is 1.
    """
    if output_directory.exists() and any(output_directory.iterdir()) and not overwrite:
        raise UsageError(
            f"{output_directory} is not empty: add --overwrite to replace the report in it"
        )
    pipeline = build_pipeline(
        model=model,
        layout=layout,
        pattern=pattern,
        threshold=threshold,
        stages=stages,
        values=values,
        decimal=decimal,
    )
    form = build_form(pipeline, regions=regions, template=template)
    from recognize.pipeline.app.cli.input_files import list_option_files
    from recognize.pipeline.app.debug.field_runs import trace_form_fields
    from recognize.pipeline.app.debug.report import DebugReport
    from recognize.pipeline.trace import Trace

    option_files = list_option_files(model, template, form, values, stages)
    check_not_inputs(_list_report_files(output_directory), [image, *option_files])

    trace = None
    field_runs = []
    load_seconds = None
    early_error: RecognizeError | None = None  # raised, and therefore not recorded in a trace
    try:
        start_time = perf_counter()
        page = _load_page(pipeline, image, page_number)
        load_seconds = perf_counter() - start_time
        trace = Trace(page)
        if form:
            field_runs = trace_form_fields(form, page, until)
        else:
            trace = pipeline.trace(page, until)
    except (InputError, StageError) as error:
        if isinstance(error, InputError) and not trace:
            raise  # without a page there is nothing to report
        early_error = error

    options = {
        "layout": layout,
        "pattern": pattern,
        "values": values,
        "decimal": decimal,
        "threshold": str(threshold),
        "stage": " ".join(stages or ()),
        "template": template,
        "until": until,
    }
    report = DebugReport(
        title=image if page_number == 1 else f"{image}, page {page_number}",
        trace=trace,
        field_runs=field_runs,
        model_name=pipeline.model_name,
        options={name: str(value) for name, value in options.items() if value},
        load_seconds=load_seconds,
        error=early_error,
    )
    report_path = report.write(output_directory)
    print(report_path)

    if early_error:
        raise early_error
    field_traces = [field_run.trace for field_run in field_runs]
    for reported_trace in (trace, *field_traces):
        if reported_trace and reported_trace.error:
            raise reported_trace.error


def _list_report_files(directory: Path) -> list[Path]:
    """Return the files in `directory` that a new report replaces or deletes."""
    from recognize.pipeline.app.debug.artifacts import ARTIFACT_NAME_PATTERN
    from recognize.pipeline.app.debug.report import PAGE_NAME

    stage_files = [
        path for path in directory.glob("*") if ARTIFACT_NAME_PATTERN.fullmatch(path.name)
    ]
    return [directory / PAGE_NAME, *stage_files]


def _load_page(pipeline: "Pipeline", file_name: str, page_number: int) -> "Page":
    """Return page `page_number` (from 1) of a file, or of standard input if the name is "-"."""
    from recognize.pipeline.load.document import Document

    source = sys.stdin.buffer.read() if file_name == "-" else file_name
    if pipeline.uses_default_loader:  # random access avoids decoding the preceding pages
        with closing(Document(source)) as document:
            page = document.load_page(page_number) if page_number <= document.page_count else None
    else:
        remaining_pages = islice(pipeline.pages(source), page_number - 1, None)
        page = next(remaining_pages, None)
    if page is None:
        raise UsageError(f"{file_name} has no page {page_number}")
    return replace(page, file=file_name)
