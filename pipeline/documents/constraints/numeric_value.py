"""Parse a number's text into its value: "1.250,5" is 1250.5, and "14/07" has no value."""

import re
import sys

from recognize.pipeline.errors import UsageError

DECIMAL_MARKS = (".", ",")
MAX_SIGNIFICANT_DIGITS = 15  # spreadsheets and JavaScript silently round a longer number

_FRACTION_VALUES = {"½": 0.5, "¼": 0.25, "¾": 0.75}
_THOUSANDS_REGEX = r"[1-9][0-9]{0,2}([.,'])[0-9]{3}(?:\1[0-9]{3})*"  # 1,250,000
_LAKHS_REGEX = r"[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"  # 12,50,000
_INTEGER_PART = re.compile(f"[0-9]*|{_THOUSANDS_REGEX}|{_LAKHS_REGEX}")
_E_NOTATION = re.compile(r"(?P<mantissa>-?(?:[0-9]*(?P<mark>[.,]))?[0-9]+)[eE][-+]?[0-9]{1,3}")


def parse_numeric_value(text: str, decimal: str | None = None) -> float | None:
    """Return the value of `text`, as an int if it is integral; None if it has none or several.

    `decimal` is the decimal mark. If it is None, both marks are tried, so "1,250" is ambiguous.
    """
    e_notation = _E_NOTATION.fullmatch(text)
    mantissa = e_notation["mantissa"] if e_notation else text
    digit_count = sum(map(str.isdigit, mantissa.lstrip("-0")))
    if digit_count > MAX_SIGNIFICANT_DIGITS:
        return None
    if e_notation:
        return _parse_e_notation(e_notation, decimal)
    marks = [decimal] if decimal else DECIMAL_MARKS
    values = {_parse_with_decimal_mark(text, mark) for mark in marks} - {None}
    return values.pop() if len(values) == 1 else None


def validate_decimal_mark(mark: object) -> str | None:
    """Return `mark` if it is ".", "," or None. Raises UsageError otherwise."""
    if mark is None or (isinstance(mark, str) and mark in DECIMAL_MARKS):
        return mark
    raise UsageError(f'decimal must be "." or ",", not {mark!r}')


def _parse_e_notation(match: re.Match[str], decimal: str | None) -> float | None:
    """A mantissa has no thousands separator. A value that overflows or underflows is None."""
    if decimal and match["mark"] not in (None, decimal):
        return None
    value = float(match[0].replace(",", "."))
    is_zero = not re.search("[1-9]", match["mantissa"])
    if not is_zero and not sys.float_info.min <= abs(value) <= sys.float_info.max:
        return None
    # As an int, a larger value would show digits that were never written.
    is_exact_integer = value.is_integer() and abs(value) < 10**MAX_SIGNIFICANT_DIGITS
    return int(value) if is_exact_integer else value


def _parse_with_decimal_mark(text: str, decimal: str) -> float | None:
    unsigned_text = text.removeprefix("-")
    fraction = _FRACTION_VALUES.get(unsigned_text[-1:], 0)
    digits_text = unsigned_text[:-1] if fraction else unsigned_text
    integer_part, mark, decimal_part = digits_text.partition(decimal)
    if not unsigned_text or not _INTEGER_PART.fullmatch(integer_part):
        return None
    if mark and (fraction or not re.fullmatch("[0-9]+", decimal_part)):
        return None
    integer_digits = re.sub("[^0-9]", "", integer_part)
    magnitude = float(f"0{integer_digits}.{decimal_part}") + fraction
    value = -magnitude if text.startswith("-") else magnitude
    return int(value) if value.is_integer() else value
