"""The line detector's targets: lines drawn as masks on a page, then turned into its maps."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cache

import cv2
import numpy as np
from scipy.ndimage import uniform_filter1d

from recognize.pipeline.localize.contrast import ContrastImage, normalize_contrast
from recognize.pipeline.localize.line_detector import (
    CELL_SIZE,
    MAX_SIZE,
    MIN_SIZE,
    REFERENCE_SIZE,
    DetectorMaps,
)
from recognize.pipeline.training.data.scanned import ScannedPage, estimate_center_and_height
from recognize.pipeline.training.synth.sheet import MAX_TOKEN_GAP
from recognize.pipeline.values import GreyImage, ImageArray

MAP_NAMES = [field.name for field in fields(DetectorMaps)]

_RIDGE_SIGMA = 0.2  # digit heights
_BAND_RADIUS = 0.55  # digit heights from a line's middle within which its size is a target


@dataclass(frozen=True, eq=False)
class Patch:
    image: ContrastImage
    targets: np.ndarray  # (MAP_NAMES, rows, columns) of cells; NaN where unknown


@dataclass(frozen=True, eq=False)
class MaskedPage:
    image: ImageArray
    masks: np.ndarray  # the planes of `draw_line_masks`, and a fourth: 255 where they are known
    size: float  # the median digit height, in pixels


def draw_line_masks(paths: list[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    """Return three uint8 planes: a ridge along each path, its band of writing, and its size.

    A path is (points, 3): x, y and the digit height there, from left to right.
    """
    masks = np.zeros((3, *shape), np.uint8)
    for path in paths:
        margin = path[:, 2].max() * np.array([0.2, 1])
        left, top = np.maximum(path[:, :2].min(0) - margin, 0).astype(int)
        right, bottom = np.maximum(path[:, :2].max(0) + margin, 0).astype(int)
        ridge, band, sizes = masks[:, top:bottom, left:right]
        xs = np.arange(ridge.shape[1]) + left + 0.5
        ys = np.arange(len(ridge))[:, None] + top + 0.5
        path_ys, path_sizes = (np.interp(xs, path[:, 0], values) for values in path.T[1:])
        distances = (np.abs(ys - path_ys) / path_sizes).astype(np.float32)
        heights = 255 * np.exp(-0.5 * (distances / _RIDGE_SIGMA) ** 2)
        np.maximum(ridge, heights.astype(np.uint8), out=ridge)
        is_in_band = distances < _BAND_RADIUS
        band[is_in_band] = 255
        np.copyto(sizes, np.rint(path_sizes.clip(1, 255)).astype(np.uint8), where=is_in_band)
    return np.asarray(cv2.merge(list(masks)), np.uint8)


def build_patch(
    image: ImageArray, masks: np.ndarray, inverted: GreyImage, zoom: float, angle: float
) -> Patch:
    """Return a view with its targets. It shows its page at `zoom`, turned by `angle` radians."""
    row_count, column_count = (side // CELL_SIZE for side in masks.shape[:2])
    whole_cells = np.s_[: row_count * CELL_SIZE, : column_count * CELL_SIZE]
    cells = cv2.resize(masks[whole_cells].astype(np.float32), (column_count, row_count))
    ridge, band, size = cv2.split(cells)
    is_written = band > 60
    size = np.maximum(size * 255 / np.maximum(band, 1) * zoom, 1)

    # Near the ends of its range of sizes, the network may see a line or not.
    is_visible = is_written & (size > 0.45 * MIN_SIZE) & (size < 1.5 * MAX_SIZE)
    line = np.where(is_visible, ridge / 255, 0)
    line[is_visible & ((size < 0.7 * MIN_SIZE) | (size > 1.1 * MAX_SIZE))] = np.nan
    quarter_turns = round(angle / (np.pi / 2))
    known = np.where(is_written & (size < 1.1 * MAX_SIZE), 1, np.nan)
    maps = {
        "horizontal": line * (quarter_turns % 2 == 0),
        "vertical": line * (quarter_turns % 2 == 1),
        "small": is_written * np.clip((MIN_SIZE - size) / 2 + 0.5, 0, 1),
        "log_size": known * np.log(size / REFERENCE_SIZE),
        "slope": known * np.tan(angle - quarter_turns * np.pi / 2),
        "inverted": known * (inverted[whole_cells][::CELL_SIZE, ::CELL_SIZE] > 127),
    }
    targets = np.array([maps[name] for name in MAP_NAMES])
    return Patch(normalize_contrast(image)[whole_cells], targets)


@cache
def load_masked_page(page: ScannedPage) -> MaskedPage:
    """Return a real page with masks estimated from its polygons and baselines."""
    image = page.load_image()
    grey = np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), np.uint8)
    paths: list[np.ndarray] = []
    is_known = np.zeros_like(grey)
    for polygon, baseline, text in zip(page.polygons, page.baselines, page.texts, strict=True):
        if baseline[-1, 0] - baseline[0, 0] > max(np.ptp(baseline[:, 1]) / 2, 2):
            paths += _estimate_paths(grey, polygon, baseline, text)
            cv2.fillPoly(is_known, [polygon], (255,))
    # Outside the polygons there may be writing, but not where the paper bears no mark at all.
    kernel = np.ones((9, 9), np.uint8)
    darkness = cv2.morphologyEx(cv2.blur(grey, (2, 2)), cv2.MORPH_BLACKHAT, kernel)
    is_marked = darkness > 0.35 * np.percentile(darkness[is_known > 0], 98)
    is_known[cv2.dilate(is_marked.view(np.uint8), np.ones((21, 31), np.uint8)) == 0] = 255
    known_plane = cv2.dilate(is_known, np.ones((9, 5), np.uint8))
    masks = np.dstack([draw_line_masks(paths, grey.shape), known_plane])
    return MaskedPage(image, masks, float(np.median(np.vstack(paths)[:, 2])))


def _estimate_paths(
    grey: GreyImage, polygon: np.ndarray, baseline: np.ndarray, text: str
) -> Iterator[np.ndarray]:
    """Yield a path for each run of writing along one labelled line."""
    xs = np.arange(baseline[0, 0], baseline[-1, 0], dtype=np.float32)
    height = int(np.clip(cv2.contourArea(polygon) / max(np.ptp(polygon[:, 0]), 1), 10, 70))
    # Baselines that were taken from word boxes jump at every descender.
    ys = uniform_filter1d(np.interp(xs, *baseline.T), 4 * height).astype(np.float32)
    rows = np.arange(-height, height // 3, dtype=np.float32)[:, None]
    grid = np.dstack(np.broadcast_arrays(xs, ys + rows))
    levelled = np.asarray(cv2.remap(grey, grid, None, cv2.INTER_LINEAR), np.uint8)
    polygon_mask = cv2.fillPoly(np.zeros_like(grey), [polygon], (255,))
    is_outside = cv2.remap(polygon_mask, grid, None, cv2.INTER_NEAREST) == 0
    levelled[is_outside] = cv2.medianBlur(levelled, 15)[is_outside]  # erases neighbouring lines
    middle, size = estimate_center_and_height(levelled, text)

    core_rows = levelled[max(int(middle - size / 3), 0) : int(middle + size / 3) + 2]
    edges = np.abs(np.diff(core_rows.astype(float), axis=1, prepend=core_rows[:, :1])).max(0)
    inked_columns = np.flatnonzero(edges >= 0.4 * np.percentile(edges, 95))
    path = np.c_[xs, ys + middle - height, np.full(len(xs), size)]
    gap_ends = np.flatnonzero(np.diff(inked_columns) > MAX_TOKEN_GAP * size) + 1
    for run in np.split(inked_columns, gap_ends):
        yield path[run[0] : run[-1] + 1]
