"""Signs, colours, displays and small writing, on pages that are drawn here."""

import io

import numpy as np
import pytest
from PIL import Image, ImageDraw

import recognize
from recognize.pipeline.training.synth.segments import SegmentDisplay
from recognize.pipeline.training.synth.sheet import Sheet
from tests.helpers.text_images import draw_printed_text, load_font

PIPELINE = recognize.Pipeline()


def read_texts(image):
    return [number.text for number in PIPELINE.read(image).numbers]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (".44", ".44"),
        ("Rent -$131.89", "-131.89"),
        ("Rent -131.89", "-131.89"),
        ("Room B-204", "204"),
        ("¥8513", "8513"),
        ("R50", "50"),
        ("Rs50", "50"),
        ("kr50", "50"),
        ("7.57E-02", "7.57E-02"),
        ("99%", "99"),
        ("3'624", "3'624"),
        ("37¾", "37¾"),
        ("Flour 8kg", "8"),
        ("Milk 900ml", "900"),
        ("Wait 66min", "66"),
        ("Sizes 29, 12", "29 12"),
        ("(6 + 58) / 5", "6 58 5"),
        ("Total.......58", "58"),
    ],
)
def test_a_number_is_separated_from_its_signs_and_units(written, expected):
    assert read_texts(draw_printed_text(written)) == expected.split()


def test_a_pattern_finds_its_number_after_a_dot_leader():
    (number,) = recognize.read(draw_printed_text("Postcode.......78000"), pattern=r"\d{5}").numbers
    assert (number.text, number.needs_review) == ("78000", False)


@pytest.mark.parametrize("written", ["67³", "84.47-", "(12.50)", "struck"])
def test_a_mark_that_may_change_the_value_is_never_accepted(written):
    image = draw_printed_text(written.replace("struck", "35.06"))
    if written == "struck":
        ImageDraw.Draw(image).line((34, 55, 160, 54), "black", 3)
    numbers = PIPELINE.read(image).numbers
    assert numbers
    assert all(number.needs_review for number in numbers)


def test_large_raised_cents_are_a_separate_number_and_marked():
    image = Image.new("L", (420, 180), 255)
    ImageDraw.Draw(image).text((40, 40), "99", 0, load_font(70), anchor="lt")
    ImageDraw.Draw(image).text((168, 40), "46", 0, load_font(36), anchor="lt")
    first, _ = PIPELINE.read(image).numbers
    assert (first.text, first.needs_review) == ("99", True)


def test_a_circled_number_is_read_and_empty_bubbles_are_not():
    image = draw_printed_text("  30")
    ImageDraw.Draw(image).ellipse((48, 15, 128, 95), outline="black", width=2)
    assert read_texts(image) == ["30"]
    image = Image.new("L", (480, 360), 255)
    for x, y in np.ndindex(11, 8):
        ImageDraw.Draw(image).circle((40 + 40 * x, 40 + 40 * y), 13, outline=0, width=2)
    assert read_texts(image) == []


def test_ink_with_the_luminance_of_its_background_is_read():
    image = draw_printed_text("90507", (255, 60, 60), (0, 169, 169))
    assert np.ptp(np.asarray(image.convert("L"))) < 4
    assert read_texts(image) == ["90507"]


@pytest.mark.parametrize("is_emissive", [False, True], ids=["LCD", "LED"])
@pytest.mark.parametrize("text", ["926.75", "14:40"])
def test_a_segment_display_is_read(text, is_emissive):
    sheet = Sheet(np.random.default_rng(0), 7, 2.4, 60)
    sheet.place_token(SegmentDisplay(sheet.rng).render_token(text), 1, 0.7)
    paper, ink = ((20, 5, 5), (255, 50, 30)) if is_emissive else ((160, 175, 150), (30, 35, 30))
    image = paper + sheet.ink[..., None] / 255 * np.subtract(ink, paper)
    assert read_texts(image.astype(np.uint8)) == [text]


@pytest.mark.parametrize(
    ("size", "height", "image_format"),
    [((4000, 3000), 17, "JPEG"), ((4000, 3000), 11, "PNG"), ((400, 20000), 14, "PNG")],
)
def test_small_digits_on_a_large_page_are_read(size, height, image_format):
    image, file = Image.new("L", size, 240), io.BytesIO()
    written = ["7427", "68.62", "8435", "5096"]
    for index, text in enumerate(written):
        corner = np.multiply(size, 0.1 + 0.22 * index).tolist()
        ImageDraw.Draw(image).text(corner, text, 30, load_font(height))
    image.save(file, image_format)
    assert read_texts(file.getvalue()) == written


def test_the_small_print_of_a_screenshot_is_read():
    image, written = Image.new("L", (120, 120), 240), ["547", "78254", "28.5", "47"]
    for row, text in enumerate(written):
        ImageDraw.Draw(image).text((10, 12 + 24 * row), f"Level {text}", 20, load_font(9))
    assert read_texts(image) == written


@pytest.mark.parametrize(
    "stroke_width",
    [
        pytest.param(
            1,
            marks=pytest.mark.xfail(
                strict=True, reason="the hairline is only an alternative of a marked number"
            ),
        ),
        3,
    ],
)
def test_a_vertical_stroke_among_digits_is_a_one(stroke_width):
    image = draw_printed_text("48   7")
    ImageDraw.Draw(image).line((108, 40, 106, 70), "black", stroke_width)
    assert "".join(read_texts(image)) == "4817"
