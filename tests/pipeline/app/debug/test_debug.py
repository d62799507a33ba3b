"""The debug report's artifacts, annotated pages, and the rich display in notebooks."""

import gc
import io
import json
import pickle
import re
import weakref
from base64 import b64decode

import numpy as np
import pytest
from PIL import Image, ImageColor

import recognize
from recognize.pipeline.output.drawing import palette
from recognize.pipeline.output.drawing.annotation import draw_annotated_page
from tests.helpers import fake_stages, page_factories
from tests.helpers.command_line import parse_json_lines, run_cli, start_cli_process
from tests.helpers.paths import REPOSITORY_ROOT

ENVELOPE = REPOSITORY_ROOT / "samples" / "envelope.png"


def list_stages_with_artifacts(directory):
    return {path.name.split("-")[1] for path in directory.glob("[1-5]-*")}


def has_colour(image, colour):
    pixels = np.asarray(image.convert("RGB"))
    return (pixels == ImageColor.getrgb(colour)).all(axis=-1).any()


def read_saved_record(report_directory):
    return json.loads((report_directory / "5-decode-result.json").read_text())


def test_artifacts_match_the_pipeline_trace(tmp_path):
    assert run_cli("debug", ENVELOPE, "-o", tmp_path).returncode == 0
    pipeline = recognize.Pipeline()
    trace = pipeline.trace(next(pipeline.pages(ENVELOPE)))
    assert np.array_equal(Image.open(tmp_path / "1-load-page.png"), trace.page.pixels)
    expected_arrays = {
        "2-localize-glyphs": trace.candidates.glyphs,
        "3-extract-features": trace.features.matrix,
        "4-classify-probabilities": trace.scores.probabilities,
        "4-classify-glyph-probabilities": trace.scores.glyph_probabilities,
    }
    for name, expected in expected_arrays.items():
        np.testing.assert_allclose(np.load(tmp_path / f"{name}.npy"), expected, atol=1e-5)
    lines = json.loads((tmp_path / "2-localize-lines.json").read_text())["lines"]
    expected_texts = [line.strip.text for line in trace.candidates.lines]
    assert [line["strip"]["text"] for line in lines] == expected_texts
    ink_mask = np.asarray(Image.open(tmp_path / "2-localize-ink.png").convert("L")) < 255
    dark_mask = trace.page.pixels < 128
    assert (ink_mask & dark_mask).sum() > 0.6 * max(ink_mask.sum(), dark_mask.sum())
    [record] = parse_json_lines(run_cli(ENVELOPE, "--format", "jsonl").stdout)
    assert read_saved_record(tmp_path) == record
    assert has_colour(Image.open(tmp_path / "stages.png"), palette.CAVITY_COLOURS["central"])


def test_until_stops_early_and_overwrite_removes_only_stale_artifacts(tmp_path):
    image = fake_stages.save_uniform_pages(tmp_path / "a.png", 28)
    directory = tmp_path / "report"
    arguments = ["debug", image, "-o", directory, *fake_stages.STAGE_OPTIONS]
    assert run_cli(*arguments).returncode == 0
    assert list_stages_with_artifacts(directory) == {
        "load",
        "localize",
        "extract",
        "classify",
        "decode",
    }
    (directory / "notes.png").write_text("not an artifact")
    assert run_cli(*arguments, "--until", "extract").returncode == 2
    assert run_cli(*arguments, "--until", "extract", "--overwrite").returncode == 0
    assert list_stages_with_artifacts(directory) == {"load", "localize", "extract"}
    assert (directory / "notes.png").exists()


@pytest.mark.parametrize(
    "options",
    [
        ["--layout", "digit"],
        ["--layout", "line", "--model", "classic"],
        ["--pattern", r"\d{5}", "--threshold", "1"],
        ["--stage", "localize=recognize.pipeline.localize.sauvola:SauvolaLocalizer"],
    ],
)
def test_saved_record_matches_the_read_command(tmp_path, options):
    assert run_cli("debug", ENVELOPE, "-o", tmp_path, *options).returncode == 0
    [record] = parse_json_lines(run_cli(ENVELOPE, "--format", "jsonl", *options).stdout)
    assert read_saved_record(tmp_path) == record


def test_blank_page_has_a_report(tmp_path):
    image = fake_stages.save_uniform_pages(tmp_path / "a.png", 255)
    assert run_cli("debug", image, "-o", tmp_path / "report").returncode == 0
    assert read_saved_record(tmp_path / "report")["numbers"] == []


def test_page_option_selects_the_page(tmp_path):
    image = fake_stages.save_uniform_pages(tmp_path / "a.tif", 1, 2)
    arguments = ["debug", image, *fake_stages.STAGE_OPTIONS]
    run_cli(*arguments, "--page", 2, "-o", tmp_path / "two")
    record = read_saved_record(tmp_path / "two")
    assert (record["page"], record["numbers"][0]["text"]) == (2, "01002")
    assert "has no page 3" in run_cli(*arguments, "--page", 3, "-o", tmp_path / "three").stderr


def test_missing_file_prints_one_error_line_and_writes_no_report(tmp_path):
    process = run_cli("debug", tmp_path / "missing.png", "-o", tmp_path / "report")
    assert (process.returncode, process.stderr.count("\n")) == (1, 1)
    assert not (tmp_path / "report").exists()


def test_annotate_saves_every_page_under_a_unique_name(tmp_path):
    scans = tmp_path / "scans"
    output_directory = tmp_path / "annotated"
    (scans / "more").mkdir(parents=True)
    fake_stages.save_uniform_pages(scans / "a.png", 28)
    fake_stages.save_uniform_pages(scans / "more" / "a.png", fake_stages.LOW_CONFIDENCE_LEVEL)
    fake_stages.save_uniform_pages(scans / "a.tif", 1, fake_stages.BLANK_LEVEL)
    batch = start_cli_process(
        scans, "--annotate", output_directory, "--jobs", 2, *fake_stages.STAGE_OPTIONS
    )
    assert "01028" in batch.communicate()[0]
    colours_by_file = {
        path.relative_to(output_directory).as_posix(): [
            colour
            for colour in (palette.CONFIDENT, palette.NEEDS_REVIEW)
            if has_colour(Image.open(path), colour)
        ]
        for path in output_directory.rglob("*.png")
    }
    assert colours_by_file == {
        "a.png.page1.png": [palette.CONFIDENT],
        "a.tif.page1.png": [palette.CONFIDENT],
        "a.tif.page2.png": [],
        "more/a.png.page1.png": [palette.NEEDS_REVIEW],
    }
    second_run = run_cli(scans, "--annotate", output_directory, *fake_stages.STAGE_OPTIONS)
    assert "not empty" in second_run.stderr
    nested_run = run_cli(scans, "--annotate", scans / "new", *fake_stages.STAGE_OPTIONS)
    assert "input directory" in nested_run.stderr


@pytest.mark.parametrize(
    ("row_positions", "panel_count"), [(range(100, 700, 150), 1), (range(40, 700, 40), 2)]
)
def test_annotations_do_not_cover_writing(row_positions, panel_count):
    page = page_factories.draw_printed_page(
        (600, 720), texts=[("4017  2395  6800  5124", 40, y) for y in row_positions]
    )
    pipeline = recognize.Pipeline()
    loaded_page = next(pipeline.pages(page))
    result = pipeline.read_page(loaded_page)
    assert len(result.numbers) > 3 * len(row_positions)
    image = draw_annotated_page(loaded_page, result)
    assert image.size == (600 * panel_count, 720)
    assert has_colour(image.crop((image.width - 600, 0, image.width, 720)), palette.CONFIDENT)
    ink_mask = np.asarray(page) < 128
    assert (np.asarray(image)[:, :600, 1] == page)[ink_mask].mean() > 0.99


def decode_embedded_images(result):
    payloads = re.findall(r'base64,([^"]+)', result._repr_html_())
    return [Image.open(io.BytesIO(b64decode(payload))) for payload in payloads]


def test_result_html_reloads_the_file_and_omits_images_if_it_is_missing(tmp_path):
    path = fake_stages.save_uniform_pages(tmp_path / "<b>.tif", 28, 29)
    result = recognize.read(path, **fake_stages.make_stages())
    assert result.previews == ()
    assert len(decode_embedded_images(result)) == 2
    assert len(decode_embedded_images(result.pages[1])) == 1
    assert "&lt;b&gt;.tif" in result._repr_html_()
    path.unlink()
    assert decode_embedded_images(result) == []
    assert "01029" in result._repr_html_()


def test_result_of_an_array_renders_a_preview_and_releases_the_pixels():
    pixels = np.full((3000, 2000), 28, np.uint8)
    result = recognize.read(pixels, **fake_stages.make_stages())
    pixels_reference = weakref.ref(pixels)
    del pixels
    gc.collect()
    assert pixels_reference() is None
    assert len(pickle.dumps(result)) < 50_000
    [image] = decode_embedded_images(result)
    assert image.getpixel((300, 300)) == pytest.approx((28, 28, 28), abs=3)


def test_trace_png_shows_the_stages_that_ran():
    pipeline = recognize.Pipeline(**fake_stages.make_stages())
    page = next(pipeline.pages(np.full((24, 40), 28, np.uint8)))
    partial = Image.open(io.BytesIO(pipeline.trace(page, "load")._repr_png_()))
    complete = Image.open(io.BytesIO(pipeline.trace(page)._repr_png_()))
    assert partial.width < complete.width
    assert not has_colour(partial, palette.CONFIDENT)
    assert has_colour(complete, palette.CONFIDENT)
