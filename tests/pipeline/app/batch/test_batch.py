"""Batches: input discovery, result order, per-page failures and worker processes."""

import os
import sys
from pathlib import Path, PureWindowsPath

import pytest

from recognize.pipeline import pool
from recognize.pipeline.app.batch.annotate import count_common_parts, strip_leading_parts
from tests.helpers import fake_stages as fake
from tests.helpers.command_line import parse_json_lines, read_output_texts, run_cli


def run_batch(*arguments):
    """Run the command with the fake stages. Return the CompletedProcess and the page records."""
    process = run_cli(*arguments, "--format=jsonl", *fake.STAGE_OPTIONS)
    return process, parse_json_lines(process.stdout)


@pytest.mark.skipif(sys.platform == "win32", reason="needs links and named pipes")
def test_directories_are_searched_in_natural_order(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for directory in ("scans/box2", "scans/.thumbnails"):
        Path(directory).mkdir(parents=True)
    for name in ("s10.png", "S2.PNG", "box2/a.png", "._s10.png", ".thumbnails/a.png", "x.png"):
        fake.save_uniform_pages(f"scans/{name}", 1)
    Path("scans/x.png").rename("scans/unnamed")
    Path("scans/notes.txt").write_text("not a scan")
    Path("scans/z.jpg").write_text("not a scan either")
    Path("scans/box2/loop").symlink_to("..")
    os.mkfifo("scans/pipe.png")
    process, pages = run_batch("scans")
    assert [(page["file"], page["error"]) for page in pages] == [
        ("scans/box2/a.png", None),
        ("scans/pipe.png", "not a regular file"),
        ("scans/S2.PNG", None),
        ("scans/s10.png", None),
        ("scans/unnamed", None),
        ("scans/z.jpg", "not an image or a PDF"),
    ]
    assert process.returncode == 1
    assert "6 pages, 4 numbers, 0 to review, 2 failed, 3 files skipped" in process.stderr


def test_a_directory_without_images_is_an_error(tmp_path):
    process, _ = run_batch(tmp_path)
    assert process.returncode == 1
    assert "no image or PDF in this directory" in process.stderr


@pytest.mark.parametrize("suffix", [".txt", ".jsonl", ".csv", ".xlsx"])
@pytest.mark.parametrize("worker_count", [1, 3])
def test_every_page_has_a_result_in_input_order(suffix, worker_count, tmp_path):
    fake.save_uniform_pages(
        tmp_path / "a.tif",
        1,
        fake.EXCEPTION_LEVEL,
        fake.BLANK_LEVEL,
        fake.CRASH_LEVEL,
        fake.LOW_CONFIDENCE_LEVEL,
    )
    (tmp_path / "b.png").touch()
    fake.save_uniform_pages(tmp_path / "c.pdf", 2, 3)
    output = tmp_path / f"results{suffix}"
    process = run_cli(tmp_path, "--output", output, "--jobs", worker_count, *fake.STAGE_OPTIONS)
    assert read_output_texts(output) == ["01001", "", "", "", "01200", "", "01002", "01003"]
    assert process.returncode == 1
    *errors, summary = process.stderr.replace(f"{tmp_path}{os.sep}", "").splitlines()
    exit_description = "exit status 9" if sys.platform == "win32" else "signal 9"
    assert errors == [
        "a.tif, page 2: localize stage: ZeroDivisionError: on purpose",
        f"a.tif, page 4: the worker died while reading this page ({exit_description})",
        "b.png: the file is empty",
    ]
    assert summary.startswith("8 pages, 4 numbers, 1 to review, 3 failed")


def test_a_truncated_file_keeps_its_complete_pages(tmp_path):
    path = fake.save_uniform_pages(tmp_path / "a.tif", 1, 2, 3, 4)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 + 20])
    _, pages = run_batch(path)
    assert [len(page["numbers"]) for page in pages] == [1, 1, 0]
    assert "cut short" in pages[2]["error"]


@pytest.mark.parametrize(("grey_levels", "expected_worker_count"), [([1], 0), (range(8), 3)])
def test_a_multipage_pdf_uses_every_worker_and_a_single_page_runs_inline(
    grey_levels, expected_worker_count, tmp_path, monkeypatch
):
    log_path = tmp_path / "log"
    monkeypatch.setenv("FAKE_LOG", str(log_path))
    run_batch(fake.save_uniform_pages(tmp_path / "a.pdf", *grey_levels), "--jobs=3")
    process_ids = {process_id for process_id, _ in fake.read_call_log(log_path)}
    assert len(process_ids - {os.getpid()}) == expected_worker_count


def test_workers_run_with_the_spawn_start_method(tmp_path, monkeypatch):
    monkeypatch.setattr(pool, "_START_METHOD", "spawn")
    _, pages = run_batch(fake.save_uniform_pages(tmp_path / "a.tif", 1, 2), "--jobs=1")
    assert [page["numbers"][0]["text"] for page in pages] == ["01001", "01002"]


def test_a_custom_loader_keeps_the_pages_before_its_error(tmp_path):
    (tmp_path / "levels").write_text("5 6 seven")
    _, pages = run_batch(tmp_path / "levels", "--stage=load=tests.helpers.fake_stages:TextLoader")
    assert [(page["page"], len(page["numbers"])) for page in pages] == [(1, 1), (2, 1), (3, 0)]
    assert pages[2]["error"].startswith("load stage: ValueError")


def test_glob_patterns_are_expanded_without_a_shell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("[a]10.png", "[a]2.png", "a3.png", "[a]4.tif"):
        fake.save_uniform_pages(name, 1)
    _, pages = run_batch("[a]*.png", "*.gif")
    assert [(page["file"], page["error"] is None) for page in pages] == [
        ("[a]2.png", True),
        ("[a]10.png", True),
        ("*.gif", False),
    ]


@pytest.mark.parametrize(
    ("files", "expected_names"),
    [
        (["C:/x/a/1.png", "C:/x/b/1.png"], ["a/1.png", "b/1.png"]),
        (["C:/x/1.png", "D:/x/1.png", "//nas/x/1.png"], ["C/x/1.png", "D/x/1.png", "nas-x/1.png"]),
    ],
)
def test_annotation_paths_are_unique_across_drives(files, expected_names):
    paths = list(map(PureWindowsPath, files))
    part_count = count_common_parts([path.parent for path in paths])
    assert [strip_leading_parts(path, part_count).as_posix() for path in paths] == expected_names
