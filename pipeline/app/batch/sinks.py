"""Destinations for a batch's results: a text stream, or a file with a journal for --resume."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Protocol, TextIO

from recognize.pipeline.app.batch import resume_checks
from recognize.pipeline.app.batch.file_io import hash_file, write_all
from recognize.pipeline.app.batch.job import Task, TaskResults
from recognize.pipeline.app.batch.journal import Journal, get_journal_path, prepare_journal
from recognize.pipeline.atomic import write_atomically
from recognize.pipeline.errors import RecognizeError
from recognize.pipeline.load.inputs import InputCollection
from recognize.pipeline.output.formats import OutputFormat, StreamFormat, encode_text


class Sink(Protocol):
    """Receives the results of a batch's tasks in input order."""

    def get_cached_results(self, task: Task) -> TaskResults | None:
        """Return the results of `task` if an earlier run stored them, else None."""

    def add_results(self, task: Task, results: TaskResults) -> None:
        """Store the results of the next task."""

    def finish(self) -> None:
        """Complete the output after the last task. It is not called if the batch is interrupted."""

    def close(self) -> None:
        """Release any open files."""


class StreamSink:
    """A `Sink` that writes and flushes each task's results to `stream`, which the caller owns."""

    def __init__(self, stream: TextIO, output_format: StreamFormat) -> None:
        self._stream = stream
        self._format = output_format
        stream.write(output_format.header)

    def get_cached_results(self, task: Task) -> None:
        return None

    def add_results(self, task: Task, results: TaskResults) -> None:
        self._stream.write(_render_results(self._format, results))
        self._stream.flush()

    def finish(self) -> None:
        pass

    def close(self) -> None:
        pass


class FileSink:
    """A `Sink` that writes the file at `path`, and its journal.

    Results go to the journal first, so the output never holds a page that the journal lacks.
    A resumed run rewrites the output from the start, with the journal as a cache. A truncated
    last line therefore needs no repair, and new input files appear in their sorted position.

    To resume, `settings` must equal the journal's, and `inputs` must include its files.
    """

    def __init__(
        self,
        path: Path,
        output_format: OutputFormat,
        settings: Mapping[str, object],
        inputs: InputCollection,
        *,
        overwrite: bool = False,
        resume: bool = False,
    ) -> None:
        self._path = path
        self._format = output_format
        settings = {**settings, "format": output_format.name}
        with self._wrap_write_errors():
            prepare_journal(path)
        journal_path = get_journal_path(path)
        if not (overwrite or journal_path.exists()):
            # Checked before the journal is opened, so that a refusal creates no file.
            resume_checks.check_output_absent(path, resume=resume)

        with self._wrap_write_errors(), ExitStack() as open_files:
            self._journal = open_files.enter_context(closing(Journal(journal_path)))
            if resume or not overwrite:
                self._journal.load_index()
            is_resuming = resume and self._journal.settings is not None
            if is_resuming:
                resume_checks.check_same_job(path, self._journal, settings, inputs)
                if not overwrite:
                    resume_checks.check_output_unmodified(path, output_format, self._journal)
            elif not overwrite:
                resume_checks.check_no_unfinished_run(path, output_format, self._journal)
                resume_checks.check_output_absent(path, resume=resume)

            if isinstance(output_format, StreamFormat):
                self._file = open_files.enter_context(path.open("wb", buffering=0))
            elif not is_resuming:
                # If this run is interrupted, the old file must not be mistaken for its output.
                path.resolve().unlink(missing_ok=True)
            if not is_resuming:
                self._journal.restart(settings)
            self._journal.begin_run()
            if isinstance(output_format, StreamFormat):
                write_all(self._file, encode_text(output_format.header))
            self._open_files = open_files.pop_all()

    def get_cached_results(self, task: Task) -> TaskResults | None:
        return self._journal.get_cached_results(task)

    def add_results(self, task: Task, results: TaskResults) -> None:
        with self._wrap_write_errors():
            self._journal.add_results(task, results)
            if isinstance(self._format, StreamFormat):
                text = _render_results(self._format, results)
                write_all(self._file, encode_text(text))

    def finish(self) -> None:
        with self._wrap_write_errors():
            if isinstance(self._format, StreamFormat):
                self._journal.finish_run(hash_file(self._path))
                return
            with write_atomically(self._path) as temporary_path:
                self._format.write(self._journal.read_last_run(), temporary_path)
                self._journal.finish_run(hash_file(temporary_path))

    def close(self) -> None:
        self._open_files.close()

    @contextmanager
    def _wrap_write_errors(self) -> Iterator[None]:
        """Convert an OSError into a RecognizeError that names the output."""
        try:
            yield
        except OSError as error:
            cause = str(error.strerror or error).lower()
            raise RecognizeError(f"cannot write {self._path}: {cause}") from error


def _render_results(output_format: StreamFormat, results: TaskResults) -> str:
    return "".join(output_format.render_page(page) for page in results)
