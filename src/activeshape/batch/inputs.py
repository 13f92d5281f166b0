"""From the command's arguments to a stream of images and videos, in a stable order."""

# ruff: noqa: PTH100, PTH112, PTH113, PTH207 - os.path reads no disk for abspath and never raises on a strange name

import glob
import os
import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path, PurePath

from .._core.errors import ActiveShapeError
from ..images import IMAGE_SUFFIXES
from ..video.frames import VIDEO_SUFFIXES

LIST_SUFFIXES = (".txt", ".lst")
LONGEST_LINE = 4096
_NUMBER = re.compile("0*([0-9]+)")


@dataclass(frozen=True)
class Input:
    """One image, video or camera.

    Attributes:
        name: the path as the user would type it, or a camera's index.
        stem: a relative path without extension, which names the pictures made from it. No two inputs share one.
        fault: why it cannot be read, if that is already known.
        label: what the output calls it.
        boxes: where its objects are, if the user has said.
    """

    name: str
    stem: str
    fault: str = ""
    is_camera: bool = False
    label: str = ""
    boxes: Sequence[Sequence[float]] | None = None

    @property
    def is_video(self) -> bool:
        return self.is_camera or self.name.lower().endswith(VIDEO_SUFFIXES)


def check_arguments(arguments: Sequence[str]) -> None:
    """Refuse a run in which no argument names anything, before it leaves an output with only a typo in it."""
    faults = (item.fault for argument in arguments for item in _expand(argument))
    if (fault := next(faults)) and all(faults):
        raise ActiveShapeError(fault)


def find_inputs(arguments: Sequence[str], ignore: Callable[[str], bool] = lambda name: False) -> Iterator[Input]:
    """Every file once, in the order of the arguments; within a folder or a pattern, by name.

    `ignore` leaves out files that are not named one by one.
    """
    with _scratch_database() as seen:
        seen.execute("CREATE TABLE paths (path BLOB PRIMARY KEY) WITHOUT ROWID")
        seen.execute("CREATE TABLE stems (stem BLOB PRIMARY KEY, uses INTEGER) WITHOUT ROWID")
        for argument in arguments:
            for item in _expand(argument):
                path = os.fsencode(os.path.abspath(item.name))
                if item.name != argument and ignore(item.name):
                    continue
                if seen.execute("INSERT OR IGNORE INTO paths VALUES (?)", [path]).rowcount:
                    yield replace(item, stem=_unused_stem(seen, item.stem))


def _unused_stem(seen: sqlite3.Connection, stem: str) -> str:
    claim = "INSERT INTO stems VALUES (?, 1) ON CONFLICT DO UPDATE SET uses = uses + 1 RETURNING uses"
    [(uses,)] = seen.execute(claim, [os.fsencode(stem.casefold())])
    return stem if uses == 1 else _unused_stem(seen, f"{stem}~{uses}")


def _expand(argument: str) -> Iterator[Input]:
    """At least one input: an argument that leads to none is itself a faulty one."""
    if os.path.isdir(argument):
        items, expected = _in_folder(argument), "images in this folder"
    elif _is_list(argument):
        items, expected = _in_list(argument), "paths in this list"
    elif os.path.lexists(argument):
        items, expected = iter([_file(argument)]), ""
    elif re.fullmatch("[0-9]{1,3}", argument):
        items, expected = iter([Input(argument, f"camera{argument}", is_camera=True)]), ""
    else:
        items, expected = _matching(argument), "a file, a folder or a pattern that matches images"
    yield next(items, None) or _file(argument, f"{argument}: expected {expected}, found none")
    yield from items


def _is_list(argument: str) -> bool:
    return argument.lower().endswith(LIST_SUFFIXES) and os.path.isfile(argument)


def _file(name: str, fault: str = "") -> Input:
    return Input(name, PurePath(name).stem, fault)


def _in_folder(folder: str, within: str = "", parents: tuple[Path, ...] = ()) -> Iterator[Input]:
    """The images in and under a folder, without hidden ones. Links are followed, but not in circles."""
    if (real := Path(folder).resolve()) in parents:
        return
    try:
        with os.scandir(folder) as entries:
            for name in _sorted(filter(None, map(_wanted_name, entries))):
                if name.endswith("/"):
                    yield from _in_folder(str(PurePath(folder, name)), within + name, (*parents, real))
                else:
                    yield Input(str(PurePath(folder, name)), within + name.rpartition(".")[0])
    except OSError as error:
        yield _file(folder, f"{folder}: expected a folder that can be listed: {error.strerror}")


def _wanted_name(entry: os.DirEntry[str]) -> str:
    """An image's name, a folder's with a slash, or nothing."""
    if entry.name.startswith("."):
        return ""
    if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():  # is_dir raises on a link to itself
        return f"{entry.name}/"
    return entry.name if entry.name.lower().endswith(IMAGE_SUFFIXES) else ""


def _in_list(listing: str) -> Iterator[Input]:
    """A path a line, as it would be typed in the current folder."""
    try:
        with Path(listing).open(encoding="utf-8-sig", errors="surrogateescape") as lines:
            for line in iter(lambda: lines.readline(LONGEST_LINE), ""):
                if "\0" in line or len(line) == LONGEST_LINE:
                    yield _file(listing, f"{listing}: expected UTF-8 text with a path a line, found something else")
                    return
                name = line.strip().strip('"')  # Windows copies a path in quotes
                if os.path.isdir(name):
                    yield from _in_folder(name)
                elif name:
                    yield _file(name, "" if os.path.lexists(name) else f"{name}: is listed in {listing}, but not found")
    except OSError as error:
        yield _file(listing, f"{listing}: expected a list of paths: {error.strerror}")


def _matching(pattern: str) -> Iterator[Input]:
    for name in _sorted(glob.iglob(pattern, recursive=True)):
        if Path(name).is_dir():
            yield from _in_folder(name, f"{PurePath(name).name}/".lstrip("./"))
        elif name.lower().endswith(IMAGE_SUFFIXES + VIDEO_SUFFIXES):
            yield _file(name)


def _sorted(names: Iterable[str]) -> Iterator[str]:
    """With frame2 before frame10, the same on every system."""
    with _scratch_database() as database:
        database.execute("CREATE TABLE names (key BLOB, name BLOB)")
        rows = ((os.fsencode(_NUMBER.sub(_led_by_length, name.casefold())), os.fsencode(name)) for name in names)
        database.executemany("INSERT INTO names VALUES (?, ?)", rows)
        for (name,) in database.execute("SELECT name FROM names ORDER BY key, name"):
            yield os.fsdecode(name)


def _led_by_length(number: re.Match[str]) -> str:
    return f"{len(number[1]):03}{number[1]}"


def _scratch_database() -> closing[sqlite3.Connection]:
    """An unnamed database spills into a temporary file, so memory does not grow with the number of inputs."""
    return closing(sqlite3.connect("", check_same_thread=False))
