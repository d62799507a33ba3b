"""One field of a form: its name, its box, and the constraints on its number."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass

from recognize.pipeline.documents.constraints.value_constraints import (
    ValueConstraint,
    ValueList,
    ValueRange,
    ValueSource,
    validate_range,
)
from recognize.pipeline.errors import UsageError
from recognize.pipeline.geometry import Box
from recognize.pipeline.results import list_form_columns

MIN_BOX_SIZE = 4  # pixels
MAX_BOX_COORDINATE = 1_000_000  # pixels; larger than any page
CONSTRAINT_KEYS = ("pattern", "range", "values")


@dataclass(frozen=True)
class Field:
    """A named box that holds one number. Raises UsageError if an argument is invalid."""

    name: str
    box: Box  # in the viewer pixels of the reference, or of each page if there is no reference
    pattern: str | None = None  # a regular expression for the number's text
    range: ValueRange | None = None  # minimum and maximum value
    values: "ValueSource | None" = None  # the allowed values, or the path of a file of them
    # In a cell of a `TemplateTable`, the names of the table, its row and its column.
    _: KW_ONLY
    table: str | None = None
    row: str | None = None
    column: str | None = None

    def __post_init__(self) -> None:
        if not self.name.strip():
            raise UsageError("a field needs a name")
        if self.name in list_form_columns(()):
            raise UsageError(f"field {self.name}: the output has a column of that name already")
        if not isinstance(self.pattern, str | None):
            raise UsageError(f"field {self.name}: put the pattern in single quotes")
        # The dataclass is frozen, so the normalized values bypass its `__setattr__`.
        try:
            object.__setattr__(self, "box", validate_box(self.box))
            if self.range is not None:
                object.__setattr__(self, "range", validate_range(self.range))
            if self.values is not None:
                object.__setattr__(self, "values", ValueList.load(self.values))
        except UsageError as error:
            raise UsageError(f"field {self.name}: {error}") from error

    @property
    def constraint(self) -> ValueConstraint:
        value_list = None if self.values is None else ValueList.load(self.values)
        return ValueConstraint(self.range, value_list)

    @classmethod
    def parse(cls, region: str) -> "Field":
        """Return the field that `region` describes as NAME=X,Y,W,H[:PATTERN]."""
        name, _, definition = region.partition("=")
        box_text, colon, pattern = definition.partition(":")
        try:
            x, y, width, height = (round(float(text)) for text in box_text.split(","))
        except (ValueError, OverflowError):
            raise UsageError(f"region {region}: expected NAME=X,Y,W,H[:PATTERN]") from None
        return cls(name.strip(), (x, y, width, height), pattern if colon else None)


def validate_box(box: Box) -> Box:
    """Return `box` rounded to whole pixels. Raises UsageError if it is malformed or too small."""
    try:
        x, y, width, height = (round(coordinate) for coordinate in box)
    except (TypeError, ValueError, OverflowError):
        pass
    else:
        is_in_bounds = min(x, y) >= 0 and max(x, y, width, height) < MAX_BOX_COORDINATE
        if is_in_bounds and min(width, height) >= MIN_BOX_SIZE:
            return x, y, width, height
    raise UsageError(
        "a box is x, y, width and height in pixels, "
        f"at least {MIN_BOX_SIZE} wide and high, not {box!r}"
    )


def check_keys(entry: Mapping[str, object], valid_keys: Sequence[str]) -> None:
    """Raise UsageError if `entry` has a key that is not one of `valid_keys`."""
    if unknown_keys := [key for key in entry if key not in valid_keys]:
        raise UsageError(f"unknown key {unknown_keys[0]!r}: the keys are {', '.join(valid_keys)}")
