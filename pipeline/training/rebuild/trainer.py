"""The training loop of the localizer's networks. It uses a GPU if there is one.

A run lasts a given time, over which the learning rate falls to zero. At regular intervals it
measures each network on held-out writers and writes two kinds of file to its output directory:

    NAME.pt       the best weights of the network NAME so far
    TASK.resume   the state from which an interrupted run continues
"""

import logging
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import nn

from recognize.pipeline.atomic import write_atomically
from recognize.pipeline.training.rebuild import losses
from recognize.pipeline.training.rebuild.example_buffer import (
    ExampleGenerator,
    ReplayBuffer,
    ShardStream,
)
from recognize.pipeline.training.rebuild.muon import KernelMuon
from recognize.pipeline.training.rebuild.networks import Tensors
from recognize.pipeline.training.rebuild.onnx_weights import import_weights

log = logging.getLogger(__name__)

_SCHEDULE_STEP_COUNT = 2000  # the learning rate changes this often in a run
_MAX_GRADIENT_NORM = 2
_SEEDS_PER_RUN = 10**7


@dataclass(frozen=True)
class TrainingTask:
    """What is learned. Of several networks, the first is the teacher of the others."""

    name: str
    networks: dict[str, Callable[[], nn.Module]]
    generate_examples: ExampleGenerator
    generate_held_out_examples: ExampleGenerator
    augment_batch: Callable[[Tensors], None]
    compute_losses: Callable[[Tensors, Tensors], Tensors]
    measure_error: Callable[[Tensors, Tensors], float]


@dataclass(frozen=True)
class TrainingConfig:
    minutes: float
    batch_size: int
    buffer_size: int  # examples that the replay buffer holds
    worker_count: int  # processes that generate examples
    shard_size: int = 64  # examples per seed
    validation_size: int = 512  # held-out examples
    validation_count: int = 20  # validations per run
    learning_rate_scale: float = 1  # lower it when starting from trained weights
    initial_weights: Path | None = None  # an ONNX file of the last network's size


class Learner:
    """One network with its optimizers: Muon for the inner kernels, and Adam for the rest."""

    def __init__(self, network: nn.Module, learning_rate_scale: float) -> None:
        self.network = network
        self.best_error = float("inf")
        kernels: list[nn.Parameter] = []
        others: list[nn.Parameter] = []
        for name, parameter in network.named_parameters():
            is_inner_kernel = parameter.ndim == 4 and "head" not in name
            (kernels if is_inner_kernel else others).append(parameter)
        self.optimizers = [
            KernelMuon(kernels, lr=0.01, momentum=0.92, weight_decay=0.04),
            torch.optim.Adam(others, lr=0.004, betas=(0.9, 0.98), fused=True),
        ]
        self.schedulers = [
            torch.optim.lr_scheduler.OneCycleLR(
                optimizer,
                max_lr=optimizer.defaults["lr"] * learning_rate_scale,
                total_steps=_SCHEDULE_STEP_COUNT + 1,
                pct_start=0.02,
                anneal_strategy="linear",
                cycle_momentum=False,
            )
            for optimizer in self.optimizers
        ]

    def predict(self, images: torch.Tensor) -> Tensors:
        # Where bfloat16 has to be emulated, it is many times slower than float32.
        has_bfloat16 = images.is_cuda or torch.cpu._is_avx512_bf16_supported()
        with torch.autocast(images.device.type, torch.bfloat16, enabled=has_bfloat16):
            return dict(self.network(images))

    def update_weights(self, loss: torch.Tensor, progress: float) -> None:
        """Take one step, then set the learning rate for `progress`, from 0 to 1."""
        loss.backward()
        nn.utils.clip_grad_norm_(self.network.parameters(), _MAX_GRADIENT_NORM)
        for optimizer, scheduler in zip(self.optimizers, self.schedulers, strict=True):
            optimizer.step()
            while scheduler.last_epoch < int(progress * _SCHEDULE_STEP_COUNT):
                scheduler.step()
        self.network.zero_grad()

    def get_state(self) -> list[Any]:
        parts = self.network, *self.optimizers, *self.schedulers
        return [self.best_error, *(part.state_dict() for part in parts)]

    def load_state(self, state: list[Any]) -> None:
        self.best_error, *part_states = state
        parts = self.network, *self.optimizers, *self.schedulers
        for part, part_state in zip(parts, part_states, strict=True):
            part.load_state_dict(part_state)


def train_networks(task: TrainingTask, config: TrainingConfig, output_directory: Path) -> None:
    """Train the task's networks for `config.minutes`, less the time of any interrupted run."""
    resume_path = output_directory / f"{task.name}.resume"
    saved = torch.load(resume_path, "cpu") if resume_path.exists() else {}
    run_index = saved.get("run_index", -1) + 1  # a resumed run draws new examples
    with tempfile.TemporaryDirectory() as scratch:
        stream = ShardStream(
            task.generate_examples,
            config.shard_size,
            first_seed=run_index * _SEEDS_PER_RUN,
            worker_count=config.worker_count,
            scratch_directory=Path(scratch),
        )
        with closing(stream):
            run = _TrainingRun(task, config, stream, output_directory)
            for name, state in saved.get("learners", {}).items():
                run.learners[name].load_state(state)
            for interval in range(saved.get("interval_count", 0), config.validation_count):
                run.train_interval(interval)
                run.validate_learners()
                states = {name: learner.get_state() for name, learner in run.learners.items()}
                saved = {"run_index": run_index, "interval_count": interval + 1, "learners": states}
                _save_atomically(saved, resume_path)


class _TrainingRun:
    def __init__(
        self,
        task: TrainingTask,
        config: TrainingConfig,
        stream: ShardStream,
        output_directory: Path,
    ) -> None:
        self.task, self.config, self.stream = task, config, stream
        self.output_directory = output_directory
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.buffer = ReplayBuffer(config.buffer_size, self.device)
        self.step_count = 0
        held_out = task.generate_held_out_examples(0, config.validation_size)
        self.held_out = {name: torch.from_numpy(values) for name, values in held_out.items()}

        torch.manual_seed(0)
        torch.backends.cudnn.benchmark = True
        networks = {name: build_network() for name, build_network in task.networks.items()}
        if config.initial_weights:
            *_, last_network = networks.values()
            import_weights(last_network, config.initial_weights, self.held_out["image"][:32])
        self.learners = {}
        for name, network in networks.items():
            network.to(self.device, memory_format=torch.channels_last)
            self.learners[name] = Learner(network, config.learning_rate_scale)

    def train_interval(self, interval: int) -> None:
        """Train for the time between two validations; `interval` counts those from 0."""
        duration = 60 * self.config.minutes / self.config.validation_count
        start_time, elapsed_fraction = time.monotonic(), 0.0
        while elapsed_fraction < 1:
            for shard in self.stream.collect_shards(block=self.buffer.added_count == 0):
                self.buffer.add_shard(shard)
            self._train_step(progress=(interval + elapsed_fraction) / self.config.validation_count)
            elapsed_fraction = (time.monotonic() - start_time) / duration
        log.info(
            "%s, interval %d of %d: %d steps on %d generated examples",
            *(self.task.name, interval + 1, self.config.validation_count),
            *(self.step_count, self.buffer.added_count),
        )

    def _train_step(self, progress: float) -> None:
        batch = self.buffer.sample_batch(self.config.batch_size)
        self.task.augment_batch(batch)
        teacher, *students = self.learners.values()
        outputs = teacher.predict(batch["image"])
        teacher.update_weights(sum(self.task.compute_losses(outputs, batch).values()), progress)
        teacher_outputs = {name: values.detach() for name, values in outputs.items()}
        for student in students:
            outputs = student.predict(batch["image"])
            student_losses = losses.compute_student_losses(outputs, batch, teacher_outputs)
            student.update_weights(sum(student_losses.values()), progress)
        self.step_count += 1

    def validate_learners(self) -> None:
        """Measure each network on the held-out examples, and save it if it is its best so far."""
        for name, learner in self.learners.items():
            error = self._measure_held_out_error(learner)
            log.info("%s: held-out error %.4f", name, error)
            if error < learner.best_error:
                learner.best_error = error
                _save_atomically(learner.network.state_dict(), self.output_directory / f"{name}.pt")

    def _measure_held_out_error(self, learner: Learner) -> float:
        errors = []
        learner.network.eval()
        with torch.no_grad():
            for rows in torch.arange(len(self.held_out["image"])).split(self.config.batch_size):
                batch = {
                    name: tensor[rows].to(self.device) for name, tensor in self.held_out.items()
                }
                errors.append(self.task.measure_error(learner.predict(batch["image"]), batch))
        learner.network.train()
        return sum(errors) / len(errors)


def _save_atomically(state: object, path: Path) -> None:
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        torch.save(state, file)
