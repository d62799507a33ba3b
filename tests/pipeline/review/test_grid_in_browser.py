"""The review page's table view, in headless Chromium."""

from dataclasses import replace

import pytest
from playwright.sync_api import expect

from recognize.pipeline.review.number_edits import rotate_box
from recognize.pipeline.training.data.examples import load_examples
from tests.helpers.result_factories import (
    HEIGHT,
    HTML_INJECTION,
    WIDTH,
    make_added_correction,
    make_correction,
    make_form_result,
    make_table_result,
    read_cell_texts,
    save_corrections,
    save_scan,
)
from tests.helpers.review_driver import (
    click_cell,
    click_scan,
    download_corrections,
    export_first_page,
    open_review_of_pages,
    open_table_view,
    read_grid,
)


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_scan(tmp_path / "a.png")


def open_grid(tab, directory, page):
    """Open the grid of the first table of `page`, and return the path of the results."""
    results_path = open_review_of_pages(tab, directory, page)
    open_table_view(tab)
    return results_path


def press_keys(tab, *keys):
    for key in keys:
        tab.keyboard.press(key)


def assert_grid_and_export_equal(tab, results_path, expected_rows):
    assert read_grid(tab) == expected_rows
    assert read_cell_texts(export_first_page(tab, results_path)) == expected_rows


def turn_upside_down(page):
    def turn_box(box):
        x, y, width, height = rotate_box(box, 180)
        return x + WIDTH, y + HEIGHT, width, height

    [table] = page.tables
    table = replace(table, cell_boxes=tuple(map(turn_box, table.cell_boxes)))
    numbers = tuple(replace(number, box=turn_box(number.box)) for number in page.numbers)
    return replace(page, numbers=numbers, tables=(table,), turned=180)


@pytest.mark.parametrize("has_cell_boxes", [True, False])
def test_typing_replaces_a_cell_that_was_read_in_two_parts(tab, tmp_path, has_cell_boxes):
    page = make_table_result("a.png", [["8 68", "2"]], ["68"], has_cell_boxes=has_cell_boxes)
    results_path = open_review_of_pages(tab, tmp_path, page)
    expect(tab.locator(".current")).to_contain_text("Table 1, row 1, column 1")
    tab.keyboard.type("8,68\n")
    exported = export_first_page(tab, results_path)
    assert (read_cell_texts(exported), exported.to_review) == ([["8,68", "2"]], 0)
    assert [example.numbers for example in load_examples(tmp_path / "c.json").examples] == [
        ("8,68",)
    ]


def test_the_keyboard_moves_through_the_grid(tab, tmp_path):
    page = make_table_result("a.png", [["1", "2", "3"], ["4", "", "6"]], doubtful=["1", "6"])
    results_path = open_review_of_pages(tab, tmp_path, page)
    tab.keyboard.type("g11\n44\n")  # Enter moves down, then to the top of the next column
    press_keys(tab, "ArrowDown", "5", "7", "ArrowLeft", "0")  # the arrow moves the caret
    press_keys(
        tab, "ArrowUp", "x", "n", "9", "ArrowRight", "Shift+Tab", "ArrowUp", "Tab", "8", "Enter"
    )
    assert_grid_and_export_equal(tab, results_path, [["11", "", "8"], ["44", "507", "9"]])
    expect(tab.locator("#count")).to_have_text("2 of 2 done")
    click_scan(tab, (100, 90))
    expect(tab.locator(".current input")).to_have_value("507")


def test_sums_are_updated_while_typing(tab, tmp_path):
    rows = [["0.1", "5"], ["0.7", "1/2"], ["0.3", "9"]]
    results_path = open_grid(tab, tmp_path, make_table_result("a.png", rows, sums={1: False}))
    expect(tab.locator(".column-sum")).to_have_text(["0.8 +0.5", "?"])
    click_cell(tab, 2, 1)
    tab.keyboard.type("0.2")
    expect(tab.locator(".column-sum")).to_have_text(["0.3 ✓", "?"])
    tab.keyboard.press("Escape")
    expect(tab.locator(".column-sum").first).to_have_text("0.8 +0.5")
    tab.keyboard.type("0.2\n")
    assert export_first_page(tab, results_path).checks[0].holds


def test_ambiguous_texts_are_summed_with_the_decimal_mark_of_their_table(tab, tmp_path):
    rows = [["1.5", "1.250"], ["1.5", "3.250"], ["3.0", "3.500"]]
    results_path = open_grid(tab, tmp_path, make_table_result("a.png", rows, sums={2: False}))
    expect(tab.locator(".column-sum").last).to_have_text("4.5 +1")
    tab.keyboard.press("Enter")  # a decision in the other column
    assert export_first_page(tab, results_path).checks[0].holds is False


@pytest.mark.parametrize("missed_row", [1, 2])
def test_a_missed_number_joins_the_sum_of_its_column(tab, tmp_path, missed_row):
    rows = [["2", "1"], ["2", "1"], ["2", "1"], ["6", "3"]]
    rows[missed_row - 1][0] = ""
    page = make_table_result("a.png", rows, sums={1: False, 2: True})
    results_path = open_grid(tab, tmp_path, page)
    click_cell(tab, missed_row, 1)
    tab.keyboard.type("2\n")
    expect(tab.locator(".column-sum")).to_have_text(["6 ✓", "3 ✓"])
    exported = export_first_page(tab, results_path)
    assert [check.holds for check in exported.checks] == [True, True]


@pytest.mark.parametrize("is_upside_down", [False, True])
def test_rows_and_columns_are_merged_split_and_removed(tab, tmp_path, is_upside_down):
    rows = [["1900", "", "7"], ["1 2", "", "7"], ["", "3", "7"], ["4 5\n7 8", "6\n9", "7"]]
    page = make_table_result("a.png", rows)
    results_path = open_grid(tab, tmp_path, turn_upside_down(page) if is_upside_down else page)
    click_cell(tab, 1, 3)
    press_keys(tab, "Shift+R", "r", "m", "ArrowDown", "d", "ArrowLeft")
    tab.click("[data-axis=column][data-action=split]")
    assert read_grid(tab) == [["1", "2", "3"], ["4", "5", "6"], ["7", "8", "9"]]
    tab.keyboard.type("40\n")
    expected_rows = [["1", "2", "3"], ["40", "5", "6"], ["7", "8", "9"]]
    assert_grid_and_export_equal(tab, results_path, expected_rows)
    assert [example.numbers for example in load_examples(tmp_path / "c.json").examples] == [("40",)]

    tab.reload()
    expect(tab.locator("#count")).to_have_text("1 of 8 done")  # the split cells
    tab.evaluate("localStorage.clear()")
    tab.reload()
    open_table_view(tab)
    tab.set_input_files("#file-input", tmp_path / "c.json")
    expect(tab.locator("#message")).to_contain_text("Took 2 decisions")
    assert read_grid(tab) == expected_rows


def test_a_merge_keeps_decisions_and_can_be_undone(tab, tmp_path):
    rows = [["1", "2"], ["", "4"], ["5", "6"]]
    results_path = open_grid(tab, tmp_path, make_table_result("a.png", rows))
    press_keys(tab, "7", "Tab", "8", "Shift+Tab", "m")
    assert read_grid(tab) == [["7", "2 4"], ["5", "6"]]
    expect(tab.locator("#message")).to_contain_text("Check 1 decided cell again")
    tab.keyboard.press("u")
    assert read_grid(tab) == [["7", "8"], ["", "4"], ["5", "6"]]
    tab.keyboard.press("r")
    tab.reload()
    open_table_view(tab)
    assert read_grid(tab) == [["", "4"], ["5", "6"]]
    tab.click("#restore-layout")
    assert_grid_and_export_equal(tab, results_path, [["7", "8"], ["", "4"], ["5", "6"]])


def test_the_only_row_cannot_be_removed_or_merged(tab, tmp_path):
    open_grid(tab, tmp_path, make_table_result("a.png", [["1", "2"]]))
    for key in "rm":
        tab.keyboard.press(key)
        expect(tab.locator("#message")).to_contain_text("Cannot")
    assert download_corrections(tab, tmp_path / "c.json") == []


def test_corrections_of_single_numbers_appear_in_their_cells(tab, tmp_path):
    page = make_table_result("a.png", [["8 68", "2"], ["", "4"]], has_cell_boxes=False)
    results_path = open_grid(tab, tmp_path, page)
    added_cell = {"cell": {"table": 1, "row": 2, "column": 1}}
    records = [
        make_correction(page, page.numbers[1], "69"),
        make_correction(page, page.numbers[2], "20"),
        make_added_correction(page, (10, 70, 40, 30), "3") | added_cell,
    ]
    tab.set_input_files("#file-input", save_corrections(tmp_path / "old.json", *records))
    expect(tab.locator("#message")).to_contain_text("Took 3 decisions")
    assert read_grid(tab) == [["8 69", "20"], ["3", "4"]]
    tab.keyboard.type("1\n30\n")
    assert_grid_and_export_equal(tab, results_path, [["1", "20"], ["30", "4"]])


def test_a_template_table_is_a_grid_without_layout_edits(tab, tmp_path):
    readings = {"rain.jan.1": "1", "rain.feb.1": "5", "rain.total.1": "3"}
    row_names = ["jan", HTML_INJECTION, "total"]
    cells = {
        name: {"table": "rain", "row": row_name, "column": "1", "pattern": r"\d"}
        for name, row_name in zip(readings, row_names, strict=True)
    }
    check = "rain.total.1 == rain.jan.1 + rain.feb.1"
    form = make_form_result("a.png", readings, check, "faint", **cells)
    results_path = open_review_of_pages(tab, tmp_path, form)
    open_table_view(tab, "rain")
    expect(tab.locator("#grid tbody th")).to_have_text(row_names)
    expect(tab.locator("#layout-tools")).to_be_hidden()
    press_keys(tab, "r", "ArrowDown")
    tab.keyboard.type("22\n")
    expect(tab.locator("#validation")).to_contain_text("pattern")
    press_keys(tab, "Escape", "2", "Enter")
    expect(tab.locator(".column-sum")).to_have_text("3 ✓")
    exported = export_first_page(tab, results_path)
    assert [number.text for number in exported.numbers] == ["1", "2", "3"]
    assert exported.checks[0].holds


def test_a_phone_shows_the_scan_the_input_and_the_selected_cell(tab, tmp_path):
    original_size = tab.viewport_size
    tab.set_viewport_size({"width": 375, "height": 667})
    try:
        open_grid(tab, tmp_path, make_table_result("a.png", [["12.34"] * 10] * 12))
        press_keys(tab, "PageDown", *["ArrowRight"] * 9)
        for selector in "#boxes .selected", ".current input", "#grid [aria-selected=true]":
            expect(tab.locator(selector)).to_be_in_viewport(ratio=0.9)
        assert tab.evaluate("document.documentElement.scrollWidth") == 375
    finally:
        tab.set_viewport_size(original_size)
