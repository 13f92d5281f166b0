"""Which object is which: fits are matched to tracks by motion and appearance, as in tracking by detection.

Motion is constant velocity, with heavy tails so that appearance can overrule it. Where objects overlap, fits and looks
are mixtures of both. So a track also remembers when it was last in the clear, and a mix-up is mended as they part.
"""

import itertools
import math
import statistics
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..fit import Fit
from ..model import Model
from .appearance import Appearance, Cuts, difference

# Distances are in radii of the shape.
OVERLAP = 1.5  # of each of two objects: nearer than their sum, one may hide part of the other
RETURN_DISTANCE = 4.0  # a lost object may turn up this far from where it was last seen, or is expected
FIT_ERROR, DRIFT, VELOCITY_ERROR = 0.15, 0.03, 0.12  # of an expected place: always; a frame; of the way travelled
TRUST_AFTER_ECLIPSE = 0.7  # of 2: in where a track was last, once an overlap has hidden an object wholly
STEPS = 9  # the velocity is the median of so many

# Looks are of one object if they differ by less than a floor and some times its usual change from frame to frame.
# Two people's faces differ by 0.2 to 0.7, and one face by less than 0.15 when it talks, blurs or is half shaded.
ALIKE, IDENTICAL, TIMES_USUAL = 0.14, 0.03, 2.0
FORGETTING = 0.02  # a frame, of the greatest change
GALLERY = 12  # earlier looks that are kept
NOVEL, SPACING = 0.04, 8  # how far each is at least from the one before, in look and in frames
LOOK_WEIGHT, LOOK_NOISE = 6.0, 0.03  # of appearance against motion
CLEAR_SCORE = 0.9  # below it, an object may be partly covered by something that is not tracked


@dataclass
class _Sighting:
    pose: tuple[complex, complex]
    look: np.ndarray
    score: float
    is_crowded: bool = False


class _Motion(NamedTuple):
    frame: int
    pose: tuple[complex, complex]
    velocity: complex = 0j

    def expected(self, frame: int) -> tuple[complex, complex]:
        return self.pose[0], self.pose[1] + self.velocity * (frame - self.frame)

    def cost(self, frame: int, pose: tuple[complex, complex]) -> float:
        """Minus the log density of a Student's t about the expected pose."""
        spread = FIT_ERROR + (DRIFT + VELOCITY_ERROR * abs(self.velocity / self.pose[0])) * (frame - self.frame)
        return 3 * math.log1p((_apart(self.expected(frame), pose) / spread) ** 2 / 4) + 2 * math.log(spread)


class _Track:
    def __init__(self, frame: int, sighting: _Sighting) -> None:
        self.last = sighting
        self.motion = self.clear_motion = _Motion(frame, sighting.pose)
        self.gallery = deque([sighting.look], GALLERY)
        self.usual_change = math.nan
        self._last_kept = frame
        self._steps: deque[complex] = deque(maxlen=STEPS)

    def extend(self, frame: int, sighting: _Sighting) -> None:
        self._steps.append((sighting.pose[1] - self.last.pose[1]) / (frame - self.motion.frame))
        steps = [0j, *self._steps] if len(self._steps) < 3 else self._steps  # one jump is no velocity
        velocity = complex(statistics.median(z.real for z in steps), statistics.median(z.imag for z in steps))
        self.motion = _Motion(frame, sighting.pose, velocity)
        if not sighting.is_crowded:
            self.clear_motion = self.motion
        if math.isnan(self.usual_change) or not (sighting.is_crowded or self.last.is_crowded):
            change = difference(sighting.look, self.last.look)
            self.usual_change = max(change, self.usual_change * (1 - FORGETTING))
        is_due = frame >= self._last_kept + SPACING and not sighting.is_crowded
        if is_due and difference(sighting.look, self.gallery[-1]) > NOVEL:
            self.gallery.append(sighting.look)
            self._last_kept = frame
        self.last = sighting

    def resembles(self, look: np.ndarray, floor: float) -> bool:
        limit = floor + TIMES_USUAL * (0 if math.isnan(self.usual_change) else self.usual_change)
        return any(difference(look, own) < limit for own in (self.last.look, *self.gallery))

    def cost(self, frame: int, sighting: _Sighting, last_eclipse: int) -> float:
        trust = TRUST_AFTER_ECLIPSE if self.clear_motion.frame < last_eclipse else 1
        unlikeness = min(difference(sighting.look, look) for look in self.gallery)
        motion = trust * self.motion.cost(frame, sighting.pose)
        motion += (2 - trust) * self.clear_motion.cost(frame, sighting.pose)
        return motion + LOOK_WEIGHT * math.log(LOOK_NOISE + unlikeness)


class Identities:
    """The ids of a model's objects, frame after frame. A lost object keeps its id for `patience` frames."""

    def __init__(self, model: Model, patience: int) -> None:
        self._model, self._patience = model, patience
        self._appearance, self._cuts = Appearance(model), Cuts()
        self._tracks: dict[int, _Track] = {}
        self._unused = itertools.count()
        self._frame = self._last_cut = self._last_eclipse = 0

    def __len__(self) -> int:
        """How many objects are in view or awaited."""
        return len(self._tracks)

    def velocity(self, number: int) -> complex:
        """Of an object that was in the last frame, in pixels a frame."""
        return self._tracks[number].motion.velocity

    def skip(self) -> None:
        """Let a frame pass unseen."""
        self._frame += 1

    def assign(self, pixels: np.ndarray, fits: Sequence[Fit]) -> list[int]:
        """The id of each fit in the next frame, which is uint8 grey or RGB."""
        self._frame += 1
        if self._cuts.is_before(pixels):
            self._last_cut = self._frame
        self._tracks = {n: track for n, track in self._tracks.items() if self._absence(track) <= self._patience}
        if any(track.last.is_crowded and self._absence(track) for track in self._tracks.values()):
            self._last_eclipse = self._frame
        sightings = self._sightings(pixels, fits)
        numbers = self._matches(sightings, pixels)
        for index, sighting in enumerate(sightings):
            if index in numbers:
                self._tracks[numbers[index]].extend(self._frame, sighting)
            else:
                numbers[index] = next(self._unused)
                self._tracks[numbers[index]] = _Track(self._frame, sighting)
        return [numbers[index] for index in range(len(fits))]

    def _absence(self, track: _Track) -> int:
        """How many frames before this one have lacked the object."""
        return self._frame - 1 - track.motion.frame

    def _sightings(self, pixels: np.ndarray, fits: Sequence[Fit]) -> list[_Sighting]:
        poses = [self._model.pose(fit.points) for fit in fits]
        present = (track for track in self._tracks.values() if track.last.is_crowded or not self._absence(track))
        expected = [track.motion.expected(self._frame) for track in present]
        sightings = []
        for fit, pose in zip(fits, poses, strict=True):
            is_crowded = any(sum(_overlap(pose, other) for other in others) > 1 for others in (poses, expected))
            sightings.append(_Sighting(pose, self._appearance.look(pixels, pose), fit.score, is_crowded))
        return sightings

    def _matches(self, sightings: list[_Sighting], pixels: np.ndarray) -> dict[int, int]:
        """The ids that some of the sightings take, by their indices: the likeliest pairs first."""
        pairs = [
            (i, n)
            for i, seen in enumerate(sightings)
            for n in self._tracks
            if self._may_be(self._tracks[n], seen, pixels)
        ]
        if len(pairs) > 1:
            pairs.sort(key=lambda pair: self._tracks[pair[1]].cost(self._frame, sightings[pair[0]], self._last_eclipse))
        numbers: dict[int, int] = {}
        for index, number in pairs:
            if index not in numbers and number not in numbers.values():
                numbers[index] = number
        return numbers

    def _may_be(self, track: _Track, sighting: _Sighting, pixels: np.ndarray) -> bool:
        expected, was_here = track.motion.expected(self._frame), not self._absence(track)
        places = expected, track.last.pose, track.clear_motion.expected(self._frame)
        if all(_apart(place, sighting.pose) > RETURN_DISTANCE for place in places):
            return was_here and track.resembles(sighting.look, IDENTICAL)  # the camera was knocked
        if track.motion.frame < self._last_cut:
            return track.resembles(sighting.look, IDENTICAL)
        if track.resembles(sighting.look, ALIKE):
            return True
        if not _overlap(expected, sighting.pose):
            return False
        # Looks prove nothing of an object that is partly hidden, or that has not yet shown how much it changes.
        is_hidden = sighting.is_crowded or min(sighting.score, track.last.score) < CLEAR_SCORE
        if (is_hidden or math.isnan(track.usual_change)) and (was_here or track.last.is_crowded):
            return True
        # Something that covers half of it may have thrown the fit, and left the other half where it was.
        return track.resembles(self._appearance.look(pixels, expected), ALIKE)


def _apart(pose: tuple[complex, complex], other: tuple[complex, complex]) -> float:
    """The root mean square distance between the mean shape's points at two poses, in radii of the first."""
    return math.hypot(abs(pose[0] - other[0]), abs(pose[1] - other[1])) / abs(pose[0])


def _overlap(pose: tuple[complex, complex], other: tuple[complex, complex]) -> bool:
    return abs(pose[1] - other[1]) < OVERLAP * (abs(pose[0]) + abs(other[0]))
