"""Handwriting, rendered from real writers' glyphs and from stroke templates."""

from dataclasses import replace

import cv2
import numpy as np

from recognize.pipeline.training.synth.bank import DIGIT_DATASET_WEIGHTS, Bank, GlyphSample
from recognize.pipeline.training.synth.sampling import (
    Rng,
    choose_uniform,
    choose_weighted,
    generate_smooth_noise,
    sample_log_uniform,
)
from recognize.pipeline.training.synth.segments import sample_segments
from recognize.pipeline.training.synth.sprites import (
    SPRITE_DIGIT_HEIGHT,
    Sprite,
    merge_sprites,
    rasterize_strokes,
    shear_sprite,
)
from recognize.pipeline.training.synth.strokes import (
    STROKE_TEMPLATES,
    Stroke,
    get_stroke_variants,
    interpolate_spline,
)

_BAND_COUNT = 14  # for kerning: horizontal bands, a quarter of a digit high, from y = -1


class Pen:
    """A WritingStyle that redraws one real writer's glyphs with a random pen, slant and spacing.

    A `hurried` style is more slanted, wider, tighter and less regular.
    Lengths are in digit heights.
    """

    def __init__(self, rng: Rng, bank: Bank, hurried: bool = False) -> None:
        self.rng, self.bank = rng, bank
        dataset = choose_weighted(rng, DIGIT_DATASET_WEIGHTS)
        self.writer = choose_uniform(rng, bank.digit_writers[dataset])
        self.uses_scanned_ink = rng.random() < 0.25  # instead of redrawing the glyphs' strokes
        # The probability that a digit comes from a stroke template instead of the writer.
        self.template_probability = choose_weighted(rng, {0.08: 8, 0.6: 4 if hurried else 2})
        if rng.random() < 0.9:
            self.stroke_width = sample_log_uniform(rng, 0.035, 0.14)
        else:  # a marker
            self.stroke_width = rng.uniform(0.13, 0.25)
        if hurried:
            self.slant = rng.normal(0.2, 0.19)
            self.stretch = sample_log_uniform(rng, 0.75, 1.9)
        else:
            self.slant = rng.normal(0.04, 0.14)
            self.stretch = sample_log_uniform(rng, 0.62, 1.35)
        self.vertical_jitter = rng.uniform(0.03, 0.14 if hurried else 0.1)
        self.warp_amplitude = sample_log_uniform(rng, 0.018, 0.045)
        self.x_height = rng.uniform(0.45, 0.75)
        gap_ranges = {
            (-0.1, 0.08): 6 if hurried else 1.5,
            (0.08, 0.3): 6,
            (0.3, 0.75): 1.9 - hurried,
        }
        self.gap = rng.uniform(*choose_weighted(rng, gap_ranges))  # between characters
        self.space_width = max(self.gap, 0.05) * 1.5 + rng.uniform(0.42, 0.95)
        self.cursive = self.gap < 0.25 and rng.random() < 0.4
        self.joins_zeros = rng.random() < (0.35 if hurried else 0.08)
        self.zero_height = 1.0  # of zeros after a token's first character
        if rng.random() < 0.12 + 0.2 * hurried:
            self.zero_height = rng.uniform(0.42 if hurried else 0.55, 0.9)
        self.tall_slashes = rng.random() < 0.55  # in dates, where they may be vertical
        self.has_dropouts = rng.random() < 0.1  # gaps in the strokes, as from a dry pen
        self.seven_segment = False  # some forms ask for digits shaped like a display's

    def render_token(self, token: str) -> list[Sprite]:
        """Return one sprite for each character, kerned and sometimes joined by ligatures."""
        sprites: list[Sprite] = []
        for index, character in enumerate(token):
            if character == "/" and self.tall_slashes and token.count("/") > 1:
                sprite = self._render_tall_slash()
            else:
                sprite = self._render_character(character, is_first=index == 0)
            if sprites:
                previous = token[index - 1]
                gap = self._sample_gap(previous, character)
                joined = self._should_join(previous, character)
                if joined:
                    gap = max(gap, self.rng.uniform(0, 0.2))
                sprite = replace(sprite, left=_compute_kerned_left(sprites[-2:], sprite, gap))
                if joined:
                    sprites[-1] = self._add_ligature(sprites[-1], sprite)
            sprites.append(sprite)
        return sprites

    def _sample_gap(self, first: str, second: str) -> float:
        """Return the gap between two characters. Next to punctuation it is always positive."""
        rng = self.rng
        gap = self.gap + rng.normal(0, 0.035 + 0.13 * abs(self.gap))
        if not second.isalnum() or first in ".,:-/'":
            gap = max(gap * rng.uniform(0.5, 1.2), sample_log_uniform(rng, 0.03, 0.32))
        return gap

    def _should_join(self, first: str, second: str) -> bool:
        pair = first + second
        if pair.isalpha():
            return self.cursive and second.islower() and self.rng.random() < 0.85
        if self.joins_zeros and pair.isdigit():
            return self.rng.random() < (0.85 if pair == "00" else 0.2)
        return False

    def _render_character(self, character: str, is_first: bool) -> Sprite:
        rng = self.rng
        top, height = self._sample_vertical_extent(character, is_first)
        sample = self._choose_glyph_sample(character)
        if sample is not None and self.uses_scanned_ink and sample.recorded_strokes is None:
            rows, columns = sample.image.shape
            scale = height * SPRITE_DIGIT_HEIGHT / max(rows, columns / 1.6)
            size = max(round(columns * scale), 2), max(round(rows * scale), 2)
            ink = np.asarray(cv2.resize(sample.image, size), np.uint8)
            sprite = Sprite(character, ink, left=0, top=top)
            return shear_sprite(sprite, slant=self.slant * 0.7, stretch=self.stretch)

        strokes = sample.strokes if sample else choose_uniform(rng, get_stroke_variants(character))
        if self.seven_segment and character.isdigit():
            strokes = list(sample_segments(rng, character) * (0.55, 1))
        if character.islower() and top > 0.2 and rng.random() < 0.06:
            accent = np.array([[0.3, -0.3], rng.normal((0.3, -0.3), 0.2)])
            strokes = [*strokes, accent]
        strokes = self._warp_strokes(strokes, self.warp_amplitude * (1 if sample else 1.5))
        strokes = [stroke * height + np.array([0, top]) for stroke in strokes]
        width_factor = rng.uniform(0.9, 2) if character in ".:÷" else 1
        return self._rasterize_strokes(character, strokes, width_factor)

    def _warp_strokes(self, strokes: list[Stroke], amplitude: float) -> list[Stroke]:
        """Apply a random sinusoidal displacement, then the style's stretch and slant."""
        rng = self.rng
        amplitudes = amplitude * rng.standard_normal((2, 2))
        frequencies = rng.normal(0, 3.5, (2, 2))
        phases = rng.uniform(0, 6.3, 2)
        rotation = rng.normal(0, 0.05)
        slant = self.slant + rng.normal(0, 0.05)
        stretch = self.stretch * rng.uniform(0.88, 1.14)
        matrix = np.array([[stretch, rotation], [-slant - rotation, 1]])
        warped = []
        for stroke in strokes:
            displacement = np.sin(stroke @ frequencies + phases) @ amplitudes
            warped.append((stroke + displacement) @ matrix)
        return warped

    def _render_tall_slash(self) -> Sprite:
        ys = np.linspace(self.rng.uniform(-0.55, -0.02), self.rng.uniform(1.12, 1.7), 3)
        slant = self.slant / 2 + self.rng.uniform(-0.02, 0.25)
        xs = slant * (1 - ys) + self.rng.normal(0, 0.015, 3)
        return self._rasterize_strokes("/", [interpolate_spline(np.c_[xs, ys])])

    def _sample_vertical_extent(self, character: str, is_first: bool) -> tuple[float, float]:
        """Return the character's top and height. A regular digit has 0 and 1."""
        top, bottom = 0.0, 1.0
        if character in "acemnorsuvwxzgpqy":
            top = 1 - self.x_height
        elif character in "ijt":
            top = 0.15
        elif character == "1" and self.rng.random() < (0.25 if is_first else 0.08):
            top, bottom = self.rng.uniform((-0.5, 1), (0, 1.45))
        elif character == "0" and not is_first:
            top = (1 - self.zero_height) * 0.8
            bottom = top + self.zero_height
        if character in "gjpqy":
            bottom = 1.4
        elif character in "7945" and self.rng.random() < 0.12:
            bottom = self.rng.uniform(1.1, 1.35)
        jitter = self.rng.normal(0, self.vertical_jitter * 0.75, 2)
        top_jitter, bottom_jitter = np.clip(jitter, -0.2, 0.2)
        return top + top_jitter, max(bottom - top + bottom_jitter - top_jitter, 0.35)

    def _choose_glyph_sample(self, character: str) -> GlyphSample | None:
        """Return a real glyph, or None if a stroke template is to be used."""
        rng = self.rng
        if character.isalpha():
            if character in STROKE_TEMPLATES and rng.random() < 0.15 + 0.4 * self.cursive:
                return None
            datasets = self.bank.letters.get(character)
            return choose_uniform(rng, choose_uniform(rng, datasets)) if datasets else None
        if not character.isdigit() or character not in self.writer or self.seven_segment:
            return None
        if rng.random() < self.template_probability + 0.15 * (character == "1"):
            return None
        return choose_uniform(rng, self.writer[character])

    def _rasterize_strokes(
        self, text: str, strokes: list[Stroke], width_factor: float = 1
    ) -> Sprite:
        stroke_width = self.stroke_width * width_factor * self.rng.uniform(0.9, 1.1)
        sprite = rasterize_strokes(text, strokes, stroke_width)
        if self.has_dropouts and text.isalnum():
            sprite.ink[generate_smooth_noise(self.rng, sprite.ink.shape, cell_width=5) > 1.15] = 0
        return sprite

    def _add_ligature(self, first: Sprite, second: Sprite) -> Sprite:
        """Return `first`, extended with a stroke that connects it to `second`."""
        from_top = first.text in "05o" or (first.text.isdigit() and self.rng.random() < 0.3)
        start = _find_nearest_ink(first, 0.7, 0.05 if from_top else 0.95)
        end = _find_nearest_ink(second, 0.35, 0.05 if second.text.isdigit() else 0.4)
        midpoint = (start + end) / 2 + [0, self.rng.uniform(-0.04, 0.12)]
        stroke = interpolate_spline(np.array([start, midpoint, end]))
        ligature = self._rasterize_strokes("", [stroke], width_factor=0.85)
        return merge_sprites(first.text, [first, ligature])


def _find_nearest_ink(sprite: Sprite, x_fraction: float, y_fraction: float) -> Stroke:
    """Return the (x, y) of the ink nearest to a point given in fractions of the sprite's box."""
    rows, columns = sprite.ink.shape
    ys, xs = np.nonzero(sprite.ink >= sprite.ink.max() // 2)
    nearest = np.hypot(xs - x_fraction * columns, ys - y_fraction * rows).argmin()
    x = sprite.left + xs[nearest] / SPRITE_DIGIT_HEIGHT
    y = sprite.top + ys[nearest] / SPRITE_DIGIT_HEIGHT
    return np.array([x, y])


def _compute_kerned_left(preceding: list[Sprite], sprite: Sprite, gap: float) -> float:
    """Return the `left` that keeps `gap` to the preceding ink. Slanted boxes may overlap."""
    left_profile = _compute_side_profile(sprite, side=-1)
    contact = max(
        (_compute_side_profile(other, side=1) + left_profile).max() for other in preceding
    )
    last = preceding[-1]
    max_overlap = min(0.4, 0.6 * (last.right - last.left), 0.8 * (sprite.right - sprite.left))
    return float(max(contact * 0.75 + last.right * 0.25, last.right - max_overlap) + gap)


def _compute_side_profile(sprite: Sprite, side: int) -> np.ndarray:
    """Return the extent of the ink in each horizontal band, or -inf where it has none.

    For `side` 1 that is the x of its right edge; for -1, its left inset, negated.
    """
    is_ink = sprite.ink[::4, ::-side] > 60  # every fourth row, scanned from that side
    insets = is_ink.argmax(1) / SPRITE_DIGIT_HEIGHT
    extents = sprite.right - insets if side > 0 else -insets
    band_positions = sprite.top * 4 + 4 + np.arange(len(is_ink)) * 16 / SPRITE_DIGIT_HEIGHT
    bands = np.clip(band_positions.astype(int), 0, _BAND_COUNT - 1)
    row_has_ink = is_ink.any(1)
    profile = np.full(_BAND_COUNT, -np.inf)
    np.maximum.at(profile, bands[row_has_ink], extents[row_has_ink])
    return profile
