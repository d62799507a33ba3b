"""The thresholds of constraint resolution. They are set by hand, not fitted."""

from dataclasses import dataclass

from recognize.pipeline.results import DEFAULT_THRESHOLD


@dataclass(frozen=True)
class ResolverSettings:
    """Each comment gives the setting's unit and the effect of raising it."""

    # Probability that a writer violates a constraint. Higher: constraints change fewer readings.
    violation_probability: float = 0.02
    # Probability that an unlisted misreading satisfies an equation, and the minimum for a range or
    # list. Errors can cancel, since one writer's 7s all look alike. Higher: a satisfied constraint
    # raises confidences less.
    coincidence_probability: float = 0.1
    # Combinations of readings evaluated per check. Higher: more exact for long sums, and slower.
    beam_width: int = 1000
    # Iterations of belief propagation. Higher: evidence travels along longer chains of checks.
    propagation_iterations: int = 3
    # Confidence from which a reading is never replaced. It does not follow the user's threshold,
    # which selects what to review, not what was written. Higher: more readings may be replaced.
    min_final_confidence: float = DEFAULT_THRESHOLD
    # Posterior odds of the empty text against a reading, required to replace that reading.
    # Higher: fewer fields are emptied.
    min_empty_odds: int = 15


RESOLVER_SETTINGS = ResolverSettings()
