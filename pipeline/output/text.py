"""Format page results as human-readable text, one line per number."""

from recognize.pipeline.output.records import round_confidence
from recognize.pipeline.reasons import ReviewReason
from recognize.pipeline.results import Number, PageResult

_MAX_DISPLAYED_CONFIDENCE = 0.999  # 100.0% would claim certainty


def format_page_name(page: PageResult) -> str:
    """Return the file name, followed by the page number unless that is 1."""
    return page.file if page.page == 1 else f"{page.file}, page {page.page}"


def format_page_text(page: PageResult) -> str:
    """Return the page's name, then indented lines for its error, numbers and empty fields."""
    label_width = max((len(_format_label(number)) for number in page.numbers), default=0)
    lines = []
    if page.error:
        lines.append(f"failed: {page.error}")
    # A failed page can have numbers too, if a reviewer added them.
    lines += [_format_number_line(number, label_width) for number in page.numbers]
    if not lines:
        lines.append("no numbers")
    for detail in page.field_details:
        if detail.doubt:
            lines.append(f"{detail.name}: empty   needs review: {detail.doubt}")
    return "\n  ".join([format_page_name(page), *lines]) + "\n"


def _format_number_line(number: Number, label_width: int) -> str:
    label = _format_label(number)
    confidence = _format_confidence(number.confidence)
    digits = "  ".join(
        f"{digit.value} ({_format_confidence(digit.confidence)})" for digit in number.digits
    )
    review_note = "   needs review" if number.needs_review else ""
    # LOW_CONFIDENCE is omitted, because the line already shows the confidence.
    if number.doubt not in (None, ReviewReason.LOW_CONFIDENCE):
        review_note += f": {number.doubt}"
    return f"{label:<{label_width}}  {confidence:>5}   {digits}{review_note}"


def _format_label(number: Number) -> str:
    if number.field is not None:
        return f"{number.field}: {number.text}"
    if number.cell:
        return f"row {number.cell.row}, column {number.cell.column}: {number.text}"
    return number.text


def _format_confidence(confidence: float) -> str:
    displayed_confidence = min(round_confidence(confidence), _MAX_DISPLAYED_CONFIDENCE)
    return f"{displayed_confidence:.1%}"
