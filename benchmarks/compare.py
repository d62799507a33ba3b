"""Run recognize, RapidOCR and Tesseract side by side, each pinned to one core.

    uv run --with rapidocr==3.10.0 --with onnxruntime benchmarks/compare.py DIRECTORY

DIRECTORY holds images and a truth.csv of `file,text`. An engine that is not installed is skipped.
"""

import argparse
import csv
import json
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from timing import RECOGNIZE_EXECUTABLE, measure_command

BASELINE_SCRIPT = str(Path(__file__).with_name("baseline_engines.py"))


def compute_edit_distance(expected: str, actual: str) -> int:
    """Return the Levenshtein distance between two strings."""
    row = list(range(len(actual) + 1))
    for row_index, expected_character in enumerate(expected, 1):
        previous_row, row = row, [row_index]
        for index, actual_character in enumerate(actual):
            deletion = previous_row[index + 1] + 1
            insertion = row[-1] + 1
            substitution = previous_row[index] + (expected_character != actual_character)
            row.append(min(deletion, insertion, substitution))
    return row[-1]


def score_output(truth: dict[str, str], json_lines: str) -> tuple[float, float]:
    """Return the mean digit error of the images with digits, and the fraction of exact images.

    `truth` maps each file name to its text. Only digits are compared.
    """
    text_by_file: dict[str, str] = defaultdict(str)
    for page in map(json.loads, json_lines.splitlines()):
        page_text = "".join(number["text"] for number in page["numbers"])
        text_by_file[Path(page["file"]).name] += page_text

    error_rates = []
    exact_count = 0
    for file_name, true_text in truth.items():
        expected = re.sub("[^0-9]", "", true_text)
        actual = re.sub("[^0-9]", "", text_by_file[file_name])
        exact_count += expected == actual
        if expected:
            error_rates.append(min(compute_edit_distance(expected, actual) / len(expected), 1))
    return sum(error_rates) / max(len(error_rates), 1), exact_count / len(truth)


def find_engines(rapidocr_python: str) -> dict[str, list[str]]:
    """Return the command of each installed engine, by name. It takes image paths as arguments."""
    engines = {"recognize": [RECOGNIZE_EXECUTABLE, "--format", "jsonl", "--jobs", "1"]}
    import_check = subprocess.run([rapidocr_python, "-c", "import rapidocr"], capture_output=True)
    if import_check.returncode == 0:
        engines["RapidOCR"] = [rapidocr_python, BASELINE_SCRIPT, "rapidocr"]
    if shutil.which("tesseract"):
        engines["Tesseract"] = [sys.executable, BASELINE_SCRIPT, "tesseract"]
    return engines


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("directory", type=Path)
    parser.add_argument("--only", metavar="FILE", help="read only this file, to time start-up")
    parser.add_argument("--python", default=sys.executable, help="the Python that has RapidOCR")
    options = parser.parse_args()

    with (options.directory / "truth.csv").open(encoding="utf-8-sig", newline="") as file:
        truth = {row["file"]: row["text"] for row in csv.DictReader(file)}
    if options.only:
        truth = {options.only: truth[options.only]}
    paths = [options.directory / file_name for file_name in truth]

    print(f"{'':10} {'digit error':>12} {'all right':>10} {'seconds':>8} {'peak MB':>8}")
    for name, command in find_engines(options.python).items():
        measure_command(*command, paths[0])  # warms the disk cache
        measurement = measure_command(*command, *paths)
        digit_error, exact_fraction = score_output(truth, measurement.output)
        print(
            f"{name:10} {digit_error:12.1%} {exact_fraction:10.1%} "
            f"{measurement.seconds:8.2f} {measurement.peak_megabytes:8.0f}"
        )


if __name__ == "__main__":
    main()
