"""Sheets of handwriting from the generator's stroke templates, with their ground truth."""

import numpy as np

from recognize.pipeline.training.synth.sheet import Sheet
from recognize.pipeline.training.synth.sprites import rasterize_strokes
from recognize.pipeline.training.synth.strokes import get_stroke_variants


def make_sheet(*tokens, seed=0, gap=1):
    """Return a sheet with `tokens` in one line, `gap` digit heights apart."""
    sheet = Sheet(np.random.default_rng(seed), width=14, height=3, digit_height=32)
    x = 1
    for token in tokens:
        sprites = []
        for index, character in enumerate(token):
            template = get_stroke_variants(character)[0]
            strokes = [np.add(stroke, (0.8 * index, 0)) for stroke in template]
            sprites.append(rasterize_strokes(character, strokes, stroke_width=0.1))
        x = sheet.place_token(sprites, x, y=1) + gap
    return sheet
