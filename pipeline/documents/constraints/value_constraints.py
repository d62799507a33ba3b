"""Constraints on a single number: a range, and a list of allowed values from a file or Python."""

import hashlib
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike, fspath
from typing import TypeAlias
from weakref import WeakValueDictionary

from recognize.pipeline.classes import NUMBER_REGEX
from recognize.pipeline.documents.constraints.numeric_value import parse_numeric_value
from recognize.pipeline.errors import UsageError
from recognize.pipeline.reasons import ReviewReason

MAX_VALUE_FILE_CHARACTERS = 50_000_000
MAX_QUOTED_CHARACTERS = 40  # of an invalid entry, in an error message

ValueSource: TypeAlias = "str | PathLike[str] | Iterable[str | float] | ValueList"
ValueRange = tuple[float, float]  # minimum and maximum, both inclusive

# Lists in use, by path, content hash and decimal mark, so that fields share one parsed copy.
_loaded_lists: WeakValueDictionary[tuple[str, bytes, str | None], "ValueList"] = (
    WeakValueDictionary()
)


@dataclass(frozen=True)
class ValueList:
    """The allowed values of a number.

    The entry 7 matches every text with that value, such as 007. An entry with leading zeros, such
    as 01028, is a code and matches only the same text.
    """

    texts: frozenset[str] = field(repr=False)
    file: str | None = field(default=None, compare=False)

    @classmethod
    def load(cls, values: ValueSource, decimal: str | None = None) -> "ValueList":
        """Return the list, given its entries or the path of a file with one entry per line.

        `decimal` is the decimal mark, if it is known. Raises UsageError for an invalid list.
        """
        if isinstance(values, ValueList):
            return values
        if isinstance(values, str | PathLike):
            return _load_list(fspath(values), decimal)
        if not isinstance(values, Iterable):
            raise UsageError(f"values must be a list, or the path of a file, not {values!r}")
        return cls(_validate_entries(map(str, values), source="values", unit="item"))

    def contains(self, text: str, value: float | None) -> bool:
        """Return whether an entry matches a reading's `text` or its numeric `value`."""
        if text in self.texts:
            return True
        if value is None:
            return False
        return str(value) in self.texts or value in self._formatted_entry_values

    @cached_property
    def digest(self) -> str:
        """A short hash of the entries, independent of their order and of the file's path."""
        content = "\n".join(sorted(self.texts))
        return hashlib.sha256(content.encode()).hexdigest()[:12]

    @cached_property
    def _formatted_entry_values(self) -> frozenset[float | None]:
        """The values of the entries that have a sign, separator or fraction, such as 2,50."""
        return frozenset(parse_numeric_value(text) for text in self.texts if not text.isdigit())


@dataclass(frozen=True)
class ValueConstraint:
    """A number's range and value list. It is false if it has neither."""

    range: ValueRange | None = None
    values: ValueList | None = None

    def __bool__(self) -> bool:
        return bool(self.range or self.values)

    def describe_violation(self, text: str, value: float | None) -> str | None:
        """Return the review reason of a reading that violates the constraint, or None."""
        if self.values and not self.values.contains(text, value):
            return ReviewReason.NOT_IN_VALUE_LIST.value
        if self.range and value is None:
            return ReviewReason.NO_VALUE_FOR_RANGE.value
        if self.range and value is not None and not self.range[0] <= value <= self.range[1]:
            return f"not between {self.range[0]} and {self.range[1]}"
        return None


def validate_range(bounds: object) -> ValueRange:
    """Return `bounds` as (minimum, maximum). Raises UsageError unless it is such a pair."""
    match bounds:
        case [int() | float() as minimum, int() | float() as maximum]:
            has_boolean = isinstance(minimum, bool) or isinstance(maximum, bool)
            if not has_boolean and -math.inf < minimum <= maximum < math.inf:
                return minimum, maximum
    raise UsageError(f"a range is [minimum, maximum], as in [0, 300], not {bounds!r}")


def _load_list(file: str, decimal: str | None) -> ValueList:
    """Parse `file`, unless a list with the same path and content is still in use."""
    text = _read_text(file)
    cache_key = file, hashlib.sha256(text.encode()).digest(), decimal
    if value_list := _loaded_lists.get(cache_key):
        return value_list
    lines = text.split("\n")
    # A spreadsheet saves a column with quotes around 2,5, and a separator for each empty cell.
    entries = [line.rstrip(",; \t").lstrip().strip('"') for line in lines]
    texts = _validate_entries(entries, source=f"values {file}", unit="line")
    value_list = ValueList(texts, file)
    if decimal != ",":
        _check_single_column(lines, file)
    _loaded_lists[cache_key] = value_list
    return value_list


def _check_single_column(lines: list[str], file: str) -> None:
    """Refuse a file that is valid both as comma-separated columns and as numbers with commas.

    Columns put a comma on every line, and no semicolon or tab at its end.
    """
    rows = (line.strip(" ") for line in lines if line.strip())
    if any("," not in row or row.endswith((";", "\t")) for row in rows):
        return
    for line_number, line in enumerate(lines, 1):
        entry = line.strip().rstrip(", ")
        if "," in entry and not entry.startswith('"'):
            raise UsageError(
                f"values {file}: line {line_number}, {entry[:MAX_QUOTED_CHARACTERS]!r}, "
                "may be several columns or one number: "
                "keep one column, and put a number that has a comma in double quotes"
            )


def _read_text(file: str) -> str:
    try:
        with open(file, encoding="utf-8-sig") as stream:
            text = stream.read(MAX_VALUE_FILE_CHARACTERS + 1)
    except OSError as error:
        raise UsageError(f"values {file}: {str(error.strerror).lower()}") from error
    except ValueError as error:
        raise UsageError(f"values {file}: it is not UTF-8 text; save it as UTF-8") from error
    if len(text) > MAX_VALUE_FILE_CHARACTERS:
        raise UsageError(
            f"values {file}: over the limit of {MAX_VALUE_FILE_CHARACTERS:,} characters"
        )
    return text


def _validate_entries(entries: Iterable[str], source: str, unit: str) -> frozenset[str]:
    """Return the non-empty entries. `source` and `unit` locate an invalid one in the error."""
    texts = [entry.strip() for entry in entries]
    number_pattern = re.compile(NUMBER_REGEX)
    for position, text in enumerate(texts, 1):
        if text and not number_pattern.fullmatch(text):
            raise UsageError(
                f"{source}: {unit} {position}, {text[:MAX_QUOTED_CHARACTERS]!r}, is not a number: "
                f"give one number per {unit}, with no heading, spaces or other columns"
            )
    if not any(texts):
        raise UsageError(f"{source}: the list is empty")
    return frozenset(texts) - {""}
