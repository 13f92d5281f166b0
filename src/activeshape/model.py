"""A trained model, and fitting it."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._core import storage
from ._core.checks import expect_within
from ._core.errors import ActiveShapeError
from ._core.files import PathName
from .fit import Fit
from .fitting.pins import Correction
from .fitting.protocols import Finder, Judge, Stage
from .fitting.restarts import Run, persist, unless_upside_down
from .fitting.scene import Scene, View
from .fitting.stages import run_stages
from .fitting.starts import Placement, checked_box, checked_pins, checked_shape
from .geometry import pose_of_mean, radius, to_complex, to_points
from .images import ImageSource
from .record import TrainingRecord
from .scheme import Scheme
from .shape_model import ShapeModel

Box = Sequence[float] | np.ndarray
Pinned = Mapping[Any, ArrayLike]
Detector = Callable[[np.ndarray], Iterable[Box]]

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
    resolution: float = field(init=False)

    def __post_init__(self) -> None:
        counts = {
            len(self.scheme) + len(self.placement.anchors),
            len(self.shape_model.mean),
            len(self.placement.in_box),
        }
        counts |= {self.judge.point_count, self.correction.point_count, *(stage.point_count for stage in self.stages)}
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
        scene = Scene.of(image)
        pins = self._pins(pinned)
        if box is not None:
            points = self.placement.place(checked_box(box))
        elif start is not None:
            points = self._whole(start)
        elif pins is not None and np.isfinite(pins[:, 0]).sum() >= min(2, len(self.scheme)):
            points = self._whole(pins[: len(self.scheme)])
        else:
            found = self.finder.best(scene, functools.partial(self._attempt, scene, keep_steps=keep_steps))
            if pins is None:
                return self._public(found)
            points = found.points
        return self._public(self._persist(scene, points, pins, keep_steps))

    def refine(self, image: ImageSource | Scene, points: ArrayLike, pinned: Pinned | None = None) -> Fit:
        """Improve a shape that is already close, such as the last frame's or a corrected one: fine stages only."""
        stages = [stage for stage in self.stages if stage.resolution >= FINE] or self.stages[-1:]
        start = self._whole(points)
        view = Scene.of(image).view(start, self.resolution)
        return self._public(self._run(stages, view, start, self._pins(pinned)))

    def locate(
        self, image: ImageSource | Scene, max_objects: int | None = None, detector: Detector | None = None
    ) -> list[Fit]:
        """Find and fit every object, largest first. Only fits that are `ok` are returned.

        Args:
            image: a path, an array or a PIL image.
            max_objects: stop after this many.
            detector: a function from a grey image to boxes, to use in place of the model's own finder.
        """
        if max_objects is not None:
            expect_within("max_objects", max_objects, 1, np.inf, int)
        scene = Scene.of(image)
        if detector is None:
            found = self.finder.find(scene, functools.partial(self._attempt, scene), max_objects)
            return [self._public(fit) for fit in found]
        fits: list[Fit] = []
        for box in detector(scene.grey):
            fit = self._persist(scene, self.placement.place(checked_box(box)), None, keep_steps=False)
            # Detectors often give one object several boxes.
            if fit.ok and all(radius(fit.points) < 3 * abs(fit.points - other.points).mean() for other in fits):
                fits.append(fit)
        return [self._public(fit) for fit in sorted(fits, key=lambda fit: -radius(fit.points))[:max_objects]]

    @property
    def mean_shape(self) -> np.ndarray:
        """(n, 2) the mean of the scheme's points, at the unit `pose`."""
        return self.shape_model.mean[: len(self.scheme)]

    @property
    def extent(self) -> np.ndarray:
        """The top left and bottom right corners of the mean object, at the unit `pose`."""
        return np.array([self.shape_model.mean.min(0), self.shape_model.mean.max(0)])

    def pose(self, points: np.ndarray) -> tuple[complex, complex]:
        """The a and b for which `a * mean_shape + b`, in complex numbers, is nearest a complete shape."""
        a, b = pose_of_mean(to_complex(self.shape_model.mean), to_complex(self.placement.anchored(points)))
        return a or 1, b

    def radius(self, points: np.ndarray) -> float:
        """The size of the object at these points, in pixels. A lone landmark has one too."""
        return float(radius(self.placement.anchored(points)))

    def plausible(self, fit: Fit) -> np.ndarray:
        """A shape like the fit, with its unsure points back near the mean: a start that cannot run away."""
        mean = to_complex(self.shape_model.mean)
        a, b = self.pose(fit.points)
        offsets = (to_complex(self.placement.anchored(fit.points)) - b) / a - mean
        offsets[: len(fit.confidence)] *= np.minimum(2 * fit.confidence, 1)
        return to_points((mean + self.shape_model.bounded(offsets)) * a + b)[: len(fit.points)]

    def corrected(self, points: np.ndarray, pins: np.ndarray) -> np.ndarray:
        """The shape with its pins (n, 2, NaN where there is none) in place, and the other points following them."""
        return self.correction.apply(self.placement.anchored(points), self.placement.anchored(pins))[: len(points)]

    def save(self, path: PathName) -> None:
        storage.write(self, path)

    def _attempt(self, scene: Scene, start: np.ndarray, step: float, keep_steps: bool = False) -> Fit:
        """The fit from a start that the finder proposes."""
        start = np.ascontiguousarray(start, np.float64)
        run = self._runner(scene.view(start, self.resolution, step), None, keep_steps)
        return unless_upside_down(run, run(start), self.shape_model.mean) if self.restarts else run(start)

    def _persist(self, scene: Scene, start: np.ndarray, pins: np.ndarray | None, keep_steps: bool) -> Fit:
        """The fit from a start that the user gives."""
        run = self._runner(scene.view(start, self.resolution), pins, keep_steps)
        return (
            persist(run, start, self.shape_model.mean, self.restarts) if self.restarts and pins is None else run(start)
        )

    def _runner(self, view: View, pins: np.ndarray | None, keep_steps: bool) -> Run:
        return lambda start: self._run(self.stages, view, start, pins, keep_steps)

    def _run(
        self,
        stages: Sequence[Stage],
        view: View,
        start: np.ndarray,
        pins: np.ndarray | None,
        keep_steps: bool = False,
    ) -> Fit:
        steps = [start] if keep_steps else None
        points = run_stages(stages, self.shape_model, view, start, pins, steps)
        if pins is not None:
            points = self.correction.apply(points, pins)
        confidence, score, reason = self.judge.assess(view, points)
        if pins is not None:
            confidence[np.isfinite(pins[:, 0])] = 1
        return Fit(points, confidence, score, not reason, reason, self.scheme, tuple(steps or ()))

    def _pins(self, pinned: Pinned | None) -> np.ndarray | None:
        if pinned is None or not len(pinned):
            return None
        return checked_pins(pinned, self.scheme, len(self.shape_model.mean))

    def _whole(self, points: ArrayLike) -> np.ndarray:
        return self.shape_model.complete(self.placement.anchored(checked_shape(points, len(self.scheme))))

    def _public(self, fit: Fit) -> Fit:
        """The fit without its anchors."""
        count = len(self.scheme)
        if len(fit.points) == count:
            return fit
        steps = tuple(step[:count] for step in fit.steps)
        return replace(fit, points=fit.points[:count], confidence=fit.confidence[:count], steps=steps)


def load_model(source: Model | PathName) -> Model:
    """Read a model file, or "face", the bundled model. A Model is returned as it is."""
    if isinstance(source, Model):
        return source
    return _face_model() if source == "face" else storage.read(source, Model)


@functools.cache
def _face_model() -> Model:
    return storage.read(Path(__file__).with_name("models") / "face.asm", Model)


def locate(
    image: ImageSource,
    model: Model | PathName = "face",
    max_objects: int | None = None,
    detector: Detector | None = None,
) -> list[Fit]:
    """Find and fit every object in an image, largest first. See `Model.locate`."""
    return load_model(model).locate(image, max_objects, detector)
