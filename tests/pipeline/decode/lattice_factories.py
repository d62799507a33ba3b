"""Hand-built inputs of the decoder, and a decoder whose confidence model is a constant."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from recognize.models.store import load_model
from recognize.pipeline.classes import (
    BAD_SEGMENTATION,
    CLASSES,
    CLUTTER,
    CURRENCY,
    LETTER,
    NUMBER_CHARACTERS,
    SYMBOL,
)
from recognize.pipeline.decode.confidence import NETWORK_NAME
from recognize.pipeline.decode.lattice import LatticeDecoder
from recognize.pipeline.decode.segments import NO_CHARACTER
from recognize.pipeline.values import Candidates, Line, LineHints, Scores

PITCH, WIDTH, HEIGHT = 22, 18, 30  # of a segment, in pixels
DEFAULT_MODEL = load_model()


def make_line(*arcs, classes=CLASSES):
    """Return the Candidates and Scores of one line without hints.

    Each arc is (first segment, stop, {class: probability}). The remainder is a bad segmentation.
    """
    spans = np.array([arc[:2] for arc in arcs], np.int32)
    segment_boxes = np.int32([[PITCH * index, 0, WIDTH, HEIGHT] for index in range(spans.max())])
    boxes = np.int32(
        [[PITCH * start, 0, PITCH * (stop - start - 1) + WIDTH, HEIGHT] for start, stop in spans]
    )
    rows = [{BAD_SEGMENTATION: 1 - sum(by_class.values())} | by_class for *_, by_class in arcs]
    probabilities = np.float32([[row.get(name, 0) for name in classes] for row in rows])
    candidates = Candidates(
        glyphs=np.zeros((len(arcs), 28, 28), np.float32),
        boxes=boxes,
        line=np.zeros(len(arcs), np.int32),
        spans=spans,
        lines=(Line(segment_boxes),),
    )
    return candidates, Scores(probabilities, classes)


def make_arcs(*distributions):
    """Return one arc per segment, from the {class: probability} of each."""
    return [(index, index + 1, by_class) for index, by_class in enumerate(distributions)]


def make_recognized_line(text, raised=(), struck=()):
    """Return the Candidates and Scores of a line with hints, in which `text` is certain.

    A space is a gap of PITCH, "_" is clutter, and a lower-case letter is lower than a digit.
    `raised` and `struck` list the indices of the segments with that mark.
    """
    positions = [index for index, character in enumerate(text) if character != " "]
    characters = [text[index] for index in positions]
    candidates, scores = make_line(*make_arcs(*({_get_class(each): 1} for each in characters)))
    boxes = candidates.boxes.copy()
    boxes[:, 0] = PITCH * np.array(positions)
    boxes[[each.islower() for each in characters], 1::2] = 0.3 * HEIGHT, 0.7 * HEIGHT
    segments = np.arange(len(characters))
    hints = LineHints(
        classes=scores.probabilities,
        space=np.float32(np.diff(positions, prepend=-2) > 1),
        raised=np.float32(np.isin(segments, raised)),
        struck=np.float32(np.isin(segments, struck)),
        size=HEIGHT,
        found=0.85,
        upright=1,
        characters=np.char.lower(characters),
    )
    return replace(candidates, boxes=boxes, lines=(Line(boxes, hints),)), scores


def make_fixed_decoder(verdicts=(0.998, 0.001, 0.001), **options):
    """Return a decoder that gives the probabilities (right, wrong, no number) to each proposal.

    `verdicts` is one such triple, or one for each proposal.
    """
    network = SimpleNamespace(
        forward=lambda inputs: np.broadcast_to(np.log(verdicts), (len(inputs), 3))
    )
    model = replace(DEFAULT_MODEL, auxiliary_networks={NETWORK_NAME: network})
    return LatticeDecoder(model, **options)


def _get_class(character):
    if character in NUMBER_CHARACTERS:
        return character
    if character.isalpha():
        return LETTER
    return {"$": CURRENCY, NO_CHARACTER: CLUTTER}.get(character, SYMBOL)
