"""The model file: a zip of `model.json` and `.npy` arrays. Reading one never runs code from it.

A stored part is a frozen dataclass marked `@storable`, whose fields hold numbers, text, arrays, tuples, dicts and
other stored parts. Kernels trust their arrays, so each part checks its own in `__post_init__`: see checks.py.
"""

import dataclasses
import importlib
import io
import json
import math
import types
import typing
import zipfile
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from .errors import ActiveShapeError
from .files import PathName, replacing
from .limits import MAX_MODEL_BYTES

FORMAT_VERSION = 1
Part = TypeVar("Part", bound=type)

_CLASSES: dict[str, type] = {}
# Where each built-in kind is defined. A module is imported only when a file names one of its kinds.
BUILT_IN = {
    "learners.oriented.descriptor": ("oriented profile",),
    "learners.cascade.stage": ("regression stage",),
    "learners.confidence.confidence": ("judge",),
    "learners.confidence.perceptron": ("fit network",),
    "learners.detection.scanner": ("detector", "pose correction"),
    "learners.detection.detector": ("finder",),
    "learners.detection.classifier": ("network",),
    "model.selection": ("prior",),
    "model.pins": ("correction",),
    "model.accuracy": ("error model",),
    "model.readout": ("readout",),
    "model.starts": ("placement",),
    "_core.kernels.linear": ("linear maps",),
    "model.model": ("model",),
    "learners.network.confidence": ("network confidence",),
    "learners.network.convnet": ("convolution", "convolutional network"),
    "learners.network.detector": ("centre detector",),
    "learners.network.stage": ("network stage",),
    "learners.network.windows": ("window layout",),
    "learners.voting.stage": ("weighted stages",),
    "pretrained.backbone": ("backbone", "quantised layer", "transformer block"),
    "pretrained.detector": ("token finder",),
    "pretrained.head": ("token head", "token projection"),
    "pretrained.confidence": ("token judge",),
    "pretrained.profile": ("token profile",),
    "pretrained.stage": ("token stage",),
    "pretrained.cascade_first": ("thrifty model",),
    "pretrained.windows": ("framing",),
    "profiles.dct": ("dct profile",),
    "profiles.gabor": ("gabor bunch", "gabor profile"),
    "profiles.line": ("line profile",),
    "profiles.mahalanobis": ("mahalanobis",),
    "profiles.patch": ("patch profile",),
    "model.record": ("training record",),
    "model.scheme": ("scheme",),
    "learners.search.experts": ("expert", "panel of experts"),
    "learners.search.stage": ("search", "search settings"),
    "geometry.shape_model": ("shape model",),
}
_MODULES = {kind: f"activeshape.{module}" for module, kinds in BUILT_IN.items() for kind in kinds}


def storable(kind: str) -> Callable[[Part], Part]:
    """Let a dataclass be part of a model file, under a name of its own that must never change."""

    def register(part: Part) -> Part:
        if _MODULES.get(kind, part.__module__) != part.__module__:
            raise ActiveShapeError(
                f"expected a new name for {part.__name__} to be stored under, found the built-in {kind!r}"
            )
        _CLASSES[kind] = part
        return part

    return register


def write(part: Any, path: PathName) -> None:
    arrays: list[np.ndarray] = []
    document = {"format": "activeshape", "version": FORMAT_VERSION, "model": _encode(part, arrays)}
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        # ZipInfo's fixed date makes equal models equal files. Weights hardly compress, and load faster as they are.
        archive.writestr(zipfile.ZipInfo("model.json"), json.dumps(document, indent=1), zipfile.ZIP_DEFLATED)
        for number, array in enumerate(arrays):
            with archive.open(zipfile.ZipInfo(f"{number}.npy"), "w") as member:
                np.save(member, array, allow_pickle=False)


def read(path: PathName, kind: type) -> Any:
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
            if size > MAX_MODEL_BYTES:
                raise ActiveShapeError(f"expected at most {MAX_MODEL_BYTES:,} bytes unpacked, found {size:,}")
            document = json.loads(archive.read("model.json"))
            if document["version"] != FORMAT_VERSION:
                raise ActiveShapeError(
                    f"expected model format {FORMAT_VERSION}, found {document['version']!r}: upgrade activeshape"
                )
            arrays = {name: _read_array(archive.read(name)) for name in set(archive.namelist()) - {"model.json"}}
        part = _decode(document["model"], arrays)
        if not isinstance(part, kind):
            raise TypeError(f"it holds a {type(part).__name__}")
        return part
    except ActiveShapeError as error:
        raise ActiveShapeError(f"{path}: {error}") from error
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise ActiveShapeError(f"{path}: expected a model file: {error.strerror}") from error
    except Exception as error:  # a damaged archive can fail in zipfile, zlib, json, NumPy or a constructor
        raise ActiveShapeError(f"{path}: expected a model file, found a damaged or other file ({error})") from error


def _read_array(content: bytes) -> np.ndarray:
    stream = io.BytesIO(content)
    np.lib.format.read_magic(stream)
    shape, by_columns, dtype = np.lib.format.read_array_header_1_0(stream)
    # Unlike np.load, this cannot be made to allocate what the header claims.
    items = np.frombuffer(content, dtype, math.prod(shape), stream.tell())
    return items.reshape(shape, order="F" if by_columns else "C").copy()


def _encode(value: Any, arrays: list[np.ndarray]) -> Any:
    if isinstance(value, np.ndarray):
        number = next((number for number, array in enumerate(arrays) if array is value), len(arrays))
        arrays[number : number + 1] = [np.asarray(value, order="C")]
        return {"array": f"{number}.npy"}
    if isinstance(value, tuple | list):
        return [_encode(item, arrays) for item in value]
    if isinstance(value, dict):
        return {"fields": {name: _encode(item, arrays) for name, item in value.items()}}
    if value is None or isinstance(value, str | int | float | np.generic):
        return value.item() if isinstance(value, np.generic) else value
    kind = next((kind for kind, part in _CLASSES.items() if part is type(value)), None)
    if kind is None:
        raise ActiveShapeError(f"cannot save a {type(value).__name__}: make it a dataclass marked @storable(name)")
    fields = {_stored_name(field): getattr(value, field.name) for field in dataclasses.fields(value) if field.init}
    return {"kind": kind} | _encode(fields, arrays)


def _decode(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    if isinstance(value, list):
        return tuple(_decode(item, arrays) for item in value)
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return arrays[value["array"]]
    fields = {name: _decode(item, arrays) for name, item in value["fields"].items()}
    return _built(_class_of(value["kind"]), fields) if "kind" in value else fields


def _built(part: type, fields: dict[str, Any]) -> Any:
    """A stored part from its fields, each of a class that its annotation names."""
    names = {_stored_name(field): field.name for field in dataclasses.fields(part)}
    fields = {names[name]: value for name, value in fields.items()}
    for name, hint in typing.get_type_hints(part).items():
        kinds = typing.get_args(hint) if isinstance(hint, types.UnionType) else (hint,)
        plain = all(isinstance(k, type) and k is not Any and typing.Protocol not in k.__bases__ for k in kinds)
        if name in fields and (lacking := _lacking(hint, fields[name])):
            raise ActiveShapeError(f"expected a part with {lacking} as {name}, found {type(fields[name]).__name__}")
        if plain and name in fields and not isinstance(fields[name], (*kinds, int) if float in kinds else kinds):
            raise ActiveShapeError(f"expected {kinds[0].__name__} as {name}, found {type(fields[name]).__name__}")
    return part(**fields)


def _stored_name(field: dataclasses.Field) -> str:
    """A field that is renamed in the code keeps its first name in the file."""
    return field.metadata.get("stored_as", field.name)


def _lacking(hint: Any, value: Any) -> str | None:
    """The first member of a protocol that a value does not have."""
    if typing.Protocol not in getattr(hint, "__bases__", ()):
        return None
    return next((name for name in vars(hint) if not name.startswith("_") and not hasattr(value, name)), None)


def _class_of(kind: str) -> type:
    if kind in _MODULES:
        importlib.import_module(_MODULES[kind])
    if kind not in _CLASSES:
        raise ActiveShapeError(f"found an unknown part {kind!r}: import the code that defines it, or upgrade")
    return _CLASSES[kind]
