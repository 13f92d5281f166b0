"""Putting the points of all entries in one order, under one scheme."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from .._core.errors import ActiveShapeError, about
from .._core.files import natural
from ..limits import MAX_DATASET_POINTS
from ..scheme import BUILT_IN, Scheme, check_point_count, only_numbers
from .base import Entry
from .edges import edges_of

Found = Sequence[tuple[Path, Entry]]


def place(file: Path, entry: Entry) -> str:
    """Where an entry is, for a message."""
    return f"{file}" + (f", {entry.where}" if entry.where else "") + (f" ({entry.image:.80})" if entry.image else "")


def matched(found: Found, wanted: Scheme | None) -> tuple[np.ndarray, Scheme]:
    """The (objects, points, 2) shapes and their scheme: the one `wanted`, or else what the files say."""
    labelled = found[0][1].labels is not None
    shapes, stated = _by_label(found) if labelled else _by_position(found)
    if wanted is None:
        return shapes, completed(stated or Scheme.numbered(shapes.shape[1]))
    names = stated.names if stated else ()
    spelling = {_plain(name): name for name in wanted.names}
    respelled = tuple(name if name in wanted.names else spelling.get(_plain(name), name) for name in names)
    names = respelled if len(set(respelled)) == len(names) else names
    numbered = only_numbers(names)
    if names and set(names) <= set(wanted.names) and (labelled or len(names) == len(wanted)):
        _check_total(found, len(wanted))
        ordered = np.full((len(shapes), len(wanted), 2), np.nan)
        ordered[:, [wanted.index(name) for name in names]] = shapes
        return ordered, wanted
    if len(wanted) != shapes.shape[1]:
        raise ActiveShapeError(f"{found[0][0]}: expected the scheme's {len(wanted)} points, found {shapes.shape[1]}")
    moved = any(name in wanted.names and wanted.names[index] != name for index, name in enumerate(names))
    if not numbered and (labelled or moved):  # the order in the file is no guide to which point is which
        unknown = next(name for name in names if name not in wanted.names)
        raise ActiveShapeError(f"{found[0][0]}: expected the names of the scheme's points, found {unknown!r}")
    return shapes, wanted


def _plain(name: str) -> str:
    """What "Nose tip" and "nose_tip" have in common."""
    return re.sub(r"[\s_.-]+", "_", unicodedata.normalize("NFKC", name).casefold())


def _by_position(found: Found) -> tuple[np.ndarray, Scheme | None]:
    usual = Counter(len(entry.points) for _, entry in found).most_common(1)[0][0]
    file, model = next(item for item in found if len(item[1].points) == usual)
    scheme = model.scheme
    if scheme and len(scheme) != usual:
        raise ActiveShapeError(f"{place(file, model)}: expected the {len(scheme)} points that are named, found {usual}")
    for file, entry in found:
        advice = f"; choose {model.part!r} or {entry.part!r} with --only" if entry.part != model.part else ""
        if len(entry.points) != usual:
            raise ActiveShapeError(
                f"{place(file, entry)}: expected {usual} points like the others, found {len(entry.points)}{advice}"
            )
        own = entry.scheme
        if own is not scheme and (own and own.names) != (scheme and scheme.names):
            if not own or not scheme or set(own.names) != set(scheme.names):
                names = [", ".join(s.names) if s else "no names" for s in (scheme, own)]
                raise ActiveShapeError(
                    f"{place(file, entry)}: expected the same points as the others ({names[0]:.60}), "
                    f"found {names[1]:.60}{advice}"
                )
            entry.points = entry.points[[own.index(name) for name in scheme.names]]
    return np.array([entry.points for _, entry in found]), scheme


def _by_label(found: Found) -> tuple[np.ndarray, Scheme]:
    stated = next((entry.scheme for _, entry in found if entry.scheme), None)
    known = stated.names if stated else ()
    labels = sorted({label for _, entry in found for label in entry.labels or ()} - set(known), key=natural)
    with about(found[0][0]):
        check_point_count(len(known) + len(labels))
        scheme = stated if stated and not labels else Scheme(names=(*known, *labels))
    _check_total(found, len(scheme))
    places = {name: index for index, name in enumerate(scheme.names)}
    shapes = np.full((len(found), len(scheme), 2), np.nan)
    for shape, (file, entry) in zip(shapes, found, strict=True):
        indices = [places[label] for label in entry.labels or ()]
        if len(set(indices)) < len(indices):
            label, times = Counter(entry.labels).most_common(1)[0]
            raise ActiveShapeError(
                f"{place(file, entry)}: expected each label once an object, found {label!r:.40} {times} times"
            )
        shape[indices] = entry.points
    return shapes, replace(scheme, contours=stated.contours) if stated else scheme


def _check_total(found: Found, count: int) -> None:
    if (total := len(found) * count) > MAX_DATASET_POINTS:
        raise ActiveShapeError(f"{found[0][0]}: expected at most {MAX_DATASET_POINTS:,} points in all, found {total:,}")


@cache
def _built_in() -> list[Scheme]:
    return [Scheme.load(name) for name in BUILT_IN]


def completed(scheme: Scheme) -> Scheme:
    """The built-in scheme that has these very names, or these very contours on unnamed points."""
    if scheme.mirror or scheme.reference or scheme.name:
        return scheme
    names, edges = tuple(map(_plain, scheme.names)), set(map(frozenset, edges_of(scheme)))
    for known in _built_in():
        same_edges = len(known) == len(scheme) and edges == set(map(frozenset, edges_of(known)))
        if (known.names == names and (same_edges or not edges)) or (scheme.is_numbered and edges and same_edges):
            return known
    return scheme
