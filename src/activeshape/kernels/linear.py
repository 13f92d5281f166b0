"""Linear maps with weights of 8 or 16 bits: a fraction of the file, and of the memory traffic of a fit."""

from dataclasses import dataclass

import numpy as np

from .._core.checks import expect
from .._core.errors import ActiveShapeError
from .._core.storage import storable
from .jit import helper
from .simd import LANES, broadcast, load, splat, store


@storable("linear maps")
@dataclass(frozen=True, eq=False)
class Linear:
    """A linear map for each of several groups of inputs, cut into blocks of eight outputs.

    Attributes:
        weights: (groups, blocks, inputs, 8) whole numbers; `inputs` is a multiple of 4.
        scales: (groups, blocks, 2, 8) float32: what each output is multiplied by, and then what is added.
    """

    weights: np.ndarray
    scales: np.ndarray

    @classmethod
    def pack(cls, weights: np.ndarray, dtype: type) -> "Linear":
        """From (groups, inputs + 1, outputs) weights, whose last input is 1. Both counts are padded with zeros."""
        groups, inputs, outputs = weights[:, 1:].shape
        blocks = (
            np.pad(weights, ((0, 0), (0, 0), (0, -outputs % LANES)))
            .reshape(groups, inputs + 1, -(-outputs // LANES), LANES)
            .swapaxes(1, 2)
        )
        factors, bias = np.pad(blocks[:, :, :-1], ((0, 0), (0, 0), (0, -inputs % 4), (0, 0))), blocks[:, :, -1:]
        steps = np.maximum(abs(factors).max(2, keepdims=True), 1e-20) / np.iinfo(dtype).max
        scales = np.concatenate([steps, bias], 2)
        return cls(np.ascontiguousarray((factors / steps).round(), dtype), np.ascontiguousarray(scales, np.float32))

    def expect(self, dtype: type, groups: int, inputs: int, outputs: int = 0) -> int:
        """Refuse maps of another size, or with fewer outputs. Returns how many a group has, padding included."""
        expect("the weights", self.weights, dtype, groups, None, inputs + -inputs % 4, LANES)
        expect("the weights' scales", self.scales, np.float32, *self.weights.shape[:2], 2, LANES)
        found = self.weights.shape[1] * LANES
        if found < outputs:
            raise ActiveShapeError(f"expected weights for {outputs} outputs, found {found}")
        return found


@helper
def apply(weights: np.ndarray, scales: np.ndarray, inputs: np.ndarray, start: int, out: np.ndarray) -> None:
    """For kernels: each group of `inputs`, which begin at `start`, through its own map."""
    groups, blocks, length, _ = weights.shape
    for group in range(groups):
        for block in range(group * blocks, (group + 1) * blocks):
            source, at = start + group * length, block * length * LANES
            sum0 = sum1 = sum2 = sum3 = splat(0)
            for j in range(0, length, 4):
                sum0 = sum0 + load(weights, at + j * LANES) * broadcast(inputs, source + j)
                sum1 = sum1 + load(weights, at + (j + 1) * LANES) * broadcast(inputs, source + j + 1)
                sum2 = sum2 + load(weights, at + (j + 2) * LANES) * broadcast(inputs, source + j + 2)
                sum3 = sum3 + load(weights, at + (j + 3) * LANES) * broadcast(inputs, source + j + 3)
            scale, bias = load(scales, 2 * block * LANES), load(scales, (2 * block + 1) * LANES)
            store(out, block * LANES, (sum0 + sum1 + (sum2 + sum3)) * scale + bias)
