"""Convert between a PyTorch network and the 8-bit ONNX file that the package ships."""

import tempfile
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx.numpy_helper import to_array
from onnxruntime import disable_telemetry_events, quantization
from torch import Tensor, nn

from recognize.models.onnx import INPUT_NAME
from recognize.pipeline.training.rebuild.networks import INPUT_SCALE

_KERNEL_NORM = 1.5  # of each imported output channel; sets the relative size of Muon's steps


class _CalibrationReader(quantization.CalibrationDataReader):
    def __init__(self, images: np.ndarray) -> None:
        self._feeds = iter([{INPUT_NAME: image[None]} for image in images])

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._feeds, None)


def export_weights(network: nn.Module, images: np.ndarray, path: Path) -> None:
    """Write `network` with 8-bit weights and activations. Its output layers stay in float32.

    `images` are (count, rows, columns, 3) int8 examples, which set the range of each activation.
    """
    sample = torch.from_numpy(images[:1])
    output_names = list(network.eval()(sample))
    with tempfile.TemporaryDirectory() as directory:
        float_path = Path(directory, "float.onnx")
        torch.onnx.export(
            network,
            (sample,),
            str(float_path),
            input_names=[INPUT_NAME],
            output_names=output_names,
            dynamic_axes={INPUT_NAME: {1: "rows", 2: "columns"}},
            opset_version=17,
            dynamo=False,
        )
        head_nodes = [node.name for node in onnx.load(float_path).graph.node if "head" in node.name]
        disable_telemetry_events()  # calibration creates a session: see models/onnx.py
        quantization.quantize_static(
            float_path,
            path,
            _CalibrationReader(images),
            op_types_to_quantize=["Conv", "Add", "Relu", "Resize"],
            nodes_to_exclude=head_nodes,
            per_channel=True,
            reduce_range=True,  # or sums overflow on processors without VNNI
            activation_type=quantization.QuantType.QUInt8,
        )
    _fuse_input_scaling(path)


def _fuse_input_scaling(path: Path) -> None:
    """Replace the input's Cast and Div, a tenth of the run time, by one DequantizeLinear."""
    model = onnx.load(path)
    nodes = model.graph.node
    cast = next(node for node in nodes if node.op_type == "Cast")
    division = next(node for node in nodes if node.op_type == "Div")
    scale = next(node for node in nodes if division.input[1] in node.output)
    scale.CopyFrom(onnx.helper.make_node("Constant", [], scale.output, value_float=1 / INPUT_SCALE))
    inputs = [INPUT_NAME, *scale.output]
    division.CopyFrom(onnx.helper.make_node("DequantizeLinear", inputs, division.output))
    nodes.remove(cast)
    onnx.save(model, path)


def import_weights(network: nn.Module, path: Path, images: Tensor) -> None:
    """Load a file of `export_weights` into a `network` of the same size, to train it further.

    The file has batch normalization folded into its convolutions. It is unfolded again with the
    statistics of `images`, (count, rows, columns, 3) examples.
    """
    constants_by_node = _read_node_constants(path)
    # Both the file and a forward pass visit the convolution blocks in the same order.
    block_constants = iter(
        constants
        for name, constants in constants_by_node.items()
        if name.endswith("/Conv") and "head" not in name
    )

    def load_block(block: nn.Sequential, inputs: tuple[Tensor]) -> None:
        kernel, bias = next(block_constants)
        _unfold_normalization(block, kernel, bias, inputs[0])

    hooks = [
        module.register_forward_pre_hook(load_block)
        for module in network.modules()
        if isinstance(module, nn.Sequential) and isinstance(module[0], nn.Conv2d)
    ]
    with torch.no_grad():
        network.eval()(images)
        for name, head in network.named_children():
            if isinstance(head, nn.Conv2d):
                head.weight[:], head.bias[:] = constants_by_node[f"/{name}/Conv"]
            elif isinstance(head, nn.Linear) and f"/{name}/Gemm" in constants_by_node:
                head.weight[:], head.bias[:] = constants_by_node[f"/{name}/Gemm"]
            elif isinstance(head, nn.Linear):
                head.weight[:] = constants_by_node[f"/{name}/MatMul"][0].T
                head.bias[:] = constants_by_node[f"/{name}/Add"][0]
    for hook in hooks:
        hook.remove()
    network.train()


def _read_node_constants(path: Path) -> dict[str, list[Tensor]]:
    """Map the name of each node to its constant inputs, dequantized."""
    graph = onnx.load(path).graph
    constants = {tensor.name: torch.tensor(to_array(tensor)) for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type == "DequantizeLinear" and node.input[0] in constants:
            values, scales = constants[node.input[0]].float(), constants[node.input[1]]
            constants[node.output[0]] = values * scales.reshape(-1, *[1] * (values.ndim - 1))
    return {
        node.name: [constants[name] for name in node.input if name in constants]
        for node in graph.node
    }


def _unfold_normalization(
    block: nn.Sequential, kernel: Tensor, bias: Tensor, inputs: Tensor
) -> None:
    """Set the block's convolution and normalization so that together they equal kernel and bias."""
    convolution, normalization, _ = block
    gains = kernel.flatten(1).norm(dim=1).clamp(min=1e-6) / _KERNEL_NORM
    convolution.weight[:] = kernel / gains[:, None, None, None]
    variance, mean = torch.var_mean(convolution(inputs), dim=(0, 2, 3))
    normalization.running_mean[:] = mean
    normalization.running_var[:] = variance
    normalization.weight[:] = gains * (variance + normalization.eps).sqrt()
    normalization.bias[:] = gains * mean + bias
