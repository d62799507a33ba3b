"""The debug page, in headless Chromium."""

import json
import re

import numpy as np
import pytest
from PIL import Image, ImageColor
from playwright.sync_api import expect

import recognize
from recognize.features.cavities import CAVITY_TYPES, compute_cavity_maps
from recognize.pipeline.output.drawing import palette
from tests.helpers import fake_stages, faulty_stages, page_factories
from tests.helpers.command_line import DATA_DIRECTORY, needs_data, parse_json_lines, run_cli
from tests.helpers.paths import REPOSITORY_ROOT
from tests.helpers.result_factories import HTML_INJECTION

SAMPLES = REPOSITORY_ROOT / "samples"


def open_debug_page(tab, directory, *arguments):
    """Run `recognize debug`, and open its page from another directory: it is self-contained."""
    process = run_cli("debug", *arguments, "-o", directory / "report")
    html_path = (directory / "report" / "index.html").rename(directory / "standalone.html")
    tab.goto(html_path.as_uri())
    tab.wait_for_selector("body[aria-busy=false]")
    return process


def click_page(tab, x, y):
    """Click the canvas at (x, y), in pixels of the scanned page."""
    zoom, left, top = tab.evaluate("[camera.zoom, camera.x, camera.y]")
    tab.click("#canvas", position={"x": left + zoom * x, "y": top + zoom * y})


def get_box_centre(box):
    x, y, width, height = box
    return x + width / 2, y + height / 2


def save_number_page(path, text):
    page_factories.draw_printed_page((400, 200), texts=[(text, 100, 100)]).save(path)
    return path


def test_clicks_explain_a_digit_an_omission_and_the_background(tab, tmp_path):
    pipeline = recognize.Pipeline()
    trace = pipeline.trace(next(pipeline.pages(SAMPLES / "envelope.png")))
    open_debug_page(tab, tmp_path, SAMPLES / "envelope.png")
    expect(tab.locator("#stages")).to_contain_text(f"{len(trace.candidates)} candidates")

    digit = trace.reading.numbers[0].digits[1]
    click_page(tab, *get_box_centre(digit.box))
    expect(tab.locator("#candidate h2")).to_contain_text(
        f"{digit.candidate}: read as {digit.value}"
    )
    top_columns = np.argsort(-trace.scores.probabilities[digit.candidate])[:3]
    names = tab.locator(".scores tbody th").all_text_contents()
    assert names[:3] == [trace.scores.classes[column] for column in top_columns]
    expect(tab.locator("#gradients canvas")).to_have_count(8)
    expect(tab.locator("#profiles canvas")).to_have_count(4)
    tile = tab.locator("figure", has_text="cavities").locator("canvas")
    rgba = tile.evaluate("c => [...c.getContext('2d').getImageData(0, 0, c.width, c.height).data]")
    maps = compute_cavity_maps(trace.candidates.glyphs[[digit.candidate]])[0]
    for name, expected in zip(CAVITY_TYPES, maps, strict=True):
        colour = (*ImageColor.getrgb(palette.CAVITY_COLOURS[name]), 255)
        tile_pixels = np.reshape(rgba, (*expected.shape, 4))
        assert np.array_equal((tile_pixels == colour).all(axis=-1), expected)

    line = trace.candidates.lines[trace.candidates.line[digit.candidate]]
    expect(tab.locator("#line code")).to_have_text(line.strip.text)
    expect(tab.locator("#strip button")).to_have_count(len(line.boxes))
    expect(tab.locator("#strip [aria-pressed=true]")).to_have_text("8")
    assert tab.evaluate("document.querySelector('#strip img').naturalWidth") == len(line.strip.top)
    expect(tab.locator("#class-descriptions")).to_contain_text("clutter: ink that is not writing")
    expect(tab.locator("#extract")).to_contain_text("Measures each glyph")

    tab.click("#omissions button")
    expect(tab.locator("dd.failed-step")).to_contain_text(tab.inner_text("#answer"))
    tab.click("#fit")
    click_page(tab, trace.page.width - 8, trace.page.height - 8)
    expect(tab.locator("#answer")).to_have_text("No line of writing was found here.")

    layer_images = set()
    for button in tab.locator("#stages button").all():
        button.click()
        tab.evaluate("new Promise(requestAnimationFrame)")
        layer_images.add(tab.evaluate("canvas.toDataURL()"))
    assert len(layer_images) == 6


def save_dense_page(path, degrees):
    """Save sixty numbers that are only a few screen pixels apart at the initial zoom."""
    numbers = np.random.default_rng(0).integers(1000, 99999, (20, 3))
    texts = [("  ".join(map(str, row)), 150, 700 + 44 * index) for index, row in enumerate(numbers)]
    page = page_factories.draw_printed_page((800, 2300), texts=texts)
    page.rotate(degrees, Image.BICUBIC, fillcolor=245).save(path)
    return path


# Clicks each point and returns the answers. It dispatches events because 300 real clicks take
# seconds, and rounds their coordinates to whole pixels, as a mouse does.
CLICK_POINTS_SCRIPT = """(points) => points.map(([x, y]) => {
  const { left, top } = canvas.getBoundingClientRect();
  const clientX = Math.round(left + camera.x + camera.zoom * x);
  const clientY = Math.round(top + camera.y + camera.zoom * y);
  for (const type of ["pointerdown", "pointerup"]) {
    canvas.dispatchEvent(new PointerEvent(type, { clientX, clientY, pointerId: 1 }));
  }
  return byId("answer").textContent;
})"""


@pytest.mark.parametrize(
    "degrees_or_file", [0, 12, pytest.param("printed/312.jpg", marks=needs_data)]
)
def test_click_on_each_digit_reports_its_number(tab, tmp_path, degrees_or_file):
    if isinstance(degrees_or_file, str):
        image = DATA_DIRECTORY / degrees_or_file
    else:
        image = save_dense_page(tmp_path / "dense.png", degrees_or_file)
    open_debug_page(tab, tmp_path, image)
    numbers = json.loads((tmp_path / "report" / "5-decode-result.json").read_text())["numbers"]
    digits = [(digit, number) for number in numbers for digit in number["digits"]]
    assert len(digits) > 100
    assert tab.evaluate("camera.zoom") < 0.4
    answers = tab.evaluate(
        CLICK_POINTS_SCRIPT, [get_box_centre(digit["box"]) for digit, _ in digits]
    )
    # An answer has the form: Read as “4” in 4017, with 99.9% confidence.
    reported_texts = [answer.partition(", with")[0].partition(" in ")[2] for answer in answers]
    assert reported_texts == [number["text"] for _, number in digits]


def test_labels_do_not_cover_writing(tab, tmp_path):
    open_debug_page(tab, tmp_path, save_dense_page(tmp_path / "dense.png", 0))
    labels = tab.evaluate("""() => {
      const areas = [];
      context.fillRect = (...area) => areas.push(area);
      drawRun();
      return areas;
    }""")
    pixels = np.asarray(Image.open(tmp_path / "dense.png"))
    assert len(labels) > 5
    for x, y, width, height in np.rint(labels).astype(int):
        assert (pixels[y : y + height, max(x, 0) : x + width] > 128).all()


EIGHT_POSITION = 162, 100  # of the 8 in `save_number_page(path, "40817")`


@pytest.mark.parametrize(
    ("stage_class", "answer", "stage", "reason"),
    [
        ("NoLineLocalizer", "No line of writing", "localize", "no line"),
        (
            "MissingSegmentLocalizer",
            "no character was found here",
            "localize",
            "no character where the “8”",
        ),
        (
            "MissingCandidateLocalizer",
            "Not offered as a candidate",
            "localize",
            "no candidate for the “8”",
        ),
        ("SwappedClassClassifier", "“3” in 40317", "classify", "took the “8” for “3”"),
        ("DiscardingDecoder", "Left out 40817: on purpose", "decode", "left out: on purpose"),
        ("EmptyReadingDecoder", "In no number", "decode", "reported nothing here"),
    ],
)
def test_diagnosis_names_the_faulty_stage(tab, tmp_path, stage_class, answer, stage, reason):
    image = save_number_page(tmp_path / "a.png", "40817")
    open_debug_page(tab, tmp_path, image, faulty_stages.format_stage_option(stage_class))
    click_page(tab, *EIGHT_POSITION)
    expect(tab.locator("#answer")).to_contain_text(answer)
    for ground_truth in "8", "40817":
        tab.fill("#ground-truth", ground_truth)
        expect(tab.locator("#diagnosis")).to_contain_text(f"Lost in {stage}.")
        expect(tab.locator("#diagnosis")).to_contain_text(reason)
        expect(tab.locator(".stage.at-fault")).to_have_id(stage)
    if stage_class == "EmptyReadingDecoder":
        expect(tab.locator("#omissions")).to_contain_text("a digit, but is in no number (5)")


def test_both_readers_are_shown_beside_their_combination(tab, tmp_path):
    image = save_number_page(tmp_path / "a.png", "40817")
    pipeline = recognize.Pipeline(localize=faulty_stages.MisreadingLocalizer())
    trace = pipeline.trace(next(pipeline.pages(image)))
    digit = trace.reading.numbers[0].digits[2]
    line = trace.candidates.lines[trace.candidates.line[digit.candidate]]
    opinions = [
        trace.scores.glyph_probabilities[digit.candidate],
        line.hints.classes[trace.candidates.spans[digit.candidate, 0]],
        trace.scores.probabilities[digit.candidate],
    ]
    assert [probabilities.argmax() for probabilities in opinions] == [8, 3, 3]

    open_debug_page(tab, tmp_path, image, faulty_stages.format_stage_option("MisreadingLocalizer"))
    click_page(tab, *EIGHT_POSITION)
    table = tab.locator("#candidate > .scores")
    titles = table.locator("thead th").all_inner_texts()
    assert titles[2:] == ["MLP (glyph)", "Line recognizer", "Combined"]
    for class_index in 3, 8:
        row = table.locator(f"tr:has(th:text-is('{class_index}'))")
        percentages = [float(text[:-1]) for text in row.locator(".probability").all_inner_texts()]
        expected = [100 * probabilities[class_index] for probabilities in opinions]
        assert percentages == pytest.approx(expected, abs=0.11)
    expect(tab.locator("#outcome")).to_contain_text("The MLP disagrees: it saw “8”")
    tab.fill("#ground-truth", "40817")
    expect(tab.locator("#diagnosis")).to_contain_text(
        "Lost in localize. The line recognizer outweighed the MLP."
    )


def test_diagnosis_depends_on_the_ground_truth(tab, tmp_path):
    image = save_number_page(tmp_path / "a.png", "23.50")
    open_debug_page(tab, tmp_path, image)
    tab.click(".number button >> text='.'")
    expect(tab.locator("#answer")).to_contain_text("Read as “.” in 23.50")
    tab.click(".number button >> text='5'")
    expected_diagnoses = {
        "23.50": "Nothing was lost",
        "5": "Nothing was lost",
        "S": "Lost in classify. It took this for “5”",
        "23.507": "Lost in localize. It found no character where the “7” is",
        "50": "Lost in localize. The line recognizer saw no space",
        "23 50": "Type one number",
    }
    for ground_truth, expected in expected_diagnoses.items():
        tab.fill("#ground-truth", ground_truth)
        expect(tab.locator("#diagnosis")).to_contain_text(expected)


@pytest.mark.parametrize(
    "option",
    [
        "--stage=localize=recognize.pipeline.localize.sauvola:SauvolaLocalizer",
        "--model=classic",
        "--until=localize",
    ],
)
def test_page_works_with_non_default_pipelines(tab, tmp_path, option):
    image = save_number_page(tmp_path / "a.png", "40817")
    open_debug_page(tab, tmp_path, image, option)
    click_page(tab, *EIGHT_POSITION)
    expect(tab.locator("#candidate")).to_contain_text("normalized glyph")
    expect(tab.locator("#candidate")).not_to_contain_text("Combined")  # there is one reader at most
    tab.fill("#ground-truth", "40817")
    expect(tab.locator("#diagnosis")).not_to_be_empty()
    for button in tab.locator("#stages button").all():
        button.click()
        tab.evaluate("new Promise(requestAnimationFrame)")


def test_page_shows_custom_stages_and_escapes_the_file_name(tab, tmp_path):
    image = fake_stages.save_uniform_pages(tmp_path / f"{HTML_INJECTION}.png", 28)
    open_debug_page(tab, tmp_path, image, *fake_stages.STAGE_OPTIONS)
    assert tab.title() == tab.inner_text("h1") == str(image)
    tab.click(".number button")
    expect(tab.locator("#candidate")).to_contain_text("(pixels): 4 values")


class FailingStage:
    """A loader and classifier that raises an error whose message contains markup."""

    def load(self, source):
        raise KeyError("</script> on purpose")

    classify = load


@pytest.mark.parametrize("stage", ["load", "classify"])
def test_stage_error_yields_a_partial_report(tab, tmp_path, stage):
    process = open_debug_page(
        tab, tmp_path, SAMPLES / "digit.png", "--stage", f"{stage}={__name__}:FailingStage"
    )
    assert process.returncode == 1
    assert f"{stage} stage: KeyError" in process.stderr
    expect(tab.locator("#error pre")).to_contain_text('raise KeyError("</script> on purpose")')
    expect(tab.locator(f"#{stage}")).to_contain_text("failed")
    expect(tab.locator("#decode")).to_contain_text("not run")
    if stage == "classify":
        click_page(tab, *tab.evaluate("getBoxCentre(state.run.boxes[0])"))
        expect(tab.locator("#candidate")).to_contain_text("cavities")


def test_each_field_of_a_form_has_its_run(tab, tmp_path):
    x, y, width, height = recognize.read(SAMPLES / "envelope.png").numbers[0].box
    code_region = f"code={x - 10},{y - 10},{width + 20},{height + 20}"
    regions = ["--region", code_region, "--region", "<i>empty=0,0,30,30"]
    assert open_debug_page(tab, tmp_path, SAMPLES / "envelope.png", *regions).returncode == 0
    expect(tab.locator("#numbers")).to_contain_text("78000")
    tab.select_option("#field-menu", "<i>empty")
    expect(tab.locator("#numbers-title")).to_have_text("0 numbers")
    assert (tmp_path / "report" / "field2-1-load-page.png").exists()


def test_field_shows_its_reported_value_and_position(tab, tmp_path):
    sample = SAMPLES / "form"
    template = tmp_path / "template.toml"
    text = (sample / "template.toml").read_text().replace('"blank.png"', f"'{sample}/blank.png'")
    template.write_text(f'checks = ["cars <= 9"]\n{text}')
    Image.open(sample / "scans" / "copy-2.png").rotate(90, expand=True).save(tmp_path / "a.png")
    options = tmp_path / "a.png", "--template", template
    [record] = parse_json_lines(run_cli(*options, "--format", "jsonl").stdout)
    [cars] = [number for number in record["numbers"] if number["field"] == "cars"]
    assert (cars["text"], cars["doubt"]) == ("864", "the check cars <= 9 fails")

    open_debug_page(tab, tmp_path, *options)
    page_record = json.loads((tmp_path / "report" / "5-decode-result.json").read_text())
    field_record = json.loads((tmp_path / "report" / "field3-5-decode-result.json").read_text())
    assert page_record == record
    assert field_record == record | {"numbers": [cars]}
    expect(tab.locator("#stages [aria-pressed=true]")).to_have_text("Whole scan")
    click_page(tab, 200, 415)  # the third field, once the scan is upright
    reported = tab.inner_text("#reported.needs-review")
    match = re.fullmatch(rf"Reported as 864 \((.*)%\), to review: {cars['doubt']}\.", reported)
    assert float(match[1]) == pytest.approx(100 * cars["confidence"], abs=0.11)
    expect(tab.locator("#constraints")).to_have_text(r"pattern \d+ · cars <= 9: fails")
    expect(tab.locator(".number.needs-review")).to_contain_text("864")
    expect(tab.locator("#answer")).to_contain_text(cars["doubt"])
