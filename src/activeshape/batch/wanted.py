"""Which fits a batch wants of an image or a video."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..model.fit import Fit
from ..model.model import Model
from ..model.scene import Scene
from ..model.tracking.following import held_to

Boxes = Sequence[Sequence[float]]


@dataclass(frozen=True)
class Wanted:
    """The options of `locate` that choose objects.

    Attributes:
        one: the best fit of each image, ok or not.
        explain: the dropped fits too.
        animals: how many a video has. For an image it is the most to report.
    """

    max_objects: int | None = None
    one: bool = False
    min_score: float = 0.0
    min_size: float | None = None
    rotation: float | None = None
    explain: bool = False
    animals: int | None = None

    @property
    def limit(self) -> int | None:
        return self.known_count or self.max_objects

    @property
    def known_count(self) -> int | None:
        return 1 if self.one else self.animals

    @property
    def most_followed(self) -> int | None:
        """In a video file. With `animals` there is no limit, so that a false object cannot keep a true one out."""
        return None if self.animals else self.limit

    @property
    def search(self) -> dict[str, Any]:
        return {"min_size": self.min_size, "rotation": self.rotation}

    def in_scenes(self, model: Model, scenes: Sequence[Scene]) -> list[tuple[list[Fit], str]]:
        """For each scene, the fits that get a row, and the reason to give if there are none."""
        # A low score may rule out the largest objects, so the search cannot end with them.
        return list(map(self._chosen, model.candidates(scenes, None if self.min_score else self.limit, **self.search)))

    def in_boxes(self, model: Model, scene: Scene, boxes: Boxes) -> tuple[list[Fit], str]:
        fits = [held_to(self.min_score, model.fit(scene, box=box)) for box in boxes[: self.max_objects or self.animals]]
        return [max(fits, key=lambda fit: (fit.ok, fit.score))] if self.one and fits else fits, "no box was given"

    def _chosen(self, candidates: list[Fit]) -> tuple[list[Fit], str]:
        fits = [held_to(self.min_score, fit) for fit in candidates]
        objects, dropped = [fit for fit in fits if fit.ok], [fit for fit in fits if not fit.ok]
        count = self.limit or len(objects)
        dropped[:0] = [replace(fit, ok=False, reason=f"only {count} were asked for") for fit in objects[count:]]
        del objects[count:]
        rows = objects + dropped if self.explain else objects or dropped[: self.one]
        return rows, "" if rows else f"nothing found. The likeliest fit was dropped because {dropped[0].reason}"
