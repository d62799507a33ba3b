"""Sets of labelled single digits, loaded from IDX files, .npz files or a directory per class."""

import math
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from recognize.pipeline.classes import DIGITS
from recognize.pipeline.digits import convert_stack_to_grey
from recognize.pipeline.errors import InputError
from recognize.pipeline.load import FileLoader
from recognize.pipeline.load.inputs import InputCollection
from recognize.pipeline.localize.single import crop_digit_inks
from recognize.pipeline.training.data.digit_arrays import (
    derive_paired_idx_name,
    find_paired_idx_file,
    read_arrays,
)
from recognize.pipeline.values import GreyImage, Ints

MAX_INK_SIZE = 96  # pixels on the longer side; normalization would discard any finer detail
_IMAGES_PER_BATCH = 500


@dataclass(frozen=True, eq=False)
class DigitSet:
    """Labelled digits, as the single-digit localizer crops them."""

    name: str
    inks: list[GreyImage]  # (rows, columns) with the background at 0; empty for a blank image
    labels: Ints  # (n,): 0 to 9
    writers: NDArray[Any] | None = None  # (n,) writer IDs, if they are known
    skipped_count: int = 0  # images whose label is not a digit

    def __len__(self) -> int:
        return len(self.labels)

    def select(self, mask: NDArray[np.bool_]) -> "DigitSet":
        """Return the digits for which the (n,) `mask` is True."""
        inks = [self.inks[index] for index in np.flatnonzero(mask)]
        writers = None if self.writers is None else self.writers[mask]
        return DigitSet(self.name, inks, self.labels[mask], writers)


def concatenate_digit_sets(name: str, parts: Iterable[DigitSet]) -> DigitSet:
    """Return the digits of all `parts` in order, without their writer IDs."""
    parts = list(parts)
    inks = [ink for part in parts for ink in part.inks]
    labels = np.concatenate([part.labels for part in parts])
    return DigitSet(name, inks, labels)


def load_digits(path: Path) -> DigitSet:
    """Load an .npz file, either file of an IDX pair, or a directory with subdirectories 0 to 9."""
    if path.is_dir():
        return _load_class_directories(path)
    images, labels, writers = read_arrays(path)
    return build_digit_set(str(path), images, labels, writers)


def list_digit_files(path: Path) -> list[Path]:
    """Return the files that `load_digits(path)` reads."""
    if path.is_dir():
        return [file for digit in DIGITS for file in (path / digit).rglob("*")]
    if zipfile.is_zipfile(path):
        return [path]
    return [path, find_paired_idx_file(path)]


def deduplicate_paths(paths: Iterable[Path]) -> list[Path]:
    """Return the first path to each data set. The two files of an IDX pair are one set.

    A repeated set would leak its held-out digits into the training data.
    """
    paths_by_key: dict[Path, Path] = {}
    for path in paths:
        key = path.resolve()
        is_array_file = key.is_file() and key.suffix not in (".csv", ".json")
        if is_array_file and not zipfile.is_zipfile(key):
            name = key.name.removesuffix(".gz")
            key = key.parent / min(name, derive_paired_idx_name(name))
        paths_by_key.setdefault(key, path)
    return list(paths_by_key.values())


def build_digit_set(
    name: str, images: NDArray[Any], labels: NDArray[Any], writers: NDArray[Any] | None = None
) -> DigitSet:
    """Crop the ink of each image whose label is a digit, or raise InputError.

    `images` is (n, rows, columns), optionally with one channel before or after the two image axes.
    `labels` has n numbers or strings, and `writers` has n IDs.
    """
    if images.ndim == 4 and images.shape[3] == 1:
        images = images[..., 0]
    elif images.ndim == 4 and images.shape[1] == 1:
        images = images[:, 0]
    if images.ndim != 3 or not images.size or images.dtype.kind not in "buif":
        raise InputError(
            name,
            "images must be a numeric array of shape (n, rows, columns), "
            f"not {images.dtype} of shape {images.shape}",
        )
    for array_name, array in (("labels", labels), ("writers", writers)):
        if array is not None and array.size != len(images):
            raise InputError(name, f"{len(images)} images, but {array_name} of shape {array.shape}")

    label_texts = np.char.mod("%g", labels) if labels.dtype.kind == "f" else labels.astype(str)
    digit_indices = np.flatnonzero(np.isin(label_texts, DIGITS))
    if not len(digit_indices):
        raise InputError(name, "no label is a digit from 0 to 9")
    inks: list[GreyImage] = []
    batch_count = math.ceil(len(digit_indices) / _IMAGES_PER_BATCH)
    for batch_indices in np.array_split(digit_indices, batch_count):
        batch = convert_stack_to_grey(images[batch_indices], name)
        inks.extend(_limit_ink_size(ink) for ink in crop_digit_inks(batch))
    return DigitSet(
        name,
        inks,
        labels=label_texts.ravel()[digit_indices].astype(np.int32),
        writers=None if writers is None else writers.ravel()[digit_indices],
        skipped_count=len(images) - len(digit_indices),
    )


def _limit_ink_size(ink: GreyImage) -> GreyImage:
    """Return a copy of at most MAX_INK_SIZE. A view would keep its whole batch in memory."""
    if max(ink.shape) <= MAX_INK_SIZE:
        return ink.copy()
    size = [math.ceil(side * MAX_INK_SIZE / max(ink.shape)) for side in ink.shape[::-1]]
    return np.asarray(cv2.resize(ink, size, interpolation=cv2.INTER_AREA), np.uint8)


def _load_class_directories(directory: Path) -> DigitSet:
    loader = FileLoader()
    inks: list[GreyImage] = []
    labels: list[int] = []
    skipped_count = 0
    for class_directory in sorted(directory.glob("[!.]*/")):
        entries = InputCollection([str(class_directory)]).files
        # A directory without images gives one entry, which has an error.
        file_names = [entry.name for entry in entries if not entry.error]
        if class_directory.name not in DIGITS:
            skipped_count += len(file_names)
            continue
        for file_name in file_names:
            for page in loader.load(file_name):
                [ink] = crop_digit_inks(page.pixels[None])
                inks.append(_limit_ink_size(ink))
                labels.append(int(class_directory.name))
    if not inks:
        raise InputError(
            str(directory), "holds no truth.csv, and no images in subdirectories named 0 to 9"
        )
    return DigitSet(str(directory), inks, np.array(labels, np.int32), skipped_count=skipped_count)
