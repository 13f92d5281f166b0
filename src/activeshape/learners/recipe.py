"""What a method tells `train`: how to learn its stages, its judge and its finder."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._core.threads import Progress
from ..model.model import Model
from ..model.protocols import Finder, Stage
from .common.examples import Examples
from .common.holdout import Rehearsal
from .confidence.training import Judged, learn_judge
from .detection.training import learn_finders


class Groundwork(NamedTuple):
    """A model, and what its training made on the way."""

    model: Model
    examples: Examples
    stages: Sequence[Sequence[Stage]]  # for each of the examples' subsets
    rehearsals: Sequence[Rehearsal]
    scores: Sequence[np.ndarray]  # of the rehearsals' fits


class Recipe:
    """Subclass it as a frozen dataclass whose fields are the method's options."""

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

    def learn_finders(self, examples: Examples, rotation: float | None, rng: np.random.Generator) -> Sequence[Finder]:
        """One for each of `examples.subsets`. `rotation` is in degrees either way, if the user chose it."""
        return learn_finders(examples, rotation, rng)

    def learn_judge(
        self,
        examples: Examples,
        stages: Sequence[Sequence[Stage]],
        rehearsals: Sequence[Rehearsal],
        errors: np.ndarray,
        rng: np.random.Generator,
    ) -> Judged:
        """`stages` are those of `learn_stages`, and `errors` the usual errors of their points, in radii."""
        return learn_judge(examples, stages, rehearsals, errors, rng)

    def finish(self, groundwork: Groundwork, rng: np.random.Generator, progress: Progress) -> Model:
        """The model to return: the one that these parts make, or one that builds on it."""
        return groundwork.model
