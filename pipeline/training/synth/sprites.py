"""Sprites: the bitmaps of single characters, before they are placed on a sheet."""

from dataclasses import dataclass, replace
from typing import Protocol

import cv2
import numpy as np

from recognize.pipeline.training.data.scanned import estimate_center_and_height
from recognize.pipeline.training.synth import fonts
from recognize.pipeline.training.synth.strokes import Stroke
from recognize.pipeline.values import GreyImage

SPRITE_DIGIT_HEIGHT = fonts.DIGIT_HEIGHT  # pixels; the sheet rescales sprites from this size


@dataclass(frozen=True)
class Sprite:
    """A bitmap, positioned in digit heights from the token's start and the top of the digits."""

    text: str  # longer than one character for scanned writing, which is not segmented
    ink: GreyImage  # (rows, columns); 255 is full ink
    left: float
    top: float
    superscript: bool = False

    @property
    def right(self) -> float:
        return self.left + int(self.ink.shape[1]) / SPRITE_DIGIT_HEIGHT


class WritingStyle(Protocol):
    """Renders text in one consistent style: a Pen, a Typeface or a SegmentDisplay."""

    space_width: float  # between tokens, in digit heights

    def render_token(self, token: str) -> list[Sprite]:
        """Return one sprite for each character of `token`, from left to right."""
        ...


def rasterize_strokes(text: str, strokes: list[Stroke], stroke_width: float) -> Sprite:
    """Return a sprite labelled `text`. `strokes` and `stroke_width` are in digit heights."""
    thickness = max(round(stroke_width * SPRITE_DIGIT_HEIGHT) - 1, 1)
    points = np.vstack(strokes) * SPRITE_DIGIT_HEIGHT
    origin = points.min(0) - thickness / 2 - 1
    columns, rows = (points.max(0) - origin + thickness / 2 + 2).astype(int)
    ink = np.zeros((rows, columns), np.uint8)
    paths = []
    for stroke in strokes:
        # Repeat the last point, so that a stroke of one point is drawn as a dot.
        path = np.vstack([stroke, stroke[-1:]]) * SPRITE_DIGIT_HEIGHT - origin
        paths.append(np.rint(path * 8).astype(np.int32))  # fixed point, for shift=3
    cv2.polylines(ink, paths, False, (255,), thickness, cv2.LINE_AA, shift=3)
    left, top = origin / SPRITE_DIGIT_HEIGHT
    return Sprite(text, ink, left, top)


def shear_sprite(sprite: Sprite, slant: float, stretch: float) -> Sprite:
    """Scale the width by `stretch`, and shift x to the right by `slant` per unit of height."""
    height, width = sprite.ink.shape
    top_shift = slant * height
    matrix = np.array([[stretch, -slant, max(top_shift, 0)], [0, 1, 0]], float)
    new_width = int(width * stretch + abs(top_shift)) + 1
    ink = cv2.warpAffine(sprite.ink, matrix, (new_width, height))
    padding = max(top_shift, 0) / SPRITE_DIGIT_HEIGHT
    left = sprite.left * stretch + slant * (0.5 - sprite.top) - padding
    return replace(sprite, ink=np.asarray(ink, np.uint8), left=left)


def measure_width(sprites: list[Sprite]) -> float:
    """Return the width of a token in digit heights."""
    return max(sprite.right for sprite in sprites) - min(sprite.left for sprite in sprites)


def move_sprites(
    sprites: list[Sprite], left: float, top: float = 0, scale: float = 1
) -> list[Sprite]:
    """Return copies that are scaled by `scale`, start at `left` and are shifted down by `top`."""
    token_left = min(sprite.left for sprite in sprites)
    return [
        replace(
            sprite,
            ink=sprite.ink if scale == 1 else _resize_ink(sprite.ink, scale, scale),
            left=left + (sprite.left - token_left) * scale,
            top=top + sprite.top * scale,
        )
        for sprite in sprites
    ]


def merge_sprites(text: str, sprites: list[Sprite]) -> Sprite:
    """Return one sprite, labelled `text`, that holds the ink of all `sprites`."""
    left = min(sprite.left for sprite in sprites)
    top = min(sprite.top for sprite in sprites)
    placements = []
    for sprite in sprites:
        y = round((sprite.top - top) * SPRITE_DIGIT_HEIGHT)
        x = round((sprite.left - left) * SPRITE_DIGIT_HEIGHT)
        placements.append((sprite.ink, y, x))
    rows, columns = np.max([np.add(ink.shape, (y, x)) for ink, y, x in placements], axis=0)
    merged = np.zeros((rows, columns), np.uint8)
    for ink, y, x in placements:
        window = merged[y : y + ink.shape[0], x : x + ink.shape[1]]
        np.maximum(window, ink, out=window)
    return Sprite(text, merged, left, top)


def extract_sprite(image: GreyImage, text: str, stretch: float = 1) -> Sprite:
    """Return the ink of a dark-on-light scan of one word or line, without its background."""
    center_y, digit_height = estimate_center_and_height(image, text)
    background = cv2.blur(cv2.dilate(image, np.ones((9, 9), np.uint8)), (9, 9))
    darkness = cv2.subtract(background, image).astype(np.float32)

    # Fade out the rows that are far from the centre, which belong to neighbouring lines.
    center_distance = np.abs(np.arange(len(darkness)) - center_y) / digit_height
    darkness *= np.clip(4 * (1.05 - center_distance), 0, 1)[:, None]

    peak = max(float(np.percentile(darkness[:, ::2], 99)), 20)
    ink = np.clip((darkness / peak - 0.15) * 330, 0, 255).astype(np.uint8)
    x, _, width, _ = cv2.boundingRect((ink > 100).astype(np.uint8))
    scale = SPRITE_DIGIT_HEIGHT / digit_height
    resized = _resize_ink(ink[:, x : x + max(width, 1)], scale * stretch, scale)
    return Sprite(text, resized, left=0, top=0.5 - center_y / digit_height)


def _resize_ink(ink: GreyImage, x_scale: float, y_scale: float) -> GreyImage:
    size = max(round(ink.shape[1] * x_scale), 2), max(round(len(ink) * y_scale), 2)
    return np.asarray(cv2.resize(ink, size), np.uint8)
