"""Random colours for paper and inks, as RGB values from 0 to 1."""

import cv2
import numpy as np

from recognize.pipeline.training.synth.sampling import (
    Rng,
    choose_uniform,
    choose_weighted,
    sample_log_uniform,
)
from recognize.pipeline.values import Floats

LUMA = np.array([0.299, 0.587, 0.114], np.float32)  # the weights of R, G and B in luminance

# The fraction of red, green and blue light that each ink absorbs.
_BLACK, _BLUE, _VIOLET = (1, 1, 1), (1, 0.9, 0.45), (0.75, 1, 0.5)
_RED, _GREEN, _YELLOW = (0.25, 1, 0.95), (1, 0.5, 0.85), (0.05, 0.2, 1)
_PEN_INK_WEIGHTS = {_BLACK: 5, _BLUE: 4, _VIOLET: 0.7, _RED: 0.7, _GREEN: 0.3}
_PRINT_INK_WEIGHTS = {_BLACK: 7, _BLUE: 1.5, _RED: 1, _GREEN: 0.5}
_STAMP_INK_WEIGHTS = {_BLUE: 1, _VIOLET: 1, _RED: 2, _GREEN: 0.6, _YELLOW: 0.8}


def sample_ink_absorption(rng: Rng) -> Floats:
    """Return (RGB, 4 layers): the fraction of each primary that each layer of a Sheet absorbs."""
    pen_ink = choose_weighted(rng, _PEN_INK_WEIGHTS)
    print_ink = choose_weighted(rng, _PRINT_INK_WEIGHTS)
    stamp_ink = choose_weighted(rng, _STAMP_INK_WEIGHTS)
    rule_ink = choose_uniform(rng, (print_ink, print_ink, _BLUE, _BLACK))
    absorption = np.array([pen_ink, print_ink, rule_ink, stamp_ink], np.float32).T
    desaturation = rng.uniform(0, 0.6)
    absorption += (1 - absorption) * desaturation + rng.normal(0, 0.03, (3, 4))
    return absorption.clip(0, 1)


def sample_tint(rng: Rng) -> Floats:
    """Return RGB gains for the paper or its illumination. The largest of the three is 1."""
    sigma = choose_uniform(rng, (0.02, 0.06, 0.2))
    colour = np.exp(rng.normal(0, sigma, 3))
    return np.asarray(colour / colour.max(), np.float32)


def recolour_two_tone(rng: Rng, reflectance: Floats, glowing: bool) -> tuple[Floats, bool]:
    """Map a (rows, columns, RGB) image to two random colours, which may have equal luminance.

    Return the new image, and whether its ink is lighter than its background.
    """
    background = ink = np.zeros(3)
    while np.abs(background - ink).max() < 0.45:
        background, ink = rng.random((2, 3)) ** 0.8
    if rng.random() < 0.7:  # usually, the luminance differs too
        if glowing:
            background, ink = background * 0.25, ink / ink.max()
        else:
            background, ink = background * 0.6 + 0.4, ink * 0.25
    darkness = 1 - reflectance @ LUMA
    darkness /= max(float(darkness.max()), 0.1)
    image = background + darkness[..., None] * (ink - background)
    if glowing:
        halo_sigma = len(reflectance) * sample_log_uniform(rng, 0.01, 0.05) + 0.3
        halo = cv2.GaussianBlur(darkness, (0, 0), halo_sigma)
        halo_gain, core_gain = rng.uniform(0, 1.2), rng.random()
        image += halo[..., None] * ink * halo_gain + darkness[..., None] * core_gain
    ink_is_lighter = bool(glowing or (ink - background) @ LUMA > 0)
    return image.clip(0, 1).astype(np.float32), ink_is_lighter
