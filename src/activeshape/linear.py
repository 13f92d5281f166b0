"""Linear maps with 16-bit weights: half the file, and half the memory traffic of a fit."""

from dataclasses import dataclass

import numpy as np

from .errors import ActiveShapeError
from .jit import helper
from .simd import LANES, broadcast, load, splat, store
from .storage import expect, storable


@storable("linear maps")
@dataclass(frozen=True, eq=False)
class Linear:
    """Several maps side by side, each from its own run of inputs to eight outputs, or all from the same inputs.

    Attributes:
        weights: (maps, inputs, 8) int16; `inputs` is a multiple of 4.
        scales: (maps, 2, 8) float32: what each output is multiplied by, and then what is added.
    """

    weights: np.ndarray
    scales: np.ndarray

    def __post_init__(self) -> None:
        expect("the weights", self.weights, np.int16, None, None, LANES)
        expect("the weights' scales", self.scales, np.float32, len(self.weights), 2, LANES)

    @classmethod
    def pack(cls, weights: np.ndarray, bias: np.ndarray) -> "Linear":
        """From (groups, inputs, outputs) weights and (groups, outputs) bias. Both counts are padded with zeros."""
        groups, inputs, outputs = weights.shape
        weights = np.pad(weights, ((0, 0), (0, -inputs % 4), (0, -outputs % LANES)))
        weights = (
            weights.reshape(groups, weights.shape[1], -1, LANES).swapaxes(1, 2).reshape(-1, weights.shape[1], LANES)
        )
        bias = np.pad(bias, ((0, 0), (0, -outputs % LANES))).reshape(-1, LANES)
        steps = np.maximum(abs(weights).max(1), 1e-20) / 32767
        whole = np.ascontiguousarray((weights / steps[:, None]).round(), np.int16)
        return cls(whole, np.stack([steps, bias], 1).astype(np.float32))

    def expect(self, groups: int, inputs: int, outputs: int | None = None) -> int:
        """Refuse maps of another size. Returns the number of outputs of each group, padding included."""
        maps, length, _ = self.weights.shape
        found = maps // groups * LANES
        if maps % groups or not maps or length != inputs + -inputs % 4 or found < (outputs or 0):
            raise ActiveShapeError(f"expected {groups} maps of {inputs} inputs, found weights {self.weights.shape}")
        return found


@helper
def apply(weights: np.ndarray, scales: np.ndarray, groups: int, inputs: np.ndarray, out: np.ndarray) -> None:
    """For kernels: each of the `groups` runs of `inputs` through its own maps."""
    maps, length = weights.shape[0], weights.shape[1]
    for k in range(maps):
        source, at = k // (maps // groups) * length, k * length * LANES
        sum0 = sum1 = sum2 = sum3 = splat(0)
        for j in range(0, length, 4):
            sum0 = sum0 + load(weights, at + j * LANES) * broadcast(inputs, source + j)
            sum1 = sum1 + load(weights, at + (j + 1) * LANES) * broadcast(inputs, source + j + 1)
            sum2 = sum2 + load(weights, at + (j + 2) * LANES) * broadcast(inputs, source + j + 2)
            sum3 = sum3 + load(weights, at + (j + 3) * LANES) * broadcast(inputs, source + j + 3)
        scale, bias = load(scales, 2 * k * LANES), load(scales, (2 * k + 1) * LANES)
        store(out, k * LANES, (sum0 + sum1 + (sum2 + sum3)) * scale + bias)
