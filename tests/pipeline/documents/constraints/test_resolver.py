"""The effect of ranges, value lists and checks on synthetic readings."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

import recognize
from recognize.pipeline.documents.constraints.expression import CheckExpression
from recognize.pipeline.documents.constraints.posterior import (
    ReadingDistribution,
    condition_on_checks,
)
from recognize.pipeline.documents.constraints.resolver import reevaluate_checks
from recognize.pipeline.documents.constraints.value_constraints import ValueConstraint, ValueList
from recognize.pipeline.output.tabular import list_fields_to_review
from recognize.pipeline.reasons import ReviewReason
from tests.pipeline.documents.constraints.resolver_factories import (
    SUM,
    get_texts,
    make_reading,
    resolve_form,
    resolve_with_list,
)


def test_posterior_matches_exhaustive_enumeration():
    """Belief propagation is exact where checks share no more than one field."""
    rng, names = np.random.default_rng(0), "abcde"
    checks = [CheckExpression("a + b == c", names), CheckExpression("c - d <= e", names)]
    fields = {
        name: ReadingDistribution(("1", "2", "3"), (1, 2, 3), rng.dirichlet(np.ones(4)))
        for name in names
    }
    joint = np.zeros((4,) * 5)
    for choice in itertools.product(range(4), repeat=5):
        a, b, c, d, e = (None if index == 3 else index + 1 for index in choice)
        sum_likelihood = 0.1 if None in (a, b, c) else 1 if a + b == c else 0.02
        bound_likelihood = 1 if None in (c, d, e) or c - d <= e else 0.02
        priors = [fields[name].probabilities[i] for name, i in zip(names, choice, strict=True)]
        joint[choice] = sum_likelihood * bound_likelihood * np.prod(priors)
    for axis, posterior in enumerate(condition_on_checks(fields, checks).values()):
        expected = np.moveaxis(joint, axis, 0).reshape(4, -1).sum(1) / joint.sum()
        assert posterior.probabilities == pytest.approx(expected)


def test_sum_replaces_low_confidence_reading():
    result = resolve_form(
        yes=make_reading("2", 1), no=make_reading("1", 0.6, {"7": 0.35}), valid=make_reading("9", 1)
    )
    no = result.numbers[1]
    assert (no.text, no.value, [digit.value for digit in no.digits]) == ("7", 7, [7])
    assert (round(no.confidence, 2), no.needs_review, no.doubt) == (0.95, False, None)
    assert [
        (alternative.text, round(alternative.confidence, 2)) for alternative in no.alternatives
    ] == [("1", 0.03)]
    assert result.checks == (recognize.CheckResult(SUM, ("yes", "no", "valid"), True),)


def test_replacement_below_threshold_is_marked():
    result = resolve_form(
        yes=make_reading("2"), no=make_reading("1", 0.85, {"7": 0.05}), valid=make_reading("9")
    )
    assert (get_texts(result), list_fields_to_review(result)) == (["2", "7", "9"], ["no"])
    assert result.numbers[1].doubt == "it fits better than 1, which it looks like"


def test_satisfied_equation_raises_confidence_but_inequality_does_not():
    fields = {
        "yes": make_reading("101", 0.8),
        "no": make_reading("112", 0.75),
        "valid": make_reading("213", 0.85),
    }
    assert list_fields_to_review(resolve_form(**fields)) == []
    inequality = resolve_form(["yes + no <= valid"], **fields)
    assert [number.confidence for number in inequality.numbers] == pytest.approx([0.8, 0.75, 0.85])
    assert {number.doubt for number in inequality.numbers} == {ReviewReason.LOW_CONFIDENCE}


def test_long_sum_replaces_low_confidence_reading():
    addends = {f"p{index}": make_reading("10", 0.97, {"70": 0.02}) for index in range(25)}
    addends["p20"] = make_reading("16", 0.55, {"10": 0.44})
    result = resolve_form([" + ".join(addends) + " == total"], **addends, total=make_reading("250"))
    assert (get_texts(result)[20], list_fields_to_review(result)) == ("10", [])


def test_failed_sum_keeps_readings_and_marks_its_fields():
    result = resolve_form(
        yes=make_reading("2"),
        no=make_reading("1", 0.93, {"7": 0.06}),
        valid=make_reading("9"),
        day=make_reading("17"),
    )
    assert (get_texts(result), result.checks[0].holds) == (["2", "1", "9", "17"], False)
    assert [number.doubt for number in result.numbers] == [f"the check {SUM} fails"] * 3 + [None]
    assert list_fields_to_review(result) == ["yes", "no", "valid"]


def test_readings_are_kept_if_the_sum_still_fails():
    """Either field could be replaced to satisfy the sum, but not both."""
    fields = {"yes": make_reading("1", 0.6, {"7": 0.39}), "no": make_reading("1", 0.6, {"7": 0.39})}
    result = resolve_form(**fields, valid=make_reading("8"))
    assert (get_texts(result), list_fields_to_review(result)) == (
        ["1", "1", "8"],
        ["yes", "no", "valid"],
    )


def test_empty_field_counts_as_zero_and_is_marked_with_its_check():
    assert (
        list_fields_to_review(
            resolve_form(yes=make_reading("9", 0.8), no=None, valid=make_reading("9"))
        )
        == []
    )
    result = resolve_form(yes=make_reading("2"), no=None, valid=make_reading("9"))
    assert (get_texts(result), list_fields_to_review(result)) == (
        ["2", "9"],
        ["yes", "no", "valid"],
    )
    assert result.to_review == 3


def test_field_emptied_by_sum_is_marked_with_its_reading():
    result = resolve_form(
        yes=make_reading("9"), no=make_reading("7", 0.5, {"": 0.48}), valid=make_reading("9")
    )
    assert (get_texts(result), list_fields_to_review(result)) == (["9", "9"], ["no"])
    assert result.field_details[1].doubt == "it looks like 7, but an empty field fits better"
    assert reevaluate_checks(result) == result


@pytest.mark.parametrize(
    "constraint", [ValueConstraint((0, 5)), ValueConstraint(values=ValueList.load([0, 5]))]
)
def test_field_emptied_by_range_or_list_is_marked(constraint):
    result = resolve_form([], {"a": constraint}, a=make_reading("7", 0.3, {"": 0.69}))
    assert (get_texts(result), list_fields_to_review(result)) == ([], ["a"])


def test_value_list_never_empties_a_number_outside_a_form():
    number = resolve_with_list([0, 5], make_reading("7", 0.3, {"": 0.69}))
    assert (number.text, number.needs_review) == ("7", True)


@pytest.mark.parametrize(
    "check", ["a + b == total", "total == a + b", "a + b <= total", "2 * total >= a + b"]
)
def test_check_with_empty_total_is_undecided_and_changes_no_reading(check):
    result = resolve_form(
        [check], a=make_reading("6½", 0.3, {"": 0.6, "0": 0.09}), b=None, total=None
    )
    assert (get_texts(result), result.checks[0].holds) == (["6½"], None)
    assert result.numbers[0].confidence == pytest.approx(0.3)
    assert list_fields_to_review(result) == ["a", "total"]
    assert reevaluate_checks(result) == result


def test_empty_total_is_marked_only_if_it_cannot_be_zero():
    result = resolve_form(yes=make_reading("2"), no=make_reading("7"), valid=None)
    assert list_fields_to_review(result) == ["valid"]
    assert result.field_details[2].doubt == f"it is empty, so the check {SUM} is undecided"
    assert reevaluate_checks(replace(result, numbers=())).to_review == 0
    blank = resolve_form(yes=None, no=None, valid=None)
    assert (blank.checks[0].holds, blank.to_review) == (None, 0)


def test_empty_field_that_is_not_a_total_fails_its_check():
    result = resolve_form(["yes > 0", SUM], yes=None, no=None, valid=make_reading("9"))
    assert [check.holds for check in result.checks] == [False, False]


def test_field_without_value_leaves_its_check_undecided():
    fields = {
        "yes": make_reading("1,250"),
        "no": make_reading("1", 0.8),
        "valid": make_reading("1251"),
    }
    result = resolve_form(**fields)
    assert (result.checks[0].holds, list_fields_to_review(result)) == (None, ["yes", "no"])
    assert list_fields_to_review(resolve_form(decimal=".", **fields)) == []


def test_decoder_review_reason_is_kept_and_prevents_replacement():
    struck_through = make_reading("7", 0.5, {"1": 0.4}, doubt="a stroke runs through it")
    for valid in "9", "3":
        no = resolve_form(
            yes=make_reading("2"), no=struck_through, valid=make_reading(valid)
        ).numbers[1]
        assert (no.text, no.needs_review, no.confidence <= 0.5) == ("7", True, True)
        assert no.doubt.startswith("a stroke runs through it")


def test_range_replaces_low_confidence_reading_and_marks_violation():
    constraints = dict.fromkeys("abc", ValueConstraint((1, 300)))
    result = resolve_form(
        [], constraints, a=make_reading("750", 0.5, {"150": 0.48}), b=make_reading("750"), c=None
    )
    assert [(number.text, number.doubt) for number in result.numbers] == [
        ("150", None),
        ("750", "not between 1 and 300"),
    ]
    assert list_fields_to_review(result) == ["b", "c"]


def test_sparse_list_raises_confidence_but_dense_list_does_not():
    assert resolve_with_list(
        ["78000", "01028"], make_reading("78000", 0.7)
    ).confidence == pytest.approx(0.7 / 0.73)
    assert resolve_with_list(
        range(100_000), make_reading("78000", 0.7)
    ).confidence == pytest.approx(0.7)


def test_list_replaces_low_confidence_reading_and_marks_violation():
    assert resolve_with_list(["78000"], make_reading("18000", 0.6, {"78000": 0.35})).text == "78000"
    confident = resolve_with_list(["78000"], make_reading("18000", 0.95, {"78000": 0.04}))
    assert (confident.text, confident.needs_review, confident.doubt) == (
        "18000",
        True,
        "not in the list of values",
    )


def test_list_matches_by_value_except_for_leading_zeros():
    values = [7, "2,50", "01028", "14/07"]
    spellings = "007", "7.0", "2½", "01028", "14/07", "1028", "14/7"
    assert [resolve_with_list(values, make_reading(text)).needs_review for text in spellings] == [
        False
    ] * 5 + [True] * 2
