"""The source material of generated pages: real handwriting, fonts and word lists."""

import csv
import re
import string
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path

import cv2
import numpy as np

from recognize.pipeline.training.data.scanned import (
    ScannedLine,
    compute_sampling_weights,
    load_scanned_lines,
)
from recognize.pipeline.training.data.split import select_held_out
from recognize.pipeline.training.synth import fonts
from recognize.pipeline.training.synth.sampling import (
    Rng,
)
from recognize.pipeline.training.synth.strokes import Stroke
from recognize.pipeline.values import GreyImage

DIGIT_DATASET_WEIGHTS = {
    "mnist": 4.0,
    "swiss_numbers": 3.0,
    "pendigits": 2.2,
    "bhmsds": 0.8,
    "hwd1000": 0.4,
    "uji1": 0.3,
    "optdigits": 0.2,
}
LETTER_DATASETS = ("uji1", "omniglot_latin", "az_capitals", "dhsd_letters", "fr_names_letters")
WORD_DATASETS = ("dhsd", "fr_first_names")
LANGUAGES = ("en", "en", "en", "en", "fr", "de", "es", "it", "nl", "pt", "id")  # repeats weight


@dataclass(frozen=True, eq=False)
class GlyphSample:
    """One real handwritten character."""

    source: GreyImage  # (rows, columns), light on dark
    recorded_strokes: list[Stroke] | None  # from a pen tablet; None for a scan

    @cached_property
    def image(self) -> GreyImage:
        """The source, cropped to its ink, without specks, and normalized to a peak of 255."""
        source = cv2.resize(self.source, None, fx=2, fy=2) if len(self.source) < 48 else self.source
        is_ink = source > 60
        dilated = cv2.dilate(is_ink.astype(np.uint8), np.ones((3, 3), np.uint8))
        _, labels, stats, _ = cv2.connectedComponentsWithStats(dilated)
        areas = stats[:, cv2.CC_STAT_AREA]
        keep_component = areas > 0.1 * areas[1:].max(initial=0)
        keep_component[0] = False  # label 0 is the background
        mask = keep_component[labels]
        x, y, width, height = cv2.boundingRect((mask & is_ink).astype(np.uint8))
        crop = (source * mask)[y : y + max(height, 1), x : x + max(width, 1)]
        return np.asarray(cv2.convertScaleAbs(crop, alpha=255 / max(int(crop.max()), 1)), np.uint8)

    @cached_property
    def strokes(self) -> list[Stroke]:
        """The pen's path, scaled to fit a box that is 2 wide and 1 high."""
        strokes = self.recorded_strokes
        if strokes is None:
            strokes = _trace_skeleton(self.image)
        points = np.vstack(strokes)
        width, height = np.ptp(points, axis=0)
        return [(stroke - points.min(0)) / max(height, width / 2, 1e-6) for stroke in strokes]


def _trace_skeleton(image: GreyImage) -> list[Stroke]:
    """Return smoothed, closed contours around the skeleton of a scanned glyph, in pixels."""
    from skimage.morphology import skeletonize

    threshold = 120 if image.mean() > 50 else 60  # lower for thin strokes, which would break
    skeleton = skeletonize(image > threshold).astype(np.uint8)
    contours, _ = cv2.findContours(skeleton, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    paths = [contour[:, 0].astype(float) for contour in contours] or [np.zeros((1, 2))]
    strokes = []
    for path in paths:
        moving_average = np.mean([np.roll(path, shift, axis=0) for shift in range(-2, 3)], axis=0)
        stroke = moving_average[::2]
        strokes.append(np.vstack([stroke, stroke[:1]]))
    return strokes


Writer = dict[str, list[GlyphSample]]  # one person's samples, by character


@dataclass(frozen=True, eq=False)
class Bank:
    """Everything that layouts sample from, for either training or validation."""

    digit_writers: dict[str, list[Writer]]  # by dataset
    letters: dict[str, list[list[GlyphSample]]]  # by letter, then by dataset
    print_fonts: list[fonts.Family]
    script_fonts: list[fonts.Family]  # fonts that imitate handwriting
    non_latin: list[tuple[list[fonts.Family], list[str]]]  # fonts and words, by language
    drawings: list[GreyImage]
    vocabulary: list[list[str]]  # by language, the most frequent words first
    words: list[tuple[Path, str]]  # scanned words: image file and text
    lines: list[ScannedLine]
    non_latin_digits: Sequence[tuple[str, fonts.Family]] = ()  # a script's zero, and a font

    @cached_property
    def _cumulative_line_weights(self) -> dict[bool, np.ndarray]:
        """Keyed by the `numeric` argument of `sample_line`."""
        is_numeric = [bool(re.fullmatch(r"[\d.,/-]+", line.text)) for line in self.lines]
        weights = compute_sampling_weights(self.lines)
        return {False: np.cumsum(weights), True: np.cumsum(weights * is_numeric)}

    def sample_line(self, rng: Rng, numeric: bool = False) -> ScannedLine:
        """Return a random scanned line; if `numeric`, one with only digits and separators."""
        cumulative_weights = self._cumulative_line_weights[numeric]
        index = int(cumulative_weights.searchsorted(rng.random() * cumulative_weights[-1]))
        return self.lines[index]


@cache
def load_real_bank(data_directory: Path, validation: bool = False) -> Bank:
    """Load the training writers of `data_directory`, or with `validation` the held-out ones."""
    from wordfreq import top_n_list

    list_frequent_words = partial(top_n_list, n=12_000, wordlist="small")
    non_latin = []
    for language, packages in fonts.NON_LATIN.items():
        words = [word for word in list_frequent_words(language) if not word.isascii()]
        non_latin.append((fonts.find_families(packages), words))
    vocabulary = [
        [word for word in list_frequent_words(language) if word.isascii() and word.isalpha()]
        for language in LANGUAGES
    ]
    scanned_words = []
    for dataset in WORD_DATASETS:
        scanned_words += _load_words(data_directory / "words" / dataset, validation)
    return Bank(
        digit_writers=load_digit_writers(data_directory, validation),
        letters=_load_letters(data_directory, validation),
        print_fonts=fonts.find_families(fonts.PRINT),
        script_fonts=fonts.find_families(fonts.HELD_OUT_SCRIPT if validation else fonts.SCRIPT),
        non_latin=non_latin,
        drawings=_render_drawings(validation),
        vocabulary=vocabulary,
        words=scanned_words,
        lines=load_scanned_lines(data_directory, held_out=validation),
        non_latin_digits=[
            (zero, family)
            for zero, packages in fonts.NON_LATIN_DIGITS.items()
            for family in fonts.find_families(packages)
        ],
    )


def load_digit_writers(data_directory: Path, validation: bool) -> dict[str, list[Writer]]:
    """Return the training or validation writers of each digit dataset, by the dataset's name."""
    return {name: _load_writers(data_directory, name, validation) for name in DIGIT_DATASET_WEIGHTS}


@cache
def build_synthetic_bank() -> Bank:
    """Return a bank that needs no data or installed fonts: its glyphs are the bundled fonts'."""
    font_paths = fonts.list_bundled_fonts()

    def render_samples(character: str) -> list[GlyphSample]:
        images = [fonts.render_glyph(path, character).ink for path in font_paths]
        return [GlyphSample(np.pad(image, 4), recorded_strokes=None) for image in images]

    # A writer without samples falls back on the stroke templates.
    writers = [{}, {}, {}, {digit: render_samples(digit) for digit in string.digits}]
    words = """the of to a in is it on so no total date name item price amount paid bill school
    good look list goods glass blue sold also book office order class will still logo jobs"""
    return Bank(
        digit_writers=dict.fromkeys(DIGIT_DATASET_WEIGHTS, writers),
        letters={letter: [render_samples(letter)] for letter in string.ascii_letters},
        print_fonts=[font_paths],
        script_fonts=[font_paths],
        non_latin=[],
        drawings=[],
        vocabulary=[words.split()],
        words=[],
        lines=[],
    )


def _render_drawings(validation: bool) -> list[GreyImage]:
    """Render the emoji of plants, food, animals and vehicles, as line drawings."""
    code_points = np.r_[0x1F330:0x1F393, 0x1F400:0x1F43F, 0x1F680:0x1F6A5, 0x1F980:0x1F9AE]
    selected = code_points[select_held_out(len(code_points)) == validation]
    (font_paths,) = fonts.find_families(fonts.DRAWINGS)
    return [
        fonts.render_glyph(path, character).ink
        for character in map(chr, selected)
        for path in font_paths
        if fonts.has_glyph(path, character)
    ]


def _load_letters(data_directory: Path, validation: bool) -> dict[str, list[list[GlyphSample]]]:
    """Return samples by letter, then by dataset. The writers of a dataset are pooled."""
    letters: dict[str, list[list[GlyphSample]]] = defaultdict(list)
    for dataset in LETTER_DATASETS:
        pooled: Writer = defaultdict(list)
        for writer in _load_writers(data_directory, dataset, validation):
            for character, samples in writer.items():
                pooled[character] += samples
        for character, samples in pooled.items():
            letters[character].append(samples)
    return letters


def _load_words(directory: Path, validation: bool) -> list[tuple[Path, str]]:
    with (directory / "words.csv").open(encoding="utf-8", newline="") as file:
        words = [(directory / row["file"], row["text"]) for row in csv.DictReader(file)]
    writer_ids = np.array([path.stem.split("_")[0] for path, _ in words])
    selected = select_held_out(len(words), writer_ids) == validation
    return [words[index] for index in np.flatnonzero(selected)]


def _load_writers(data_directory: Path, dataset: str, validation: bool) -> list[Writer]:
    """Group a dataset's glyphs by writer. A dataset without writer IDs counts as one writer."""
    directory = data_directory / "glyphs" / "train"
    paths = sorted(directory.glob(f"{dataset}-*.npz"))
    if not paths:
        raise FileNotFoundError(f"no {dataset} set in {directory}")
    writers: dict[str, Writer] = defaultdict(lambda: defaultdict(list))
    for path in paths:
        with np.load(path) as file:
            arrays = dict(file)
        writer_ids, labels = arrays.get("writers"), arrays["labels"].tolist()
        has_strokes = "points" in arrays
        if has_strokes:
            strokes = np.split(arrays["points"].astype(float), arrays["stroke_ends"][:-1])
            offsets = [0, *arrays["glyph_ends"]]
        for row in np.flatnonzero(select_held_out(len(labels), writer_ids) == validation):
            recorded_strokes = strokes[offsets[row] : offsets[row + 1]] if has_strokes else None
            writer = writers["" if writer_ids is None else str(writer_ids[row])]
            writer[labels[row]].append(GlyphSample(arrays["images"][row], recorded_strokes))
    return [dict(writer) for writer in writers.values()]
