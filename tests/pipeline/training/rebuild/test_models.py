"""Labelling generated pages, and training and validating the MLPs on them."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from recognize.models.mlp import softmax
from recognize.models.store import WEIGHTS_DIRECTORY, load_model
from recognize.pipeline.classes import CLASSES, DIGITS
from recognize.pipeline.decode.confidence import NETWORK_NAME, NO_NUMBER, RIGHT, WRONG
from recognize.pipeline.extract import (
    COLUMN_COUNTS,
    DEFAULT_FEATURES,
    MLP_FEATURES,
    FeatureExtractor,
)
from recognize.pipeline.localize.page import PageLocalizer
from recognize.pipeline.training.adapt.segmentation import build_segmentation
from recognize.pipeline.training.glyphs import GlyphRows, drawn_digits
from recognize.pipeline.training.rebuild import classifier, confidence_model
from recognize.pipeline.training.rebuild.labelled_pages import (
    FIELDS,
    LabelledPage,
    PageLabeller,
    remove_hints,
)
from recognize.pipeline.training.rebuild.truth import TextLabel
from recognize.pipeline.training.rebuild.validation import count_outcomes, format_outcomes
from recognize.pipeline.training.rows import LabelledRows, plain_rows
from recognize.pipeline.training.synth.bank import build_synthetic_bank
from recognize.pipeline.values import Page
from tests.helpers.text_images import draw_printed_text

MODEL = load_model()
INPUT_COUNT = sum(COLUMN_COUNTS[name] for name in MLP_FEATURES)


@pytest.fixture(scope="module")
def generated_pages():
    labeller, bank = PageLabeller(WEIGHTS_DIRECTORY), build_synthetic_bank()
    rngs = map(np.random.default_rng, range(40))
    return [labeller.label_generated_page(bank, rng) for rng in rngs]


def label_printed_text(written, label_text):
    """Return a page that shows `written`, and whose only label is `label_text`, if there is one."""
    page = Page.of(np.asarray(draw_printed_text(written)))
    segmentation = build_segmentation(PageLocalizer().localize(page), FeatureExtractor(), "auto")
    label = TextLabel(label_text, (0, 0, page.width, page.height), is_exact=True)
    return LabelledPage("printed", segmentation, [label] if label_text else [], [], [])


@pytest.mark.parametrize(
    ("written", "label_text", "expected"),
    [
        ("4728", "4728", Counter(expected=1, right=1, accepted=1)),
        ("4728", "4723", Counter(expected=1, accepted=1, silent=1)),
        ("4728", "", Counter(false=1, accepted=1, silent=1)),
        ("47.28-", "47.28-", Counter(expected=1, right=1)),
        ("", "4728", Counter(expected=1)),
    ],
    ids=["right", "wrong", "false", "marked", "missed"],
)
def test_validation_counts_what_the_decoder_reports(written, label_text, expected):
    assert count_outcomes(MODEL, [label_printed_text(written, label_text)]) == {"printed": expected}


def test_validation_counts_e_notation_as_right():
    counts = count_outcomes(MODEL, [label_printed_text("7.57E-02", "7.57E-02")])["printed"]
    assert (counts["right"], counts["silent"]) == (counts["expected"], 0)


def test_outcomes_are_formatted_as_percentages():
    text = format_outcomes(Counter(expected=200, right=150, false=4, accepted=100, silent=1))
    assert text == "200 numbers, right 75.0%, false 2.0%, accepted 50.0%, wrong among those 1.0%"


def test_the_labels_of_generated_pages_agree_with_most_readings(generated_pages):
    for pages in generated_pages, list(map(remove_hints, generated_pages)):
        counts = sum(count_outcomes(MODEL, pages).values(), Counter())
        assert counts["expected"] > 100
        assert 0.3 < counts["right"] / counts["expected"] <= 1
    assert not any(page.segmentation.features[:, INPUT_COUNT:].any() for page in pages)


def test_generated_fields_are_empty_or_agree_with_most_readings():
    labeller, bank = PageLabeller(WEIGHTS_DIRECTORY), build_synthetic_bank()
    pages = [labeller.label_field(bank, np.random.default_rng(seed)) for seed in range(24)]
    assert {page.segmentation.layout for page in pages} == {"line"}
    assert any(not page.labels for page in pages)
    counts = count_outcomes(MODEL, pages)[FIELDS]
    assert counts["right"] > counts["expected"] / 2


def test_aligned_labels_count_the_digits_that_were_written(generated_pages):
    pages = [page for page in generated_pages if page.line_texts]
    labels = classifier.build_page_rows(pages, np.random.default_rng(0)).labels
    digit_count = sum(character.text.isdigit() for page in pages for character in page.characters)
    assert 0.8 < (labels < len(DIGITS)).sum() / digit_count < 1.03


def test_the_classifier_learns_the_glyphs_of_labelled_pages(generated_pages, monkeypatch):
    settings = replace(classifier.SETTINGS, hidden_sizes=(64,), epochs=30, batch_size=64)
    monkeypatch.setattr(classifier, "SETTINGS", settings)
    rng = np.random.default_rng(0)
    training_rows = classifier.build_page_rows(generated_pages[:30], rng)
    held_out_rows = classifier.build_page_rows(generated_pages[30:], rng)
    digit_rows = [plain_rows(drawn_digits(), MLP_FEATURES) for _ in range(2)]
    isolated = GlyphRows(*digit_rows, sources=np.full(len(digit_rows[1].labels), "drawn"))
    model = classifier.train_default_classifier(training_rows, held_out_rows, isolated, None, rng)
    assert (model.features, model.network.layer_sizes[0]) == (DEFAULT_FEATURES, INPUT_COUNT)
    is_digit = held_out_rows.labels < len(DIGITS)
    outputs = model.network.forward(held_out_rows.matrix[is_digit, :INPUT_COUNT])
    assert (outputs.argmax(1) == held_out_rows.labels[is_digit]).mean() > 0.6


@pytest.mark.parametrize(("is_informative", "low", "high"), [(True, 0.7, 2), (False, 0, 0.15)])
def test_the_glyph_gets_a_weight_only_if_it_is_informative(is_informative, low, high):
    rng = np.random.default_rng(0)
    labels = rng.integers(len(DIGITS), size=1000)

    def simulate_reader(classes):
        logits = rng.normal(size=(len(classes), len(CLASSES)))
        return softmax(np.float32(2 * (logits + 2 * np.eye(len(CLASSES))[classes])))

    matrix = np.hstack([np.zeros((len(labels), INPUT_COUNT)), simulate_reader(labels)])
    by_glyph = simulate_reader(labels if is_informative else rng.permutation(labels))
    assert low <= classifier.fit_glyph_weight(LabelledRows(matrix, labels), by_glyph) <= high


def test_proposals_get_the_verdict_of_their_label():
    pages = [label_printed_text("4728", label_text) for label_text in ("4728", "4723", "")]
    pages.append(label_printed_text("", "4728"))
    verdicts = [each.verdicts.tolist() for each in confidence_model.label_proposals(MODEL, pages)]
    assert verdicts == [[RIGHT], [WRONG], [NO_NUMBER]]


def test_the_confidence_model_learns_to_rank_right_proposals_first(generated_pages):
    labelled = list(confidence_model.label_proposals(MODEL, generated_pages))
    network = confidence_model.train_confidence_network(labelled, np.random.default_rng(0))
    assert network.layer_sizes[0] == MODEL.auxiliary_networks[NETWORK_NAME].layer_sizes[0]
    inputs = np.vstack([page.inputs for page in labelled])
    is_right = np.concatenate([page.verdicts for page in labelled]) == RIGHT
    confidences = softmax(network.forward(inputs))[:, RIGHT]
    assert confidences[is_right].mean() > confidences[~is_right].mean() + 0.3
