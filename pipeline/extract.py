"""The extract stage: one row of features for each candidate."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from recognize.features import sets
from recognize.features.placement import extract_placement_features
from recognize.pipeline.classes import CLASSES
from recognize.pipeline.errors import StageError
from recognize.pipeline.values import Candidates, Features, Floats

PLACEMENT = "placement.v1"
# The line recognizer's probability of each class. It is no input of the MLP: the classify stage
# combines the two opinions afterwards.
LINE_PROBABILITIES = "line probabilities.v1"

CLASSIC_FEATURES = (sets.CAVITIES, sets.PROFILES)
GLYPH_FEATURES = (*CLASSIC_FEATURES, sets.CROSSINGS, sets.GRADIENTS)
MLP_FEATURES = (*GLYPH_FEATURES, PLACEMENT)
DEFAULT_FEATURES = (*MLP_FEATURES, LINE_PROBABILITIES)
CONTEXT_FEATURES = (PLACEMENT, LINE_PROBABILITIES)  # all zeros for an isolated glyph

COLUMN_COUNTS = {name: feature_set.column_count for name, feature_set in sets.FEATURE_SETS.items()}
COLUMN_COUNTS |= {PLACEMENT: 9, LINE_PROBABILITIES: len(CLASSES)}


class FeatureExtractor:
    """Computes the feature sets `names`, side by side in that order."""

    def __init__(self, names: Sequence[str] = DEFAULT_FEATURES) -> None:
        self.names = tuple(names)
        if unknown := [name for name in self.names if name not in COLUMN_COUNTS]:
            cause = f"no feature set is called {unknown[0]}; there are {', '.join(COLUMN_COUNTS)}"
            raise StageError("extract", cause)

    def extract(self, candidates: Candidates) -> Features:
        blocks: list[Floats] = []
        for is_context, names in groupby(self.names, CONTEXT_FEATURES.__contains__):
            if is_context:
                blocks += [_CONTEXT_EXTRACTORS[name](candidates) for name in names]
            else:
                blocks.append(sets.extract_feature_sets(candidates.glyphs, list(names)))
        return Features(np.hstack(blocks, dtype=np.float32), self.names)


def get_column_mask(selected: Sequence[str], names: Sequence[str]) -> np.ndarray:
    """Return which columns of a matrix of the feature sets `names` belong to `selected`."""
    return np.repeat(np.isin(names, selected), [COLUMN_COUNTS[name] for name in names])


def _extract_placement(candidates: Candidates) -> Floats:
    segment_counts = [len(line.boxes) for line in candidates.lines]
    if not len(candidates) or max(segment_counts) <= 1:
        return np.zeros((len(candidates), COLUMN_COUNTS[PLACEMENT]), np.float32)
    segment_boxes = np.vstack([line.boxes for line in candidates.lines])
    segment_lines = np.repeat(np.arange(len(segment_counts)), segment_counts)
    columns = extract_placement_features(
        candidates.boxes, candidates.page_spans, segment_boxes, segment_lines
    )
    return np.column_stack(list(columns.values()))


def _extract_line_probabilities(candidates: Candidates) -> Floats:
    """Rows stay zero for a line without hints, and for a candidate of several segments."""
    if not len(candidates) or not any(line.hints for line in candidates.lines):
        return np.zeros((len(candidates), len(CLASSES)), np.float32)
    by_segment = [
        line.hints.classes if line.hints else np.zeros((len(line.boxes), len(CLASSES)), np.float32)
        for line in candidates.lines
    ]
    starts, stops = candidates.page_spans.T
    return np.asarray(np.vstack(by_segment)[starts] * (stops - starts == 1)[:, None], np.float32)


_CONTEXT_EXTRACTORS = {
    PLACEMENT: _extract_placement,
    LINE_PROBABILITIES: _extract_line_probabilities,
}
