"""Convert a page's reflectance to 8-bit pixels, with shadows, blur, noise and compression.

`reflectance` is (rows, columns, RGB), with white paper at 1. `contrast` is the fraction of light
that the strokes absorb. `digit_height` and `stroke_width` are in pixels.

Each degradation is scaled to the strokes, so that the result stays legible. Illegible examples
would teach the networks to detect writing where there is none.
"""

import cv2
import numpy as np

from recognize.pipeline.training.synth import colours
from recognize.pipeline.training.synth.sampling import (
    Rng,
    generate_smooth_noise,
    sample_log_uniform,
)
from recognize.pipeline.values import Floats, ImageArray


def simulate_scan(
    rng: Rng, reflectance: Floats, digit_height: float, contrast: float
) -> ImageArray:
    """Return a noise-free RGB image, sometimes binarized like a fax."""
    if digit_height > 18 and rng.random() < 0.2 and reflectance.mean() > 0.8:
        threshold = 1 - contrast * rng.uniform(0.25, 0.5)
        is_white = reflectance @ colours.LUMA > threshold
        reflectance = np.dstack([is_white] * 3).astype(np.float32)
    white_level = rng.uniform(200, 262)
    return np.asarray(np.clip(reflectance * white_level, 0, 255), np.uint8)


def simulate_photo(
    rng: Rng, reflectance: Floats, digit_height: float, contrast: float, stroke_width: float
) -> ImageArray:
    """Return an RGB image as a phone's camera would record it."""
    shape = reflectance.shape[:2]
    illumination = _generate_illumination(rng, shape, contrast)
    channels = [illumination * gain for gain in colours.sample_tint(rng)]
    image: np.ndarray = reflectance * cv2.merge(channels)

    blur_sigma = sample_log_uniform(rng, 0.1, 0.75) * min(stroke_width, 0.095 * digit_height, 4)
    if blur_sigma > 0.35:
        vertical_sigma = blur_sigma * sample_log_uniform(rng, 0.7, 1.3)
        image = cv2.GaussianBlur(image, (0, 0), blur_sigma, sigmaY=vertical_sigma)
    if rng.random() < 0.2:  # unsharp masking, which leaves halos
        image += (image - cv2.GaussianBlur(image, (0, 0), 1 + blur_sigma)) * rng.uniform(0.5, 2)

    noise_sigma = contrast * sample_log_uniform(rng, 0.004, 0.065) / (1 + blur_sigma / 2)
    image += cv2.merge([rng.standard_normal(shape, np.float32) * noise_sigma] * 3)
    if rng.random() < 0.3:
        chroma_noise = [generate_smooth_noise(rng, shape, cell_width=5) for _ in range(3)]
        image += cv2.merge([channel * noise_sigma * 0.6 for channel in chroma_noise])

    # Faint writing gets a brighter exposure, so that it survives quantization.
    white_level = rng.uniform(min(max(90, 35 / contrast), 235), 258)
    paper_level = max(float(np.percentile(image[::4, ::4], 90)), 0.9)
    image *= white_level / paper_level
    pixels: np.ndarray = image.clip(0, 255).astype(np.uint8)

    if digit_height > 17 and blur_sigma < 1 and stroke_width > 1.5 and rng.random() < 0.25:
        scale = rng.uniform(10, 17) / digit_height  # a low-resolution image, enlarged again
        reduced_size = max(int(shape[1] * scale), 2), max(int(shape[0] * scale), 2)
        pixels = cv2.resize(pixels, reduced_size, interpolation=cv2.INTER_AREA)
        pixels = cv2.resize(pixels, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)
    if rng.random() < 0.55:
        quality = int(rng.integers(40 if contrast > 0.3 else 70, 92))
        _, jpeg = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])
        pixels = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
    return pixels


def _generate_illumination(rng: Rng, shape: tuple[int, ...], contrast: float) -> np.ndarray:
    """Return (rows, columns) gains near 1: uneven light, a cast shadow and the paper's grain."""
    variation = generate_smooth_noise(rng, shape, sample_log_uniform(rng, 80, 500))
    illumination: np.ndarray = np.exp(variation * rng.uniform(0, 0.15))
    if rng.random() < 0.15:
        shadow = generate_smooth_noise(rng, shape, sample_log_uniform(rng, 120, 600))
        sharpness = sample_log_uniform(rng, 3, 50)
        illumination *= 1 - (np.tanh(shadow * sharpness) + 1) * rng.uniform(0.06, 0.28)
    if rng.random() < 0.5:
        grain = generate_smooth_noise(rng, shape, sample_log_uniform(rng, 1.3, 8))
        illumination *= 1 + grain * (contrast * sample_log_uniform(rng, 0.008, 0.06))
    return illumination
