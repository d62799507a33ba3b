"""The definition of a form's fields: from a TOML file, from --region, or from Python."""

import hashlib
import re
import tomllib
from collections import Counter
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from recognize.pipeline.documents.constraints.expression import CheckExpression
from recognize.pipeline.documents.constraints.numeric_value import validate_decimal_mark
from recognize.pipeline.documents.constraints.value_constraints import ValueList
from recognize.pipeline.documents.forms.field import CONSTRAINT_KEYS, Field, check_keys
from recognize.pipeline.documents.forms.template_table import (
    TABLE_KEYS,
    TemplateTable,
    check_cell_count,
)
from recognize.pipeline.errors import InputError, UsageError
from recognize.pipeline.geometry import Box, enclose_boxes
from recognize.pipeline.load import FileLoader
from recognize.pipeline.stages import Source
from recognize.pipeline.values import Page

__all__ = ["TEMPLATE_FORMAT_VERSION", "Field", "Template", "TemplateTable", "get_entries"]

TEMPLATE_FORMAT_VERSION = 1

_FORM_LEVEL_KEYS = ("decimal", "checks")  # TOML assigns them to a field if they follow its header
_TOP_LEVEL_KEYS = ("version", "reference", *_FORM_LEVEL_KEYS, "fields", "tables")
_FIELD_KEYS = ("box", *CONSTRAINT_KEYS)
_SECTION_HINTS = {
    "fields": "give each field a table [fields.NAME] with box = [X, Y, W, H]",
    "tables": "give each table a section [tables.NAME] with box, rows and columns",
}
_BACKSLASH_IN_DOUBLE_QUOTES = re.compile(r'= *"[^"\n]*\\')

_Entry = dict[str, Any]  # the keys of one TOML section


class Template:
    """A form's fields in column order, with an optional reference image, checks and decimal mark.

    A field given as a string is parsed by `Field.parse`. Each of `tables` appends its cells to
    `self.fields`, and its totals to `self.checks`. Raises UsageError for invalid arguments.
    """

    def __init__(
        self,
        fields: Sequence[Field | str],
        reference: "Source | Page | None" = None,
        checks: Sequence[str] = (),
        decimal: str | None = None,
        tables: Sequence[TemplateTable] = (),
    ) -> None:
        _check_unique("table", [table.name for table in tables])
        check_cell_count(sum(table.cell_count for table in tables))
        self.reference = None if reference is None else _load_first_page(reference)
        all_fields = [Field.parse(field) if isinstance(field, str) else field for field in fields]
        for field in all_fields:
            _check_box_inside(f"field {field.name}", field.box, self.reference)
        for table in tables:
            _check_box_inside(f"table {table.name}", table.box, self.reference)
            cells = table.build_fields(self.reference)
            cell_bounds = enclose_boxes(cell.box for cell in cells)
            _check_box_inside(f"table {table.name}", cell_bounds, self.reference)
            all_fields += cells
        self.fields = tuple(all_fields)
        self.names = tuple(field.name for field in self.fields)
        if not self.fields:
            raise UsageError("a form needs at least one field")
        _check_unique("field", self.names)
        is_sequence = isinstance(checks, list | tuple)
        if not is_sequence or not all(isinstance(check, str) for check in checks):
            raise UsageError('checks must be a list of texts, as in ["yes + no == valid"]')
        total_checks = [text for table in tables for text in table.list_total_checks()]
        # A duplicate check would count twice as evidence.
        check_texts = dict.fromkeys([*checks, *total_checks])
        self.checks = tuple(CheckExpression(text, self.names) for text in check_texts)
        self.decimal = validate_decimal_mark(decimal)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Template":
        """Return the template in the TOML file at `path`. Raises UsageError if it is invalid."""
        text = ""
        try:
            text = Path(path).read_text("utf-8-sig")
            return cls._from_toml(tomllib.loads(text), Path(path).parent)
        except OSError as error:
            cause = str(error.strerror).lower()
        except UnicodeDecodeError:
            cause = "it is not UTF-8 text"
        except tomllib.TOMLDecodeError as error:
            cause = f"it is not TOML: {error}"
        except UsageError as error:
            cause = str(error)
        # Between double quotes, \U in a path is invalid TOML, and \n becomes a newline.
        if _BACKSLASH_IN_DOUBLE_QUOTES.search(text):
            cause += "; put patterns and Windows paths in single quotes"
        raise UsageError(f"template {path}: {cause}")

    @classmethod
    def _from_toml(cls, document: dict[str, Any], directory: Path) -> "Template":
        """Return the template of a parsed file, whose paths are relative to `directory`."""
        version = document.get("version", 1)
        if version != TEMPLATE_FORMAT_VERSION:
            raise UsageError(
                f"version is {version!r}, "
                f"and this recognize reads version {TEMPLATE_FORMAT_VERSION}"
            )
        check_keys(document, _TOP_LEVEL_KEYS)
        field_entries, table_entries = get_entries(document)
        reference = document.get("reference")
        if not isinstance(reference, str | None):
            raise UsageError("reference must be the path of an image, in quotes")
        decimal = validate_decimal_mark(document.get("decimal"))
        fields = [
            _parse_field(name, entry, directory, decimal) for name, entry in field_entries.items()
        ]
        tables = [
            _parse_table(name, entry, directory, decimal) for name, entry in table_entries.items()
        ]
        reference_path = None if reference is None else directory / reference
        return cls(fields, reference_path, document.get("checks", ()), decimal, tables)

    @property
    def digest(self) -> str:
        """A short hash of everything that affects the results. File paths do not affect it."""
        fields = []
        for field in self.fields:
            value_list = field.constraint.values
            values_digest = value_list.digest if value_list else None
            fields.append((field.name, field.box, field.pattern, field.range, values_digest))
        checks = [check.text for check in self.checks]
        content_hash = hashlib.sha256(repr((fields, checks, self.decimal)).encode())
        for field in self.fields:
            if field.table is not None:
                content_hash.update(repr((field.table, field.row, field.column)).encode())
        if self.reference:
            content_hash.update(self.reference.pixels.tobytes())
        return content_hash.hexdigest()[:12]


def get_entries(document: _Entry) -> tuple[dict[str, _Entry], dict[str, _Entry]]:
    """Return the `[fields.NAME]` and the `[tables.NAME]` sections of a parsed file, by name."""
    if not any(key in document for key in _SECTION_HINTS):
        raise UsageError(_SECTION_HINTS["fields"])
    for key, hint in _SECTION_HINTS.items():
        entries = document.get(key, {})
        if not isinstance(entries, dict) or not all(
            isinstance(entry, dict) for entry in entries.values()
        ):
            raise UsageError(hint)
    return document.get("fields", {}), document.get("tables", {})


def _parse_field(name: str, entry: _Entry, directory: Path, decimal: str | None) -> Field:
    """Return the field that the section `entry` describes."""
    _check_form_level_keys(entry, header="[fields.NAME]")
    try:
        check_keys(entry, _FIELD_KEYS)
        arguments = {"box": None} | _load_values_file(entry, directory, decimal)
    except UsageError as error:
        raise UsageError(f"field {name}: {error}") from error
    return Field(name, **arguments)


def _parse_table(name: str, entry: _Entry, directory: Path, decimal: str | None) -> TemplateTable:
    """Return the table that the section `entry` describes."""
    _check_form_level_keys(entry, header="[tables.NAME]")
    try:
        check_keys(entry, TABLE_KEYS)
        arguments = _load_values_file(entry, directory, decimal)
        if isinstance(entry.get("column"), dict):
            arguments["column"] = {
                column: _load_values_file(overrides, directory, decimal)
                for column, overrides in entry["column"].items()
            }
    except UsageError as error:
        raise UsageError(f"table {name}: {error}") from error
    return TemplateTable.from_keys(name, arguments)


def _load_values_file(entry: Any, directory: Path, decimal: str | None) -> Any:
    """Return `entry`, with the list in place of a `values` that is a path from `directory`."""
    if not isinstance(entry, dict):
        return entry  # its constructor reports it
    if isinstance(entry.get("values"), str):
        return entry | {"values": ValueList.load(directory / entry["values"], decimal)}
    return dict(entry)


def _check_form_level_keys(entry: _Entry, header: str) -> None:
    if misplaced_keys := [key for key in _FORM_LEVEL_KEYS if key in entry]:
        raise UsageError(f"{misplaced_keys[0]} must come before the first {header}")


def _check_unique(kind: str, names: Sequence[str]) -> None:
    if duplicates := [name for name, count in Counter(names).items() if count > 1]:
        raise UsageError(f"{kind} {duplicates[0]} is named twice")


def _check_box_inside(subject: str, box: Box, reference: Page | None) -> None:
    x, y, width, height = box
    if reference and (x + width > reference.width or y + height > reference.height):
        size = f"{reference.width} x {reference.height} pixels"
        raise UsageError(f"{subject} runs off the reference, of {size}")


def _load_first_page(source: "Source | Page") -> Page:
    try:
        return source if isinstance(source, Page) else next(FileLoader().load(source))
    except InputError as error:
        raise UsageError(f"reference {error}") from error
