"""Finding objects by the votes of their landmarks: a generalised Hough transform on the tokens of the whole image.

Each token on a landmark also says where its object's centre is, and how large the object is. The numbers here are
part of the file format.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from .._core.checks import expect, expect_within
from .._core.storage import storable
from .._core.threads import one_blas_thread
from ..geometry import to_complex, to_points
from ..geometry.shape_model import ShapeModel
from ..learners.voting.shape_prior import placed
from ..learners.voting.stage import tempered
from ..learners.voting.votes import KERNEL, Votes, check_keys, falloff
from ..model.fit import Fit
from ..model.protocols import FitStarts, Search, Start
from ..model.scene import Scene
from .backbone import PATCH, Backbone
from .head import Head
from .windows import MOST_TOKENS, Window, tiles

FINEST_ZOOM = 8
SMALLEST = 1.0  # in tokens: the least radius at which an object is seen well
GATHERING = 0.6  # in radii: votes for centres this near are for one object
CLAIMED = 1.2  # and those this near go to no other
BLEND_REACH = 1.0  # in radii: a start further from its fit was simply wrong
# An object's weight is about 1 if it is seen clearly.
FAINT = 0.1  # the least that is worth a fit
PLAIN = 0.2  # the least that makes a closer search needless
CROWDED = 1.3  # more than one object has


class Proposal(NamedTuple):
    weight: float
    start: np.ndarray


@storable("token finder")
@dataclass(frozen=True, eq=False)
class TokenDetector:
    """Finds a model's object anywhere in an image.

    Attributes:
        head: its vectors lead to the `keys`, then to the centre in radii, and the last has the log of the radius as x.
        keys: the indices of the points that vote.
        conformity: how far a start goes from its votes towards where the shape model puts it.
        blend_weights: how far each point of a fit goes back to its start. This helps a featureless point.
        tokens: about how many a window has.
        zoom: how many windows along the image the training objects need.
        rotation: how many degrees either way it has learned.
    """

    backbone: Backbone
    head: Head
    keys: np.ndarray
    shape_model: ShapeModel
    conformity: np.ndarray
    blend_weights: np.ndarray = field(metadata={"stored_as": "say"})
    tokens: int
    zoom: int
    rotation: float

    def __post_init__(self) -> None:
        check_keys(self.keys, len(self.shape_model.mean))
        self.head.check(self.backbone.width, len(self.keys), len(self.keys) + 2)
        expect("the points' conformity", self.conformity, np.float64, len(self.shape_model.mean))
        expect("the detector's blend weights", self.blend_weights, np.float64, len(self.shape_model.mean))
        expect_within("a window's tokens", self.tokens, 16, MOST_TOKENS, int)
        expect_within("the detector's zoom", self.zoom, 1, FINEST_ZOOM, int)
        expect_within("the detector's rotation", self.rotation, 0, 180)

    @one_blas_thread
    def predict(self, scenes: Sequence[Scene], fit: FitStarts, search: Search) -> list[list[Fit]]:
        found = []
        for scene in scenes:
            best, *others = self._search(scene, search.smallest)
            starts = [
                best.start,
                *(start for weight, start in others[: 1 if search.any_one else None] if weight >= FAINT),
            ]
            fits = zip(starts, fit([Start(scene, start) for start in starts]), strict=True)
            found.append([replace(each, points=self.blend(start, each.points)) for start, each in fits])
        return found

    def blend(self, start: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The points of a fit, blended with those of its start."""
        return points + to_points(self.blend_weights * tempered(to_complex(points), to_complex(start), BLEND_REACH))

    def _search(self, scene: Scene, smallest: float | None) -> list[Proposal]:
        """At least one proposal, strongest first. If all are weak, it scans again at twice the zoom."""
        step = abs(tiles(scene.size, self.tokens, 1)[0].step)
        wanted = self.zoom if smallest is None else min(SMALLEST * step / smallest, FINEST_ZOOM)
        proposals, zoom = self._scan(scene, 1), 1
        while step / zoom > PATCH / 2:  # enlarging the pixels any more would show nothing new
            unsure = smallest is None and zoom == self.zoom and max(each.weight for each in proposals) < PLAIN
            if zoom >= wanted and not unsure:
                break
            zoom *= 2
            proposals += self._scan(scene, zoom)
        return sorted(proposals, key=lambda proposal: -proposal.weight)

    def _scan(self, scene: Scene, zoom: int) -> list[Proposal]:
        windows = tiles(scene.size, self.tokens, zoom)
        heats, places, centres, radii = map(np.concatenate, zip(*(self._read(scene, w) for w in windows), strict=True))
        step = abs(windows[0].step)
        voters = np.argsort(-heats.sum(1))[: len(heats) // 3 + 1]  # the rest have almost no weight
        heats, places, centres, radii = heats[voters], places[voters], centres[voters], radii[voters]
        radii = np.maximum(radii, SMALLEST * step)
        proposals: list[Proposal] = []
        while not proposals or proposals[-1].weight >= FAINT:
            centre, radius, weight = _strongest(centres, radii, heats.mean(1))
            votes = Votes(places, heats * falloff(centres - centre, GATHERING * radius)[:, None], step)
            if weight > CROWDED:  # objects side by side: this one takes only the votes for its own points
                votes = votes.favouring(self._expected(votes, centre), GATHERING * radius)
                heats = heats * (abs(places - votes.peaks()) > max(KERNEL * step, GATHERING * radius / 2))
            else:
                heats = heats * (abs(centres - centre) > CLAIMED * radius)[:, None]
            proposals.append(Proposal(weight, placed(votes, self.keys, self.shape_model, self.conformity)))
        return proposals

    def _expected(self, votes: Votes, centre: complex) -> np.ndarray:
        """The mean shape's keys around a centre, posed by one sure point, so that they are all of one object."""
        mean, peaks = to_complex(self.shape_model.mean)[self.keys], votes.peaks()
        surest = (votes.support(peaks, KERNEL * votes.step) * abs(mean)).argmax()
        return centre + (peaks[surest] - centre) * mean / (mean[surest] or 1)

    def _read(self, scene: Scene, window: Window) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Each token's heats, and its votes for the landmarks, the centre and the radius."""
        tokens = scene.features((window, self.backbone.session), lambda: self.backbone.describe(window.cut(scene)))
        heats, vectors = self.head.apply(tokens)
        radii = np.exp(vectors[:, -1].real.clip(-3, 4))
        places = window.to_image(window.places[:, None] + vectors[:, :-2])
        return heats, places, window.to_image(window.places + radii * vectors[:, -2]), radii * abs(window.step)


def _strongest(centres: np.ndarray, radii: np.ndarray, weights: np.ndarray) -> tuple[complex, float, float]:
    """The centre, radius and weight of the heaviest cluster of votes."""
    seeds = np.argsort(-weights)[:64]
    near = weights * (abs(centres - centres[seeds, None]) < GATHERING * radii[seeds, None])
    best = near[near.sum(1).argmax()] + 1e-30
    centre, radius = best @ centres / best.sum(), best @ radii / best.sum()
    return centre, radius, float(weights @ (abs(centres - centre) < CLAIMED * radius))
