"""The line recognizer: a network that reads a line crop and says which ink is whose.

It answers once per frame of FRAME_WIDTH columns. It was trained by connectionist temporal
classification (CTC), so a character shows as a peak of a frame or two, between blank frames.
"""

import string
from dataclasses import dataclass

from recognize.models.mlp import softmax
from recognize.models.onnx import OnnxNetwork
from recognize.pipeline.classes import NUMBER_CHARACTERS
from recognize.pipeline.localize.contrast import ContrastImage
from recognize.pipeline.values import Floats

BLANK = "_"
SPACE = " "
ANY_CURRENCY = "$"
OTHER_SYMBOL = "*"
OTHER_LETTER = "ж"  # also a digit of another script
NAMED_SYMBOLS = "+=()%"
CTC_ALPHABET = (
    BLANK
    + SPACE
    + "".join(NUMBER_CHARACTERS)
    + ANY_CURRENCY
    + NAMED_SYMBOLS
    + OTHER_SYMBOL
    + string.ascii_lowercase
    + OTHER_LETTER
)
# A mirrored line shows through from the back of the paper.
ORIENTATIONS = ("upright", "upside down", "sideways", "mirrored")
SCALAR_OUTPUTS = ("vertical_offset", "height_error", "center_offset", "raised", "struck")
FRAME_WIDTH = 2  # columns
OFFSET_UNIT = 8  # the network gives distances in units of this many pixels


@dataclass(frozen=True, eq=False)
class Frames:
    """The recognizer's outputs. The first axis counts frames, and distances are in pixels."""

    symbols: Floats  # (frames, CTC_ALPHABET) probabilities
    orientations: Floats  # (frames, ORIENTATIONS) logits
    vertical_offset: Floats  # (frames,) from the middle of the crop down to that of the writing
    height_error: Floats  # (frames,) by which the digits are higher than CROP_DIGIT_HEIGHT
    center_offset: Floats  # (frames,) from the frame to the centre of its character
    raised: Floats  # (frames,) logits of being a superscript
    struck: Floats  # (frames,) logits of being struck out
    ink: Floats  # (frames, FRAME_WIDTH, rows) logits of being this line's writing
    pixel_offsets: Floats  # (frames, rows / 2) from that ink to the centre of its character


def predict_frames(network: OnnxNetwork, image: ContrastImage) -> Frames:
    """Run the recognizer on a (CROP_HEIGHT, columns, 3) image."""
    outputs = network(image)
    outputs["symbols"] = softmax(outputs["symbols"])
    for name in "vertical_offset", "height_error", "center_offset", "pixel_offsets":
        outputs[name] *= OFFSET_UNIT
    return Frames(**outputs)
