"""A trained model, and fitting it."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import storage
from .checks import expect_within
from .errors import ActiveShapeError
from .files import PathName
from .finding import Finder
from .fit import Fit
from .geometry import radius
from .images import ImageSource, as_grey
from .kernels.pyramid import Pyramid
from .parts.confidence import Judge
from .parts.correction import Correction
from .parts.record import TrainingRecord
from .parts.restarts import Run, persist, unless_upside_down
from .parts.starts import Placement, checked_box, checked_pins, checked_shape
from .scheme import Scheme
from .shape_model import ShapeModel
from .stages import Stage, regression, run_stages  # noqa: F401  (importing a stage lets it be loaded)

Box = Sequence[float] | np.ndarray
Pinned = Mapping[Any, ArrayLike]
Detector = Callable[[np.ndarray], Iterable[Box]]

FINE = 14  # pixels per radius from which a stage refines a shape rather than catches it

storage.storable("scheme")(Scheme)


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
        image: ImageSource,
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
        pins = self._pins(pinned)
        if box is not None:
            points = self.placement.place(checked_box(box))
        elif start is not None:
            points = self._whole(start)
        elif pins is not None and np.isfinite(pins[:, 0]).sum() >= min(2, len(self.scheme)):
            points = self._whole(pins[: len(self.scheme)])
        else:
            found = self.finder.best(image, functools.partial(self._attempt, keep_steps=keep_steps))
            if pins is None:
                return self._public(found)
            points = found.points
        return self._public(self._persist(as_grey(image), points, pins, keep_steps))

    def refine(self, image: ImageSource, points: ArrayLike, pinned: Pinned | None = None) -> Fit:
        """Improve a shape that is already close, such as the last frame's or a corrected one: fine stages only."""
        stages = [stage for stage in self.stages if stage.resolution >= FINE] or self.stages[-1:]
        grey, start = as_grey(image), self._whole(points)
        pyramid = Pyramid.around(grey, start, self.resolution)
        return self._public(self._run(stages, grey, pyramid, start, self._pins(pinned)))

    def locate(self, image: ImageSource, max_objects: int | None = None, detector: Detector | None = None) -> list[Fit]:
        """Find and fit every object, largest first. Only fits that are `ok` are returned.

        Args:
            image: a path, an array or a PIL image.
            max_objects: stop after this many.
            detector: a function from a grey image to boxes, to use in place of the model's own finder.
        """
        if max_objects is not None:
            expect_within("max_objects", max_objects, 1, np.inf, int)
        if detector is None:
            return [self._public(fit) for fit in self.finder.find(image, self._attempt, max_objects)]
        grey, fits = as_grey(image), list[Fit]()
        for box in detector(grey):
            fit = self._persist(grey, self.placement.place(checked_box(box)), None, keep_steps=False)
            # Detectors often give one object several boxes.
            if fit.ok and all(radius(fit.points) < 3 * abs(fit.points - other.points).mean() for other in fits):
                fits.append(fit)
        return [self._public(fit) for fit in sorted(fits, key=lambda fit: -radius(fit.points))[:max_objects]]

    def save(self, path: PathName) -> None:
        storage.write(self, path)

    def _attempt(self, grey: np.ndarray, start: np.ndarray, keep_steps: bool = False) -> Fit:
        """The fit from a start that the finder proposes."""
        start = np.ascontiguousarray(start, np.float64)
        run = self._runner(grey, start, None, keep_steps)
        return unless_upside_down(run, run(start), self.shape_model.mean) if self.restarts else run(start)

    def _persist(self, grey: np.ndarray, start: np.ndarray, pins: np.ndarray | None, keep_steps: bool) -> Fit:
        """The fit from a start that the user gives."""
        run = self._runner(grey, start, pins, keep_steps)
        return (
            persist(run, start, self.shape_model.mean, self.restarts) if self.restarts and pins is None else run(start)
        )

    def _runner(self, grey: np.ndarray, near: np.ndarray, pins: np.ndarray | None, keep_steps: bool) -> Run:
        pyramid = Pyramid.around(grey, near, self.resolution)
        return lambda start: self._run(self.stages, grey, pyramid, start, pins, keep_steps)

    def _run(
        self,
        stages: Sequence[Stage],
        grey: np.ndarray,
        pyramid: Pyramid,
        start: np.ndarray,
        pins: np.ndarray | None,
        keep_steps: bool = False,
    ) -> Fit:
        steps = [start] if keep_steps else None
        points = run_stages(stages, self.shape_model, pyramid, start, pins, steps)
        if pins is not None:
            points = self.correction.apply(points, pins)
        confidence, score, reason = self.judge.assess(pyramid, points, grey.shape)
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
