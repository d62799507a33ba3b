"""A trained classifier and its file: a NumPy .npz of weights with a JSON header, and no pickle."""

import hashlib
import io
import json
import zipfile
import zlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recognize.models import migrations
from recognize.models.mlp import MLP

MODEL_FORMAT = "recognize model"
MODEL_FORMAT_VERSION = 1
WEIGHTS_DIRECTORY = Path(__file__).parent / "weights"
SHIPPED = ("default", "classic")

_MAIN_KEY = "network"  # the prefix of the main network's arrays
_AUXILIARY_PREFIX = "helper."  # followed by the name of an auxiliary network
_DAMAGED_FILE_ERRORS = ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile, zlib.error


class ModelError(ValueError):
    """A model that cannot be found or read."""


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    network: MLP
    classes: tuple[str, ...]  # one per output
    features: tuple[str, ...]  # the feature sets that it needs, in column order
    temperature: float = 1.0  # calibrates all the classes
    digit_temperature: float = 1.0  # calibrates the ten digits, for an isolated glyph
    auxiliary_networks: dict[str, MLP] = field(default_factory=dict)  # by name and version
    glyph_weight: float = 1.0  # of the MLP's opinion, against 1 for the line recognizer's

    @cached_property
    def digest(self) -> str:
        """A short hash of what would be saved, and of the networks that every model reads with."""
        content = hashlib.sha256()
        for array in _convert_to_arrays(self).values():
            content.update(array.tobytes())
        for path in sorted(WEIGHTS_DIRECTORY.glob("*.onnx")):
            content.update(path.read_bytes())
        return content.hexdigest()[:12]


def save_model(model: Model, path: str | Path) -> None:
    """Write `model` to `path`, with its weights as float16."""
    with open(path, "wb") as file:  # given a name, NumPy would add .npz to it
        np.savez(file, **_convert_to_arrays(model))  # type: ignore[arg-type]


def load_model(name_or_path: str | Path = "default") -> Model:
    """Return one of SHIPPED by its name, or a file that any release's `save_model` wrote."""
    is_shipped = name_or_path in SHIPPED
    path = WEIGHTS_DIRECTORY / f"{name_or_path}.npz" if is_shipped else Path(name_or_path)
    try:
        content = path.read_bytes()
    except OSError as error:
        hint = f"a model is {', '.join(SHIPPED)} or a file made by `recognize train`"
        raise ModelError(f"{name_or_path}: {error.strerror}; {hint}") from error
    try:
        with np.lib.npyio.NpzFile(io.BytesIO(content), allow_pickle=False) as arrays:
            return _migrate_model(_parse_model(arrays))
    except ModelError as error:
        raise ModelError(f"{name_or_path}: {error}") from None
    except _DAMAGED_FILE_ERRORS as error:
        raise ModelError(f"{name_or_path}: not a model file, or a damaged one") from error


def _convert_to_arrays(model: Model) -> dict[str, NDArray[Any]]:
    networks = {_MAIN_KEY: model.network}
    for name in sorted(model.auxiliary_networks):
        networks[_AUXILIARY_PREFIX + name] = model.auxiliary_networks[name]
    header = {
        "format": MODEL_FORMAT,
        "version": MODEL_FORMAT_VERSION,
        "name": model.name,
        "classes": model.classes,
        "features": model.features,
        "temperature": float(model.temperature),
        "digit_temperature": float(model.digit_temperature),
        "glyph_weight": float(model.glyph_weight),
        "networks": {
            key: {"activation": network.activation, "layers": len(network.weights)}
            for key, network in networks.items()
        },
    }
    arrays: dict[str, NDArray[Any]] = {"header": np.array(json.dumps(header))}
    for key, network in networks.items():
        for layer, (weights, bias) in enumerate(zip(network.weights, network.biases, strict=True)):
            arrays[f"{key}.weights{layer}"] = weights.astype(np.float16)
            arrays[f"{key}.bias{layer}"] = bias.astype(np.float32)
    return arrays


def _parse_model(arrays: Any) -> Model:
    header = json.loads(str(arrays["header"]))
    if header["format"] != MODEL_FORMAT:
        raise ValueError(header["format"])
    if header["version"] > MODEL_FORMAT_VERSION:
        raise ModelError(f"model format {header['version']} needs a newer release of recognize")
    networks = {
        key.removeprefix(_AUXILIARY_PREFIX): _parse_network(arrays, key, **description)
        for key, description in header["networks"].items()
    }
    network = networks.pop(_MAIN_KEY)
    if network.layer_sizes[-1] != len(header["classes"]):
        raise ModelError("the network does not have one output for each class")
    return Model(
        name=header["name"],
        network=network,
        classes=tuple(header["classes"]),
        features=tuple(header["features"]),
        temperature=float(header["temperature"]),
        digit_temperature=float(header["digit_temperature"]),
        auxiliary_networks=networks,
        glyph_weight=float(header.get("glyph_weight", 1)),
    )


def _parse_network(arrays: Any, key: str, activation: Any, layers: int) -> MLP:
    weights = tuple(arrays[f"{key}.weights{layer}"].astype(np.float32) for layer in range(layers))
    biases = tuple(arrays[f"{key}.bias{layer}"].astype(np.float32) for layer in range(layers))
    network = MLP(weights, biases, activation)
    if not np.isfinite(network.forward(np.ones((1, network.layer_sizes[0])))).all():
        raise ModelError("some of its weights are not finite numbers")
    return network


def _migrate_model(model: Model) -> Model:
    """Return a model with retired features as the default model, but with its own MLP."""
    if not migrations.has_retired_features(model.features):
        return model
    default = load_model()
    return replace(
        default,
        name=model.name,
        network=migrations.migrate_network(
            model.network, model.auxiliary_networks, model.features, model.classes, default.classes
        ),
        temperature=model.temperature,
        digit_temperature=model.digit_temperature,
        glyph_weight=migrations.GLYPH_WEIGHT,
    )
