"""`recognize explain LESSON`: print a lesson, and optionally save its figure."""

from importlib import import_module
from pathlib import Path
from typing import Annotated, Literal

import typer

from recognize.pipeline.app.cli.options import OverwriteOption
from recognize.pipeline.app.cli.output_paths import prepare_output_path
from recognize.pipeline.errors import UsageError

LESSON_MODULES = {
    "neuron": "neuron",
    "and": "logical_and",
    "xor": "logical_xor",
    "coding": "class_coding",
}
FIGURE_SUFFIXES = (".png", ".jpg", ".svg", ".pdf")
FIGURE_SIZE_INCHES = (10.5, 4.8)  # width, height


def run_command(
    lesson_name: Annotated[
        Literal["neuron", "and", "xor", "coding"], typer.Argument(metavar="neuron|and|xor|coding")
    ],
    output_path: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", dir_okay=False, help="Save a figure, as in xor.png."
        ),
    ] = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Run a short lesson on the same network code that reads the digits.

    \b
      neuron   two inputs and a threshold weight; tanh against sign; the decision boundary
      and      one neuron learns AND
      xor      one neuron cannot learn XOR; two hidden neurons can
      coding   +1/-1 class codes, and how a class and a confidence are read from the outputs
    """
    if output_path:
        if output_path.suffix.lower() not in FIGURE_SUFFIXES:
            suffixes = ", ".join(FIGURE_SUFFIXES)
            raise UsageError(f"{output_path}: the name of --output must end in {suffixes}")
        prepare_output_path(output_path, overwrite)
    lesson_module = import_module(f"recognize.pipeline.app.lessons.{LESSON_MODULES[lesson_name]}")
    lesson = lesson_module.build_lesson()
    print(lesson)
    if output_path:
        from matplotlib.figure import Figure

        figure = Figure(figsize=FIGURE_SIZE_INCHES, layout="constrained")
        lesson.draw(figure)
        figure.savefig(output_path)
