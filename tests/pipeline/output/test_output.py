"""The output formats: JSON Lines round trips, text, CSV escaping and workbook cells."""

import csv
import json
from dataclasses import replace

import openpyxl
import pytest

from recognize import Alternative, Cell, Digit, FieldDetail, InputError, Number, PageResult
from recognize.pipeline.output import worksheets
from recognize.pipeline.output.formats import choose_format
from recognize.pipeline.output.records import read_results

BOX = (1, 2, 3, 4)
CONFIDENT_NUMBER = Number(
    text="01028",
    confidence=0.99,
    needs_review=False,
    line=1,
    box=BOX,
    digits=(Digit(0, 0.999, BOX),),
    field="@postcode",
)
FLAGGED_NUMBER = Number(
    text="-264.27",
    confidence=0.5,
    needs_review=True,
    line=2,
    box=BOX,
    digits=(Digit(2, 0.6, BOX),),
    cell=Cell(table=1, row=2, column=3),
    alternatives=(Alternative("264.27", 0.25),),
    doubt="a faint minus",
)
PAGES = [
    PageResult(
        "=1+1.png", 1, 40, 24, (CONFIDENT_NUMBER, FLAGGED_NUMBER), turned=90, model="default@abc"
    ),
    PageResult('reçu, "日本"\n.pdf', 2, 40, 24),
    PageResult("latin\udce9.png", 1, 0, 0, error="the file is empty"),
]


def write_pages(path, pages=PAGES):
    """Write `pages` in the format of the suffix of `path`, and return `path`."""
    choose_format(None, path).write(pages, path)
    return path


def test_json_lines_round_trip(tmp_path):
    assert list(read_results(write_pages(tmp_path / "a.jsonl"))) == PAGES


def test_json_lines_keep_the_table_row_and_column_of_a_field(tmp_path):
    details = (
        FieldDetail("station", BOX),
        FieldDetail("rain.jan.1", BOX, table="rain", row="jan", column="1"),
    )
    page = PageResult("a.png", 1, 9, 9, fields=("station", "rain.jan.1"), field_details=details)
    assert list(read_results(write_pages(tmp_path / "a.jsonl", [page]))) == [page]


def test_a_record_of_version_1_always_opens(tmp_path):
    (tmp_path / "a.jsonl").write_text(
        '{"file": "a.png", "page": 1, "width": 9, "height": 8, "error": null, "version": 1, '
        '"numbers": [{"text": "01028", "confidence": 0.99, "needs_review": false, "line": 1, '
        '"box": [1, 2, 3, 4], "digits": [{"value": 0, "confidence": 0.999, "box": [1, 2, 3, 4]}], '
        '"field": "@postcode", "added later": 0}]}\r\n\r\n',
        encoding="utf-8-sig",
    )
    assert list(read_results(tmp_path / "a.jsonl")) == [
        PageResult("a.png", 1, 9, 8, (CONFIDENT_NUMBER,))
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [("file,page", "not JSON"), ("{}", "has no 'file'"), (json.dumps({"version": 2}), "newer")],
)
def test_a_line_that_is_not_a_supported_record_is_rejected(line, cause, tmp_path):
    path = write_pages(tmp_path / "a.jsonl")
    path.write_text(path.read_text() + line)
    with pytest.raises(InputError, match=f"line 4 .*{cause}"):
        list(read_results(path))


@pytest.mark.parametrize(
    ("key", "value"),
    [
        *(("box", box) for box in ([1, 2], None, [1, 2, "3", 4])),
        *(("confidence", confidence) for confidence in (None, "0.5", float("nan"))),
        ("text", 1028),
        ("needs_review", "no"),
        ("alternatives", 7),
    ],
)
def test_the_error_for_an_invalid_value_names_its_key(key, value, tmp_path):
    path = write_pages(tmp_path / "a.jsonl", PAGES[:1])
    record = json.loads(path.read_text())
    record["numbers"][0][key] = value
    path.write_text(json.dumps(record))
    with pytest.raises(InputError, match=f"line 1 .*`{key}` is .*, expected"):
        list(read_results(path))


@pytest.mark.parametrize("fields", [(), ("@postcode",)])
@pytest.mark.parametrize(
    ("text", "expected_cell"), [("=1+1", "'=1+1"), ("-1+A1", "'-1+A1"), ("-3'624½", "-3'624½")]
)
def test_csv_escapes_formulas_but_not_numbers(text, expected_cell, fields, tmp_path):
    page = PageResult("a.png", 1, 9, 9, (replace(CONFIDENT_NUMBER, text=text),), fields=fields)
    [row] = csv.DictReader(write_pages(tmp_path / "a.csv", [page]).read_text("utf-8").splitlines())
    assert row["'@postcode" if fields else "text"] == expected_cell


def test_text_lists_numbers_with_confidences_and_errors(tmp_path):
    assert write_pages(tmp_path / "a.txt", [PAGES[0], PAGES[2]]).read_text().splitlines() == [
        "=1+1.png",
        "  @postcode: 01028          99.0%   0 (99.9%)",
        "  row 2, column 3: -264.27  50.0%   2 (60.0%)   needs review: a faint minus",
        "latin\\udce9.png",
        "  failed: the file is empty",
    ]


def test_csv_has_a_row_for_every_page_and_no_formula(tmp_path):
    with write_pages(tmp_path / "a.csv").open(encoding="utf-8", newline="") as file:
        rows = [
            (row["file"], row["text"], row["field"], row["row"], row["error"])
            for row in csv.DictReader(file)
        ]
    assert rows == [
        ("'=1+1.png", "01028", "'@postcode", "", ""),
        ("'=1+1.png", "-264.27", "", "2", ""),
        (PAGES[1].file, "", "", "", ""),
        ("latin\\udce9.png", "", "", "", "the file is empty"),
    ]


def test_workbook_keeps_text_and_highlights_numbers_to_review(tmp_path):
    workbook = openpyxl.load_workbook(write_pages(tmp_path / "a.xlsx"))
    sheet = workbook["Numbers"]
    assert [cell.value for cell in sheet["D"]] == ["text", "01028", "-264.27", None, None]
    assert [cell.row for cell in sheet["D"] if cell.fill.fill_type] == [3]
    assert (sheet["A2"].value, sheet["A2"].data_type) == ("=1+1.png", "s")
    assert [row[1:6] for row in workbook["Pages"].values][1:] == [
        (1, "01028 -264.27", 2, 1, None),
        (2, "", 0, 0, None),
        (1, "", 0, 0, "the file is empty"),
    ]


def test_rows_past_max_rows_continue_in_another_worksheet(tmp_path, monkeypatch):
    monkeypatch.setattr(worksheets, "MAX_ROWS", 3)
    pages = [replace(PAGES[0], page=number) for number in (1, 2)]
    workbook = openpyxl.load_workbook(write_pages(tmp_path / "a.xlsx", pages))
    assert [cell.value for cell in workbook["Numbers 2"]["B"]] == ["page", 2, 2]
