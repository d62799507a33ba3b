"""Select the reading to report under the constraints, and mark numbers for review.

An alternative may replace a low-confidence reading. A high-confidence reading is never replaced,
since the writer may have made the error: it is reported as written, and marked.

An empty field counts as 0, except as the total of a check: that check is undecided, and is no
evidence about its other fields. A field whose reading is replaced by the empty text is marked.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from recognize.pipeline.documents.constraints.check_results import (
    evaluate_checks,
    find_missing_totals,
    format_empty_total,
    get_check_reason,
)
from recognize.pipeline.documents.constraints.expression import CheckExpression
from recognize.pipeline.documents.constraints.numeric_value import parse_numeric_value
from recognize.pipeline.documents.constraints.posterior import (
    ReadingDistribution,
    condition_on_checks,
    condition_on_constraint,
)
from recognize.pipeline.documents.constraints.settings import RESOLVER_SETTINGS as SETTINGS
from recognize.pipeline.documents.constraints.value_constraints import ValueConstraint
from recognize.pipeline.reasons import REASON_SEPARATOR, ReviewReason, format_check_failure
from recognize.pipeline.results import Alternative, Number, PageResult

_NumbersByField = defaultdict[str, list[Number]]
_Distributions = Mapping[str, ReadingDistribution]  # by field name

DECODED_INDEX = 0  # of the decoder's reading, in a `ReadingDistribution`


@dataclass(frozen=True)
class ConstraintResolver:
    """Applies ranges, value lists and checks to decoded numbers."""

    threshold: float  # a number with a lower confidence is marked for review
    decimal: str | None = None  # the decimal mark, if it is known

    def resolve_number(self, number: Number, constraint: ValueConstraint) -> Number:
        """Return `number`, which is in no form, with its text and confidence under `constraint`."""
        if not constraint:
            return number
        prior = ReadingDistribution.from_number(number, self.decimal)
        posterior = condition_on_constraint(prior, constraint, self.decimal)
        index = self._select_reading(number, posterior)
        if not posterior.texts[index]:  # only a form has empty fields that can be marked
            index = DECODED_INDEX
        reason = constraint.describe_violation(posterior.texts[index], posterior.values[index])
        return self._apply_reading(number, posterior, index, reason)

    def resolve_form(
        self,
        page: PageResult,
        constraints: Mapping[str, ValueConstraint],
        checks: Sequence[CheckExpression],
    ) -> PageResult:
        """Return `page` with its fields resolved jointly, and with the result of each check.

        `constraints` has an entry for each field name.
        """
        decoded = _group_by_field(page)
        priors = {name: self._build_prior(decoded[name], constraints[name]) for name in page.fields}
        decidable_checks = [
            check for check in checks if all(decoded[name] for name in check.totals)
        ]
        posteriors = condition_on_checks(priors, decidable_checks)

        constrained_fields = {name for name in page.fields if constraints[name]}
        constrained_fields.update(*(check.fields for check in decidable_checks))
        indices = dict.fromkeys(page.fields, DECODED_INDEX)
        for name in constrained_fields:
            indices[name] = self._select_field_reading(decoded[name], posteriors[name])
        # A check that still fails does not justify a replacement: select its fields without checks.
        for result in evaluate_checks(checks, *_get_selected_values(priors, indices)):
            if result.holds is False:
                for name in result.fields:
                    indices[name] = self._select_field_reading(decoded[name], priors[name])

        values, empty_fields = _get_selected_values(priors, indices)
        results = evaluate_checks(checks, values, empty_fields)
        missing_total_reasons = find_missing_totals(checks, values, empty_fields)
        checked_fields = {name for check in checks for name in check.fields}

        numbers = []
        details = []
        for detail in page.field_details:
            name = detail.name
            index = indices[name]
            reason = (
                constraints[name].describe_violation(priors[name].texts[index], values[name])
                or get_check_reason(name, results, has_value=values[name] is not None)
                or missing_total_reasons.get(name)
            )
            resolved = decoded[name]
            if len(resolved) == 1 and (constraints[name] or name in checked_fields):
                resolved = [self._apply_reading(resolved[0], posteriors[name], index, reason)]
                reason = resolved[0].doubt
            if resolved and not resolved[0].text:
                reason = f"it looks like {decoded[name][0].text}, but an empty field fits better"
            resolved = [finalize_number(number, self.decimal) for number in resolved if number.text]
            numbers += resolved
            # An empty field has no number to hold its review reason, so its detail holds it.
            details.append(detail if resolved else replace(detail, doubt=detail.doubt or reason))
        return replace(page, numbers=tuple(numbers), field_details=tuple(details), checks=results)

    def _build_prior(
        self, numbers: Sequence[Number], constraint: ValueConstraint
    ) -> ReadingDistribution:
        """Return a field's distribution given `constraint`, before any check is applied.

        An empty field has the value 0, and a field of several numbers has no value.
        """
        if len(numbers) == 1:
            distribution = ReadingDistribution.from_number(numbers[0], self.decimal)
        else:
            distribution = ReadingDistribution.from_known_value("", None if numbers else 0)
        return condition_on_constraint(distribution, constraint, self.decimal)

    def _select_field_reading(
        self, numbers: Sequence[Number], distribution: ReadingDistribution
    ) -> int:
        return self._select_reading(numbers[0], distribution) if numbers else DECODED_INDEX

    def _select_reading(self, number: Number, distribution: ReadingDistribution) -> int:
        """Return the index in `distribution.texts` of the reading to report."""
        if number.confidence >= SETTINGS.min_final_confidence or self._get_fixed_reason(number):
            return DECODED_INDEX
        required_odds = [1 if text else SETTINGS.min_empty_odds for text in distribution.texts]
        scores = distribution.probabilities[:-1] / required_odds
        return int(scores.argmax())

    def _get_fixed_reason(self, number: Number) -> str | None:
        """Return the review reason of `number`, unless a higher confidence would remove it."""
        if number.doubt not in (None, ReviewReason.LOW_CONFIDENCE):
            return number.doubt
        if number.needs_review and number.confidence >= self.threshold:
            return ReviewReason.LOW_CONFIDENCE.value
        return None

    def _apply_reading(
        self,
        number: Number,
        posterior: ReadingDistribution,
        index: int,
        constraint_reason: str | None,
    ) -> Number:
        """Return `number` with the reading at `index` as its text, and the rest as alternatives."""
        alternatives = list(map(Alternative, posterior.texts, posterior.probabilities.tolist()))
        selected = alternatives.pop(index)
        alternatives.sort(key=lambda alternative: -alternative.confidence)

        fixed_reason = self._get_fixed_reason(number)
        confidence = selected.confidence
        if fixed_reason:
            confidence = min(confidence, number.confidence)
        reasons = [reason for reason in (fixed_reason, constraint_reason) if reason]
        if not reasons and confidence < self.threshold:
            if index == DECODED_INDEX:
                reasons = [ReviewReason.LOW_CONFIDENCE.value]
            else:
                reasons = [f"it fits better than {number.text}, which it looks like"]
        return replace(
            number.reread(selected.text, confidence),
            alternatives=tuple(alternatives),
            needs_review=bool(reasons),
            doubt=REASON_SEPARATOR.join(reasons) or None,
        )


def finalize_number(number: Number, decimal: str | None) -> Number:
    """Return `number` with its `value` parsed, and with `doubt` and `needs_review` consistent."""
    reason = number.doubt or (ReviewReason.LOW_CONFIDENCE.value if number.needs_review else None)
    return replace(
        number,
        value=parse_numeric_value(number.text, decimal),
        needs_review=bool(reason),
        doubt=reason,
    )


def reevaluate_checks(page: PageResult) -> PageResult:
    """Return `page` with its values and check results recomputed from its corrected texts."""
    numbers = tuple(finalize_number(number, page.decimal) for number in page.numbers)
    page = replace(page, numbers=numbers)
    # The checks of found tables name cells, which are not in `page.fields`.
    names = {*page.fields, *(name for result in page.checks for name in result.fields)}
    values: dict[str, float | None] = dict.fromkeys(names, 0)
    for name, field_numbers in _group_by_field(page).items():
        values[name] = field_numbers[0].value if len(field_numbers) == 1 else None
    empty_fields = names - set(map(_get_field_name, numbers))

    checks = [CheckExpression(result.text, names) for result in page.checks]
    results = evaluate_checks(checks, values, empty_fields)
    missing_total_reasons = find_missing_totals(checks, values, empty_fields)

    # Only a review reason that came from a check can be outdated.
    check_reasons = {format_check_failure(check.text) for check in checks}
    check_reasons |= {format_empty_total(check.text) for check in checks}
    details = []
    for detail in page.field_details:
        if detail.doubt in check_reasons:
            reason = get_check_reason(detail.name, results, has_value=True)
            detail = replace(detail, doubt=reason or missing_total_reasons.get(detail.name))
        details.append(detail)
    return replace(page, field_details=tuple(details), checks=results)


def _group_by_field(page: PageResult) -> _NumbersByField:
    numbers = defaultdict(list)
    for number in page.numbers:
        numbers[_get_field_name(number)].append(number)
    return numbers


def _get_field_name(number: Number) -> str:
    """Return the name by which a check refers to `number`."""
    return number.cell.name if number.cell and number.field is None else str(number.field)


def _get_selected_values(
    distributions: _Distributions, indices: Mapping[str, int]
) -> tuple[dict[str, float | None], set[str]]:
    """Return each field's value at its reading index, and the names of the empty fields.

    A field of several numbers has the empty text too, but no value, and is not empty.
    """
    values = {name: distributions[name].values[index] for name, index in indices.items()}
    empty_fields = {
        name
        for name, index in indices.items()
        if not distributions[name].texts[index] and values[name] is not None
    }
    return values, empty_fields
