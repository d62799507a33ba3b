"""Progress reporting on stderr for commands with several named steps."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

ProgressCallback = Callable[[str, float], None]  # the step's name, and its completed fraction

_MIN_REFRESH_FRACTION = 0.005  # the change in the completed fraction that redraws the bar


@contextmanager
def show_step_progress() -> Iterator[ProgressCallback]:
    """Yield a callback that updates a bar on a terminal, and otherwise prints each step's name."""
    from rich import progress
    from rich.console import Console

    is_terminal = sys.stderr.isatty()
    progress_bar = progress.Progress(
        console=Console(stderr=True),
        auto_refresh=False,  # the refresh thread would make forking a worker unsafe
        transient=True,
        redirect_stdout=False,
    )
    task_id = progress_bar.add_task("preparing", total=None)
    current_step = ""
    displayed_fraction = 0.0

    def report_progress(step: str, completed_fraction: float) -> None:
        nonlocal current_step, displayed_fraction
        if step != current_step:
            current_step = step
            progress_bar.reset(task_id, total=1, description=step)
            if not is_terminal:
                print(step, file=sys.stderr)
        if abs(completed_fraction - displayed_fraction) >= _MIN_REFRESH_FRACTION:
            progress_bar.update(task_id, completed=completed_fraction, refresh=True)
            displayed_fraction = completed_fraction

    with progress_bar if is_terminal else nullcontext():
        yield report_progress
