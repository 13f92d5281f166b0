"""The methods `pretrained` and `auto`. Both begin by training the cascade, and take its options."""

from dataclasses import dataclass, field, replace

import numpy as np

from .._core.errors import ActiveShapeError, warn
from .._core.threads import Progress
from ..learners.cascade.recipe import Cascade
from ..learners.common.out_of_fold import WRONG
from ..learners.recipe import Groundwork
from ..model.model import Model
from ..model.record import MISMATCH, TrainingRecord
from . import weights
from .lessons import FeatureCache
from .settings import SETTINGS
from .training import build_on

MISS = 2 * WRONG  # in radii: what a missed object or a wrong find costs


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
        return build_on(
            groundwork, weights.load_backbone(progress), self.cache or FeatureCache(), rng, progress
        ).finished()


@dataclass(frozen=True, kw_only=True)
class Auto(Pretrained):
    """The cascade or, where held-out images show that it is poor and that `Pretrained` is better, that."""

    def finish(self, groundwork: Groundwork, rng: np.random.Generator, progress: Progress) -> Model:
        cascade = groundwork.model
        record = cascade.training
        if record.held_out_error is None:
            return _chosen(cascade, "cascade", "there are too few images to test another method on")
        if record.advice == MISMATCH:
            return _chosen(cascade, "cascade", "no method can learn from these labels")
        if not record.advice and not _unproven(cascade):
            return _chosen(cascade, "cascade", "it does well on held-out images")
        try:
            pretrained = super().finish(groundwork, rng, progress)
        except weights.WeightsError as error:
            warn(f"the cascade is kept, though the method pretrained may do better: {error}")
            return _chosen(cascade, "cascade", "the weights of the method pretrained could not be had")
        if _is_better(pretrained.training, record):
            return _chosen(pretrained, "pretrained", f"on held-out images the cascade {_summary(record)}")
        return _chosen(cascade, "cascade", f"on held-out images the method pretrained {_summary(pretrained.training)}")


def _chosen(model: Model, method: str, why: str) -> Model:
    return replace(model, training=replace(model.training, method=method, choice=f"Chose {method}: {why}."))


def _unproven(cascade: Model) -> bool:
    """Unless it is exact, a cascade of very few points fails now and then: too seldom for a few images to show."""
    return len(cascade.scheme) <= SETTINGS.few_points and _cost(cascade.training) > SETTINGS.flawless


def _is_better(record: TrainingRecord, other: TrainingRecord) -> bool:
    """A miss or two is chance, so the more exact is forgiven them."""
    more_exact = (record.held_out_relative or np.inf) < (other.held_out_relative or np.inf)
    forgiven = SETTINGS.chance_misses / max(record.held_out_objects, SETTINGS.chance_objects)
    return _cost(record) - more_exact * forgiven * MISS < _cost(other)


def _cost(record: TrainingRecord) -> float:
    """The mean held-out error in radii, with failures. A misplaced fit is a miss and a wrong find, but one failure."""
    found, wrong = record.held_out_found or 0, record.held_out_wrong or 0
    return found * (record.held_out_relative or 0) + max(1 - found, wrong) * MISS


def _summary(record: TrainingRecord) -> str:
    if not record.held_out_found:
        return "found nothing"
    wrong = round((record.held_out_wrong or 0) * record.held_out_objects)
    finds = f"{record.held_out_found:.0%} of the objects, with {wrong or 'no'} wrong find{'s' * (wrong > 1)}"
    return f"found {finds} and an error of {record.held_out_relative:.1%}"
