"""A specimen's curves as points of its shape. They are known by their names: curve1_0, curve1_1 and so on.

A curve that has a name of its own, as in StereoMorph, has curve_NAME_0 and so on.
"""

import re
from collections import Counter
from functools import lru_cache
from operator import call

import numpy as np

from ..._core.errors import warn
from ...model.scheme import Scheme, check_point_count
from ..interface import Found, Source

CURVE_POINT = re.compile(r"curve(\d+|_.+)_\d+")


@lru_cache(16)
def curved_scheme(counts: tuple[int, ...]) -> Scheme:
    """From the number of landmarks, and then of each curve's points."""
    check_point_count(sum(counts))
    names, contours = [str(index) for index in range(counts[0])], []
    for curve, length in enumerate(filter(None, counts[1:]), 1):
        if length > 1:
            contours.append(tuple(range(len(names), len(names) + length)))
        names += [f"curve{curve}_{index}" for index in range(length)]
    return Scheme(names=tuple(names), contours=tuple(contours))


@lru_cache(16)
def blocks_of(scheme: Scheme) -> list[list[int]]:
    """The indices of the landmarks, and then of each curve's points."""
    blocks: dict[str, list[int]] = {"": []}
    for index, name in enumerate(scheme.names):
        blocks.setdefault(match[1] if (match := CURVE_POINT.fullmatch(name)) else "", []).append(index)
    return list(blocks.values())


def resampled(curve: np.ndarray, count: int) -> np.ndarray:
    """A curve of this many points: itself, or else equally spaced ones from its one end to the other."""
    return curve if len(curve) == count else evenly_spaced(curve, count)


def evenly_spaced(curve: np.ndarray, count: int) -> np.ndarray:
    placed = curve[np.isfinite(curve).all(1)]
    if not len(placed):
        return np.full((count, 2), np.nan)
    along = np.concatenate([[0], np.hypot(*np.diff(placed, axis=0).T).cumsum()])
    return np.column_stack([np.interp(np.linspace(0, along[-1], count), along, values) for values in placed.T])


def reconcile(found: Found, whole: Source) -> None:
    """Bring curves of unequal length to the commonest, or leave them out if specimens differ in how many they have."""
    entries = [entry for _, entry in found if len(entry.points)]
    blocks = {id(scheme): blocks_of(scheme) for scheme in {id(e.scheme): e.scheme for e in entries}.values() if scheme}
    if not blocks:
        return
    lengths = [tuple(map(len, blocks[id(entry.scheme)][1:])) if entry.scheme else () for entry in entries]
    counts, is_ragged = Counter(lengths), len(set(map(len, lengths))) > 1
    usual = max(counts, key=lambda own: (counts[own], sum(own)))  # a tie goes to the finer
    alike = [own for own in counts if len(own) == len(usual)]
    # All specimens are treated alike, or the points of those that have the commonest length would not correspond.
    spacings = [evenly_spaced if len(set(each)) > 1 else resampled for each in zip(*alike, strict=True)]
    changed = 0
    for entry, own in zip(entries, lengths, strict=True):
        count = len(entry.points) - sum(own)
        if is_ragged and own and count:
            entry.points, entry.scheme = entry.points[:count], None
            whole.skip("curves, since specimens differ in how many they have", len(own))
        elif len(counts) > 1 and len(own) == len(usual) > 0:
            landmarks, *curves = np.split(entry.points, np.cumsum((count, *own[:-1])))
            entry.points = np.concatenate([landmarks, *map(call, spacings, curves, usual, strict=False)])
            entry.scheme = curved_scheme((count, *usual))
            changed += 1
    if changed:
        warn(f"{whole.path}: specimens whose curves are resampled to the commonest numbers of points: {changed:,}")
