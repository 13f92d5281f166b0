"""Giving each entry its image, or the reason why it has none."""

import os
import re
import zlib
from contextlib import suppress
from functools import cache, lru_cache
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from msgspec import Struct, structs
from PIL import Image, ImageChops, ImageFilter

from ..._core.errors import ActiveShapeError, warn
from ...images import FramePath, image_path, page_count, page_of, read_image
from ...images.names import CONTAINER_SUFFIXES
from ..interface import Entry, Format, Found
from .image_files import DRIVE, ImageFinder, first_object_file, folded, signposted

NAMELESS = "expected the name of an image, found none"
BLOCK, MOST_DIFFERENCE = 8, 6  # pixels, grey levels: saving as JPEG changes no such block's mean by more
_NOT_IN_PATHS = re.compile("[\0\ud800-\udc7f\udd00-\udfff]")


class Lookup(Struct, frozen=True, gc=False):
    """The outcome of looking for one name.

    Attributes:
        exact: whether the files found are where `stated` says.
        folder: the last folder in the name as it was written, if it has one.
    """

    stated: str
    paths: list[str]
    exact: bool
    page: int | None = None
    folder: str = ""


def paired(found: Found, kind: Format, finder: ImageFinder, root: Path) -> tuple[list[Path], dict[Path, str]]:
    """Each entry's image, and the faults of those that are missing or in doubt."""
    lookups = [
        lookup
        for file, entries in groupby(found, key=itemgetter(0))
        for lookup in _lookups([entry for _, entry in entries], file, kind, finder, root)
    ]
    _tell_of_embedded(found, lookups, root)
    doubts = _doubts([lookup for lookup in lookups if len(lookup.paths) == 1], finder, root)
    sources, faults, pages_of = [], {}, cache(page_count)
    for number, ((file, entry), lookup) in enumerate(zip(found, lookups, strict=True), 1):
        stated, paths, page = lookup.stated, lookup.paths, lookup.page
        is_found = len(paths) == 1 and stated not in doubts
        name = paths[0] if is_found else stated or f"{file}#{number}"
        if page is None and entry.page is not None:  # the user's own frame numbers may stand beside single images
            is_paged = name.lower().endswith(CONTAINER_SUFFIXES) or (is_found and entry.page and pages_of(name) > 1)
            page = entry.page if is_paged else None
        if is_found:
            sources.append(_file_path(name) if page is None else page_of(name, page))
            continue
        sources.append(source := image_path(name) if page is None else page_of(name, page))
        if not stated:
            faults[source] = f"{entry.place(file)}: {NAMELESS}"
        elif len(paths) > 1:
            choice = " and ".join(sorted(paths[:2]))
            faults[source] = f"{file}: expected one image for {source.name}, found {choice}: keep one, or use --images"
        elif paths:
            faults[source] = f"{source}: image not found; {file} needs it. {paths[0]} {doubts[stated]}"
        else:
            faults[source] = f"{source}: image not found; {file} needs it (use --images if it is in another folder)"
    return sources, faults


def _file_path(name: str) -> Path:
    """`Path(name)`, at half the cost of parsing each folder's path anew."""
    folder, separator, base = name.rpartition(os.sep)
    return _in_folder(folder + separator).with_name(base)


@lru_cache(16)
def _in_folder(folder: str) -> Path:
    return Path(f"{folder}-")


def _doubts(lookups: list[Lookup], finder: ImageFinder, root: Path) -> dict[str, str]:
    """By the stated name: why the one image that was found elsewhere may be another picture of the same name."""
    if not (moved := [lookup for lookup in lookups if not lookup.exact]):
        return {}
    claims: dict[str, dict[str, str]] = {}
    for lookup in lookups:
        claims.setdefault(lookup.paths[0], {})[lookup.stated.rpartition("/")[0].casefold()] = lookup.stated
    doubts = {
        lookup.stated: "has that name, but could be {} or {}".format(*names.values())
        for lookup in moved
        if len(names := claims[lookup.paths[0]]) > 1
    }
    strays = [it for it in moved if it.folder and not _is_in_its_folder(it) and it.stated not in doubts]
    strays = [it for it in strays if not (finder.images and Path(it.paths[0]).parent == Path(finder.images))]
    if strays and any(map(_is_in_its_folder, lookups)):  # the folders have been kept, so this one is missing
        return doubts | {it.stated: "has that name, but is in another folder, unlike the others" for it in strays}
    for stray in strays[:1]:
        warn(
            f"{root}: images that are not in the folder that it names are taken from another: {len(strays):,}. "
            f"For example, {stray.paths[0]} is taken for {stray.folder}/{Path(stray.stated).name}. Check that they are "
            "the same picture, or name their folder with --images"
        )
    return doubts


def _is_in_its_folder(lookup: Lookup) -> bool:
    return bool(lookup.folder) and (
        lookup.exact or folded(lookup.folder) == folded(Path(lookup.paths[0]).absolute().parent.name)
    )


def _lookups(entries: list[Entry], file: Path, kind: Format, finder: ImageFinder, root: Path) -> list[Lookup]:
    home, has_own_file = str(file.parent), kind.file_for in ("image", "object")
    split = "" if has_own_file else file.stem.rpartition("_")[2]
    by_stem, elsewhere = Lookup("", [], False), None if has_own_file or finder.images else signposted(file)
    if has_own_file:
        stem = first_object_file(file).stem
        if finder.images and file.parent.is_relative_to(root):
            stem = (file.parent.relative_to(root) / stem).as_posix()
        by_stem = Lookup(f"{finder.images or home}/{stem}", *finder.candidates(stem, home))

    def named(name: str) -> Lookup:
        written = (name if name.isprintable() else _NOT_IN_PATHS.sub("\ufffd", name)).replace("\\", "/")
        stated = written if written[0] == "/" or DRIVE.match(written) else f"{finder.images or home}/{written}"
        paths, exact = finder.candidates(written, home, split, kind.names_from_here)
        if not paths and elsewhere:
            paths, exact = elsewhere.candidates(written, home)
        if not paths and (frame := FramePath.split(name)) and not FramePath.split(frame[0]):
            return structs.replace(named(frame[0]), page=frame[1])
        return Lookup(stated, paths, exact, None, written.rpartition("/")[0].rpartition("/")[2].strip("."))

    def lookup(entry: Entry) -> Lookup:
        first = named(entry.image) if entry.image.strip() else by_stem
        if first.paths and entry.embedded is None:
            return first
        second = named(entry.alias) if entry.alias and not first.paths else by_stem
        if entry.embedded is not None:
            return _of_embedded(file, entry.embedded, [*first.paths, *second.paths])
        return second if second.paths else by_stem if by_stem.paths else first

    known: dict[tuple[str, str], Lookup] = {}
    return [known.get(key := (it.image, it.alias)) or known.setdefault(key, lookup(it)) for it in entries]


def _of_embedded(file: Path, checksum: int, candidates: list[str]) -> Lookup:
    """The points are on the picture that the file holds. An image file stands for it only if it is the same picture."""
    inside = page_of(file, 0)
    for candidate in dict.fromkeys(candidates):
        with suppress(OSError, ActiveShapeError):
            if zlib.crc32(Path(candidate).read_bytes()) == checksum or _look_alike(Path(candidate), inside):
                return Lookup(candidate, [candidate], True)
    return Lookup(candidates[0] if candidates else "", [str(file)], True, 0)


def _look_alike(first: Path, second: Path) -> bool:
    pictures = [read_image(path) for path in (first, second)]
    if pictures[0].shape != pictures[1].shape:
        return False
    one, other = (Image.fromarray(picture).filter(ImageFilter.BoxBlur((BLOCK - 1) / 2)) for picture in pictures)
    return not any(ImageChops.difference(one, other).histogram()[MOST_DIFFERENCE + 1 :])


def _tell_of_embedded(found: Found, lookups: list[Lookup], root: Path) -> None:
    pairs = zip(found, lookups, strict=True)
    stale = {
        file: it.stated for (file, entry), it in pairs if entry.embedded is not None and it.page == 0 and it.stated
    }
    for file, image in list(stale.items())[:1]:
        warn(
            f"{root}: files that name one picture and embed another are read with the embedded one: {len(stale):,}, "
            f"such as {file.name}, which names {Path(image).name}"
        )
