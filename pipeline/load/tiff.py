"""List the frames of a TIFF that are pages, and detect a truncated chain of frames."""

import ctypes
import struct
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from itertools import count
from typing import IO, Any

from PIL import ExifTags, _imaging
from PIL.TiffImagePlugin import ImageFileDirectory_v2, TiffImageFile

_PREVIEW_OR_MASK = 0b101  # bits of a frame's NewSubfileType
_UNREAD_OFFSET = -1
_HEADER_SIZE = 8  # bytes
_BIGTIFF_HEADER_SIZE = 16


def list_page_frames(image: TiffImageFile) -> list[int | None]:
    """Return each page's frame index. If the file is truncated, a final None marks the rest."""
    _silence_libtiff()
    frames: list[int | None] = []
    for frame in count():
        try:
            image.seek(frame)
        except EOFError:
            if _is_directory_complete(image):
                return frames or [0]
            break
        except Exception:  # Pillow raises many types on a damaged directory
            break
        subfile_type = image.tag_v2.get(ExifTags.Base.NewSubfileType, 0)
        if not subfile_type & _PREVIEW_OR_MASK:
            frames.append(frame)
    return [*frames, None]


def _is_directory_complete(image: TiffImageFile) -> bool:
    """Check the current frame's tags. Pillow silently treats truncated ones as the last frame."""
    if image.fp is None or image.tag_v2.offset is None:  # the caller has decoded it already
        return True
    directory = _read_directory(image.fp, image.tag_v2.offset)
    return bool(directory.next != _UNREAD_OFFSET)


def read_first_frame_tags(stream: IO[bytes]) -> Mapping[int, Any]:
    """Return the tags of a TIFF that Pillow cannot open, or {} if its header is invalid."""
    with suppress(SyntaxError, struct.error, OSError, ValueError, OverflowError):
        return _read_directory(stream)
    return {}


def _read_directory(stream: IO[bytes], offset: int | None = None) -> ImageFileDirectory_v2:
    """Read the image file directory (a frame's tags) at byte `offset`, by default the first.

    Its `next` is _UNREAD_OFFSET if it is truncated.
    """
    stream.seek(0)
    header = stream.read(_BIGTIFF_HEADER_SIZE)
    is_bigtiff = b"+" in header[2:4]
    directory = ImageFileDirectory_v2(header if is_bigtiff else header[:_HEADER_SIZE])
    stream.seek(directory.next if offset is None else offset)
    directory.next = _UNREAD_OFFSET  # load() overwrites it last
    directory.load(stream)
    return directory


@cache
def _silence_libtiff() -> None:
    """Remove libtiff's error handler, which writes to stderr without the file name."""
    with suppress(AttributeError, OSError):  # some builds of Pillow do not export the function
        ctypes.CDLL(_imaging.__file__).TIFFSetErrorHandler(None)
