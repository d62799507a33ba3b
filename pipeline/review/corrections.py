"""Parse and validate the corrections file, which holds the reviewer's decision on each item.

The review page writes the file. docs/review.md specifies its format.
"""

import hashlib
import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Literal, get_args

from recognize.pipeline.classes import NUMBER_REGEX
from recognize.pipeline.errors import InputError
from recognize.pipeline.geometry import Box
from recognize.pipeline.load.digest import find_scan
from recognize.pipeline.results import Cell, PageResult
from recognize.pipeline.review.table_layout import CellArea, Span, TableLayout, TableReference

CORRECTIONS_FORMAT = "recognize-corrections"
# Incremented only when a key changes its meaning. Readers ignore unknown keys.
CORRECTIONS_FORMAT_VERSION = 1

# Valid corrected text, also enforced by the review page. A space separates numbers that were
# recognized as one.
CORRECTION_TEXT_REGEX = f"{NUMBER_REGEX}(?: {NUMBER_REGEX})*"

_SHORT_DIGEST_LENGTH = 16  # hexadecimal digits

Verdict = Literal["accepted", "corrected", "added", "not_a_number"]
# Takes a record's `path`, `file` and `digest`, and returns the scan's current path.
_ScanLocator = Callable[[str, str, str | None], Path]


@dataclass(frozen=True)
class Correction:
    """A decision on one number, field or table cell, or the edited layout of a table.

    Sizes and boxes are in pixels, after EXIF orientation. A layout has the verdict "rearranged",
    no box, and an empty `reading` and `text`.
    """

    file: str  # the scan's name in the results
    path: Path  # the scan's path, independent of the working directory
    page: int  # 1-based
    width: int  # of the page
    height: int
    turned: int  # anticlockwise rotation in degrees that makes the page upright
    box: Box | None  # None for a field that was not located
    reading: str  # the recognized text; "" if there was none
    verdict: Verdict | Literal["rearranged"]
    text: str  # the true text; "" if the item is not a number
    field: str | None = None  # the field's name, if the decision covers a whole form field
    cell: Cell | None = None  # the table cell of an added number
    found: int | None = None  # for an added number, the count of recognized numbers on its page
    digest: str | None = None  # of the scan, as in the results
    file_id: str | None = None  # identifies an absolute `file` that the review page shortened
    table: TableReference | None = None  # the found table of `area` or `layout`
    area: CellArea | None = None  # if the decision covers a whole cell
    layout: TableLayout | None = None

    @property
    def is_new(self) -> bool:
        """Whether this refers to no field and no recognized number, as an added number does."""
        return self.field is None and not self.reading


def read_corrections(path: str | PathLike[str]) -> list[Correction]:
    """Return the items, then the table layouts, in the file at `path`.

    Raise InputError if any is invalid.
    """
    file_name = fspath(path)
    item_records, layout_records = _read_records(file_name)
    corrections_directory = Path(path).absolute().parent
    working_directory = Path.cwd()

    @cache  # search once per scan, not once per record
    def locate_scan(scan_path: str, file: str, digest: str | None) -> Path:
        # The scans may have been moved together with the corrections file.
        candidates = [corrections_directory / scan_path, corrections_directory / file]
        # Without a digest, a file of that name in the working directory could be any scan.
        if digest or not Path(scan_path).is_absolute():
            candidates += [working_directory / scan_path, working_directory / file]
        return find_scan(candidates, digest)

    corrections = []
    sections = ("item", item_records, _parse_item), ("table", layout_records, _parse_layout)
    for noun, records, parse_record in sections:
        for record_number, record in enumerate(records, start=1):
            try:
                corrections.append(parse_record(record, locate_scan))
            except KeyError as error:
                raise InputError(file_name, f"{noun} {record_number} has no {error}") from error
            except (TypeError, ValueError) as error:
                raise InputError(file_name, f"{noun} {record_number}: {error}") from error
    return corrections


def compute_short_digest(value: object) -> str:
    """Return the first hexadecimal digits of the SHA-256 digest of `ascii(value)`."""
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:_SHORT_DIGEST_LENGTH]


def compute_file_id(file: str) -> str:
    """Return an identifier of a file name in the results that does not reveal the name."""
    return compute_short_digest(file)


def restore_file_names(
    corrections: Iterable[Correction], pages: Iterable[PageResult]
) -> list[Correction]:
    """Return `corrections`, with each `file` that has a `file_id` set to its name in `pages`."""
    files_by_id: dict[str | None, str] = {compute_file_id(page.file): page.file for page in pages}
    return [
        replace(correction, file=files_by_id.get(correction.file_id, correction.file))
        for correction in corrections
    ]


def _read_records(file_name: str) -> tuple[list[Any], list[Any]]:
    """Return the file's unparsed `items` and `tables`, if its `format` and `version` fit."""
    try:
        content = json.loads(Path(file_name).read_bytes())
    except OSError as error:
        raise InputError(file_name, str(error.strerror).lower()) from error
    except ValueError as error:
        raise InputError(file_name, f"not a corrections file: it is not JSON ({error})") from error
    match content:
        case {"format": str(format_name), "version": int(version), "items": list(records)} if (
            format_name == CORRECTIONS_FORMAT and isinstance(content.get("tables", []), list)
        ):
            if version > CORRECTIONS_FORMAT_VERSION:
                raise InputError(file_name, f"format version {version} needs a newer recognize")
            return records, content.get("tables", [])
    raise InputError(file_name, "not a corrections file saved by the review page")


def _parse_item(record: dict[str, Any], locate_scan: _ScanLocator) -> Correction:
    """Raise KeyError for a missing key, and TypeError or ValueError for an invalid value."""
    _validate_decision(record["reading"], record["verdict"], record["text"])
    field = _parse_optional_string(record, "field")
    cell = record.get("cell")
    number_count = record.get("found")
    table = _parse_table_reference(record["table"]) if "table" in record else None
    area = None
    if table:
        [row_span] = _parse_spans([record["row_span"]], table.rows)
        [column_span] = _parse_spans([record["column_span"]], table.columns)
        area = CellArea(row_span, column_span)
    return Correction(
        **_parse_page_keys(record, locate_scan),
        box=None if field and record["box"] is None else _parse_box(record["box"]),
        reading=record["reading"],
        verdict=record["verdict"],
        text=record["text"],
        field=field,
        cell=Cell(int(cell["table"]), int(cell["row"]), int(cell["column"])) if cell else None,
        found=None if number_count is None else int(number_count),
        table=table,
        area=area,
    )


def _parse_layout(record: dict[str, Any], locate_scan: _ScanLocator) -> Correction:
    table = _parse_table_reference(record["table"])
    layout = TableLayout(
        row_spans=_parse_spans(record["row_spans"], table.rows),
        column_spans=_parse_spans(record["column_spans"], table.columns),
    )
    return Correction(
        **_parse_page_keys(record, locate_scan),
        box=None,
        reading="",
        verdict="rearranged",
        text="",
        table=table,
        layout=layout,
    )


def _parse_page_keys(record: dict[str, Any], locate_scan: _ScanLocator) -> dict[str, Any]:
    """Return the attributes of a Correction that identify its page."""
    digest = _parse_optional_string(record, "digest")
    return {
        "path": locate_scan(record["path"], record["file"], digest),
        "file": record["file"],
        "page": int(record["page"]),
        "width": int(record["width"]),
        "height": int(record["height"]),
        "turned": int(record["turned"]),
        "digest": digest,
        "file_id": _parse_optional_string(record, "file_id"),
    }


def _parse_table_reference(record: dict[str, Any]) -> TableReference:
    return TableReference(
        number=int(record["number"]),
        rows=int(record["rows"]),
        columns=int(record["columns"]),
        box=_parse_box(record["box"]),
    )


def _parse_spans(values: Any, limit: int) -> tuple[Span, ...]:
    """Raise ValueError unless `values` are one or more ascending, disjoint spans up to `limit`."""
    spans = tuple((float(start), float(end)) for start, end in values)
    edges = [0, *(edge for span in spans for edge in span), limit]
    is_ascending = all(first <= second for first, second in pairwise(edges))
    if not spans or not is_ascending or any(start == end for start, end in spans):
        raise ValueError(f"expected ascending spans between 0 and {limit}, not {values}")
    return spans


def _validate_decision(reading: object, verdict: object, text: object) -> None:
    """Raise ValueError unless `verdict` is consistent with `reading` and `text`."""
    if verdict not in get_args(Verdict):
        raise ValueError(f"verdict {verdict!r} is none of {', '.join(get_args(Verdict))}")
    if not isinstance(text, str) or not isinstance(reading, str):
        raise ValueError("text and reading must be in quotes, or leading zeros would be lost")
    if verdict == "added" and reading:
        raise ValueError(f"reading {reading!r} needs the verdict 'corrected'")
    if verdict in ("corrected", "added") and not re.fullmatch(CORRECTION_TEXT_REGEX, text):
        raise ValueError(f"{text!r} is not a number")
    if verdict == "accepted" and not re.search(NUMBER_REGEX, text):
        raise ValueError(f"{text!r} is not a number")
    if (verdict == "accepted" and text != reading) or (verdict == "not_a_number" and text):
        raise ValueError(f"text {text!r} needs the verdict 'corrected'")


def _parse_optional_string(record: dict[str, Any], key: str) -> str | None:
    value = record.get(key)
    if value is None or isinstance(value, str):
        return value
    raise ValueError(f"{key} must be in quotes, not {value!r}")


def _parse_box(values: Any) -> Box:
    x, y, width, height = map(int, values)
    return x, y, width, height
