"""The executor for a Dask cluster.

The job and the bytes of each input file are sent to the workers, so they need no shared disk.
"""

import pickle
import warnings
from concurrent.futures import CancelledError
from dataclasses import replace
from pathlib import Path
from time import monotonic
from typing import Any

from recognize.pipeline.app.batch.job import Job, Task, TaskResults
from recognize.pipeline.app.batch.scheduling import WORKER_DIED_MESSAGE, TaskHandle
from recognize.pipeline.errors import RecognizeError, UsageError
from recognize.pipeline.load.inputs import InputFile

try:
    from distributed import Client, Future, KilledWorker, as_completed
except ImportError:
    raise UsageError("--scheduler needs the `cluster` extra: pip install distributed") from None

_CONNECT_TIMEOUT_SECONDS = 10
_THREAD_COUNT_REFRESH_SECONDS = 5  # workers may join or leave during a run
_TASKS_PER_THREAD = 4  # queued tasks hide the network latency


class DaskExecutor:
    """A `TaskExecutor` that runs the tasks of `job` through the Dask scheduler at `address`.

    `max_running_tasks` fixes the capacity, which otherwise follows the cluster's thread count.
    """

    def __init__(self, job: Job, address: str, max_running_tasks: int | None = None) -> None:
        self._job = job
        self._address = address
        self._max_running_tasks = max_running_tasks
        try:
            self._client = Client(address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise UsageError(f"no Dask scheduler answers at {address}: {error}") from error
        self._job_future = self._upload_value(job)
        self._last_upload: tuple[InputFile, Future[Any]] | None = None
        self._handles: dict[Future[Any], TaskHandle] = {}
        self._completed_futures = as_completed(loop=self._client.loop)
        self._refresh_thread_count()

    @property
    def capacity(self) -> int:
        is_stale = monotonic() - self._last_refresh_time > _THREAD_COUNT_REFRESH_SECONDS
        if is_stale and self._client.status == "running":
            self._refresh_thread_count()
        return self._max_running_tasks or _TASKS_PER_THREAD * max(self.thread_count, 1)

    def submit(self, handle: TaskHandle) -> None:
        input_future = self._upload_input_file(handle.task.input_file)
        future = self._client.submit(
            _run_remote_task, self._job_future, input_future, handle.task.page_number, pure=False
        )
        self._handles[future] = handle
        self._completed_futures.add(future)

    def collect(self) -> int:
        futures = self._completed_futures.next_batch()
        for future in futures:
            handle = self._handles.pop(future)
            try:
                handle.results = future.result()
            except KilledWorker:  # Dask has already retried the task on several workers
                handle.results = [self._job.build_error_result(handle.task, WORKER_DIED_MESSAGE)]
            except (Exception, CancelledError) as error:  # `Job.run` itself does not raise
                raise RecognizeError(f"the cluster at {self._address} failed: {error}") from error
        return len(futures)

    def close(self) -> None:
        self._client.close()

    def _refresh_thread_count(self) -> None:
        self.thread_count = sum(self._client.nthreads().values())
        self._last_refresh_time = monotonic()

    def _upload_input_file(self, input_file: InputFile) -> "Future[Any]":
        """Return a future of `input_file` with its bytes. Consecutive pages reuse one upload."""
        if self._last_upload is None or self._last_upload[0] is not input_file:
            self._last_upload = input_file, self._upload_value(_attach_file_bytes(input_file))
        _, future = self._last_upload
        return future

    def _upload_value(self, value: object) -> "Future[Any]":
        """Return a future of `value` on the cluster.

        It is submitted as a task, which Dask can run again. Data from `Client.scatter` would be
        lost with the worker that holds it.
        """
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # expected for a long PDF
            return self._client.submit(pickle.loads, pickle.dumps(value), pure=False)


def _attach_file_bytes(input_file: InputFile) -> InputFile:
    """Return `input_file` with `data` set, or with `error` set if it cannot be read."""
    if input_file.error or input_file.data is not None:
        return input_file
    try:
        return replace(input_file, data=Path(input_file.name).read_bytes())
    except OSError as error:
        return replace(input_file, error=str(error.strerror).lower())


def _run_remote_task(job: Job, input_file: InputFile, page_number: int | None) -> TaskResults:
    return job.run(Task(input_file, page_number))
