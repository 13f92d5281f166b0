"""The record of which files activeshape wrote. Only those may be replaced or removed, and only if they are unchanged.

It is for files whose names the program chooses, such as crops. A name is no proof: the user may have chosen it too.
"""

import filecmp
import hashlib
import os
import shutil
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

from .errors import ActiveShapeError
from .files import placing_by

SETUP = """
    PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS files (name BLOB PRIMARY KEY, sha256 BLOB, source BLOB, job TEXT) WITHOUT ROWID;
"""


class NotOursError(ActiveShapeError):
    """A file of the user's has the name of one that was to be written."""

    @classmethod
    def at(cls, path: Path) -> Self:
        return cls(
            f"{path}: is kept, because it was edited or there is no record that activeshape wrote it: "
            "move it away, or choose another place for the output"
        )


class Entry(NamedTuple):
    """A file that was written, what it was made from, and by which job."""

    path: Path
    source: str
    job: str


class Ledger:
    """The checksums of the files that were written for one output, which is usually a folder.

    The record is a hidden SQLite file, made when it is first needed. It lies beside a folder that holds only results,
    so that programs can read every file in there, and inside any other folder.
    """

    def __init__(self, output: Path) -> None:
        self.output = output = output.resolve()
        beside, inside = output.parent / f".{output.name}.written", output / ".activeshape-written"
        is_shared = output.is_dir() and (any(output.glob("[!.]*")) or not os.access(output.parent, os.W_OK))
        self._file = inside if inside.exists() or (is_shared and not beside.exists()) else beside
        self._database: sqlite3.Connection | None = None
        self._lock = threading.Lock()

    def __iter__(self) -> Iterator[Entry]:
        """Read a few at a time, so that the record may be changed meanwhile."""
        last = b""
        while rows := self._query("SELECT name, source, job FROM files WHERE name > ? ORDER BY name LIMIT 999", last):
            for name, source, job in rows:
                yield Entry(Path(os.path.normpath(self.output / os.fsdecode(name))), os.fsdecode(source), job)
            last = rows[-1][0]

    def owns(self, path: Path) -> bool:
        """Whether this file is on record, and is still as it was written."""
        rows = self._query("SELECT sha256 FROM files WHERE name = ?", self._name(path))
        return bool(rows) and path.is_file() and not path.is_symlink() and rows == [(_checksum(path),)]

    def check(self, paths: Iterable[Path]) -> None:
        """Refuse to go on if one of these exists and is the user's."""
        for path in paths:
            if os.path.lexists(path) and not self.owns(path):
                raise NotOursError.at(path)

    def place(self, draft: Path, path: Path, source: str = "", job: str = "") -> None:
        """Move a finished file to `path`. It is recorded first, so that a run can be killed at any moment."""
        if not self.remove(path) and os.path.lexists(path):
            if not filecmp.cmp(draft, path, shallow=False):
                raise NotOursError.at(path)
            draft.unlink()  # the user's file already has the right content, and stays theirs
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        self.record(path, draft, source, job)
        shutil.move(draft, path)

    def record(self, path: Path, content: Path, source: str = "", job: str = "") -> None:
        """Note that `path` is ours for as long as it has the bytes that the file `content` has now."""
        row = self._name(path), _checksum(content), os.fsencode(source), job
        self._query("INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?)", *row, create=True)

    def remove(self, path: Path) -> bool:
        """Remove a file if it is ours, and say whether it was."""
        if is_ours := self.owns(path):
            path.unlink()
            self._query("DELETE FROM files WHERE name = ?", self._name(path))
        return is_ours

    def close(self) -> None:
        if self._database:
            self._database.close()

    def _name(self, path: Path) -> bytes:
        name = path.parent.resolve() / path.name
        with suppress(ValueError):  # it is on another drive
            name = name.relative_to(self.output, walk_up=True)
        return os.fsencode(name.as_posix())

    def _query(self, statement: str, *values: bytes | str, create: bool = False) -> list[Any]:
        with self._lock:
            try:
                if not self._database and (create or self._file.exists()):
                    self._database = sqlite3.connect(self._file, timeout=60, autocommit=True, check_same_thread=False)
                    self._database.executescript(SETUP)
                return self._database.execute(statement, values).fetchall() if self._database else []
            except sqlite3.Error as error:
                raise ActiveShapeError(f"{self._file}: expected the record of written files: {error}") from error


@contextmanager
def guarding(output: Path, named: Iterable[Path] = ()) -> Iterator[Ledger]:
    """In this block, every file goes through the ledger of `output`, except those that the user has `named`."""
    ledger, exempt = Ledger(output), {path.resolve() for path in named}
    try:
        with placing_by(lambda draft, path: draft.replace(path) if path in exempt else ledger.place(draft, path)):
            yield ledger
    finally:
        ledger.close()


def _checksum(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
