"""What a token may look like, and which parts of its text are numbers."""

import re
from collections.abc import Hashable
from typing import NamedTuple, Protocol

from recognize.pipeline.classes import PLAIN_NUMBER_REGEX
from recognize.pipeline.decode.segments import CURRENCY_TOKEN, LETTER_TOKEN, SYMBOL_TOKEN

UNUSUAL_WEIGHT = 0.02  # of a transition that a grammar allows, but does not expect

_MAX_WORD_DIGITS = 2  # after a letter, as in d1
_NUMBER = re.compile(PLAIN_NUMBER_REGEX)
_DAY, _MONTH = "(?:0?[1-9]|[12][0-9]|3[01])", "(?:0?[1-9]|1[0-2])"
_YEAR = "(?:18|19|20)?[0-9]{2}"
_DATE = re.compile(rf"{_DAY}([-./]){_MONTH}\1{_YEAR}|{_MONTH}([-./]){_DAY}\2{_YEAR}")


class Transition(NamedTuple):
    state: Hashable
    output: str  # what it adds to the text: the symbol, or nothing
    weight: float = 1.0


class Grammar(Hashable, Protocol):
    """A weighted automaton that reads one symbol at a time."""

    start_state: Hashable
    min_probability: float  # granted to every digit and separator of a candidate

    def list_transitions(self, state: Hashable, symbol: str) -> list[Transition]: ...

    def is_final(self, state: Hashable) -> bool: ...

    def find_numbers(self, text: str) -> list[tuple[int, int]]:
        """Return the (start, stop) of each number in a text that the grammar accepted."""


def contains_date(text: str) -> bool:
    return any(map(_DATE.fullmatch, _NUMBER.findall(text)))


def _find_number_spans(text: str) -> list[tuple[int, int]]:
    """A minus or a point opens a number only at the start of a token, or after mere symbols."""
    spans = []
    for match in _NUMBER.finditer(text):
        start, stop = match.span()
        is_at_start = not text[:start].strip(SYMBOL_TOKEN + CURRENCY_TOKEN)
        while text[start] == "," or (text[start] in "-." and not is_at_start):
            start += 1
        spans.append((start, stop))
    return spans


class AnyToken:
    """Numbers and words. The state is the previous symbol, if that is a letter or a minus."""

    start_state: Hashable = ""
    min_probability = 0.0

    def list_transitions(self, state: Hashable, symbol: str) -> list[Transition]:
        # All spellings of a word count as one reading, and a minus reaches across its currency.
        is_silent = (state, symbol) in ((LETTER_TOKEN, LETTER_TOKEN), ("-", CURRENCY_TOKEN))
        next_state = symbol if symbol in (LETTER_TOKEN, "-") else ""
        return [Transition(next_state, "" if is_silent else symbol)]

    def is_final(self, state: Hashable) -> bool:
        return True

    def find_numbers(self, text: str) -> list[tuple[int, int]]:
        """One or two digits after a letter are part of a word, as in d1 but not in 12h30."""
        spans: list[tuple[int, int]] = []
        for start, stop in _find_number_spans(text):
            follows_letter = text[start - 1 : start] == LETTER_TOKEN
            if spans or not follows_letter or stop - start > _MAX_WORD_DIGITS:
                spans.append((start, stop))
        return spans


class OneNumber:
    """For an image known to hold one number: anything else in it is a label, unit or flourish."""

    start_state: Hashable = "before"
    min_probability = 0.0

    def list_transitions(self, state: Hashable, symbol: str) -> list[Transition]:
        has_started = state not in ("before", "label")
        if symbol.isdigit():
            resumes_number = state in ("after", "unit")
            return [Transition("number", symbol, UNUSUAL_WEIGHT if resumes_number else 1)]
        if symbol == LETTER_TOKEN:  # a word is unusual, but not each of its letters
            weight = 1 if state in ("label", "unit") else UNUSUAL_WEIGHT
            return [Transition("unit" if has_started else "label", "", weight)]
        if symbol in (SYMBOL_TOKEN, CURRENCY_TOKEN) or state not in ("before", "number"):
            return [Transition("after" if has_started else "before", "")]
        return [Transition("separator" if has_started else state, symbol)]

    def is_final(self, state: Hashable) -> bool:
        return True

    def find_numbers(self, text: str) -> list[tuple[int, int]]:
        return _find_number_spans(text)[:1]
