"""The recognizer's targets for a row of a generated page, where each pixel's owner is known."""

from itertools import pairwise

import cv2
import numpy as np

from recognize.pipeline.localize.line_crops import CROP_HEIGHT, LineCrop, sample_image
from recognize.pipeline.localize.line_recognizer import FRAME_WIDTH, ORIENTATIONS, SPACE
from recognize.pipeline.training.rebuild.line_targets import (
    UNKNOWN,
    LabelledCrop,
    create_unknown_targets,
    encode_offsets,
    transliterate,
)
from recognize.pipeline.training.synth.camera import Photo
from recognize.pipeline.training.synth.sheet import Character, Row, Sheet
from recognize.pipeline.values import CROP_DIGIT_HEIGHT, Floats

_PEAK_TOLERANCE = 3.5  # columns by which a CTC peak may miss the centre of its character
_MIN_VOTING_INK = 30  # of MAX_INK; fainter pixels have no offset to predict


def label_synthetic_crop(sheet: Sheet, photo: Photo, row: Row, crop: LineCrop) -> LabelledCrop:
    """Return `crop`, which follows `row` of `sheet` in `photo`, with its text and targets."""
    characters = [photo.characters[index] for index in row.character_indices]
    frame_count = crop.grid.shape[1] // FRAME_WIDTH
    targets = create_unknown_targets(frame_count)

    # A scanned word is one Character with several letters, whose positions are unknown.
    is_single = np.array([len(character.text) == 1 for character in characters])
    boxes = np.array([character.box for character in characters], float)
    half_widths = boxes[:, 2] / 2 / crop.centerline.size * CROP_DIGIT_HEIGHT
    tolerances = np.where(is_single, _PEAK_TOLERANCE, half_widths + 4)
    frame_centers = (np.arange(frame_count) + 0.5) * FRAME_WIDTH
    offsets = _find_center_columns(crop, boxes) - frame_centers[:, None]  # (frames, characters)
    nearest = (np.abs(offsets) - tolerances).argmin(1)
    is_near = (np.abs(offsets) < tolerances).any(1)
    is_located = is_near & is_single[nearest]

    vertical_offsets, height_errors = _measure_geometry(crop.grid, characters, nearest)
    located_targets = {
        "center_offset": encode_offsets(offsets[np.arange(frame_count), nearest]),
        "vertical_offset": encode_offsets(vertical_offsets),
        "height_error": encode_offsets(height_errors),
        "raised": np.array([character.superscript for character in characters])[nearest],
    }
    for name, values in located_targets.items():
        targets[name][is_located] = values[is_located]
    is_struck = np.array([character.struck_out for character in characters])
    targets["struck"][is_near] = is_struck[nearest[is_near]]
    targets["orientations"][is_near] = ORIENTATIONS.index("upright")
    targets["allows_character"][:] = is_near

    owners = _find_pixel_owners(sheet, photo, row, crop.grid)
    ink = sample_image(photo.ink, crop.grid, fill=0) // 2 * (owners >= 0)
    is_in_scanned_word = (is_near & ~is_located).repeat(FRAME_WIDTH)
    ink_targets = np.where(is_in_scanned_word, UNKNOWN, ink.astype(int))
    targets["ink"][:] = ink_targets.T.reshape(targets["ink"].shape)
    voting_owners = np.where(ink > _MIN_VOTING_INK, owners, -1)
    block_owners = voting_owners.reshape(-1, 2, frame_count, FRAME_WIDTH).max((1, 3)).T
    pixel_offsets = encode_offsets(np.take_along_axis(offsets, block_owners, 1))
    is_known = (block_owners >= 0) & is_single[block_owners]
    targets["pixel_offsets"][:] = np.where(is_known, pixel_offsets, UNKNOWN)
    return LabelledCrop(crop.image, _join_characters(characters), targets)


def _find_center_columns(crop: LineCrop, boxes: np.ndarray) -> np.ndarray:
    """Return the column of the crop at the centre of each of (n, 4) boxes on the page."""
    direction = crop.centerline.direction
    column_positions = crop.grid[CROP_HEIGHT // 2] @ direction
    box_positions = (boxes[:, :2] + boxes[:, 2:] / 2) @ direction
    return np.asarray(
        np.interp(box_positions, column_positions, np.arange(len(column_positions)) + 0.5)
    )


def _measure_geometry(
    grid: Floats, characters: list[Character], nearest: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each frame's vertical offset and height error, from its `nearest` character."""
    sizes = np.array([character.digit_height for character in characters])[nearest]
    centers = np.array([(character.x, character.y) for character in characters])[nearest]
    tops = grid[0, ::FRAME_WIDTH]
    row_steps = grid[1, ::FRAME_WIDTH] - tops
    center_rows = np.vecdot(centers - tops, row_steps) / np.vecdot(row_steps, row_steps)
    return center_rows - (CROP_HEIGHT - 1) / 2, sizes / np.hypot(*row_steps.T) - CROP_DIGIT_HEIGHT


def _find_pixel_owners(sheet: Sheet, photo: Photo, row: Row, grid: Floats) -> np.ndarray:
    """Return for each pixel of the crop the position in `row` of its character, or -1."""
    sheet_grid = cv2.perspectiveTransform(grid, np.linalg.inv(photo.to_photo)) - 0.5
    owners = cv2.remap(sheet.owner, sheet_grid, None, cv2.INTER_NEAREST)
    owners = cv2.dilate(owners, np.ones((2, 2)))
    positions = np.full(len(photo.characters) + 1, -1)
    positions[np.add(row.character_indices, 1)] = np.arange(len(row.character_indices))
    return np.asarray(positions[owners.astype(int)])


def _join_characters(characters: list[Character]) -> str:
    """Return the text of a row, with a space between tokens and before a superscript."""
    text = characters[0].text
    for previous, character in pairwise(characters):
        starts_token = (
            previous.token_index != character.token_index
            or character.superscript > previous.superscript
        )
        text += SPACE * starts_token + character.text
    return transliterate(text)
