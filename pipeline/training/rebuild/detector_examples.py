"""What the line detector learns from: squares of generated and real pages, at every scale."""

from collections import deque
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from recognize.pipeline import geometry
from recognize.pipeline.localize.line_detector import CELL_SIZE
from recognize.pipeline.training.data.scanned import ScannedPage
from recognize.pipeline.training.rebuild.detector_targets import (
    MAP_NAMES,
    Patch,
    build_patch,
    draw_line_masks,
    load_masked_page,
)
from recognize.pipeline.training.synth import colours
from recognize.pipeline.training.synth.bank import Bank
from recognize.pipeline.training.synth.camera import photograph_sheet
from recognize.pipeline.training.synth.desk import generate_scene
from recognize.pipeline.training.synth.fields import compose_amount, compose_table
from recognize.pipeline.training.synth.layouts import LAYOUT_WEIGHTS, compose_sheet
from recognize.pipeline.training.synth.pages import compose_manuscript, compose_single_token
from recognize.pipeline.training.synth.sampling import (
    Rng,
    choose_uniform,
    choose_weighted,
    sample_log_uniform,
)
from recognize.pipeline.training.synth.sheet import Sheet

SQUARE_SIZE = 256  # pixels

_SCANNED_FRACTION = 0.3  # of the squares
_PATCH_GAP = 16  # pixels between the patches of a square
_MIN_PATCH_WIDTH, _MIN_PATCH_HEIGHT = 60, 40  # pixels; a smaller remainder stays empty
_VIEWS_PER_SHEET = 3  # composing a sheet costs more than photographing it
# Ranges of digit heights in pixels, each with its weight.
_SIZE_WEIGHTS = {(0.6, 2.2): 0.6, (2.2, 7): 1.8, (7, 22): 7, (22, 70): 4, (70, 350): 0.8}


def generate_detector_examples(
    bank: Bank, pages: Sequence[ScannedPage], seed: int, count: int
) -> dict[str, np.ndarray]:
    """Return `count` squares: their `image`, and one array of targets for each of MAP_NAMES."""
    rng = np.random.default_rng(seed)
    synthetic_patches = _generate_synthetic_patches(rng, bank)
    squares = [
        _sample_scanned_square(rng, choose_uniform(rng, pages))
        if pages and rng.random() < _SCANNED_FRACTION
        else _pack_square(synthetic_patches)
        for _ in range(count)
    ]
    targets = np.stack([square.targets for square in squares], 1).astype(np.float16)
    images = np.stack([square.image for square in squares])
    return {"image": images, **dict(zip(MAP_NAMES, targets, strict=True))}


def _pack_square(patches: Iterator[Patch]) -> Patch:
    """Fill a square with patches from its top left, so that a small page wastes no space."""
    image = np.zeros((SQUARE_SIZE, SQUARE_SIZE, 3), np.int8)
    cell_count = SQUARE_SIZE // CELL_SIZE
    targets = np.full((len(MAP_NAMES), cell_count, cell_count), np.nan, np.float16)
    top = 0
    while top < SQUARE_SIZE - _MIN_PATCH_HEIGHT:
        left, row_height = 0, 0  # the first patch of a row sets its height
        while left < SQUARE_SIZE - _MIN_PATCH_WIDTH:
            patch = next(patches)
            visible = patch.image[: row_height or SQUARE_SIZE - top, : SQUARE_SIZE - left]
            height, width = visible.shape[:2]
            image[top : top + height, left : left + width] = visible
            cells = np.s_[:, : height // CELL_SIZE, : width // CELL_SIZE]
            targets[:, top // CELL_SIZE :, left // CELL_SIZE :][cells] = patch.targets[cells]
            left += width + _PATCH_GAP
            row_height = row_height or min(max(height, 60), SQUARE_SIZE - top)
        top += row_height + _PATCH_GAP
    return Patch(image, targets)


def _sample_angle(rng: Rng, may_tilt: bool) -> float:
    """Return radians. A text of few characters must not tilt far, or its direction is unknown."""
    tilt = rng.normal(0, choose_uniform(rng, (0.01, 0.03, 0.1 if may_tilt else 0.03)))
    if may_tilt and rng.random() < 0.1:
        tilt = rng.uniform(-np.pi / 4, np.pi / 4)
    return float(tilt + choose_weighted(rng, {0: 30, 1: 1.3, 2: 1, 3: 1.3}) * np.pi / 2)


def _generate_synthetic_patches(rng: Rng, bank: Bank) -> Iterator[Patch]:
    layouts = LAYOUT_WEIGHTS | {
        compose_amount: 7,
        compose_single_token: 14,
        compose_table: 22,
        compose_manuscript: 8 * bool(bank.lines),
    }
    recent_sheets: deque[tuple[Sheet, np.ndarray]] = deque(maxlen=12)
    while True:
        if rng.random() < 0.15:
            no_lines = np.zeros((SQUARE_SIZE // 2, SQUARE_SIZE, 3), np.uint8)
            desk = generate_scene(rng, no_lines.shape[:2])
            yield build_patch(desk, no_lines, inverted=no_lines[..., 0], zoom=1, angle=0)
        sheet = compose_sheet(
            rng, bank, sample_log_uniform(rng, 17, 28), choose_weighted(rng, layouts)
        )
        masks = draw_line_masks([row.centerline for row in sheet.group_rows()], sheet.ink.shape)
        recent_sheets.append((sheet, masks))
        for _ in range(_VIEWS_PER_SHEET * (len(recent_sheets) > 4)):
            yield _photograph_sheet(rng, *choose_uniform(rng, recent_sheets))


def _photograph_sheet(rng: Rng, sheet: Sheet, masks: np.ndarray) -> Patch:
    size = sample_log_uniform(rng, *choose_weighted(rng, _SIZE_WEIGHTS))
    if sheet.cropped:
        size = max(size, sample_log_uniform(rng, 9, 40))
    angle, zoom = _sample_angle(rng, may_tilt=len(sheet.characters) > 6), size / sheet.digit_height
    is_tiled = size < 22 and not sheet.cropped and rng.random() < 0.45
    is_sideways = np.sin(angle) ** 2 > 0.5
    extent = np.array(sheet.ink.shape if is_sideways else sheet.ink.shape[::-1]) * zoom
    if not sheet.cropped:
        extent += sample_log_uniform(rng, 2, 200) + SQUARE_SIZE * is_tiled
    width, height = np.clip(extent, 12, SQUARE_SIZE).astype(int).tolist()
    photo = photograph_sheet(sheet, angle, zoom, (width, height), is_tiled)
    return build_patch(photo.image, photo.warp_layer(masks), photo.inverted, zoom, angle)


def _sample_scanned_square(rng: Rng, scanned_page: ScannedPage) -> Patch:
    page = load_masked_page(scanned_page)
    zoom = sample_log_uniform(rng, *choose_weighted(rng, {(4, 8): 1, (8, 36): 6})) / page.size
    angle = _sample_angle(rng, may_tilt=True)

    # Centre the square on a line, or at times on any point where the masks are known.
    step = 8
    plane = 0 if rng.random() < 0.75 else 3
    points = step * np.argwhere(page.masks[::step, ::step, plane] > 128)
    center_y, center_x = points[rng.integers(len(points))]
    radius = int(SQUARE_SIZE * 0.72 / zoom)  # reaches the corners at any angle
    left, top = max(center_x - radius, 0), max(center_y - radius, 0)
    window = np.s_[top : center_y + radius, left : center_x + radius]
    to_square = geometry.compose_transforms(
        geometry.build_translation(SQUARE_SIZE / 2, SQUARE_SIZE / 2),
        geometry.build_rotation(angle),
        geometry.build_translation((left - center_x) * zoom, (top - center_y) * zoom),
    )

    def warp_planes(planes: np.ndarray, border: int) -> np.ndarray:
        interpolation = cv2.INTER_AREA if zoom < 0.7 else cv2.INTER_LINEAR
        scaled = cv2.resize(planes[window], None, fx=zoom, fy=zoom, interpolation=interpolation)
        return cv2.warpAffine(scaled, to_square[:2], (SQUARE_SIZE,) * 2, borderMode=border)

    light = warp_planes(page.image, cv2.BORDER_REPLICATE).astype(np.float32)
    paper = light.max((0, 1))
    absorbed = (
        (paper - light)
        * colours.sample_ink_absorption(rng)[:, 0]
        * sample_log_uniform(rng, 0.4, 1.3)
    )
    image = ((paper - absorbed).clip(0) * colours.sample_tint(rng)).astype(np.uint8)
    masks = warp_planes(page.masks, cv2.BORDER_CONSTANT)
    patch = build_patch(image, masks[..., :3], np.zeros_like(masks[..., 0]), zoom, angle)
    patch.targets[:, masks[::CELL_SIZE, ::CELL_SIZE, 3] < 128] = np.nan
    return patch
