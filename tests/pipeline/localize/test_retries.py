"""The retry loop, with a recognizer whose readings are scripted."""

import numpy as np
import pytest

from recognize.pipeline.classes import CLASSES
from recognize.pipeline.localize.centerlines import Centerline
from recognize.pipeline.localize.retries import retry_lines
from tests.pipeline.localize.recognizer_factories import PAGE_CENTERLINE, SETTINGS, recognize_frames


def make_reading(*distributions, **options):
    """Return a RecognizedLine with one peak for each {symbol: probability}."""
    frames = {8 + 5 * index: by_symbol for index, by_symbol in enumerate(distributions)}
    return recognize_frames(frames, **options)


def run_retries(lines, attempts):
    """Return the final readings and the centerlines that were read. All `attempts` must be used."""
    requested, remaining = [], list(attempts)

    def recognize(centerlines):
        for centerline in centerlines:
            requested.append(centerline)
            yield remaining.pop(0)

    final_lines = retry_lines(lines, recognize, SETTINGS)
    assert not remaining
    return final_lines, requested


CLEAR = make_reading({"4": 1}, {"2": 1})
GARBLED = make_reading(*[{"3": 0.4, "8": 0.3, "5": 0.3}] * 4)


def test_clear_numbers_words_and_blank_lines_are_read_once():
    word = make_reading({"n": 0.5, "u": 0.5}, {"o": 1}, vertical_offset=6)
    lines = [CLEAR, word, make_reading()]
    assert run_retries(lines, attempts=[]) == (lines, [])


def test_a_vertical_line_that_looks_upside_down_is_read_upwards():
    downwards = Centerline(PAGE_CENTERLINE.points[:, ::-1], PAGE_CENTERLINE.sizes)
    line = make_reading({"7": 1}, centerline=downwards, orientation="upside down")
    final_lines, (centerline,) = run_retries([line], [CLEAR])
    assert final_lines == [CLEAR]
    assert centerline.direction == pytest.approx((0, -1))


def test_an_off_centre_line_is_read_where_its_digits_are():
    line = make_reading({"4": 1}, {"7": 1}, vertical_offset=6)
    final_lines, (centerline,) = run_retries([line], [CLEAR])
    assert final_lines == [CLEAR]
    assert centerline.points[:, 1] == pytest.approx(PAGE_CENTERLINE.points[0, 1] + 6, abs=0.1)


def test_a_truncated_line_is_extended_at_that_end():
    line = make_reading({"4": 1}, ink_ranges=[(0, 20, 17)])
    _, (centerline,) = run_retries([line], [CLEAR])
    assert centerline.points[[0, -1], 0] == pytest.approx((0, 66), abs=2)


def test_a_garbled_number_is_read_with_the_other_polarity():
    inverted_reading = make_reading(*[{"9": 1}] * 4)
    final_lines, (centerline,) = run_retries([GARBLED], [inverted_reading])
    assert final_lines == [inverted_reading]
    assert centerline.inverted


def test_an_empty_reading_does_not_replace_a_garbled_one():
    attempts = [make_reading()] * (1 + len(SETTINGS.retry_scales))
    (line,), _ = run_retries([GARBLED], attempts)
    assert line.spelling == "3333"


def test_an_ambiguous_digit_is_averaged_over_readings_at_other_sizes():
    line = make_reading({"4": 1}, {"3": 0.6, "8": 0.4})
    attempts = [make_reading({"4": 1}, {"3": 0.2, "8": 0.8})] * len(SETTINGS.retry_scales)
    (averaged,), requested = run_retries([line], attempts)
    expected_sizes = np.multiply(SETTINGS.retry_scales, PAGE_CENTERLINE.size)
    assert [centerline.size for centerline in requested] == pytest.approx(expected_sizes, abs=0.01)
    assert averaged.spelling == "48"
    assert 0.6 < averaged.hints.classes[1, CLASSES.index("8")] < 0.75
    assert averaged.hints.classes.sum(1) == pytest.approx(1, abs=1e-4)


def test_each_line_of_a_batch_gets_its_own_attempt():
    off_centre = make_reading({"1": 1}, vertical_offset=6)
    attempts = [make_reading({"5": 1}), make_reading({"6": 1})]
    final_lines, _ = run_retries([off_centre, CLEAR, off_centre], attempts)
    assert [line.spelling for line in final_lines] == ["5", "42", "6"]
