"""Format an evaluation as plain-text tables."""

import numpy as np

from recognize.pipeline.classes import DIGITS
from recognize.pipeline.training.evaluate.evaluation import Evaluation

REJECT_RATES = (0, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5)  # the rows of the reject table


def format_report(evaluation: Evaluation, threshold: float) -> str:
    """Return the confusion matrix and the reject table, with the outcome at `threshold`."""
    return f"{_format_confusion_table(evaluation)}\n\n{_format_reject_table(evaluation, threshold)}"


def list_digit_labels(count: int) -> list[str]:
    """Return the labels of a confusion matrix's `count` rows or columns, 10 or 11."""
    return [*DIGITS, "none"][:count]


def _format_confusion_table(evaluation: Evaluation) -> str:
    counts = evaluation.compute_confusion_matrix()
    row_count, column_count = counts.shape
    rows = [["", *list_digit_labels(column_count)]]
    for label, row_counts in zip(list_digit_labels(row_count), counts, strict=True):
        rows.append([label, *(str(count or ".") for count in row_counts)])
    column_width = max(len(str(counts.max())), len("none")) + 1
    lines = ["".join(cell.rjust(column_width) for cell in row) for row in rows]
    return "\n".join(["Confusion matrix: a row for each true digit, a column per reading", *lines])


def _format_reject_table(evaluation: Evaluation, threshold: float) -> str:
    if not len(evaluation.error_mask):
        return "Nothing was read, so there is nothing to reject."
    reject_rates, error_rates, thresholds = evaluation.compute_reject_curve()
    lines = ["Error against reject rate", "  rejected  error of the rest  lowest confidence kept"]
    # For each of REJECT_RATES, the last point of the curve that does not exceed it.
    indices = np.unique(np.searchsorted(reject_rates, REJECT_RATES, side="right") - 1)
    for index in indices:
        lines.append(
            f"{reject_rates[index]:10.2%}{error_rates[index]:19.2%}{thresholds[index]:24.4f}"
        )

    is_accepted = evaluation.confidences >= threshold
    rejected_count = (~is_accepted).sum()
    error_count = evaluation.error_mask[is_accepted].sum()
    lines.append(
        f"At threshold {threshold:g}, {rejected_count:,} ({1 - is_accepted.mean():.2%}) need "
        f"review, and {error_count:,} of the other {is_accepted.sum():,} are wrong."
    )
    if evaluation.missed_count:
        lines.append(f"No threshold reveals the {evaluation.missed_count:,} that were not found.")
    return "\n".join(lines)
