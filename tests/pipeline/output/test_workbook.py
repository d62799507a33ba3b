"""The workbook keeps text that exceeds the length limit of a cell."""

import openpyxl

from recognize.pipeline.output.workbook import write_workbook
from tests.helpers.result_factories import make_number, make_page_result


def test_long_page_text_continues_in_the_next_rows_between_numbers(tmp_path):
    texts = [f"{index:06}-{index:07}" for index in range(2500)]
    pages = [
        make_page_result("a.png", *(make_number(text, 0.99) for text in texts)),
        make_page_result("b.png", make_number("7", 0.99)),
    ]
    write_workbook(pages, tmp_path / "a.xlsx")
    _, *rows = openpyxl.load_workbook(tmp_path / "a.xlsx", read_only=True)["Pages"].values
    assert [(row[0], row[1], row[3]) for row in rows] == [
        ("a.png", 1, 2500),
        ("a.png", 1, None),
        ("b.png", 1, 1),
    ]
    assert [text for row in rows for text in row[2].split()] == [*texts, "7"]
