"""`recognize review RESULTS --output FILE`: write a self-contained HTML page for corrections."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from recognize.pipeline.app.cli.options import OverwriteOption, limit_library_threads
from recognize.pipeline.app.cli.output_paths import prepare_output_path
from recognize.pipeline.app.overwrite import check_not_inputs
from recognize.pipeline.atomic import write_atomically
from recognize.pipeline.errors import UsageError

if TYPE_CHECKING:
    from recognize.pipeline.review.selection import PageSelection


def run_command(
    results_path: Annotated[
        Path, typer.Argument(metavar="RESULTS", help="A .jsonl file that recognize wrote.")
    ],
    output_path: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="FILE", dir_okay=False, help="As in review.html."),
    ],
    include_all: Annotated[
        bool, typer.Option("--all", help="Every number and field, not only the marked ones.")
    ] = False,
    file_patterns: Annotated[
        list[str] | None,
        typer.Option(
            "--only", metavar="NAME", help="Only the scans of that name. It may hold * and ?."
        ),
    ] = None,
    root_directory: Annotated[
        Path | None,
        typer.Option(
            "--root",
            metavar="DIRECTORY",
            exists=True,
            file_okay=False,
            help="Where the batch was started.",
        ),
    ] = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Make a page for correcting numbers and adding missed ones. It needs no server.

    \b
      recognize scans/ --output results.jsonl
      recognize review results.jsonl --output review.html
      recognize export results.jsonl --corrections corrections.json --output final.xlsx
    """
    if output_path.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"{output_path}: the name of --output must end in .html")
    prepare_output_path(output_path, overwrite)
    limit_library_threads()
    from recognize.pipeline.app.batch.journal import require_finished_run
    from recognize.pipeline.app.cli.input_files import list_result_files
    from recognize.pipeline.output.records import read_results
    from recognize.pipeline.review.field_constraints import serialize_field_constraints
    from recognize.pipeline.review.html_page import build_review_html
    from recognize.pipeline.review.parallel_entries import build_all_entries
    from recognize.pipeline.review.selection import (
        list_search_directories,
        matches_file_patterns,
        select_for_review,
    )

    require_finished_run(results_path)
    directories = [root_directory] if root_directory else list_search_directories(results_path)
    pages = list(read_results(results_path))
    check_not_inputs([output_path], list_result_files(results_path, directories))
    for pattern in file_patterns or ():
        if not any(matches_file_patterns(page.file, [pattern]) for page in pages):
            raise UsageError(f"--only {pattern}: {results_path} has no such file")

    selections = select_for_review(pages, directories, include_all, file_patterns or ())
    entries = build_all_entries(selections)
    field_names = {name for selection in selections for name in selection.result.fields}
    constraints, value_list_errors = serialize_field_constraints(pages, field_names, directories)
    html = build_review_html(
        selections, entries, constraints, results_path, is_partial=bool(file_patterns)
    )
    with write_atomically(output_path) as temporary_path:
        temporary_path.write_text(html, "utf-8")

    error_messages = list(value_list_errors)
    has_items_without_image = False
    for selection, entry in zip(selections, entries, strict=True):
        if "problem" in entry:
            error_messages.append(f"{selection.result.file}: {entry['problem']}")
            if selection.groups:
                has_items_without_image = True
    for message in dict.fromkeys(error_messages):  # the pages of one file repeat its message
        print(message, file=sys.stderr)
    print(f"{output_path}: {_format_summary(selections)}", file=sys.stderr)
    if error_messages:
        print("Some files could not be used. If they are elsewhere, give --root.", file=sys.stderr)
    if value_list_errors or has_items_without_image:
        raise typer.Exit(1)


def _format_summary(selections: "Sequence[PageSelection]") -> str:
    """Return the number of review items, and the counts of pages that need attention."""
    pages = [selection.result for selection in selections]
    groups = [group for selection in selections for group in selection.groups]
    item_count = sum(len(group.review_items) for group in groups)
    page_counts = {
        "failed or refused": sum(bool(page.error) for page in pages),
        "with no number": sum(not page.error and not page.numbers for page in pages),
        "not shown whole (choose them with --only)": sum(
            bool(selection.result.width) and not selection.has_full_image
            for selection in selections
        ),
    }
    descriptions = [f"{count:,} {label}" for label, count in page_counts.items() if count]
    summary = f"{item_count:,} to review"
    if descriptions:
        summary += f"; pages: {', '.join(descriptions)}"
    return summary
