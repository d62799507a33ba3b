"""The generator's entry point: choose a layout, then add dirt, drawings and stamps."""

from collections.abc import Callable

from recognize.pipeline.training.synth import (
    clutter,
    corrections,
    diagrams,
    fields,
    logbooks,
    pages,
    paper,
    screens,
)
from recognize.pipeline.training.synth.bank import Bank
from recognize.pipeline.training.synth.sampling import (
    Rng,
    choose_uniform,
    choose_weighted,
)
from recognize.pipeline.training.synth.sheet import Sheet

# A layout takes the digit height in pixels, and returns a new sheet with writing on it.
Layout = Callable[[Rng, Bank, float], Sheet]

LAYOUT_WEIGHTS: dict[Layout, float] = {
    pages.compose_prose: 40,
    pages.compose_ledger: 16,
    pages.compose_manuscript: 3,
    pages.compose_receipt: 4,
    pages.compose_scattered_digits: 9,
    pages.compose_spaced_digits: 2,
    pages.compose_single_token: 22,
    pages.compose_blank: 5,
    fields.compose_table: 15,
    fields.compose_digit_boxes: 13,
    fields.compose_form_entry: 14,
    fields.compose_amount: 48,
    logbooks.compose_logbook: 20,
    logbooks.compose_listing: 9,
    logbooks.compose_truth_table: 7,
    corrections.compose_corrections: 7,
    diagrams.compose_graph: 7,
    diagrams.compose_fractions: 2,
    diagrams.compose_postmark: 2,
    screens.compose_display: 16,
    screens.compose_meter: 4,
    screens.compose_caption: 2,
}
_EFFECT_PROBABILITIES = {
    paper.add_specks: 0.2,
    paper.add_show_through: 0.08,
    paper.add_security_pattern: 0.04,
}


def compose_sheet(rng: Rng, bank: Bank, digit_height: float, layout: Layout | None = None) -> Sheet:
    """Return a sheet whose digits are about `digit_height` pixels high.

    Without a `layout`, one is sampled from LAYOUT_WEIGHTS.
    """
    if layout is None:
        weights = LAYOUT_WEIGHTS if bank.lines else LAYOUT_WEIGHTS | {pages.compose_manuscript: 0}
        layout = choose_weighted(rng, weights)
    sheet = layout(rng, bank, digit_height)
    for add_effect, probability in _EFFECT_PROBABILITIES.items():
        if rng.random() < probability:
            add_effect(sheet)
    if sheet.cropped:
        return sheet

    clutter_count = choose_uniform(rng, (0, 0, 0, 1, 1, 3))
    for _ in range(clutter_count):
        clutter.add_clutter(sheet)
    illustration_count = choose_uniform(rng, (0, 0, 0, 0, 1, 3))
    if bank.drawings:
        for _ in range(illustration_count):
            clutter.add_illustration(sheet, bank)
    is_form = layout in (fields.compose_digit_boxes, fields.compose_table)
    if rng.random() < (0.25 if is_form else 0.08):
        clutter.add_stamp(sheet, bank)
    return sheet
