"""Convert the MLP of a model that a user trained from the default of release 0.1.0 or 0.2.0.

Besides the glyph's features, those MLPs took inputs from the localizer of their release:

    0.1.0   glyph (593)   surroundings (200)   geometry (33)
    0.2.0   glyph (593)   surroundings, line state and line logits (352)   placement (9)
    today   glyph (593)   placement (9)

The first layer is linear. An input that can be estimated as a linear function of the placement is
therefore replaced by adding its weights to those of the placement.
"""

from dataclasses import replace

import numpy as np

from recognize.models.ensemble import average_networks
from recognize.models.mlp import MLP, Floats

# Those releases fitted none. It was chosen with their models on their training images.
GLYPH_WEIGHT = 0.8

_GEOMETRY = "geometry.v1"  # of release 0.1.0 only
_LINE_STATE = "line state.v1"  # of release 0.2.0 only
_GLYPH_COLUMN_COUNT = 593  # cavities, profiles, crossings and gradients
_SURROUNDINGS_COLUMNS = slice(_GLYPH_COLUMN_COUNT, _GLYPH_COLUMN_COUNT + 200)
_PLACEMENT_COLUMN_COUNT = 9
# Columns of the placement. The first is 1 for a glyph in a line, and 0 for an isolated one.
_IN_LINE, _WIDTH, _HEIGHT, _TOP, _BOTTOM, _GAP_BEFORE, _GAP_AFTER = 0, 1, 2, 3, 4, 5, 7

# For each column of the geometry that the placement also measures, the placement's column.
_PLACEMENT_BY_GEOMETRY_COLUMN = {
    1: _WIDTH,
    2: _HEIGHT,
    3: _TOP,
    4: _BOTTOM,
    6: _HEIGHT,
    12: _GAP_BEFORE,
    16: _GAP_AFTER,
}
# The other columns are taken to have their mean over digits in the middle of real numbers.
_MEAN_GEOMETRY = """
1 0.7 1.1 -0.5 0.58 0.47 1.1 0.03 0.91 0.21 0.22 0.73 0.57 1.1 0.02 0.84 0.55 1.1 0.02 0.82 0.09
0 0.91 0.08 -0.05 0.9 -0.38 0.69 0.15 -0.06 0.9 -0.4 0.69
"""
_MEAN_SURROUNDINGS = 0.22  # they were gradient features; this is the mean of a glyph's

# Release 0.2.0 kept the MLP of a 0.1.0 model as this auxiliary network, and saved it with any model
# that was trained further. Its inputs are the glyph, the surroundings and a 1 for the geometry.
_AUXILIARY_NAME = "digits.v1"
_AUXILIARY_CLASSES = (*"0123456789.,-/:", "letter", "symbol", "clutter", "bad cut")
_FALLBACK_CLASS = "symbol"  # stands in for the classes that release 0.1.0 lacked


def has_retired_features(features: tuple[str, ...]) -> bool:
    """Return whether a model with the feature sets `features` needs `migrate_network`."""
    return _GEOMETRY in features or _LINE_STATE in features


def migrate_network(
    network: MLP,
    auxiliary_networks: dict[str, MLP],
    features: tuple[str, ...],
    classes: tuple[str, ...],
    new_classes: tuple[str, ...],
) -> MLP:
    """Return an MLP that takes the glyph's features and its placement, and scores `new_classes`."""
    if _GEOMETRY in features:
        return _select_outputs(_replace_geometry(network), classes, new_classes)

    # This MLP was also trained on rows whose retired inputs were all zero, so they can be dropped.
    migrated = _replace_context(network, network.weights[0][-_PLACEMENT_COLUMN_COUNT:])
    migrated = _select_outputs(migrated, classes, new_classes)
    if auxiliary := auxiliary_networks.get(_AUXILIARY_NAME):
        placement_weights = _estimate_surroundings(auxiliary)
        placement_weights[_IN_LINE] += auxiliary.weights[0][-1]
        auxiliary = _replace_context(auxiliary, placement_weights)
        auxiliary = _select_outputs(auxiliary, _AUXILIARY_CLASSES, new_classes)
        return average_networks([migrated, auxiliary])
    return migrated


def _replace_geometry(network: MLP) -> MLP:
    """Return an MLP of release 0.1.0 that estimates its retired inputs from the placement."""
    placement_weights = _estimate_surroundings(network)
    geometry_weights = network.weights[0][_SURROUNDINGS_COLUMNS.stop :]
    for column, mean in enumerate(map(float, _MEAN_GEOMETRY.split())):
        if column in _PLACEMENT_BY_GEOMETRY_COLUMN:
            placement_weights[_PLACEMENT_BY_GEOMETRY_COLUMN[column]] += geometry_weights[column]
        else:
            placement_weights[_IN_LINE] += mean * geometry_weights[column]
    return _replace_context(network, placement_weights)


def _estimate_surroundings(network: MLP) -> Floats:
    """Return (placement, neurons) weights that give a glyph in a line its mean surroundings."""
    surroundings_weights = network.weights[0][_SURROUNDINGS_COLUMNS]
    weights = np.zeros((_PLACEMENT_COLUMN_COUNT, network.layer_sizes[1]), np.float32)
    weights[_IN_LINE] = _MEAN_SURROUNDINGS * surroundings_weights.sum(axis=0)
    return weights


def _replace_context(network: MLP, placement_weights: Floats) -> MLP:
    """Return `network` with `placement_weights` for all its inputs after the glyph's features."""
    first_weights, *other_weights = network.weights
    first_weights = np.vstack([first_weights[:_GLYPH_COLUMN_COUNT], placement_weights])
    return replace(network, weights=(first_weights, *other_weights))


def _select_outputs(network: MLP, classes: tuple[str, ...], new_classes: tuple[str, ...]) -> MLP:
    """Return `network`, which scores `classes`, with one output for each of `new_classes`."""
    outputs = [classes.index(name if name in classes else _FALLBACK_CLASS) for name in new_classes]
    *other_weights, last_weights = network.weights
    *other_biases, last_bias = network.biases
    weights = (*other_weights, last_weights[:, outputs])
    return replace(network, weights=weights, biases=(*other_biases, last_bias[outputs]))
