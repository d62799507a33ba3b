"""The page generator and its ground truth. An error here becomes a wrong training label."""

import cv2
import numpy as np
import pytest

from recognize.pipeline.classes import DIGITS
from recognize.pipeline.localize.line_recognizer import CTC_ALPHABET
from recognize.pipeline.training.data.scanned import estimate_center_and_height, load_scanned_lines
from recognize.pipeline.training.rebuild import line_targets
from recognize.pipeline.training.rebuild.detector_examples import generate_detector_examples
from recognize.pipeline.training.rebuild.line_examples import generate_line_examples
from recognize.pipeline.training.synth.bank import build_synthetic_bank
from recognize.pipeline.training.synth.camera import photograph_sheet
from recognize.pipeline.training.synth.strokes import STROKE_TEMPLATES, get_stroke_variants
from tests.helpers.command_line import DATA_DIRECTORY, needs_data
from tests.helpers.sheet_factories import make_sheet


def test_digit_templates_span_one_digit_height():
    for digit in DIGITS:
        for strokes in get_stroke_variants(digit):
            ys = np.vstack(strokes)[:, 1]
            assert -0.1 < ys.min() < 0.1 and 0.9 < ys.max() < 1.3
    assert set("0123456789.,-/:") <= STROKE_TEMPLATES.keys()


@pytest.mark.parametrize(("gap", "expected"), [(1, [[0, 1, 2]]), (3, [[0, 1], [2]])])
def test_a_wide_gap_ends_a_row(gap, expected):
    rows = make_sheet("28", "6", gap=gap).group_rows()
    assert [row.character_indices for row in rows] == expected


@pytest.mark.parametrize("seed", range(8))
def test_character_positions_match_their_ink_in_the_photo(seed):
    sheet = make_sheet("2805", "63", seed=seed)
    photo = photograph_sheet(sheet, angle=0.2 * seed, zoom=1.3)
    owner = photo.warp_layer(sheet.owner, cv2.INTER_NEAREST)
    for index, character in enumerate(photo.characters, 1):
        ys, xs = np.nonzero(owner == index)
        distance = np.hypot(xs.mean() - character.x, ys.mean() - character.y)
        assert distance < 0.2 * character.digit_height
    assert (owner[photo.ink > 200] > 0).mean() > 0.95


def test_the_same_seed_gives_the_same_examples():
    first, second = (generate_line_examples(build_synthetic_bank(), 0, 3, 4) for _ in range(2))
    assert all(np.array_equal(first[name], second[name]) for name in first)


def test_line_recognizer_targets_align_with_the_ink():
    examples = generate_line_examples(build_synthetic_bank(), 0, 0, 40)
    ink_mask = examples["ink"].reshape(40, -1, 32).swapaxes(1, 2) > 100
    assert np.median(examples["image"][..., 0][ink_mask]) < -25
    character_count = (examples["text"] > CTC_ALPHABET.index(" ")).sum()
    labelled_column_count = (examples["center_offset"] != line_targets.UNKNOWN).sum()
    assert 2 < labelled_column_count / character_count < 4


def test_line_detector_targets_align_with_the_ink():
    examples = generate_detector_examples(build_synthetic_bank(), [], 0, 40)
    contrast = np.abs(examples["image"][:, ::2, ::2].astype(float)).sum(3)
    line_contrast = contrast[examples["horizontal"] > 0.7].mean()
    background_contrast = contrast[examples["horizontal"] == 0].mean()
    assert line_contrast > 1.5 * background_contrast


def test_center_and_digit_height_are_estimated_from_a_line_image():
    image = 255 - make_sheet("2805", "63").ink
    center_y, digit_height = estimate_center_and_height(image, "2805 63")
    assert (center_y, digit_height) == pytest.approx((48, 32), abs=4)


@needs_data
def test_no_writer_is_both_trained_on_and_held_out():
    training_writers = {line.writer for line in load_scanned_lines(DATA_DIRECTORY, held_out=False)}
    held_out_writers = {line.writer for line in load_scanned_lines(DATA_DIRECTORY, held_out=True)}
    assert not training_writers & held_out_writers
    assert len(held_out_writers) > 0.1 * len(training_writers)
