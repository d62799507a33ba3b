"""The public result types. Boxes are in pixels of the page as an image viewer displays it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # the command's --help reads this module, and must not wait for NumPy
    from recognize.pipeline.geometry import Box

DEFAULT_THRESHOLD = 0.9  # a number less probable than this is marked `needs_review`

_BOX_COLUMNS = ("x", "y", "width", "height")
NUMBER_COLUMNS = (
    *("file", "page", "line", "text", "confidence", "needs_review"),
    *("field", "table", "row", "column", *_BOX_COLUMNS, "error", "model", "value", "doubt"),
)


@dataclass(frozen=True)
class Digit:
    """One digit of a number: its `value` from 0 to 9, and the probability that it is right."""

    value: int
    confidence: float
    box: Box
    candidate: int = field(default=-1, compare=False, repr=False)  # its row in the trace


@dataclass(frozen=True)
class Cell:
    """The position of a number in a table. All three indices count from 1."""

    table: int
    row: int
    column: int

    @property
    def name(self) -> str:
        """The name by which a check refers to the cell, such as `t1.r3.c2`."""
        return f"t{self.table}.r{self.row}.c{self.column}"


@dataclass(frozen=True)
class Table:
    """A table's size, including its empty rows and columns, and its bounding box."""

    rows: int
    columns: int
    box: Box
    cell_boxes: tuple[Box, ...] = ()  # of every cell, in row-major order; older results have none


@dataclass(frozen=True)
class Alternative:
    """A less probable reading of a number."""

    text: str
    confidence: float


@dataclass(frozen=True)
class Number:
    """One number on a page, with its digits from left to right."""

    text: str  # with leading zeros, sign and inner separators
    confidence: float  # the probability that the whole text is right
    needs_review: bool
    line: int  # from 1, in reading order
    box: Box
    digits: tuple[Digit, ...]
    cell: Cell | None = None
    field: str | None = None  # the name of the form field that it fills
    alternatives: tuple[Alternative, ...] = ()  # up to three, the most probable first
    doubt: str | None = None  # why it needs review
    value: float | None = None  # None for a date, a time, or a text that may mean two numbers

    def reread(self, text: str, confidence: float) -> Number:
        """Return a copy with another `text` and `confidence`, and with digits to match."""
        values = [int(symbol) for symbol in text if symbol.isdigit()]
        old_digits = self.digits
        if len(old_digits) != len(values):  # the digits' positions are unknown: use the whole box
            old_digits = (Digit(value=-1, confidence=0, box=self.box),) * len(values)
        digits = []
        for old_digit, value in zip(old_digits, values, strict=True):
            old_confidence = old_digit.confidence if old_digit.value == value else 0.0
            # A digit is at least as probable as the number that contains it.
            digit_confidence = max(confidence, old_confidence)
            digits.append(replace(old_digit, value=value, confidence=digit_confidence))
        return replace(self, text=text, confidence=confidence, digits=tuple(digits))


@dataclass(frozen=True)
class FieldDetail:
    """The box and the constraints of a form field on one page, whether filled or empty."""

    name: str
    box: Box
    pattern: str | None = None
    range: tuple[float, float] | None = None
    values: tuple[str, ...] | str | None = None  # a short list, or the file of a long one
    doubt: str | None = None  # why it needs review although it is empty
    # In a cell of a template's table, the names of the table, its row and its column.
    table: str | None = None
    row: str | None = None
    column: str | None = None


@dataclass(frozen=True)
class CheckResult:
    """The outcome on one page of the check `text`, which refers to `fields`.

    In a check of a found table, each of `fields` is a `Cell.name`.
    """

    text: str
    fields: tuple[str, ...]
    holds: bool | None  # None if one of its fields has no value


@dataclass(frozen=True)
class PageResult:
    """The numbers of one page in reading order, or the `error` that prevented reading it."""

    file: str
    page: int
    width: int
    height: int
    numbers: tuple[Number, ...] = ()
    error: str | None = None
    turned: int = 0  # degrees anticlockwise by which the page was turned to read it
    model: str | None = None  # name@digest of the model that read it
    fields: tuple[str, ...] = ()  # of a form, in order, with the empty ones
    tables: tuple[Table, ...] = ()  # `Cell.table` indexes these, from 1
    decimal: str | None = None  # the decimal mark, if the user gave it
    field_details: tuple[FieldDetail, ...] = ()  # in the order of `fields`
    checks: tuple[CheckResult, ...] = ()
    digest: str | None = None  # SHA-256 of the scan's bytes; None if they could not be read

    @property
    def to_review(self) -> int:
        """The count of numbers and empty fields that need review."""
        empty_field_count = sum(bool(detail.doubt) for detail in self.field_details)
        number_count = sum(bool(number.needs_review) for number in self.numbers)
        return empty_field_count + number_count

    def rows(self) -> list[dict[str, Any]]:
        """Return a row of NUMBER_COLUMNS per number, or one without text if there is no number."""
        page_cells = {
            "file": self.file,
            "page": self.page,
            "error": self.error,
            "model": self.model,
        }
        number_cells = [_build_number_cells(number) for number in self.numbers] or [{}]
        return [dict.fromkeys(NUMBER_COLUMNS) | page_cells | cells for cells in number_cells]

    def _repr_html_(self) -> str:
        return Result((self,))._repr_html_()


@dataclass(frozen=True)
class Result:
    """The results of all pages of one source."""

    pages: tuple[PageResult, ...]
    previews: tuple[str, ...] = field(default=(), compare=False, repr=False)  # see load.reload

    @property
    def numbers(self) -> tuple[Number, ...]:
        """The numbers of all pages, in order."""
        return tuple(number for page in self.pages for number in page.numbers)

    def rows(self) -> list[dict[str, Any]]:
        """Return the rows of every page, as `pandas.DataFrame` and `csv.DictWriter` take them."""
        return [row for page in self.pages for row in page.rows()]

    def _repr_html_(self) -> str:
        """Return the HTML that a Jupyter notebook displays."""
        return str(import_notebook_drawing().render_pages_html(self.pages, self.previews))


def list_form_columns(fields: Sequence[str]) -> tuple[str, ...]:
    """Return the columns of a form's row. No field may have the name of another column."""
    return ("file", "page", *fields, "to_review", "error")


def import_notebook_drawing() -> ModuleType:
    """Import the notebook renderer: the only import from a higher layer, for `_repr_html_`."""
    from recognize.pipeline.output.drawing import notebook

    return notebook


def _build_number_cells(number: Number) -> dict[str, Any]:
    # The casts let a replaced decoder return NumPy's scalars.
    return {
        "line": int(number.line),
        "text": number.text,
        "confidence": float(number.confidence),
        "needs_review": bool(number.needs_review),
        "field": number.field,
        **(vars(number.cell) if number.cell else {}),
        **dict(zip(_BOX_COLUMNS, number.box, strict=True)),
        "value": number.value,
        "doubt": number.doubt,
    }
