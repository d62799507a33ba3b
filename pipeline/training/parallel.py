"""Run the slow steps of training on all cores."""

from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from recognize.pipeline.pool import WorkerPool

ResultT = TypeVar("ResultT")


def map_parallel(
    function: Callable[[Any], ResultT], tasks: Iterable[Any]
) -> Generator[ResultT, None, None]:
    """Yield `function(task)` for each of `tasks`, in order, from a pool of workers.

    BLAS is limited to one thread, or the workers would oversubscribe the cores.
    """
    with threadpool_limits(limits=1, user_api="blas"), closing(WorkerPool(function)) as pool:
        yield from pool.map(tasks)
