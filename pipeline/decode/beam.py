"""Beam search: the likely readings of a run of segments, over every way of grouping them."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from recognize.pipeline.classes import NUMBER_CHARACTERS
from recognize.pipeline.decode.grammar import Grammar, Transition
from recognize.pipeline.decode.segments import DIGIT_COLUMNS, SKIP_TOKEN, SYMBOLS, Lattice
from recognize.pipeline.decode.settings import DecoderSettings

_MIN_SKIP_PROBABILITY = 1e-6  # so that a complete path always exists

Steps = tuple[tuple[int, str], ...]  # (arc, symbol) for each character of a text


@dataclass(slots=True)
class Hypothesis:
    text: str
    probability: float  # of all the paths that spell this text
    best_probability: float  # of the best of them
    steps: Steps  # of that path


class _Edge(NamedTuple):
    arc: int
    stop: int  # the segment after the arc
    symbol: str
    probability: float


_Hypotheses = dict[tuple[Hashable, str], Hypothesis]  # by the grammar's state and the text


@lru_cache(32)
def _memoize_transitions(grammar: Grammar) -> Callable[[Hashable, str], list[Transition]]:
    return cache(grammar.list_transitions)


class Beam:
    """Searches one lattice under one grammar."""

    def __init__(self, lattice: Lattice, grammar: Grammar, settings: DecoderSettings) -> None:
        self.grammar = grammar
        self._lattice, self._settings = lattice, settings
        self._list_transitions = _memoize_transitions(grammar)
        self._sorted_arcs = np.argsort(lattice.spans[:, 0], kind="stable")
        first_segments = lattice.spans[self._sorted_arcs, 0]
        self._arc_bounds = first_segments.searchsorted(range(len(lattice.segment_boxes) + 1))
        self._get_edges = cache(self._list_edges)

    def search(self, start: int, stop: int) -> list[Hypothesis]:
        """Return the readings of the segments from `start` to `stop`, the most probable first."""
        beams: list[_Hypotheses] = [{} for _ in range(start, stop + 1)]
        beams[0][self.grammar.start_state, ""] = Hypothesis("", 1.0, 1.0, ())
        for segment in range(start, stop):
            survivors, edges = self._prune(beams[segment - start]), self._get_edges(segment)
            # Under a pattern, the least likely path may be the only one that reaches the end.
            cutoff = 0.0
            if survivors and edges and not self.grammar.min_probability:
                best_extension = survivors[0][1].probability * edges[0].probability
                cutoff = self._settings.min_relative_probability * best_extension
            for edge in edges:
                if edge.stop <= stop:
                    self._extend_hypotheses(survivors, edge, cutoff, beams[edge.stop - start])

        complete = [
            hypothesis
            for (state, _), hypothesis in beams[-1].items()
            if hypothesis.probability and self.grammar.is_final(state)
        ]
        complete.sort(key=lambda hypothesis: -hypothesis.probability)
        cutoff = (
            self._settings.min_relative_probability * complete[0].probability if complete else 0
        )
        return [
            each for each in complete[: 2 * self._settings.beam_width] if each.probability > cutoff
        ]

    def _extend_hypotheses(
        self,
        survivors: list[tuple[Hashable, Hypothesis]],
        edge: _Edge,
        cutoff: float,
        target: _Hypotheses,
    ) -> None:
        """Add to `target` each of `survivors`, sorted best first, continued along `edge`."""
        arc, _, symbol, probability = edge
        for state, old in survivors:
            if old.probability * probability < cutoff:
                break
            is_skipped = symbol == SKIP_TOKEN
            transitions = (
                [(state, "", 1.0)] if is_skipped else self._list_transitions(state, symbol)
            )
            for next_state, output, weight in transitions:
                factor, text = probability * weight, old.text + output
                new = target.get((next_state, text))
                if new is None:
                    new = target[next_state, text] = Hypothesis(text, 0.0, -1.0, ())
                new.probability += old.probability * factor
                if old.best_probability * factor > new.best_probability:
                    new.best_probability = old.best_probability * factor
                    new.steps = (*old.steps, (arc, output)) if output else old.steps

    def _list_edges(self, segment: int) -> list[_Edge]:
        """Return the symbols that each arc from `segment` may be, the most probable first."""
        edges = []
        arcs = self._sorted_arcs[self._arc_bounds[segment] : self._arc_bounds[segment + 1]]
        for arc in arcs.tolist():
            stop = int(self._lattice.spans[arc, 1])
            probabilities = self._lattice.symbols[arc].tolist()
            floors = {}
            if self.grammar.min_probability and any(probabilities[DIGIT_COLUMNS]):  # a candidate
                floors = dict.fromkeys(NUMBER_CHARACTERS, self.grammar.min_probability)
            if self.grammar.min_probability or sum(probabilities) < 0.5:
                floors[SKIP_TOKEN] = _MIN_SKIP_PROBABILITY
            for symbol, probability in zip(SYMBOLS, probabilities, strict=True):
                if probability > self._settings.min_symbol_probability or symbol in floors:
                    edges.append(_Edge(arc, stop, symbol, max(probability, floors.get(symbol, 0))))
        return sorted(edges, key=lambda edge: -edge.probability)

    def _prune(self, hypotheses: _Hypotheses) -> list[tuple[Hashable, Hypothesis]]:
        """Keep the best few, and the best in each state, since not every state reaches the end."""
        ranked = sorted(hypotheses.items(), key=lambda item: -item[1].probability)
        cutoff = self._settings.min_relative_probability * ranked[0][1].probability if ranked else 0
        survivors, seen_states = [], set()
        for rank, ((state, _), hypothesis) in enumerate(ranked):
            is_among_best = rank < self._settings.beam_width and hypothesis.probability > cutoff
            if is_among_best or state not in seen_states:
                survivors.append((state, hypothesis))
                seen_states.add(state)
        return survivors
