"""Train the confidence model on pages by writers whom no network has seen."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from recognize.models.ensemble import average_networks
from recognize.models.mlp import MLP
from recognize.models.optimize import MLPSettings, train_mlp
from recognize.models.store import Model
from recognize.pipeline.decode.confidence import NO_NUMBER, VERDICTS
from recognize.pipeline.decode.pattern import Pattern
from recognize.pipeline.decode.proposals import Proposal
from recognize.pipeline.geometry import Box
from recognize.pipeline.training.adapt.proposals import UNCLEAR, JudgedProposals, judge_proposals
from recognize.pipeline.training.adapt.segmentation import classify_segmentations
from recognize.pipeline.training.rebuild.labelled_pages import FIELDS, REAL_KINDS, LabelledPage
from recognize.pipeline.training.rebuild.truth import judge_number
from recognize.pipeline.training.synth.sampling import Rng
from recognize.pipeline.values import Floats

_SETTINGS = MLPSettings(
    hidden_sizes=(64, 32), epochs=40, batch_size=512, learning_rate=4e-3, weight_decay=0.4
)
_ENSEMBLE_SIZE = 8  # one network alone is erratic
_MAX_FALSE_WEIGHT = 8  # per page; a sheet of bubbles is one mistake made many times
_REAL_WEIGHT = 2  # of a real page's proposal, against 1 for a generated page's
_COUNT_PATTERN = Pattern(r"\d{1,4}")  # a pattern forces digits out of any ink; that must be learned


@dataclass(frozen=True, eq=False)
class WeightedProposals:
    """The proposals of one page whose verdict is known."""

    inputs: Floats
    verdicts: np.ndarray
    weights: Floats


def label_proposals(model: Model, pages: list[LabelledPage]) -> Iterator[WeightedProposals]:
    """Yield the proposals of each page that has any. A field is also read with a pattern."""
    pages = [page for page in pages if len(page.segmentation.candidates)]
    all_scores = classify_segmentations(model, [page.segmentation for page in pages])
    for page, scores in zip(pages, all_scores, strict=True):
        for pattern in (None, _COUNT_PATTERN) if page.kind == FIELDS else (None,):
            judge = partial(_judge_proposal, page)
            if judged := judge_proposals(page.segmentation, scores, judge, pattern):
                yield _weigh_proposals(page, judged)


def _judge_proposal(page: LabelledPage, proposal: Proposal, box: Box) -> int:
    return judge_number(proposal.text, box, page.labels, is_complete=page.characters is not None)


def _weigh_proposals(page: LabelledPage, judged: JudgedProposals) -> WeightedProposals:
    is_false = judged.verdicts == NO_NUMBER
    weights = np.where(is_false, min(_MAX_FALSE_WEIGHT / max(is_false.sum(), 1), 1), 1)
    weights = weights.astype(np.float32) * (_REAL_WEIGHT if page.kind in REAL_KINDS else 1)
    is_known = judged.verdicts != UNCLEAR
    return WeightedProposals(judged.inputs[is_known], judged.verdicts[is_known], weights[is_known])


def train_confidence_network(pages: list[WeightedProposals], rng: Rng) -> MLP:
    """Return one MLP that holds an ensemble side by side, and outputs its mean logits."""
    inputs = np.vstack([page.inputs for page in pages])
    verdicts = np.concatenate([page.verdicts for page in pages])
    weights = np.concatenate([page.weights for page in pages])
    members = [
        train_mlp(inputs, verdicts, len(VERDICTS), _SETTINGS, rng, sample_weights=weights)
        for _ in range(_ENSEMBLE_SIZE)
    ]
    return average_networks(members)
