"""Label the decoder's proposals: the training rows of a confidence model."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from recognize.pipeline.decode.lattice import propose_numbers
from recognize.pipeline.decode.pattern import Pattern
from recognize.pipeline.decode.proposals import Proposal
from recognize.pipeline.decode.settings import DecoderSettings
from recognize.pipeline.geometry import Box
from recognize.pipeline.training.adapt.segmentation import Segmentation
from recognize.pipeline.values import Floats, Ints, Scores

UNCLEAR = -1  # a label or verdict that is too uncertain to learn from

# Takes a proposal and its box. Returns one of the confidence model's VERDICTS, or UNCLEAR.
Judge = Callable[[Proposal, Box], int]


@dataclass(frozen=True, eq=False)
class JudgedProposals:
    """The proposals of one image."""

    inputs: Floats  # (proposals, inputs of the confidence model)
    verdicts: Ints  # (proposals,)


def judge_proposals(
    segmentation: Segmentation, scores: Scores, judge: Judge, pattern: Pattern | None = None
) -> JudgedProposals | None:
    """Return what the default decoder proposes for at least one candidate; None if nothing."""
    expects_one_number = segmentation.layout == "line"
    proposed = propose_numbers(
        segmentation.candidates, scores, expects_one_number, pattern, DecoderSettings()
    )
    if not proposed.proposals:
        return None
    verdicts = [
        judge(proposal, proposal.get_box(proposed.lattice)) for proposal in proposed.proposals
    ]
    return JudgedProposals(proposed.inputs, np.array(verdicts, np.int32))
