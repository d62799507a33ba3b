"""The Muon optimizer (Jordan et al. 2024), for convolution kernels.

PyTorch's own Muon takes only matrices and updates them one at a time. This one flattens each
kernel to a matrix and updates all kernels of one shape in a single batch.
"""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor

_NEWTON_SCHULZ_COEFFICIENTS = 3.4445, -4.775, 2.0315
_NEWTON_SCHULZ_STEP_COUNT = 5


def orthogonalize(matrices: Tensor) -> Tensor:
    """Move the singular values of each of (count, rows, columns) matrices close to 1."""
    linear, cubic, quintic = _NEWTON_SCHULZ_COEFFICIENTS
    result = matrices.bfloat16() if matrices.is_cuda else matrices
    result = result / (result.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(_NEWTON_SCHULZ_STEP_COUNT):
        gram = result @ result.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
        result = torch.baddbmm(result, polynomial, result, beta=linear)
    return result.float()


class KernelMuon(torch.optim.Optimizer):
    """Nesterov momentum whose update is orthogonalized, with decoupled weight decay."""

    def __init__(
        self, kernels: Iterable[Tensor], lr: float, momentum: float, weight_decay: float
    ) -> None:
        kernels_by_shape = defaultdict(list)
        for kernel in kernels:
            kernels_by_shape[kernel.shape].append(kernel)
        groups = [{"params": group} for group in kernels_by_shape.values()]
        super().__init__(groups, {"lr": lr, "momentum": momentum, "weight_decay": weight_decay})

    def step(self) -> None:
        with torch.no_grad():
            for group in self.param_groups:
                kernels, momentum = group["params"], group["momentum"]
                gradients = torch.stack([kernel.grad for kernel in kernels]).flatten(2)
                state = self.state[kernels[0]]  # holds the velocity of the whole group
                state["velocity"] = momentum * state.get("velocity", 0) + gradients
                updates = orthogonalize(gradients + momentum * state["velocity"])
                for kernel, update in zip(kernels, updates, strict=True):
                    kernel.mul_(1 - group["lr"] * group["weight_decay"])
                    kernel.sub_(update.view(kernel.shape), alpha=group["lr"])
