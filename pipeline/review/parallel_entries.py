"""Build page entries in a process pool, because reloading the scans dominates the run time."""

import sys
from collections.abc import Iterable, Sequence
from contextlib import closing
from itertools import groupby

from recognize.pipeline.pool import WorkerPool
from recognize.pipeline.review.page_entries import PageEntry, build_file_entries
from recognize.pipeline.review.selection import PageSelection

_MAX_PAGES_PER_TASK = 16  # so that the pages of one long PDF are distributed among the workers


def build_all_entries(selections: Sequence[PageSelection]) -> list[PageEntry]:
    """Return one entry for each selection, in the same order."""
    tasks = _split_into_tasks(selections)
    if len(selections) <= _MAX_PAGES_PER_TASK:  # too little work to justify starting workers
        return [entry for task in tasks for entry in build_file_entries(task)]
    with closing(WorkerPool(build_file_entries)) as pool:
        task_results = _track_progress(pool.map(tasks), task_count=len(tasks))
        return [entry for entries in task_results for entry in entries]


def _split_into_tasks(selections: Sequence[PageSelection]) -> list[list[PageSelection]]:
    """Return runs of consecutive selections that belong to the same file."""
    tasks = []
    for _, group in groupby(selections, key=lambda selection: selection.path):
        file_selections = list(group)
        for start in range(0, len(file_selections), _MAX_PAGES_PER_TASK):
            tasks.append(file_selections[start : start + _MAX_PAGES_PER_TASK])
    return tasks


def _track_progress(
    task_results: Iterable[list[PageEntry]], task_count: int
) -> Iterable[list[PageEntry]]:
    """Wrap `task_results` in a progress bar if stderr is a terminal."""
    if not sys.stderr.isatty():
        return task_results
    from rich.console import Console
    from rich.progress import track

    return track(
        task_results,
        description="cropping",
        total=task_count,
        auto_refresh=False,  # a refresh thread would make forking a worker unsafe
        console=Console(stderr=True),
        transient=True,
    )
