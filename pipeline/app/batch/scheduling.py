"""Submit tasks to an executor, and yield their results in input order."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

from recognize.pipeline.app.batch.job import Job, Task, TaskResults

# Results that complete early are buffered behind a slow task. This limit, per unit of the
# executor's capacity, keeps memory use independent of the batch's size.
_MAX_QUEUED_TASKS_PER_WORKER = 32

WORKER_DIED_MESSAGE = "the worker died while reading this page"


@dataclass(eq=False)  # hashed by identity, so that executors can use it as a key
class TaskHandle:
    """A task, and its results once it has completed."""

    task: Task
    results: TaskResults | None = None


class TaskExecutor(Protocol):
    """Runs tasks, which may complete in any order."""

    @property
    def capacity(self) -> int:
        """The maximum number of tasks that are submitted and not yet collected."""

    def submit(self, handle: TaskHandle) -> None:
        """Schedule `handle.task`."""

    def collect(self) -> int:
        """Block until some tasks complete, set their handles' `results`, and return their count."""

    def close(self) -> None:
        """Release the workers."""


class InlineExecutor:
    """A `TaskExecutor` in the calling process. For one task, it is faster than a worker."""

    capacity = 1

    def __init__(self, job: Job) -> None:
        self._job = job

    def submit(self, handle: TaskHandle) -> None:
        self._handle = handle

    def collect(self) -> int:
        self._handle.results = self._job.run(self._handle.task)
        return 1

    def close(self) -> None:
        pass


def execute_in_order(
    tasks: Iterator[Task],
    executor: TaskExecutor,
    get_cached_results: Callable[[Task], TaskResults | None],
) -> Iterator[tuple[Task, TaskResults]]:
    """Yield (task, results) in the order of `tasks`.

    A task is submitted to `executor` only if `get_cached_results` returns None for it.
    """
    queue: deque[TaskHandle] = deque()
    running_count = 0
    while True:
        capacity = executor.capacity
        max_queue_length = _MAX_QUEUED_TASKS_PER_WORKER * capacity
        while running_count < capacity and len(queue) < max_queue_length:
            task = next(tasks, None)
            if task is None:
                break
            handle = TaskHandle(task, get_cached_results(task))
            queue.append(handle)
            if handle.results is None:
                executor.submit(handle)
                running_count += 1

        if not queue:
            return
        oldest_handle = queue[0]
        if oldest_handle.results is None:
            running_count -= executor.collect()
        else:
            yield oldest_handle.task, oldest_handle.results
            queue.popleft()
