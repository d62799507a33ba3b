"""A table of a template: short for a field per cell, and a check per total."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from itertools import pairwise
from typing import Any, Literal

from recognize.pipeline.documents.constraints.value_constraints import (
    ValueList,
    ValueRange,
    ValueSource,
    validate_range,
)
from recognize.pipeline.documents.forms.cell_edges import compute_cell_edges
from recognize.pipeline.documents.forms.field import (
    CONSTRAINT_KEYS,
    MAX_BOX_COORDINATE,
    MIN_BOX_SIZE,
    Field,
    check_keys,
    validate_box,
)
from recognize.pipeline.errors import UsageError
from recognize.pipeline.geometry import Box
from recognize.pipeline.results import list_form_columns
from recognize.pipeline.values import Page

MAX_CELL_COUNT = 2000  # in all tables of a template
REQUIRED_TABLE_KEYS = ("box", "rows", "columns")
TABLE_KEYS = (
    *REQUIRED_TABLE_KEYS,
    *CONSTRAINT_KEYS,
    *("totals", "row_edges", "column_edges", "column"),
)

_RESERVED_COLUMN_NAMES = list_form_columns(["row"])  # the other columns of the table's sheet


class TableKeyError(UsageError):
    """An invalid table. `key` is the key at fault, and `cause` omits the table's name."""

    def __init__(self, table_name: str, key: str, cause: str) -> None:
        super().__init__(table_name, key, cause)  # unpickling passes them to __init__ again
        self.table_name = table_name
        self.key = key
        self.cause = cause

    def __str__(self) -> str:
        return f"table {self.table_name}: {self.cause}"


@dataclass(frozen=True)
class TemplateTable:
    """A grid of fields named NAME.ROW.COLUMN. Raises UsageError if an argument is invalid."""

    name: str
    box: Box  # of the body, without headings
    rows: int | Sequence[str | int]  # their names, or a count for the names 1, 2, ...
    columns: int | Sequence[str | int]
    _: KW_ONLY
    pattern: str | None = None  # the three constraints of `Field`, for every cell
    range: ValueRange | None = None
    values: "ValueSource | None" = None
    totals: Literal["row", "column", "both"] | None = None  # which last one holds sums
    row_edges: Sequence[float] | None = None  # the y of each row's top, then of the last bottom
    column_edges: Sequence[float] | None = None  # likewise for x
    column: Mapping[Any, Mapping[str, Any]] = field(default_factory=dict)  # constraints, by name

    def __post_init__(self) -> None:
        # Each validator returns the normalized value, and may use the keys before it.
        validators = {
            "name": lambda: _validate_name(self.name),
            "box": lambda: validate_box(self.box),
            "rows": lambda: _validate_names("rows", self.rows, box_size=self.box[3]),
            "columns": self._validate_columns,
            "pattern": lambda: _validate_constraint("pattern", self.pattern),
            "range": lambda: _validate_constraint("range", self.range),
            "values": lambda: _validate_constraint("values", self.values),
            "totals": self._validate_totals,
            "row_edges": lambda: self._validate_edges("row", self.row_edges, axis=1),
            "column_edges": lambda: self._validate_edges("column", self.column_edges, axis=0),
            "column": self._validate_overrides,
        }
        for key, validate in validators.items():
            try:
                object.__setattr__(self, key, validate())  # the dataclass is frozen
            except UsageError as error:
                raise TableKeyError(self.name, key, str(error)) from error

    @classmethod
    def from_keys(cls, name: str, keys: Mapping[str, Any]) -> "TemplateTable":
        """Return the table with the TABLE_KEYS in `keys`. A missing key is an invalid value."""
        arguments: dict[str, Any] = dict.fromkeys(REQUIRED_TABLE_KEYS)
        arguments |= {key: keys[key] for key in TABLE_KEYS if key in keys}
        return cls(name, **arguments)

    @property
    def row_names(self) -> tuple[str, ...]:
        return _list_names(self.rows)

    @property
    def column_names(self) -> tuple[str, ...]:
        return _list_names(self.columns)

    @property
    def cell_count(self) -> int:
        return len(self.row_names) * len(self.column_names)

    def format_cell_name(self, row: str, column: str) -> str:
        """Return the name of the field in `row` and `column`."""
        return f"{self.name}.{row}.{column}"

    def compute_edges(self, reference: Page | None, axis: int) -> list[int]:
        """Return the x of the column edges if `axis` is 0, or the y of the row edges if it is 1."""
        given_edges = (self.column_edges, self.row_edges)[axis]
        if given_edges is not None:
            return [round(edge) for edge in given_edges]
        cell_counts = len(self.column_names), len(self.row_names)
        return compute_cell_edges(reference, self.box, cell_counts, axis)

    def build_fields(self, reference: Page | None) -> list[Field]:
        """Return a field per cell, in row-major order."""
        column_spans = list(pairwise(self.compute_edges(reference, axis=0)))
        row_spans = list(pairwise(self.compute_edges(reference, axis=1)))
        table_constraints = {key: getattr(self, key) for key in CONSTRAINT_KEYS}
        fields = []
        for row, (top, bottom) in zip(self.row_names, row_spans, strict=True):
            for column, (left, right) in zip(self.column_names, column_spans, strict=True):
                name = self.format_cell_name(row, column)
                box = left, top, right - left, bottom - top
                constraints = {**table_constraints, **self.column.get(column, {})}
                cell = Field(name, box, **constraints, table=self.name, row=row, column=column)
                fields.append(cell)
        return fields

    def list_total_checks(self) -> list[str]:
        """Return the text of a check for each cell that holds a sum."""
        rows, columns = self.row_names, self.column_names
        grid = [[self.format_cell_name(row, column) for column in columns] for row in rows]
        summed_lines: list[Sequence[str]] = []
        if self.totals in ("row", "both"):
            summed_lines += zip(*grid, strict=True)  # the last row holds the sum of each column
        if self.totals in ("column", "both"):
            summed_lines += grid
        checks = []
        for names in summed_lines:
            *terms, total = map(_quote_name, names)
            checks.append(f"{' + '.join(terms)} == {total}")
        return checks

    def _validate_columns(self) -> tuple[str, ...]:
        names = _validate_names("columns", self.columns, box_size=self.box[2])
        check_cell_count(len(self.row_names) * len(names))
        if reserved_names := [name for name in names if name in _RESERVED_COLUMN_NAMES]:
            raise UsageError(f"the output has a column named {reserved_names[0]} already")
        return names

    def _validate_totals(self) -> str | None:
        if self.totals not in (None, "row", "column", "both"):
            raise UsageError(f'totals must be "row", "column" or "both", not {self.totals!r}')
        for kind, names in ("row", self.row_names), ("column", self.column_names):
            if self.totals in (kind, "both") and len(names) < 2:
                raise UsageError(f'totals = "{self.totals}" needs at least 2 {kind}s')
        return self.totals

    def _validate_edges(self, kind: str, edges: Any, axis: int) -> tuple[int, ...] | None:
        if edges is None:
            return None
        edge_count = len((self.column_names, self.row_names)[axis]) + 1
        try:
            pixels = tuple(round(edge) for edge in edges)
        except (TypeError, ValueError, OverflowError):
            pixels = ()
        if len(pixels) != edge_count or not all(0 <= x < MAX_BOX_COORDINATE for x in pixels):
            raise UsageError(
                f"{kind}_edges must list {edge_count} pixel positions: "
                f"the start of each {kind}, and the end of the last"
            )
        box_start, box_end = self.box[axis], self.box[axis] + self.box[axis + 2]
        for start, end in pairwise(pixels):
            if end - start < MIN_BOX_SIZE:
                raise UsageError(
                    f"{kind}_edges must increase by at least {MIN_BOX_SIZE}, "
                    f"not from {start} to {end}"
                )
            if not box_start <= (start + end) / 2 <= box_end:
                raise UsageError(
                    f"{kind}_edges has a {kind} from {start} to {end}, "
                    f"outside the box, which spans {box_start} to {box_end}"
                )
        return pixels

    def _validate_overrides(self) -> dict[str, dict[str, Any]]:
        if not isinstance(self.column, Mapping) or not all(
            isinstance(overrides, Mapping) for overrides in self.column.values()
        ):
            raise UsageError("give a column's own keys in a section [tables.NAME.column.COLUMN]")
        overrides_by_column = {}
        for column, overrides in self.column.items():
            if str(column) not in self.column_names:
                names = ", ".join(self.column_names)
                raise UsageError(f"there is no column {column}: the columns are {names}")
            try:
                check_keys(overrides, CONSTRAINT_KEYS)
                overrides_by_column[str(column)] = {
                    key: _validate_constraint(key, value) for key, value in overrides.items()
                }
            except UsageError as error:
                raise UsageError(f"column {column}: {error}") from error
        return overrides_by_column


def check_cell_count(cell_count: int) -> None:
    """Raise UsageError if `cell_count` exceeds MAX_CELL_COUNT."""
    if cell_count > MAX_CELL_COUNT:
        raise UsageError(
            f"{cell_count:,} cells are over the limit of {MAX_CELL_COUNT:,} for a template's tables"
        )


def _list_names(names_or_count: int | Sequence[str | int]) -> tuple[str, ...]:
    if isinstance(names_or_count, int):
        return tuple(str(number) for number in range(1, names_or_count + 1))
    return tuple(map(str, names_or_count))


def _validate_names(key: str, names_or_count: Any, box_size: int) -> tuple[str, ...]:
    """Return the names of the rows or columns, which share `box_size` pixels."""
    is_count = type(names_or_count) is int  # a Boolean is not a count
    is_list = isinstance(names_or_count, list | tuple | range)
    count = names_or_count if is_count else len(names_or_count) if is_list else 0
    if count < 1:
        raise UsageError(f'{key} must be a count or a list of names, as in 12 or ["jan", "feb"]')
    check_cell_count(count)
    if count * MIN_BOX_SIZE > box_size:
        raise UsageError(f"{count} {key} do not fit in the box: each needs {MIN_BOX_SIZE} pixels")
    names = _list_names(names_or_count) if is_count else tuple(map(_validate_name, names_or_count))
    if duplicates := [name for name, uses in Counter(names).items() if uses > 1]:
        raise UsageError(f"{key} has the name {duplicates[0]} twice")
    return names


def _validate_name(name: object) -> str:
    """Return the name of a table, a row or a column as a string."""
    if isinstance(name, bool) or not isinstance(name, str | int):
        raise UsageError(f"put the name {name} in quotes")
    if not str(name).strip():
        raise UsageError("a name cannot be empty")
    if '"' in str(name):  # a check could not quote a cell's name that has both kinds of quote
        raise UsageError(f"the name {name} cannot contain a double quote")
    return str(name)


def _validate_constraint(key: str, value: Any) -> Any:
    """Return the normalized `value` of one of CONSTRAINT_KEYS, to be shared by many cells."""
    if value is None:
        return None
    if key == "range":
        return validate_range(value)
    if key == "values":
        return ValueList.load(value)
    if not isinstance(value, str):
        raise UsageError("put the pattern in single quotes")
    return value


def _quote_name(name: str) -> str:
    return f'"{name}"' if "'" in name else f"'{name}'"
