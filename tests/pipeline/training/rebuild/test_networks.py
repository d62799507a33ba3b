"""A smoke test of the PyTorch training code. `network_training_run` makes the measurements."""

import importlib.util
import json
import math
import subprocess
import sys

import pytest

from tests.helpers.paths import REPOSITORY_ROOT

pytestmark = pytest.mark.skipif(
    not all(importlib.util.find_spec(name) for name in ("onnx", "torch")),
    reason="needs the `rebuild` extra",
)


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    directory = tmp_path_factory.mktemp("training")
    command = [sys.executable, "-m", f"{__package__}.network_training_run", directory]
    process = subprocess.run(
        command, cwd=REPOSITORY_ROOT, capture_output=True, text=True, timeout=600
    )
    assert process.returncode == 0, process.stderr
    return json.loads((directory / "report.json").read_text())


@pytest.fixture(params=["lines", "finder"])
def report(reports, request):
    return reports[request.param]


def test_each_network_is_validated_after_each_interval(report):
    assert len(report["measured_errors"]) == 3 * len(report["networks"])
    assert all(math.isfinite(error) and error >= 0 for error in report["measured_errors"])


def test_an_interrupted_run_repeats_only_its_last_interval(report):
    assert report["step_count"] == 4  # three intervals, and the interrupted step
    for network in report["networks"].values():
        assert network["batch_count"] == 3
        assert 0 < network["resumed_change"] < 0.01


def test_the_checkpoint_holds_the_best_weights_and_not_the_last(report):
    assert {network["checkpoint_change"] for network in report["networks"].values()} == {0}


def test_the_exported_file_reproduces_the_outputs_of_the_checkpoint(report):
    assert min(report["export_correlations"].values()) > 0.98, report["export_correlations"]


def test_imported_weights_reproduce_the_outputs_of_the_shipped_file(report):
    assert min(report["import_correlations"].values()) > 0.98, report["import_correlations"]
