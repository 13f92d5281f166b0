"""From the command's arguments to a list of images and videos, in a stable order."""

# ruff: noqa: PTH100, PTH112, PTH113, PTH207 - os.path reads no disk for abspath and never raises on a strange name

import glob
import os
import pickle
import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

from .._core.errors import ActiveShapeError, warn
from .._core.files import PathName, in_natural_order, walk
from ..images import is_image
from ..images.names import UNREAD_SUFFIXES, is_video

LIST_SUFFIXES = (".txt", ".lst")
LONGEST_LINE = 4096
_EXTENSION = re.compile(r"(?<=[^/])\.\d?[a-z]\w*$", re.I)  # the end of a DICOM UID is none


class Input(NamedTuple):
    """One image, stack of pages, video or camera.

    Attributes:
        name: the path as the user would type it, or a camera's index.
        stem: a relative path without extension, which names the pictures made from it. No two inputs share one.
        fault: why it cannot be read, if that is already known.
        is_named: whether the user named this very file, and not a folder or a pattern.
        position: its place among the inputs.
        label: what the output calls it.
        boxes: where its objects are, if the user has said.
    """

    name: str
    stem: str
    fault: str = ""
    is_camera: bool = False
    is_named: bool = True
    position: int = 0
    label: str = ""
    boxes: Sequence[Sequence[float]] | None = None

    @property
    def is_video(self) -> bool:
        return not self.fault and (self.is_camera or is_video(self.name))

    @property
    def key(self) -> bytes:
        """The same for a file however its path is typed."""
        return os.fsencode(os.path.abspath(self.name))


class Inputs:
    """Each file once, listed before the work begins. They are kept in a database, so that memory stays flat."""

    def __init__(self, database: sqlite3.Connection, items: Iterable[Input]) -> None:
        self._database, self.stems = database, Stems(database)
        self._count = self.video_count = 0
        database.execute("CREATE TABLE inputs (key BLOB UNIQUE, item BLOB)")
        for item in items:
            if not database.execute("SELECT 1 FROM inputs WHERE key = ?", [key := item.key]).fetchone():
                item = item._replace(stem=self.stems.unused(item.stem), position=self._count)
                database.execute("INSERT INTO inputs VALUES (?, ?)", [key, pickle.dumps(tuple(item))])
                self._count += 1
                self.video_count += item.is_video

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Input]:
        return (
            Input(*pickle.loads(item)) for (item,) in self._database.execute("SELECT item FROM inputs ORDER BY rowid")
        )


class Stems:
    """A set of stems, in which letter case does not count, as on Windows and macOS."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        database.execute("CREATE TABLE stems (key BLOB PRIMARY KEY, stem BLOB, uses INTEGER) WITHOUT ROWID")

    def __contains__(self, stem: str) -> bool:
        return bool(self._database.execute("SELECT 1 FROM stems WHERE key = ?", [_folded(stem)]).fetchone())

    def __iter__(self) -> Iterator[str]:
        return (os.fsdecode(stem) for (stem,) in self._database.execute("SELECT stem FROM stems"))

    def add(self, stem: str) -> bool:
        """False if it was there already."""
        row = _folded(stem), os.fsencode(stem)
        return bool(self._database.execute("INSERT OR IGNORE INTO stems VALUES (?, ?, 1)", row).rowcount)

    def discard(self, stem: str) -> None:
        self._database.execute("DELETE FROM stems WHERE key = ?", [_folded(stem)])

    def unused(self, stem: str) -> str:
        """Add and return this stem or, if it is taken, one such as `stem~2`."""
        if self.add(stem):
            return stem
        self._database.execute("UPDATE stems SET uses = uses + 1 WHERE key = ?", [_folded(stem)])
        [(uses,)] = self._database.execute("SELECT uses FROM stems WHERE key = ?", [_folded(stem)])
        return self.unused(f"{stem}~{uses}")


def find_inputs(arguments: Sequence[str]) -> Iterator[Input]:
    """In the order of the arguments; within a folder or a pattern, by name."""
    for argument in arguments:
        yield from _expand(argument)


def check_inputs(inputs: Inputs, arguments: Sequence[str]) -> None:
    """Refuse a run in which no argument names anything, before it leaves an output with only a typo in it."""
    if all(item.fault for item in inputs):
        raise ActiveShapeError(next((item.fault for item in inputs), f"{arguments[0]}: expected images, found none"))


def stamp_of(path: PathName) -> str:
    """Changes when a file is edited or replaced. Empty if there is no such file."""
    try:
        status = Path(path).stat()
    except OSError, ValueError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _folded(stem: str) -> bytes:
    return os.fsencode(stem.casefold())


def _expand(argument: str) -> Iterator[Input]:
    """At least one input: an argument that leads to none is itself a faulty one."""
    if os.path.isdir(argument):
        items, expected = _in_folder(argument), "images or videos in this folder"
    elif argument.lower().endswith(LIST_SUFFIXES) and os.path.isfile(argument):
        items, expected = _in_list(argument), "paths in this list"
    elif os.path.lexists(argument):
        items, expected = iter([_file(argument)]), ""
    elif re.fullmatch("[0-9]{1,3}", argument):
        items, expected = iter([Input(argument, f"camera{argument}", is_camera=True)]), ""
    else:
        items, expected = _matching(argument), "a file, a folder or a pattern that matches images"
    yield next(items, None) or _file(argument, f"{argument}: expected {expected}, found none")
    yield from items


def _file(name: str, fault: str = "") -> Input:
    return Input(name, _EXTENSION.sub("", PurePath(name).name), fault)


class _Sieve:
    """Lets images and videos through, and keeps count of the pictures that it cannot."""

    def __init__(self) -> None:
        self._count, self._first = 0, ""

    def passes(self, path: PathName) -> bool:
        if (name := os.fspath(path)).lower().endswith(UNREAD_SUFFIXES):
            self._count, self._first = self._count + 1, self._first or name
            return False
        return is_video(name) or is_image(path)

    def report(self) -> None:
        if self._count:
            warn(f"passed over pictures of kinds that cannot be read: {self._count:,}, such as {self._first}")


def _in_folder(folder: str, within: str = "") -> Iterator[Input]:
    sieve = _Sieve()
    for name, fault in walk(folder, sieve.passes, follow_links=True):
        path = str(PurePath(folder, name))
        yield _file(path, fault) if fault else Input(path, within + _EXTENSION.sub("", name), is_named=False)
    sieve.report()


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
    sieve = _Sieve()
    for name in in_natural_order(glob.iglob(pattern, recursive=True)):
        if Path(name).is_dir():
            yield from _in_folder(name, f"{PurePath(name).name}/".lstrip("./"))
        elif sieve.passes(name):
            yield _file(name)._replace(is_named=False)
    sieve.report()
