"""Checks that a run mixes no results of different jobs, and destroys no existing output.

Each takes the output's path, and raises UsageError if the run must not start.
"""

import json
from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path

from recognize.pipeline.app.batch.file_io import hash_file
from recognize.pipeline.app.batch.journal import Journal, get_journal_path
from recognize.pipeline.errors import UsageError
from recognize.pipeline.load.inputs import InputCollection
from recognize.pipeline.output.formats import OutputFormat, WholeFileFormat, encode_text


def check_output_absent(path: Path, *, resume: bool) -> None:
    """Refuse an existing output. With `resume`, the message adds that it has no journal."""
    if path.exists():
        detail = f", and has no journal ({get_journal_path(path).name})" if resume else ""
        raise UsageError(f"{path} exists{detail}: add --overwrite to replace it")


def check_no_unfinished_run(path: Path, output_format: OutputFormat, journal: Journal) -> None:
    """Refuse to discard the results of an interrupted run."""
    was_interrupted = journal.settings is not None and not journal.is_finished
    # A missing output was deleted by the user, unless its format is written only at the end.
    was_deleted = not path.exists() and not isinstance(output_format, WholeFileFormat)
    if was_interrupted and not was_deleted:
        raise UsageError(
            f"{path} is unfinished: add --resume to continue, or --overwrite to start again"
        )


def check_same_job(
    path: Path, journal: Journal, settings: Mapping[str, object], inputs: InputCollection
) -> None:
    """Refuse to resume if `settings` differ from the journal's, or `inputs` lack a file of it."""
    stored_settings = journal.settings or {}
    differences = []
    for name in {**stored_settings, **settings}:
        old_value = stored_settings.get(name)
        new_value = settings.get(name)
        if new_value != old_value:
            differences.append(
                f"{name} was {old_value or 'not set'} and is now {new_value or 'not set'}"
            )
    input_names = {input_file.name for input_file in inputs.files}
    missing_names = journal.get_completed_files() - input_names
    if missing_names:
        differences.append(
            f"it holds results for {min(missing_names)}, which is not among the inputs"
        )
    if differences:
        raise UsageError(f"cannot resume {path}: {'; '.join(differences)}")


def check_output_unmodified(path: Path, output_format: OutputFormat, journal: Journal) -> None:
    """Refuse to resume if the output was edited, because resuming rewrites it."""
    if not path.exists() or _matches_journal(path, output_format, journal):
        return
    if journal.is_corrupt:
        cause = "its journal is damaged, and cannot show that it was not changed"
    else:
        cause = "it was changed after it was written"
    raise UsageError(
        f"cannot resume {path}: {cause}. Move it away, or add --overwrite to lose any changes"
    )


def _matches_journal(path: Path, output_format: OutputFormat, journal: Journal) -> bool:
    """Return whether the file is a finished run's output, or a prefix of the last run's."""
    if hash_file(path) in journal.output_digests:
        return True
    if isinstance(output_format, WholeFileFormat):
        return False

    page_texts: Iterator[str]
    if output_format.name == "jsonl":  # rendering would add keys that an older release lacked
        page_texts = (json.dumps(record) + "\n" for record in journal.read_last_records())
    else:
        page_texts = map(output_format.render_page, journal.read_last_run())
    with path.open("rb") as file:
        for text in chain([output_format.header], page_texts):
            expected_bytes = encode_text(text)
            actual_bytes = file.read(len(expected_bytes))
            if not expected_bytes.startswith(actual_bytes):
                return False
        has_trailing_bytes = bool(file.read(1))
    return not has_trailing_bytes
