"""A real Dask cluster on loopback. Its workers run in a directory that lacks the scans."""

import logging
import subprocess
import sys

import pytest

from tests.helpers import fake_stages as fake
from tests.helpers.command_line import (
    build_subprocess_environment,
    read_output_texts,
    start_cli_process,
    wait_until,
)

distributed = pytest.importorskip("distributed")


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """Yield the scheduler's address, and two worker processes by their process ID."""
    monkeypatch.setenv("FAKE_STALL", str(tmp_path / "stall"))
    monkeypatch.setenv("FAKE_LOG", str(tmp_path / "log"))
    worker_directory = tmp_path / "workers"
    worker_directory.mkdir()
    with distributed.LocalCluster(
        n_workers=0,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        silence_logs=logging.CRITICAL,
    ) as cluster:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
        command += ["--host=127.0.0.1", "--nthreads=1", "--no-nanny", "--no-dashboard"]
        command += ["--dashboard-address=127.0.0.1:0"]
        workers = [
            subprocess.Popen(
                command,
                cwd=worker_directory,
                env=build_subprocess_environment(),
                stderr=subprocess.DEVNULL,
            )
            for _ in range(2)
        ]
        try:
            wait_until(lambda: len(cluster.scheduler.workers) == 2)
            yield cluster.scheduler_address, {worker.pid: worker for worker in workers}
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_the_task_of_a_killed_worker_is_retried(cluster, tmp_path):
    address, workers = cluster
    scan_directory = tmp_path / "scans"
    scan_directory.mkdir()
    for grey_level in range(10):
        fake.save_uniform_pages(scan_directory / f"{grey_level}.png", grey_level)
    fake.save_uniform_pages(scan_directory / "a.pdf", 10, fake.HANG_LEVEL, *range(11, 20))
    (scan_directory / "b.png").touch()
    stall_path = tmp_path / "stall"
    stall_path.touch()
    log_path = tmp_path / "log"
    log_path.touch()

    process = start_cli_process(
        "scans", "-o", "out.csv", "--scheduler", address, *fake.STAGE_OPTIONS, cwd=tmp_path
    )
    wait_until(lambda: f" {fake.HANG_LEVEL}\n" in log_path.read_text())
    process_id_by_level = {level: process_id for process_id, level in fake.read_call_log(log_path)}
    stalled_worker = workers[process_id_by_level[fake.HANG_LEVEL]]
    stalled_worker.kill()
    stall_path.unlink()

    _, stderr = process.communicate(timeout=60)
    expected_levels = [*range(11), fake.HANG_LEVEL, *range(11, 20)]
    expected_texts = [fake.format_expected_text(level) for level in expected_levels]
    assert read_output_texts(tmp_path / "out.csv") == [*expected_texts, ""]
    assert process.returncode == 1
    assert "scans/b.png: the file is empty" in stderr
    assert {process_id for process_id, _ in fake.read_call_log(log_path)} == set(workers)
