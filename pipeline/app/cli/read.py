"""`recognize PATH...`, the default command: read every page, and write the results."""

from pathlib import Path
from typing import Annotated

import typer

from recognize import __version__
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
from recognize.pipeline.output.formats import FormatName, choose_format
from recognize.pipeline.results import DEFAULT_THRESHOLD


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"recognize {__version__}")
        raise typer.Exit


def run_command(
    paths: Annotated[
        list[str],
        typer.Argument(
            metavar="PATH...", help="Images, PDFs, directories, or - for standard input."
        ),
    ],
    output_path: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", dir_okay=False, help="Write results here."),
    ] = None,
    format_name: Annotated[
        FormatName | None,
        typer.Option("--format", help="By default from the suffix of --output, else text."),
    ] = None,
    overwrite: OverwriteOption = False,
    resume: Annotated[
        bool, typer.Option("--resume", help="Finish an output that was interrupted.")
    ] = False,
    annotation_directory: Annotated[
        Path | None,
        typer.Option(
            "--annotate",
            metavar="DIRECTORY",
            file_okay=False,
            help="Save each page with its readings.",
        ),
    ] = None,
    layout: LayoutOption = "auto",
    pattern: PatternOption = None,
    values: ValuesOption = None,
    decimal: DecimalOption = None,
    regions: RegionOption = None,
    template: TemplateOption = None,
    model: ModelOption = "default",
    threshold: ThresholdOption = DEFAULT_THRESHOLD,
    stages: StageOption = None,
    worker_count: Annotated[
        int | None,
        typer.Option("--jobs", "-j", metavar="N", min=1, help="Workers. By default, one per core."),
    ] = None,
    scheduler_address: Annotated[
        str | None,
        typer.Option(
            "--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address."
        ),
    ] = None,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Read the handwritten and printed numbers in images and PDFs, offline.

    \b
      recognize envelope.png
      recognize scans/ --output results.xlsx
      recognize letters/ --pattern '\\d{5}' --format jsonl

    The exit status is 0 when every input was read, 1 when some failed, 2 for wrong usage.
    """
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
    from recognize.pipeline.app.batch.job import Job
    from recognize.pipeline.app.batch.run import Batch
    from recognize.pipeline.app.cli.input_files import list_option_files
    from recognize.pipeline.load.inputs import expand_globs

    paths = expand_globs(paths)
    settings = {
        "layout": layout,
        "pattern": pattern,
        "values": pipeline.values.digest if pipeline.values else None,
        "decimal": decimal,
        "threshold": str(threshold),
        "stage": " ".join(sorted(stages or ())),
        "template": form.template.digest if form else None,
    }
    job = Job(
        custom_loader=None if pipeline.uses_default_loader else pipeline.loader,
        read_page=form.read_page if form else pipeline.read_page,
        model_name=pipeline.model_name,
        settings=settings,
    )
    field_names = form.template.names if form else ()
    batch = Batch(
        job=job,
        output_format=choose_format(format_name, output_path, field_names),
        output_path=output_path,
        overwrite=overwrite,
        resume=resume,
        worker_count=worker_count,
        scheduler_address=scheduler_address,
        option_files=tuple(list_option_files(model, template, form, values, stages)),
    )
    if annotation_directory:
        from recognize.pipeline.app.batch.annotate import enable_annotation

        batch = enable_annotation(batch, annotation_directory, paths)
    statistics = batch.run(paths)
    if statistics.failed_count:
        raise typer.Exit(1)
