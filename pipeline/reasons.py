"""The fixed messages that say why a number needs review, or why a reading was discarded.

The `doubt` and `reason` fields are plain strings, because they also hold formatted messages, a
custom decoder's text and text loaded from a file. Store a member's `value` in them, and compare
with `==`, not `is`. The values are written to result files, so they must not change.
"""

from enum import StrEnum

REASON_SEPARATOR = "; "  # joins several reasons in one `doubt`


class ReviewReason(StrEnum):
    """Why a number or an empty field needs review."""

    # The only reason that a constraint can remove.
    LOW_CONFIDENCE = "the reading is uncertain"

    # Set by the decoder.
    PATTERN_MISMATCH = "it does not fit the pattern"
    STRUCK_THROUGH = "a stroke runs through it"
    SUPERSCRIPT_DIGITS = "some digits are raised"
    TRAILING_MINUS = "a minus may follow it"
    DETACHED_MINUS = "the dash before it may be a minus"
    BRACKETED_AMOUNT = "an amount in brackets may be negative"
    SPACED_THOUSANDS = "the groups of digits may be separate numbers"
    READERS_DISAGREE = "the shape of a digit suggests another reading"

    # Set by the form reader.
    PARTIAL_MISALIGNMENT = "part of the page does not fit the reference"
    NOT_UPRIGHT = "the writing does not look upright"
    FIELD_OUTSIDE_PAGE = "part of the field lies outside the page"
    FIELD_NOT_LOCATED = "the field is hidden, or not in its place"
    FIELD_UNREADABLE = "the field holds writing that was not read"
    MULTIPLE_NUMBERS = "the field holds more than one number"
    OVERLAPS_OTHER_FIELD = "its writing runs on into another field"

    # Set by the table reader.
    SPANS_COLUMNS = "it lies across two columns"
    SPANS_ROWS = "it lies between two rows"
    COLUMN_MISMATCH = "it is not written like the rest of its column"
    CELL_MULTIPLE_NUMBERS = "the cell holds more than one number"
    CELL_UNREADABLE = "the cell holds writing that was not read"
    CELL_UNCONFIRMED = "it was not found again when its cell was read alone"
    DITTO_MARK = "it may be a ditto mark"
    CELL_SPACING = "its spacing does not suit the cell"

    # Set by ranges, value lists and checks.
    NOT_IN_VALUE_LIST = "not in the list of values"
    NO_VALUE_FOR_RANGE = "it has no clear value to compare with its range"
    NO_VALUE_FOR_CHECK = "it has no clear value to check"

    # Set when corrections are applied.
    FIELD_NOT_FILLED_IN = "the page was refused, and this field was not filled in"


class DiscardReason(StrEnum):
    """Why a reading is not reported as a number."""

    PATTERN_MISMATCH = "does not fit the pattern"
    WEAKER_IN_FIELD = "the field holds a clearer number"
    NON_NUMERIC = "read as letters or symbols"
    DUPLICATE = "the same ink reads better in another line"


def format_check_failure(check_text: str) -> str:
    """Return the review reason for a field of the failed check `check_text`."""
    return f"the check {check_text} fails"
