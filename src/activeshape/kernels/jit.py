"""How every kernel is compiled: on first use, cached, without the GIL."""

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
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])

OPTIONS: dict[str, Any] = {
    "nogil": True,
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
    "fastmath": {"nsz", "arcp", "contract", "afn", "reassoc"},  # all but the two that assume away NaN and infinity
}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls."""
    dispatcher: Any = numba.njit(**OPTIONS)(function)
    with suppress(RuntimeError):  # nowhere to write a cache
        dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


def helper(function: Function) -> Function:
    """Compile a function that only kernels call, which is quicker without a wrapper for Python."""
    return cast(Function, numba.extending.register_jitable(**OPTIONS)(function))


class _Cache(FunctionCache):
    """Numba's own watches only the kernel's file, though helpers and constants from others are compiled in too."""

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
