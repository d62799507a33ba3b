"""Render the Template page's previews: the reference, its tables' grids, and aligned copies.

A preview is {"url": a JPEG data URL, "width": ..., "height": ...}. The JPEG may be downscaled, but
`width` and `height` are those of the reference as an image viewer shows it: the boxes' coordinates.
"""

from base64 import b64decode
from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image
from starlette.datastructures import QueryParams

from recognize.pipeline.app.debug.field_runs import get_box_corners, project_field_corners
from recognize.pipeline.app.debug.serialization import JsonObject
from recognize.pipeline.app.serve.read_handlers import get_request_pipeline, load_uploaded_page
from recognize.pipeline.app.serve.template_drafts import TemplateDraft, parse_json_body
from recognize.pipeline.documents.forms.cell_edges import count_ruled_cells
from recognize.pipeline.documents.forms.field import validate_box
from recognize.pipeline.documents.forms.image_operations import warp_image
from recognize.pipeline.documents.forms.reader import FieldTrace, Form
from recognize.pipeline.errors import InputError, UsageError
from recognize.pipeline.geometry import Transform, build_scaling, build_translation
from recognize.pipeline.output.drawing.primitives import encode_data_url, scale_page
from recognize.pipeline.output.records import to_record
from recognize.pipeline.values import ImageArray, Page

_MAX_PREVIEW_SIDE = 2400  # pixels
_WHITE = [255.0] * 3  # fills the pixels that lie outside the source image


def handle_reference_preview(body: bytes, query: QueryParams) -> JsonObject:
    """Return the preview of the first page of the file `body`."""
    page, _ = load_uploaded_page(body)
    reference = _downscale_page(page)
    scale, shape = _compute_preview_geometry(reference)
    preview_to_page = np.linalg.inv(reference.to_viewer) @ build_scaling(1 / scale, 1 / scale)
    image = warp_image(reference.image, preview_to_page, shape, _WHITE)
    return _serialize_preview(image, reference)


def handle_cell_counts(body: bytes, query: QueryParams) -> JsonObject:
    """Return the counts of `rows` and `columns` that the reference's rules make in a box.

    `body` is a JSON object with the `box`, and the file `reference` in base64.
    """
    payload = parse_json_body(body)
    box = validate_box(payload.get("box", ()))
    reference, _ = load_uploaded_page(_decode_file(payload, "reference"))
    return {
        "columns": count_ruled_cells(reference, box, axis=0),
        "rows": count_ruled_cells(reference, box, axis=1),
    }


def handle_table_grids(body: bytes, query: QueryParams) -> JsonObject:
    """Return `grids`: the [column edges, row edges] of each table of a draft.

    `body` is a JSON object with the `draft`, and the file `reference` in base64.
    """
    payload = parse_json_body(body)
    draft = TemplateDraft.from_json(payload.get("draft"))
    tables = draft.create_tables()
    page, _ = load_uploaded_page(_decode_file(payload, "reference"))
    reference = page if "reference" in draft.keys else None
    return {
        "grids": [[table.compute_edges(reference, axis) for axis in (0, 1)] for table in tables]
    }


def handle_copy_preview(model: str, body: bytes, query: QueryParams) -> JsonObject:
    """Read a filled copy with a draft, and return its `record` and its aligned `preview`.

    `body` is a JSON object with the `draft`, and the files `reference` and `copy` in base64.
    """
    payload = parse_json_body(body)
    draft = TemplateDraft.from_json(payload.get("draft"))
    reference, _ = load_uploaded_page(_decode_file(payload, "reference"))
    page, _ = load_uploaded_page(_decode_file(payload, "copy"))
    template = draft.to_template(reference if "reference" in draft.keys else None)
    form = Form(template, get_request_pipeline(model, QueryParams()))
    result = form.read_page(page)
    if result.error:
        raise InputError(page.file, result.error)
    field_traces = form.traces(page, "load")
    image = _warp_to_reference(_downscale_page(page), field_traces, reference)
    return {"record": to_record(result), "preview": _serialize_preview(image, reference)}


def _warp_to_reference(
    page: Page, field_traces: Sequence[FieldTrace], reference: Page
) -> ImageArray:
    """Warp `page` onto the preview of `reference`.

    One homography warps the whole page. Each box is then overwritten using its own homography, so
    that it shows exactly the region that was read, even if the paper was curved.
    """
    scale, shape = _compute_preview_geometry(reference)
    preview_corners = [scale * get_box_corners(trace.field.box) for trace in field_traces]
    page_corners = [project_field_corners(trace, page) for trace in field_traces]
    preview_to_page = _fit_homography(np.vstack(preview_corners), np.vstack(page_corners))
    image = warp_image(page.image, preview_to_page, shape, _WHITE)

    for corners_in_preview, corners_in_page in zip(preview_corners, page_corners, strict=True):
        (left, top), _, (right, bottom), _ = corners_in_preview.astype(int).tolist()
        region = image[top:bottom, left:right]
        if region.size:
            field_to_page = _fit_homography(corners_in_preview, corners_in_page)
            region_to_page = field_to_page @ build_translation(left, top)
            region_shape = region.shape[0], region.shape[1]
            region[:] = warp_image(page.image, region_to_page, region_shape, _WHITE)
    return image


def _downscale_page(page: Page) -> Page:
    """Shrink `page` before a warp, which does not antialias and would drop thin lines."""
    scale = min(_MAX_PREVIEW_SIDE / max(page.pixels.shape), 1)
    return scale_page(page, scale)


def _fit_homography(source_points: np.ndarray, target_points: np.ndarray) -> Transform:
    """Return the least-squares (3, 3) homography between two (n, 2) arrays of (x, y)."""
    homography, _ = cv2.findHomography(source_points, target_points)
    return np.asarray(homography, float)


def _compute_preview_geometry(reference: Page) -> tuple[float, tuple[int, int]]:
    """Return the scale from `reference` to its preview, and the preview's (rows, columns)."""
    scale = min(_MAX_PREVIEW_SIDE / max(reference.width, reference.height), 1)
    row_count = max(round(scale * reference.height), 1)
    column_count = max(round(scale * reference.width), 1)
    return scale, (row_count, column_count)


def _serialize_preview(image: ImageArray, reference: Page) -> JsonObject:
    url = encode_data_url(Image.fromarray(image), "jpeg")
    return {"url": url, "width": reference.width, "height": reference.height}


def _decode_file(payload: JsonObject, key: str) -> bytes:
    try:
        return b64decode(payload[key], validate=True)
    except (KeyError, TypeError, ValueError):
        raise UsageError(f"{key} must be the content of a file, in base64") from None
