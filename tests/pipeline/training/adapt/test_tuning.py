"""`recognize train` and `recognize evaluate` on scans: a truth.csv, or corrections."""

import csv
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import recognize
from recognize.models.store import load_model
from recognize.pipeline.decode import confidence
from recognize.pipeline.review.corrections import read_corrections
from recognize.pipeline.training.adapt import fine_tune
from recognize.pipeline.training.adapt.settings import FineTuningSettings
from recognize.pipeline.training.data import examples
from tests.helpers.command_line import (
    DATA_DIRECTORY,
    needs_data,
    parse_json_lines,
    read_output_texts,
    run_cli,
)
from tests.helpers.digit_factories import make_digit_stack
from tests.helpers.page_factories import draw_printed_page
from tests.helpers.paths import REPOSITORY_ROOT
from tests.helpers.result_factories import save_corrections

SAMPLES = REPOSITORY_ROOT / "samples"


@pytest.fixture(autouse=True)
def short_training(monkeypatch):
    settings = FineTuningSettings(rehearsal_page_count=20)
    monkeypatch.setattr(fine_tune, "DEFAULT_SETTINGS", settings)


def draw_unusual_sevens(text):
    """Return an image of `text` in which each 7 has a foot, like a Z."""
    characters = enumerate(text.replace("7", "Z"))
    texts = [(character, 60 + 28 * index, 80) for index, character in characters]
    return draw_printed_page((420, 160), texts=texts)


def write_labelled_images(directory, rows):
    """Write an image and a row of truth.csv for each (drawn text, label). Return `directory`."""
    for index, (text, _) in enumerate(rows):
        draw_printed_page((400, 140), texts=[(text, 40, 70)]).save(directory / f"{index}.png")
    with open(directory / "truth.csv", "w", newline="") as file:
        cells = [(f"{index}.png", label) for index, (_, label) in enumerate(rows)]
        csv.writer(file).writerows([("file", "text"), *cells])
    return directory


def build_correction_items(record, text):
    """Return the items of a review that retypes the page's first number and rejects the others."""
    items = []
    for index, number in enumerate(record["numbers"]):
        typed_text = "" if index else text
        verdict = {number["text"]: "accepted", "": "not_a_number"}.get(typed_text, "corrected")
        decision = {"reading": number["text"], "verdict": verdict, "text": typed_text}
        location = {"path": record["file"], "box": number["box"]}
        items.append({"turned": 0, **record, **location, **decision})
    return items


def test_batch_review_merge_train_and_read_again(tmp_path):
    rng = np.random.default_rng(0)
    texts = ["{}{}7{}{}".format(*rng.integers(10, size=4)) for _ in range(26)]
    training_texts, test_texts = texts[:18], texts[18:]
    for name, directory_texts in (("scans", training_texts), ("later", test_texts)):
        (tmp_path / name).mkdir()
        for index, text in enumerate(directory_texts):
            draw_unusual_sevens(text).save(tmp_path / name / f"{index}.png")

    def count_correct_pages(*options):
        process = run_cli(tmp_path / "later", "--format", "jsonl", "--jobs", 1, *options)
        pages = parse_json_lines(process.stdout)
        readings = [[number["text"] for number in page["numbers"]] for page in pages]
        return sum(reading == [text] for reading, text in zip(readings, test_texts, strict=True))

    results, review = tmp_path / "results.jsonl", tmp_path / "review.html"
    assert run_cli(tmp_path / "scans", "--output", results, "--jobs", 1).returncode == 0
    assert run_cli("review", results, "--all", "--output", review).returncode == 0
    items, expected = [], []
    for record, text in zip(parse_json_lines(results.read_text()), training_texts, strict=True):
        assert not record["numbers"] or Path(record["file"]).name in review.read_text()
        expected.append(text if record["numbers"] else "")
        items += build_correction_items(record, text)
    corrections = save_corrections(tmp_path / "corrections.json", *items)
    run_cli("export", results, "--corrections", corrections, "--output", tmp_path / "final.xlsx")
    assert read_output_texts(tmp_path / "final.xlsx") == expected

    process = run_cli("train", corrections, "--from", "default", "--output", tmp_path / "mine.npz")
    assert process.returncode == 0, process.stderr
    assert count_correct_pages() <= 2
    assert count_correct_pages("--model", tmp_path / "mine.npz") >= 6


def test_a_rejected_part_of_a_retyped_number_is_not_learned_as_clutter(tmp_path):
    draw_printed_page((900, 300)).save(tmp_path / "scan.png")
    page = {"file": "scan.png", "path": str(tmp_path / "scan.png"), "page": 1, "turned": 0}
    decisions = [
        (40, 40, "78", "78000"),
        (110, 40, "000", ""),
        (700, 40, "00", ""),
        (110, 200, "0", ""),
    ]
    items = [
        page
        | {"width": 900, "height": 300, "box": [x, y, 50, 30], "reading": reading, "text": text}
        | {"verdict": "corrected" if text else "not_a_number"}
        for x, y, reading, text in decisions
    ]
    corrections = read_corrections(save_corrections(tmp_path / "corrections.json", *items))
    remaining = examples._remove_merged_fragments(corrections)
    assert [correction.reading for correction in remaining] == ["78", "00", "0"]


def test_five_labels_do_no_harm_and_the_bad_ones_are_named(tmp_path):
    rows = [
        ("50.000", "50000"),
        ("4172", "4172"),
        ("938", "938"),
        ("01028", "1028"),
        ("2655", "81"),
    ]
    directory = write_labelled_images(tmp_path, rows)
    process = run_cli("train", directory, "--output", tmp_path / "mine.npz")
    assert "too few to hold out" in process.stdout and "Left out 2 " in process.stdout
    assert "row 5 (3.png): the text is 1028 but the image reads 01028" in process.stderr
    assert "row 6 (4.png): the text does not fit" in process.stderr

    def read_samples(model):
        images = [tmp_path / "0.png", SAMPLES / "envelope.png", SAMPLES / "notebook.png"]
        results = [recognize.read(image, model=model) for image in images]
        texts = [number.text for result in results for number in result.numbers]
        return texts, recognize.read_digits(make_digit_stack(200)[0], model=model).values

    texts, digits = read_samples(tmp_path / "mine.npz")
    default_texts, default_digits = read_samples("default")
    assert texts == default_texts and texts[0] == "50.000"
    assert (digits != default_digits).sum() <= 2


@pytest.mark.parametrize(
    ("base_model", "exit_status", "cause"),
    [("default", 1, "none of the labels fits"), ("classic", 2, "use --from default")],
)
def test_train_refuses_what_it_cannot_learn_from(tmp_path, base_model, exit_status, cause):
    directory = write_labelled_images(tmp_path, [("2655", "81")])
    process = run_cli("train", directory, "--from", base_model, "--output", tmp_path / "mine.npz")
    assert process.returncode == exit_status and cause in process.stderr
    assert not (tmp_path / "mine.npz").exists()


def test_evaluate_counts_wrong_missed_and_extra_numbers(tmp_path):
    rows = [("4172", "4172"), ("938", "988"), ("", "55"), ("263", ""), ("01028", "1028")]
    directory = write_labelled_images(tmp_path, rows)
    process = run_cli("evaluate", directory, "--output", tmp_path / "report")
    assert "4 of 5 numbers wrong (80.00%), 1 of them not found" in process.stdout
    assert re.search(r"\n +8 +\. +\. +\. +1 ", process.stdout)
    assert "row 6 (4.png)" in process.stderr
    for name in ("confusion.png", "reject.png"):
        assert np.asarray(Image.open(tmp_path / "report" / name)).std() > 10


def test_evaluate_with_nothing_read(tmp_path):
    directory = write_labelled_images(tmp_path, [("", "55")])
    process = run_cli("evaluate", directory, "--output", tmp_path / "report")
    assert process.returncode == 0 and "Nothing was read" in process.stdout


@needs_data
def test_real_cheques_are_learned_and_recalibrated(tmp_path):
    training_directory = DATA_DIRECTORY / "cheques" / "train"
    with open(training_directory / "truth.csv") as file:
        rows = [(row["file"], row["text"]) for row in csv.DictReader(file)][:160]
    for name, _ in rows:
        shutil.copy(training_directory / name, tmp_path)
    (tmp_path / "truth.csv").write_text("\n".join(map(",".join, [("file", "text"), *rows])))
    process = run_cli("train", tmp_path, "--from", "default", "--output", tmp_path / "mine.npz")
    assert "140 labelled images to train on, 20 held out" in process.stdout

    def count_errors(model):
        test_directory = DATA_DIRECTORY / "cheques" / "test"
        report = run_cli("evaluate", test_directory, "--layout", "line", "--model", model).stdout
        return int(re.search(r"(\d+) of \d+ numbers wrong", report)[1])

    assert count_errors(tmp_path / "mine.npz") < count_errors("default")
    tuned, default = load_model(tmp_path / "mine.npz"), load_model("default")
    assert tuned.temperature != default.temperature
    assert tuned.glyph_weight != default.glyph_weight
    tuned_bias, default_bias = (
        model.auxiliary_networks[confidence.NETWORK_NAME].biases[0] for model in (tuned, default)
    )
    assert (tuned_bias != default_bias).any()
