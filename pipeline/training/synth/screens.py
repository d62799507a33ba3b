"""Layouts of numbers shown by machines: displays, meters and captions on photos.

Each `compose_*` function is a `layouts.Layout`: `digit_height` is in pixels, and all other
lengths are in digit heights.
"""

from dataclasses import replace

import cv2
import numpy as np

from recognize.pipeline.training.synth import paper, text
from recognize.pipeline.training.synth.bank import Bank
from recognize.pipeline.training.synth.clutter import generate_texture
from recognize.pipeline.training.synth.sampling import (
    Rng,
    choose_uniform,
    choose_weighted,
    sample_log_uniform,
)
from recognize.pipeline.training.synth.segments import SegmentDisplay
from recognize.pipeline.training.synth.sheet import PRINT_LAYER, Sheet
from recognize.pipeline.training.synth.sprites import measure_width, move_sprites
from recognize.pipeline.training.synth.typeface import Typeface

_DISPLAY_UNITS = ("kWh", "V", "mA", "kg", "°C", "PM", "LITRES")


def compose_display(rng: Rng, bank: Bank, digit_height: float) -> Sheet:
    """Return an LCD or LED panel, often with a bezel and a unit."""
    display = SegmentDisplay(rng)
    digit_count = choose_uniform(rng, (1, 2, 3, 3, 4, 4, 5, 6, 7))
    row_count = choose_uniform(rng, (1, 1, 1, 2, 3))
    values = [_sample_display_value(rng, digit_count) for _ in range(row_count)]
    lit_rows = [display.render_token(value) for value in values]
    if row_count == 1 and "." in values[0] and rng.random() < 0.2:  # smaller decimals
        first_decimal, scale = values[0].index(".") + 1, rng.uniform(0.6, 0.85)
        decimals = lit_rows[0][first_decimal:]
        lit_rows[0][first_decimal:] = move_sprites(decimals, decimals[0].left, 1 - scale, scale)
    pitch = rng.uniform(1.08, 1.6)
    left, right, top, bottom = sample_log_uniform(rng, 0.06, 2.5) * rng.uniform(0.6, 1.4, 4)
    digits_right = left + max(sprites[-1].right for sprites in lit_rows) + display.thickness
    height = top + (row_count - 1) * pitch + 1 + bottom
    sheet = Sheet(rng, digits_right + right, height, digit_height)
    sheet.is_screen = True
    sheet.cropped = left < 0.8

    unlit_opacity = choose_uniform(rng, (0, rng.uniform(0, 0.4)))
    for index, (value, lit) in enumerate(zip(values, lit_rows, strict=True)):
        unlit = display.render_unlit(value)
        for sprites, opacity in (unlit, unlit_opacity), (lit, 1):
            x = left + display.thickness + min(sprite.left for sprite in sprites)
            y = top + index * pitch
            sheet.place_token(sprites, x, y, opacity=opacity, labelled=sprites is lit)
    if rng.random() < 0.5:
        unit = Typeface(rng, bank).render_token(choose_uniform(rng, _DISPLAY_UNITS))
        y = top + rng.uniform(0, 0.7)
        sheet.place_token(unit, digits_right + 0.15, y, scale=0.3, layer=PRINT_LAYER)
    if min(left, top) > 0.25 and rng.random() < 0.75:
        bezel = np.full_like(sheet.ink, int(rng.uniform(60, 255)))
        x, y = left * rng.uniform(0, 0.7), top * rng.uniform(0.2, 0.7)
        panel_width = digits_right + 0.7 * right - x
        panel_height = sheet.height - 0.4 * bottom - y
        bezel[sheet.get_window(x, y, panel_width, panel_height)] = 0
        sheet.darken_layer(bezel)
    return sheet


def _sample_display_value(rng: Rng, digit_count: int) -> str:
    digits = text.sample_digits(rng, digit_count)
    decimal_count = choose_uniform(rng, (1, 1, 2, 2, 3))
    separator = choose_weighted(rng, {"": 4, ".": 6, ":": 1 if decimal_count == 2 else 0, ",": 0.3})
    if decimal_count >= digit_count:
        separator = ""
    sign = "-" if rng.random() < 0.05 else ""
    return sign + digits[:-decimal_count] + separator + digits[-decimal_count:]


def compose_meter(rng: Rng, bank: Bank, digit_height: float) -> Sheet:
    """Return the digit wheels of a mechanical meter, each in its own frame."""
    typeface = Typeface(rng, bank)
    digit_count = choose_uniform(rng, (1, 1, 4, 5, 5, 6, 8))
    pitch = rng.uniform(0.95, 1.6)
    left, top = sample_log_uniform(rng, 0.05, 1.5) * rng.uniform(0.7, 1.3, 2)
    wheel_height = rng.uniform(1.2, 1.7)
    border_width = rng.uniform(0.04, 0.25)
    sheet = Sheet(rng, 2 * left + digit_count * pitch, 2 * top + wheel_height, digit_height)
    sheet.is_screen = True
    sheet.cropped = left < 0.8

    sprites = []
    for index, digit in enumerate(text.sample_digits(rng, digit_count)):
        (sprite,) = typeface.render_token(digit)
        x = (index + 0.5) * pitch - measure_width([sprite]) / 2
        sprites.append(replace(sprite, left=x, top=sprite.top + rng.normal(0, 0.05)))
    sheet.place_token(sprites, left + sprites[0].left, top + (wheel_height - 1) / 2)
    frames = [
        paper.make_rectangle(left + index * pitch, top, pitch, wheel_height)
        for index in range(digit_count)
    ]
    sheet.draw_paths(frames, border_width, opacity=sample_log_uniform(rng, 0.15, 1))
    if rng.random() < 0.5:
        sheet.negative[sheet.get_window(left, top, digit_count * pitch, wheel_height)] = 255
    return sheet


def compose_caption(rng: Rng, bank: Bank, digit_height: float) -> Sheet:
    """Return two outlined numbers over a texture, like a camera's timestamp."""
    typeface = Typeface(rng, bank)
    first, second = (typeface.render_token(text.sample_number(rng)) for _ in range(2))
    text_width = measure_width(first) + typeface.space_width + measure_width(second)
    width = text_width + sample_log_uniform(rng, 1.5, 6)
    sheet = Sheet(rng, width, sample_log_uniform(rng, 2, 5), digit_height)
    sheet.is_screen = True
    first_right = sheet.place_token(first, x=0.7, y=0.5)
    sheet.place_token(second, x=first_right + typeface.space_width, y=0.5)
    outline_width = int(digit_height / 14) + 1
    outline = cv2.dilate(sheet.ink, np.ones((3, 3), np.uint8), iterations=outline_width)
    feature_size = digit_height * sample_log_uniform(rng, 1, 5)
    texture = generate_texture(rng, sheet.ink.shape, feature_size) * rng.uniform(0.3, 0.8)
    sheet.darken_layer(cv2.subtract(texture.astype(np.uint8), outline))
    return sheet
