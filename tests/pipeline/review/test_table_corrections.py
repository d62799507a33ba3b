"""Which table cells a review lists, and how `export` applies cell and layout corrections."""

import pytest

from recognize.pipeline.output.records import read_results
from tests.helpers.command_line import run_cli
from tests.helpers.result_factories import (
    make_cell_correction,
    make_correction,
    make_layout_correction,
    make_table_result,
    read_cell_texts,
    read_listed_items,
    save_corrections,
    save_results,
    save_scan,
)

TWO_SPANS = [[0, 1], [1, 2]]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_scan(tmp_path / "a.png")


def run_export(directory, page, *records, tables=()):
    save_results(directory / "results.jsonl", page)
    save_corrections(directory / "c.json", *records, tables=tables)
    return run_cli("export", "results.jsonl", "--corrections", "c.json", "-o", "final.jsonl")


def export_page(directory, page, *records, tables=()):
    process = run_export(directory, page, *records, tables=tables)
    assert process.returncode == 0, process.stderr
    return next(read_results(directory / "final.jsonl"))


@pytest.mark.parametrize("has_cell_boxes", [True, False])
def test_every_highlighted_cell_is_listed_with_its_whole_box(tmp_path, has_cell_boxes):
    rows = [["8 68", "2"], ["3", "4"]]
    page = make_table_result("a.png", rows, doubtful=["4"], has_cell_boxes=has_cell_boxes)
    run_cli("review", save_results(tmp_path / "results.jsonl", page), "-o", "review.html")
    items = read_listed_items(tmp_path / "review.html")
    assert [(item["reading"], item["box"]) for item in items] == [
        ("4", [100, 60, 100, 60]),
        ("8 68", [0, 0, 100, 60]),
    ]
    for item in items:
        left, top, width, height = item["crop"]["frame"]
        assert min(left, top) >= 0 and max(left + width, top + height) <= 100


def test_a_correction_of_one_number_leaves_the_rest_of_its_cell(tmp_path):
    page = make_table_result("a.png", [["8 68", "2"]])
    exported = export_page(tmp_path, page, make_correction(page, page.numbers[1], "69"))
    assert read_cell_texts(exported) == [["8 69", "2"]]


def test_a_correction_updates_the_checks_and_the_marks_of_other_cells(tmp_path):
    page = make_table_result(
        "a.png", [["1", "5"], ["7", "5"], ["3", "10"]], sums={1: False, 2: True}
    )
    exported = export_page(
        tmp_path,
        page,
        make_cell_correction(page, [1, 2], [0, 1], "7", "2"),
        make_cell_correction(page, [1, 2], [1, 2], "5", "6"),
    )
    assert [check.holds for check in exported.checks] == [True, False]
    marked_cells = [number.cell.name for number in exported.numbers if number.needs_review]
    assert marked_cells == ["t1.r1.c2", "t1.r3.c2"]


def test_checks_follow_removed_rows_and_split_columns(tmp_path):
    page = make_table_result("a.png", [["1900"], ["1 10"], ["2 20"], ["3 31"]], sums={1: None})
    layout = make_layout_correction(page, [[1, 2], [2, 3], [3, 4]], [[0, 0.5], [0.5, 1]])
    exported = export_page(tmp_path, page, tables=[layout])
    assert read_cell_texts(exported) == [["1", "10"], ["2", "20"], ["3", "31"]]
    assert [(check.text, check.holds) for check in exported.checks] == [
        ("t1.r1.c1 + t1.r2.c1 == t1.r3.c1", True),
        ("t1.r1.c2 + t1.r2.c2 == t1.r3.c2", False),
    ]
    assert exported.tables[0].cell_boxes[:2] == ((0, 30, 100, 30), (100, 30, 100, 30))
    assert all("was split" in number.doubt for number in exported.numbers)


def test_a_check_is_dropped_with_its_total(tmp_path):
    page = make_table_result("a.png", [["1"], ["2"], ["4"]], sums={1: False})
    exported = export_page(
        tmp_path, page, tables=[make_layout_correction(page, TWO_SPANS, [[0, 1]])]
    )
    assert (exported.checks, exported.to_review) == ((), 0)


@pytest.mark.parametrize("other_rows", [[["1", "9"]], [["1", "2"], ["3", "4"]]])
def test_a_cell_correction_of_other_results_is_refused(tmp_path, other_rows):
    page = make_table_result("a.png", [["1", "2"]])
    record = make_cell_correction(page, [0, 1], [1, 2], "2", "7")
    process = run_export(tmp_path, make_table_result("a.png", other_rows), record)
    assert process.returncode == 2 and "belongs to other results" in process.stderr


@pytest.mark.parametrize("row_spans", [[], [[0, 3]], [[1, 2], [0, 1]], [[1, 1]], [[0, "nan"]], 5])
def test_an_invalid_layout_is_refused(tmp_path, row_spans):
    page = make_table_result("a.png", [["1", "2"], ["3", "4"]])
    process = run_export(
        tmp_path, page, tables=[make_layout_correction(page, row_spans, TWO_SPANS)]
    )
    assert process.returncode != 0 and "table 1: " in process.stderr
    assert not (tmp_path / "final.jsonl").exists()
