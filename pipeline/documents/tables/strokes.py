"""Maps of the long horizontal and vertical strokes of a page, reduced and levelled."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from recognize.pipeline import geometry
from recognize.pipeline.documents.background import normalize_background
from recognize.pipeline.documents.tables.settings import SETTINGS
from recognize.pipeline.documents.tables.writing import Writing
from recognize.pipeline.geometry import Transform
from recognize.pipeline.resize import scale_image
from recognize.pipeline.values import GreyImage

_MAX_STROKE_WIDTH = 7  # map pixels
_MIN_RUN_LENGTH = 9  # map pixels; a stroke with a slope of 1 in 4 still has such runs
_MIN_DIGIT_HEIGHT = 6  # map pixels


@dataclass(frozen=True, eq=False)
class StrokeMaps:
    image: GreyImage
    horizontal: GreyImage  # 1 on a stroke
    vertical: GreyImage
    characters: GreyImage  # 1 on the middle of a character, where no rule can be seen
    digit_height: float  # in map pixels
    to_page: Transform

    @cached_property
    def from_page(self) -> Transform:
        return np.linalg.inv(self.to_page)

    @cached_property
    def pixel_size(self) -> float:
        """The side of a map pixel, in page pixels."""
        return float(np.hypot(*self.to_page[:2, 0]))

    @cached_property
    def stroke_chords(self) -> tuple[np.ndarray, np.ndarray]:
        """(n, 2, 2) pairs of page points on one stroke: the horizontal ones, then the vertical."""
        step = round(self.digit_height)
        horizontal = _find_chords(self.horizontal, step)
        vertical = _find_chords(np.ascontiguousarray(self.vertical.T), step)[..., ::-1]
        return (
            geometry.transform_points(horizontal, self.to_page),
            geometry.transform_points(vertical, self.to_page),
        )

    @cached_property
    def ink_boxes(self) -> np.ndarray:
        """The (n, 4) page boxes of the ink that is no rule, and is large enough to be a digit."""
        darkness = normalize_background(self.image, (_MAX_STROKE_WIDTH, _MAX_STROKE_WIDTH))
        rules = cv2.dilate(self.horizontal | self.vertical, np.ones((3, 3), np.uint8))
        ink = (darkness > SETTINGS.min_ink_darkness) & (rules == 0)
        boxes = cv2.connectedComponentsWithStats(ink.view(np.uint8))[2][1:, :4]
        _, _, widths, heights = boxes.T / self.digit_height
        is_large = (heights > SETTINGS.min_ink_height) & (widths > SETTINGS.min_ink_height / 2)
        return geometry.transform_boxes(boxes[is_large], self.to_page)


def compute_stroke_maps(pixels: GreyImage, writing: Writing) -> StrokeMaps:
    """Return the maps of a page, at a scale that depends on the height of its digits."""
    digit_height = max(float(np.median(writing.number_sizes)), _MIN_DIGIT_HEIGHT)
    max_scale = max(SETTINGS.max_map_size / max(pixels.shape), _MIN_DIGIT_HEIGHT / digit_height)
    scale = min(1, SETTINGS.map_digit_height / digit_height, max_scale)
    image, to_page = _reduce_and_level(pixels, scale, writing.tilt)

    characters = np.zeros_like(image)
    boxes = geometry.transform_boxes(writing.characters.boxes, np.linalg.inv(to_page))
    for x, y, width, height in boxes.clip(0).tolist():
        # In a tight cell, the top and the bottom of a character lie on the rules.
        characters[y + height // 5 : y + height - height // 5, x : x + width] = 1
    map_height = digit_height * scale
    horizontal = _find_horizontal_strokes(image, map_height)
    vertical = _find_horizontal_strokes(np.ascontiguousarray(image.T), map_height)
    vertical = np.ascontiguousarray(vertical.T)
    return StrokeMaps(image, horizontal, vertical, characters, map_height, to_page)


def _reduce_and_level(pixels: GreyImage, scale: float, tilt: float) -> tuple[GreyImage, Transform]:
    """Return `pixels` scaled and rotated by `-tilt`, and the transform back to `pixels`."""
    reduced = scale_image(pixels, scale)
    height, width = reduced.shape
    to_pixels = geometry.build_scaling(pixels.shape[1] / width, pixels.shape[0] / height)
    rotation = geometry.build_rotation(-tilt)
    bounds = geometry.transform_boxes(np.array([[0, 0, width, height]]), rotation)
    left, top, *size = bounds[0].tolist()
    to_level = geometry.compose_transforms(geometry.build_translation(-left, -top), rotation)
    matrix = geometry.convert_to_opencv(to_level)[:2]
    paper = float(np.median(reduced[::4, ::4]))
    levelled = np.asarray(cv2.warpAffine(reduced, matrix, size, borderValue=(paper,)), np.uint8)
    return levelled, geometry.compose_transforms(to_pixels, np.linalg.inv(to_level))


def _find_horizontal_strokes(image: GreyImage, digit_height: float) -> GreyImage:
    """Return 1 on the thin, dark, roughly horizontal strokes that are longer than a character."""
    smoothed = np.asarray(cv2.blur(image, (3, 1)), np.uint8)
    darkness = normalize_background(smoothed, kernel_shape=(_MAX_STROKE_WIDTH, 1))
    window = round(4 * digit_height) | 1
    # Clipping keeps dark writing from hiding the faint rules beside it.
    texture = cv2.blur(np.minimum(darkness, SETTINGS.min_ink_darkness), (window, window))
    threshold = cv2.convertScaleAbs(texture, alpha=SETTINGS.min_texture_ratio)
    is_dark = darkness > np.maximum(threshold, SETTINGS.min_stroke_darkness)
    thickened = cv2.dilate(is_dark.view(np.uint8), np.ones((2, 1), np.uint8))
    run = np.ones((1, max(round(digit_height), _MIN_RUN_LENGTH) | 1), np.uint8)
    runs = cv2.morphologyEx(thickened, cv2.MORPH_OPEN, run)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(runs)
    is_long = stats[:, cv2.CC_STAT_WIDTH] > SETTINGS.min_stroke_length * digit_height
    is_long[0] = False  # the background
    return np.asarray(is_long.view(np.uint8).take(np.asarray(labels, np.int32)))


def _find_chords(strokes: GreyImage, step: int) -> np.ndarray:
    """Sample each horizontal stroke every `step` pixels, and pair its two halves' samples."""
    labels = cv2.connectedComponents(strokes)[1][:, ::step]
    rows, columns = np.nonzero(labels)
    keys = labels[rows, columns].astype(np.int64) * labels.shape[1] + columns
    sample_keys, sample_indices, pixel_counts = np.unique(
        keys, return_inverse=True, return_counts=True
    )
    ys = np.bincount(sample_indices, rows) / pixel_counts
    stroke_labels, sample_columns = np.divmod(sample_keys, labels.shape[1])
    points = np.column_stack([sample_columns * step, ys]) + 0.5

    stops = stroke_labels.searchsorted(stroke_labels, "right")
    sample_counts = stops - stroke_labels.searchsorted(stroke_labels)
    partners = np.arange(len(points)) + (sample_counts + 1) // 2
    has_partner = partners < stops
    return np.stack([points[has_partner], points[partners[has_partner]]], axis=1)
