"""The grammar of a user's pattern, and pages that are read with one."""

import re
from itertools import product

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import recognize
from recognize.pipeline.decode.pattern import Pattern
from recognize.pipeline.reasons import ReviewReason
from tests.helpers.command_line import DATA_DIRECTORY, needs_data, run_cli
from tests.helpers.paths import REPOSITORY_ROOT

ENVELOPE_PATH = REPOSITORY_ROOT / "samples" / "envelope.png"
ATOMS = st.sampled_from(["0", "7", r"\d", "[0-5]", "[^0]", "[.,]", r"[\d-]", r"\.", "-", "/", ":"])
QUANTIFIERS = st.sampled_from(["?", "*", "+", "{2}", "{1,3}", "{0,2}", "{2,}", "{,2}"])
PATTERNS = st.recursive(
    ATOMS | st.tuples(ATOMS, QUANTIFIERS).map("".join),
    lambda inner: (
        st.lists(inner, min_size=2, max_size=3).map("".join)
        | st.builds("(?:{}|{})".format, inner, inner | st.just(""))
        | st.builds("({}){}".format, inner, QUANTIFIERS)
    ),
    max_leaves=5,
)
TEXTS = ["".join(text) for length in range(1, 5) for text in product("07.-", repeat=length)]
TEXTS += [*"56,/:", "00000", "0/7", "7:0", "0,7"]


def matches_text(pattern, text):
    """Return whether the automaton accepts `text` without dropping a symbol."""
    states = {pattern.start_state}
    for symbol in text:
        transitions = [each for state in states for each in pattern.list_transitions(state, symbol)]
        states = {transition.state for transition in transitions if transition.output}
    return any(map(pattern.is_final, states))


@settings(max_examples=100, derandomize=True, database=None, deadline=None)
@given(st.lists(PATTERNS, min_size=1, max_size=2).map("|".join))
def test_a_pattern_matches_the_same_texts_as_re(source):
    assume(re.search(r"\\d|\[[0^]", source))
    pattern = Pattern(source)
    for text in TEXTS:
        assert matches_text(pattern, text) == bool(re.fullmatch(source, text)), text


@settings(max_examples=300, derandomize=True, database=None, deadline=None)
@given(st.text(r"17d\[]^$(){},|?*+-/a", max_size=8))
def test_any_text_is_rejected_or_agrees_with_re(source):
    try:
        pattern = Pattern(source)
    except recognize.UsageError:
        return
    for text in "1", "7", "17", "11", "-1", "1,7", "777":
        assert matches_text(pattern, text) == bool(re.fullmatch(source, text)), text


def test_a_dot_is_literal_and_anchors_are_ignored():
    pattern = Pattern(r"^\d.\d$|^\d$")
    assert [matches_text(pattern, text) for text in ("1.6", "1", "106", "1,6")] == [1, 1, 0, 0]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (r"[A-Z]\d{3}", "'[A-Z]' at character 1 is not supported"),
        (r"\d\w", r"'\w' at character 3"),
        (r"(\d)\1", r"'\1'"),
        (r"(?=1)\d", "'(?='"),
        (r"(?<!1)\d", "'(?<!'"),
        (r"\d+?", "'?' at character 4"),
        (r"\d{a}", "'{a}'"),
        (r"\d$\d", "'$'"),
        (r"\d)", "')'"),
        ("٣", "'٣'"),
        (r"\d.*", "a . is a point"),
        ("d{5}", "single quotes"),
        (r"\d{3} \d{3}", "leave it out"),
        (r"(\d", "not closed"),
        (r"\d{5,2}", "{5,2} cannot be met"),
        ("[9-0]", "bad character range 9-0"),
        ("", "no digit"),
        (r"((\d{99}){99}){99}", "more than 500 places"),
        (r"\d((){999}){999}", "empty"),
        ("(" * 400 + "1" + ")" * 400, "deep"),
    ],
    ids=lambda value: value[:20],
)
def test_the_error_names_the_unsupported_syntax(source, message):
    with pytest.raises(recognize.UsageError, match=re.escape(message)):
        Pattern(source)


def test_an_invalid_pattern_is_a_usage_error():
    process = run_cli(ENVELOPE_PATH, "--pattern", r"\D")
    assert (process.returncode, process.stdout) == (2, "")
    assert r"'\D'" in process.stderr


def test_numbers_that_do_not_match_are_discarded():
    numbers = recognize.read(ENVELOPE_PATH.with_name("notebook.png"), pattern=r"\d{5}").numbers
    assert [number.text for number in numbers] == ["01028"]


@pytest.mark.parametrize("source", [r"\d{4}6", r"[1-6]\d{4}"])
def test_a_forced_reading_has_low_confidence(source):
    (forced,) = recognize.read(ENVELOPE_PATH, pattern=source).numbers
    assert re.fullmatch(source, forced.text)
    assert sum(a != b for a, b in zip(forced.text, "78000", strict=True)) == 1
    assert (forced.needs_review, forced.doubt) == (True, ReviewReason.PATTERN_MISMATCH)
    assert forced.confidence < 0.5


@needs_data
@pytest.mark.parametrize(
    ("envelope", "postcode"), [(320, "92342"), (324, "20142"), (327, "89045"), (332, "83086")]
)
def test_the_postcode_of_a_real_envelope_is_read(envelope, postcode):
    path = DATA_DIRECTORY / "pages" / f"envelope_nanored4498_{envelope}.jpg"
    numbers = recognize.read(path, pattern=r"\d{5}").numbers
    assert postcode in [number.text for number in numbers]
    accepted = {number.text for number in numbers if not number.needs_review}
    assert accepted <= {postcode, "38298", "38276"}  # the postmarks hold these


def test_a_fraction_can_only_end_a_number():
    pattern = Pattern(r"\d\.\d\d?")
    (after_digit,) = pattern.list_transitions(pattern.start_state, "4")
    (after_fraction,) = pattern.list_transitions(after_digit.state, "½")
    assert pattern.is_final(after_fraction.state)
    assert pattern.list_transitions(after_fraction.state, "3") == []
