"""The measured figures, as floors. These need the data and the scorer in ../shared.

A floor that the shipped weights miss keeps its value, and is a strict expected failure.
"""

import csv
import runpy
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path

import pytest

from tests.helpers.command_line import DATA_DIRECTORY, needs_data, parse_json_lines, run_cli

pytestmark = needs_data


def load_scorer(name):
    return runpy.run_path(str(DATA_DIRECTORY.parent / "tools" / f"{name}.py"))


@cache
def read_data_set(directory, *options):
    process = run_cli(DATA_DIRECTORY / directory, "--format", "jsonl", "--jobs", "1", *options)
    assert process.returncode == 0, process.stderr
    return parse_json_lines(process.stdout)


@cache
def score_data_set(directory, *options):
    """The scorer's summary for each kind of image, and for "all"."""
    scorer, kinds = load_scorer("score"), defaultdict(list)
    for image in scorer["score"](
        DATA_DIRECTORY / directory / "truth.csv", read_data_set(directory, *options)
    ):
        for kind in {image["kind"], "all"}:
            kinds[kind].append(image)
    return {kind: scorer["summarize"](images) for kind, images in kinds.items()}


def test_no_input_is_misread_without_a_mark():
    assert [row["file"] for row in list_verdicts("inputs") if row["verdict"] == "silent"] == []


@pytest.mark.xfail(strict=True, reason="2 of 47 files have a wrong number, which is marked")
def test_every_input_is_exactly_right():
    found = defaultdict(list)
    for page in read_data_set("inputs"):
        found[Path(page["file"]).name] += [number["text"] for number in page["numbers"]]
    with (DATA_DIRECTORY / "inputs" / "truth.csv").open(encoding="utf-8") as file:
        truth = {row["file"]: row["text"].replace("|", " ").split() for row in csv.DictReader(file)}
    assert found == truth


def test_digit_error_on_pages():
    kinds = score_data_set("pages")
    assert kinds["all"]["digit error"] <= 0.05
    common = {
        k: v["digit error"] for k, v in kinds.items() if v["images"] >= 8 and v["digit error"]
    }
    assert {kind: error for kind, error in common.items() if error > 0.15} == {}
    assert all(kinds[kind]["digit error"] <= 0.1 for kind in ("plain", "canvas", "single"))


def test_whole_numbers_on_pages():
    assert score_data_set("pages")["all"]["number F1"] >= 0.9


def test_pages_without_digits():
    assert score_data_set("pages")["all"]["false digits"] <= 0.5


def test_confidence_can_be_trusted():
    assert score_data_set("pages")["all"]["accepted wrong"] <= 0.01


@pytest.mark.xfail(strict=True, reason="72% are accepted")
def test_most_digits_on_pages_are_accepted():
    assert score_data_set("pages")["all"]["accepted"] >= 0.75


def test_cheques():
    assert score_data_set("cheques/test", "--layout", "line")["all"]["exact"] >= 0.86


@pytest.mark.parametrize(("kind", "max_error"), [("sudoku", 0.04), ("receipt", 0.035)])
def test_print(kind, max_error):
    assert score_data_set("printed")[kind]["digit error"] <= max_error


def test_harder_pages():
    found = score_data_set("more-pages")["all"]
    assert found["digit error"] <= 0.215
    assert found["missed"] <= 0.065
    assert found["accepted"] >= 0.39
    assert found["accepted wrong"] <= 0.05


@pytest.mark.xfail(strict=True, reason="the digit error is 13.9%")
def test_the_default_cuts_with_only_the_required_fields():
    found = score_data_set(
        "pages", "--stage", "localize=tests.helpers.faulty_stages:HintlessLocalizer"
    )["all"]
    assert found["digit error"] <= 0.12
    assert found["accepted wrong"] <= 0.03


def list_verdicts(directory):
    return load_scorer("exact")["check"](
        DATA_DIRECTORY / directory / "truth.csv", read_data_set(directory)
    )


def test_no_reported_fault_is_silent():
    assert [row["file"] for row in list_verdicts("reported") if row["verdict"] == "silent"] == []


@pytest.mark.xfail(strict=True, reason="one fraction is misread, and marked")
def test_every_reported_fault_reads_right_or_is_marked_where_it_is_in_doubt():
    others = {(row["kind"], row["verdict"]) for row in list_verdicts("reported")}
    assert {each for each in others if each[1] != "right"} <= {("doubt", "flagged")}


def test_displays():
    counts = Counter(row["verdict"] for row in list_verdicts("displays"))
    assert counts["right"] >= 24
    assert counts["silent"] <= 2


@pytest.mark.parametrize(("name", "min_right"), [("tables", 0.89), ("tables-2", 0.82)])
def test_tables(name, min_right):
    scorer = load_scorer("fields")
    found = scorer["summarize"](scorer["places"](DATA_DIRECTORY / name, read_data_set(name)))
    assert found["right"] >= min_right
    assert found["silent"] <= 0.025


def score_forms():
    scorer, fields = load_scorer("fields"), []
    for directory in sorted((DATA_DIRECTORY / "forms").glob("*/")):
        results = read_data_set(directory / "images", "--template", directory / "template.toml")
        fields += scorer["places"](directory, results)
    return scorer["summarize"](fields)


def test_forms():
    found = score_forms()
    assert found["refused"] == 0
    assert found["right"] >= 0.9
    assert found["accepted"] >= 0.54
    assert found["silent"] <= 0.012


@pytest.mark.xfail(strict=True, reason="a third of the empty fields get a marked guess")
def test_empty_fields_stay_empty():
    assert score_forms()["empty"] >= 0.82
