"""Seven-segment digits, as on LCD and LED displays. The segments are named:

 aaa
f   b
 ggg
e   c
 ddd
"""

from dataclasses import replace

import cv2
import numpy as np

from recognize.pipeline.training.synth.sampling import (
    Rng,
    choose_uniform,
    sample_log_uniform,
)
from recognize.pipeline.training.synth.sprites import (
    SPRITE_DIGIT_HEIGHT,
    Sprite,
    rasterize_strokes,
    shear_sprite,
)

# The two (x, y) endpoints of each segment, in a unit square.
_SEGMENT_ENDPOINTS = {
    "a": ((0, 0), (1, 0)),
    "b": ((1, 0), (1, 0.5)),
    "c": ((1, 0.5), (1, 1)),
    "d": ((0, 1), (1, 1)),
    "e": ((0, 0.5), (0, 1)),
    "f": ((0, 0), (0, 0.5)),
    "g": ((0, 0.5), (1, 0.5)),
}
# The variants of each character. Repeats weight the choice.
_LIT_SEGMENTS = {
    "0": ["abcdef"],
    "1": ["bc"],
    "2": ["abdeg"],
    "3": ["abcdg"],
    "4": ["bcfg"],
    "5": ["acdfg"],
    "6": ["acdefg", "acdefg", "cdefg"],
    "7": ["abc", "abcf"],
    "8": ["abcdefg"],
    "9": ["abcdfg", "abcdfg", "abcfg"],
    "-": ["g"],
}
# The y coordinates of each stroke of a separator. Any other character is drawn as a point.
_SEPARATOR_YS = {":": [[0.3], [0.72]], ",": [[0.98, 1.12]]}


def sample_segments(rng: Rng, character: str) -> np.ndarray:
    """Return the lit segments of one variant as (segments, 2 endpoints, xy), in a unit square."""
    names = choose_uniform(rng, _LIT_SEGMENTS[character])
    return np.array([_SEGMENT_ENDPOINTS[name] for name in names], float)


class SegmentDisplay:
    """A seven-segment WritingStyle with random proportions. Lengths are in digit heights."""

    def __init__(self, rng: Rng) -> None:
        self.rng = rng
        self.digit_width = sample_log_uniform(rng, 0.3, 1.15)
        self.thickness = min(sample_log_uniform(rng, 0.06, 0.21), 0.42 * self.digit_width)
        self.segment_inset = rng.uniform(-0.03, 0.05)  # shortens each end of a segment
        gap = self.thickness + sample_log_uniform(rng, 0.06, 0.45) * (0.5 + self.digit_width)
        self.slant = choose_uniform(rng, (0, 0.08, 0.12, rng.uniform(-0.05, 0.5)))
        self.zero_width_points = rng.random() < 0.75  # a point lies in the gap between digits
        self.point_size = max(self.thickness * rng.uniform(0.9, 1.3), rng.uniform(0.09, 0.15))
        if self.zero_width_points:
            gap = max(gap, self.thickness + 0.8 * self.point_size)
        self.gap = gap
        self.space_width = self.digit_width + 2 * self.gap

    def render_token(self, token: str) -> list[Sprite]:
        """Return one sprite for each digit, minus sign and separator of `token`."""
        sprites, x = [], 0.0
        for character in token:
            if character in _LIT_SEGMENTS:
                sprite = self._render_segments(character)
                sprites.append(replace(sprite, left=x + sprite.left))
                x += self.digit_width + self.gap
                continue
            advance = 0 if character != ":" and self.zero_width_points else 1.6 * self.point_size
            center_x = x + (advance - self.gap) / 2
            stroke_ys = _SEPARATOR_YS.get(character, [[0.98]])
            strokes = [np.array([(center_x, y) for y in ys]) for ys in stroke_ys]
            sprites.append(rasterize_strokes(character, strokes, self.point_size))
            x += advance
        return [shear_sprite(sprite, self.slant, stretch=1) for sprite in sprites]

    def render_unlit(self, token: str) -> list[Sprite]:
        """Return every segment and point at the positions of `token`: unlit ones show faintly."""
        all_segments = "8." if self.zero_width_points else "8"
        cells = [all_segments if character.isdigit() else character for character in token]
        return self.render_token("".join(cells))

    def _render_segments(self, character: str) -> Sprite:
        """Draw each lit segment as a hexagon with pointed ends."""
        half_thickness = self.thickness / 2
        columns = int((self.digit_width + self.thickness) * SPRITE_DIGIT_HEIGHT) + 2
        ink = np.zeros((SPRITE_DIGIT_HEIGHT + 2, columns), np.uint8)
        size = self.digit_width, 1 - self.thickness
        for start, end in sample_segments(self.rng, character) * size + half_thickness:
            direction = (end - start) / np.linalg.norm(end - start)
            normal = direction[::-1]  # segments are horizontal or vertical
            start = start + direction * self.segment_inset
            end = end - direction * self.segment_inset
            diagonal = (direction + normal) * half_thickness
            antidiagonal = (direction - normal) * half_thickness
            corners = [
                start,
                start + diagonal,
                end - antidiagonal,
                end,
                end - diagonal,
                start + antidiagonal,
            ]
            fixed_point = np.rint(np.array(corners) * SPRITE_DIGIT_HEIGHT * 8).astype(np.int32)
            intensity = int(self.rng.uniform(215, 255))
            cv2.fillConvexPoly(ink, fixed_point, (intensity,), cv2.LINE_AA, shift=3)
        return Sprite(character, ink, left=-half_thickness, top=0)
