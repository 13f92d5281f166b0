"""The image files of a project's folder, named by relative paths with forward slashes."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from .._core.errors import ActiveShapeError, warn
from ..images import IMAGE_SUFFIXES


def inside(folder: Path, name: str) -> Path:
    """The file of this name. It is refused if the name, or a link on the way, leads out of the resolved `folder`."""
    path = folder / name
    if "\0" in name or not Path(os.path.realpath(path)).is_relative_to(folder):
        raise ActiveShapeError(f"{name}: expected a file inside {folder}, found a path that leads out of it")
    return path


def image_names(folder: Path) -> list[str]:
    """Every image in the folder and below it, except hidden ones."""
    names, links = [], []
    for name, entry in _files(folder, ""):
        if name.encode(errors="replace").decode() != name:
            warn(f"{name!a}: left out, as its name is not Unicode")
        elif entry.is_symlink() and not Path(os.path.realpath(entry)).is_relative_to(folder):
            links.append(name)
        else:
            names.append(name)
    if links:
        warn(f"{folder}: left out images that are links to outside it ({len(links):,}), such as {links[0]}")
    return names


def _files(folder: Path, prefix: str) -> Iterator[tuple[str, os.DirEntry]]:
    try:
        entries = [entry for entry in os.scandir(folder) if not entry.name.startswith(".")]
    except OSError as error:
        warn(f"{folder}: left out: {error.strerror}")
        return
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            yield from _files(folder / entry.name, f"{prefix}{entry.name}/")
        elif entry.name.lower().endswith(IMAGE_SUFFIXES) and entry.is_file():
            yield prefix + entry.name, entry


def respelled(known: Collection[str], found: Collection[str]) -> dict[str, str]:
    """Old name to new, for files whose accents, letter case or slashes changed on the way to another system."""
    candidates: defaultdict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, names in enumerate((set(known).difference(found), set(found).difference(known))):
        for name in names:
            candidates[unicodedata.normalize("NFC", name).casefold().replace("\\", "/")][side].append(name)
    return {old[0]: new[0] for old, new in candidates.values() if len(old) == len(new) == 1}
