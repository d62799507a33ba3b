"""Operations shared by form fields and table cells, which each hold some segments of a line."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from recognize.pipeline.results import Number
from recognize.pipeline.stages import Decoder
from recognize.pipeline.values import Candidates, DiscardedReading, Line, LineHints, Reading, Scores

UNREADABLE_TEXT = "?"  # the text of writing that could not be read as a number

# Marks that mean "no value", as the line recognizer transcribes them. Crosses, dashes and slashes
# become non-letters or the letters i, k, l, v, x, y and z. "NIL" has several common misreadings.
_STROKES_REGEX = "[^a-hjm-uwж]*"
_NIL_REGEX = "[nmw][il1+][el]?"
_EMPTY_MARKER = re.compile(f"{_STROKES_REGEX}(?:{_NIL_REGEX}{_STROKES_REGEX})?")


@dataclass(frozen=True)
class SeparateLineDecoder:
    """Decodes each line by itself, as a form's field is: the other lines are not its context."""

    decoder: Decoder

    def decode(self, candidates: Candidates, scores: Scores) -> Reading:
        numbers: list[Number] = []
        discarded: list[DiscardedReading] = []
        starts = candidates.line.searchsorted(np.arange(len(candidates.lines) + 1)).tolist()
        for line, start, stop in zip(candidates.lines, starts[:-1], starts[1:], strict=True):
            rows = slice(start, stop)
            line_candidates = Candidates(
                glyphs=candidates.glyphs[rows],
                boxes=candidates.boxes[rows],
                line=np.zeros(stop - start, np.int32),
                spans=candidates.spans[rows],
                lines=(line,),
            )
            reading = self.decoder.decode(line_candidates, select_scores(scores, rows))
            new_rows = dict(enumerate(range(start, stop)))
            numbers += [renumber_candidates(number, new_rows) for number in reading.numbers]
            discarded += reading.discarded
        return Reading(tuple(numbers), tuple(discarded))


def select_scores(scores: Scores, rows: slice) -> Scores:
    """Return the scores of the candidates at `rows`."""
    outputs, glyph_probabilities = (
        None if array is None else array[rows]
        for array in (scores.outputs, scores.glyph_probabilities)
    )
    return Scores(scores.probabilities[rows], scores.classes, outputs, glyph_probabilities)


def renumber_candidates(number: Number, new_rows: Mapping[int, int]) -> Number:
    """Return `number` with each digit's candidate row mapped by `new_rows`, or else unknown."""
    digits = (replace(each, candidate=new_rows.get(each.candidate, -1)) for each in number.digits)
    return replace(number, digits=tuple(digits))


def regroup_segments(
    candidates: Candidates, groups: list[list[np.ndarray]]
) -> tuple[Candidates, list[int]]:
    """Turn each group of segments into a line, and drop the candidates outside every group.

    `groups[i]` holds the groups of line i, each an ascending array of segment indices. Returns the
    regrouped candidates, and the row that each of them has in `candidates`.
    """
    first_segments = candidates.spans[:, 0]
    last_segments = candidates.spans[:, 1] - 1
    lines: list[Line] = []
    source_rows = []
    line_indices = []
    spans = []
    for line_index, (line, line_groups) in enumerate(zip(candidates.lines, groups, strict=True)):
        for segment_indices in line_groups:
            line_rows = np.flatnonzero(candidates.line == line_index)
            end_segments = [first_segments[line_rows], last_segments[line_rows]]
            group_rows = line_rows[np.isin(end_segments, segment_indices).all(axis=0)]
            source_rows += group_rows.tolist()
            line_indices += [len(lines)] * len(group_rows)
            spans += segment_indices.searchsorted(candidates.spans[group_rows]).tolist()
            lines.append(_select_segments(line, segment_indices))
    regrouped = replace(
        candidates,
        glyphs=candidates.glyphs[source_rows],
        boxes=candidates.boxes[source_rows],
        line=np.array(line_indices, np.int32),
        spans=np.array(spans, np.int32).reshape(-1, 2),
        lines=tuple(lines),
    )
    return regrouped, source_rows


def is_empty_marker(transcript: str) -> bool:
    """Return whether `transcript` holds only crosses, dashes, slashes or NIL.

    Any other word may be a value.
    """
    return bool(_EMPTY_MARKER.fullmatch(transcript))


def _select_segments(line: Line, segment_indices: np.ndarray) -> Line:
    """Return a copy of `line` that has only the segments at `segment_indices`."""
    hints = line.hints
    if hints:
        # A hint is either an array with an entry per segment, or a scalar for the whole line.
        selected_hints = {
            name: hint[segment_indices] if np.ndim(hint) else hint
            for name, hint in vars(hints).items()
        }
        hints = LineHints(**selected_hints)
    strip = line.strip
    if strip:
        spelling = "".join(strip.spelling[index] for index in segment_indices)
        strip = replace(strip, middles=strip.middles[segment_indices], spelling=spelling)
    return Line(line.boxes[segment_indices], hints, strip)
