"""Options that several commands have, and the Pipeline and Form that they configure."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated, Any

import typer

from recognize.pipeline.errors import UsageError
from recognize.pipeline.results import DEFAULT_THRESHOLD
from recognize.pipeline.stages import STAGES, Layout

if TYPE_CHECKING:
    from recognize.pipeline.documents.forms.reader import Form
    from recognize.pipeline.documents.pipeline import Pipeline

_THREAD_COUNT_VARIABLES = (
    "OPENBLAS_NUM_THREADS",
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)

OverwriteOption = Annotated[
    bool, typer.Option("--overwrite", help="Replace the output if it exists.")
]
LayoutOption = Annotated[
    Layout,
    typer.Option(help="auto needs no hint; line: the image is one number; digit: one digit."),
]
PatternOption = Annotated[
    str | None,
    typer.Option("--pattern", metavar="PATTERN", help=r"What a number looks like, as in '\d{5}'."),
]
ValuesOption = Annotated[
    Path | None,
    typer.Option("--values", metavar="FILE", help="The numbers to expect, one on each line."),
]
DecimalOption = Annotated[
    str | None,
    typer.Option("--decimal", metavar="MARK", help="The decimal mark: a point or a comma."),
]
RegionOption = Annotated[
    list[str] | None,
    typer.Option(
        "--region",
        metavar="NAME=X,Y,W,H[:PATTERN]",
        help="A field of a form, in pixels. Give one for each field.",
    ),
]
TemplateOption = Annotated[
    Path | None,
    typer.Option("--template", metavar="FILE", help="A TOML file with the fields of a form."),
]
ModelOption = Annotated[
    str, typer.Option(metavar="NAME_OR_FILE", help="default, classic, or a model that you trained.")
]
ThresholdOption = Annotated[
    float, typer.Option(metavar="P", help="Mark numbers less probable than this for review.")
]
StageOption = Annotated[
    list[str] | None,
    typer.Option(
        "--stage",
        metavar="SLOT=MODULE:OBJECT",
        help=f"Replace a stage with your own. Slots: {', '.join(STAGES)}.",
    ),
]


def build_pipeline(
    *,
    model: str,
    layout: Layout = "auto",
    pattern: str | None = None,
    threshold: float = DEFAULT_THRESHOLD,
    stages: Sequence[str] | None = None,
    values: Path | None = None,
    decimal: str | None = None,
) -> "Pipeline":
    """Return the Pipeline for the options of the same names; `stages` holds each --stage.

    This calls `limit_library_threads`, so call it before anything imports NumPy.
    """
    limit_library_threads()
    from recognize.pipeline.documents.pipeline import Pipeline

    custom_stages = dict(_import_stage(specification) for specification in stages or ())
    return Pipeline(
        **custom_stages,
        model=model,
        layout=layout,
        pattern=pattern,
        threshold=threshold,
        values=values,
        decimal=decimal,
    )


def build_form(
    pipeline: "Pipeline", *, regions: Sequence[str] | None = None, template: Path | None = None
) -> "Form | None":
    """Return a Form with the fields of `template` and then `regions`; None if neither is given."""
    if not regions and template is None:
        return None
    from recognize.pipeline.documents.forms.reader import Form
    from recognize.pipeline.documents.forms.template import Field, Template

    if template is None:
        return Form(Template(regions or ()), pipeline)
    loaded_template = Template.load(template)
    region_fields = [Field.parse(region) for region in regions or ()]
    combined_template = Template(
        fields=[*loaded_template.fields, *region_fields],
        reference=loaded_template.reference,
        checks=[check.text for check in loaded_template.checks],
        decimal=loaded_template.decimal,
    )
    return Form(combined_template, pipeline)


def limit_library_threads() -> None:
    """Limit OpenCV to one thread, and BLAS and OpenMP too unless the environment sets them.

    Pages run in parallel processes, so more threads would oversubscribe the cores. NumPy reads
    the variables when it is first imported.
    """
    for variable in _THREAD_COUNT_VARIABLES:
        os.environ.setdefault(variable, "1")
    import cv2  # imports NumPy, so it must follow the variables

    cv2.setNumThreads(1)


def _import_stage(specification: str) -> tuple[str, Any]:
    """Return (slot, stage) for a `specification` of the form SLOT=MODULE:OBJECT.

    OBJECT is a stage, or a class or function that creates one without arguments.
    """
    slot, _, object_name = specification.partition("=")
    if slot not in STAGES or ":" not in object_name:
        slots = ", ".join(STAGES)
        raise UsageError(
            f"--stage {specification}: expected SLOT=MODULE:OBJECT, with a SLOT of {slots}"
        )
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        imported = resolve_name(object_name)
        is_class = isinstance(imported, type)
        is_factory = is_class or (callable(imported) and not hasattr(imported, slot))
        stage = imported() if is_factory else imported
    except Exception as error:
        raise UsageError(f"{slot} stage: cannot load {object_name}: {error}") from error
    if not hasattr(stage, slot):
        raise UsageError(f"{slot} stage: {object_name} has no {slot}() method")
    return slot, stage
