"""Measure a command's wall-clock time and peak memory. Needs Linux."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

RECOGNIZE_EXECUTABLE = str(Path(sys.executable).with_name("recognize"))


@dataclass(frozen=True)
class CommandMeasurement:
    output: str
    seconds: float
    peak_megabytes: float  # of its largest process


def measure_command(*command: object, core_count: int = 1) -> CommandMeasurement:
    """Run `command` pinned to `core_count` cores. Raise SystemExit if it fails."""
    allowed_cores = sorted(os.sched_getaffinity(0))[-core_count:]
    start_time = time.perf_counter()
    with subprocess.Popen(
        [str(part) for part in command],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        env=os.environ | {"OMP_THREAD_LIMIT": "1"},
        preexec_fn=lambda: os.sched_setaffinity(0, allowed_cores),
    ) as process:
        assert process.stdout
        output = process.stdout.read()
        _, wait_status, usage = os.wait4(process.pid, 0)
    if wait_status:
        raise SystemExit(f"failed: {' '.join(map(str, command[:4]))} ...")
    seconds = time.perf_counter() - start_time
    peak_megabytes = usage.ru_maxrss / 1024  # Linux reports kilobytes
    return CommandMeasurement(output, seconds, peak_megabytes)
