"""The canvas that layouts write on. It records which character each pixel of ink belongs to."""

from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import cv2
import numpy as np

from recognize.pipeline.geometry import Box
from recognize.pipeline.training.synth.sampling import (
    Rng,
)
from recognize.pipeline.training.synth.sprites import SPRITE_DIGIT_HEIGHT, Sprite
from recognize.pipeline.training.synth.strokes import Stroke, interpolate_spline

# Indices into Sheet.layers. The camera gives each layer its own colour.
PEN_LAYER, PRINT_LAYER, RULE_LAYER, STAMP_LAYER = range(4)
MAX_TOKEN_GAP = 2.0  # digit heights; a wider gap between tokens ends a row


@dataclass(frozen=True)
class Character:
    """The ground truth for one sprite. Positions and lengths are in pixels."""

    text: str  # longer than one character for scanned writing
    token_index: int
    x: float  # the centre of its ink
    y: float  # the centre of its text line
    digit_height: float  # of the token that it belongs to
    box: Box
    truncated: bool  # by the edge of the sheet
    superscript: bool = False
    struck_out: bool = False


@dataclass(frozen=True, eq=False)
class Row:
    """Consecutive tokens at one vertical position: the ground truth for a text line."""

    character_indices: list[int]  # into Sheet.characters, from left to right
    centerline: np.ndarray  # (points, 3): x, y and the digit height there, in pixels


class _TokenExtent(NamedTuple):
    """The position of one token, in pixels. Tuples sort from left to right."""

    left: float
    right: float
    y: float
    digit_height: float
    character_indices: list[int]


class Sheet:
    """Layers of ink with their ground truth.

    `width`, `height` and the methods' coordinates are in digit heights. `digit_height` is that
    unit in pixels. Every array is (rows, columns), and `layers` stacks four of them.
    """

    def __init__(self, rng: Rng, width: float, height: float, digit_height: float) -> None:
        self.rng = rng
        self.width, self.height = width, height
        self.digit_height = digit_height
        shape = max(round(height * digit_height), 8), max(round(width * digit_height), 8)
        self.ink = np.zeros(shape, np.uint8)  # the labelled writing only, at full opacity
        self.layers = np.zeros((4, *shape), np.uint8)  # everything visible; 255 is darkest
        self.negative = np.zeros(shape, np.uint8)  # 255 where light and dark are inverted
        self.owner = np.zeros(shape, np.uint16)  # 1 + index into `characters`; 0 without ink
        self.characters: list[Character] = []
        self.token_count = 0
        self.empty_fields: list[tuple[float, float, float, float]] = []  # x, y, width, height
        self.cropped = False  # a crop of one number, with no page around it
        self.is_screen = False  # a display, which may glow and have any colours

    def get_window(self, x: float, y: float, width: float, height: float) -> tuple[slice, slice]:
        """Return the row and column slices that select a rectangle in the sheet's arrays."""
        edges = x, y, x + width, y + height
        left, top, right, bottom = (max(round(edge * self.digit_height), 0) for edge in edges)
        return np.s_[top:bottom, left:right]

    def place_token(
        self,
        sprites: list[Sprite],
        x: float,
        y: float,
        scale: float = 1,
        opacity: float = 1,
        layer: int = PEN_LAYER,
        labelled: bool = True,
    ) -> float:
        """Draw one token from `x`, with the top of its digits at `y`. Return its right edge.

        A token that is not `labelled`, such as a watermark, is visible but has no ground truth.
        """
        digit_height = self.digit_height * scale
        center_y = y * self.digit_height + digit_height / 2
        token_left = min(sprite.left for sprite in sprites)
        interpolation = cv2.INTER_AREA if digit_height < SPRITE_DIGIT_HEIGHT else cv2.INTER_LINEAR
        for sprite in sprites:
            left = round(x * self.digit_height + (sprite.left - token_left) * digit_height)
            top = round(y * self.digit_height + sprite.top * digit_height)
            rows, columns = (
                max(round(side * digit_height / SPRITE_DIGIT_HEIGHT), 1)
                for side in sprite.ink.shape
            )
            resized = cv2.resize(sprite.ink, (columns, rows), interpolation=interpolation)

            # Clip the sprite to the sheet, and skip it if almost nothing remains.
            window = np.s_[max(top, 0) : max(top + rows, 0), max(left, 0) : max(left + columns, 0)]
            rows, columns = self.ink[window].shape
            visible = resized[max(-top, 0) :, max(-left, 0) :][:rows, :columns]
            peak = int(visible.max(initial=0))
            if peak < 20:
                continue

            # Downscaling fades thin strokes: blend with a copy normalized to full opacity.
            ink = cv2.convertScaleAbs(visible, alpha=300 / peak)
            darkness = cv2.addWeighted(visible, 0.6 * opacity, ink, 0.34 * opacity, 0)
            np.maximum(self.layers[layer][window], darkness, out=self.layers[layer][window])
            if labelled:
                clipped = visible.size < resized.size
                truncated = clipped and bool(visible.sum() < 0.85 * resized.sum())
                self._record_character(sprite, ink, window, center_y, digit_height, truncated)
        self.token_count += 1
        return x + (max(sprite.right for sprite in sprites) - token_left) * scale

    def _record_character(
        self,
        sprite: Sprite,
        ink: np.ndarray,
        window: tuple[slice, slice],
        center_y: float,
        digit_height: float,
        truncated: bool,
    ) -> None:
        """Append a Character, and assign it the pixels of `window` where its `ink` is darkest."""
        x, y, width, height = cv2.boundingRect((ink > 90).view(np.uint8))
        left, top = x + window[1].start, y + window[0].start
        character = Character(
            text=sprite.text,
            token_index=self.token_count,
            x=left + width / 2,
            y=center_y,
            digit_height=digit_height,
            box=(left, top, width, height),
            truncated=truncated,
            superscript=sprite.superscript,
        )
        self.characters.append(character)
        self.owner[window][ink > np.maximum(self.ink[window], 25)] = len(self.characters)
        self.ink[window] = np.maximum(self.ink[window], ink)

    def draw_paths(
        self, paths: list[Stroke], width: float, opacity: float, layer: int = RULE_LAYER
    ) -> None:
        """Draw polylines of stroke width `width`. They have no ground truth."""
        pixel_width = width * self.digit_height
        thickness = max(round(pixel_width - 0.4), 1)
        # OpenCV takes fixed-point coordinates: shift=3 means eighths of a pixel.
        points = [np.rint(path * self.digit_height * 8).astype(np.int32) for path in paths]
        mask = np.zeros_like(self.ink)
        cv2.polylines(mask, points, False, (255,), thickness, cv2.LINE_AA, shift=3)
        coverage = min(pixel_width, 1) ** 0.5  # a line thinner than a pixel is drawn fainter
        self.darken_layer(cv2.convertScaleAbs(mask, alpha=opacity * coverage), layer)

    def darken_layer(self, darkness: np.ndarray, layer: int = RULE_LAYER) -> None:
        """Merge a (rows, columns) uint8 image into a layer, keeping the darker of each pixel."""
        np.maximum(self.layers[layer], darkness, out=self.layers[layer])

    def make_line(self, x0: float, y0: float, x1: float, y1: float, jitter: float = 0) -> Stroke:
        """Return a path between two points: straight, or freehand with a deviation of `jitter`."""
        if not jitter:
            return np.array([[x0, y0], [x1, y1]])
        knot_count = 3 + int(np.hypot(x1 - x0, y1 - y0) / 4)
        knots = np.linspace((x0, y0), (x1, y1), knot_count)
        return interpolate_spline(knots + self.rng.normal(0, jitter, knots.shape))

    def group_rows(self) -> list[Row]:
        """Group the tokens into text lines. Each joins the first row that it continues."""
        groups: list[list[_TokenExtent]] = []
        for token in sorted(self._measure_tokens()):
            for group in groups:
                if _continues_row(group[-1], token):
                    group.append(token)
                    break
            else:
                groups.append([token])
        return [_build_row(group) for group in groups]

    def _measure_tokens(self) -> list[_TokenExtent]:
        tokens = []
        for _, group in groupby(enumerate(self.characters), lambda item: item[1].token_index):
            indices, characters = zip(*group, strict=True)
            left = min(character.box[0] for character in characters)
            right = max(character.box[0] + character.box[2] for character in characters)
            first = characters[0]
            tokens.append(_TokenExtent(left, right, first.y, first.digit_height, list(indices)))
        return tokens


def _continues_row(previous: _TokenExtent, token: _TokenExtent) -> bool:
    min_height, max_height = sorted((previous.digit_height, token.digit_height))
    adjacent = -0.5 * min_height < token.left - previous.right < MAX_TOKEN_GAP * min_height
    aligned = abs(token.y - previous.y) < min_height / 2
    return adjacent and aligned and max_height < 1.7 * min_height


def _build_row(tokens: list[_TokenExtent]) -> Row:
    indices = [index for token in tokens for index in token.character_indices]
    points = [
        (x, token.y, token.digit_height) for token in tokens for x in (token.left, token.right)
    ]
    return Row(indices, np.array(points))
