"""A small network that judges a fit, for an object with too many looks for linear critics, as a face has."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._core.errors import ActiveShapeError
from .._core.storage import storable
from ..kernels.jit import helper, kernel
from ..kernels.linear import Linear, apply
from ..kernels.simd import LANES


@storable("fit network")
@dataclass(frozen=True, eq=False)
class FitNetwork:
    """Two layers of rectified linear units on a judge's descriptors. It takes tens of thousands of images to learn.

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
            raise ActiveShapeError(f"expected {LANES} codes a point in the judge's network, found another number")
        units = self.hidden.expect(np.int8, 1, scales * points * LANES)
        self.output.expect(np.int8, 1, units, 1 + points)

    def assess(self, descriptors: Sequence[np.ndarray]) -> tuple[float, np.ndarray]:
        """From each scale's (n, length) descriptors: the fit's log odds, and each point's chance to be uncovered."""
        local, hidden, output = self.local, self.hidden, self.output
        return _forward(
            np.concatenate(descriptors), len(descriptors[0]),
            local.weights, local.scales, hidden.weights, hidden.scales, output.weights, output.scales,
        )  # fmt: skip


@kernel
def _forward(
    inputs: np.ndarray,
    points: int,
    local_weights: np.ndarray,
    local_scales: np.ndarray,
    hidden_weights: np.ndarray,
    hidden_scales: np.ndarray,
    output_weights: np.ndarray,
    output_scales: np.ndarray,
) -> tuple[float, np.ndarray]:
    codes = np.empty(len(inputs) * LANES, np.float32)
    apply(local_weights, local_scales, inputs, 0, codes)
    _rectify(codes)
    units = np.empty(hidden_weights.shape[1] * LANES, np.float32)
    apply(hidden_weights, hidden_scales, codes, 0, units)
    _rectify(units)
    odds, uncovered = np.empty(output_weights.shape[1] * LANES, np.float32), np.empty(points)
    apply(output_weights, output_scales, units, 0, odds)
    for i in range(points):
        uncovered[i] = 1 / (1 + math.exp(-odds[1 + i]))
    return odds[0], uncovered


@helper
def _rectify(values: np.ndarray) -> None:
    for k in range(len(values)):
        values[k] = max(values[k], 0)
