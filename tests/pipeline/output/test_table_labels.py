"""The headings and row labels of a found table appear in the workbook as images."""

from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from PIL import Image, ImageOps

from recognize import Cell, PageResult, Table
from recognize.pipeline.load.digest import compute_digest
from recognize.pipeline.output import table_labels
from recognize.pipeline.output.workbook import write_workbook
from tests.helpers.command_line import run_cli
from tests.helpers.page_factories import draw_printed_page
from tests.helpers.result_factories import make_number, save_results

WIDTH, HEIGHT = 900, 400
COLUMN_EDGES = [20, 420, 640, 860]
ROW_EDGES = [20, 100, 180, 260, 340]
CELL_TEXTS = [["", "Cars", "Vans"], ["North", "12", "3"], ["South", "-", "45"], ["", "6", "7"]]
EXPECTED_ANCHORS = [(1, 5), (1, 6), (2, 4), (3, 4)]  # (row, column) on the sheet, from 0


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save_table_scan(file="scan.png", is_sideways=False, is_inverted=False):
    """Draw the table into `file`, and return the result that reading it would give."""
    boxes = [
        (left, top, right - left, bottom - top)
        for top, bottom in pairwise(ROW_EDGES)
        for left, right in pairwise(COLUMN_EDGES)
    ]
    cell_texts = np.ravel(CELL_TEXTS).tolist()
    texts = [(text, x + 20, y + 40) for text, (x, y, _, _) in zip(cell_texts, boxes, strict=True)]
    image = draw_printed_page((WIDTH, HEIGHT), boxes, texts=texts)
    if is_sideways:
        image = image.transpose(Image.ROTATE_270)
        boxes = [(HEIGHT - y - height, x, height, width) for x, y, width, height in boxes]
    (ImageOps.invert(image) if is_inverted else image).save(file)
    numbers = tuple(
        make_number(text, 0.99, cell=Cell(1, index // 3 + 1, index % 3 + 1))
        for index, text in enumerate(cell_texts)
        if text.isdigit()
    )
    table = Table(4, 3, (0, 0, *image.size), tuple(boxes))
    attributes = {"turned": 90 * is_sideways, "tables": (table,), "digest": compute_digest(file)}
    return PageResult(file, 1, *image.size, numbers, **attributes)


def write_and_load_sheet(*pages, name="Tables"):
    write_workbook(pages, Path("a.xlsx"))
    return openpyxl.load_workbook("a.xlsx")[name]


def list_anchors(sheet, corner="_from"):
    markers = [getattr(image.anchor, corner) for image in sheet._images]
    return [(marker.row, marker.col) for marker in markers]


def list_notes(sheet):
    return {cell.row: cell.comment.text for cell in sheet["A"] if cell.comment}


@pytest.mark.parametrize("name", ["Tables", "Table values"])
@pytest.mark.parametrize("is_inverted", [False, True])
def test_each_label_with_ink_is_an_image_inside_its_cell(name, is_inverted):
    sheet = write_and_load_sheet(save_table_scan(is_inverted=is_inverted), name=name)
    assert list_anchors(sheet) == list_anchors(sheet, "to") == EXPECTED_ANCHORS
    assert [cell.value for cell in sheet[3]][4:] == [None, "12", "3"]
    assert not list_notes(sheet)


def test_the_labels_of_a_sideways_page_are_upright():
    images_by_orientation = []
    for is_sideways in False, True:
        sheet = write_and_load_sheet(save_table_scan(is_sideways=is_sideways))
        images_by_orientation.append([np.array(Image.open(image.ref)) for image in sheet._images])
    assert len(images_by_orientation[0]) == len(EXPECTED_ANCHORS)
    for expected, actual in zip(*images_by_orientation, strict=True):
        np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize(
    ("change_scan", "expected_cause"),
    [
        (Path("scan.png").unlink, "not found"),
        (lambda: save_table_scan(is_inverted=True), "changed since it was read"),
        (lambda: Path("scan.png").write_text("text"), "not an image"),
    ],
)
def test_a_missing_or_changed_scan_gives_a_note_and_no_image(change_scan, expected_cause):
    page = save_table_scan()
    change_scan()
    sheet = write_and_load_sheet(page)
    assert not sheet._images
    assert expected_cause in list_notes(sheet)[2]
    assert sheet["F3"].value == "12"


def test_results_without_cell_boxes_have_no_image_and_no_note():
    page = save_table_scan()
    sheet = write_and_load_sheet(replace(page, tables=(replace(page.tables[0], cell_boxes=()),)))
    assert not sheet._images and not list_notes(sheet)


@pytest.mark.parametrize(
    ("limit_name", "limit", "expected_count"),
    [("MAX_LABELLED_PAGES", 1, 4), ("MAX_LABEL_IMAGES", 6, 6)],
)
def test_images_end_at_a_limit_with_one_note(limit_name, limit, expected_count, monkeypatch):
    monkeypatch.setattr(table_labels, limit_name, limit)
    sheet = write_and_load_sheet(*[save_table_scan()] * 3)
    assert len(sheet._images) == expected_count
    [(row, note)] = list_notes(sheet).items()
    assert row == 7 and f"the limit is {limit} " in note


@pytest.mark.parametrize("options", [["batch/a.jsonl"], ["moved.jsonl", "--root", "batch"]])
def test_export_finds_the_scans_from_another_directory(options):
    Path("batch").mkdir()
    page = replace(save_table_scan("batch/scan.png"), file="scan.png")
    save_results(Path(options[0]), page)
    assert run_cli("export", *options, "-o", "a.xlsx").returncode == 0
    assert list_anchors(openpyxl.load_workbook("a.xlsx")["Tables"]) == EXPECTED_ANCHORS
