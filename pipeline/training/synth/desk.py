"""Procedural backgrounds: the surface around a photographed sheet.

Each texture function takes a (rows, columns) `shape` and a `grain_size` in pixels, and returns
log-brightness variations of that shape.
"""

import cv2
import numpy as np

from recognize.pipeline.training.synth import colours
from recognize.pipeline.training.synth.exposure import simulate_photo
from recognize.pipeline.training.synth.sampling import (
    Rng,
    choose_uniform,
    choose_weighted,
    generate_smooth_noise,
    sample_log_uniform,
)
from recognize.pipeline.values import Floats, ImageArray


def generate_scene(rng: Rng, shape: tuple[int, ...]) -> ImageArray:
    """Return a (rows, columns, RGB) photo of a background alone, as a negative example."""
    brightness = generate_desk(rng, shape, digit_height=sample_log_uniform(rng, 10, 40))
    reflectance = (cv2.merge([brightness] * 3) * colours.sample_tint(rng)).astype(np.float32)
    contrast = sample_log_uniform(rng, 0.2, 0.7)
    return simulate_photo(rng, reflectance, digit_height=20, contrast=contrast, stroke_width=2)


def generate_desk(rng: Rng, shape: tuple[int, ...], digit_height: float) -> Floats:
    """Return (rows, columns) brightness relative to paper. Details scale with `digit_height`."""
    grain_size = max(sample_log_uniform(rng, 0.04, 1) * min(digit_height, 40), 1.1)
    weights = {_generate_carpet: 3, _generate_wood: 3, _generate_objects: 3, _generate_plain: 1.5}
    generate_surface = choose_weighted(rng, weights)
    texture = generate_surface(rng, shape, grain_size)
    if rng.random() < 0.3:
        objects = _generate_objects(rng, shape, grain_size=sample_log_uniform(rng, 15, 80))
        texture += objects * rng.uniform(0.5, 3)
    brightness = sample_log_uniform(rng, 0.06, 1) if rng.random() < 0.85 else rng.uniform(1, 1.6)
    contrast = sample_log_uniform(rng, 0.03, 0.5)
    return np.asarray(np.exp(texture * contrast) * brightness, np.float32)


def _generate_plain(rng: Rng, shape: tuple[int, ...], grain_size: float) -> Floats:
    return np.zeros(shape, np.float32)


def _generate_carpet(rng: Rng, shape: tuple[int, ...], grain_size: float) -> Floats:
    fine = generate_smooth_noise(rng, shape, grain_size)
    coarse = generate_smooth_noise(rng, shape, grain_size * 3.3)
    texture = fine + coarse * rng.random()
    if rng.random() < 0.35:  # the zero crossings form fibres, which resemble writing
        return np.asarray(choose_uniform(rng, (-3, 3)) * np.exp(-((texture * 3) ** 2)))
    return texture


def _generate_wood(rng: Rng, shape: tuple[int, ...], grain_size: float) -> Floats:
    """Return elongated noise at a random angle."""
    rows, columns = shape[:2]
    side = int(np.linalg.norm(shape)) + 2  # a square that covers the image at any angle
    elongation = sample_log_uniform(rng, 3, 40)
    streaks = sum(
        generate_smooth_noise(rng, (side, side), cell_width=size * elongation, cell_height=size)
        for size in (grain_size / 2 + 1, grain_size * 2)
    )
    degrees = choose_uniform(rng, (0, 90, rng.uniform(0, 180))) + rng.normal(0, 3)
    matrix: np.ndarray = cv2.getRotationMatrix2D((side / 2, side / 2), degrees, scale=1)
    matrix[:, 2] -= (side - columns) / 2, (side - rows) / 2
    return np.asarray(cv2.warpAffine(np.asarray(streaks), matrix, (columns, rows)), np.float32)


def _generate_objects(rng: Rng, shape: tuple[int, ...], grain_size: float) -> Floats:
    """Return overlapping shapes of all sizes: the "dead leaves" model of natural images."""
    count = int(min(shape[0] * shape[1] / grain_size**2 / 6 + 3, 500))
    major_radii = np.sort(grain_size / rng.uniform(0.01, 1, count) ** 0.6)[::-1]  # largest first
    centers = rng.random((count, 2)) * shape[::-1]
    minor_radii = major_radii * rng.uniform(0.05, 1, count)
    ellipses = np.c_[centers, major_radii, minor_radii].astype(int).tolist()
    levels_and_angles = rng.integers(0, 256, (count, 2)).tolist()
    image = np.full(shape, 128, np.uint8)
    for (x, y, major, minor), (level, degrees) in zip(ellipses, levels_and_angles, strict=True):
        vertex_step = 90 if level % 2 else 24  # degrees: a rhombus, or nearly an ellipse
        vertices = cv2.ellipse2Poly((x, y), (major, minor), degrees, 0, 360, vertex_step)
        cv2.fillConvexPoly(image, np.asarray(vertices), (level,), cv2.LINE_AA)
    return np.asarray((image.astype(np.float32) - 128) / 60)
