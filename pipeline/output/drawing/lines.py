"""Draw the line recognizer's input and output: the strips, their outlines and their ink masks."""

from collections.abc import Sequence
from math import ceil

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageOps

from recognize.pipeline.output.drawing import palette
from recognize.pipeline.output.drawing.primitives import draw_label_map, load_label_font
from recognize.pipeline.values import Floats, Line, Strip

_INK_THRESHOLD = 90  # of 255: pixels of an ink mask above this level are drawn
_SAMPLES_PER_PIXEL = 1.5  # at least; with fewer samples than output pixels, strokes have holes
_OUTLINE_STEP = 16  # strip columns between the vertices of an outline

# The montage's layout, in pixels.
_MARGIN = 6
_CAPTION_HEIGHT = 20
_CAPTION_FONT_SIZE = 15
_MAX_STRIP_WIDTH = 4000  # a wider strip is cropped


def compute_strip_outline(strip: Strip) -> Floats:
    """Return the (vertices, 2) polygon of `strip` in page pixels: the top edge, then the bottom."""
    last_column = len(strip.top) - 1
    columns = np.append(np.arange(0, last_column, _OUTLINE_STEP), last_column)
    return np.vstack([strip.top[columns], strip.bottom[columns[::-1]]])


def draw_ink_layer(lines: Sequence[Line], shape: tuple[int, ...], zoom: float) -> Image.Image:
    """Return a transparent image with each strip's ink mask projected back onto the page.

    `shape` is the page's (height, width). The image is `zoom` times that size.
    """
    height, width = (max(round(side * zoom), 1) for side in shape)
    ink_mask = np.zeros((height, width), np.uint8)
    for line in lines:
        if line.strip:
            points = _project_ink_to_page(line.strip, zoom)
            x, y = np.floor(points).astype(int).T
            is_inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
            ink_mask[y[is_inside], x[is_inside]] = 1
    return draw_label_map(ink_mask, [palette.LINE])


def _project_ink_to_page(strip: Strip, zoom: float) -> Floats:
    """Return (samples, 2) points (x, y) that cover the strip's ink on the zoomed page."""
    row_count = len(strip.ink)
    output_height = zoom * float(np.hypot(*(strip.bottom - strip.top).T).max())
    upsampling = max(ceil(_SAMPLES_PER_PIXEL * output_height / row_count), 1)
    upsampled_ink = cv2.resize(strip.ink, None, fx=upsampling, fy=upsampling)
    rows, columns = np.nonzero(upsampled_ink > _INK_THRESHOLD)

    top_points = cv2.resize(strip.top[None], None, fx=upsampling, fy=1)[0, columns]
    bottom_points = cv2.resize(strip.bottom[None], None, fx=upsampling, fy=1)[0, columns]
    strip_rows = (rows[:, None] + 0.5) / upsampling - 0.5  # pixel centres, before upsampling
    row_fractions = strip_rows / max(row_count - 1, 1)
    return np.asarray(zoom * (top_points + row_fractions * (bottom_points - top_points)))


def draw_strip(strip: Strip) -> Image.Image:
    """Return an RGB image of the line recognizer's input, above the ink mask that it predicted."""
    input_rgb = np.dstack([strip.image] * 3)
    ink_rgb = ImageOps.colorize(Image.fromarray(strip.ink), black="white", white=palette.LINE)
    return Image.fromarray(np.vstack([input_rgb, np.asarray(ink_rgb)]))


def draw_strip_montage(lines: Sequence[Line], line_indices: Sequence[int]) -> Image.Image:
    """Stack the strips of the given lines, each captioned with its index and best path."""
    captions = []
    strip_images = []
    for index in line_indices:
        if strip := lines[index].strip:
            captions.append(f"line {index}:  {strip.text}")
            strip_images.append(draw_strip(strip))

    font = load_label_font(_CAPTION_FONT_SIZE)
    content_widths = [font.getlength(caption) for caption in captions]
    content_widths += [image.width for image in strip_images]
    width = min(int(max(content_widths, default=0)), _MAX_STRIP_WIDTH) + 2 * _MARGIN
    height = sum(image.height + _CAPTION_HEIGHT + _MARGIN for image in strip_images) + _MARGIN

    montage = Image.new("RGB", (width, height), "white")
    draw = ImageDraw.Draw(montage)
    y = _MARGIN
    for caption, image in zip(captions, strip_images, strict=True):
        draw.text((_MARGIN, y), caption, palette.INK, font)
        montage.paste(image, (_MARGIN, y + _CAPTION_HEIGHT))
        y += image.height + _CAPTION_HEIGHT + _MARGIN
    return montage
