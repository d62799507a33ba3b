"""A tiny run of both training tasks, in a process of its own because the trainer forks.

    python -m tests.pipeline.training.rebuild.network_training_run OUTPUT_DIRECTORY

It writes the trainer's files there, and the measurements for `test_networks` in report.json.
"""

import json
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import onnx
import torch

from recognize.models.onnx import OnnxNetwork
from recognize.models.store import WEIGHTS_DIRECTORY
from recognize.pipeline.training.rebuild import train_network
from recognize.pipeline.training.rebuild.networks import RECOGNIZER_SIZES, RecognizerNetwork
from recognize.pipeline.training.rebuild.onnx_weights import import_weights
from recognize.pipeline.training.rebuild.trainer import TrainingConfig, train_networks
from recognize.pipeline.training.synth.bank import build_synthetic_bank

# Each interval is so short that it takes exactly one step. One batch is one validation.
CONFIG = TrainingConfig(
    minutes=1e-9,
    batch_size=2,
    buffer_size=4,
    worker_count=1,
    shard_size=2,
    validation_size=2,
    validation_count=3,
    learning_rate_scale=0.01,
)
# The held-out error of every network in each interval. The second checkpoint is the best.
SCRIPTED_ERRORS = (0.5, 0.2, 0.4)
INTERRUPTED_STEP = 3


def run_task(task, initial_weights, directory):
    """Train until an interruption in the last interval, then resume, and export."""
    step_count = 0
    measured_errors = []

    def augment_or_interrupt(batch):
        nonlocal step_count
        step_count += 1
        if step_count == INTERRUPTED_STEP:
            raise KeyboardInterrupt
        task.augment_batch(batch)

    def measure_error(outputs, batch):
        interval = len(measured_errors) // len(task.networks)
        measured_errors.append(task.measure_error(outputs, batch))
        return SCRIPTED_ERRORS[interval]

    def load_weights():
        learners = torch.load(directory / f"{task.name}.resume")["learners"]
        return {name: network_state for name, (_, network_state, *_) in learners.items()}

    scripted_task = replace(task, augment_batch=augment_or_interrupt, measure_error=measure_error)
    config = replace(CONFIG, initial_weights=initial_weights)
    with suppress(KeyboardInterrupt):
        train_networks(scripted_task, config, directory)
    second_weights = load_weights()
    train_networks(scripted_task, config, directory)
    last_weights = load_weights()

    report = {"step_count": step_count, "measured_errors": measured_errors, "networks": {}}
    for name in task.networks:
        checkpoint = torch.load(directory / f"{name}.pt")
        report["networks"][name] = {
            "checkpoint_change": measure_change(second_weights[name], checkpoint),
            "resumed_change": measure_change(second_weights[name], last_weights[name]),
            "batch_count": next(
                int(values) for key, values in last_weights[name].items() if "num_batches" in key
            ),
        }

    name, build_network = list(task.networks.items())[-1]
    examples = task.generate_examples(0, 2)
    exported_task = replace(
        task, networks={name: build_network}, generate_examples=lambda seed, count: examples
    )
    train_network.export_networks(exported_task, directory)
    network, images = build_network(), examples["image"]
    network.load_state_dict(torch.load(directory / f"{name}.pt"))
    report["export_correlations"] = correlate_outputs(network, directory / f"{name}.onnx", images)
    network = build_network()
    import_weights(network, initial_weights, torch.from_numpy(images))
    report["import_correlations"] = correlate_outputs(network, initial_weights, images)
    return report


def measure_change(first_state, second_state):
    """Return the largest absolute difference between the weights of two state dictionaries."""
    keys = [key for key in first_state if key.endswith("weight")]
    return max(float((first_state[key] - second_state[key]).abs().max()) for key in keys)


def correlate_outputs(network, onnx_path, images):
    """Return by output the concordance correlation of both networks, which is 1 if they agree."""
    with torch.no_grad():
        actual_outputs = network.eval()(torch.from_numpy(images[:1]))
    correlations = {}
    for name, expected in OnnxNetwork(onnx_path.read_bytes())(images[0]).items():
        actual = actual_outputs[name][0].numpy()
        spread = actual.var() + expected.var() + (actual.mean() - expected.mean()) ** 2
        correlations[name] = float(1 - np.mean((actual - expected) ** 2) / spread)
    return correlations


def find_shipped_recognizer_size():
    """Return the name of the size that has as many convolutions as lines.onnx."""
    nodes = onnx.load(WEIGHTS_DIRECTORY / "lines.onnx").graph.node
    shipped_count = sum(node.op_type == "Conv" for node in nodes)
    for name, size in reversed(RECOGNIZER_SIZES.items()):
        modules = RecognizerNetwork(size).modules()
        if sum(isinstance(module, torch.nn.Conv2d) for module in modules) == shipped_count:
            return name
    raise ValueError(f"no size in RECOGNIZER_SIZES has {shipped_count} convolutions")


def main(directory):
    # The trainer forks for each run, and a child deadlocks if its parent had a thread pool.
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    bank = build_synthetic_bank()
    shipped_size = find_shipped_recognizer_size()
    teacher_size = "medium" if shipped_size == "small" else "small"
    tasks = [
        train_network.build_recognizer_task(bank, bank, [teacher_size, shipped_size]),
        train_network.build_detector_task(bank, bank, [], []),
    ]
    reports = {
        task.name: run_task(task, WEIGHTS_DIRECTORY / f"{task.name}.onnx", directory)
        for task in tasks
    }
    (directory / "report.json").write_text(json.dumps(reports))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
