"""The Try page and the Template page, in headless Chromium."""

import csv
import io
import json
import shutil
import tomllib
from base64 import b64encode

import numpy as np
import pytest
from PIL import ImageColor
from playwright.sync_api import expect

from recognize.pipeline.output.drawing import palette
from recognize.pipeline.training.synth.strokes import get_stroke_variants
from tests.helpers import page_factories, table_factories
from tests.helpers.command_line import run_cli
from tests.helpers.paths import REPOSITORY_ROOT
from tests.helpers.result_factories import HTML_INJECTION
from tests.helpers.server_process import launch_server

SAMPLES = REPOSITORY_ROOT / "samples"
FORM_DIRECTORY = SAMPLES / "form"
SAMPLE_FIELDS = tomllib.loads((FORM_DIRECTORY / "template.toml").read_text())["fields"]


@pytest.fixture(scope="module")
def server():
    with launch_server() as server_process:
        yield server_process


def wait_until_idle(tab):
    tab.wait_for_selector("body[aria-busy=false]")


@pytest.fixture
def try_page(tab, server):
    tab.goto(server.url)
    wait_until_idle(tab)
    return tab


@pytest.fixture
def open_tab(tab, server):
    """Yield a function that opens the Template page in a new tab. The tabs share a new profile."""
    context = tab.context.browser.new_context(viewport=tab.viewport_size)
    context.on("weberror", lambda error: tab.console_errors.append(error.error))
    context.on(
        "console", lambda entry: entry.type == "error" and tab.console_errors.append(entry.text)
    )
    context.on("dialog", lambda dialog: dialog.accept())

    def open_template_page():
        page = context.new_page()
        page.goto(server.url)
        page.click("nav >> text=Template")
        wait_until_idle(page)
        return page

    yield open_template_page
    context.close()


@pytest.fixture
def template_page(open_tab):
    return open_tab()


def drag_mouse(tab, *points):
    """Drag the mouse through `points`, in image pixels. A single point is a click."""
    zoom, offset_x, offset_y = tab.evaluate("[camera.zoom, camera.x, camera.y]")
    canvas_box = tab.locator("#canvas").bounding_box()
    image_origin = offset_x + canvas_box["x"], offset_y + canvas_box["y"]
    start_point, *other_points = (zoom * np.array(points) + image_origin).tolist()
    tab.mouse.move(*start_point)
    tab.mouse.down()
    for point in other_points:
        tab.mouse.move(*point)
    tab.mouse.up()


def upload_files(tab, input_selector, *files):
    tab.set_input_files(input_selector, files)
    wait_until_idle(tab)


def consume_client_errors(tab):
    """Clear the console errors, which must all be 4xx responses, and return their count."""
    count = sum("status of 4" in str(error) for error in tab.console_errors)
    assert count == len(tab.console_errors)
    tab.console_errors.clear()
    return count


def test_a_drawn_number_is_read_with_its_cavities(try_page):
    tab = try_page
    for index, digit in enumerate("280"):
        for stroke in get_stroke_variants(digit)[0]:
            points = 110 * np.r_[stroke[::2], stroke[-1:]] + (190 + 105 * index, 200)
            drag_mouse(tab, *points)
    wait_until_idle(tab)
    assert tab.locator(".number button").all_text_contents() == ["2", "8", "0"]
    expect(tab.locator("#candidate h2")).to_contain_text("read as 0")

    drag_mouse(tab, tab.evaluate("getBoxCentre(state.run.numbers[0].digits[1].box)"))
    expect(tab.locator("#candidate h2")).to_contain_text("read as 8")
    tile = tab.locator("figure", has_text="cavities").locator("canvas")
    tile_pixels = tile.evaluate("c => [...c.getContext('2d').getImageData(0, 0, 28, 28).data]")
    colour = (*ImageColor.getrgb(palette.CAVITY_COLOURS["central"]), 255)
    central_mask = (np.reshape(tile_pixels, (28, 28, 4)) == colour).all(-1)
    assert central_mask[:13].any() and central_mask[15:].any()
    expect(tab.locator("#profiles canvas")).to_have_count(4)
    expect(tab.locator(".scores tbody th").first).to_have_text("8")

    tab.click("#models >> text=classic")
    expect(tab.locator("#gradients")).to_have_count(0)
    expect(tab.locator("#candidate h2")).to_contain_text("read as 8")
    tab.click("#undo")
    wait_until_idle(tab)
    assert tab.locator(".number button").all_text_contents() == ["2", "8"]
    tab.click("#clear")
    expect(tab.locator(".number")).to_have_count(0)


def test_touch_input_draws_on_the_pad(try_page):
    canvas_box = try_page.locator("#canvas").bounding_box()
    cdp_session = try_page.context.new_cdp_session(try_page)
    for stroke in get_stroke_variants("3")[0]:
        points = (180 * stroke[::2] + (canvas_box["x"] + 300, canvas_box["y"] + 200)).tolist()
        for index, (x, y) in enumerate(points):
            event_type = "touchMove" if index else "touchStart"
            touch = {"type": event_type, "touchPoints": [{"x": x, "y": y}]}
            cdp_session.send("Input.dispatchTouchEvent", touch)
        cdp_session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    cdp_session.detach()
    expect(try_page.locator(".number button")).to_have_text(["3"])


def test_the_example_and_a_pdf_are_read_and_an_empty_file_is_reported(try_page, tmp_path):
    tab = try_page
    tab.click("#example")
    expect(tab.locator("#numbers")).to_contain_text("78000")
    first_page, second_page = (
        page_factories.draw_printed_page((260, 100), texts=[(text, 50, 50)])
        for text in ("4017", "2395")
    )
    first_page.save(
        tmp_path / "two.pdf", save_all=True, append_images=[second_page], resolution=150
    )
    upload_files(tab, "#file-input", tmp_path / "two.pdf")
    expect(tab.locator("#numbers")).to_contain_text("4017")
    tab.select_option("#page", "2")
    expect(tab.locator("#numbers")).to_contain_text("2395")
    (tmp_path / f"{HTML_INJECTION}.png").touch()
    upload_files(tab, "#file-input", tmp_path / f"{HTML_INJECTION}.png")
    expect(tab.locator("#message")).to_have_text(f"{HTML_INJECTION}.png: the file is empty")
    assert consume_client_errors(tab) == 1


@pytest.mark.parametrize(
    "dispatch_code",
    [
        "document.dispatchEvent(new DragEvent('drop', { dataTransfer: files }))",
        "document.dispatchEvent(new ClipboardEvent('paste', { clipboardData: files }))",
    ],
)
def test_a_file_is_dropped_or_pasted(try_page, dispatch_code):
    try_page.evaluate(
        f"""(content) => {{
          const files = new DataTransfer();
          files.items.add(new File([decodeBase64(content)], "a.png"));
          {dispatch_code};
        }}""",
        b64encode((SAMPLES / "receipt.png").read_bytes()).decode(),
    )
    expect(try_page.locator("#numbers")).to_contain_text("40917")


def test_a_camera_photo_is_read_and_the_stream_is_stopped(try_page):
    try_page.evaluate("""async () => {
      const { image } = await loadImage({ url: `data:image/png;base64,${data.example}` });
      const fakeVideo = createElement("canvas", { width: image.width, height: image.height });
      setInterval(() => fakeVideo.getContext("2d").drawImage(image, 0, 0), 50);
      navigator.mediaDevices.getUserMedia = async () => (window.stream = fakeVideo.captureStream());
      fakeVideo.getContext("2d");
    }""")
    try_page.click("#camera")
    try_page.click("#capture")
    expect(try_page.locator("#numbers")).to_contain_text("78000")
    assert try_page.evaluate("stream.active") is False


def save_template(tab, output_directory):
    """Download the template into `output_directory`, and return it parsed."""
    with tab.expect_download() as download:
        tab.click("#save")
    download.value.save_as(output_directory / "template.toml")
    return tomllib.loads((output_directory / "template.toml").read_text("utf-8"))


def draw_box(tab, name):
    """Draw the box that the field `name` has in the sample template."""
    x, y, width, height = SAMPLE_FIELDS[name]["box"]
    drag_mouse(tab, (x, y), (x + width, y + height))


def test_a_template_made_by_mouse_alone_reads_the_copies(template_page, tmp_path):
    tab = template_page
    upload_files(tab, "#file-input", FORM_DIRECTORY / "blank.png")
    for name, pattern in ("station", "Five digits"), ("date", "Date"), ("cars", "Whole number"):
        draw_box(tab, name)
        tab.select_option("#presets", label=pattern)
    for _ in range(3):
        tab.click("#repeat-across")
    draw_box(tab, "hours")
    upload_files(tab, "#copy-input", *sorted((FORM_DIRECTORY / "scans").iterdir()))
    _, *expected = csv.reader((FORM_DIRECTORY / "expected.csv").read_text().splitlines())
    expect(tab.locator("#fields tr").nth(1).locator("td")).to_have_text(
        ["field1", "01028", "78000"]
    )

    saved = save_template(tab, tmp_path)
    saved_boxes = [field["box"] for field in saved["fields"].values()]
    expected_boxes = [field["box"] for field in SAMPLE_FIELDS.values()]
    np.testing.assert_allclose(saved_boxes, expected_boxes, atol=3)
    shutil.copy(FORM_DIRECTORY / "blank.png", tmp_path)
    process = run_cli(
        FORM_DIRECTORY / "scans", "--template", tmp_path / "template.toml", "--format", "csv"
    )
    _, *rows = csv.reader(io.StringIO(process.stdout))
    assert [row[2:9] for row in rows] == [row[1:] for row in expected]


def test_boxes_follow_mouse_and_keys_and_readings_follow_boxes(template_page, tmp_path):
    tab = template_page
    upload_files(
        tab, "#file-input", FORM_DIRECTORY / "blank.png", FORM_DIRECTORY / "scans" / "copy-2.png"
    )
    draw_box(tab, "cars")
    tab.keyboard.type(f"{HTML_INJECTION}\n")
    expect(tab.locator("#fields td")).to_have_text([HTML_INJECTION, "864"])
    tab.click("#copy-list >> text=copy-2.png")
    drag_mouse(tab, (150, 410), (150 + 468, 410))
    expect(tab.locator("#fields td")).to_have_text([HTML_INJECTION, "23"])
    drag_mouse(tab, (774, 414), (760, 414))
    [(x, y, width, height)] = (
        field["box"] for field in save_template(tab, tmp_path)["fields"].values()
    )
    assert [x, y, width, height] == pytest.approx([540, 378, 220, 72], abs=2)

    tab.focus("#canvas")
    for key in "ArrowRight", "Control+ArrowUp", "Shift+ArrowDown", "Delete", "Control+z":
        tab.keyboard.press(key)
    tab.reload()
    upload_files(
        tab, "#file-input", FORM_DIRECTORY / "scans" / "copy-2.png", FORM_DIRECTORY / "blank.png"
    )
    expect(tab.locator("#fields td")).to_have_text([HTML_INJECTION, "23"])
    assert save_template(tab, tmp_path) == {
        "version": 1,
        "reference": "blank.png",
        "fields": {HTML_INJECTION: {"box": [x + 1, y - 10, width, height + 1]}},
    }


def test_validation_errors_appear_while_typing_and_prevent_saving(template_page):
    tab = template_page
    upload_files(tab, "#file-input", FORM_DIRECTORY / "blank.png", FORM_DIRECTORY / "template.toml")
    tab.click("#fields >> text=cars")
    for input_id, key, invalid_text, expected_error, valid_text in [
        ("name", "name", "date", "named twice", "cars"),
        ("pattern", "pattern", r"\w+", r"\w", r"\d+"),
        ("minimum", "range", "5", "a range is [minimum, maximum]", ""),
        ("values", "values", "1 two", "'two', is not a number", "1 2"),
        ("width", "box", "2000", "extends outside the form", "234"),
        ("checks", "checks", "cars + busses < 9", "busses", "cars + buses < 9"),
    ]:
        tab.fill(f"#{input_id}", invalid_text)
        expect(tab.locator(f"#{key}-error")).to_contain_text(expected_error)
        tab.click("#save")
        expect(tab.locator("#message")).to_contain_text(expected_error)
        tab.fill(f"#{input_id}", valid_text)
        expect(tab.locator(f"#{key}-error")).to_be_empty()


def test_a_template_is_opened_and_saved_without_losing_a_key(template_page, tmp_path):
    text = r"""
        version = 1
        reference = "../forms/blank.png"
        decimal = ","
        checks = ["'Total \"due\"' >= '10'"]
        note = { by = "me", on = [1, true] }
        [fields.10]
        box = [72, 198, 270, 72]
        values = 'lists\codes.txt'
        [fields.2]
        box = [72, 378, 234, 72]
        values = ["01028", 78000, 7.5]
        [fields.'Total "due"']
        box = [306, 378, 234, 72]
        pattern = '\d+(,\d\d)?'
        range = [-0.5, 300]
        colour = "red"
    """
    (tmp_path / "old.toml").write_text(text)
    upload_files(template_page, "#file-input", tmp_path / "old.toml")
    expect(template_page.locator("#hint")).to_contain_text("../forms/blank.png")
    upload_files(template_page, "#file-input", FORM_DIRECTORY / "blank.png")
    expect(template_page.locator("#notes")).to_contain_text("refuse them: note, colour")
    saved = save_template(template_page, tmp_path)
    assert saved == tomllib.loads(text)
    assert list(saved["fields"]) == ["10", "2", 'Total "due"']


def test_a_table_is_drawn_with_one_drag_and_reads_a_copy(template_page, tmp_path):
    tab = template_page
    table_factories.draw_table_form().save(tmp_path / "blank.png")
    table_factories.draw_table_form(table_factories.CELL_TEXTS).save(tmp_path / "copy.png")
    upload_files(tab, "#file-input", tmp_path / "blank.png")
    tab.click("#draw-table")
    drag_mouse(tab, (204, 146), (776, 384))
    wait_until_idle(tab)
    tab.keyboard.type("rain")
    expect(tab.locator("#rows")).to_have_value("3")
    expect(tab.locator("#columns")).to_have_value("3")
    expect(tab.locator("#draw-table")).to_have_attribute("aria-pressed", "false")

    tab.fill("#rows", "jan, jan")
    expect(tab.locator("#rows-error")).to_contain_text("jan twice")
    tab.fill("#rows", "jan, feb, total")
    tab.select_option("#totals", "row")
    tab.fill("#pattern", r"\d+")
    tab.select_option("#column", "1")
    expect(tab.locator("#pattern")).to_have_value("")
    tab.fill("#pattern", r"\d\d?")
    upload_files(tab, "#copy-input", tmp_path / "copy.png")
    expect(tab.locator("#fields td").last).to_contain_text("of 9 to review")
    assert tab.evaluate("getFieldResult(editorState.copies[0], 'rain.feb.3').text") == "20"
    column_edges, row_edges = tab.evaluate("getTableGrid(getSelectedField())")
    assert column_edges == pytest.approx(table_factories.COLUMN_EDGES, abs=2)
    assert row_edges == pytest.approx(table_factories.ROW_EDGES, abs=2)
    assert save_template(tab, tmp_path)["tables"] == {
        "rain": {
            "box": pytest.approx([204, 146, 572, 238], abs=2),
            "rows": ["jan", "feb", "total"],
            "columns": 3,
            "totals": "row",
            "pattern": r"\d+",
            "column": {"1": {"pattern": r"\d\d?"}},
        }
    }


def test_a_table_is_opened_and_saved_and_a_dragged_edge_moves_with_it(template_page, tmp_path):
    tab = template_page
    template_path = table_factories.save_table_template(tmp_path)
    upload_files(tab, "#file-input", template_path, tmp_path / "blank.png")
    expect(tab.locator("#field-count")).to_have_text("1 field, 1 table")
    expect(tab.locator("#notes")).not_to_contain_text("refuse")
    assert save_template(tab, tmp_path) == tomllib.loads(table_factories.TEMPLATE_TEXT)

    tab.click("#fields >> text=rain")
    drag_mouse(tab, (450, 220), (450, 240))
    tab.keyboard.press("Control+ArrowDown")
    table = save_template(tab, tmp_path)["tables"]["rain"]
    assert table["row_edges"] == pytest.approx([160, 250, 300, 390], abs=2)
    assert "column_edges" not in table


def get_reference_name(tab):
    return tab.evaluate("editorState.reference?.file.name")


def test_another_scan_becomes_a_copy_and_not_the_reference(template_page, tmp_path):
    tab = template_page
    upload_files(tab, "#file-input", FORM_DIRECTORY / "scans" / "copy-1.png")
    upload_files(
        tab, "#file-input", FORM_DIRECTORY / "blank.png"
    )  # replaces it, since there are no boxes yet
    draw_box(tab, "cars")
    upload_files(tab, "#file-input", FORM_DIRECTORY / "scans" / "copy-2.png")
    expect(tab.locator("#message")).to_contain_text("The boxes stay on blank.png")
    expect(tab.locator("#fields td")).to_have_text(["field1", "864"])
    assert save_template(tab, tmp_path)["reference"] == "blank.png"


def test_after_a_reload_a_different_scan_of_the_same_name_is_not_the_reference(
    template_page, tmp_path
):
    tab = template_page
    upload_files(tab, "#file-input", FORM_DIRECTORY / "blank.png")
    draw_box(tab, "cars")
    tab.reload()
    upload_files(
        tab,
        "#file-input",
        shutil.copy(FORM_DIRECTORY / "scans" / "copy-2.png", tmp_path / "blank.png"),
    )
    expect(tab.locator("#message")).to_contain_text("open the original blank.png")
    assert get_reference_name(tab) is None
    upload_files(tab, "#file-input", FORM_DIRECTORY / "blank.png")
    expect(tab.locator("#fields td")).to_have_text(["field1", "864"])


def test_a_template_is_shown_only_on_its_reference(template_page, tmp_path):
    tab = template_page
    upload_files(tab, "#file-input", SAMPLES / "envelope.png")
    draw_box(tab, "station")
    upload_files(
        tab,
        "#file-input",
        FORM_DIRECTORY / "template.toml",
        FORM_DIRECTORY / "scans" / "copy-2.png",
    )
    assert get_reference_name(tab) is None
    assert save_template(tab, tmp_path)["reference"] == "blank.png"
    tab.click("#undo")
    assert get_reference_name(tab) == save_template(tab, tmp_path)["reference"] == "envelope.png"


def test_two_tabs_keep_separate_templates(open_tab, tmp_path):
    first_tab, second_tab = open_tab(), open_tab()
    upload_files(first_tab, "#file-input", FORM_DIRECTORY / "blank.png")
    draw_box(first_tab, "cars")
    upload_files(second_tab, "#file-input", SAMPLES / "envelope.png")
    draw_box(second_tab, "station")
    expected = [save_template(tab, tmp_path) for tab in (first_tab, second_tab)]
    for tab in first_tab, second_tab:
        tab.reload()
        wait_until_idle(tab)
    assert [save_template(tab, tmp_path) for tab in (first_tab, second_tab)] == expected
    assert [template["reference"] for template in expected] == ["blank.png", "envelope.png"]


def test_closing_a_tab_with_unsaved_boxes_asks_first(template_page):
    upload_files(template_page, "#file-input", FORM_DIRECTORY / "blank.png")
    draw_box(template_page, "cars")
    with template_page.expect_event("dialog") as dialog:
        template_page.reload()
    assert dialog.value.type == "beforeunload"


def test_no_image_or_reading_is_stored_in_the_browser(template_page):
    tab = template_page
    upload_files(
        tab,
        "#file-input",
        FORM_DIRECTORY / "template.toml",
        FORM_DIRECTORY / "blank.png",
        FORM_DIRECTORY / "scans" / "copy-2.png",
    )
    expect(tab.locator("#fields")).to_contain_text("78000")
    assert tab.evaluate("indexedDB.databases()") == []
    assert tab.evaluate("localStorage.length") == 0
    [stored] = tab.evaluate("Object.values(sessionStorage)")
    assert set(json.loads(stored)) == {"draft", "fingerprint", "savedDraft"}


def test_the_draft_of_release_0_2_0_opens_and_its_scans_are_deleted(open_tab, tmp_path):
    fields = [{"name": "cars", "keys": SAMPLE_FIELDS["cars"]}]
    draft = {"keys": {"version": 1, "reference": "blank.png"}, "fields": fields}
    open_tab().evaluate(
        """(draft) => new Promise((resolve) => {
          localStorage.setItem("recognize-template", JSON.stringify(draft));
          const request = indexedDB.open("recognize-template");
          request.onupgradeneeded = () => request.result.createObjectStore("files");
          request.onsuccess = () => resolve(request.result.close());
        })""",
        draft,
    )
    tab = open_tab()
    assert save_template(tab, tmp_path)["fields"] == {"cars": SAMPLE_FIELDS["cars"]}
    assert tab.evaluate("indexedDB.databases()") == []
    assert tab.evaluate("localStorage.length") == 0


def test_concurrent_uploads_respect_the_limit_on_copies(template_page):
    copy_count = template_page.evaluate("""async () => {
      const files = Array.from({ length: MAX_COPY_COUNT - 1 }, () => new File(["x"], "copy.png"));
      await Promise.all([addCopies(files), addCopies(files)]);
      return editorState.copies.length;
    }""")
    assert copy_count == 8
