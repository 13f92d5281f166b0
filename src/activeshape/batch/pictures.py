"""The overlays and crops of a batch: what they are called, and writing them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .._core.errors import ActiveShapeError
from ..fit import Fit
from ..pictures.crops import aligned_crop
from ..pictures.drawing import draw_fits, save_picture
from .inputs import Input


@dataclass(frozen=True, kw_only=True)
class Pictures:
    """The folders for overlays and for crops, as absolute paths; None for what is not wanted."""

    overlays: Path | None = None
    crops: Path | None = None
    crop_size: int = 256

    def __bool__(self) -> bool:
        return bool(self.overlays or self.crops)

    def overlay_path(self, item: Input) -> Path | None:
        suffix = ".mp4" if item.is_video else ".jpg" if item.name.lower().endswith((".jpg", ".jpeg")) else ".png"
        return self.overlays and self.overlays / f"{item.stem}-overlay{suffix}"

    def crop_path(self, item: Input, number: int) -> Path | None:
        """The crop of an image's object, or the folder for those of a video's object."""
        return self.crops and self.crops / f"{item.stem}-crop{number}{'' if item.is_video else '.png'}"

    def includes(self, name: str) -> bool:
        """Whether a file is one of these pictures, which must not come back as inputs."""
        if not re.search(r"-(overlay\.\w+|crop\d+([/\\]\d+)?\.png)$", name):
            return False
        return any(folder and Path(name).resolve().is_relative_to(folder) for folder in (self.overlays, self.crops))

    def refuse_existing(self, item: Input) -> None:
        for path in self.overlay_path(item), self.crop_path(item, 0):
            if path and path.exists():
                raise ActiveShapeError(f"{path}: already exists: pass --overwrite to replace it")

    def save_overlay(self, item: Input, image: np.ndarray, fits: Mapping[int, Fit]) -> None:
        if path := self.overlay_path(item):
            labels = [str(number) for number in fits] if len(fits) > 1 else None
            save_picture(draw_fits(image, list(fits.values()), labels), path)

    def save_crops(
        self, item: Input, image: np.ndarray, fits: Mapping[int, Fit], mean_shape: np.ndarray, frame: int | None = None
    ) -> None:
        for number, fit in fits.items():
            if fit.ok and (path := self.crop_path(item, number)):
                crop = aligned_crop(image, fit.points, mean_shape, size=self.crop_size)
                save_picture(crop, path if frame is None else path / f"{frame:06}.png")
