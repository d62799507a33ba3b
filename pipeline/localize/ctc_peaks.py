"""From the line recognizer's frames to a line's segments. A segment is one peak of probability.

    frames      _ _ 7 7 _ _ 8 _ . _ _ _ k _ g _
    segments        (7)     (8) (.)     (k) (g)

Many lines go through the network together, end to end, and are separated afterwards.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from recognize.models.mlp import sigmoid, softmax
from recognize.models.onnx import OnnxNetwork
from recognize.pipeline.classes import (
    CLASSES,
    CLUTTER,
    CURRENCY,
    DIGITS,
    LETTER,
    SEPARATORS,
    SYMBOL,
)
from recognize.pipeline.localize.line_crops import (
    CROP_HEIGHT,
    CROP_MARGIN,
    GAP_WIDTH,
    LineCrop,
    concatenate_crops,
)
from recognize.pipeline.localize.line_recognizer import (
    ANY_CURRENCY,
    CTC_ALPHABET,
    FRAME_WIDTH,
    NAMED_SYMBOLS,
    ORIENTATIONS,
    OTHER_SYMBOL,
    SPACE,
    Frames,
    predict_frames,
)
from recognize.pipeline.localize.settings import LocalizerSettings
from recognize.pipeline.values import Floats, Ints, LineHints

_BATCH_WIDTH = 3072  # columns per call of the network; their activations fit in the CPU's cache
_MIN_OVERLAP = 0.15  # probability that adjacent frames of one peak spell the same character
_CHARACTERS = np.array(list(CTC_ALPHABET[2:]))  # all but the blank and the space
_IS_SEPARATOR = np.isin(_CHARACTERS, SEPARATORS).astype(np.float32)


def _get_class(character: str) -> str:
    if character == ANY_CURRENCY:
        return CURRENCY
    if character in NAMED_SYMBOLS + OTHER_SYMBOL + "x":  # beside digits, x means times or unused
        return SYMBOL
    return character if character in CLASSES else LETTER


_ONE_HOT = np.eye(len(CLASSES), dtype=np.float32)
_CHARACTERS_TO_CLASSES = _ONE_HOT[[CLASSES.index(_get_class(each)) for each in _CHARACTERS]]
CLUTTER_ONE_HOT = _ONE_HOT[CLASSES.index(CLUTTER)]


@dataclass(frozen=True, eq=False)
class RecognizedLine:
    crop: LineCrop
    orientations: dict[str, float]  # the probability of each of ORIENTATIONS
    hints: LineHints
    spelling: str  # the most likely character of each segment
    centers: Floats  # (segments,) columns of the crop
    vertical_offset: Floats  # (segments,) from here on, as in Frames
    height_error: Floats
    ink: Floats
    pixel_offsets: Floats

    @property
    def loss(self) -> float:
        """The negative log-probability of its most likely classes, in nats."""
        return -float(np.log(self.hints.classes.max(1)).sum())

    @cached_property
    def digit_probabilities(self) -> Floats:
        """(segments,): the probability that each is a digit."""
        return np.asarray(self.hints.classes[:, : len(DIGITS)].sum(1))

    @cached_property
    def page_centers(self) -> Floats:
        """(segments, 2): the page coordinates of their centres."""
        middle_row = self.crop.grid[CROP_HEIGHT // 2]
        return np.asarray(middle_row.take(self.centers.astype(int), 0, mode="clip"))


@dataclass(frozen=True, eq=False)
class _Segments:
    """The segments of concatenated crops, with the fields of LineHints and RecognizedLine."""

    first_frames: Ints
    classes: Floats
    space: Floats
    raised: Floats
    struck: Floats
    characters: np.ndarray
    centers: Floats
    vertical_offset: Floats
    height_error: Floats


def recognize_lines(
    network: OnnxNetwork, crops: Iterable[LineCrop], settings: LocalizerSettings
) -> Iterator[RecognizedLine]:
    """Yield the reading of each crop, in order."""
    batch, batch_width = [], 0
    for crop in crops:
        batch.append(crop)
        batch_width += crop.image.shape[1]
        if batch_width > _BATCH_WIDTH:
            yield from _recognize_batch(network, batch, settings)
            batch, batch_width = [], 0
    if batch:
        yield from _recognize_batch(network, batch, settings)


def _recognize_batch(
    network: OnnxNetwork, crops: list[LineCrop], settings: LocalizerSettings
) -> Iterator[RecognizedLine]:
    frames = predict_frames(network, concatenate_crops([crop.image for crop in crops]))
    widths = np.array([crop.image.shape[1] for crop in crops])
    frame_stops = np.cumsum(widths + GAP_WIDTH) // FRAME_WIDTH
    frame_starts = frame_stops - widths // FRAME_WIDTH
    orientations = _average_orientations(frames, frame_starts, frame_stops)
    segments = _find_segments(frames, settings)
    segment_bounds = segments.first_frames.searchsorted([frame_starts, frame_stops]).T.tolist()

    for index, crop in enumerate(crops):
        own = slice(*segment_bounds[index])
        own_frames = slice(frame_starts[index], frame_stops[index])
        segments.space[own][:1] = 1
        hints = LineHints(
            classes=segments.classes[own],
            space=segments.space[own],
            raised=segments.raised[own],
            struck=segments.struck[own],
            size=crop.centerline.size,
            found=crop.centerline.score,
            upright=orientations[index]["upright"],
            depth=crop.depth,
            characters=segments.characters[own],
        )
        yield RecognizedLine(
            crop,
            orientations[index],
            hints,
            spelling="".join(segments.characters[own].tolist()),
            centers=segments.centers[own] - np.float32(own_frames.start * FRAME_WIDTH),
            vertical_offset=segments.vertical_offset[own],
            height_error=segments.height_error[own],
            ink=frames.ink[own_frames],
            pixel_offsets=frames.pixel_offsets[own_frames],
        )


def _average_orientations(frames: Frames, starts: Ints, stops: Ints) -> list[dict[str, float]]:
    """Return the mean probabilities over each crop's frames, without those of its margins."""
    margin = CROP_MARGIN // FRAME_WIDTH - 1
    starts, stops = starts + margin, stops - margin
    running_totals = softmax(frames.orientations).cumsum(0, dtype=float)
    means = (running_totals[stops] - running_totals[starts]) / (stops - starts)[:, None]
    return [dict(zip(ORIENTATIONS, row, strict=True)) for row in means.tolist()]


def _find_segments(frames: Frames, settings: LocalizerSettings) -> _Segments:
    characters = _add_unspelled_ink(frames, settings)
    frame_indices = np.arange(len(characters), dtype=np.float32)
    centers = (frame_indices + 0.5) * FRAME_WIDTH + frames.center_offset
    members, starts = _find_peaks(characters, centers, settings)
    masses = characters[members].sum(1)
    peak_lengths = np.diff(starts, append=len(members))
    weights = masses / np.repeat(np.add.reduceat(masses, starts), peak_lengths)

    def average_over_peaks(values: Floats) -> Floats:
        return np.add.reduceat(values[members] * weights, starts)

    peak_characters = np.add.reduceat(characters[members], starts)
    all_blank = np.multiply.reduceat(1 - masses, starts).clip(0)
    classes = peak_characters @ _CHARACTERS_TO_CLASSES
    classes *= ((1 - all_blank) / peak_characters.sum(1))[:, None]
    classes[:, CLASSES.index(CLUTTER)] = all_blank

    # A space stands before a peak unless no frame since the previous peak is a space.
    log_no_space = np.log(1.000001 - frames.symbols[:, CTC_ALPHABET.index(SPACE)])
    peak_frames = np.rint(average_over_peaks(frame_indices)).astype(int)
    log_no_space = np.diff(np.cumsum(log_no_space, dtype=float)[peak_frames], prepend=0)
    return _Segments(
        first_frames=members[starts],
        classes=classes,
        space=1 - np.exp(log_no_space, dtype=np.float32).clip(0, 1),
        raised=sigmoid(average_over_peaks(frames.raised)),
        struck=sigmoid(average_over_peaks(frames.struck)),
        characters=_CHARACTERS[peak_characters.argmax(1)],
        centers=average_over_peaks(centers),
        vertical_offset=average_over_peaks(frames.vertical_offset),
        height_error=average_over_peaks(frames.height_error),
    )


def _add_unspelled_ink(frames: Frames, settings: LocalizerSettings) -> Floats:
    """Return (frames, characters) probabilities, raised where ink points to no spelled character.

    Each inked pixel votes for the frame at the centre of its character.
    """
    characters = frames.symbols[:, -len(_CHARACTERS) :].copy()
    frame_count = len(characters)
    inked = np.flatnonzero(frames.ink[:, 0, ::2] > 0)
    inked_frames = inked // (CROP_HEIGHT // 2)
    voted_frames = inked_frames + 0.5 + frames.pixel_offsets.ravel()[inked] / FRAME_WIDTH
    votes = np.bincount(voted_frames.clip(0, frame_count - 1).astype(int), minlength=frame_count)
    votes = np.convolve(votes, (1, 2, 1))
    previous, current, following = votes[:-2], votes[1:-1], votes[2:]
    is_peak = (current > previous) & (current >= following)
    is_peak &= current >= settings.min_unspelled_ink
    spelled_nearby = np.convolve(characters.sum(1), np.ones(5), "same")
    missed = np.flatnonzero(is_peak & (spelled_nearby < settings.unspelled_probability))
    characters[missed] *= settings.unspelled_probability / characters[missed].sum(1, keepdims=True)
    return characters


def _find_peaks(
    characters: Floats, centers: Floats, settings: LocalizerSettings
) -> tuple[np.ndarray, np.ndarray]:
    """Return the frames that belong to a peak, and the index among those where each peak starts."""
    masses = characters.sum(1)
    previous, before_previous = np.roll(masses, 1), np.roll(masses, 2)
    min_mass = settings.min_peak_probability / 3
    overlaps = np.vecdot(characters, np.roll(characters, 1, axis=0))
    is_new_character = overlaps <= _MIN_OVERLAP * masses * previous
    follows_valley = (previous < np.minimum(masses, 0.5)) & (previous <= before_previous)
    members = np.flatnonzero(masses > min_mass)
    peak_ids = np.cumsum(((previous <= min_mass) | follows_valley | is_new_character)[members])

    is_strong = np.bincount(peak_ids, masses[members])[peak_ids] > settings.min_peak_probability
    members = members[is_strong]
    starts = np.flatnonzero(np.diff(peak_ids[is_strong], prepend=-1))

    # Peaks with the same centre are one character, unless a separator lies under a digit.
    peak_masses = np.add.reduceat(masses[members], starts)
    peak_centers = np.add.reduceat((centers * masses)[members], starts) / peak_masses
    is_separator = np.add.reduceat(characters[members] @ _IS_SEPARATOR, starts) > peak_masses / 2
    is_apart = np.diff(peak_centers, prepend=-np.inf) > settings.same_center_distance
    return members, starts[is_apart | np.diff(is_separator, prepend=False)]
