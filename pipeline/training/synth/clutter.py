"""Drawings, illustrations and stamps: marks that the networks must learn to ignore.

Each `_make_*` function takes the size of a region in digit heights, and returns a Drawing.
"""

import cv2
import numpy as np

from recognize.pipeline.training.synth import text
from recognize.pipeline.training.synth.bank import Bank
from recognize.pipeline.training.synth.paper import make_circle, make_rectangle
from recognize.pipeline.training.synth.sampling import (
    Rng,
    choose_uniform,
    choose_weighted,
    generate_smooth_noise,
    sample_log_uniform,
)
from recognize.pipeline.training.synth.sheet import (
    PEN_LAYER,
    PRINT_LAYER,
    RULE_LAYER,
    STAMP_LAYER,
    Sheet,
)
from recognize.pipeline.training.synth.sprites import measure_width
from recognize.pipeline.training.synth.strokes import Stroke, interpolate_spline
from recognize.pipeline.training.synth.typeface import Typeface

# Paths in a unit square that stands for the region, and their stroke width in digit heights.
Drawing = tuple[list[Stroke], float]

_DIAGRAM_SHAPES = [
    [[0, 0.5], [1, 0.5], [0.8, 0.3], [1, 0.5], [0.8, 0.7]],  # right arrow
    [[0.5, 1], [0.5, 0], [0.35, 0.2], [0.5, 0], [0.65, 0.2]],  # up arrow
    [[0, 1], [0.5, 0], [1, 1], [0, 1]],  # triangle, pointing up
    [[0, 0], [1, 0.5], [0, 1], [0, 0]],  # triangle, pointing right
    [[0.5, 0], [1, 0.5], [0.5, 1], [0, 0.5], [0.5, 0]],  # diamond
    [[0.5, 0], [0.8, 0.9], [0, 0.35], [1, 0.35], [0.2, 0.9], [0.5, 0]],  # star
    [[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]],  # square
    [[0, 0], [0, 1], [1, 1]],  # axes
    [[0, 0.5], [0.3, 1], [1, 0]],  # check mark
]


def add_clutter(sheet: Sheet) -> None:
    """Add one drawing or framed texture in a region without writing, if one is found."""
    region = _find_empty_region(sheet)
    if region is None:
        return
    rng = sheet.rng
    x, y, width, height = region
    weights = {
        _make_scribble: 2,
        _make_postmark: 1.2,
        _make_barcode: 1,
        _make_tally_marks: 0.7,
        _make_shape_grid: 2,
        _make_diagram: 4,
        None: 3,
    }
    make_drawing = choose_weighted(rng, weights)
    if make_drawing is not None:
        unit_paths, stroke_width = make_drawing(rng, width, height)
    else:  # a texture in a frame
        layer = choose_uniform(rng, (PEN_LAYER, RULE_LAYER, STAMP_LAYER))
        pixels = sheet.layers[layer][sheet.get_window(*region)]
        if pixels.size:
            pixels[:] = generate_texture(rng, pixels.shape, sheet.digit_height)
        unit_paths, stroke_width = [make_rectangle(0, 0, 1, 1)], 0.04
    paths = [path * (width, height) + (x, y) for path in unit_paths]
    opacity = rng.uniform(0.4, 1)
    layer = choose_uniform(rng, (PEN_LAYER, PEN_LAYER, RULE_LAYER))
    sheet.draw_paths(paths, stroke_width, opacity, layer)


def _find_empty_region(sheet: Sheet) -> tuple[float, float, float, float] | None:
    """Return a random (x, y, width, height) without writing, or None after eight attempts."""
    rng = sheet.rng
    for _ in range(8):
        width = sample_log_uniform(rng, 1.2, 9)
        height = width * sample_log_uniform(rng, 0.4, 1.3)
        x, y = rng.uniform(-0.5, sheet.width - 1), rng.uniform(-0.5, sheet.height - 1)
        if not sheet.ink[sheet.get_window(x, y, width, height)].any():
            return x, y, width, height
    return None


def add_illustration(sheet: Sheet, bank: Bank) -> None:
    """Imitate a logo or a postage stamp with `bank.drawings`, sometimes over a texture."""
    region = _find_empty_region(sheet)
    if region is None:
        return
    rng = sheet.rng
    layer = choose_uniform(rng, (PRINT_LAYER, STAMP_LAYER))
    pixels = sheet.layers[layer][sheet.get_window(*region)]
    if not pixels.size:
        return
    count = choose_uniform(rng, (1, 1, 2))
    drawings = [cv2.resize(choose_uniform(rng, bank.drawings), (64, 64)) for _ in range(count)]
    alpha = cv2.resize(np.hstack(drawings), pixels.shape[::-1], interpolation=cv2.INTER_CUBIC)
    texture = generate_texture(rng, pixels.shape, sheet.digit_height)
    background = texture * choose_uniform(rng, (0, 0, 0.5, 1))
    foreground = choose_uniform(rng, (0, 255) if background.any() else (255,))
    pixels[:] = background + (foreground - background) * alpha / 255


def generate_texture(rng: Rng, shape: tuple[int, ...], feature_size: float) -> np.ndarray:
    """Return photo-like noise from 0 to 255, with features of up to `feature_size` pixels."""
    octaves = [
        generate_smooth_noise(rng, shape, feature_size * scale) * scale**0.5
        for scale in (0.12, 0.4, 1)
    ]
    sharpness = sample_log_uniform(rng, 0.5, 8)
    amplitude = rng.uniform(0, 120)
    mean = rng.uniform(60, 240)
    texture = np.tanh(np.asarray(sum(octaves)) * sharpness) * amplitude + mean
    return np.asarray(np.clip(texture, 0, 255))


def _make_scribble(rng: Rng, width: float, height: float) -> Drawing:
    knots = rng.random((rng.integers(6, 22), 2))
    if rng.random() < 0.5:  # flat and from left to right, like a signature
        knots = np.c_[np.sort(knots[:, 0]), knots[:, 1] * 0.4]
    if rng.random() < 0.15:  # an ink blot
        return [0.5 + rng.normal(0, 0.15 / width, (3, 2))], rng.uniform(0.35, 0.9)
    return [interpolate_spline(knots)], sample_log_uniform(rng, 0.03, 0.12)


def _make_postmark(rng: Rng, width: float, height: float) -> Drawing:
    """Return five wavy lines, or two concentric circles."""
    xs = np.linspace(0, 1, 60)
    paths = [np.c_[xs, y + 0.05 * np.sin(xs * 14)] for y in np.linspace(0.1, 0.9, 5)]
    if width > 2.5 and rng.random() < 0.5:
        paths = [0.5 + make_circle(rng) * radius for radius in (0.5, rng.uniform(0.3, 0.45))]
    return paths, sample_log_uniform(rng, 0.03, 0.12)


def _make_barcode(rng: Rng, width: float, height: float) -> Drawing:
    bars = [np.array([[x, 0], [x, 1]]) for x in rng.random(int(width * 7) + 5)]
    return bars, sample_log_uniform(rng, 0.03, 0.12)


def _make_tally_marks(rng: Rng, width: float, height: float) -> Drawing:
    verticals = [[[x, 0], [x, 1]] for x in (0.1, 0.35, 0.6, 0.85)]
    template = np.array([*verticals, [[0, 0.8], [1, 0.2]]])
    origins = [(x, y) for x in np.arange(0, width - 1, 1.5) for y in np.arange(0, height, 1.5)]
    groups = (template + origin + rng.normal(0, 0.04, template.shape) for origin in origins)
    return [stroke / (width, height) for group in groups for stroke in group], 0.06


def _make_shape_grid(rng: Rng, width: float, height: float) -> Drawing:
    """Return repeated circles, squares or dots: bubbles, check boxes, holes and matrix codes."""
    size = sample_log_uniform(rng, 0.6, 1.4)
    stroke_width = sample_log_uniform(rng, 0.03, 0.12)
    circles = [0.5 + make_circle(rng) / 2 for _ in range(2)]
    dot = np.zeros((2, 2))
    shape = choose_uniform(rng, (*circles, make_rectangle(0, 0, 1, 1), dot))
    if shape is dot:
        size = stroke_width = sample_log_uniform(rng, 0.1, 0.7)
    pitch = size * rng.uniform(1.1, 2)
    fill_probability = choose_uniform(rng, (0.5, 1, 1))
    origins = [(x, y) for x in np.arange(0, width, pitch) for y in np.arange(0, height, pitch)]
    origins = [origin for origin in origins if rng.random() < fill_probability]
    return [(shape * size + origin) / (width, height) for origin in origins], stroke_width


def _make_diagram(rng: Rng, width: float, height: float) -> Drawing:
    """Return shapes with right-angled connectors, as in a flowchart or a circuit."""
    paths = []
    for _ in range(int(width / 3) + 1):
        size = min(sample_log_uniform(rng, 1.6, 4) / width, 1)
        origin = rng.uniform(0, 1 - size, 2)
        arc = make_circle(rng)[:21] / 2 + 0.5
        semicircle = np.vstack([arc, arc[:1]])
        polygon = np.array(choose_uniform(rng, _DIAGRAM_SHAPES))
        shape = choose_uniform(rng, (polygon, polygon, polygon, semicircle))
        paths.append(origin + size * (shape + rng.normal(0, 0.015, shape.shape)))
        if width > 3:
            start, end = paths[-1][0], rng.random(2)
            paths.append(np.array([start, (end[0], start[1]), end]))
    return paths, sample_log_uniform(rng, 0.035, 0.12)


def add_stamp(sheet: Sheet, bank: Bank) -> None:
    """Overlay a round rubber stamp, or a faint tiled watermark. It may cover the writing."""
    rng = sheet.rng
    is_watermark = rng.random() < 0.4
    size = sample_log_uniform(rng, 4, 9)
    typeface = Typeface(rng, bank)

    # Draw the stamp upright on a sheet of its own.
    stamp = Sheet(rng, size, size, sheet.digit_height)
    radii = 0.47, rng.uniform(0.3, 0.44)
    circles = [size / 2 + make_circle(rng) * size * radius for radius in radii]
    stroke_width = sample_log_uniform(rng, 0.05, 0.5 if is_watermark else 0.15)
    stamp.draw_paths(circles, stroke_width, opacity=1)
    for y in np.arange(0.2, 0.7, choose_uniform(rng, (0.2, 0.3))) * size:
        sprites = typeface.render_token(text.sample_word(rng, bank, uppercase=True).ljust(3, "E"))
        scale = min(0.7 * size / measure_width(sprites), 0.18 * size)
        stamp.place_token(sprites, 0.15 * size, y, scale, layer=RULE_LAYER, labelled=False)

    # Rotate it, and move it to a random position.
    degrees = choose_uniform(rng, (-1, 1)) * rng.uniform(0 if is_watermark else 15, 50)
    center = size * sheet.digit_height / 2
    matrix: np.ndarray = cv2.getRotationMatrix2D((center, center), degrees, scale=1)
    matrix[:, 2] += (rng.random(2) * (sheet.width, sheet.height) - size / 2) * sheet.digit_height
    border = cv2.BORDER_WRAP if is_watermark else cv2.BORDER_CONSTANT
    image = cv2.warpAffine(
        stamp.layers[RULE_LAYER], matrix, sheet.ink.shape[::-1], borderMode=border
    )
    opacity = rng.uniform(0.08, 0.28) if is_watermark else rng.uniform(0.3, 0.8)
    layer = RULE_LAYER if is_watermark else STAMP_LAYER
    sheet.darken_layer(cv2.convertScaleAbs(image, alpha=opacity), layer)
