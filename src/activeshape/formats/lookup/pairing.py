"""Giving each entry its image, or the reason why it has none."""

import re
import zlib
from contextlib import suppress
from functools import cache
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageChops, ImageFilter

from ..._core.errors import ActiveShapeError, warn
from ...images import page_count, page_of, read_image
from ...images.names import CONTAINER_SUFFIXES, PAGE
from ..base import Entry, Format, Found
from .image_files import DRIVE, ImageFinder, signposted

NAMELESS = "expected the name of an image, found none"
BLOCK, MOST_DIFFERENCE = 8, 6  # pixels, grey levels: saving as JPEG changes no such block's mean by more
_NOT_IN_PATHS = re.compile("[\0\ud800-\udc7f\udd00-\udfff]")


class Lookup(NamedTuple):
    """The outcome of looking for one name: `exact` if the files found are where `stated` says."""

    stated: str
    paths: list[str]
    exact: bool
    page: int | None = None


def paired(found: Found, kind: Format, finder: ImageFinder, root: Path) -> tuple[list[Path], dict[Path, str]]:
    """Each entry's image, and the faults of those that are missing or in doubt."""
    lookups = [
        lookup
        for file, entries in groupby(found, key=itemgetter(0))
        for lookup in _lookups([entry for _, entry in entries], file, kind, finder, root)
    ]
    _tell_of_embedded(found, lookups, root)
    # If a/1.png and b/1.png both lead to the one 1.png, it is not known to be either.
    claimants: dict[str, set[str]] = {}
    if not all(lookup.exact for lookup in lookups if lookup.paths):
        for lookup in lookups:
            if len(lookup.paths) == 1:
                claimants.setdefault(lookup.paths[0], set()).add(lookup.stated.rpartition("/")[0].casefold())
    sources, faults, pages_of = [], {}, cache(page_count)
    for number, ((file, entry), (stated, paths, exact, page)) in enumerate(zip(found, lookups, strict=True), 1):
        is_found = len(paths) == 1 and (exact or len(claimants[paths[0]]) == 1)
        name = paths[0] if is_found else stated or f"{file}#{number}"
        if page is None and entry.page is not None:  # the user's own frame numbers may stand beside single images
            is_paged = name.lower().endswith(CONTAINER_SUFFIXES) or (is_found and entry.page and pages_of(name) > 1)
            page = entry.page if is_paged else None
        sources.append(source := Path(name) if page is None else page_of(name, page))
        if is_found:
            continue
        if not stated:
            faults[source] = f"{entry.place(file)}: {NAMELESS}"
        elif len(paths) > 1:
            choice = " and ".join(sorted(paths[:2]))
            faults[source] = f"{file}: expected one image for {source.name}, found {choice}: keep one, or use --images"
        elif paths:
            faults[source] = f"{source}: image not found; {paths[0]} could be it, or another that {file} names"
        else:
            faults[source] = f"{source}: image not found; {file} needs it (use --images if it is in another folder)"
    return sources, faults


def _lookups(entries: list[Entry], file: Path, kind: Format, finder: ImageFinder, root: Path) -> list[Lookup]:
    home, has_own_file = str(file.parent), kind.file_for != "dataset"
    split = "" if has_own_file else file.stem.rpartition("_")[2]
    by_stem, elsewhere = Lookup("", [], False), None if has_own_file or finder.images else signposted(file)
    if has_own_file:
        stem = re.sub(r"#\d+$", "", file.stem)  # the second object of photo.jpg is photo#2.pts
        if finder.images and file.parent.is_relative_to(root):
            stem = (file.parent.relative_to(root) / stem).as_posix()
        by_stem = Lookup(f"{finder.images or home}/{stem}", *finder.candidates(stem, home))

    def named(name: str) -> Lookup:
        written = _NOT_IN_PATHS.sub("\ufffd", name).replace("\\", "/")
        stated = written if written[0] == "/" or DRIVE.match(written) else f"{finder.images or home}/{written}"
        paths, exact = finder.candidates(written, home, split, kind.names_from_here)
        if not paths and elsewhere:
            paths, exact = elsewhere.candidates(written, home)
        if not paths and (paged := PAGE.fullmatch(name)) and "#" not in paged[1][-11:]:
            return named(paged[1])._replace(page=int(paged[2]))
        return Lookup(stated, paths, exact)

    def lookup(entry: Entry) -> Lookup:
        first = named(entry.image) if entry.image.strip() else by_stem
        second = named(entry.alias) if entry.alias and not first.paths else by_stem
        if entry.embedded is not None:
            return _of_embedded(file, entry.embedded, [*first.paths, *second.paths])
        return first if first.paths or not (second.paths or by_stem.paths) else second if second.paths else by_stem

    known: dict[str, Lookup] = {}
    return [known.get(entry.image) or known.setdefault(entry.image, lookup(entry)) for entry in entries]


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
