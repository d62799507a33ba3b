"""Format JSON values as TOML, in the style of a hand-written template. `tomllib` only parses."""

import json
import re
from collections.abc import Mapping

_BARE_KEY_REGEX = re.compile(r"[A-Za-z0-9_-]+")


def format_assignments(table: Mapping[str, object]) -> list[str]:
    """Return a `key = value` string for each item of `table`."""
    return [f"{format_key(key)} = {_format_value(value)}" for key, value in table.items()]


def format_key(key: str) -> str:
    """Return `key`, quoted unless it is a valid bare key."""
    return key if _BARE_KEY_REGEX.fullmatch(key) else _format_value(key)


def _format_value(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(format_assignments(value)) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_format_value, value)) + "]"
    if isinstance(value, str) and "\\" in value and "'" not in value and value.isprintable():
        return f"'{value}'"  # a literal string, so that a pattern's backslashes are not doubled
    # A JSON scalar is valid TOML, except that TOML also requires DEL to be escaped.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
