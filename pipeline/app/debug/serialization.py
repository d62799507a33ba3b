"""Serialize a trace to JSON for the scripts of the debug page and of `recognize serve`.

Images become data URLs. Large arrays are compressed and base64-encoded; `unpackArray` in
assets/run.js decodes them.
"""

import zlib
from base64 import b64encode
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from recognize.features import cavities, gradients, profiles, sets
from recognize.features.arrays import INK_THRESHOLD, Floats
from recognize.pipeline import classes
from recognize.pipeline.output.drawing import palette
from recognize.pipeline.output.drawing.features import compute_cavity_labels, get_feature_slices
from recognize.pipeline.output.drawing.lines import (
    compute_strip_outline,
    draw_ink_layer,
    draw_strip,
)
from recognize.pipeline.output.drawing.primitives import encode_data_url, quantize_to_uint8
from recognize.pipeline.results import Number
from recognize.pipeline.trace import Trace
from recognize.pipeline.values import (
    Candidates,
    Features,
    ImageArray,
    Line,
    LineHints,
    Page,
    Reading,
    Scores,
    Strip,
)

JsonObject = dict[str, Any]

# The viewer is the zoomable canvas. The inspector adds the cards that explain a selected point.
_ASSET_DIRECTORY = files("recognize.pipeline.app.debug") / "assets"
_VIEWER_FILES = ("viewer.css", "geometry.js", "viewer.js")
_INSPECTOR_FILES = (
    "inspector.css",
    "run.js",
    "layers.js",
    "candidate.js",
    "line.js",
    "inspector.js",
)
VIEWER_ASSETS = tuple(_ASSET_DIRECTORY / name for name in _VIEWER_FILES)
INSPECTOR_ASSETS = VIEWER_ASSETS + tuple(_ASSET_DIRECTORY / name for name in _INSPECTOR_FILES)

# The constants that those scripts need, whatever the trace.
LEGEND_DATA = {
    "colours": {
        "confident": palette.CONFIDENT,
        "needsReview": palette.NEEDS_REVIEW,
        "discarded": palette.DISCARDED,
        "ink": palette.INK,
        "line": palette.LINE,
        "field": palette.FIELD,
        "selected": palette.SELECTED,
    },
    "cavityColours": {name: palette.CAVITY_COLOURS[name] for name in cavities.CAVITY_TYPES},
    "profileColours": {name: palette.PROFILE_COLOURS[name] for name in profiles.PROFILE_SIDES},
    "gradientDirections": gradients.GRADIENT_DIRECTIONS,
    "numberRegex": classes.NUMBER_REGEX,
    "stageDescriptions": {
        "load": "Turns the file into pixels.",
        "localize": "Detects and reads lines; cuts out glyphs.",
        "extract": "Measures each glyph.",
        "classify": "Combines the MLP with the line recognizer.",
        "decode": "Joins digits into numbers.",
    },
    "classDescriptions": {
        classes.CURRENCY: "a sign such as $",
        classes.SYMBOL: "another sign, such as + or %",
        classes.LETTER: "any letter",
        classes.CLUTTER: "ink that is not writing",
        classes.BAD_SEGMENTATION: "part of a character, or more than one",
    },
}
_MAX_LOSSLESS_SIZE = 500_000  # array elements; a larger image is embedded as JPEG
_MAX_INK_LAYER_SIDE = 2400  # pixels
_MIN_HINT_PROBABILITY = 0.001  # less probable classes are omitted from a segment's hints
_DISPLAY_BIT_MASK = np.uint8(0b1111_1100)  # the two low bits are invisible and compress badly


def serialize_trace(trace: Trace) -> JsonObject:
    """Return the output of each stage of `trace`. A stage that did not run has no key."""
    data: JsonObject = {
        "page": serialize_image(trace.page.image),
        "rotationDegrees": 90 * trace.quarter_turns,
        "seconds": dict(trace.seconds),
    }
    if trace.candidates is not None:
        data["candidates"] = _serialize_candidates(trace.page, trace.candidates)
        if trace.features:
            data["features"] = _serialize_features(trace.features, trace.candidates.glyphs)
    if trace.scores:
        data["scores"] = _serialize_scores(trace.scores)
    if trace.reading:
        data["reading"] = _serialize_reading(trace.reading)
    return data


def serialize_image(pixels: ImageArray) -> JsonObject:
    """Return the data URL and the size in pixels of a grey or colour image."""
    image_format = "jpeg" if pixels.size > _MAX_LOSSLESS_SIZE else "png"
    url = encode_data_url(Image.fromarray(pixels), image_format)
    height, width = pixels.shape[:2]
    return {"url": url, "width": width, "height": height}


def _serialize_candidates(page: Page, candidates: Candidates) -> JsonObject:
    ink = None
    if any(line.strip for line in candidates.lines):
        zoom = min(_MAX_INK_LAYER_SIDE / max(page.pixels.shape), 1)
        ink_layer = draw_ink_layer(candidates.lines, page.pixels.shape, zoom)
        ink = {"url": encode_data_url(ink_layer)}
    return {
        "boxes": candidates.boxes.tolist(),
        "lineIndices": candidates.line.tolist(),
        "spans": candidates.spans.tolist(),
        "glyphs": _pack_grey_levels(candidates.glyphs),
        "lines": [_serialize_line(line) for line in candidates.lines],
        "ink": ink,
        "tiltDegrees": float(np.degrees(candidates.tilt)),
    }


def _serialize_line(line: Line) -> JsonObject:
    return {
        "boxes": line.boxes.tolist(),
        "hints": _serialize_hints(line.hints) if line.hints else None,
        "strip": _serialize_strip(line.strip) if line.strip else None,
    }


def _serialize_hints(hints: LineHints) -> JsonObject:
    names = "space", "raised", "struck", "size", "found", "upright"
    data = {name: _round_for_json(getattr(hints, name)) for name in names}
    data["classes"] = [_rank_classes(probabilities) for probabilities in hints.classes]
    return data


def _rank_classes(probabilities: Floats) -> list[tuple[str, float]]:
    """Return one segment's (class name, probability) pairs, in descending order of probability."""
    return [
        (classes.CLASSES[index], _round_for_json(probabilities[index]))
        for index in np.argsort(-probabilities)
        if probabilities[index] >= _MIN_HINT_PROBABILITY
    ]


def _serialize_strip(strip: Strip) -> JsonObject:
    return {
        "url": encode_data_url(draw_strip(strip), "jpeg"),
        "size": strip.image.shape[::-1],
        "outline": _round_for_json(compute_strip_outline(strip), decimals=1),
        "segmentColumns": _round_for_json(strip.middles, decimals=1),
        "text": strip.text,
        "segmentCharacters": list(strip.spelling),
    }


def _serialize_features(features: Features, glyphs: Floats) -> JsonObject:
    if not len(glyphs):
        return {"sets": []}
    slices = get_feature_slices(features)
    feature_sets = [
        _serialize_feature_set(name, features.matrix[:, columns])
        for name, columns in slices.items()
    ]
    data: JsonObject = {"sets": feature_sets}
    # The trace holds no cavity maps or profile depths, so they are recomputed from its glyphs.
    if sets.CAVITIES in slices:
        data["cavities"] = _pack_array(compute_cavity_labels(glyphs))
    if sets.PROFILES in slices:
        depths_by_side = profiles.measure_ink_depths(glyphs > INK_THRESHOLD)
        data["profiles"] = _pack_array(np.stack(depths_by_side, axis=1))
    if sets.GRADIENTS in slices:
        data["gradientSetIndex"] = list(slices).index(sets.GRADIENTS)
    return data


def _serialize_feature_set(name: str, values: Floats) -> JsonObject:
    """Min-max normalize the (candidates, columns) values of one set for display."""
    values = np.nan_to_num(values, posinf=0, neginf=0)
    minimum = float(values.min(initial=0))
    maximum = float(values.max(initial=0))
    normalized = (values - minimum) / (maximum - minimum or 1)
    return {"name": name, "values": _pack_grey_levels(normalized)}


def _serialize_scores(scores: Scores) -> JsonObject:
    def pack_scores(array: Floats | None) -> JsonObject | None:
        # A custom classifier may omit an optional array, or give it another shape.
        if array is None or np.shape(array) != scores.probabilities.shape:
            return None
        return _pack_array(np.asarray(array, "<f4"))

    return {
        "classes": list(scores.classes),
        "probabilities": pack_scores(scores.probabilities),
        "glyphProbabilities": pack_scores(scores.glyph_probabilities),
        "outputs": pack_scores(scores.outputs),
    }


def _serialize_reading(reading: Reading) -> JsonObject:
    return {
        "numbers": [_serialize_number(number) for number in reading.numbers],
        "discarded": [
            {**vars(discarded), "box": _serialize_box(discarded.box)}
            for discarded in reading.discarded
        ],
    }


def _serialize_number(number: Number) -> JsonObject:
    # A custom decoder may return NumPy scalars, which `json` rejects: cast them.
    digits = [
        {
            "value": int(digit.value),
            "confidence": float(digit.confidence),
            "box": _serialize_box(digit.box),
            "candidate": int(digit.candidate),
        }
        for digit in number.digits
    ]
    return {
        "text": number.text,
        "confidence": float(number.confidence),
        "needsReview": bool(number.needs_review),
        "reviewReason": number.doubt,
        "box": _serialize_box(number.box),
        "cell": f"row {number.cell.row}, column {number.cell.column}" if number.cell else None,
        "digits": digits,
    }


def _serialize_box(box: tuple[int, ...]) -> list[int]:
    return [int(value) for value in box]


def _round_for_json(values: NDArray[Any] | float, decimals: int = 3) -> Any:
    """Return a float or nested lists of floats. NaN, which JSON lacks, becomes 0."""
    finite_values = np.nan_to_num(np.asarray(values, float))
    return finite_values.round(decimals).tolist()


def _pack_grey_levels(values: Floats) -> JsonObject:
    """Pack values from 0 to 1 as bytes, with a precision that suits only display."""
    return _pack_array(quantize_to_uint8(values) & _DISPLAY_BIT_MASK)


def _pack_array(array: NDArray[Any]) -> JsonObject:
    """Pack a uint8 or little-endian float32 array."""
    compressed = zlib.compress(array.tobytes(), level=1)
    return {
        "shape": array.shape,
        "isFloat": array.dtype.kind == "f",
        "base64": b64encode(compressed).decode(),
    }
