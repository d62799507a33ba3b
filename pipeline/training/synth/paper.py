"""Marks on a sheet besides writing: ruled lines, security patterns and dirt.

Lengths are in digit heights.
"""

import cv2
import numpy as np

from recognize.pipeline.training.synth.sampling import (
    Rng,
    choose_uniform,
    generate_smooth_noise,
    sample_log_uniform,
)
from recognize.pipeline.training.synth.sheet import PEN_LAYER, RULE_LAYER, Sheet


def make_rectangle(x: float, y: float, width: float, height: float) -> np.ndarray:
    """Return a closed (5, 2) path, clockwise from the top left corner."""
    return np.array([[x, y], [x + width, y], [x + width, y + height], [x, y + height], [x, y]])


def make_circle(rng: Rng, jitter: float = 0) -> np.ndarray:
    """Return a (40, 2) path of radius 1. With `jitter` it is oval and does not close exactly."""
    start_angle = rng.uniform(0, 6.3)
    sweep = 6.29 + rng.normal(0, 10 * jitter)
    angles = start_angle + np.linspace(0, sweep, 40)
    oval = rng.normal() * np.sin(2 * angles)
    spiral = rng.normal() * np.linspace(-1, 1, 40)
    radii = 1 + jitter * (oval + spiral)
    return np.asarray(np.c_[np.cos(angles), np.sin(angles)] * radii[:, None])


def draw_ruling(sheet: Sheet, offset: float, pitch: float, squared: bool) -> None:
    """Draw horizontal lines `pitch` apart, one at y = `offset`; if `squared`, vertical ones too."""
    rng = sheet.rng
    rise = rng.normal(0, 0.012) * sheet.width
    jitter = choose_uniform(rng, (0, 0, 0.02))
    ys = np.arange(offset % pitch, sheet.height, pitch)
    paths = [sheet.make_line(-1, y - rise / 2, sheet.width + 1, y + rise / 2, jitter) for y in ys]
    xs = np.arange(rng.uniform(0, pitch), sheet.width, pitch if squared else 30)
    if squared or rng.random() < 0.25:  # lined paper may have a margin line
        paths += [sheet.make_line(x, -1, x, sheet.height + 1, jitter) for x in xs]
    width = sample_log_uniform(rng, 0.015, 0.08)
    sheet.draw_paths(paths, width, opacity=sample_log_uniform(rng, 0.12, 0.9))


def draw_underline(sheet: Sheet, left: float, right: float, y: float) -> None:
    """Draw a solid, dashed or dotted line from `left` to `right`."""
    rng = sheet.rng
    if rng.random() < 0.35:
        period = rng.uniform(0.2, 0.7)
        dash_length = period * choose_uniform(rng, (0.05, 0.6))
        paths = [sheet.make_line(x, y, x + dash_length, y) for x in np.arange(left, right, period)]
    else:
        right_y = y + rng.normal(0, 0.06)
        paths = [sheet.make_line(left, y, right, right_y, jitter=choose_uniform(rng, (0, 0, 0.04)))]
    width = sample_log_uniform(rng, 0.025, 0.09)
    sheet.draw_paths(paths, width, opacity=rng.uniform(0.4, 1))


def add_security_pattern(sheet: Sheet) -> None:
    """Cover the sheet with the fine waves and hatching that cheques and ballots have."""
    rng = sheet.rng
    ys, xs = np.indices(sheet.ink.shape, np.float32)
    for _ in range(choose_uniform(rng, (1, 2, 2))):
        angle = rng.normal(0, choose_uniform(rng, (0.25, 1.5)))
        period = max(sample_log_uniform(rng, 0.08, 0.4) * sheet.digit_height, 2.5)  # pixels
        cell_width = sheet.digit_height * rng.uniform(1, 5)
        phase = generate_smooth_noise(rng, ys.shape, cell_width) * rng.uniform(0, 6)
        wave = np.cos((ys * np.cos(angle) + xs * np.sin(angle)) * 6.28 / period + phase)
        sharpness = choose_uniform(rng, (1, 2, 4))
        opacity = sample_log_uniform(rng, 0.08, 0.4)
        darkness = ((wave + 1) / 2) ** sharpness * 255 * opacity
        sheet.darken_layer(darkness.astype(np.uint8))


def shade_with_halftone(sheet: Sheet, top: float, height: float) -> None:
    """Fill a band across the sheet with a screen of dots, as a printer or a fax renders grey."""
    rng = sheet.rng
    band = sheet.layers[RULE_LAYER][sheet.get_window(0, top, sheet.width, height)]
    period = max(sheet.digit_height * rng.uniform(0.12, 0.36), 2.5)
    rows, columns = np.indices(band.shape) * (2 * np.pi / period)
    if rng.random() < 0.5:  # a screen at 45 degrees
        rows, columns = (rows + columns) / 2**0.5, (rows - columns) / 2**0.5
    dots = (3 * (np.cos(rows) + np.cos(columns) - rng.uniform(0.7, 1.6))).clip(0, 1)
    np.maximum(band, (dots * rng.uniform(120, 255)).astype(np.uint8), out=band)


def add_show_through(sheet: Sheet) -> None:
    """Add a faint, mirrored copy of the writing, as if it were on the reverse side."""
    rng = sheet.rng
    mirrored = sheet.layers[:RULE_LAYER].max(0)[:, ::-1]
    shifted = np.roll(mirrored, int(sheet.digit_height * rng.uniform(0.4, 1.5)), axis=0)
    blurred = cv2.GaussianBlur(shifted, (0, 0), sheet.digit_height * rng.uniform(0.03, 0.08))
    sheet.darken_layer(cv2.convertScaleAbs(blurred, alpha=rng.uniform(0.04, 0.25)), PEN_LAYER)


def add_specks(sheet: Sheet) -> None:
    """Add up to 40 dots of dirt, thinner and fainter than a decimal point."""
    rng = sheet.rng
    count = int(sample_log_uniform(rng, 1, 40))
    positions = rng.random((count, 1, 2)) * (sheet.width, sheet.height)
    paths = list(positions + rng.normal(0, 0.015, (count, 2, 2)))
    width = sample_log_uniform(rng, 0.012, 0.04)
    sheet.draw_paths(paths, width, opacity=rng.uniform(0.15, 0.7), layer=PEN_LAYER)
