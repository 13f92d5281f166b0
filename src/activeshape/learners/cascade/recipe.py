"""The method `cascade` and its options."""

from dataclasses import dataclass

import numpy as np

from ..._core.checks import expect_within
from ..._core.threads import Progress
from ...geometry import radius
from ...model.protocols import Stage
from ..common.examples import Examples
from ..oriented.descriptor import OrientedDescriptor
from ..recipe import Recipe
from .practice import Practice
from .settings import SETTINGS, Detail
from .training import linear_stages, network_stages


@dataclass(frozen=True, kw_only=True)
class Cascade(Recipe):
    """Every option follows from the data unless it is given.

    Attributes:
        finest: the last stage's resolution, in pixels per radius of the shape.
        practice: how many practice fits each stage of a network learns from. More is slower and a little better.
        network: whether to add a network to the linear regression.
        restarts: how many other starts a doubtful fit may try.
    """

    inflates = True

    finest: float | None = None
    practice: int | None = None
    network: bool | None = None
    restarts: int = 12

    def __post_init__(self) -> None:
        expect_within("restarts", self.restarts, 0, 100, int)
        if self.finest is not None:
            expect_within("finest", self.finest, SETTINGS.resolutions[2], SETTINGS.resolutions[-1])
        if self.practice is not None:
            expect_within("practice", self.practice, SETTINGS.batch, 1_000_000, int)

    def resolution(self, shapes: np.ndarray) -> float:
        """No finer than the images."""
        available = SETTINGS.oversampling * np.median(radius(shapes))
        wanted = self.finest or np.clip(available, SETTINGS.least_finest, _detail(shapes.shape[1]).finest)
        return max(resolution for resolution in SETTINGS.resolutions if resolution <= wanted)

    def learn_stages(self, examples: Examples, rng: np.random.Generator, progress: Progress) -> list[list[Stage]]:
        mean = examples.shape_model.mean
        detail = _detail(len(mean))
        finest = self.resolution(examples.shapes)
        descriptors = [
            OrientedDescriptor(mean, resolution, detail.patch, detail.coefficients)
            for resolution in SETTINGS.resolutions
            if detail.patch / SETTINGS.widest_patch <= resolution <= finest
        ]
        if self._has_network(len(examples)):
            fewest, most = (batches * SETTINGS.batch for batches in SETTINGS.network_batches)
            count = self.practice or int(np.clip(SETTINGS.network_fits_an_example * len(examples), fewest, most))
            learned = network_stages(examples, descriptors, Practice(examples, count, rng, SETTINGS), rng, progress)
        else:
            learned = linear_stages(examples, descriptors, rng, progress)
        return [list(stages) for stages in zip(*learned, strict=True)]

    def enough_held_out(self, count: int) -> int:
        """Linear stages share their costly part, the descriptors, so every fold can have its own."""
        return super().enough_held_out(count) if self._has_network(count) else count

    def _has_network(self, count: int) -> bool:
        return count >= SETTINGS.network_from if self.network is None else self.network


def _detail(points: int) -> Detail:
    return next(detail for detail in SETTINGS.details if points <= detail.points)
