"""From a Dataset to a file or a folder of files, saying whatever the format cannot hold."""

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from .._core.errors import ActiveShapeError, about, warn
from .._core.files import PathName, replacing, visible_files
from .._core.ledger import Ledger
from ..images import IMAGE_SUFFIXES, file_and_page
from ..images.names import VIDEO_SUFFIXES
from ..model.dataset import Dataset, Origin, indices_by
from .interface import Format, Holds, Target, categories
from .lookup.image_files import ImageFinder, first_object_file, signpost
from .lookup.namer import image_names
from .lookup.placing import unplaced
from .lookup.saving import copied_images, saved_images
from .losses import losses
from .registry import format_for, indexed_by, output_format
from .track_table import has_only_frames

Files = dict[Path, list[int]]


def write_dataset(dataset: Dataset, path: PathName, format: str | None = None) -> None:
    """Write a dataset in the named format, or in the one that the extension stands for.

    A format with a file for each video, image or object makes `path` a folder, unless there is just one and `path` has
    its extension. Images that have no file of their own are saved too, as PNG. What the format cannot hold is named in
    an ActiveShapeWarning.
    """
    kind, target = format_for(dataset, output_format(path, format)), Path(path)
    if kind.file_for == "video" and not has_only_frames(dataset):
        raise ActiveShapeError(f"{path}: expected only frames of videos or stacks for {kind.name}, found single images")
    index_file = kind.index and (target if indexed_by(target) is kind else target / kind.index.name)
    target = index_file.parent if index_file else target
    groups = _groups(dataset, kind)
    single = kind.file_for == "dataset" or (len(groups) == 1 and not index_file and _names_a_file(target, kind))
    if kind.file_for == "video" and not single and _names_a_file(target, kind):
        if not groups:
            warn(f"{target}: not written, since there are no objects")
            return
        raise ActiveShapeError(
            f"{target}: expected a folder for the tracks of {len(groups)} videos, found a file's name"
        )
    if target.exists() and target.is_dir() == single:
        expected, found = ("a file", "a folder") if single else ("a folder", "a file")
        raise ActiveShapeError(f"{target}: expected {expected} to write {kind.name} to, found {found}")
    ledger = Ledger(target)  # before anything is written, which would change where the record is kept
    sources = saved_images(dataset, kind, target.parent / f"{target.stem}_images" if single else target)
    files = {target: groups[0]} if single else _file_names(dataset, sources, groups, target, kind)
    sources = copied_images(dataset, sources, files, kind)
    dataset = replace(dataset, sources=sources)
    with about(f"{target}: expected the size of every image, to write {kind.name}"):
        converted, sizes, turned = unplaced(dataset, kind)
    with ExitStack() as drafts:  # no file takes its place until all are written
        places = {file: drafts.enter_context(replacing(file)) for file in files}  # this makes their folders
        names, way_to_images = image_names(dataset, files, kind)
        _write_files(converted, [names, sizes, turned], files, kind, places)
        if way_to_images:
            drafts.enter_context(replacing(signpost(target))).write_text(way_to_images, "utf-8")
        if kind.index and index_file and files:
            drafts.enter_context(replacing(index_file)).write_text(kind.index.text(dataset), "utf-8")
    present = () if single else visible_files(target)
    others = [file for file in present if file.suffix.lower() == kind.suffixes[0] and file not in files]
    with closing(ledger):
        if way_to_images:
            ledger.record(signpost(target), signpost(target))
        elif kind.keeps_names:
            ledger.remove(signpost(target))
        if kind.file_for == "object" and not single:
            others = _without_surplus(others, files, ledger)
    if not files:
        warn(f"{target}: not written, since there are no objects")
    elif others:
        warn(f"{target}: already held {len(others):,} other {kind.suffixes[0]} files, which may be read with these")
    lost = losses(dataset, kind, sizes)
    if Holds.IMAGE_NAMES not in kind.holds and files and not _finds_its_image(next(iter(files)), sources[0]):
        lost.append("image names (a file goes with the image of its own name, near it or under --images)")
    if lost:
        warn(f"{path}: {kind.name} cannot hold {', '.join(lost)}")


def _groups(dataset: Dataset, kind: Format) -> list[list[int]]:
    """The objects of each file."""
    if kind.file_for == "image":
        return dataset.by_image()
    if kind.file_for == "video":
        return list(indices_by(file_and_page(s)[0] for s in dataset.sources if isinstance(s, Path)).values())
    indices = list(range(len(dataset)))
    return [indices] if kind.file_for == "dataset" else [[index] for index in indices]


def _names_a_file(path: Path, kind: Format) -> bool:
    return path.suffix.lower() in kind.suffixes and not path.is_dir()


def _write_files(
    dataset: Dataset, of_images: list[Sequence[Any]], files: Files, kind: Format, places: dict[Path, Path]
) -> None:
    origins = dataset.origins or [Origin()] * len(dataset)
    texts = [origin.text if origin.format == kind.name else "" for origin in origins]
    numbers = {name: number for number, name in enumerate(kind.index.classes(dataset) if kind.index else ())}
    classes = [numbers.setdefault(name, len(numbers)) for name in categories(dataset)]
    for file, indices in files.items():
        target = Target(file, *([values[index] for index in indices] for values in (*of_images, texts, classes)))
        try:
            own = dataset if len(files) == 1 else dataset.subset(indices)
            if kind.save:
                kind.save(own, places[file])
            elif kind.write:
                with places[file].open("w", encoding="utf-8", newline="") as text:
                    text.writelines(kind.write(own, target))
        except (ActiveShapeError, UnicodeError) as error:
            raise ActiveShapeError(f"{file}: {error}") from error


def _file_names(
    dataset: Dataset, sources: Sequence[Path], groups: list[list[int]], folder: Path, kind: Format
) -> Files:
    """Named after the images, in the same subfolders. An image's second object is photo#2."""
    sources = [file_and_page(source)[0] for source in sources] if kind.file_for == "video" else sources
    parents = {parent: parent.resolve() for parent in {source.parent for source in sources}}
    root = os.path.commonpath(list(parents.values())) if parents else ""
    images = [parents[sources[first].parent].relative_to(root) / sources[first].name for first, *_ in groups]
    suffixes = IMAGE_SUFFIXES + VIDEO_SUFFIXES
    stems = {image: image.with_suffix("") if image.suffix.lower() in suffixes else image for image in images}
    owners = Counter(str(stem).casefold() for stem in stems.values())
    files, seen = {}, Counter[str]()
    for image, indices in zip(images, groups, strict=True):
        name = str(image if owners[str(stems[image]).casefold()] > 1 else stems[image])  # a.jpg beside a.png
        seen[name.casefold()] += 1
        times = seen[name.casefold()]
        within = folder / kind.index.folder(dataset, indices[0]) if kind.index else folder
        is_numbered = times > 1 or ("#" in name and kind.file_for == "object")
        files[within / f"{name}{f'#{times}' * is_numbered}{kind.suffixes[0]}"] = indices
    return files


def _without_surplus(others: list[Path], files: Files, ledger: Ledger) -> list[Path]:
    """Remove our earlier photo#3.pts if photo.pts has been replaced, or the image would keep an object that is gone."""
    for file in files:
        if first_object_file(file) != file:
            ledger.record(file, file)
    return [file for file in others if not (first_object_file(file) in files and ledger.remove(file))]


def _finds_its_image(file: Path, image: Path) -> bool:
    found, _ = ImageFinder().candidates(file.stem, str(file.parent))
    return [Path(path).resolve() for path in found] == [image.resolve()]
