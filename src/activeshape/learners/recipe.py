"""What a method tells `train`: how to learn its stages, its confidence model and its detector."""

from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from .._core.threads import Progress
from ..model.model import Model
from ..model.protocols import Detector, Stage
from .common.examples import Examples
from .common.holdout import Checked
from .common.out_of_fold import ImageFits
from .common.settings import SETTINGS
from .confidence.training import Calibrated, learn_confidence
from .detection.training import learn_detectors


class Contender(NamedTuple):
    """What a method has learned so far."""

    trial: Checked
    finished: Callable[[], Model]  # gives the model that has learned from every image


class Groundwork(NamedTuple):
    """A model, and what its training made on the way."""

    model: Model
    costs: dict[int, float]  # as in `Checked`
    examples: Examples
    errors: np.ndarray  # (examples, n) of out-of-fold fits, in radii; NaN where there is no label
    stages: Sequence[Sequence[Stage]]  # for each of the examples' subsets
    may_mirror: bool  # whether a method may add mirrored copies, if it finds that the points have partners


class Recipe:
    """Subclass it as a frozen dataclass whose fields are the method's options."""

    inflates: ClassVar[bool] = False  # whether its fits get a `Model.inflation`. A published method has none

    def resolution(self, shapes: np.ndarray) -> float:
        """The finest detail that it will read, in pixels per radius, given the complete training shapes.

        Called before any image is read: the place to refuse options that do not suit the data.
        """
        raise NotImplementedError

    def learn_stages(self, examples: Examples, rng: np.random.Generator, progress: Progress) -> list[list[Stage]]:
        """The stages learned from each of `examples.subsets`. The last are the model; the rest test it."""
        raise NotImplementedError

    def enough_held_out(self, count: int) -> int:
        """How many of `count` examples to test on. Each further fold costs another set of stages."""
        return 24

    def search_count(self, count: int) -> int:
        """How many images to search out of fold, given so many examples."""
        return min(max(count // SETTINGS.examples_a_search, SETTINGS.searches), SETTINGS.most_searches)

    def learn_detectors(
        self, examples: Examples, rotation: float | None, rng: np.random.Generator
    ) -> Sequence[Detector]:
        """One for each of `examples.subsets`. `rotation` is in degrees either way, if the user chose it."""
        return learn_detectors(examples, rotation, rng)

    def learn_confidence(
        self,
        examples: Examples,
        stages: Sequence[Sequence[Stage]],
        searches: Sequence[ImageFits],
        errors: np.ndarray,
        rng: np.random.Generator,
    ) -> Calibrated:
        """`stages` are those of `learn_stages`, and `errors` the usual errors of their points, in radii."""
        return learn_confidence(examples, stages, searches, errors, rng)

    def finish(self, groundwork: Groundwork, rng: np.random.Generator, progress: Progress) -> Model:
        """The model to return: the one that these parts make, or one that builds on it."""
        return groundwork.model
