"""The size limits of a page, and the exception for a file that the loader rejects.

The loader never downscales an image, because only the localizer knows the size of the writing.
"""

MAX_PIXELS = 256_000_000
# A3 at 600 dpi. Decoding colour takes 8 bytes per pixel, so a larger page is loaded as greyscale.
MAX_COLOUR_PIXELS = 70_000_000

PIXEL_LIMIT_MESSAGE = f"over the limit of {MAX_PIXELS // 1_000_000} megapixels a page"


class UnreadableFileError(Exception):
    """The cause of a rejection. `Document` converts it to an InputError with the file name."""


def check_image_size(width: int, height: int) -> None:
    """Raise UnreadableFileError if an image of this size has no pixels, or over MAX_PIXELS."""
    if width * height > MAX_PIXELS:
        raise UnreadableFileError(f"too large: {width} x {height} pixels is {PIXEL_LIMIT_MESSAGE}")
    if width * height == 0:
        raise UnreadableFileError("the image is empty")
