"""`recognize evaluate DATA...`: compare a model's readings with labels, and print the errors."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from recognize.pipeline.app.cli.datasets import (
    DataArgument,
    list_data_files,
    list_field_examples,
    load_datasets,
)
from recognize.pipeline.app.cli.options import (
    LayoutOption,
    ModelOption,
    OverwriteOption,
    TemplateOption,
    ThresholdOption,
    build_form,
    build_pipeline,
    limit_library_threads,
)
from recognize.pipeline.app.cli.output_paths import prepare_output_path
from recognize.pipeline.app.cli.progress import ProgressCallback, show_step_progress
from recognize.pipeline.app.overwrite import check_not_inputs
from recognize.pipeline.defaults import open_model
from recognize.pipeline.errors import UsageError
from recognize.pipeline.results import DEFAULT_THRESHOLD
from recognize.pipeline.stages import Layout

if TYPE_CHECKING:
    from recognize.models.store import Model
    from recognize.pipeline.documents.forms.reader import Form
    from recognize.pipeline.training.data.datasets import DigitSet
    from recognize.pipeline.training.data.examples import ExampleSet
    from recognize.pipeline.training.evaluate.evaluation import Evaluation

ItemT = TypeVar("ItemT")

CHART_FILE_NAMES = ("confusion.png", "reject.png")


def run_command(
    data_paths: DataArgument,
    template: TemplateOption = None,
    model: ModelOption = "default",
    layout: LayoutOption = "auto",
    threshold: ThresholdOption = DEFAULT_THRESHOLD,
    output_directory: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="DIRECTORY", file_okay=False, help="Save both charts here."
        ),
    ] = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Count a model's errors, with the confusion matrix and the error against the reject rate.

    \b
      recognize evaluate t10k-images-idx3-ubyte.gz
      recognize evaluate scans/ --model mine.npz --output report/
      recognize evaluate copies/ --template form.toml

    --layout applies to a truth.csv and to corrections. Single digits are always read as such.
    """
    limit_library_threads()
    from recognize.pipeline.app.cli.input_files import list_option_files
    from recognize.pipeline.training.evaluate.evaluation import merge_evaluations
    from recognize.pipeline.training.evaluate.text_report import format_report

    if not 0 <= threshold <= 1:
        raise UsageError(f"threshold must be between 0 and 1, not {threshold}")
    loaded_model = open_model(model)
    chart_paths = [output_directory / name for name in CHART_FILE_NAMES] if output_directory else []
    for chart_path in chart_paths:
        prepare_output_path(chart_path, overwrite)

    form = None
    if template:
        pipeline = build_pipeline(model=model, layout=layout, threshold=threshold)
        form = build_form(pipeline, template=template)

    datasets = load_datasets(data_paths, form)
    check_not_inputs(chart_paths, list_option_files(model, template, form))
    check_not_inputs(chart_paths, list_data_files(data_paths, datasets))

    evaluations = []
    for dataset in datasets:
        evaluation = _evaluate_dataset(dataset, loaded_model, form, layout)
        print(f"{dataset.name}: {evaluation}")
        evaluations.append(evaluation)
    total = merge_evaluations(evaluations)
    for warning in total.warnings:
        print(warning, file=sys.stderr)
    if len(evaluations) > 1:
        print(f"In all: {total}")
    print(f"\n{format_report(total, threshold)}")

    if chart_paths:
        from recognize.pipeline.training.evaluate.charts import (
            plot_confusion_matrix,
            plot_reject_curve,
        )

        confusion_matrix_path, reject_curve_path = chart_paths
        plot_confusion_matrix(total).savefig(confusion_matrix_path)
        plot_reject_curve(total, threshold).savefig(reject_curve_path)


def _evaluate_dataset(
    dataset: "DigitSet | ExampleSet", model: "Model", form: "Form | None", layout: Layout
) -> "Evaluation":
    """Evaluate single digits as such, fields with `form` if given, and the rest with `layout`."""
    from recognize.pipeline.training.data.examples import ExampleSet, group_by_page
    from recognize.pipeline.training.evaluate.evaluation import (
        evaluate_digits,
        evaluate_examples,
        merge_evaluations,
    )
    from recognize.pipeline.training.evaluate.fields import evaluate_fields

    if not isinstance(dataset, ExampleSet):
        return evaluate_digits(model, dataset)

    field_examples = list_field_examples(dataset)
    if form and field_examples:
        with show_step_progress() as report_progress:
            pages = _track_progress(group_by_page(field_examples), report_progress)
            evaluations = [evaluate_fields(form, pages)]
        for example in dataset.examples:
            if not example.field:
                evaluations.append(evaluate_examples(model, [example], layout))
        return merge_evaluations(evaluations)

    if not dataset.examples:
        raise UsageError(f"{dataset.name}: none of its fields has a location; give --template")
    with show_step_progress() as report_progress:
        examples = _track_progress(dataset.examples, report_progress)
        return evaluate_examples(model, examples, layout)


def _track_progress(items: Sequence[ItemT], report_progress: ProgressCallback) -> Iterator[ItemT]:
    """Yield `items`, and report the fraction consumed if stderr is a terminal."""
    for index, item in enumerate(items):
        if sys.stderr.isatty():
            report_progress("reading", index / len(items))
        yield item
