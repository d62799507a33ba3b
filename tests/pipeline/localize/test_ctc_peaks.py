"""From a fake recognizer's frames to segments and candidates."""

import pytest

from recognize.pipeline.classes import CLASSES
from recognize.pipeline.localize.glyphs import build_candidates
from tests.pipeline.localize.recognizer_factories import BLANK_PYRAMID, SETTINGS, recognize_frames


def localize_frames(frames, ink_ranges=()):
    line = recognize_frames(frames, ink_ranges)
    return build_candidates(BLANK_PYRAMID, [line], SETTINGS, offers_every_segment=False)


def test_peaks_become_characters_and_spaces():
    peak, valley = {"1": 0.95}, {"1": 0.1}
    number = {6: peak, 7: peak, 8: valley, 9: valley, 10: peak, 11: {".": 0.9}}
    word = {20: {"k": 0.99}, 24: {"g": 0.7, "9": 0.3}, 30: {"m": 0.99}}
    candidates = localize_frames(number | {15: {" ": 1}} | word)
    (line,) = candidates.lines
    assert line.strip.text == "11. kgm"
    assert candidates.spans[:, 0].tolist() == [0, 1, 2, 4]
    assert line.hints.classes[4, CLASSES.index("9")] == pytest.approx(0.3, abs=1e-4)


def test_touching_characters_are_separated_by_the_votes_of_their_pixels():
    candidates = localize_frames({10: {"1": 1}, 16: {"7": 1}}, [(18, 26, 21), (26, 38, 33)])
    assert candidates.boxes.tolist() == [[18, 7, 8, 18], [26, 7, 12, 18]]


def test_ink_without_a_peak_becomes_an_unlikely_candidate():
    candidates = localize_frames({10: {"1": 1e-3}, 16: {"7": 1}}, [(18, 22, 21), (26, 38, 33)])
    assert candidates.boxes[:, 0].tolist() == [18, 26]
    assert candidates.lines[0].hints.present.tolist() == [False, True]


def test_a_blank_crop_has_no_segments():
    assert not len(localize_frames({}).lines[0].boxes)
