"""Tracking with knowledge of a whole clip, in two passes.

The first pass finds and links the fits, and keeps them on disk. The second joins the stretches and gives the tracks.
"""

import pickle
import sqlite3
from collections import Counter, deque
from collections.abc import Generator, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ...geometry import distance
from ..fit import Fit
from ..model import Model
from ..scene import Scene
from .following import GREATEST_INTERVAL, Follower, Found, for_video
from .identities import RETURN_DISTANCE
from .joining import Cast, Choice, join
from .observing import Observer
from .stretches import Linker, Sighting, Stretch
from .tracked import Tracked

HELD_BYTES = 100_000_000  # of the latest frames, through which an arrival is followed back


class Clip:
    """Give `link` all that `followed` yields, and then read `tracks`. Those two can run on different threads.

    Args:
        database: an empty one, to keep the fits in.
        options: those of `Follower`.
    """

    def __init__(self, model: Model, database: sqlite3.Connection, steady: bool = True, **options: Any) -> None:
        self._fitter, self._database = for_video(model), database
        self._model, observer = self._fitter.model, Observer(self._fitter.model, steady)
        self._follower, self._linker = Follower(observer, is_offline=True, **options), Linker(observer.grid)
        self._going: list[Stretch] = []
        self._frames_by_count: Counter[int] = Counter()
        for table in "frames", "stretches":
            database.execute(f"CREATE TABLE {table} (number INTEGER PRIMARY KEY, content BLOB)")

    def followed(self, frames: Iterable[np.ndarray | None]) -> Generator[tuple[Scene, Found] | None]:
        """What each frame holds. A frame is RGB, which must not be changed afterwards, or None if it is damaged."""
        held: deque[tuple[Scene, Found]] = deque()
        for pixels in frames:
            if pixels is None:
                yield from (*reversed(held), None)
                held.clear()
                continue
            found = self._follower.update(scene := Scene(pixels))
            for fit in found.arrivals:
                self._follower.follow_back(fit, held)
            held.appendleft((scene, found))
            while len(held) > min(GREATEST_INTERVAL, HELD_BYTES // pixels.nbytes):
                yield held.pop()
        yield from reversed(held)

    def link(self, frames: Iterable[tuple[Scene, Found] | None]) -> None:
        """Link and store the fits."""
        for frame in frames:
            if frame is None:
                self._linker.skip()
                self._keep("frames", self._linker.frame, ({}, []))
                continue
            scene, (objects, guesses, _) = frame
            stretches = self._linker.link(scene, objects)
            self._end_stretches(stretches)
            self._frames_by_count[len(objects)] += 1
            pairs = zip(stretches, objects, strict=True)
            content = {stretch.number: _fields(each.steadied) for stretch, each in pairs}, [*map(_fields, guesses)]
            self._keep("frames", self._linker.frame, content)

    def tracks(self, animals: int | None = None, longest_gap: int = 0) -> Iterator[dict[int, Tracked]]:
        """The objects of each frame, by id.

        Args:
            animals: how many there are, if that is known. Each frame then has them all, ok or not, with every point.
            longest_gap: gaps of up to so many frames are filled.
        """
        self._end_stretches([])
        cast = Cast(animals) if animals else Cast.inferred(self._frames_by_count)
        choices = join(self._read("stretches"), cast)
        gaps = _Gaps(self._database, choices)
        spare = 1 + max((choice.number or 0 for choice in choices), default=0)  # the first id that no track has
        for frame, (objects, guesses) in enumerate(self._read("frames")):
            tracked, surplus = {}, []
            for stretch, fields in objects.items():
                if (number := choices[stretch].number) is None:
                    surplus.append(self._fit(fields))
                else:
                    tracked[number] = Tracked(self._fit(fields), stretch)
            for number, each in tracked.items():
                if each.stretch is not None and (start := gaps.enter(number, each.stretch)):
                    near = (n for n, other in tracked.items() if start.overlaps(*self._model.pose(other.fit.points)))
                    tracked[number] = each._replace(
                        encounter=tuple(sorted({*near, *choices[each.stretch].rivals} - {number}))
                    )
            for number, expected in gaps.within(frame, longest_gap):
                tracked[number] = Tracked(self._unseen(expected, ""), is_filled=True)
            if animals:
                self._complete(
                    tracked, {n: gaps.expected(n, frame) for n in range(animals)}, [*map(self._fit, guesses)]
                )
            else:
                reason = f"the video usually shows only {cast.size}, and this one is brief"
                tracked |= {spare + k: Tracked(replace(fit, ok=False, reason=reason)) for k, fit in enumerate(surplus)}
            yield {n: each._replace(fit=self._fitter.reported(each.fit)) for n, each in sorted(tracked.items())}

    def _complete(
        self, tracked: dict[int, Tracked], expected: dict[int, np.ndarray | None], guesses: list[Fit]
    ) -> None:
        """A missed object takes the best guess near where it is expected, or else the expected points themselves."""
        for number, points in expected.items():
            if number not in tracked:
                reach = np.inf if points is None else RETURN_DISTANCE * self._model.radius(points) / len(expected)
                near = (fit for fit in guesses if points is None or distance(fit.points, points) < reach)
                if guess := max(near, key=lambda fit: fit.score, default=None):
                    guesses.remove(guess)
                tracked[number] = Tracked(guess or self._unseen(points, "it was not found in this frame"))
            tracked[number] = tracked[number]._replace(fit=replace(tracked[number].fit, absent=()))

    def _unseen(self, points: np.ndarray | None, reason: str) -> Fit:
        points = np.full((len(self._model.scheme), 2), np.nan) if points is None else points
        return Fit(points, np.zeros(len(points)), 0.0, not reason, reason, self._model.scheme)

    def _fit(self, fields: dict[str, Any]) -> Fit:
        return Fit(**fields, scheme=self._model.scheme)

    def _end_stretches(self, going: list[Stretch]) -> None:
        for stretch in self._going:
            if stretch not in going:
                self._keep("stretches", stretch.number, stretch)
        self._going = going

    def _keep(self, table: str, number: int, content: object) -> None:
        self._database.execute(f"INSERT INTO {table} VALUES (?, ?)", (number, pickle.dumps(content)))

    def _read(self, table: str) -> Iterator[Any]:
        return (pickle.loads(row) for (row,) in self._database.execute(f"SELECT content FROM {table} ORDER BY number"))


class _Gaps:
    """For each track, the sightings before and after the gap that it is in, or that comes next."""

    def __init__(self, database: sqlite3.Connection, choices: list[Choice]) -> None:
        self._database = database
        self._coming: dict[int, deque[int]] = {}
        for stretch, (number, _) in enumerate(choices):
            if number is not None:
                self._coming.setdefault(number, deque()).append(stretch)
        self._ends: dict[int, tuple[Sighting | None, Sighting | None]] = {}

    def enter(self, number: int, stretch: int) -> Sighting | None:
        """Note which stretch a track is in. If the track resumes here after a break, give the first sighting."""
        coming = self._coming[number]
        if not coming or coming[0] != stretch:
            return None
        own = self._stretch(coming.popleft())
        before, _ = self._ends.get(number, (None, None))
        self._ends[number] = own.last, self._stretch(coming[0]).first if coming else None
        return before and own.first

    def within(self, frame: int, longest: int) -> Iterator[tuple[int, np.ndarray]]:
        """The tracks that are in a gap of up to `longest` frames, with their expected points."""
        for number, (before, after) in self._ends.items() if longest else ():
            if not (before and after and before.shot == after.shot):
                continue
            if before.frame < frame < after.frame <= before.frame + longest + 1:
                yield number, _between(before, after, frame)

    def expected(self, number: int, frame: int) -> np.ndarray | None:
        """None for an object that is never found."""
        if number not in self._coming:
            return None
        if number not in self._ends:
            self._ends[number] = None, self._stretch(self._coming[number][0]).first
        ends = [end for end in self._ends[number] if end]
        return _between(ends[0], ends[1], frame) if ends[1:] else ends[0].points

    def _stretch(self, number: int) -> Stretch:
        [(row,)] = self._database.execute("SELECT content FROM stretches WHERE number = ?", [number])
        return pickle.loads(row)


def _between(before: Sighting, after: Sighting, frame: int) -> np.ndarray:
    return before.points + (after.points - before.points) * (frame - before.frame) / (after.frame - before.frame)


def _fields(fit: Fit) -> dict[str, Any]:
    return {name: value for name, value in vars(fit).items() if name != "scheme"}
