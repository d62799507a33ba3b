"""No command writes over one of its inputs, with or without --overwrite."""

import os
from collections.abc import Iterable
from pathlib import Path

from recognize.pipeline.errors import UsageError

_STDIN_DESCRIPTOR = 0


def check_not_inputs(outputs: Iterable[Path], inputs: Iterable[str | Path]) -> None:
    """Raise UsageError if an output is the same file as an input, under any name or link.

    `inputs` is consumed only if some output exists, so it may be a slow generator.
    """
    existing_outputs = {inode: path for path in outputs if (inode := _get_inode(path))}
    if not existing_outputs:
        return
    for path in inputs:
        if (inode := _get_inode(path)) in existing_outputs:
            output = existing_outputs[inode]
            raise UsageError(f"{output} is one of the inputs, and cannot be the output")


def _get_inode(path: str | Path) -> tuple[int, int] | None:
    """Return the device and inode numbers of a regular file, else None."""
    target = _STDIN_DESCRIPTOR if path == "-" else path  # it may be redirected from a file
    if not os.path.isfile(target):
        return None
    status = os.stat(target)
    return status.st_dev, status.st_ino
