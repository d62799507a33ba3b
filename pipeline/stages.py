"""The five stages of the chain. Any object with the one method can replace a default stage."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from os import PathLike
from typing import (
    IO,
    TYPE_CHECKING,
    Any,
    Literal,
    NamedTuple,
    Protocol,
    TypeAlias,
    get_args,
    runtime_checkable,
)

if TYPE_CHECKING:  # the command's --help reads this module, and must not wait for NumPy
    from numpy.typing import NDArray
    from PIL.Image import Image

    from recognize.pipeline.geometry import Box
    from recognize.pipeline.values import Candidates, Features, Page, Reading, Scores

Source: TypeAlias = "str | PathLike[str] | bytes | IO[bytes] | Image | NDArray[Any]"
Layout = Literal["auto", "line", "digit"]
Stage = Literal["load", "localize", "extract", "classify", "decode"]  # also each one's method

LAYOUTS: tuple[Layout, ...] = get_args(Layout)
STAGES: tuple[Stage, ...] = get_args(Stage)


class Loader(Protocol):
    def load(self, source: Source, /) -> Iterator[Page]:
        """The pages, one at a time. Raises InputError for what cannot be read."""


class Localizer(Protocol):
    def localize(self, page: Page, /) -> Candidates:
        """Every place that may hold one character. The guesses may overlap."""


class LineRegion(NamedTuple):
    """Where one short line of writing is expected, in page pixels."""

    start: tuple[float, float]  # (x, y) of the left end of its middle
    end: tuple[float, float]
    digit_height: float


@runtime_checkable
class BoxLocalizer(Protocol):
    """Optional for a localizer. Without it, a field gets the segments that `localize` finds."""

    def localize_field(self, page: Page, box: Box, /) -> Candidates:
        """The main writing in a form field's `box`."""


@runtime_checkable
class LineLocalizer(Protocol):
    """Optional for a localizer. Without it, a cell gets the segments that `localize` found."""

    def localize_lines(self, page: Page, regions: Sequence[LineRegion], /) -> Candidates:
        """Exactly one line, which may have no segments, for each of a table's cells."""


class Extractor(Protocol):
    def extract(self, candidates: Candidates, /) -> Features:
        """One row of features per candidate."""


class Classifier(Protocol):
    def classify(self, features: Features, /) -> Scores:
        """One row of class probabilities per row of features."""


class Decoder(Protocol):
    def decode(self, candidates: Candidates, scores: Scores, /) -> Reading:
        """The numbers that the best choice of candidates spells."""
