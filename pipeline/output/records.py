"""Convert between a PageResult and its record: the JSON object on one line of a JSON Lines file."""

import json
from collections.abc import Iterator
from os import PathLike, fspath
from typing import Any

from recognize.pipeline.errors import InputError
from recognize.pipeline.output.record_values import (
    get_box,
    get_finite_number,
    get_optional,
    get_optional_boxes,
    get_optional_list,
    get_optional_range,
    get_required,
)
from recognize.pipeline.results import (
    Alternative,
    Cell,
    CheckResult,
    Digit,
    FieldDetail,
    Number,
    PageResult,
    Table,
)

# Incremented only when a key changes its meaning. Readers ignore unknown keys.
RECORD_FORMAT_VERSION = 1
_CONFIDENCE_DECIMALS = 4

Record = dict[str, Any]


def to_record(page: PageResult) -> Record:
    """Return `page` as a JSON-serializable dictionary. Empty form and table keys are omitted."""
    record: Record = {
        "file": page.file,
        "page": page.page,
        "width": page.width,
        "height": page.height,
        "error": page.error,
        "numbers": [_serialize_number(number) for number in page.numbers],
    }
    if page.fields:
        record["fields"] = page.fields
    if page.field_details:
        record["field_details"] = [vars(detail) for detail in page.field_details]
    if page.checks:
        record["checks"] = [vars(check) for check in page.checks]
    if page.decimal:
        record["decimal"] = page.decimal
    if page.tables:
        record["tables"] = [_serialize_table(table) for table in page.tables]
    record["turned"] = page.turned
    record["model"] = page.model
    record["digest"] = page.digest
    record["version"] = RECORD_FORMAT_VERSION
    return record


def from_record(record: Record) -> PageResult:
    """Invert `to_record`. Raises KeyError for a missing key and ValueError for an invalid value."""
    if record.get("version", RECORD_FORMAT_VERSION) > RECORD_FORMAT_VERSION:
        raise ValueError(f"format version {record['version']} needs a newer recognize")
    return PageResult(
        file=get_required(record, "file", str),
        page=get_required(record, "page", int),
        width=get_required(record, "width", int),
        height=get_required(record, "height", int),
        numbers=tuple(map(_parse_number, get_required(record, "numbers", list))),
        error=get_optional(record, "error", str),
        turned=get_optional(record, "turned", int) or 0,
        model=get_optional(record, "model", str),
        fields=tuple(map(str, get_optional_list(record, "fields"))),
        tables=tuple(map(_parse_table, get_optional_list(record, "tables"))),
        decimal=get_optional(record, "decimal", str),
        field_details=tuple(map(_parse_field_detail, get_optional_list(record, "field_details"))),
        checks=tuple(map(_parse_check, get_optional_list(record, "checks"))),
        digest=get_optional(record, "digest", str),
    )


def format_json_line(page: PageResult) -> str:
    """Return the record of `page` as one line of JSON, including the newline."""
    return json.dumps(to_record(page)) + "\n"


def read_results(path: str | PathLike[str]) -> Iterator[PageResult]:
    """Yield the pages of the JSON Lines file at `path`, one at a time.

    Raises InputError if the file cannot be read or a line is not a valid record.
    """
    file_name = fspath(path)
    try:
        with open(path, "rb") as lines:
            for line_number, line in enumerate(lines, start=1):
                if line.strip():
                    yield _parse_line(line, file_name, line_number)
    except OSError as error:
        raise InputError(file_name, str(error.strerror).lower()) from error


def round_confidence(confidence: float) -> float:
    """Round `confidence` to the precision that every output format stores."""
    return round(float(confidence), _CONFIDENCE_DECIMALS)


def _serialize_number(number: Number) -> Record:
    # A custom decoder may return NumPy scalars, which `json` rejects: hence the casts.
    record: Record = {
        "text": number.text,
        "confidence": round_confidence(number.confidence),
        "needs_review": bool(number.needs_review),
        "line": int(number.line),
        "box": number.box,
        "digits": [_serialize_digit(digit) for digit in number.digits],
        "alternatives": [
            {"text": alternative.text, "confidence": round_confidence(alternative.confidence)}
            for alternative in number.alternatives
        ],
        "value": number.value,
        "doubt": number.doubt,
    }
    if number.cell:
        record["cell"] = {key: int(index) for key, index in vars(number.cell).items()}
    if number.field is not None:
        record["field"] = number.field
    return record


def _serialize_table(table: Table) -> Record:
    record: Record = {"rows": table.rows, "columns": table.columns, "box": table.box}
    if table.cell_boxes:
        record["cell_boxes"] = [list(box) for box in table.cell_boxes]
    return record


def _serialize_digit(digit: Digit) -> Record:
    return {
        "value": int(digit.value),
        "confidence": round_confidence(digit.confidence),
        "box": digit.box,
    }


def _parse_line(line: bytes, file_name: str, line_number: int) -> PageResult:
    try:
        return from_record(json.loads(line))
    except (json.JSONDecodeError, UnicodeDecodeError):
        cause = "is not JSON: expected results written with --format jsonl"
    except KeyError as error:
        cause = f"is not a page's record: it has no {error}"
    except (AttributeError, TypeError, ValueError) as error:
        cause = f"is not a page's record: {error}"
    raise InputError(file_name, f"line {line_number} {cause}")


def _parse_number(record: Record) -> Number:
    cell_record = get_optional(record, "cell", dict)
    has_value = record.get("value") is not None
    return Number(
        text=get_required(record, "text", str),
        confidence=get_finite_number(record, "confidence"),
        needs_review=get_required(record, "needs_review", bool),
        line=get_required(record, "line", int),
        box=get_box(record),
        digits=tuple(map(_parse_digit, get_required(record, "digits", list))),
        cell=_parse_cell(cell_record) if cell_record else None,
        field=get_optional(record, "field", str),
        alternatives=tuple(map(_parse_alternative, get_optional_list(record, "alternatives"))),
        doubt=get_optional(record, "doubt", str),
        value=get_finite_number(record, "value") if has_value else None,
    )


def _parse_digit(record: Record) -> Digit:
    return Digit(
        value=get_required(record, "value", int),
        confidence=get_finite_number(record, "confidence"),
        box=get_box(record),
    )


def _parse_alternative(record: Record) -> Alternative:
    return Alternative(
        text=get_required(record, "text", str),
        confidence=get_finite_number(record, "confidence"),
    )


def _parse_cell(record: Record) -> Cell:
    return Cell(
        table=get_required(record, "table", int),
        row=get_required(record, "row", int),
        column=get_required(record, "column", int),
    )


def _parse_table(record: Record) -> Table:
    table = Table(
        rows=get_required(record, "rows", int),
        columns=get_required(record, "columns", int),
        box=get_box(record),
        cell_boxes=get_optional_boxes(record, "cell_boxes"),
    )
    box_count, cell_count = len(table.cell_boxes), table.rows * table.columns
    if box_count not in (0, cell_count):
        raise ValueError(f"`cell_boxes` has {box_count} boxes, expected {cell_count}")
    return table


def _parse_field_detail(record: Record) -> FieldDetail:
    value_range = get_optional_range(record)
    return FieldDetail(
        name=get_required(record, "name", str),
        box=get_box(record),
        pattern=get_optional(record, "pattern", str),
        range=value_range,
        values=_parse_allowed_values(record),
        doubt=get_optional(record, "doubt", str),
        table=get_optional(record, "table", str),
        row=get_optional(record, "row", str),
        column=get_optional(record, "column", str),
    )


def _parse_allowed_values(record: Record) -> tuple[str, ...] | str | None:
    """Return a field's `values`: either the values themselves or the path of their file."""
    values = record.get("values")
    if isinstance(values, list):
        return tuple(map(str, values))
    return get_optional(record, "values", str)


def _parse_check(record: Record) -> CheckResult:
    field_names = tuple(map(str, get_required(record, "fields", list)))
    return CheckResult(
        text=get_required(record, "text", str),
        fields=field_names,
        holds=get_optional(record, "holds", bool),
    )
