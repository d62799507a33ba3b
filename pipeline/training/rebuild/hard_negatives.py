"""Crops with nothing to read, such as the line detector proposes by mistake."""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from recognize.pipeline import geometry
from recognize.pipeline.localize.centerlines import Centerline
from recognize.pipeline.localize.contrast import ImagePyramid, normalize_contrast
from recognize.pipeline.localize.line_crops import build_sampling_grid, crop_line, sample_image
from recognize.pipeline.localize.line_recognizer import FRAME_WIDTH, ORIENTATIONS
from recognize.pipeline.training.rebuild.line_targets import LabelledCrop
from recognize.pipeline.training.synth.camera import Photo
from recognize.pipeline.training.synth.desk import generate_scene
from recognize.pipeline.training.synth.sampling import Rng, choose_uniform, sample_log_uniform
from recognize.pipeline.training.synth.sheet import Sheet

MIN_VISIBLE_INK = 60  # of 255; a crop with fainter writing counts as blank

_SUBSAMPLING = 4  # clutter is looked for at every fourth pixel
_ASYMMETRIC_DIGITS = tuple("2345679")  # these show that they lie sideways


def generate_page_negatives(
    rng: Rng, sheet: Sheet, photo: Photo, pyramid: ImagePyramid, size: float
) -> Iterator[LabelledCrop]:
    """Yield clutter, empty fields and sideways writing. `size` is the digit height in `photo`."""
    centerlines = [*_sample_clutter(rng, photo, size), *_sample_fields(rng, sheet, photo, size)]
    for centerline in centerlines:
        middle_rows = build_sampling_grid(centerline)[8:-8]
        if sample_image(photo.ink, middle_rows, fill=0).max() < MIN_VISIBLE_INK:
            yield LabelledCrop(crop_line(pyramid, centerline).image, "")

    digits = [character for character in photo.characters if character.text in _ASYMMETRIC_DIGITS]
    if digits and rng.random() < 0.35:
        digit, angle = choose_uniform(rng, digits), choose_uniform(rng, (-1, 1)) * np.pi / 2
        center = np.array([digit.x, digit.y])
        centerline = _build_straight_line(
            center, size * sample_log_uniform(rng, 0.4, 3), size, angle
        )
        image = crop_line(pyramid, centerline).image
        orientations = np.full(image.shape[1] // FRAME_WIDTH, ORIENTATIONS.index("sideways"))
        targets = {"orientations": orientations, "allows_character": np.zeros(len(orientations))}
        yield LabelledCrop(image, None, targets)


def generate_texture_negatives(rng: Rng) -> Iterator[LabelledCrop]:
    """Yield the strongest small marks of a desk, which the detector most often takes for text."""
    image = generate_scene(rng, (96, 160))
    contrast = np.abs(normalize_contrast(image)[..., 0].astype(np.float32))
    weights = cv2.blur(contrast, (4, 6)).astype(float) ** 6 + 1
    for _ in range(4):
        size = sample_log_uniform(rng, 5, 24)
        half_length = size * sample_log_uniform(rng, 0.2, 1.5)
        centerline = _build_straight_line(_sample_pixel(rng, weights), half_length, size)
        yield LabelledCrop(crop_line(ImagePyramid(image), centerline).image, "")


def _sample_clutter(rng: Rng, photo: Photo, size: float) -> Iterator[Centerline]:
    """Yield short centerlines at points of high contrast that are away from the writing."""
    subsampled = np.s_[::_SUBSAMPLING, ::_SUBSAMPLING]
    weights = normalize_contrast(photo.image)[subsampled][..., 0].astype(float) ** 2 + 1
    kernel = np.ones((int(size / 5) + 1,) * 2, np.uint8)
    weights *= cv2.dilate(photo.ink[subsampled], kernel) < MIN_VISIBLE_INK / 2
    if not weights.any():
        return
    for _ in range(min(rng.poisson(photo.ink.size / size**2 / 90), 4)):
        center = _SUBSAMPLING * _sample_pixel(rng, weights)
        height, angle = (
            size * sample_log_uniform(rng, 0.25, 3),
            choose_uniform(rng, (0, 0, 0, np.pi / 2)),
        )
        centerline = _build_straight_line(
            center, height * sample_log_uniform(rng, 0.3, 3), height, angle
        )
        yield replace(centerline, inverted=rng.random() < 0.15)


def _sample_fields(rng: Rng, sheet: Sheet, photo: Photo, size: float) -> Iterator[Centerline]:
    """Yield centerlines through up to three empty fields."""
    for x, y, width, height in rng.permutation(sheet.empty_fields)[:3]:
        sheet_center = (
            np.array([x + width / 2, y + height * rng.normal(0.5, 0.1)]) * sheet.digit_height
        )
        yield _build_straight_line(
            center=geometry.transform_points(sheet_center, photo.to_photo),
            half_length=size * (width / 2 + rng.random()),
            size=size * height * sample_log_uniform(rng, 0.35, 1),
        )


def _sample_pixel(rng: Rng, weights: np.ndarray) -> np.ndarray:
    """Return (x, y) of a pixel, drawn with a probability proportional to its weight."""
    index = rng.choice(weights.size, p=weights.ravel() / weights.sum())
    return np.array(divmod(index, weights.shape[1])[::-1])


def _build_straight_line(
    center: np.ndarray, half_length: float, size: float, angle: float = 0
) -> Centerline:
    ends = center + np.outer((-half_length, half_length), (np.cos(angle), np.sin(angle)))
    return Centerline(ends, np.full(2, size))
