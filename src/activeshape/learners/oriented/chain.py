"""Several looks at a shape in one compiled call: the stages of a cascade, or the regressors of a confidence model."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._core.kernels.intrinsics import after, maximum
from ..._core.kernels.jit import allocating_helper, allocating_kernel, helper
from ..._core.kernels.linear import Linear, Paired, apply
from ..._core.kernels.pyramid import Pyramid
from ..._core.kernels.simd import LANES, splat, store
from ...geometry import frame_of
from ...model.scene import View
from .descriptor import OrientedDescriptor, describe_into

# Part of the file format: a point's further codes are rectified, as is the first half of the hidden layer.
LINEAR_CODES = 4
NOTHING = [Linear.pack(np.zeros((1, 2, 0)), dtype) for dtype in (np.int8, np.int16)]


class Chain(NamedTuple):
    """Each look describes the points and makes codes of them. With `hidden` and `output` maps, it then moves the shape.

    The looks' descriptors differ only in their resolution. The maps, one a look, and `settled` are `RegressionStage`'s.
    `length` is a descriptor's, and `floats` and `words` are those of the room that a look needs.
    """

    mean: np.ndarray
    resolutions: np.ndarray
    bases: np.ndarray
    local: Paired
    hidden: Paired
    output: Paired
    code_count: int
    settled: float
    length: int
    floats: int
    words: int

    @classmethod
    def of(
        cls,
        profiles: Sequence[OrientedDescriptor],
        local: Sequence[Linear],
        code_count: int = 0,
        hidden: Sequence[Linear] = NOTHING[:1],
        output: Sequence[Linear] = NOTHING[1:],
        settled: float = 0.0,
    ) -> Chain:
        first, resolutions = profiles[0], np.array([profile.resolution for profile in profiles], float)
        bases, grey, channels = first.room()
        # Once the points are described, the same room holds the move and the layer, and any map's inputs.
        layer = (hidden[0].scales.size + output[0].scales.size) // 2 + hidden[0].weights.shape[2] + LANES
        maps = Linear.joined(local).paired(), Linear.joined(hidden).paired(), Linear.joined(output).paired()
        room = max(grey, layer), max(channels, layer)
        return cls(first.mean, resolutions, bases, *maps, code_count, float(settled), first.length, *room)

    def run(self, view: View, points: np.ndarray, steps: list[np.ndarray] | None) -> np.ndarray:
        """The moved points. The shape after each look is appended to `steps`."""
        points, shapes, _, _ = _run_chain(self, view.pyramid, points)
        if steps is not None:
            steps += *shapes[1:], points
        return points


@allocating_helper
def run_chain(chain: Chain, pyramid: Pyramid, start: np.ndarray) -> tuple[np.ndarray, ...]:
    """The moved points and those that each look began with; and if no look moves them, its descriptors and codes."""
    looks, count = chain.resolutions.size, start.shape[0]
    kept, width = 1 if chain.code_count else looks, chain.local[0].shape[1] * LANES
    points, starts = start.copy(), np.empty((looks, count, 2))
    descriptors, codes = np.empty((kept, count, chain.length), np.float32), np.empty((kept, count, width), np.float32)
    room, words = np.empty(chain.floats, np.float32), np.empty(chain.words, np.int16)
    _look(chain, pyramid, room, words, starts, points, descriptors, codes)
    return points, starts, descriptors, codes


_run_chain = allocating_kernel(run_chain)


@helper
def _look(
    chain: Chain,
    pyramid: Pyramid,
    room: np.ndarray,
    words: np.ndarray,
    starts: np.ndarray,
    points: np.ndarray,
    all_descriptors: np.ndarray,
    all_codes: np.ndarray,
) -> None:
    mean, resolutions, code_count = chain.mean, chain.resolutions, chain.code_count
    count, width, units = points.shape[0], all_codes.shape[2], chain.hidden[0].shape[1] * LANES
    move, layer = room, after(room, chain.output[0].shape[1] * LANES)  # the hidden units, the shape, then the codes
    skips = False
    for look in range(resolutions.size):
        for i in range(count):
            starts[look, i, 0], starts[look, i, 1] = points[i, 0], points[i, 1]
        if skips:
            skips = False
            continue
        resolution, slot = resolutions[look], look % all_codes.shape[0]
        descriptors, codes = all_descriptors[slot], after(all_codes, slot * count * width)
        describe_into(pyramid.pixels, pyramid.levels, points, mean, resolution, chain.bases, room, words, descriptors)
        apply(chain.local, look * count, count, after(descriptors, 0), words, codes)
        if not code_count:
            continue
        cosine, sine, x0, y0 = frame_of(mean, points)
        cosine, sine = cosine / resolution, sine / resolution
        area = cosine * cosine + sine * sine
        store(layer, units + 2 * chain.hidden[0].shape[2] - LANES, splat(0))  # padding
        for i in range(count):
            dx, dy = points[i, 0] - x0, points[i, 1] - y0
            layer[units + i] = (cosine * dx + sine * dy) / area - mean[i, 0] * resolution
            layer[units + count + i] = (cosine * dy - sine * dx) / area - mean[i, 1] * resolution
            for k in range(code_count):
                floor = -math.inf if k < LINEAR_CODES else 0.0
                layer[units + (2 + k) * count + i] = maximum(codes[i * width + k], floor)
        apply(chain.hidden, look, 1, after(layer, units), words, layer)
        for k in range(units // 2):
            layer[k] = maximum(layer[k], 0.0)
        apply(chain.output, look, 1, layer, words, move)
        moved = 0.0
        for i in range(count):
            points[i, 0] += cosine * move[i] - sine * move[count + i]
            points[i, 1] += sine * move[i] + cosine * move[count + i]
            moved += move[i] * move[i] + move[count + i] * move[count + i]
        skips = (moved < count * chain.settled * chain.settled) & (look + 2 < resolutions.size)
