"""Write tokens and lines on a sheet, with superscripts, fractions, decorations and real scans.

Lengths are in digit heights, and `y` is the top of the digits.
"""

import re
from dataclasses import dataclass, replace
from typing import Literal

import cv2
import numpy as np

from recognize.pipeline.training.synth import paper, text
from recognize.pipeline.training.synth.bank import Bank
from recognize.pipeline.training.synth.pen import Pen
from recognize.pipeline.training.synth.sampling import (
    Rng,
    choose_uniform,
    choose_weighted,
    sample_log_uniform,
)
from recognize.pipeline.training.synth.sheet import (
    PEN_LAYER,
    PRINT_LAYER,
    RULE_LAYER,
    STAMP_LAYER,
    Sheet,
)
from recognize.pipeline.training.synth.sprites import (
    SPRITE_DIGIT_HEIGHT,
    Sprite,
    WritingStyle,
    extract_sprite,
    measure_width,
    merge_sprites,
    move_sprites,
)
from recognize.pipeline.training.synth.strokes import interpolate_spline
from recognize.pipeline.training.synth.typeface import NonLatinTypeface, Typeface

_SQUARE = paper.make_rectangle(-1, -1, 2, 2)
_DIAMOND = 1.7 * np.array([[0, -1], [1, 0], [0, 1], [-1, 0], [0, -1]])
_TRIANGLE = np.array([[0, -2.6], [2, 1], [-2, 1], [0, -2.6]])
_ARROWHEAD = np.array([[0.9, -0.6], [0, 0], [0.9, 0.6]])
_FRACTIONS = {"½": "12", "¼": "14", "¾": "34"}  # numerator and denominator


def sample_style(
    rng: Rng, bank: Bank, print_probability: float, script_probability: float = 0.2
) -> WritingStyle:
    """Return a print font; failing that, a handwriting font; failing that, a Pen."""
    if rng.random() < print_probability:
        return Typeface(rng, bank)
    if rng.random() < script_probability:
        return Typeface(rng, bank, script=True)
    return Pen(rng, bank, hurried=rng.random() < 0.3)


def is_print(style: WritingStyle) -> bool:
    """Return whether `style` is a font that does not imitate handwriting."""
    return isinstance(style, Typeface) and not style.script


def typeset_token(rng: Rng, style: WritingStyle, token: str) -> list[Sprite]:
    """Render a token that may contain a fraction such as ½, a GROUP_SPACE or a superscript."""
    first_group, _, other_groups = token.partition(text.GROUP_SPACE)
    if other_groups:
        sprites = typeset_token(rng, style, first_group)
        left = sprites[-1].right + style.space_width * rng.uniform(0.6, 1.15)
        return [*sprites, *move_sprites(typeset_token(rng, style, other_groups), left)]
    token, _, superscript = token.partition(text.SUPERSCRIPT_MARKER)
    fraction = token.strip("0123456789")[:1]
    is_mixed_number = fraction in _FRACTIONS and token[0] != fraction
    if is_mixed_number and (not is_print(style) or rng.random() < 0.2):
        sprites = style.render_token(token.partition(fraction)[0])
        fraction_sprite = _render_fraction(rng, style, fraction)
        return [*sprites, *move_sprites([fraction_sprite], left=sprites[-1].right + 0.1)]
    if not is_print(style):  # only print fonts have glyphs for fractions
        for fraction in _FRACTIONS:
            token = token.replace(fraction, "")
    sprites = style.render_token(token)
    if re.fullmatch(r"\d*\.\d+", token) and rng.random() < 0.1:
        sprites = raise_points(rng, style, sprites, rise=rng.uniform(0.3, 0.7))
    if superscript:
        left = sprites[-1].right + rng.uniform(0.02, 0.2)
        top = rng.uniform(-0.3, 0.08)
        full_size = style.render_token(superscript)
        reduced = move_sprites(full_size, left, top, scale=rng.uniform(0.42, 0.68))
        sprites += [replace(sprite, superscript=True) for sprite in reduced]
    return sprites


def raise_points(rng: Rng, style: WritingStyle, sprites: list[Sprite], rise: float) -> list[Sprite]:
    """Move each point to `rise` digit heights above the baseline, as in 34·6."""
    center_y = 0.95 - rise + (0 if is_print(style) else rng.normal(0, 0.05))
    return [
        replace(sprite, top=center_y - len(sprite.ink) / SPRITE_DIGIT_HEIGHT / 2)
        if sprite.text == "."
        else sprite
        for sprite in sprites
    ]


def _render_fraction(rng: Rng, style: WritingStyle, fraction: str) -> Sprite:
    numerator, denominator = (style.render_token(digit) for digit in _FRACTIONS[fraction])
    scale = rng.uniform(0.5, 0.65)
    if rng.random() < 0.25:
        bar = move_sprites(style.render_token("-"), left=0, top=-0.05)
        numerator = move_sprites(numerator, left=0.08, top=0.4 - scale, scale=scale)
        denominator = move_sprites(denominator, left=0.05, top=0.62, scale=scale)
    else:
        bar = move_sprites(style.render_token("/"), left=0.2)
        numerator = move_sprites(numerator, left=0, top=-0.1, scale=scale)
        denominator = move_sprites(denominator, left=0.55, top=1.1 - scale, scale=scale)
    return merge_sprites(fraction, [*numerator, *bar, *denominator])


def sample_scan(rng: Rng, bank: Bank, kind: Literal["word", "number", "line"]) -> list[Sprite]:
    """Return real scanned handwriting, as a token of one sprite."""
    if kind == "word":
        path, transcription = choose_uniform(rng, bank.words)
        image = np.asarray(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE), np.uint8)
    else:
        line = bank.sample_line(rng, numeric=kind == "number")
        image, transcription = line.load_image(), line.text
    return [extract_sprite(image, transcription, stretch=sample_log_uniform(rng, 0.85, 1.25))]


@dataclass(frozen=True)
class _PlacedToken:
    """What a decoration needs to know of the token that it is drawn on."""

    left: float
    right: float
    top: float
    height: float
    layer: int
    stroke_width: float  # of the decoration
    first_character_index: int  # into Sheet.characters

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def center(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, self.top + self.height / 2


def write_token(
    sheet: Sheet, style: WritingStyle, sprites: list[Sprite], x: float, y: float, scale: float = 1
) -> float:
    """Place one token, sometimes with a decoration on or around it. Return its right edge."""
    rng = sheet.rng
    first_character_index = len(sheet.characters)
    layer = PRINT_LAYER if is_print(style) else PEN_LAYER
    right = sheet.place_token(sprites, x, y, scale, opacity=rng.uniform(0.75, 1), layer=layer)
    is_short = right - x < 2.6 * scale and sprites[0].text.isalnum()
    decoration_weights = {
        None: 92,
        _strike_out_token: 2.4,
        _circle_token: 5 if is_short else 0,
        _underline_token: 1.5,
        _highlight_token: 0.8,
        _frame_token: 2.5 if is_short else 0.5,
        _draw_connector: 5 if is_short else 2,
    }
    decorate = choose_weighted(rng, decoration_weights)
    stroke_width = scale * sample_log_uniform(rng, 0.04, 0.1)
    if decorate is not None:
        token = _PlacedToken(
            left=x,
            right=right,
            top=y,
            height=scale,
            layer=layer,
            stroke_width=stroke_width,
            first_character_index=first_character_index,
        )
        decorate(sheet, token)
    return right


def _strike_out_token(sheet: Sheet, token: _PlacedToken) -> None:
    """Cross the token out with lines or a zigzag, and record that in its ground truth."""
    rng = sheet.rng
    line_count = choose_uniform(rng, (1, 1, 1, 2, 2, 3))
    is_freehand = line_count > 1 or token.layer == PEN_LAYER
    jitter = rng.normal(0, 0.13, (line_count, 2)) * is_freehand
    end_ys = token.top + token.height * (0.52 + jitter)
    overshoot = token.height * rng.uniform(0, 0.3)
    left, right = token.left - overshoot, token.right + overshoot
    strokes = [sheet.make_line(left, left_y, right, right_y) for left_y, right_y in end_ys]
    if rng.random() < 0.25:
        xs = np.linspace(token.left, token.right, int(token.width * 3) + 4)
        ys = token.top + token.height * np.resize((0.15, 0.85), len(xs))
        strokes = [interpolate_spline(np.c_[xs, ys])]
    stroke_width = token.stroke_width * rng.uniform(0.4, 1)
    sheet.draw_paths(strokes, stroke_width, opacity=rng.uniform(0.7, 1), layer=token.layer)
    for index in range(token.first_character_index, len(sheet.characters)):
        sheet.characters[index] = replace(sheet.characters[index], struck_out=True)


def _circle_token(sheet: Sheet, token: _PlacedToken) -> None:
    rng = sheet.rng
    y_radius = token.height * rng.uniform(0.75, 1.2)
    padding = token.height * rng.uniform(0.2, 0.5)
    x_radius = max(token.width / 2 + padding, y_radius * rng.uniform(0.8, 1))
    if token.layer == PRINT_LAYER:
        y_radius = x_radius
    circle = paper.make_circle(rng, jitter=0.04 if token.layer == PEN_LAYER else 0)
    path = circle * (x_radius, y_radius) + token.center
    sheet.draw_paths([path], token.stroke_width, opacity=0.9, layer=token.layer)


def _frame_token(sheet: Sheet, token: _PlacedToken) -> None:
    outline = choose_uniform(sheet.rng, (_SQUARE, _SQUARE, _SQUARE, _DIAMOND, _TRIANGLE))
    padding = token.height * sample_log_uniform(sheet.rng, 0.2, 1.2)
    half_size = np.array([token.width, token.height]) / 2 + padding
    path = outline * half_size + token.center
    sheet.draw_paths([path], token.stroke_width, opacity=0.9, layer=token.layer)


def _draw_connector(sheet: Sheet, token: _PlacedToken) -> None:
    """Draw a line or an arrow to one side of the token, as if it were a label in a diagram."""
    rng = sheet.rng
    start_x, direction = choose_uniform(rng, ((token.left, -1), (token.right, 1)))
    gap = rng.uniform(0, 0.4)
    steps = np.array([[gap, 0], *rng.normal((1, 0), 0.5, (2, 2))]) * (direction, 1)
    start_y = token.top + token.height * rng.uniform(0.3, 1.2)
    connector = steps.cumsum(0) * token.height + (start_x, start_y)
    arrowhead = connector[0] + _ARROWHEAD * (direction, 1) * token.height * rng.uniform(0.3, 0.9)
    paths = choose_uniform(rng, ([connector], [connector, arrowhead]))
    sheet.draw_paths(paths, token.stroke_width, opacity=0.9, layer=token.layer)


def _underline_token(sheet: Sheet, token: _PlacedToken) -> None:
    offset = sheet.rng.uniform(1, 1.25)
    line_count = choose_uniform(sheet.rng, (1, 1, 2))
    ys = token.top + token.height * (offset + 0.18 * np.arange(line_count))
    paths = [sheet.make_line(token.left - 0.2, y, token.right + 0.2, y, jitter=0.03) for y in ys]
    sheet.draw_paths(paths, token.stroke_width, opacity=0.9, layer=token.layer)


def _highlight_token(sheet: Sheet, token: _PlacedToken) -> None:
    rng = sheet.rng
    left, top = token.left + rng.normal(0, 0.6), token.top - 0.2 * token.height
    window = sheet.get_window(left, top, token.width, 1.4 * token.height)
    darkness = rng.uniform(60, 130)
    layer = choose_uniform(rng, (STAMP_LAYER, STAMP_LAYER, RULE_LAYER))
    sheet.layers[layer][window] = darkness


def write_line(
    sheet: Sheet,
    bank: Bank,
    style: WritingStyle,
    x: float,
    y: float,
    number_fraction: float,
    scale: float = 1,
    right: float | None = None,
) -> float:
    """Write random tokens from `x` up to `right`, which defaults to the sheet's edge.

    About `number_fraction` of them are numbers. Return the x at which the next one would start.
    """
    rng = sheet.rng
    handwritten = not is_print(style)
    baseline_slope = rng.normal(0, 0.015) * handwritten
    non_latin = NonLatinTypeface(rng, bank) if bank.non_latin and rng.random() < 0.1 else None
    for token in text.sample_sentence(rng, bank, number_fraction):
        if non_latin and token.isalpha():
            sprites = non_latin.render_random_word()
        elif bank.words and isinstance(style, Pen) and token.isalpha() and rng.random() < 0.15:
            sprites = sample_scan(rng, bank, "word")
        else:
            sprites = typeset_token(rng, style, token)
        if x + measure_width(sprites) * scale > (right or sheet.width):
            break
        token_y = y + rng.normal(0, 0.04) * handwritten
        token_right = write_token(sheet, style, sprites, x, token_y, scale)
        space_width = style.space_width * (rng.uniform(0.85, 1.35) if handwritten else 1)
        if rng.random() < 0.12:
            space_width += rng.uniform(0.5, 3)
        y += baseline_slope * (token_right - x)
        x = token_right + space_width * scale
    return x
