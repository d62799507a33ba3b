"""Validation of an output path before a command starts its work."""

import os
from pathlib import Path

from recognize.pipeline.errors import UsageError


def prepare_output_path(path: Path, overwrite: bool) -> None:
    """Create the parent directory of `path`.

    Raise UsageError if a batch is writing `path`, if it exists and `overwrite` is false, or if
    the directory is not writable.
    """
    from recognize.pipeline.app.batch.journal import check_not_in_use

    check_not_in_use(path)
    if path.exists() and not overwrite:
        raise UsageError(f"{path} exists; give --overwrite to replace it")
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(path.parent, os.W_OK):
        raise UsageError(f"{path.parent}: cannot write in this directory")
