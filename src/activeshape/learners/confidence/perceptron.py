"""A small network that scores a fit. It is for objects that vary too much for linear regressors, such as faces."""

from dataclasses import dataclass

import numpy as np

from ..._core.errors import ActiveShapeError
from ..._core.kernels.intrinsics import after, maximum
from ..._core.kernels.jit import allocating_helper, helper
from ..._core.kernels.linear import Linear, Paired, apply
from ..._core.kernels.simd import LANES, load, splat, store
from ..._core.storage import storable

Layers = tuple[Paired, Paired, Paired]


@storable("fit network")
@dataclass(frozen=True, eq=False)
class FitPerceptron:
    """Two layers of rectified linear units on the points' descriptors. It needs tens of thousands of images.

    Attributes:
        local: from each descriptor, scale by scale, to eight codes of its own.
        hidden: from all the codes to the units.
        output: from the units to the log odds that the fit is on the object, and then that each point is uncovered.
    """

    local: Linear
    hidden: Linear
    output: Linear

    def expect(self, scales: int, points: int, length: int) -> None:
        """Refuse a network for other descriptors."""
        if self.local.expect(np.int8, scales * points, length) != LANES:
            raise ActiveShapeError(f"expected {LANES} codes a point in the fit network, found another number")
        units = self.hidden.expect(np.int8, 1, scales * points * LANES)
        self.output.expect(np.int8, 1, units, 1 + points)

    def packed(self) -> Layers:
        return self.local.paired(), self.hidden.paired(), self.output.paired()


@allocating_helper
def forward(layers: Layers, descriptors: np.ndarray) -> np.ndarray:
    """For kernels: from (scales, n, length) descriptors, the log odds of the fit and that each point is uncovered."""
    size = maximum(descriptors.size, maximum(layers[1][1].size, layers[2][1].size))
    odds = np.empty(size, np.float32)
    _forward(layers, descriptors, np.empty(size, np.int16), odds)
    return odds[: 1 + descriptors.shape[1]]


@helper
def _forward(layers: Layers, first: np.ndarray, words: np.ndarray, out: np.ndarray) -> None:
    """Each layer's outputs replace its inputs, which `apply` has copied by then."""
    inputs = after(first, 0)
    for k in range(len(layers)):
        apply(layers[k], 0, layers[k][0].shape[0], inputs, words, out)
        for at in range(0, layers[k][1].size // 2 * (k + 1 < len(layers)), LANES):
            store(out, at, maximum(load(out, at), splat(0)))
        inputs = out
