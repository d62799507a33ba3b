"""Factories for synthetic results, corrections and scans, and readers for a review page's data."""

import json
import re
from dataclasses import replace

import numpy as np
from PIL import Image

from recognize import Cell, Digit, Number, PageResult
from recognize.pipeline.output.records import format_json_line
from recognize.pipeline.output.tabular import format_cell_text, group_numbers_by_cell
from recognize.pipeline.results import CheckResult, FieldDetail, Table

WIDTH, HEIGHT = 200, 120  # of every synthetic page, in pixels
REVIEW_THRESHOLD = 0.9
HTML_INJECTION = "<img src=x onerror=document.title='run'><!--<script> $data \"&amp;"


def make_number(text, confidence, index=0, **overrides):
    """Return a Number whose box is unique to `index`. `overrides` replace its attributes."""
    box = (10 + index % 100, 20 + index // 100, 60, 24)
    digits = tuple(Digit(int(symbol), confidence, box) for symbol in text if symbol.isdigit())
    needs_review = confidence < REVIEW_THRESHOLD
    number = Number(text, confidence, needs_review, line=1, box=box, digits=digits)
    return replace(number, **overrides)


def make_page_result(file, *numbers, page=1, **attributes):
    """Return a PageResult of size WIDTH × HEIGHT."""
    return PageResult(str(file), page, WIDTH, HEIGHT, numbers, **attributes)


def make_form_result(file, readings, check=None, doubt=None, **constraints):
    """Return a form with one field per line, from a mapping of field names to `readings`.

    With a `doubt`, every field needs review and `check` fails. `constraints` maps a field's name
    to keyword arguments of its FieldDetail.
    """
    numbers, details = [], []
    for line, (name, reading) in enumerate(readings.items(), start=1):
        top = 25 * line - 20
        field_box = 10, top, 150, 20
        field_doubt = None if reading else doubt
        details.append(FieldDetail(name, field_box, doubt=field_doubt, **constraints.get(name, {})))
        for index, text in enumerate(reading.split()):
            box = 12 + 50 * index, top, 40, 18
            number = make_number(text, 0.95, box=box, line=line, field=name)
            numbers.append(replace(number, needs_review=bool(doubt), doubt=doubt))
    checks = ()
    if check:
        checked_fields = tuple(name for name in readings if name in check.split())
        checks = (CheckResult(check, checked_fields, holds=not doubt),)
    return make_page_result(
        file, *numbers, fields=tuple(readings), field_details=tuple(details), checks=checks
    )


def make_table_result(file, rows, doubtful=(), sums=None, has_cell_boxes=True):
    """Return a page that one found table fills, from `rows` of cell texts.

    A space in a text separates numbers side by side, and a newline numbers above each other.
    Numbers whose text is in `doubtful` need review. `sums` maps a 1-based column to whether its
    check holds: that the last row is the sum of the other filled cells.
    """
    cell_width, cell_height = WIDTH // len(rows[0]), HEIGHT // len(rows)
    numbers, cell_boxes = [], []
    for row, texts in enumerate(rows, start=1):
        for column, cell_text in enumerate(texts, start=1):
            cell_box = (column - 1) * cell_width, (row - 1) * cell_height, cell_width, cell_height
            cell_boxes.append(cell_box)
            for text, box in _lay_out_cell_text(cell_text, cell_box):
                confidence = 0.5 if text in doubtful else 0.99
                cell = Cell(1, row, column)
                numbers.append(make_number(text, confidence, box=box, line=row, cell=cell))
    checks = []
    for column, holds in (sums or {}).items():
        filled_rows = [row for row, texts in enumerate(rows, start=1) if texts[column - 1]]
        names = tuple(Cell(1, row, column).name for row in filled_rows)
        checks.append(CheckResult(f"{' + '.join(names[:-1])} == {names[-1]}", names, holds))
    stored_boxes = tuple(cell_boxes) if has_cell_boxes else ()
    table = Table(len(rows), len(rows[0]), (0, 0, WIDTH, HEIGHT), stored_boxes)
    return make_page_result(file, *numbers, tables=(table,), checks=tuple(checks))


def _lay_out_cell_text(cell_text, cell_box):
    """Yield each number's text in `cell_text`, with an equal share of `cell_box` less a margin."""
    left, top, cell_width, cell_height = cell_box
    lines = cell_text.splitlines()
    for line_index, line in enumerate(lines):
        texts = line.split()
        width, height = cell_width // len(texts), cell_height // len(lines)
        for index, text in enumerate(texts):
            yield (
                text,
                (left + index * width + 4, top + line_index * height + 2, width - 8, height - 4),
            )


def read_cell_texts(page):
    """Return the texts of the first table of `page`, as a list of rows."""
    grid = group_numbers_by_cell(page)[1]
    return [[format_cell_text(numbers) for numbers in row] for row in grid]


def save_scan(path):
    """Write a WIDTH × HEIGHT image with a few vertical strokes, and return `path`."""
    pixels = np.full((HEIGHT, WIDTH), 240, np.uint8)
    pixels[24:40, 14:60:8] = 30
    Image.fromarray(pixels).save(path)
    return path


def save_results(path, *pages):
    """Write `pages` as JSON Lines, and return `path`."""
    path.write_text("".join(map(format_json_line, pages)))
    return path


def make_correction(page, number, text):
    """Return the record that the review page saves when `number` is decided as `text`."""
    verdict = {number.text: "accepted", "": "not_a_number"}.get(text, "corrected")
    record = {key: getattr(page, key) for key in ("file", "page", "width", "height", "turned")}
    if page.digest:
        record["digest"] = page.digest
    decision = {"reading": number.text, "verdict": verdict, "text": text}
    return record | {"path": page.file, "box": number.box} | decision


def make_added_correction(page, box, text):
    """Return the record of a number that was added at `box`, or removed again if `text` is ""."""
    record = make_correction(page, make_number("", 0, box=box), text)
    return record | {"verdict": "added" if text else "not_a_number", "found": len(page.numbers)}


def make_field_correction(page, field, text):
    """Return the record of a decision on the whole field named `field`."""
    reading = " ".join(number.text for number in page.numbers if number.field == field)
    box = next((detail.box for detail in page.field_details if detail.name == field), None)
    if reading:
        record = make_correction(page, make_number(reading, 0, box=box), text)
    else:
        record = make_added_correction(page, box, text)
    return record | {"field": field}


def make_cell_correction(page, row_span, column_span, reading, text):
    """Return the record of a decision on a whole cell of the first table."""
    record = make_correction(page, make_number(reading, 0), text)
    if text and not reading:
        record["verdict"] = "added"
    spans = {"row_span": row_span, "column_span": column_span}
    return record | {"table": _make_table_reference(page)} | spans


def make_layout_correction(page, row_spans, column_spans):
    """Return the record of an edited layout of the first table."""
    record = {key: getattr(page, key) for key in ("file", "page", "width", "height", "turned")}
    spans = {"row_spans": row_spans, "column_spans": column_spans}
    return record | {"path": page.file, "table": _make_table_reference(page)} | spans


def _make_table_reference(page):
    table = page.tables[0]
    return {"number": 1, "rows": table.rows, "columns": table.columns, "box": table.box}


def save_corrections(path, *records, version=1, tables=()):
    """Write a corrections file, and return `path`."""
    content = {"format": "recognize-corrections", "version": version, "items": records}
    if tables:
        content["tables"] = tables
    path.write_text(json.dumps(content))
    return path


def read_embedded_json(path):
    """Return the data that is embedded in the HTML page at `path`."""
    match = re.search(r'application/json">(.*)</script>', path.read_text("utf-8"))
    return json.loads(match[1])


def read_listed_items(path):
    """Return the items in a review page's queue, in order, each merged with its page's record."""
    data = read_embedded_json(path)
    items_by_id = {
        item["id"]: page["record"] | item for page in data["pages"] for item in page["items"]
    }
    return [items_by_id[item_id] for group in data["groups"] for item_id in group["ids"]]
