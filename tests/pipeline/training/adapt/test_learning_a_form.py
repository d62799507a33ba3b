"""`evaluate` and `train` with `--template`."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import recognize
from recognize.pipeline.training.adapt import fine_tune
from recognize.pipeline.training.data.examples import deduplicate_examples, load_examples
from recognize.pipeline.training.data.truth_csv import read_truth_csv
from tests.helpers.command_line import parse_json_lines, run_cli
from tests.helpers.paths import REPOSITORY_ROOT
from tests.helpers.result_factories import make_field_correction, save_corrections

SAMPLES = REPOSITORY_ROOT / "samples"
TRUTH = {
    (f"scans/{row['file']}", field): text
    for row in csv.DictReader((SAMPLES / "form" / "expected.csv").read_text().splitlines())
    for field, text in list(row.items())[1:]
}
TEMPLATE = "--template", "template.toml"


@pytest.fixture(autouse=True)
def form_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(SAMPLES / "form", tmp_path / "form"))
    shutil.copy(SAMPLES / "envelope.png", "other.png")
    write_truth(TRUTH)


def write_truth(truth):
    rows = [f"{file},{field},{text}\n" for (file, field), text in truth.items()]
    Path("truth.csv").write_text("".join(["file,field,text\n", *rows]))


def test_each_field_is_an_example_cut_where_the_form_lies():
    Image.open("scans/copy-2.png").rotate(90, expand=True).save("scans/copy-2.png")
    form = recognize.Form("template.toml")
    examples = deduplicate_examples(load_examples(Path(), form).examples)
    assert {(e.path.as_posix(), e.field): " ".join(e.numbers) for e in examples} == TRUTH
    aspect_ratios = {field.name: field.box[2] / field.box[3] for field in form.template.fields}
    for example in examples:
        x, y, width, height = example.label_box
        assert width / height == pytest.approx(aspect_ratios[example.field], rel=0.03)
        assert example.crop.shape == (height + 2 * y, width + 2 * x) and min(x, y) > height / 2
        inside = example.crop[y + 8 : y + height - 8, x + 8 : x + width - 8]
        assert (inside < 0.6 * np.median(inside)).any() == bool(example.numbers)


def test_fields_are_counted_as_the_command_reads_them():
    wrong_labels = {("scans/copy-1.png", "cars"): "1251", ("scans/copy-1.png", "buses"): "3"}
    write_truth(truth := TRUTH | wrong_labels | {("other.png", "cars"): ""})
    readings = dict.fromkeys(TRUTH, "")
    for page in parse_json_lines(
        run_cli("scans", *TEMPLATE, "--format", "jsonl", "--jobs", 1).stdout
    ):
        readings |= {(page["file"], number["field"]): number["text"] for number in page["numbers"]}
    error_count = sum(readings.get(key) != text for key, text in truth.items())
    process = run_cli("evaluate", ".", *TEMPLATE)
    assert error_count >= 3 and f"{error_count} of 15 fields wrong" in process.stdout
    assert "other.png: the page does not match" in process.stderr


def test_corrections_of_fields_are_fields_with_or_without_the_template():
    form = recognize.Form("template.toml")
    [page] = form.read("scans/copy-1.png").pages
    corrections = [
        make_field_correction(page, name, TRUTH[page.file, name]) for name in page.fields
    ]
    path = save_corrections(Path("c.json"), *corrections)
    expected = [(name, TRUTH[page.file, name]) for name in page.fields]
    for optional_form in form, None:
        examples = load_examples(path, optional_form).examples
        assert [(example.field, " ".join(example.numbers)) for example in examples] == expected
        assert all(example.label_box for example in examples)
    assert " of 7 fields wrong" in run_cli("evaluate", path, *TEMPLATE).stdout


def test_train_learns_from_the_fields_and_reports_on_them(monkeypatch):
    received = []

    def record_examples(base_model, training, validation, rng, on_progress):
        received.extend(training.examples + validation.examples)
        return fine_tune.FineTuningResult(base_model, [], 0)

    monkeypatch.setattr(fine_tune, "fine_tune_model", record_examples)
    process = run_cli("train", ".", *TEMPLATE, "-o", "mine.npz")
    assert {(example.path.as_posix(), example.field) for example in received} == set(TRUTH)
    assert "13 labelled fields to train on, 1 held out" in process.stdout
    assert process.stdout.count(" of 1 fields wrong") == 2


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("file,field,text\nother.png,cars,1\nother.png,buses,2\n", (), "give --template"),
        ("file,field,text\nother.png,Cars,1\n", TEMPLATE, "no field 'Cars'; did you mean cars?"),
        ("file,text,field\nother.png,1\n", TEMPLATE, "row 2: the template has no field ''"),
        ("file,field,text\nother.png,cars,1\nother.png,cars,\n", TEMPLATE, "cars of other.png"),
        ("file,text\nother.png,1\n", TEMPLATE, "needs a truth.csv with a column field"),
    ],
)
def test_invalid_labels_are_rejected_with_their_cause(content, options, cause):
    Path("truth.csv").write_text(content)
    process = run_cli("evaluate", ".", *options)
    assert process.returncode and cause in process.stderr


def test_without_a_template_a_column_called_field_is_ignored():
    Path("truth.csv").write_text("file,field,text\nother.png,postcode,78000\n")
    assert [(label.field, label.text) for label in read_truth_csv(".")] == [(None, "78000")]
