"""A pool of local worker processes, in which the death of a worker fails only its current task.

Existing pools lack that property. When a worker dies, `multiprocessing.Pool` hangs, the pools of
`concurrent.futures` and loky fail every pending task, and pebble's breaks if the worker was idle.
"""

import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from multiprocessing.connection import wait
from typing import Any, Generic, TypeVar

import cv2

from recognize.pipeline.errors import RecognizeError

TaskT = TypeVar("TaskT")
ResultT = TypeVar("ResultT")

# A forked worker shares the loaded model and starts immediately. Forking is safe only while the
# parent process has no other threads.
_START_METHOD = "fork" if sys.platform == "linux" else "spawn"
# On Windows, `wait` accepts a limited number of pipes.
_MAX_WORKERS = 61 if sys.platform == "win32" else sys.maxsize


class WorkerDiedError(RecognizeError):
    """A worker process exited during a task. A negative `exit_code` is a signal's number."""

    def __init__(self, exit_code: int) -> None:
        if exit_code < 0:
            self.exit_description = f"signal {-exit_code}"
        else:
            self.exit_description = f"exit status {exit_code}"
        super().__init__(f"a worker died ({self.exit_description})")


class WorkerPool(Generic[TaskT, ResultT]):
    """Calls `function` on tasks in up to `worker_count` processes, by default one per core.

    The function, the tasks and the results must be picklable. Workers start on demand, and run
    until `close` is called.
    """

    def __init__(
        self, function: Callable[[TaskT], ResultT], worker_count: int | None = None
    ) -> None:
        cv2.setNumThreads(1)  # OpenCV's thread pool does not survive a fork
        self.worker_count = min(worker_count or _count_available_cores(), _MAX_WORKERS)
        self._function = function
        self._idle_workers: list[_Worker] = []
        # Maps a pipe, whose type depends on the platform, to its worker and its task's key.
        self._running_tasks: dict[Any, tuple[_Worker, Hashable]] = {}

    def submit(self, key: Hashable, task: TaskT) -> None:
        """Start `task`, which `collect` will identify by `key`.

        The caller must keep at most `worker_count` tasks running.
        """
        worker = self._acquire_worker()
        self._running_tasks[worker.pipe] = worker, key
        with suppress(OSError):  # the worker has died, which `collect` reports
            worker.pipe.send(task)

    def collect(self) -> list[tuple[Any, ResultT | Exception]]:
        """Block until at least one task ends. Return (key, result or exception) for each."""
        completed = []
        for pipe in wait(self._running_tasks):
            worker, key = self._running_tasks[pipe]
            try:
                result = worker.pipe.recv()
            except (EOFError, OSError):
                result = WorkerDiedError(exit_code=worker.terminate())
            else:
                self._idle_workers.append(worker)
            completed.append((key, result))
            del self._running_tasks[pipe]
        return completed

    def map(self, tasks: Iterable[TaskT]) -> Iterator[ResultT]:
        """Yield the results in the order of `tasks`. Raise the first exception in that order."""
        indexed_tasks = enumerate(tasks)
        buffered_results: dict[int, ResultT | Exception] = {}
        next_index = 0
        while True:
            free_worker_count = self.worker_count - len(self._running_tasks)
            for index, task in islice(indexed_tasks, free_worker_count):
                self.submit(index, task)
            while next_index in buffered_results:
                result = buffered_results.pop(next_index)
                if isinstance(result, Exception):
                    raise result
                yield result
                next_index += 1
            if not self._running_tasks:
                return
            buffered_results.update(self.collect())

    def close(self) -> None:
        """Terminate every worker, including those with a running task."""
        for worker in self._idle_workers:
            worker.terminate()
        for worker, _ in self._running_tasks.values():
            worker.terminate()

    def _acquire_worker(self) -> "_Worker":
        """Return an idle worker that is still alive, or start a new one."""
        while self._idle_workers:
            worker = self._idle_workers.pop()
            if worker.process.is_alive():
                return worker
            worker.terminate()
        return _Worker(self._function)


class _Worker:
    """A child process, and the parent's end of the pipe that carries its tasks and results."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        context: Any = multiprocessing.get_context(_START_METHOD)
        self.pipe, child_pipe = context.Pipe()
        self.process = context.Process(
            target=_run_worker_loop, args=(function, child_pipe), daemon=True
        )
        self.process.start()
        child_pipe.close()  # otherwise the child's death would not raise EOFError in the parent

    def terminate(self) -> int:
        """Kill the process if it is alive, and return its exit code."""
        self.process.kill()
        self.process.join()
        self.pipe.close()
        return int(self.process.exitcode)


def _run_worker_loop(function: Callable[[Any], Any], pipe: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    cv2.setNumThreads(1)  # a spawned worker does not inherit the parent's setting
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with suppress(EOFError, OSError):
        while True:
            pipe.send(_run_task(function, pipe.recv()))


def _run_task(function: Callable[[TaskT], ResultT], task: TaskT) -> ResultT | Exception:
    try:
        return function(task)
    except Exception as error:
        error.add_note(f"In a worker:\n{traceback.format_exc()}")  # pickling drops the traceback
        return error


def _exit_with_parent() -> None:
    """Block until the parent process exits, then exit, so that a killed parent leaves no orphan."""
    parent = multiprocessing.parent_process()
    if parent:
        parent.join()
        os._exit(1)


def _count_available_cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
