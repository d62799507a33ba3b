"""Draw one glyph, or one of its feature sets, as a square RGB tile.

Each function takes a (side, side) glyph with values from 0 (background) to 1 (ink).
"""

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from recognize.features import gradients, profiles
from recognize.pipeline.output.drawing import palette
from recognize.pipeline.output.drawing.features import compute_cavity_labels
from recognize.pipeline.output.drawing.primitives import draw_label_map, quantize_to_uint8
from recognize.pipeline.values import Floats

TILE_SIDE = 70  # pixels
_PROFILE_DOT_RADIUS = 1.3  # pixels
_PROFILE_GLYPH_OPACITY = 0.15


def draw_glyph_tile(glyph: Floats) -> Image.Image:
    """Draw the glyph, dark on light."""
    return _resize_to_tile(255 - quantize_to_uint8(glyph))


def draw_cavity_tile(glyph: Floats) -> Image.Image:
    """Draw the glyph with each cavity filled in the colour of its type."""
    labels = compute_cavity_labels(glyph[None])[0]
    label_map = draw_label_map(labels, list(palette.CAVITY_COLOURS.values()))
    cavity_rgb = np.asarray(label_map.convert("RGB"))
    glyph_levels = 255 - quantize_to_uint8(glyph)
    return _resize_to_tile(np.where(labels[..., None], cavity_rgb, glyph_levels[..., None]))


def draw_profile_tile(glyph: Floats) -> Image.Image:
    """Draw a dot on the first ink pixel of each row or column, as scanned from each side."""
    image = draw_glyph_tile(_PROFILE_GLYPH_OPACITY * glyph)
    draw = ImageDraw.Draw(image)
    # All coordinates are fractions of the glyph's side. A depth of 1 means that there is no ink.
    pixel_centres = (np.arange(len(glyph)) + 0.5) / len(glyph)
    depths_by_side = profiles.compute_profiles(glyph[None])[0]
    for side, depths in zip(profiles.PROFILE_SIDES, depths_by_side, strict=True):
        ink_positions = depths if side in ("top", "left") else 1 - depths
        if side in ("top", "bottom"):
            points = np.column_stack([pixel_centres, ink_positions])
        else:
            points = np.column_stack([ink_positions, pixel_centres])
        for point in (TILE_SIDE * points[depths < 1]).tolist():
            draw.circle(point, _PROFILE_DOT_RADIUS, fill=palette.PROFILE_COLOURS[side])
    return image


def draw_gradient_tile(glyph: Floats) -> Image.Image:
    """Draw the glyph's gradient, with its direction as hue and its magnitude as saturation."""
    gradient_maps = gradients.compute_gradient_maps(glyph[None])[0]  # (directions, side, side)
    hues = [45 * direction for direction in range(len(gradient_maps))]  # degrees
    colours = np.array([ImageColor.getrgb(f"hsv({hue},100%,90%)") for hue in hues])
    # Mix subtractively, so that a pixel without gradient stays white.
    absorption = np.tensordot(gradient_maps, 1 - colours / 255, axes=(0, 0))
    max_magnitude = max(gradient_maps.sum(axis=0).max(), 1e-6)
    return _resize_to_tile(quantize_to_uint8(1 - absorption / max_magnitude))


def _resize_to_tile(pixels: np.ndarray) -> Image.Image:
    image = Image.fromarray(pixels).convert("RGB")
    return image.resize((TILE_SIDE, TILE_SIDE), Image.Resampling.BOX)
