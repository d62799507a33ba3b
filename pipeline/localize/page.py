"""The default localizer, for a whole page or for an image of one number."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from recognize.models.onnx import OnnxNetwork
from recognize.models.store import WEIGHTS_DIRECTORY
from recognize.pipeline.geometry import Box
from recognize.pipeline.localize import orientation_scores
from recognize.pipeline.localize.centerlines import Centerline, merge_centerlines
from recognize.pipeline.localize.contrast import ImagePyramid
from recognize.pipeline.localize.ctc_peaks import RecognizedLine, recognize_lines
from recognize.pipeline.localize.field_lines import (
    build_region_centerline,
    propose_field_centerlines,
    score_field_reading,
)
from recognize.pipeline.localize.glyphs import build_candidates
from recognize.pipeline.localize.isolated_mark import find_isolated_mark
from recognize.pipeline.localize.line_crops import crop_line
from recognize.pipeline.localize.line_detector import LineDetector
from recognize.pipeline.localize.retries import retry_lines
from recognize.pipeline.localize.settings import LocalizerSettings
from recognize.pipeline.stages import LineRegion
from recognize.pipeline.values import Candidates, Page


class PageLocalizer:
    """Detects the lines of a page, reads each, and cuts a glyph for every possible digit.

    With `layout` "line", the page is one field. `weights` is the directory of the two networks.
    """

    def __init__(
        self,
        layout: str = "auto",
        weights: Path = WEIGHTS_DIRECTORY,
        settings: LocalizerSettings | None = None,
    ) -> None:
        self.expects_one_number = layout == "line"
        self.settings = settings or LocalizerSettings()
        detector_network = OnnxNetwork((weights / "finder.onnx").read_bytes())
        self.detector = LineDetector(detector_network, self.settings)
        self.recognizer = OnnxNetwork((weights / "lines.onnx").read_bytes())

    def localize(self, page: Page) -> Candidates:
        height, width = page.pixels.shape
        pyramid = ImagePyramid(page.image)
        box_height = height if self.expects_one_number else None
        centerlines = self.detector.detect_lines(pyramid, box_height)
        total_score = sum(centerline.score for centerline in centerlines)
        is_nearly_blank = total_score < 2 * self.settings.isolated_mark_score
        marks = []
        if is_nearly_blank and (mark := find_isolated_mark(page, self.settings)):
            pyramid, marks = ImagePyramid(mark.image), [mark.centerline]
        if self.expects_one_number:
            box = 0, 0, width, height
            proposed = propose_field_centerlines(centerlines, box, self.settings)
            return self._read_field(pyramid, proposed + marks, box)
        if marks:
            centerlines = merge_centerlines(centerlines + marks, self.settings)
        lines = list(self._recognize(pyramid, centerlines))
        return self._build_candidates(pyramid, lines, is_field=False)

    def localize_field(self, page: Page, box: Box) -> Candidates:
        """Return the main writing in `box`, as one line in which every segment is a candidate."""
        pyramid = ImagePyramid(page.image)
        detected = self.detector.detect_lines(pyramid, box_height=box[3])
        return self._read_field(
            pyramid, propose_field_centerlines(detected, box, self.settings), box
        )

    def localize_lines(self, page: Page, regions: Sequence[LineRegion]) -> Candidates:
        """Return a line for each of `regions`, in which every segment is a candidate."""
        pyramid = ImagePyramid(page.image)
        recognize = partial(self._recognize, pyramid)
        first_readings = list(recognize(map(build_region_centerline, regions)))
        lines = retry_lines(first_readings, recognize, self.settings)
        return build_candidates(pyramid, lines, self.settings, offers_every_segment=True)

    def _read_field(
        self, pyramid: ImagePyramid, proposed: list[Centerline], box: Box
    ) -> Candidates:
        lines = self._recognize(pyramid, proposed)
        best_line = max(lines, key=lambda line: score_field_reading(line, box, self.settings))
        return self._build_candidates(pyramid, [best_line], is_field=True)

    def _recognize(
        self, pyramid: ImagePyramid, centerlines: Iterable[Centerline]
    ) -> Iterator[RecognizedLine]:
        crops = (crop_line(pyramid, centerline) for centerline in centerlines)
        return recognize_lines(self.recognizer, crops, self.settings)

    def _build_candidates(
        self, pyramid: ImagePyramid, first_readings: list[RecognizedLine], is_field: bool
    ) -> Candidates:
        show_through = orientation_scores.estimate_show_through(first_readings)
        front = [i for i, line in enumerate(first_readings) if line.orientations["mirrored"] < 0.5]
        front_lines = [first_readings[index] for index in front]
        final_readings = retry_lines(front_lines, partial(self._recognize, pyramid), self.settings)
        lines = [
            replace(line, hints=replace(line.hints, show_through=show_through[index]))
            for index, line in zip(front, final_readings, strict=True)
            if _holds_writing(line)
        ]
        return replace(
            build_candidates(pyramid, lines, self.settings, offers_every_segment=is_field),
            tilt=orientation_scores.estimate_tilt(front_lines),
            turns=orientation_scores.score_quarter_turns(front_lines, self.settings),
        )


def _holds_writing(line: RecognizedLine) -> bool:
    """A vertical line that is not upright is mostly a column of horizontal writing."""
    is_column = line.crop.centerline.is_vertical and line.orientations["upright"] <= 0.5
    return bool(line.spelling) and not is_column
