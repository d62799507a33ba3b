"""Every threshold of the default localizer."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LocalizerSettings:
    """Each comment gives the unit, then what raising the value does."""

    # Scales at which the line detector sees a page.
    first_view_pixels: int = 700_000  # pixels; finds small writing sooner, but is slower
    min_first_scale: float = 0.35  # ratio; the same, for very large pages
    min_digit_height: float = 10  # pixels; smaller writing is no longer followed up
    field_view_height: float = 48  # pixels; a field's box is first seen larger
    # Logits of small writing, on a blank tile and on a busy one; fewer regions are seen closer.
    small_writing_logits: tuple[float, float] = (-5.0, -2.0)

    # Lines in the detector's maps.
    min_cell_probability: float = 0.2  # lines get shorter, and break more often
    min_ridge_ratio: float = 0.8  # of the column's peak; close lines are parted more readily
    min_line_score: float = 0.27  # probability; fewer faint lines are read
    min_speck_score: float = 0.5  # probability; the same, for tiny isolated marks
    min_line_area: float = 0.04  # squared digit heights; a lone 1 may be lost

    # Merging lines that were seen at several scales or in several tiles.
    same_line_distance: float = 0.5  # digit heights; neighbouring lines are taken for one
    same_line_size_ratio: float = 2.2  # ratio; lines of different sizes are taken for one
    min_extension_score: float = 0.85  # of the kept line's score; fewer duplicates extend it
    max_join_gap: float = 1.0  # digit heights; parts of a line are joined across wider gaps

    # A page's only mark.
    min_isolated_ink_fraction: float = 0.9  # of the page's ink; fewer marks count as alone
    isolated_mark_score: float = 0.7  # probability; it replaces more of the detector's lines

    # The one line of a field.
    field_fill_ratios: tuple[float, ...] = (0.45, 0.65)  # digit heights tried, over box height
    field_overhang: float = 1.5  # digit heights; more is read beyond the ends of the writing
    digit_cost: float = 0.4  # confidence; readings with doubtful digits are chosen less
    letter_cost: float = 0.3  # confidence; the same, for other characters

    # Segments in the recognizer's frames.
    min_peak_probability: float = 0.03  # fewer faint characters become segments
    same_center_distance: float = 3.5  # crop pixels; more peaks are taken for one character
    min_unspelled_ink: float = 12  # votes, 18 for a thin 1; less unread ink becomes a segment
    unspelled_probability: float = 0.25  # such ink is more likely a character

    # Reading a line again.
    min_retry_digit_probability: float = 0.3  # fewer lines are read again
    max_geometry_error: float = 3  # crop pixels of offset or height; fewer lines are refitted
    min_garbled_loss: float = 3  # nats; fewer lines are tried with the other polarity
    min_clear_probability: float = 0.9  # more lines are read at other sizes
    retry_scales: tuple[float, ...] = (0.85, 1.18)  # each one added costs one more reading
    same_segment_distance: float = 0.3  # digit heights; more segments of two readings match

    # Candidates.
    min_token_digit_probability: float = 0.1  # fewer words are passed to the classifier
    max_vote_error: float = 7  # crop pixels; a glyph takes ink from further away

    # Orientation.
    min_front_depth: float = 0.2  # absorbed light; fainter writing counts less
