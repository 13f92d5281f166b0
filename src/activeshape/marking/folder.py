"""The image files of a project's folder, named by relative paths with forward slashes."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from .._core.errors import ActiveShapeError, warn
from .._core.files import PathName, walk
from ..images import file_and_page, is_image

EXPORT = re.compile(r"exports/\d{4}-\d\d-\d\d_[\d_-]+/")


def inside(folder: Path, name: str) -> Path:
    """The file of this name. It is refused if the name, or a link on the way, leads out of the resolved `folder`."""
    path = folder / name
    if "\0" in name or not Path(os.path.realpath(file_and_page(path)[0])).is_relative_to(folder):
        raise ActiveShapeError(f"{name}: expected a file inside {folder}, found a path that leads out of it")
    return path


def image_names(folder: Path) -> list[str]:
    """Every image in the folder and below it, except hidden ones, in natural order."""
    names, links = [], []

    def wanted(entry: os.DirEntry[str]) -> bool:
        if not (is_image(entry) and entry.is_file()):
            return False
        if entry.is_symlink() and not Path(os.path.realpath(entry)).is_relative_to(folder):
            links.append(entry.name)
            return False
        return True

    for name, fault in walk(folder, wanted):
        if EXPORT.match(name):
            continue  # some formats are written with copies of the images
        if fault:
            warn(fault)
        elif name.encode(errors="replace").decode() != name:
            warn(f"{name!a}: left out, as its name is not Unicode")
        else:
            names.append(name)
    if links:
        warn(f"{folder}: left out images that are links to outside it ({len(links):,}), such as {links[0]}")
    return names


def path_from(folder: Path, path: PathName) -> str:
    """The way from the resolved `folder` to a file, which holds when both are moved. The file may be a link."""
    whole = Path(path).parent.resolve() / Path(path).name
    return Path(os.path.relpath(whole, folder) if whole.anchor == folder.anchor else whole).as_posix()


def respelled(known: Collection[str], found: Collection[str]) -> dict[str, str]:
    """Old name to new, for files whose accents, letter case or slashes changed on the way to another system."""
    candidates: defaultdict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, names in enumerate((set(known).difference(found), set(found).difference(known))):
        for name in names:
            candidates[unicodedata.normalize("NFC", name).casefold().replace("\\", "/")][side].append(name)
    return {old[0]: new[0] for old, new in candidates.values() if len(old) == len(new) == 1}
