"""Read generated copies of the sample form, filled in by writers that no model was trained on.

    python benchmarks/forms.py DATA [--copies 200] [--photos] [--careless]

DATA is the directory of glyph sets that docs/model-card.md describes. Copies are shifted, scaled,
rotated by up to 5 degrees and shaded; --photos adds perspective, a desk, blur and quarter turns.
--careless distorts, overlaps and joins the digits, and redraws them with pens that skip or blot.
"""

import argparse
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

import recognize
from recognize.pipeline.output.tabular import build_form_row, list_fields_to_review
from recognize.pipeline.training.synth.bank import Bank, build_synthetic_bank, load_digit_writers
from recognize.pipeline.training.synth.camera import photograph_sheet
from recognize.pipeline.training.synth.pen import Pen
from recognize.pipeline.training.synth.sampling import Rng, generate_smooth_noise
from recognize.pipeline.training.synth.sheet import PEN_LAYER, RULE_LAYER, Sheet
from recognize.pipeline.values import GreyImage, Page

TEMPLATE_PATH = Path(__file__).parents[1] / "samples" / "form" / "template.toml"
DIGIT_HEIGHT = 36  # pixels on the blank form; positions on a `Sheet` are in this unit
FIELD_MARGIN = 0.6  # digit heights between a field's border and its writing
COMB_CELL_COUNT = 5  # of the field "station", which has a cell per digit
EMPTY_FIELD_PROBABILITY = 0.15
OVERRUN_PROBABILITY = 0.1  # that writing reaches or crosses the field's right border
SCAN_PADDING = 160  # pixels added to the width and the height
PAPER_LEVEL = 240  # of 255
NOISE_DEVIATION = 3  # grey levels

FieldValues = dict[str, str]  # by field name; "" for an empty field


def sample_field_value(rng: Rng, field_name: str) -> str:
    """Return a random text that suits the field, or "" to leave it empty."""
    if rng.random() < EMPTY_FIELD_PROBABILITY:
        return ""
    if field_name == "station":
        return f"{rng.integers(100_000):05}"
    if field_name == "date":
        return f"{rng.integers(1, 29):02}/{rng.integers(1, 13):02}/{rng.integers(1990, 2030)}"
    if field_name == "hours" and rng.random() < 0.3:
        return f"{rng.integers(24)}.5"
    max_digit_count = 2 if field_name == "hours" else 4
    digit_count = rng.integers(1, max_digit_count + 1)
    return str(rng.integers(10**digit_count))


def sample_pen(rng: Rng, bank: Bank, careless: bool) -> Pen:
    """Return a random handwriting style: if `careless`, as distorted as for training."""
    pen = Pen(rng, bank)
    if careless:
        return pen
    pen.gap = rng.uniform(0.1, 0.35)
    pen.stroke_width = rng.uniform(0.06, 0.11)
    pen.has_dropouts = False
    pen.joins_zeros = False
    pen.zero_height = 1.0
    # Use the scanned digits as they are: not redrawn, stretched or slanted.
    pen.uses_scanned_ink = True
    pen.template_probability = 0.0
    pen.slant = 0.0
    pen.stretch = 1.0
    return pen


def write_in_comb(sheet: Sheet, pen: Pen, text: str, x: float, y: float, width: float) -> None:
    """Write one digit per cell of a comb field that starts at `x`."""
    for index, digit in enumerate(text):
        (sprite,) = pen.render_token(digit)
        cell_left = x + index * width / COMB_CELL_COUNT
        free_width = width / COMB_CELL_COUNT - (sprite.right - sprite.left)
        sheet.place_token([sprite], cell_left + free_width * sheet.rng.uniform(0.3, 0.7), y)


def write_in_box(sheet: Sheet, pen: Pen, text: str, x: float, y: float, width: float) -> None:
    """Write `text` at a random offset in a field that starts at `x`, scaled down to fit."""
    rng = sheet.rng
    sprites = pen.render_token(text)
    text_left = min(sprite.left for sprite in sprites)
    text_width = max(sprite.right for sprite in sprites) - text_left
    scale = min(1, (width - 2 * FIELD_MARGIN) / text_width)
    free_width = width - text_width * scale
    if len(text) > 1 and rng.random() < OVERRUN_PROBABILITY:
        offset = free_width + rng.uniform(0, 0.5)
    else:
        offset = rng.uniform(FIELD_MARGIN, max(free_width - 0.5, FIELD_MARGIN))
    sheet.place_token(sprites, x + offset, y, scale)


def fill_form(rng: Rng, pen: Pen, template: recognize.Template) -> tuple[Sheet, FieldValues]:
    """Return a copy of the form with random values written in, and those values."""
    blank = template.reference
    sheet = Sheet(rng, blank.width / DIGIT_HEIGHT, blank.height / DIGIT_HEIGHT, DIGIT_HEIGHT)
    paper = np.full_like(blank.pixels, blank.pixels.max())
    sheet.layers[RULE_LAYER] = cv2.subtract(paper, blank.pixels)
    values = {}
    for field in template.fields:
        x, y, width, height = np.divide(field.box, DIGIT_HEIGHT)
        value = values[field.name] = sample_field_value(rng, field.name)
        y += (height - 1) / 2 + rng.normal(0, 0.2)
        if value and field.name == "station":
            write_in_comb(sheet, pen, value, x, y, width)
        elif value:
            write_in_box(sheet, pen, value, x, y, width)
    return sheet, values


def simulate_scan(sheet: Sheet) -> GreyImage:
    """Return `sheet` rotated, scaled, shifted, blurred and shaded, with sensor noise."""
    rng = sheet.rng
    pen_opacity = sheet.layers[PEN_LAYER] / 255 * rng.uniform(0.6, 1)
    print_opacity = sheet.layers[RULE_LAYER] / 255
    reflectance = ((1 - pen_opacity) * (1 - print_opacity)).astype(np.float32)

    height, width = reflectance.shape
    degrees = rng.uniform(-5, 5)
    scale = rng.uniform(0.8, 1.1)
    transform = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, scale)
    transform[:, 2] += rng.uniform(20, 140, size=2)
    scan_size = width + SCAN_PADDING, height + SCAN_PADDING
    reflectance = cv2.warpAffine(reflectance, transform, scan_size, borderValue=1)

    smooth_noise = generate_smooth_noise(rng, reflectance.shape, 500)
    shadow = np.tanh(smooth_noise * rng.uniform(0.5, 6)) + 1
    blurred = cv2.GaussianBlur(reflectance, (0, 0), sigmaX=rng.uniform(0.4, 1))
    brightness = blurred * (1 - shadow * rng.uniform(0.05, 0.22))
    sensor_noise = NOISE_DEVIATION * rng.standard_normal(brightness.shape, np.float32)
    return np.clip(brightness * PAPER_LEVEL + sensor_noise, 0, 255).astype(np.uint8)


def simulate_photo(sheet: Sheet) -> GreyImage:
    """Return a photo of `sheet`, within 15 degrees of a random quarter turn."""
    angle = np.radians(sheet.rng.uniform(-15, 15) + 90 * sheet.rng.integers(4))
    return photograph_sheet(sheet, angle, sheet.rng.uniform(0.7, 1.3)).image


def generate_copies(
    data_directory: Path,
    template: recognize.Template,
    count: int,
    *,
    photos: bool,
    careless: bool,
    seed: int,
) -> Iterator[tuple[Page, FieldValues]]:
    """Yield `count` filled copies of the form, each with its true values."""
    held_out_writers = load_digit_writers(data_directory, validation=True)
    bank = replace(build_synthetic_bank(), digit_writers=held_out_writers)
    for index in range(count):
        rng = np.random.default_rng([seed, index])
        sheet, values = fill_form(rng, sample_pen(rng, bank, careless), template)
        pixels = simulate_photo(sheet) if photos else simulate_scan(sheet)
        yield Page.of(pixels), values


def score_fields(result: recognize.PageResult, expected_values: FieldValues) -> Counter[str]:
    """Count the fields of one page by outcome. A field can have several outcomes."""
    counts: Counter[str] = Counter()
    row = build_form_row(result)
    fields_to_review = list_fields_to_review(result)
    for name, expected in expected_values.items():
        actual = row.get(name, "")
        is_marked = name in fields_to_review or bool(result.error)
        has_spurious_digit = not expected and any(map(str.isdigit, actual))
        has_other_value = (
            len(actual) > 1 and actual != expected and actual in expected_values.values()
        )
        counts["fields"] += 1
        counts["right"] += actual == expected
        counts["marked for review"] += is_marked
        counts["wrong and not marked"] += actual != expected and not is_marked
        counts["written but left empty"] += bool(expected) and not actual and not is_marked
        counts["in another's column"] += has_spurious_digit or has_other_value
    return counts


def evaluate_generated_forms(
    data: Path, count: int, photos: bool = False, careless: bool = False, seed: int = 0
) -> Counter[str]:
    """Read `count` copies. Return the field outcomes, "unmatched pages" and CPU "milliseconds"."""
    form = recognize.Form(TEMPLATE_PATH)
    copies = generate_copies(
        data, form.template, count, photos=photos, careless=careless, seed=seed
    )
    counts: Counter[str] = Counter()
    for page, expected_values in copies:
        start_time = time.process_time()
        result = form.read_page(page)
        counts["milliseconds"] += round(1000 * (time.process_time() - start_time))
        counts["unmatched pages"] += bool(result.error)
        counts.update(score_fields(result, expected_values))
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--copies", type=int, default=200)
    parser.add_argument("--photos", action="store_true")
    parser.add_argument("--careless", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    counts = evaluate_generated_forms(
        options.data,
        options.copies,
        photos=options.photos,
        careless=options.careless,
        seed=options.seed,
    )
    print(f"{counts.pop('milliseconds') / options.copies:.0f} ms of CPU time a page")
    print(f"{counts.pop('unmatched pages')} of {options.copies} pages not matched")
    for outcome, field_count in counts.items():
        print(f"{outcome:<24}{field_count:>6}{field_count / counts['fields']:>9.1%}")


if __name__ == "__main__":
    main()
