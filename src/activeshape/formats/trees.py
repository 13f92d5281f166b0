"""JSON within limits, and its values with their types checked."""

import json
import re
from typing import Any, TypeVar

import numpy as np

from .._core.errors import ActiveShapeError
from ..limits import MAX_NESTING, MAX_TREE_BYTES
from .base import Source

T = TypeVar("T")
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.S)
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_KINDS: dict[type, str] = {dict: "an object", list: "a list", str: "text"}


def read_json(source: Source) -> Any:
    text = source.text(MAX_TREE_BYTES)
    brackets = np.frombuffer(_STRING.sub(b"", text.encode()).translate(None, _NOT_BRACKETS), np.int8)
    # Bit 1 is set in [ and {, and clear in ] and }. The depth passes the limit before 8 bits can wrap.
    if ((brackets & 2) - 1).cumsum(dtype=np.int8).max(initial=0) > MAX_NESTING:
        raise ActiveShapeError(f"expected JSON nested at most {MAX_NESTING} deep, found deeper")
    try:
        return json.loads(text)
    except ValueError as error:
        raise ActiveShapeError(f"expected JSON: {error}") from error


def member(parent: Any, key: str, kind: type[T], default: T | None = None) -> T:
    """The value of a key, which may be absent or null if there is a default."""
    if not isinstance(parent, dict):
        raise ActiveShapeError(f'expected an object with "{key}", found {parent!r:.40}')
    value = default if parent.get(key) is None else parent[key]
    if not isinstance(value, kind):
        found = "none" if value is None else f"{value!r:.40}"
        raise ActiveShapeError(f'expected {_KINDS[kind]} as "{key}", found {found}')
    return value


def array(values: Any, width: int, what: str) -> np.ndarray:
    """Numbers, flat or in rows, as rows of `width`; null is NaN."""
    try:
        rows = np.array(values, dtype=float)
    except (TypeError, ValueError, OverflowError):
        rows = np.zeros(())
    if width == 2 and rows.shape[1:] == (3,):
        raise ActiveShapeError("expected 2-D points, found 3-D ones")
    if rows.shape[1:] != (width,) and (rows.ndim != 1 or len(rows) % width):
        raise ActiveShapeError(f"expected numbers in groups of {width} as {what}, found {values!r:.60}")
    return rows.reshape(-1, width)


def stated_size(width: Any, height: Any) -> tuple[int, int] | None:
    """An image's size as a file states it, if that is two plausible whole numbers."""
    texts = str(width).removesuffix(".0"), str(height).removesuffix(".0")
    return (int(texts[0]), int(texts[1])) if all(re.fullmatch("[1-9][0-9]{0,6}", text) for text in texts) else None


def to_json(content: Any) -> str:
    """ASCII only, since pycocotools and others open files in the locale's encoding."""
    return json.dumps(content, allow_nan=False) + "\n"
