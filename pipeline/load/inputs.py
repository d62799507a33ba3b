"""Expand the paths on a command line into the list of input files."""

import glob
import os
import re
import stat
import sys
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from recognize.pipeline.errors import InputError
from recognize.pipeline.load import formats
from recognize.pipeline.load.document import Document

STDIN = "-"


@dataclass(frozen=True, slots=True)
class InputFile:
    """One input of a batch: a path, or the content of a pipe or of another machine's file."""

    name: str
    digest: str | None = None  # set by the batch later, so that it starts before all are hashed
    data: bytes | None = field(default=None, compare=False, repr=False)  # None for a local file
    error: str | None = None  # why it cannot be read, if that is known without opening it

    @property
    def source(self) -> str | bytes:
        """The argument for a loader."""
        return self.name if self.data is None else self.data

    def read_header(self) -> bytes:
        """Return the first HEADER_SIZE bytes, or b"" if the file cannot be read."""
        if self.data is not None:
            return self.data[: formats.HEADER_SIZE]
        try:
            with open(self.name, "rb") as file:
                return file.read(formats.HEADER_SIZE)
        except OSError:
            return b""


class InputCollection:
    """The input files for `paths`, in order.

    Directories are searched recursively, in natural order: scan2 comes before scan10.
    `skipped_count` counts their hidden entries and the files that are neither images nor PDFs.
    """

    def __init__(self, paths: list[str]) -> None:
        self.files: list[InputFile] = []
        self.skipped_count = 0
        self.has_directories = False
        for path in paths:
            if path == STDIN:
                self.files.append(InputFile(path, data=sys.stdin.buffer.read()))
            elif os.path.isdir(path):
                self._add_directory(path)
            else:
                self.files.append(_create_input_file(path, allow_pipe=True))

    def _add_directory(self, directory: str) -> None:
        self.has_directories = True
        previous_count = len(self.files)
        self._search_directory(directory, visited=set())
        if len(self.files) == previous_count:
            self.files.append(InputFile(directory, error="no image or PDF in this directory"))

    def _search_directory(self, directory: str, visited: set[str]) -> None:
        real_path = os.path.realpath(directory)
        if real_path in visited:  # symbolic links can form a cycle
            return
        visited.add(real_path)
        try:
            names = sorted(os.listdir(directory), key=_build_natural_sort_key)
        except OSError as error:
            self.files.append(InputFile(directory, error=str(error.strerror).lower()))
            return
        for name in names:
            path = os.path.join(directory, name)
            suffix = os.path.splitext(name)[1].lower()
            if name.startswith("."):
                self.skipped_count += 1
            elif os.path.isdir(path):
                self._search_directory(path, visited)
            elif suffix in formats.IMAGE_SUFFIXES or is_image_file(path):
                self.files.append(_create_input_file(path, allow_pipe=False))
            else:
                self.skipped_count += 1


def expand_globs(paths: Iterable[str]) -> list[str]:
    """Expand * and ?, which Windows shells leave to the program. Keep a path that has no match.

    Typer can expand every argument, but would also treat a `--pattern` such as \\d* as a glob.
    """
    expanded_paths = []
    for path in paths:
        expanded_paths += _find_glob_matches(path) or [path]
    return expanded_paths


def is_image_file(path: str) -> bool:
    """Return whether the file's content is an image or a PDF, whatever its suffix."""
    if not os.path.isfile(path):
        return False
    header = InputFile(path).read_header()
    if formats.has_known_signature(header):
        return True
    try:
        with closing(Document(path)):
            return True
    except InputError:
        return False


def _find_glob_matches(path: str) -> list[str]:
    if os.path.lexists(path):
        return [path]
    pattern = path.replace("[", "[[]")  # brackets are literal, as in "scan [1].png"
    return sorted(glob.glob(pattern, recursive=True), key=_build_natural_sort_key)


def _build_natural_sort_key(name: str) -> tuple[list[str | int], str]:
    """Return a key that ignores case and compares runs of digits by value."""
    parts = re.split(r"([0-9]+)", name.casefold())  # the runs of digits get the odd indices
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def _create_input_file(path: str, *, allow_pipe: bool) -> InputFile:
    try:
        file_mode = os.stat(path).st_mode
    except OSError:
        return InputFile(path)  # the loader reports the cause
    if stat.S_ISREG(file_mode):
        return InputFile(path)
    if allow_pipe and stat.S_ISFIFO(file_mode):
        return InputFile(path, data=Path(path).read_bytes())
    return InputFile(path, error="not a regular file")
