"""Walking folders in natural order, and writing files so that none is ever left half written."""

import os
import re
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from .errors import ActiveShapeError

if TYPE_CHECKING:
    import sqlite3

PathName = str | PathLike[str]
_NUMBER = re.compile("0*([0-9]+)")
_placers: list[Callable[[Path, Path], object]] = [Path.replace]  # the last one is used


@contextmanager
def replacing(path: PathName) -> Iterator[Path]:
    """Yield a temporary path with the same extension, which takes the place of `path` if the block succeeds."""
    target = Path(path).resolve()
    draft = target.with_name(f".{secrets.token_hex(6)}{target.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            with suppress(OSError):  # a private file stays private
                shutil.copymode(target, draft)
            _placers[-1](draft, target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise ActiveShapeError(f"{path}: cannot be written: {error.strerror or error}") from error


@contextmanager
def placing_by(place: Callable[[Path, Path], object]) -> Iterator[None]:
    """In this block, `replacing` ends with `place(draft, path)`. It holds on every thread, so it is for commands."""
    _placers.append(place)
    try:
        yield
    finally:
        _placers.pop()


def natural(name: str) -> tuple[str, str]:
    """A sort key that puts "p2" before "p10", whatever the letter case, the same on every system."""
    return _NUMBER.sub(lambda number: f"{len(number[1]):03}{number[1]}", name.casefold()), name


def in_natural_order(names: Iterable[str]) -> Iterator[str]:
    """Sorted by `natural`, in memory that does not grow with their number."""
    with scratch_database() as database:
        database.execute("CREATE TABLE names (key BLOB, name BLOB)")
        rows = ((os.fsencode(key), os.fsencode(name)) for key, name in map(natural, names))
        database.executemany("INSERT INTO names VALUES (?, ?)", rows)
        for (name,) in database.execute("SELECT name FROM names ORDER BY key, name"):
            yield os.fsdecode(name)


def scratch_database() -> closing[sqlite3.Connection]:
    """An unnamed database, which spills into a temporary file."""
    import sqlite3

    return closing(sqlite3.connect("", check_same_thread=False))


def walk(
    folder: PathName, wanted: Callable[[os.DirEntry[str]], object] = bool, follow_links: bool = False
) -> Iterator[tuple[str, str]]:
    """The `wanted` files in and under a folder, but for hidden ones, in natural order and flat memory.

    Each is its path from `folder`, with forward slashes, and "". A folder that cannot be listed is its path and why.
    Links to folders are followed if asked, but not in circles.
    """

    def listed(entry: os.DirEntry[str]) -> str:
        if entry.name.startswith(".") or entry.name == "__MACOSX":
            return ""
        if entry.is_symlink() and os.path.isdir(entry):  # noqa: PTH112 - is_dir raises on a link to itself
            return f"{entry.name}/" if follow_links else ""
        if entry.is_dir(follow_symlinks=False):
            return f"{entry.name}/"
        return entry.name if wanted(entry) else ""

    def under(within: str, parents: tuple[str, ...]) -> Iterator[tuple[str, str]]:
        if (real := os.path.realpath(Path(folder, within))) in parents:
            return
        try:
            with os.scandir(Path(folder, within)) as entries:
                for name in in_natural_order(filter(None, map(listed, entries))):
                    if name.endswith("/"):
                        yield from under(within + name, (*parents, real))
                    else:
                        yield within + name, ""
        except OSError as error:
            yield within, f"{Path(folder, within)}: expected a folder that can be listed: {error.strerror}"

    return under("", ())


def visible_files(folder: Path) -> Iterator[Path]:
    """Every file that `walk` can reach."""
    return (folder / name for name, fault in walk(folder) if not fault)
