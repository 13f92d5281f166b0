"""Linking fits from frame to frame into stretches (tracklets). A stretch ends at any doubt about who is who."""

import itertools
import math
import statistics
from collections import deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ...geometry import distance, posed
from ..scene import Scene
from .appearance import Cuts, Grid, difference, look_at
from .following import AWAITED
from .observing import Observation

# Distances are in radii of the shape.
REACH = 1.0  # from where an object is expected, in one frame
MIXED_REACH = 0.2  # the same for a fit that may cover two objects, as a longer step may be from one to the other
OVERLAP = 1.5  # of each of two objects: nearer than their sum, one may hide part of the other
CLEARLY = 2.0  # how many times nearer to a fit one stretch must be than another that gets no fit
STEPS = 9  # a velocity is the median of so many. A shorter stretch says little about its object

# Looks are of one object if they differ by less than a floor and some times its usual change from frame to frame.
# Two people's faces differ by 0.2 to 0.7, and one face by less than 0.15 when it talks, blurs or is half shaded.
ALIKE, TIMES_USUAL = 0.14, 2.0
BLUR = 0.4  # the change that comes with a move of one radius
FORGETTING = 0.02  # a frame, of the greatest change
GALLERY, SPACING = 12, 8  # how many earlier looks are kept, and the frames between them
CLEAR_SCORE = 0.9  # below it, an object may be partly covered by something that is not tracked


class Sighting(NamedTuple):
    """One object in one frame.

    Attributes:
        shot: how many cuts came before.
        size, centre: its `Model.pose`.
        is_clear: whether nothing seems to cover it.
        is_at_edge: whether it could just have come into the picture, or be about to leave.
        velocity: in pixels a frame, once it is part of a stretch.
        is_mixed: whether a lost object may lie under it.
    """

    frame: int
    shot: int
    points: np.ndarray
    score: float
    size: complex
    centre: complex
    look: np.ndarray
    is_clear: bool
    is_at_edge: bool
    velocity: complex = 0j
    is_mixed: bool = False

    def apart(self, other: Sighting, velocity: complex = 0j) -> float:
        """The distance between two poses, in radii, after this one has moved on at a velocity."""
        shift = other.centre - self.centre - velocity * (other.frame - self.frame)
        return math.hypot(abs(self.size - other.size), abs(shift)) / abs(self.size)

    def overlaps(self, size: complex, centre: complex) -> bool:
        return abs(self.centre - centre) < OVERLAP * (abs(self.size) + abs(size))

    def neighbours(self, poses: Iterable[tuple[complex, complex]]) -> int:
        return sum(self.overlaps(*pose) for pose in poses)


class Stretch:
    """One object in consecutive frames. Only its ends and a few of its looks are kept.

    Attributes:
        number: stretches are numbered in the order in which they begin.
        last_clear: the last sighting that was in the clear, if any was.
        clear_frames: how many were.
        usual_change: of its look from one frame to the next. NaN until there is a second frame.
        evidence: the sum of the negative log chances that its fits are on nothing.
    """

    def __init__(self, number: int, sighting: Sighting) -> None:
        self.number, self.first, self.last, self.last_clear = number, sighting, sighting, sighting
        self.usual_change, self.evidence = math.nan, _evidence(sighting)
        self.clear_frames = int(sighting.is_clear)
        self._gallery = deque([sighting], GALLERY)
        self._steps: deque[complex] = deque(maxlen=STEPS)

    def __len__(self) -> int:
        return self.last.frame - self.first.frame + 1

    def extend(self, sighting: Sighting, change: float) -> None:
        self._steps.append(sighting.centre - self.last.centre)
        steps = [0j, *self._steps] if len(self._steps) < 3 else self._steps  # one jump is no velocity
        velocity = complex(statistics.median(z.real for z in steps), statistics.median(z.imag for z in steps))
        if len(self) <= STEPS:
            self.first = self.first._replace(velocity=velocity)
        if math.isnan(self.usual_change) or (sighting.is_clear and self.last.is_clear):
            self.usual_change = max(change, self.usual_change * (1 - FORGETTING))
        self.last = sighting._replace(velocity=velocity)
        self.clear_frames += sighting.is_clear
        self.evidence += _evidence(sighting)
        if sighting.is_clear or not self.last_clear.is_clear:
            self.last_clear = self.last
            if sighting.frame >= self._gallery[-1].frame + SPACING:
                self._gallery.append(sighting)

    def unlikeness(self, other: Stretch) -> float:
        """The least difference between a look of this and one of another."""
        return min(itertools.starmap(difference, itertools.product(self._looks(), other._looks())))

    def _looks(self) -> Iterable[np.ndarray]:
        return {each.frame: each.look for each in (self.first, *self._gallery, self.last_clear)}.values()


class Linker:
    """Gives each fit of each frame its stretch."""

    def __init__(self, grid: Grid) -> None:
        self._grid, self._cuts = grid, Cuts()
        self._going: list[Stretch] = []
        self._hidden: list[Sighting] = []
        self._numbers = itertools.count()
        self.frame, self._shot = -1, 0

    def skip(self) -> None:
        """Let a frame pass unseen."""
        self.frame += 1
        self._going = []

    def link(self, scene: Scene, objects: Sequence[Observation]) -> list[Stretch]:
        """For the next frame."""
        self.frame += 1
        pixels = scene.pixels
        if self._cuts.is_before(pixels):
            self._shot += 1
            self._going = []
        sightings = self._allowing_for_hidden(self._sightings(pixels, objects))
        matches, stretches = self._matches(sightings), []
        for index, sighting in enumerate(sightings):
            if (stretch := matches.get(index)) is None or not self._goes_on(stretch, sighting, pixels):
                stretch = Stretch(next(self._numbers), sighting)
            stretches.append(stretch)
        self._note_hidden(stretches)
        self._going = stretches
        return stretches

    def _note_hidden(self, stretches: list[Stretch]) -> None:
        ended = (stretch.last for stretch in self._going if stretch not in stretches)
        self._hidden = [end for end in (*self._hidden, *ended) if self.frame - end.frame <= AWAITED]
        for stretch in stretches:
            if self._hidden and len(stretch) == 1:  # the nearest has most likely come back
                self._hidden.sort(key=lambda end: end.apart(stretch.first, end.velocity))
                del self._hidden[0]

    def _allowing_for_hidden(self, sightings: list[Sighting]) -> list[Sighting]:
        """Where fewer objects are seen than are expected, one may lie under another, and the fit is then on both."""
        ends = [*self._hidden, *(stretch.last for stretch in self._going)]
        if len(ends) < 2:
            return sightings
        expected = [(end.size, end.centre + end.velocity * (self.frame - end.frame)) for end in ends]
        seen = [(each.size, each.centre) for each in sightings]
        return [
            each._replace(is_clear=False, is_mixed=True) if each.neighbours(expected) > each.neighbours(seen) else each
            for each in sightings
        ]

    def _goes_on(self, stretch: Stretch, seen: Sighting, pixels: np.ndarray) -> bool:
        """Extend the stretch, unless another object has plainly taken its place."""
        last = stretch.last
        change = difference(seen.look, last.look)
        limit = ALIKE + TIMES_USUAL * stretch.usual_change + BLUR * last.apart(seen)
        if seen.is_clear and last.is_clear and change > limit:
            # Something that covers half of it may have thrown the fit, and left the other half where it was.
            look = look_at(pixels, self._grid, last.size, last.centre + last.velocity)
            if difference(look, last.look) > limit:
                return False
        stretch.extend(seen, change)
        return True

    def _sightings(self, pixels: np.ndarray, objects: Sequence[Observation]) -> list[Sighting]:
        (height, width, _), sightings = pixels.shape, []
        for fit, _, a, b, look in objects:
            is_crowded = sum(abs(b - other.centre) < OVERLAP * (abs(a) + abs(other.size)) for other in objects) > 1
            is_at_edge = min(b.real, b.imag, width - b.real, height - b.imag) < OVERLAP * abs(a)
            is_clear = fit.score >= CLEAR_SCORE and not is_crowded
            sightings.append(Sighting(self.frame, self._shot, fit.points, fit.score, a, b, look, is_clear, is_at_edge))
        return sightings

    def _matches(self, sightings: list[Sighting]) -> dict[int, Stretch]:
        """The nearest pairs first. If two stretches run into one fit, and either could own it, both end."""
        pairs = sorted(
            (_off_course(stretch.last, sighting), index, which)
            for index, sighting in enumerate(sightings)
            for which, stretch in enumerate(self._going)
            if stretch.last.overlaps(sighting.size, sighting.centre - stretch.last.velocity)
        )
        owners: dict[int, tuple[int, float]] = {}
        left = set(range(len(self._going)))
        for off, index, which in pairs:
            is_mixed = sightings[index].is_mixed or self._going[which].last.is_mixed
            if off < (MIXED_REACH if is_mixed else REACH) and index not in owners and which in left:
                owners[index] = which, off
                left.remove(which)
        for off, index, which in pairs:
            if which in left and index in owners and off < CLEARLY * owners[index][1]:
                del owners[index]
        return {index: self._going[which] for index, (which, _) in owners.items()}


def _off_course(last: Sighting, sighting: Sighting) -> float:
    return distance(posed(last.points, 1.0, last.velocity), sighting.points) / abs(last.size)


def _evidence(sighting: Sighting) -> float:
    return -math.log(1.01 - sighting.score)
