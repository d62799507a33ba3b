"""An append-only log of a batch's results, beside the output, so --resume works for any format.

The file is JSON Lines, with these entries:

    {"journal": 1, "settings": {...}}    first: the format's version, and the job's settings
    {"run": true}                        a run begins, and rewrites its output from the start
    {"task": KEY, "pages": [RECORD...]}  the results of the run's next task
    {"task": KEY}                        the same, reused from an earlier run
    {"finished": SHA256}                 the run ended, with an output of that digest

KEY is the file's name, the digest of its bytes, and the page number. Release 0.2.0 stored the size
and modification time instead of the digest, so none of its keys match and its pages are read again.
"""

import json
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from time import monotonic
from typing import Any

from recognize.pipeline.app.batch.file_io import try_lock, write_all
from recognize.pipeline.app.batch.job import Task, TaskResults
from recognize.pipeline.errors import InputError, UsageError
from recognize.pipeline.output.records import Record, from_record, to_record
from recognize.pipeline.results import PageResult

VERSION = 1
_SYNC_INTERVAL_SECONDS = 1.0  # between calls of fsync; bounds the work lost in a power failure
_FILE_SIGNATURE = b'{"journal": '
_FINISHED_ENTRY_PATTERN = re.compile(rb'\n{"finished": "\w+"}\n$')
_MAX_FINISHED_ENTRY_BYTES = 200

TaskKey = tuple[str, str | None, int | None]  # file name, digest, page number


def get_journal_path(output_path: Path) -> Path:
    """Return the journal's path. It is not hidden, because it holds a copy of the results."""
    # A symbolic link and its target use one journal, and therefore one lock.
    target_path = output_path.resolve() if output_path.is_symlink() else output_path
    return target_path.with_name(f"{target_path.name}.journal")


def find_journal(output_path: Path) -> Path:
    """Return `get_journal_path(output_path)`, unless only release 0.2.0's hidden journal exists."""
    visible_path = get_journal_path(output_path)
    hidden_path = output_path.with_name(f".{output_path.name}.journal")
    if hidden_path.is_file() and not visible_path.exists():
        return hidden_path
    return visible_path


def check_not_in_use(output_path: Path) -> None:
    """Raise UsageError if a running batch writes `output_path`, which need not exist yet."""
    journal_path = find_journal(output_path)
    if journal_path.is_file():
        with journal_path.open("rb") as file:
            if not try_lock(file, exclusive=False):
                raise UsageError(f"another run is writing {output_path}")


def prepare_journal(output_path: Path) -> None:
    """Make a hidden journal visible. Raise UsageError if another kind of file has its name."""
    check_not_in_use(output_path)
    journal_path = get_journal_path(output_path)
    existing_path = find_journal(output_path)
    if existing_path != journal_path:
        existing_path.rename(journal_path)
    elif journal_path.is_file():
        with journal_path.open("rb") as file:
            first_bytes = file.read(len(_FILE_SIGNATURE))
        if not _FILE_SIGNATURE.startswith(first_bytes):  # a journal may be empty or truncated
            raise UsageError(
                f"{journal_path} is not a journal: move it, or choose another --output"
            )


def require_finished_run(output_path: Path) -> None:
    """Raise InputError if `output_path` has a journal whose last run did not finish.

    The output of an interrupted run is a valid file, so only the journal shows that it is partial.
    """
    journal_path = find_journal(output_path)
    if not (output_path.exists() and journal_path.is_file()):
        return
    tail_offset = max(journal_path.stat().st_size - _MAX_FINISHED_ENTRY_BYTES, 0)
    with journal_path.open("rb") as file:
        file.seek(tail_offset)
        tail = file.read()
    if not _FINISHED_ENTRY_PATTERN.search(tail):
        raise InputError(
            str(output_path),
            f"the run that wrote it has not finished ({journal_path.name}): "
            "add --resume to its command, or copy the file to use the pages read so far",
        )


class Journal:
    """An open journal, locked exclusively until `close`, and an in-memory index of its entries."""

    def __init__(self, path: Path) -> None:
        self.path = path
        # Unbuffered, so that a kill loses no entry, and `close` does not repeat a failed write.
        self._file = path.open("a+b", buffering=0)
        self._last_sync_time = monotonic()
        self._reset_index()
        if not try_lock(self._file, exclusive=True):
            self.close()
            raise UsageError(f"another run is using {path}")

    def load_index(self) -> None:
        """Index earlier runs' entries. A truncated or corrupt entry's task will be run again."""
        for offset, line in self._read_lines():
            if not line.endswith(b"\n"):
                self._file.truncate(offset)
                break
            try:
                entry = json.loads(line)
                for record in entry.get("pages", ()):
                    from_record(record)  # raises if the record is invalid
                self._index_entry(entry, offset)
            except (AttributeError, KeyError, TypeError, ValueError):
                self.is_corrupt = True

    def restart(self, settings: Mapping[str, object]) -> None:
        """Delete every entry, and write the header for a job with `settings`."""
        self._file.truncate(0)
        self._reset_index()
        self._append_entry({"journal": VERSION, "settings": settings})

    def begin_run(self) -> None:
        """Record the start of a run. Results of earlier runs stay reusable."""
        self._append_entry({"run": True})

    def get_completed_files(self) -> set[str]:
        """Return the names of the input files that have reusable results."""
        return {file_name for file_name, _, _ in self._reusable_offsets}

    def get_cached_results(self, task: Task) -> TaskResults | None:
        """Return the stored results of `task`, or None if it has not completed without error."""
        offset = self._reusable_offsets.get(_build_task_key(task))
        if offset is None:
            return None
        return [from_record(record) for record in self._read_records(offset)]

    def add_results(self, task: Task, results: TaskResults) -> None:
        """Append the results of `task`, or only its key if they are already stored."""
        key = _build_task_key(task)
        entry: dict[str, Any] = {"task": key}
        if key not in self._reusable_offsets:
            entry["pages"] = [to_record(page) for page in results]
        self._append_entry(entry)

    def finish_run(self, output_digest: str) -> None:
        """Record the end of the run with the SHA-256 digest of its output, and sync to disk."""
        self._append_entry({"finished": output_digest})
        os.fsync(self._file.fileno())

    def read_last_run(self) -> Iterator[PageResult]:
        """Yield the last run's results in input order."""
        return map(from_record, self.read_last_records())

    def read_last_records(self) -> Iterator[Record]:
        """Yield the last run's records as stored, without the keys of any later release."""
        for offset in self._last_run_offsets:
            yield from self._read_records(offset)

    def close(self) -> None:
        """Close the file, which releases the lock."""
        self._file.close()

    def _reset_index(self) -> None:
        self.settings: dict[str, object] | None = None  # None if there is no header
        self.is_finished = False
        self.is_corrupt = False
        self.output_digests: set[str] = set()  # of every finished run
        # The index holds the entries' byte offsets and not their records, to limit memory use.
        self._reusable_offsets: dict[TaskKey, int] = {}
        self._last_run_offsets: list[int] = []

    def _index_entry(self, entry: dict[str, Any], offset: int) -> None:
        match entry:
            case {"journal": version} if version > VERSION:
                raise UsageError(f"{self.path} has version {version}: it needs a newer recognize")
            case {"settings": dict(settings)}:
                self.settings = settings
            case {"run": _}:
                self.is_finished = False
                self._last_run_offsets = []
            case {"task": [file_name, digest, page_number], "pages": [_, *_] as records}:
                self._last_run_offsets.append(offset)
                # A failed task is retried, because its cause may be transient or since fixed.
                if not any(record["error"] for record in records):
                    self._reusable_offsets[file_name, digest, page_number] = offset
            case {"task": [file_name, digest, page_number]} if len(entry) == 1:
                reused_offset = self._reusable_offsets[file_name, digest, page_number]
                self._last_run_offsets.append(reused_offset)
            case {"finished": output_digest}:
                self.is_finished = True
                self.output_digests.add(output_digest)
            case _:
                raise ValueError(f"invalid journal entry at byte offset {offset}")

    def _append_entry(self, entry: dict[str, Any]) -> None:
        offset = self._file.seek(0, os.SEEK_END)
        write_all(self._file, json.dumps(entry).encode() + b"\n")
        self._index_entry(entry, offset)
        if monotonic() - self._last_sync_time > _SYNC_INTERVAL_SECONDS:
            os.fsync(self._file.fileno())
            self._last_sync_time = monotonic()

    def _read_records(self, offset: int) -> list[Record]:
        _, line = next(self._read_lines(offset))
        return list(json.loads(line)["pages"])

    def _read_lines(self, offset: int = 0) -> Iterator[tuple[int, bytes]]:
        """Yield (byte offset, line) for each line from `offset` on."""
        # Reuse the descriptor: closing any other descriptor of this file would release the lock.
        with open(self._file.fileno(), "rb", closefd=False) as reader:
            reader.seek(offset)
            for line in reader:
                yield offset, line
                offset += len(line)


def _build_task_key(task: Task) -> TaskKey:
    return task.input_file.name, task.input_file.digest, task.page_number
