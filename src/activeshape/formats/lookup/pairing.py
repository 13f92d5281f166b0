"""Giving each entry its image, or the reason why it has none."""

import re
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from ..base import Format
from ..matching import Found, place
from .finder import DRIVE, ImageFinder

NAMELESS = "expected the name of an image, found none"
_NOT_IN_PATHS = re.compile("[\0\ud800-\udc7f\udd00-\udfff]")


class Lookup(NamedTuple):
    """The outcome of looking for one name: `exact` if the files found are where `stated` says."""

    stated: str
    paths: list[str]
    exact: bool


def paired(found: Found, kind: Format, finder: ImageFinder, root: Path) -> tuple[list[Path], dict[Path, str]]:
    """Each entry's image, and the faults of those that are missing or in doubt."""
    lookups = [
        lookup
        for file, entries in groupby(found, key=itemgetter(0))
        for lookup in _lookups([entry.image for _, entry in entries], file, kind, finder, root)
    ]
    # If a/1.png and b/1.png both lead to the one 1.png, it is not known to be either.
    claimants: dict[str, set[str]] = {}
    if not all(lookup.exact for lookup in lookups if lookup.paths):
        for lookup in lookups:
            if len(lookup.paths) == 1:
                claimants.setdefault(lookup.paths[0], set()).add(lookup.stated.rpartition("/")[0].casefold())
    sources, faults = [], {}
    for number, ((file, entry), (stated, paths, exact)) in enumerate(zip(found, lookups, strict=True), 1):
        if len(paths) == 1 and (exact or len(claimants[paths[0]]) == 1):
            sources.append(Path(paths[0]))
            continue
        sources.append(source := Path(stated or f"{file}#{number}"))
        if not stated:
            faults[source] = f"{place(file, entry)}: {NAMELESS}"
        elif len(paths) > 1:
            choice = " and ".join(sorted(paths[:2]))
            faults[source] = f"{file}: expected one image for {source.name}, found {choice}: keep one, or use --images"
        elif paths:
            faults[source] = f"{source}: image not found; {paths[0]} could be it, or another that {file} names"
        else:
            faults[source] = f"{source}: image not found; {file} needs it (use --images if it is in another folder)"
    return sources, faults


def _lookups(names: list[str], file: Path, kind: Format, finder: ImageFinder, root: Path) -> list[Lookup]:
    home, own_file = str(file.parent), kind.file_for != "dataset"
    split = "" if own_file else file.stem.rpartition("_")[2]
    lookups = {"": Lookup("", [], False)}
    if own_file:
        stem = re.sub(r"#\d+$", "", file.stem)  # the second object of photo.jpg is photo#2.pts
        if finder.images and file != root:
            stem = (file.parent.relative_to(root) / stem).as_posix()
        lookups[""] = Lookup(f"{finder.images or home}/{stem}", *finder.candidates(stem, home))
    for name in dict.fromkeys(filter(str.strip, names)):
        written = _NOT_IN_PATHS.sub("\ufffd", name).replace("\\", "/")
        stated = written if written[0] == "/" or DRIVE.match(written) else f"{finder.images or home}/{written}"
        # Our own CSV may have come from standard output, with paths as they were typed.
        lookup = Lookup(stated, *finder.candidates(written, home, split, from_here=kind.name == "csv"))
        lookups[name] = lookup if lookup.paths or not lookups[""].paths else lookups[""]
    return [lookups.get(name, lookups[""]) for name in names]
