"""Convert each stage's output to artifacts: images, arrays and JSON objects to save as files.

The generators yield (file name without suffix, artifact) pairs.
"""

import json
import re
from collections.abc import Iterator
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from recognize.pipeline.output.drawing.annotation import draw_annotated_page
from recognize.pipeline.output.drawing.features import get_feature_slices
from recognize.pipeline.output.drawing.lines import (
    compute_strip_outline,
    draw_ink_layer,
    draw_strip_montage,
)
from recognize.pipeline.output.drawing.overview import draw_trace_overview
from recognize.pipeline.output.drawing.primitives import encode_image, quantize_to_uint8
from recognize.pipeline.output.records import to_record
from recognize.pipeline.results import PageResult
from recognize.pipeline.trace import Trace
from recognize.pipeline.values import Candidates, Features, Floats, Line, Page, Reading, Scores

Artifact = Image.Image | NDArray[Any] | dict[str, Any]
NamedArtifacts = Iterator[tuple[str, Artifact]]

# Matches the file name of every artifact.
ARTIFACT_NAME_PATTERN = re.compile(
    r"(field\d+-)?(stages|[1-5]-(load|localize|extract|classify|decode)-[a-z0-9-]+)\.(png|npy|json)"
)
_GLYPHS_PER_ROW = 50
_GLYPH_BORDER_LEVEL = 200  # grey level of the one-pixel border around each glyph


def save_artifact(path: Path, artifact: Artifact) -> None:
    """Write `artifact` to `path`, with the suffix for its type: .png, .npy or .json."""
    if isinstance(artifact, Image.Image):
        path.with_suffix(".png").write_bytes(encode_image(artifact))
    elif isinstance(artifact, np.ndarray):
        np.save(path.with_suffix(".npy"), artifact, allow_pickle=False)
    else:
        text = json.dumps(artifact, default=lambda array: array.tolist())
        path.with_suffix(".json").write_text(text + "\n", "utf-8")


def remove_stale_artifacts(directory: Path) -> None:
    """Delete an earlier report's artifacts, which could be mistaken for this run's output."""
    for path in directory.iterdir():
        if ARTIFACT_NAME_PATTERN.fullmatch(path.name):
            path.unlink()


def generate_page_artifacts(page: Page, result: PageResult | None) -> NamedArtifacts:
    """Yield the page image and, given a `result`, the annotated page and the result's record."""
    yield "1-load-page", Image.fromarray(page.image)
    if result:
        yield "5-decode-numbers", draw_annotated_page(page, result)
        yield "5-decode-result", to_record(result)


def generate_stage_artifacts(trace: Trace, result: PageResult | None) -> NamedArtifacts:
    """Yield the artifacts of each stage that ran. `result` is ignored unless decode ran."""
    yield "stages", draw_trace_overview(trace)
    yield from generate_page_artifacts(trace.page, result if trace.reading else None)
    if trace.candidates is not None:
        yield from _generate_localize_artifacts(trace.page, trace.candidates)
    if trace.features:
        yield from _generate_extract_artifacts(trace.features)
    if trace.scores:
        yield from _generate_classify_artifacts(trace.scores)
    if trace.reading:
        yield from _generate_decode_artifacts(trace.reading)


def _generate_localize_artifacts(page: Page, candidates: Candidates) -> NamedArtifacts:
    lines = candidates.lines
    if any(line.strip for line in lines):
        ink_layer = draw_ink_layer(lines, page.pixels.shape, zoom=1)
        # Flatten onto white: image viewers show transparency as black or as a checkerboard.
        yield "2-localize-ink", ink_layer.convert("RGB")
        yield "2-localize-strips", draw_strip_montage(lines, range(len(lines)))
    yield "2-localize-lines", {"lines": [_serialize_line(line) for line in lines]}
    yield "2-localize-glyphs", candidates.glyphs
    yield "2-localize-boxes", candidates.boxes
    yield "2-localize-line", candidates.line
    yield "2-localize-spans", candidates.spans
    if candidates.glyphs.size:
        yield "2-localize-glyphs", _draw_glyph_montage(candidates.glyphs)


def _generate_extract_artifacts(features: Features) -> NamedArtifacts:
    slices = get_feature_slices(features)
    column_ranges = {name: [columns.start, columns.stop] for name, columns in slices.items()}
    yield "3-extract-features", features.matrix
    yield "3-extract-columns", column_ranges


def _generate_classify_artifacts(scores: Scores) -> NamedArtifacts:
    yield "4-classify-probabilities", scores.probabilities
    yield "4-classify-classes", {"classes": scores.classes}
    if scores.glyph_probabilities is not None:
        yield "4-classify-glyph-probabilities", np.asarray(scores.glyph_probabilities)
    if scores.outputs is not None:
        yield "4-classify-outputs", np.asarray(scores.outputs)


def _generate_decode_artifacts(reading: Reading) -> NamedArtifacts:
    candidate_indices = [[digit.candidate for digit in number.digits] for number in reading.numbers]
    discarded = [vars(discarded_reading) for discarded_reading in reading.discarded]
    yield "5-decode-choices", {"candidates": candidate_indices, "discarded": discarded}


def _serialize_line(line: Line) -> dict[str, Any]:
    hints = vars(line.hints) if line.hints else None
    strip = None
    if line.strip:
        strip = {
            "text": line.strip.text,
            "outline": compute_strip_outline(line.strip),
            "middles": line.strip.middles,
        }
    return {"boxes": line.boxes, "hints": hints, "strip": strip}


def _draw_glyph_montage(glyphs: Floats) -> Image.Image:
    """Tile the (count, height, width) glyphs in row-major order, dark on light."""
    glyph_count, glyph_height, glyph_width = glyphs.shape
    column_count = min(glyph_count, _GLYPHS_PER_ROW)
    row_count = ceil(glyph_count / column_count)
    tile_shape = (glyph_height + 2, glyph_width + 2)
    tiles = np.full((row_count * column_count, *tile_shape), _GLYPH_BORDER_LEVEL, np.uint8)
    tiles[:glyph_count, 1:-1, 1:-1] = 255 - quantize_to_uint8(glyphs)
    grid = tiles.reshape(row_count, column_count, *tile_shape).swapaxes(1, 2)
    return Image.fromarray(grid.reshape(row_count * tile_shape[0], -1))
