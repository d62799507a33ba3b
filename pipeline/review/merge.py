"""Match corrections to the items of the results, and apply them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace

from recognize.pipeline.geometry import Box
from recognize.pipeline.load.digest import is_same_scan
from recognize.pipeline.reasons import ReviewReason
from recognize.pipeline.results import FieldDetail, Number, PageResult
from recognize.pipeline.review.check_reasons import update_check_reasons
from recognize.pipeline.review.corrections import Correction
from recognize.pipeline.review.items import ReviewItem, list_field_items
from recognize.pipeline.review.number_edits import (
    confirm_number,
    create_number,
    insert_in_reading_order,
    replace_number_text,
)
from recognize.pipeline.review.table_decimals import reevaluate_page
from recognize.pipeline.review.table_edits import TableEditor
from recognize.pipeline.review.table_layout import CellArea, TableReference

_PageKey = tuple[str, int]  # file name and page number
_TableKey = tuple[TableReference, CellArea | None]  # the area is None for the table's layout
# A field's name, a number's box or a table key, and the reading.
_ItemKey = tuple[str | Box | _TableKey | None, str]
_PageCorrections = Mapping[_ItemKey, Correction]


def index_latest_corrections(
    corrections: Iterable[Correction],
) -> dict[tuple[str, int, _ItemKey], Correction]:
    """Return the last correction of each item, keyed by file name, page number and item key."""
    return {
        (correction.file, correction.page, _get_item_key(correction)): correction
        for correction in corrections
    }


def find_unmatched_corrections(
    corrections: Iterable[Correction], pages: Iterable[PageResult]
) -> list[Correction]:
    """Return the corrections that apply to no item of `pages`."""
    unmatched_by_page = _group_by_page(corrections)
    for page in pages:
        page_key = page.file, page.page
        if candidates := unmatched_by_page.get(page_key):
            item_keys = _collect_item_keys(page)
            table_editor = TableEditor(page)
            unmatched_by_page[page_key] = [
                correction
                for correction in candidates
                if not _is_applicable(correction, page, item_keys, table_editor)
            ]
    return [correction for unmatched in unmatched_by_page.values() for correction in unmatched]


def apply_corrections(
    pages: Iterable[PageResult], corrections: Iterable[Correction]
) -> Iterator[PageResult]:
    """Yield each page with its corrections applied and its checks reevaluated.

    If an item has several corrections, the last one applies.
    """
    corrections_by_page = _group_by_page(corrections)
    for page in pages:
        page_corrections = {
            _get_item_key(correction): correction
            for correction in corrections_by_page.get((page.file, page.page), [])
            if is_same_scan(correction.digest, page.digest)
        }
        if page_corrections:
            yield _correct_page(page, page_corrections)
        else:
            yield reevaluate_page(page, original=page)


def _get_item_key(correction: Correction) -> _ItemKey:
    if correction.table:
        return (correction.table, correction.area), correction.reading
    return correction.field or correction.box, correction.reading


def _collect_item_keys(page: PageResult) -> set[_ItemKey]:
    keys: set[_ItemKey] = {(number.box, number.text) for number in page.numbers}
    keys.update((item.field, item.reading) for item in list_field_items(page))
    return keys


def _group_by_page(corrections: Iterable[Correction]) -> dict[_PageKey, list[Correction]]:
    corrections_by_page: dict[_PageKey, list[Correction]] = defaultdict(list)
    for correction in corrections:
        corrections_by_page[correction.file, correction.page].append(correction)
    return corrections_by_page


def _is_applicable(
    correction: Correction,
    page: PageResult,
    item_keys: Collection[_ItemKey],
    table_editor: TableEditor,
) -> bool:
    if not is_same_scan(correction.digest, page.digest):
        return False
    if correction.table:
        return table_editor.is_applicable(correction)
    if _get_item_key(correction) in item_keys:
        return True
    return correction.is_new and _can_add_number(correction, page)


def _can_add_number(correction: Correction, page: PageResult) -> bool:
    has_same_size = (correction.width, correction.height) == (page.width, page.height)
    # If the count differs, a later run may have found the number, and adding would duplicate it.
    has_same_count = correction.found in (None, len(page.numbers))
    return has_same_size and has_same_count and not page.fields


def _correct_page(page: PageResult, corrections: _PageCorrections) -> PageResult:
    numbers, decided_fields = _correct_existing_items(page, corrections)
    numbers = _insert_added_numbers(numbers, corrections.values())
    if page.error and decided_fields:
        page = _replace_error_with_field_reasons(page, corrections.values())
    details = tuple(
        replace(detail, doubt=None) if detail.name in decided_fields else detail
        for detail in page.field_details
    )
    edited_page = replace(page, numbers=tuple(numbers), field_details=details)
    table_editor = TableEditor(page)
    edited_page, decided_cells = table_editor.apply_corrections(edited_page, corrections.values())
    return update_check_reasons(
        original=edited_page,  # its checks still have their results from before the corrections
        corrected=reevaluate_page(edited_page, original=page),
        decided_fields=decided_fields | decided_cells,
    )


def _correct_existing_items(
    page: PageResult, corrections: _PageCorrections
) -> tuple[list[Number], set[str]]:
    """Return the page's numbers after correction, and the names of the decided fields."""
    numbers: list[Number] = []
    decided_fields: set[str] = set()
    other_numbers = tuple(number for number in page.numbers if number.field not in page.fields)
    for item in [*list_field_items(page), ReviewItem(other_numbers, box=None)]:
        if item.field and (field_correction := corrections.get((item.field, item.reading))):
            numbers += _correct_field(page, item, field_correction)
            decided_fields.add(item.field)
            continue
        for number in item.numbers:
            correction = corrections.get((number.box, number.text))
            if correction is None:
                numbers.append(number)
                continue
            numbers += _correct_number(number, correction)
            if item.field:
                decided_fields.add(item.field)
    return numbers, decided_fields


def _insert_added_numbers(numbers: list[Number], corrections: Iterable[Correction]) -> list[Number]:
    for correction in corrections:
        if correction.is_new and correction.box and correction.text and not correction.table:
            added_number = create_number(correction.text, correction.box, line=1)
            added_number = replace(added_number, cell=correction.cell)
            for part in _correct_number(added_number, correction):
                numbers = insert_in_reading_order(numbers, part, correction.turned)
    return numbers


def _correct_number(number: Number, correction: Correction) -> list[Number]:
    """Return the numbers that replace `number`: none, one, or several if it is split."""
    if correction.verdict == "accepted":
        return [confirm_number(number, number.text)]
    return replace_number_text(number, correction.text, correction.turned)


def _correct_field(page: PageResult, item: ReviewItem, correction: Correction) -> list[Number]:
    """Return the numbers that replace those of the field `item`."""
    if correction.verdict == "accepted":
        return [confirm_number(number, number.text) for number in item.numbers]
    if len(item.numbers) == 1:
        return _correct_number(item.numbers[0], correction)
    box = item.box or correction.box or (0, 0, page.width, page.height)
    line = page.fields.index(str(item.field)) + 1
    number = replace(create_number(correction.text, box, line), field=item.field)
    return _correct_number(number, correction)


def _replace_error_with_field_reasons(
    page: PageResult, corrections: Iterable[Correction]
) -> PageResult:
    """Clear a refused form's error, and flag every field so that none is exported as empty."""
    boxes_by_field = {correction.field: correction.box for correction in corrections}
    page_box = 0, 0, page.width, page.height
    reason = ReviewReason.FIELD_NOT_FILLED_IN.value
    details = tuple(
        FieldDetail(name, boxes_by_field.get(name) or page_box, doubt=reason)
        for name in page.fields
    )
    return replace(page, error=None, field_details=details)
