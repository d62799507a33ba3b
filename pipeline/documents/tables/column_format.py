"""What nearly all numbers of a column have in common, as a constraint on each of them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from recognize.pipeline.documents.tables.settings import SETTINGS

T = TypeVar("T")

_DECIMAL_PART = re.compile(r"[.,][0-9]+$")


@dataclass(frozen=True)
class ColumnFormat:
    """Each attribute is None if the column's numbers do not agree on it."""

    decimal_count: int | None = None  # digits after the last point or comma
    decimal_mark: str | None = None
    integer_length: int | None = None  # characters before it, without the sign
    is_negative: bool | None = None

    @classmethod
    def infer(cls, texts: Sequence[str]) -> "ColumnFormat":
        """Return the format that nearly all of `texts` share."""
        formats = [cls.from_text(text) for text in texts]
        marks = [each.decimal_mark for each in formats if each.decimal_mark]
        loose, strict = SETTINGS.min_decimals_fraction, SETTINGS.min_format_fraction
        return cls(
            decimal_count=_find_majority((each.decimal_count for each in formats), loose),
            decimal_mark=_find_majority(marks, loose),
            integer_length=_find_majority((each.integer_length for each in formats), strict),
            is_negative=_find_majority((each.is_negative for each in formats), strict),
        )

    @classmethod
    def from_text(cls, text: str) -> "ColumnFormat":
        unsigned_text = text.removeprefix("-")
        match = _DECIMAL_PART.search(unsigned_text)
        return cls(
            decimal_count=len(match[0]) - 1 if match else 0,
            decimal_mark=match[0][0] if match else None,
            integer_length=match.start() if match else len(unsigned_text),
            is_negative=text.startswith("-"),
        )

    def accepts(self, text: str) -> bool:
        pairs = zip(vars(self).values(), vars(self.from_text(text)).values(), strict=True)
        return all(None in (expected, actual) or expected == actual for expected, actual in pairs)


def _find_majority(values: Iterable[T], min_fraction: float) -> T | None:
    counts = Counter(values)
    for value, count in counts.most_common(1):
        if count >= max(SETTINGS.min_format_count, min_fraction * counts.total()):
            return value
    return None
