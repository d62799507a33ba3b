"""A page made with `review --only` contains only the selected scans, and no absolute path."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from recognize.pipeline.training.data.examples import load_examples
from tests.helpers.command_line import read_output_texts, run_cli
from tests.helpers.result_factories import (
    make_number,
    make_page_result,
    read_embedded_json,
    save_results,
    save_scan,
)
from tests.helpers.review_driver import download_corrections, open_review


@pytest.fixture(params=["relative", "absolute"])
def results_path(request, tmp_path, monkeypatch):
    """Results of two scans, which are named by relative or by absolute paths."""
    monkeypatch.chdir(tmp_path)
    directory = Path("scans") if request.param == "relative" else tmp_path / "scans"
    directory.mkdir()
    selected_page = make_page_result(save_scan(directory / "chosen.png"), make_number("11", 0.1))
    excluded_page = make_page_result(
        save_scan(directory / "private.png"), make_number("86421357", 0.2)
    )
    return save_results(tmp_path / "results.jsonl", selected_page, excluded_page)


@pytest.mark.parametrize("working_directory", [".", "elsewhere", "/"])
def test_the_page_contains_no_other_scan_and_no_absolute_path(
    results_path, tmp_path, monkeypatch, working_directory
):
    Path(working_directory).mkdir(exist_ok=True)
    monkeypatch.chdir(working_directory)
    html_path = tmp_path / "review.html"
    assert run_cli("review", results_path, "--only=chosen.png", "-o", html_path).returncode == 0
    html = html_path.read_text("utf-8")
    assert [text for text in ("private.png", "86421357", tmp_path.name) if text in html] == []
    [entry] = read_embedded_json(html_path)["pages"]
    assert "crop" in entry["items"][0]


def test_partial_corrections_work_in_export_training_and_the_full_review(
    tab, results_path, tmp_path
):
    open_review(tab, results_path, tmp_path / "partial.html", "--only=chosen.png")
    tab.keyboard.type("12\n")
    Path("downloads").mkdir()
    partial_corrections = tmp_path / "downloads" / "partial.json"
    download_corrections(tab, partial_corrections)
    assert (
        run_cli(
            "export", results_path, "--corrections", partial_corrections, "-o", "final.csv"
        ).returncode
        == 0
    )
    assert read_output_texts(Path("final.csv")) == ["12", "86421357"]
    assert [example.numbers for example in load_examples(partial_corrections).examples] == [("12",)]

    tab.evaluate("localStorage.clear()")
    open_review(tab, results_path, tmp_path / "full.html")
    tab.set_input_files("#file-input", partial_corrections)
    expect(tab.locator("#count")).to_have_text("1 of 2 done")
    tab.click(".item >> nth=1 >> img")
    tab.keyboard.type("5\n")
    assert len(download_corrections(tab, tmp_path / "full.json")) == 2

    tab.evaluate("localStorage.clear()")
    tab.goto((tmp_path / "partial.html").as_uri())
    tab.set_input_files("#file-input", "full.json")
    expect(tab.locator("#message")).to_contain_text("Took 1 decision from full.json. Skipped 1")
