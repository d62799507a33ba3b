"""The executor for worker processes on this machine."""

from recognize.pipeline.app.batch.job import Job
from recognize.pipeline.app.batch.scheduling import WORKER_DIED_MESSAGE, TaskHandle
from recognize.pipeline.pool import WorkerDiedError, WorkerPool


class ProcessExecutor:
    """A `TaskExecutor` with `worker_count` processes, or one per core if that is None."""

    def __init__(self, job: Job, worker_count: int | None) -> None:
        self._job = job
        self._pool = WorkerPool(job.run, worker_count)
        self.capacity = self._pool.worker_count

    def submit(self, handle: TaskHandle) -> None:
        self._pool.submit(key=handle, task=handle.task)

    def collect(self) -> int:
        completed = self._pool.collect()
        for handle, results in completed:
            if isinstance(results, WorkerDiedError):
                cause = f"{WORKER_DIED_MESSAGE} ({results.exit_description})"
                handle.results = [self._job.build_error_result(handle.task, cause)]
            elif isinstance(results, Exception):
                raise results
            else:
                handle.results = results
        return len(completed)

    def close(self) -> None:
        self._pool.close()
