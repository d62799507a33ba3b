"""Score a model on labelled pages, with the decoder that users get."""

import re
from collections import Counter, defaultdict

from recognize.models.store import Model
from recognize.pipeline.decode.confidence import NO_NUMBER, RIGHT
from recognize.pipeline.decode.lattice import LatticeDecoder
from recognize.pipeline.decode.settings import DecoderSettings
from recognize.pipeline.training.adapt.proposals import UNCLEAR
from recognize.pipeline.training.adapt.segmentation import classify_segmentations
from recognize.pipeline.training.rebuild.labelled_pages import LabelledPage
from recognize.pipeline.training.rebuild.truth import find_expected_numbers, judge_number


def count_outcomes(
    model: Model, pages: list[LabelledPage], settings: DecoderSettings | None = None
) -> dict[str, Counter[str]]:
    """Return, by kind of page, the expected, right, false, accepted and silent numbers."""
    decoders = {name: LatticeDecoder(model, name, settings=settings) for name in ("auto", "line")}
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    all_scores = classify_segmentations(model, [page.segmentation for page in pages])
    for page, scores in zip(pages, all_scores, strict=True):
        count = counts[page.kind]
        count["expected"] += sum(len(find_expected_numbers(label.text)) for label in page.labels)
        reading = decoders[page.segmentation.layout].decode(page.segmentation.candidates, scores)
        for number in reading.numbers:
            is_complete = page.characters is not None
            # The labels count the mantissa and the exponent of E notation as two numbers.
            for text in re.split("[eE][-+]?", number.text):
                verdict = judge_number(text, number.box, page.labels, is_complete)
                is_accepted = verdict != UNCLEAR and not number.needs_review
                count["right"] += verdict == RIGHT
                count["false"] += verdict == NO_NUMBER
                count["accepted"] += is_accepted
                count["silent"] += is_accepted and verdict != RIGHT
    return counts


def format_outcomes(counts: Counter[str]) -> str:
    """Return the counts of one kind as percentages of the expected numbers."""
    expected = max(counts["expected"], 1)
    fractions = (f"{name} {counts[name] / expected:.1%}" for name in ("right", "false", "accepted"))
    silent_fraction = counts["silent"] / max(counts["accepted"], 1)
    return f"{expected} numbers, {', '.join(fractions)}, wrong among those {silent_fraction:.1%}"
