"""The corrections file, its crops, and the review and export commands."""

import csv
import re

import numpy as np
import openpyxl
import pytest
from PIL import ExifTags, Image

from recognize import Alternative, Cell, InputError
from recognize.pipeline.output.records import read_results
from recognize.pipeline.output.tabular import list_fields_to_review
from recognize.pipeline.results import Table
from recognize.pipeline.review import selection
from recognize.pipeline.review.corrections import read_corrections
from recognize.pipeline.review.crops import corrected_crops
from tests.helpers.command_line import (
    parse_json_lines,
    read_output_texts,
    run_cli,
    start_cli_process,
)
from tests.helpers.result_factories import (
    make_added_correction,
    make_correction,
    make_field_correction,
    make_form_result,
    make_number,
    make_page_result,
    read_embedded_json,
    read_listed_items,
    save_corrections,
    save_results,
    save_scan,
)

NUMBERS = [
    make_number("1028", 0.3),
    make_number("77", 0.5, 1),
    make_number("11", 0.2, 2),
    make_number("5", 0.6, 3),
]
PAGE = make_page_result("a.png", *NUMBERS, make_number("0042", 0.99, 4))


@pytest.fixture(autouse=True)
def directory(tmp_path, monkeypatch):
    """The working directory, with a scan, its results, and corrections of three numbers."""
    monkeypatch.chdir(tmp_path)
    save_scan(tmp_path / "a.png")
    save_results(
        tmp_path / "results.jsonl", PAGE, make_page_result("bad.png", error="the file is empty")
    )
    save_corrections(
        tmp_path / "corrections.json",
        make_correction(PAGE, NUMBERS[0], "01028"),
        make_correction(PAGE, NUMBERS[1], "77"),
        make_correction(PAGE, NUMBERS[2], ""),
    )
    return tmp_path


def export_first_page_json(directory):
    assert run_export("final.jsonl").returncode == 0
    return parse_json_lines((directory / "final.jsonl").read_text())[0]


def run_export(output, *options):
    return run_cli(
        "export", "results.jsonl", "--corrections", "corrections.json", "-o", output, *options
    )


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_export_applies_corrections_without_modifying_the_results(directory, suffix):
    original_bytes = (directory / "results.jsonl").read_bytes()
    process = run_export(f"final.{suffix}")
    assert process.returncode == 0
    assert read_output_texts(directory / f"final.{suffix}") == ["01028", "77", "5", "0042", ""]
    assert "1 to review, 1 failed" in process.stderr
    assert (directory / "results.jsonl").read_bytes() == original_bytes


def test_only_decided_numbers_lose_their_review_flag(directory):
    run_export("final.jsonl")
    numbers = parse_json_lines((directory / "final.jsonl").read_text())[0]["numbers"]
    assert [number["needs_review"] for number in numbers] == [False, False, True, False]
    assert [digit["value"] for digit in numbers[0]["digits"]] == [0, 1, 0, 2, 8]


@pytest.mark.parametrize(
    "other_page",
    [
        make_page_result("b.png", *NUMBERS),
        make_page_result("a.png", make_number("1029", 0.3), *NUMBERS[1:]),
    ],
)
def test_corrections_of_other_results_are_refused(directory, other_page):
    save_results(directory / "results.jsonl", other_page)
    process = run_export("final.csv")
    assert process.returncode == 2
    assert "belongs to other results" in process.stderr
    assert not (directory / "final.csv").exists()


def test_export_preserves_existing_files(directory):
    (directory / "final.csv").write_text("mine")
    assert run_export("final.csv").returncode == 2
    assert run_export("results.jsonl", "--overwrite").returncode == 2
    with (directory / "results.jsonl").open("a") as file:
        file.write('{"file": "cut sh')
    process = run_cli("export", "results.jsonl", "-o", "final.csv", "--overwrite")
    assert (process.returncode, (directory / "final.csv").read_text()) == (1, "mine")
    assert "line 3" in process.stderr


@pytest.mark.parametrize("text", ["3'624.50", "37¾", "½", "-.44", "-6½"])
def test_correction_accepts_any_number_syntax_and_clears_the_doubt(directory, text):
    number = make_number("1", 0.3, doubt="faint", alternatives=(Alternative("7", 0.2),))
    page = make_page_result("a.png", number)
    save_results(directory / "results.jsonl", page)
    save_corrections(directory / "corrections.json", make_correction(page, number, text))
    run_export("final.jsonl")
    [corrected] = parse_json_lines((directory / "final.jsonl").read_text())[0]["numbers"]
    assert (corrected["text"], corrected["doubt"], corrected["alternatives"]) == (text, None, [])


def test_fields_stay_in_their_columns(directory):
    numbers = [make_number("?", 0, field="code"), make_number("1", 0.2, 1, field="a")]
    form = make_page_result(
        "a.png", *numbers, make_number("9", 0.99, 2, field="b"), fields=("code", "a", "b")
    )
    save_results(directory / "results.jsonl", form)
    records = make_correction(form, numbers[0], "007"), make_correction(form, numbers[1], "")
    save_corrections(directory / "corrections.json", *records)
    run_export("final.csv")
    [row] = csv.DictReader((directory / "final.csv").read_text().splitlines())
    assert [row[name] for name in ("code", "a", "b", "to_review")] == ["007", "", "9", ""]
    run_cli("review", "results.jsonl", "-o", "review.html")
    assert [item["field"] for item in read_listed_items(directory / "review.html")] == ["code", "a"]


def test_table_cells_stay_in_their_columns(directory):
    numbers = [make_number("11", 0.5, column, cell=Cell(1, 1, column)) for column in (1, 2, 3)]
    page = make_page_result("a.png", *numbers, tables=(Table(1, 3, (0, 0, 200, 120)),))
    save_results(directory / "results.jsonl", page)
    records = make_correction(page, numbers[0], ""), make_correction(page, numbers[2], "071")
    save_corrections(directory / "corrections.json", *records)
    run_export("final.xlsx")
    row = list(openpyxl.load_workbook(directory / "final.xlsx")["Tables"].values)[1]
    assert row[-3:] == (None, "11", "071")


@pytest.mark.parametrize(
    ("turned", "box", "expected_boxes"),
    [
        (0, (10, 20, 60, 24), [[10, 20, 20, 24], [30, 20, 40, 24]]),
        (90, (10, 20, 24, 60), [[10, 20, 24, 20], [10, 40, 24, 40]]),
        (180, (10, 20, 60, 24), [[50, 20, 20, 24], [10, 20, 40, 24]]),
    ],
)
def test_a_space_splits_a_number(directory, turned, box, expected_boxes):
    merged_number = make_number("68", 0.3, box=box)
    page = make_page_result("a.png", merged_number, turned=turned)
    save_results(directory / "results.jsonl", page)
    save_corrections(directory / "corrections.json", make_correction(page, merged_number, "6 -8"))
    numbers = export_first_page_json(directory)["numbers"]
    assert [(number["text"], number["value"], number["box"]) for number in numbers] == [
        ("6", 6, expected_boxes[0]),
        ("-8", -8, expected_boxes[1]),
    ]


def test_added_numbers_are_inserted_in_reading_order(directory):
    recognized_numbers = (
        make_number("2", 0.99, box=(80, 10, 20, 20)),
        make_number("5", 0.99, box=(80, 90, 20, 20), line=2),
    )
    page = make_page_result("a.png", *recognized_numbers)
    save_results(directory / "results.jsonl", page)
    positions_by_text = {"3": (150, 14), "4": (10, 50), "1": (10, 6), "": (150, 90)}
    records = (
        make_added_correction(page, (*position, 20, 20), text)
        for text, position in positions_by_text.items()
    )
    save_corrections(directory / "corrections.json", *records)
    numbers = export_first_page_json(directory)["numbers"]
    values_and_lines = [(number["value"], number["line"]) for number in numbers]
    assert values_and_lines == [(1, 1), (2, 1), (3, 1), (4, 2), (5, 3)]


def test_added_number_is_refused_if_the_number_count_differs(directory):
    save_corrections(
        directory / "corrections.json",
        make_added_correction(make_page_result("a.png"), NUMBERS[0].box, "1028"),
    )
    process = run_export("final.csv")
    assert process.returncode == 2
    assert "such as 1028 in a.png" in process.stderr


def test_a_failed_page_keeps_its_error_beside_an_added_number(directory):
    page = make_page_result("a.png", error="a worker died")
    save_results(directory / "results.jsonl", page)
    save_corrections(
        directory / "corrections.json", make_added_correction(page, (5, 5, 20, 20), "12")
    )
    run_export("final.txt")
    assert re.search(r"failed: a worker died\n  12 ", (directory / "final.txt").read_text())


@pytest.mark.parametrize(
    ("texts_by_field", "holds", "flagged_fields"),
    [
        ({"no": "4"}, True, []),
        ({"yes": "7"}, True, []),
        ({"yes": "3"}, False, ["no", "valid"]),
        ({"yes": "3", "no": "", "valid": "7"}, False, []),
    ],
)
def test_a_failed_check_flags_only_undecided_fields(
    directory, texts_by_field, holds, flagged_fields
):
    failure_reason = "the check yes + no == valid fails"
    form = make_form_result(
        "a.png", {"yes": "3", "no": "", "valid": "7"}, "yes + no == valid", failure_reason
    )
    save_results(directory / "results.jsonl", form)
    records = [make_field_correction(form, name, text) for name, text in texts_by_field.items()]
    save_corrections(directory / "corrections.json", *records)
    process = run_export("final.jsonl")
    [corrected_page] = read_results("final.jsonl")
    assert (corrected_page.checks[0].holds, list_fields_to_review(corrected_page)) == (
        holds,
        flagged_fields,
    )
    assert ("checks that fail: 1, such as in a.png" in process.stderr) == (not holds)
    values = {number.field: number.value for number in corrected_page.numbers}
    for name, text in texts_by_field.items():
        assert values.get(name) == (int(text) if text else None)


def test_a_correction_that_fails_a_check_flags_its_other_fields(directory):
    form = make_form_result("a.png", {"yes": "3", "no": "", "valid": "3"}, "yes + no == valid")
    save_results(directory / "results.jsonl", form)
    save_corrections(directory / "corrections.json", make_field_correction(form, "yes", "8"))
    run_export("final.jsonl")
    assert list_fields_to_review(next(read_results("final.jsonl"))) == ["no", "valid"]


def test_a_partly_filled_refused_form_flags_its_undecided_fields(directory):
    form = make_page_result("a.png", error="another form", fields=("a", "b", "c"))
    save_results(directory / "results.jsonl", form)
    save_corrections(
        directory / "corrections.json",
        make_field_correction(form, "a", "07"),
        make_field_correction(form, "b", ""),
    )
    run_export("final.csv")
    [row] = csv.DictReader((directory / "final.csv").read_text().splitlines())
    assert list(row.values())[2:] == ["07", "", "", "c", ""]


def test_empty_and_doubtful_pages_have_priority_for_full_images(directory, monkeypatch):
    monkeypatch.setattr(selection, "MAX_FULL_PAGE_IMAGES", 2)
    confident_file, doubtful_file, empty_file = (
        save_scan(directory / f"{name}.png").name for name in ("s", "d", "e")
    )
    pages = (
        make_page_result(confident_file, make_number("1", 0.99)),
        make_page_result(doubtful_file, NUMBERS[0]),
        make_page_result(empty_file),
    )
    save_results(directory / "results.jsonl", *pages)

    def run_review(*options):
        process = run_cli("review", "results.jsonl", "-o", "r.html", "--overwrite", *options)
        entries = read_embedded_json(directory / "r.html")["pages"]
        return process.stderr, ["imageUrl" in entry for entry in entries]

    summary, has_image = run_review()
    assert has_image == [False, True, True]
    assert "1 to review; pages: 1 with no number, 1 not shown whole" in summary
    assert run_review("--only", "s.*")[1] == [True]
    assert "has no such file" in run_review("--only", "z.png")[0]


@pytest.mark.parametrize(
    ("overrides", "expected_message"),
    [
        ({"verdict": "added"}, "needs the verdict 'corrected'"),
        ({"verdict": "added", "reading": "", "text": "=1"}, "is not a number"),
        ({"box": None}, "item 1"),
        ({"text": "=1+1"}, "is not a number"),
        ({"text": 1028}, "leading zeros"),
        ({"verdict": "fine"}, "verdict 'fine'"),
        ({"verdict": "accepted"}, "needs the verdict 'corrected'"),
        ({"verdict": "accepted", "reading": "?", "text": "?"}, "is not a number"),
        ({"box": [1, 2]}, "item 1"),
    ],
)
def test_an_invalid_record_is_reported_with_its_cause(directory, overrides, expected_message):
    path = save_corrections(
        directory / "bad.json", make_correction(PAGE, NUMBERS[0], "01028") | overrides
    )
    with pytest.raises(InputError, match=expected_message):
        read_corrections(path)


def test_other_files_and_later_versions_are_refused(directory):
    with pytest.raises(InputError, match="not a corrections file"):
        read_corrections("results.jsonl")
    with pytest.raises(InputError, match="newer recognize"):
        read_corrections(save_corrections(directory / "later.json", version=2))


def test_scans_that_moved_with_the_corrections_are_found(directory, monkeypatch):
    record = make_correction(PAGE, NUMBERS[0], "1") | {"path": str(directory / "gone" / "a.png")}
    path = save_corrections(directory / "moved.json", record)
    monkeypatch.chdir(directory.parent)
    assert read_corrections(path)[0].path == directory / "a.png"


@pytest.mark.parametrize("turned", [0, 90, 180, 270])
def test_a_crop_is_upright_after_exif_orientation_and_rotation(directory, turned):
    upright_pixels = np.random.default_rng(0).integers(0, 256, (24, 60), np.uint8)
    rotated_pixels = np.rot90(upright_pixels, -turned // 90)
    displayed_pixels = np.full((120, 200), 255, np.uint8)
    displayed_pixels[30 : 30 + len(rotated_pixels), 50 : 50 + rotated_pixels.shape[1]] = (
        rotated_pixels
    )
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6  # rotate 90 degrees clockwise for display
    Image.fromarray(np.rot90(displayed_pixels)).save(directory / "a.png", exif=exif)
    number = make_number("1", 0.5, box=(50, 30, *rotated_pixels.shape[::-1]))
    page = make_page_result("a.png", turned=turned)
    path = save_corrections(directory / "c.json", make_correction(page, number, "7"))
    [(correction, crop)] = corrected_crops(read_corrections(path), margin=0)
    assert correction.text == "7"
    assert np.array_equal(crop.pixels, upright_pixels)


def test_review_sorts_by_confidence_from_any_working_directory(directory, monkeypatch):
    monkeypatch.chdir(directory.parent)
    assert (
        run_cli("review", directory / "results.jsonl", "-o", directory / "r.html").returncode == 0
    )
    items = read_listed_items(directory / "r.html")
    assert [item["reading"] for item in items] == ["11", "1028", "77", "5"]
    assert {item["path"] for item in items} == {str(directory / "a.png")}
    assert (
        run_cli("review", directory / "results.jsonl", "-o", directory / "r.html").returncode == 2
    )
    run_cli(
        "review", directory / "results.jsonl", "-o", directory / "r.html", "--overwrite", "--all"
    )
    assert len(read_listed_items(directory / "r.html")) == 5


def test_missing_and_changed_scans_are_reported_and_the_others_are_cropped(directory):
    Image.new("L", (50, 50)).save("changed.png")
    # Enough scans for the review to start its worker processes.
    valid_names = [save_scan(directory / f"{index}.png").name for index in range(20)]
    names = ["gone.png", "changed.png", *valid_names]
    save_results(
        directory / "results.jsonl", *(make_page_result(name, NUMBERS[0]) for name in names)
    )
    process = start_cli_process("review", "results.jsonl", "-o", "r.html")
    _, stderr = process.communicate()
    assert process.returncode == 1
    assert "gone.png: no such file" in stderr
    assert "changed.png: changed since it was read" in stderr
    has_crop = ["crop" in item for item in read_listed_items(directory / "r.html")]
    assert has_crop == [False] * 2 + [True] * 20
