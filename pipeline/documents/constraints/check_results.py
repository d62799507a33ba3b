"""Evaluate a form's checks on its fields' values, and derive review reasons from the results.

An empty field counts as 0, except as the total of a check: that check is undecided.
"""

from collections.abc import Iterable, Mapping, Sequence

from recognize.pipeline.documents.constraints.expression import CheckExpression
from recognize.pipeline.reasons import ReviewReason, format_check_failure
from recognize.pipeline.results import CheckResult

FieldValues = Mapping[str, float | None]  # by field name; None if a field's text has no value


def evaluate_checks(
    checks: Iterable[CheckExpression], values: FieldValues, empty_fields: set[str]
) -> tuple[CheckResult, ...]:
    """Return each check's result. `holds` is None if a value is None or a total is empty."""
    results = []
    for check in checks:
        is_decidable = _has_all_values(check, values) and not check.totals & empty_fields
        holds = bool(check.evaluate(values)) if is_decidable else None
        results.append(CheckResult(check.text, check.fields, holds))
    return tuple(results)


def find_missing_totals(
    checks: Iterable[CheckExpression], values: FieldValues, empty_fields: set[str]
) -> dict[str, str]:
    """Return a review reason for each empty total that cannot be 0: it may have been missed."""
    reasons: dict[str, str] = {}
    for check in checks:
        if not _has_all_values(check, values) or not check.evaluate(values):
            reasons |= dict.fromkeys(check.totals & empty_fields, format_empty_total(check.text))
    return reasons


def get_check_reason(name: str, results: Sequence[CheckResult], has_value: bool) -> str | None:
    """Return the review reason that `results` give the field `name`, or None."""
    field_results = [result for result in results if name in result.fields]
    if field_results and not has_value:
        return ReviewReason.NO_VALUE_FOR_CHECK.value
    for result in field_results:
        if result.holds is False:
            return format_check_failure(result.text)
    return None


def format_empty_total(check_text: str) -> str:
    """Return the review reason of an empty field that is the total of a check."""
    return f"it is empty, so the check {check_text} is undecided"


def _has_all_values(check: CheckExpression, values: FieldValues) -> bool:
    return all(values[name] is not None for name in check.fields)
