"""What a model remembers of its training."""

import zlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._core.storage import storable

MISMATCH = "The labels and the images do not seem to match: check that each shape is paired with its own image."
SCOPES = {
    "subjects": "They apply to new subjects.",
    "sources": "They apply to a new video or folder.",
    "images": "They apply to new images that are taken in the same way.",
    "one scene": "Nearly all the images show one scene, so the figures apply only to more frames of it. "
    "Training cannot tell how the model will do with another animal, camera or day.",
}


@storable("training record")
@dataclass(frozen=True, kw_only=True)
class TrainingRecord:
    """How and on what a model was trained.

    Attributes:
        method: the recipe's name.
        options: its settings.
        shapes: how many were learned from, mirrored copies aside.
        seed: of the random starts.
        rotation: the detector's range in degrees, if it was given.
        mirrored: whether mirrored copies were learned from too.
        version: of activeshape.
        held_out_error: the mean point error in pixels of the objects found in images that it had not learned from.
        held_out_relative: the same in radii of the shape.
        slips: the likely label errors, with a sentence for each kind of error.
        fingerprints: of the shapes, so that a test on training data can be noticed.
        held_out_objects: how many objects those images had.
        held_out_found: the share of them that got an ok fit within a quarter of a radius.
        held_out_wrong: the number of other ok fits, divided by the number of objects.
        advice: if the model is poor, what would help.
        choice: why this method was kept, if several were tried.
        held_out_images: how many images those figures come from.
        held_out_scope: what was new about those images: a key of `SCOPES`.
        credit: who made the data that it learned from.
        terms: on which the model may be used.
        tolerance: how far off a fit may be and still be ok, as the user gave it.
    """

    method: str
    options: dict[str, Any]
    shapes: int
    seed: int
    rotation: float | None
    mirrored: bool
    version: str
    held_out_error: float | None
    held_out_relative: float | None
    slips: tuple[str, ...]
    fingerprints: tuple[int, ...] = field(repr=False)
    held_out_objects: int = 0
    held_out_found: float | None = None
    held_out_wrong: float | None = None
    advice: str = ""
    choice: str = ""
    held_out_images: int = 0
    held_out_scope: str = ""
    credit: str = ""
    terms: str = ""
    tolerance: str | None = None

    @property
    def outlook(self) -> str:
        """What to expect on new images, in a sentence."""
        if self.held_out_error is None:
            return "Held-out error: unknown, with too few images to hold any out."
        error = f"{self.held_out_error:.2f} px, {self.held_out_relative:.1%} of the shape's radius"
        if self.held_out_found is None or self.held_out_wrong is None:
            return f"Held-out error: {error}."
        found, wrong = (round(share * self.held_out_objects) for share in (self.held_out_found, self.held_out_wrong))
        counts = f"{found} of {self.held_out_objects} found, with {wrong or 'no'} wrong fit{'s' * (wrong > 1)}"
        return f"Held-out error: {error}; {counts}."

    @property
    def basis(self) -> str:
        """What the `outlook` rests on, and which new images it applies to."""
        if self.held_out_error is None:
            return (
                "With so few images, the scores are rough too: a good fit may not be ok, and `locate` then leaves it "
                "out. `locate --one` gives the likeliest fit in any case. Mark a few more images to mend this."
            )
        if not self.held_out_images or self.held_out_found is None:
            return ""
        low, high = _wilson_interval(self.held_out_found, self.held_out_images)
        return (
            f"These figures come from {self.held_out_images} images that a trial model did not learn from. "
            f"{SCOPES.get(self.held_out_scope, '')} Training tests only a few images, to save time, so the true share "
            f"found may be from {low:.0%} to {high:.0%}. `activeshape evaluate --folds` tests them all."
        )


def _wilson_interval(share: float, count: int) -> tuple[float, float]:
    """At two standard deviations."""
    centre, half = share + 2 / count, 2 * (share * (1 - share) / count + count**-2) ** 0.5
    return max((centre - half) / (1 + 4 / count), 0), min((centre + half) / (1 + 4 / count), 1)


def fingerprint(shape: np.ndarray) -> int:
    """A checksum that survives the rounding of most annotation formats."""
    return zlib.crc32(np.nan_to_num(shape).round().astype("<i4").tobytes())
