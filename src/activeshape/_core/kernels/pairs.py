"""Vectors of eight pairs of int16 for kernels, and their dot products: twice the work of float32 an instruction.

They are plain LLVM, which picks the processor's own instructions: `pmaddwd` or `vpdpwssd` on x86, and `smlal` on Arm.
Pairs add and subtract, and nothing checks for overflow. Arrays are indexed as in `simd`.
"""

import operator
import platform
from typing import Any

from llvmlite import ir
from numba import types

from .intrinsics import (
    FLOATS,
    INT,
    INTS,
    LANES,
    VectorType,
    address,
    call,
    has,
    holds,
    intrinsic,
    lanes,
    operation,
    spread,
)
from .simd import vector

WORDS = 2 * LANES
LARGEST = 32767
_WORDS, _PRODUCTS = ir.VectorType(ir.IntType(16), WORDS), ir.VectorType(INT, WORDS)
# x86 adds the two products of a pair as it makes them. Others do better to keep them apart until the end.
_ADDS_PAIRS = platform.machine().lower() in ("x86_64", "amd64")
_SHUFFLES = {"+ssse3": "x86.ssse3.pshuf.b.128", **dict.fromkeys(("aarch64", "arm64"), "aarch64.neon.tbl1.v16i8")}
_ROUNDER = 1.5 * 2**23  # adding it leaves a float32's nearest whole number in its lowest bits

pairs = VectorType("int16x16", _WORDS)
sums = VectorType("int32x8", INTS if _ADDS_PAIRS else _PRODUCTS)
ABREAST = 2 if has("+avx512bw") else 1  # vectors of pairs in the widest register
wide_sums = VectorType("wide sums", ir.VectorType(INT, ABREAST * sums.layout.count))

operation(pairs, pairs, pairs, name=operator.add)(lambda builder, a, b: builder.add(a, b))
operation(pairs, pairs, pairs, name=operator.sub)(lambda builder, a, b: builder.sub(a, b))
operation(sums, sums, sums, name=operator.add)(lambda builder, a, b: builder.add(a, b))


def _products(builder: Any, a: Any, b: Any) -> Any:
    doubled = ir.VectorType(INT, a.type.count)
    return builder.mul(builder.sext(a, doubled), builder.sext(b, doubled))


def _add_pairs(builder: Any, products: Any) -> Any:
    return builder.add(*(lanes(builder, products, range(first, products.type.count, 2)) for first in (0, 1)))


def _rounded(builder: Any, a: Any) -> Any:
    return builder.bitcast(builder.fadd(a, FLOATS([_ROUNDER] * LANES), flags=("contract",)), INTS)


def _dot(builder: Any, a: Any, b: Any) -> Any:
    return _add_pairs(builder, _products(builder, a, b)) if _ADDS_PAIRS else _products(builder, a, b)


@operation(sums, pairs, pairs)
def dot(builder: Any, a: Any, b: Any) -> Any:
    """Of each pair with its like. Such sums add."""
    return _dot(builder, a, b)


@operation(vector, sums)
def floats(builder: Any, a: Any) -> Any:
    return builder.sitofp(a if _ADDS_PAIRS else _add_pairs(builder, a), FLOATS)


@operation(pairs, pairs, pairs)
def high_product(builder: Any, a: Any, b: Any) -> Any:
    """`a * b >> 16`."""
    return builder.trunc(builder.lshr(_products(builder, a, b), _PRODUCTS([16] * WORDS)), _WORDS)


@operation(pairs, vector, vector)
def pair_up(builder: Any, first: Any, second: Any) -> Any:
    """Both rounded."""
    low = builder.and_(_rounded(builder, first), INTS([0xFFFF] * LANES))
    return builder.bitcast(builder.or_(low, builder.shl(_rounded(builder, second), INTS([16] * LANES))), _WORDS)


@intrinsic
def no_sums(_: Any) -> Any:
    return wide_sums(), lambda *_: wide_sums.layout(None)


@intrinsic
def add_dots(_: Any, total: Any, weights: Any, array: Any, index: Any) -> Any:
    """Wide sums, plus the `dot` of the weights with each of the next `ABREAST` vectors of an int16 array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        stored = ir.VectorType(ir.IntType(16), ABREAST * WORDS)
        items = builder.load(address(context, builder, values[2:], stored.count, stored), align=2)
        return builder.add(values[0], _dot(builder, lanes(builder, values[1], [*range(WORDS)] * ABREAST), items))

    return (wide_sums(wide_sums, pairs, array, types.intp), emit) if holds(array, types.int16) else None


@intrinsic
def add_weighted(_: Any, total: Any, parts: Any, array: Any, index: Any) -> Any:
    """A vector, plus each of the wide sums times an item of a float32 array. Those items are eight apart."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        total, parts, array, index = values
        parts = parts if _ADDS_PAIRS else _add_pairs(builder, parts)
        parts = builder.sitofp(parts, ir.VectorType(ir.FloatType(), parts.type.count))
        for at in range(0, ABREAST * LANES, LANES):
            item = address(context, builder, (array, builder.add(index, index.type(at))), 1, ir.FloatType())
            part = lanes(builder, parts, range(at, at + LANES))
            total = call(builder, "fmuladd.v8f32", FLOATS, part, spread(builder, builder.load(item)), total)
        return total

    return (vector(vector, wide_sums, array, types.intp), emit) if holds(array, types.float32) else None


@intrinsic
def load_pairs(_: Any, array: Any, index: Any) -> Any:
    """Sixteen items of an int16 or int8 array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        stored = ir.VectorType(ir.IntType(array.dtype.bitwidth), WORDS)
        return builder.sext(builder.load(address(context, builder, values, WORDS, stored), align=1), _WORDS)

    return (pairs(array, types.intp), emit) if holds(array, types.int16, types.int8) else None


@intrinsic
def broadcast_pair(_: Any, array: Any, index: Any) -> Any:
    """Two items of an int16 array as every pair."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        both = builder.load(address(context, builder, values, 2, INT), align=2)
        return builder.bitcast(spread(builder, both), _WORDS)

    return (pairs(array, types.intp), emit) if holds(array, types.int16) else None


@intrinsic
def store_words(_: Any, array: Any, index: Any, a: Any) -> Any:
    """In an int16 array: pairs as sixteen items, or a vector of floats, rounded, as eight."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        words = values[2]
        if a == vector:
            words = builder.trunc(_rounded(builder, words), ir.VectorType(ir.IntType(16), LANES))
        builder.store(words, address(context, builder, values[:2], words.type.count, words.type), align=2)

    return (types.void(array, types.intp, a), emit) if holds(array, types.int16) and a in (pairs, vector) else None


@intrinsic
def pick_pairs(_: Any, pixels: Any, index: Any, offsets: Any) -> Any:
    """Of the sixteen items of a uint8 array from `index`, those at these offsets."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sixteen = ir.VectorType(ir.IntType(8), WORDS)
        items = builder.load(address(context, builder, values[:2], WORDS, sixteen), align=1)
        chosen = builder.and_(builder.trunc(values[2], sixteen), sixteen([WORDS - 1] * WORDS))
        # LLVM finds these two by itself only where the offsets change each time.
        if name := next((name for sign, name in _SHUFFLES.items() if has(sign)), None):
            return builder.zext(call(builder, name, sixteen, items, chosen), _WORDS)
        picked = sixteen(None)
        for lane in map(INT, range(WORDS)):
            item = builder.extract_element(items, builder.extract_element(chosen, lane))
            picked = builder.insert_element(picked, item, lane)
        return builder.zext(picked, _WORDS)

    return (pairs(pixels, types.intp, pairs), emit) if holds(pixels, types.uint8) else None


@intrinsic
def store_luminance(_: Any, grey: Any, index: Any, rgb: Any, source: Any) -> Any:
    """Of eight pixels, by JPEG's weights and just as Pillow rounds. Both arrays are uint8."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        sixteen, result = (ir.VectorType(ir.IntType(8), count) for count in (WORDS, LANES))
        # Four pixels in each half of the register, since bytes move slowly from one half to the other.
        places = ((values[2], builder.add(values[3], values[3].type(skipped))) for skipped in (0, LANES))
        halves = (builder.load(address(context, builder, place, WORDS, sixteen), align=1) for place in places)
        colours = builder.shuffle_vector(*halves, ir.VectorType(INT, 2 * WORDS)(list(range(2 * WORDS))))
        starts = [3 * pixel + LANES * (pixel >= LANES // 2) for pixel in range(LANES)]
        levels = INTS([1 << 15] * LANES)
        for first, weights in enumerate([(19595, 19235), (19235, 7471)]):  # green's weight is too large for one word
            chosen = [at for start in starts for second in (0, 1) for at in (start + first + second, 2 * WORDS)]
            words = builder.shuffle_vector(colours, colours.type(None), ir.VectorType(INT, 2 * WORDS)(chosen))
            words = builder.bitcast(words, _WORDS)
            levels = builder.add(levels, _add_pairs(builder, _products(builder, words, _WORDS(weights * LANES))))
        levels = builder.trunc(builder.lshr(levels, INTS([16] * LANES)), result)
        builder.store(levels, address(context, builder, values[:2], LANES, result), align=1)

    fits = holds(grey, types.uint8) and holds(rgb, types.uint8)
    return (types.void(grey, types.intp, rgb, types.intp), emit) if fits else None
