"""Draw a result on its page: a frame and a label for each number. No label covers writing.

If the page is too dense for that, the texts go on a faded copy next to it, the transcript:

    +-------------+-------------+
    | [12.50] tea |  12.50      |
    | [ 3.20] jam |   3.20?     |
    +-------------+-------------+

All lengths are in pixels of the output image.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from recognize.pipeline.geometry import Box, transform_boxes
from recognize.pipeline.output.drawing import palette
from recognize.pipeline.output.drawing.primitives import format_percent, load_label_font, scale_page
from recognize.pipeline.results import PageResult
from recognize.pipeline.values import GreyImage, Page

_MIN_LONG_SIDE = 480  # a smaller page is enlarged, so that labels fit on it
_MIN_EDGE_CONTRAST = 48  # grey levels between a stroke and the adjacent background
_MIN_RULE_LENGTH = 15  # a shorter straight edge always counts as writing
_MAX_OCCUPIED_FRACTION = 0.02  # of a label's area; tolerates noise in the writing mask
_FONT_SIZE_PER_BOX_HEIGHT = 0.45
_MIN_FONT_SIZE = 11
_MIN_TRANSCRIPT_FONT_SIZE = 9
_REFERENCE_FONT_SIZE = 20  # text is measured at this size, then scaled to fit its box

Mask = NDArray[np.bool_]
Position = tuple[int, int]  # (x, y) of a top left corner


@dataclass(frozen=True)
class _Label:
    box: Box  # of the number
    text: str
    confidence_text: str
    colour: str
    font_size: int

    @property
    def line_width(self) -> int:
        """The width of the frame's outline, and the unit of the label's padding."""
        return self.font_size // 8

    @property
    def frame(self) -> tuple[int, int, int, int]:
        """(left, top, right, bottom) of the rectangle that is drawn around the number."""
        x, y, width, height = self.box
        margin = 2 * self.line_width
        return x - margin, y - margin, x + width + margin, y + height + margin


def draw_annotated_page(page: Page, result: PageResult, max_side: int = 2400) -> Image.Image:
    """Return an RGB image of `page` with the frame, text and confidence of each number.

    The page is scaled to a long side of at most `max_side` pixels. A transcript, if one is
    needed, doubles the image's short side.
    """
    long_side = max(page.pixels.shape)
    output_long_side = min(max(long_side, _MIN_LONG_SIDE), max_side)
    page = scale_page(page, output_long_side / long_side)
    labels = _build_labels(page, result)
    framed_image = _draw_frames(page, result, labels)
    labelled_image, all_labels_fit = _draw_labels(framed_image, page, labels)
    if all_labels_fit:
        return labelled_image
    transcript = _draw_transcript(page, labels)
    axis = 1 if framed_image.height >= framed_image.width else 0
    return Image.fromarray(np.concatenate([np.asarray(framed_image), np.asarray(transcript)], axis))


def draw_annotated_thumbnail(page: Page, result: PageResult) -> Image.Image:
    """Like `draw_annotated_page`, but keep the page's size and omit labels that do not fit."""
    labels = _build_labels(page, result)
    framed_image = _draw_frames(page, result, labels)
    labelled_image, _ = _draw_labels(framed_image, page, labels)
    return labelled_image


def _transform_boxes_to_page(page: Page, viewer_boxes: list[Box]) -> list[Box]:
    viewer_to_page = np.linalg.inv(page.to_viewer)
    page_boxes = transform_boxes(np.array(viewer_boxes).reshape(-1, 4), viewer_to_page)
    return [tuple(box) for box in page_boxes.tolist()]


def _build_labels(page: Page, result: PageResult) -> list[_Label]:
    boxes = _transform_boxes_to_page(page, [number.box for number in result.numbers])
    max_font_size = max(max(page.pixels.shape) / 45, 16)
    labels = []
    for number, box in zip(result.numbers, boxes, strict=True):
        font_size = np.clip(_FONT_SIZE_PER_BOX_HEIGHT * box[3], _MIN_FONT_SIZE, max_font_size)
        review_mark = "?" if number.needs_review else ""
        label = _Label(
            box=box,
            text=number.text,
            confidence_text=format_percent(number.confidence) + review_mark,
            colour=palette.NEEDS_REVIEW if number.needs_review else palette.CONFIDENT,
            font_size=int(font_size),
        )
        labels.append(label)
    return labels


def _draw_frames(page: Page, result: PageResult, labels: list[_Label]) -> Image.Image:
    """Return the page with a rectangle around each field and each number."""
    image = Image.fromarray(page.image).convert("RGB")
    draw = ImageDraw.Draw(image)
    field_boxes = _transform_boxes_to_page(page, [field.box for field in result.field_details])
    for x, y, width, height in field_boxes:
        draw.rectangle((x, y, x + width, y + height), outline=palette.FIELD)
    for label in labels:
        draw.rectangle(label.frame, outline=label.colour, width=label.line_width)
    return image


def _draw_labels(image: Image.Image, page: Page, labels: list[_Label]) -> tuple[Image.Image, bool]:
    """Return a copy of `image` with the labels that fit, and whether all of them did."""
    if not labels:
        return image, True
    digit_height = int(np.median([label.box[3] for label in labels]))
    occupied = _compute_writing_mask(page.pixels, digit_height)
    _mark_numbers_occupied(occupied, labels)

    image = image.copy()
    draw = ImageDraw.Draw(image)
    all_labels_fit = True
    for label in labels:
        text = f"{label.text} ({label.confidence_text})"
        font = load_label_font(label.font_size)
        padding = label.line_width
        width = int(font.getlength(text)) + 4 * padding
        height = label.font_size + 2 * padding
        positions = _list_adjacent_positions(label, width, height)
        position = _reserve_area(occupied, list(positions.values()), width, height)
        if position is None:
            all_labels_fit = False
            continue
        left, top = position
        draw.rectangle((left, top, left + width - 1, top + height - 1), fill=label.colour)
        draw.text((left + 2 * padding, top + height / 2), text, "white", font, anchor="lm")
    return image, all_labels_fit


def _draw_transcript(page: Page, labels: list[_Label]) -> Image.Image:
    """Return a faded page with each text in its number's box, and the confidences that fit."""
    faded_pixels = 223 + page.pixels // 8
    image = Image.fromarray(faded_pixels).convert("RGB")
    draw = ImageDraw.Draw(image)
    for label in labels:
        x, y, width, height = label.box
        font = load_label_font(_compute_transcript_font_size(label))
        draw.rectangle((x, y, x + width, y + height), fill="white")
        draw.text((x + width / 2, y + height / 2), label.text, label.colour, font, anchor="mm")

    occupied = np.zeros(page.pixels.shape, bool)
    _mark_numbers_occupied(occupied, labels)
    # Numbers that need review get the free space first.
    for label in sorted(labels, key=lambda label: label.colour == palette.CONFIDENT):
        font = load_label_font(label.font_size - 2)
        width = int(font.getlength(label.confidence_text))
        height = label.font_size
        positions = _list_adjacent_positions(label, width, height)
        # Above or below, a confidence could be attributed to the number in the next row.
        position = _reserve_area(occupied, [positions["right"], positions["left"]], width, height)
        if position is not None:
            draw.text(position, label.confidence_text, palette.DISCARDED, font)
    return image


def _compute_transcript_font_size(label: _Label) -> int:
    """Return the font size at which the label's text fills its box."""
    _, _, width, height = label.box
    reference_width = max(load_label_font(_REFERENCE_FONT_SIZE).getlength(label.text), 1)
    size_for_width = _REFERENCE_FONT_SIZE * (width + 4) / reference_width
    return max(int(min(height, size_for_width)), _MIN_TRANSCRIPT_FONT_SIZE)


def _compute_writing_mask(pixels: GreyImage, digit_height: int) -> Mask:
    """Return the edges of all strokes, except the long straight edges of rules and boxes."""
    gradient = cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, np.ones((3, 3)))
    edges = (gradient > _MIN_EDGE_CONTRAST).view(np.uint8)
    rule_length = max(3 * digit_height // 2, _MIN_RULE_LENGTH) | 1  # odd, to centre the kernel
    horizontal_rules = cv2.morphologyEx(edges, cv2.MORPH_OPEN, np.ones((1, rule_length)))
    vertical_rules = cv2.morphologyEx(edges, cv2.MORPH_OPEN, np.ones((rule_length, 1)))
    return np.asarray(edges > np.maximum(horizontal_rules, vertical_rules))


def _mark_numbers_occupied(occupied: Mask, labels: list[_Label]) -> None:
    for x, y, width, height in np.clip([label.box for label in labels], 0, None):
        occupied[y : y + height, x : x + width] = True


def _list_adjacent_positions(label: _Label, width: int, height: int) -> dict[str, Position]:
    """Return where a `width` by `height` area touches the label's frame, in order of preference."""
    left, top, right, bottom = label.frame
    return {
        "above": (left, top - height),
        "below": (left, bottom),
        "right": (right, top),
        "left": (left - width, top),
        "above, right-aligned": (right - width, top - height),
        "below, right-aligned": (right - width, bottom),
    }


def _reserve_area(
    occupied: Mask, positions: list[Position], width: int, height: int
) -> Position | None:
    """Mark the least occupied area at one of `positions` as occupied, and return its position.

    Areas are first shifted to lie inside the image. Return None if none is free enough.
    """
    max_position = np.maximum(np.subtract(occupied.shape[::-1], (width, height)), 0)
    clamped_positions = np.clip(positions, 0, max_position).tolist()
    areas = [np.s_[y : y + height, x : x + width] for x, y in clamped_positions]
    rows, columns = min(areas, key=lambda area: np.count_nonzero(occupied[area]))
    if occupied[rows, columns].mean() > _MAX_OCCUPIED_FRACTION:
        return None
    occupied[rows, columns] = True
    return columns.start, rows.start
