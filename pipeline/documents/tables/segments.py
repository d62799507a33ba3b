"""The localize stage for the cells of a table: a line of segments for each possible number."""

from collections.abc import Sequence

import numpy as np

from recognize.pipeline.documents.segment_groups import regroup_segments
from recognize.pipeline.documents.tables.cells import NO_CELL, CellLayout
from recognize.pipeline.documents.tables.settings import SETTINGS
from recognize.pipeline.documents.tables.writing import compute_centers, stack_boxes
from recognize.pipeline.results import Number
from recognize.pipeline.stages import LineLocalizer, LineRegion, Localizer
from recognize.pipeline.trace import Trace
from recognize.pipeline.validation import validate_candidates, wrap_stage_errors
from recognize.pipeline.values import Candidates, Line, Page


def localize_cells(
    localizer: Localizer, trace: Trace, layout: CellLayout, kept_numbers: Sequence[Number]
) -> tuple[Candidates, list[str]]:
    """Return the candidates of all fields of `layout`, and each field's transcript.

    The ink of `kept_numbers` is already read, and is left out.
    """
    assert trace.candidates is not None
    if isinstance(localizer, LineLocalizer) and layout.fields:
        with wrap_stage_errors("localize"):
            candidates, segment_fields = _localize_lines(localizer, trace.page, layout)
    else:  # the segments that any other localizer found on the page are divided among the cells
        candidates = trace.candidates
        segment_fields = [layout.locate_fields(line.boxes) for line in candidates.lines]

    kept_boxes = stack_boxes(kept_numbers)
    groups = []
    transcripts = [""] * len(layout.fields)
    for line, fields in zip(candidates.lines, segment_fields, strict=True):
        offsets = compute_centers(line.boxes)[:, None] - kept_boxes[:, :2]
        fields[((offsets > 0) & (offsets < kept_boxes[:, 2:])).all(2).any(1)] = NO_CELL
        line_groups = []
        for index in np.unique(fields[fields != NO_CELL]).tolist():
            segments = np.flatnonzero(fields == index)
            transcripts[index] += _transcribe_segments(line, segments)
            line_groups += _split_at_wide_gaps(line, segments, layout.fields[index].digit_height)
        groups.append(line_groups)
    return regroup_segments(candidates, groups)[0], transcripts


def _localize_lines(
    localizer: LineLocalizer, page: Page, layout: CellLayout
) -> tuple[Candidates, list[np.ndarray]]:
    """Return a line per field, and the field index of each line's segments: its own, or none."""
    ends = layout.grid.warp.to_page(np.array([field.line for field in layout.fields])).tolist()
    regions = [
        LineRegion(tuple(start), tuple(end), field.digit_height)
        for field, (start, end) in zip(layout.fields, ends, strict=True)
    ]
    candidates = validate_candidates(localizer.localize_lines(page, regions))
    segment_fields = []
    for index, (field, line) in enumerate(zip(layout.fields, candidates.lines, strict=True)):
        is_own = layout.locate_fields(line.boxes, field.row) == index
        segment_fields.append(np.where(is_own, index, NO_CELL))
    return candidates, segment_fields


def _transcribe_segments(line: Line, segments: np.ndarray) -> str:
    if not (line.strip and line.hints):
        return ""
    return "".join(line.strip.spelling[index] for index in segments[line.hints.present[segments]])


def _split_at_wide_gaps(line: Line, segments: np.ndarray, digit_height: float) -> list[np.ndarray]:
    lefts, _, widths, _ = line.boxes[segments].T
    gaps = (lefts[1:] - (lefts + widths)[:-1]) / digit_height
    return np.split(segments, np.flatnonzero(gaps > SETTINGS.max_number_gap) + 1)
