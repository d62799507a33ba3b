"""The DATA argument of `train` and `evaluate`: labelled scans, corrections or single digits."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from recognize.pipeline.errors import UsageError

if TYPE_CHECKING:
    from recognize.pipeline.documents.forms.reader import Form
    from recognize.pipeline.training.data.datasets import DigitSet
    from recognize.pipeline.training.data.examples import Example, ExampleSet

DataArgument = Annotated[
    list[Path],
    typer.Argument(
        metavar="DATA...",
        help="Corrections files, or directories with a truth.csv; or single digits: IDX files, "
        ".npz files, or directories with one subdirectory per digit.",
    ),
]


def load_datasets(paths: list[Path], form: "Form | None" = None) -> "list[DigitSet | ExampleSet]":
    """Return a dataset for each of `paths`, and print its warnings to stderr.

    The two files of an IDX pair give one dataset. With a `form`, some dataset must label a field.
    """
    from recognize.pipeline.training.data.datasets import deduplicate_paths, load_digits
    from recognize.pipeline.training.data.examples import is_example_source, load_examples

    datasets: list[DigitSet | ExampleSet] = []
    has_fields = False
    for path in deduplicate_paths(_expand_paths(paths)):
        if is_example_source(path):
            example_set = load_examples(path, form)
            datasets.append(example_set)
            if list_field_examples(example_set):
                has_fields = True
            for warning in example_set.warnings:
                print(warning, file=sys.stderr)
        else:
            digit_set = load_digits(path)
            datasets.append(digit_set)
            if digit_set.skipped_count:
                warning = f"left out {digit_set.skipped_count:,} images whose label is not a digit"
                print(f"{digit_set.name}: {warning}", file=sys.stderr)
    if form and not has_fields:
        raise UsageError(
            "--template needs a truth.csv with a column field, or a form's corrections"
        )
    return datasets


def list_field_examples(example_set: "ExampleSet") -> "list[Example]":
    """Return the examples that label a form's field, with or without a known location."""
    examples = (*example_set.examples, *example_set.unlocated_fields)
    return [example for example in examples if example.field]


def list_data_files(paths: list[Path], datasets: "list[DigitSet | ExampleSet]") -> Iterator[Path]:
    """Yield every file that `load_datasets(paths)` read to return `datasets`."""
    from recognize.pipeline.training.data import truth_csv
    from recognize.pipeline.training.data.datasets import list_digit_files
    from recognize.pipeline.training.data.examples import ExampleSet, is_example_source

    for path in _expand_paths(paths):
        if not is_example_source(path):
            yield from list_digit_files(path)
        elif path.is_dir():
            yield path / truth_csv.TRUTH_FILE_NAME
        else:
            yield path
    for dataset in datasets:
        if isinstance(dataset, ExampleSet):
            for example in (*dataset.examples, *dataset.unlocated_fields):
                yield example.path


def _expand_paths(paths: list[Path]) -> list[Path]:
    from recognize.pipeline.load.inputs import expand_globs

    patterns = [str(path) for path in paths]
    return [Path(name) for name in expand_globs(patterns)]
