"""The overlays and crops of a batch: what they are called, writing them, and finding those of an earlier run."""

import os
import posixpath
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..geometry import to_matrix, transform
from ..model.fit import Fit
from ..model.model import Model
from ..pictures.crops import aligned_crop
from ..pictures.drawing import draw_fits, save_picture
from ..pictures.templates import Template, template_crop
from .inputs import Input, Stems

# Each begins with the input's stem. Without an extension it is a folder, with a picture for each frame.
OVERLAY = re.compile(r"(.*)-overlay(\.jpg|\.png|\.mp4)?", re.S)
CROP = re.compile(r"(.*)-crop[0-9]+(\.png)?", re.S)
FRAME = re.compile(r"[0-9]{6,}\.png")
DRAFT = re.compile(r"\.[0-9a-f]{12}\.(jpg|png|mp4)")  # what `replacing` leaves if it is killed


@dataclass(frozen=True, kw_only=True)
class Pictures:
    """The folders for overlays and for crops, as absolute paths; None for what is not wanted."""

    overlays: Path | None = None
    crops: Path | None = None
    crop_size: int = 256
    template: Template | None = None

    def __bool__(self) -> bool:
        return bool(self.overlays or self.crops)

    def video_path(self, item: Input) -> Path | None:
        return self.overlays and self.overlays / f"{item.stem}-overlay.mp4"

    def save(
        self, item: Input, image: np.ndarray, fits: Mapping[int, Fit], model: Model, frame: int | None = None
    ) -> list[Path]:
        """Write those of an image, or of one frame or page, and return their files or folders."""
        pictures = {}
        if self.overlays and not item.is_video:
            suffix = ".jpg" if item.name.lower().endswith((".jpg", ".jpeg")) else ".png"
            labels = [str(number) for number in fits] if len(fits) > 1 or frame is not None else None
            pictures[self.overlays / f"{item.stem}-overlay", suffix] = draw_fits(image, list(fits.values()), labels)
        for number, fit in fits.items():
            if self.crops and fit.ok:
                pictures[self.crops / f"{item.stem}-crop{number}", ".png"] = self._crop(image, fit, model)
        paths = [Path(f"{start}{suffix}") if frame is None else start for start, suffix in pictures]
        for path, picture in zip(paths, pictures.values(), strict=True):
            save_picture(picture, path if frame is None else path / f"{frame:06}.png")
        return paths

    def includes(self, name: str) -> bool:
        """Whether a file is one of these pictures, which must not come back as inputs."""
        folder, own = os.path.split(name)
        own = Path(folder).name if self and FRAME.fullmatch(own) else own
        return any(kind.fullmatch(own) and Path(name).resolve().is_relative_to(root) for root, kind in self._kinds())

    def earlier(self, stems: Stems) -> Iterator[Path]:
        """The files that an earlier run made from inputs with these stems."""
        for folder, within, kind in self._folders(stems):
            for entry, stem in _listed(folder, within, kind):
                if stem is not None and stem in stems:
                    frames = (Path(file) for file in _entries(entry.path) if FRAME.fullmatch(file.name))
                    yield from frames if entry.is_dir() else [Path(entry)]

    @property
    def roots(self) -> set[Path]:
        return {root for root, _ in self._kinds()}

    def drafts(self, stems: Stems, before: float) -> Iterator[Path]:
        """The files that a killed run was writing. Newer ones are another command's."""
        for folder, within, kind in self._folders(stems):
            of_frames = [Path(entry) for entry, stem in _listed(folder, within, kind) if stem and entry.is_dir()]
            for entry in (entry for place in (folder, *of_frames) for entry in _entries(place)):
                with suppress(FileNotFoundError):
                    if DRAFT.fullmatch(entry.name) and entry.stat().st_mtime < before:
                        yield Path(entry)

    def remove(self, file: Path) -> None:
        """With the folders of ours that this leaves empty."""
        file.unlink(missing_ok=True)
        with suppress(OSError):
            while (file := file.parent) not in (self.overlays, self.crops):
                file.rmdir()

    def _crop(self, image: np.ndarray, fit: Fit, model: Model) -> np.ndarray:
        if fit.mirrored:  # so that all crops face one way
            image, fit = image[:, ::-1], replace(fit, points=fit.points * (-1, 1) + (image.shape[1] - 1, 0))
        if self.template:
            return template_crop(image, fit, self.template)
        if len(fit.points) == 1:  # which has no size or turn of its own
            corners = transform(model.extent, to_matrix(*model.pose(fit.points)))
            return aligned_crop(image, corners, model.extent, size=self.crop_size)
        return aligned_crop(image, fit.points, model.mean_shape, size=self.crop_size)

    def _kinds(self) -> list[tuple[Path, re.Pattern[str]]]:
        return [(root, kind) for root, kind in ((self.overlays, OVERLAY), (self.crops, CROP)) if root]

    def _folders(self, stems: Stems) -> Iterator[tuple[Path, str, re.Pattern[str]]]:
        for root, kind in self._kinds():
            for within in sorted(set(map(posixpath.dirname, stems))) if root.is_dir() else ():
                yield root / within, within, kind


def _listed(folder: Path, within: str, kind: re.Pattern[str]) -> Iterator[tuple[os.DirEntry[str], str | None]]:
    """Each entry of a folder, with the stem that it was made from if it is a picture of this kind."""
    for entry in _entries(folder):
        match = kind.fullmatch(entry.name)
        yield entry, posixpath.join(within, match[1]) if match and entry.is_dir() != bool(match[2]) else None


def _entries(folder: Path | str) -> Iterator[os.DirEntry[str]]:
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(folder) as entries:
        yield from entries
