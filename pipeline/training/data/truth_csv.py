"""Read a truth.csv: a column `file` of image paths, and a column `text` of the numbers in each.

For a form there is a row for each field, with its name in a column `field`.
"""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from os import PathLike
from pathlib import Path

from recognize.pipeline.classes import NUMBER_REGEX
from recognize.pipeline.errors import InputError

TRUTH_FILE_NAME = "truth.csv"

_DELIMITERS = ",;\t"
_MAX_HEADER_OFFSET = 10_000  # characters that are searched for the header
_SCIENTIFIC_NOTATION = re.compile(r"-?[0-9]+([.,][0-9]+)?[eE][-+]?[0-9]+")
_SPREADSHEET_ESCAPE = re.compile(r"""=\"(.*)\"|'(.*)""", re.DOTALL)  # ="007" and '007
_TYPOGRAPHIC_TO_ASCII = str.maketrans("\u2212\u2019", "-'")  # reverses autocorrection


@dataclass(frozen=True)
class TruthRow:
    """The label of one image, page or field."""

    path: Path
    text: str  # one space between numbers and | between lines; "" if there is no number
    row_number: int  # counted from 1, as in a spreadsheet
    page: int | None = None  # if there is a column `page`
    field: str | None = None

    @property
    def numbers(self) -> list[str]:
        """The numbers of all lines, in reading order."""
        return self.text.replace("|", " ").split()


def read_truth_csv(source: str | PathLike[str], fields: Sequence[str] = ()) -> list[TruthRow]:
    """Return the distinct rows of a CSV file, or of the truth.csv in the directory `source`.

    Unknown columns are ignored, and so is `field` unless `fields` has the field names of a form.
    Raises InputError, with the row number, for the first invalid row.
    """
    path = Path(source) / TRUTH_FILE_NAME if Path(source).is_dir() else Path(source)
    rows_by_key: dict[tuple[Path, int | None, str | None], TruthRow] = {}
    for row_number, cells in _iterate_rows(path):
        try:
            row = _parse_row(path.parent, row_number, cells, fields)
        except ValueError as error:
            raise InputError(str(path), f"row {row_number}: {error}") from None
        first_row = rows_by_key.setdefault((row.path, row.page, row.field), row)
        if first_row.text != row.text:
            subject = f"{row.field} of {cells['file']}" if row.field else cells["file"]
            cause = f"{subject} has another text in row {first_row.row_number}"
            if ("field" in cells) != bool(fields):
                cause += "; for a form, give --template and a column field"
            raise InputError(str(path), f"row {row_number}: {cause}")
    if not rows_by_key:
        raise InputError(str(path), "there is no row below the header")
    return list(rows_by_key.values())


def _iterate_rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield the number of each non-empty row below the header, and its cells by column name."""
    content = _read_text(path)
    delimiter, header_row_number, column_names = _find_header(path, content)
    stream = io.StringIO(content, newline="")
    reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [[cell.strip() for cell in cells] for cells in reader]
    except csv.Error as error:
        raise InputError(str(path), f"line {reader.line_num}: {error}") from error
    column_count = max(number for number, name in enumerate(column_names, start=1) if name)
    # A row that ends before its `field` cell still belongs to a form.
    default_cells = {"field": ""} if "field" in column_names else {}
    for row_number, cells in enumerate(rows[header_row_number:], start=header_row_number + 1):
        is_repeated_header = [cell.lower() for cell in cells] == column_names
        if not any(cells) or is_repeated_header:
            continue
        if any(cells[column_count:]):
            cause = f'has more cells than the header; a text with "{delimiter}" needs quotes'
            raise InputError(str(path), f"row {row_number}: {cause}")
        yield row_number, default_cells | dict(zip(column_names, cells, strict=False))


def _read_text(path: Path) -> str:
    try:
        return path.read_bytes().decode("utf-8-sig")
    except OSError as error:
        raise InputError(str(path), str(error.strerror).lower()) from error
    except UnicodeDecodeError as error:
        line_number = error.object.count(b"\n", 0, error.start) + 1
        cause = f'line {line_number} is not UTF-8; save as "CSV UTF-8"'
        raise InputError(str(path), cause) from error


def _find_header(path: Path, content: str) -> tuple[str, int, list[str]]:
    """Return the delimiter, the header's row number and the column names. A title may precede."""
    for delimiter in _DELIMITERS:
        stream = io.StringIO(content[:_MAX_HEADER_OFFSET], newline="")
        reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True)
        for row_number, cells in enumerate(reader, start=1):
            column_names = [cell.strip().lower() for cell in cells]
            for name in ("file", "field", "text"):
                if column_names.count(name) > 1:
                    cause = f"two columns have the same name, {name}"
                    raise InputError(str(path), f"row {row_number}: {cause}")
            if "file" in column_names and "text" in column_names:
                return delimiter, row_number, column_names
    raise InputError(str(path), "no row names the columns file and text, separated by , ; or tabs")


def _parse_row(
    directory: Path, row_number: int, cells: dict[str, str], field_names: Sequence[str]
) -> TruthRow:
    """Return the row's label, or raise ValueError. Its `file` is relative to `directory`."""
    if not cells.get("file"):
        raise ValueError("the column file is empty")
    if "text" not in cells:
        raise ValueError("the row ends before its text")
    path = directory / cells["file"].replace("\\", "/")
    if not path.is_file():
        raise ValueError(f"there is no file {path}")
    page = cells.get("page")
    if page and not (page.isdecimal() and int(page) > 0):
        raise ValueError(f"page {page!r} is not a page number")
    field = cells.get("field") if field_names else None
    if field is not None:
        _validate_field_name(field, field_names)
    return TruthRow(
        path=path,
        text=_parse_text(cells["text"]),
        row_number=row_number,
        page=int(page) if page else None,
        field=field,
    )


def _validate_field_name(name: str, field_names: Sequence[str]) -> None:
    if name not in field_names:
        suggestions = get_close_matches(name.lower(), field_names, n=1)
        hint = f"; did you mean {suggestions[0]}?" if suggestions else ""
        raise ValueError(f"the template has no field {name!r}{hint}")


def _parse_text(cell: str) -> str:
    """Return `cell` in the format of `TruthRow.text`, or raise ValueError."""
    if escaped := _SPREADSHEET_ESCAPE.fullmatch(cell):
        cell = escaped[1] or escaped[2] or ""
    cell = cell.translate(_TYPOGRAPHIC_TO_ASCII)
    lines = [line.split() for line in re.split(r"[|\r\n]", cell)]
    for numbers in lines:
        for number in numbers:
            _validate_number(number)
    return "|".join(" ".join(numbers) for numbers in lines if numbers)


def _validate_number(number: str) -> None:
    if _SCIENTIFIC_NOTATION.fullmatch(number):
        raise ValueError(
            f"a spreadsheet has rounded this number to {number}; "
            "format the column as text and type it again"
        )
    if not re.fullmatch(NUMBER_REGEX, number):
        raise ValueError(
            f"{number[:40]!r} is not a number; "
            "write only digits, - . , / : ' and a closing ½ ¼ ¾, with a space between numbers"
        )
