"""Giving images the files that a format's programs will look for."""

import hashlib
import io
from pathlib import Path

import numpy as np
from PIL import Image

from ..._core.errors import ActiveShapeError
from ..._core.files import replacing
from ...images import FramePath, read_reduced
from ...images.grey_levels import as_shown
from ...images.names import PAGED_SUFFIXES, VIDEO_SUFFIXES
from ...model.dataset import Dataset
from ..interface import Format, Holds

COPIED_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp")  # every program reads these; other images are saved as PNG


def saved_images(dataset: Dataset, kind: Format, folder: Path) -> list[Path]:
    """Each object's image as a path. Arrays are saved in `folder`, and so are labelled frames that `kind` cannot name.

    A file is named by its content too, so that it replaces no other picture. The frames of predictions may be a whole
    video's, and stay where they are.
    """
    saves_pages = Holds.PAGES not in kind.holds and not dataset.has_predictions
    named = VIDEO_SUFFIXES + PAGED_SUFFIXES if Holds.FRAMES in kind.holds else ()
    paths: list[Path] = [Path()] * len(dataset)
    for number, objects in enumerate(dataset.by_image()):
        source = dataset.sources[objects[0]]
        if isinstance(source, np.ndarray):
            source = _saved(as_shown(source), folder, f"{number:04}")
        elif saves_pages and isinstance(source, FramePath) and source not in dataset.faults:
            is_named = source.file.suffix.lower() in named
            source = source if is_named else _saved(_shown(source), folder, f"{source.file.stem}_{source.index:06}")
        for index in objects:
            paths[index] = source
    return paths


def copied_images(dataset: Dataset, sources: list[Path], files: dict[Path, list[int]], kind: Format) -> list[Path]:
    """The same, once they are in the folder where `kind` wants them, if it has one."""
    copies = list(sources)
    for file, indices in files.items():
        if not (folder := kind.images_in and kind.images_in(file)):
            continue
        for index in indices:
            source = sources[index]
            if source not in dataset.faults and source.parent.resolve() != folder.resolve():
                suffix = source.suffix if source.suffix.lower() in COPIED_SUFFIXES else ".png"
                stem = file.stem if kind.file_for == "image" else source.name.removesuffix(suffix)
                copies[index] = _copied(source, folder / (stem + suffix))
    return copies


def _copied(source: Path, copy: Path) -> Path:
    try:
        content = source.read_bytes() if source.suffix == copy.suffix else _png(_shown(source))
        if copy.exists() and copy.read_bytes() != content:
            raise ActiveShapeError(f"{copy}: expected room for a copy of {source}, found another image of that name")
    except OSError as error:
        raise ActiveShapeError(f"{source}: cannot be copied: {error.strerror}") from error
    if not copy.exists():
        with replacing(copy) as draft:
            draft.write_bytes(content)
    return copy


def _saved(pixels: np.ndarray, folder: Path, stem: str) -> Path:
    path = folder / f"{stem}_{hashlib.sha256(pixels.tobytes()).hexdigest()[:8]}.png"
    with replacing(path) as draft:
        draft.write_bytes(_png(pixels))
    return path


def _shown(path: Path) -> np.ndarray:
    return read_reduced(path, 1, colour=True)[0]


def _png(pixels: np.ndarray) -> bytes:
    Image.fromarray(np.ascontiguousarray(pixels)).save(content := io.BytesIO(), "PNG", compress_level=1)
    return content.getvalue()
