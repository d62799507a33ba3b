"""Reading forms end to end, from templates and from regions."""

import csv
import io
import pickle
import runpy
import shutil

import cv2
import numpy as np
import openpyxl
import pytest
from PIL import Image, ImageDraw

import recognize
from recognize import Field, Form, Template
from recognize.pipeline.output.tabular import build_form_row, list_fields_to_review
from tests.helpers.command_line import DATA_DIRECTORY, needs_data, parse_json_lines, run_cli
from tests.helpers.page_factories import draw_printed_page
from tests.helpers.paths import REPOSITORY_ROOT

SAMPLE_DIRECTORY = REPOSITORY_ROOT / "samples" / "form"
TEMPLATE_PATH = SAMPLE_DIRECTORY / "template.toml"
EXPECTED_ROWS = {
    row.pop("file"): row
    for row in csv.DictReader(io.StringIO((SAMPLE_DIRECTORY / "expected.csv").read_text()))
}
BOXES = {"left": (100, 200, 300, 70), "right": (400, 200, 300, 70), "below": (100, 270, 300, 70)}


@pytest.fixture(scope="module")
def form():
    return pickle.loads(pickle.dumps(Form(TEMPLATE_PATH)))  # a worker receives it pickled


def get_field_texts(result):
    row = build_form_row(result)
    return {name: row.get(name, "") for name in result.fields}


def read_fields(image, pattern=None, reference=None):
    template = Template([Field(name, box, pattern) for name, box in BOXES.items()], reference)
    return Form(template).read(image).pages[0]


def draw_form(*texts):
    return draw_printed_page(boxes=BOXES.values(), texts=[("Weekly returns", 100, 60), *texts])


def test_directory_gives_one_row_per_page_in_every_format(tmp_path):
    scans = shutil.copytree(SAMPLE_DIRECTORY / "scans", tmp_path / "scans")
    (scans / "a-broken.png").touch()
    shutil.copy(REPOSITORY_ROOT / "samples" / "notebook.png", scans / "other.png")
    for name in "a.csv", "a.jsonl":
        assert run_cli(scans, "--template", TEMPLATE_PATH, "-o", tmp_path / name).returncode == 1
    broken_row, *valid_rows, other_row = csv.DictReader(
        io.StringIO((tmp_path / "a.csv").read_text())
    )
    names = list(EXPECTED_ROWS["copy-1.png"])
    assert list(broken_row) == ["file", "page", *names, "to_review", "error"]
    assert [{name: row[name] for name in names} for row in valid_rows] == list(
        EXPECTED_ROWS.values()
    )
    assert "empty" in broken_row["error"]
    assert "does not match" in other_row["error"]
    assert not any(other_row[name] for name in names)

    for name in "b.csv", "b.xlsx":
        assert run_cli("export", tmp_path / "a.jsonl", "-o", tmp_path / name).returncode == 0
    assert (tmp_path / "b.csv").read_text() == (tmp_path / "a.csv").read_text()
    header, _, first, *_ = openpyxl.load_workbook(tmp_path / "b.xlsx").active.values
    assert header == tuple(broken_row)
    assert first[2:9] == tuple(text or None for text in EXPECTED_ROWS["copy-1.png"].values())


@pytest.mark.parametrize("quarter_turns", range(4))
def test_photo_is_read_with_boxes_in_photo_coordinates(form, quarter_turns):
    flat = np.array(Image.open(SAMPLE_DIRECTORY / "scans" / "copy-2.png"))
    corners = np.float32([[0, 0], [1080, 0], [1080, 756], [0, 756]])
    photo_corners = np.float32([[260, 130], [1420, 220], [1560, 1130], [90, 1040]])
    camera = cv2.getPerspectiveTransform(corners, photo_corners)
    photo = cv2.warpPerspective(flat, camera, (1700, 1250), borderValue=70)
    photo = np.rot90((photo * np.linspace(0.5, 1, 1700)).astype(np.uint8), -quarter_turns)
    (result,) = form.read(np.ascontiguousarray(photo)).pages
    assert (get_field_texts(result), result.turned) == (
        EXPECTED_ROWS["copy-2.png"],
        90 * quarter_turns,
    )

    ink = np.zeros_like(flat)
    ink[396:416, 140:200] = 1  # the center of the number 864
    ys, xs = np.nonzero(np.rot90(cv2.warpPerspective(ink, camera, (1700, 1250)), -quarter_turns))
    ((x, y, width, height),) = (number.box for number in result.numbers if number.field == "cars")
    assert np.hypot(x + width / 2 - xs.mean(), y + height / 2 - ys.mean()) < 12


@pytest.mark.parametrize("degrees", [0, 4, 178])
def test_uniform_grid_is_not_shifted_by_a_row(degrees):
    boxes = [(100 + 190 * column, 200 + 60 * row, 190, 60) for row, column in np.ndindex(24, 6)]
    title, numbers = ("Stock", 100, 120), [("23", 130, 230), ("45", 320, 290), ("67", 130, 1610)]
    fields = [Field(str(index), boxes[index]) for index in (0, 6, 7, 138)]
    form = Form(Template(fields, draw_printed_page((1400, 1800), boxes, texts=[title])))
    scan = draw_printed_page((1400, 1800), boxes, texts=[title, *numbers])
    rotated = scan.rotate(degrees, Image.BICUBIC, translate=(20, 60), fillcolor=245)
    (result,) = form.read(rotated).pages
    assert get_field_texts(result) == {"0": "23", "6": "", "7": "45", "138": "67"}
    assert form.read(draw_printed_page((1400, 1800), boxes[:-6], texts=[title])).pages[0].error


@pytest.mark.parametrize(("x", "field"), [(360, "left"), (366, "left"), (380, "right")])
def test_number_across_border_goes_to_field_with_larger_overlap(x, field):
    result = read_fields(draw_printed_page(texts=[("36", x, 235)]))
    assert get_field_texts(result) == dict.fromkeys(BOXES, "") | {field: "36"}


def test_number_centered_on_border_is_marked():
    numbers = read_fields(draw_printed_page(texts=[("36", 372, 235)])).numbers
    assert {(number.text, number.needs_review) for number in numbers} == {("36", True)}


def test_blank_form_has_no_numbers(form):
    (result,) = form.read(SAMPLE_DIRECTORY / "blank.png").pages
    assert (result.numbers, result.error, len(result.fields)) == ((), None, 7)


def test_filled_copy_serves_as_reference(form):
    reference = Image.open(SAMPLE_DIRECTORY / "blank.png")
    reference.paste(draw_printed_page((150, 50), texts=[("4096", 10, 25)]), (90, 390))
    template = Template(form.template.fields, reference)
    assert get_field_texts(Form(template).read(reference).pages[0])["cars"] == "4096"


def test_edition_with_displaced_boxes_is_rejected(form):
    edition = np.array(Image.open(SAMPLE_DIRECTORY / "blank.png"))
    edition[330:470] = np.roll(edition[330:470], 25, axis=0)
    assert "does not match" in form.read(edition).pages[0].error


@pytest.mark.parametrize("reference", [None, draw_form()], ids=["regions", "reference"])
class TestFieldContents:
    def test_overflowing_number_stays_whole_in_its_field(self, reference):
        image = draw_form(("23456", 298, 235), ("89", 560, 235), ("705", 76, 305))
        expected = {"left": "23456", "right": "89", "below": "705"}
        assert get_field_texts(read_fields(image, r"\d+", reference)) == expected

    def test_overflow_leaves_adjacent_fields_empty(self, reference):
        result = read_fields(draw_form(("23456", 304, 252)), r"\d+", reference)
        assert get_field_texts(result) == {"left": "23456", "right": "", "below": ""}

    def test_close_numbers_in_adjacent_fields_are_separated(self, reference):
        result = read_fields(draw_form(("234", 316, 235), ("56", 410, 235)), None, reference)
        assert get_field_texts(result) == {"left": "234", "right": "56", "below": ""}

    def test_two_numbers_are_both_kept_and_marked(self, reference):
        result = read_fields(draw_form(("23", 120, 235), ("56", 310, 235)), None, reference)
        assert (get_field_texts(result)["left"], list_fields_to_review(result)) == (
            "23 56",
            ["left"],
        )

    def test_extra_number_that_mismatches_pattern_marks_the_field(self, reference):
        result = read_fields(draw_form(("2345", 120, 235), ("6", 340, 235)), r"\d{4}", reference)
        assert (get_field_texts(result)["left"], list_fields_to_review(result)) == (
            "2345",
            ["left"],
        )

    def test_dotted_line_is_ignored(self, reference):
        image = draw_form(("." * 7 + "207" + "." * 9, 110, 235))
        assert get_field_texts(read_fields(image, r"\d+", reference)) == {
            "left": "207",
            "right": "",
            "below": "",
        }

    def test_word_or_blot_is_marked_as_unreadable(self, reference):
        image = draw_form(("unknown", 130, 235))
        ImageDraw.Draw(image).ellipse((480, 218, 560, 252), fill=20)
        result = read_fields(image, None, reference)
        assert get_field_texts(result) == {"left": "?", "right": "?", "below": ""}
        assert list_fields_to_review(result) == ["left", "right"]


def test_regions_are_in_viewer_pixels_and_names_are_escaped(tmp_path):
    image = draw_form(("0284", 130, 235), ("23", 420, 235), ("56", 610, 235))
    image.resize((5400, 3000)).save(tmp_path / "large.jpg")  # the loader downscales it
    regions = [r"--region==1+1=600,1200,1800,420", r"--region=@a=600,1200,1800,420:\d{4}"]
    assert run_cli(tmp_path / "large.jpg", regions[0]).returncode == 2
    regions = [regions[1], "--region=b=2400,1200,1800,420"]
    process = run_cli(tmp_path / "large.jpg", *regions, "--format=csv")
    header, row = csv.reader(io.StringIO(process.stdout))
    assert (header[2:5], row[2:5]) == (["'@a", "b", "to_review"], ["0284", "23 56", "b"])
    run_cli(tmp_path / "large.jpg", *regions, "-o", tmp_path / "a.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "a.xlsx")["Fields"][2]
    assert [cell.value for cell in cells if cell.fill.fill_type] == ["23 56"]


def test_regions_on_upside_down_page_are_marked():
    image = draw_form(("2347", 130, 235), ("4752", 130, 305))
    image.paste(image.crop((90, 190, 411, 351)).rotate(180), (90, 190))
    assert list_fields_to_review(read_fields(image)) == ["left", "below"]


def test_field_outside_page_is_an_error():
    process = run_cli(
        SAMPLE_DIRECTORY / "blank.png", "--region=far=2000,10,100,50", "--format=jsonl"
    )
    assert parse_json_lines(process.stdout)[0]["error"] == "field far lies outside the page"


@pytest.mark.parametrize("changed_file", ["template.toml", "blank.png"])
def test_resume_compares_template_content(changed_file, tmp_path):
    copied_directory = shutil.copytree(SAMPLE_DIRECTORY, tmp_path / "form")
    command = SAMPLE_DIRECTORY / "blank.png", "-o", tmp_path / "a.csv", "--resume", "--template"
    assert run_cli(*command, TEMPLATE_PATH).returncode == 0
    assert run_cli(*command, copied_directory / "template.toml").returncode == 0
    if changed_file == "blank.png":
        shutil.copy(SAMPLE_DIRECTORY / "scans" / "copy-1.png", copied_directory / changed_file)
    else:
        (copied_directory / changed_file).write_text(
            TEMPLATE_PATH.read_text().replace("{5}", "{6}")
        )
    process = run_cli(*command, copied_directory / "template.toml")
    assert (process.returncode, "template was" in process.stderr) == (2, True)


def test_version_1_template_loads(tmp_path):
    text = "version = 1\r\n[fields.\"n° 1\"]\r\nbox = [1, 2, 30.2, 40]\r\npattern = '\\d+'\r\n"
    (tmp_path / "a.toml").write_bytes(text.encode("utf-8-sig"))
    assert Template.load(tmp_path / "a.toml").fields == (Field("n° 1", (1, 2, 30, 40), r"\d+"),)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version = 2", "reads version 1"),
        ("", r"\[fields.NAME\]"),
        ("[[fields]]\nbox = [1, 2, 30, 40]", r"\[fields.NAME\]"),
        ("[fields.a]\nbox = [1, 2, 30, 40]\npatern = '1'", "field a: unknown key 'patern'"),
        ("[fields.a]\nbox = [1, 2, 30]", "field a: a box is"),
        ("[fields.a]\nbox = [0.1, 0.2, 0.3, 0.1]", "in pixels"),
        ('[fields.a]\npattern = "\\d"', "single quotes"),
        ("[fields.a]\nbox = [1, 2, 30, 40]\npattern = '\\w'", "field a: pattern"),
        ("[fields.page]\nbox = [1, 2, 30, 40]", "column of that name"),
        ("reference = 'no.png'\n[fields.a]\nbox = [1, 2, 30, 40]", r"reference .*no\.png"),
        ("reference = 'plain.png'\n[fields.a]\nbox = [1, 2, 30, 40]", "too little print"),
        ("reference = 'plain.png'\n[fields.a]\nbox = [1, 2, 3000, 40]", "runs off the reference"),
    ],
)
def test_invalid_template_error_names_the_cause(text, message, tmp_path):
    draw_printed_page().save(tmp_path / "plain.png")
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(recognize.UsageError, match=message):
        Form(tmp_path / "a.toml")


@needs_data
def test_accuracy_on_generated_copies():
    """This is a tenth of the benchmark, so the bound allows for more sampling error."""
    benchmark = runpy.run_path(str(REPOSITORY_ROOT / "benchmarks" / "forms.py"))
    counts = benchmark["evaluate_generated_forms"](DATA_DIRECTORY, 20)
    assert counts["unmatched pages"] == counts["in another's column"] == 0
    assert counts["written but left empty"] == 0
    assert counts["right"] >= 0.9 * counts["fields"]
