"""Atomic file replacement: a reader sees the old content or the new, never a partial write."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to, and rename it to `path` unless the block raises.

    If `path` is a pipe or a device, yield `path` itself, because it must not be replaced.
    """
    if path.exists() and not path.is_file():
        yield path
        return
    target_path = path.resolve()  # follow symbolic links, as an ordinary write does
    temporary_path = target_path.with_name(f".{target_path.name}.draft")
    try:
        yield temporary_path
        temporary_path.replace(target_path)
    finally:
        temporary_path.unlink(missing_ok=True)
