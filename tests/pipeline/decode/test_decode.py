"""The default decoder on hand-built lattices: confidence, the keep rule and reading order."""

from dataclasses import replace

import numpy as np
import pytest

from recognize.pipeline.classes import DIGITS
from recognize.pipeline.decode.lattice import LatticeDecoder
from recognize.pipeline.decode.reading_order import group_into_rows
from recognize.pipeline.decode.settings import DecoderSettings
from recognize.pipeline.reasons import DiscardReason, ReviewReason
from recognize.pipeline.values import Candidates
from tests.pipeline.decode.lattice_factories import (
    DEFAULT_MODEL,
    make_arcs,
    make_fixed_decoder,
    make_line,
    make_recognized_line,
)

CERTAIN_FOUR = {"4": 0.9999}


def decode_field(*distributions, model=DEFAULT_MODEL, **line_options):
    """Return the one number of a line that has one segment for each of `distributions`."""
    line = make_line(*make_arcs(*distributions), **line_options)
    (number,) = LatticeDecoder(model, layout="line").decode(*line).numbers
    return number


@pytest.mark.parametrize(
    "distribution",
    [{"3": 0.5, "8": 0.5}, {"3": 0.5, "clutter": 0.5}, {"1": 0.5, "/": 0.5}],
    ids=["class", "missed digit", "separator"],
)
def test_an_ambiguous_segment_marks_the_number_for_review(distribution):
    certain = decode_field(CERTAIN_FOUR, CERTAIN_FOUR, CERTAIN_FOUR)
    ambiguous = decode_field(CERTAIN_FOUR, distribution, CERTAIN_FOUR)
    assert ambiguous.needs_review
    assert ambiguous.confidence < certain.confidence - 0.2


@pytest.mark.parametrize(
    ("written", "expected"),
    [("15|5|11", "15/5/11"), ("75|5|11", "7515111"), ("15|5111", "1515111")],
)
def test_ambiguous_strokes_are_slashes_where_they_make_a_date(written, expected):
    number = decode_field(*({"1": 0.6, "/": 0.4} if each == "|" else {each: 1} for each in written))
    assert (number.text, number.needs_review) == (expected, True)


@pytest.mark.parametrize(
    ("written", "pattern", "accepted_text"),
    [("6½", r"\d+(\.5)?", "6½"), ("3 5 6", r"\d{3}", "356"), ("19.5", r"\d+", None)],
)
def test_only_a_number_that_matches_the_pattern_is_accepted(written, pattern, accepted_text):
    decoder = LatticeDecoder(DEFAULT_MODEL, "line", pattern, threshold=0)
    (number,) = decoder.decode(*make_recognized_line(written)).numbers
    assert (None if number.needs_review else number.text) == accepted_text


def test_the_second_best_reading_is_an_alternative():
    number = decode_field(CERTAIN_FOUR, {"3": 0.6, "8": 0.4}, CERTAIN_FOUR)
    assert (number.text, number.alternatives[0].text) == ("434", "484")
    assert number.confidence + sum(other.confidence for other in number.alternatives) <= 1.0001


def test_a_word_is_discarded_with_a_reason():
    reading = LatticeDecoder(DEFAULT_MODEL).decode(*make_line(*make_arcs(*[{"letter": 0.999}] * 4)))
    assert reading.numbers == ()
    assert [each.reason for each in reading.discarded] == [DiscardReason.NON_NUMERIC]


@pytest.mark.parametrize(
    ("options", "max_no_number_probability"),
    [
        ({"settings": DecoderSettings(page_miss_cost=1)}, 0.5),
        ({"settings": DecoderSettings(page_miss_cost=3)}, 0.75),
        ({"settings": DecoderSettings(field_miss_cost=9), "layout": "line"}, 0.9),
    ],
)
def test_a_reading_is_kept_if_missing_it_costs_more_than_reporting_it(
    options, max_no_number_probability
):
    def decode_with(no_number_probability):
        right = wrong = (1 - no_number_probability) / 2
        decoder = make_fixed_decoder((right, wrong, no_number_probability), **options)
        return decoder.decode(*make_recognized_line("42"))

    kept = decode_with(max_no_number_probability - 0.01)
    assert [(each.text, each.doubt) for each in kept.numbers] == [
        ("42", ReviewReason.LOW_CONFIDENCE)
    ]
    assert kept.discarded == ()
    dropped = decode_with(max_no_number_probability + 0.01)
    assert dropped.numbers == ()
    assert [each.text for each in dropped.discarded] == ["42"]
    assert "letters or clutter" in dropped.discarded[0].reason


def test_a_field_keeps_a_reading_that_a_page_discards():
    line, verdicts = make_recognized_line("42"), (0.1, 0.1, 0.8)
    assert make_fixed_decoder(verdicts, layout="line").decode(*line).numbers
    assert not make_fixed_decoder(verdicts, layout="auto").decode(*line).numbers


@pytest.mark.parametrize(
    ("verdicts", "expected"),
    [([(0.9, 0.05, 0.05), (0.4, 0.5, 0.1)], "42"), ([(0.4, 0.5, 0.1), (0.9, 0.05, 0.05)], "47")],
)
def test_of_two_lines_on_the_same_ink_the_more_confident_is_kept(verdicts, expected):
    first, first_scores = make_recognized_line("42")
    second, second_scores = make_recognized_line("47")
    candidates = Candidates(
        glyphs=np.vstack([first.glyphs, second.glyphs]),
        boxes=np.vstack([first.boxes, second.boxes]),
        line=np.int32([0, 0, 1, 1]),
        spans=np.vstack([first.spans, second.spans]),
        lines=first.lines + second.lines,
    )
    probabilities = np.vstack([first_scores.probabilities, second_scores.probabilities])
    scores = replace(first_scores, probabilities=probabilities)
    reading = make_fixed_decoder(verdicts).decode(candidates, scores)
    assert [number.text for number in reading.numbers] == [expected]
    assert [each.reason for each in reading.discarded] == [DiscardReason.DUPLICATE]


def test_each_input_version_keeps_its_width():
    networks = DEFAULT_MODEL.auxiliary_networks
    widths = {name: network.layer_sizes[0] for name, network in networks.items()}
    assert (widths, DEFAULT_MODEL.network.layer_sizes[0]) == ({"confidence.v2": 50}, 602)


def test_a_model_with_another_version_of_the_confidence_model_still_reads():
    model = replace(DEFAULT_MODEL, auxiliary_networks={"confidence.v0": DEFAULT_MODEL.network})
    assert decode_field({"4": 1}, {"2": 1}, model=model).text == "42"


def test_scores_of_only_the_ten_digits_are_decoded():
    assert decode_field({"4": 1}, {"2": 1}, classes=DIGITS).text == "42"


@pytest.mark.parametrize("tilt", [0, 0.3, -0.3])
def test_reading_order_follows_the_tilt(tilt):
    positions = [complex(x, y) * np.exp(1j * tilt) for y in (0, 40, 80) for x in (0, 150, 300)]
    order = np.random.default_rng(0).permutation(9)
    boxes = np.array([[position.real, position.imag, 20, 20] for position in positions])[order]
    rows = group_into_rows(boxes, np.full(9, 20), tilt)
    assert [order[row].tolist() for row in rows] == [[0, 1, 2], [3, 4, 5], [6, 7, 8]]
