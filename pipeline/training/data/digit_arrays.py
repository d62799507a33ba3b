"""Read arrays of images and labels from an .npz file, or from a pair of IDX files like MNIST's."""

import gzip
import math
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recognize.pipeline.errors import InputError

IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
NPZ_KEYS = (("images", "labels"), ("x", "y"))
_GZIP_MAGIC = b"\x1f\x8b"

DigitArrays = tuple[NDArray[Any], NDArray[Any], NDArray[Any] | None]


def read_arrays(path: Path) -> DigitArrays:
    """Return the images, the labels and the writer IDs (or None), with shapes not yet validated.

    `path` is an .npz file or either file of an IDX pair. Raises InputError if it is unreadable.
    """
    try:
        if zipfile.is_zipfile(path):
            return _read_npz(path)
        array = _read_idx(path)
        paired_array = _read_idx(find_paired_idx_file(path))
    except OSError as error:
        raise InputError(str(error.filename or path), error.strerror or str(error)) from error
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(str(path), f"cannot be read: {error}") from error
    if array.ndim > paired_array.ndim:
        return array, paired_array, None
    return paired_array, array, None


def derive_paired_idx_name(name: str) -> str:
    """Return train-labels-idx1-ubyte for train-images-idx3-ubyte, and the reverse."""
    replacements = {"images": "labels", "labels": "images", "idx3": "idx1", "idx1": "idx3"}
    return re.sub("|".join(replacements), lambda match: replacements[match[0]], name)


def find_paired_idx_file(path: Path) -> Path:
    """Return the other file of an IDX pair, compressed or not, or raise InputError."""
    name = path.name.removesuffix(".gz")
    paired_name = derive_paired_idx_name(name)
    if paired_name == name:
        raise InputError(str(path), 'the names of an IDX pair must contain "images" and "labels"')
    for paired_path in (path.with_name(paired_name), path.with_name(f"{paired_name}.gz")):
        if paired_path.exists():
            return paired_path
    raise InputError(str(path), f"the paired IDX file, {paired_name}, is not in its directory")


def _read_npz(path: Path) -> DigitArrays:
    with np.load(path, allow_pickle=False) as arrays:
        for images_key, labels_key in NPZ_KEYS:
            if images_key in arrays and labels_key in arrays:
                return arrays[images_key], arrays[labels_key], arrays.get("writers")
        actual_keys = ", ".join(arrays) or "nothing"
    raise InputError(str(path), f"needs arrays named images and labels, but holds {actual_keys}")


def _read_idx(path: Path) -> NDArray[Any]:
    """Parse two zero bytes, a type code, a dimension count, the sizes and the values.

    Each size has four bytes. Sizes and values are big-endian.
    """
    content = path.read_bytes()
    if content.startswith(_GZIP_MAGIC):
        content = gzip.decompress(content)
    if len(content) < 4 or content[:2] != b"\0\0" or content[2] not in IDX_TYPES:
        raise InputError(
            str(path), "not an IDX file, a complete .npz file or a directory of classes"
        )
    dtype = np.dtype(IDX_TYPES[content[2]])
    header_size = 4 + 4 * content[3]
    shape = [int.from_bytes(content[offset : offset + 4]) for offset in range(4, header_size, 4)]
    value_count = math.prod(shape)
    expected_size = header_size + value_count * dtype.itemsize
    if len(content) < expected_size:
        raise InputError(
            str(path), f"the IDX file is truncated: {len(content):,} of {expected_size:,} bytes"
        )
    return np.frombuffer(content, dtype, count=value_count, offset=header_size).reshape(shape)
