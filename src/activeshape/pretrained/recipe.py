"""The methods `pretrained` and `auto`. Both begin by training the cascade, and take its options."""

import copy
from dataclasses import dataclass, field

import numpy as np

from .._core.errors import ActiveShapeError
from .._core.threads import Progress
from ..learners.cascade.recipe import Cascade
from ..learners.network.recipe import check_effort, train_networks
from ..learners.recipe import Contender, Groundwork
from ..model.model import Model
from . import weights
from .contest import best_method
from .sampling import FeatureCache
from .training import build_on


@dataclass(frozen=True, kw_only=True)
class Pretrained(Cascade):
    """Heads on the frozen features of DINOv2-small, with the cascade for the last pixels.

    Attributes:
        cache: to share between trainings on a growing data set.
    """

    cache: FeatureCache | None = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.cache, FeatureCache | None):
            raise ActiveShapeError(f"expected a FeatureCache as cache, found {self.cache!r}")

    def finish(self, groundwork: Groundwork, rng: np.random.Generator, progress: Progress) -> Model:
        return self._train_heads(groundwork, rng, progress).finished()

    def _train_heads(self, groundwork: Groundwork, rng: np.random.Generator, progress: Progress) -> Contender:
        return build_on(groundwork, weights.load_backbone(progress), self.cache or FeatureCache(), rng, progress)


@dataclass(frozen=True, kw_only=True)
class Auto(Pretrained):
    """The best of the cascade, `network` and `pretrained` on held-out images.

    Attributes:
        effort: that of `network`.
    """

    effort: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_effort(self.effort)

    def finish(self, groundwork: Groundwork, rng: np.random.Generator, progress: Progress) -> Model:
        # Each has the random numbers that it would have had alone, and so gives the same model.
        methods = {
            "network": lambda: train_networks(groundwork, self.effort, copy.deepcopy(rng), progress),
            "pretrained": lambda: self._train_heads(groundwork, copy.deepcopy(rng), progress),
        }
        return best_method(groundwork, methods)
