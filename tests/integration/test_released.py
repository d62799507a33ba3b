"""The results, corrections, templates and models of each release load without loss."""

import csv
import json
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

import recognize
from recognize.pipeline.review.corrections import read_corrections
from recognize.pipeline.review.crops import corrected_crops
from tests.helpers.command_line import DATA_DIRECTORY, needs_data, parse_json_lines, run_cli
from tests.helpers.review_driver import download_corrections, open_review

pytestmark = needs_data


@pytest.fixture(autouse=True, params=["0.1.0", "0.2.0"])
def release_directory(request, tmp_path, monkeypatch):
    """Run each test in a copy of the files that one release wrote."""
    directory = shutil.copytree(DATA_DIRECTORY / f"released-{request.param}", tmp_path / "stored")
    monkeypatch.chdir(directory)


def count_corrections():
    return len(json.loads(Path("corrections.json").read_text("utf-8"))["items"])


def read_records(path):
    return parse_json_lines(Path(path).read_text("utf-8"))


def read_csv_rows(path):
    return list(csv.DictReader(Path(path).read_text("utf-8").splitlines()))


def drop_added_keys(old, new):
    """Return `new` without the keys that were added since `old` was written."""
    if isinstance(old, dict):
        return {key: drop_added_keys(old[key], new[key]) for key in old}
    if isinstance(old, list):
        return [drop_added_keys(*pair) for pair in zip(old, new, strict=True)]
    return new


def assert_export_matches_release(corrections_path):
    arguments = "results.jsonl", "--corrections", corrections_path, "--output", "exported.csv"
    process = run_cli("export", *arguments)
    assert process.returncode == 0, process.stderr
    old = read_csv_rows("corrected.csv")
    assert drop_added_keys(old, read_csv_rows("exported.csv")) == old


@pytest.mark.parametrize("name", ["results.jsonl", "fields.jsonl"])
def test_results_lose_nothing_on_export(name):
    assert run_cli("export", name, "--output", "exported.jsonl").returncode == 0
    old = read_records(name)
    new = read_records("exported.jsonl")
    assert drop_added_keys(old, new) == old
    assert run_cli("export", name, "--output", "exported.xlsx").returncode == 0


@pytest.mark.parametrize("name", ["results.jsonl", "fields.jsonl"])
def test_every_number_can_be_reviewed(name):
    process = run_cli("review", name, "--all", "--output", "review.html")
    expected_count = 0
    for page in read_records(name):
        # An empty field is a review item too, if the release recorded its box.
        located_fields = {detail["name"] for detail in page.get("field_details", [])}
        filled_fields = {number.get("field") for number in page["numbers"]}
        expected_count += len(page["numbers"]) + len(located_fields - filled_fields)
    assert process.returncode == 0 and f": {expected_count} to review" in process.stderr


def test_corrections_give_the_same_export_and_their_crops():
    assert_export_matches_release("corrections.json")
    crops = list(corrected_crops(read_corrections("corrections.json")))
    assert len(crops) == count_corrections()


def test_the_review_page_loads_every_correction(tab):
    open_review(tab, "results.jsonl", Path("review.html").absolute())
    tab.set_input_files("#file-input", "corrections.json")
    expect(tab.locator("#message")).to_contain_text(f"Took {count_corrections()} decisions")
    download_corrections(tab, "exported.json")
    assert_export_matches_release("exported.json")


def test_the_template_reads_the_same_fields():
    form = recognize.Form("form/template.toml")
    for old in read_records("fields.jsonl"):
        [page] = form.read(old["file"]).pages
        assert list(page.fields) == old["fields"]
        text_by_field = {number.field: number.text for number in page.numbers}
        for old_number in old["numbers"]:
            if old_number["digits"]:
                assert text_by_field.get(old_number["field"]) == old_number["text"]


def test_a_trained_model_still_reads_its_cheques():
    pipeline = recognize.Pipeline(model="cheques.npz", layout="line")
    directory = DATA_DIRECTORY / "cheques" / "test"
    truth = read_csv_rows(directory / "truth.csv")
    correct_count = 0
    for row in truth:
        numbers = pipeline.read(directory / row["file"]).numbers
        digits = "".join(str(digit.value) for number in numbers for digit in number.digits)
        correct_count += digits == row["text"]
    assert correct_count >= 0.9 * len(truth)
