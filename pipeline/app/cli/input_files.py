"""List the files that a command's arguments refer to, for `check_not_inputs`."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from recognize.models.store import WEIGHTS_DIRECTORY
from recognize.pipeline.app.batch.journal import find_journal
from recognize.pipeline.documents.forms.reader import Form
from recognize.pipeline.output.records import read_results


def list_option_files(
    model: str,
    template: Path | None,
    form: Form | None,
    values: Path | None = None,
    stages: Sequence[str] | None = None,
) -> Iterator[Path]:
    """Yield the files of --model, --template, --values and --stage, and those of the template."""
    yield Path(model)
    yield from WEIGHTS_DIRECTORY.iterdir()
    yield from (path for path in (template, values) if path)
    for stage in stages or ():
        _, _, object_name = stage.partition("=")
        module_name, _, _ = object_name.partition(":")
        module_file = getattr(sys.modules.get(module_name), "__file__", None)
        if module_file:
            yield Path(module_file)
    if form is None:
        return
    if form.template.reference:
        yield Path(form.template.reference.file)
    for field in form.template.fields:
        value_list = field.constraint.values
        if value_list and value_list.file:
            yield Path(value_list.file)


def list_result_files(results_path: Path, directories: Iterable[Path]) -> Iterator[Path]:
    """Yield `results_path`, its journal, and the scans and values files that it names.

    Each name is joined to every one of `directories`, so a yielded path need not exist.
    """
    yield results_path
    yield find_journal(results_path)
    file_names = set()
    for page in read_results(results_path):
        file_names.add(page.file)
        for field_detail in page.field_details:
            if isinstance(field_detail.values, str):
                file_names.add(field_detail.values)
    for directory in directories:
        for file_name in file_names:
            yield directory / file_name
