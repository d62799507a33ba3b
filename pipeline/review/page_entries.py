"""Serialize each page's items and images as the JSON data that the review page's scripts read."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import PurePath
from typing import Any

from recognize.pipeline.errors import InputError
from recognize.pipeline.load.document import Document
from recognize.pipeline.load.reload import reload_page
from recognize.pipeline.results import Number, PageResult
from recognize.pipeline.review.corrections import compute_file_id, compute_short_digest
from recognize.pipeline.review.items import ReviewItem, get_review_reason, list_review_items
from recognize.pipeline.review.page_images import encode_crop, encode_full_page
from recognize.pipeline.review.selection import PageSelection
from recognize.pipeline.review.table_entries import serialize_tables
from recognize.pipeline.review.table_geometry import TableGeometry
from recognize.pipeline.values import Page

PageEntry = dict[str, Any]
_LoadOutcome = Page | InputError | None  # None if the page's pixels are not needed


def build_file_entries(selections: Sequence[PageSelection]) -> list[PageEntry]:
    """Return an entry for each of `selections`, which must be pages of one file.

    The entry of a page that fails to reload has no images, and its `problem` gives the cause.
    """
    outcomes = _load_pages(selections)
    return [
        _build_page_entry(selection, outcome)
        for selection, outcome in zip(selections, outcomes, strict=True)
    ]


def compute_item_id(result: PageResult, item: ReviewItem) -> str:
    """Return the ID under which the browser stores the decision on `item`."""
    if item.cell:
        return _compute_storage_id(result, item.name, item.box, item.reading)
    return _compute_storage_id(result, item.field or item.box, item.reading)


def _compute_storage_id(result: PageResult, *parts: object) -> str:
    """Return a key for the browser's storage, which differs if the scan's bytes differ.

    Results without a digest keep the keys of release 0.2.0, and with them their decisions.
    """
    scan_parts = (result.digest,) if result.digest else ()
    return compute_short_digest((result.file, result.page, *parts, *scan_parts))


def _load_pages(selections: Sequence[PageSelection]) -> Iterator[_LoadOutcome]:
    """Yield an outcome for each selection. The file is opened only if a page is needed."""
    with ExitStack() as exit_stack:
        document = None
        for selection in selections:
            if not selection.groups and not selection.has_full_image:
                yield None
                continue
            result = selection.result
            try:
                document = document or exit_stack.enter_context(closing(Document(selection.path)))
                yield reload_page(document, result.page, result.width, result.height, result.digest)
            except InputError as error:
                yield error


def _build_page_entry(selection: PageSelection, outcome: _LoadOutcome) -> PageEntry:
    result = selection.result
    page = outcome if isinstance(outcome, Page) else None
    listed_items = {item for group in selection.groups for item in group.review_items}
    item_entries = []
    item_ids = {}
    child_entries = _serialize_children(result)
    for item in list_review_items(result):
        item_entry = _serialize_item(result, item, child_entries)
        if item.name:
            item_ids[item.name] = item_entry["id"]
        if page and item.box and item in listed_items:
            item_entry["crop"] = encode_crop(page, item, item.box, result.turned)
        item_entries.append(item_entry)

    entry = _omit_empty_values(
        id=_compute_storage_id(result, result.width, result.height, len(result.numbers)),
        record=_build_page_record(selection),
        numberCount=len(result.numbers),
        error=result.error,
        isForm=bool(result.fields),
        decimalMark=result.decimal,
        problem=outcome.cause if isinstance(outcome, InputError) else None,
        imageUrl=encode_full_page(page) if page and selection.has_full_image else None,
    )
    return entry | {"items": item_entries, "tables": serialize_tables(result, item_ids)}


def _build_page_record(selection: PageSelection) -> dict[str, Any]:
    """Return the keys that identify the page in each record of the corrections file."""
    result = selection.result
    return _omit_empty_values(
        file=result.file,
        page=result.page,
        width=result.width,
        height=result.height,
        turned=result.turned,
        path=str(selection.path),
        digest=result.digest,
        file_id=compute_file_id(result.file) if PurePath(result.file).is_absolute() else None,
    )


def _serialize_item(
    result: PageResult, item: ReviewItem, child_entries: Mapping[Number, dict[str, Any]]
) -> dict[str, Any]:
    single_number = item.numbers[0] if len(item.numbers) == 1 else None
    alternatives = single_number.alternatives if single_number else ()
    # Earlier releases stored a decision for each number of a field or cell, and those still apply.
    child_numbers = item.numbers if item.name else ()
    return _omit_empty_values(
        id=compute_item_id(result, item),
        box=item.box,
        reading=item.reading,
        confidence=item.confidence,
        doubt=item.doubt,
        field=item.field,
        alternatives=[vars(alternative) for alternative in alternatives],
        children=[child_entries[number] for number in child_numbers],
    )


def _serialize_children(result: PageResult) -> dict[Number, dict[str, Any]]:
    """Return an entry for each number in a field or a cell.

    In a found table, it has what the browser needs to move the number to a merged or split cell.
    """
    table_numbers = range(1, len(result.tables) + 1)
    geometries = {number: TableGeometry(result, number) for number in table_numbers}
    entries = {}
    for index, number in enumerate(result.numbers):
        if not number.field and not number.cell:
            continue
        item_id = compute_item_id(result, ReviewItem(numbers=(number,), box=number.box))
        entry: dict[str, Any] = {"id": item_id, "box": number.box, "reading": number.text}
        if number.cell and (geometry := geometries.get(number.cell.table)):
            position = geometry.locate_number(number)
            doubt = get_review_reason(number)
            entry |= _omit_empty_values(index=index, position=position, doubt=doubt)
        entries[number] = entry
    return entries


def _omit_empty_values(**values: object) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value not in (None, [])}
