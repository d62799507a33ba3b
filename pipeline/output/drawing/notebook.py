"""Render results as HTML, and traces as PNG, for a notebook's rich display.

A result holds no pixels. Its file is reloaded for rendering; if its source was not a file, it
holds small JPEG previews instead.
"""

from collections.abc import Sequence
from contextlib import closing
from html import escape

from recognize.pipeline.errors import InputError
from recognize.pipeline.load.document import Document
from recognize.pipeline.load.reload import MAX_PREVIEW_PAGES, decode_preview, reload_page
from recognize.pipeline.output.drawing import palette
from recognize.pipeline.output.drawing.annotation import draw_annotated_page
from recognize.pipeline.output.drawing.overview import draw_trace_overview
from recognize.pipeline.output.drawing.primitives import (
    encode_data_url,
    encode_image,
    format_percent,
)
from recognize.pipeline.output.text import format_page_name
from recognize.pipeline.results import Number, PageResult
from recognize.pipeline.trace import Trace
from recognize.pipeline.values import Page

_MAX_TABLE_ROWS = 30
_MAX_IMAGE_SIDE = 900  # pixels
_TABLE_HEADER = "<tr><th>text</th><th>confidence</th><th>digits</th><th></th></tr>"
_REVIEW_MARK = f'<b style="color:{palette.NEEDS_REVIEW}">needs review</b>'


def render_pages_html(pages: Sequence[PageResult], previews: Sequence[str] = ()) -> str:
    """Return an annotated image and a table of numbers for each of the first few `pages`.

    `previews` holds an encoded image for each of those pages, or is empty to reload their files.
    """
    html = ""
    for index, result in enumerate(pages[:MAX_PREVIEW_PAGES]):
        page = decode_preview(previews[index], result) if previews else _try_reload_page(result)
        html += _render_page(result, page)
    return html + _render_omitted_count(len(pages) - MAX_PREVIEW_PAGES, "pages")


def render_trace_png(trace: Trace) -> bytes:
    """Return the overview of the stages of `trace`, encoded as PNG."""
    return encode_image(draw_trace_overview(trace))


def _try_reload_page(result: PageResult) -> Page | None:
    """Return the page of `result`, or None if its file is missing or has changed."""
    try:
        with closing(Document(result.file)) as document:
            return reload_page(document, result.page, result.width, result.height, result.digest)
    except InputError:
        return None


def _render_page(result: PageResult, page: Page | None) -> str:
    html = f"<p><b>{escape(format_page_name(result))}</b> {escape(result.error or '')}</p>"
    if page:
        upright_page = page.turned(result.turned // 90)
        image = draw_annotated_page(upright_page, result, max_side=_MAX_IMAGE_SIDE)
        url = encode_data_url(image, "jpeg")
        html += f'<img src="{url}" alt="The page and its numbers" style="max-width:100%">'
    if not result.numbers:
        return html + "<p>no numbers</p>"
    rows = "".join(_render_table_row(number) for number in result.numbers[:_MAX_TABLE_ROWS])
    html += f"<table>{_TABLE_HEADER}{rows}</table>"
    return html + _render_omitted_count(len(result.numbers) - _MAX_TABLE_ROWS, "numbers")


def _render_table_row(number: Number) -> str:
    text = number.text if number.field is None else f"{number.field}: {number.text}"
    digits = [f"{digit.value} ({format_percent(digit.confidence)})" for digit in number.digits]
    cells = [
        f"<code>{escape(text)}</code>",
        format_percent(number.confidence),
        ", ".join(digits),
        _REVIEW_MARK if number.needs_review else "",
    ]
    return "<tr>" + "".join(f"<td>{cell}</td>" for cell in cells) + "</tr>"


def _render_omitted_count(count: int, plural_noun: str) -> str:
    return f"<p>and {count:,} more {plural_noun}</p>" if count > 0 else ""
