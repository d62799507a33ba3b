"""Generated pages, real lines and real pages, as the trained localizer segments them."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from recognize.pipeline import geometry
from recognize.pipeline.documents.forms.field_localizer import FieldLocalizer
from recognize.pipeline.extract import (
    DEFAULT_FEATURES,
    LINE_PROBABILITIES,
    FeatureExtractor,
    get_column_mask,
)
from recognize.pipeline.localize.page import PageLocalizer
from recognize.pipeline.localize.sauvola import SauvolaLocalizer
from recognize.pipeline.stages import Layout, Localizer
from recognize.pipeline.training.adapt.segmentation import Segmentation, build_segmentation
from recognize.pipeline.training.data.distort import distort_image
from recognize.pipeline.training.data.scanned import (
    ScannedLine,
    ScannedPage,
    estimate_center_and_height,
)
from recognize.pipeline.training.rebuild.truth import TextLabel, label_tokens, transcribe_lines
from recognize.pipeline.training.synth import fields, layouts, pages
from recognize.pipeline.training.synth.bank import Bank
from recognize.pipeline.training.synth.camera import Photo, photograph_sheet
from recognize.pipeline.training.synth.sampling import (
    Rng,
    choose_uniform,
    choose_weighted,
    sample_log_uniform,
)
from recognize.pipeline.training.synth.sheet import Character, Sheet
from recognize.pipeline.values import ImageArray, Page

REAL_LINES, STACKED_LINES, REAL_PAGES = REAL_KINDS = "real lines", "stacked lines", "real pages"
FIELDS = "fields"

# The line recognizer needs many hard digits. The models after it need words and clutter too.
_LAYOUT_WEIGHTS = layouts.LAYOUT_WEIGHTS | {
    pages.compose_blank: 9,
    fields.compose_amount: 24,
    fields.compose_table: 13,
    fields.compose_digit_boxes: 10,
    fields.compose_form_entry: 5,
}
_DIGITS_LAYOUT_WEIGHTS: dict[layouts.Layout, float] = {
    pages.compose_spaced_digits: 7,
    pages.compose_single_token: 2,
    pages.compose_scattered_digits: 1,
}


@dataclass(frozen=True, eq=False)
class LabelledPage:
    kind: str
    segmentation: Segmentation
    labels: list[TextLabel]
    line_texts: list[str | None] | None  # by line, as far as known; None for another localizer
    characters: list[Character] | None = None  # of a generated page, which holds nothing else


class PageLabeller:
    """Each public method localizes one random page of its kind, and returns it with its labels."""

    def __init__(self, weights_directory: Path) -> None:
        self.page_localizer = PageLocalizer("auto", weights_directory)
        self.line_localizer = PageLocalizer("line", weights_directory)
        self.extractor = FeatureExtractor()

    def label_generated_page(self, bank: Bank, rng: Rng) -> LabelledPage:
        weights = _LAYOUT_WEIGHTS if bank.lines else _LAYOUT_WEIGHTS | {pages.compose_manuscript: 0}
        return self._label_layout(bank, rng, choose_weighted(rng, weights))

    def label_digits_page(self, bank: Bank, rng: Rng) -> LabelledPage:
        """Many real images hold a few carefully written numbers and nothing else."""
        return self._label_layout(bank, rng, choose_weighted(rng, _DIGITS_LAYOUT_WEIGHTS))

    def _label_layout(self, bank: Bank, rng: Rng, layout: layouts.Layout) -> LabelledPage:
        sheet = layouts.compose_sheet(rng, bank, sample_log_uniform(rng, 18, 36), layout)
        variants = {"upright": 85, "by Sauvola": 10, "turned": 2, "reverse side": 3}
        variant = choose_weighted(rng, variants)
        photo = _photograph_page(rng, sheet, is_turned=variant == "turned")
        labels, characters = label_tokens(photo.characters), photo.characters
        if variant == "reverse side":
            image = _show_from_behind(rng, photo.image)
            return LabelledPage(variant, self._segment(self.page_localizer, image), [], [], [])
        if variant == "turned":  # so that what lies the wrong way up is doubted
            segmentation = self._segment(self.page_localizer, photo.image)
            return LabelledPage(variant, segmentation, labels, [], characters)
        if variant == "by Sauvola":
            segmentation = self._segment(SauvolaLocalizer(), photo.image)
            return LabelledPage(variant, segmentation, labels, None, characters)

        is_one_number = len(labels) == 1 and layout in (
            fields.compose_amount,
            fields.compose_digit_boxes,
        )
        as_line = is_one_number and rng.random() < 0.5
        localizer = self.line_localizer if as_line else self.page_localizer
        candidates = localizer.localize(Page.of(photo.image))
        segmentation = build_segmentation(candidates, self.extractor, "line" if as_line else "auto")
        kind = layout.__name__.removeprefix("compose_")
        line_texts = transcribe_lines(candidates, characters)
        return LabelledPage(kind, segmentation, labels, line_texts, characters)

    def label_field(self, bank: Bank, rng: Rng) -> LabelledPage:
        """One cell or row of boxes, filled or empty, is read as a form's field is."""
        layout = choose_weighted(rng, {fields.compose_table: 2, fields.compose_digit_boxes: 1})
        sheet = layouts.compose_sheet(rng, bank, sample_log_uniform(rng, 18, 30), layout)
        photo = photograph_sheet(sheet, rng.normal(0, 0.01), sample_log_uniform(rng, 0.6, 1.3))
        labels = label_tokens(photo.characters)
        x, y, width, height = box = _sample_field_box(rng, sheet, photo, labels)
        localizer = FieldLocalizer(self.line_localizer, box[None])
        inside = [
            label
            for label in labels
            if 0 <= label.box[0] - x < width and 0 <= label.box[1] - y < height
        ]
        segmentation = self._segment(localizer, photo.image, "line")
        return LabelledPage(FIELDS, segmentation, inside, [], photo.characters)

    def label_scanned_line(self, bank: Bank, rng: Rng) -> LabelledPage:
        line = bank.sample_line(rng)
        image = line.load_image()
        if rng.random() < 0.6:
            _, digit_height = estimate_center_and_height(image, line.text)
            image, _ = distort_image(image, digit_height, rng)
        is_one_number = " " not in line.text and line.text[0].isdigit()
        layout: Layout = "line" if is_one_number and rng.random() < 0.7 else "auto"
        segmentation = self._segment(self.line_localizer, image, layout)
        label = TextLabel(line.text, (0, 0, image.shape[1], len(image)), is_exact=False)
        line_texts: list[str | None] = [line.text] * len(segmentation.candidates.lines)
        return LabelledPage(REAL_LINES, segmentation, [label], line_texts)

    def label_stacked_lines(self, bank: Bank, rng: Rng) -> LabelledPage:
        """Some lines of one real writer, one below the other, stand in for a page."""
        writer_lines = _group_lines_by_writer(bank)[bank.sample_line(rng).writer]
        indices = rng.permutation(len(writer_lines))[: rng.integers(2, 10)]
        image, labels = _stack_lines(rng, [writer_lines[index] for index in indices])
        return LabelledPage(STACKED_LINES, self._segment(self.page_localizer, image), labels, [])

    def label_scanned_page(self, page: ScannedPage) -> LabelledPage:
        labels = []
        for text, polygon in zip(page.texts, page.polygons, strict=True):
            x, y, width, height = cv2.boundingRect(polygon)
            labels.append(TextLabel(text, (x, y, width, height), is_exact=False))
        segmentation = self._segment(self.page_localizer, page.load_image())
        return LabelledPage(REAL_PAGES, segmentation, labels, [])

    def _segment(
        self, localizer: Localizer, image: ImageArray, layout: Layout = "auto"
    ) -> Segmentation:
        return build_segmentation(localizer.localize(Page.of(image)), self.extractor, layout)


def remove_hints(page: LabelledPage) -> LabelledPage:
    """Return the page as if a localizer had given the same cuts and nothing else."""
    segmentation = page.segmentation
    lines = tuple(replace(line, hints=None) for line in segmentation.candidates.lines)
    segmentation = replace(
        segmentation,
        candidates=replace(segmentation.candidates, lines=lines),
        features=segmentation.features * ~get_column_mask([LINE_PROBABILITIES], DEFAULT_FEATURES),
    )
    return replace(page, kind="without hints", segmentation=segmentation)


def _photograph_page(rng: Rng, sheet: Sheet, is_turned: bool) -> Photo:
    reduction = sample_log_uniform(rng, 10, 18) / sheet.digit_height
    enlargement = sample_log_uniform(rng, 1.5, 3.5)
    zoom = choose_weighted(rng, {1: 7, reduction: 2, enlargement: 3 * (sheet.ink.size < 120_000)})
    tilt = rng.normal(0, choose_uniform(rng, (0.01, 0.03, 0.03 if sheet.cropped else 0.08)))
    quarter_turns = choose_uniform(rng, (1, 2)) if is_turned else 0
    return photograph_sheet(sheet, tilt + quarter_turns * np.pi / 2, zoom)


def _show_from_behind(rng: Rng, image: ImageArray) -> ImageArray:
    """Return the page mirrored, blurred and faded, as it shows through thin paper."""
    blurred = cv2.GaussianBlur(cv2.flip(image, 1), (0, 0), rng.uniform(0.6, 1.8))
    opacity = rng.uniform(0.15, 0.45)
    return np.asarray(
        cv2.convertScaleAbs(blurred, alpha=opacity, beta=225 * (1 - opacity)), np.uint8
    )


def _sample_field_box(rng: Rng, sheet: Sheet, photo: Photo, labels: list[TextLabel]) -> np.ndarray:
    """Return an empty field, or a box around a token. A cross or NIL leaves a field empty too."""
    fillers = [label for label in labels if not any(map(str.isdigit, label.text))]
    weights = {"blank": 3 * bool(sheet.empty_fields), "filler": 2 * bool(fillers), "any": 5}
    content = choose_weighted(rng, weights)
    if content == "blank":
        sheet_box = np.array([choose_uniform(rng, sheet.empty_fields)]) * sheet.digit_height
        return np.asarray(geometry.transform_boxes(sheet_box, photo.to_photo)[0])
    if not labels:
        return np.array([0, 0, 20, 20], np.int32)
    x, y, width, height = choose_uniform(rng, fillers if content == "filler" else labels).box
    left, top = rng.uniform(0.1, 0.4, 2) * photo.characters[0].digit_height
    return np.rint([x - left, y - top, width + 2 * left, height + 2 * top]).astype(np.int32)


@cache
def _group_lines_by_writer(bank: Bank) -> dict[str, list[ScannedLine]]:
    lines_by_writer = defaultdict(list)
    for line in bank.lines:
        lines_by_writer[line.writer].append(line)
    return lines_by_writer


def _stack_lines(rng: Rng, lines: list[ScannedLine]) -> tuple[ImageArray, list[TextLabel]]:
    """Each line is divided by its own background, so that no seam shows between them."""
    margin, paper_level = 24, 230
    images = [line.load_image() for line in lines]
    width = max(image.shape[1] for image in images) + 3 * margin
    page = np.full((sum(map(len, images)) + 2 * margin, width), paper_level, np.uint8)
    labels, y = [], margin
    for line, image in zip(lines, images, strict=True):
        background = cv2.blur(cv2.medianBlur(image, 31), (15, 15))
        x = margin + int(rng.integers(margin))
        window = page[y : y + len(image), x : x + image.shape[1]]
        window[:] = cv2.divide(image, background, scale=paper_level)
        labels.append(TextLabel(line.text, (x, y, image.shape[1], len(image)), is_exact=False))
        y += len(image)
    return page, labels
