"""A number in E notation keeps its text and its value through corrections and exports."""

import csv

import openpyxl
import pytest

from tests.helpers.command_line import run_cli
from tests.helpers.result_factories import (
    make_correction,
    make_number,
    make_page_result,
    save_corrections,
    save_results,
)

TEXTS = ["7.57E-02", "-1,5e+3", "6.02E23", "9E999"]
VALUES = [0.0757, -1500, 6.02e23, None]


@pytest.fixture
def export_corrected(tmp_path):
    """Return a function that exports four numbers, corrected to TEXTS, to a named file."""
    readings = [TEXTS[0], "15", "6.02", "9"]
    numbers = [make_number(text, 0.5, index) for index, text in enumerate(readings)]
    page = make_page_result("a.png", *numbers)
    results = save_results(tmp_path / "results.jsonl", page)
    records = [make_correction(page, *pair) for pair in zip(numbers, TEXTS, strict=True)]
    corrections = save_corrections(tmp_path / "corrections.json", *records)

    def export_file(name):
        process = run_cli("export", results, "--corrections", corrections, "-o", tmp_path / name)
        assert process.returncode == 0, process.stderr
        return tmp_path / name

    return export_file


def test_csv_holds_the_unescaped_text_and_the_value(export_corrected):
    rows = list(csv.DictReader(export_corrected("a.csv").read_text("utf-8-sig").splitlines()))
    assert [row["text"] for row in rows] == TEXTS
    assert [float(row["value"]) if row["value"] else None for row in rows] == VALUES


def test_the_workbook_holds_the_text_as_a_string_and_the_value_as_a_number(export_corrected):
    header, *rows = openpyxl.load_workbook(export_corrected("a.xlsx"))["Numbers"].values
    assert [row[header.index("text")] for row in rows] == TEXTS
    assert [row[header.index("value")] for row in rows] == VALUES
