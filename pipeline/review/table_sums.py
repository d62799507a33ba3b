"""Find the checks that sum one row or column of a table, and adapt them to an edited layout."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from recognize.pipeline.documents.constraints.expression import CheckExpression
from recognize.pipeline.results import Cell, CheckResult, PageResult
from recognize.pipeline.review.table_layout import Span, TableLayout, TableReference

CellIndices = Mapping[str, tuple[int, int]]  # the 0-based row and column of each cell name


@dataclass(frozen=True)
class TableSum:
    """In the column or row `line`, the cells `terms` sum to the cell `total`. All are 0-based."""

    is_column: bool
    line: int
    terms: tuple[int, ...]
    total: int


def index_cell_names(table: TableReference) -> CellIndices:
    return {
        Cell(table.number, row + 1, column + 1).name: (row, column)
        for row in range(table.rows)
        for column in range(table.columns)
    }


def list_table_sums(page: PageResult, cell_indices: CellIndices) -> list[TableSum]:
    """Return the checks of `page` that are sums within one row or column of `cell_indices`."""
    sums = []
    for check in page.checks:
        if not all(name in cell_indices for name in check.fields):
            continue
        total_name = _find_total(CheckExpression(check.text, page.fields or check.fields))
        if total_name is None:
            continue
        total_row, total_column = cell_indices[total_name]
        terms = [cell_indices[name] for name in check.fields if name != total_name]
        rows, columns = zip(*terms, strict=True)
        if set(columns) == {total_column}:
            sums.append(TableSum(is_column=True, line=total_column, terms=rows, total=total_row))
        elif set(rows) == {total_row}:
            sums.append(
                TableSum(is_column=False, line=total_row, terms=columns, total=total_column)
            )
    if page.fields:  # a template's checks name exactly what its author meant
        return sums
    filled_names = {number.cell.name for number in page.numbers if number.cell}
    empty_cells = {indices for name, indices in cell_indices.items() if name not in filled_names}
    return [_include_empty_cells(table_sum, sums, empty_cells) for table_sum in sums]


def _include_empty_cells(
    table_sum: TableSum, all_sums: Iterable[TableSum], empty_cells: Collection[tuple[int, int]]
) -> TableSum:
    """Add the empty cells that a found sum omits, so that a missed number counts once it is typed.

    They lie between its total and the first term of any parallel sum with that total.
    """
    first_term = min(
        min(other.terms)
        for other in all_sums
        if (other.is_column, other.total) == (table_sum.is_column, table_sum.total)
    )
    terms = set(table_sum.terms)
    for index in range(first_term, table_sum.total):
        cell = (index, table_sum.line) if table_sum.is_column else (table_sum.line, index)
        if cell in empty_cells:
            terms.add(index)
    return replace(table_sum, terms=tuple(sorted(terms)))


def build_layout_checks(
    sums: Iterable[TableSum], layout: TableLayout, table_number: int
) -> list[CheckResult]:
    """Return the unevaluated checks that `sums` become in `layout`.

    A sum whose total or terms were removed is dropped. A split column gets a sum in each part.
    """
    checks = []
    for table_sum in sums:
        line_spans, cell_spans = layout.row_spans, layout.column_spans
        if table_sum.is_column:
            line_spans, cell_spans = cell_spans, line_spans
        totals = _find_overlapping_spans(cell_spans, [table_sum.total])
        indices = _find_overlapping_spans(cell_spans, [*table_sum.terms, table_sum.total])
        if not totals or len(indices) < 2:
            continue
        total = totals[-1]
        terms = [index for index in indices if index != total]
        for line in _find_overlapping_spans(line_spans, [table_sum.line]):
            names = []
            for index in (*terms, total):
                row, column = (index, line) if table_sum.is_column else (line, index)
                names.append(Cell(table_number, row + 1, column + 1).name)
            text = f"{' + '.join(names[:-1])} == {names[-1]}"
            checks.append(CheckResult(text, tuple(names), holds=None))
    return list(dict.fromkeys(checks))  # the sums of merged columns are identical


def _find_total(expression: CheckExpression) -> str | None:
    """Return the field that `expression` equates with the sum of its other fields, or None.

    A sum can be written in many ways, so the expression is evaluated on sample values.
    """
    if not expression.is_equation or len(expression.fields) < 2:
        return None
    for total_name in reversed(expression.fields):
        term_names = [name for name in expression.fields if name != total_name]
        values = {name: index + 0.25 for index, name in enumerate(term_names)}
        if expression.evaluate(values | {total_name: sum(values.values())}):
            return total_name
    return None


def _find_overlapping_spans(spans: Sequence[Span], original_indices: Sequence[int]) -> list[int]:
    """Return the indices of the `spans` that overlap any row or column in `original_indices`."""
    return [
        index
        for index, (start, end) in enumerate(spans)
        if any(start < original + 1 and original < end for original in original_indices)
    ]
