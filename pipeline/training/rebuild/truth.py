"""Compare what the localizer and the decoder made of a page with what was written there."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby

import numpy as np

from recognize.pipeline import classes
from recognize.pipeline.decode.confidence import NO_NUMBER, RIGHT, WRONG
from recognize.pipeline.decode.grammar import AnyToken
from recognize.pipeline.decode.segments import CURRENCY_TOKEN, LETTER_TOKEN, SYMBOL_TOKEN, SYMBOLS
from recognize.pipeline.geometry import Box, enclose_boxes
from recognize.pipeline.localize.line_recognizer import NAMED_SYMBOLS, OTHER_SYMBOL
from recognize.pipeline.training.adapt.proposals import UNCLEAR
from recognize.pipeline.training.rebuild.line_targets import transliterate
from recognize.pipeline.training.synth.sheet import Character
from recognize.pipeline.values import Candidates

# Errors of a box's edges, in digit heights.
_MAX_GOOD_CUT_ERROR, _MIN_BAD_CUT_ERROR = 0.2, 0.35
_MAX_LINE_DISTANCE = 0.45  # digit heights from a centerline to a character that is on it
_MAX_CHARACTER_HEIGHT = 2.5  # digit heights of its line
_MIN_MISREADING_SIMILARITY = 0.5  # to a labelled number; anything less is a misread word
_UNTRANSCRIBED = re.compile(r"%\w+%")  # marks formulas and scribbles in some data sets
_TO_SYMBOL_TOKEN = str.maketrans(dict.fromkeys(NAMED_SYMBOLS + OTHER_SYMBOL + "x", SYMBOL_TOKEN))


@dataclass(frozen=True)
class TextLabel:
    text: str
    box: Box
    is_exact: bool  # people who transcribe lines are loose with separators and spaces


def find_expected_numbers(text: str) -> list[str]:
    """Return the numbers that a perfect reader would propose for `text`."""
    symbols = re.sub(r"\b(?:r[spm]?|kr)(?=\d\d)", CURRENCY_TOKEN, transliterate(text))
    symbols = re.sub(r"[^\W\d½¼¾]+", LETTER_TOKEN, symbols.translate(_TO_SYMBOL_TOKEN))
    tokens = symbols.replace("-" + CURRENCY_TOKEN, "-").split()
    return [token[start:stop] for token in tokens for start, stop in AnyToken().find_numbers(token)]


def label_tokens(characters: list[Character]) -> list[TextLabel]:
    """Return a label for each token of a generated page, and for each superscript."""
    labels = []
    for _, group in groupby(
        characters, lambda character: (character.token_index, character.superscript)
    ):
        token = list(group)
        is_exact = all(len(character.text) == 1 and not character.truncated for character in token)
        text = "".join(character.text for character in token)
        labels.append(
            TextLabel(text, enclose_boxes(character.box for character in token), is_exact)
        )
    return labels


def judge_number(text: str, box: Box, labels: list[TextLabel], is_complete: bool) -> int:
    """Return RIGHT, WRONG, NO_NUMBER or UNCLEAR for a number that was read in `box`.

    If the labels are complete, nothing else on the page is writing.
    """
    labels = [label for label in labels if _lies_on(box, label.box)]
    if not labels:
        return NO_NUMBER if is_complete else UNCLEAR
    expected = [number for label in labels for number in find_expected_numbers(label.text)]
    if text in expected:
        return RIGHT
    labelled_text = " ".join(label.text for label in labels)
    labelled_runs = re.findall("[0-9]+", labelled_text)
    if all(label.is_exact for label in labels):
        if expected:
            return WRONG
        return UNCLEAR if labelled_runs else NO_NUMBER

    has_right_digits = all(run in labelled_runs for run in re.findall("[0-9]+", text))
    if has_right_digits or _UNTRANSCRIBED.search(labelled_text):
        return UNCLEAR
    digits = re.sub("[^0-9]", "", text)
    similarities = [SequenceMatcher(None, digits, run).ratio() for run in labelled_runs]
    is_similar = max(similarities, default=0) >= _MIN_MISREADING_SIMILARITY
    has_only_numbers = bool(labelled_runs) and not any(map(str.isalpha, labelled_text))
    return WRONG if is_similar or has_only_numbers else NO_NUMBER


def _lies_on(box: Box, label_box: Box) -> bool:
    """A number may span several tokens, so half of either width is enough."""
    (x, y, width, height), (label_x, label_y, label_width, label_height) = box, label_box
    shared_width = min(x + width, label_x + label_width) - max(x, label_x)
    is_level = 0 <= y + height / 2 - label_y <= label_height
    return is_level and 2 * shared_width >= min(width, label_width)


def transcribe_lines(candidates: Candidates, characters: list[Character]) -> list[str | None]:
    """Return what is written along each line of a generated page; None where that is unclear."""
    centers = np.array([(character.x, character.y) for character in characters]).reshape(-1, 2)
    texts: list[str | None] = []
    for line in candidates.lines:
        assert line.strip and line.hints
        points = (line.strip.top + line.strip.bottom)[2:-2:2] / 2
        distances = np.hypot(*(centers[:, None] - points).T).min(0) / line.hints.size
        on_line = [characters[index] for index in np.flatnonzero(distances < _MAX_LINE_DISTANCE)]
        max_height = _MAX_CHARACTER_HEIGHT * line.hints.size
        is_clear = all(
            not character.truncated and character.box[3] < max_height for character in on_line
        )
        tokens = sorted(label_tokens(on_line), key=lambda token: token.box[0])
        texts.append(" ".join(token.text for token in tokens) if is_clear else None)
    return texts


def label_candidates_by_box(candidates: Candidates, characters: list[Character]) -> np.ndarray:
    """For a localizer that does not read: return each candidate's index in CLASSES, or UNCLEAR."""
    labels = np.full(len(candidates), classes.CLASSES.index(classes.CLUTTER))
    if not characters:
        return labels
    found, expected = (
        np.c_[boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]
        for boxes in (candidates.boxes, np.array([character.box for character in characters]))
    )
    overlap_starts = np.maximum(found[:, None, :2], expected[:, :2])
    overlaps = (np.minimum(found[:, None, 2:], expected[:, 2:]) > overlap_starts).all(2)
    digit_heights = [character.digit_height for character in characters]
    errors = np.abs(found[:, None] - expected).max(2) / digit_heights
    for row in np.flatnonzero(overlaps.any(1)):
        nearest = np.where(overlaps[row], errors[row], np.inf).argmin()
        symbol = transliterate(characters[nearest].text).translate(_TO_SYMBOL_TOKEN)
        if symbol.isalpha():  # part of a word is a letter too
            labels[row] = SYMBOLS.index(LETTER_TOKEN)
        elif len(symbol) == 1 and errors[row, nearest] < _MAX_GOOD_CUT_ERROR:
            labels[row] = SYMBOLS.index(symbol)
        elif len(symbol) == 1 and errors[row, nearest] > _MIN_BAD_CUT_ERROR:
            labels[row] = classes.CLASSES.index(classes.BAD_SEGMENTATION)
        else:
            labels[row] = UNCLEAR
    return labels
