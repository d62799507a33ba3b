"""`recognize export RESULTS --output FILE`: apply corrections, and convert the format."""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from recognize.pipeline.app.cli.options import OverwriteOption
from recognize.pipeline.app.cli.output_paths import prepare_output_path
from recognize.pipeline.app.overwrite import check_not_inputs
from recognize.pipeline.atomic import write_atomically
from recognize.pipeline.errors import InputError, UsageError
from recognize.pipeline.output.formats import FormatName, choose_format
from recognize.pipeline.output.records import read_results
from recognize.pipeline.output.text import format_page_name
from recognize.pipeline.results import PageResult

if TYPE_CHECKING:
    from recognize.pipeline.review.corrections import Correction


def run_command(
    results_path: Annotated[
        Path, typer.Argument(metavar="RESULTS", help="A .jsonl file that recognize wrote.")
    ],
    output_path: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="FILE", dir_okay=False, help="As in final.xlsx."),
    ],
    correction_paths: Annotated[
        list[Path] | None,
        typer.Option(
            "--corrections",
            metavar="FILE",
            help="Saved by the review page. Of several, the last wins.",
        ),
    ] = None,
    format_name: Annotated[
        FormatName | None,
        typer.Option("--format", help="By default from the suffix of --output, else text."),
    ] = None,
    root_directory: Annotated[
        Path | None,
        typer.Option(
            "--root",
            metavar="DIRECTORY",
            exists=True,
            file_okay=False,
            help="Where the batch was started. A workbook crops table headings from the scans.",
        ),
    ] = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Write results in another format, with their corrections. The results stay as they are."""
    from recognize.pipeline.app.batch.journal import require_finished_run
    from recognize.pipeline.app.batch.progress import BatchStatistics
    from recognize.pipeline.review.merge import apply_corrections
    from recognize.pipeline.review.selection import list_search_directories

    directories = [root_directory] if root_directory else list_search_directories(results_path)
    output_format = choose_format(format_name, output_path, search_directories=directories)
    correction_paths = correction_paths or []
    _validate_paths(results_path, correction_paths, output_path, directories)
    require_finished_run(results_path)
    prepare_output_path(output_path, overwrite)

    corrections = []
    for correction_path in correction_paths:
        corrections += _load_matching_corrections(correction_path, results_path)

    statistics = BatchStatistics()
    failed_checks: list[str] = []

    def generate_corrected_pages() -> Iterator[PageResult]:
        for page in apply_corrections(read_results(results_path), corrections):
            statistics.add_page(page)
            for check in page.checks:
                if check.holds is False:  # None means that it could not be evaluated
                    failed_checks.append(f"{format_page_name(page)}: {check.text}")
            yield page

    with write_atomically(output_path) as temporary_path:
        output_format.write(generate_corrected_pages(), temporary_path)

    print(statistics, file=sys.stderr)
    if correction_paths:
        print(f"corrections: {_format_verdict_counts(corrections)}", file=sys.stderr)
        if failed_checks:  # a mistake on the form itself, or in a correction
            message = f"checks that fail: {len(failed_checks):,}, such as in {failed_checks[0]}"
            print(message, file=sys.stderr)


def _validate_paths(
    results_path: Path,
    correction_paths: list[Path],
    output_path: Path,
    search_directories: list[Path],
) -> None:
    """Raise an error if the results cannot be read repeatedly, or the output is an input."""
    from recognize.pipeline.app.cli.input_files import list_result_files
    from recognize.pipeline.load.inputs import is_image_file

    if results_path.exists() and not results_path.is_file():
        raise InputError(str(results_path), "not a regular file")
    check_not_inputs([output_path], [results_path, *correction_paths])
    check_not_inputs([output_path], list_result_files(results_path, search_directories))
    if is_image_file(str(output_path)):  # a scan that was moved is not found by the check above
        raise UsageError(f"{output_path} is an image or a PDF, and cannot be the output")


def _load_matching_corrections(path: Path, results_path: Path) -> "list[Correction]":
    """Return the corrections in `path`. Raise UsageError unless all match the results."""
    from recognize.pipeline.review.corrections import read_corrections, restore_file_names
    from recognize.pipeline.review.merge import find_unmatched_corrections

    corrections = restore_file_names(read_corrections(path), read_results(results_path))
    unmatched = find_unmatched_corrections(corrections, read_results(results_path))
    if unmatched:
        example = unmatched[0]
        description = example.reading or example.text
        if example.field:
            description = f"field {example.field}"
        elif example.table:
            description = f"table {example.table.number}"
        raise UsageError(
            f"{path} belongs to other results: {len(unmatched):,} of its {len(corrections):,} "
            f"numbers are not in {results_path}, "
            f"such as {description} in {example.file}, page {example.page}. "
            "The scan was replaced, or read with another model or other options"
        )
    return list(corrections)


def _format_verdict_counts(corrections: "list[Correction]") -> str:
    """Return the count of each verdict as text. A superseded correction is not counted."""
    from recognize.pipeline.review.merge import index_latest_corrections

    latest_corrections = index_latest_corrections(corrections).values()
    counts = Counter(correction.verdict.replace("_", " ") for correction in latest_corrections)
    descriptions = [f"{count:,} {verdict}" for verdict, count in sorted(counts.items())]
    return ", ".join(descriptions) or "none"
