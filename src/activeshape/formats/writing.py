"""From a Dataset to a file or a folder of files, saying whatever the format cannot hold."""

import hashlib
import os
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from .._core.errors import ActiveShapeError, about, warn
from .._core.files import PathName, replacing, visible_files
from ..dataset import Dataset
from ..images import IMAGE_SUFFIXES
from ..images.pixels import as_shown
from .base import Format
from .lookup.finder import ImageFinder
from .lookup.frames import from_pixels
from .lookup.namer import ImageNamer
from .lookup.pairing import NAMELESS
from .losses import losses
from .registry import output_format


def write_dataset(dataset: Dataset, path: PathName, format: str | None = None) -> None:
    """Write a dataset in the named format, or in the one that the extension stands for.

    A format with a file for each image or object makes `path` a folder, unless there is just one and `path` has its
    extension. Images that are arrays are saved too, as PNG. What the format cannot hold is named in an
    ActiveShapeWarning.
    """
    kind, target = output_format(path, format), Path(path)
    with about(f"{path}: expected the size of every image, to write {kind.name}"):
        shapes = from_pixels(dataset, kind)
    groups = _groups(dataset, kind)
    single = kind.file_for == "dataset" or (len(groups) == 1 and _names_a_file(target, kind))
    if target.exists() and target.is_dir() == single:
        expected, found = ("a file", "a folder") if single else ("a folder", "a file")
        raise ActiveShapeError(f"{path}: expected {expected} to write {kind.name} to, found {found}")
    sources = _saved(dataset, target.parent / f"{target.stem}_images" if single else target)
    files = {target: groups[0]} if single else _file_names(sources, groups, target, kind.suffixes[0])
    _write_files(replace(dataset, sources=sources, shapes=shapes), files, kind)
    if not files:
        warn(f"{path}: not written, since there are no objects")
    elif not single and (
        old := sum(p.suffix.lower() in kind.suffixes and p not in files for p in visible_files(target))
    ):
        warn(f"{path}: already held {old:,} other {kind.suffixes[0]} files, which will be read with the new ones")
    lost = losses(dataset, kind)
    if "image names" not in kind.holds and files and not _finds_its_image(next(iter(files)), sources[0]):
        lost.append("image names (a file goes with the image of its own name, near it or under --images)")
    if lost:
        warn(f"{path}: {kind.name} cannot hold {', '.join(lost)}")


def _groups(dataset: Dataset, kind: Format) -> list[list[int]]:
    """The objects of each file."""
    if kind.file_for == "image":
        return dataset.by_image()
    indices = list(range(len(dataset)))
    return [indices] if kind.file_for == "dataset" else [[index] for index in indices]


def _names_a_file(path: Path, kind: Format) -> bool:
    return path.suffix.lower() in kind.suffixes and not path.is_dir()


def _write_files(dataset: Dataset, files: dict[Path, list[int]], kind: Format) -> None:
    """No file takes its place until all are written."""
    namer = cache(ImageNamer)
    nameless = {source for source, fault in dataset.faults.items() if fault.endswith(NAMELESS)}
    with ExitStack() as drafts:
        for file, indices in files.items():
            part, name_of = dataset if len(files) == 1 else dataset.subset(indices), namer(file.parent)
            images = ["" if source in nameless else name_of(str(source)) for source in part.sources]
            draft = drafts.enter_context(replacing(file))
            try:
                with draft.open("w", encoding="utf-8", newline="") as text:
                    text.writelines(kind.write(part, images))
            except (ActiveShapeError, UnicodeError) as error:
                raise ActiveShapeError(f"{file}: {error}") from error


def _saved(dataset: Dataset, folder: Path) -> list[Path]:
    """Each object's image as a path. An array is named by its content too, so that it replaces no other picture."""
    saved: dict[int, Path] = {}
    for source in dataset.sources:
        if isinstance(source, np.ndarray) and id(source) not in saved:
            picture = Image.fromarray(np.ascontiguousarray(as_shown(source)))
            digest = hashlib.sha256(picture.tobytes()).hexdigest()[:8]
            saved[id(source)] = folder / f"{len(saved):04}_{digest}.png"
            with replacing(saved[id(source)]) as draft:
                picture.save(draft)
    return [source if isinstance(source, Path) else saved[id(source)] for source in dataset.sources]


def _file_names(sources: Sequence[Path], groups: list[list[int]], folder: Path, suffix: str) -> dict[Path, list[int]]:
    """Named after the images, in the same subfolders. An image's second object is photo#2."""
    parents = {parent: parent.resolve() for parent in {source.parent for source in sources}}
    root = os.path.commonpath(list(parents.values())) if parents else ""
    images = [parents[sources[first].parent].relative_to(root) / sources[first].name for first, *_ in groups]
    stems = {image: image.with_suffix("") if image.suffix.lower() in IMAGE_SUFFIXES else image for image in images}
    owners = Counter(str(stem).casefold() for stem in stems.values())
    files, seen = {}, Counter[str]()
    for image, indices in zip(images, groups, strict=True):
        name = str(image if owners[str(stems[image]).casefold()] > 1 else stems[image])  # a.jpg beside a.png
        seen[name.casefold()] += 1
        times = seen[name.casefold()]
        files[folder / (name + (f"#{times}" if times > 1 or "#" in name else "") + suffix)] = indices
    return files


def _finds_its_image(file: Path, image: Path) -> bool:
    found, _ = ImageFinder().candidates(file.stem, str(file.parent))
    return [Path(path).resolve() for path in found] == [image.resolve()]
