"""What the line recognizer learns from: crops, packed end to end into examples of one width."""

import numpy as np

from recognize.pipeline.localize.line_crops import CROP_HEIGHT, GAP_LEVEL, GAP_WIDTH
from recognize.pipeline.localize.line_recognizer import CTC_ALPHABET, FRAME_WIDTH, SPACE
from recognize.pipeline.training.rebuild.line_sources import (
    generate_scanned_crops,
    generate_synthetic_crops,
)
from recognize.pipeline.training.rebuild.line_targets import (
    LabelledCrop,
    create_unknown_targets,
    remove_dot_leaders,
)
from recognize.pipeline.training.synth.bank import Bank

EXAMPLE_WIDTH = 1024  # columns
MAX_TEXT_LENGTH = 200  # symbols per example
_QUEUE_LENGTH = 40  # crops from which an example is packed; more leave less of it empty


def generate_line_examples(
    bank: Bank, scanned_fraction: float, seed: int, count: int
) -> dict[str, np.ndarray]:
    """Return `count` examples, of whose columns `scanned_fraction` come from real lines.

    Besides the targets of each frame, an example has its `image`, its `text` as indices into
    CTC_ALPHABET padded with 0, and `has_text`, which is 0 on the frames of crops without a text.
    """
    rng = np.random.default_rng(seed)
    synthetic, scanned = generate_synthetic_crops(rng, bank), generate_scanned_crops(rng, bank)
    scanned_width = total_width = 0
    queue: list[LabelledCrop] = []
    examples: list[dict[str, np.ndarray]] = []
    while len(examples) < count:
        while len(queue) < _QUEUE_LENGTH:
            is_scanned = bool(bank.lines) and scanned_width < scanned_fraction * total_width
            crop = next(scanned if is_scanned else synthetic)
            width = crop.image.shape[1]
            if width <= EXAMPLE_WIDTH - 2 * GAP_WIDTH:
                queue.insert(rng.integers(len(queue) // 4, len(queue) + 1), crop)
                total_width += width
                scanned_width += width * is_scanned
        examples.append(_pack_example(queue))
    return {name: np.stack([example[name] for example in examples]) for name in examples[0]}


def _pack_example(queue: list[LabelledCrop]) -> dict[str, np.ndarray]:
    """Remove the first crops that fit from `queue`, and return them as one example."""
    image = np.full((CROP_HEIGHT, EXAMPLE_WIDTH, 3), GAP_LEVEL, np.int8)
    targets = create_unknown_targets(EXAMPLE_WIDTH // FRAME_WIDTH)
    targets["allows_character"][:] = 0
    has_text = np.ones(EXAMPLE_WIDTH // FRAME_WIDTH, np.int8)
    texts, left = [], GAP_WIDTH
    for crop in list(queue):
        right = left + crop.image.shape[1]
        if right + GAP_WIDTH > EXAMPLE_WIDTH:
            continue
        queue.remove(crop)
        image[:, left:right] = crop.image
        frames = slice(left // FRAME_WIDTH, right // FRAME_WIDTH)
        has_text[frames] = crop.text is not None
        targets["allows_character"][frames] = 1
        for name, values in crop.targets.items():
            targets[name][frames] = values
        texts.append(crop.text or "")
        left = right + GAP_WIDTH
    symbols = remove_dot_leaders(SPACE.join(texts))[:MAX_TEXT_LENGTH]
    text = np.zeros(MAX_TEXT_LENGTH, np.int8)
    text[: len(symbols)] = [CTC_ALPHABET.index(symbol) for symbol in symbols]
    return {"image": image, "text": text, "has_text": has_text, **targets}
