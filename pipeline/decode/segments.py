"""The lattice: all lines end to end, with what each run of segments may be."""

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from recognize.models.mlp import softmax
from recognize.pipeline import classes
from recognize.pipeline.decode import spacing
from recognize.pipeline.decode.settings import DecoderSettings
from recognize.pipeline.values import Candidates, Floats, Ints, LineHints, Scores

# One character for each class but the bad segmentation, which no reading may use.
CURRENCY_TOKEN, SYMBOL_TOKEN, LETTER_TOKEN, SKIP_TOKEN = "$", "+", "a", ""
SYMBOLS = (*classes.NUMBER_CHARACTERS, CURRENCY_TOKEN, SYMBOL_TOKEN, LETTER_TOKEN, SKIP_TOKEN)
SYMBOL_COLUMNS = {symbol: column for column, symbol in enumerate(SYMBOLS)}
DIGIT_COLUMNS = slice(len(classes.DIGITS))
NO_CHARACTER = "_"  # in `Lattice.characters`: clutter, or a line without hints

_CURRENCY_IN_LETTERS = re.compile(r"(?<![a-zж])(?:r[spm]?|kr)(?=\d\d)")


@dataclass(frozen=True)
class Token:
    """The segments between two spaces."""

    start: int
    stop: int


@dataclass(frozen=True, eq=False)
class Lattice:
    """An arc spans some segments. The candidates come first, then an arc per remaining segment."""

    spans: Ints  # (arcs, 2)
    symbols: Floats  # (arcs, SYMBOLS); what a row lacks of 1 is a bad segmentation
    boxes: Ints  # (arcs, 4)
    glyph_symbols: Floats  # (candidates, SYMBOLS): the probabilities from the glyph alone
    has_hints: bool  # from the localizer; otherwise they were estimated from the boxes
    has_two_readers: bool  # `symbols` combines the glyph's probabilities with the hints
    # The rest have one entry for each segment.
    segment_boxes: Ints
    line: Ints
    digit: Floats  # the probability of being part of a digit
    characters: str  # as the line recognizer spelled it
    classes: Floats  # from here on, as in LineHints
    space: Floats
    raised: Floats
    struck: Floats
    size: Floats
    found: Floats
    upright: Floats
    depth: Floats
    show_through: Floats


def build_lattice(candidates: Candidates, scores: Scores, settings: DecoderSettings) -> Lattice:
    """Return the lattice of at least one candidate."""
    lines, spans = candidates.lines, candidates.page_spans
    segment_counts = [len(line.boxes) for line in lines]
    segment_boxes = np.vstack([line.boxes for line in lines])
    hints = [line.hints or spacing.estimate_hints(line.boxes, settings) for line in lines]
    has_hints = all(line.hints for line in lines)
    hinted_classes = np.concatenate([each.classes for each in hints])
    hinted_symbols = hinted_classes[:, : len(SYMBOLS)]

    def repeat_per_segment(values: list[float]) -> Floats:
        return np.repeat(np.array(values, np.float32), segment_counts)

    candidate_symbols = _select_symbol_columns(scores.probabilities, scores.classes)
    if classes.LETTER not in scores.classes:
        candidate_symbols = _add_hinted_kinds(candidate_symbols, hinted_symbols, spans)
    glyph_symbols = candidate_symbols
    if scores.glyph_probabilities is not None:
        glyph_symbols = _select_symbol_columns(scores.glyph_probabilities, scores.classes)
    digit, is_covered = _project_onto_segments(candidate_symbols, spans, len(segment_boxes))

    remaining = np.flatnonzero(~is_covered)
    remaining_symbols = hinted_symbols[remaining]
    remaining_symbols[:, DIGIT_COLUMNS] = 0  # a digit's class comes from the classify stage
    if not has_hints:
        remaining_symbols[:] = np.arange(len(SYMBOLS)) == SYMBOL_COLUMNS[LETTER_TOKEN]

    size = repeat_per_segment([each.size for each in hints])
    space = np.concatenate([each.space for each in hints])
    for detect_spaces in spacing.detect_opening_minuses, spacing.detect_closing_commas:
        space = np.maximum(space, detect_spaces(segment_boxes, hinted_classes, size, settings))
    if has_hints:
        space = spacing.adapt_spaces_to_page(space, segment_boxes, size, digit)
    hinted_raised = np.concatenate([each.raised for each in hints])
    lattice = Lattice(
        spans=np.vstack([spans, np.column_stack([remaining, remaining + 1])]),
        symbols=np.vstack([candidate_symbols, remaining_symbols]),
        boxes=np.vstack([candidates.boxes, segment_boxes[remaining]]),
        glyph_symbols=glyph_symbols,
        has_hints=has_hints,
        has_two_readers=scores.glyph_probabilities is not None,
        segment_boxes=segment_boxes,
        line=np.repeat(np.arange(len(lines)), segment_counts),
        digit=digit,
        characters="".join(map(_spell_segments, hints)),
        classes=hinted_classes,
        space=space,
        raised=np.maximum(hinted_raised, spacing.detect_superscripts(segment_boxes, digit, space)),
        struck=np.concatenate([each.struck for each in hints]),
        size=size,
        found=repeat_per_segment([each.found for each in hints]),
        upright=repeat_per_segment([each.upright for each in hints]),
        depth=repeat_per_segment([each.depth for each in hints]),
        show_through=repeat_per_segment([each.show_through for each in hints]),
    )
    _relabel_currency_letters(lattice)
    return lattice


def split_tokens(lattice: Lattice, whole_lines: bool, settings: DecoderSettings) -> list[Token]:
    """Return one token per line, or else split at each space and before each superscript."""
    starts_token = np.diff(lattice.line, prepend=-1) != 0
    if not whole_lines:
        is_superscript = lattice.raised * lattice.digit > settings.min_mark_probability
        starts_token |= (lattice.space > 0.5) | (np.diff(is_superscript.astype(int), prepend=1) > 0)
    bounds = [*np.flatnonzero(starts_token).tolist(), len(starts_token)]
    return [Token(start, stop) for start, stop in pairwise(bounds)]


def _select_symbol_columns(probabilities: Floats, names: tuple[str, ...]) -> Floats:
    """Return (candidates, SYMBOLS) probabilities, with 0 for a class that is not in `names`."""
    by_class = dict(zip(names, probabilities.T, strict=True))
    absent = np.zeros(len(probabilities), np.float32)
    return np.column_stack([by_class.get(name, absent) for name in classes.CLASSES[: len(SYMBOLS)]])


def _add_hinted_kinds(symbols: Floats, hinted_symbols: Floats, spans: Ints) -> Floats:
    """A classifier that knows only digits says which one. The hints say whether it is a digit."""
    hinted = hinted_symbols[spans[:, 0]] / np.diff(spans)
    any_digit = hinted[:, DIGIT_COLUMNS].sum(1, keepdims=True)
    which_digit = softmax(np.log(symbols[:, DIGIT_COLUMNS] + 1e-20))
    return np.hstack([any_digit * which_digit, hinted[:, DIGIT_COLUMNS.stop :]], dtype=np.float32)


def _project_onto_segments(
    symbols: Floats, spans: Ints, segment_count: int
) -> tuple[Floats, np.ndarray]:
    """Return each segment's highest probability of a digit, and whether any candidate covers it."""
    digit = np.zeros(segment_count, np.float32)
    is_covered = np.zeros(segment_count, bool)
    for offset in range(np.diff(spans).max(initial=0)):
        segments = np.minimum(spans[:, 0] + offset, spans[:, 1] - 1)
        np.maximum.at(digit, segments, symbols[:, DIGIT_COLUMNS].sum(1))
        is_covered[segments] = True
    return digit, is_covered


def _spell_segments(hints: LineHints) -> str:
    if hints.characters is None:
        return NO_CHARACTER * len(hints.space)
    return "".join(np.where(hints.present, hints.characters, NO_CHARACTER).tolist())


def _relabel_currency_letters(lattice: Lattice) -> None:
    """Make the letters of R50 or kr50 a currency sign, so that the digits are no part of a word.

    Only the first letter becomes the sign, because a minus reaches across one sign and no more.
    """
    letter = SYMBOL_COLUMNS[LETTER_TOKEN]
    token_starts = np.flatnonzero(lattice.space > 0.5).tolist()
    for start, stop in pairwise([*token_starts, len(lattice.characters)]):
        spelling = lattice.characters[start:stop]
        match = _CURRENCY_IN_LETTERS.search(spelling.replace(NO_CHARACTER, ""))
        if not match:
            continue
        spelled = [index for index, each in enumerate(spelling, start) if each != NO_CHARACTER]
        letter_segments = spelled[match.start() : match.end()]
        for segment, symbol in zip(letter_segments, (CURRENCY_TOKEN, SKIP_TOKEN), strict=False):
            arcs = lattice.spans[:, 0] == segment
            lattice.symbols[arcs, SYMBOL_COLUMNS[symbol]] += lattice.symbols[arcs, letter]
            lattice.symbols[arcs, letter] = 0
