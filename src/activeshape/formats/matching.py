"""Putting the points of all entries in one order, under one scheme."""

import re
import unicodedata
from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np

from .._core.errors import ActiveShapeError, about
from .._core.files import natural
from .._core.limits import MAX_DATASET_POINTS
from ..model.scheme import BUILT_IN, Scheme, check_point_count, only_numbers
from .edges import edges_of
from .interface import Entry, Found, Source


def matched(found: Found, wanted: Scheme | None, whole: Source) -> tuple[Found, np.ndarray, np.ndarray | None, Scheme]:
    """The entries that agree, their (objects, points, 2) shapes, any confidences, and their scheme.

    That is the one `wanted`, or else what the files say. The entries that disagree are noted as problems.
    """
    marked = [(file, entry) for file, entry in found if len(entry.points)]
    if not marked:
        whole.notes.check(whole.path, 0, False)
    labelled = marked[0][1].labels is not None
    found, shapes, stated = _by_label(found, whole) if labelled else _by_position(found, marked, whole)
    if not found:
        whole.notes.check(whole.path, 0, False)
    order, scheme = _order(found, shapes.shape[1], stated, wanted, labelled)
    confidence = None
    if any(entry.confidence is not None for _, entry in found):
        unknown = np.full(shapes.shape[1], np.nan)
        confidence = np.array([unknown if entry.confidence is None else entry.confidence for _, entry in found])
        confidence = _arranged(confidence, order, len(scheme))
    return found, _arranged(shapes, order, len(scheme)), confidence, scheme


def _arranged(values: np.ndarray, order: list[int] | None, count: int) -> np.ndarray:
    if order is None:
        return values
    arranged = np.full((len(values), count, *values.shape[2:]), np.nan)
    arranged[:, order] = values
    return arranged


def _order(
    found: Found, count: int, stated: Scheme | None, wanted: Scheme | None, labelled: bool
) -> tuple[list[int] | None, Scheme]:
    """The scheme, and the place in it of each of the files' points if that is another."""
    if wanted is None:
        return None, completed(stated or Scheme.numbered(count))
    names = stated.names if stated else ()
    spelling = {_plain(name): name for name in wanted.names}
    respelled = tuple(name if name in wanted.names else spelling.get(_plain(name), name) for name in names)
    names = respelled if len(set(respelled)) == len(names) else names
    numbered = only_numbers(names)
    if names and set(names) <= set(wanted.names) and (labelled or len(names) == len(wanted)):
        _check_total(found, len(wanted))
        return [wanted.index(name) for name in names], wanted
    if len(wanted) != count:
        raise ActiveShapeError(f"{found[0][0]}: expected the scheme's {len(wanted)} points, found {count}")
    moved = any(name in wanted.names and wanted.names[index] != name for index, name in enumerate(names))
    if not numbered and (labelled or moved):  # the order in the file is no guide to which point is which
        unknown = next(name for name in names if name not in wanted.names)
        raise ActiveShapeError(f"{found[0][0]}: expected the names of the scheme's points, found {unknown!r}")
    return None, wanted


def _plain(name: str) -> str:
    """What "Nose tip" and "nose_tip" have in common."""
    return re.sub(r"[\s_.-]+", "_", unicodedata.normalize("NFKC", name).casefold())


def _by_position(found: Found, marked: Found, whole: Source) -> tuple[Found, np.ndarray, Scheme | None]:
    usual = Counter(len(entry.points) for _, entry in marked).most_common(1)[0][0]
    file, model = next(item for item in marked if len(item[1].points) == usual)
    if model.scheme and len(model.scheme) != usual:
        count = len(model.scheme)
        raise ActiveShapeError(f"{model.place(file)}: expected the {count} points that are named, found {usual}")
    agreeing = []
    for item in found:
        file, entry = item
        if (len(entry.points) == usual and entry.scheme is model.scheme) or not (problem := _conformed(entry, model)):
            agreeing.append(item)
        else:
            advice = f"; choose {model.part!r} or {entry.part!r} with --only" if entry.part != model.part else ""
            whole.notes.refuse(f"{entry.place(file)}: {problem}{advice}")
    return agreeing, np.concatenate([entry.points for _, entry in agreeing]).reshape(-1, usual, 2), model.scheme


def _conformed(entry: Entry, model: Entry) -> str:
    """Put an entry's points in the model's order, or say why they cannot be."""
    own, scheme = entry.scheme, model.scheme
    if np.isnan(entry.points).all():
        entry.points, entry.confidence = np.full_like(model.points, np.nan), None
    elif len(entry.points) != len(model.points):
        return f"expected {len(model.points)} points like the others, found {len(entry.points)}"
    elif (own and own.names) != (scheme and scheme.names):
        if not own or not scheme or set(own.names) != set(scheme.names):
            names = [", ".join(s.names) if s else "no names" for s in (scheme, own)]
            return f"expected the same points as the others ({names[0]:.60}), found {names[1]:.60}"
        order = [own.index(name) for name in scheme.names]
        entry.points = entry.points[order]
        entry.confidence = None if entry.confidence is None else entry.confidence[order]
    return ""


def _by_label(found: Found, whole: Source) -> tuple[Found, np.ndarray, Scheme | None]:
    agreeing = []
    for file, entry in found:
        if len(set(entry.labels or ())) == len(entry.labels or ()):
            agreeing.append((file, entry))
        else:
            label, times = Counter(entry.labels).most_common(1)[0]
            whole.notes.refuse(
                f"{entry.place(file)}: expected each label once an object, found {label!r:.40} {times} times"
            )
    if not any(entry.labels for _, entry in agreeing):
        return [], np.empty(0), None
    stated = max((entry.scheme for _, entry in agreeing if entry.scheme), key=len, default=None)
    known = stated.names if stated else ()
    labels = sorted({label for _, entry in agreeing for label in entry.labels or ()} - set(known), key=natural)
    with about(found[0][0]):
        check_point_count(len(known) + len(labels))
        scheme = stated if stated and not labels else Scheme(names=(*known, *labels))
    _check_total(agreeing, len(scheme))
    places = {name: index for index, name in enumerate(scheme.names)}
    shapes = np.full((len(agreeing), len(scheme), 2), np.nan)
    for shape, (_, entry) in zip(shapes, agreeing, strict=True):
        shape[[places[label] for label in entry.labels or ()]] = entry.points
    return agreeing, shapes, replace(scheme, contours=stated.contours) if stated else scheme


def _check_total(found: Found, count: int) -> None:
    if (total := len(found) * count) > MAX_DATASET_POINTS:
        raise ActiveShapeError(f"{found[0][0]}: expected at most {MAX_DATASET_POINTS:,} points in all, found {total:,}")


@cache
def _built_in() -> list[Scheme]:
    return [Scheme.load(name) for name in BUILT_IN]


def completed(scheme: Scheme) -> Scheme:
    """The built-in scheme that has these very names, or these very contours on unnamed points."""
    if scheme != Scheme(names=scheme.names, contours=scheme.contours):
        return scheme
    names, edges = tuple(map(_plain, scheme.names)), set(map(frozenset, edges_of(scheme)))
    for known in _built_in():
        same_edges = len(known) == len(scheme) and edges == set(map(frozenset, edges_of(known)))
        if (known.names == names and (same_edges or not edges)) or (scheme.is_numbered and edges and same_edges):
            return known
    return scheme
