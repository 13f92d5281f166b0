"""A stored kind of model that uses its cascade's fit wherever that is sure. It is read, but no longer trained."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from .._core.errors import ActiveShapeError
from .._core.storage import storable
from ..images import ImageSource
from ..model.fit import SURE, Fit
from ..model.model import Box, Model, Pinned
from ..model.protocols import Search
from ..model.scene import Scene
from ..model.selection import same_object

EXACT = 0.85  # the mean confidence of a fit that the backbone would not improve


@storable("thrifty model")
@dataclass(frozen=True, eq=False, repr=False)
class CascadeFirstModel(Model):
    """Takes the points of an object from `first` if that is sure of them. The backbone still looks for others."""

    first: Model = field(kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.first.scheme) != len(self.scheme):
            raise ActiveShapeError(f"expected a first model of {len(self.scheme)} points, found {self.first}")

    def fit(
        self,
        image: ImageSource | Scene,
        box: Box | None = None,
        start: ArrayLike | None = None,
        pinned: Pinned | None = None,
        keep_steps: bool = False,
    ) -> Fit:
        arguments = Scene.of(image), box, start, pinned, keep_steps
        return fit if _is_exact(fit := self.first.fit(*arguments)) else super().fit(*arguments)

    def refine(self, image: ImageSource | Scene, points: ArrayLike, pinned: Pinned | None = None) -> Fit:
        arguments = Scene.of(image), points, pinned
        return fit if (fit := self.first.refine(*arguments)).score >= SURE else super().refine(*arguments)

    def predict(self, search: Search, scenes: Sequence[Scene]) -> list[list[Fit]]:
        found = super().predict(search, scenes)
        for fits, quick in zip(found, self.first.predict(search, scenes), strict=True):
            if exact := list(filter(_is_exact, quick)):
                taken = same_object([fit.points for fit in fits], [fit.points for fit in exact]).any(1)
                fits[:] = exact + [fit for fit, is_taken in zip(fits, taken, strict=True) if not is_taken]
        return found


def _is_exact(fit: Fit) -> bool:
    confidence = np.delete(fit.confidence, fit.absent)
    return fit.score >= SURE and bool(confidence.sum() >= EXACT * len(confidence))
