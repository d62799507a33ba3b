"""From a real table's scan, through the grid in Chromium, to a workbook."""

import numpy as np
import openpyxl

from recognize.pipeline.output.records import read_results
from recognize.pipeline.review.table_geometry import TableGeometry
from tests.helpers.command_line import DATA_DIRECTORY, needs_data, run_cli
from tests.helpers.review_driver import (
    click_cell,
    download_corrections,
    open_review,
    open_table_view,
    read_grid,
)

SCAN_PATH = DATA_DIRECTORY / "tables-2" / "rainfall_decade.jpg"
UNSURE_LABEL = "?"
LOCATION_COLUMN_COUNT = 4  # file, page, table and row

# Where the rows and columns of the cells file lie on the scan, in pixels.
ROW_CENTERS = [536, 634, 735, 836, 937, 1038, 1134, 1235, 1333, 1436, 1537, 1638, 1790]
COLUMN_CENTERS = [418, 572, 728, 889, 1045, 1201, 1357, 1513, 1670, 1826, 1989]


def count_expected_lines(boxes, expected_centers, axis):
    """Return how many of `expected_centers` lie in, or nearest to, each of `boxes`."""
    starts = boxes[:, axis]
    ends = starts + boxes[:, axis + 2]
    centers = np.array(expected_centers)[:, np.newaxis]
    distances = np.maximum(starts - centers, centers - ends)
    return np.bincount(distances.argmin(axis=1), minlength=len(boxes)).tolist()


def repair_lines(tab, expected_counts, is_column):
    """Split, merge or remove each row or column, so that it becomes its expected count of them."""
    modifier = "Shift+" if is_column else ""
    body_indices = np.flatnonzero(expected_counts)
    for index, count in reversed(list(enumerate(expected_counts))):
        keys = "d" * (count - 1)
        if count == 0:
            keys = "m" if body_indices[0] < index < body_indices[-1] else "r"
        for key in keys:
            row, column = (1, index + 1) if is_column else (index + 1, 1)
            click_cell(tab, row, column)
            tab.keyboard.press(modifier + key)


def type_cells(tab, expected_rows):
    """Go down each column: accept a cell that has its expected text, and retype any other."""
    click_cell(tab, 1, 1)
    actual_rows = read_grid(tab)
    assert np.shape(actual_rows) == np.shape(expected_rows)
    for actual, expected in zip(
        np.ravel(actual_rows, "F"), np.ravel(expected_rows, "F"), strict=True
    ):
        if expected == UNSURE_LABEL:
            tab.keyboard.type("x")
        else:
            tab.keyboard.type("\n" if actual == expected else f"{expected}\n")


@needs_data
def test_a_reviewed_rainfall_table_exports_its_cells_file(tab, tmp_path):
    lines = SCAN_PATH.with_suffix(".cells.tsv").read_text("utf-8").splitlines()
    expected_rows = [line.split("\t") for line in lines]
    results_path = tmp_path / "results.jsonl"
    run_cli(SCAN_PATH, "--jobs", 1, "-o", results_path)
    [page] = read_results(results_path)
    table = max(page.tables, key=lambda other: other.box[2] * other.box[3])
    table_number = page.tables.index(table) + 1
    cell_boxes = TableGeometry(page, table_number).cell_boxes
    boxes = np.reshape(cell_boxes, (table.rows, table.columns, 4))

    open_review(tab, results_path, tmp_path / "review.html")
    open_table_view(tab, f"Table {table_number}")
    row_counts = count_expected_lines(boxes[:, table.columns // 2], ROW_CENTERS, axis=1)
    column_counts = count_expected_lines(boxes[table.rows // 2], COLUMN_CENTERS, axis=0)
    repair_lines(tab, row_counts, is_column=False)
    repair_lines(tab, column_counts, is_column=True)
    type_cells(tab, expected_rows)
    assert "31.62 ✓" in tab.locator(".column-sum").first.inner_text()
    download_corrections(tab, tmp_path / "c.json")

    output_path = tmp_path / "final.xlsx"
    process = run_cli(
        "export", results_path, "--corrections", tmp_path / "c.json", "-o", output_path
    )
    assert process.returncode == 0, process.stderr
    sheet_rows = openpyxl.load_workbook(output_path)["Tables"].values
    table_rows = [row for row in sheet_rows if row[2] == table_number and row[3]]
    cell_columns = slice(LOCATION_COLUMN_COUNT, LOCATION_COLUMN_COUNT + len(COLUMN_CENTERS))
    actual_rows = [[text or UNSURE_LABEL for text in row[cell_columns]] for row in table_rows]
    assert actual_rows == expected_rows
    assert not any(text for row in table_rows for text in row[cell_columns.stop :])
