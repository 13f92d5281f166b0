"""Following objects through the frames of a video."""

import itertools
import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..checks import expect_within
from ..files import PathName
from ..fit import Fit
from ..geometry import pose_of_mean, to_complex, to_points
from ..images import ImageSource, as_grey
from ..images.pixels import luminance
from ..model import Detector, Model, load_model
from .steadying import Steadier

# Distances are in radii of the shape.
FAR = 0.15  # a refinement that moves further started too far off to be precise
SAME = 0.5  # two fits nearer than this are of one object
REACH = 4.0  # a lost object may turn up this far from where it was last seen

DROP = 0.1  # a fall in score from one frame to the next that casts doubt on a fit
ALIKE = 0.9  # the correlation of an object's looks in two successive frames

# Frames between searches, whose cost goes with the frame's area. The least is used while an object is missed.
LEAST_INTERVAL, GREATEST_INTERVAL = 5, 30
PIXELS_SEARCHED_A_FRAME = 30_000


@dataclass
class _Track:
    fit: Fit
    steadier: Steadier
    last_seen: int


class _GreyFrame:
    """An 8-bit colour frame is made grey only where it is looked at: all of it would cost as much as a fit."""

    def __init__(self, frame: ImageSource) -> None:
        self._colour = None
        if isinstance(frame, np.ndarray) and frame.dtype == np.uint8 and frame.shape[2:] == (3,) and len(frame) > 4:
            self._colour, self.pixels = frame, np.zeros(frame.shape[:2], np.uint8)
        else:
            self.pixels = as_grey(frame)

    def around(self, points: np.ndarray) -> np.ndarray:
        if self._colour is not None:
            left, top, width, height = cv2.boundingRect(points.astype(np.float32))
            margin = max(width, height) // 3 + 16
            rows, columns = (
                slice(max(at - margin, 0), max(at + size + margin, 0)) for at, size in ((top, height), (left, width))
            )
            if (part := self._colour[rows, columns]).size:
                luminance(part, out=self.pixels[rows, columns])
        return self.pixels

    def whole(self) -> np.ndarray:
        if self._colour is not None:
            self.pixels, self._colour = as_grey(self._colour), None
        return self.pixels


class Tracker:
    """Locates objects in one frame after another, starting each from where it was. Use one tracker for each video.

    Args:
        model: a model, its file, or "face".
        max_objects: follow at most this many: the largest at first, and then those for as long as they stay.
        search_every: how many frames may pass between searches for new arrivals. By default 5 to 30, the more the
            larger the frame. A loss starts a search at once.
        patience: for how many frames a lost object keeps its id.
        steady: whether to take the jitter out of the points.
        detector: a function from a grey image to boxes, to use in place of the model's own finder.
    """

    def __init__(
        self,
        model: Model | PathName = "face",
        max_objects: int | None = None,
        *,
        search_every: int | None = None,
        patience: int = 90,
        steady: bool = True,
        detector: Detector | None = None,
    ) -> None:
        if max_objects is not None:
            expect_within("max_objects", max_objects, 1, math.inf, int)
        if search_every is not None:
            expect_within("search_every", search_every, 1, math.inf, int)
        expect_within("patience", patience, 0, math.inf, int)
        self.model = load_model(model)
        self._max_objects, self._search_every, self._patience = max_objects, search_every, patience
        self._steady, self._detector = steady, detector
        shapes = self.model.shape_model
        count = shapes.mode_count(0.98)
        self._mean, self._modes = to_complex(shapes.mean), to_complex(shapes.modes[:count])
        self._limits = 3 * shapes.deviations[:count]
        self._tracks: dict[int, _Track] = {}
        self._ids, self._frame, self._last_search = itertools.count(), 0, 0

    def update(self, frame: ImageSource) -> dict[int, Fit]:
        """The objects in the next frame, by id. Ids count up from 0, and every fit is `ok`."""
        grey = _GreyFrame(frame)
        self._frame += 1
        self._tracks = {n: track for n, track in self._tracks.items() if self._absence(track) <= self._patience}
        fits: dict[int, Fit] = {}
        doubtful = False
        for number, track in self._tracks.items():
            if not self._absence(track):
                fit = self._follow(grey, track.fit)
                if fit.ok and self._same_as(fit, fits) is None:
                    fits[number] = fit
                doubtful |= number not in fits or fit.score < track.fit.score - DROP
        if doubtful or self._search_is_due(len(fits), grey.pixels.size):
            self._search(grey.whole(), fits)
        return {number: self._record(number, fits[number], grey.pixels) for number in sorted(fits)}

    def _absence(self, track: _Track) -> int:
        """How many frames before this one have lacked the object."""
        return self._frame - 1 - track.last_seen

    def _follow(self, grey: _GreyFrame, last: Fit) -> Fit:
        start = self._plausible(last)
        fit = self.model.refine(grey.around(start), start[: len(last.points)])
        if fit.ok and fit.score >= last.score - DROP and self._distance(fit, last) < FAR:
            return fit
        again = self.model.fit(grey.whole(), start=fit.points if fit.ok else last.points)
        return again if again.score >= fit.score - DROP else fit

    def _plausible(self, fit: Fit) -> np.ndarray:
        """A shape like the fit, with its unsure points back near the mean. Fed its own result, one would run away."""
        points = to_complex(self._whole(fit))
        turn, centre = pose_of_mean(self._mean, points)
        turn = turn or 1
        offsets = (points - centre) / turn - self._mean
        offsets[: len(fit.confidence)] *= np.minimum(2 * fit.confidence, 1)
        scores = (self._modes @ offsets.conj()).real
        return to_points((self._mean + scores.clip(-self._limits, self._limits) @ self._modes) * turn + centre)

    def _search_is_due(self, followed: int, pixels: int) -> bool:
        if followed == self._max_objects:
            return False
        interval = self._search_every or min(max(pixels // PIXELS_SEARCHED_A_FRAME, LEAST_INTERVAL), GREATEST_INTERVAL)
        if len(self._tracks) > followed:
            interval = min(interval, LEAST_INTERVAL)
        return not followed or self._frame - self._last_search >= interval

    def _search(self, grey: np.ndarray, fits: dict[int, Fit]) -> None:
        """Add what the finder sees to `fits`, and mend those that have slipped."""
        self._last_search, arrivals = self._frame, []
        for found in self.model.locate(grey, self._max_objects, self._detector):
            if (number := self._same_as(found, fits)) is None:
                arrivals.append(found)
            elif found.score > fits[number].score + DROP:
                fits[number] = found
        if self._max_objects is not None:
            del arrivals[self._max_objects - len(fits) :]
        self._name(grey, dict(enumerate(arrivals)), fits)

    def _name(self, grey: np.ndarray, arrivals: dict[int, Fit], fits: dict[int, Fit]) -> None:
        """Give each arrival the id of a lost object, the nearest pairs first, or else a new id."""
        lost = {number: track for number, track in self._tracks.items() if number not in fits}
        pairs = sorted((self._distance(lost[n].fit, found), n, i) for n in lost for i, found in arrivals.items())
        for distance, number, index in pairs:
            if number in fits or index not in arrivals:
                continue
            if distance < REACH or self._has_jumped(lost[number], grey, arrivals[index]):
                fits[number] = arrivals.pop(index)
                del self._tracks[number]  # its points start afresh
        fits.update((next(self._ids), found) for found in arrivals.values())

    def _has_jumped(self, track: _Track, grey: np.ndarray, found: Fit) -> bool:
        return not self._absence(track) and track.steadier.likeness(grey, self._whole(found)) > ALIKE

    def _record(self, number: int, fit: Fit, grey: np.ndarray) -> Fit:
        """Remember a fit, and return a copy of it for the caller."""
        points = self._whole(fit)
        if number in self._tracks:
            steadier = self._tracks[number].steadier
            steadied = steadier.update(grey, points)
        else:
            steadier, steadied = Steadier(self.model.shape_model.mean, grey, points), points
        self._tracks[number] = _Track(fit, steadier, self._frame)
        return replace(fit, points=(steadied if self._steady else points)[: len(fit.points)])

    def _whole(self, fit: Fit) -> np.ndarray:
        """A copy of the points, with the hidden ones that give a lone landmark its size."""
        return self.model.placement.anchored(fit.points)

    def _same_as(self, fit: Fit, others: dict[int, Fit]) -> int | None:
        return next((number for number, other in others.items() if self._distance(fit, other) < SAME), None)

    def _distance(self, fit: Fit, other: Fit) -> float:
        """The root mean square distance between two fits' points, in radii of the first."""
        first, second = to_complex(self._whole(fit)), to_complex(self._whole(other))
        size, apart = abs(pose_of_mean(self._mean, first)[0]), first - second
        return math.sqrt(np.vdot(apart, apart).real / len(first)) / (size + 1e-9)
