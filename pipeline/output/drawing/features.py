"""Arrange the features of a trace for drawing."""

import numpy as np
from numpy.typing import NDArray

from recognize.features import cavities
from recognize.pipeline.extract import COLUMN_COUNTS
from recognize.pipeline.values import Features, Floats


def get_feature_slices(features: Features) -> dict[str, slice]:
    """Return the columns of `features.matrix` for each feature set, by name.

    The layout of a custom extractor's matrix is unknown, so its columns form a single set.
    """
    total_column_count = features.matrix.shape[1]
    column_counts = [COLUMN_COUNTS.get(name, 0) for name in features.names]
    if not all(column_counts) or sum(column_counts) != total_column_count:
        combined_name = ", ".join(features.names)
        return {f"({combined_name})": slice(0, total_column_count)}
    slices = {}
    start = 0
    for name, column_count in zip(features.names, column_counts, strict=True):
        slices[name] = slice(start, start + column_count)
        start += column_count
    return slices


def compute_cavity_labels(glyphs: Floats) -> NDArray[np.uint8]:
    """Return a label for each pixel of the (count, height, width) glyphs.

    The label is 0 outside any cavity, and otherwise 1 + the cavity's index in CAVITY_TYPES.
    """
    cavity_maps = cavities.compute_cavity_maps(glyphs)  # (count, types, height, width)
    type_labels = np.arange(1, len(cavities.CAVITY_TYPES) + 1, dtype=np.uint8)
    labelled_maps = cavity_maps * type_labels[:, None, None]
    return np.asarray(labelled_maps.max(axis=1), np.uint8)
