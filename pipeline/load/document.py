"""Open a source for random access to its pages, and report every failure as an InputError."""

import io
import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property, partial
from typing import Protocol

import numpy as np
from PIL import Image

from recognize.pipeline.errors import InputError
from recognize.pipeline.load import formats
from recognize.pipeline.load.digest import compute_digest, compute_stream_digest
from recognize.pipeline.load.images import ImagePages
from recognize.pipeline.load.limits import MAX_PIXELS, PIXEL_LIMIT_MESSAGE, UnreadableFileError
from recognize.pipeline.load.pixels import convert_array_to_pillow
from recognize.pipeline.stages import Source
from recognize.pipeline.values import Page

# PDFium is not thread-safe, and Pillow's size limit and the warning filters are global.
_DECODER_LOCK = threading.RLock()

_Stream = io.BytesIO | io.BufferedReader


class PageSource(Protocol):
    """The decoder of one open image or PDF. Its pages are indexed from 0."""

    def __len__(self) -> int: ...
    def load_page(self, index: int) -> Page: ...
    def close(self) -> None: ...


class Document:
    """An open source with a `name` and a `page_count`. The caller must close it."""

    def __init__(self, source: Source) -> None:
        self.name = _get_source_name(source)
        with self._guard_decoder(), ExitStack() as resources:
            self._stream: _Stream | None = None
            if isinstance(source, np.ndarray):
                self._pages: PageSource = ImagePages(convert_array_to_pillow(source))
            elif isinstance(source, Image.Image):
                self._pages = ImagePages(source)
            else:
                self._stream = _open_stream(source, resources)
                self._pages = _open_pages(self._stream)
            resources.callback(self._pages.close)
            self.page_count = len(self._pages)
            self._resources = resources.pop_all()

    @cached_property
    def digest(self) -> str | None:
        """The digest of the file's bytes; None for an array or a Pillow image, which have none."""
        with self._guard_decoder():
            return compute_stream_digest(self._stream) if self._stream else None

    def load_page(self, number: int) -> Page:
        """Return page `number`, counted from 1, with its file name and digest."""
        file_digest = self.digest  # computed first, since a decoder may close the stream
        with self._guard_decoder():
            page = self._pages.load_page(number - 1)
        digest = file_digest or compute_digest(page.image.tobytes())
        return replace(page, file=self.name, number=number, digest=digest)

    def close(self) -> None:
        """Release the decoder, and the file if this object opened it."""
        with self._guard_decoder():
            self._resources.close()

    @contextmanager
    def _guard_decoder(self) -> Iterator[None]:
        """Hold the decoder lock, apply MAX_PIXELS, and convert any exception to InputError."""
        with _DECODER_LOCK, warnings.catch_warnings(action="ignore"):
            previous_limit = Image.MAX_IMAGE_PIXELS
            Image.MAX_IMAGE_PIXELS = MAX_PIXELS
            try:
                yield
            except Exception as error:  # decoders raise nearly every type on a damaged file
                raise InputError(self.name, _describe_error(error)) from error
            finally:
                Image.MAX_IMAGE_PIXELS = previous_limit


def _get_source_name(source: Source) -> str:
    """Return the path of `source`, or its type, such as "<bytes>", if it has none."""
    path = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    if isinstance(path, str | os.PathLike):
        return os.fsdecode(path)
    return f"<{type(source).__name__}>"


def _open_stream(source: Source, resources: ExitStack) -> _Stream:
    """Return a seekable stream of the source's bytes. `resources` closes a file opened here."""
    stream: _Stream
    if isinstance(source, bytes | bytearray | memoryview):
        stream = io.BytesIO(source)
    elif isinstance(source, str | os.PathLike):
        stream = resources.enter_context(open(source, "rb"))  # noqa: SIM115
    elif isinstance(source, io.TextIOBase):
        raise UnreadableFileError('the file is open as text: open it with mode "rb"')
    elif hasattr(source, "read"):  # copied, because the decoders seek in a file and close it
        stream = io.BytesIO(source.read())
    else:
        raise UnreadableFileError(
            "expected a path, bytes, an open file, a Pillow image or an array"
        )
    return stream if stream.seekable() else io.BytesIO(stream.read())


def _open_pages(stream: _Stream) -> PageSource:
    header = stream.read(formats.HEADER_SIZE)
    if not header:
        raise UnreadableFileError("the file is empty")
    if formats.is_pdf(header):
        from recognize.pipeline.load.pdf import PdfPages  # images need not import PDFium

        return PdfPages(stream)
    open_image = partial(formats.open_image, stream, header)
    return ImagePages(open_image(), reopen=open_image)


def _describe_error(error: Exception) -> str:
    """Return the one-line cause that the user sees after the file name."""
    match error:
        case UnreadableFileError():
            return str(error)
        case FileNotFoundError():
            return "no such file"
        case IsADirectoryError():
            return "a directory, not a file"
        case OSError(strerror=str(reason)):
            return reason.lower()
        case Image.DecompressionBombError():
            return f"too large: {PIXEL_LIMIT_MESSAGE}"
        case ImportError():
            return f"its decoder cannot be loaded: {error}"
        case MemoryError():
            return "not enough memory to decode it"
    detail = " ".join(str(error).split()) or type(error).__name__
    return f"cut short or damaged: {detail}"
