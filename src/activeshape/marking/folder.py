"""The images and videos of a project's folder, named by relative paths with forward slashes."""

import hashlib
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path

from .._core.errors import ActiveShapeError, warn
from .._core.files import PathName, walk
from ..images import FramePath, file_and_page, is_image
from ..images.names import is_video

EXPORT = re.compile(r"exports/\d{4}-\d\d-\d\d_[\d_-]+/")
SAMPLES, SAMPLE_BYTES = 16, 1 << 16  # of a video, for its fingerprint


def inside(folder: Path, name: str) -> Path:
    """The file of this name. It is refused if the name, or a link on the way, leads out of the resolved `folder`."""
    path = folder / name
    if "\0" in name or not Path(os.path.realpath(file_and_page(path)[0])).is_relative_to(folder):
        raise ActiveShapeError(f"{name}: expected a file inside {folder}, found a path that leads out of it")
    return path


def frame_in(name: str) -> tuple[str, int] | None:
    """The video and the number, if this is the name of a video's frame."""
    return frame if (frame := FramePath.split(name)) and is_video(frame[0]) else None


def fingerprint(video: Path) -> str:
    """Of its size and of samples of its bytes, since all of them may take minutes to read. Empty if it is absent."""
    try:
        status = video.stat()
        return _fingerprint(video, status.st_size, status.st_mtime_ns)
    except OSError:
        return ""


@lru_cache(1024)
def _fingerprint(video: Path, size: int, modified: int) -> str:
    digest = hashlib.sha256(str(size).encode())
    with video.open("rb") as file:
        for sample in range(SAMPLES):
            file.seek(size * sample // SAMPLES)
            digest.update(file.read(SAMPLE_BYTES))
    return digest.hexdigest()


def file_names(folder: Path) -> list[str]:
    """Every image and video in the folder and below it, except hidden ones, in natural order."""
    names, links = [], []

    def wanted(entry: os.DirEntry[str]) -> bool:
        if not ((is_video(entry) or is_image(entry)) and entry.is_file()):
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
        warn(f"{folder}: left out files that are links to outside it ({len(links):,}), such as {links[0]}")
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
