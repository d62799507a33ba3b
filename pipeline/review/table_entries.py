"""Serialize a page's tables, found or from a template, as the data of the review page's grids."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from recognize.pipeline.results import FieldDetail, PageResult
from recognize.pipeline.review.corrections import compute_short_digest
from recognize.pipeline.review.table_decimals import infer_table_decimal_mark
from recognize.pipeline.review.table_geometry import TableGeometry
from recognize.pipeline.review.table_layout import TableReference, list_table_references
from recognize.pipeline.review.table_sums import index_cell_names, list_table_sums

TableEntry = dict[str, Any]
_ItemIds = Mapping[str, str]  # by field name or `Cell.name`


def serialize_tables(page: PageResult, item_ids: _ItemIds) -> list[TableEntry]:
    """Return an entry for each table of `page`. Its `cellIds` are in row-major order."""
    entries = [
        _serialize_found_table(page, table, item_ids)
        for table in list_table_references(page)
        if table.rows and table.columns
    ]
    details_by_table: dict[str, list[FieldDetail]] = defaultdict(list)
    for detail in page.field_details:
        if detail.table:
            details_by_table[detail.table].append(detail)
    for name, details in details_by_table.items():
        if entry := _serialize_template_table(page, name, details, item_ids):
            entries.append(entry)
    return entries


def _serialize_found_table(
    page: PageResult, table: TableReference, item_ids: _ItemIds
) -> TableEntry:
    cell_indices = index_cell_names(table)
    cell_ids = [item_ids[name] for name in cell_indices]
    return {
        "id": compute_short_digest(cell_ids),
        "name": f"Table {table.number}",
        "reference": vars(table),
        "rowCount": table.rows,
        "columnCount": table.columns,
        "cellIds": cell_ids,
        "decimalMark": page.decimal or infer_table_decimal_mark(page, table.number),
        "cellBoxes": TableGeometry(page, table.number).cell_boxes,
        "sums": [vars(table_sum) for table_sum in list_table_sums(page, cell_indices)],
    }


def _serialize_template_table(
    page: PageResult, name: str, details: list[FieldDetail], item_ids: _ItemIds
) -> TableEntry | None:
    """Return None unless `details` has exactly one field for each row and column."""
    row_names = list(dict.fromkeys(detail.row for detail in details))
    column_names = list(dict.fromkeys(detail.column for detail in details))
    cell_indices = {
        detail.name: (row_names.index(detail.row), column_names.index(detail.column))
        for detail in details
        if detail.name in item_ids
    }
    if len(cell_indices) != len(row_names) * len(column_names):
        return None
    field_names = sorted(cell_indices, key=lambda field_name: cell_indices[field_name])
    return {
        "name": name,
        "rowNames": row_names,
        "columnNames": column_names,
        "rowCount": len(row_names),
        "columnCount": len(column_names),
        "cellIds": [item_ids[field_name] for field_name in field_names],
        "sums": [vars(table_sum) for table_sum in list_table_sums(page, cell_indices)],
    }
