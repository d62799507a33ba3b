import io
import json
from dataclasses import replace

import numpy as np
import openpyxl
import pytest
from PIL import Image, ImageOps

import recognize
from recognize import Cell, Number, PageResult
from recognize.pipeline.documents.constraints.resolver import reevaluate_checks
from recognize.pipeline.documents.segment_groups import is_empty_marker
from recognize.pipeline.documents.tables.gaps import split_columns
from recognize.pipeline.localize.sauvola import SauvolaLocalizer
from recognize.pipeline.output.formats import choose_format
from recognize.pipeline.output.records import from_record, to_record
from recognize.pipeline.output.tabular import format_cell_text, group_numbers_by_cell
from recognize.pipeline.reasons import ReviewReason
from tests.helpers.command_line import DATA_DIRECTORY, needs_data, run_cli
from tests.helpers.page_factories import draw_printed_page

ROWS = [
    ["", "", "", ""],
    ["", "", "", ""],
    ["", "0284", "", "37"],
    ["", "", "605", ""],
    ["", "92", "48", "753"],
    ["", "", "", ""],
]


@pytest.fixture(scope="module")
def pipeline():
    return recognize.Pipeline()


def lay_out_table(rows, left=60, top=50, cell_width=190, cell_height=75):
    cells = [
        (r, c, left + c * cell_width, top + r * cell_height) for r, c in np.ndindex(np.shape(rows))
    ]
    return {
        "boxes": [(x, y, cell_width, cell_height) for _, _, x, y in cells],
        "texts": [(rows[r][c], x + 25, y + cell_height / 2) for r, c, x, y in cells],
    }


def get_grids(result):
    return [
        [[format_cell_text(numbers) for numbers in row] for row in grid]
        for grid in group_numbers_by_cell(result).values()
    ]


@pytest.mark.parametrize("degrees", [0, 3, -12, 90])
def test_empty_cells_rows_and_columns_keep_their_indices(pipeline, degrees):
    image = draw_printed_page((900, 560), **lay_out_table(ROWS)).rotate(
        degrees, Image.BICUBIC, True, fillcolor=245
    )
    assert get_grids(pipeline.read(image).pages[0]) == [ROWS]


def test_two_tables_and_a_number_beside_them(pipeline):
    rows = [["23", ""], ["", "45"]], [["", "67"], ["89", "30"]]
    first, second = lay_out_table(rows[0]), lay_out_table(rows[1], 400, 330)
    texts = [*first["texts"], *second["texts"], ("2026", 650, 90)]
    (result,) = pipeline.read(
        draw_printed_page((900, 560), first["boxes"] + second["boxes"], (), texts)
    ).pages
    assert get_grids(result) == list(rows)
    assert [number.text for number in result.numbers if not number.cell] == ["2026"]
    assert result.tables[1].box == pytest.approx((400, 330, 380, 150), abs=8)


def test_a_row_struck_out_is_still_one_row(pipeline):
    rows = [["23", "45"], ["", ""], ["67", "89"]]
    image = draw_printed_page(
        **lay_out_table(rows, cell_width=300, cell_height=52), lines=[(60, 145, 660, 115)]
    )
    assert get_grids(pipeline.read(image).pages[0]) == [rows]


def test_two_numbers_in_a_cell_that_is_split_corner_to_corner_are_not_joined(pipeline):
    drawn = lay_out_table([["23", "", "67"], ["45", "81", "90"]], cell_height=90)
    drawn["texts"] += [("5.7", 262, 80), ("6.3", 352, 100)]
    (result,) = pipeline.read(draw_printed_page(**drawn)).pages
    in_cell, outside = sorted(
        (n for n in result.numbers if "." in n.text), key=lambda n: not n.cell
    )
    assert {in_cell.text, outside.text} == {"5.7", "6.3"}
    assert (in_cell.cell, outside.cell) == (Cell(1, 1, 2), None)
    assert in_cell.doubt == ReviewReason.CELL_MULTIPLE_NUMBERS


def test_a_long_table_whose_columns_are_two_rows_wide_is_not_squared_paper(pipeline):
    rows = [[""] * 6 for _ in range(15)]
    rows[2][1], rows[9][4], rows[12][0] = "23", "45", "67"
    image = draw_printed_page((900, 1000), **lay_out_table(rows, cell_width=120, cell_height=60))
    assert get_grids(pipeline.read(image).pages[0]) == [rows]


NUMBERS = [["25", "8.01", "795"], ["50", "8.06", "789"], ["75", "", "781"], ["100", "8.19", "766"]]
INTEGERS = [["25", "795"], ["50", "689"], ["73", "482"]]
ONE_WAY = {
    "no rules": [],
    "rows": [(40, y, 700, y) for y in range(50, 400, 75)],
    "columns": [(x, 30, x, 380) for x in (250, 440)],
    "squared paper": [(x, 0, x, 500) for x in range(0, 900, 25)]
    + [(0, y, 900, y) for y in range(0, 500, 25)],
}


@pytest.mark.parametrize("kind", ONE_WAY)
def test_numbers_that_line_up_are_a_table(pipeline, kind):
    image = draw_printed_page(
        texts=lay_out_table(NUMBERS)["texts"], lines=ONE_WAY[kind], line_grey_level=170
    )
    assert get_grids(pipeline.read(image).pages[0]) == [NUMBERS]


def test_a_column_of_words_keeps_its_index_among_columns_of_numbers(pipeline):
    rows = [[first, "paper", last] for first, _, last in NUMBERS]
    image = draw_printed_page(texts=lay_out_table(rows, cell_width=230)["texts"])
    assert get_grids(pipeline.read(image).pages[0]) == [
        [[first, "", last] for first, _, last in rows]
    ]


def test_a_number_without_digits_does_not_break_detection(pipeline):
    class FractionDecoder:
        def decode(self, candidates, scores):
            reading = pipeline.decoder.decode(candidates, scores)
            half = Number("½", 0.9, False, 9, (850, 520, 20, 30), ())
            return replace(reading, numbers=(*reading.numbers, half))

    image = draw_printed_page((900, 560), **lay_out_table(ROWS))
    (result,) = recognize.Pipeline(decode=FractionDecoder()).read(image).pages
    assert get_grids(result) == [ROWS]
    assert [number.text for number in result.numbers if not number.cell] == ["½"]


def test_a_replaced_localizer_fills_the_cells():
    image = draw_printed_page(texts=lay_out_table(INTEGERS)["texts"])
    (result,) = recognize.Pipeline(localize=SauvolaLocalizer()).read(image).pages
    assert get_grids(result) == [INTEGERS]


def save_as_jpeg(image):
    stream = io.BytesIO()
    image.save(stream, "JPEG", quality=60)
    return Image.open(stream)


def tilt_away(image):
    coefficients = (1.1, 0.15, -70, 0.03, 1.25, -40, 0, 0.0004)
    return image.transform(
        image.size, Image.PERSPECTIVE, coefficients, Image.BICUBIC, fillcolor=245
    )


PERTURBATIONS = {
    "JPEG": save_as_jpeg,
    "padding": lambda image: ImageOps.expand(image, 90, fill=245),
    "shift": lambda image: image.crop((1, 1, *image.size)),
    "scale": lambda image: ImageOps.scale(image, 0.95),
    "perspective": tilt_away,
}


@pytest.mark.parametrize("kind", PERTURBATIONS)
def test_a_faint_grid_is_stable(pipeline, kind):
    image = draw_printed_page((900, 560), **lay_out_table(ROWS), line_grey_level=205)
    assert get_grids(pipeline.read(PERTURBATIONS[kind](image)).pages[0]) == [ROWS]


def test_numbers_that_nearly_touch_across_a_rule_are_separate(pipeline):
    rows = [["4.49", "3.27", "4.26"], ["2.38", "5.06", "7.93"], ["6.52", "8.74", "9.05"]]
    layout = lay_out_table(rows, cell_width=96)
    texts = [(text, x - 20, y) for text, x, y in layout["texts"]]
    assert get_grids(
        pipeline.read(draw_printed_page(boxes=layout["boxes"], texts=texts)).pages[0]
    ) == [rows]


def test_a_digit_beyond_the_rule_stays_with_its_number_and_is_marked(pipeline):
    layout = lay_out_table([["23", ""], ["", ""], ["45", ""]])
    layout["texts"].append(("8496", 172, 162))
    (result,) = pipeline.read(draw_printed_page(**layout)).pages
    assert get_grids(result) == [[["23", ""], ["8496", ""], ["45", ""]]]
    assert result.numbers[1].doubt == ReviewReason.SPANS_COLUMNS


def test_a_number_in_a_merged_heading_is_not_cut_at_the_column_edge(pipeline):
    layout = lay_out_table([["23", "45", "67"], ["89", "30", "52"], ["74", "96", "38"]], top=125)
    layout["boxes"].append((60, 50, 570, 75))
    layout["texts"].append(("Order number 2468", 100, 87))
    (result,) = pipeline.read(draw_printed_page(**layout)).pages
    assert result.numbers[0].text == "2468"
    assert result.numbers[1].cell == Cell(1, 2, 1)


def test_a_ditto_mark_is_never_accepted_as_a_number(pipeline):
    layout = lay_out_table([["23", "90"], ["45", ""], ["67", "30"], ["89", "52"]])
    strokes = [(x + 3, 153, x, 171) for x in (290, 299)]
    (result,) = pipeline.read(draw_printed_page(lines=strokes, **layout)).pages
    assert (result.tables[0].rows, result.tables[0].columns) == (4, 2)
    assert Cell(1, 2, 2) not in [each.cell for each in result.numbers if not each.needs_review]


def test_a_blank_row_without_a_frame_counts_only_between_rules(pipeline):
    rows = [*INTEGERS[:2], ["", ""], INTEGERS[2], ["96", "304"]]
    texts = lay_out_table(rows)["texts"]
    rules = [(40, y, 450, y) for y in range(50, 450, 75)]
    assert get_grids(pipeline.read(draw_printed_page(texts=texts, lines=rules)).pages[0]) == [rows]
    filled_rows = [row for row in rows if any(row)]
    assert get_grids(pipeline.read(draw_printed_page(texts=texts)).pages[0]) == [filled_rows]


def test_a_pattern_marks_the_cells_that_do_not_fit():
    layout = lay_out_table([["23", "456"], ["78", "90"]])
    layout["texts"] += [("35", 650, 90), ("2026", 650, 400)]
    (result,) = recognize.Pipeline(pattern=r"\d\d").read(draw_printed_page(**layout)).pages
    assert [number.text for number in result.numbers] == ["23", "456", "35", "78", "90"]
    mismatches = [
        n.text for n in result.numbers if ReviewReason.PATTERN_MISMATCH in (n.doubt or "")
    ]
    assert mismatches == ["456"]


def test_totals_become_checks_that_follow_corrections(pipeline):
    rows = [["25", "40"], ["38", "62"], ["47", "53"], ["110", "165"]]
    (result,) = pipeline.read(draw_printed_page(**lay_out_table(rows))).pages
    assert get_grids(result) == [rows]
    assert [(check.text, check.holds) for check in result.checks] == [
        ("t1.r1.c1 + t1.r2.c1 + t1.r3.c1 == t1.r4.c1", True),
        ("t1.r1.c2 + t1.r2.c2 + t1.r3.c2 == t1.r4.c2", False),
    ]
    assert {number.cell.column for number in result.numbers if number.needs_review} == {2}
    corrected = replace(result, numbers=(*result.numbers[:-1], result.numbers[-1].reread("155", 1)))
    assert [check.holds for check in reevaluate_checks(corrected).checks] == [True, True]


def test_cell_boxes_are_in_row_major_order_and_survive_json(pipeline):
    layout = lay_out_table(ROWS)
    (result,) = pipeline.read(draw_printed_page((900, 560), **layout)).pages
    assert np.array(result.tables[0].cell_boxes) == pytest.approx(np.array(layout["boxes"]), abs=5)
    record = json.loads(json.dumps(to_record(result)))
    assert from_record(record).tables == result.tables
    record["tables"][0]["cell_boxes"].pop()
    with pytest.raises(ValueError, match="23 boxes, expected 24"):
        from_record(record)


def test_each_digit_refers_to_its_candidate_in_the_trace(pipeline):
    layout = lay_out_table(ROWS)
    layout["texts"].append(("2026", 300, 540))
    trace = pipeline.trace(next(pipeline.pages(draw_printed_page((900, 600), **layout))))
    digits = [digit for number in trace.reading.numbers for digit in number.digits]
    rows = [digit.candidate for digit in digits]
    assert trace.candidates.boxes[rows].tolist() == [list(digit.box) for digit in digits]
    assert trace.scores.probabilities[rows].argmax(1).tolist() == [digit.value for digit in digits]
    assert len(trace.features.matrix) == len(trace.candidates)


def test_an_inked_cell_that_was_not_read_is_marked(pipeline):
    rows = [["Item", "Count"], ["pens", "23"], ["ink", "many"], ["paper", "45"], ["tape", "-"]]
    (result,) = pipeline.read(draw_printed_page(**lay_out_table(rows))).pages
    assert get_grids(result) == [[["", count] for count in ("", "23", "?", "45", "")]]
    assert [number.needs_review for number in result.numbers if number.text == "?"] == [True]


LINES = [(0, y, 900, y) for y in range(40, 500, 60)]
NOT_TABLES = {
    "ruled": {"lines": LINES},
    "ruled, with a margin": {"lines": [*LINES, (90, 0, 90, 500)]},
    "squared": {"lines": LINES + [(x, 0, x, 500) for x in range(50, 900, 60)]},
    "underlines": {"lines": [(100, y, 500, y) for y in (160, 220, 280)]},
    "one box": {"boxes": [(100, 100, 300, 60)]},
    "combs": {"boxes": [(114 + 28 * i, y, 28, 60) for i in range(6) for y in (100, 160, 220)]},
}


@pytest.mark.parametrize("kind", NOT_TABLES)
def test_other_lines_are_no_table(pipeline, kind):
    texts = [("2345", 120, 130), ("6789", 120, 250)]
    (result,) = pipeline.read(
        draw_printed_page(texts=texts, line_grey_level=140, **NOT_TABLES[kind])
    ).pages
    assert result.numbers
    assert not result.tables
    assert not any(number.cell for number in result.numbers)


def test_the_workbook_shows_the_table_also_after_export(tmp_path):
    draw_printed_page((900, 560), **lay_out_table(ROWS)).save(tmp_path / "a.png")
    run_cli(tmp_path / "a.png", "-o", tmp_path / "a.jsonl")
    run_cli("export", tmp_path / "a.jsonl", "-o", tmp_path / "a.xlsx")
    _, *rows = openpyxl.load_workbook(tmp_path / "a.xlsx")["Tables"].values
    assert [[text or "" for text in row[4:]] for row in rows] == ROWS


def test_numbers_never_overwrite_each_other_in_a_sheet(tmp_path):
    first = Number("12", 0.99, False, 1, (1, 2, 3, 4), (), Cell(1, 1, 2))
    one = PageResult("=a.png", 1, 9, 9, (first, replace(first, text="34")))
    path = tmp_path / "a.xlsx"
    choose_format(None, path).write([one, replace(one, page=2, numbers=(first,))], path)
    sheet = openpyxl.load_workbook(path)["Tables"]
    assert [cell.value for cell in sheet["F"]] == [None, "12 34", None, "12"]
    assert sheet["F2"].fill.fill_type
    assert sheet["A2"].data_type == "s"


@needs_data
@pytest.mark.parametrize(
    "path", sorted(DATA_DIRECTORY.glob("pages/table_austingti*")), ids=lambda p: p.stem
)
def test_a_real_tally_is_four_cells_of_one_column(pipeline, path):
    (grid,) = get_grids(pipeline.read(path).pages[0])
    assert "####" in "".join("#" if cell else " " for (cell,) in grid).split()
    assert sum(bool(cell) for (cell,) in grid) == 4


@needs_data
def test_photographed_sudokus_have_nine_columns_and_a_number_to_a_cell(pipeline):
    for path in sorted(DATA_DIRECTORY.glob("printed/image*"))[::5]:
        (result,) = pipeline.read(path).pages
        (grid,) = group_numbers_by_cell(result).values()
        assert (len(grid), len(grid[0])) == (9, 9), path.name
        assert max(len(cell) for row in grid for cell in row) == 1, path.name


def test_a_ragged_column_that_makes_two_stacks_is_one_column():
    ragged = [(200, 320), (200, 240), (280, 320)] * 4
    bounds = np.array(
        [
            [(left, 40 * row), (right, 40 * row + 20)]
            for row, extent in enumerate(ragged)
            for left, right in ((0, 30), extent)
        ]
    )
    rows = np.arange(len(bounds)) // 2
    edges = split_columns(np.array([-10, 330]), bounds, rows, is_ruled=False, digit_height=20)
    assert len(edges) == 3
    assert 30 < edges[1] < 200


@pytest.mark.parametrize("spelling", ["", "+++", "-", "xx", "nil", "-nil-", "mi1", "/"])
def test_crosses_dashes_and_nil_leave_a_cell_empty(spelling):
    assert is_empty_marker(spelling)


@pytest.mark.parametrize("spelling", ["nine", "me", "well", "one", "six"])
def test_a_word_may_be_a_value(spelling):
    assert not is_empty_marker(spelling)
