"""Remove ruling, frames and specks from the ink of a single digit.

Each public function takes and returns a (rows, columns) uint8 image with the background at 0.
"""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from recognize.pipeline.localize.single_settings import SingleDigitSettings
from recognize.pipeline.values import GreyImage

_EDGE_KERNEL = np.ones((5, 5), np.uint8)  # covers the anti-aliased edges of a binarized stroke


@dataclass(frozen=True, eq=False)
class _Components:
    """The n connected components of an ink image."""

    labels: NDArray[Any]  # (rows, columns): 0 on the background, index + 1 on a component
    starts: NDArray[Any]  # (n, 2): the left and top of each bounding box
    stops: NDArray[Any]  # (n, 2): one past its right and bottom
    areas: NDArray[Any]  # (n,) in pixels

    def compute_bounds(self, mask: NDArray[np.bool_]) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return the (2,) start and stop of the box around the components in `mask`."""
        return self.starts[mask].min(axis=0), self.stops[mask].max(axis=0)


def remove_ruling(ink: GreyImage, settings: SingleDigitSettings) -> GreyImage:
    """Subtract faint lines that span the image, which would otherwise connect to the digit."""
    if min(ink.shape) <= settings.max_unruled_size:
        return ink
    row_levels = np.quantile(ink, settings.max_rule_gap, axis=1, method="lower", keepdims=True)
    column_levels = np.quantile(ink, settings.max_rule_gap, axis=0, method="lower", keepdims=True)
    max_level = settings.max_rule_strength * ink.max()
    horizontal_rules = row_levels * (row_levels < max_level)
    vertical_rules = column_levels * (column_levels < max_level)
    return np.asarray(cv2.subtract(ink, np.maximum(horizontal_rules, vertical_rules)), np.uint8)


def remove_stray_components(ink: GreyImage, settings: SingleDigitSettings) -> GreyImage:
    """Keep the component with the most ink and those near it; nothing if they are dust."""
    components = _find_components(ink, settings.binarization_level)
    masses = np.bincount(components.labels.ravel(), weights=ink.ravel())[1:]
    is_marginal = _detect_marginal_components(components, settings.margin_width)
    masses[_detect_frames(components, is_marginal, settings)] = 0
    if not masses.any():
        return np.zeros_like(ink)

    is_selected = _grow_digit(components, masses, is_marginal, settings)
    start, stop = components.compute_bounds(is_selected)
    size = (stop - start).max()
    is_blob = components.areas[is_selected].sum() > settings.min_blob_fill * size**2
    min_size = settings.min_digit_size
    is_speck = size < (settings.compute_min_blob_size(max(ink.shape)) if is_blob else min_size)
    is_dust = masses.max() < settings.min_main_mass * masses[is_selected].sum()
    if is_speck or is_dust:
        return np.zeros_like(ink)

    mask_by_label = np.append(False, is_selected).view(np.uint8)
    mask = cv2.dilate(mask_by_label[components.labels], _EDGE_KERNEL)
    return np.asarray(ink * mask, np.uint8)


def _find_components(ink: GreyImage, binarization_level: float) -> _Components:
    binary = (ink > binarization_level * ink.max()).astype(np.uint8)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(binary)
    starts, sizes, areas = stats[1:, :2], stats[1:, 2:4], stats[1:, 4]
    return _Components(labels, starts, starts + sizes, areas)


def _detect_marginal_components(components: _Components, margin_width: float) -> NDArray[np.bool_]:
    """Return the mask of the components that lie entirely in the image's margin."""
    margin_y, margin_x = np.ceil(margin_width * np.array(components.labels.shape)).astype(int)
    interior = components.labels[margin_y:-margin_y, margin_x:-margin_x]
    interior_areas = np.bincount(interior.ravel(), minlength=len(components.areas) + 1)[1:]
    return np.asarray(interior_areas == 0)


def _detect_frames(
    components: _Components, is_marginal: NDArray[np.bool_], settings: SingleDigitSettings
) -> NDArray[np.bool_]:
    """Return the mask of marginal components that span most of the image, and the other ink."""
    interior_size = np.zeros(2, int)
    if not is_marginal.all():
        start, stop = components.compute_bounds(~is_marginal)
        interior_size = stop - start
    sizes = components.stops - components.starts
    image_size = np.array(components.labels.shape[::-1])
    spans_image = sizes >= settings.min_frame_length * image_size
    exceeds_interior = interior_size < settings.max_frame_fill * sizes
    return np.asarray(is_marginal & (spans_image & exceeds_interior).any(axis=1))


def _grow_digit(
    components: _Components,
    masses: NDArray[Any],
    is_marginal: NDArray[np.bool_],
    settings: SingleDigitSettings,
) -> NDArray[np.bool_]:
    """Return the mask of the digit's components: the heaviest, then all that are near enough."""
    main = masses.argmax()
    # A heavy component may be a detached stroke. A faint one is more likely ruling, and a
    # marginal one the edge of the paper.
    relative_masses = np.minimum(masses / masses[main], settings.max_relative_mass)
    max_gaps = settings.base_gap + settings.gap_per_mass * relative_masses
    max_gaps[is_marginal] = settings.base_gap
    faint_level = settings.faint_strength * masses[main] / components.areas[main]
    max_gaps[masses / components.areas < faint_level] = settings.faint_gap
    lengths = (components.stops - components.starts).max(axis=1)
    is_eligible = (masses > 0) & (lengths <= settings.max_relative_length * lengths[main])

    is_selected: NDArray[np.bool_] = np.arange(len(masses)) == main
    while True:
        start, stop = components.compute_bounds(is_selected)
        gaps = np.maximum(components.starts - stop, start - components.stops).max(axis=1)
        is_near = is_eligible & (gaps <= max_gaps * (stop - start).max())
        if (is_near == is_selected).all():
            return is_selected
        is_selected = is_near
