"""Split an image into horizontal bands, so that a conversion needs no second full-size copy."""

from collections.abc import Iterator

from PIL import Image

_PIXELS_PER_BAND = 250_000  # small enough for the CPU cache


def iterate_bands(image: Image.Image) -> Iterator[tuple[slice, Image.Image]]:
    """Yield the row range and the crop of each full-width band, from top to bottom."""
    band_height = max(_PIXELS_PER_BAND // image.width, 1)
    for top in range(0, image.height, band_height):
        bottom = min(top + band_height, image.height)
        yield slice(top, bottom), image.crop((0, top, image.width, bottom))
