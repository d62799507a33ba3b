"""Values and constraints in the output formats, and after corrections."""

import csv
import io
import json
import pickle

import numpy as np
import openpyxl

import recognize
from recognize import Form
from recognize.pipeline.output.records import format_json_line, from_record, read_results
from recognize.pipeline.reasons import ReviewReason
from tests.helpers import fake_stages
from tests.helpers.command_line import parse_json_lines, run_cli
from tests.helpers.result_factories import (
    make_correction,
    make_page_result,
    save_corrections,
    save_results,
)
from tests.pipeline.documents.constraints.resolver_factories import (
    SUM,
    make_reading,
    resolve_form,
)


def test_values_and_decimal_options_apply_without_template_and_must_match_on_resume(tmp_path):
    scans = fake_stages.save_uniform_pages(
        tmp_path / "a.tif", 28, 29, fake_stages.LOW_CONFIDENCE_LEVEL
    )
    values = tmp_path / "codes.txt"
    values.write_text("\n".join(["01028", "01200", *map(str, range(50_000, 90_000))]))
    command = scans, *fake_stages.STAGE_OPTIONS, "--jobs=1", "-o", tmp_path / "a.csv", "--resume"
    assert run_cli(*command, "--values", values, "--decimal=,").returncode == 0
    rows = csv.DictReader(io.StringIO((tmp_path / "a.csv").read_text()))
    assert [(row["value"], row["needs_review"], row["doubt"]) for row in rows] == [
        ("1028", "false", ""),
        ("1029", "true", "not in the list of values"),
        ("1200", "false", ""),
    ]
    assert "decimal was ," in run_cli(*command, "--values", values).stderr
    values.write_text("01028")
    assert "values was" in run_cli(*command, "--values", values, "--decimal=,").stderr


def test_marked_number_has_a_review_reason():
    pixels = np.full((24, 40), fake_stages.LOW_CONFIDENCE_LEVEL, np.uint8)
    (number,) = recognize.read(pixels, **fake_stages.make_stages()).numbers
    assert (number.value, number.needs_review, number.doubt) == (
        1200,
        True,
        ReviewReason.LOW_CONFIDENCE,
    )


def test_record_holds_field_boxes_and_constraints(tmp_path):
    (tmp_path / "codes.txt").write_text("\n".join(map(str, range(1000, 2000))))
    (tmp_path / "a.toml").write_text(
        """
        decimal = ","
        checks = ["a + b == 1000"]
        fields.a = {box = [0, 0, 20, 24], range = [0, 2000], values = "codes.txt"}
        fields.b = {box = [200, 0, 20, 24], values = [0, "01"]}
        """
    )
    pixels = np.full((24, 300), fake_stages.BLANK_LEVEL, np.uint8)
    pixels[:, :100] = 28
    pipeline = recognize.Pipeline(**fake_stages.make_stages(), layout="digit")
    (result,) = pickle.loads(pickle.dumps(Form(tmp_path / "a.toml", pipeline))).read(pixels).pages
    record = json.loads(format_json_line(result))
    doubt, codes = "the check a + b == 1000 fails", str(tmp_path / "codes.txt")
    assert [list(detail.values()) for detail in record["field_details"]] == [
        ["a", [0, 0, 20, 24], None, [0, 2000], codes, None, None, None, None],
        ["b", [200, 0, 20, 24], None, None, ["0", "01"], doubt, None, None, None],
    ]
    assert record["checks"] == [{"text": "a + b == 1000", "fields": ["a", "b"], "holds": False}]
    assert [(number["value"], number["doubt"]) for number in record["numbers"]] == [(1028, doubt)]
    assert json.loads(format_json_line(from_record(record))) == record


def test_correction_updates_values_and_checks(tmp_path):
    failed_page = resolve_form(
        decimal=",", yes=make_reading("1.350"), no=None, valid=make_reading("1250", index=50)
    )
    results = save_results(tmp_path / "a.jsonl", failed_page)
    (failed_page,) = read_results(results)
    yes, valid = failed_page.numbers
    items = make_correction(failed_page, yes, "1.250"), make_correction(failed_page, valid, "1250")
    corrections = save_corrections(tmp_path / "c.json", *items)
    run_cli("export", results, "--corrections", corrections, "-o", tmp_path / "b.jsonl")
    (record,) = parse_json_lines((tmp_path / "b.jsonl").read_text())
    assert [number["value"] for number in record["numbers"]] == [1250, 1250]
    assert (record["checks"][0]["holds"], from_record(record).to_review) == (True, 0)


def test_workbook_has_numeric_values_beside_texts(tmp_path):
    form = resolve_form(
        yes=make_reading("007"), no=None, valid=make_reading("6½"), day=make_reading("14/07")
    )
    cells = [
        make_reading(text, cell=recognize.Cell(1, 1, column))
        for column, text in enumerate(["012", "=1+1"], 1)
    ]
    save_results(tmp_path / "a.jsonl", form, make_page_result("b.png", *cells))
    assert run_cli("export", tmp_path / "a.jsonl", "-o", tmp_path / "a.xlsx").returncode == 0
    workbook = openpyxl.load_workbook(tmp_path / "a.xlsx")
    assert [cell.value for cell in workbook["Fields"][2][2:6]] == ["007", None, "6½", "14/07"]
    row = workbook["Field values"][2][2:6]
    assert [cell.value for cell in row] == [7, None, 6.5, "14/07"]
    assert [bool(cell.fill.fill_type) for cell in row] == [True, True, True, False]
    assert [(cell.value, cell.data_type) for cell in workbook["Table values"][2][4:]] == [
        (12, "n"),
        ("=1+1", "s"),
    ]
    first = dict(zip(*list(workbook["Numbers"].values)[:2], strict=True))
    assert (first["text"], first["value"], first["doubt"]) == ("007", 7, f"the check {SUM} fails")
