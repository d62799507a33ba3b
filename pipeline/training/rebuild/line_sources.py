"""Endless streams of labelled crops, from generated pages and from real scanned lines."""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from recognize.pipeline import geometry
from recognize.pipeline.localize.centerlines import Centerline, fit_centerline
from recognize.pipeline.localize.contrast import ContrastImage, ImagePyramid, normalize_contrast
from recognize.pipeline.localize.line_crops import (
    CROP_HEIGHT,
    build_sampling_grid,
    crop_line,
    sample_image,
)
from recognize.pipeline.localize.line_recognizer import FRAME_WIDTH, ORIENTATIONS
from recognize.pipeline.training.data import distort
from recognize.pipeline.training.data.distort import distort_image
from recognize.pipeline.training.data.scanned import estimate_center_and_height
from recognize.pipeline.training.rebuild import hard_negatives
from recognize.pipeline.training.rebuild.line_labels import label_synthetic_crop
from recognize.pipeline.training.rebuild.line_targets import UNKNOWN, LabelledCrop, transliterate
from recognize.pipeline.training.synth import colours
from recognize.pipeline.training.synth.bank import Bank
from recognize.pipeline.training.synth.camera import Photo, photograph_sheet
from recognize.pipeline.training.synth.layouts import compose_sheet
from recognize.pipeline.training.synth.sampling import (
    Rng,
    choose_weighted,
    generate_smooth_noise,
    sample_log_uniform,
)
from recognize.pipeline.training.synth.sheet import Row, Sheet
from recognize.pipeline.values import GreyImage

# The detector's errors: standard deviations of the vertical offset, in digit heights, and of the
# logarithm of the size; each pair with its weight.
_DETECTOR_ERRORS = {(0.06, 0.09): 12, (0.08, 0.18): 6, (0.17, 0.35): 2}


def generate_synthetic_crops(rng: Rng, bank: Bank) -> Iterator[LabelledCrop]:
    """Yield the legible rows of generated pages, and crops of them that hold no writing."""
    while True:
        sheet = compose_sheet(rng, bank, sample_log_uniform(rng, 19, 30))
        size = choose_weighted(
            rng,
            {
                sheet.digit_height: 6,
                sample_log_uniform(rng, 10, 19): 2.4,
                sample_log_uniform(rng, 8, 10): 0.3,
            },
        )
        if sheet.ink.size < 30_000 and rng.random() < 0.25:
            size *= 2
        photo = photograph_sheet(sheet, rng.normal(0, 0.025), size / sheet.digit_height)
        pyramid = ImagePyramid(photo.image)
        for row in sheet.group_rows():
            if any(photo.characters[index].truncated for index in row.character_indices):
                continue
            centerline = _add_detector_error(rng, _fit_true_centerline(sheet, photo, row))
            if rng.random() < 0.2:
                centerline = _extend_over_blank_paper(rng, centerline, photo)
            crop = label_synthetic_crop(sheet, photo, row, crop_line(pyramid, centerline))
            if _is_legible(crop):
                yield _sample_orientation(rng, crop)
        yield from hard_negatives.generate_page_negatives(rng, sheet, photo, pyramid, size)
        if rng.random() < 0.12:
            yield from hard_negatives.generate_texture_negatives(rng)


def generate_scanned_crops(rng: Rng, bank: Bank) -> Iterator[LabelledCrop]:
    """Yield real lines, distorted and tinted anew each time."""
    while True:
        line = bank.sample_line(rng)
        image = line.load_image()
        middle, size = estimate_center_and_height(image, line.text)
        ends = np.array([[0, middle], [image.shape[1], middle]])
        if size > 14 and rng.random() < 0.2:
            image = _reduce_resolution(rng, image, rng.uniform(10, min(size, 18)) / size)
        image, to_copy = distort_image(image, size, rng, 0)
        sizes = np.full(2, float(distort.OUTPUT_DIGIT_HEIGHT))
        centerline = Centerline(geometry.transform_points(ends, to_copy), sizes)
        grid = build_sampling_grid(_add_detector_error(rng, centerline))[:, 4:-4]
        antialiased = np.asarray(cv2.GaussianBlur(image, (3, 3), 0.6), np.uint8)
        pixels = _recolour(rng, sample_image(antialiased, grid))
        orientations = np.full(grid.shape[1] // FRAME_WIDTH, ORIENTATIONS.index("upright"))
        crop = LabelledCrop(pixels, transliterate(line.text), {"orientations": orientations})
        yield _sample_orientation(rng, crop)


def _reduce_resolution(rng: Rng, image: GreyImage, scale: float) -> GreyImage:
    """Return `image` at its own size, as a JPEG of `scale` times that size would show it."""
    size = [max(round(side * scale), 2) for side in image.shape[::-1]]
    small = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(55, 95))])[1]
    decoded = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE))
    return np.asarray(cv2.resize(decoded, image.shape[::-1]), np.uint8)


def _recolour(rng: Rng, pixels: GreyImage) -> ContrastImage:
    """Give a grey crop another ink, paper and noise, and at times the lines of ruled paper."""
    light = pixels.astype(np.float32)
    if rng.random() < 0.2:
        light[rng.integers(19, 28)] *= rng.uniform(0.45, 0.9)
    if rng.random() < 0.06:  # squared paper
        pitch, transmission = int(rng.integers(12, 32)), rng.uniform(0.7, 0.92)
        light[rng.integers(pitch) :: pitch] *= transmission
        light[:, rng.integers(pitch) :: pitch] *= transmission
    paper = light.max()
    ink_colour = colours.sample_ink_absorption(rng)[:, 0] if rng.random() < 0.6 else np.ones(3)
    noise = (
        rng.standard_normal(light.shape, np.float32)
        * sample_log_uniform(rng, 0.002, 0.04)
        * np.ptp(light)
    )
    absorbed = (paper - light + noise)[..., None] * ink_colour * sample_log_uniform(rng, 0.35, 1.3)
    coloured = np.clip((paper - absorbed) * colours.sample_tint(rng), 0, 255)
    return normalize_contrast(coloured.astype(np.uint8))


def _fit_true_centerline(sheet: Sheet, photo: Photo, row: Row) -> Centerline:
    knots = np.arange(len(row.centerline))
    positions = np.linspace(0, len(row.centerline) - 1, 6 * len(row.centerline))
    xs, ys, sizes = (np.interp(positions, knots, values) for values in row.centerline.T)
    first_index = row.character_indices[0]
    zoom = photo.characters[first_index].digit_height / sheet.characters[first_index].digit_height
    points = geometry.transform_points(np.c_[xs, ys], photo.to_photo)
    weights = np.abs(np.gradient(xs)) + 0.1
    centerline = fit_centerline(points[:, 0], points[:, 1], sizes * zoom, weights, slope=0)
    y, x = np.clip(points.mean(0)[::-1], 0, np.subtract(photo.ink.shape, 1)).astype(int)
    return replace(centerline, inverted=photo.inverted[y, x] > 127)


def _add_detector_error(rng: Rng, centerline: Centerline) -> Centerline:
    """The detector is never quite right about a line's middle, ends, size or polarity."""
    offset_sigma, size_sigma = choose_weighted(rng, _DETECTOR_ERRORS)
    offset = np.clip(rng.normal(0, offset_sigma), -0.4, 0.4)
    size_factor = np.exp(np.clip(rng.normal(0, size_sigma), -0.4, 0.6))
    point_count = len(centerline.points)
    phases = np.arange(point_count) * rng.uniform(0.1, 0.5) + rng.uniform(0, 6)
    wave = rng.normal(0, 0.04) * np.sin(phases)
    tilt = rng.normal(0, 0.12) * np.linspace(-0.5, 0.5, point_count) * min(centerline.length, 1.5)
    points = centerline.points + np.outer(offset + wave + tilt, (0, centerline.size))
    end_errors = rng.uniform(-0.2, 0.5, 2) * (-1, 1)
    points[[0, -1]] += np.outer(end_errors, centerline.direction * centerline.size)
    if (points[-1] - points[0]) @ centerline.direction < 1:  # the ends crossed
        points = centerline.points
    inverted = centerline.inverted != (rng.random() < 0.02)
    sizes = centerline.sizes * size_factor
    return replace(centerline, points=points, sizes=sizes, inverted=inverted)


def _extend_over_blank_paper(rng: Rng, centerline: Centerline, photo: Photo) -> Centerline:
    """In a field, a centerline continues past its writing, over whatever is printed there."""
    for end, direction in (0, -1), (-1, 1):
        step = direction * centerline.direction * centerline.size
        extension = centerline.points[end] + np.outer((1.2, rng.uniform(1.3, 3.5)), step)
        grid = build_sampling_grid(Centerline(extension, np.full(2, centerline.size)))
        if sample_image(photo.ink, grid[6:-6], fill=0).max() < hard_negatives.MIN_VISIBLE_INK:
            index = len(centerline.points) if direction > 0 else 0
            points = np.insert(centerline.points, index, extension[1], axis=0)
            sizes = np.insert(centerline.sizes, index, centerline.size)
            centerline = replace(centerline, points=points, sizes=sizes)
    return centerline


def _sample_orientation(rng: Rng, crop: LabelledCrop) -> LabelledCrop:
    """Return the crop, or at times a copy upside down or mirrored. Short texts are the hardest."""
    length = len(crop.text or "")
    weights = {"upright": 100, "upside down": 12 if length < 4 else 3, "mirrored": 5 * (length > 2)}
    orientation = choose_weighted(rng, weights)
    if orientation == "upright":
        return crop
    is_written = crop.targets["orientations"][::-1] != UNKNOWN
    targets = {
        "orientations": np.where(is_written, ORIENTATIONS.index(orientation), UNKNOWN),
        "allows_character": np.zeros(len(is_written)),
    }
    if orientation == "upside down":
        return LabelledCrop(crop.image[::-1, ::-1], None, targets)
    mirrored = crop.image[:, ::-1].astype(np.float32)
    blurred: np.ndarray = cv2.GaussianBlur(mirrored, (0, 0), sample_log_uniform(rng, 0.4, 1.4))
    blurred[..., 0] += generate_smooth_noise(rng, blurred.shape, 2) * sample_log_uniform(
        rng, 0.5, 6
    )
    image = (blurred * rng.uniform(0.5, 1.2)).clip(-127, 127).astype(np.int8)
    return LabelledCrop(image, "", targets)


def _is_legible(crop: LabelledCrop) -> bool:
    """Writing that nobody could read would teach the network to see digits where there are none."""
    if (crop.targets["ink"] == UNKNOWN).mean() > 0.5:
        return True
    ink, image = crop.targets["ink"].reshape(-1, CROP_HEIGHT).T, crop.image.astype(np.float32)
    is_stroke, is_paper = ink > 50, ink == 0
    if not is_stroke.any() or not is_paper.any():
        return False
    paper_samples = image[is_paper][::3]
    paper_colour = np.median(paper_samples, 0)
    stroke_contrast = np.abs(image[is_stroke].mean(0) - paper_colour).sum()
    paper_noise = np.median(np.abs(paper_samples[:, 0] - paper_colour[0]))
    return bool(stroke_contrast > max(13, 3 * paper_noise))
