"""Text rendered from font files: print, and fonts that imitate handwriting."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from recognize.pipeline.training.synth import fonts
from recognize.pipeline.training.synth.bank import Bank
from recognize.pipeline.training.synth.sampling import (
    Rng,
    choose_uniform,
    choose_weighted,
    generate_smooth_noise,
    sample_log_uniform,
)
from recognize.pipeline.training.synth.sprites import (
    SPRITE_DIGIT_HEIGHT,
    Sprite,
    rasterize_strokes,
    shear_sprite,
)
from recognize.pipeline.training.synth.strokes import STROKE_TEMPLATES, get_stroke_variants
from recognize.pipeline.values import GreyImage

# Glyphs that may be drawn for a character without changing its label. Repeats weight the choice.
_GLYPH_VARIANTS = {"-": "---\u2212\u2013", "'": "'\u2019", "e": "eeeeeeeeé", "a": "aaaaaaaaaä"}
_DEFECT_WEIGHTS = {None: 9, "dotted": 1, "streaked": 1, "flaked": 1}
_WARP_PADDING = 4  # pixels added to each side of a warped glyph


class Typeface:
    """A WritingStyle that uses one font, with random width, slant, weight and printing defects.

    A `script` typeface imitates handwriting. Without a `path`, the font is sampled from `bank`.
    """

    def __init__(self, rng: Rng, bank: Bank, script: bool = False, path: Path | None = None):
        self.rng, self.script = rng, script
        families = bank.script_fonts if script else bank.print_fonts
        self.path = path or choose_uniform(rng, choose_uniform(rng, families))
        self.stretch = sample_log_uniform(rng, 0.55, 1.35) if rng.random() < 0.5 else 1.0
        self.slant = rng.uniform(-0.2, 0.35) if script else choose_weighted(rng, {0.0: 14, 0.22: 1})
        tracking_range = choose_weighted(rng, {(0, 0): 7, (-0.07, 0.16): 3, (0, 0.4): 0.4})
        self.tracking = rng.uniform(*tracking_range)  # extra letter spacing, in digit heights
        # 1 thickens the strokes, and -1 thins them.
        self.weight = choose_weighted(rng, {0: 5, 1: 1.7, -1: 4 if script else 2})
        self.defect = None if script else choose_weighted(rng, _DEFECT_WEIGHTS)
        self.slashed_zeros = not script and rng.random() < 0.06
        self.single_stroke_ones = rng.random() < 0.06
        advance = max(fonts.render_glyph(self.path, " ").advance / SPRITE_DIGIT_HEIGHT, 0.35)
        self.space_width = (advance + 0.08 + 2 * self.tracking) * self.stretch + 0.15 * script
        self.space_width *= rng.uniform(0.7, 1.05)

    def render_token(self, token: str) -> list[Sprite]:
        """Return one sprite for each character, spaced by the font's advance widths."""
        sprites, x = [], 0.0
        for character in token:
            sprite, advance = self._render_character(character)
            sprite = replace(sprite, left=x + sprite.left)
            sprites.append(shear_sprite(sprite, self.slant, self.stretch))
            x += advance + self.tracking
        return sprites

    def _render_character(self, character: str) -> tuple[Sprite, float]:
        """Return the sprite and its advance width in digit heights."""
        rng = self.rng
        variant = choose_uniform(rng, _GLYPH_VARIANTS.get(character, character))
        if not fonts.has_glyph(self.path, variant):
            variant = character
        path = self.path if fonts.has_glyph(self.path, variant) else fonts.list_bundled_fonts()[0]
        if path is not self.path and self.script and character in STROKE_TEMPLATES:
            strokes = choose_uniform(rng, get_stroke_variants(character))
            sprite = rasterize_strokes(character, strokes, stroke_width=0.09)
            return replace(sprite, left=0.08), sprite.right - sprite.left + 0.16

        ink, left, top, pixel_advance = fonts.render_glyph(path, variant)
        advance = pixel_advance / SPRITE_DIGIT_HEIGHT
        if character == "1" and self.single_stroke_ones:
            stroke = rng.normal(np.array([[0.05, 0], [0, 1]]), 0.04)
            sprite = rasterize_strokes("1", [stroke], sample_log_uniform(rng, 0.03, 0.14))
            return replace(sprite, left=advance * 0.4), advance
        if character == "0" and self.slashed_zeros:
            rows, columns = ink.shape
            endpoints = (columns // 4, rows * 4 // 5), (columns * 3 // 4, rows // 5)
            ink = np.asarray(cv2.line(ink.copy(), *endpoints, (255,), 3, cv2.LINE_AA), np.uint8)
        if self.script:
            ink = self._warp_glyph(ink)
            left -= _WARP_PADDING
            top += round(rng.normal(0, 1.3)) - _WARP_PADDING
        ink = self._apply_defect(self._apply_weight(ink))
        sprite = Sprite(character, ink, left / SPRITE_DIGIT_HEIGHT, 1 + top / SPRITE_DIGIT_HEIGHT)
        return sprite, advance

    def _warp_glyph(self, ink: GreyImage) -> GreyImage:
        """Return a padded, elastically distorted copy, so that repeated letters differ."""
        shape = len(ink) + 2 * _WARP_PADDING, ink.shape[1] + 2 * _WARP_PADDING
        ys, xs = np.indices(shape, np.float32) - _WARP_PADDING
        map_x = xs + 1.7 * generate_smooth_noise(self.rng, shape, cell_width=24)
        map_y = ys + 1.7 * generate_smooth_noise(self.rng, shape, cell_width=24)
        return np.asarray(cv2.remap(ink, map_x, map_y, cv2.INTER_LINEAR), np.uint8)

    def _apply_weight(self, ink: GreyImage) -> GreyImage:
        """Thicken or thin the strokes: blur them, then amplify or suppress the blurred edge."""
        if not self.weight:
            return ink
        blurred = cv2.GaussianBlur(np.pad(ink, 1), (0, 0), 1.3)
        adjusted: np.ndarray
        if self.weight > 0:
            adjusted = blurred * 3.0
        else:
            peak = (float(blurred.max()) + 1) / 255
            adjusted = (blurred / peak / 255) ** 2.5 * 255
        return np.asarray(np.clip(adjusted, 0, 255), np.uint8)

    def _apply_defect(self, ink: GreyImage) -> GreyImage:
        ink = ink.copy()
        rows, columns = ink.shape
        if self.defect == "dotted":  # the gaps between a dot-matrix printer's pins
            ink[np.arange(rows) % 7 > 4] //= 4
        elif self.defect == "streaked":  # the dead elements of a thermal printer
            is_dead = np.repeat(self.rng.random(columns), 3)[:columns] < 0.25
            ink[:, is_dead] //= 5
        elif self.defect == "flaked":
            ink[generate_smooth_noise(self.rng, ink.shape, cell_width=4) > 0.6] //= 5
        return ink


class NonLatinTypeface:
    """Renders words of one random language that is not written in the Latin alphabet."""

    def __init__(self, rng: Rng, bank: Bank) -> None:
        families, self.words = choose_uniform(rng, bank.non_latin)
        script = rng.random() < 0.5
        path = choose_uniform(rng, choose_uniform(rng, families))
        self.typeface = Typeface(rng, bank, script=script, path=path)

    def render_random_word(self) -> list[Sprite]:
        """Return the sprites of one word, without the letters that the font lacks."""
        rng, path = self.typeface.rng, self.typeface.path
        word = self.words[int(sample_log_uniform(rng, 30, len(self.words)))]
        letters = [letter for letter in word if letter.isalpha() and fonts.has_glyph(path, letter)]
        word = "".join(letters) or "+"
        variants = word, word, word[:3] + ".", word.capitalize(), word.upper()
        return self.typeface.render_token(choose_uniform(rng, variants))
