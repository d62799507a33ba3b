"""Assemble the review page: one self-contained HTML file with its scripts, data and images."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from recognize.pipeline.output.drawing.html import build_html_page
from recognize.pipeline.reasons import ReviewReason
from recognize.pipeline.review import corrections, items
from recognize.pipeline.review.page_entries import PageEntry, compute_item_id
from recognize.pipeline.review.selection import PageSelection

# Concatenated in this order into one script, so they have a common global scope.
_SCRIPTS = (
    "geometry.js",
    "decisions.js",
    "tables.js",
    "corrections.js",
    "validation.js",
    "sums.js",
    "rows.js",
    "list.js",
    "editing.js",
    "viewer.js",
    "marking.js",
    "views.js",
    "grid.js",
    "layout_edits.js",
    "review.js",
)


def build_review_html(
    selections: Sequence[PageSelection],
    entries: Sequence[PageEntry],
    field_constraints: Mapping[str, Any],
    results_path: Path,
    *,
    is_partial: bool,
) -> str:
    """Return the HTML for `selections`, each of which has one element in `entries`.

    A partial review, made with --only, contains no absolute path.
    """
    results_argument = str(results_path)
    if is_partial:
        results_argument = _shorten_path(results_argument)
        entries = [_remove_absolute_paths(entry) for entry in entries]
    data = {
        "format": corrections.CORRECTIONS_FORMAT,
        "version": corrections.CORRECTIONS_FORMAT_VERSION,
        "textRegex": corrections.CORRECTION_TEXT_REGEX,
        "resultsName": results_path.name,
        # Depends only on the results' path, so that a regenerated page keeps the decisions.
        "storageKey": corrections.compute_short_digest(results_path.resolve()),
        "exportCommand": f"recognize export {shlex.quote(results_argument)}",
        "splitReason": items.CELL_SPLIT_REASON,
        "multipleNumbersReason": ReviewReason.CELL_MULTIPLE_NUMBERS.value,
        "isPartial": is_partial,
        "pages": entries,
        "groups": _serialize_groups(selections),
        **field_constraints,
    }
    return build_html_page("recognize.pipeline.review", "review", (*_SCRIPTS, "grid.css"), data)


def _serialize_groups(selections: Sequence[PageSelection]) -> list[dict[str, Any]]:
    """Return the item IDs and failed checks of every group, in order of ascending confidence."""
    groups = [(group, selection.result) for selection in selections for group in selection.groups]
    groups.sort(key=lambda pair: pair[0].confidence)
    return [
        {
            "ids": [compute_item_id(result, item) for item in group.review_items],
            "checks": group.checks,
        }
        for group, result in groups
    ]


def _remove_absolute_paths(entry: PageEntry) -> PageEntry:
    """Shorten the record's `file` and `path`. Its `file_id` still identifies the file."""
    record = entry["record"]
    short_paths = {key: _shorten_path(record[key]) for key in ("file", "path")}
    return entry | {"record": record | short_paths}


def _shorten_path(name: str) -> str:
    """Make an absolute path relative to the working directory; outside it, keep the base name."""
    path, working_directory = Path(name), Path.cwd()
    if not path.is_absolute():
        return name
    is_root = working_directory == working_directory.parent
    if path.is_relative_to(working_directory) and not is_root:
        return str(path.relative_to(working_directory))
    return path.name
