"""The line detector: a U-Net that marks the middle of each line and the height of its digits.

It follows digits from MIN_SIZE to MAX_SIZE pixels high, and notices smaller ones. So a page is
seen whole, then closer wherever small writing was noticed, then smaller for large writing.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from recognize.models.mlp import sigmoid
from recognize.models.onnx import OnnxNetwork
from recognize.pipeline.localize.centerlines import Centerline, fit_centerline, merge_centerlines
from recognize.pipeline.localize.contrast import ImagePyramid, normalize_contrast
from recognize.pipeline.localize.settings import LocalizerSettings
from recognize.pipeline.values import Floats

CELL_SIZE = 2  # the network answers once per square of this many pixels
REFERENCE_SIZE = 16  # pixels; it gives a digit's height as the logarithm of its ratio to this
MIN_SIZE, MAX_SIZE = 7.5, 64  # pixels; the digit heights that it was trained to follow
STRIDE = 32  # its input's sides are multiples of this

_SCALE_STEP = 2  # ratio between successive views
_MIN_SCALE_STEP = 1.25  # a view that would be less than this much closer is not taken
_SIZE_MARGIN = 1.5  # within this ratio of MIN_SIZE or MAX_SIZE, another view sees a line better
_TILE_SIZE, _TILE_OVERLAP = 1280, 96  # pixels of a view
_BUSY_QUANTILE = 0.998  # of a tile's logits of small writing; measures how textured it is


@dataclass(frozen=True, eq=False)
class DetectorMaps:
    """The network's outputs on one tile, each (rows, columns) of cells."""

    horizontal: Floats  # logit of lying on the middle of a line that runs across the page
    vertical: Floats  # the same for a line that runs up or down
    small: Floats  # logit of writing that is too small to follow
    log_size: Floats
    slope: Floats  # the tangent of the clockwise angle from horizontal, or from vertical
    inverted: Floats  # logit of light on dark


@dataclass(frozen=True, eq=False)
class _Tile:
    maps: DetectorMaps
    origin: np.ndarray  # the page coordinates of its top left corner
    cell_size: np.ndarray  # a cell's width and height, in page pixels
    scale: float  # view pixels per page pixel


@dataclass(frozen=True)
class LineDetector:
    network: OnnxNetwork
    settings: LocalizerSettings

    def detect_lines(
        self, pyramid: ImagePyramid, box_height: float | None = None
    ) -> list[Centerline]:
        """Return the centerlines of a page, in its pixels.

        Writing in a box of a known `box_height` is about that large, and needs fewer views.
        """
        height, width = pyramid.get_level(1)[0].shape[:2]
        bounds = np.array([0, 0, width, height])
        scale = (self.settings.first_view_pixels / (height * width)) ** 0.5
        max_digit_height = float(min(height, width))
        if box_height:
            scale = min(scale, self.settings.field_view_height / box_height)
            max_digit_height = box_height / 2
        scale = float(np.clip(scale, self.settings.min_first_scale, 1))

        centerlines = list(self._detect_with_zoom(pyramid, bounds, scale))
        while max_digit_height * scale > MAX_SIZE / _SIZE_MARGIN:
            scale /= _SCALE_STEP
            for tile in self._predict_tiles(pyramid, bounds, scale):
                # Smaller writing was seen better in the previous view.
                centerlines += self._trace_lines(tile, min_size=self.settings.min_digit_height)
        return merge_centerlines(centerlines, self.settings)

    def _detect_with_zoom(
        self, pyramid: ImagePyramid, bounds: np.ndarray, scale: float
    ) -> Iterator[Centerline]:
        """Zoom in by steps, because most apparent small writing is the grain of the paper."""
        closer_scale = min(_SCALE_STEP * scale, 1)
        for tile in self._predict_tiles(pyramid, bounds, scale):
            yield from self._trace_lines(tile, min_size=0)
            if closer_scale > _MIN_SCALE_STEP * scale:
                for region in self._find_small_writing(tile):
                    yield from self._detect_with_zoom(pyramid, region, closer_scale)

    def _predict_tiles(
        self, pyramid: ImagePyramid, bounds: np.ndarray, scale: float
    ) -> Iterator[_Tile]:
        """Yield overlapping tiles that cover (left, top, right, bottom), except blank ones."""
        level, level_scale = pyramid.get_level(scale)
        left, top, right, bottom = (bounds * level_scale).clip(0).astype(int).tolist()
        step = int(_TILE_SIZE * level_scale / scale)
        overlap = int(_TILE_OVERLAP * level_scale / scale)
        tile_tops = range(top, max(bottom - overlap, top + 1), step)
        tile_lefts = range(left, max(right - overlap, left + 1), step)
        for y, x in product(tile_tops, tile_lefts):
            crop = level[y : min(y + step + overlap, bottom), x : min(x + step + overlap, right)]
            if not crop.size or np.ptp(crop) == 0:
                continue
            crop_size = crop.shape[1::-1]
            size = [max(round(side * scale / level_scale), CELL_SIZE) for side in crop_size]
            maps = self._predict_maps(np.asarray(cv2.resize(crop, size), np.uint8))
            cell_size = CELL_SIZE * np.divide(crop_size, size) / level_scale
            yield _Tile(maps, np.array([x, y]) / level_scale, cell_size, scale)

    def _predict_maps(self, view: np.ndarray) -> DetectorMaps:
        height, width = view.shape[:2]
        padding = 0, -height % STRIDE, 0, -width % STRIDE
        image = cv2.copyMakeBorder(normalize_contrast(view), *padding, cv2.BORDER_CONSTANT)
        planes = _shuffle_pixels(self.network(image)["blocks"])
        return DetectorMaps(*planes[:, : height // CELL_SIZE, : width // CELL_SIZE])

    def _trace_lines(self, tile: _Tile, min_size: float) -> Iterator[Centerline]:
        """Yield a centerline for each ridge in the tile's maps with digits over `min_size`."""
        maps, settings = tile.maps, self.settings
        # For vertical lines the axes are swapped, so that they can be fitted from left to right.
        for logits, axis_order in (maps.horizontal, 1), (maps.vertical, -1):
            if sigmoid(logits.max()) < settings.min_cell_probability:
                continue
            probabilities = sigmoid(logits)
            peaks = cv2.dilate(probabilities, np.ones((5, 1)[::axis_order], np.uint8))
            is_ridge = probabilities > settings.min_ridge_ratio * peaks
            cells, starts = _group_cells(is_ridge & (probabilities > settings.min_cell_probability))

            weights = probabilities[cells]
            sizes = REFERENCE_SIZE * np.exp(maps.log_size[cells].clip(-2, 2))
            total_weights = np.add.reduceat(weights, starts)
            slope, inverted, size, score = (
                np.add.reduceat(weights * values, starts) / total_weights
                for values in (maps.slope[cells], maps.inverted[cells], sizes, weights)
            )
            score *= (np.minimum(size / MIN_SIZE, MAX_SIZE / size) / _SIZE_MARGIN).clip(max=1)
            area = total_weights * CELL_SIZE**2 / size**2  # in squared digit heights
            is_speck = (size < MIN_SIZE * tile.scale) & (area < 1)
            min_score = np.where(is_speck, settings.min_speck_score, settings.min_line_score)
            is_line = (area > settings.min_line_area) & (score > min_score) & (size > min_size)

            cell_centers = (np.array(cells[::-1]).T + 0.5) * tile.cell_size + tile.origin
            along, across = cell_centers.T[::axis_order]
            stops = np.append(starts[1:], len(weights))
            for index in np.flatnonzero(is_line):
                own = slice(starts[index], stops[index])
                fitted = fit_centerline(
                    xs=along[own],
                    ys=across[own],
                    sizes=sizes[own] / tile.scale,
                    weights=weights[own],
                    slope=slope[index] * axis_order,
                )
                points = fitted.points[:, ::axis_order]
                yield Centerline(points, fitted.sizes, inverted[index] > 0, float(score[index]))

    def _find_small_writing(self, tile: _Tile) -> Iterator[np.ndarray]:
        """Yield the page bounds, (left, top, right, bottom), of each patch of small writing."""
        maps, settings = tile.maps, self.settings
        min_logit = 0.0
        if tile.scale < _SCALE_STEP * settings.min_first_scale:
            texture = np.quantile(maps.small[::2, ::3], _BUSY_QUANTILE)
            min_logit = float(np.clip(texture, *settings.small_writing_logits))
        is_small = maps.log_size < np.log(settings.min_digit_height / REFERENCE_SIZE)
        is_noticed = (maps.small > min_logit) | ((maps.horizontal > min_logit) & is_small)
        if not is_noticed.any():
            return
        radius = STRIDE // CELL_SIZE
        kernel = np.ones((radius + 1, 2 * radius + 1), np.uint8)
        patches = cv2.dilate(is_noticed.view(np.uint8), kernel)
        for outline in cv2.findContours(patches, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            x, y, width, height = cv2.boundingRect(outline)
            corners = np.array([[x, y], [x + width, y + height]])
            yield (corners * tile.cell_size + tile.origin).ravel()


def _shuffle_pixels(blocks: Floats) -> Floats:
    """Rearrange (rows, columns, maps x 2 x 2) as (maps, 2 x rows, 2 x columns)."""
    row_count, column_count, _ = blocks.shape
    # Viewed as int64, two adjacent float32 cells are copied in one step.
    cell_pairs = blocks.view(np.int64).reshape(row_count, column_count, -1, 2)
    planes = cell_pairs.transpose(2, 0, 3, 1).copy().view(np.float32)
    return planes.reshape(-1, 2 * row_count, 2 * column_count)


def _group_cells(mask: np.ndarray) -> tuple[tuple[np.ndarray, np.ndarray], np.ndarray]:
    """Return the mask's (rows, columns), sorted by connected component, and where each starts."""
    indices = np.flatnonzero(mask)
    labels = cv2.connectedComponents(mask.view(np.uint8))[1].ravel()[indices]
    order = np.argsort(labels, kind="stable")
    starts = np.flatnonzero(np.diff(labels[order], prepend=0))
    return np.divmod(indices[order], mask.shape[1]), starts
