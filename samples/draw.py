"""Draw the sample images and their truth.csv, from open fonts and the generator's pen strokes.

python samples/draw.py      # needs the fonts listed in docs/model-card.md

Positions and sizes are in digit heights. A `Sheet` takes its width, its height, and the digit
height in pixels.
"""

import csv
from pathlib import Path

import numpy as np
from PIL import Image

from recognize.pipeline.training.synth import fonts, paper
from recognize.pipeline.training.synth.sheet import Sheet
from recognize.pipeline.training.synth.sprites import SPRITE_DIGIT_HEIGHT, Sprite, rasterize_strokes
from recognize.pipeline.training.synth.strokes import get_stroke_variants
from recognize.pipeline.values import GreyImage

OUTPUT_DIRECTORY = Path(__file__).parent
RNG = np.random.default_rng(0)

HANDWRITING_FONT = "Breip.ttf"
PRINT_FONT = "LiberationSans-Regular.ttf"
STROKE_WIDTH = 0.08
CHARACTER_GAP = 0.1
WORD_GAP = 0.9
PAPER_LEVEL = 248  # of 255
INK_OPACITY = 0.88


def render_with_font(token: str, font_name: str) -> list[Sprite]:
    """Return a sprite per character of `token`, typeset from x = 0."""
    font_path = next(fonts.FONT_ROOTS[0].rglob(font_name))
    sprites = []
    x = 0.0
    for character in token:
        ink, left, top, advance = fonts.render_glyph(font_path, character)
        sprite_x = x + left / SPRITE_DIGIT_HEIGHT
        sprite_y = 1 + top / SPRITE_DIGIT_HEIGHT
        sprites.append(Sprite(character, ink, sprite_x, sprite_y))
        x += advance / SPRITE_DIGIT_HEIGHT
    return sprites


def render_with_pen(token: str) -> list[Sprite]:
    """Return a sprite per character of `token`, drawn from x = 0 with randomly slanted strokes."""
    sprites = []
    x = 0.0
    for character in token:
        slant = RNG.normal(0.12, 0.04)
        height = RNG.normal(1, 0.03)
        shear = np.array([[1, 0], [-slant, height]])
        variants = get_stroke_variants(character)[:2]
        strokes = [stroke @ shear for stroke in variants[RNG.integers(len(variants))]]
        left = min(stroke[:, 0].min() for stroke in strokes)
        shifted_strokes = [np.add(stroke, (x - left, 0)) for stroke in strokes]
        sprites.append(rasterize_strokes(character, shifted_strokes, STROKE_WIDTH))
        x = sprites[-1].right + CHARACTER_GAP
    return sprites


def write_text(sheet: Sheet, text: str, x: float, y: float, font: str = HANDWRITING_FONT) -> None:
    """Write a line of text. In handwriting, numbers are drawn with pen strokes."""
    for token in text.split():
        if font == HANDWRITING_FONT and not any(map(str.isalpha, token)):
            sprites = render_with_pen(token)
        else:
            sprites = render_with_font(token, font)
        x = sheet.place_token(sprites, x, y) + WORD_GAP


def flatten_sheet(sheet: Sheet) -> GreyImage:
    """Return all layers of `sheet` as dark ink on light paper."""
    ink = sheet.layers.max(axis=0)
    return (PAPER_LEVEL - INK_OPACITY * ink).astype(np.uint8)


def draw_envelope() -> Sheet:
    sheet = Sheet(RNG, 21, 8.5, 48)
    lines = ["Monsieur Louis Quatorze", "Boulevard du Roi", "78000 VERSAILLES"]
    for row, text in enumerate(lines):
        write_text(sheet, text, x=1.5, y=1.3 + 2.3 * row)
    return sheet


def draw_notebook() -> Sheet:
    sheet = Sheet(RNG, 16, 9, 40)
    lines = ["date 14/07/1989", "balance -264.27", "weight 12,5 kg", "code 01028"]
    for row, text in enumerate(lines):
        write_text(sheet, text, x=1, y=0.8 + 2 * row)
    paper.draw_ruling(sheet, 1.85, 1, squared=True)
    return sheet


def draw_tally() -> Sheet:
    sheet = Sheet(RNG, 17, 8, 40)
    cells = [["north", "125", "48"], ["south", "", "307"], ["west", "96", "2"]]
    for row, column in np.ndindex(3, 3):
        border = paper.make_rectangle(1 + 5 * column, 1 + 2 * row, 5, 2)
        sheet.draw_paths([border], 0.05, 0.8)
        write_text(sheet, cells[row][column], x=1.6 + 5 * column, y=1.5 + 2 * row)
    return sheet


def draw_receipt() -> Sheet:
    sheet = Sheet(RNG, 20, 7, 24)
    lines = ["Invoice 40917", "Paper and ink 23.50", "Total due 28.20"]
    for row, text in enumerate(lines):
        write_text(sheet, text, x=1, y=1 + 1.9 * row, font=PRINT_FONT)
    return sheet


def draw_digit() -> Sheet:
    sheet = Sheet(RNG, 1.6, 1.6, 80)
    write_text(sheet, "7", x=0.45, y=0.3)
    return sheet


# The file name, the function that draws it, and its numbers, with "|" between lines.
SAMPLES = [
    ("envelope.png", draw_envelope, "78000"),
    ("notebook.png", draw_notebook, "14/07/1989|-264.27|12,5|01028"),
    ("tally.png", draw_tally, "125 48|307|96 2"),
    ("receipt.png", draw_receipt, "40917|23.50|28.20"),
    ("digit.png", draw_digit, "7"),
]


def main() -> None:
    with (OUTPUT_DIRECTORY / "truth.csv").open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["file", "text"])
        for file_name, draw_sample, text in SAMPLES:
            image = Image.fromarray(flatten_sheet(draw_sample()))
            image.save(OUTPUT_DIRECTORY / file_name, optimize=True)
            writer.writerow([file_name, text])


if __name__ == "__main__":
    main()
