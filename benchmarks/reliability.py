"""Plot a reliability diagram: the accuracy of numbers against their confidence.

uv run benchmarks/reliability.py DATA docs/images/reliability.png
"""

import csv
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import recognize

LAYOUT_BY_DATASET = {"pages": "auto", "printed": "auto", "cheques/test": "line"}
CONFIDENCE_BIN_EDGES = np.array([0, 0.3, 0.5, 0.7, 0.8, 0.9, 0.97, 1.001])


def find_digit_runs(text: str) -> list[str]:
    return re.findall(r"\d+", text)


def score_numbers(directory: Path, pipeline: recognize.Pipeline) -> Iterator[tuple[float, bool]]:
    """Yield the confidence of each number read in `directory`, and whether it is correct.

    The labels hold digits only. Where they leave the grouping open, any substring is correct.
    """
    with (directory / "truth.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        expected_runs = find_digit_runs(row.get("text", ""))
        optional_runs = find_digit_runs(row.get("optional", ""))
        for number in pipeline.read(directory / row["file"]).numbers:
            runs = find_digit_runs(number.text)
            if row["layout"] == "joined":
                yield number.confidence, ["".join(runs)] == expected_runs
            elif set(runs) <= set(optional_runs):
                continue
            elif row["layout"] in ("loose", "scattered"):
                yield number.confidence, all(run in "".join(expected_runs) for run in runs)
            else:
                yield number.confidence, all(run in expected_runs for run in runs)


def main(data_directory: Path, output_path: Path) -> None:
    figure = Figure(figsize=(5.6, 5), layout="constrained")
    axes = figure.add_subplot(xlabel="confidence", ylabel="fraction of numbers that are right")
    axes.plot([0, 1], [0, 1], ":", color="grey", label="perfectly calibrated")
    for dataset, layout in LAYOUT_BY_DATASET.items():
        pipeline = recognize.Pipeline(layout=layout)
        outcomes = list(score_numbers(data_directory / dataset, pipeline))
        confidences, is_correct = np.array(outcomes).T
        bin_indices = np.digitize(confidences, CONFIDENCE_BIN_EDGES)
        bin_masks = [bin_indices == index for index in np.unique(bin_indices)]
        mean_confidences = [confidences[mask].mean() for mask in bin_masks]
        accuracies = [is_correct[mask].mean() for mask in bin_masks]
        marker_areas = [8 * mask.sum() ** 0.5 for mask in bin_masks]
        axes.plot(mean_confidences, accuracies, label=f"{dataset} ({len(outcomes)} numbers)")
        axes.scatter(mean_confidences, accuracies, s=marker_areas)
    axes.legend(loc="lower right")
    figure.savefig(output_path, dpi=100)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
