"""JSON, XML and YAML, within limits."""

import json
import re
from collections.abc import Callable
from typing import Any
from xml.parsers import expat

import msgspec
import numpy as np
import yaml

from .._core.errors import ActiveShapeError
from .._core.limits import MAX_LINE, MAX_NESTING, MAX_TREE_BYTES
from .interface import Size, Source

YAML_SUFFIXES = (".yaml", ".yml")
MOST_ALIASES = 10  # in YAML. Each may double what a file stands for
Name = str | int | float  # what programs and people put where a name or an id belongs

_STRING = rb'"(?:[^"\\]++|\\.)*+"?'
_PYTHON_NUMBERS = {b"NaN": b"null", b"Infinity": b"1e300"}  # not JSON, but its json module writes them
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_BARE_AMPERSAND = re.compile(rb"&(?!#?\w+;|\0)")  # imglab does not escape file names


def read_json[T](source: Source, kind: type[T]) -> T:
    content = source.text(MAX_TREE_BYTES).encode()
    if _depth(content) > MAX_NESTING and _depth(re.sub(_STRING, b"", content, flags=re.S)) > MAX_NESTING:
        raise ActiveShapeError(f"expected JSON nested at most {MAX_NESTING} deep, found deeper")
    if any(word in content for word in _PYTHON_NUMBERS):
        words = _STRING + b"|" + b"|".join(_PYTHON_NUMBERS)
        content = re.sub(words, lambda match: _PYTHON_NUMBERS.get(match[0], match[0]), content, flags=re.S)
    return decoded(content, kind)


def decoded[T](content: Any, kind: type[T]) -> T:
    """JSON, or a msgspec.Raw part of it, as a type. A number may be written as text."""
    try:
        return msgspec.json.decode(content, type=kind, strict=False)
    except msgspec.ValidationError as error:
        raise ActiveShapeError(f"expected this format's JSON: {str(error).replace('`', chr(34)):.200}") from error
    except (msgspec.DecodeError, RecursionError) as error:
        place = re.search(r"byte ([0-9]+)", str(error))
        line = bytes(content).count(b"\n", 0, int(place[1])) + 1 if place else 0
        raise ActiveShapeError(f"expected JSON: {error}" + f", on line {line}" * bool(line)) from error


def _depth(content: bytes) -> int:
    brackets = np.frombuffer(content.translate(None, _NOT_BRACKETS), np.int8)
    # Bit 1 is set in [ and {, and clear in ] and }. The depth passes the limit before 8 bits can wrap.
    return int(((brackets & 2) - 1).cumsum(dtype=np.int8).max(initial=0))


def read_yaml[T](source: Source, kind: type[T], what: str) -> T:
    text, depth, aliases = source.text(MAX_LINE), 0, 0
    try:
        for event in yaml.parse(text, yaml.SafeLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            aliases += isinstance(event, yaml.AliasEvent)
            if depth > MAX_NESTING or aliases > MOST_ALIASES:
                raise ActiveShapeError(f"expected YAML nested at most {MAX_NESTING} deep, with few aliases")
        return msgspec.convert(yaml.safe_load(text), kind, strict=False)
    except (yaml.YAMLError, ValueError, msgspec.ValidationError) as error:
        raise ActiveShapeError(f"expected {what}: {' '.join(str(error).split()):.200}") from error


def to_json(content: Any) -> str:
    """ASCII only, since pycocotools and others open files in the locale's encoding."""
    return json.dumps(content, allow_nan=False) + "\n"


def parse_xml(
    source: Source,
    root: str,
    start: Callable[[str, dict[str, str], int], object],
    end: Callable[[str], object],
    text: Callable[[str], object],
) -> None:
    """Call back for each element's start (with its line), end and text. No entity is expanded."""
    source.check_size(MAX_TREE_BYTES)
    parser, depth = expat.ParserCreate(source.encoding), 0

    def doctype(name: str, system: str | None, public: str | None, has_declarations: bool) -> None:
        if has_declarations or system:
            raise ActiveShapeError("expected plain XML, found a DOCTYPE: entities are not expanded")

    def opened(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        if not depth and tag != root:
            raise ActiveShapeError(f"expected <{root}>, found <{tag:.40}>")
        if (depth := depth + 1) > MAX_NESTING:
            raise ActiveShapeError(f"expected XML nested at most {MAX_NESTING} deep, found deeper")
        start(tag, attributes, parser.CurrentLineNumber)

    def closed(tag: str) -> None:
        nonlocal depth
        depth -= 1
        end(tag)

    parser.StartDoctypeDeclHandler, parser.StartElementHandler, parser.EndElementHandler = doctype, opened, closed
    parser.CharacterDataHandler, parser.buffer_text = text, True
    try:
        parser.Parse(_BARE_AMPERSAND.sub(b"&amp;", source.path.read_bytes().lstrip()), True)
    except (expat.ExpatError, LookupError, ValueError) as error:  # the last two for encodings that expat lacks
        raise ActiveShapeError(f"expected XML: {error}") from error
    except ActiveShapeError as error:
        raise ActiveShapeError(f"line {parser.CurrentLineNumber}: {error}") from error


def point_array(rows: list[list[Any]]) -> np.ndarray:
    """Pairs of numbers as (n, 2); None is NaN."""
    if widths := set(map(len, rows)) - {2}:
        raise ActiveShapeError(f"expected 2-D points, found {'3-D ones' if widths == {3} else 'another number'}")
    return np.array(rows, float).reshape(-1, 2)


def stated_size(width: Any, height: Any) -> Size | None:
    """An image's size as a file states it, if that is two plausible whole numbers."""
    texts = str(width).removesuffix(".0"), str(height).removesuffix(".0")
    return (int(texts[0]), int(texts[1])) if all(re.fullmatch("[1-9][0-9]{0,6}", text) for text in texts) else None


def cell(value: Any) -> str:
    """Any value as the text of a column."""
    return (
        value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False, default=str)
    )
