"""Hand-built centerlines, and a line recognizer whose frames are given."""

import numpy as np

from recognize.pipeline.localize.centerlines import Centerline
from recognize.pipeline.localize.contrast import ImagePyramid
from recognize.pipeline.localize.ctc_peaks import recognize_lines
from recognize.pipeline.localize.line_crops import CROP_HEIGHT, GAP_WIDTH, crop_line
from recognize.pipeline.localize.line_recognizer import (
    CTC_ALPHABET,
    FRAME_WIDTH,
    OFFSET_UNIT,
    ORIENTATIONS,
    SCALAR_OUTPUTS,
)
from recognize.pipeline.localize.settings import LocalizerSettings

SETTINGS = LocalizerSettings()
BLANK_PYRAMID = ImagePyramid(np.zeros((CROP_HEIGHT, 80), np.uint8))
_LOGIT = 9  # of a certain output


def make_centerline(left, right, y, size=20, score=1.0):
    """Return a horizontal centerline. All lengths are in pixels."""
    xs = np.arange(left, right + 1, size / 2)
    points = np.column_stack([xs, np.full(len(xs), y)])
    return Centerline(points, np.full(len(xs), float(size)), score=score)


PAGE_CENTERLINE = make_centerline(12, 66, 16, size=18)  # its crop has the page's own coordinates


def recognize_frames(
    frames, ink_ranges=(), centerline=PAGE_CENTERLINE, orientation="upright", vertical_offset=0
):
    """Return the RecognizedLine of a fake network's outputs, checked to be the same in a batch.

    `frames` maps the index of a frame to its {symbol: probability}; the remainder is blank.
    Each of `ink_ranges` is (left column, right column, the column for which that ink votes).
    """
    crop = crop_line(BLANK_PYRAMID, centerline)
    frame_count = crop.image.shape[1] // FRAME_WIDTH
    symbols = np.zeros((frame_count, len(CTC_ALPHABET)), np.float32)
    for frame, by_symbol in frames.items():
        for symbol, probability in by_symbol.items():
            symbols[frame, CTC_ALPHABET.index(symbol)] = probability
    symbols[:, 0] = 1 - symbols.sum(1)

    ink = np.full((frame_count * FRAME_WIDTH, CROP_HEIGHT), -_LOGIT, np.float32)
    pixel_offsets = np.zeros((frame_count, CROP_HEIGHT // 2), np.float32)
    for left, right, center in ink_ranges:
        ink[left:right, 7:25] = _LOGIT
        frame_centers = np.arange(left + 1, right, FRAME_WIDTH)[:, None]
        pixel_offsets[left // FRAME_WIDTH : right // FRAME_WIDTH] = center - frame_centers

    scalars = {
        "raised": -_LOGIT,
        "struck": -_LOGIT,
        "vertical_offset": vertical_offset / OFFSET_UNIT,
    }
    orientation_logits = np.float32([_LOGIT * (name == orientation) for name in ORIENTATIONS])
    outputs = {
        "symbols": np.log(symbols + 1e-9),
        "orientations": np.tile(orientation_logits, (frame_count, 1)),
        **{name: np.full(frame_count, scalars.get(name, 0), np.float32) for name in SCALAR_OUTPUTS},
        "ink": ink.reshape(frame_count, FRAME_WIDTH, CROP_HEIGHT),
        "pixel_offsets": pixel_offsets / OFFSET_UNIT,
    }

    def predict_two_crops(image):
        gap = [frame_count - 1] * (GAP_WIDTH // FRAME_WIDTH)  # the last frame is blank
        indices = [*gap, *range(frame_count)] * 2 + gap
        return {name: values[indices] for name, values in outputs.items()}

    first, second = recognize_lines(predict_two_crops, [crop, crop], SETTINGS)
    assert second.spelling == first.spelling
    np.testing.assert_allclose(second.centers, first.centers, atol=1e-3)
    return second
