"""Serialize each field's pattern, range and value list, for validation in the review page."""

import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

from recognize.pipeline.documents.constraints.value_constraints import ValueList
from recognize.pipeline.errors import UsageError
from recognize.pipeline.results import PageResult
from recognize.pipeline.review.selection import resolve_input_path

# The tokens of a field pattern that JavaScript's regular expressions spell differently.
_JAVASCRIPT_TOKENS = {".": r"\.", "{,": "{0,"}
# Escapes and character classes match as single tokens, so that their contents stay unchanged.
_PATTERN_TOKEN_REGEX = r"\\.|\[[^\]]*\]|\.|\{,"


def serialize_field_constraints(
    pages: Iterable[PageResult], field_names: Collection[str], search_directories: Sequence[Path]
) -> tuple[dict[str, Any], list[str]]:
    """Return the constraints of `field_names`, and a message for each list that failed to load.

    The constraints are JSON data. Fields may use the same value list, so each refers to its list
    by index. They are collected from all `pages`, because a refused page stores none.
    """
    pages = list(pages)
    decimal_mark = next((page.decimal for page in pages if page.decimal), None)
    details_by_name = {detail.name: detail for page in pages for detail in page.field_details}
    details = [detail for name, detail in details_by_name.items() if name in field_names]

    # A source is either a file name or the values themselves.
    sources = list(dict.fromkeys(detail.values for detail in details if detail.values))
    value_lists: list[Sequence[str] | None] = []
    error_messages = []
    for source in sources:
        try:
            is_file = isinstance(source, str)
            resolved = resolve_input_path(str(source), search_directories) if is_file else source
            value_lists.append(sorted(ValueList.load(resolved, decimal_mark).texts))
        except UsageError as error:
            value_lists.append(None)
            error_messages.append(f"{error}; typing is not checked against this list")

    constraints = [
        {
            "field": detail.name,
            "pattern": detail.pattern,
            "regex": detail.pattern and _convert_to_javascript_regex(detail.pattern),
            "range": detail.range,
            "valueListIndex": sources.index(detail.values) if detail.values else None,
        }
        for detail in details
    ]
    return {"constraints": constraints, "valueLists": value_lists}, error_messages


def _convert_to_javascript_regex(pattern: str) -> str:
    def translate_token(token: re.Match[str]) -> str:
        return _JAVASCRIPT_TOKENS.get(token[0], token[0])

    translated = re.sub(_PATTERN_TOKEN_REGEX, translate_token, pattern)
    return f"^(?:{translated})$"
