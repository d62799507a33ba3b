"""Train one of the localizer's networks, and export it to ONNX.

    python -m recognize.pipeline.training.rebuild.train_network lines DATA OUTPUT --minutes 20
    python -m recognize.pipeline.training.rebuild.train_network finder DATA OUTPUT --minutes 20

After an interruption, the same command continues from its last validation.
"""

import logging
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import torch
import typer

from recognize.pipeline.atomic import write_atomically
from recognize.pipeline.training.data.scanned import ScannedPage, load_scanned_pages
from recognize.pipeline.training.rebuild import augmentation, losses
from recognize.pipeline.training.rebuild.detector_examples import generate_detector_examples
from recognize.pipeline.training.rebuild.line_examples import generate_line_examples
from recognize.pipeline.training.rebuild.networks import (
    RECOGNIZER_SIZES,
    DetectorNetwork,
    RecognizerNetwork,
)
from recognize.pipeline.training.rebuild.onnx_weights import export_weights
from recognize.pipeline.training.rebuild.trainer import TrainingConfig, TrainingTask, train_networks
from recognize.pipeline.training.synth.bank import Bank, load_real_bank

_SCANNED_FRACTION = 0.36  # of the columns of the line examples
_HELD_OUT_SCANNED_FRACTION = 0.75  # real lines matter more for choosing a checkpoint
_QUANTIZATION_EXAMPLE_COUNT = 48


def build_recognizer_task(bank: Bank, held_out_bank: Bank, sizes: list[str]) -> TrainingTask:
    """Return the task of training a recognizer of each of `sizes`, the first teaching the rest."""
    return TrainingTask(
        name="lines",
        networks={
            f"lines-{size}": partial(RecognizerNetwork, RECOGNIZER_SIZES[size]) for size in sizes
        },
        generate_examples=partial(generate_line_examples, bank, _SCANNED_FRACTION),
        generate_held_out_examples=partial(
            generate_line_examples, held_out_bank, _HELD_OUT_SCANNED_FRACTION
        ),
        augment_batch=augmentation.augment_line_batch,
        compute_losses=losses.compute_recognizer_losses,
        measure_error=losses.measure_recognizer_error,
    )


def build_detector_task(
    bank: Bank, held_out_bank: Bank, pages: list[ScannedPage], held_out_pages: list[ScannedPage]
) -> TrainingTask:
    return TrainingTask(
        name="finder",
        networks={"finder": DetectorNetwork},
        generate_examples=partial(generate_detector_examples, bank, pages),
        generate_held_out_examples=partial(
            generate_detector_examples, held_out_bank, held_out_pages
        ),
        augment_batch=augmentation.augment_detector_batch,
        compute_losses=losses.compute_detector_losses,
        measure_error=losses.measure_detector_error,
    )


def export_networks(task: TrainingTask, directory: Path) -> None:
    """Write NAME.onnx from the best checkpoint, NAME.pt, of each network of the task."""
    images: np.ndarray = task.generate_examples(0, _QUANTIZATION_EXAMPLE_COUNT)["image"]
    for name, build_network in task.networks.items():
        network = build_network()
        network.load_state_dict(torch.load(directory / f"{name}.pt", "cpu"))
        with write_atomically(directory / f"{name}.onnx") as temporary_path:
            export_weights(network, images, temporary_path)


def train_network(
    network: Literal["lines", "finder"],
    data_directory: Annotated[Path, typer.Argument(help="Holds glyphs, words and lines.")],
    output_directory: Annotated[Path, typer.Argument(help="For checkpoints and ONNX files.")],
    minutes: Annotated[float, typer.Option(help="The duration of the training.")],
    size: Annotated[
        list[str] | None,
        typer.Option(help="Of a recognizer: large, medium or small. The first teaches the others."),
    ] = None,
    initial: Annotated[
        Path | None, typer.Option(help="An ONNX file to start from, of the last size.")
    ] = None,
    learning_rate_scale: Annotated[float, typer.Option(help="About 0.15 with --initial.")] = 1,
    batch_size: int = 16,
    buffer_size: Annotated[int, typer.Option(help="Examples kept in memory.")] = 10_000,
    workers: Annotated[int, typer.Option(help="Processes that generate examples.")] = 1,
) -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%X")
    output_directory.mkdir(parents=True, exist_ok=True)
    banks = load_real_bank(data_directory, False), load_real_bank(data_directory, True)
    if network == "lines":
        task = build_recognizer_task(*banks, size or ["small"])
    else:
        pages, held_out_pages = (
            list(load_scanned_pages(data_directory, is_held_out)) for is_held_out in (False, True)
        )
        task = build_detector_task(*banks, pages, held_out_pages)
    config = TrainingConfig(
        minutes=minutes,
        batch_size=batch_size,
        buffer_size=buffer_size,
        worker_count=workers,
        validation_size=512 if network == "lines" else 160,
        learning_rate_scale=learning_rate_scale,
        initial_weights=initial,
    )
    train_networks(task, config, output_directory)
    export_networks(task, output_directory)


if __name__ == "__main__":
    typer.run(train_network)
