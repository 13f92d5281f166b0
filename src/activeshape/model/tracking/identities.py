"""Which object is which: stretches are joined into tracks by their motion and their appearance.

Costs are negative log likelihoods. Motion is at constant velocity, with heavy tails so that appearance can overrule it.
"""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from .stretches import ALIKE, STEPS, TIMES_USUAL, Sighting, Stretch

PATIENCE = 90  # frames for which a lost object keeps its id

# Distances are in radii of the shape.
RETURN_DISTANCE = 4.0  # a lost object may turn up this far from where it was last seen, or is expected
FIT_ERROR, DRIFT, VELOCITY_ERROR = 0.15, 0.03, 0.12  # of an expected place: always; a frame; of the way travelled

IDENTICAL = 0.03  # in place of ALIKE, where motion says nothing
LOOK_WEIGHT = 6.0  # of appearance against motion


class Track(NamedTuple):
    """The end of a chain of stretches. Where objects touch, stretches are short and mixed, so `anchor` is its last
    long one.
    """

    last: Stretch
    anchor: Stretch

    def then(self, stretch: Stretch) -> Track:
        return Track(stretch, stretch if stretch.clear_frames >= min(STEPS, self.anchor.clear_frames) else self.anchor)

    def cost(self, stretch: Stretch) -> float:
        """Of its going on with a later stretch."""
        motion = _motion_cost(self.last.last, stretch.first) + _motion_cost(self.anchor.last_clear, stretch.first)
        return motion + LOOK_WEIGHT * math.log1p(self.anchor.unlikeness(stretch) / IDENTICAL)

    def is_near(self, stretch: Stretch) -> bool:
        ends = self.last.last, self.anchor.last_clear
        return any(
            end.apart(stretch.first, velocity) < RETURN_DISTANCE for end in ends for velocity in (0, end.velocity)
        )

    def may_be(self, stretch: Stretch) -> bool:
        """Whether a later stretch can be of the same object, if objects may come and go."""
        end, start = self.last.last, stretch.first
        if not self.is_near(stretch):
            return start.frame == end.frame + 1 and self.resembles(stretch, IDENTICAL)  # the camera was knocked
        if start.shot != end.shot:
            return self.resembles(stretch, IDENTICAL)
        # Looks prove nothing of an object that is partly hidden, or that has not yet shown how much it changes.
        is_unknown = not (start.is_clear and end.is_clear) or math.isnan(self.anchor.usual_change)
        return is_unknown or self.resembles(stretch, ALIKE)

    def resembles(self, stretch: Stretch, floor: float) -> bool:
        limit = floor + TIMES_USUAL * max(0, self.anchor.usual_change)
        return any(own.unlikeness(stretch) < limit for own in {self.last, self.anchor})


class Identities:
    """Gives ids as the frames come, with no knowledge of later ones. `joining` does better with a whole clip."""

    def __init__(self, patience: int = PATIENCE) -> None:
        self._patience = patience
        self._tracks: dict[int, Track] = {}
        self._unused = itertools.count()

    def assign(self, stretches: Sequence[Stretch]) -> list[int]:
        """The id of each stretch in the next frame. New ones go on with the lost tracks, the likeliest pairs first."""
        if new := [stretch for stretch in stretches if len(stretch) == 1]:
            oldest = new[0].first.frame - 1 - self._patience
            self._tracks = {
                number: track.then(track.last)  # which may have grown long by now
                for number, track in self._tracks.items()
                if track.last.last.frame >= oldest
            }
            lost = {number: track for number, track in self._tracks.items() if track.last not in stretches}
            pairs = [(number, stretch) for number, track in lost.items() for stretch in new if track.may_be(stretch)]
            for number, stretch in sorted(pairs, key=lambda pair: lost[pair[0]].cost(pair[1])):
                if number in lost and stretch in new:
                    self._tracks[number] = Track(stretch, lost.pop(number).anchor)
                    new.remove(stretch)
            self._tracks |= {next(self._unused): Track(stretch, stretch) for stretch in new}
        numbers = {track.last: number for number, track in self._tracks.items()}
        return [numbers[stretch] for stretch in stretches]


def _motion_cost(end: Sighting, start: Sighting) -> float:
    """By Student's t: forwards from the end of one stretch and, if its velocity is known, back from the next."""
    costs = []
    for velocity in (end.velocity, start.velocity) if start.velocity else (end.velocity,):
        spread = FIT_ERROR + (DRIFT + VELOCITY_ERROR * abs(velocity / end.size)) * (start.frame - end.frame)
        costs.append(3 * math.log1p((end.apart(start, velocity) / spread) ** 2 / 4) + 2 * math.log(spread / FIT_ERROR))
    return sum(costs) / len(costs)
