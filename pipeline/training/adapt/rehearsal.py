"""Generate pages and digits for rehearsal, from pen strokes and the fonts inside matplotlib.

A model that is fine-tuned must keep its outputs on these, or it would forget whatever the user's
images lack: words, print, tables and other handwriting.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from recognize.models.store import Model
from recognize.pipeline.classes import DIGITS
from recognize.pipeline.documents.pipeline import Pipeline
from recognize.pipeline.training.adapt.segmentation import Segmentation, build_segmentation
from recognize.pipeline.training.evaluate.evaluation import build_model_pipeline
from recognize.pipeline.training.glyphs import drawn_digits
from recognize.pipeline.training.parallel import map_parallel
from recognize.pipeline.training.rows import build_augmented_matrix
from recognize.pipeline.training.synth import fonts, pages
from recognize.pipeline.training.synth.bank import build_synthetic_bank
from recognize.pipeline.training.synth.camera import photograph_sheet
from recognize.pipeline.training.synth.layouts import compose_sheet
from recognize.pipeline.training.synth.sampling import Rng, choose_uniform, sample_log_uniform
from recognize.pipeline.values import Page

_DIGIT_HEIGHT_RANGE = 17, 32  # pixels
_TILT_SIGMA = 0.02  # radians


def generate_rehearsal_pages(
    model: Model, page_count: int, rng: Rng, on_progress: Callable[[float], None]
) -> list[Segmentation]:
    """Generate `page_count` pages, and return the segmentations of those with any candidate."""
    generate_page = partial(_generate_page, build_model_pipeline(model, "auto"))
    segmentations = []
    for index, segmentation in enumerate(map_parallel(generate_page, rng.spawn(page_count))):
        if len(segmentation.candidates):
            segmentations.append(segmentation)
        on_progress((index + 1) / page_count)
    return segmentations


def _generate_page(pipeline: Pipeline, rng: Rng) -> Segmentation:
    digit_height = sample_log_uniform(rng, *_DIGIT_HEIGHT_RANGE)
    layout = choose_uniform(rng, (pages.compose_prose, None))  # None is any layout
    sheet = compose_sheet(rng, build_synthetic_bank(), digit_height, layout)
    image = photograph_sheet(sheet, rng.normal(0, _TILT_SIGMA)).image
    candidates = pipeline.localizer.localize(Page.of(image))
    return build_segmentation(candidates, pipeline.extractor, "auto")


def generate_rehearsal_digits(
    row_count: int, features: Sequence[str], rng: Rng
) -> NDArray[np.float16]:
    """Return the (row_count, columns) features of augmented single digits, drawn and printed."""
    inks = list(drawn_digits().inks)
    for font_path in fonts.list_bundled_fonts():
        inks += [fonts.render_glyph(font_path, digit)[0] for digit in DIGITS]
    sampled_inks = [inks[index] for index in rng.integers(len(inks), size=row_count)]
    return build_augmented_matrix(sampled_inks, features, rng)
