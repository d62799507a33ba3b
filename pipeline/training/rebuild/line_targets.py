"""A line crop to learn from, and how the recognizer's targets for it are stored as int8."""

import re
import unicodedata
from dataclasses import dataclass, field

import numpy as np

from recognize.pipeline.localize.contrast import ContrastImage
from recognize.pipeline.localize.line_crops import CROP_HEIGHT
from recognize.pipeline.localize.line_recognizer import (
    ANY_CURRENCY,
    CTC_ALPHABET,
    FRAME_WIDTH,
    OFFSET_UNIT,
    OTHER_LETTER,
    OTHER_SYMBOL,
    SCALAR_OUTPUTS,
)

UNKNOWN = -128  # a target that adds nothing to the loss
MAX_INK = 127  # the `ink` target of a fully inked pixel
OFFSET_RESOLUTION = 32  # stored levels per OFFSET_UNIT

_PLAIN_FORMS = str.maketrans("\u2019\u2013\u2212\u00b7", "'--.")


@dataclass(eq=False)
class LabelledCrop:
    image: ContrastImage
    text: str | None  # in CTC_ALPHABET; None if the crop lies upside down or sideways
    targets: dict[str, np.ndarray] = field(default_factory=dict)  # see `create_unknown_targets`


def create_unknown_targets(frame_count: int) -> dict[str, np.ndarray]:
    """Return one array per output but the symbols, and `allows_character`: where a peak may lie."""
    shapes: dict[str, tuple[int, ...]] = {
        **dict.fromkeys(("allows_character", "orientations", *SCALAR_OUTPUTS), ()),
        "ink": (FRAME_WIDTH, CROP_HEIGHT),
        "pixel_offsets": (CROP_HEIGHT // 2,),
    }
    return {
        name: np.full((frame_count, *shape), UNKNOWN, np.int8) for name, shape in shapes.items()
    }


def transliterate(text: str) -> str:
    """Return `text` in CTC_ALPHABET, with one symbol for each character."""
    return "".join(map(_transliterate_character, text.translate(_PLAIN_FORMS)))


def remove_dot_leaders(text: str) -> str:
    """Replace each run of three or more dots, which is a line to write on, by a space."""
    return " ".join(re.sub(r"\.{3,}", " ", text).split())


def encode_offsets(pixels: np.ndarray) -> np.ndarray:
    levels = np.rint(pixels * OFFSET_RESOLUTION / OFFSET_UNIT)
    return np.asarray(levels.clip(-127, 127), np.int8)


def _transliterate_character(character: str) -> str:
    base_letter = unicodedata.normalize("NFD", character.lower())[0]
    if base_letter in CTC_ALPHABET[1:]:
        return base_letter
    category = unicodedata.category(character)
    if category == "Sc":
        return ANY_CURRENCY
    return OTHER_LETTER if category[0] == "L" or category == "Nd" else OTHER_SYMBOL
