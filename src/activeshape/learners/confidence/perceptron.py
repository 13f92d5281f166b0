"""A small network that scores a fit. It is for objects that vary too much for linear regressors, such as faces."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._core.errors import ActiveShapeError
from ..._core.kernels.intrinsics import after, maximum
from ..._core.kernels.jit import kernel
from ..._core.kernels.linear import Linear, apply
from ..._core.kernels.simd import LANES, load, splat, store
from ..._core.storage import storable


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

    def assess(self, descriptors: np.ndarray) -> tuple[float, np.ndarray]:
        """From (scales, n, length) descriptors, the log odds of the fit, and that each point is uncovered."""
        odds = np.empty(max(descriptors.size, self.hidden.scales.size, self.output.scales.size), np.float32)
        weights, scales = self._layers
        _forward(weights, scales, descriptors, np.empty(odds.size, np.int16), odds)
        return float(odds[0]), odds[1 : 1 + descriptors.shape[1]]

    @cached_property
    def _layers(self) -> tuple[tuple[np.ndarray, ...], ...]:
        return tuple(zip(*(layer.paired() for layer in (self.local, self.hidden, self.output)), strict=True))


@kernel
def _forward(
    weights: tuple[np.ndarray, ...],
    scales: tuple[np.ndarray, ...],
    first: np.ndarray,
    words: np.ndarray,
    out: np.ndarray,
) -> None:
    """Each layer's outputs replace its inputs, which `apply` has copied by then."""
    inputs = after(first, 0)
    for k in range(len(weights)):
        apply(weights[k], scales[k], 0, weights[k].shape[0], inputs, words, out)
        for at in range(0, scales[k].size // 2 * (k + 1 < len(weights)), LANES):
            store(out, at, maximum(load(out, at), splat(0)))
        inputs = out
