"""A trained model: its stored parts, and the calls that users make on it."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from .._core import storage
from .._core.checks import expect_within
from .._core.errors import ActiveShapeError
from .._core.files import PathName
from .._core.limits import MAX_COORDINATE
from ..geometry import is_reflection, pose_of_mean, radius, to_complex, to_points
from ..geometry.shape_model import ShapeModel
from ..images import ImageSource
from . import locating
from .accuracy import ErrorModel
from .fit import Fit
from .fitting import Fitter
from .pins import Correction
from .protocols import ConfidenceModel, Detector, Search, Stage
from .readout import Readout, ReadoutFitter
from .record import TrainingRecord
from .scene import Scene
from .scheme import Scheme
from .selection import Prior
from .starts import Placement, checked_box, checked_pins, checked_shape
from .turning import mirrored

if TYPE_CHECKING:
    from .tracking.observing import Watch

Box = Sequence[float] | np.ndarray
Pinned = Mapping[Any, ArrayLike]
BoxDetector = Callable[[np.ndarray], Iterable[Box]]

BUNDLED = ("face", "face68")


@storage.storable("model")
@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Locates one scheme's landmarks. Immutable and safe to share between threads; `train` and `load_model` make one.

    Attributes:
        scheme: what the points mean.
        shape_model: which shapes are plausible.
        placement: where a fit starts.
        stages: the steps from that start to the answer.
        confidence_model: how far to trust the answer.
        correction: how the other points follow a pinned one.
        detector: finds the starts, if the user gives no box, shape or pins.
        training: how and on what it was trained.
        restarts: how many other starts a doubtful fit may try.
        both_sides: whether it locates mirror images of its object too.
        mirror_below: with a lower score, the mirror image is searched too. 0 if the object is symmetric.
        prior: where objects usually lie, and how many there are.
        refit_below: with a lower mean confidence, a fit from a box is tried again from a smaller start.
        loose: whether its parts move so freely that a tracker should not draw a start towards the mean shape.
        for_video: a faster model of the same points, which follows objects through video in place of this one.
        inflation: a fit's difference from the mean shape is multiplied by this, to undo the stages' pull towards it.
        error_model: how far off a fit is likely to be, and how far it may be.
        readout: if the detector, the stages and the confidence model work on other points, how these follow from them.
    """

    scheme: Scheme
    shape_model: ShapeModel
    placement: Placement
    stages: tuple[Stage, ...]
    confidence_model: ConfidenceModel = field(metadata={"stored_as": "judge"})
    correction: Correction
    detector: Detector = field(metadata={"stored_as": "finder"})
    training: TrainingRecord
    restarts: int = 0
    both_sides: bool = False
    mirror_below: float = 0.0
    prior: Prior | None = None
    refit_below: float = 0.0
    loose: bool = False
    for_video: Model | None = None
    inflation: float = 1.0
    error_model: ErrorModel | None = None
    readout: Readout | None = None
    resolution: float = field(init=False)

    def __post_init__(self) -> None:
        counts = {
            len(self.scheme) + len(self.placement.anchors),
            len(self.shape_model.mean),
            len(self.placement.in_box),
        }
        counts.add(self.correction.point_count)
        if self.readout:
            self.readout.inner(self)  # which checks the other parts
            counts.add(len(self.readout.outward))
        else:
            counts |= {self.confidence_model.point_count, *(stage.point_count for stage in self.stages)}
        counts |= {len(self.prior.mean)} if self.prior else set()
        counts |= {len(self.for_video.shape_model.mean)} if self.for_video else set()
        expect_within("mirror_below", self.mirror_below, 0, 1)
        expect_within("refit_below", self.refit_below, 0, 1)
        expect_within("inflation", self.inflation, 1, 2)
        expect_within("restarts", self.restarts, 0, 100, int)
        if len(counts) > 1 or not self.stages:
            raise ActiveShapeError(f"expected stages and parts with one number of points, found {sorted(counts)}")
        finest = max(self.confidence_model.resolution, *(stage.resolution for stage in self.stages))
        object.__setattr__(self, "resolution", finest)

    def __repr__(self) -> str:
        return f"<Model of {len(self.scheme)} points, {self.training.method}, from {self.training.shapes} shapes>"

    @property
    def tolerance(self) -> float:
        """How near its true place a point must be to count as right for `Fit.confidence`, in radii of the shape."""
        return self.confidence_model.tolerance

    def fit(
        self,
        image: ImageSource | Scene,
        box: Box | None = None,
        start: ArrayLike | None = None,
        pinned: Pinned | None = None,
        keep_steps: bool = False,
    ) -> Fit:
        """Fit one object. With no `box`, no `start` and fewer than two pins, it is found first.

        Args:
            image: a path, an array or a PIL image.
            box: left, top, width and height, roughly like the boxes that the model was trained with or, if it had
                none, around the points.
            start: (n, 2) a rough shape, which may lack points.
            pinned: points to keep exactly, as {index or name: (x, y)}. The others move to suit them.
            keep_steps: keep the shape after each iteration, in `Fit.steps`.
        """
        if box is not None and start is not None:
            raise ActiveShapeError("expected a box or a start, found both")
        scene, pins, search = Scene.of(image), self._pins(pinned), Search(any_one=True, keep_steps=keep_steps)
        if start is not None:
            side, points, pins = self._side_of(scene, start, pins)
            return self._public(side.outward(self.fitter.from_user(side, points, pins, keep_steps)))
        if box is not None:
            fits = locating.fit_starts(self, scene, functools.partial(self._in_boxes, [checked_box(box)]), pins, search)
        elif pins is not None and np.isfinite(pins[:, 0]).sum() >= min(2, len(self.scheme)):
            shape = checked_shape(pins[: len(self.scheme)], len(self.scheme))
            fits = locating.fit_starts(self, scene, lambda side: [self._whole(side.inward(shape))], pins, search)
        else:
            (fits,) = locating.search_scenes(self, [scene], search)
            if pins is not None:
                start = self._public(_likeliest(fits)).points
                return self.fit(scene, start=start, pinned=pinned, keep_steps=keep_steps)
        return self._public(_likeliest(fits))

    def refine(self, image: ImageSource | Scene, points: ArrayLike, pinned: Pinned | None = None) -> Fit:
        """Improve a shape that is already close, such as the last frame's or a corrected one: fine stages only."""
        side, start, pins = self._side_of(Scene.of(image), points, self._pins(pinned))
        return self._public(side.outward(self.fitter.refine(side, start, pins)))

    def follow(self, scene: Scene, start: np.ndarray, watch: Watch) -> Fit:
        """For trackers: one run of all the stages, from a complete shape that is about right."""
        side = mirrored(scene) if self._is_mirrored(start) else scene
        whole = self.placement.anchored(side.inward(start))
        return self._public(side.outward(self.fitter.refine(side, whole, None, watch)))

    def locate(
        self,
        image: ImageSource | Scene,
        max_objects: int | None = None,
        detector: BoxDetector | None = None,
        *,
        min_size: float | None = None,
        rotation: float | None = None,
    ) -> list[Fit]:
        """Find and fit every object, largest first. Only fits that are `ok` are returned.

        Args:
            image: a path, an array or a PIL image.
            max_objects: the most to return. Sure fits are kept first, by size, and then the others, by score.
            detector: a function from a grey image to boxes, to use in place of the model's own detector.
            min_size: the width in pixels of the smallest object to look for. Larger is quicker.
            rotation: degrees either way to search, if more than the model was trained for. 180 is any angle.
        """
        (fits,) = self.candidates([image], max_objects, detector, min_size=min_size, rotation=rotation)
        return [fit for fit in fits if fit.ok]

    def candidates(
        self,
        images: Iterable[ImageSource | Scene],
        max_objects: int | None = None,
        detector: BoxDetector | None = None,
        *,
        min_size: float | None = None,
        rotation: float | None = None,
    ) -> list[list[Fit]]:
        """`locate` in several images at once. After its objects, each list has the fits that were dropped, likeliest
        first. Their `reason` says why.
        """
        if max_objects is not None:
            expect_within("max_objects", max_objects, 1, np.inf, int)
        if min_size is not None:
            expect_within("min_size", min_size, 1, MAX_COORDINATE)
        if rotation is not None:
            expect_within("rotation", rotation, 0, 180)
        if detector is not None and (min_size is not None or rotation is not None):
            raise ActiveShapeError("expected min_size and rotation with the model's own detector, found another")
        smallest = None if min_size is None else min_size / max(np.ptp(self.extent[:, 0]), 1)
        scenes, search = list(map(Scene.of, images)), Search(max_objects, smallest, rotation)
        if detector is None:
            found = locating.search_scenes(self, scenes, search)
        else:
            starts = (functools.partial(self._in_boxes, [*map(checked_box, detector(each.grey))]) for each in scenes)
            found = [locating.fit_starts(self, *each, None, search) for each in zip(scenes, starts, strict=True)]
        return [list(map(self._public, fits)) for fits in found]

    def predict(self, search: Search, scenes: Sequence[Scene]) -> list[list[Fit]]:
        """The candidates in each scene, before any is chosen."""
        return locating.predict(self, search, scenes)

    @functools.cached_property
    def fitter(self) -> Fitter:
        return ReadoutFitter(self, self.readout) if self.readout else Fitter(self)

    @property
    def mean_shape(self) -> np.ndarray:
        """(n, 2) the mean of the scheme's points, at the unit `pose`."""
        return self.shape_model.mean[: len(self.scheme)]

    @property
    def extent(self) -> np.ndarray:
        """The top left and bottom right corners of the mean object, at the unit `pose`."""
        return np.array([self.shape_model.mean.min(0), self.shape_model.mean.max(0)])

    def pose(self, points: np.ndarray) -> tuple[complex, complex]:
        """The a and b for which `a * mean_shape + b`, in complex numbers, is nearest a complete shape.

        For a shape of the other side, that is with the x of `mean_shape` negated.
        """
        mean = _flipped(self.shape_model.mean, self._is_mirrored(points))
        return pose_of_mean(mean, self.placement.anchored(points))

    def radius(self, points: np.ndarray) -> float:
        """The size of the object at these points, in pixels. A single landmark also has a size."""
        return float(radius(self.placement.anchored(points)))

    def strangeness(self, points: np.ndarray) -> float:
        """How unusual a shape is: its `ShapeModel.distance`. It may lack points."""
        return self.shape_model.distance(self.placement.anchored(_flipped(points, self._is_mirrored(points))))

    def plausible(self, fit: Fit) -> np.ndarray:
        """A shape like the fit, with its unsure points back near the mean: a safe start for the next fit."""
        if self.loose:
            return fit.points
        mean, points = to_complex(self.shape_model.mean), self.placement.anchored(_flipped(fit.points, fit.mirrored))
        a, b = pose_of_mean(self.shape_model.mean, points)
        offsets = (to_complex(points) - b) / a - mean
        offsets[: len(fit.confidence)] *= np.minimum(2 * fit.confidence, 1)
        shape = to_points((mean + self.shape_model.bounded(offsets)) * a + b)
        return _flipped(shape[: len(fit.points)], fit.mirrored)

    def corrected(self, points: np.ndarray, pins: np.ndarray) -> np.ndarray:
        """The shape with its pins (n, 2, NaN where there is none) in place, and the other points following them."""
        flip = self._is_mirrored(points)
        whole = self.correction.apply(*(self.placement.anchored(_flipped(each, flip)) for each in (points, pins)))
        return _flipped(whole[: len(points)], flip)

    def save(self, path: PathName) -> None:
        storage.write(self, path)

    def _in_boxes(self, boxes: Iterable[tuple[float, float, float, float]], side: Scene) -> list[np.ndarray]:
        """The starts in a scene, for boxes in the user's image."""
        starts = []
        for left, top, width, height in boxes:
            x, y = side.inward(np.array([left + width / 2, top + height / 2])).tolist()
            starts.append(self.placement.place((x - width / 2, y - height / 2, width, height)))
        return starts

    def _side_of(
        self, scene: Scene, shape: ArrayLike, pins: np.ndarray | None
    ) -> tuple[Scene, np.ndarray, np.ndarray | None]:
        """The scene in which a user's shape is of the model's own side, and the whole shape and the pins there."""
        points = checked_shape(shape, len(self.scheme))
        side = mirrored(scene) if self._is_mirrored(points) else scene
        return side, self._whole(side.inward(points)), None if pins is None else side.inward(pins)

    def _is_mirrored(self, points: np.ndarray) -> bool:
        return self.both_sides and bool(is_reflection(self.mean_shape, points))

    def _pins(self, pinned: Pinned | None) -> np.ndarray | None:
        if pinned is None or not len(pinned):
            return None
        return checked_pins(pinned, self.scheme, len(self.shape_model.mean))

    def _whole(self, points: np.ndarray) -> np.ndarray:
        return self.shape_model.complete(self.placement.anchored(points))

    def _public(self, fit: Fit) -> Fit:
        """The fit without its anchors, and held to any limit on its error. That is last, so it steers no search."""
        count = len(self.scheme)
        if len(fit.points) > count:
            steps = tuple(step[:count] for step in fit.steps)
            fit = replace(fit, points=fit.points[:count], confidence=fit.confidence[:count], steps=steps)
        return self.error_model.weigh(self, fit) if self.error_model else fit


def _likeliest(selected: list[Fit]) -> Fit:
    return max((fit for fit in selected if fit.ok), key=lambda fit: fit.score, default=selected[0])


def _flipped(points: np.ndarray, flip: bool) -> np.ndarray:
    return points * (-1, 1) if flip else points


def load_model(source: Model | PathName) -> Model:
    """Read a model file, or a bundled model by its name. A Model is returned as it is."""
    if isinstance(source, Model):
        return source
    return _bundled(source) if source in BUNDLED else storage.read(source, Model)


@functools.cache
def _bundled(name: PathName) -> Model:
    return storage.read(Path(__file__).with_name("bundled") / f"{name}.asm", Model)


def locate(
    image: ImageSource | Scene,
    model: Model | PathName = "face",
    max_objects: int | None = None,
    detector: BoxDetector | None = None,
    *,
    min_size: float | None = None,
    rotation: float | None = None,
) -> list[Fit]:
    """Find and fit every object in an image, largest first. See `Model.locate`."""
    return load_model(model).locate(image, max_objects, detector, min_size=min_size, rotation=rotation)
