"""Type-checked access to the values of a JSON record.

Users edit result files. Checking each value while parsing lets the error message name its key.
Every function raises KeyError for a missing required key, and ValueError for an invalid value.
"""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:  # `recognize --help` imports this module, and must not load NumPy
    from recognize.pipeline.geometry import Box

T = TypeVar("T")

_MAX_QUOTED_LENGTH = 40  # characters of an invalid value in an error message
_TYPE_DESCRIPTIONS: dict[type, str] = {
    str: "a string",
    int: "an integer",
    bool: "true or false",
    list: "a list",
    dict: "an object",
}


def get_required(record: Mapping[str, Any], key: str, expected_type: type[T]) -> T:
    """Return `record[key]`, which must be an instance of `expected_type`."""
    value = record[key]
    if not isinstance(value, expected_type):
        raise _create_value_error(key, value, expected=_TYPE_DESCRIPTIONS[expected_type])
    return value


def get_optional(record: Mapping[str, Any], key: str, expected_type: type[T]) -> T | None:
    """Like `get_required`, but return None if `key` is missing or null."""
    if record.get(key) is None:
        return None
    return get_required(record, key, expected_type)


def get_optional_list(record: Mapping[str, Any], key: str) -> list[Any]:
    """Return the list `record[key]`, or an empty list if `key` is missing or null."""
    return get_optional(record, key, list) or []


def get_finite_number(record: Mapping[str, Any], key: str) -> float:
    """Return `record[key]`, which must be a number other than NaN or infinity."""
    value = record[key]
    if not (isinstance(value, int | float) and math.isfinite(value)):
        raise _create_value_error(key, value, expected="a number")
    return value


def get_box(record: Mapping[str, Any]) -> Box:
    """Return `record["box"]` as (x, y, width, height) in pixels."""
    return _parse_box("box", record["box"])


def get_optional_boxes(record: Mapping[str, Any], key: str) -> tuple[Box, ...]:
    """Return the boxes in the list `record[key]`, or none if `key` is missing or null."""
    return tuple(_parse_box(key, value) for value in get_optional_list(record, key))


def get_optional_range(record: Mapping[str, Any]) -> tuple[float, float] | None:
    """Return `record["range"]` as (minimum, maximum), or None if it is missing or null."""
    bounds = get_optional(record, "range", list)
    match bounds:
        case None:
            return None
        case [int() | float() as minimum, int() | float() as maximum]:
            return minimum, maximum
    raise _create_value_error("range", bounds, expected="two numbers")


def _parse_box(key: str, value: object) -> Box:
    match value:
        case [int(x), int(y), int(width), int(height)] if width >= 0 and height >= 0:
            return x, y, width, height
    raise _create_value_error(key, value, expected="[x, y, width, height] as integers")


def _create_value_error(key: str, value: object, expected: str) -> ValueError:
    quoted_value = json.dumps(value)[:_MAX_QUOTED_LENGTH]
    return ValueError(f"`{key}` is {quoted_value}, expected {expected}")
