"""An alternative localizer without a network: Sauvola's threshold, then connected components.

    recognize page.png --stage localize=recognize.pipeline.localize.sauvola:SauvolaLocalizer

It suits clean pages with one size of writing, and is a minimal example of a localize stage.
Boxes are (x, y, width, height) in pixels.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage.filters import threshold_sauvola

from recognize.features.normalize import GLYPH_SIZE, normalize_glyph
from recognize.pipeline import geometry
from recognize.pipeline.resize import scale_image
from recognize.pipeline.values import Candidates, GreyImage, Ints, Line, Page


@dataclass(frozen=True)
class SauvolaSettings:
    """Each comment gives the unit, then the effect of raising the value."""

    # Pixels on the longer side. Raising it keeps smaller writing, and is slower.
    max_page_size: int = 1600
    # Fraction of the shorter side: the window of the threshold. Raising it keeps thicker strokes,
    # and follows shadows less closely.
    window_fraction: float = 1 / 8
    # Pixels. Raising it has the same effect on small images.
    min_window_size: int = 15
    # Fraction of the longer side from which a straight line is a rule. Raising it keeps more rules.
    rule_fraction: float = 1 / 3
    # Pixels. Raising it has the same effect on small images.
    min_rule_length: int = 100
    # Pixels: shorter components do not affect the digit height. Raising it ignores larger specks.
    min_component_height: int = 8
    # Percentile of the component heights. Raising it gives a larger digit height.
    digit_height_percentile: float = 70
    # Digit heights: shorter components cannot start a line. Raising it finds fewer small lines.
    min_character_height: float = 0.5
    # Digit heights: taller components are dropped. Raising it keeps larger writing, and graphics.
    max_character_height: float = 3
    # Digit heights. Raising it joins characters across wider gaps into one line.
    bar_half_width: float = 1.5
    # Digit heights. Raising it follows steeper lines, and merges adjacent ones.
    bar_half_height: float = 1 / 6
    # Digit heights above a component's center at which its line is searched, in this order.
    # Raising them attaches lower marks.
    search_offsets: tuple[float, ...] = (0, 1 / 3, 1 / 2)
    # Fractions of a box's width and height within which the next component is a part of it.
    # Raising them takes more components for parts, and in the end decimal points too.
    max_part_extent: tuple[float, float] = (1.1, 0.75)
    # Components in one candidate: a 5 and its bar are two. Raising it joins more broken strokes.
    max_components: int = 2


DEFAULT_SETTINGS = SauvolaSettings()


class SauvolaLocalizer:
    """A localize stage whose segments are the connected components of the binarized page."""

    def __init__(self, settings: SauvolaSettings = DEFAULT_SETTINGS) -> None:
        self.settings = settings

    def localize(self, page: Page) -> Candidates:
        """Return a candidate for each component, and for those that overlap horizontally."""
        scale = min(1, self.settings.max_page_size / max(page.pixels.shape))
        ink = self._remove_rules(self._binarize_page(scale_image(page.pixels, scale)))
        _, labels, stats, _ = cv2.connectedComponentsWithStats(ink)
        boxes = np.asarray(stats[:, :4], np.int32)  # by label; label 0 is the background
        lines = self._group_into_lines(boxes, ink.shape)
        spans = [
            (line_index, start, stop)
            for line_index, line in enumerate(lines)
            for start, stop in self._propose_spans(boxes[line])
        ]

        glyphs = np.empty((len(spans), GLYPH_SIZE, GLYPH_SIZE), np.float32)
        glyph_boxes = np.empty((len(spans), 4))
        for index, (line_index, start, stop) in enumerate(spans):
            member_labels = lines[line_index][start:stop]
            x, y, width, height = geometry.enclose_boxes(boxes[member_labels].tolist())
            mask = np.isin(labels[y : y + height, x : x + width], member_labels)
            glyphs[index] = normalize_glyph(mask.astype(np.uint8) * 255)
            glyph_boxes[index] = x, y, width, height

        to_page = geometry.build_scaling(1 / scale, 1 / scale)
        page_boxes = geometry.transform_boxes(glyph_boxes, to_page)
        page_lines = tuple(Line(geometry.transform_boxes(boxes[line], to_page)) for line in lines)
        span_table = np.array(spans, np.int32).reshape(-1, 3)
        return Candidates(glyphs, page_boxes, span_table[:, 0], span_table[:, 1:], page_lines)

    def _binarize_page(self, image: GreyImage) -> GreyImage:
        """Return 1 on the ink, and 0 on the background."""
        is_light_on_dark = np.median(image) < image.mean() < 128
        if is_light_on_dark:
            image = 255 - image
        window_size = int(min(image.shape) * self.settings.window_fraction)
        window_size = max(window_size, self.settings.min_window_size) | 1  # it must be odd
        return np.asarray(image < threshold_sauvola(image, window_size), np.uint8)

    def _remove_rules(self, ink: GreyImage) -> GreyImage:
        """Return the binary image `ink` without its long horizontal and vertical lines."""
        length = int(max(ink.shape) * self.settings.rule_fraction)
        length = max(length, self.settings.min_rule_length)
        kernel = np.ones((1, length), np.uint8)
        horizontal_rules = cv2.morphologyEx(ink, cv2.MORPH_OPEN, kernel, borderValue=(0,))
        vertical_rules = cv2.morphologyEx(ink, cv2.MORPH_OPEN, kernel.T, borderValue=(0,))
        return np.asarray(ink > np.maximum(horizontal_rules, vertical_rules), np.uint8)

    def _group_into_lines(self, boxes: Ints, shape: tuple[int, ...]) -> list[NDArray[Any]]:
        """Return the component labels of each line, from left to right.

        A horizontal bar is drawn through each character. Bars that touch form one line.
        """
        settings = self.settings
        boxes = boxes[1:]  # without the background
        heights = boxes[:, 3]
        centers = boxes[:, :2] + boxes[:, 2:] // 2
        tall_heights = heights[heights >= settings.min_component_height]
        if not len(tall_heights):
            return []
        digit_height = int(np.percentile(tall_heights, settings.digit_height_percentile))
        is_too_tall = heights >= settings.max_character_height * digit_height
        is_character = (heights > settings.min_character_height * digit_height) & ~is_too_tall

        bars = np.zeros(shape, np.uint8)
        half_width = int(settings.bar_half_width * digit_height)
        half_height = int(settings.bar_half_height * digit_height)
        for x, y in centers[is_character].tolist():
            top_left = (x - half_width, y - half_height)
            bottom_right = (x + half_width, y + half_height)
            cv2.rectangle(bars, top_left, bottom_right, color=1, thickness=cv2.FILLED)
        _, bar_labels = cv2.connectedComponents(bars)

        # A decimal point lies below the bar, so each component also searches upwards.
        offsets = (np.array(settings.search_offsets) * digit_height).astype(int)
        search_rows = (centers[:, 1:] - offsets).clip(min=0)
        hits = bar_labels[search_rows, centers[:, :1]]
        line_labels = hits[np.arange(len(hits)), (hits > 0).argmax(axis=1)]
        line_labels[is_too_tall] = 0

        order = np.lexsort((boxes[:, 0], line_labels))
        order = order[line_labels[order] > 0]
        if not len(order):
            return []
        line_starts = np.flatnonzero(np.diff(line_labels[order])) + 1
        return np.split(order + 1, line_starts)  # a component's label is its index + 1

    def _propose_spans(self, boxes: Ints) -> Iterator[tuple[int, int]]:
        """Yield the start and stop index of each run of a line's boxes that may be a character."""
        for start, box in enumerate(boxes):
            if start > 0 and self._is_part_of(box, boxes[start - 1]):
                continue
            right = box[0] + box[2]
            for last in range(start, min(start + self.settings.max_components, len(boxes))):
                if boxes[last, 0] < right:
                    yield start, last + 1

    def _is_part_of(self, box: Ints, outer_box: Ints) -> bool:
        """Return whether `box` is inside `outer_box`, as the bar of an E is. A point is lower."""
        limit = outer_box[:2] + outer_box[2:] * self.settings.max_part_extent
        return bool((box[:2] >= outer_box[:2]).all() and (box[:2] + box[2:] <= limit).all())
