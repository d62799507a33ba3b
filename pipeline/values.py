"""The values that flow down the chain: Page, Candidates, Features, Scores, Reading.

Boxes in these values are (x, y, width, height) in `Page.pixels`. Only the final result is
transformed to the pixels that a viewer shows.
"""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from recognize.pipeline import geometry
from recognize.pipeline.classes import CLASSES, CLUTTER
from recognize.pipeline.geometry import IDENTITY, Box, Transform
from recognize.pipeline.results import Number

GreyImage = NDArray[np.uint8]
ImageArray = NDArray[np.uint8]  # grey, or with a last axis of red, green and blue
Floats = NDArray[np.float32]
Ints = NDArray[np.int32]

CROP_DIGIT_HEIGHT = 18  # pixels, in a line crop and so in a Strip


@dataclass(frozen=True, eq=False)
class Page:
    """One page. Its ink may be darker or lighter than its paper."""

    pixels: GreyImage  # (rows, columns) of square pixels; not always the file's
    width: int  # as a viewer shows the file
    height: int
    file: str = ""
    number: int = 1
    to_viewer: Transform = field(default_factory=IDENTITY.copy)
    colour: ImageArray | None = None  # the same pixels as RGB; None for a grey page
    digest: str | None = None  # SHA-256 of the scan's bytes

    @classmethod
    def of(cls, image: ImageArray) -> "Page":
        """Return a page that shows a grey or RGB array as it is."""
        return cls(image, image.shape[1], len(image)).resampled(image, IDENTITY)

    @property
    def image(self) -> ImageArray:
        """The pixels in colour, if the page has any, and otherwise in grey."""
        return self.pixels if self.colour is None else self.colour

    def resampled(self, image: ImageArray, to_self: Transform) -> "Page":
        """Return this page with other pixels, whose coordinates `to_self` maps to the old ones."""
        colour = image if image.ndim == 3 else None
        pixels = image if colour is None else cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY)
        to_viewer = geometry.compose_transforms(self.to_viewer, to_self)
        return replace(self, pixels=np.asarray(pixels), colour=colour, to_viewer=to_viewer)

    def turned(self, quarters: int) -> "Page":
        """Return the page rotated anticlockwise by that many quarter turns."""
        page = self
        for _ in range(quarters % 4):
            to_previous = np.array([[0, -1, page.pixels.shape[1]], [1, 0, 0], [0, 0, 1]], float)
            rotated = cv2.rotate(page.image, cv2.ROTATE_90_COUNTERCLOCKWISE)
            page = page.resampled(np.asarray(rotated, np.uint8), to_previous)
        return page

    def viewer_box(self, box: Box) -> Box:
        """Return where a box of `pixels` lies in the image as a viewer shows it."""
        x, y, width, height = geometry.transform_boxes(np.array([box]), self.to_viewer)[0].tolist()
        left, top = min(max(x, 0), self.width - 1), min(max(y, 0), self.height - 1)
        right, bottom = min(x + width, self.width), min(y + height, self.height)
        return left, top, max(right - left, 1), max(bottom - top, 1)


@dataclass(frozen=True, eq=False)
class Strip:
    """A line crop for display, as the line recognizer saw it: level, and dark on light."""

    image: GreyImage  # (rows, columns)
    ink: GreyImage  # 255 on the writing of this line
    top: Floats  # (columns, 2): the page coordinates of each column's first row
    bottom: Floats  # and of its last
    middles: Floats  # (segments,) the column of each segment's centre
    text: str  # the most likely text, in lower case; see `line_recognizer.CTC_ALPHABET`
    spelling: str  # likewise, with one character for each segment and no spaces


@dataclass(frozen=True, eq=False)
class LineHints:
    """What a localizer that also reads can tell of a line."""

    classes: Floats  # (segments, CLASSES) probabilities
    space: Floats  # (segments,) the probability that a space stands before it
    raised: Floats  # (segments,) the probability that it is a superscript
    struck: Floats  # (segments,) the probability that it is struck out
    size: float  # the height of a digit, in pixels
    found: float  # the probability that the line is writing at all
    upright: float  # the probability that it is upright
    depth: float = 1.0  # the fraction of the light that its strokes absorb
    show_through: float = 0.0  # the mirrored fraction of the page's equally faint writing
    characters: NDArray[np.str_] | None = None  # (segments,) as in `Strip.spelling`

    @property
    def present(self) -> NDArray[np.bool_]:
        """Which segments are more likely a character than clutter."""
        return self.classes[:, CLASSES.index(CLUTTER)] < 0.5


@dataclass(frozen=True, eq=False)
class Line:
    """Segments of ink in reading order. A segment is one character, or a part of one."""

    boxes: Ints  # (segments, 4)
    hints: LineHints | None = None
    strip: Strip | None = None


@dataclass(frozen=True, eq=False)
class Candidates:
    """Regions that may hold one character of a number. They may overlap; the decoder chooses.

    A candidate is a run of segments of one line. They are sorted by line, then by first segment.
    A segment that is in no candidate counts as a letter, unless its line has hints.
    """

    glyphs: Floats  # (n, GLYPH_SIZE, GLYPH_SIZE) from features.normalize: ink is 1 on 0
    boxes: Ints  # (n, 4)
    line: Ints  # (n,) index into `lines`
    spans: Ints  # (n, 2): first segment and one past the last, counted within the line
    lines: tuple[Line, ...]
    tilt: float = 0.0  # of the lines of writing, in radians, clockwise
    # How many characters would be upright after 0, 1, 2 or 3 quarter turns anticlockwise.
    turns: tuple[float, ...] = (0, 0, 0, 0)

    def __len__(self) -> int:
        return len(self.glyphs)

    @property
    def page_spans(self) -> Ints:
        """The spans, with the segments of all lines numbered consecutively."""
        segment_counts = [0, *(len(line.boxes) for line in self.lines)]
        return np.asarray(self.spans + np.cumsum(segment_counts)[self.line, None], np.int32)


@dataclass(frozen=True, eq=False)
class Features:
    matrix: Floats  # (candidates, columns)
    names: tuple[str, ...]  # the feature sets, in column order


@dataclass(frozen=True, eq=False)
class Scores:
    probabilities: Floats  # (candidates, classes); each row sums to 1
    classes: tuple[str, ...]  # see pipeline.classes
    outputs: Floats | None = None  # the MLP's last layer, before calibration
    # The MLP's own probabilities, if `probabilities` combines them with the line recognizer's.
    glyph_probabilities: Floats | None = None


@dataclass(frozen=True)
class DiscardedReading:
    """Ink that the decoder considered and did not report."""

    text: str
    box: Box
    reason: str


@dataclass(frozen=True)
class Reading:
    numbers: tuple[Number, ...]  # in reading order
    discarded: tuple[DiscardedReading, ...] = ()
