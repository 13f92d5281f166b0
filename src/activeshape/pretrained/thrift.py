"""Cheap first: a model that runs its backbone only when its cascade is in doubt."""

from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._core.errors import ActiveShapeError
from .._core.storage import storable
from ..images import ImageSource
from ..model.fit import SURE, Fit
from ..model.model import Model
from ..model.scene import Scene

EXACT = 0.85  # the mean confidence of a fit that the backbone would not improve


@storable("thrifty model")
@dataclass(frozen=True, eq=False, repr=False)
class ThriftyModel(Model):
    """Gives the answer of `first` whenever that is sure. Held-out images showed that it is then as good."""

    first: Model = field(kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.first.scheme) != len(self.scheme):
            raise ActiveShapeError(f"expected a first model of {len(self.scheme)} points, found {self.first}")

    @classmethod
    def of(cls, model: Model, first: Model) -> ThriftyModel:
        return cls(**{part.name: getattr(model, part.name) for part in fields(model) if part.init}, first=first)

    def fit(self, image: ImageSource | Scene, *args: Any, **options: Any) -> Fit:
        scene = Scene.of(image)
        fit = self.first.fit(scene, *args, **options)
        return fit if fit.score >= SURE and _is_exact(fit) else super().fit(scene, *args, **options)

    def refine(self, image: ImageSource | Scene, points: ArrayLike, *args: Any, **options: Any) -> Fit:
        scene = Scene.of(image)
        fit = self.first.refine(scene, points, *args, **options)
        return fit if fit.score >= SURE else super().refine(scene, points, *args, **options)

    def locate(self, image: ImageSource | Scene, *args: Any, **options: Any) -> list[Fit]:
        scene = Scene.of(image)
        fits = self.first.locate(scene, *args, **options)
        if fits and all(fit.score >= SURE for fit in fits):
            fits = [fit if _is_exact(fit) else Model.refine(self, scene, fit.points) for fit in fits]
            if all(fit.ok for fit in fits):
                return fits
        return super().locate(scene, *args, **options)


def _is_exact(fit: Fit) -> bool:
    return bool(np.delete(fit.confidence, fit.absent).sum() >= EXACT * (len(fit.points) - len(fit.absent)))
