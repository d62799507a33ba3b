"""Read handwritten and printed numbers from images, offline.

>>> import recognize
>>> [number.text for number in recognize.read("samples/envelope.png").numbers]
['78000']
"""

from __future__ import annotations

import os
from collections.abc import Iterable
from importlib import import_module
from os import PathLike
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from recognize.pipeline.errors import InputError, RecognizeError, StageError, UsageError
from recognize.pipeline.results import (
    Alternative,
    Cell,
    CheckResult,
    Digit,
    FieldDetail,
    Number,
    PageResult,
    Result,
    Table,
)
from recognize.pipeline.stages import (
    Classifier,
    Decoder,
    Extractor,
    Layout,
    Loader,
    Localizer,
    Source,
)

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from recognize.pipeline.digits import DigitReadings
    from recognize.pipeline.documents.forms.reader import Form
    from recognize.pipeline.documents.forms.template import Field, Template, TemplateTable
    from recognize.pipeline.documents.pipeline import Pipeline
    from recognize.pipeline.trace import Trace
    from recognize.pipeline.values import Candidates, Features, Line, Page, Reading, Scores

# ONNX Runtime uploads telemetry unless this is set before it initializes (see its Privacy.md).
# Every entry point imports this module first: the command, workers, Dask tasks and the rebuild.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__version__ = "0.3.0.dev0"
__all__ = [
    "Alternative",
    "Candidates",
    "Cell",
    "CheckResult",
    "Classifier",
    "Decoder",
    "Digit",
    "Extractor",
    "Features",
    "Field",
    "FieldDetail",
    "Form",
    "InputError",
    "Line",
    "Loader",
    "Localizer",
    "Number",
    "Page",
    "PageResult",
    "Pipeline",
    "Reading",
    "RecognizeError",
    "Result",
    "Scores",
    "StageError",
    "Table",
    "Template",
    "TemplateTable",
    "Trace",
    "UsageError",
    "read",
    "read_digits",
]


class DigitOptions(TypedDict, total=False):
    """The arguments of `Pipeline` that apply to a stack of digits."""

    extract: Extractor | None
    classify: Classifier | None
    model: str | PathLike[str]


class Options(DigitOptions, total=False):
    """All the arguments of `Pipeline`."""

    load: Loader | None
    localize: Localizer | None
    decode: Decoder | None
    layout: Layout
    pattern: str | None
    threshold: float
    values: str | PathLike[str] | Iterable[str | float] | None
    decimal: str | None


def read(source: Source, **options: Unpack[Options]) -> Result:
    """Return the numbers on every page of `source`. `options` are the arguments of `Pipeline`.

    `source` is a path, bytes, a file opened in binary mode, a Pillow image or an array.
    """
    from recognize.pipeline.documents.pipeline import Pipeline

    return Pipeline(**options).read(source)


def read_digits(images: NDArray[Any], **options: Unpack[DigitOptions]) -> DigitReadings:
    """Return the class and confidence of each one-digit image in an (n, rows, columns) stack."""
    from recognize.pipeline.documents.pipeline import Pipeline

    return Pipeline(layout="digit", **options).read_digits(images)


# The module in `recognize.pipeline` of each lazily imported name that is not in `values`.
_LAZY_MODULES = {
    "Field": "documents.forms.template",
    "Form": "documents.forms.reader",
    "Pipeline": "documents.pipeline",
    "Template": "documents.forms.template",
    "TemplateTable": "documents.forms.template",
    "Trace": "trace",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        """Import the names that need NumPy on first use, so that `--help` starts quickly."""
        if name not in __all__:
            raise AttributeError(f"module 'recognize' has no attribute {name!r}")
        module_name = _LAZY_MODULES.get(name, "values")
        module = import_module(f"recognize.pipeline.{module_name}")
        return getattr(module, name)
