"""Layouts of dense columns: logbooks, ledgers, printed listings and truth tables."""

from dataclasses import dataclass

import numpy as np

from recognize.pipeline.training.synth import corrections, paper, text
from recognize.pipeline.training.synth.bank import Bank
from recognize.pipeline.training.synth.pen import Pen
from recognize.pipeline.training.synth.sampling import (
    Rng,
    choose_uniform,
    choose_weighted,
    sample_log_uniform,
)
from recognize.pipeline.training.synth.sheet import PEN_LAYER, PRINT_LAYER, RULE_LAYER, Sheet
from recognize.pipeline.training.synth.sprites import (
    Sprite,
    WritingStyle,
    measure_width,
    move_sprites,
)
from recognize.pipeline.training.synth.typeface import Typeface
from recognize.pipeline.training.synth.writing import (
    is_print,
    raise_points,
    sample_scan,
    sample_style,
    typeset_token,
    write_token,
)

_COLUMN_KIND_WEIGHTS = {
    "decimal": 9,
    "leading point": 3,
    "signed": 2.5,
    "integer": 4,
    "digit": 2.5,
    "ones": 1.5,
    "halves": 0.8,
    "ditto": 0.6,
    "identifier": 0.8,
    "letters": 0.8,
    "scanned": 1.5,
}


@dataclass(frozen=True)
class _ColumnFormat:
    kind: str
    decimal_mark: str
    decimal_count: int
    point_rise: float  # of a decimal point above the baseline, in digit heights


def compose_logbook(rng: Rng, bank: Bank, digit_height: float) -> Sheet:
    """Tight columns of measurements, in which each column keeps one format."""
    style = sample_style(rng, bank, print_probability=0.2, script_probability=0.22)
    if isinstance(style, Pen):
        style.gap = min(style.gap, rng.uniform(0.1, 0.35))
    is_handwritten = not is_print(style)
    decimal_mark = choose_uniform(rng, "...,")
    point_rise = choose_weighted(
        rng, {0: 4, rng.uniform(0.25, 0.55): 4, rng.uniform(0.55, 0.85): 1.5}
    )
    row_count, row_height = int(rng.integers(2, 7)), sample_log_uniform(rng, 1.08, 2)
    has_column_rules = rng.random() < 0.78
    sheet = Sheet(rng, rng.uniform(10, 22), row_count * row_height + 1, digit_height)
    kinds = _COLUMN_KIND_WEIGHTS | {"scanned": 1.5 * (is_handwritten and bool(bank.lines))}
    main_kind = choose_weighted(rng, kinds)

    column_edges = [rng.uniform(0.1, 1)]
    while True:
        kind = main_kind if rng.random() < 0.5 else choose_weighted(rng, kinds)
        column_format = _ColumnFormat(
            kind, decimal_mark, choose_uniform(rng, (1, 1, 2, 2, 2, 3)), point_rise
        )
        cells = [_write_cell(rng, bank, style, column_format) for _ in range(row_count)]
        padding = (
            sample_log_uniform(rng, 0.2, 1.5)
            if has_column_rules
            else style.space_width * rng.uniform(1, 2)
        )
        content_width = max(map(measure_width, cells))
        if column_edges[-1] + content_width + padding > sheet.width:
            break
        alignment = choose_uniform(rng, (1, 1, 0.5, 0.1))
        for row, sprites in enumerate(cells):
            x = (
                column_edges[-1]
                + padding / 2
                + (content_width - measure_width(sprites)) * alignment
            )
            y = (row + 0.5) * row_height
            x_jitter, y_jitter = rng.normal(0, (0.18 * padding, 0.07)) * is_handwritten
            first_index = len(sheet.characters)
            if rng.random() < 0.92:
                opacity, layer = rng.uniform(0.75, 1), PEN_LAYER if is_handwritten else PRINT_LAYER
                sheet.place_token(sprites, x + x_jitter, y + y_jitter, 1, opacity, layer)
            if is_handwritten and rng.random() < 0.03:
                corrections.cancel_digit(sheet, style, first_index)
        column_edges.append(column_edges[-1] + content_width + padding)

    row_edges = 0.5 + row_height * (np.arange(row_count + 1) - rng.uniform(-0.05, 0.25))
    _draw_rules(sheet, column_edges if has_column_rules else [], row_edges)
    if rng.random() < (0.02 if is_handwritten else 0.15):
        paper.shade_with_halftone(sheet, 0, sheet.height)
    return sheet


def _write_cell(
    rng: Rng, bank: Bank, style: WritingStyle, column_format: _ColumnFormat
) -> list[Sprite]:
    if column_format.kind == "scanned":
        return sample_scan(rng, bank, "number")
    sprites = typeset_token(rng, style, _sample_cell_text(rng, column_format))
    if sprites[0].text in "+-" and len(sprites) > 1 and rng.random() < 0.5:  # a sign set apart
        sprites = [
            sprites[0],
            *move_sprites(sprites[1:], sprites[0].right + rng.uniform(0.15, 0.7)),
        ]
    return (
        raise_points(rng, style, sprites, column_format.point_rise)
        if column_format.point_rise
        else sprites
    )


def _sample_cell_text(rng: Rng, column_format: _ColumnFormat) -> str:
    integer = str(int(sample_log_uniform(rng, 0.5, 1200)))
    fraction = column_format.decimal_mark + text.sample_digits(rng, column_format.decimal_count)
    match column_format.kind:
        case "decimal":
            return integer[:3] + fraction
        case "leading point":
            return (
                choose_uniform(rng, ("", "", "", "", "-", text.sample_digits(rng, 1)))
                + "."
                + fraction[1:]
            )
        case "signed":
            return choose_uniform(rng, "--+") + choose_uniform(
                rng, (integer[:2], integer[0] + fraction)
            )
        case "digit":
            return text.sample_digits(rng, 1)
        case "ones":
            return text.sample_run_of_ones(rng) + choose_uniform(rng, ("", fraction))
        case "halves":
            return integer[0] + choose_uniform(rng, ("½", "½", "", ".5"))
        case "ditto":
            return choose_uniform(rng, ('"', '"', '"', "—", "..", integer))
        case "identifier":
            return text.sample_identifier(rng)
        case "letters":
            return choose_uniform(rng, "b c bc r m f N S E W NE SW NW SE SSW ENE tr Tr".split())
    return integer


def _draw_rules(sheet: Sheet, column_edges: list[float], row_edges: np.ndarray) -> None:
    rng = sheet.rng
    rules = [sheet.make_line(x, -1, x, sheet.height + 1) for x in column_edges]
    if rng.random() < 0.1:  # a rule that the writer ignored
        x = rng.uniform(1, sheet.width - 1)
        rules.append(sheet.make_line(x, -1, x, sheet.height + 1))
    row_rule_kind = choose_weighted(rng, {"solid": 5, "dotted": 1, "none": 4})
    if row_rule_kind == "solid":
        rules += [sheet.make_line(-1, y, sheet.width + 1, y) for y in row_edges]
    elif row_rule_kind == "dotted":
        dot_xs = np.arange(0, sheet.width, rng.uniform(0.2, 0.45))
        rules += [sheet.make_line(x, y, x + 0.03, y) for y in row_edges for x in dot_xs]
    if rules:
        sheet.draw_paths(
            rules, sample_log_uniform(rng, 0.025, 0.12), sample_log_uniform(rng, 0.2, 1)
        )


def compose_listing(rng: Rng, bank: Bank, digit_height: float) -> Sheet:
    """Printed rows of identifiers, scientific notation, non-Latin digits or fields between bars."""
    typeface, row_height = Typeface(rng, bank), rng.uniform(1.4, 2.6)
    row_count = int(rng.integers(2, 5))
    sheet = Sheet(rng, rng.uniform(10, 20), row_count * row_height + 0.6, digit_height)
    kinds = {"identifier": 3, "scientific": 1.5, "bars": 1.5, "amount": 3, "non-Latin": 2}
    kind = choose_weighted(rng, kinds | {"non-Latin": 2 * bool(bank.non_latin_digits)})
    for row in range(row_count):
        x, y = rng.uniform(0.3, 1.5), (row + 0.5) * row_height - 0.2
        while True:
            sprites = _write_listing_entry(rng, bank, typeface, kind)
            if x + measure_width(sprites) > sheet.width:
                break
            x = write_token(sheet, typeface, sprites, x, y) + typeface.space_width * choose_uniform(
                rng, (1, 1, 2, 5)
            )
        if rng.random() < 0.22:
            paper.shade_with_halftone(sheet, y + 0.5 - row_height / 2, row_height)
    return sheet


def _write_listing_entry(rng: Rng, bank: Bank, typeface: Typeface, kind: str) -> list[Sprite]:
    if kind == "non-Latin":
        zero, family = choose_uniform(rng, bank.non_latin_digits)
        digits = text.sample_digits(rng, int(rng.integers(2, 7)))
        script_typeface = Typeface(
            rng, bank, script=rng.random() < 0.3, path=choose_uniform(rng, family)
        )
        script_typeface.single_stroke_ones = False
        return script_typeface.render_token(
            "".join(chr(ord(zero) + int(digit)) for digit in digits)
        )
    if rng.random() < 0.25:
        return typeset_token(rng, typeface, text.sample_word(rng, bank))
    if kind == "bars":
        fields = [
            text.sample_digits(rng, int(rng.integers(1, 5))) for _ in range(rng.integers(1, 4))
        ]
        return typeset_token(
            rng, typeface, choose_uniform(rng, ("|".join(fields), "|".join(fields), "|"))
        )
    samplers = {
        "identifier": text.sample_identifier,
        "scientific": text.sample_scientific_number,
        "amount": text.sample_affixed_number,
    }
    return typeset_token(rng, typeface, samplers[kind](rng))


def compose_truth_table(rng: Rng, bank: Bank, digit_height: float) -> Sheet:
    """Single digits in close rows, between freehand rules or a matrix's brackets."""
    style = sample_style(rng, bank, print_probability=0.03, script_probability=0.1)
    column_count, row_count = int(rng.integers(2, 7)), int(rng.integers(2, 6))
    column_width, row_height = sample_log_uniform(rng, 1.35, 3.2), sample_log_uniform(rng, 1.15, 2)
    sheet = Sheet(rng, column_count * column_width + 2, row_count * row_height + 1.4, digit_height)
    is_matrix = rng.random() < 0.3
    digits = choose_uniform(
        rng, ("0123456789", "001") if is_matrix else ("01", "01", "01", "0123456789")
    )
    zero_scale, has_heading = rng.uniform(0.55, 1), not is_matrix and rng.random() < 0.6
    for row, column in np.ndindex(row_count, column_count):
        token = (
            choose_uniform(rng, "abcxyABCDXYQS")
            if has_heading and row == 0
            else choose_uniform(rng, digits)
        )
        scale = (zero_scale if token == "0" else 1) * rng.uniform(0.9, 1.1)
        sprites = move_sprites(style.render_token(token), 0, top=(1 - scale) / 2, scale=scale)
        x = 1 + (column + 0.5 + rng.normal(0, 0.07)) * column_width - measure_width(sprites) / 2
        sheet.place_token(sprites, x, 0.2 + (row + 0.5 + rng.normal(0, 0.04)) * row_height)

    left, top, right, bottom = 1, 0.7, sheet.width - 1, sheet.height - 0.7
    if is_matrix:
        rules = [
            np.array([[x + hook, top], [x, top], [x, bottom], [x + hook, bottom]])
            + rng.normal(0, 0.06, (4, 2))
            for x, hook in ((left, 0.4), (right, -0.4))
        ]
    else:
        inner = choose_uniform(rng, (slice(1, -1), slice(1, -1), slice(None), slice(-2, -1)))
        xs = np.linspace(left, right, column_count + 1)[inner]
        ys = np.linspace(top, bottom, row_count + 1)[choose_uniform(rng, (slice(1, 2), inner))]
        rules = [sheet.make_line(x, top, x + rng.normal(0, 0.15), bottom, 0.05) for x in xs]
        rules += [sheet.make_line(left, y, right, y + rng.normal(0, 0.12), 0.05) for y in ys]
    pen_width = style.stroke_width if isinstance(style, Pen) else 0.07
    sheet.draw_paths(
        rules,
        min(pen_width, 0.12),
        rng.uniform(0.7, 1),
        choose_uniform(rng, (PEN_LAYER, PEN_LAYER, RULE_LAYER)),
    )
    if rng.random() < 0.25:
        paper.draw_ruling(sheet, rng.random(), sample_log_uniform(rng, 0.6, 2), rng.random() < 0.5)
    return sheet
