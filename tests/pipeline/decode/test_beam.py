"""The grammars and the beam search, on hand-built lattices."""

import math
from collections import defaultdict
from itertools import pairwise, product

import numpy as np
import pytest

from recognize.pipeline.decode.beam import Beam
from recognize.pipeline.decode.grammar import AnyToken, OneNumber
from recognize.pipeline.decode.segments import build_lattice
from recognize.pipeline.decode.settings import DecoderSettings
from tests.pipeline.decode.lattice_factories import make_arcs, make_line


def find_best_hypothesis(grammar, arcs):
    settings = DecoderSettings()
    lattice = build_lattice(*make_line(*arcs), settings)
    return Beam(lattice, grammar, settings).search(0, len(lattice.segment_boxes))[0]


def extract_numbers(grammar, text):
    return [text[start:stop] for start, stop in grammar.find_numbers(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-264.27", ["-264.27"]),
        ("14/07/1989", ["14/07/1989"]),
        (".5", [".5"]),
        ("12.", ["12"]),
        ("+-3+", ["-3"]),
        ("a-300", ["300"]),
        ("a.5", ["5"]),
        ("a00394", ["00394"]),
        ("a1", []),
        ("2+3", ["2", "3"]),
        ("a", []),
        ("8a", ["8"]),
        ("2a3", ["2", "3"]),
        ("$.44", [".44"]),
        ("3'768", ["3'768"]),
        ("37¾", ["37¾"]),
        ("a....58", ["58"]),
        ("1+-4", ["1", "4"]),
    ],
)
def test_the_grammar_finds_the_numbers_of_a_token(text, expected):
    assert extract_numbers(AnyToken(), text) == expected


def test_two_segments_are_joined_if_neither_is_a_character():
    arcs = (0, 1, {"1": 0.1}), (0, 2, {"0": 0.9}), (1, 2, {"1": 0.2}), (2, 3, {"7": 0.9})
    assert find_best_hypothesis(AnyToken(), arcs).text == "07"


def test_one_number_drops_a_leading_symbol_and_trailing_separators():
    arcs = make_arcs(*({name: 0.99} for name in ("symbol", "4", ".", "5", ".", "-")))
    assert extract_numbers(OneNumber(), find_best_hypothesis(OneNumber(), arcs).text) == ["4.5"]


@pytest.mark.parametrize("seed", range(10))
def test_the_beam_sums_every_path_of_its_best_text(seed):
    rng = np.random.default_rng(seed)
    spans = [(start, stop) for start in range(3) for stop in range(start + 1, 4)]
    by_span = {span: dict(zip("12", rng.dirichlet([2, 2, 1])[:2], strict=True)) for span in spans}
    totals = defaultdict(float)
    for bounds in (0, 3), (0, 1, 3), (0, 2, 3), (0, 1, 2, 3):
        for path in product(*(by_span[span].items() for span in pairwise(bounds))):
            symbols, probabilities = zip(*path, strict=True)
            totals["".join(symbols)] += math.prod(probabilities)
    best = find_best_hypothesis(AnyToken(), [(*span, by_span[span]) for span in spans])
    assert best.text == max(totals, key=totals.get)
    assert best.probability == pytest.approx(totals[best.text], rel=1e-3)
