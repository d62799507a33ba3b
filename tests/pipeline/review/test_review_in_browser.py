"""The review page, in headless Chromium."""

import json
import shlex
from dataclasses import replace

import openpyxl
import pytest
from playwright.sync_api import expect

from recognize import Alternative, Cell
from recognize.pipeline.documents.constraints.numeric_value import parse_numeric_value
from recognize.pipeline.results import Table
from recognize.pipeline.training.data.examples import load_examples
from tests.helpers.command_line import read_output_texts, run_cli
from tests.helpers.result_factories import (
    HTML_INJECTION,
    make_correction,
    make_form_result,
    make_number,
    make_page_result,
    save_corrections,
    save_scan,
)
from tests.helpers.review_driver import (
    click_cell,
    click_scan,
    download_corrections,
    export_first_page,
    open_review,
    open_review_of_pages,
    open_scan_view,
)

THREE_NUMBERS = make_number("11", 0.1), make_number("22", 0.2, 1), make_number("33", 0.3, 2)


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_scan(tmp_path / "a.png")


def open_review_of_numbers(tab, directory, *numbers, name="a.png"):
    """Open the review of one scan with `numbers`, and return the path of the results."""
    page = make_page_result(save_scan(directory / name), *numbers)
    return open_review_of_pages(tab, directory, page)


def download_texts(tab, directory):
    """Save the corrections to c.json in `directory`, and return their texts."""
    return [text for _, _, text in download_corrections(tab, directory / "c.json")]


def list_field_names(tab):
    return tab.locator(".item .name").all_text_contents()


def test_review_by_keyboard_from_reload_to_spreadsheet(tab, tmp_path):
    numbers = (
        make_number("4", 0.7),
        make_number("1028", 0.2, 1),
        make_number("11", 0.5, 2),
        make_number("77", 0.3, 3),
    )
    results_path = open_review_of_numbers(tab, tmp_path, *numbers, name=f"{HTML_INJECTION}.png")
    expect(tab.locator(".current")).to_contain_text(f"{HTML_INJECTION}.png")
    assert tab.evaluate("[...document.images].map((image) => image.naturalWidth > 0)") == [True] * 4
    tab.keyboard.type("01028\n\nx")
    tab.reload()
    expect(tab.locator("#count")).to_have_text("3 of 4 done")
    expect(tab.locator(".current input")).to_have_value("4")
    assert download_corrections(tab, tmp_path / "corrections.json") == [
        ("1028", "corrected", "01028"),
        ("77", "accepted", "77"),
        ("11", "not_a_number", ""),
    ]
    output_path = tmp_path / "final.xlsx"
    run_cli(
        "export", results_path, "--corrections", tmp_path / "corrections.json", "-o", output_path
    )
    assert read_output_texts(output_path) == ["4", "01028", "77"]

    tab.evaluate("localStorage.clear()")
    tab.reload()
    expect(tab.locator("#count")).to_have_text("0 of 4 done")
    tab.set_input_files("#file-input", tmp_path / "corrections.json")
    expect(tab.locator("#count")).to_have_text("3 of 4 done")


def test_accidental_keystrokes_record_no_decision(tab, tmp_path):
    open_review_of_numbers(
        tab, tmp_path, make_number("?", 0), make_number("2", 0.2, 1), make_number("3", 0.3, 2)
    )
    tab.keyboard.type("\n=1\n")
    expect(tab.locator("#validation")).to_contain_text("Type digits")
    expect(tab.locator("#count")).to_have_text("0 of 3 done")
    tab.keyboard.press("Escape")
    tab.keyboard.type("xu5")
    tab.keyboard.press("ArrowDown")  # commits the 5
    for _ in range(3):
        tab.keyboard.down("Enter")  # auto-repeat must make only one decision
    tab.keyboard.up("Enter")
    expect(tab.locator("#count")).to_have_text("2 of 3 done")
    tab.click(".current >> text=Not a number")
    tab.keyboard.press("Enter")
    assert download_texts(tab, tmp_path) == ["5", "2", ""]


def test_a_list_of_two_thousand_items_is_paginated(tab, tmp_path):
    numbers = [make_number(f"{index:04}", index / 2500, index) for index in reversed(range(2000))]
    open_review_of_numbers(tab, tmp_path, *numbers)
    assert tab.locator(".item").count() < 100
    tab.click(".item >> nth=49 >> img")
    tab.keyboard.type("\n9\n")
    tab.keyboard.press("PageDown")
    expect(tab.locator(".current input")).to_have_value("0101")
    tab.reload()
    expect(tab.locator("#count")).to_have_text("2 of 2000 done")
    corrections_path = tmp_path / "c.json"
    assert download_corrections(tab, corrections_path) == [
        ("0049", "accepted", "0049"),
        ("0050", "corrected", "9"),
    ]
    assert json.loads(corrections_path.read_text())["version"] == 1


def test_a_double_click_decides_once_and_can_be_undone(tab, tmp_path):
    numbers = [make_number(str(index), index / 100, index) for index in range(20)]
    open_review_of_numbers(tab, tmp_path, *numbers)
    tab.click(".item >> nth=9 >> img")  # mid-list, the next row scrolls under the pointer
    tab.dblclick(".current >> text=Accept")
    expect(tab.locator("#count")).to_have_text("1 of 20 done")
    expect(tab.locator(".current input")).to_have_value("10")
    tab.click("#undo")
    expect(tab.locator("#count")).to_have_text("0 of 20 done")
    expect(tab.locator(".current input")).to_have_value("9")


@pytest.mark.parametrize("letter", "xusap")
def test_shortcuts_are_disabled_while_typing(tab, tmp_path, letter):
    open_review_of_numbers(tab, tmp_path, *THREE_NUMBERS)
    tab.keyboard.type(f"\n4{letter}5\n")
    expect(tab.locator(".current input")).to_have_value(f"4{letter}5")
    tab.keyboard.press("Escape")
    assert download_corrections(tab, tmp_path / "c.json") == [("11", "accepted", "11")]


def test_opening_a_file_keeps_newer_decisions(tab, tmp_path):
    open_review_of_numbers(tab, tmp_path, *THREE_NUMBERS)
    tab.keyboard.type("1\n2\n")
    download_corrections(tab, tmp_path / "old.json")
    tab.keyboard.type("uu7\n")  # the second is undecided again, and the first is now 7
    download_corrections(tab, tmp_path / "new.json")
    tab.set_input_files("#file-input", tmp_path / "old.json")
    expect(tab.locator("#message")).to_contain_text("Took 0 decisions from old.json. Kept 2 newer")
    assert download_corrections(tab, tmp_path / "c.json") == [("11", "corrected", "7")]

    tab.evaluate("localStorage.clear()")
    tab.reload()
    for name in "old.json", "new.json":
        tab.set_input_files("#file-input", tmp_path / name)
        expect(tab.locator("#message")).to_contain_text(name)
    assert download_texts(tab, tmp_path) == ["7", "2"]


def test_a_save_includes_decisions_from_another_review_of_the_same_results(tab, tmp_path):
    results_path = open_review_of_pages(
        tab,
        tmp_path,
        make_page_result("a.png", THREE_NUMBERS[0], make_number("9", 0.99, 1)),
        options=["--all"],
    )
    tab.keyboard.press("ArrowDown")
    tab.keyboard.type("8\n")
    open_review(tab, results_path, tmp_path / "ordinary.html")
    expect(tab.locator("#count")).to_have_text("0 of 1 done")
    tab.keyboard.type("\n")
    assert download_texts(tab, tmp_path) == ["11", "8"]


def test_the_printed_command_names_the_file_just_saved(tab, tmp_path):
    open_review_of_numbers(tab, tmp_path, *THREE_NUMBERS)
    tab.evaluate("localStorage.clear()")
    file_names = []
    for typed in "123":
        with tab.expect_download() as download:
            tab.keyboard.type(f"{typed}\ns")
        file_names.append(download.value.suggested_filename)
        download.value.save_as(file_names[-1])
    assert file_names[0] == "corrections.json" and len(set(file_names)) == 3
    _, arguments = tab.inner_text("#message").split("Next: recognize")
    run_cli(*shlex.split(arguments))
    assert read_output_texts(tmp_path / "final.xlsx") == ["1", "2", "3"]


def test_a_form_is_reviewed_by_field(tab, tmp_path):
    readings = {"yes": "111 544", HTML_INJECTION: "5", "no": "", "valid": "7"}
    form = make_form_result("a.png", readings, "yes + no == valid", "why not")
    *numbers, valid = form.numbers
    valid = replace(valid, confidence=0.3, alternatives=(Alternative("111544", 0.2),))
    results_path = open_review_of_pages(tab, tmp_path, replace(form, numbers=(*numbers, valid)))
    assert list_field_names(tab) == ["yes", "no", "valid", HTML_INJECTION]
    expect(tab.locator(".check")).to_contain_text("yes + no == valid")
    expect(tab.locator(".current")).to_contain_text("why not")
    frame = tab.locator(".current .crop i").bounding_box()
    assert frame["width"] / frame["height"] == pytest.approx(150 / 20, rel=0.05)  # the field's box

    tab.keyboard.press("Enter")
    expect(tab.locator("#validation")).to_contain_text("111 544 is more than one number")
    tab.keyboard.press("Escape")
    tab.keyboard.type("111540\n4\nax")
    corrected_page = export_first_page(tab, results_path)
    assert [(number.field, number.value) for number in corrected_page.numbers] == [
        ("yes", 111540),
        ("no", 4),
        ("valid", 111544),
    ]
    assert corrected_page.checks[0].holds and not corrected_page.to_review


@pytest.mark.parametrize(
    ("constraint", "invalid_text", "expected_message", "valid_text"),
    [
        ({"pattern": r"\d{5}"}, "102", "does not fit the pattern", "01028"),
        ({"pattern": r"\d{,2}.5|[.,]\d"}, "1275", "does not fit the pattern", "6½"),
        ({"range": (1, 300)}, "301", "is not between 1 and 300", "2,5"),
        ({"range": (1, 300)}, "", "counts as 0", "300"),
        ({"values": ("01028", "7")}, "1028", "not in the list", "007"),
        ({"values": "codes.txt"}, "40000", "not in the list", "39999"),
    ],
)
def test_a_constraint_violation_needs_confirmation(
    tab, tmp_path, constraint, invalid_text, expected_message, valid_text
):
    (tmp_path / "codes.txt").write_text("\n".join(map(str, range(40_000))))
    open_review_of_pages(
        tab,
        tmp_path,
        make_form_result("a.png", {"a": "1", "b": "2"}, doubt="faint", a=constraint, b=constraint),
    )
    tab.keyboard.press("Backspace")
    tab.keyboard.type(f"{invalid_text}\n\n")  # a second Enter must not confirm
    tab.keyboard.press("ArrowDown")
    expect(tab.locator("#validation")).to_contain_text(expected_message)
    expect(tab.locator("#count")).to_have_text("0 of 2 done")
    tab.keyboard.press("Enter")
    tab.keyboard.type(f"y{valid_text}\n")
    assert download_texts(tab, tmp_path) == [invalid_text, valid_text]


def test_the_page_and_the_export_agree_on_values(tab, tmp_path):
    open_review_of_numbers(tab, tmp_path, *THREE_NUMBERS)
    texts = "01028 1'028 6½ -½ 7,5 1,250 1.250,50 12,50,000 14/07 -.44 1.2.3 1.5½ 0,250 12:30"
    texts += " 7.57E-02 -1,250e+3 6.02E23 0.0E999 9E999 9E-999 1.23456789012345E-10 1.2.3E4"
    cases = [(text, mark) for text in [*texts.split(), "9" * 16] for mark in (None, ".", ",")]
    script = "(cases) => cases.map(([text, mark]) => parseNumericValue(text, mark))"
    browser_values = tab.evaluate(script, [list(case) for case in cases])
    assert browser_values == [parse_numeric_value(*case) for case in cases]


def test_corrections_of_single_numbers_in_a_field_are_imported(tab, tmp_path):
    form = make_form_result("a.png", {"a": "1 2", "b": "3 4"}, doubt="two numbers")
    results_path = open_review_of_pages(tab, tmp_path, form)
    records = [
        make_correction(form, form.numbers[0], "12"),
        make_correction(form, form.numbers[1], ""),
        make_correction(form, form.numbers[2], "8"),
    ]
    tab.set_input_files("#file-input", save_corrections(tmp_path / "old.json", *records))
    expect(tab.locator("#count")).to_have_text("1 of 2 done")
    numbers = export_first_page(tab, results_path).numbers
    actual = [(number.field, number.text, number.needs_review) for number in numbers]
    assert actual == [("a", "12", False), ("b", "8", False), ("b", "4", True)]


def test_failed_pages_are_listed_and_a_refused_form_is_filled_in(tab, tmp_path):
    valid_page = make_form_result(
        save_scan(tmp_path / "b.png"), {"a": "1", "b": "2"}, a={"pattern": r"\d"}
    )
    refused_page = make_page_result("a.png", error="another form", fields=valid_page.fields)
    failed_page = replace(make_page_result("bad.png", error="the file is empty"), width=0, height=0)
    results_path = open_review_of_pages(tab, tmp_path, refused_page, valid_page, failed_page)
    expect(tab.locator("#message")).to_contain_text("2 pages failed")
    index_entries = tab.locator("#index button").all_text_contents()
    assert index_entries[:2] == ["a.pnganother form", "bad.pngthe file is empty"]
    open_scan_view(tab, "a.png")
    click_scan(tab, (10, 20), drag_to=(70, 44))
    tab.keyboard.type("12\n")
    expect(tab.locator("#validation")).to_contain_text("pattern")  # the constraint comes from b.png
    tab.keyboard.type("y5\n")
    tab.reload()
    corrected_page = export_first_page(tab, results_path)
    assert [(number.field, number.value) for number in corrected_page.numbers] == [
        ("a", 12),
        ("b", 5),
    ]
    assert (corrected_page.error, corrected_page.to_review, corrected_page.numbers[0].box) == (
        None,
        0,
        (10, 20, 60, 24),
    )
    training_data = load_examples(tmp_path / "c.json")
    assert [(example.field, example.numbers) for example in training_data.examples] == [
        ("a", ("12",))
    ]
    assert [correction.field for correction in training_data.unlocated_fields] == ["b"]


@pytest.mark.parametrize(("turned", "cell"), [(0, (2, 3)), (90, (1, 2)), (180, (2, 1))])
def test_empty_cells_of_a_table_are_filled_in(tab, tmp_path, turned, cell):
    center_number = make_number("5", 0.99, box=(90, 50, 20, 20), cell=Cell(1, 2, 2))
    table = Table(3, 3, (10, 0, 180, 120))
    results_path = open_review_of_pages(
        tab, tmp_path, make_page_result("a.png", center_number, tables=(table,), turned=turned)
    )
    open_scan_view(tab, "a.png")
    click_scan(tab, (165, 60))
    tab.keyboard.type("07\n")
    tab.keyboard.press("g")
    click_cell(tab, 3, 2)
    tab.keyboard.type("9\n")
    download_corrections(tab, tmp_path / "c.json")
    run_cli("export", results_path, "--corrections", "c.json", "-o", "final.xlsx")
    _, *rows = openpyxl.load_workbook("final.xlsx")["Table values"].values
    grid = {
        (row[3], column): value for row in rows for column, value in enumerate(row[4:], 1) if value
    }
    assert grid == {(2, 2): 5, cell: 7, (3, 2): 9}


def test_added_numbers_persist_across_reload_and_import(tab, tmp_path):
    open_review_of_pages(tab, tmp_path, make_page_result("a.png"))
    open_scan_view(tab, "a.png")
    for point, typed in ((40, 30), "123\n"), ((140, 30), "4\nx"), ((40, 90), ""):
        click_scan(tab, point)
        tab.keyboard.type(typed)
    tab.reload()
    expected = [("", "added", "123"), ("", "not_a_number", "")]
    assert sorted(download_corrections(tab, tmp_path / "c.json")) == expected
    tab.evaluate("localStorage.clear()")
    tab.reload()
    for _ in range(2):
        tab.set_input_files("#file-input", tmp_path / "c.json")
        expect(tab.locator("#index")).to_contain_text("1 added")
    assert sorted(download_corrections(tab, tmp_path / "again.json")) == expected
    assert [example.numbers for example in load_examples(tmp_path / "c.json").examples] == [
        ("123",)
    ]


@pytest.mark.parametrize(("width", "height"), [(375, 667), (320, 568)])
def test_a_phone_shows_the_whole_crop_and_the_symbol_buttons(tab, tmp_path, width, height):
    original_size = tab.viewport_size
    tab.set_viewport_size({"width": width, "height": height})
    try:
        open_review_of_numbers(tab, tmp_path, *THREE_NUMBERS, make_number("44", 0.4, 3))
        for symbol in "/-:":
            for selector in ".crop", "input", ".actions":
                expect(tab.locator(f".current {selector}")).to_be_in_viewport(ratio=0.99)
            header = tab.locator("header").bounding_box()
            crop = tab.locator(".current .crop").bounding_box()
            assert crop["y"] >= header["height"]
            tab.keyboard.type("1")
            tab.locator(".symbols").get_by_text(symbol).click()
            tab.keyboard.type("2\n")
        assert tab.evaluate("document.documentElement.scrollWidth") == width
        assert download_texts(tab, tmp_path) == ["1/2", "1-2", "1:2"]
    finally:
        tab.set_viewport_size(original_size)
