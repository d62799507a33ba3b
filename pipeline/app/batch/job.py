"""The unit of work of a batch: a `Task` names a file or a page, and a `Job` reads it.

A failure becomes a `PageResult` with `error` set, so that one bad page does not stop the batch.
"""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace

from recognize.pipeline.errors import InputError, RecognizeError
from recognize.pipeline.load import FileLoader, formats
from recognize.pipeline.load.digest import compute_digest
from recognize.pipeline.load.document import Document
from recognize.pipeline.load.inputs import InputFile
from recognize.pipeline.results import PageResult
from recognize.pipeline.stages import Loader
from recognize.pipeline.validation import load_validated_pages
from recognize.pipeline.values import Page

TaskResults = list[PageResult]  # one per page of the task, and never empty


@dataclass(frozen=True)
class Task:
    """One page of an input file, or all of its pages."""

    input_file: InputFile
    page_number: int | None = None  # from 1; None for all pages
    file_fraction: float = 1.0  # the fraction of the file that it covers, for the progress bar


@dataclass(frozen=True)
class Job:
    """How to load and read pages. It is pickled for remote workers, so it is self-contained."""

    custom_loader: Loader | None  # None for the default loader, which has random access to pages
    read_page: Callable[[Page], PageResult]
    model_name: str
    settings: Mapping[str, object] = field(default_factory=dict)  # JSON; --resume compares them

    def generate_tasks(self, input_files: Iterable[InputFile]) -> Iterator[Task]:
        """Hash each file, and yield a task per page, so that one PDF uses every worker.

        A custom loader yields pages sequentially, so with one there is a single task per file.
        """
        for unhashed_file in input_files:
            input_file = replace(unhashed_file, digest=compute_digest(unhashed_file.source))
            page_count = 1 if self.custom_loader else _count_pages(input_file)
            if page_count > 1:
                for page_number in range(1, page_count + 1):
                    yield Task(input_file, page_number, file_fraction=1 / page_count)
            else:
                yield Task(input_file)

    def run(self, task: Task) -> TaskResults:
        """Return a result per page of `task`. If loading fails, the last result has the error."""
        if task.input_file.error:
            return [self.build_error_result(task, task.input_file.error)]
        results: TaskResults = []
        try:
            for page in self._load_pages(task):
                digest = self._select_digest(task, page)
                named_page = replace(page, file=task.input_file.name, digest=digest)
                result = self._try_read_page(named_page)
                results.append(replace(result, digest=digest))
        except RecognizeError as error:
            error_result = self.build_error_result(task, _format_cause(error))
            failed_page_number = task.page_number or len(results) + 1
            results.append(replace(error_result, page=failed_page_number))
        return results or [self.build_error_result(task, "the loader gave no page")]

    def build_error_result(self, task: Task, cause: str) -> PageResult:
        """Return a result of size 0 × 0 for the first page of `task`, with `cause` as its error."""
        return PageResult(
            file=task.input_file.name,
            page=task.page_number or 1,
            width=0,
            height=0,
            error=cause,
            model=self.model_name,
            digest=task.input_file.digest,
        )

    def _load_pages(self, task: Task) -> Iterable[Page]:
        if task.page_number is None:
            loader = self.custom_loader or FileLoader()
            return load_validated_pages(loader, task.input_file.source)
        document = _DOCUMENT_CACHE.open_document(task.input_file)
        return [document.load_page(task.page_number)]

    def _select_digest(self, task: Task, page: Page) -> str | None:
        if self.custom_loader:
            return task.input_file.digest or page.digest
        # The default loader hashes the stream that it decodes, so its digest is correct even if
        # the file was replaced after the task was created.
        return page.digest

    def _try_read_page(self, page: Page) -> PageResult:
        try:
            return self.read_page(page)
        except Exception as error:
            return PageResult(
                file=page.file,
                page=page.number,
                width=page.width,
                height=page.height,
                error=_format_cause(error),
                model=self.model_name,
            )


class _DocumentCache(threading.local):
    """Keeps each thread's most recent document open.

    Reopening a document for each page would take time quadratic in its page count.
    """

    input_file: InputFile | None = None
    document: Document

    def open_document(self, input_file: InputFile) -> Document:
        if input_file != self.input_file:
            if self.input_file:
                self.input_file = None  # the cache stays empty if the next file fails to open
                self.document.close()
            self.document = Document(input_file.source)
            self.input_file = input_file
        return self.document


_DOCUMENT_CACHE = _DocumentCache()


def _count_pages(input_file: InputFile) -> int:
    if input_file.error or not formats.is_multipage_format(input_file.read_header()):
        return 1
    try:
        with closing(Document(input_file.source)) as document:
            return document.page_count
    except InputError:
        return 1  # the worker gets the same error, and records it


def _format_cause(error: Exception) -> str:
    """Return the text for `PageResult.error`, which omits the file's name."""
    if isinstance(error, InputError):
        return error.cause
    if isinstance(error, RecognizeError):
        return str(error)
    return f"{type(error).__name__}: {error}"
