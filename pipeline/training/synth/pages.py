"""Layouts of free text: prose, ledgers, receipts, scattered digits and single tokens.

Each `compose_*` function is a `layouts.Layout`: `digit_height` is in pixels, and all other
lengths are in digit heights. A pitch is the distance from one row or column to the next.
"""

import numpy as np

from recognize.pipeline.training.synth import paper, text
from recognize.pipeline.training.synth.bank import Bank
from recognize.pipeline.training.synth.clutter import add_clutter
from recognize.pipeline.training.synth.pen import Pen
from recognize.pipeline.training.synth.sampling import (
    Rng,
    choose_uniform,
    sample_log_uniform,
)
from recognize.pipeline.training.synth.sheet import PEN_LAYER, PRINT_LAYER, Sheet
from recognize.pipeline.training.synth.sprites import measure_width
from recognize.pipeline.training.synth.typeface import Typeface
from recognize.pipeline.training.synth.writing import (
    is_print,
    sample_scan,
    sample_style,
    typeset_token,
    write_line,
    write_token,
)


def compose_prose(rng: Rng, bank: Bank, digit_height: float) -> Sheet:
    """Return lines of words and numbers, as in notes, addresses, lists and filled-in forms."""
    sheet = Sheet(rng, rng.uniform(12, 28), rng.uniform(3, 11), digit_height)
    style = sample_style(rng, bank, print_probability=0.2, script_probability=0.55)
    label_typeface = Typeface(rng, bank) if rng.random() < 0.2 else None
    number_fraction = choose_uniform(rng, (0.0, 0.05, 0.08, 0.15, 0.15, 0.3, 0.5, 0.9, 1.0))
    pitch = sample_log_uniform(rng, 1.3, 2.2 if is_print(style) else 2.9)
    top = rng.uniform(0.2, 1.5)
    underlined = rng.random() < (0.6 if label_typeface else 0.1)
    for y in np.arange(top, sheet.height - 1.1, pitch):
        x = sample_log_uniform(rng, 0.2, 3)
        if label_typeface:
            label_scale = rng.uniform(0.45, 0.9)
            label_text = text.sample_word(rng, bank) + choose_uniform(rng, ":.:")
            label = label_typeface.render_token(label_text)
            x = write_token(sheet, label_typeface, label, x, y + 1 - label_scale, label_scale)
            x += sample_log_uniform(rng, 0.3, 2)
        if underlined and rng.random() < 0.8:
            paper.draw_underline(sheet, x - 0.2, sheet.width - 0.5, y + rng.uniform(0.8, 1.25))
        if rng.random() < 0.1:
            style = sample_style(rng, bank, print_probability=0.4)
        scale = sample_log_uniform(rng, 0.5, min(pitch / 1.3, 1.5)) if rng.random() < 0.2 else 1
        write_line(sheet, bank, style, x, y, number_fraction, scale)
    _maybe_draw_ruling(sheet, top, pitch)
    return sheet


def compose_ledger(rng: Rng, bank: Bank, digit_height: float) -> Sheet:
    """Return rows of handwritten numbers, as in accounts."""
    pen = Pen(rng, bank, hurried=rng.random() < 0.65)
    pitch = sample_log_uniform(rng, 1.2, 2.2)
    sheet = Sheet(rng, rng.uniform(9, 16), pitch * rng.integers(2, 5) + 1, digit_height)
    samplers = (
        text.sample_amount,
        text.sample_amount,
        text.sample_number,
        text.sample_affixed_number,
    )
    for y in np.arange(0.6, sheet.height - 1.3, pitch):
        x = rng.uniform(0.2, 1)
        while True:
            sample_token = choose_uniform(rng, samplers)
            sprites = typeset_token(rng, pen, sample_token(rng))
            if x + measure_width(sprites) > sheet.width:
                break
            right = write_token(sheet, pen, sprites, x, y + rng.normal(0, 0.07))
            x = right + pen.space_width * sample_log_uniform(rng, 1, 3)
    _maybe_draw_ruling(sheet, top=0.6, pitch=pitch)
    return sheet


def compose_manuscript(rng: Rng, bank: Bank, digit_height: float) -> Sheet:
    """Return real scanned lines, one below the other. `bank.lines` must not be empty."""
    lines = [sample_scan(rng, bank, "line") for _ in range(rng.integers(1, 7))]
    pitch = sample_log_uniform(rng, 1.3, 2.6)
    width = max(map(measure_width, lines)) + sample_log_uniform(rng, 1, 5)
    sheet = Sheet(rng, width, len(lines) * pitch + 1.5, digit_height)
    for row, sprites in enumerate(lines):
        x = rng.uniform(0.3, width - measure_width(sprites) - 0.3)
        sheet.place_token(sprites, x, 0.9 + row * pitch)
    _maybe_draw_ruling(sheet, top=0.9, pitch=pitch)
    return sheet


def _maybe_draw_ruling(sheet: Sheet, top: float, pitch: float) -> None:
    """Rule some sheets, usually along the baselines of text that starts at y = `top`."""
    rng = sheet.rng
    if rng.random() < 0.35:
        squared = rng.random() < 0.4
        matches_text = rng.random() < 0.7 and not squared
        if not matches_text:
            pitch = sample_log_uniform(rng, 0.45, 1.8)
        paper.draw_ruling(sheet, top + rng.uniform(0.9, 1.2), pitch, squared)


def compose_receipt(rng: Rng, bank: Bank, digit_height: float) -> Sheet:
    """Return dense print with right-aligned prices, as on a receipt or in a screenshot."""
    sheet = Sheet(rng, rng.uniform(14, 24), rng.uniform(5, 9), digit_height)
    typeface = Typeface(rng, bank)
    pitch = rng.uniform(1.25, 2)
    for y in np.arange(0.3, sheet.height - 1.1, pitch):
        if rng.random() < 0.1:
            paper.draw_underline(sheet, 0.3, sheet.width - 0.3, y + 0.5)
            continue
        integer_part = int(sample_log_uniform(rng, 0.3, 999))
        price = f"{integer_part}{choose_uniform(rng, '...,')}{text.sample_digits(rng, 2)}"
        leader = ""
        if rng.random() < 0.06:
            leader = text.sample_word(rng, bank) + "." * rng.integers(3, 9)
        value = choose_uniform(rng, (price, price, text.sample_affixed_number(rng)))
        sprites = typeset_token(rng, typeface, leader + value)
        value_left = sheet.width - 0.3 - measure_width(sprites)
        if value_left > 1:
            left, right = rng.uniform(0.2, 2), value_left - typeface.space_width
            write_line(sheet, bank, typeface, left, y, number_fraction=0.45, right=right)
            write_token(sheet, typeface, sprites, value_left, y)
        if rng.random() < 0.05:  # a heading or a selected row, light on dark
            sheet.negative[sheet.get_window(0, y + 0.5 - pitch / 2, sheet.width, pitch)] = 255
    return sheet


def compose_scattered_digits(rng: Rng, bank: Bank, digit_height: float) -> Sheet:
    """Return isolated digits and variable names on a jittered grid."""
    column_pitch = sample_log_uniform(rng, 1.8, 4.5)
    row_pitch = sample_log_uniform(rng, 1.3, 3)
    jitter = choose_uniform(rng, (0.1, 0.1, 0.5))
    columns, rows = int(rng.integers(1, 8)), int(rng.integers(1, 6))
    sheet = Sheet(rng, columns * column_pitch + 1.5, rows * row_pitch + 1.2, digit_height)
    style = sample_style(rng, bank, print_probability=0.08)
    fill_probability = choose_uniform(rng, (1, 1, 0.5))
    alphabet = choose_uniform(rng, ("0123456789",) * 6 + ("01", text.sample_digits(rng, 1)))
    variable_probability = choose_uniform(rng, (0, 0, 0, 0.2, 0.7))
    for row, column in np.ndindex(rows, columns):
        if rng.random() >= fill_probability:
            continue
        token = choose_uniform(rng, alphabet)
        second_digit = choose_uniform(rng, alphabet)
        if column_pitch > 3.2 and rng.random() < 0.3:
            token += second_digit
        if rng.random() < variable_probability:
            max_length = 5 if column_pitch > 4 else 1
            token = text.sample_variable(rng)[:max_length]
        x = 1 + column * column_pitch + rng.uniform(-0.5, 0.5) * jitter * (column_pitch - 1.8)
        y = 0.8 + row * row_pitch + rng.uniform(-1, 1) * jitter * (row_pitch - 1.1)
        scale = sample_log_uniform(rng, 1 / (1.05 + jitter), 1.05 + jitter * 0.4)
        write_token(sheet, style, style.render_token(token), x, y, scale)
    if rng.random() < 0.35:
        offset, pitch = rng.random(), sample_log_uniform(rng, 0.35, 1.8)
        paper.draw_ruling(sheet, offset, pitch, squared=rng.random() < 0.55)
    return sheet


def compose_spaced_digits(rng: Rng, bank: Bank, digit_height: float) -> Sheet:
    """Return numbers whose digits are far apart, though by less than a digit height."""
    pen = Pen(rng, bank)
    row_count = choose_uniform(rng, (1, 1, 2, 3))
    pen.gap = rng.uniform(0.3, 0.8)
    pen.joins_zeros = False
    pen.zero_height = 1.0
    numbers = []
    for _ in range(row_count):
        digit_count = choose_uniform(rng, (3, 4, 5, 5, 6, 8))
        numbers.append(pen.render_token(text.sample_digits(rng, digit_count)))
    left = sample_log_uniform(rng, 0.3, 3)
    pitch = rng.uniform(1.5, 2.5)
    width = left + max(map(measure_width, numbers)) + sample_log_uniform(rng, 0.4, 3)
    sheet = Sheet(rng, width, row_count * pitch + 0.8, digit_height)
    for row, sprites in enumerate(numbers):
        sheet.place_token(sprites, left, 0.6 + row * pitch)
    return sheet


def compose_single_token(rng: Rng, bank: Bank, digit_height: float) -> Sheet:
    """Return one digit, number or word, with a margin that may be almost zero."""
    style = sample_style(rng, bank, print_probability=0.3)
    number = text.sample_affixed_number(rng)
    digits = text.sample_digits(rng, 3)
    word = text.sample_word(rng, bank).ljust(3, "e")
    token = choose_uniform(rng, (*digits, number, number, number, word))
    sprites = typeset_token(rng, style, token)
    margin = sample_log_uniform(rng, 0.05, 4)
    left, right, top, bottom = margin * rng.uniform(0.5, 1.5, 4)
    sheet = Sheet(rng, left + measure_width(sprites) + right, top + 1 + bottom, digit_height)
    sheet.place_token(sprites, left, top, layer=PRINT_LAYER if is_print(style) else PEN_LAYER)
    sheet.cropped = margin < 0.8
    if rng.random() < 0.25:
        offset, pitch = rng.random(), sample_log_uniform(rng, 0.35, 1.2)
        paper.draw_ruling(sheet, offset, pitch, squared=rng.random() < 0.3)
    return sheet


def compose_blank(rng: Rng, bank: Bank, digit_height: float) -> Sheet:
    """Return a negative example: clutter and ruled lines, but no writing."""
    sheet = Sheet(rng, rng.uniform(6, 14), rng.uniform(6, 12), digit_height)
    for _ in range(rng.integers(0, 6)):
        add_clutter(sheet)
    if rng.random() < 0.25:  # the empty bubbles of an answer sheet
        pitch = rng.uniform(1.15, 2)
        bubble = paper.make_circle(rng) / 2
        grid = np.mgrid[1 : sheet.width - 0.5 : pitch, 1 : sheet.height - 0.5 : pitch]
        paths = [center + bubble for center in grid.reshape(2, -1).T]
        sheet.draw_paths(paths, width=sample_log_uniform(rng, 0.03, 0.12), opacity=1)
    _maybe_draw_ruling(sheet, top=0, pitch=sample_log_uniform(rng, 1, 3))
    return sheet
