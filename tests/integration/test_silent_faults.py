"""Kinds of writing that are easily misread. A wrong reading must be marked for review."""

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

import recognize
from recognize.pipeline.training.synth.paper import shade_with_halftone
from recognize.pipeline.training.synth.sheet import Sheet
from recognize.pipeline.training.synth.sprites import rasterize_strokes
from recognize.pipeline.training.synth.strokes import get_stroke_variants
from tests.helpers.text_images import draw_printed_text, load_font

PIPELINE = recognize.Pipeline()
NOT_YET_LEARNED = pytest.mark.xfail(strict=True, reason="the shipped networks misread this")
RAISED_POINT = "\u00b7"


def assert_right_or_marked(image, expected):
    """The page holds the numbers `expected`. Unless they are read, all that is wrong is marked."""
    readings = [(number.text, number.needs_review) for number in PIPELINE.read(image).numbers]
    assert all(is_marked or text in expected for text, is_marked in readings), readings
    missed = set(expected) - {text for text, _ in readings}
    marked_misreadings = [text for text, _ in readings if text not in expected]
    assert not missed or marked_misreadings, f"{missed} lost without a mark: {readings}"


def draw_handwriting(text, pitch=0.8):
    """Return `text` from the stroke templates, with digits 32 pixels high and `pitch` apart."""
    sprites, x = [], 0
    for character in text:
        symbol = character.replace(RAISED_POINT, ".")
        rise = 0.5 * (character == RAISED_POINT)
        strokes = get_stroke_variants(symbol)[0]
        left, right = np.vstack(strokes)[:, 0].min(), np.vstack(strokes)[:, 0].max()
        moved = [np.add(stroke, (x - left, -rise)) for stroke in strokes]
        sprites.append(rasterize_strokes(symbol, moved, stroke_width=0.09))
        x += right - left + pitch - 0.55
    sheet = Sheet(np.random.default_rng(0), width=x + 3, height=3.4, digit_height=32)
    sheet.place_token(sprites, x=1.5, y=1.2)
    return 255 - sheet.ink


DRAWING_FUNCTIONS = {"printed": draw_printed_text, "handwritten": draw_handwriting}


@pytest.mark.parametrize("pitch", [0.7, 0.8, 0.95])
@pytest.mark.parametrize("written", ["11.27", "111.4", "2.11"])
def test_no_digit_of_a_run_of_ones_is_lost(written, pitch):
    assert_right_or_marked(draw_handwriting(written, pitch), [written])


@pytest.mark.parametrize("style", DRAWING_FUNCTIONS)
@pytest.mark.parametrize("written", [f"34{RAISED_POINT}6", f"{RAISED_POINT}182", ".182", "-.05"])
def test_a_raised_or_leading_point_is_not_lost(written, style):
    assert_right_or_marked(DRAWING_FUNCTIONS[style](written), [written.replace(RAISED_POINT, ".")])


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("32 519,01", "32519,01"),
        ("Total 1 204 770,50", "1204770,50"),
        ("883|786|6234", "883 786 6234"),
        ("Balance   - 48.20", "-48.20"),
        ("7.57E-02", "7.57E-02"),
    ],
)
def test_a_number_is_neither_split_nor_joined(written, expected):
    assert_right_or_marked(draw_printed_text(written), expected.split())


@pytest.mark.parametrize("written", ["S732827", "B604413", "48213S"])
def test_the_letter_of_an_identifier_is_not_accepted_as_a_digit(written):
    assert_right_or_marked(draw_printed_text(written), [written.strip("BS")])


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=NOT_YET_LEARNED), 2, 3])
def test_an_amount_on_halftone_shading_is_not_lost(seed):
    pixels = np.asarray(draw_printed_text("Total  1,284.60").convert("L"))
    height, width = np.divide(pixels.shape, 28)
    sheet = Sheet(np.random.default_rng(seed), width, height, digit_height=28)
    shade_with_halftone(sheet, top=0.9, height=2.2)
    assert_right_or_marked(np.minimum(pixels, 255 - sheet.layers.max(0)), ["1,284.60"])


@pytest.mark.parametrize("digits", ["1975", "20481", "5963", "1011"])
def test_arabic_indic_digits_are_not_accepted(digits):
    written = "".join(chr(0x0660 + int(digit)) for digit in digits)
    assert_right_or_marked(draw_printed_text(written), [])


@pytest.mark.parametrize("opacity", [0.15, 0.3])
def test_show_through_is_not_accepted(opacity):
    front, back = Image.new("L", (520, 300), 255), Image.new("L", (520, 300), 255)
    ImageDraw.Draw(front).text((40, 30), "Amount 472.35", 0, load_font(28))
    for row, text in enumerate(["Paid 2586.40", "1081", "Ref 808 on 27/3"]):
        ImageDraw.Draw(back).text((60, 100 + 60 * row), text, 0, load_font(28))
    mirrored = cv2.GaussianBlur(np.asarray(ImageOps.mirror(back)), (0, 0), 1.2)
    transmission = 1 - opacity * (1 - mirrored / 255)
    assert_right_or_marked((np.asarray(front) * transmission).astype(np.uint8), ["472.35"])


@pytest.mark.parametrize("cancellation", ["scribble", "cross"])
def test_a_cancelled_digit_is_not_accepted(cancellation):
    pixels = draw_handwriting("4735")
    is_inked_column = (pixels < 128).any(0)
    left, right = np.flatnonzero(np.diff(is_inked_column)).reshape(-1, 2)[2] + (-2, 3)
    top, bottom = 37, 72
    strokes = [[(left, top), (right, bottom)], [(right, top), (left, bottom)]]
    if cancellation == "scribble":
        strokes = [np.column_stack([np.resize((left, right), 9), np.linspace(top, bottom, 9)])]
    cv2.polylines(pixels, np.int32(strokes), False, 0, 2, cv2.LINE_AA)
    assert_right_or_marked(pixels, ["475"])
