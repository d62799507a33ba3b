"""WorkerPool: result order, worker deaths and thread limits."""

import os
from contextlib import closing

import cv2
import psutil
import pytest

from recognize.pipeline import pool
from recognize.pipeline.pool import WorkerDiedError, WorkerPool
from tests.helpers.command_line import wait_until


def compute_reciprocal(number):
    """Return 1 / `number`, or exit the process with status 3 if `number` is None."""
    if number is None:
        os._exit(3)
    return 1 / number


def get_process_id_and_thread_count(_):
    return os.getpid(), cv2.getNumThreads()


def test_map_yields_results_in_order_until_the_first_exception():
    with closing(WorkerPool(compute_reciprocal, worker_count=3)) as worker_pool:
        assert list(worker_pool.map(range(1, 50))) == [1 / number for number in range(1, 50)]
        results = worker_pool.map([4, 0, 2])
        assert next(results) == 0.25
        with pytest.raises(ZeroDivisionError):
            next(results)


def test_map_raises_with_the_exit_status_of_a_dead_worker():
    with (
        closing(WorkerPool(compute_reciprocal, worker_count=2)) as worker_pool,
        pytest.raises(WorkerDiedError, match="exit status 3"),
    ):
        list(worker_pool.map([1, None, 2]))


def test_a_dead_idle_worker_is_replaced():
    with closing(WorkerPool(get_process_id_and_thread_count, worker_count=1)) as worker_pool:
        [(first_process_id, _)] = worker_pool.map([0])
        psutil.Process(first_process_id).kill()
        wait_until(lambda: not worker_pool._idle_workers[0].process.is_alive())
        [(second_process_id, _)] = worker_pool.map([0])
    assert first_process_id != second_process_id


def test_a_spawned_worker_has_one_thread(monkeypatch):
    monkeypatch.setattr(pool, "_START_METHOD", "spawn")
    with closing(WorkerPool(get_process_id_and_thread_count, worker_count=1)) as worker_pool:
        _, thread_count = next(worker_pool.map([0]))
    assert thread_count == 1


def test_worker_count_is_capped_at_the_platform_limit(monkeypatch):
    monkeypatch.setattr(pool, "_MAX_WORKERS", 61)
    assert WorkerPool(compute_reciprocal, worker_count=128).worker_count == 61
