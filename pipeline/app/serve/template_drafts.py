"""The Template page's draft of a template: parse it from TOML, validate it and convert it to TOML.

A draft keeps every key of the TOML file, known or not, so that a round trip loses none. Its fields
are a list, because a JavaScript object would reorder the fields whose names are integers. A table
is an entry of that list with `"isTable": true`.

    {"keys": {"version": 1}, "fields": [{"name": "cars", "keys": {"box": [72, 378, 234, 72]}}]}

Paths in a draft are plain strings: the server never opens them.
"""

import json
import tomllib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from starlette.datastructures import QueryParams

from recognize.pipeline.app.debug.serialization import JsonObject
from recognize.pipeline.app.serve.read_handlers import get_request_pipeline
from recognize.pipeline.app.serve.toml_writer import format_assignments, format_key
from recognize.pipeline.documents.constraints.expression import CheckExpression
from recognize.pipeline.documents.constraints.numeric_value import validate_decimal_mark
from recognize.pipeline.documents.forms.field import Field, validate_box
from recognize.pipeline.documents.forms.template import (
    TEMPLATE_FORMAT_VERSION,
    Template,
    get_entries,
)
from recognize.pipeline.documents.forms.template_table import (
    TableKeyError,
    TemplateTable,
    check_cell_count,
)
from recognize.pipeline.errors import UsageError
from recognize.pipeline.values import Page

_MAX_FIELD_COUNT = 2000
# Valid substitutes for a field's other keys, while one key is validated in isolation.
_PLACEHOLDER_NAME = "_"
_PLACEHOLDER_BOX = 0, 0, 4, 4


class DraftField(NamedTuple):
    """The section `[fields.NAME]`, or with `is_table` the section `[tables.NAME]`."""

    name: str
    keys: dict[str, Any]
    is_table: bool = False


@dataclass(frozen=True)
class TemplateDraft:
    """A template that may be invalid: its top-level `keys`, and its fields and tables."""

    keys: dict[str, Any]
    fields: list[DraftField]

    def __post_init__(self) -> None:
        checks = self.keys.get("checks", [])
        if not isinstance(checks, list) or not all(isinstance(text, str) for text in checks):
            raise UsageError('checks must be a list of strings, as in ["yes + no == valid"]')
        if len(self.fields) > _MAX_FIELD_COUNT:
            raise UsageError(
                f"the template has {len(self.fields):,} fields: the limit is {_MAX_FIELD_COUNT:,}"
            )

    @classmethod
    def from_json(cls, payload: Any) -> "TemplateDraft":
        """Parse the JSON form that the module's docstring shows. Raises UsageError."""
        try:
            fields = [
                DraftField(str(field["name"]), dict(field["keys"]), "isTable" in field)
                for field in payload["fields"]
            ]
            return cls(keys=dict(payload["keys"]), fields=fields)
        except (KeyError, TypeError, ValueError):
            raise UsageError("expected a draft with `keys` and `fields`") from None

    def to_json(self) -> JsonObject:
        """Invert `from_json`."""
        fields = [
            {"name": name, "keys": keys} | ({"isTable": True} if is_table else {})
            for name, keys, is_table in self.fields
        ]
        return {"keys": self.keys, "fields": fields}

    def create_tables(self) -> list[TemplateTable]:
        """Return the draft's tables. Raises UsageError if one is invalid."""
        tables = []
        cell_count = 0
        for name, keys, is_table in self.fields:
            if is_table:
                tables.append(_create_table(name, keys))
                cell_count += tables[-1].cell_count
                check_cell_count(cell_count)
        return tables

    def to_template(self, reference: Page | None) -> Template:
        """Return the Template whose boxes lie on `reference`. Raises UsageError if invalid."""
        fields = [_create_field(name, keys) for name, keys, is_table in self.fields if not is_table]
        checks = self.keys.get("checks", ())
        return Template(fields, reference, checks, self.keys.get("decimal"), self.create_tables())

    def to_toml(self) -> str:
        """Return the content of the template's file."""
        lines = format_assignments(self.keys)
        for name, keys, is_table in self.fields:
            if is_table:
                lines += _format_table(name, keys)
            else:
                lines += _format_section(["fields", name], keys)
        return "\n".join(lines) + "\n"


class _KeyValidator(NamedTuple):
    field_index: int | None  # None for a top-level key
    key: str
    validate: Callable[[], object]  # raises UsageError


def parse_json_body(body: bytes) -> dict[str, Any]:
    """Return the JSON object in `body`. Raises UsageError."""
    try:
        return dict(json.loads(body))
    except (TypeError, ValueError, RecursionError):
        raise UsageError("expected a JSON object") from None


def handle_template_open(body: bytes, query: QueryParams) -> JsonObject:
    """Return the draft of the TOML file `body`.

    Only the fields' names and boxes must be valid. Other errors can be fixed on the page.
    """
    keys = _parse_toml(body)
    version = keys.get("version", TEMPLATE_FORMAT_VERSION)
    if version != TEMPLATE_FORMAT_VERSION:
        raise UsageError(
            f"version is {version!r}, and this recognize reads version {TEMPLATE_FORMAT_VERSION}"
        )
    field_entries, table_entries = get_entries(keys)
    fields = [DraftField(name, entry) for name, entry in field_entries.items()]
    tables = [DraftField(name, entry, is_table=True) for name, entry in table_entries.items()]
    top_level_keys = {key: keys[key] for key in keys if key not in ("fields", "tables")}
    draft = TemplateDraft(top_level_keys, fields + tables)
    for field in fields:
        Field(field.name, field.keys.get("box", ()))  # the constructor validates both
    for table in tables:
        try:
            validate_box(table.keys.get("box", ()))
        except UsageError as error:
            raise UsageError(f"table {table.name}: {error}") from error
    return draft.to_json()


def handle_template_check(body: bytes, query: QueryParams) -> JsonObject:
    """Return the validation `errors` and the `toml` of the draft in `body`."""
    draft = TemplateDraft.from_json(parse_json_body(body))
    errors, cell_names = _validate_tables(draft)
    for field_index, key, validate in _generate_validators(draft, cell_names):
        try:
            validate()
        except UsageError as error:
            message = str(error).removeprefix(f"field {_PLACEHOLDER_NAME}: ")
            errors.append({"fieldIndex": field_index, "key": key, "message": message})
    return {"errors": errors, "toml": draft.to_toml()}


def _parse_toml(file_bytes: bytes) -> dict[str, Any]:
    try:
        keys = tomllib.loads(file_bytes.decode("utf-8-sig"))
        json.dumps(keys, allow_nan=False)  # the page receives the draft as JSON
    except UnicodeDecodeError:
        raise UsageError("it is not UTF-8 text") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"it is not TOML: {error}") from None
    except (TypeError, ValueError):
        raise UsageError(
            "it holds a date, a time or an infinite number: put that in quotes"
        ) from None
    return keys


def _format_table(name: str, keys: dict[str, Any]) -> list[str]:
    """Return the lines of a table's section, followed by a section per overridden column."""
    overrides = _get_column_overrides(keys)
    table_keys = {key: value for key, value in keys.items() if key != "column" or not overrides}
    lines = _format_section(["tables", name], table_keys)
    for column, column_keys in overrides.items():
        lines += _format_section(["tables", name, "column", column], column_keys)
    return lines


def _format_section(path: list[str], keys: dict[str, Any]) -> list[str]:
    return ["", f"[{'.'.join(map(format_key, path))}]", *format_assignments(keys)]


def _get_column_overrides(table_keys: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Return the keys of each overridden column; none if `column` is missing or malformed."""
    overrides = table_keys.get("column")
    if isinstance(overrides, dict) and all(isinstance(keys, dict) for keys in overrides.values()):
        return overrides
    return {}


def _validate_tables(draft: TemplateDraft) -> tuple[list[JsonObject], list[str]]:
    """Return the first error of each invalid table, and the field names of the others' cells."""
    errors: list[JsonObject] = []
    table_names: set[str] = set()
    cell_names: dict[str, None] = {}  # an ordered set
    for index, (name, keys, is_table) in enumerate(draft.fields):
        if not is_table:
            continue
        try:
            table = _create_table(name, keys)
            if name in table_names:
                raise TableKeyError(name, "name", f"table {name} is named twice")
            table_names.add(name)
            check_cell_count(len(cell_names) + table.cell_count)
            for cell in table.build_fields(reference=None):
                if cell.name in cell_names:  # possible if names contain dots
                    raise UsageError(f"field {cell.name} is named twice")
                cell_names[cell.name] = None
        except TableKeyError as error:
            errors.append({"fieldIndex": index, "key": error.key, "message": error.cause})
        except UsageError as error:
            errors.append({"fieldIndex": index, "key": "rows", "message": str(error)})
    return errors, list(cell_names)


def _generate_validators(draft: TemplateDraft, cell_names: list[str]) -> Iterator[_KeyValidator]:
    """Yield a validator per key, because Template itself stops at its first error."""
    name_counts = Counter([field.name for field in draft.fields if not field.is_table] + cell_names)
    yield _KeyValidator(None, "decimal", partial(validate_decimal_mark, draft.keys.get("decimal")))
    for expression in draft.keys.get("checks", ()):
        yield _KeyValidator(None, "checks", partial(CheckExpression, expression, list(name_counts)))
    for index, (name, keys, is_table) in enumerate(draft.fields):
        if is_table:  # `_validate_tables` covers everything but the syntax of patterns
            for constraints in keys, *_get_column_overrides(keys).values():
                if isinstance(pattern := constraints.get("pattern"), str):
                    validate = partial(_validate_field_key, "pattern", pattern)
                    yield _KeyValidator(index, "pattern", validate)
            continue
        yield _KeyValidator(index, "name", partial(_validate_field_name, name, name_counts[name]))
        for key, value in keys.items():
            yield _KeyValidator(index, key, partial(_validate_field_key, key, value))


def _validate_field_name(name: str, occurrence_count: int) -> None:
    Template([Field(name, _PLACEHOLDER_BOX)] * occurrence_count)


def _validate_field_key(key: str, value: object) -> None:
    field = _create_field(_PLACEHOLDER_NAME, {"box": _PLACEHOLDER_BOX, key: value})
    if field.pattern is not None:
        # Only the decoder compiles a pattern.
        pipeline = get_request_pipeline("default", QueryParams())
        pipeline.defaults.create_decoder(field.pattern)


def _create_field(name: str, field_keys: dict[str, Any]) -> Field:
    return Field(
        name,
        box=field_keys.get("box", ()),
        pattern=field_keys.get("pattern"),
        range=field_keys.get("range"),
        values=_omit_values_path(field_keys).get("values"),
    )


def _create_table(name: str, table_keys: dict[str, Any]) -> TemplateTable:
    keys = _omit_values_path(table_keys)
    if isinstance(keys.get("column"), dict):
        keys["column"] = {
            column: _omit_values_path(overrides) if isinstance(overrides, dict) else overrides
            for column, overrides in keys["column"].items()
        }
    return TemplateTable.from_keys(name, keys)


def _omit_values_path(keys: dict[str, Any]) -> dict[str, Any]:
    """Return a copy of `keys`. A string in `values` is a path, which the server must not open."""
    return keys | {"values": None} if isinstance(keys.get("values"), str) else dict(keys)
