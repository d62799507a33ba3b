"""Convert any pixel format to 8-bit greyscale or RGB, and wrap the array in a `Page`."""

from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from recognize.pipeline.geometry import build_scaling
from recognize.pipeline.load.bands import iterate_bands
from recognize.pipeline.load.colour import has_colour
from recognize.pipeline.load.limits import MAX_COLOUR_PIXELS, UnreadableFileError, check_image_size
from recognize.pipeline.load.transparency import choose_background_level, composite_on_background
from recognize.pipeline.values import GreyImage, ImageArray, Page


def build_page_from_image(image: ImageArray, width: int, height: int) -> Page:
    """Return a page that holds `image`, and whose results are scaled to `width` x `height`."""
    row_count, column_count = image.shape[:2]
    to_viewer = build_scaling(width / column_count, height / row_count)
    return Page(image, width, height).resampled(image, to_viewer)


def convert_pillow_to_array(image: Image.Image) -> ImageArray:
    """Return uint8 pixels: (rows, columns, 3) RGB if the image has colour, else (rows, columns)."""
    if image.mode.startswith(("I", "F")):  # 16-bit, 32-bit or floating-point greyscale
        return _reduce_bit_depth(image)

    is_grey = Image.getmodebase(image.mode) == "L"
    if is_grey or image.width * image.height > MAX_COLOUR_PIXELS:
        return _convert_to_mode(image, "L")

    rgb = _convert_to_mode(image, "RGB")
    if has_colour(rgb):
        return rgb
    return np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), np.uint8)


def convert_array_to_pillow(array: NDArray[Any]) -> Image.Image:
    """Convert a numeric (rows, columns) or (rows, columns, channels) array to an 8-bit image.

    One to four channels mean grey, grey with alpha, RGB and RGBA.
    """
    if array.dtype.kind not in "biuf":
        raise UnreadableFileError(f"an array of {array.dtype} is not an image")
    has_channels = array.ndim == 3 and 1 <= array.shape[2] <= 4
    if array.ndim != 2 and not has_channels:
        raise UnreadableFileError(
            f"an array of shape {array.shape} is not an image: expected rows x columns, "
            "with up to 4 channels (a stack of digits goes to read_digits)"
        )
    check_image_size(width=array.shape[1], height=array.shape[0])
    if array.dtype != np.uint8 or array.max() == 1:  # a maximum of 1 marks a binary mask
        array = scale_to_uint8(array)
    if has_channels and array.shape[2] == 1:
        array = array[..., 0]
    return Image.fromarray(array)


def scale_to_uint8(
    values: NDArray[Any], value_range: tuple[float, float] | None = None
) -> NDArray[np.uint8]:
    """Map `value_range` linearly to 0..255. NaN and infinity become 255.

    The default range ends at the maximum of `values`, since files rarely state how many bits they
    use. It starts at 0 unless values are negative: stretching both ends would amplify the grain of
    blank paper into ink.
    """
    values = values.astype(np.float32)
    low, high = value_range or _compute_value_range([values])
    values[~np.isfinite(values)] = high
    values -= low
    values *= 255 / (high - low) if high > low else 0
    return np.asarray(np.rint(values, out=values), np.uint8)


def _compute_value_range(arrays: Iterable[NDArray[Any]]) -> tuple[float, float]:
    """Return the smallest range that contains 0 and every finite value of `arrays`."""
    low = high = 0.0
    for values in arrays:
        is_finite = np.isfinite(values)
        low = min(low, float(values.min(initial=0, where=is_finite)))
        high = max(high, float(values.max(initial=0, where=is_finite)))
    return low, high


def _reduce_bit_depth(image: Image.Image) -> GreyImage:
    value_range = _compute_value_range(np.asarray(band) for _, band in iterate_bands(image))
    grey = np.empty((image.height, image.width), np.uint8)
    for rows, band in iterate_bands(image):
        grey[rows] = scale_to_uint8(np.asarray(band), value_range)
    return grey


def _convert_to_mode(image: Image.Image, mode: str) -> ImageArray:
    """Return the pixels in Pillow's `mode` "L" or "RGB", with any transparency flattened."""
    background_level = choose_background_level(image) if image.has_transparency_data else None
    channel_axis = (3,) if mode == "RGB" else ()
    pixels = np.empty((image.height, image.width, *channel_axis), np.uint8)
    for rows, band in iterate_bands(image):
        if background_level is not None:
            band = composite_on_background(band, background_level)
        elif band.mode == "LAB":  # Pillow converts LAB only to RGB
            band = band.convert("RGB")
        if band.mode != mode:
            band = band.convert(mode)
        pixels[rows] = np.asarray(band)
    return pixels
