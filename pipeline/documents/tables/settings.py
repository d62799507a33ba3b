"""Every threshold of table detection and reading. They are set by hand, not fitted."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TableSettings:
    """Each comment gives the unit, then what raising the value does.

    A height is the median height of the digits in the region concerned.
    """

    # Stroke maps.
    map_digit_height: int = 12  # pixels; thinner rules are seen, but detection is slower
    max_map_size: int = 1400  # pixels; the same, for a large page of small writing
    min_stroke_darkness: int = 9  # of 255; fewer faint rules are seen
    min_texture_ratio: float = 1.8  # of the darkness nearby; less texture passes for strokes
    min_stroke_length: float = 2.2  # heights; fewer broken rules, and fewer letters, are kept
    min_ink_darkness: int = 45  # of 255; less faint ink counts as writing
    min_ink_height: float = 0.55  # heights; fewer small marks count as writing

    # Regions.
    max_rule_gap: float = 1.0  # heights; rules further apart belong to one table
    max_writing_gap: float = 0.2  # heights; the same, for a number above or below a rule
    max_stack_gap: float = 8  # heights; numbers further apart belong to one column
    min_aligned_rows: int = 3  # rows that two columns share; fewer unruled tables are found
    min_ruled_fraction: float = 0.7  # of aligned numbers; ruled tables are extended more often

    # The warp.
    rule_tolerance: float = 0.1  # heights; rules count less against writing
    row_tolerance: float = 0.3  # heights; the alignment of a row's numbers counts less
    column_tolerance: float = 0.8  # heights; the alignment of a column's numbers counts less

    # Rules.
    min_rule_coverage: float = 0.4  # of the table's length; fewer partial rules divide it
    min_faint_coverage: float = 0.15  # the same, for a rule between two columns of writing
    min_rule_distance: float = 0.75  # heights; more pairs of rules count as one double rule
    min_open_band: float = 1.2  # heights; fewer rows and columns lie beyond the outer rules
    max_lone_column_width: float = 12  # heights; more notebook pages pass for one column
    min_lone_column_count: int = 3  # filled cells; fewer single columns are tables
    min_number_fraction: float = 0.1  # of numbers and words; less ruled prose is a table
    max_crossed_fraction: float = 0.5  # of the numbers; more squared paper passes for a table
    min_column_width: float = 1.3  # heights; more narrow columns count as squares or a comb

    # Edges without a rule.
    min_row_distance: float = 0.55  # row pitches; more neighbouring rows are merged
    min_split_height: float = 1.25  # row pitches; fewer ruled rows are split
    min_gap_depth: float = 0.65  # of a column's rows that leave a gap; fewer columns are split
    min_column_fill: float = 0.15  # of the rows; fewer sparse columns are found
    min_ruled_column_fill: float = 0.3  # of the rows; fewer ruled columns are split
    min_ruled_gap: float = 0.8  # heights; the same. Thousands are parted by less
    min_empty_band: float = 0.45  # of a filled band; more empty bands count as double rules
    min_outer_band: float = 0.7  # the same, for the first band and the last
    min_blank_row: float = 0.8  # row pitches; fewer blank rows are kept without a frame
    wide_gap: float = 1.5  # heights; more columns that share no rows are merged
    outer_margin: float = 0.8  # heights; the outer cells of an unruled table get larger
    max_numbers_per_cell: float = 1.7  # on average; more framed text passes for a table

    # Cells.
    max_overflow: float = 0.8  # heights; writing may extend further into the next cell
    max_overflow_fraction: float = 0.3  # of the next cell's width; the same, for narrow cells
    overflow_cost: float = 0.5  # gap score; a boundary stays on its column's edge more often
    min_ink_margin: float = 0.3  # heights; ink near a cell's edge counts less often
    min_extra_number_confidence: float = 0.5  # probability; fewer second numbers are kept
    line_overhang: float = 2.5  # heights; more is read beyond the ends of a cell's writing
    max_number_gap: float = 2.0  # heights; fewer cells hold several numbers
    max_digit_gap: float = 0.5  # heights; fewer numbers are marked as possibly two
    min_numeric_count: int = 2  # cells; fewer columns have their unread ink marked
    min_word_length: int = 3  # letters; fewer cells count as text
    min_relative_height: float = 0.7  # of the column's digits; more 1s may be ditto marks
    min_edge_distance: float = 0.15  # heights; more numbers are marked as between two rows
    max_marked_confidence: float = 0.5  # probability; a marked cell may rank higher

    # A column's format.
    min_format_count: int = 4  # cells; fewer short columns have a format
    min_decimals_fraction: float = 0.7  # of the cells; fewer columns have fixed decimals
    min_format_fraction: float = 0.85  # of the cells; fewer have a fixed sign or length
    min_point_odds: float = 0.05  # against the best reading; fewer faint points are accepted

    # Totals.
    max_outer_rows: int = 4  # rows; more may precede the terms, or follow the totals
    max_sum_error: float = 0.1  # of the total; more inexact sums suggest a row of totals
    min_total_ratio: float = 2.5  # of the largest term; fewer inexact sums suggest one
    max_checked_error: float = 0.5  # of the total; more cells in a row of totals are checked


SETTINGS = TableSettings()
