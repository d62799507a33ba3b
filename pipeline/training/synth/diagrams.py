"""Layouts of short numbers among drawings: the nodes of a graph, fractions and postmarks."""

import numpy as np

from recognize.pipeline.training.synth import paper, text
from recognize.pipeline.training.synth.bank import Bank
from recognize.pipeline.training.synth.sampling import (
    Rng,
    choose_uniform,
    choose_weighted,
    sample_log_uniform,
)
from recognize.pipeline.training.synth.sheet import PEN_LAYER, PRINT_LAYER, Sheet
from recognize.pipeline.training.synth.sprites import measure_width
from recognize.pipeline.training.synth.typeface import Typeface
from recognize.pipeline.training.synth.writing import sample_style, typeset_token

# In units of half a label's width and height.
_OUTLINES = {
    "box": paper.make_rectangle(-1, -1, 2, 2),
    "triangle": np.array([[0, -2.1], [1.8, 1], [-1.8, 1], [0, -2.1]]),
    "diamond": 1.6 * np.array([[0, -1], [1, 0], [0, 1], [-1, 0], [0, -1]]),
}


def compose_graph(rng: Rng, bank: Bank, digit_height: float) -> Sheet:
    """Labels in tight circles, boxes or triangles, joined by edges. Some nodes are empty."""
    style, pitch = (
        sample_style(rng, bank, print_probability=0.06, script_probability=0.1),
        sample_log_uniform(rng, 3.2, 5.5),
    )
    column_count, row_count = int(rng.integers(1, 5)), int(rng.integers(1, 3))
    sheet = Sheet(rng, column_count * pitch + 1, row_count * pitch + 1, digit_height)
    pen_width, strokes = sample_log_uniform(rng, 0.05, 0.14), []
    for row, column in np.ndindex(row_count, column_count):
        center = 0.5 + (np.array([column, row]) + 0.5 + rng.normal(0, 0.06, 2)) * pitch
        labels = {
            str(int(sample_log_uniform(rng, 1, 40))): 7,
            text.sample_variable(rng)[0]: 1.5,
            "": 1,
        }
        label_width = 0.7
        if label := choose_weighted(rng, labels):
            sprites = style.render_token(label)
            label_width = measure_width(sprites)
            sheet.place_token(sprites, center[0] - label_width / 2, center[1] - 0.5)
        radii = np.array([max(label_width, 0.8), 1]) / 2 + sample_log_uniform(rng, 0.12, 0.6)
        shape = choose_weighted(rng, {"circle": 6, "box": 2, "triangle": 2, "diamond": 0.5})
        outline = 1.1 * paper.make_circle(rng, 0.04) if shape == "circle" else _OUTLINES[shape]
        strokes.append(center + outline * radii + rng.normal(0, 0.015, outline.shape))
        for _ in range(choose_uniform(rng, (0, 1, 1, 2))):
            start = (
                choose_uniform(rng, strokes[-1])
                if shape != "circle"
                else strokes[-1][rng.integers(40)]
            )
            outward = (start - center) / np.hypot(*(start - center))
            strokes.insert(0, np.array([start, start + outward * rng.uniform(0.5, 1.5)]))
    sheet.draw_paths(strokes, pen_width, rng.uniform(0.8, 1), PEN_LAYER)
    if rng.random() < 0.35:
        paper.draw_ruling(
            sheet, rng.random(), sample_log_uniform(rng, 0.8, 2.5), rng.random() < 0.3
        )
    return sheet


def compose_fractions(rng: Rng, bank: Bank, digit_height: float) -> Sheet:
    """A row of stacked fractions with operators between them."""
    style = sample_style(rng, bank, print_probability=0.12, script_probability=0.15)
    sheet = Sheet(rng, rng.uniform(6, 14), 4.2, digit_height)
    x, bar_y = rng.uniform(0.4, 1.5), 2.1
    while x < sheet.width - 3:
        terms = [
            choose_uniform(
                rng,
                (text.sample_digits(rng, choose_uniform(rng, (1, 1, 2))),) * 3
                + (text.sample_variable(rng)[0],),
            )
        ]
        terms.append(text.sample_digits(rng, choose_uniform(rng, (1, 1, 2))))
        numerator, denominator = (
            style.render_token(term) for term in rng.permutation(terms).tolist()
        )
        width = max(measure_width(numerator), measure_width(denominator)) + rng.uniform(0.2, 0.8)
        clearance = rng.uniform(0.1, 0.4)
        for sprites, y in (numerator, bar_y - clearance - 1), (denominator, bar_y + clearance):
            sheet.place_token(sprites, x + (width - measure_width(sprites)) / 2, y)
        sheet.draw_paths(
            [sheet.make_line(x, bar_y, x + width, bar_y, 0.03)],
            sample_log_uniform(rng, 0.05, 0.1),
            0.9,
            PEN_LAYER,
        )
        operator = style.render_token(choose_uniform(rng, "+-==×"))
        x = sheet.place_token(operator, x + width + rng.uniform(0.3, 0.8), bar_y - 0.55) + 0.5
    return sheet


def compose_postmark(rng: Rng, bank: Bank, digit_height: float) -> Sheet:
    """A date and an hour in worn print, inside a ring and beside wavy lines."""
    typeface, radius = Typeface(rng, bank), rng.uniform(3.2, 4.5)
    typeface.defect = choose_uniform(rng, ("flaked", "flaked", None))
    sheet = Sheet(rng, 2 * radius + rng.uniform(1, 6), 2 * radius + 0.6, digit_height)
    center, row_height = radius + 0.3, rng.uniform(1.2, 1.6)
    month = choose_uniform(rng, "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC".split())
    hour = str(rng.integers(1, 13)) + choose_uniform(rng, ("", "", "30", "-30"))
    rows = [month, str(rng.integers(1, 32))], [hour, choose_uniform(rng, ("AM", "PM"))]
    for row, tokens in enumerate([*rows, [str(rng.integers(1890, 2030))]]):
        words = [typeset_token(rng, typeface, token) for token in tokens]
        x = center - (sum(map(measure_width, words)) + typeface.space_width * (len(words) - 1)) / 2
        for sprites in words:
            y = center - 0.5 + (row - 1) * row_height
            x = (
                sheet.place_token(sprites, x, y, opacity=rng.uniform(0.6, 1), layer=PRINT_LAYER)
                + typeface.space_width
            )
    xs = np.linspace(choose_uniform(rng, (0, 2 * center)), sheet.width + 1, 50)
    waves = [np.c_[xs, y + 0.3 * np.sin(xs)] for y in np.arange(1, sheet.height, 1.1)]
    sheet.draw_paths(
        [center + radius * paper.make_circle(rng), *waves],
        sample_log_uniform(rng, 0.06, 0.16),
        0.8,
        PRINT_LAYER,
    )
    return sheet
