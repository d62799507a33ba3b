"""Handwritten numbers in which one digit was scribbled out, crossed out or overwritten."""

from dataclasses import replace

import numpy as np

from recognize.pipeline.training.synth import text
from recognize.pipeline.training.synth.bank import Bank
from recognize.pipeline.training.synth.sampling import (
    Rng,
    choose_uniform,
    choose_weighted,
    sample_log_uniform,
)
from recognize.pipeline.training.synth.sheet import PEN_LAYER, Sheet
from recognize.pipeline.training.synth.sprites import WritingStyle, measure_width
from recognize.pipeline.training.synth.strokes import interpolate_spline
from recognize.pipeline.training.synth.writing import sample_style


def compose_corrections(rng: Rng, bank: Bank, digit_height: float) -> Sheet:
    """A few numbers, most with one cancelled digit, whose replacement may stand above it."""
    style = sample_style(rng, bank, print_probability=0, script_probability=0.15)
    row_count, row_height = int(rng.integers(1, 4)), rng.uniform(2.2, 3)
    numbers = [
        style.render_token(text.sample_digits(rng, int(rng.integers(2, 7))))
        for _ in range(row_count)
    ]
    sheet = Sheet(
        rng, max(map(measure_width, numbers)) + 2, row_count * row_height + 0.6, digit_height
    )
    for row, sprites in enumerate(numbers):
        first_index, y = len(sheet.characters), (row + 1) * row_height - 1
        sheet.place_token(sprites, 1, y)
        index = cancel_digit(sheet, style, first_index) if rng.random() < 0.7 else None
        if index is not None and rng.random() < 0.35:
            scale, x = rng.uniform(0.55, 0.85), sheet.characters[index].box[0] / digit_height
            first_index = len(sheet.characters)
            sheet.place_token(
                style.render_token(text.sample_digits(rng, 1)),
                x,
                y - scale - rng.uniform(0.1, 0.4),
                scale,
            )
            replacement = sheet.characters[first_index:]
            sheet.characters[first_index:] = [
                replace(character, struck_out=True) for character in replacement
            ]
    return sheet


def cancel_digit(sheet: Sheet, style: WritingStyle, first_index: int) -> int | None:
    """Cancel one digit of `sheet.characters[first_index:]`. Return its index, if there is one."""
    rng = sheet.rng
    indices = [
        index
        for index, character in enumerate(sheet.characters[first_index:], first_index)
        if character.text.isdigit() and len(character.text) == 1
    ]
    if not indices:
        return None
    index = choose_uniform(rng, indices)
    x, y, width, height = np.array(sheet.characters[index].box) / sheet.digit_height
    corner = np.array([x + min(width - 0.45, 0) / 2, y])
    extent = np.array([max(width, 0.45), height])
    method = choose_weighted(rng, {"scribble": 5, "cross": 3, "overwrite": 2})
    if method == "overwrite":
        other_digit = choose_uniform(rng, "23456789".replace(sheet.characters[index].text, ""))
        sheet.place_token(
            style.render_token(other_digit), corner[0], y, min(height, 1.1), labelled=False
        )
    else:
        if method == "scribble":
            turn_count = int(rng.integers(5, 13))
            knots = np.c_[np.resize((-0.1, 1.1), turn_count), np.linspace(0, 1, turn_count)]
            knots = knots[:, :: choose_uniform(rng, (1, 1, -1))] + rng.normal(0, 0.07, knots.shape)
            strokes = [interpolate_spline(knots)]
        else:
            diagonals = np.array([[[-0.1, -0.1], [1.1, 1.1]], [[1.1, -0.1], [-0.1, 1.1]]])
            strokes = list(diagonals + rng.normal(0, 0.08, diagonals.shape))
        sheet.draw_paths(
            [stroke * extent + corner for stroke in strokes],
            sample_log_uniform(rng, 0.05, 0.11),
            0.9,
            PEN_LAYER,
        )
    sheet.characters[index] = replace(sheet.characters[index], struck_out=True)
    return index
