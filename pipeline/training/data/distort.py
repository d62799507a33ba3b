"""Data augmentation: random geometric and photometric distortions of an image of writing."""

import cv2
import numpy as np

from recognize.pipeline import geometry
from recognize.pipeline.geometry import Transform
from recognize.pipeline.values import ImageArray

OUTPUT_DIGIT_HEIGHT = 32  # pixels; no stage uses a higher resolution
STRETCH_SIGMA = 0.14  # of the logarithm of the horizontal scale
SHEAR_SIGMA = 0.16  # of the horizontal shift per unit of height
ELASTIC_AMPLITUDE = 0.03  # digit heights


def distort_image(
    image: ImageArray, digit_height: float, rng: np.random.Generator, rotation_sigma: float = 0.025
) -> tuple[ImageArray, Transform]:
    """Return a distorted copy of `image`, and the transform from its pixels to the copy's.

    Digits are rescaled from `digit_height` to OUTPUT_DIGIT_HEIGHT pixels. `rotation_sigma` is in
    radians. The transform leaves out the small elastic displacement.
    """
    sigmas = STRETCH_SIGMA, SHEAR_SIGMA, rotation_sigma
    log_stretch, shear, angle = rng.normal(0, sigmas).clip(-0.35, 0.35)
    source_size = image.shape[1::-1]
    scaled_size = [max(round(side * OUTPUT_DIGIT_HEIGHT / digit_height), 1) for side in source_size]
    interpolation = cv2.INTER_AREA if digit_height > OUTPUT_DIGIT_HEIGHT else cv2.INTER_CUBIC
    scaled = cv2.resize(image, scaled_size, interpolation=interpolation)
    to_scaled = geometry.build_scaling(*np.divide(scaled_size, source_size))

    stretch_and_shear = np.array([[np.exp(log_stretch), shear, 0], [0, 1, 0], [0, 0, 1]])
    affine = geometry.build_rotation(angle) @ stretch_and_shear
    bounds = geometry.transform_boxes(np.array([[0, 0, *scaled_size]]), affine)
    left, top, columns, rows = bounds[0].tolist()
    affine = geometry.build_translation(-left, -top) @ affine

    grid = _sample_elastic_grid(rng, rows, columns)
    source_points = cv2.transform(grid, geometry.convert_to_opencv(np.linalg.inv(affine))[:2])
    warped = cv2.remap(
        scaled, source_points, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    return _vary_appearance(warped, rng), affine @ to_scaled


def _sample_elastic_grid(rng: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    """Return (rows, columns, xy): each pixel's coordinates plus a smooth random displacement."""
    wavelength = OUTPUT_DIGIT_HEIGHT * rng.uniform(0.3, 0.9)
    knot_shape = int(rows / wavelength) + 2, int(columns / wavelength) + 2, 2
    knots = rng.standard_normal(knot_shape, np.float32)
    grid: np.ndarray = cv2.resize(knots, (columns, rows), interpolation=cv2.INTER_CUBIC)
    grid *= OUTPUT_DIGIT_HEIGHT * ELASTIC_AMPLITUDE * rng.uniform(0.2, 1.4)
    grid[..., 0] += np.arange(columns)
    grid[..., 1] += np.arange(rows)[:, None]
    return grid


def _vary_appearance(image: np.ndarray, rng: np.random.Generator) -> ImageArray:
    """Randomly change the stroke width, the sharpness and the gamma."""
    width_choice, blend, blur_choice, gamma_choice = rng.random(4).tolist()
    if width_choice < 0.5:  # thicker or thinner, depending on the ink's polarity
        morphology = cv2.erode if width_choice < 0.25 else cv2.dilate
        filtered = morphology(image, np.ones((2, 2), np.uint8))
        image = cv2.addWeighted(image, 0.7 * blend, filtered, 1 - 0.7 * blend, 0)
    if blur_choice < 0.3:
        image = cv2.GaussianBlur(image, (0, 0), 0.4 + 3 * blur_choice)
    gamma = 2.5 ** (gamma_choice - 0.5)
    lookup_table = 255 * np.linspace(0, 1, 256) ** gamma
    return np.asarray(cv2.LUT(image, lookup_table.astype(np.uint8)), np.uint8)
