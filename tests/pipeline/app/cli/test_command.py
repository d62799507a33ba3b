"""The default command: standard streams, exit statuses, error messages and progress."""

import csv
import os
import subprocess
import sys
from contextlib import suppress

import pytest

import recognize
from tests.helpers import fake_stages as fake
from tests.helpers.command_line import (
    DATA_DIRECTORY,
    needs_data,
    parse_json_lines,
    run_cli,
    start_cli_process,
)


def test_one_image_prints_its_numbers_and_nothing_else(tmp_path):
    path = fake.save_uniform_pages(tmp_path / "a.png", 28)
    process = run_cli(path, *fake.STAGE_OPTIONS)
    assert (process.returncode, process.stderr) == (0, "")
    assert process.stdout.startswith(f"{path}\n  01028  99.0%   0 (99.0%)  1 (99.0%)")


def test_a_pdf_is_read_from_standard_input(tmp_path):
    pdf_bytes = fake.save_uniform_pages(tmp_path / "a.pdf", 1, 2).read_bytes()
    process = start_cli_process(
        "-", "--format=jsonl", *fake.STAGE_OPTIONS, stdin=subprocess.PIPE, text=False
    )
    stdout, _ = process.communicate(pdf_bytes)
    readings = [(page["file"], page["numbers"][0]["text"]) for page in parse_json_lines(stdout)]
    assert readings == [("-", "01001"), ("-", "01002")]


@pytest.mark.parametrize(
    ("option", "expected_text"),
    [("--help", "recognize evaluate"), ("--version", recognize.__version__)],
)
def test_help_and_version_import_no_slow_library(option, expected_text, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    stdout, import_log = start_cli_process(option).communicate()
    assert expected_text in stdout
    assert "typer" in import_log
    assert not any(name in import_log for name in ("numpy", "cv2", "PIL", "rich.console"))


@pytest.mark.parametrize(
    ("option", "expected_message"),
    [
        ("--format=xlsx", "needs --output"),
        ("--resume", "needs --output"),
        ("--output=a.xls", "cannot write .xls"),
        ("--threshold=90", "between 0 and 1"),
        ("--jobs=0", "--jobs"),
        ("--stage=sharpen=a:b", "SLOT"),
        ("--stage=decode=no_such_module:A", "decode stage: cannot load"),
        ("--stage=decode=tests.helpers.fake_stages:FakeExtractor", "no decode() method"),
    ],
)
def test_an_invalid_option_exits_with_status_2(option, expected_message, tmp_path):
    process = run_cli(fake.save_uniform_pages(tmp_path / "a.png", 28), *fake.STAGE_OPTIONS, option)
    assert (process.returncode, process.stdout) == (2, "")
    assert expected_message in process.stderr


def test_a_missing_file_gives_a_one_line_error():
    process = run_cli("missing.png", *fake.STAGE_OPTIONS)
    assert (process.returncode, process.stdout, process.stderr) == (
        1,
        "",
        "missing.png: no such file\n",
    )


@needs_data
@pytest.mark.parametrize(
    ("name", "expected_cause"),
    [
        ("900-megapixels.png", "256 megapixels"),
        *((f"cut-short.{suffix}", "cut short") for suffix in ("jpg", "pdf", "png")),
        ("empty.png", "is empty"),
        ("text.png", "not an image"),
    ],
)
def test_an_invalid_file_gives_a_one_line_error(name, expected_cause):
    process = run_cli(DATA_DIRECTORY / "bad-inputs" / name, *fake.STAGE_OPTIONS)
    (line,) = (process.stdout + process.stderr).splitlines()
    assert process.returncode == 1
    assert name in line
    assert expected_cause in line


@needs_data
def test_every_file_format_is_read_without_options():
    directory = DATA_DIRECTORY / "inputs"
    rows = csv.DictReader((directory / "truth.csv").read_text("utf-8").splitlines())
    truth = {str(directory / row["file"]): row["text"] for row in rows if row["kind"] == "file"}
    texts_by_file = {file: [] for file in truth}
    for page in parse_json_lines(run_cli(*truth, "--format=jsonl").stdout):
        texts_by_file[page["file"]] += [number["text"] for number in page["numbers"]]
    assert truth
    assert {file: "|".join(texts) for file, texts in texts_by_file.items()} == truth


def test_a_broken_pipe_exits_without_a_message(tmp_path):
    process = start_cli_process(
        fake.save_uniform_pages(tmp_path / "a.tif", 1, 2, 3), *fake.STAGE_OPTIONS
    )
    process.stdout.close()
    assert (process.communicate()[1], process.returncode) == ("", 141)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_write_error_on_standard_output_is_reported(tmp_path):
    with open("/dev/full", "w") as full_device:
        process = start_cli_process(
            fake.save_uniform_pages(tmp_path / "a.png", 1), *fake.STAGE_OPTIONS, stdout=full_device
        )
    assert process.communicate()[1] == "recognize: no space left on device\n"
    assert process.returncode == 1


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_progress_bar(tmp_path, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    primary_descriptor, secondary_descriptor = os.openpty()
    path = fake.save_uniform_pages(tmp_path / "a.tif", 1, 2, 3)
    process = start_cli_process(
        path, "--format=jsonl", *fake.STAGE_OPTIONS, stderr=secondary_descriptor
    )
    os.close(secondary_descriptor)
    terminal_output = b""
    with suppress(OSError), open(primary_descriptor, "rb", buffering=0) as stream:
        while chunk := stream.read(4096):
            terminal_output += chunk
    assert len(parse_json_lines(process.communicate()[0])) == 3
    assert b"/s" in terminal_output
    assert b"left" in terminal_output
    assert b"3 pages, 3 numbers" in terminal_output
