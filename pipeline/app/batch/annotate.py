"""--annotate DIRECTORY: save a PNG image of each page of a batch with its numbers drawn on it."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePath

from recognize.pipeline.app.batch.run import Batch
from recognize.pipeline.errors import RecognizeError, UsageError
from recognize.pipeline.load.inputs import STDIN
from recognize.pipeline.output.drawing.annotation import draw_annotated_page
from recognize.pipeline.output.drawing.primitives import encode_image
from recognize.pipeline.results import PageResult
from recognize.pipeline.values import Page

_DEGREES_PER_QUARTER_TURN = 90


@dataclass(frozen=True)
class Annotator:
    """Wraps `read_page`, and saves an annotated image of each page as a side effect.

    The output directory mirrors the tree below the inputs' common ancestor, so that file names
    cannot collide. `common_part_count` is the number of parts in that ancestor's path.
    """

    read_page: Callable[[Page], PageResult]
    output_directory: Path
    common_part_count: int

    def __call__(self, page: Page) -> PageResult:
        result = self.read_page(page)
        upright_page = page.turned(result.turned // _DEGREES_PER_QUARTER_TURN)
        png_bytes = encode_image(draw_annotated_page(upright_page, result))
        path = self._build_image_path(page)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(png_bytes)
        except OSError as error:
            raise RecognizeError(f"cannot write {path}: {str(error.strerror).lower()}") from error
        return result

    def _build_image_path(self, page: Page) -> Path:
        if page.file == STDIN:
            relative_path = PurePath("stdin")
        else:
            relative_path = strip_leading_parts(_make_absolute(page.file), self.common_part_count)
        return self.output_directory / f"{relative_path}.page{page.number}.png"


def enable_annotation(batch: Batch, output_directory: Path, paths: Sequence[str]) -> Batch:
    """Return a copy of `batch` that also saves annotated pages, and create `output_directory`.

    `paths` are the batch's input files and directories.
    """
    input_paths = [_make_absolute(path) for path in paths if path != STDIN]
    _validate_annotation_options(batch, output_directory, input_paths)
    output_directory.mkdir(parents=True, exist_ok=True)

    # Output paths include each input's own name, except that of a single input directory.
    if len(input_paths) == 1 and input_paths[0].is_dir():
        root_directories = input_paths
    else:
        root_directories = [path.parent for path in input_paths]
    annotator = Annotator(
        read_page=batch.job.read_page,
        output_directory=output_directory,
        common_part_count=count_common_parts(root_directories),
    )
    settings = {**batch.job.settings, "annotate": str(output_directory)}
    annotating_job = replace(batch.job, read_page=annotator, settings=settings)
    existing_images = tuple(output_directory.rglob("*.page[0-9]*.png"))
    return replace(batch, job=annotating_job, other_outputs=existing_images)


def count_common_parts(directories: Sequence[PurePath]) -> int:
    """Return the number of leading parts that all paths have in common; 0 across drives."""
    part_count = 0
    for names in zip(*(directory.parts for directory in directories), strict=False):
        if len(set(names)) > 1:
            break
        part_count += 1
    return part_count


def strip_leading_parts(path: PurePath, part_count: int) -> PurePath:
    """Return the absolute `path` as a relative one, without its first `part_count` parts.

    A Windows drive that remains becomes a directory name: `C:/x/1.png` gives `C/x/1.png`.
    """
    drive_name = re.sub(r"\W+", "-", path.drive).strip("-")
    parts = (drive_name, *path.parts[1:])
    return PurePath(*parts[part_count:])


def _validate_annotation_options(
    batch: Batch, output_directory: Path, input_paths: Sequence[Path]
) -> None:
    if batch.scheduler_address:
        raise UsageError(
            "--annotate cannot be combined with --scheduler: workers have their own file systems"
        )
    resolved_directory = output_directory.resolve()
    if any(resolved_directory.is_relative_to(path.resolve()) for path in input_paths):
        raise UsageError(
            f"--annotate {output_directory} is in an input directory: "
            "the next run would read its images as inputs"
        )
    has_files = output_directory.exists() and any(output_directory.iterdir())
    if has_files and not (batch.overwrite or batch.resume):
        raise UsageError(
            f"{output_directory} is not empty: add --overwrite to replace the images in it"
        )


def _make_absolute(path: str) -> Path:
    """Return `path` absolute and without `..`. Unlike `Path.resolve`, keep symbolic links."""
    return Path(os.path.abspath(path))
