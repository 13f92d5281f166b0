"""The overlays and crops of a batch: what they are called, and writing their drafts."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..analysis.measuring.overlays import draw_details
from ..geometry import to_matrix, transform
from ..model.fit import Fit
from ..model.model import Model
from ..pictures.crops import aligned_crop
from ..pictures.drawing import draw_fits, save_picture
from ..pictures.templates import Template, template_crop
from .inputs import Input

FitScales = Mapping[int, tuple[float, str]]  # by the number of a fit, its scale and the unit of that


class PictureFile(NamedTuple):
    """`name` is its path inside the `folder` for overlays or for crops."""

    folder: Path
    name: str

    @property
    def path(self) -> Path:
        return self.folder / self.name


@dataclass(frozen=True, kw_only=True)
class Pictures:
    """What to draw.

    Attributes:
        overlays, crops: their folders, as absolute paths; None for what is not wanted.
        details: what overlays show besides the points: see `draw_details`.
        job: the same for runs with the same arguments.
    """

    overlays: Path | None = None
    crops: Path | None = None
    details: tuple[str, ...] = ()
    crop_size: int = 256
    template: Template | None = None
    job: str = ""

    def __bool__(self) -> bool:
        return bool(self.overlays or self.crops)

    def drafts(self, folder: Path) -> Path:
        return folder / f".drafts-{self.job}"

    def draft(self, picture: PictureFile) -> Path:
        return self.drafts(picture.folder) / picture.name

    def overlay(self, item: Input, frame: int | None = None) -> PictureFile | None:
        suffix = ".mp4" if item.is_video else ".jpg" if item.name.lower().endswith((".jpg", ".jpeg")) else ".png"
        return PictureFile(self.overlays, _name(f"{item.stem}-overlay", suffix, frame)) if self.overlays else None

    def overlaid(self, image: np.ndarray, fits: Mapping[int, Fit], scales: FitScales, labelled: bool) -> np.ndarray:
        picture = draw_fits(image, list(fits.values()), list(map(str, fits)) if labelled else None)
        for number, fit in fits.items() if self.details else ():
            draw_details(picture, fit, self.details, *scales[number])
        return picture

    def save(
        self,
        item: Input,
        image: np.ndarray,
        fits: Mapping[int, Fit],
        scales: FitScales,
        model: Model,
        frame: int | None = None,
    ) -> list[PictureFile]:
        """Write the drafts for an image, or for one frame or page."""
        drawn = {}
        if not item.is_video and (overlay := self.overlay(item, frame)):
            drawn[overlay] = self.overlaid(image, fits, scales, len(fits) > 1 or frame is not None)
        for number, fit in fits.items():
            if self.crops and fit.ok:
                crop = PictureFile(self.crops, _name(f"{item.stem}-crop{number}", ".png", frame))
                drawn[crop] = self._crop(image, fit, model)
        for picture, pixels in drawn.items():
            save_picture(pixels, self.draft(picture))
        return list(drawn)

    def _crop(self, image: np.ndarray, fit: Fit, model: Model) -> np.ndarray:
        if fit.mirrored:  # so that all crops face one way
            image, fit = image[:, ::-1], replace(fit, points=fit.points * (-1, 1) + (image.shape[1] - 1, 0))
        if self.template:
            return template_crop(image, fit, self.template)
        if len(fit.points) == 1:  # which has no size or turn of its own
            corners = transform(model.extent, to_matrix(*model.pose(fit.points)))
            return aligned_crop(image, corners, model.extent, size=self.crop_size)
        return aligned_crop(image, fit.points, model.mean_shape, size=self.crop_size)


def _name(start: str, suffix: str, frame: int | None) -> str:
    """The pictures of frames share a folder."""
    return start + suffix if frame is None else f"{start}/{frame:06}.png"
