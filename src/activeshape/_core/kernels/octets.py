"""Dot products of bytes for kernels, by the widest instruction for them that the processor has.

Every way gives the same whole numbers, if values are from 0 to `BRIGHTEST` and weights come from `quantised`.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from .intrinsics import FLOATS, INTS, LANES, address, call, has, holds, intrinsic, lanes
from .simd import vector

BRIGHTEST = 127
ROWS, ROW = 8, 64  # of a block of weights; bytes in each
WINDOWS, APART = 4, 16  # that meet one block together, so that it is read once; bytes from each to the next

# The processor's feature, LLVM's function, and its width in bytes. Each adds four products to a 32-bit sum.
_DOTS = (
    ("+avx512vnni", "x86.avx512.vpdpbusd.512", 64),
    ("+avxvnni", "x86.avx512.vpdpbusd.256", 32),
    ("+dotprod", "aarch64.neon.sdot.v4i32.v16i8", 16),
    ("apple-m", "aarch64.neon.sdot.v4i32.v16i8", 16),
)
_NARROW = 32  # without those, the products of so many bytes are summed in pairs, in 16 bits


def quantised(blocks: np.ndarray) -> tuple[np.ndarray, float]:
    """(count, ROWS * ROW) weights as int8, and what 1 stands for. No 16-bit sum of their products can overflow."""
    shares = blocks.reshape(len(blocks), -1, _NARROW // 2, 2)
    most = max(np.maximum(sign * shares, 0).sum((1, 3)).max() for sign in (1, -1))
    step = float(max(most / (32767 // BRIGHTEST - shares[0, :, 0].size / 2), abs(blocks).max() / 127, 1e-20))
    return np.rint(blocks / step).astype(np.int8), step


def _whole(bits: int, count: int) -> ir.VectorType:
    return ir.VectorType(ir.IntType(bits), count)


def _folded(builder: Any, a: Any) -> Any:
    """Neighbouring lanes added."""
    return builder.add(*(lanes(builder, a, range(first, a.type.count, 2)) for first in (0, 1)))


def _add_products(builder: Any, name: str, total: Any, values: Any, weights: Any) -> Any:
    if name:
        kind = total.type if name.startswith("x86") else values.type
        return call(builder, name, total.type, total, builder.bitcast(values, kind), builder.bitcast(weights, kind))
    if has("+avx2"):
        return builder.add(total, call(builder, "x86.avx2.pmadd.ub.sw", total.type, values, weights))
    words = _whole(16, _NARROW)
    return builder.add(total, _folded(builder, builder.mul(builder.sext(values, words), builder.sext(weights, words))))


def _floats(builder: Any, total: Any) -> Any:
    """Eight numbers with the same sum as its lanes."""
    if total.type.count < LANES:
        return builder.sitofp(builder.shuffle_vector(total, total.type(None), INTS(list(range(LANES)))), FLOATS)
    total = builder.sext(total, _whole(32, total.type.count))
    return builder.sitofp(_folded(builder, total) if total.type.count > LANES else total, FLOATS)


@intrinsic
def block_products(_: Any, values: Any, stride: Any, block: Any) -> Any:
    """A vector for each of the `WINDOWS` that int8 `values` begin with, whose total is its product with the block."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, stride, weights = arguments
        name, width = next(((name, width) for sign, name, width in _DOTS if has(sign)), ("", _NARROW))

        def read(source: Any, index: Any) -> Any:
            return builder.load(address(context, builder, (source, index), width, _whole(8, width)), align=1)

        totals = [(_whole(32, width // 4) if name else _whole(16, width // 2))(None)] * WINDOWS
        for at in range(0, ROWS * ROW, width):
            shared, row = read(weights, stride.type(at)), builder.mul(stride, stride.type(at // ROW))
            for k in range(WINDOWS):
                own = read(array, builder.add(row, stride.type(at % ROW + k * APART)))
                totals[k] = _add_products(builder, name, totals[k], own, shared)
        return context.make_tuple(builder, signature.return_type, [_floats(builder, total) for total in totals])

    fits = holds(values, types.int8) and holds(block, types.int8)
    return (types.UniTuple(vector, WINDOWS)(values, types.intp, block), emit) if fits else None


@intrinsic
def store_octets(_: Any, array: Any, index: Any, a: Any) -> Any:
    """A vector, rounded down, as eight items of an int8 array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        octets = builder.trunc(builder.fptosi(values[2], INTS), _whole(8, LANES))
        builder.store(octets, address(context, builder, values[:2], LANES, octets.type), align=1)

    return (types.void(array, types.intp, vector), emit) if holds(array, types.int8) else None
