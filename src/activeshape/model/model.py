"""A trained model, and fitting it."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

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
from .choosing import Prior, distinct, doubted, largest_first
from .fit import Fit
from .pins import Correction
from .protocols import Finder, Judge, Stage
from .record import TrainingRecord
from .restarts import Run, persist, settled, unless_upside_down
from .scene import Scene, View
from .scheme import Scheme
from .stages import Stages
from .starts import Placement, checked_box, checked_pins, checked_shape
from .turning import mirrored, turned

Box = Sequence[float] | np.ndarray
Pinned = Mapping[Any, ArrayLike]
Detector = Callable[[np.ndarray], Iterable[Box]]

BUNDLED = ("face", "face68")
MIRROR_HANDICAP = 1.0  # in log odds: a model of one side is seldom shown the other
STRANGE, STRANGE_EVIDENCE = 3.0, 4.0  # usual distances from the mean shape, and the log odds lost for each further one
FINE_REACH = 1.0  # radii beyond the points that such stages read
FINE = 14  # pixels per radius from which a stage refines a shape rather than catches it


@storage.storable("model")
@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Locates one scheme's landmarks. Immutable and safe to share between threads; `train` and `load_model` make one.

    Attributes:
        scheme: what the points mean.
        shape_model: which shapes are plausible.
        placement: where a fit starts.
        stages: the steps from that start to the answer.
        judge: how far to trust the answer.
        correction: how the other points follow a pinned one.
        finder: where to start when nobody says.
        training: how and on what it was trained.
        restarts: how many other starts a doubtful fit may try.
        both_sides: whether it locates mirror images of its object too.
        mirror_below: a fit that scores less is tried in the mirror too. 0 if the object looks like its mirror image.
        prior: where objects usually lie, and how many there are.
        refit_below: a fit from a box whose mean confidence is less is tried again, smaller.
        loose: whether its parts move so freely that a strange shape is no cause for doubt.
    """

    scheme: Scheme
    shape_model: ShapeModel
    placement: Placement
    stages: tuple[Stage, ...]
    judge: Judge
    correction: Correction
    finder: Finder
    training: TrainingRecord
    restarts: int = 0
    both_sides: bool = False
    mirror_below: float = 0.0
    prior: Prior | None = None
    refit_below: float = 0.0
    loose: bool = False
    resolution: float = field(init=False)

    def __post_init__(self) -> None:
        counts = {
            len(self.scheme) + len(self.placement.anchors),
            len(self.shape_model.mean),
            len(self.placement.in_box),
        }
        counts |= {self.judge.point_count, self.correction.point_count, *(stage.point_count for stage in self.stages)}
        counts |= {len(self.prior.mean)} if self.prior else set()
        expect_within("mirror_below", self.mirror_below, 0, 1)
        expect_within("refit_below", self.refit_below, 0, 1)
        expect_within("restarts", self.restarts, 0, 100, int)
        if len(counts) > 1 or not self.stages:
            raise ActiveShapeError(f"expected stages and parts with one number of points, found {sorted(counts)}")
        finest = max(self.judge.resolution, *(stage.resolution for stage in self.stages))
        object.__setattr__(self, "resolution", finest)

    def __repr__(self) -> str:
        return f"<Model of {len(self.scheme)} points, {self.training.method}, from {self.training.shapes} shapes>"

    @property
    def tolerance(self) -> float:
        """How near its true place a point must be to count as right for `Fit.confidence`, in radii of the shape."""
        return self.judge.tolerance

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
        scene, pins = Scene.of(image), self._pins(pinned)
        if start is not None:
            side, points = self._side_of(scene, start)
            return self._public(side.outward(self._persist(side, points, pins, keep_steps)))
        box = None if box is None else checked_box(box)
        fit = self._fit_side(scene, box, pins, keep_steps)
        if fit.score < self.mirror_below:
            other = self._fit_side(mirrored(scene), box, pins, keep_steps)
            fit = other if other.score > fit.score and (other.ok or self.both_sides) else fit
        if fit.mirrored and not self.both_sides:
            reason = "it is a mirror image of the object: flip the image, or train with both sides"
            fit = replace(fit, ok=False, score=1 - fit.score, reason=reason)
        return self._public(fit)

    def refine(self, image: ImageSource | Scene, points: ArrayLike, pinned: Pinned | None = None) -> Fit:
        """Improve a shape that is already close, such as the last frame's or a corrected one: fine stages only."""
        side, start = self._side_of(Scene.of(image), points)
        pins = self._pins(pinned)
        view = side.view(start, self.resolution, reach=FINE_REACH)
        fit = self._run(self._fine_stages, view, start, None if pins is None else side.inward(pins))
        return self._public(side.outward(fit))

    def locate(
        self,
        image: ImageSource | Scene,
        max_objects: int | None = None,
        detector: Detector | None = None,
        *,
        min_size: float | None = None,
        rotation: float | None = None,
    ) -> list[Fit]:
        """Find and fit every object, largest first. Only fits that are `ok` are returned.

        Args:
            image: a path, an array or a PIL image.
            max_objects: at most this many: the largest sure ones, and then the likeliest.
            detector: a function from a grey image to boxes, to use in place of the model's own finder.
            min_size: the width in pixels of the smallest object to look for. Larger is quicker.
            rotation: degrees either way to search, if more than the model was trained for. 180 is any angle.
        """
        if max_objects is not None:
            expect_within("max_objects", max_objects, 1, np.inf, int)
        if min_size is not None:
            expect_within("min_size", min_size, 1, MAX_COORDINATE)
        if rotation is not None:
            expect_within("rotation", rotation, 0, 180)
        scene = Scene.of(image)
        if detector is not None:
            if min_size is not None or rotation is not None:
                raise ActiveShapeError("expected min_size and rotation with the model's own finder, found a detector")
            return largest_first(self._in_boxes(scene, detector(scene.grey)), max_objects)
        smallest = None if min_size is None else min_size / max(np.ptp(self.extent[:, 0]), 1)
        fits = self._find(scene, max_objects, smallest, rotation)
        chosen = distinct(fits, self.prior)
        doubtful = [float(radius(fit.points)) for fit in chosen if fit.score < self.mirror_below]
        if doubtful and not self.both_sides:  # only a mirror image of about their size could take their place
            smallest = max(smallest or 0, min(doubtful) / 2)
        if doubtful or self.both_sides:
            chosen = distinct(fits + self._find(mirrored(scene), max_objects, smallest, rotation), self.prior)
        chosen = [fit for fit in chosen if self.both_sides or not fit.mirrored]
        return [self._public(fit) for fit in largest_first(chosen, max_objects)]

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
        mean = -self._mean.conj() if self._is_mirrored(points) else self._mean
        a, b = pose_of_mean(mean, to_complex(self.placement.anchored(points)))
        return a or 1, b

    def radius(self, points: np.ndarray) -> float:
        """The size of the object at these points, in pixels. A lone landmark has one too."""
        return float(radius(self.placement.anchored(points)))

    def plausible(self, fit: Fit) -> np.ndarray:
        """A shape like the fit, with its unsure points back near the mean: a start that cannot run away."""
        mean, points = self._mean, to_complex(self.placement.anchored(_flipped(fit.points, fit.mirrored)))
        a, b = pose_of_mean(mean, points)
        offsets = (points - b) / (a or 1) - mean
        offsets[: len(fit.confidence)] *= np.minimum(2 * fit.confidence, 1)
        shape = to_points((mean + self.shape_model.bounded(offsets)) * (a or 1) + b)
        return _flipped(shape[: len(fit.points)], fit.mirrored)

    def corrected(self, points: np.ndarray, pins: np.ndarray) -> np.ndarray:
        """The shape with its pins (n, 2, NaN where there is none) in place, and the other points following them."""
        flip = self._is_mirrored(points)
        whole = self.correction.apply(*(self.placement.anchored(_flipped(each, flip)) for each in (points, pins)))
        return _flipped(whole[: len(points)], flip)

    def save(self, path: PathName) -> None:
        storage.write(self, path)

    def _find(self, scene: Scene, max_objects: int | None, smallest: float | None, rotation: float | None) -> list[Fit]:
        fits = []
        for side in [scene] if rotation is None else turned(scene, rotation, self.finder.rotation):
            found = self.finder.find(side, functools.partial(self._attempt, side), max_objects, smallest)
            fits += [self._outward(side, fit) for fit in found]
        # The search's sizes are some way apart, so an object is only roughly held to the smallest.
        return [fit for fit in fits if radius(fit.points) > 0.8 * smallest] if smallest else fits

    def _in_boxes(self, scene: Scene, boxes: Iterable[Box]) -> list[Fit]:
        fits: list[Fit] = []
        for box in boxes:
            fit = self.fit(scene, box)
            # Detectors often give one object several boxes.
            if fit.ok and all(self.radius(fit.points) < 3 * abs(fit.points - other.points).mean() for other in fits):
                fits.append(fit)
        return fits

    def _fit_side(self, side: Scene, box: Box | None, pins: np.ndarray | None, keep_steps: bool) -> Fit:
        """The box and the pins are in the user's image, and so is the answer."""
        if box is not None:
            left, top, width, height = box
            x, y = side.inward(np.array([left + width / 2, top + height / 2])).tolist()
            start = self.placement.place((x - width / 2, y - height / 2, width, height))
        elif pins is not None and np.isfinite(pins[:, 0]).sum() >= min(2, len(self.scheme)):
            start = self._whole(side.inward(checked_shape(pins[: len(self.scheme)], len(self.scheme))))
        else:
            found = self.finder.best(side, functools.partial(self._attempt, side, keep_steps=keep_steps))
            if pins is None:
                return self._outward(side, found)
            start = found.points
        return self._outward(side, self._persist(side, start, pins, keep_steps))

    def _outward(self, side: Scene, fit: Fit) -> Fit:
        fit = side.outward(fit)
        if fit.mirrored and not self.both_sides:
            return doubted(fit, MIRROR_HANDICAP, "it may be a mirror image of the object")
        return fit

    def _side_of(self, scene: Scene, shape: ArrayLike) -> tuple[Scene, np.ndarray]:
        """The scene in which a user's shape is of the model's own side, and the whole of that shape there."""
        points = checked_shape(shape, len(self.scheme))
        side = mirrored(scene) if self._is_mirrored(points) else scene
        return side, self._whole(side.inward(points))

    def _is_mirrored(self, points: np.ndarray) -> bool:
        return self.both_sides and bool(is_reflection(self.mean_shape, points))

    def _attempt(self, scene: Scene, start: np.ndarray, step: float, keep_steps: bool = False) -> Fit:
        """The fit from a start that the finder proposes."""
        start = np.ascontiguousarray(start, np.float64)
        run = self._runner(scene.view(start, self.resolution, step), None, keep_steps)
        fit = unless_upside_down(run, run(start), self.shape_model.mean) if self.restarts else run(start)
        return self.prior.weigh(fit, scene.size) if self.prior and fit.ok else fit

    def _persist(self, side: Scene, start: np.ndarray, pins: np.ndarray | None, keep_steps: bool) -> Fit:
        """The fit from a start that the user gives. The pins are in the user's image."""
        run = self._runner(side.view(start, self.resolution), None if pins is None else side.inward(pins), keep_steps)
        if self.restarts and pins is None:
            mean = self.shape_model.mean
            fit = persist(run, start, mean, self.restarts)
            return settled(run, fit, mean, self.refit_below) if self.refit_below else fit
        return run(start)

    def _runner(self, view: View, pins: np.ndarray | None, keep_steps: bool) -> Run:
        return lambda start: self._run(self._all_stages, view, start, pins, keep_steps)

    @functools.cached_property
    def _mean(self) -> np.ndarray:
        return to_complex(self.shape_model.mean)

    @functools.cached_property
    def _all_stages(self) -> Stages:
        return Stages(self.stages, self.shape_model)

    @functools.cached_property
    def _fine_stages(self) -> Stages:
        return Stages(
            [stage for stage in self.stages if stage.resolution >= FINE] or self.stages[-1:], self.shape_model
        )

    def _run(
        self, stages: Stages, view: View, start: np.ndarray, pins: np.ndarray | None, keep_steps: bool = False
    ) -> Fit:
        steps = [start] if keep_steps else None
        points = stages.run(view, start, pins, steps)
        if pins is not None:
            points = self.correction.apply(points, pins)
        confidence, score, reason, absent = self.judge.assess(view, points)
        if pins is not None:
            confidence[np.isfinite(pins[:, 0])] = 1
            absent = tuple(point for point in absent if np.isnan(pins[point, 0]))
        fit = Fit(points, confidence, score, not reason, reason, self.scheme, tuple(steps or ()), absent=absent)
        # Each point can look right while the shape is stretched over two objects.
        if self.prior and not self.loose and pins is None and (excess := self._strangeness(fit) - STRANGE) > 0:
            return doubted(
                fit, min(STRANGE_EVIDENCE * excess, 100), "its shape is unlike any that the model has learned"
            )
        return fit

    def _strangeness(self, fit: Fit) -> float:
        """The guess at an absent point says nothing of the shape."""
        partial = 0 < len(fit.absent) < len(fit.points) - 1
        return self.shape_model.strangeness(self.shape_model.complete(fit.present_points) if partial else fit.points)

    def _pins(self, pinned: Pinned | None) -> np.ndarray | None:
        if pinned is None or not len(pinned):
            return None
        return checked_pins(pinned, self.scheme, len(self.shape_model.mean))

    def _whole(self, points: np.ndarray) -> np.ndarray:
        return self.shape_model.complete(self.placement.anchored(points))

    def _public(self, fit: Fit) -> Fit:
        """The fit without its anchors."""
        count = len(self.scheme)
        if len(fit.points) == count:
            return fit
        steps = tuple(step[:count] for step in fit.steps)
        return replace(fit, points=fit.points[:count], confidence=fit.confidence[:count], steps=steps)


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
    detector: Detector | None = None,
    *,
    min_size: float | None = None,
    rotation: float | None = None,
) -> list[Fit]:
    """Find and fit every object in an image, largest first. See `Model.locate`."""
    return load_model(model).locate(image, max_objects, detector, min_size=min_size, rotation=rotation)
