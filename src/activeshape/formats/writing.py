"""From a Dataset to a file or a folder of files, saying whatever the format cannot hold."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from ..dataset import Dataset
from ..errors import ActiveShapeError
from ..files import PathName, replacing
from ..images import IMAGE_SUFFIXES
from ..images.pixels import as_shown
from .base import Format, by_image, warn
from .lookup import ImageFinder, ImageNamer, visible_files
from .losses import losses
from .registry import output_format


def write_dataset(dataset: Dataset, path: PathName, format: str | None = None) -> None:
    """Write a dataset in the named format, or the one that the extension stands for.

    A format with a file for each image or object makes `path` a folder, unless there is just one and `path` has its
    extension. Images that are arrays are saved as PNG files with it. What the format cannot hold is named in an
    ActiveShapeWarning.
    """
    kind, target = output_format(path, format), Path(path)
    stored = _in_own_frame(dataset, kind, target)
    keys = [str(source if isinstance(source, Path) else id(source)) for source in dataset.sources]
    groups = list(by_image(keys).values()) if kind.file_for == "image" else [[i] for i in range(len(dataset))]
    alone = len(groups) == 1 and target.suffix.lower() in kind.suffixes and not target.is_dir()
    single = kind.file_for == "dataset" or alone
    if target.exists() and target.is_dir() == single:
        expected, found = ("a file", "a folder") if single else ("a folder", "a file")
        raise ActiveShapeError(f"{path}: expected {expected} to write {kind.name} to, found {found}")
    pictures = (
        (target.with_name(f"{target.stem}_images") if kind.file_for == "dataset" else target.parent)
        if single
        else target
    )
    sources = _saved(dataset, pictures)
    stored = replace(dataset, sources=sources, shapes=stored)
    files = {target: list(range(len(dataset)))} if single else _file_names(sources, groups, target, kind.suffixes[0])
    namers: dict[Path, ImageNamer] = {}
    with ExitStack() as drafts:  # no file takes its place until all are written
        for file, indices in files.items():
            name_of = namers.setdefault(file.parent, namers.get(file.parent) or ImageNamer(file.parent))
            names = ["" if _is_nameless(stored, sources[i]) else name_of(sources[i]) for i in indices]
            _write(
                drafts.enter_context(replacing(file)),
                kind.write(stored if single else stored.subset(indices), names),
                file,
            )
    if not single:
        _make(target)
        if stale := sum(p.suffix.lower() in kind.suffixes and p not in files for p in visible_files(target)):
            warn(f"{path}: already held {stale:,} other {kind.suffixes[0]} files, which will be read with the new ones")
    if lost := losses(dataset, kind):
        warn(f"{path}: {kind.name} cannot hold {', '.join(lost)}")
    if "image names" not in kind.holds and files:
        _check_pairing(files, sources, kind, path)


def _make(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ActiveShapeError(f"{folder}: cannot be written: {error.strerror}") from error


def _write(draft: Path, pieces: Iterable[str], file: Path) -> None:
    try:
        with draft.open("w", encoding="utf-8", newline="") as text:
            text.writelines(pieces)
    except (ActiveShapeError, UnicodeError) as error:
        raise ActiveShapeError(f"{file}: {error}") from error


def _is_nameless(dataset: Dataset, source: Path) -> bool:
    return dataset.faults.get(source, "").endswith("expected the name of an image, found none")


def _in_own_frame(dataset: Dataset, kind: Format, target: Path) -> np.ndarray:
    """The shapes in the format's own coordinates."""
    for index, source in enumerate(dataset.sources):
        if (
            isinstance(source, Path)
            and dataset.sizes.get(source) == (1, 1) != kind.nominal_size
            and source in dataset.faults
        ):
            raise ActiveShapeError(
                f"{target}: points are fractions until the image's size is known: {dataset.faults[source]}"
            )
    if not kind.frame or not len(dataset):
        return dataset.shapes
    frames = []
    for index, source in enumerate(dataset.sources):
        try:
            size = dataset.size(index)
            if not all(size) and size != kind.nominal_size:
                dataset.image(index)
        except ActiveShapeError as error:
            raise ActiveShapeError(f"{target}: {kind.name} needs the size of each image: {error}") from error
        frames.append(kind.frame(*size))
    gains, offsets = np.array(frames)[:, :1], np.array(frames)[:, 1:]
    return (dataset.shapes - offsets) / gains + 0.0  # no negative zero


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
    parents = {parent: parent.absolute().resolve() for parent in {source.parent for source in sources}}
    root = os.path.commonpath(list(parents.values())) if parents else ""
    images = [parents[sources[first].parent].relative_to(root) / sources[first].name for first, *_ in groups]
    stems = [i.with_suffix("") if i.suffix.lower() in IMAGE_SUFFIXES else i for i in images]
    owners = Counter(str(stem).casefold() for stem, _ in set(zip(stems, images, strict=True)))
    files, seen = {}, Counter[str]()
    for stem, image, indices in zip(stems, images, groups, strict=True):
        name = str(image if owners[str(stem).casefold()] > 1 else stem)  # a.jpg and a.png keep their extensions
        seen[name.casefold()] += 1
        times = seen[name.casefold()]
        files[folder / (name + (f"#{times}" if times > 1 or "#" in name else "") + suffix)] = indices
    return files


def _check_pairing(files: dict[Path, list[int]], sources: Sequence[Path], kind: Format, path: PathName) -> None:
    file, (index, *_) = next(iter(files.items()))
    found, _ = ImageFinder().candidates(file.stem, file)
    if [Path(image).resolve() for image in found] != [sources[index].resolve()]:
        warn(
            f"{path}: {kind.name} cannot hold image names: a file belongs to the image of its own name, beside it "
            "or under --images"
        )
