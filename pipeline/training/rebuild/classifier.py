"""Train the `default` MLP on the glyphs that the localizer cuts, and on isolated digits."""

import re
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize_scalar

from recognize.models.calibration import fit_temperature
from recognize.models.mlp import MLP, log_softmax, softmax
from recognize.models.optimize import MLPSettings, train_mlp
from recognize.models.store import Model
from recognize.pipeline.classes import CLASSES, CLUTTER, DIGITS, LETTER, PLAIN_NUMBER_REGEX
from recognize.pipeline.classify import combine_opinions
from recognize.pipeline.extract import DEFAULT_FEATURES, MLP_FEATURES, PLACEMENT, get_column_mask
from recognize.pipeline.training.adapt.forced_alignment import (
    LENIENT_MIN_LIKELIHOOD,
    align_transcript,
)
from recognize.pipeline.training.adapt.proposals import UNCLEAR
from recognize.pipeline.training.glyphs import GlyphRows
from recognize.pipeline.training.rebuild.labelled_pages import LabelledPage
from recognize.pipeline.training.rebuild.line_targets import transliterate
from recognize.pipeline.training.rebuild.truth import label_candidates_by_box
from recognize.pipeline.training.rows import LabelledRows
from recognize.pipeline.training.synth.sampling import Rng

SETTINGS = MLPSettings(
    hidden_sizes=(640, 256),
    epochs=6,
    batch_size=1024,
    learning_rate=2e-3,
    weight_decay=0.2,
    dropout=0.1,
    label_smoothing=0.002,
)
FINE_TUNING_SETTINGS = replace(SETTINGS, epochs=3, batch_size=512, learning_rate=6e-4)

_MLP_COLUMNS = get_column_mask(MLP_FEATURES, DEFAULT_FEATURES)
_MAX_ROWS_BY_BOX = 40  # from one page; a rough desk would give more than all the digits
_CLEAR_LETTER_FRACTION = 0.15  # of the unmistakable letters, which teach little
_PLACED_FRACTION = 0.15  # of the isolated digits, which get the placement of a digit on a page


def build_page_rows(pages: list[LabelledPage], rng: Rng) -> LabelledRows:
    """Return the features and the class of every candidate whose class is known."""
    matrices, labels = [], []
    for page in pages:
        candidates = page.segmentation.candidates
        if page.line_texts is not None:
            page_labels = _label_by_alignment(page, rng)
        else:
            page_labels = label_candidates_by_box(candidates, page.characters or [])
            kept_count = _MAX_ROWS_BY_BOX if page.characters else 0
            page_labels[rng.permutation(len(page_labels))[kept_count:]] = UNCLEAR
        matrices.append(page.segmentation.features[page_labels != UNCLEAR])
        labels.append(page_labels[page_labels != UNCLEAR])
    return LabelledRows(np.vstack(matrices), np.concatenate(labels))


def _label_by_alignment(page: LabelledPage, rng: Rng) -> np.ndarray:
    """Align each line's text with its candidates, as the line recognizer scored them."""
    candidates = page.segmentation.candidates
    labels = np.full(len(candidates), UNCLEAR)
    for index, text in enumerate(page.line_texts or ()):
        rows, hints = np.flatnonzero(candidates.line == index), candidates.lines[index].hints
        if text is None or hints is None or not len(rows):
            continue
        line_candidates = replace(
            candidates, boxes=candidates.boxes[rows], line=candidates.line[rows]
        )
        probabilities = hints.classes[candidates.spans[rows, 0]]
        numbers = [
            match.lstrip("-.,") for match in re.findall(PLAIN_NUMBER_REGEX, transliterate(text))
        ]
        alignment = align_transcript(
            line_candidates, probabilities, numbers, LENIENT_MIN_LIKELIHOOD**1.5
        )
        cumulative = alignment.targets.cumsum(1)
        sampled = (cumulative >= rng.random((len(rows), 1)) * cumulative[:, -1:]).argmax(1)

        is_clear_letter = probabilities[:, CLASSES.index(LETTER)] > 0.97
        is_skipped = is_clear_letter & (rng.random(len(rows)) > _CLEAR_LETTER_FRACTION)
        # Empty bubbles would teach that a round 0 is clutter. The confidence model handles them.
        is_skipped |= (probabilities[:, 0] > 0.5) & (sampled == CLASSES.index(CLUTTER))
        labels[rows] = np.where(alignment.usable_mask & ~is_skipped, sampled, UNCLEAR)
    return labels


def train_default_classifier(
    page_rows: LabelledRows,
    held_out_rows: LabelledRows,
    isolated: GlyphRows,
    initial_network: MLP | None,
    rng: Rng,
) -> Model:
    """Return the model, calibrated on `held_out_rows` and on the held-out isolated digits.

    The rows from pages have DEFAULT_FEATURES, and the isolated digits MLP_FEATURES.
    """
    page_matrix = page_rows.matrix[:, _MLP_COLUMNS]
    # Isolated digits are cheap and varied. With a placement, what they teach holds on pages too.
    digits = isolated.training
    placement = np.flatnonzero(get_column_mask([PLACEMENT], MLP_FEATURES))
    is_placed = rng.random(len(digits.labels)) < _PLACED_FRACTION
    for digit in range(len(DIGITS)):
        rows = np.flatnonzero(is_placed & (digits.labels == digit))
        sources = rng.choice(np.flatnonzero(page_rows.labels == digit), len(rows))
        digits.matrix[rows[:, None], placement] = page_matrix[sources[:, None], placement]

    network = train_mlp(
        np.vstack([page_matrix, digits.matrix]),
        np.concatenate([page_rows.labels, digits.labels]),
        len(CLASSES),
        FINE_TUNING_SETTINGS if initial_network else SETTINGS,
        rng,
        initial_network=initial_network,
    )
    outputs = network.forward(held_out_rows.matrix[:, _MLP_COLUMNS])
    temperature = fit_temperature(outputs, held_out_rows.labels)
    digit_outputs = network.forward(isolated.validation.matrix)[:, : len(DIGITS)]
    return Model(
        name="default",
        network=network,
        classes=CLASSES,
        features=DEFAULT_FEATURES,
        temperature=temperature,
        digit_temperature=fit_temperature(digit_outputs, isolated.validation.labels),
        glyph_weight=fit_glyph_weight(held_out_rows, softmax(outputs / temperature)),
    )


def fit_glyph_weight(rows: LabelledRows, glyph_probabilities: np.ndarray) -> float:
    """Return the weight at which the two readers together best tell the digits of `rows` apart.

    Only digits count, since the other classes were labelled by the line recognizer itself.
    """
    line_probabilities = rows.matrix[:, ~_MLP_COLUMNS].astype(np.float32)
    is_used = (rows.labels < len(DIGITS)) & line_probabilities.any(1)
    line, glyph = line_probabilities[is_used], glyph_probabilities[is_used]

    def compute_loss(weight: float) -> float:
        log_probabilities = log_softmax(combine_opinions(line, glyph, weight)[:, : len(DIGITS)])
        return -float(log_probabilities[np.arange(len(line)), rows.labels[is_used]].mean())

    return float(minimize_scalar(compute_loss, bounds=(0, 2), method="bounded").x)
