"""No entry point starts ONNX Runtime's telemetry, which stores a device identifier under HOME."""

import importlib.util
import logging
import os
import subprocess
import sys

import pytest

from tests.helpers.command_line import COMMAND
from tests.helpers.paths import REPOSITORY_ROOT
from tests.helpers.server_process import launch_server

SAMPLE_DIRECTORY = REPOSITORY_ROOT / "samples"
ENVELOPE_PATH = SAMPLE_DIRECTORY / "envelope.png"

# Runs at the start of each child interpreter. A regression then fails before any upload, and also
# with a build of ONNX Runtime that has no telemetry.
SITECUSTOMIZE = """
import os
import sys

def check_import(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        if os.environ.get("ORT_DISABLE_TELEMETRY") != "1":
            raise RuntimeError("onnxruntime was imported without ORT_DISABLE_TELEMETRY=1")

sys.addaudithook(check_import)
"""


@pytest.fixture
def environment(tmp_path):
    """Yield a child's environment with an empty home directory, which must stay empty.

    It is built from scratch, because ORT_DISABLE_TELEMETRY or the variables of a CI service would
    disable telemetry without the product's help.
    """
    home_directory = tmp_path / "home"
    home_directory.mkdir()
    (tmp_path / "sitecustomize.py").write_text(SITECUSTOMIZE)
    variables = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
    variables |= dict.fromkeys(("HOME", "USERPROFILE", "LOCALAPPDATA"), str(home_directory))
    yield variables | {"PYTHONPATH": str(tmp_path)}
    assert list(home_directory.rglob("*")) == []


def run_child(command, environment):
    process = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def test_the_import_check_fails_without_the_product(environment, tmp_path):
    (tmp_path / "onnxruntime.py").touch()  # shadows the real library
    with pytest.raises(AssertionError, match="imported without ORT_DISABLE_TELEMETRY"):
        run_child([sys.executable, "-c", "import onnxruntime"], environment)


def test_the_command_disables_telemetry(environment):
    assert "78000" in run_child([*COMMAND, ENVELOPE_PATH], environment)


def test_batch_workers_disable_telemetry(environment):
    command = [*COMMAND, ENVELOPE_PATH, SAMPLE_DIRECTORY / "receipt.png", "--jobs", "2"]
    output = run_child(command, environment)
    assert "78000" in output
    assert "40917" in output


def test_the_python_api_overrides_an_inherited_value(environment):
    code = "import sys, recognize; print(recognize.read(sys.argv[1]).numbers[0].text)"
    environment["ORT_DISABLE_TELEMETRY"] = "0"
    assert run_child([sys.executable, "-c", code, ENVELOPE_PATH], environment) == "78000\n"


def test_server_workers_disable_telemetry(environment):
    with launch_server(env=environment) as server:
        _, response = server.post("/read", ENVELOPE_PATH.read_bytes())
    assert response["pages"][0]["numbers"][0]["text"] == "78000"


def test_a_dask_worker_disables_telemetry(environment):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=0,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        silence_logs=logging.CRITICAL,
    ) as cluster:
        address = cluster.scheduler_address
        worker_command = [sys.executable, "-m", "distributed.cli.dask_worker", address]
        worker_command += ["--host=127.0.0.1", "--nthreads=1", "--no-nanny", "--no-dashboard"]
        worker_command += ["--dashboard-address=127.0.0.1:0"]
        with subprocess.Popen(worker_command, env=environment, stderr=subprocess.DEVNULL) as worker:
            try:
                output = run_child([*COMMAND, ENVELOPE_PATH, "--scheduler", address], environment)
            finally:
                worker.kill()
    assert "78000" in output


def test_the_rebuild_disables_telemetry(environment):
    if not all(importlib.util.find_spec(name) for name in ("onnx", "torch")):
        pytest.skip("needs the `rebuild` extra")
    code = "import recognize.pipeline.training.rebuild.trainer"
    run_child([sys.executable, "-c", code], environment)
