"""Ids from a whole clip: the cheapest way to join its stretches into tracks, by beam search.

The stretches are taken in the order in which they begin. A doubtful choice stays open until later ones settle it.
"""

import functools
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from .identities import PATIENCE, Track
from .stretches import ALIKE, STEPS, Stretch

BEAM = 16  # ways to join that are kept
REMEMBERED = 8  # lost tracks, beyond the number of objects

# Both cost more than a likely join. A stretch that is left out costs its evidence too.
NEW_TRACK, LEFT_OUT = 130.0, 100.0
CLOSE_CALL = 4.0  # a join that costs only this much more than the chosen one is reported

# The same objects stay in a clip if the mean count is at least STEADY times the count at this quantile.
QUANTILE, STEADY = 0.9, 0.6


class Cast(NamedTuple):
    """How many objects a clip has at once, whether they stay, and whether the user said so."""

    size: int
    stays: bool = True
    is_given: bool = True

    @classmethod
    def inferred(cls, frames_by_count: Counter[int]) -> Cast:
        counts, frames = np.array([*frames_by_count.items()] or [(0, 1)]).T
        usual = int(np.quantile(counts, QUANTILE, weights=frames, method="inverted_cdf"))
        return cls(usual, 0 < STEADY * usual <= np.average(counts, weights=frames), False)


class Choice(NamedTuple):
    """The id of a stretch, or None if it is left out, and the ids that it could almost as well have had."""

    number: int | None
    rivals: tuple[int, ...] = ()


class _Way(NamedTuple):
    cost: float
    tracks: dict[int, Track]
    used: int  # ids
    earlier: tuple[Choice, Any] | None = None  # the choices so far, latest first, as nested pairs that the ways share


def join(stretches: Iterable[Stretch], cast: Cast) -> list[Choice]:
    """A choice for each of the stretches, which are in the order of their numbers."""
    ways = [_Way(0.0, {}, 0)]
    for stretch in stretches:
        cost_of = functools.cache(functools.partial(_cost, cast, stretch))
        options = sorted(
            (way for each in ways for way in _options(each, stretch, cast, cost_of)), key=lambda way: way.cost
        )
        # Of the ways that end in the same tracks, only the cheapest can win.
        distinct: dict[frozenset[Track], _Way] = {}
        for way in options:
            distinct.setdefault(frozenset(way.tracks.values()), way)
        ways = list(itertools.islice(distinct.values(), BEAM))
    choices, link = [], ways[0].earlier
    while link:
        choice, link = link
        choices.append(choice)
    return choices[::-1]


def _options(way: _Way, stretch: Stretch, cast: Cast, cost_of: Callable[[Track], float | None]) -> Iterator[_Way]:
    lost = [number for number, track in way.tracks.items() if track.last.last.frame < stretch.first.frame]
    lost.sort(key=lambda number: -way.tracks[number].last.last.frame)
    forgotten = lost[cast.size + REMEMBERED :]
    tracks = {number: track for number, track in way.tracks.items() if number not in forgotten}
    costs = {number: cost for number in lost if number in tracks and (cost := cost_of(tracks[number])) is not None}
    for number, cost in costs.items():
        rivals = tuple(other for other in costs if other != number and costs[other] < cost + CLOSE_CALL)
        longer = tracks | {number: tracks[number].then(stretch)}
        yield _Way(way.cost + cost, longer, way.used, (Choice(number, rivals), way.earlier))
    if not (cast.is_given and way.used == cast.size):
        more = tracks | {way.used: Track(stretch, stretch)}
        is_surplus = cast.stays and way.used >= cast.size
        cost = NEW_TRACK if is_surplus else LEFT_OUT
        yield _Way(way.cost + cost, more, way.used + 1, (Choice(way.used), way.earlier))
    if cast.is_given or (cast.stays and len(way.tracks) - len(lost) >= cast.size):
        yield _Way(way.cost + LEFT_OUT + stretch.evidence, tracks, way.used, (Choice(None), way.earlier))


def _cost(cast: Cast, stretch: Stretch, track: Track) -> float | None:
    """None if the stretch cannot be of the track's object."""
    end, start = track.last.last, stretch.first
    is_possible = cast.is_given or (start.frame - end.frame - 1 <= PATIENCE and track.may_be(stretch))
    if not is_possible and cast.stays:
        # It cannot have vanished from the middle of the picture. So it is the same object unless it looks different.
        has_left = end.is_at_edge and start.is_at_edge and not track.is_near(stretch)
        is_unknown = min(len(track.anchor), len(stretch)) < STEPS and start.shot == end.shot
        is_possible = not has_left and (is_unknown or track.resembles(stretch, ALIKE))
    return min(track.cost(stretch), LEFT_OUT - 1) if is_possible else None
