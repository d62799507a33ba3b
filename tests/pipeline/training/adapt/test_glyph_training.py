"""`recognize train` and `recognize evaluate` on single digits, and their input formats."""

import gzip
import re

import numpy as np
import pytest
from PIL import Image

import recognize
from recognize.models.store import load_model
from recognize.pipeline.training.adapt import digits as digit_training
from recognize.pipeline.training.adapt import fine_tune
from recognize.pipeline.training.adapt.data import split_train_validation
from recognize.pipeline.training.adapt.settings import FineTuningSettings
from recognize.pipeline.training.data.datasets import DigitSet, deduplicate_paths, load_digits
from recognize.pipeline.training.evaluate.evaluation import Evaluation
from recognize.pipeline.training.glyphs import _load_train_validation_split
from tests.helpers.command_line import DATA_DIRECTORY, needs_data, run_cli
from tests.helpers.digit_factories import make_digit_stack

IMAGES, LABELS = make_digit_stack(60)
IDX_IMAGES_NAME = "my-images-idx3-ubyte"
IDX_LABELS_NAME = "my-labels-idx1-ubyte"


def encode_idx(array):
    header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
    return header + array.astype(np.uint8).tobytes()


def write_idx(directory, suffix="", compress=bytes):
    """Write an IDX pair, and return the path of its images."""
    (directory / f"{IDX_LABELS_NAME}{suffix}").write_bytes(compress(encode_idx(LABELS)))
    images_path = directory / f"{IDX_IMAGES_NAME}{suffix}"
    images_path.write_bytes(compress(encode_idx(IMAGES)))
    return images_path


def write_idx_without_labels(directory):
    images_path = write_idx(directory)
    (directory / IDX_LABELS_NAME).unlink()
    return images_path


def write_npz(directory, **arrays):
    path = directory / "digits.npz"
    np.savez(path, **(arrays or {"images": IMAGES, "labels": LABELS}))
    return path


def write_class_directories(directory):
    for index, (image, label) in enumerate(zip(IMAGES, LABELS, strict=True)):
        (directory / str(label)).mkdir(exist_ok=True)
        Image.fromarray(~image).save(directory / str(label) / f"{index}.png")
    (directory / "3" / "Thumbs.db").write_text("not an image")
    return directory


def truncate_file(path, stop):
    path.write_bytes(path.read_bytes()[:stop])
    return path


def list_labels_and_shapes(digits):
    return sorted(zip(digits.labels, (ink.shape for ink in digits.inks), strict=True))


def parse_error_percentages(output):
    return [float(percentage) for percentage in re.findall(r"wrong \(([\d.]+)%\)", output)]


@pytest.fixture
def short_training(monkeypatch):
    monkeypatch.setattr(digit_training, "MIN_TRAINING_ROWS", 3000)
    settings = FineTuningSettings(rehearsal_page_count=20)
    monkeypatch.setattr(fine_tune, "DEFAULT_SETTINGS", settings)


@pytest.mark.parametrize(
    "write_dataset",
    [
        write_idx,
        lambda directory: write_idx(directory, ".gz", gzip.compress),
        lambda directory: write_idx(directory).with_name(IDX_LABELS_NAME),
        write_npz,
        lambda directory: write_npz(directory, images=~IMAGES, labels=LABELS.astype(str)),
        lambda directory: write_npz(directory, x=IMAGES[..., None] / 255, y=LABELS[:, None] * 1.0),
        write_class_directories,
    ],
)
def test_every_format_gives_the_same_digits(tmp_path, write_dataset):
    actual = load_digits(write_dataset(tmp_path))
    expected = load_digits(write_npz(tmp_path))
    assert list_labels_and_shapes(actual) == list_labels_and_shapes(expected)
    assert sorted(actual.labels) == sorted(LABELS)


@pytest.mark.parametrize(
    ("write_dataset", "expected_cause"),
    [
        (lambda directory: directory / "absent.npz", "No such file"),
        (lambda directory: directory, "no images in subdirectories named 0 to 9"),
        (write_idx_without_labels, f"{IDX_LABELS_NAME}, is not in its directory"),
        (lambda directory: truncate_file(write_idx(directory), -1), "is truncated"),
        (
            lambda directory: truncate_file(write_idx(directory, compress=gzip.compress), 99),
            "cannot be read",
        ),
        (lambda directory: truncate_file(write_npz(directory), 999), "a complete .npz"),
        (lambda directory: write_npz(directory, scans=IMAGES), "but holds scans"),
        (lambda directory: write_npz(directory, x=IMAGES, y=LABELS[1:]), "60 images, but labels"),
        (lambda directory: write_npz(directory, x=IMAGES[:, 0], y=LABELS), "(n, rows, columns)"),
        (lambda directory: write_npz(directory, x=IMAGES, y=LABELS + 10), "no label is a digit"),
        (lambda directory: write_npz(directory, x=IMAGES, y=LABELS.astype(object)), "pickle"),
    ],
)
def test_invalid_data_is_rejected_with_its_cause(tmp_path, write_dataset, expected_cause):
    process = run_cli("evaluate", write_dataset(tmp_path))
    assert process.returncode == 1
    assert expected_cause in process.stderr and str(tmp_path) in process.stderr


def test_both_files_of_an_idx_pair_count_as_one_set(tmp_path):
    images_path = write_idx(tmp_path)
    paths = [images_path, tmp_path / IDX_LABELS_NAME, images_path]
    assert deduplicate_paths(paths) == [images_path]


def test_confusion_matrix_and_reject_curve():
    evaluation = Evaluation.from_digits(
        labels=np.array([1, 1, 2, 3, 3]),
        values=np.array([1, 7, 2, -1, 3]),
        confidences=np.array([0.9, 0.6, 0.9, 0, 0.5]),
    )
    nonzero_cells = np.argwhere(evaluation.compute_confusion_matrix()).tolist()
    assert nonzero_cells == [[1, 1], [1, 7], [2, 2], [3, 3], [3, 10]]
    reject_rates, error_rates, thresholds = evaluation.compute_reject_curve()
    np.testing.assert_allclose(reject_rates, [0, 0.2, 0.4, 0.6])
    np.testing.assert_allclose(error_rates, [2 / 5, 1 / 4, 1 / 3, 0])
    np.testing.assert_allclose(thresholds, [0, 0.5, 0.6, 0.9])


def test_evaluate_counts_errors_and_writes_charts(tmp_path):
    labels = recognize.read_digits(IMAGES).values.astype(str)
    labels[:3] = (labels[:3].astype(int) + 1) % 10
    labels[3] = "x"
    output_directory = tmp_path / "report"
    arguments = "evaluate", write_npz(tmp_path, x=IMAGES, y=labels), "--output", output_directory
    process = run_cli(*arguments)
    assert "3 of 59 digits wrong (5.08%)" in process.stdout
    assert "left out 1 " in process.stderr
    for name in ("confusion.png", "reject.png"):
        assert np.asarray(Image.open(output_directory / name)).std() > 10
    assert "--overwrite" in run_cli(*arguments).stderr


def test_train_from_scratch(tmp_path, short_training):
    images, labels = make_digit_stack(200)
    model_path = tmp_path / "custom.npz"
    process = run_cli("train", write_npz(tmp_path, x=images, y=labels), "-o", model_path)
    assert "184 digits to train on, 16 held out" in process.stdout
    assert "training" in process.stderr
    test_images, test_labels = make_digit_stack(200, seed=1)
    values, _ = recognize.read_digits(test_images, model=model_path)
    assert (values == test_labels).mean() > 0.93


def test_fine_tuning_learns_new_shapes_and_retains_the_old_ones(tmp_path, short_training):
    images, labels = make_digit_stack(240)
    is_mirrored = np.isin(labels, (3, 7))
    new_images = np.where(is_mirrored[:, None, None], images[..., ::-1], images)
    data_path = write_npz(tmp_path, x=new_images, y=labels)
    model_path = tmp_path / "custom.npz"
    process = run_cli("train", data_path, "--from", "default", "-o", model_path)
    error_before, error_after = parse_error_percentages(process.stdout)
    assert error_after < error_before
    assert (recognize.read_digits(images, model=model_path).values == labels).mean() > 0.95
    tuned, default = load_model(model_path), load_model("default")
    assert tuned.classes == default.classes
    assert tuned.auxiliary_networks.keys() == default.auxiliary_networks.keys()
    assert tuned.temperature == default.temperature
    assert tuned.digit_temperature != default.digit_temperature


@pytest.mark.parametrize(
    ("selection", "expected_cause"),
    [(slice(10), "at least 24 digits"), (LABELS != 4, "there is no 4")],
)
def test_train_rejects_insufficient_data(tmp_path, selection, expected_cause):
    data_path = write_npz(tmp_path, x=IMAGES[selection], y=LABELS[selection])
    model_path = tmp_path / "custom.npz"
    process = run_cli("train", data_path, "-o", model_path)
    assert process.returncode == 2 and expected_cause in process.stderr
    assert not model_path.exists()


def test_train_does_not_overwrite_without_the_option(tmp_path):
    data_path = write_npz(tmp_path)
    assert "--overwrite" in run_cli("train", data_path, "-o", data_path).stderr
    assert len(load_digits(data_path)) == 60


def test_whole_writers_are_held_out():
    writers = np.arange(60, dtype=np.int32) % 6
    digits = DigitSet("", list(IMAGES), labels=writers, writers=writers)
    training, validation = split_train_validation([digits], np.random.default_rng(0))
    assert set(training.digits.labels) == {0, 1, 2, 3, 4}
    assert set(validation.digits.labels) == {5}


@needs_data
def test_the_shipped_models_hold_out_a_twelfth_of_a_set_without_writers():
    directory = DATA_DIRECTORY / "glyphs" / "train"
    training, validation = _load_train_validation_split(directory, "hwd1000")
    assert (len(training), len(validation)) == (917, 83)
