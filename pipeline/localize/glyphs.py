"""From recognized lines to candidates: the possible digits, each with its glyph.

Every inked pixel votes for the centre of its character, so a glyph is the ink whose votes fall
nearest to its segment. That separates touching and slanted digits along a natural boundary.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from recognize.features.normalize import GLYPH_SIZE, normalize_glyph
from recognize.models.mlp import sigmoid
from recognize.pipeline.classes import DIGITS, NUMBER_CHARACTERS
from recognize.pipeline.localize.contrast import ImagePyramid, normalize_contrast
from recognize.pipeline.localize.ctc_peaks import RecognizedLine
from recognize.pipeline.localize.line_crops import CROP_HEIGHT, LineCrop, sample_image
from recognize.pipeline.localize.line_recognizer import FRAME_WIDTH, SPACE
from recognize.pipeline.localize.settings import LocalizerSettings
from recognize.pipeline.values import (
    CROP_DIGIT_HEIGHT,
    Candidates,
    Floats,
    GreyImage,
    Ints,
    Line,
    LineHints,
    Strip,
)

_MIN_DETAILED_SIZE = 22  # pixels; higher digits are cut at twice the crop's resolution
_SQUARE_ROOTS = np.sqrt(np.arange(256) * 255).astype(np.uint8)  # keeps doubtful ink visible
# (left, top, right, bottom) of a typical digit centred on column 0, for a segment without ink.
_DEFAULT_BOUNDS = np.array([-0.25, -0.5, 0.25, 0.5]) * CROP_DIGIT_HEIGHT + (0, CROP_HEIGHT / 2) * 2


@dataclass(frozen=True, eq=False)
class _LineInk:
    mask: GreyImage  # (CROP_HEIGHT, columns): 255 where the recognizer sees this line's writing
    darkness: GreyImage  # the page's own ink under that mask, at the same size or twice it
    votes: Floats  # like `mask`: the column for which each pixel votes


def build_candidates(
    pyramid: ImagePyramid,
    recognized_lines: Iterable[RecognizedLine],
    settings: LocalizerSettings,
    offers_every_segment: bool,
) -> Candidates:
    """Return the candidates of a page. Each spans one segment, and none overlap."""
    lines: list[Line] = []
    glyphs, boxes, line_indices, segment_indices = [], [], [], []
    for line in recognized_lines:
        is_candidate = select_candidates(line.hints, settings) | offers_every_segment
        segments = np.flatnonzero(is_candidate).tolist()
        strip = _build_strip(line)
        bounds = _DEFAULT_BOUNDS + line.centers[:, None] * (1, 0, 1, 0)
        if segments:
            darkness = _sample_darkness(pyramid, line.crop, strip.ink)
            ink = _LineInk(strip.ink, darkness, _smooth_votes(line, strip.ink))
            vote_ranges = _divide_votes(line, settings.max_vote_error)
            for segment in segments:
                glyph, ink_bounds = _cut_glyph(ink, *vote_ranges[segment])
                glyphs.append(glyph)
                if ink_bounds:
                    bounds[segment] = ink_bounds
        segment_boxes = _transform_to_page(bounds, line.crop.grid)
        boxes += segment_boxes[segments].tolist()
        line_indices += [len(lines)] * len(segments)
        segment_indices += segments
        lines.append(Line(segment_boxes, line.hints, strip))
    first_segments = np.array(segment_indices, np.int32)
    return Candidates(
        glyphs=np.array(glyphs, np.float32).reshape(-1, GLYPH_SIZE, GLYPH_SIZE),
        boxes=np.array(boxes, np.int32).reshape(-1, 4),
        line=np.array(line_indices, np.int32),
        spans=np.column_stack([first_segments, first_segments + 1]),
        lines=tuple(lines),
    )


def select_candidates(hints: LineHints, settings: LocalizerSettings) -> np.ndarray:
    """Return which segments to classify: possible digits, and what stands beside a likely one."""
    digit_probabilities = hints.classes[:, : len(DIGITS)].sum(1)
    tokens = np.cumsum(hints.space > 0.5)

    def is_in_token_with(is_member: np.ndarray) -> np.ndarray:
        return np.asarray(np.bincount(tokens, is_member)[tokens] > 0)

    is_selected = digit_probabilities > settings.min_peak_probability
    is_selected &= is_in_token_with(digit_probabilities > settings.min_token_digit_probability)
    is_digit = digit_probabilities > 0.5
    if is_digit.any():
        is_joined = hints.space[1:] <= 0.5  # to the previous segment
        is_selected[1:] |= is_joined & is_digit[:-1]
        is_selected[:-1] |= is_joined & is_digit[1:]
        separator_probabilities = hints.classes[:, len(DIGITS) : len(NUMBER_CHARACTERS)].sum(1)
        may_be_separator = separator_probabilities > settings.min_peak_probability
        is_selected |= may_be_separator & is_in_token_with(is_digit)
    return np.asarray(is_selected)


def _build_strip(line: RecognizedLine) -> Strip:
    brightness = np.maximum(line.crop.image[..., 0], -96)
    image = np.asarray(cv2.convertScaleAbs(brightness, alpha=2, beta=192), np.uint8)
    ink = (255 * sigmoid(line.ink.reshape(-1, CROP_HEIGHT).T)).astype(np.uint8, order="C")
    has_space, is_present = (line.hints.space > 0.5).tolist(), line.hints.present.tolist()
    segments = zip(has_space, is_present, line.spelling, strict=True)
    text = "".join(SPACE * space + character * present for space, present, character in segments)
    top, bottom = line.crop.grid[[0, -1]]
    return Strip(image, ink, top, bottom, line.centers, text.strip(), line.spelling)


def _sample_darkness(pyramid: ImagePyramid, crop: LineCrop, mask: GreyImage) -> GreyImage:
    """Return how much each pixel under `mask` resembles the line's mean ink colour."""
    image, centerline = crop.image, crop.centerline
    weights = cv2.LUT(mask, _SQUARE_ROOTS)
    if centerline.size > _MIN_DETAILED_SIZE:
        level, scale = pyramid.get_level(2 * CROP_DIGIT_HEIGHT / centerline.size)
        grid = np.asarray(cv2.resize(crop.grid * scale, None, fx=2, fy=2), np.float32)
        image = normalize_contrast(sample_image(level, grid, centerline.paper))
        weights = cv2.resize(weights, None, fx=2, fy=2)
    is_clear_ink = weights > 0.8 * weights.max()  # relative, since a hairline's mask is faint
    ink_colour = np.array(cv2.mean(image, is_clear_ink.view(np.uint8))[:3])
    projection = ink_colour[None] / (ink_colour @ ink_colour + 1)
    similarity = cv2.transform(image.astype(np.float32), projection)
    return np.asarray((0.8 * similarity).clip(0, 1) * weights, np.uint8)


def _smooth_votes(line: RecognizedLine, mask: GreyImage) -> Floats:
    """Return each pixel's vote, averaged with those of the ink around it, since one is noisy."""
    frame_centers = (np.arange(len(line.pixel_offsets), dtype=np.float32) + 0.5) * FRAME_WIDTH
    votes = (frame_centers + line.pixel_offsets.T).repeat(2, axis=0).repeat(FRAME_WIDTH, axis=1)
    weights = mask + np.float32(1)
    return np.asarray(cv2.blur(votes * weights, (3, 5)) / cv2.blur(weights, (3, 5)), np.float32)


def _divide_votes(line: RecognizedLine, max_error: float) -> list[list[float]]:
    """Return each segment's range of columns: up to halfway to the nearest likely characters."""
    centers = line.centers
    likely_centers = np.sort(np.append(centers[line.hints.present], (-np.inf, np.inf)))
    previous = likely_centers[likely_centers.searchsorted(centers, "left") - 1]
    following = likely_centers[likely_centers.searchsorted(centers, "right")]
    starts = np.maximum((previous + centers) / 2, centers - max_error)
    stops = np.minimum((following + centers) / 2, centers + max_error)
    return list(np.transpose([starts, stops]).tolist())


def _cut_glyph(
    ink: _LineInk, start: float, stop: float
) -> tuple[Floats, tuple[int, int, int, int] | None]:
    """Return the glyph of the ink that voted from `start` to `stop`, and its bounds in the crop."""
    window_left = min(max(int(start) - CROP_DIGIT_HEIGHT, 0), ink.mask.shape[1] - 1)
    window = np.s_[:, window_left : max(int(stop), 0) + CROP_DIGIT_HEIGHT]
    is_own = (ink.votes[window] >= start) & (ink.votes[window] < stop)
    own_mask = ink.mask[window] * is_own
    x, y, width, height = cv2.boundingRect((own_mask > 0.4 * own_mask.max() + 9).view(np.uint8))
    bounds = (window_left + x, y, window_left + x + width, y + height) if width else None

    top, left = max(y - 1, 0), max(x - 1, 0)
    zoom = len(ink.darkness) // CROP_HEIGHT
    is_own = is_own[top : y + height + 1, left : x + width + 1].repeat(zoom, 0).repeat(zoom, 1)
    darkness = ink.darkness[top * zoom :, (window_left + left) * zoom :]
    return normalize_glyph(darkness[: len(is_own), : is_own.shape[1]] * is_own), bounds


def _transform_to_page(bounds: np.ndarray, grid: Floats) -> Ints:
    """Return the upright page boxes around (n, 4) bounds in the crop."""
    last_pixel = grid.shape[1] - 1, CROP_HEIGHT - 1
    pixels = np.minimum(np.maximum(bounds - (0, 0, 1, 1), 0), last_pixel * 2).astype(int)
    corner_columns, corner_rows = pixels.T[[[0, 2, 0, 2], [1, 1, 3, 3]]]
    corners = grid[corner_rows, corner_columns]
    half_pixel = np.hypot(*(grid[1, 0] - grid[0, 0])) / 2
    top_left = np.rint(corners.min(0) - half_pixel)
    bottom_right = np.rint(corners.max(0) + half_pixel)
    return np.concatenate([top_left, np.maximum(bottom_right - top_left, 1)], 1).astype(np.int32)
