"""The input of both networks: part of a page at some scale, with its illumination removed."""

import cv2
import numpy as np
from numpy.typing import NDArray

from recognize.pipeline.resize import halve_image
from recognize.pipeline.values import ImageArray

# (rows, columns, 3): brightness and two colour differences (YCrCb). Paper is near 0.
ContrastImage = NDArray[np.int8]

_CELL_SIZE = 8  # pixels; illumination changes slowly, so it is measured once per cell
_BACKGROUND_WINDOW = 5  # cells over which the paper's colour is averaged
_DEVIATION_WINDOW = 7  # cells over which the deviation from that colour is averaged
_OUTPUT_GAIN = 16  # output levels per mean deviation
_NOISE_FLOOR = 3  # grey levels added to the mean deviation, so that grain is not amplified


class ImagePyramid:
    """An image and its successive halvings, each computed when it is first needed."""

    def __init__(self, image: ImageArray) -> None:
        self._levels = [image]

    def get_level(self, scale: float) -> tuple[ImageArray, float]:
        """Return the level from which `scale` can be sampled without aliasing, and its scale."""
        index = max(int(np.log2(4 / 3 / scale)), 0)
        while len(self._levels) <= index and min(self._levels[-1].shape[:2]) > 1:
            self._levels.append(halve_image(self._levels[-1]))
        index = min(index, len(self._levels) - 1)
        return self._levels[index], 0.5**index


def normalize_contrast(image: ImageArray, inverted: bool = False) -> ContrastImage:
    """Return each pixel's difference from the local mean, divided by the local mean deviation.

    `image` is grey or RGB. With `inverted`, light ink comes out like dark ink.
    """
    is_colour = image.ndim == 3
    planes = cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb) if is_colour else image
    size = planes.shape[1::-1]

    background = cv2.convertScaleAbs(_average_over_cells(planes, _BACKGROUND_WINDOW))
    background = cv2.resize(background, size)
    deviation = _average_over_cells(cv2.absdiff(planes, background), _DEVIATION_WINDOW)
    if is_colour:
        deviation = cv2.transform(deviation, np.ones((1, 3)))

    # The gain is stored in 8 bits, where 255 is the gain on blank paper.
    gain = cv2.convertScaleAbs(255 * _NOISE_FLOOR / (deviation + _NOISE_FLOOR))
    gain = cv2.resize(gain, size).astype(np.int16)
    scale = (-1 if inverted else 1) * _OUTPUT_GAIN / (255 * _NOISE_FLOOR)
    difference = cv2.subtract(planes, background, dtype=cv2.CV_16S)
    gains = cv2.merge([gain] * 3) if is_colour else gain
    result = cv2.multiply(difference, gains, scale=scale, dtype=cv2.CV_8S)
    if not is_colour:
        no_colour = np.zeros_like(result)
        result = cv2.merge([result, no_colour, no_colour])
    return np.asarray(result, np.int8)


def _average_over_cells(planes: np.ndarray, window: int) -> np.ndarray:
    """Return one mean per cell, over a square of `window` cells around it."""
    row_count, column_count = (side // _CELL_SIZE for side in planes.shape[:2])
    whole_cells = planes[: row_count * _CELL_SIZE or None, : column_count * _CELL_SIZE or None]
    size = max(column_count, 1), max(row_count, 1)
    cells = cv2.resize(whole_cells, size, interpolation=cv2.INTER_AREA).astype(np.float32)
    return cv2.blur(cells, (window, window), borderType=cv2.BORDER_REFLECT)
