"""Detect whether an image has colour, or can be stored as greyscale."""

import cv2

from recognize.pipeline.values import ImageArray

# Levels of 255. A difference between channels up to this is scanner tint or JPEG noise.
_MAX_GREY_CHANNEL_DIFFERENCE = 24
_ROW_STEP = 4  # rows; the smallest readable digit still crosses two sampled rows
_BAND_HEIGHT = 256  # rows tested at a time, so that a colour image returns early


def has_colour(image: ImageArray) -> bool:
    """Return whether a (rows, columns, 3 or 4) uint8 image has a coloured pixel.

    The order of the first three channels does not matter. A fourth is ignored.
    """
    for top in range(0, len(image), _BAND_HEIGHT):
        sampled_rows = image[top : top + _BAND_HEIGHT : _ROW_STEP]
        first, second, third, *_ = cv2.split(sampled_rows)
        for channel_pair in (first, second), (second, third), (first, third):
            if cv2.absdiff(*channel_pair).max() > _MAX_GREY_CHANNEL_DIFFERENCE:
                return True
    return False
