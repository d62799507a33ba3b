"""Draw all the stages of one trace in one image, as a grid of titled panels.

All lengths are in pixels.
"""

from math import ceil

import numpy as np
from PIL import Image, ImageDraw

from recognize.features import sets
from recognize.pipeline.output.drawing import glyph_tiles, lines, palette
from recognize.pipeline.output.drawing.annotation import draw_annotated_thumbnail
from recognize.pipeline.output.drawing.features import get_feature_slices
from recognize.pipeline.output.drawing.primitives import format_percent, load_label_font, scale_page
from recognize.pipeline.trace import Trace
from recognize.pipeline.values import Candidates, Floats, Page, Scores

_PANEL_WIDTH = 500
_PANEL_HEIGHT = 330
_PANELS_PER_ROW = 3
_PANEL_GAP = 20
_TITLE_HEIGHT = 48
_TOP_PADDING = 13  # inside a panel

_MAX_GLYPH_COUNT = 5
_MAX_STRIP_COUNT = 3
_MAX_CLASS_COUNT = 3  # per glyph

# The extract panel: one row of tiles per feature set.
_TILES_LEFT = 100
_TILE_PITCH = 78
_TILE_RENDERERS = {
    sets.CAVITIES: glyph_tiles.draw_cavity_tile,
    sets.PROFILES: glyph_tiles.draw_profile_tile,
    sets.GRADIENTS: glyph_tiles.draw_gradient_tile,
}

# The classify panel: one row per glyph, with a bar for each of its most probable classes.
_SCORE_ROW_PITCH = 62
_SCORE_TILE_SIZE = (54, 54)
_BAR_LEFT = 180
_BAR_WIDTH = 250
_BAR_PITCH = 18

_BACKGROUND_COLOUR = "#f3f5f9"
_BORDER_COLOUR = "#dde1e9"
_SECONDARY_TEXT_COLOUR = "#5d6779"


def draw_trace_overview(trace: Trace) -> Image.Image:
    """Return an RGB image with a panel for each stage of `trace` that ran."""
    panels = _draw_panels(trace)
    column_count = min(len(panels), _PANELS_PER_ROW)
    row_count = ceil(len(panels) / _PANELS_PER_ROW)
    column_pitch = _PANEL_WIDTH + _PANEL_GAP
    row_pitch = _PANEL_HEIGHT + _TITLE_HEIGHT
    size = (column_count * column_pitch + _PANEL_GAP, row_count * row_pitch + _PANEL_GAP)
    image = Image.new("RGB", size, _BACKGROUND_COLOUR)
    draw = ImageDraw.Draw(image)
    for index, (title, panel) in enumerate(panels.items()):
        row, column = divmod(index, _PANELS_PER_ROW)
        x = _PANEL_GAP + column * column_pitch
        y = _TITLE_HEIGHT + row * row_pitch
        draw.text((x, y - 11), title, palette.INK, load_label_font(20), anchor="ls")
        border = (x - 1, y - 1, x + _PANEL_WIDTH, y + _PANEL_HEIGHT)
        draw.rectangle(border, fill="white", outline=_BORDER_COLOUR)
        centred_x = x + (_PANEL_WIDTH - panel.width) // 2
        centred_y = y + (_PANEL_HEIGHT - panel.height) // 2
        image.paste(panel, (centred_x, centred_y))
    return image


def _draw_panels(trace: Trace) -> dict[str, Image.Image]:
    """Return the panels by title, in the order of the stages."""
    page_height, page_width = trace.page.pixels.shape
    zoom = min(_PANEL_WIDTH / page_width, _PANEL_HEIGHT / page_height)
    thumbnail = scale_page(trace.page, zoom)
    panels = {"1  Load": Image.fromarray(thumbnail.image)}
    candidates = trace.candidates
    if candidates is None:
        return panels

    indices = _select_example_candidates(trace)
    localize_panel = _draw_localize_panel(trace.page, zoom, candidates)
    panels["2  Localize: lines, ink and candidates"] = localize_panel
    if any(line.strip for line in candidates.lines):
        panels["2  Localize: the line recognizer's view"] = _draw_strip_panel(candidates, indices)
    if trace.features:
        set_names = list(get_feature_slices(trace.features))
        panels["3  Extract"] = _draw_extract_panel(candidates.glyphs[indices], set_names)
    if trace.scores:
        panels["4  Classify"] = _draw_classify_panel(candidates.glyphs, trace.scores, indices)
    if trace.reading:
        panels["5  Decode"] = draw_annotated_thumbnail(thumbnail, trace.result())
    return panels


def _select_example_candidates(trace: Trace) -> list[int]:
    """Return the candidate indices of the longest number's digits, or else the first indices."""
    candidate_count = len(trace.candidates or ())
    numbers = trace.reading.numbers if trace.reading else ()
    digits = max((number.digits for number in numbers), key=len, default=())
    indices = [digit.candidate for digit in digits if 0 <= digit.candidate < candidate_count]
    return list(indices or range(candidate_count))[:_MAX_GLYPH_COUNT]


def _draw_localize_panel(page: Page, zoom: float, candidates: Candidates) -> Image.Image:
    faded_pixels = 191 + scale_page(page, zoom).pixels // 4
    image = Image.fromarray(faded_pixels).convert("RGBA")
    # Draw the ink at twice the size and downsample it, for anti-aliasing.
    ink_layer = lines.draw_ink_layer(candidates.lines, page.pixels.shape, 2 * zoom)
    image.alpha_composite(ink_layer.convert("RGBA").resize(image.size, Image.Resampling.BOX))
    draw = ImageDraw.Draw(image)
    for line in candidates.lines:
        if line.strip:
            vertices = zoom * lines.compute_strip_outline(line.strip)
            draw.polygon(vertices.ravel().tolist(), outline=palette.DISCARDED)
    for x, y, width, height in (zoom * candidates.boxes).tolist():
        draw.rectangle((x, y, x + width, y + height), outline=palette.CONFIDENT)
    return image.convert("RGB")


def _draw_strip_panel(candidates: Candidates, indices: list[int]) -> Image.Image:
    """Draw the strip that holds the candidates at `indices`, and the strips that precede it."""
    example_line = int(candidates.line[indices[0]]) if indices else 0
    first_line = max(example_line + 1 - _MAX_STRIP_COUNT, 0)
    stop_line = min(first_line + _MAX_STRIP_COUNT, len(candidates.lines))
    montage = lines.draw_strip_montage(candidates.lines, range(first_line, stop_line))
    montage.thumbnail((_PANEL_WIDTH, _PANEL_HEIGHT))
    return montage


def _draw_extract_panel(glyphs: Floats, set_names: list[str]) -> Image.Image:
    renderers = {name: render for name, render in _TILE_RENDERERS.items() if name in set_names}
    rows = {"glyph": glyph_tiles.draw_glyph_tile, **renderers}
    image = Image.new("RGB", (_PANEL_WIDTH, _PANEL_HEIGHT), "white")
    draw = ImageDraw.Draw(image)
    font = load_label_font(16)
    for row, (name, render_tile) in enumerate(rows.items()):
        y = _TOP_PADDING + row * _TILE_PITCH
        caption = name.split(".")[0]
        caption_position = (14, y + glyph_tiles.TILE_SIDE / 2)
        draw.text(caption_position, caption, _SECONDARY_TEXT_COLOUR, font, anchor="lm")
        for column, glyph in enumerate(glyphs):
            _paste_tile(image, render_tile(glyph), x=_TILES_LEFT + column * _TILE_PITCH, y=y)
    return image


def _draw_classify_panel(glyphs: Floats, scores: Scores, indices: list[int]) -> Image.Image:
    """Draw the glyph and the most probable classes of each candidate in `indices`."""
    image = Image.new("RGB", (_PANEL_WIDTH, _PANEL_HEIGHT), "white")
    draw = ImageDraw.Draw(image)
    for row, candidate_index in enumerate(indices):
        top = _TOP_PADDING + row * _SCORE_ROW_PITCH
        tile = glyph_tiles.draw_glyph_tile(glyphs[candidate_index]).resize(_SCORE_TILE_SIZE)
        _paste_tile(image, tile, x=16, y=top)
        probabilities = scores.probabilities[candidate_index]
        for rank, class_index in enumerate(np.argsort(-probabilities)[:_MAX_CLASS_COUNT]):
            _draw_probability_bar(
                draw,
                class_name=scores.classes[class_index],
                probability=float(probabilities[class_index]),
                y=top + _BAR_PITCH // 2 + rank * _BAR_PITCH,
                text_colour=palette.INK if rank == 0 else _SECONDARY_TEXT_COLOUR,
            )
    return image


def _draw_probability_bar(
    draw: ImageDraw.ImageDraw, class_name: str, probability: float, y: int, text_colour: str
) -> None:
    font = load_label_font(15)
    top, bottom = y - 5, y + 5
    draw.text((_BAR_LEFT - 10, y), class_name, text_colour, font, anchor="rm")
    draw.rectangle((_BAR_LEFT, top, _BAR_LEFT + _BAR_WIDTH, bottom), _BACKGROUND_COLOUR)
    draw.rectangle((_BAR_LEFT, top, _BAR_LEFT + _BAR_WIDTH * probability, bottom), palette.LINE)
    draw.text((_PANEL_WIDTH - 16, y), format_percent(probability), text_colour, font, anchor="rm")


def _paste_tile(image: Image.Image, tile: Image.Image, x: int, y: int) -> None:
    """Paste `tile` at (x, y), with a one-pixel border."""
    border = (x - 1, y - 1, x + tile.width, y + tile.height)
    ImageDraw.Draw(image).rectangle(border, fill=_BORDER_COLOUR)
    image.paste(tile, (x, y))
