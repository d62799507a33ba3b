"""Run the command, in this process or in a subprocess, and parse its output."""

import csv
import io
import json
import os
import subprocess
import sys
import time
from contextlib import redirect_stderr, redirect_stdout

import openpyxl
import pytest

from recognize.pipeline.app.cli.main import main
from tests.helpers.paths import REPOSITORY_ROOT

COMMAND = [sys.executable, "-c", "from recognize.pipeline.app.cli.main import main; main()"]
DATA_DIRECTORY = REPOSITORY_ROOT.parent / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA_DIRECTORY.is_dir(), reason="needs ../shared/data")

WAIT_TIMEOUT_SECONDS = 60
POLL_INTERVAL_SECONDS = 0.01


def run_cli(*arguments):
    """Run the command in this process, which avoids the import time. Return a CompletedProcess."""
    stdout = io.StringIO(newline="")
    stderr = io.StringIO()
    with redirect_stdout(stdout), redirect_stderr(stderr), pytest.raises(SystemExit) as exit_info:
        main([str(argument) for argument in arguments])
    return subprocess.CompletedProcess(
        args=arguments,
        returncode=exit_info.value.code,
        stdout=stdout.getvalue(),
        stderr=stderr.getvalue(),
    )


def start_cli_process(*arguments, **popen_options):
    """Start the command and return its Popen. By default, stdout and stderr are text pipes."""
    default_options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = [*COMMAND, *map(str, arguments)]
    options = default_options | popen_options
    return subprocess.Popen(command, env=build_subprocess_environment(), **options)


def build_subprocess_environment():
    """Return environment variables with which a subprocess can import the fake stages."""
    return os.environ | {"PYTHONPATH": str(REPOSITORY_ROOT)}


def wait_until(condition):
    """Poll `condition()` until it is true. Fail the test after `WAIT_TIMEOUT_SECONDS`."""
    deadline = time.monotonic() + WAIT_TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"timed out after {WAIT_TIMEOUT_SECONDS} s"
        time.sleep(POLL_INTERVAL_SECONDS)


def parse_json_lines(text):
    """Return the JSON value of each line of `text`."""
    return [json.loads(line) for line in text.splitlines()]


def read_output_texts(path):
    """Return the text of each row or number in an output file; "" for a page without numbers."""
    if path.suffix == ".xlsx":
        header, *rows = openpyxl.load_workbook(path)["Numbers"].values
        text_column = header.index("text")
        return [row[text_column] or "" for row in rows]
    content = path.read_text("utf-8")
    if path.suffix == ".csv":
        return [row["text"] for row in csv.DictReader(io.StringIO(content))]
    if path.suffix == ".jsonl":
        pages = parse_json_lines(content)
        return [" ".join(number["text"] for number in page["numbers"]) for page in pages]
    # The text format indents each number and each message under its page's name.
    first_words = [line.split()[0] for line in content.splitlines() if line.startswith(" ")]
    return [word if word.isdigit() else "" for word in first_words]
