"""How every kernel is compiled: on first use, cached, without the GIL.

This file leans on Numba's internals, which is why `pyproject.toml` bounds its version.
"""

import functools
import hashlib
import inspect
import pickle
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import compiler
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global

Function = TypeVar("Function", bound=Callable[..., Any])

OPTIONS: dict[str, Any] = {
    "nogil": True,
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
    "fastmath": {"nsz", "arcp", "contract", "afn", "reassoc"},  # all but the two that assume away NaN and infinity
}


def kernel[Function: Callable[..., Any]](function: Function, allocates: bool = False) -> Function:
    """Compile a function that Python calls. It makes no arrays, which spares counting references to them."""
    options: dict[str, Any] = {**OPTIONS, "_nrt": allocates}
    dispatcher: Any = numba.njit(**options)(function)
    with suppress(RuntimeError):  # nowhere to write a cache
        dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


def helper[Function: Callable[..., Any]](function: Function, allocates: bool = False) -> Function:
    """Let kernels call a function. It is read once, and optimised only as a part of each.

    Numba's `register_jitable` also makes machine code of it alone, and again for each depth that it is called from.
    """

    @functools.cache
    def compiled(arguments: tuple[Any, ...]) -> Any:
        flags: Any = compiler.Flags()
        target = cpu_target.target_context
        cpu_target.options.parse_as_flags(flags, {**OPTIONS, "_nrt": allocates, "no_cpython_wrapper": True})
        flags.no_compile, library = True, _Part(target.codegen(), function.__name__)
        return compiler.compile_extra(cpu_target.typing_context, target, function, arguments, None, flags, {}, library)

    class Typing(AbstractTemplate):
        key = function

        def generic(self, arguments: tuple[Any, ...], _: Any) -> Any:
            return compiled(tuple(map(numba.types.unliteral, arguments))).signature

    infer_global(function, numba.types.Function(Typing))

    @numba.extending.lower_builtin(function, numba.types.VarArg(numba.types.Any))
    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = compiled(signature.args)
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, signature, values)

    return function


def allocating_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    return kernel(function, allocates=True)


def allocating_helper[Function: Callable[..., Any]](function: Function) -> Function:
    return helper(function, allocates=True)


def read_only(array: np.ndarray) -> np.ndarray:
    """A view for a kernel, which would otherwise be compiled once for writable arrays and once for the rest."""
    view = array.view()
    view.setflags(write=False)
    return view


class _Part(JITCodeLibrary):
    """Code that is only ever linked into other code."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Index(IndexDataCacheFile):
    """An upgrade leaves the old cache behind. Numba would fail on one that names a class which is now gone."""

    def _load_index(self) -> dict[Any, str]:
        with suppress(AttributeError, ImportError):
            return super()._load_index()
        return {}


class _Cache(FunctionCache):
    """Numba's own watches only the kernel's file, though helpers and constants from others are compiled in too."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file.__class__ = _Index

    def _index_key(self, sig: Any, codegen: Any) -> tuple[Any, ...]:
        ingredients = {_digest(__file__), *_ingredients(self._py_func, set())}
        return *super()._index_key(sig, codegen), hashlib.sha256(b"".join(sorted(ingredients))).hexdigest()


def _ingredients(function: FunctionType, seen: set[FunctionType]) -> Iterator[bytes]:
    """The function's file, the constants that it names, and the same for each function of its package that it calls."""
    seen.add(function)
    yield _digest(function.__code__.co_filename)
    package, names = _package(function.__module__), set(_names(function.__code__))
    named = (function.__globals__.get(name) for name in names)
    modules = [value for value in named if isinstance(value, ModuleType) and _package(value.__name__) == package]
    for scope in function.__globals__, *map(vars, modules):
        for name in names & scope.keys():
            value = inspect.unwrap(scope[name]) if callable(scope[name]) else scope[name]
            if isinstance(value, int | float | complex | tuple | np.generic | np.ndarray):
                yield name.encode() + pickle.dumps(value)
            elif isinstance(value, FunctionType) and _package(value.__module__) == package and value not in seen:
                yield from _ingredients(value, seen)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _package(module: str) -> str:
    return module.partition(".")[0]


@functools.cache
def _digest(file: str) -> bytes:
    with suppress(OSError):  # a frozen program has no sources, and is replaced as a whole
        return hashlib.sha256(Path(file).read_bytes()).digest()
    return b""
