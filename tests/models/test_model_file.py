"""Saving a model, and loading valid and corrupt model files."""

import json
from dataclasses import replace

import numpy as np
import pytest

from recognize.models.mlp import MLP
from recognize.models.store import Model, ModelError, load_model, save_model


@pytest.fixture
def model():
    rng = np.random.default_rng(0)
    auxiliary_networks = {"gap": MLP.create_random((2, 3, 1), rng, "tanh")}
    return Model(
        name="é",
        network=MLP.create_random((5, 4, 2), rng),
        classes=("0", "1"),
        features=("a.v1",),
        temperature=1.5,
        digit_temperature=0.5,
        auxiliary_networks=auxiliary_networks,
    )


def test_a_model_round_trips_through_its_file(model, tmp_path):
    save_model(model, tmp_path / "custom")
    loaded = load_model(tmp_path / "custom")
    for attribute in ("name", "classes", "features", "temperature", "digit_temperature", "digest"):
        assert getattr(loaded, attribute) == getattr(model, attribute)
    inputs = np.ones((1, 2))
    actual = loaded.auxiliary_networks["gap"].forward(inputs)
    expected = model.auxiliary_networks["gap"].forward(inputs)
    np.testing.assert_allclose(actual, expected, atol=2e-3)
    assert replace(model, temperature=1).digest != model.digest
    assert [path.name for path in tmp_path.iterdir()] == ["custom"]


def replace_array(path, name, value):
    with np.load(path) as file:
        arrays = dict(file)
    np.savez(path, **arrays | {name: value})


def update_header(path, **changes):
    with np.load(path) as file:
        header = json.loads(str(file["header"]))
    replace_array(path, "header", json.dumps(header | changes))


@pytest.mark.parametrize(
    ("corrupt_file", "expected_cause"),
    [
        (lambda path: path.unlink(), "No such file"),
        (lambda path: path.write_text("hello"), "not a model file"),
        (lambda path: path.write_bytes(path.read_bytes()[:900]), "damaged"),
        (lambda path: np.savez(path, images=np.zeros(3)), "not a model file"),
        (lambda path: np.savez(path, header=np.array([{}], object)), "not a model file"),
        (lambda path: update_header(path, version=99), "newer release"),
        (lambda path: update_header(path, classes=["0"]), "one output for each class"),
        (lambda path: replace_array(path, "network.bias1", np.full(2, np.nan)), "not finite"),
        (lambda path: replace_array(path, "network.weights1", np.ones((7, 2))), "damaged"),
    ],
)
def test_an_invalid_model_file_is_rejected_with_its_cause(
    model, tmp_path, corrupt_file, expected_cause
):
    path = tmp_path / "custom.npz"
    save_model(model, path)
    corrupt_file(path)
    with pytest.raises(ModelError, match=f"custom.npz: .*{expected_cause}"):
        load_model(path)
