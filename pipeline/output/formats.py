"""The output formats, and the choice of one from `--format` or the output file's suffix."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from recognize.pipeline.errors import UsageError
from recognize.pipeline.output import tabular
from recognize.pipeline.output.records import format_json_line
from recognize.pipeline.output.text import format_page_text
from recognize.pipeline.results import NUMBER_COLUMNS, PageResult, list_form_columns

FormatName = Literal["text", "jsonl", "csv", "xlsx"]

# These name a data format that is not supported. Falling back to text would mislead.
_UNSUPPORTED_SUFFIXES = ("json", "ods", "tsv", "xls")


@dataclass(frozen=True)
class StreamFormat:
    """A text format that is written incrementally: `header`, then `render_page` for each page."""

    name: FormatName
    render_page: Callable[[PageResult], str]
    header: str = ""

    def write(self, pages: Iterable[PageResult], path: Path) -> None:
        """Write `pages` to `path`. A CSV file of a form's pages gets a column per field."""
        field_names, pages = tabular.peek_field_names(pages)
        is_form_csv = bool(field_names) and self.name == "csv"
        output_format = _create_csv_format(field_names) if is_form_csv else self
        with path.open("wb") as file:
            file.write(encode_text(output_format.header))
            for page in pages:
                file.write(encode_text(output_format.render_page(page)))


@dataclass(frozen=True)
class WholeFileFormat:
    """A format whose file is only valid after `write(pages, path)` has consumed every page."""

    name: FormatName
    write: Callable[[Iterable[PageResult], Path], None]


OutputFormat = StreamFormat | WholeFileFormat


def encode_text(text: str) -> bytes:
    """Encode `text` as UTF-8, escaping the lone surrogates of undecodable file names."""
    return text.encode(errors="backslashreplace")


def choose_format(
    name: FormatName | None,
    output: Path | None,
    fields: Sequence[str] = (),
    search_directories: Sequence[Path] = (Path(),),
) -> OutputFormat:
    """Return the format `name`; if that is None, the format of `output`'s suffix; else text.

    `fields` holds a form's field names, which become the columns of a CSV file or a workbook.
    A workbook crops the headings of found tables from the scans in `search_directories`.
    """
    suffix = output.suffix.lower().lstrip(".") if output else ""
    if name is None and suffix in _UNSUPPORTED_SUFFIXES:
        raise UsageError(f"cannot write .{suffix}: use .xlsx, .csv or .jsonl, or give --format")
    match name or suffix:
        case "jsonl":
            return StreamFormat("jsonl", render_page=format_json_line)
        case "csv":
            return _create_csv_format(fields)
        case "xlsx":
            # Imported here, so that the other formats do not load XlsxWriter.
            from recognize.pipeline.output.workbook import write_workbook

            write = partial(write_workbook, fields=fields, search_directories=search_directories)
            return WholeFileFormat("xlsx", write)
    return StreamFormat("text", render_page=format_page_text)


def _create_csv_format(field_names: Sequence[str]) -> StreamFormat:
    """Return CSV with a row per page if there are `field_names`, else with a row per number."""
    columns = list_form_columns(field_names) if field_names else NUMBER_COLUMNS

    def render_page(page: PageResult) -> str:
        rows = [tabular.build_form_row(page)] if field_names else tabular.build_number_rows(page)
        return tabular.format_csv_rows(columns, rows)

    return StreamFormat("csv", render_page=render_page, header=tabular.format_csv_header(columns))
