"""Run one of the localizer's two convolutional networks, with ONNX Runtime."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

INPUT_NAME = "image"


@dataclass(frozen=True)
class OnnxNetwork:
    """Holds only the file's content, so that it can be sent to a worker."""

    model_bytes: bytes

    def __call__(self, image: NDArray[Any]) -> dict[str, NDArray[np.float32]]:
        """Return each output by its name, for one (rows, columns, 3) image of int8."""
        session = _create_session(self.model_bytes)
        names = [output.name for output in session.get_outputs()]
        batches = session.run(None, {INPUT_NAME: image[None]})
        return {name: batch[0] for name, batch in zip(names, batches, strict=True)}


@cache
def _create_session(model_bytes: bytes) -> Any:
    import onnxruntime

    # ORT_DISABLE_TELEMETRY, which `recognize` sets on import, has no effect on Windows builds that
    # use TraceLogging, or if the calling program initialized ONNX Runtime earlier.
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # pages are shared among processes instead
    options.enable_mem_pattern = False  # no two images are of one size
    options.enable_cpu_mem_arena = False  # or NumPy could not reuse what the largest one took
    # Once so large a block has been freed, glibc keeps smaller ones for reuse: see mallopt(3).
    bytes(31 << 20)
    return onnxruntime.InferenceSession(model_bytes, options, ["CPUExecutionProvider"])
