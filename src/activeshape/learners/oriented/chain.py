"""Several looks at a shape in one compiled call: the stages of a cascade, or the regressors of a confidence model."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._core.kernels.intrinsics import after, maximum
from ..._core.kernels.jit import kernel
from ..._core.kernels.linear import Linear, apply
from ..._core.kernels.pyramid import Pyramid
from ..._core.kernels.simd import LANES, splat, store
from ...geometry import frame_of
from .descriptor import OrientedDescriptor, describe_into

# Part of the file format: a point's further codes are rectified, as is the first half of the hidden layer.
LINEAR_CODES = 4
NOTHING = [Linear.pack(np.zeros((1, 2, 0)), dtype) for dtype in (np.int8, np.int16)]


class Chain:
    """Each look describes the points and makes codes of them. With `hidden` and `output` maps, it then moves the shape.

    The looks' descriptors differ only in their resolution. The maps, one a look, and `settled` are `RegressionStage`'s.
    """

    def __init__(
        self,
        profiles: Sequence[OrientedDescriptor],
        local: Sequence[Linear],
        code_count: int = 0,
        hidden: Sequence[Linear] = NOTHING[:1],
        output: Sequence[Linear] = NOTHING[1:],
        settled: float = 0.0,
    ) -> None:
        first, maps = profiles[0], [array for each in (local, hidden, output) for array in Linear.joined(each).paired()]
        bases, grey, channels = first.room()
        resolutions, count = np.array([profile.resolution for profile in profiles], float), len(first.mean)
        self._arguments: tuple[Any, ...] = first.mean, resolutions, bases, code_count, float(settled), *maps
        kept = 1 if code_count else len(profiles)
        self._descriptors, self._codes = (kept, count, first.length), (kept, count, local[0].weights.shape[1] * LANES)
        self._steps = len(profiles), count, 2
        # Once the points are described, the same room holds the move and the layer, and any map's inputs.
        layer = (hidden[0].scales.size + output[0].scales.size) // 2 + hidden[0].weights.shape[2] + LANES
        self._floats, self._words = max(grey, layer), max(channels, layer)

    def run(
        self, pyramid: Pyramid, points: np.ndarray, steps: list[np.ndarray] | None = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The moved points; and if no look moves them, the descriptors and the codes of each look.

        The shape after each look is appended to `steps`.
        """
        results = points.copy(), np.empty(self._descriptors, np.float32), np.empty(self._codes, np.float32)
        room = np.empty(self._floats, np.float32), np.empty(self._words, np.int16), np.empty(self._steps)
        arguments: tuple[Any, ...] = (*pyramid, *self._arguments, *room, *results)
        _run(*arguments)
        if steps is not None:
            steps += *room[2][1:], results[0]
        return results


@kernel
def _run(
    pixels: np.ndarray,
    levels: np.ndarray,
    mean: np.ndarray,
    resolutions: np.ndarray,
    bases: np.ndarray,
    code_count: int,
    settled: float,
    local_weights: np.ndarray,
    local_scales: np.ndarray,
    hidden_weights: np.ndarray,
    hidden_scales: np.ndarray,
    output_weights: np.ndarray,
    output_scales: np.ndarray,
    room: np.ndarray,
    words: np.ndarray,
    starts: np.ndarray,
    points: np.ndarray,
    all_descriptors: np.ndarray,
    all_codes: np.ndarray,
) -> None:
    count, width, units = points.shape[0], all_codes.shape[2], hidden_weights.shape[1] * LANES
    move, layer = room, after(room, output_weights.shape[1] * LANES)  # the hidden units, the shape, then the codes
    skips = False
    for look in range(resolutions.size):
        for i in range(count):
            starts[look, i, 0], starts[look, i, 1] = points[i, 0], points[i, 1]
        if skips:
            skips = False
            continue
        resolution, slot = resolutions[look], look % all_codes.shape[0]
        descriptors, codes = all_descriptors[slot], after(all_codes, slot * count * width)
        describe_into(pixels, levels, points, mean, resolution, bases, room, words, descriptors)
        apply(local_weights, local_scales, look * count, count, after(descriptors, 0), words, codes)
        if not code_count:
            continue
        cosine, sine, x0, y0 = frame_of(mean, points)
        cosine, sine = cosine / resolution, sine / resolution
        area = cosine * cosine + sine * sine
        store(layer, units + 2 * hidden_weights.shape[2] - LANES, splat(0))  # padding
        for i in range(count):
            dx, dy = points[i, 0] - x0, points[i, 1] - y0
            layer[units + i] = (cosine * dx + sine * dy) / area - mean[i, 0] * resolution
            layer[units + count + i] = (cosine * dy - sine * dx) / area - mean[i, 1] * resolution
            for k in range(code_count):
                floor = -math.inf if k < LINEAR_CODES else 0.0
                layer[units + (2 + k) * count + i] = maximum(codes[i * width + k], floor)
        apply(hidden_weights, hidden_scales, look, 1, after(layer, units), words, layer)
        for k in range(units // 2):
            layer[k] = maximum(layer[k], 0.0)
        apply(output_weights, output_scales, look, 1, layer, words, move)
        moved = 0.0
        for i in range(count):
            points[i, 0] += cosine * move[i] - sine * move[count + i]
            points[i, 1] += sine * move[i] + cosine * move[count + i]
            moved += move[i] * move[i] + move[count + i] * move[count + i]
        skips = (moved < count * settled * settled) & (look + 2 < resolutions.size)
