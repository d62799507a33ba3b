"""Select the segments that belong to one field.

Writing overflows its box, so it is not cut at the box's edges. A run of closely spaced segments is
assigned, as a unit, to the field that contains most of it.

    | 1 2 3 4|5      6 7 |      12345 and 67
"""

from dataclasses import dataclass

import cv2
import numpy as np

from recognize.pipeline.documents.forms.image_operations import compute_darkness
from recognize.pipeline.documents.forms.settings import FIELD_READING_SETTINGS as SETTINGS
from recognize.pipeline.documents.segment_groups import regroup_segments
from recognize.pipeline.geometry import Box
from recognize.pipeline.stages import BoxLocalizer, Localizer
from recognize.pipeline.validation import validate_candidates
from recognize.pipeline.values import Candidates, GreyImage, Ints, Line, Page

TARGET_FIELD = 0  # index in `field_boxes` of the field that is being read
NO_FIELD = -1
SEGMENT_BASE_WEIGHT = 0.01  # characters; lets a run without any character be assigned too


@dataclass(eq=False)
class FieldLocalizer:
    """Restricts any localizer to one field of a crop. `localize` sets the last two attributes."""

    localizer: Localizer
    field_boxes: Ints  # (n, 4): the target field's box in the crop, then its neighbours' boxes
    overlaps_other_field: bool = False  # some of the field's writing is inside another field
    transcript: str = ""  # of all of the field's writing, if the localizer recognizes letters

    def localize(self, page: Page) -> Candidates:
        """Return the target field's candidates in the crop `page`, a line per possible number."""
        if isinstance(self.localizer, BoxLocalizer):
            candidates = self.localizer.localize_field(page, self.field_boxes[TARGET_FIELD])
        else:
            candidates = self.localizer.localize(page)
        groups = [self._group_segments(line) for line in validate_candidates(candidates).lines]
        field_candidates, _ = regroup_segments(candidates, groups)
        return field_candidates

    def _group_segments(self, line: Line) -> list[np.ndarray]:
        """Return the indices of the target field's segments in `line`, split at wide gaps."""
        segment_count = len(line.boxes)
        if not segment_count:
            return []
        x, _, width, height = line.boxes.T
        digit_height = line.hints.size if line.hints else height.max()
        is_character = line.hints.present if line.hints else np.ones(segment_count, bool)
        right_edges = np.maximum.accumulate(np.where(is_character, x + width, x[0]))
        gaps = (x[1:] - right_edges[:-1]) / digit_height  # gaps[i] precedes segment i + 1

        field_indices = np.full(segment_count, NO_FIELD)
        run_starts = np.flatnonzero(gaps > SETTINGS.max_run_gap) + 1
        for run in np.split(np.arange(segment_count), run_starts):
            field_indices[run] = self._assign_run(line.boxes[run], is_character[run])
        segments = np.flatnonzero(field_indices == TARGET_FIELD)
        if not len(segments):
            return []
        if line.strip:
            spelling = line.strip.spelling
            self.transcript += "".join(spelling[index] for index in segments if is_character[index])

        field_height = self.field_boxes[TARGET_FIELD, 3]
        max_gap = max(
            SETTINGS.max_number_gap,
            SETTINGS.max_number_gap_in_field_heights * field_height / digit_height,
        )
        number_starts = np.flatnonzero(gaps[segments[1:] - 1] > max_gap) + 1
        return np.split(segments, number_starts)

    def _assign_run(self, boxes: Ints, is_character: np.ndarray) -> np.ndarray:
        """Return the field index of each of a run's (n, 4) segment `boxes`, and record overlaps."""
        x, y, width, height = boxes.T
        centers = np.column_stack([x + width / 2, y + height / 2])
        # With one y for the whole run, a horizontal border never splits it.
        centers[:, 1] = np.average(centers[:, 1], weights=height)
        offsets = centers[:, None] - self.field_boxes[:, :2]  # (segments, fields, 2)
        is_inside = ((offsets >= 0) & (offsets < self.field_boxes[:, 2:])).all(axis=2)
        character_counts = (is_inside.T * (is_character + SEGMENT_BASE_WEIGHT)).sum(axis=1)

        field_indices = np.full(len(boxes), NO_FIELD)
        if (character_counts > SETTINGS.min_split_count).sum() > 1:  # two numbers that touch
            field_indices[:] = np.where(is_inside.any(axis=1), is_inside.argmax(axis=1), NO_FIELD)
        elif SETTINGS.max_overflow_ratio * character_counts.max() > is_character.sum():
            # Compare widths: counts are often tied, and both fields would then claim the run.
            field_lefts = self.field_boxes[:, 0]
            field_rights = field_lefts + self.field_boxes[:, 2]
            overlap_lefts = np.maximum(x[:, None], field_lefts)
            overlap_rights = np.minimum((x + width)[:, None], field_rights)
            overlap_widths = is_character @ (overlap_rights - overlap_lefts).clip(0)
            scores = overlap_widths * is_inside.any(axis=0) + character_counts
            field_indices[:] = scores.argmax()

        is_in_neighbour = (character_counts[1:] > SETTINGS.max_overlap_count).any()
        if TARGET_FIELD in field_indices and is_in_neighbour:
            self.overlaps_other_field = True
        return field_indices


def measure_solid_ink_fraction(pixels: GreyImage, box: Box) -> float:
    """Return the area of ink in `box` that is too thick for a stroke.

    The unit is the square of the box's shorter side.
    """
    x, y, width, height = box
    shorter_side = min(width, height)
    darkness = compute_darkness(pixels, max_stroke_width=shorter_side)
    field_darkness = darkness[max(y, 0) : y + height, max(x, 0) : x + width]
    ink_mask = (field_darkness > SETTINGS.min_blot_darkness).astype(np.uint8)
    kernel_size = shorter_side // 4 + 2  # wider than any pen stroke
    kernel = np.ones((kernel_size, kernel_size), np.uint8)
    solid_mask = cv2.erode(ink_mask, kernel, borderValue=(0,))
    return float(solid_mask.sum() / shorter_side**2)
