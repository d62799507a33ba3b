"""Results, decisions and training examples belong to the scan whose bytes were read."""

import hashlib
import io
import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import recognize
from recognize.pipeline.output.records import read_results
from recognize.pipeline.training.data.examples import load_examples
from tests.helpers import fake_stages as fake
from tests.helpers.command_line import parse_json_lines, read_output_texts, run_cli
from tests.helpers.result_factories import (
    make_added_correction,
    make_correction,
    read_embedded_json,
    read_listed_items,
    save_corrections,
    save_results,
)
from tests.helpers.review_driver import (
    click_scan,
    download_corrections,
    open_review,
    open_scan_view,
)


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fake.save_uniform_pages(Path("a.bmp"), fake.LOW_CONFIDENCE_LEVEL)


def hash_file(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def read_batch(*arguments):
    run_cli(*arguments, "-o", "results.jsonl", "--overwrite", "--jobs=1", *fake.STAGE_OPTIONS)
    return list(read_results("results.jsonl"))


def replace_scan(name="a.bmp"):
    """Change one pixel, and keep the file's size, its modification time and its reading."""
    status = os.stat(name)
    content = Path(name).read_bytes()
    Path(name).write_bytes(content[:-1] + b"\0")
    os.utime(name, ns=(status.st_atime_ns, status.st_mtime_ns))


def save_correction(page, text="7"):
    return save_corrections(Path("c.json"), make_correction(page, page.numbers[0], text))


def export_corrections(*names):
    options = [f"--corrections={name}" for name in names]
    return run_cli("export", "results.jsonl", *options, "-o", "final.csv", "--overwrite")


@pytest.mark.parametrize("options", [[], ["--region=total=0,0,40,24"]])
def test_every_page_has_the_digest_of_its_file(options):
    fake.save_uniform_pages(Path("pages.tif"), 1, fake.EXCEPTION_LEVEL)
    fake.save_uniform_pages(Path("pages.pdf"), 1, 2)
    Path("broken.png").write_text("not an image")
    *pages, missing = read_batch(
        "a.bmp", "pages.tif", "pages.pdf", "broken.png", "no.png", *options
    )
    assert len(pages) == 6
    assert missing.digest is None
    assert [page.digest for page in pages] == [hash_file(page.file) for page in pages]


def test_the_api_gives_a_digest_for_every_kind_of_source():
    content = Path("a.bmp").read_bytes()
    for source in "a.bmp", content, io.BytesIO(content):
        assert recognize.read(source, **fake.make_stages()).pages[0].digest == hash_file("a.bmp")
    arrays = [np.full((24, 40), grey_level, np.uint8) for grey_level in (1, 1, 2)]
    first_digest, duplicate_digest, other_digest = (
        recognize.read(array, **fake.make_stages()).pages[0].digest for array in arrays
    )
    assert first_digest == duplicate_digest != other_digest


def test_pages_of_a_custom_loader_have_the_digest():
    Path("levels.txt").write_text("1 2")
    from_api = recognize.read("levels.txt", **fake.make_stages(load=fake.TextLoader())).pages
    from_batch = read_batch("levels.txt", "--stage=load=tests.helpers.fake_stages:TextLoader")
    assert [page.digest for page in (*from_api, *from_batch)] == [hash_file("levels.txt")] * 4


def test_resume_compares_content_and_not_modification_time(monkeypatch):
    read_batch("a.bmp")
    monkeypatch.setenv("FAKE_LOG", "log")
    arguments = ["a.bmp", "-o", "results.jsonl", "--resume", *fake.STAGE_OPTIONS]
    os.utime("a.bmp", (1, 1))
    assert run_cli(*arguments).returncode == 0
    assert not Path("log").exists()
    replace_scan()
    assert run_cli(*arguments).returncode == 0
    assert Path("log").exists()
    assert parse_json_lines(Path("results.jsonl").read_text())[0]["digest"] == hash_file("a.bmp")


def test_review_and_notebook_show_no_image_of_a_replaced_scan():
    [page] = read_batch("a.bmp")
    assert "<img" in page._repr_html_()
    replace_scan()
    process = run_cli("review", "results.jsonl", "-o", "review.html")
    assert process.returncode == 1
    assert "a.bmp: changed since it was read" in process.stderr
    assert "data:image" not in json.dumps(read_embedded_json(Path("review.html")))
    assert "<img" not in page._repr_html_()


def test_review_distinguishes_scans_with_the_same_name_by_digest():
    read_batch("a.bmp")
    Path("batch").mkdir()
    for name in "a.bmp", "results.jsonl":
        shutil.copy(name, "batch")
    replace_scan()
    assert run_cli("review", "batch/results.jsonl", "-o", "review.html").returncode == 0
    assert read_listed_items(Path("review.html"))[0]["path"] == str(Path("batch/a.bmp").absolute())


@pytest.mark.parametrize("is_added", [False, True])
def test_export_refuses_corrections_of_a_replaced_scan(is_added):
    [page] = read_batch("a.bmp")
    correction = (
        make_added_correction(page, (20, 4, 9, 9), "7")
        if is_added
        else make_correction(page, page.numbers[0], "7")
    )
    save_corrections(Path("c.json"), correction)
    replace_scan()
    read_batch("a.bmp")
    process = export_corrections("c.json")
    assert process.returncode == 2
    assert "belongs to other results" in process.stderr
    assert not Path("final.csv").exists()


def test_a_correction_changes_only_its_own_scan_in_concatenated_results():
    [page] = read_batch("a.bmp")
    save_results(Path("results.jsonl"), page, replace(page, digest="0" * 64))
    assert export_corrections(save_correction(page)).returncode == 0
    assert read_output_texts(Path("final.csv")) == ["7", "01200"]


def test_corrections_without_a_digest_apply_to_results_with_one():
    [page] = read_batch("a.bmp")
    assert export_corrections(save_correction(replace(page, digest=None))).returncode == 0
    assert read_output_texts(Path("final.csv")) == ["7"]


def test_training_refuses_a_replaced_scan():
    [page] = read_batch("a.bmp")
    corrections = save_correction(page)
    assert len(load_examples(corrections).examples) == 1
    replace_scan()
    with pytest.raises(recognize.InputError, match="changed since it was read"):
        load_examples(corrections)


def test_the_browser_applies_no_decision_to_a_replaced_scan(tab, tmp_path):
    from playwright.sync_api import expect

    read_batch("a.bmp")
    open_review(tab, "results.jsonl", tmp_path / "old.html")
    tab.keyboard.type("7\n")
    open_scan_view(tab, "a.bmp")
    click_scan(tab, (20, 12), drag_to=(36, 22))
    tab.keyboard.type("8\n")
    assert len(download_corrections(tab, tmp_path / "old.json")) == 2

    replace_scan()
    read_batch("a.bmp")
    open_review(tab, "results.jsonl", tmp_path / "new.html")
    expect(tab.locator("#count")).to_have_text("0 of 1 done")
    tab.set_input_files("#file-input", "old.json")
    expect(tab.locator("#message")).to_contain_text("belongs to other results")
    assert download_corrections(tab, tmp_path / "new.json") == []
    assert export_corrections("old.json").returncode == 2
