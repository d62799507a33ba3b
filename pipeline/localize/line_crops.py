"""Crop a line along its centerline, as a level image of the height that the recognizer reads."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from recognize.pipeline.localize.centerlines import Centerline
from recognize.pipeline.localize.contrast import ContrastImage, ImagePyramid, normalize_contrast
from recognize.pipeline.values import CROP_DIGIT_HEIGHT, Floats, ImageArray

CROP_HEIGHT = 32  # pixels, of which a digit fills CROP_DIGIT_HEIGHT
CROP_MARGIN = 12  # columns before and after the centerline
GAP_WIDTH = 8  # columns between crops that are recognized together
GAP_LEVEL = -128  # the value of those columns, a colour that no page has

_WIDTH_MULTIPLE = 4  # the recognizer's horizontal stride
_MAX_REMAP_WIDTH = 4096  # OpenCV resamples only images of less than 32,768 pixels a side
# Row r of a crop lies at 1 * center + (r - middle row) * step.
_ROW_COEFFICIENTS = np.array(
    [(1, row - (CROP_HEIGHT - 1) / 2) for row in range(CROP_HEIGHT)], np.float32
)


@dataclass(frozen=True, eq=False)
class LineCrop:
    centerline: Centerline
    grid: Floats  # (CROP_HEIGHT, columns, 2): the page coordinates of each pixel's centre
    image: ContrastImage
    depth: float  # the fraction of light that the strokes absorb, which `image` no longer shows


def crop_line(pyramid: ImagePyramid, centerline: Centerline) -> LineCrop:
    """Resample the page along `centerline`, with digits CROP_DIGIT_HEIGHT pixels high."""
    grid = build_sampling_grid(centerline)
    level, scale = pyramid.get_level(CROP_DIGIT_HEIGHT / centerline.size)
    pixels = sample_image(level, grid * scale, centerline.paper)
    image = normalize_contrast(pixels, centerline.inverted)
    return LineCrop(centerline, grid, image, _measure_stroke_depth(pixels))


def build_sampling_grid(centerline: Centerline) -> Floats:
    """Return (CROP_HEIGHT, columns, 2): the page coordinates of each pixel of the crop."""
    points, sizes = centerline.points, centerline.sizes
    step_lengths = np.hypot(*(points[1:] - points[:-1]).T) * CROP_DIGIT_HEIGHT / sizes[1:]
    point_columns = np.concatenate([[0], np.cumsum(step_lengths)])
    length = point_columns[-1]
    width = -(-int(length + 2 * CROP_MARGIN) // _WIDTH_MULTIPLE) * _WIDTH_MULTIPLE
    columns = np.arange(width) + 0.5 - CROP_MARGIN

    x, y, size = (np.interp(columns, point_columns, values) for values in (*points.T, sizes))
    pixel_size = size / CROP_DIGIT_HEIGHT
    direction_x, direction_y = centerline.direction
    overhang = (columns - columns.clip(0, length)) * pixel_size  # not 0 in the margins
    centers = x + overhang * direction_x, y + overhang * direction_y
    row_steps = -direction_y * pixel_size, direction_x * pixel_size
    centers_and_steps = np.array([centers, row_steps], np.float32).swapaxes(1, 2).reshape(2, -1)
    return np.asarray(_ROW_COEFFICIENTS @ centers_and_steps).reshape(CROP_HEIGHT, -1, 2)


def sample_image(image: ImageArray, grid: Floats, fill: float | None = None) -> ImageArray:
    """Return `image` at the (rows, columns, 2) coordinates of `grid`.

    Pixels outside the image get the level `fill`, or by default the median of those nearby.
    """
    blocks = []
    for start in range(0, grid.shape[1], _MAX_REMAP_WIDTH):
        block_grid = grid[:, start : start + _MAX_REMAP_WIDTH]
        x, y, width, height = cv2.boundingRect(block_grid[[0, -1]].reshape(-1, 2))
        left = min(max(x - 1, 0), image.shape[1] - 1)
        top = min(max(y - 1, 0), len(image) - 1)
        window = image[top : max(y + height, top) + 1, left : max(x + width, left) + 1]
        border = (fill or 0,) * 3
        if fill is None and window.shape[:2] != (height + 2, width + 2):
            samples = window[:: len(window) // 9 + 1, :: window.shape[1] // 30 + 1]
            border = np.median(np.atleast_3d(samples), (0, 1)).tolist()
        window_grid = cv2.subtract(block_grid, np.array([left + 0.5, top + 0.5]))
        blocks.append(cv2.remap(window, window_grid, None, cv2.INTER_LINEAR, borderValue=border))
    return np.concatenate(blocks, 1, dtype=np.uint8)


def concatenate_crops(images: Sequence[ContrastImage]) -> ContrastImage:
    """Join crop images end to end, with a gap before each and one after the last."""
    gap = np.full((CROP_HEIGHT, GAP_WIDTH, 3), GAP_LEVEL, np.int8)
    return np.hstack([part for image in images for part in (gap, image)] + [gap])


def _measure_stroke_depth(pixels: ImageArray) -> float:
    """Return a strong horizontal edge of the crop's middle rows, over their brightest level."""
    middle = pixels[CROP_HEIGHT // 3 : -CROP_HEIGHT // 3, CROP_MARGIN // 2 : -CROP_MARGIN // 2]
    edges = np.sort(cv2.absdiff(middle[:, 3:], middle[:, :-3]), axis=None, kind="stable")
    strong_edge = float(edges[-len(edges) // 30])
    return (strong_edge + 1) / (float(middle.max()) + 1)
