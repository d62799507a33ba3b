"""Whole pages through the shipped model: the samples, unchanged and distorted."""

import csv
import re
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import pytest
from PIL import Image

import recognize
from recognize.pipeline.training.synth.sprites import rasterize_strokes
from recognize.pipeline.training.synth.strokes import get_stroke_variants
from tests.helpers.command_line import parse_json_lines, run_cli
from tests.helpers.paths import REPOSITORY_ROOT

SAMPLE_DIRECTORY = REPOSITORY_ROOT / "samples"
with (SAMPLE_DIRECTORY / "truth.csv").open() as file:
    EXPECTED_TEXTS = {row["file"]: row["text"] for row in csv.DictReader(file)}


def load_sample(name):
    return np.asarray(Image.open(SAMPLE_DIRECTORY / name))


def read_text(source, **options):
    numbers = recognize.read(source, **options).numbers
    lines = sorted({number.line for number in numbers})
    return "|".join(" ".join(n.text for n in numbers if n.line == line) for line in lines)


def add_shading(pixels):
    return (pixels * np.linspace(0.3, 1, pixels.shape[1])).astype(np.uint8)


def paste_on_desk(pixels):
    rows, columns = pixels.shape
    desk = cv2.GaussianBlur(
        np.random.default_rng(0).normal(70, 60, (rows * 2, columns * 2)), (0, 0), 2
    )
    desk[100 : 100 + rows, 200 : 200 + columns] = pixels
    return desk.clip(0, 255).astype(np.uint8)


def rotate_image(pixels, degrees):
    """Rotate anticlockwise about the centre, on a canvas that holds the whole image."""
    image = Image.fromarray(pixels)
    return np.asarray(image.rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor=248))


def scale_image(pixels, factor):
    return cv2.resize(pixels, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)


DISTORTIONS = {
    "shaded": add_shading,
    "desk background": paste_on_desk,
    "light on dark": lambda pixels: 255 - pixels,
    "low contrast": lambda pixels: 200 + pixels // 6,
    "blurred": lambda pixels: cv2.GaussianBlur(pixels, (0, 0), 2),
    "small": partial(scale_image, factor=0.3),
    "large": partial(scale_image, factor=4),
    "tilted 6": partial(rotate_image, degrees=6),
    "tilted -20": partial(rotate_image, degrees=-20),
    "rotated 90": partial(rotate_image, degrees=90),
    "rotated 180": partial(rotate_image, degrees=180),
    "rotated 270": partial(rotate_image, degrees=270),
}


@pytest.mark.parametrize("name", EXPECTED_TEXTS)
def test_a_sample_is_read(name):
    assert read_text(SAMPLE_DIRECTORY / name) == EXPECTED_TEXTS[name]


@pytest.mark.parametrize("distortion", DISTORTIONS)
@pytest.mark.parametrize("name", ["envelope.png", "tally.png"])
def test_a_distorted_sample_is_read(name, distortion):
    assert read_text(DISTORTIONS[distortion](load_sample(name))) == EXPECTED_TEXTS[name]


def test_boxes_of_a_rotated_page_are_in_viewer_pixels():
    pixels = load_sample("envelope.png")
    x, y, width, height = recognize.read(pixels).numbers[0].box
    (page,) = recognize.read(np.rot90(pixels, 2)).pages
    expected_box = pixels.shape[1] - x - width, len(pixels) - y - height, width, height
    assert page.turned == 180
    assert page.numbers[0].box == pytest.approx(expected_box, abs=4)


@pytest.mark.parametrize("degrees", [25, -25, 40, -40])
@pytest.mark.parametrize("name", ["envelope.png", "receipt.png"])
def test_a_strongly_tilted_page_is_read_with_boxes_in_viewer_pixels(name, degrees):
    pixels = load_sample(name)
    (page,) = recognize.read(rotate_image(pixels, degrees)).pages
    assert [number.text for number in page.numbers] == re.split("[ |]", EXPECTED_TEXTS[name])
    assert page.turned == 0
    for number, level_number in zip(page.numbers, recognize.read(pixels).numbers, strict=True):
        x, y, width, height = level_number.box
        mask = np.full_like(pixels, 255)
        mask[y : y + height, x : x + width] = 0
        expected_box = cv2.boundingRect((rotate_image(mask, degrees) < 128).view(np.uint8))
        assert number.box == pytest.approx(expected_box, abs=0.3 * height)


def test_numbers_are_marked_if_every_digit_has_the_glyph_of_another():
    pipeline = recognize.Pipeline()
    pages = [page for name in EXPECTED_TEXTS for page in pipeline.pages(SAMPLE_DIRECTORY / name)]
    traces = [pipeline.trace_upright(page) for page in pages]
    glyphs_by_value = {
        digit.value: trace.candidates.glyphs[digit.candidate]
        for trace in traces
        for number in trace.reading.numbers
        for digit in number.digits
    }
    rng = np.random.default_rng(0)
    accepted_count = still_accepted_count = 0
    for trace in traces:
        glyphs = trace.candidates.glyphs.copy()
        for number in trace.reading.numbers:
            for digit in number.digits:
                other_value = rng.choice(sorted(glyphs_by_value.keys() - {digit.value}))
                glyphs[digit.candidate] = glyphs_by_value[other_value]
        candidates = replace(trace.candidates, glyphs=glyphs)
        scores = pipeline.classifier.classify(pipeline.extractor.extract(candidates))
        swapped_numbers = pipeline.decoder.decode(candidates, scores).numbers
        accepted_count += sum(not number.needs_review for number in trace.reading.numbers)
        still_accepted_count += sum(not number.needs_review for number in swapped_numbers)
    assert accepted_count >= 8
    assert still_accepted_count <= accepted_count / 4


def test_ten_pixel_digits_are_read_on_a_whole_sheet():
    small = scale_image(load_sample("receipt.png"), 10 / 24)
    sheet = np.full((1754, 1240), 248, np.uint8)
    sheet[900 : 900 + len(small), 700 : 700 + small.shape[1]] = small
    assert read_text(sheet) == EXPECTED_TEXTS["receipt.png"]


@pytest.mark.parametrize("layout", ["auto", "line"])
@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (900, 3), (300, 400)])
def test_a_blank_page_of_any_shape_has_no_number(shape, layout):
    assert read_text(np.full(shape, 230, np.uint8), layout=layout) == ""


@pytest.mark.parametrize("blur_sigma", [0, 1, 2.5])
def test_noise_and_fine_texture_hold_no_number(blur_sigma):
    noise = np.random.default_rng(0).normal(size=(1500, 1100))
    noise = cv2.GaussianBlur(noise, (0, 0), blur_sigma) if blur_sigma else noise
    assert read_text((128 + 50 * noise / noise.std()).clip(0, 255).astype(np.uint8)) == ""


@pytest.mark.parametrize("height", [14, 28, 80, 340])
@pytest.mark.parametrize("digit", "0147")
def test_an_isolated_digit_of_any_size_is_read(digit, height):
    sprite = rasterize_strokes(digit, get_stroke_variants(digit)[0], stroke_width=0.09)
    ink = scale_image(sprite.ink, height / 48)
    assert read_text(255 - np.pad(ink, height // 2)) == digit


@pytest.mark.parametrize("digit", "0468")
def test_a_thumbnail_without_a_margin_is_read(digit):
    ink = rasterize_strokes(digit, get_stroke_variants(digit)[0], 0.14).ink[2:-2, 2:-2]
    (number,) = recognize.read(
        255 - cv2.resize(ink, (16, 16), interpolation=cv2.INTER_AREA)
    ).numbers
    assert number.text == digit
    assert number.box == pytest.approx((0, 0, 16, 16), abs=2)


def test_words_alone_hold_no_number():
    assert read_text(load_sample("envelope.png")[:260]) == ""


def test_the_classic_model_reads_pages_too():
    assert read_text(SAMPLE_DIRECTORY / "envelope.png", model="classic") == "78000"


def test_the_sauvola_localizer_reads_a_page():
    stage = "localize=recognize.pipeline.localize.sauvola:SauvolaLocalizer"
    process = run_cli(SAMPLE_DIRECTORY / "envelope.png", "--stage", stage, "--format", "jsonl")
    assert [number["text"] for number in parse_json_lines(process.stdout)[0]["numbers"]] == [
        "78000"
    ]
