"""Matplotlib figures of an evaluation."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from recognize.pipeline.training.evaluate.evaluation import Evaluation
from recognize.pipeline.training.evaluate.text_report import list_digit_labels

_COLOUR_HEADROOM = 1.6  # times the largest count: keeps the cells light enough for black text
_FLAT_ERROR_FRACTION = 0.1  # of the initial error rate: below it the reject curve counts as flat


def plot_confusion_matrix(evaluation: Evaluation) -> Figure:
    """Return the confusion matrix. Only errors are shaded, since the diagonal would dominate."""
    counts = evaluation.compute_confusion_matrix()
    row_count, column_count = counts.shape
    error_counts = np.where(np.eye(row_count, column_count), 0, counts)
    figure = Figure(figsize=(6, 6), layout="constrained")
    axes = figure.subplots()
    colour_limit = _COLOUR_HEADROOM * max(error_counts.max(), 1)
    axes.imshow(error_counts, cmap="Reds", vmin=0, vmax=colour_limit)
    for row, column in np.argwhere(counts).tolist():
        colour = "black" if error_counts[row, column] else "darkgreen"
        axes.text(column, row, str(counts[row, column]), ha="center", va="center", color=colour)
    axes.set_xticks(range(column_count), list_digit_labels(column_count))
    axes.set_yticks(range(row_count), list_digit_labels(row_count))
    axes.set(xlabel="read as", ylabel="true digit", title=str(evaluation))
    return figure


def plot_reject_curve(evaluation: Evaluation, threshold: float) -> Figure:
    """Return the error rate against the reject rate, with a marker at `threshold`."""
    reject_rates, error_rates, thresholds = evaluation.compute_reject_curve()
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot(reject_rates, error_rates, drawstyle="steps-post")

    # The x axis covers the curve until it is flat, and the marker.
    is_flat = error_rates <= _FLAT_ERROR_FRACTION * error_rates[:1]
    max_reject_rate = float(reject_rates[is_flat].min(initial=1))
    index = int(np.searchsorted(thresholds, threshold))
    if index < len(reject_rates):
        label = f"threshold {threshold:g}"
        axes.plot(reject_rates[index], error_rates[index], "o", label=label, clip_on=False)
        axes.legend()
        max_reject_rate = max(max_reject_rate, reject_rates[index])
    axes.set_xlim(0, min(max(1.5 * max_reject_rate, 0.05), 1))
    axes.set_ylim(0, 1.1 * error_rates.max(initial=0) or 0.01)

    axes.set(xlabel="rejected, least confident first", ylabel="error of the rest")
    axes.set_title("Error against reject rate")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(xmax=1))
    axes.grid(alpha=0.3)
    return figure
