"""Turn a clean sheet into a scan or photo: viewpoint, ink colours, background and exposure.

Lengths are in pixels. A reflectance image is (rows, columns, RGB) floats, with white paper at 1.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np

from recognize.pipeline import geometry
from recognize.pipeline.geometry import Transform
from recognize.pipeline.training.synth import colours
from recognize.pipeline.training.synth.desk import generate_desk
from recognize.pipeline.training.synth.exposure import simulate_photo, simulate_scan
from recognize.pipeline.training.synth.sampling import (
    Rng,
    choose_uniform,
    generate_smooth_noise,
    sample_log_uniform,
)
from recognize.pipeline.training.synth.sheet import PEN_LAYER, Character, Sheet
from recognize.pipeline.values import Floats, GreyImage, ImageArray


@dataclass(frozen=True, eq=False)
class Photo:
    """A simulated image of a sheet, with the ground truth in the image's coordinates."""

    image: ImageArray
    inverted: GreyImage  # 255 where the ink is lighter than the paper
    warp_layer: Callable[..., np.ndarray]  # (sheet array[, interpolation]) to the image's pixels
    to_photo: Transform  # 3x3, from the sheet's pixels to the image's
    ink: GreyImage  # 255 on the labelled writing
    characters: list[Character]


def photograph_sheet(
    sheet: Sheet,
    angle: float = 0,
    zoom: float = 1,
    frame_size: tuple[int, int] | None = None,
    tiled: bool = False,
) -> Photo:
    """Return a Photo of `sheet`, rotated by `angle` radians and scaled by `zoom`.

    It shows the whole sheet, or as much as fits in a `frame_size` of (width, height).
    If `tiled`, the sheet is repeated to fill the frame.
    """
    rng = sheet.rng
    digit_height = sheet.digit_height * zoom
    on_desk = not sheet.cropped and not tiled and rng.random() < 0.25
    to_photo, frame_size = _sample_viewpoint(sheet, angle, zoom, frame_size, on_desk)
    warp_layer = partial(_warp_layer, to_photo, frame_size, zoom, tiled)
    layers = warp_layer(cv2.merge(list(sheet.layers))).astype(np.float32)
    ink = warp_layer(sheet.ink)

    # Vary the pen.
    is_scan = rng.random() < 0.22
    contrast = rng.uniform(0.7, 1) if is_scan else min(sample_log_uniform(rng, 0.24, 1.7), 0.97)
    if digit_height > 18 and not sheet.is_screen:
        layers[..., PEN_LAYER], ink = _vary_strokes(rng, layers[..., PEN_LAYER], ink, digit_height)
    if not is_scan and rng.random() < 0.6:
        cell_width = max(digit_height * sample_log_uniform(rng, 0.1, 1), 1.5)
        pressure = generate_smooth_noise(rng, ink.shape, cell_width)
        layers[..., PEN_LAYER] *= np.clip(0.85 + pressure * rng.uniform(0.05, 0.22), 0.35, 1)

    reflectance, inverted = _colour_layers(sheet, layers, warp_layer(sheet.negative), contrast)
    if on_desk:
        paper_mask = _draw_paper_mask(sheet, to_photo, ink.shape)[..., None] / np.float32(255)
        desk = generate_desk(rng, ink.shape, digit_height)[..., None] * colours.sample_tint(rng)
        reflectance += (desk - reflectance) * (1 - paper_mask)

    stroke_contrast = 0.7 * contrast
    if is_scan:
        image = simulate_scan(rng, reflectance, digit_height, stroke_contrast)
    else:
        stroke_width = _estimate_stroke_width(ink > 128)
        image = simulate_photo(rng, reflectance, digit_height, stroke_contrast, stroke_width)
    if rng.random() < 0.25:
        image = np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), np.uint8)
    characters = _transform_characters(sheet.characters, to_photo, zoom)
    return Photo(image, inverted, warp_layer, to_photo, ink, characters)


def _colour_layers(
    sheet: Sheet, layers: Floats, inverted: GreyImage, contrast: float
) -> tuple[Floats, GreyImage]:
    """Return the reflectance of (rows, columns, 4) `layers`, and the updated `inverted` mask.

    `contrast` is the fraction of light that the pen absorbs. Print absorbs at least as much.
    """
    rng = sheet.rng
    print_contrast = (
        contrast if rng.random() < 0.6 else rng.uniform(contrast, min(2.2 * contrast, 1))
    )
    layer_contrasts = np.array([contrast, print_contrast, print_contrast, contrast], np.float32)
    absorption = colours.sample_ink_absorption(rng) * layer_contrasts
    # In half of the photos, two crossing inks are darker than either alone.
    max_absorption = choose_uniform(rng, (print_contrast, min(1.5 * print_contrast, 0.97)))
    absorbed = cv2.transform(layers, absorption / 255)
    reflectance = 1 - np.minimum(absorbed, np.float32(max_absorption))
    if inverted.any():  # exchange the levels of paper (1) and print (1 - print_contrast)
        inversion = 2 - np.float32(print_contrast) - 2 * reflectance
        reflectance += inversion * (inverted[..., None] / np.float32(255))
    if rng.random() < (0.75 if sheet.is_screen else 0.04):
        glowing = rng.random() < 0.4
        reflectance, ink_is_lighter = colours.recolour_two_tone(rng, reflectance, glowing)
        if ink_is_lighter:
            inverted = ~inverted
    elif rng.random() < 0.04:  # a negative of the whole page
        reflectance = np.float32(2 - print_contrast) - reflectance
        inverted = ~inverted
    return reflectance, inverted


def _warp_layer(
    to_photo: Transform,
    frame_size: tuple[int, int],
    zoom: float,
    tiled: bool,
    layer: np.ndarray,
    interpolation: int = cv2.INTER_LINEAR,
) -> np.ndarray:
    if zoom < 0.7 and interpolation == cv2.INTER_LINEAR:  # downscale first, to avoid aliasing
        rows, columns = layer.shape[:2]
        new_columns, new_rows = max(round(columns * zoom), 1), max(round(rows * zoom), 1)
        to_photo = to_photo @ geometry.build_scaling(columns / new_columns, rows / new_rows)
        layer = cv2.resize(layer, (new_columns, new_rows), interpolation=cv2.INTER_AREA)
    border = cv2.BORDER_WRAP if tiled else cv2.BORDER_CONSTANT
    matrix = geometry.convert_to_opencv(to_photo)
    return cv2.warpPerspective(layer, matrix, frame_size, flags=interpolation, borderMode=border)


def _draw_paper_mask(sheet: Sheet, to_photo: Transform, shape: tuple[int, ...]) -> GreyImage:
    """Return a mask that is 255 on the paper: the sheet, extended by random margins."""
    rng = sheet.rng
    margins = rng.uniform(0, 1, 4) ** 2 * choose_uniform(rng, (1, 3, 3, 20)) + 0.05
    left_margin, top_margin, right_margin, bottom_margin = margins * sheet.digit_height
    height, width = sheet.ink.shape
    left, top, right, bottom = (
        -left_margin,
        -top_margin,
        width + right_margin,
        height + bottom_margin,
    )
    corners = np.array([[left, top], [right, top], [right, bottom], [left, bottom]])
    fixed_point = np.rint(geometry.transform_points(corners, to_photo) * 8).astype(np.int32)
    mask = np.zeros(shape, np.uint8)
    cv2.fillConvexPoly(mask, fixed_point, (255,), cv2.LINE_AA, shift=3)
    return mask


def _transform_characters(
    characters: list[Character], to_photo: Transform, zoom: float
) -> list[Character]:
    centers = np.array([(character.x, character.y) for character in characters]).reshape(-1, 2)
    boxes = np.array([character.box for character in characters]).reshape(-1, 4)
    photo_centers = geometry.transform_points(centers, to_photo).tolist()
    photo_boxes = geometry.transform_boxes(boxes, to_photo).tolist()
    return [
        replace(character, x=x, y=y, digit_height=character.digit_height * zoom, box=tuple(box))
        for character, (x, y), box in zip(characters, photo_centers, photo_boxes, strict=True)
    ]


def _sample_viewpoint(
    sheet: Sheet, angle: float, zoom: float, frame_size: tuple[int, int] | None, on_desk: bool
) -> tuple[Transform, tuple[int, int]]:
    """Return the homography from the sheet to the photo, and the photo's (width, height)."""
    rng = sheet.rng
    height, width = sheet.ink.shape
    perspective = np.eye(3)
    if not sheet.cropped and rng.random() < 0.4:
        perspective[2, :2] = rng.normal(0, 0.08, 2) / max(width, height)
        perspective[0, 1] = rng.normal(0, 0.04)
    centered_view = geometry.compose_transforms(
        geometry.build_scaling(zoom, zoom),
        geometry.build_rotation(angle),
        perspective,
        geometry.build_translation(-width / 2, -height / 2),
    )
    extent = geometry.transform_boxes(np.array([[0, 0, width, height]]), centered_view)[0, 2:]
    if frame_size is None:
        max_margin = choose_uniform(rng, (4, 4, 12))
        desk_margins = rng.uniform(1, max_margin, 2) * sheet.digit_height * zoom
        columns, rows = extent + desk_margins if on_desk else extent
        frame_size = max(int(columns), 8), max(int(rows), 8)
        offset = np.zeros(2)
    else:
        offset = rng.uniform(-0.5, 0.5, 2) * np.abs(extent - frame_size)
    center = np.array(frame_size) / 2 + offset
    return geometry.compose_transforms(
        geometry.build_translation(*center), centered_view
    ), frame_size


def _vary_strokes(
    rng: Rng, darkness: Floats, ink: GreyImage, digit_height: float
) -> tuple[Floats, GreyImage]:
    """Sometimes redraw the pen layer as hairlines or hollow strokes, too fine for a sprite.

    Return the layer's new `darkness` and the matching `ink`.
    """
    choice = rng.random()
    mask = (ink > 110) & (darkness > 40)
    if choice < (0.4 if digit_height > 40 else 0.07) and mask.any():
        from skimage.morphology import skeletonize

        skeleton = skeletonize(mask).astype(np.float32)
        hairline = cv2.GaussianBlur(skeleton, (0, 0), sample_log_uniform(rng, 0.5, 1))
        hairline = np.minimum(hairline / max(float(hairline.max()) * 0.55, 1e-3), 1)
        near_stroke = cv2.dilate(mask.astype(np.uint8), np.ones((5, 5), np.uint8)) > 0
        thin_ink = np.where(near_stroke, hairline * 255, ink).astype(np.uint8)
        peak = np.float32(rng.uniform(150, 255))
        return np.where(near_stroke, hairline * peak, darkness), thin_ink
    if choice > 0.96:
        edge_width = int(digit_height / 80) + 1
        interior = cv2.erode(darkness, np.ones((3, 3), np.uint8), iterations=edge_width)
        return darkness - interior * np.float32(rng.uniform(0.7, 1)), ink
    return darkness, ink


def _estimate_stroke_width(mask: np.ndarray) -> float:
    """Return area over half the perimeter. Counted pixel edges overestimate that by about 1.25."""
    edge_count = sum(np.count_nonzero(np.diff(mask, axis=axis)) for axis in (0, 1))
    return 2.5 * np.count_nonzero(mask) / edge_count if edge_count else 2.0
