"""Draw a blank form, its template and two filled copies, from open fonts and pen strokes.

python samples/draw_form.py

Positions and sizes are in digit heights.
"""

import csv
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from draw import PAPER_LEVEL, PRINT_FONT, flatten_sheet, render_with_font, render_with_pen
from PIL import Image

from recognize.pipeline.training.synth import paper
from recognize.pipeline.training.synth.sheet import Sheet

OUTPUT_DIRECTORY = Path(__file__).parent / "form"
FORM_WIDTH, FORM_HEIGHT = 30, 21
DIGIT_HEIGHT = 36  # pixels
WORD_GAP = 0.45
COMB_CELL_WIDTH = 1.5  # of the field "station", which has a cell per digit
SCAN_ROTATION_CENTER = (400, 500)  # pixels
SCAN_SCALE = 0.93


class FormField(NamedTuple):
    name: str
    label: str
    box: tuple[float, float, float, float]  # x, y, width, height
    pattern: str | None


FIELDS = [
    FormField("station", "1. Station code", (2, 5.5, 7.5, 2), r"\d{5}"),
    FormField("date", "2. Date of the count", (14, 5.5, 14, 2), r"\d\d/\d\d/\d{4}"),
    FormField("cars", "3. Cars", (2, 10.5, 6.5, 2), r"\d+"),
    FormField("lorries", "4. Lorries", (8.5, 10.5, 6.5, 2), r"\d+"),
    FormField("buses", "5. Buses", (15, 10.5, 6.5, 2), r"\d+"),
    FormField("bicycles", "6. Bicycles", (21.5, 10.5, 6.5, 2), r"\d+"),
    FormField("hours", "7. Hours counted", (11, 14.5, 6, 2), None),
]
# The file name, the scan's rotation in degrees, and a value for each field.
COPIES = [
    ("copy-1.png", 2.0, ["01028", "14/07/2026", "1250", "48", "", "307", "7.5"]),
    ("copy-2.png", -3.5, ["78000", "02/11/2026", "864", "", "23", "96", "12"]),
]


def print_text(sheet: Sheet, text: str, x: float, y: float, scale: float) -> None:
    for word in text.split():
        sprites = render_with_font(word, PRINT_FONT)
        x = sheet.place_token(sprites, x, y, scale) + WORD_GAP * scale


def draw_blank_form() -> Sheet:
    sheet = Sheet(np.random.default_rng(0), FORM_WIDTH, FORM_HEIGHT, DIGIT_HEIGHT)
    print_text(sheet, "Roadside traffic count", x=2, y=1.4, scale=1)
    print_text(sheet, "Form T 12", x=24, y=1.8, scale=0.55)
    sheet.draw_paths([sheet.make_line(2, 3.2, 28, 3.2)], 0.1, 0.9)
    for field in FIELDS:
        x, y, width, height = field.box
        if field.name == "hours":  # labelled on its left; the others are labelled above
            print_text(sheet, field.label, x=2, y=y + 0.7, scale=0.7)
        else:
            print_text(sheet, field.label, x=x, y=y - 1, scale=0.55)
        sheet.draw_paths([paper.make_rectangle(x, y, width, height)], 0.06, 0.85)
    comb_dividers = [sheet.make_line(x, 5.5, x, 7.5) for x in np.arange(3.5, 9, COMB_CELL_WIDTH)]
    sheet.draw_paths(comb_dividers, 0.04, 0.6)
    print_text(sheet, "Leave a box empty if nothing of its kind went by.", x=2, y=18, scale=0.5)
    print_text(sheet, "Return this sheet within 30 days of the count.", x=2, y=19, scale=0.5)
    return sheet


def draw_filled_form(values: list[str]) -> Sheet:
    """Return the form with `values` written in, in the order of FIELDS."""
    sheet = draw_blank_form()
    for field, value in zip(FIELDS, values, strict=True):
        x, y, _, _ = field.box
        if field.name == "station":
            for index, digit in enumerate(value):
                digit_x = x + 0.4 + COMB_CELL_WIDTH * index
                sheet.place_token(render_with_pen(digit), digit_x, y + 0.5)
        elif value:
            sheet.place_token(render_with_pen(value), x + 1, y + 0.5)
    return sheet


def save_sheet(sheet: Sheet, path: Path, degrees: float = 0) -> None:
    """Save `sheet` as a PNG. With `degrees`, rotate and scale it like a misaligned scan."""
    pixels = flatten_sheet(sheet)
    if degrees:
        transform = cv2.getRotationMatrix2D(SCAN_ROTATION_CENTER, degrees, SCAN_SCALE)
        pixels = cv2.warpAffine(pixels, transform, pixels.shape[::-1], borderValue=PAPER_LEVEL)
    Image.fromarray(pixels).save(path, optimize=True)


def format_template() -> str:
    """Return the form's template as TOML, with its boxes in pixels."""
    lines = ["version = 1", 'reference = "blank.png"']
    for field in FIELDS:
        pixel_box = [round(coordinate * DIGIT_HEIGHT) for coordinate in field.box]
        lines += ["", f"[fields.{field.name}]", f"box = {pixel_box}"]
        if field.pattern:
            lines.append(f"pattern = '{field.pattern}'")
    return "\n".join(lines) + "\n"


def main() -> None:
    scans_directory = OUTPUT_DIRECTORY / "scans"
    scans_directory.mkdir(parents=True, exist_ok=True)
    save_sheet(draw_blank_form(), OUTPUT_DIRECTORY / "blank.png")
    (OUTPUT_DIRECTORY / "template.toml").write_text(format_template())
    with (OUTPUT_DIRECTORY / "expected.csv").open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["file", *(field.name for field in FIELDS)])
        for file_name, degrees, values in COPIES:
            save_sheet(draw_filled_form(values), scans_directory / file_name, degrees)
            writer.writerow([file_name, *values])


if __name__ == "__main__":
    main()
