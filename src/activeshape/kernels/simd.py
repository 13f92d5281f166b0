"""Vectors of eight float32 for kernels: one AVX2 register, or two NEON or SSE registers.

Vectors add, subtract, multiply and divide with each other. `load` and `store` index a C-contiguous float32 array as
if it were flat, and check bounds only under NUMBA_BOUNDSCHECK=1.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

LANES = 8
_INT = ir.IntType(32)
_FLOATS, _INTS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(_INT, LANES)
_FLAGS = ("contract", "nsz")

Vector = Any  # exists only inside kernels
intrinsic: Callable[..., Callable[..., Any]] = extending.intrinsic  # callers leave out the first argument


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__("float32x8")


_vector = _VectorType()
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _operation(function: Callable[..., Any], emit: Callable[..., Any], arity: int, result: Any = _vector) -> Any:
    """Make `function` of `arity` vectors mean `emit(builder, *vectors)` inside kernels."""

    def unary(a: Any) -> Any:
        return result if a == _vector else None

    def binary(a: Any, b: Any) -> Any:
        return result if a == b == _vector else None

    type_callable(function)(lambda _: unary if arity == 1 else binary)
    lower_builtin(function, *[_VectorType] * arity)(lambda _, builder, __, vectors: emit(builder, *vectors))
    return function


def _llvm(builder: Any, name: str, vector: Any) -> Any:
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(_FLOATS, [_FLOATS]), f"llvm.{name}.v8f32")
    return builder.call(function, [vector])


def _total(builder: Any, vector: Any) -> Any:
    for span in (4, 2, 1):
        swapped = builder.shuffle_vector(vector, vector, _INTS([lane ^ span for lane in range(LANES)]))
        vector = builder.fadd(vector, swapped)
    return builder.extract_element(vector, _INT(0))


def _spread(builder: Any, scalar: Any) -> Any:
    first = builder.insert_element(ir.VectorType(scalar.type, LANES)(ir.Undefined), scalar, _INT(0))
    return builder.shuffle_vector(first, first, _INTS(None))


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any, count: int, pointee: Any) -> Any:
    """A pointer to `count` items of an array, from `index`."""
    array = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, index, array.nitems)
        cgutils.do_boundscheck(context, builder, builder.add(index, index.type(count - 1)), array.nitems)
    return builder.bitcast(builder.gep(array.data, [index]), pointee.as_pointer())


def _holds(array: Any, dtype: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype == dtype and array.layout == "C"


_operation(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=_FLAGS), 2)
_operation(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=_FLAGS), 2)
_operation(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_FLAGS), 2)
_operation(operator.truediv, lambda builder, a, b: builder.fdiv(a, b), 2)
_operation(abs, lambda builder, a: _llvm(builder, "fabs", a), 1)

# Where `a` is NaN these two give `b`, so that clamping makes any coordinate safe.
maximum = _operation(lambda a, b: None, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b), 2)
minimum = _operation(lambda a, b: None, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b), 2)
sqrt = _operation(lambda a: None, lambda builder, a: _llvm(builder, "sqrt", a), 1)
total = _operation(lambda a: None, _total, 1, types.float32)


@intrinsic
def splat(_: Any, number: Any) -> Any:
    """One number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _spread(builder, context.cast(builder, values[0], signature.args[0], types.float32))

    return _vector(number), emit


@intrinsic
def lane_numbers(_: Any) -> Any:
    """0, 1, ... 7."""
    return _vector(), lambda *_: _FLOATS([float(lane) for lane in range(LANES)])


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Eight items of a float32, int16 or int8 array."""
    whole = _holds(array, types.int16) or _holds(array, types.int8)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        stored = ir.VectorType(ir.IntType(array.dtype.bitwidth), LANES) if whole else _FLOATS
        vector = builder.load(_address(context, builder, array, values[0], values[1], LANES, stored), align=1)
        return builder.sitofp(vector, _FLOATS) if whole else vector

    return (_vector(array, types.intp), emit) if whole or _holds(array, types.float32) else None


@intrinsic
def broadcast(_: Any, array: Any, index: Any) -> Any:
    """One item of an array in every lane, without the cost of allowing for a negative index."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, array, values[0], values[1], 1, ir.FloatType())
        return _spread(builder, builder.load(address))

    return (_vector(array, types.intp), emit) if _holds(array, types.float32) else None


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, values[0], values[1], LANES, _FLOATS), align=4)

    return (types.void(array, types.intp, _vector), emit) if _holds(array, types.float32) else None


@intrinsic
def store_places(_: Any, places: Any, index: Any, width: Any, x: Any, y: Any) -> Any:
    """Store in uint32 `places` the flat index of the pixel up and left of each x, y; give the fractions beyond it."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array, index, width, x, y = values
        column, row = builder.fptosi(x, _INTS), builder.fptosi(y, _INTS)
        flat = builder.add(builder.mul(row, _spread(builder, builder.trunc(width, _INT))), column)
        builder.store(flat, _address(context, builder, places, array, index, LANES, _INTS), align=4)
        fractions = builder.fsub(x, builder.sitofp(column, _FLOATS)), builder.fsub(y, builder.sitofp(row, _FLOATS))
        return context.make_tuple(builder, signature.return_type, fractions)

    signature = types.UniTuple(_vector, 2)(places, types.intp, types.intp, _vector, _vector)
    return (signature, emit) if _holds(places, types.uint32) else None


@intrinsic
def bilinear(_: Any, pixels: Any, start: Any, width: Any, places: Any, index: Any, across: Any, down: Any) -> Any:
    """Interpolate a uint8 image that lies in `pixels` from `start`, at what `store_places` gave.

    Needs 0 <= x < width - 1, and the same of y.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array, start, width, stored, first, across, down = values

        def between(a: Any, b: Any, fraction: Any) -> Any:
            return builder.fadd(builder.fmul(builder.fsub(b, a), fraction, flags=_FLAGS), a, flags=_FLAGS)

        def along_row(origin: Any) -> Any:
            # One 16-bit load brings both neighbours; gather instructions are slower than this on most processors.
            pairs = ir.VectorType(ir.IntType(16), LANES)(ir.Undefined)
            for lane in range(LANES):
                place = _address(context, builder, places, stored, builder.add(first, first.type(lane)), 1, _INT)
                index = builder.add(origin, builder.zext(builder.load(place), origin.type))
                address = _address(context, builder, pixels, array, index, 2, ir.IntType(16))
                pairs = builder.insert_element(pairs, builder.load(address, align=1), _INT(lane))
            pairs = builder.zext(pairs, _INTS)
            left, right = builder.and_(pairs, _INTS([255] * LANES)), builder.lshr(pairs, _INTS([8] * LANES))
            return between(builder.sitofp(left, _FLOATS), builder.sitofp(right, _FLOATS), across)

        return between(along_row(start), along_row(builder.add(start, width)), down)

    signature = _vector(pixels, types.intp, types.intp, places, types.intp, _vector, _vector)
    return (signature, emit) if _holds(pixels, types.uint8) else None
