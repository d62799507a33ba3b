"""The rules of a region, from projection profiles of its straightened stroke maps.

A profile adds up the evidence along the whole table, so a faint or broken rule still gives a peak.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from recognize.pipeline import geometry
from recognize.pipeline.documents.tables.profiles import find_peaks
from recognize.pipeline.documents.tables.settings import SETTINGS
from recognize.pipeline.documents.tables.strokes import StrokeMaps
from recognize.pipeline.documents.tables.warp import Warp, X, Y

_SAMPLING_STEP = 8  # map pixels between the points at which the warp is computed exactly
_RULE_THICKNESS = 4  # map pixels by which a straightened rule may waver


@dataclass(frozen=True, eq=False)
class Rules:
    """The parallel rules of one direction, in grid coordinates."""

    positions: np.ndarray  # (rules,) ascending
    samples: np.ndarray  # (samples,) coordinates along the rules
    is_visible: np.ndarray  # (rules, samples)
    faint_positions: np.ndarray  # of the strokes that are too short to be rules by themselves

    def measure_coverage(self, start: float, stop: float) -> np.ndarray:
        """Return the visible fraction of each rule, from `start` to `stop` along it."""
        is_visible = self.is_visible[:, (self.samples > start) & (self.samples < stop)]
        return np.asarray(is_visible.sum(1) / max(is_visible.shape[1], 1))


def find_rules(
    maps: StrokeMaps, warp: Warp, bounds: np.ndarray, number_bounds: np.ndarray, digit_height: float
) -> tuple[Rules, Rules]:
    """Return the vertical and the horizontal rules within `bounds`.

    `bounds` and `number_bounds`, which encloses the numbers, are (top left, bottom right).
    """
    layers = _straighten_maps(maps, warp, bounds)
    vertical, horizontal, characters = layers.transpose(2, 0, 1)
    (left, top), (right, bottom) = bounds
    xs = np.linspace(left, right, layers.shape[1])
    ys = np.linspace(top, bottom, layers.shape[0])
    min_distance = SETTINGS.min_rule_distance * digit_height / maps.pixel_size
    return (
        _find_row_rules(vertical.T, characters.T, xs, ys, number_bounds[:, Y], min_distance),
        _find_row_rules(horizontal, characters, ys, xs, number_bounds[:, X], min_distance),
    )


def _straighten_maps(maps: StrokeMaps, warp: Warp, bounds: np.ndarray) -> np.ndarray:
    """Return (rows, columns, 3): the vertical strokes, the horizontal ones and the characters."""
    size = ((bounds[1] - bounds[0]) / maps.pixel_size).astype(int) + 2
    coarse_size = size // _SAMPLING_STEP + 2
    xs, ys = (np.linspace(bounds[0, axis], bounds[1, axis], coarse_size[axis]) for axis in (X, Y))
    page_points = warp.to_page(np.stack(np.meshgrid(xs, ys), axis=-1))
    coarse_points = geometry.transform_points(page_points, maps.from_page) - 0.5
    # Interpolate with the corner samples on the corner pixels.
    to_coarse = np.eye(2, 3) * ((coarse_size - 1) / (size - 1))[:, None]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    points = cv2.warpAffine(
        coarse_points.astype(np.float32),
        to_coarse,
        size.tolist(),
        flags=flags,
        borderMode=cv2.BORDER_REPLICATE,
    )
    layers = np.dstack([maps.vertical, maps.horizontal, maps.characters])
    return np.asarray(cv2.remap(layers, points, None, cv2.INTER_NEAREST))


def _find_row_rules(
    strokes: np.ndarray,
    characters: np.ndarray,
    positions: np.ndarray,
    samples: np.ndarray,
    number_range: np.ndarray,
    min_distance: float,
) -> Rules:
    """Return the rules that follow the rows of `strokes`, whose coordinates are `positions`."""
    kernel = np.ones((_RULE_THICKNESS | 1, 1), np.uint8)
    is_visible = cv2.dilate(np.ascontiguousarray(strokes), kernel) > 0
    is_evidence = cv2.dilate(np.ascontiguousarray(strokes * (characters == 0)), kernel) > 0
    coverage = is_evidence.mean(1)
    # A rule may stop at the headings, so it is enough that it runs along the numbers.
    is_beside_numbers = (samples >= number_range[0]) & (samples <= number_range[1])
    if is_beside_numbers.mean() > SETTINGS.min_rule_coverage:
        coverage = np.maximum(coverage, is_evidence[:, is_beside_numbers].mean(1))
    # The thin strokes put each peak at the centre of its plateau.
    centrality = np.convolve(strokes.mean(1), np.hanning(_RULE_THICKNESS + 3))[3:-3]
    profile = (coverage + centrality) * (coverage >= SETTINGS.min_faint_coverage)
    peaks = find_peaks(profile, SETTINGS.min_faint_coverage, min_distance)
    is_rule = coverage[peaks] >= SETTINGS.min_rule_coverage
    rules, faint_rules = peaks[is_rule], peaks[~is_rule]
    return Rules(positions[rules], samples, is_visible[rules], positions[faint_rules])
