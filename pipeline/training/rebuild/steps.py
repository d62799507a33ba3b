"""Rebuild the two MLP models for the localizer's networks, which `train_network` makes.

    python -m recognize.pipeline.training.rebuild DATA OUTPUT

Each step writes one file in OUTPUT and is skipped if that file is there, so the same command
continues after an interruption. Every random draw has a fixed seed.
"""

import logging
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from recognize.models.store import WEIGHTS_DIRECTORY, Model, load_model, save_model
from recognize.pipeline.atomic import write_atomically
from recognize.pipeline.classes import DIGITS
from recognize.pipeline.decode import confidence
from recognize.pipeline.extract import MLP_FEATURES
from recognize.pipeline.training.data.scanned import load_scanned_pages
from recognize.pipeline.training.glyphs import build_glyph_rows
from recognize.pipeline.training.parallel import map_parallel
from recognize.pipeline.training.rebuild import confidence_model, validation
from recognize.pipeline.training.rebuild.classic import train_classic
from recognize.pipeline.training.rebuild.classifier import build_page_rows, train_default_classifier
from recognize.pipeline.training.rebuild.labelled_pages import (
    LabelledPage,
    PageLabeller,
    remove_hints,
)
from recognize.pipeline.training.rows import LabelledRows
from recognize.pipeline.training.synth.bank import load_real_bank

log = logging.getLogger("rebuild")

# A shard is a number of pages of each kind, drawn from one seed.
_CLASSIFIER_SHARD = {PageLabeller.label_generated_page: 40, PageLabeller.label_scanned_line: 60}
_CONFIDENCE_SHARD = {
    PageLabeller.label_generated_page: 50,
    PageLabeller.label_field: 20,
    PageLabeller.label_scanned_line: 20,
    PageLabeller.label_stacked_lines: 10,
}
_DIGITS_PAGES_PER_SHARD = 15
_ISOLATED_DIGITS_PER_SHARD = 5000
_HELD_OUT_RATIO = 6  # training shards per held-out shard, for the classifier's calibration
_VALIDATION_RATIO = 5  # one in this many of the confidence model's shards only validates it
_UNHINTED_RATIO = 6  # one in this many pages is also used without the localizer's hints


@dataclass(frozen=True)
class Rebuild:
    data_directory: Path
    output_directory: Path
    weights_directory: Path
    shard_count: int
    initial_model: Path | None

    def build_classic(self) -> Model:
        return train_classic(self.data_directory, np.random.default_rng(0))

    def build_classifier(self) -> Model:
        rng = np.random.default_rng(0)
        rows = self._collect_rows(held_out=False, shard_count=self.shard_count)
        held_out_count = max(self.shard_count // _HELD_OUT_RATIO, 1)
        held_out_rows = self._collect_rows(held_out=True, shard_count=held_out_count)
        digit_count = _ISOLATED_DIGITS_PER_SHARD * self.shard_count
        isolated = build_glyph_rows(self.data_directory, MLP_FEATURES, rng, digit_count)
        initial_network = load_model(self.initial_model).network if self.initial_model else None
        model = train_default_classifier(rows, held_out_rows, isolated, initial_network, rng)

        predictions = model.network.forward(isolated.validation.matrix)[:, : len(DIGITS)].argmax(1)
        error = np.mean(predictions != isolated.validation.labels)
        log.info(
            "held-out digits: %.2f%% wrong; glyph weight %.2f", 100 * error, model.glyph_weight
        )
        return model

    def build_default(self) -> Model:
        """Return the classifier with its confidence model, and log its validation."""
        model = load_model(self.output_directory / "classifier.npz")
        training_pages, validation_pages = self.label_held_out_pages()
        return add_confidence_model(model, training_pages, validation_pages)

    def label_held_out_pages(self) -> tuple[list[LabelledPage], list[LabelledPage]]:
        """Return pages by held-out writers: those to train the confidence on, and the rest."""
        load_real_bank(self.data_directory, True)  # once, before the workers fork
        shards = list(map_parallel(self._label_confidence_shard, range(self.shard_count)))
        labeller = PageLabeller(self.weights_directory)
        scanned_pages = load_scanned_pages(self.data_directory, held_out=True)
        shards += [[page] for page in map_parallel(labeller.label_scanned_page, scanned_pages)]
        shards += map_parallel(self._label_digits_shard, range(self.shard_count))
        training_pages: list[LabelledPage] = []
        validation_pages: list[LabelledPage] = []
        for index, shard in enumerate(shards):
            (training_pages if index % _VALIDATION_RATIO else validation_pages).extend(shard)
        return training_pages, validation_pages

    def _label_confidence_shard(self, seed: int) -> list[LabelledPage]:
        labeller, rng = PageLabeller(self.weights_directory), np.random.default_rng((1, seed))
        bank = load_real_bank(self.data_directory, True)
        counts = _CONFIDENCE_SHARD.items()
        return [label(labeller, bank, rng) for label, count in counts for _ in range(count)]

    def _label_digits_shard(self, seed: int) -> list[LabelledPage]:
        labeller, rng = PageLabeller(self.weights_directory), np.random.default_rng((2, seed))
        bank = load_real_bank(self.data_directory, True)
        return [labeller.label_digits_page(bank, rng) for _ in range(_DIGITS_PAGES_PER_SHARD)]

    def _collect_rows(self, held_out: bool, shard_count: int) -> LabelledRows:
        load_real_bank(self.data_directory, held_out)
        shards = list(map_parallel(partial(self._build_shard_rows, held_out), range(shard_count)))
        matrix = np.vstack([shard.matrix for shard in shards])
        return LabelledRows(matrix, np.concatenate([shard.labels for shard in shards]))

    def _build_shard_rows(self, held_out: bool, seed: int) -> LabelledRows:
        labeller, rng = PageLabeller(self.weights_directory), np.random.default_rng((0, seed))
        bank = load_real_bank(self.data_directory, held_out)
        counts = _CLASSIFIER_SHARD.items()
        pages = [label(labeller, bank, rng) for label, count in counts for _ in range(count)]
        return build_page_rows(pages, rng)


def add_confidence_model(
    model: Model, training_pages: list[LabelledPage], validation_pages: list[LabelledPage]
) -> Model:
    """Return `model` with a confidence model, and log its figures on `validation_pages`."""
    unhinted_pages = [remove_hints(page) for page in training_pages[::_UNHINTED_RATIO]]
    proposals = list(confidence_model.label_proposals(model, training_pages + unhinted_pages))
    network = confidence_model.train_confidence_network(proposals, np.random.default_rng(0))
    model = replace(model, auxiliary_networks={confidence.NETWORK_NAME: network})
    for kind, counts in sorted(validation.count_outcomes(model, validation_pages).items()):
        log.info("%s: %s", kind, validation.format_outcomes(counts))
    return model


STEPS = {
    "classic.npz": Rebuild.build_classic,
    "classifier.npz": Rebuild.build_classifier,
    "default.npz": Rebuild.build_default,
}


def rebuild_models(
    data_directory: Annotated[Path, typer.Argument(help="Holds glyphs, words and lines.")],
    output_directory: Annotated[Path, typer.Argument(help="Where the models go.")],
    weights: Annotated[
        Path, typer.Option(help="The directory of finder.onnx and lines.onnx.")
    ] = WEIGHTS_DIRECTORY,
    shards: Annotated[int, typer.Option(help="Hundreds of pages for each model.")] = 100,
    initial: Annotated[Path | None, typer.Option(help="A model whose MLP to start from.")] = None,
    only: Annotated[list[str] | None, typer.Option(help="Make only this file.")] = None,
) -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%X")
    output_directory.mkdir(parents=True, exist_ok=True)
    rebuild = Rebuild(data_directory, output_directory, weights, shards, initial)
    for name, build_model in STEPS.items():
        if name in (only or STEPS) and not (output_directory / name).exists():
            log.info("making %s", name)
            model = build_model(rebuild)
            with write_atomically(output_directory / name) as temporary_path:
                save_model(model, temporary_path)
