"""What the kernels' vector types are built from, and a few scalar functions that compile at once.

Numba's own `min`, `max` and `int` are compiled anew for each type that they are given, which adds up to a second of the
first run. `minimum`, `maximum` and `math.floor` are not.
"""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, models, register_model, type_callable

LANES = 8
LINE = 64  # bytes in a line of the cache
INT = ir.IntType(32)
FLOATS, INTS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(INT, LANES)
DATA, ITEM_COUNT = 4, 2  # among the members of Numba's array

intrinsic: Callable[..., Callable[..., Any]] = extending.intrinsic  # callers leave out the first argument


class VectorType(types.Type):
    """A Numba type for a vector of LLVM's."""

    def __init__(self, name: str, layout: ir.VectorType) -> None:
        super().__init__(name)
        self.layout = layout


register_model(VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.layout))


def operation(result: Any, *arguments: Any, name: Any = None) -> Callable[[Callable[..., Any]], Any]:
    """Define a function for kernels by what it emits, from an LLVM builder and arguments of just these types.

    With a `name`, such as `operator.add`, it is one more meaning of that.
    """

    def define(emit: Callable[..., Any]) -> Any:
        def unary(a: Any) -> Any:
            return result if (a,) == arguments else None

        def binary(a: Any, b: Any) -> Any:
            return result if (a, b) == arguments else None

        type_callable(name or emit)(lambda _: unary if len(arguments) == 1 else binary)
        lower_builtin(name or emit, *arguments)(lambda _, builder, __, values: emit(builder, *values))
        return name or emit

    return define


def has(sign: str) -> bool:
    """Whether the processor that is compiled for has this feature, such as "+avx", or this start to its name."""
    triple, name, features = cpu_target.target_context.codegen().magic_tuple()
    return sign in features.split(",") or name.startswith(sign) or triple.startswith(sign)


def call(builder: Any, name: str, result: Any, *values: Any, flags: tuple[str, ...] = ()) -> Any:
    """One of LLVM's intrinsic functions."""
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}"), values, fastmath=flags)


def holds(array: Any, *dtypes: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype in dtypes and array.layout == "C"


def address(context: Any, builder: Any, where: Sequence[Any], count: int, pointee: Any) -> Any:
    """A pointer to `count` items, from an array that is taken as flat and an index."""
    array, index = where
    if context.enable_boundscheck:
        for end in index, builder.add(index, index.type(count - 1)):
            cgutils.do_boundscheck(context, builder, end, builder.extract_value(array, ITEM_COUNT))
    return builder.bitcast(builder.gep(builder.extract_value(array, DATA), [index]), pointee.as_pointer())


def spread(builder: Any, scalar: Any) -> Any:
    first = builder.insert_element(ir.VectorType(scalar.type, LANES)(ir.Undefined), scalar, INT(0))
    return builder.shuffle_vector(first, first, INTS(None))


def lanes(builder: Any, vector: Any, chosen: Sequence[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(INT, len(chosen))(list(chosen)))


def _flat(context: Any, builder: Any, kind: Any, data: Any, count: Any) -> Any:
    array, size = context.make_array(kind)(context, builder), count.type(kind.dtype.bitwidth // 8)
    context.populate_array(array, data=data, shape=[count], strides=[size], itemsize=size, meminfo=None)
    return array._getvalue()


@intrinsic
def after(_: Any, array: Any, index: Any) -> Any:
    """`array.ravel()[index:]`. It does not keep the array alive, so use it on a kernel's arguments."""
    flat = types.Array(array.dtype, 1, "C")

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data, count = (builder.extract_value(values[0], member) for member in (DATA, ITEM_COUNT))
        return _flat(context, builder, flat, builder.gep(data, [values[1]]), builder.sub(count, values[1]))

    return (flat(array, types.intp), emit) if array.layout == "C" else None


@intrinsic
def aligned(_: Any, array: Any) -> Any:
    """`after`, from the first item at the start of a cache line. A vector that straddles two lines loads slowly.

    It is always a line shorter than the array.
    """
    flat, size = types.Array(array.dtype, 1, "C"), array.dtype.bitwidth // 8

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data, count = (builder.extract_value(values[0], member) for member in (DATA, ITEM_COUNT))
        skipped = builder.and_(builder.neg(builder.ptrtoint(data, count.type)), count.type(LINE - 1))
        index = builder.udiv(skipped, count.type(size))
        return _flat(context, builder, flat, builder.gep(data, [index]), builder.sub(count, count.type(LINE // size)))

    return flat(array), emit


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Ask for an item that will soon be read. The index need not be inside the array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        item = builder.bitcast(builder.gep(builder.extract_value(values[0], DATA), [values[1]]), cgutils.voidptr_t)
        call(builder, "prefetch.p0", ir.VoidType(), item, *map(INT, (0, 3, 1)))

    return types.void(array, types.intp), emit


def on_stack(dtype: Any, count: int) -> Callable[[], Any]:
    """Make a function for kernels that gives a small array, which lasts until its caller returns."""
    flat = types.Array(dtype, 1, "C")

    def emit(context: Any, builder: Any, *_: Any) -> Any:
        data = cgutils.alloca_once(builder, context.get_data_type(dtype), size=count)
        data.align = 32
        return _flat(context, builder, flat, data, context.get_constant(types.intp, count))

    return intrinsic(lambda _: (flat(), emit))


def _choice(comparison: str, name: str) -> Callable[..., Any]:
    def choose(typing: Any, a: Any, b: Any) -> Any:
        kind = a if isinstance(a, VectorType) else typing.unify_types(types.unliteral(a), types.unliteral(b))

        def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
            first = values[0].type
            if first == FLOATS and has("+avx"):  # or LLVM may make a masked store of it, which is slow on AMD
                return call(builder, f"x86.avx.{name}.ps.256", FLOATS, *values)
            is_whole = isinstance(getattr(first, "element", first), ir.IntType)
            compare = builder.icmp_signed if is_whole else builder.fcmp_ordered
            return builder.select(compare(comparison, *values), *values)

        return kind(kind, kind), emit

    return intrinsic(choose)


# Of two numbers or vectors. Where the first is NaN they give the second, so that clamping makes any coordinate safe.
minimum, maximum = _choice("<", "min"), _choice(">", "max")
