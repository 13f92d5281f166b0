"""Muon: momentum whose steps are orthogonalised. In a short training it gains far more from each sample than Adam.

References:
    Jordan et al. (2024), "Muon: an optimizer for hidden layers in neural networks".

Notes:
    PyTorch's own takes no convolutions, and computes in bfloat16, which is slow on most CPUs.
"""

from collections.abc import Iterable
from typing import Any

import torch

MOMENTUM = 0.9
NEWTON_SCHULZ = [(3.4445, -4.775, 2.0315)] * 3  # each step's polynomial, which drives singular values towards 1


class Muon(torch.optim.Optimizer):
    """`lr` is the size of a step, as a share of that of the layer's first weights."""

    def __init__(self, weights: Iterable[torch.Tensor], lr: float) -> None:
        super().__init__(weights, {"lr": lr})
        for each in self.param_groups[0]["params"]:
            self.state[each] = {"momentum": torch.zeros_like(each), "size": each.detach().norm()}

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for weights, state in self.state.items():
            assert weights.grad is not None
            momentum = state["momentum"].mul_(MOMENTUM).add_(weights.grad)
            direction = _orthogonalised(weights.grad.add(momentum, alpha=MOMENTUM).flatten(1))
            length = self.param_groups[0]["lr"] * state["size"] / (direction.norm() + 1e-9)
            weights -= length * direction.reshape(weights.shape)


def _orthogonalised(x: torch.Tensor) -> torch.Tensor:
    if x.shape[0] > x.shape[1]:
        return _orthogonalised(x.T).T
    x = x / (x.norm() + 1e-7)
    for a, b, c in NEWTON_SCHULZ:
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
