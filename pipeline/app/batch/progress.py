"""A batch's progress bar and summary line. Both are written to stderr."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import monotonic

from recognize.pipeline.results import PageResult

_MIN_REFRESH_INTERVAL_SECONDS = 0.1


@dataclass
class BatchStatistics:
    """Running totals of a batch. `str()` gives the summary line."""

    page_count: int = 0
    number_count: int = 0
    review_count: int = 0  # numbers and fields that need review
    failed_count: int = 0  # pages with an error
    skipped_count: int = 0  # files in input directories that were not read
    start_time: float = field(default_factory=monotonic)

    @property
    def elapsed_seconds(self) -> float:
        return monotonic() - self.start_time

    def add_page(self, page: PageResult) -> None:
        """Add one page's result to the totals."""
        self.page_count += 1
        self.number_count += len(page.numbers)
        self.review_count += page.to_review
        if page.error is not None:
            self.failed_count += 1

    def __str__(self) -> str:
        totals = [
            _format_count(self.page_count, "page"),
            _format_count(self.number_count, "number"),
            f"{self.review_count:,} to review",
            f"{self.failed_count:,} failed",
        ]
        if self.skipped_count:
            totals.append(f"{_format_count(self.skipped_count, 'file')} skipped")
        return f"{', '.join(totals)} ({self.elapsed_seconds:.1f} s)"


@contextmanager
def show_batch_progress(
    file_count: int, statistics: BatchStatistics, *, enabled: bool
) -> Iterator[Callable[[float], None]]:
    """Yield a callback that advances a progress bar by a fraction of one of `file_count` files.

    The bar is drawn only if `enabled` is true and stderr is a terminal.
    """
    if not (enabled and sys.stderr.isatty()):
        yield lambda file_fraction: None
        return
    from rich import progress
    from rich.console import Console

    progress_bar = progress.Progress(
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TextColumn("{task.description}"),
        progress.TimeRemainingColumn(),
        "left",
        console=Console(stderr=True, soft_wrap=True),
        auto_refresh=False,  # the refresh thread would make forking a worker unsafe
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    )
    task_id = progress_bar.add_task("", total=file_count)
    last_refresh_time = 0.0

    def advance_progress(file_fraction: float) -> None:
        nonlocal last_refresh_time
        pages_per_second = statistics.page_count / statistics.elapsed_seconds
        description = f"{_format_count(statistics.page_count, 'page')}, {pages_per_second:.1f}/s,"
        progress_bar.update(task_id, advance=file_fraction, description=description)
        now = monotonic()
        if now - last_refresh_time > _MIN_REFRESH_INTERVAL_SECONDS:
            progress_bar.refresh()
            last_refresh_time = now

    with progress_bar:
        yield advance_progress


def _format_count(count: int, noun: str) -> str:
    plural_suffix = "" if count == 1 else "s"
    return f"{count:,} {noun}{plural_suffix}"
