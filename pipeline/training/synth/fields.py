"""Layouts of numbers in fields: tables, digit boxes, form entries and cropped amounts.

Each `compose_*` function is a `layouts.Layout`: `digit_height` is in pixels, and all other
lengths are in digit heights.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from recognize.pipeline.training.synth import paper, text
from recognize.pipeline.training.synth.bank import Bank
from recognize.pipeline.training.synth.pen import Pen
from recognize.pipeline.training.synth.sampling import (
    Rng,
    choose_uniform,
    choose_weighted,
    sample_log_uniform,
)
from recognize.pipeline.training.synth.sheet import PEN_LAYER, RULE_LAYER, Sheet
from recognize.pipeline.training.synth.sprites import (
    Sprite,
    WritingStyle,
    measure_width,
    move_sprites,
)
from recognize.pipeline.training.synth.typeface import Typeface
from recognize.pipeline.training.synth.writing import (
    is_print,
    sample_scan,
    sample_style,
    typeset_token,
    write_line,
    write_token,
)

# The width of each kind of table column, before padding.
_COLUMN_WIDTHS = {
    "digit": 0.0,
    "count": 2.4,
    "padded": 2.8,
    "decimal": 3.4,
    "amount": 4.5,
    "any": 6.0,
    "word": 6.0,
}
_TABLE_KIND_WEIGHTS = {"digit": 5, "count": 3, "padded": 1.5, "decimal": 1.5, "mixed": 6}
_MAX_COLUMNS = 9
_PLACEHOLDERS = ("—", "—", "-", "×", "NIL", "Nil", "Nil", "—Nil—", "nil", "✓", '"', "=", "+")


class _Cell(NamedTuple):
    x: float
    y: float
    width: float
    height: float


def compose_table(rng: Rng, bank: Bank, digit_height: float) -> Sheet:
    """Return cells that each hold one number or word, as in sudokus, mark sheets and bills."""
    table_kind = choose_weighted(rng, _TABLE_KIND_WEIGHTS)
    if table_kind == "mixed":
        column_kinds = [choose_uniform(rng, list(_COLUMN_WIDTHS)) for _ in range(_MAX_COLUMNS)]
    else:
        column_kinds = [table_kind] * _MAX_COLUMNS
    is_digit_grid = set(column_kinds) == {"digit"}
    body_style = sample_style(rng, bank, print_probability=0.3 if is_digit_grid else 0.12)
    header_style = Typeface(rng, bank)
    handwritten = not is_print(body_style)

    # The geometry of the grid.
    row_height = sample_log_uniform(
        rng, 1.0 if handwritten else 1.35, 2.8 if is_digit_grid else 2.4
    )
    if is_digit_grid:
        padding = rng.uniform(0.95, 1.6) * row_height
    else:
        padding = sample_log_uniform(rng, 1, 3.5)
    left, top = rng.uniform(-0.1, 2, 2)
    widths = [
        _COLUMN_WIDTHS[kind] + max(padding, 1.4 if kind == "digit" else 0) for kind in column_kinds
    ]
    column_edges = left + np.cumsum([0, *widths])
    max_right = rng.uniform(6, 24)
    column_edges = column_edges[: max(np.searchsorted(column_edges, max_right), 2)]
    row_count = max(int(rng.uniform(4, 11) / row_height), 2)
    row_edges = top + row_height * np.arange(row_count + 1)
    sheet_width = column_edges[-1] + rng.uniform(0, 2)
    sheet = Sheet(rng, sheet_width, top + row_count * row_height + 1, digit_height)

    # How it is filled in.
    fill_probability = rng.uniform(0.4, 1.3)  # above 1, every cell is filled
    alignment = choose_uniform(rng, (0.1, 0.5, 0.5, 0.9))
    alphabet = choose_uniform(rng, ("0123456789", "0123456789", "01"))
    has_printed_headers = rng.random() < 0.3
    has_letter_headers = is_digit_grid and rng.random() < 0.2
    strikes_empty_cells = handwritten and rng.random() < 0.3
    used_rows = row_count
    if handwritten and rng.random() < 0.15:
        unused_rows = int(rng.integers(2, row_count + 1))
        used_rows -= unused_rows
        y = top + used_rows * row_height
        for x, right in pairwise(column_edges):
            _strike_out_rows(sheet, x, y, right - x, unused_rows * row_height)

    for row, column in np.ndindex(row_count, len(column_edges) - 1):
        x, right = column_edges[column : column + 2]
        cell = _Cell(x, top + row * row_height, right - x, row_height)
        is_header = row == 0 or column == 0
        style = header_style if has_printed_headers and is_header else body_style
        previous_character_count = len(sheet.characters)
        if rng.random() < fill_probability and row < used_rows:
            sprites = _render_cell_content(rng, bank, style, column_kinds[column], alphabet)
            if has_letter_headers and is_header:
                sprites = body_style.render_token(text.sample_variable(rng)[0])
            max_scale = 1.0 if style is body_style else 0.7
            scale = min(max_scale, (cell.width - 0.35) / measure_width(sprites))
            if scale > 0.6:
                _write_cell(sheet, cell, style, sprites, scale, alignment, handwritten)
        elif strikes_empty_cells and cell.width > 2:
            _strike_out_cell(sheet, cell)
        if len(sheet.characters) == previous_character_count:
            sheet.empty_fields.append((cell.x, cell.y, cell.width, cell.height))
    _draw_table_rules(sheet, column_edges, row_edges, handwritten, may_omit_verticals=padding > 1.9)
    return sheet


def _render_cell_content(
    rng: Rng, bank: Bank, style: WritingStyle, kind: str, alphabet: str
) -> list[Sprite]:
    """Render a random value, or a placeholder for no value, for a column of the given `kind`."""
    handwritten = not is_print(style)
    if bank.lines and kind not in ("digit", "word") and handwritten and rng.random() < 0.06:
        return sample_scan(rng, bank, "number")
    if rng.random() < 0.09:
        placeholders = "×-+ABCxdab" if kind == "digit" else _PLACEHOLDERS
        return style.render_token(choose_uniform(rng, placeholders))
    if kind == "count" and handwritten and rng.random() < 0.1:
        # Dashes on both sides prevent digits from being added later.
        digits = text.sample_digits(rng, choose_uniform(rng, (1, 1, 2)))
        dash = choose_uniform(rng, "—=")
        return style.render_token(dash + digits + dash)
    return typeset_token(rng, style, _sample_cell_text(rng, bank, kind, alphabet))


def _sample_cell_text(rng: Rng, bank: Bank, kind: str, alphabet: str) -> str:
    if kind == "digit":
        return choose_uniform(rng, alphabet)
    if kind == "count":
        return text.sample_digits(rng, choose_uniform(rng, (1, 2, 2, 3, 3)))
    if kind == "padded":
        value = int(sample_log_uniform(rng, 0.3, 999))
        return str(value).zfill(choose_uniform(rng, (2, 3, 3)))
    if kind == "decimal":
        point = choose_uniform(rng, ".,")
        return point.join(text.sample_digits(rng, choose_uniform(rng, (1, 2))) for _ in range(2))
    if kind == "amount":
        return text.sample_amount(rng)
    if kind == "word":
        return text.sample_word(rng, bank)
    return text.sample_affixed_number(rng)


def _write_cell(
    sheet: Sheet,
    cell: _Cell,
    style: WritingStyle,
    sprites: list[Sprite],
    scale: float,
    alignment: float,
    handwritten: bool,
) -> None:
    """Write a token in `cell`. `alignment` runs from 0 (left) to 1 (right)."""
    rng = sheet.rng
    free_width = cell.width - measure_width(sprites) * scale - 0.3
    x_offset = 0.15 + free_width * np.clip(alignment + rng.normal(0, 0.15) * handwritten, 0, 1)
    x_offset -= rng.uniform(0, 0.15) * handwritten
    y_offset = (cell.height - scale) / 2 + rng.normal(0.03, 0.03 + 0.05 * cell.height) * handwritten
    write_token(sheet, style, sprites, cell.x + x_offset, cell.y + y_offset, scale)
    if handwritten and x_offset > 1.2 and rng.random() < 0.15:  # strike out the leading space
        left_y, right_y = cell.y + cell.height * rng.uniform(0.3, 0.7, 2)
        line = sheet.make_line(cell.x - 0.1, left_y, cell.x + x_offset - 0.2, right_y, jitter=0.03)
        sheet.draw_paths([line], width=0.07, opacity=0.9, layer=PEN_LAYER)


def _strike_out_cell(sheet: Sheet, cell: _Cell) -> None:
    """Draw one or two freehand lines across an empty cell."""
    rng = sheet.rng
    line_count = choose_uniform(rng, (1, 1, 2))
    line_ys = cell.y + cell.height * rng.uniform(0.25, 0.75, (line_count, 1))
    end_ys = line_ys + rng.normal(0, 0.12, 2)
    left, right = cell.x + cell.width * rng.uniform((-0.05, 0.6), (0.3, 1.05))
    lines = [sheet.make_line(left, y0, right, y1, jitter=0.03) for y0, y1 in end_ys]
    sheet.draw_paths(lines, width=sample_log_uniform(rng, 0.04, 0.1), opacity=0.9, layer=PEN_LAYER)


def _strike_out_rows(sheet: Sheet, x: float, y: float, width: float, height: float) -> None:
    """Draw one tall Z across a rectangle of unused rows."""
    rng = sheet.rng
    zigzag = np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) + rng.normal(0, 0.05, (4, 2))
    size = width * rng.uniform(0.3, 0.9), height - rng.uniform(0.3, 1.2)
    origin = x + (width - size[0]) / 2, y + (height - size[1]) / 2
    stroke_width = sample_log_uniform(rng, 0.04, 0.12)
    sheet.draw_paths([zigzag * size + origin], stroke_width, opacity=0.9, layer=PEN_LAYER)


def _draw_table_rules(
    sheet: Sheet, xs: np.ndarray, ys: np.ndarray, handwritten: bool, may_omit_verticals: bool
) -> None:
    """Draw the grid whose column edges are `xs` and whose row edges are `ys`."""
    rng = sheet.rng
    jitter = rng.uniform(0.01, 0.06) if handwritten and rng.random() < 0.35 else 0
    horizontals = [sheet.make_line(xs[0], y, xs[-1], y, jitter) for y in ys]
    if rng.random() < 0.25:  # only the header row is ruled
        horizontals = horizontals[:2]
    verticals = [sheet.make_line(x, ys[0], x, ys[-1], jitter) for x in xs]
    if may_omit_verticals and rng.random() < 0.25:
        verticals = []
    width = sample_log_uniform(rng, 0.025, 0.1)
    opacity = sample_log_uniform(rng, 0.3, 1)
    sheet.draw_paths(horizontals + verticals, width, opacity, PEN_LAYER if jitter else RULE_LAYER)
    if not jitter and rng.random() < 0.3:  # every third rule is bold, as in a sudoku
        bold_width = width * rng.uniform(1.5, 2.5)
        sheet.draw_paths(horizontals[::3] + verticals[::3], bold_width, min(opacity * 1.5, 1))
    if rng.random() < 0.15:
        offset, pitch = rng.random(), sample_log_uniform(rng, 0.5, 1.8)
        paper.draw_ruling(sheet, offset, pitch, squared=rng.random() < 0.7)
    if rng.random() < 0.1:  # the header row is shaded
        window = sheet.get_window(xs[0], ys[0], xs[-1] - xs[0], ys[1] - ys[0])
        header = sheet.layers[RULE_LAYER][window]
        np.maximum(header, int(rng.uniform(30, 110)), out=header)


def compose_digit_boxes(rng: Rng, bank: Bank, digit_height: float) -> Sheet:
    """Return rows with one box per digit, as for a postcode or a vote count, among words."""
    box_count = choose_uniform(rng, (2, 3, 3, 3, 4, 5, 5, 6, 8))
    box_height = sample_log_uniform(rng, 1.1, 2.4)
    box_width = max(min(box_height * rng.uniform(0.65, 1.15), 2), 0.9)
    box_gap = rng.uniform(0.08, 0.4) if rng.random() < 0.45 else 0
    box_pitch = box_width + box_gap
    row_width = box_count * box_pitch
    left = sample_log_uniform(rng, 0.15, 4)
    top = choose_uniform(rng, (0.2, 0.8, 2.2))
    used_rows = choose_uniform(rng, (1, 1, 2, 3))
    row_pitch = box_height + choose_uniform(rng, (0, 0, 0.5, 1.5))
    right_margin = choose_uniform(rng, (0.2, 1, 1, 8))
    unused_rows = choose_weighted(rng, {0: 22, 2: 2, 3: 1.5, 4: 0.5})
    row_count = used_rows + unused_rows
    height = top + row_count * row_pitch + sample_log_uniform(rng, 0.2, 2)
    sheet = Sheet(rng, left + row_width + right_margin, height, digit_height)

    style = sample_style(rng, bank, print_probability=0.08, script_probability=0.1)
    typeface = Typeface(rng, bank)
    if isinstance(style, Pen):
        style.seven_segment = rng.random() < 0.15
    if unused_rows:
        unused_top = top + used_rows * row_pitch
        _strike_out_rows(sheet, left, unused_top, row_width, unused_rows * row_pitch)

    outlines = []
    for row, y in enumerate(top + row_pitch * np.arange(row_count)):
        content = _sample_box_text(rng, bank, box_count, is_used=row < used_rows)
        sprites = []
        for index, character in enumerate(content):
            if character != " ":
                glyph = style.render_token(character)
                centered_x = index * box_pitch + (box_width - measure_width(glyph)) / 2
                sprites += move_sprites(glyph, left=centered_x + rng.normal(0, 0.07 * box_width))
        if sprites:
            y_offset = (box_height - 1) / 2 + rng.normal(0, 0.05 * box_height)
            sheet.place_token(sprites, left + min(sprite.left for sprite in sprites), y + y_offset)
        else:
            sheet.empty_fields.append((left, y, row_width, box_height))
        for index in range(box_count):
            outlines.append(
                paper.make_rectangle(left + index * box_pitch, y, box_width, box_height)
            )
        if left > 1.5 and rng.random() < 0.15:  # a solid bar before the boxes
            sheet.layers[RULE_LAYER][sheet.get_window(0, y, left, box_height)] = 255
        text_left = left + row_width + rng.uniform(0.6, 1.2)
        write_line(sheet, bank, style, text_left, y + 0.2, number_fraction=0.05)

    borders = _apply_border_style(rng, outlines)
    border_width = sample_log_uniform(rng, 0.03, 0.13)
    sheet.draw_paths(borders, border_width, opacity=sample_log_uniform(rng, 0.25, 1))
    if top > 2:
        heading_style = choose_uniform(rng, (style, typeface))
        scale = rng.uniform(0.5, 1)
        write_line(sheet, bank, heading_style, left, y=0.5, number_fraction=0.2, scale=scale)
    return sheet


def _sample_box_text(rng: Rng, bank: Bank, box_count: int, is_used: bool) -> str:
    """Return up to `box_count` characters: digits after optional fillers, a word or nothing."""
    filler_count = int(rng.integers(box_count + 1))
    if rng.random() >= 0.4:
        filler_count = 0
    fillers = choose_uniform(rng, "××XX0 -") * filler_count
    digits = text.sample_digits(rng, box_count - filler_count)
    has_number = rng.random() >= 0.15
    if not is_used:
        return ""
    if has_number:
        return fillers + digits
    word = text.sample_word(rng, bank, uppercase=True) + "EN"
    return choose_uniform(rng, ("", word[:box_count]))


def _apply_border_style(rng: Rng, outlines: list[np.ndarray]) -> list[np.ndarray]:
    """Return the paths that draw the rectangles as solid boxes, a comb or dashed boxes."""
    border_style = choose_weighted(rng, {"solid": 7, "comb": 1.2, "dashed": 1.2})
    if border_style == "solid":
        return outlines
    paths = []
    for outline in outlines:
        if border_style == "comb":  # no top side, and only the lower 40% of the verticals
            tooth_top = 0.4 * outline[0, 1] + 0.6 * outline[2, 1]
            paths.append(np.maximum(outline[1:], (-np.inf, tooth_top)))
            continue
        for start, end in pairwise(outline):
            for fraction in np.arange(0, 1, 0.2):
                paths.append(start + np.outer((fraction, fraction + 0.08), end - start))
    return paths


def compose_form_entry(rng: Rng, bank: Bank, digit_height: float) -> Sheet:
    """Return a printed label, followed by a date or a two-digit number."""
    style = sample_style(rng, bank, print_probability=0.03, script_probability=0.15)
    typeface = Typeface(rng, bank)
    is_date = rng.random() < 0.7
    label_scale = rng.uniform(0.5, 1.1)
    value = text.sample_date(rng) if is_date else f"{int(sample_log_uniform(rng, 1, 99)):02}"
    sprites = style.render_token(value)
    label_text = "Date" if is_date and rng.random() < 0.5 else text.sample_word(rng, bank)
    label = typeface.render_token(label_text + choose_uniform(rng, ":.:"))
    label_width = measure_width(label) * label_scale
    value_left = 0.5 + label_width + sample_log_uniform(rng, 0.15, 2.5)
    width = value_left + measure_width(sprites) + sample_log_uniform(rng, 0.6, 4)
    sheet = Sheet(rng, width, 3, digit_height)
    label_y = 2 - label_scale + rng.normal(0, 0.1)
    write_token(sheet, typeface, label, x=0.5, y=label_y, scale=label_scale)
    sheet.place_token(sprites, value_left, y=1)
    if rng.random() < 0.65:
        paper.draw_underline(sheet, 0.6 + label_width, sheet.width, y=rng.uniform(1.7, 2.3))
    return sheet


def compose_amount(rng: Rng, bank: Bank, digit_height: float) -> Sheet:
    """Return one quickly written number, cropped from a cheque or a form."""
    style: WritingStyle
    if rng.random() < 0.8:
        style = Pen(rng, bank, hurried=True)
    else:
        style = sample_style(rng, bank, print_probability=0.2, script_probability=0.5)
    token = text.sample_amount(rng) if rng.random() < 0.75 else text.sample_number(rng)
    sprites = typeset_token(rng, style, token)
    left = sample_log_uniform(rng, 0.01, 0.8)
    right = sample_log_uniform(rng, 0.03, 0.8)
    top = sample_log_uniform(rng, 0.02, 0.5) - min(0, *(sprite.top for sprite in sprites))
    height = top + rng.uniform(1.15, 1.7)
    sheet = Sheet(rng, left + measure_width(sprites) + right, height, digit_height)
    sheet.place_token(sprites, left, top)
    sheet.cropped = True
    if rng.random() < 0.4:
        paper.draw_underline(sheet, -1, sheet.width + 1, y=top + rng.uniform(0.85, 1.3))
    if rng.random() < 0.5:
        paper.add_security_pattern(sheet)
    return sheet
