"""Every threshold of the default decoder."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DecoderSettings:
    """Each comment gives the unit, then what raising the value does."""

    # The beam search.
    beam_width: int = 8  # hypotheses; finds more alternatives, but is slower
    min_symbol_probability: float = 0.002  # fewer symbols are tried for a segment
    min_relative_probability: float = 3e-4  # of the best hypothesis; fewer are kept

    # Proposals.
    min_number_probability: float = 0.15  # fewer tokens reach the confidence model
    date_weight: float = 8  # prior odds of a valid date; more 1s are read as slashes
    max_joined_tokens: int = 16  # tokens; a pattern may join more of them
    max_joined_gap: float = 2  # digit heights; a pattern may join across wider gaps
    min_pattern_probability: float = 1e-9  # fewer misfits are reported as the nearest reading

    # Spaces, from the gaps between boxes.
    min_space_width: float = 0.42  # digit heights; more digits are joined
    max_digit_gap: float = 1.0  # digit heights; the same, in a widely spaced line

    # Numbers that are written in groups.
    comma_space_probability: float = 0.6  # of a wide gap after a comma; over 0.5, it splits
    max_group_gap: float = 0.8  # digit heights; more numbers are joined as thousands

    # The keep rule: the cost of missing a number, in false numbers that are marked for review.
    page_miss_cost: float = 1.3  # more doubtful readings are reported on a page
    field_miss_cost: float = 15  # the same, in a field
    max_overlap: float = 0.5  # of the smaller box; more ink is reported by two lines

    # Review marks that do not depend on the confidence.
    min_mark_probability: float = 0.25  # of a superscript or a strike; fewer are marked
    min_glyph_agreement: float = 0.02  # the MLP's odds for the digit read; more are marked
    max_sign_gap: float = 1.5  # digit heights; a dash further away may be a minus
    max_marked_confidence: float = 0.5  # probability; a marked number may rank higher

    # Alternatives.
    min_alternative_probability: float = 0.001  # fewer are listed
    max_alternative_count: int = 3  # more are listed
