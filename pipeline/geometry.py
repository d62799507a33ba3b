"""Boxes, and the homogeneous transforms that map them between images. Units are pixels."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Box = tuple[int, int, int, int]  # x, y, width, height

# 3 x 3, acting on (x, y, 1), where (0, 0) is the outer corner of the first pixel.
# The last row is (0, 0, 1) unless the transform has perspective.
Transform = NDArray[np.floating]
IDENTITY: Transform = np.eye(3)


def compose_transforms(*transforms: Transform) -> Transform:
    """Return the matrix product of `transforms`, which applies the last one first."""
    result = IDENTITY
    for transform in transforms:
        result = result @ transform
    return result


def build_scaling(x: float, y: float) -> Transform:
    """Return the transform that scales by the factors `x` and `y` about the origin."""
    return np.diag([x, y, 1.0])


def build_translation(x: float, y: float) -> Transform:
    """Return the transform that shifts by `x` to the right and by `y` down."""
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], float)


def build_rotation(radians: float) -> Transform:
    """Return the rotation about the origin: clockwise on screen, where y points down."""
    cos, sin = np.cos(radians), np.sin(radians)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def convert_to_opencv(transform: Transform) -> Transform:
    """Return `transform` for OpenCV, whose origin is the centre of the first pixel."""
    return compose_transforms(build_translation(-0.5, -0.5), transform, build_translation(0.5, 0.5))


def transform_points(points: NDArray[Any], transform: Transform) -> NDArray[np.float64]:
    """Apply `transform` to (..., 2) points of x and y, and return the same shape."""
    homogeneous = points @ transform[:, :2].T + transform[:, 2]
    return np.asarray(homogeneous[..., :2] / homogeneous[..., 2:])


def transform_boxes(boxes: NDArray[Any], transform: Transform) -> NDArray[np.int32]:
    """Apply `transform` to (n, 4) boxes, and return their (n, 4) axis-aligned bounding boxes."""
    unit_square = np.array([[0, 0], [1, 0], [0, 1], [1, 1]])
    origins, sizes = boxes[:, None, :2], boxes[:, None, 2:]
    corners = transform_points(origins + unit_square * sizes, transform)  # (n, 4, 2)
    top_left = np.rint(corners.min(axis=1))
    bottom_right = np.rint(corners.max(axis=1))
    new_sizes = np.maximum(bottom_right - top_left, 1)
    return np.hstack([top_left, new_sizes]).astype(np.int32)


def enclose_boxes(boxes: Iterable[Box]) -> Box:
    """Return the smallest box that contains all `boxes`, of which there must be at least one."""
    edges = ((x, y, x + width, y + height) for x, y, width, height in boxes)
    lefts, tops, rights, bottoms = zip(*edges, strict=True)
    left, top = min(lefts), min(tops)
    return left, top, max(rights) - left, max(bottoms) - top
