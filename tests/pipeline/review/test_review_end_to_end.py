"""From scans, through the review page in Chromium, to a workbook and to training data."""

import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from playwright.sync_api import expect

import recognize
from recognize.pipeline.output.records import read_results
from recognize.pipeline.training.data.examples import load_examples
from tests.helpers.command_line import DATA_DIRECTORY, needs_data, read_output_texts, run_cli
from tests.helpers.paths import REPOSITORY_ROOT
from tests.helpers.review_driver import (
    click_scan,
    download_corrections,
    open_review,
    open_review_of_pages,
    open_scan_view,
)

SAMPLES_DIRECTORY = REPOSITORY_ROOT / "samples"
SCANS_PER_FORM = 2
INK_THRESHOLD = 128  # darker grey levels count as ink

# Returns the current row's field name, input text and full text.
CURRENT_ROW_SCRIPT = """() => {
  const row = document.querySelector(".current");
  const [name, input] = row.querySelectorAll(".name, input");
  return [name.textContent, input.value, row.textContent];
}"""


def enter_ground_truth(tab, ground_truth, item_count, file=None):
    """Decide `item_count` fields from `ground_truth`. A field without a label is set to empty."""
    for _ in range(item_count):
        field, reading, row_text = tab.evaluate(CURRENT_ROW_SCRIPT)
        row_file = file or next(name for name in ground_truth if name in row_text)
        text = ground_truth[row_file].get(field, "")
        if text == reading:
            tab.keyboard.type("\n")
        elif text:
            tab.keyboard.type(f"{text}\n")
        else:
            tab.keyboard.type("x")
        if tab.is_visible("#validation"):
            tab.keyboard.press("y")


@needs_data
@pytest.mark.parametrize("form", ["id-c1-2019", "id-chasil-2024", "ng-ec8a-2023"])
def test_reviewed_real_forms_export_their_ground_truth(tab, tmp_path, monkeypatch, form):
    monkeypatch.chdir(DATA_DIRECTORY / "forms" / form)
    ground_truth = {}
    for row in csv.DictReader(Path("truth.csv").read_text("utf-8").splitlines()):
        ground_truth.setdefault(row["file"], {})[row["field"]] = row["text"]
    ground_truth = dict(list(ground_truth.items())[:SCANS_PER_FORM])
    results_path = tmp_path / "r.jsonl"
    corrections_path = tmp_path / "c.json"
    output_path = tmp_path / "final.xlsx"
    run_cli(*ground_truth, "--template", "template.toml", "--jobs", 1, "-o", results_path)
    pages = list(read_results(results_path))

    open_review(tab, results_path, tmp_path / "review.html", "--all")
    enter_ground_truth(tab, ground_truth, sum(len(page.field_details) for page in pages))
    for page in (page for page in pages if page.error):
        open_scan_view(tab, page.file)
        enter_ground_truth(tab, ground_truth, len(page.fields), page.file)
    download_corrections(tab, corrections_path)
    process = run_cli("export", results_path, "--corrections", corrections_path, "-o", output_path)
    assert ", 0 to review, 0 failed" in process.stderr

    workbook = openpyxl.load_workbook(output_path)
    for sheet_name, cell_type in ("Fields", str), ("Field values", int):
        header, *rows = workbook[sheet_name].values
        cells = {row[0]: dict(zip(header, row, strict=True)) for row in rows}
        for file, labels in ground_truth.items():
            actual = {name: cells[file][name] for name in labels}
            expected = {name: cell_type(text) if text else None for name, text in labels.items()}
            assert actual == expected, file


@pytest.mark.parametrize("gesture", ["click", "drag"])
def test_a_missed_number_is_added_exported_and_used_for_training(tab, tmp_path, gesture):
    [complete_page] = recognize.read(SAMPLES_DIRECTORY / "notebook.png").pages
    first, missed, *rest = complete_page.numbers
    incomplete_page = replace(complete_page, numbers=(first, *rest))
    results_path = open_review_of_pages(tab, tmp_path, incomplete_page)
    open_scan_view(tab, "notebook.png")
    expect(tab.locator("#boxes rect")).to_have_count(len(complete_page.numbers) - 1)
    x, y, width, height = missed.box
    if gesture == "click":
        click_scan(tab, (x + width / 2, y + height / 2))
    else:
        click_scan(tab, (x, y), drag_to=(x + width, y + height))
    tab.keyboard.type(f"{missed.text}\n")
    assert download_corrections(tab, tmp_path / "c.json") == [("", "added", missed.text)]

    run_cli(
        "export", results_path, "--corrections", tmp_path / "c.json", "-o", tmp_path / "final.xlsx"
    )
    assert read_output_texts(tmp_path / "final.xlsx") == [
        number.text for number in complete_page.numbers
    ]
    [example] = load_examples(tmp_path / "c.json").examples
    left, top, label_width, label_height = example.label_box
    label_pixels = example.crop[top : top + label_height, left : left + label_width]
    page_pixels = next(recognize.Pipeline().pages(SAMPLES_DIRECTORY / "notebook.png")).pixels
    ink_pixel_count = np.count_nonzero(page_pixels[y : y + height, x : x + width] < INK_THRESHOLD)
    assert example.numbers == (missed.text,)
    assert np.count_nonzero(label_pixels < INK_THRESHOLD) == pytest.approx(
        ink_pixel_count, rel=0.05
    )
