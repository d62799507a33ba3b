"""The handlers of POST /read and of the Try page.

Each takes the server's `model`, the request's `body` (an image or a PDF) and its `query`.
A request can never choose the model.
"""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import lru_cache
from importlib.resources import files
from typing import TypeVar, cast

from starlette.datastructures import QueryParams

from recognize.pipeline.app.debug.serialization import JsonObject, serialize_trace
from recognize.pipeline.documents.forms.reader import Form
from recognize.pipeline.documents.forms.template import Template
from recognize.pipeline.documents.pipeline import Pipeline
from recognize.pipeline.errors import InputError, UsageError
from recognize.pipeline.load.document import Document
from recognize.pipeline.load.inputs import STDIN
from recognize.pipeline.output.records import to_record
from recognize.pipeline.results import DEFAULT_THRESHOLD, PageResult
from recognize.pipeline.stages import Layout
from recognize.pipeline.values import Page

MAX_REQUEST_PAGES = 200
EXAMPLE_IMAGE = files("recognize.pipeline.app.serve") / "assets" / "envelope.png"
_READ_PARAMETERS = "layout", "pattern", "threshold", "decimal", "value", "region"

T = TypeVar("T")


def handle_read(model: str, body: bytes, query: QueryParams) -> JsonObject:
    """Return {"pages": records}, including failed pages. Raises InputError if all pages fail."""
    for name in query:
        if name not in _READ_PARAMETERS:
            raise UsageError(f"unknown parameter {name!r}: they are {', '.join(_READ_PARAMETERS)}")
    pipeline = get_request_pipeline(model, query)
    regions = query.getlist("region")
    reader = Form(Template(regions), pipeline) if regions else pipeline

    results = []
    with closing(Document(body)) as document:
        if document.page_count > MAX_REQUEST_PAGES:
            raise InputError(STDIN, f"too long: the limit is {MAX_REQUEST_PAGES} pages a request")
        digest = document.digest
        for page_number in range(1, document.page_count + 1):
            try:
                page = replace(document.load_page(page_number), file=STDIN)
                result = reader.read_page(page)
            except InputError as error:
                result = PageResult(STDIN, page_number, width=0, height=0, error=error.cause)
                result = replace(result, model=pipeline.model_name)
            results.append(replace(result, digest=digest))

    if results and all(result.error for result in results):
        raise InputError(STDIN, str(results[0].error))
    return {"pages": [to_record(result) for result in results]}


def handle_trace(model: str, body: bytes, query: QueryParams) -> JsonObject:
    """Return the serialized trace of the query's `page`, and the file's `pageCount`."""
    pipeline = get_request_pipeline(model, query)
    page_number = _parse_numeric_parameter(query, "page", int, default=1)
    page, page_count = load_uploaded_page(body, page_number)
    # Skip orientation detection for the drawing pad: an unfinished digit can resemble a rotated
    # one, but the pad is always upright.
    trace = pipeline.trace_upright(page) if "drawn" in query else pipeline.trace(page)
    if trace.error:
        raise trace.error
    return {**serialize_trace(trace), "pageCount": page_count}


def warm_up_models(model: str, body: bytes, query: QueryParams) -> None:
    """Load both models of the Try page, by tracing EXAMPLE_IMAGE. `body` is ignored."""
    example_bytes = EXAMPLE_IMAGE.read_bytes()
    for model_name in model, "classic":
        handle_trace(model_name, example_bytes, query)


def load_uploaded_page(file_bytes: bytes, page_number: int = 1) -> tuple[Page, int]:
    """Return the page `page_number` (1-based) of an image or a PDF, and the file's page count."""
    with closing(Document(file_bytes)) as document:
        if not 1 <= page_number <= document.page_count:
            raise UsageError(f"page must be from 1 to {document.page_count}, not {page_number}")
        return document.load_page(page_number), document.page_count


def get_request_pipeline(model: str, query: QueryParams) -> Pipeline:
    """Return the pipeline for the options in `query`. Each worker caches the most recent ones."""
    return _build_pipeline(
        model=model,
        layout=cast(Layout, query.get("layout", "auto")),
        pattern=query.get("pattern"),
        threshold=_parse_numeric_parameter(query, "threshold", float, default=DEFAULT_THRESHOLD),
        decimal=query.get("decimal"),
        values=tuple(query.getlist("value")) or None,
    )


@lru_cache(maxsize=4)
def _build_pipeline(
    model: str,
    layout: Layout,
    pattern: str | None,
    threshold: float,
    decimal: str | None,
    values: tuple[str, ...] | None,  # never a str, which Pipeline would open as a path
) -> Pipeline:
    return Pipeline(
        model=model,
        layout=layout,
        pattern=pattern,
        threshold=threshold,
        decimal=decimal,
        values=values,
    )


def _parse_numeric_parameter(
    query: QueryParams, name: str, number_type: Callable[[str], T], default: T
) -> T:
    if name not in query:
        return default
    try:
        return number_type(query[name])
    except ValueError:
        raise UsageError(f"{name} must be a number, not {query[name]!r}") from None
