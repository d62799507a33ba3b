"""Evaluate a form's fields, read as `recognize --template` reads them."""

from collections.abc import Iterable, Sequence
from contextlib import closing

import numpy as np

from recognize.pipeline.documents.forms.reader import Form
from recognize.pipeline.load.document import Document
from recognize.pipeline.reasons import ReviewReason
from recognize.pipeline.review.items import ReviewItem, list_review_items
from recognize.pipeline.training.data.examples import Example
from recognize.pipeline.training.evaluate.evaluation import Evaluation, merge_evaluations
from recognize.pipeline.training.evaluate.matching import (
    align_digits,
    describe_dropped_zeros,
    strip_non_digits,
)


def evaluate_fields(form: Form, pages: Iterable[Sequence[Example]]) -> Evaluation:
    """Evaluate `form` on labelled fields. Each element of `pages` has the fields of one page.

    The whole page is read, because checks make its fields depend on each other.
    """
    parts = []
    for examples in pages:
        with closing(Document(examples[0].path)) as document:
            result = form.read_page(document.load_page(examples[0].page_number))
        items_by_field = {item.field: item for item in list_review_items(result)}
        for example in examples:
            item = items_by_field[example.field]
            parts.append(_compare_field(item, example, page_failed=bool(result.error)))
    return merge_evaluations(parts)


def _compare_field(item: ReviewItem, example: Example, page_failed: bool) -> Evaluation:
    """An empty field is a reading too. Every field of a failed page is wrong, with confidence 0."""
    pairs = align_digits(strip_non_digits(*example.numbers), strip_non_digits(item.reading))
    is_wrong = page_failed or item.reading != " ".join(example.numbers)
    confidence = 0 if page_failed else _get_effective_confidence(item)
    warning = describe_dropped_zeros(item.numbers, example)
    return Evaluation(
        pairs=np.array(pairs, np.int32).reshape(-1, 2),
        error_mask=np.array([is_wrong]),
        confidences=np.array([confidence], np.float32),
        unit="fields",
        warnings=(warning,) if warning else (),
    )


def _get_effective_confidence(item: ReviewItem) -> float:
    """Return the field's confidence, or 0 if it needs review at every threshold."""
    if item.doubt not in (None, ReviewReason.LOW_CONFIDENCE):
        return 0
    return 1 if item.confidence is None else item.confidence
