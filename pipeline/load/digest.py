"""The digest that ties a result to its scan: the SHA-256 of the file's bytes, in hexadecimal."""

import hashlib
import io
import os
from collections.abc import Sequence
from pathlib import Path

from recognize.pipeline.stages import Source


def compute_digest(source: Source) -> str | None:
    """Return the digest of bytes or of a readable regular file, and None for any other source."""
    if isinstance(source, bytes | bytearray | memoryview):
        return hashlib.sha256(source).hexdigest()
    if not isinstance(source, str | os.PathLike) or not os.path.isfile(source):
        return None
    try:
        with open(source, "rb") as stream:
            return compute_stream_digest(stream)
    except OSError:
        return None  # the loader reports the cause


def compute_stream_digest(stream: io.BytesIO | io.BufferedReader) -> str:
    """Hash the whole stream and restore its position, on which a decoder may depend."""
    position = stream.tell()
    stream.seek(0)
    digest = hashlib.file_digest(stream, "sha256").hexdigest()
    stream.seek(position)
    return digest


def is_same_scan(first_digest: str | None, second_digest: str | None) -> bool:
    """Return False only if both digests are known and differ: release 0.2.0 stored none."""
    return first_digest is None or second_digest is None or first_digest == second_digest


def find_scan(candidates: Sequence[Path], digest: str | None) -> Path:
    """Return the first candidate with that digest, else the first that exists, else the first."""
    existing = [path for path in dict.fromkeys(candidates) if path.is_file()]
    if digest and len(existing) > 1:
        for path in existing:
            if compute_digest(path) == digest:
                return path
    return existing[0] if existing else candidates[0]
