"""`recognize train DATA... --output FILE`: fine-tune a model, or train one from scratch."""

import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from recognize.pipeline.app.cli.datasets import DataArgument, list_data_files, load_datasets
from recognize.pipeline.app.cli.options import OverwriteOption, TemplateOption
from recognize.pipeline.app.cli.output_paths import prepare_output_path
from recognize.pipeline.app.cli.progress import show_step_progress
from recognize.pipeline.app.overwrite import check_not_inputs
from recognize.pipeline.defaults import open_model
from recognize.pipeline.errors import UsageError

if TYPE_CHECKING:
    from recognize.pipeline.documents.forms.reader import Form
    from recognize.pipeline.training.adapt.data import LabelledData

_SORT_KEY_DIGITS = 9  # numbers are zero-padded to this width, so that they sort numerically


def run_command(
    data_paths: DataArgument,
    output_path: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="FILE", dir_okay=False, help="The model to write."),
    ],
    from_model: Annotated[
        str | None,
        typer.Option("--from", metavar="MODEL", help="Adapt this model, such as default."),
    ] = None,
    template: TemplateOption = None,
    seed: Annotated[
        int, typer.Option(metavar="N", min=0, help="The same seed gives the same model.")
    ] = 0,
    overwrite: OverwriteOption = False,
) -> None:
    """Train a model on your own scans or digits. Some are held out to measure and calibrate it.

    \b
      recognize train corrections.json --from default --output mine.npz
      recognize train scans/ --from default --output mine.npz
      recognize train copies/ --template form.toml --output mine.npz
      recognize train train-images-idx3-ubyte.gz --output mnist.npz

    Without --from, scans start from default, and single digits make a new model that knows the
    ten digits only, which suits --layout digit.
    """
    from dataclasses import replace

    import numpy as np

    from recognize.models.store import save_model
    from recognize.pipeline.app.cli.input_files import list_option_files
    from recognize.pipeline.atomic import write_atomically
    from recognize.pipeline.training.adapt.data import split_train_validation
    from recognize.pipeline.training.adapt.digits import train_digit_model
    from recognize.pipeline.training.adapt.fine_tune import fine_tune_model

    prepare_output_path(output_path, overwrite)
    rng = np.random.default_rng(seed)
    base_source = from_model or "default"
    form = _load_form(template, base_source)
    datasets = load_datasets(data_paths, form)
    check_not_inputs([output_path], list_option_files(base_source, template, form))
    check_not_inputs([output_path], list_data_files(data_paths, datasets))
    training, validation = split_train_validation(datasets, rng)
    if not training.examples and not training.digits:
        raise UsageError("none of the fields has a location, so there are no training examples")
    base_model = open_model(base_source) if from_model or training.examples else None
    _print_split_sizes(training, validation)

    if base_model:
        _print_evaluation("before", base_source, template, training, validation)
        with show_step_progress() as report_progress:
            fine_tuned = fine_tune_model(base_model, training, validation, rng, report_progress)
        trained_model = fine_tuned.model
        _print_skipped_images(fine_tuned.skip_messages, fine_tuned.unused_image_count)
    else:
        assert training.digits and validation.digits
        with show_step_progress() as report_progress:
            trained_model = train_digit_model(
                training.digits,
                validation.digits,
                rng,
                lambda completed_fraction, _: report_progress("training", completed_fraction),
            )

    with write_atomically(output_path) as temporary_path:
        save_model(replace(trained_model, name=output_path.stem), temporary_path)
    _print_evaluation("after", str(output_path.absolute()), template, training, validation)
    print(f"Saved {output_path}; read with it by giving --model {output_path}")


def _load_form(template: Path | None, model_source: str) -> "Form | None":
    from recognize.pipeline.documents.forms.reader import Form
    from recognize.pipeline.documents.pipeline import Pipeline

    return Form(template, Pipeline(model=model_source)) if template else None


def _print_split_sizes(training: "LabelledData", validation: "LabelledData") -> None:
    if training.digits and validation.digits:
        print(f"{len(training.digits):,} digits to train on, {len(validation.digits):,} held out")
    if training.examples:
        if validation.examples:
            validation_text = f"{len(validation.examples):,} held out"
        else:
            validation_text = "too few to hold out"
        noun = "fields" if all(example.field for example in training.examples) else "images"
        print(f"{len(training.examples):,} labelled {noun} to train on, {validation_text}")


def _print_evaluation(
    phase: str,
    model_source: str,
    template: Path | None,
    training: "LabelledData",
    validation: "LabelledData",
) -> None:
    """Print a model's errors on `validation`, or on the training examples if it has none.

    `phase` is "before" or "after", and `model_source` is the model's name or path.
    """
    from recognize.pipeline.training.data.examples import group_by_page
    from recognize.pipeline.training.evaluate.evaluation import evaluate_digits, evaluate_examples
    from recognize.pipeline.training.evaluate.fields import evaluate_fields

    model = open_model(model_source)
    if validation.digits:
        print(f"Held out, {phase}: {evaluate_digits(model, validation.digits)}", flush=True)

    examples = validation.examples or training.examples
    split_name = "Held out" if validation.examples else "Trained on"
    field_examples = [example for example in examples if example.field]
    form = _load_form(template, model_source) if field_examples else None
    if form:
        evaluation = evaluate_fields(form, group_by_page(field_examples))
        print(f"{split_name}, {phase}: {evaluation}", flush=True)
        examples = [example for example in examples if not example.field]
    if examples:
        evaluation = evaluate_examples(model, examples, "auto")
        print(f"{split_name}, {phase}: {evaluation}", flush=True)
        if all(example.fits_line_layout for example in examples):
            evaluation = evaluate_examples(model, examples, "line")
            print(f"{split_name}, {phase}, with --layout line: {evaluation}", flush=True)


def _print_skipped_images(skip_messages: list[str], unused_image_count: int) -> None:
    for message in sorted(skip_messages, key=_pad_numbers):
        print(message, file=sys.stderr)
    if skip_messages:
        print(f"Left out {len(skip_messages):,} images that could not be matched with their labels")
    if unused_image_count:
        print(
            f"Left out {unused_image_count:,} images at random, "
            "because the rest reach the size limit of one training run"
        )


def _pad_numbers(text: str) -> str:
    """Return a sort key for `text` that orders "page 2" before "page 10"."""
    return re.sub("[0-9]+", lambda match: match[0].zfill(_SORT_KEY_DIGITS), text)
