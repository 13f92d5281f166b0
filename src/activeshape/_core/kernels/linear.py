"""Linear maps with weights of 8 or 16 bits: a fraction of the file, and of the memory traffic of a fit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..checks import expect
from ..errors import ActiveShapeError
from ..storage import storable
from .intrinsics import maximum, prefetch
from .jit import allocating_helper, helper
from .pairs import LARGEST, WORDS, broadcast_pair, dot, floats, load_pairs, store_words
from .simd import LANES, greatest, load, splat, store

Paired = tuple[np.ndarray, np.ndarray]  # see `Linear.paired`

AHEAD = 2048  # weights are asked for so early, because other programs push them out of the cache between two fits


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
    def pack(cls, weights: np.ndarray, dtype: type) -> Linear:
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

    @classmethod
    def of(cls, weights: np.ndarray, bias: np.ndarray) -> Linear:
        """`inputs @ weights + bias` to four digits. Unlike that, it never wakes the threads of BLAS."""
        return cls.pack(np.vstack([weights, bias])[None], np.int16)

    def expect(self, dtype: type, groups: int, inputs: int, outputs: int = 0) -> int:
        """Refuse maps of another size, or with fewer outputs. Returns how many a group has, padding included."""
        expect("the weights", self.weights, dtype, groups, None, inputs + -inputs % 4, LANES)
        expect("the weights' scales", self.scales, np.float32, *self.weights.shape[:2], 2, LANES)
        found = self.weights.shape[1] * LANES
        if found < outputs:
            raise ActiveShapeError(f"expected weights for {outputs} outputs, found {found}")
        return found

    @classmethod
    def joined(cls, maps: Sequence[Linear]) -> Linear:
        """The groups of each, in order."""
        return cls(np.concatenate([each.weights for each in maps]), np.concatenate([each.scales for each in maps]))

    def paired(self) -> Paired:
        """What kernels take: (groups, blocks, pairs of inputs, 16) weights for a multiple of 8 inputs, and scales."""
        groups, blocks, length, _ = self.weights.shape
        pairs = np.zeros((groups, blocks, -(-length // LANES) * LANES // 2, LANES, 2), self.weights.dtype)
        pairs[:, :, : length // 2, :, 0] = self.weights[:, :, 0::2]
        pairs[:, :, : length // 2, :, 1] = self.weights[:, :, 1::2]
        return pairs.reshape(*pairs.shape[:3], WORDS), self.scales


@allocating_helper
def apply_rows(maps: Paired, inputs: np.ndarray) -> np.ndarray:
    """For kernels: (rows, outputs) from float32 rows that hold all the groups' inputs, a multiple of 8."""
    out, words = np.empty((inputs.shape[0], maps[1].size // 2), np.float32), np.empty(inputs.shape[1], np.int16)
    for row in range(inputs.shape[0]):
        apply(maps, 0, maps[0].shape[0], inputs[row], words, out[row])
    return out


@helper
def apply(maps: Paired, first: int, groups: int, inputs: np.ndarray, words: np.ndarray, out: np.ndarray) -> None:
    """For kernels: so many groups of `inputs`, through the maps from the `first`. `words` is int16 room."""
    weights, scales = maps
    blocks, length = weights.shape[1], 2 * weights.shape[2]
    peaks = splat(1e-20)
    for at in range(0, groups * length, LANES):
        peaks = maximum(abs(load(inputs, at)), peaks)
    step = greatest(peaks) / (LARGEST // 4)  # so that eight products with 16-bit weights fit in 32 bits
    for at in range(0, groups * length, LANES):
        store_words(words, at, load(inputs, at) * splat(1 / step))
    for group in range(groups):
        for block in range((first + group) * blocks, (first + group + 1) * blocks):
            even = odd = splat(0)
            for j in range(0, length, LANES):
                at, source = (block * length + j) * LANES, group * length + j
                prefetch(weights, at + AHEAD)
                prefetch(weights, at + AHEAD + 2 * WORDS)
                sums = dot(load_pairs(weights, at), broadcast_pair(words, source))
                sums = sums + dot(load_pairs(weights, at + WORDS), broadcast_pair(words, source + 2))
                sums = sums + dot(load_pairs(weights, at + 2 * WORDS), broadcast_pair(words, source + 4))
                sums = sums + dot(load_pairs(weights, at + 3 * WORDS), broadcast_pair(words, source + 6))
                even, odd = odd, even + floats(sums)
            scale, bias = load(scales, 2 * block * LANES) * splat(step), load(scales, (2 * block + 1) * LANES)
            store(out, (block - first * blocks) * LANES, (even + odd) * scale + bias)
