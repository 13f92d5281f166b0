"""Which fits a batch wants of an image or a video."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..model.fit import Fit
from ..model.model import Model
from ..model.scene import Scene

NOTHING = "nothing found"


@dataclass(frozen=True)
class Selection:
    """The options of `locate` that choose objects. `one` asks for the best fit of each image, ok or not."""

    max_objects: int | None = None
    one: bool = False
    min_score: float = 0.0
    min_size: float | None = None
    rotation: float | None = None

    @property
    def limit(self) -> int | None:
        return 1 if self.one else self.max_objects

    @property
    def search(self) -> dict[str, Any]:
        return {"min_size": self.min_size, "rotation": self.rotation}

    def fits(self, model: Model, scene: Scene, boxes: Sequence[Sequence[float]] | None) -> list[Fit]:
        if boxes is not None:
            fits = [self.judged(model.fit(scene, box=box)) for box in boxes[: self.max_objects]]
            return [max(fits, key=lambda fit: (fit.ok, fit.score))] if self.one and fits else fits
        # A low score may rule out the largest objects, so the search cannot end with them.
        found = model.locate(scene, None if self.min_score else self.limit, **self.search)
        fits = [fit for fit in found if fit.score >= self.min_score][: self.limit]
        if fits or not self.one:
            return fits
        best = self.judged(max(found, key=lambda fit: fit.score) if found else model.fit(scene))
        if best.ok and (self.min_size or self.rotation is not None):
            best = replace(best, ok=False, reason="none was found within --min-size and --rotation")
        return [best]

    def why_none(self, model: Model, scene: Scene, has_boxes: bool) -> str:
        """The reason for an image with no fit."""
        if has_boxes:
            return "no box was given"
        if model.mirror_below > 0 and not model.both_sides and (fit := model.fit(scene)).mirrored:
            return fit.reason
        return NOTHING

    def judged(self, fit: Fit) -> Fit:
        if fit.ok and fit.score < self.min_score:
            return replace(fit, ok=False, reason=f"the score is below {self.min_score:g}")
        return fit
