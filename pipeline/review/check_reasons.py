"""Update the review reasons of fields and table cells after corrections have changed checks."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from recognize.pipeline.reasons import REASON_SEPARATOR, ReviewReason, format_check_failure
from recognize.pipeline.results import (
    DEFAULT_THRESHOLD,
    CheckResult,
    FieldDetail,
    Number,
    PageResult,
)


def update_check_reasons(
    original: PageResult, corrected: PageResult, decided_fields: Collection[str]
) -> PageResult:
    """Return `corrected`, with the `doubt` of each undecided field matching the new checks.

    A field loses the reason of a check that now holds, and gains that of one that now fails.
    A found table's cell counts as a field whose name is `Cell.name`.
    """
    filled_fields = {number.field for number in corrected.numbers}

    def update_doubt(field: str | None, doubt: str | None) -> str | None:
        old_failures = _list_check_failures(original, field)
        new_failures = _list_check_failures(corrected, field)
        if field in decided_fields or old_failures == new_failures:
            return doubt
        reasons = doubt.split(REASON_SEPARATOR) if doubt else []
        all_failures = old_failures + new_failures
        unrelated_reasons = [reason for reason in reasons if reason not in all_failures]
        return REASON_SEPARATOR.join(unrelated_reasons + new_failures[:1]) or None

    def update_number(number: Number) -> Number:
        name = number.cell.name if number.cell and not number.field else number.field
        return _replace_doubt(number, update_doubt(name, number.doubt))

    def update_detail(detail: FieldDetail) -> FieldDetail:
        if detail.name in filled_fields:  # its numbers carry the reasons
            return detail
        return replace(detail, doubt=update_doubt(detail.name, detail.doubt))

    return replace(
        corrected,
        numbers=tuple(map(update_number, corrected.numbers)),
        field_details=tuple(map(update_detail, corrected.field_details)),
    )


def remove_check_reasons(number: Number, checks: Iterable[CheckResult]) -> Number:
    """Return `number` without the review reasons that say that one of `checks` fails."""
    if not number.doubt:
        return number
    failures = {format_check_failure(check.text) for check in checks}
    reasons = [reason for reason in number.doubt.split(REASON_SEPARATOR) if reason not in failures]
    return _replace_doubt(number, REASON_SEPARATOR.join(reasons) or None)


def _replace_doubt(number: Number, doubt: str | None) -> Number:
    """Set `doubt`. A low-confidence number that loses its last reason stays marked."""
    if number.doubt and not doubt and number.confidence < DEFAULT_THRESHOLD:
        doubt = ReviewReason.LOW_CONFIDENCE.value
    return replace(number, doubt=doubt, needs_review=bool(doubt))


def _list_check_failures(page: PageResult, field: str | None) -> list[str]:
    """Return the review reason of each failed check that involves `field`."""
    return [
        format_check_failure(check.text)
        for check in page.checks
        if check.holds is False and field in check.fields
    ]
