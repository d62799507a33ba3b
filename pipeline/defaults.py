"""Factories for the default stages of a Pipeline.

Each factory imports its stage when it is called, so that a command loads only what it uses.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING

from recognize.pipeline.errors import UsageError
from recognize.pipeline.stages import (
    LAYOUTS,
    Classifier,
    Decoder,
    Extractor,
    Layout,
    Loader,
    Localizer,
)

if TYPE_CHECKING:
    from recognize.models.store import Model


def open_model(source: str | PathLike[str]) -> Model:
    """Load a model by its shipped name or its path. Raise UsageError if it cannot be loaded."""
    from recognize.models.store import ModelError, load_model

    try:
        return load_model(fspath(source))
    except ModelError as error:
        raise UsageError(str(error)) from error


@dataclass(frozen=True)
class DefaultStages:
    """The validated options from which the default stages are created."""

    model_source: str | PathLike[str]  # the name of a shipped model, or the path of a model file
    layout: Layout
    pattern: str | None  # the regular expression that numbers should match
    threshold: float  # the confidence below which a number needs review, from 0 to 1

    def __post_init__(self) -> None:
        if self.layout not in LAYOUTS:
            raise UsageError(f"layout must be one of {', '.join(LAYOUTS)}, not {self.layout!r}")
        if not 0 <= self.threshold <= 1:
            raise UsageError(f"threshold must be between 0 and 1, not {self.threshold}")
        if self.layout == "digit" and self.pattern is not None:
            raise UsageError("a pattern needs layout auto or line, not digit")

    @cached_property
    def model(self) -> Model:
        """The model, loaded on first use and shared by the stages."""
        return open_model(self.model_source)

    @property
    def model_name(self) -> str:
        """The identifier that results record, as NAME@DIGEST."""
        return f"{Path(self.model_source).stem}@{self.model.digest}"

    def create_loader(self) -> Loader:
        from recognize.pipeline.load import FileLoader

        return FileLoader()

    def create_localizer(self) -> Localizer:
        if self.layout == "digit":
            from recognize.pipeline.localize.single import SingleDigitLocalizer

            return SingleDigitLocalizer()
        from recognize.pipeline.localize.page import PageLocalizer

        return PageLocalizer(self.layout)

    def create_extractor(self) -> Extractor:
        from recognize.pipeline.extract import FeatureExtractor

        return FeatureExtractor(self.model.features)

    def create_classifier(self) -> Classifier:
        from recognize.pipeline.classify import MLPClassifier

        return MLPClassifier(self.model)

    def create_decoder(self, pattern: str | None = None, one_number: bool = False) -> Decoder:
        """Return a decoder for a page or, with `one_number`, for a field or a cell.

        `pattern`, if given, overrides `self.pattern`.
        """
        if self.layout == "digit":
            from recognize.pipeline.decode.single import SingleDigitDecoder

            return SingleDigitDecoder(self.threshold)
        from recognize.pipeline.decode.lattice import LatticeDecoder

        return LatticeDecoder(
            self.model,
            layout="line" if one_number else self.layout,
            pattern=self.pattern if pattern is None else pattern,
            threshold=self.threshold,
        )
