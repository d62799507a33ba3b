"""Build synthetic readings, and resolve them under constraints."""

from dataclasses import replace

from recognize import Alternative, FieldDetail
from recognize.pipeline.documents.constraints.expression import CheckExpression
from recognize.pipeline.documents.constraints.resolver import ConstraintResolver
from recognize.pipeline.documents.constraints.value_constraints import ValueConstraint, ValueList
from tests.helpers.result_factories import make_number, make_page_result

SUM = "yes + no == valid"
BOX = (0, 0, 40, 24)
THRESHOLD = 0.9


def make_reading(text, confidence=0.99, alternatives=(), **attributes):
    """Return a Number. `alternatives` maps other texts to their confidences."""
    alternatives = tuple(Alternative(*item) for item in dict(alternatives).items())
    return make_number(text, confidence, alternatives=alternatives, **attributes)


def resolve_form(checks=(SUM,), constraints=(), decimal=None, **fields):
    """Return the resolved page. Each further keyword gives a field its Number, or None if empty."""
    names = tuple(fields)
    numbers = [replace(number, field=name) for name, number in fields.items() if number]
    details = tuple(FieldDetail(name, BOX) for name in names)
    page = make_page_result("a.png", *numbers, fields=names, field_details=details, decimal=decimal)
    constraints = dict.fromkeys(names, ValueConstraint()) | dict(constraints)
    expressions = [CheckExpression(text, names) for text in checks]
    return ConstraintResolver(THRESHOLD, decimal).resolve_form(page, constraints, expressions)


def resolve_with_list(values, number):
    constraint = ValueConstraint(values=ValueList.load(values))
    return ConstraintResolver(THRESHOLD).resolve_number(number, constraint)


def get_texts(result):
    return [number.text for number in result.numbers]
