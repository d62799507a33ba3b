"""A template's table in a workbook, which gives it a sheet, and in a CSV file."""

from dataclasses import replace

import openpyxl
import pandas as pd
import pytest

from recognize import FieldDetail, PageResult
from recognize.pipeline.output.workbook import write_workbook
from tests.helpers.command_line import run_cli
from tests.helpers.result_factories import make_number, make_page_result
from tests.helpers.table_factories import CELL_TEXTS, draw_table_form, save_table_template

BOX = (1, 2, 30, 40)


def make_table_page(*table_names, plain_fields=()):
    """Return a page whose tables have the rows 1 and 02, and the columns a and =b."""
    details = [FieldDetail(name, BOX) for name in plain_fields]
    numbers = [make_number("01028", 0.99, field=name, value=1028) for name in plain_fields]
    for table in table_names:
        details += [
            FieldDetail(f"{table}.{row}.{column}", BOX, table=table, row=row, column=column)
            for row in ("1", "02")
            for column in ("a", "=b")
        ]
        details[-1] = replace(details[-1], doubt="the check fails")
        numbers += [
            make_number("7,5", 0.99, field=f"{table}.1.a", value=7.5),
            make_number("3", 0.5, field=f"{table}.1.=b", value=3),
            make_number("?", 0, field=f"{table}.02.a"),
        ]
    fields = tuple(detail.name for detail in details)
    return make_page_result("a.png", *numbers, fields=fields, field_details=tuple(details))


def save_and_load(pages, directory):
    write_workbook(pages, directory / "a.xlsx")
    return openpyxl.load_workbook(directory / "a.xlsx")


def test_a_table_has_a_row_per_page_and_table_row(tmp_path):
    failed_page = PageResult("empty.png", 1, 0, 0, error="the file is empty")
    workbook = save_and_load([failed_page, make_table_page("t", plain_fields=["id"])], tmp_path)
    assert workbook.sheetnames == ["Fields", "Field values", "t", "Numbers", "Pages"]
    assert list(workbook["t"].values) == [
        ("file", "page", "row", "a", "=b", "to_review", "error"),
        ("empty.png", 1, 1, None, None, None, "the file is empty"),
        ("empty.png", 1, "02", None, None, None, "the file is empty"),
        ("a.png", 1, 1, 7.5, 3, "=b", None),
        ("a.png", 1, "02", "?", None, "a; =b", None),
    ]
    assert workbook["t"]["E1"].data_type == "s"
    highlighted = [cell.coordinate for row in workbook["t"] for cell in row if cell.fill.fill_type]
    assert highlighted == ["G2", "G3", "E4", "D5", "E5"]
    header, _, field_row = workbook["Fields"].values
    assert header == ("file", "page", "id", "to_review", "error")
    assert field_row == ("a.png", 1, "01028", "t", None)


@pytest.mark.parametrize(
    ("table_names", "expected_sheet_names"),
    [
        (["rain", "Rain"], ["rain", "Rain 2"]),
        (["pages", "History"], ["pages table", "History table"]),
        (["'mm/day [1]'"], ["_mm_day _1__"]),
        (["x" * 40, "x" * 41], ["x" * 31, "x" * 29 + " 2"]),
    ],
)
def test_any_table_name_gives_a_valid_sheet_name(table_names, expected_sheet_names, tmp_path):
    workbook = save_and_load([make_table_page(*table_names)], tmp_path)
    assert workbook.sheetnames == [*expected_sheet_names, "Numbers", "Pages"]


def test_pandas_reads_the_table_of_a_batch_and_of_its_export(tmp_path):
    template_path = save_table_template(tmp_path)
    draw_table_form(CELL_TEXTS).save(tmp_path / "copy.png")
    for name in "a.xlsx", "a.jsonl":
        arguments = "--template", template_path, "--region", "extra=0,400,90,90"
        assert run_cli(tmp_path / "copy.png", *arguments, "-o", tmp_path / name).returncode == 0
    for name in "b.xlsx", "b.csv":
        assert run_cli("export", tmp_path / "a.jsonl", "-o", tmp_path / name).returncode == 0

    table = pd.read_excel(tmp_path / "a.xlsx", "rain", index_col="row")
    assert table.loc[["jan", "feb"], ["days", "north", "south"]].sum().tolist() == [19, 305, 24]
    assert table.equals(pd.read_excel(tmp_path / "b.xlsx", "rain", index_col="row"))
    assert pd.read_csv(tmp_path / "b.csv")["rain.feb.south"].tolist() == [20]
