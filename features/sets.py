"""The registry of feature sets, by name.

Saved models list the sets that they were trained on, so the meaning of a name never changes:
a new definition, or a new normalization, is added under the next version.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from recognize.features import cavities, gradients, profiles
from recognize.features.arrays import Floats

GLYPHS_PER_CHUNK = 128  # glyphs whose maps fit in a core's cache together


@dataclass(frozen=True)
class FeatureSet:
    """A function from (n, size, size) glyphs to an (n, column_count) matrix."""

    column_count: int
    extract: Callable[[Floats], Floats]


CAVITIES = "cavities.v1"
PROFILES = "profiles.v1"
CROSSINGS = "crossings.v1"
GRADIENTS = "gradients.v1"

FEATURE_SETS = {
    CAVITIES: FeatureSet(
        column_count=len(cavities.CAVITY_TYPES) * cavities.CAVITY_ZONES**2,
        extract=cavities.extract_cavity_features,
    ),
    PROFILES: FeatureSet(
        column_count=len(profiles.PROFILE_SIDES) * profiles.PROFILE_ZONES,
        extract=profiles.extract_profile_features,
    ),
    CROSSINGS: FeatureSet(
        column_count=2 * profiles.CROSSING_ZONES,
        extract=profiles.extract_crossing_features,
    ),
    GRADIENTS: FeatureSet(
        column_count=len(gradients.GRADIENT_DIRECTIONS) * gradients.GRADIENT_ZONES**2,
        extract=gradients.extract_gradient_features,
    ),
}


def extract_feature_sets(glyphs: Floats, names: Sequence[str]) -> Floats:
    """Return the (n, columns) features of (n, size, size) glyphs, in the order of `names`."""
    feature_sets = [FEATURE_SETS[name] for name in names]
    offsets = np.cumsum([0, *(feature_set.column_count for feature_set in feature_sets)])
    matrix = np.empty((len(glyphs), offsets[-1]), np.float32)
    for first_row in range(0, len(glyphs), GLYPHS_PER_CHUNK):
        rows = slice(first_row, first_row + GLYPHS_PER_CHUNK)
        # In Fortran order the glyph axis is contiguous, so NumPy's inner loops are long.
        chunk = np.asfortranarray(glyphs[rows], np.float32)
        for feature_set, start, stop in zip(feature_sets, offsets, offsets[1:], strict=False):
            matrix[rows, start:stop] = feature_set.extract(chunk)
    return matrix
