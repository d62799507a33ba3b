"""Helpers that all rendered images share: the font, scaling, quantization and encoding."""

import io
from base64 import b64encode
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor, ImageFont

from recognize.pipeline.geometry import build_scaling
from recognize.pipeline.resize import scale_image
from recognize.pipeline.values import Page

_PNG_COMPRESSION_LEVEL = 1  # the fastest
_JPEG_QUALITY = 80


@cache
def load_label_font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """Return Matplotlib's DejaVu Sans at `size` pixels, or else Pillow's font, which lacks ½."""
    spec = find_spec("matplotlib")  # locates the package without its slow import
    package_directory = Path((spec and spec.origin) or "").parent
    font_path = package_directory / "mpl-data/fonts/ttf/DejaVuSans.ttf"
    if font_path.exists():
        return ImageFont.truetype(font_path, size)
    return ImageFont.load_default(size)


def format_percent(confidence: float) -> str:
    """Format a confidence from 0 to 1 as a whole percentage of at most 99%.

    It is rounded down, so that a confidence below the review threshold never appears to reach it.
    """
    return f"{min(int(100 * confidence), 99)}%"


def scale_page(page: Page, zoom: float) -> Page:
    """Return `page` resized by the factor `zoom`, with its viewer transform updated."""
    scaled_image = scale_image(page.image, zoom)
    y_scale, x_scale = np.divide(page.pixels.shape, scaled_image.shape[:2])
    return page.resampled(scaled_image, build_scaling(x_scale, y_scale))


def draw_label_map(labels: NDArray[Any], colours: list[str]) -> Image.Image:
    """Return a palette image of the (height, width) labels, in which label i is `colours[i - 1]`.

    Label 0 is transparent, or white where transparency is ignored.
    """
    image = Image.fromarray(labels.astype(np.uint8))
    rgb_colours = [ImageColor.getrgb(colour) for colour in ["white", *colours]]
    image.putpalette([channel for rgb in rgb_colours for channel in rgb])
    image.info["transparency"] = 0
    return image


def quantize_to_uint8(values: NDArray[Any]) -> NDArray[np.uint8]:
    """Round values from 0 to 1 to levels from 0 to 255. Others are clipped, and NaN becomes 0."""
    clipped_values = np.nan_to_num(values).clip(0, 1)
    return np.asarray(clipped_values * 255 + 0.5, np.uint8)


def encode_image(image: Image.Image, image_format: str = "png") -> bytes:
    """Return the contents of an image file. `image_format` is "png" or "jpeg"."""
    stream = io.BytesIO()
    image.save(stream, image_format, compress_level=_PNG_COMPRESSION_LEVEL, quality=_JPEG_QUALITY)
    return stream.getvalue()


def encode_data_url(image: Image.Image, image_format: str = "png") -> str:
    """Return `image` as a base64 data URL. `image_format` is "png" or "jpeg"."""
    payload = b64encode(encode_image(image, image_format)).decode()
    return f"data:image/{image_format};base64,{payload}"
