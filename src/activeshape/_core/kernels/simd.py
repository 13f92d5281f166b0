"""Vectors of eight float32 for kernels: one AVX2 register, or two NEON or SSE registers.

Vectors add, subtract, multiply and divide with each other. `load` and `store` index a C-contiguous float32 array as
if it were flat, and check bounds only under NUMBA_BOUNDSCHECK=1.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types

from .intrinsics import FLOATS, INT, INTS, VectorType, address, call, has, holds, intrinsic, operation, spread
from .intrinsics import LANES as LANES

_FLAGS = ("contract", "nsz")
_ESTIMATE = ("afn", "arcp", "reassoc", "ninf", *_FLAGS)

Vector = Any  # exists only inside kernels
vector = VectorType("float32x8", FLOATS)


def _reduced(builder: Any, a: Any, combine: Callable[[Any, Any], Any]) -> Any:
    for span in (4, 2, 1):
        a = combine(a, builder.shuffle_vector(a, a, INTS([lane ^ span for lane in range(LANES)])))
    return builder.extract_element(a, INT(0))


operation(vector, vector, vector, name=operator.add)(lambda builder, a, b: builder.fadd(a, b, flags=_FLAGS))
operation(vector, vector, vector, name=operator.sub)(lambda builder, a, b: builder.fsub(a, b, flags=_FLAGS))
operation(vector, vector, vector, name=operator.mul)(lambda builder, a, b: builder.fmul(a, b, flags=_FLAGS))
operation(vector, vector, vector, name=operator.truediv)(lambda builder, a, b: builder.fdiv(a, b))
operation(vector, vector, name=abs)(lambda builder, a: call(builder, "fabs.v8f32", FLOATS, a))


@operation(vector, vector)
def sqrt(builder: Any, a: Any) -> Any:
    return call(builder, "sqrt.v8f32", FLOATS, a)


@operation(vector, vector)
def floor(builder: Any, a: Any) -> Any:
    return call(builder, "floor.v8f32", FLOATS, a)


@operation(vector, vector)
def inverse_sqrt(builder: Any, a: Any) -> Any:
    """Of positive numbers, to three digits or more."""
    if has("+avx"):
        return call(builder, "x86.avx.rsqrt.ps.256", FLOATS, a)
    root = call(builder, "sqrt.v8f32", FLOATS, a, flags=_ESTIMATE)
    return builder.fdiv(FLOATS([1.0] * LANES), root, flags=_ESTIMATE)


@operation(types.float32, vector)
def total(builder: Any, a: Any) -> Any:
    return _reduced(builder, a, builder.fadd)


@operation(types.float32, vector)
def greatest(builder: Any, a: Any) -> Any:
    return _reduced(builder, a, lambda a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


@operation(types.boolean, vector, vector)
def exceeds(builder: Any, a: Any, b: Any) -> Any:
    """In any lane."""
    mask = builder.bitcast(builder.fcmp_ordered(">", a, b), ir.IntType(LANES))
    return builder.icmp_unsigned("!=", mask, mask.type(0))


@intrinsic
def totals(_: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """The `total` of each, twice over: a, a, b, b, c, c, d, d."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def fold(first: Any, second: Any, chosen: list[int], partner: int) -> Any:
            halves = [INTS([lane ^ flip for lane in chosen]) for flip in (0, partner)]
            return builder.fadd(*(builder.shuffle_vector(first, second, half) for half in halves))

        ac, bd = (fold(values[k], values[k + 2], [0, 1, 2, 3, 8, 9, 10, 11], 4) for k in (0, 1))
        mixed = fold(ac, bd, [0, 1, 8, 9, 4, 5, 12, 13], 2)
        return fold(mixed, mixed, list(range(LANES)), 1)

    return vector(*[vector] * 4), emit


@intrinsic
def splat(_: Any, number: Any) -> Any:
    """One number in every lane."""
    return vector(types.float32), lambda _, builder, __, values: spread(builder, values[0])


@intrinsic
def lane_numbers(_: Any) -> Any:
    """0, 1, ... 7."""
    return vector(), lambda *_: FLOATS([float(lane) for lane in range(LANES)])


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(address(context, builder, values, LANES, FLOATS), align=4)

    return (vector(array, types.intp), emit) if holds(array, types.float32) else None


@intrinsic
def broadcast(_: Any, array: Any, index: Any) -> Any:
    """One item of an array in every lane, without the cost of allowing for a negative index."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return spread(builder, builder.load(address(context, builder, values, 1, ir.FloatType())))

    return (vector(array, types.intp), emit) if holds(array, types.float32) else None


@intrinsic
def store(_: Any, array: Any, index: Any, a: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], address(context, builder, values[:2], LANES, FLOATS), align=4)

    return (types.void(array, types.intp, vector), emit) if holds(array, types.float32) else None


@intrinsic
def store_places(_: Any, places: Any, index: Any, width: Any, x: Any, y: Any) -> Any:
    """Store in uint32 `places` the flat index of the pixel up and left of each x, y; give the fractions beyond it."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array, index, width, x, y = values
        column, row = builder.fptosi(x, INTS), builder.fptosi(y, INTS)
        flat = builder.add(builder.mul(row, spread(builder, builder.trunc(width, INT))), column)
        builder.store(flat, address(context, builder, (array, index), LANES, INTS), align=4)
        fractions = builder.fsub(x, builder.sitofp(column, FLOATS)), builder.fsub(y, builder.sitofp(row, FLOATS))
        return context.make_tuple(builder, signature.return_type, fractions)

    signature = types.UniTuple(vector, 2)(places, types.intp, types.intp, vector, vector)
    return (signature, emit) if holds(places, types.uint32) else None


@intrinsic
def interpolated(_: Any, pixels: Any, places: Any, index: Any, across: Any) -> Any:
    """Between the uint8 pixel at each of the places that `store_places` gave and the next pixel."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array, stored, first, fractions = values
        # One 16-bit load brings both neighbours; gather instructions are slower than this on most processors.
        pairs = ir.VectorType(ir.IntType(16), LANES)(ir.Undefined)
        offsets = address(context, builder, (stored, first), LANES, INT)
        for lane in range(LANES):
            place = builder.zext(builder.load(builder.gep(offsets, [INT(lane)])), first.type)
            pair = builder.load(address(context, builder, (array, place), 2, ir.IntType(16)), align=1)
            pairs = builder.insert_element(pairs, pair, INT(lane))
        pairs = builder.zext(pairs, INTS)
        left = builder.sitofp(builder.and_(pairs, INTS([255] * LANES)), FLOATS)
        right = builder.sitofp(builder.lshr(pairs, INTS([8] * LANES)), FLOATS)
        return builder.fadd(builder.fmul(builder.fsub(right, left), fractions, flags=_FLAGS), left, flags=_FLAGS)

    return (vector(pixels, places, types.intp, vector), emit) if holds(pixels, types.uint8) else None
