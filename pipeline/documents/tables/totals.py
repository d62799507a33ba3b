"""Find the row of a table that sums the rows above it. For a column, transpose the table.

One misread digit makes a sum inexact. But a total is far larger than its terms, so even an
approximate sum is unlikely to be a coincidence.
"""

from dataclasses import dataclass

import numpy as np

from recognize.pipeline.documents.tables.settings import SETTINGS

_EXACT_TOLERANCE = 1e-6
_MIN_LONE_TERM_COUNT = 3  # of a sum that no other column confirms: 1, 2, 3 is no sum


@dataclass(frozen=True)
class ColumnSum:
    column: int
    term_rows: range
    total_row: int


def find_column_sums(values: np.ndarray) -> list[ColumnSum]:
    """Return the sums in the best row of totals. `values` is (rows, columns), NaN if empty."""
    filled_rows = np.flatnonzero(~np.isnan(values).all(1)).tolist()
    best_score, best_sums = 0.0, []
    for total_row in filled_rows[-SETTINGS.max_outer_rows :]:
        for first_row in filled_rows[: SETTINGS.max_outer_rows + 1]:
            if total_row - first_row < 2:
                continue
            score, columns = _score_total_row(values[first_row:total_row], values[total_row])
            if score > best_score:
                rows = range(first_row, total_row)
                best_score, best_sums = (
                    score,
                    [ColumnSum(each, rows, total_row) for each in columns],
                )
    return best_sums


def _score_total_row(terms: np.ndarray, totals: np.ndarray) -> tuple[float, list[int]]:
    """Return the evidence that `totals` sum `terms`, or 0, and the columns to check."""
    terms = np.nan_to_num(terms)
    term_counts = np.count_nonzero(terms, axis=0)
    is_candidate = (term_counts >= 2) & (np.nan_to_num(totals) != 0)
    magnitudes = np.where(is_candidate, np.abs(totals), 1)
    errors = np.where(is_candidate, np.abs(terms.sum(0) - totals), np.inf)
    is_exact = errors < _EXACT_TOLERANCE
    is_large = magnitudes >= SETTINGS.min_total_ratio * np.abs(terms).max(0)
    is_sum = is_exact | (is_large & (errors < SETTINGS.max_sum_error * magnitudes))

    is_confirmed = is_sum.sum() > 1 or (term_counts[is_sum] >= _MIN_LONE_TERM_COUNT).any()
    # A row of totals may have means or labels in some columns, but not in most.
    if not is_confirmed or 3 * is_sum.sum() < is_candidate.sum():
        return 0, []
    score = is_sum.sum() + is_exact.sum() - (errors / magnitudes)[is_sum].sum()
    is_checked = errors < SETTINGS.max_checked_error * magnitudes
    return float(score), np.flatnonzero(is_checked).tolist()
