"""Load the pages of any image that Pillow decodes, upright and with square pixels."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, cast

import cv2
import numpy as np
from PIL import ExifTags, Image

from recognize.pipeline.load.formats import check_compression
from recognize.pipeline.load.limits import MAX_COLOUR_PIXELS, UnreadableFileError, check_image_size
from recognize.pipeline.load.pixels import build_page_from_image, convert_pillow_to_array
from recognize.pipeline.values import ImageArray, Page

if TYPE_CHECKING:
    from PIL.TiffImagePlugin import TiffImageFile

_MAX_UNVERIFIED_PNG_PIXELS = 50_000_000

# An EXIF orientation is an optional transposition, followed by an optional flip.
_UPRIGHT = 1
_VALID_ORIENTATIONS = range(1, 9)
_TRANSPOSED_ORIENTATIONS = range(5, 9)
_FLIP_HORIZONTAL, _FLIP_BOTH, _FLIP_VERTICAL = 1, -1, 0  # the codes of cv2.flip
_FLIP_BY_ORIENTATION = {
    2: _FLIP_HORIZONTAL,
    3: _FLIP_BOTH,
    4: _FLIP_VERTICAL,
    6: _FLIP_HORIZONTAL,
    7: _FLIP_BOTH,
    8: _FLIP_VERTICAL,
}

# The ratio of the higher resolution to the lower. Outside this range, pixels count as square:
# a smaller ratio is negligible, and a larger one is invalid metadata.
_MIN_DPI_RATIO = 1.05
_MAX_DPI_RATIO = 4.5


class ImagePages:
    """The `PageSource` of a Pillow image.

    `reopen` opens the image's file again. If it is None, the caller owns the image, which is then
    neither modified nor closed.
    """

    def __init__(self, image: Image.Image, reopen: Callable[[], Image.Image] | None = None) -> None:
        self._image: Image.Image | None = image
        self._reopen = reopen
        self._initial_frame = image.tell()
        self._page_frames = _list_page_frames(image)

    def __len__(self) -> int:
        return len(self._page_frames)

    def load_page(self, index: int) -> Page:
        """Return the page at `index`, counted from 0."""
        pixels, orientation, pixel_aspect = self._decode_frame(self._page_frames[index])
        pixels = _apply_orientation(pixels, orientation)
        height, width = pixels.shape[:2]
        if pixel_aspect != 1:
            pixels = _resample_to_square_pixels(pixels, pixel_aspect)
        return build_page_from_image(pixels, width, height)

    def close(self) -> None:
        """Close the image or, if the caller owns it, restore its current frame."""
        if self._image and self._reopen:
            self._image.close()
        elif self._image:
            self._image.seek(self._initial_frame)

    def _decode_frame(self, frame: int | None) -> tuple[ImageArray, int, float]:
        """Return a frame's pixels as stored, its EXIF orientation and its pixel aspect ratio."""
        if frame is None:
            raise UnreadableFileError("cut short or damaged: the file is lost from this page on")
        image = self._image or cast("Callable[[], Image.Image]", self._reopen)()
        if self._reopen and len(self) == 1:
            self._image = None  # frees Pillow's copy of the pixels before the later stages run
        image.seek(frame)
        check_image_size(*image.size)
        if self._reopen:
            _prepare_large_image(image)
        pixel_aspect = _compute_pixel_aspect(image)
        try:
            image.load()
        except OSError:
            if image.format == "TIFF":
                check_compression(cast("TiffImageFile", image).tag_v2)
            raise
        pixels = convert_pillow_to_array(image)
        # Read after load(), in which Pillow applies a TIFF's orientation and removes the tag.
        orientation = _read_orientation(image)
        return pixels, orientation, pixel_aspect


def _prepare_large_image(image: Image.Image) -> None:
    """Limit the memory that decoding `image` will take."""
    pixel_count = image.width * image.height
    if image.format == "PNG" and pixel_count > _MAX_UNVERIFIED_PNG_PIXELS:
        # Detect truncation before allocating a gigabyte for the rows that precede it.
        Image.open(getattr(image, "fp")).verify()  # noqa: B009
    if pixel_count > MAX_COLOUR_PIXELS:
        image.draft("L", None)  # the JPEG decoder then skips the chroma channels


def _list_page_frames(image: Image.Image) -> Sequence[int | None]:
    """Return the frame index of each page. None stands for the lost pages of a truncated TIFF."""
    if image.format == "TIFF":
        from recognize.pipeline.load.tiff import list_page_frames

        return list_page_frames(cast("TiffImageFile", image))
    if image.format == "DCX":
        return range(getattr(image, "n_frames", 1))
    return [image.tell()]  # in other formats, further frames are animation, layers or previews


def _read_orientation(image: Image.Image) -> int:
    """Return the EXIF orientation, from 1 to 8. Like image viewers, ignore invalid EXIF data."""
    try:
        orientation = image.getexif().get(ExifTags.Base.Orientation, _UPRIGHT)
    except (SyntaxError, ValueError):
        return _UPRIGHT
    return int(orientation) if orientation in _VALID_ORIENTATIONS else _UPRIGHT


def _apply_orientation(pixels: ImageArray, orientation: int) -> ImageArray:
    if orientation in _TRANSPOSED_ORIENTATIONS:
        pixels = np.asarray(cv2.transpose(pixels), np.uint8)
    if orientation in _FLIP_BY_ORIENTATION:
        pixels = np.asarray(cv2.flip(pixels, _FLIP_BY_ORIENTATION[orientation]), np.uint8)
    return pixels


def _compute_pixel_aspect(image: Image.Image) -> float:
    """Return a pixel's height divided by its width, in the upright image. A fax has about 2."""
    x_dpi, y_dpi = map(float, image.info.get("dpi", (0, 0)))
    has_resolution = x_dpi > 1 and y_dpi > 1
    if not has_resolution:
        return 1.0
    dpi_ratio = max(x_dpi / y_dpi, y_dpi / x_dpi)
    if not _MIN_DPI_RATIO < dpi_ratio < _MAX_DPI_RATIO:
        return 1.0
    if _read_orientation(image) in _TRANSPOSED_ORIENTATIONS:
        return y_dpi / x_dpi
    return x_dpi / y_dpi


def _resample_to_square_pixels(pixels: ImageArray, pixel_aspect: float) -> ImageArray:
    """Upsample the axis that has the lower resolution."""
    height, width = pixels.shape[:2]
    new_width = round(width * max(1 / pixel_aspect, 1))
    new_height = round(height * max(pixel_aspect, 1))
    return np.asarray(cv2.resize(pixels, (new_width, new_height)), np.uint8)
