"""Large isolated digits, drawn with the canvas size and the pen of the Try page."""

import cv2
import numpy as np
import pytest

import recognize
from recognize.pipeline.training.synth.strokes import get_stroke_variants
from recognize.pipeline.values import Page

CANVAS_WIDTH, CANVAS_HEIGHT = 720, 572
PEN_WIDTH = 13
PEN_LEVEL = 0x22
# The usual 1 from a mouse. It is straighter than any of the page generator's variants.
STRAIGHT_ONE = [np.array([[0, 0], [0, 1]])]


def draw_on_canvas(strokes):
    """Return a page with the polylines `strokes`, each (points, 2) in pixels."""
    image = np.full((CANVAS_HEIGHT, CANVAS_WIDTH), 255, np.uint8)
    polylines = [np.rint(stroke).astype(np.int32) for stroke in strokes]
    # OpenCV's anti-aliased lines are wider than their `thickness`.
    cv2.polylines(image, polylines, False, PEN_LEVEL, PEN_WIDTH - 1, cv2.LINE_AA)
    return Page.of(image)


def draw_random_digit(digit, rng):
    """Return a page with a random variant of `digit`, 200 to 450 pixels high, near the center."""
    variants = [STRAIGHT_ONE] if digit == "1" else get_stroke_variants(digit)
    strokes = variants[rng.integers(len(variants))]
    points = np.vstack(strokes)
    digit_center = (points.min(axis=0) + points.max(axis=0)) / 2
    height = rng.uniform(200, 450)
    stretch = rng.uniform(0.85, 1.15)
    slant = rng.normal(0, 0.03)
    transform = height * np.array([[stretch, 0], [slant, 1]])
    position = np.array([CANVAS_WIDTH, CANVAS_HEIGHT]) / 2 + rng.uniform(-40, 40, size=2)
    return draw_on_canvas([(stroke - digit_center) @ transform + position for stroke in strokes])


@pytest.mark.parametrize(("model", "min_correct_count"), [("default", 98), ("classic", 95)])
def test_large_isolated_digits_are_read(model, min_correct_count):
    rng = np.random.default_rng(0)
    pipeline = recognize.Pipeline(model=model)
    digits = "0123456789" * 10
    errors = []
    for digit in digits:
        trace = pipeline.trace_upright(draw_random_digit(digit, rng))
        texts = [number.text for number in trace.reading.numbers]
        if texts != [digit]:
            errors.append((digit, texts))
    assert len(digits) - len(errors) >= min_correct_count, errors


@pytest.mark.parametrize("layout", ["auto", "line", "digit"])
def test_a_large_vertical_stroke_has_a_glyph_and_reads_as_one(layout):
    pipeline = recognize.Pipeline(model="classic", layout=layout)
    for height in (150, 200, 265, 350, 450):
        trace = pipeline.trace_upright(draw_on_canvas([np.array([[360, 60], [360, 60 + height]])]))
        assert [number.text for number in trace.reading.numbers] == ["1"], height
        assert trace.candidates.glyphs.max() > 0.5, height
