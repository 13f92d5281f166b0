"""Checks on JSON that came from a request or from the project file."""

import reprlib
from typing import Any, TypeVar

from .._core.errors import ActiveShapeError

T = TypeVar("T")
KINDS = {dict: "an object", list: "a list", str: "text", int: "a whole number", bool: "true or false"}
LARGEST_NUMBER = 1e12


def refusal(what: str, expected: str, found: object) -> ActiveShapeError:
    return ActiveShapeError(f"{what}: expected {expected}, found {'nothing' if found is None else reprlib.repr(found)}")


def expect(value: Any, kind: type[T], what: str) -> T:
    if type(value) is not kind:
        raise refusal(what, KINDS[kind], value)
    return value


def number(value: Any, what: str, largest: float = LARGEST_NUMBER) -> float:
    if type(value) not in (int, float) or not abs(value) <= largest:
        raise refusal(what, f"a number within ±{largest:g}", value)
    return value


def one_of(value: Any, choices: tuple[str, ...], what: str) -> str:
    if value not in choices:
        raise refusal(what, f"one of {', '.join(choices)}", value)
    return value
