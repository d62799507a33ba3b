"""Write page results as an .xlsx workbook: which sheets it has, and which cells are highlighted."""

import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from recognize.pipeline.output import tabular
from recognize.pipeline.output.form_sheets import FormSheets, peek_table_layouts
from recognize.pipeline.output.table_labels import LabelCropper
from recognize.pipeline.output.worksheets import RowSheet, TableSheet
from recognize.pipeline.results import NUMBER_COLUMNS, PageResult


def write_workbook(
    pages: Iterable[PageResult],
    path: Path,
    fields: Sequence[str] = (),
    search_directories: Sequence[Path] = (Path(),),
) -> None:
    """Write `pages` to `path`. `fields` holds a form's field names; by default, those of `pages`.

    The sheets "Numbers" and "Pages" always exist. A form adds those of `FormSheets`. Found tables
    add "Tables" and "Table values", with headings cropped from the scans in `search_directories`.
    """
    if not fields:
        fields, pages = tabular.peek_field_names(pages)
    table_layouts, pages = peek_table_layouts(pages)
    label_cropper = LabelCropper(search_directories)
    with _create_workbook(path) as workbook:
        form_sheets = FormSheets(workbook, fields, table_layouts)
        number_sheet = RowSheet(workbook, "Numbers", NUMBER_COLUMNS)
        page_sheet = RowSheet(workbook, "Pages", tabular.PAGE_COLUMNS)
        table_text_sheet = TableSheet(workbook, "Tables", as_values=False)
        table_value_sheet = TableSheet(workbook, "Table values", as_values=True)

        for page in pages:
            error_columns = ["error"] if page.error else []
            form_sheets.append_page(page)
            labels = label_cropper.crop_labels(page)
            table_text_sheet.append_tables(page, labels)
            table_value_sheet.append_tables(page, labels)
            for number_row in tabular.build_number_rows(page):
                highlighted = ["text"] if number_row.get("needs_review") else error_columns
                number_sheet.append_row(number_row, highlighted)
            page_row = tabular.build_page_row(page)
            highlighted = ["text", "to_review"] if page_row["to_review"] else error_columns
            page_sheet.append_row(page_row, highlighted)

        form_sheets.finish_worksheets()
        number_sheet.finish_worksheet()
        page_sheet.finish_worksheet()


@contextmanager
def _create_workbook(path: Path) -> Iterator[xlsxwriter.Workbook]:
    """Yield a workbook that streams its rows to temporary files, and save it to `path` on exit."""
    # The archive is built in memory: it is small, and a ZipFile on a full disk cannot be closed
    # without a second exception.
    archive = io.BytesIO()
    with TemporaryDirectory() as temporary_directory:
        options = {"constant_memory": True, "tmpdir": temporary_directory}
        workbook = xlsxwriter.Workbook(archive, options)
        yield workbook
        try:
            workbook.close()
        except FileCreateError as error:
            raise error.args[0] from None  # the wrapped OSError, such as ENOSPC
    path.write_bytes(archive.getvalue())
