"""Where a batch's rows go: standard output, or a file that survives an interruption."""

import json
import os
import sqlite3
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import BinaryIO

from .._core.errors import ActiveShapeError

CHECKPOINT_SECONDS = 1.0


class Output:
    """Rows on a stream.

    Attributes:
        tally: counts of finished `inputs`, `failed` ones, `images`, `frames`, `empty` ones of both, and `objects`.
    """

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self.tally: Counter[str] = Counter()

    def has(self, name: str) -> bool:
        """Whether an earlier run finished this input."""
        return False

    def write(self, rows: bytes) -> None:
        self._stream.write(rows)
        self._stream.flush()

    def finish(self, name: str) -> None:
        """Note that all the rows of an input are written."""
        self.tally["inputs"] += 1


@contextmanager
def standard_output(header: bytes) -> Iterator[Output]:
    output = Output(sys.stdout.buffer)
    output.write(header)
    yield output


def partial_path(target: Path) -> Path:
    return _beside(target, "partial")


@contextmanager
def resumable_file(
    target: Path, header: bytes, settings: dict[str, str], resume: bool, deliver: Callable[[Path, Counter[str]], None]
) -> Iterator[Output]:
    """Gather rows in TARGET.partial, and hand that file to `deliver` when the block ends well.

    TARGET.journal records which inputs the file's first so many bytes hold. Whatever stops a run, the next one cuts
    the file to that length and does the other inputs. It must have the same `settings`.
    """
    partial, journal_path = partial_path(target), _beside(target, "journal")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        resume = resume and partial.exists()
        with closing(_locked_journal(journal_path)) as journal, partial.open("ab") as stream:
            output = _JournalledOutput(stream, journal)
            if not (resume and output.rewind(partial, settings)):
                output.start(header, settings)
            try:
                yield output
            except BaseException:
                if not output.worth_resuming:
                    _remove(stream, journal, partial, journal_path)
                raise
            output.checkpoint()
            stream.close()
            deliver(partial, output.tally)
            _remove(stream, journal, partial, journal_path)
    except OSError as error:
        raise ActiveShapeError(f"{target}: cannot be written: {error.strerror or error}") from error
    except sqlite3.Error as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise ActiveShapeError(f"{target}: another run is writing it") from error
        raise ActiveShapeError(f"{journal_path}: expected the journal of a run: {error}") from error


class _JournalledOutput(Output):
    def __init__(self, stream: BinaryIO, journal: sqlite3.Connection) -> None:
        super().__init__(stream)
        self._journal, self._due = journal, time.monotonic() + CHECKPOINT_SECONDS
        self.worth_resuming = False

    def start(self, header: bytes, settings: dict[str, str]) -> None:
        with self._journal:
            self._journal.execute("DELETE FROM done")
            self._journal.execute("DELETE FROM run")
        self._journal.execute("INSERT INTO run VALUES (?, 0, '{}')", [json.dumps(settings)])
        self._stream.truncate(0)
        self.write(header)

    def rewind(self, partial: Path, settings: dict[str, str]) -> bool:
        """Go back to the last checkpoint, if there is one."""
        if (run := self._journal.execute("SELECT settings, length, tally FROM run").fetchone()) is None:
            return False
        earlier, length, size = json.loads(run[0]), run[1], partial.stat().st_size
        if changed := [name for name in settings if settings[name] != earlier.get(name)]:
            raise ActiveShapeError(
                f"{partial}: was begun with another {changed[0]}: use the same, or --overwrite instead of --resume"
            )
        if size < length:
            raise ActiveShapeError(f"{partial}: expected {length:,} bytes, found {size:,}: use --overwrite instead")
        self._stream.truncate(length)
        self.tally.update(json.loads(run[2]))
        self.worth_resuming = True
        return True

    def has(self, name: str) -> bool:
        return bool(self._journal.execute("SELECT 1 FROM done WHERE name = ?", [_key(name)]).fetchone())

    def finish(self, name: str) -> None:
        super().finish(name)
        self._journal.execute("INSERT INTO done VALUES (?)", [_key(name)])
        if time.monotonic() >= self._due:
            self.checkpoint()

    def checkpoint(self) -> None:
        os.fsync(self._stream.fileno())  # the rows reach the disk before the journal vouches for them
        length = os.fstat(self._stream.fileno()).st_size
        self._journal.execute("UPDATE run SET length = ?, tally = ?", [length, json.dumps(self.tally)])
        self.worth_resuming = True
        self._journal.commit()
        self._due = time.monotonic() + CHECKPOINT_SECONDS


def _locked_journal(path: Path) -> sqlite3.Connection:
    """The lock keeps a second run out, and the system lifts it however this one ends."""
    journal = sqlite3.connect(path, timeout=0)
    try:
        journal.executescript("""
            PRAGMA locking_mode = EXCLUSIVE;
            BEGIN EXCLUSIVE;
            CREATE TABLE IF NOT EXISTS run (settings TEXT, length INTEGER, tally TEXT);
            CREATE TABLE IF NOT EXISTS done (name BLOB PRIMARY KEY) WITHOUT ROWID;
            COMMIT;
        """)
    except sqlite3.Error:
        journal.close()
        raise
    return journal


def _beside(target: Path, ending: str) -> Path:
    return Path(f"{os.path.abspath(target)}.{ending}")  # noqa: PTH100


def _key(name: str) -> bytes:
    return os.fsencode(os.path.abspath(name))  # noqa: PTH100 - unlike resolve(), reads no disk


def _remove(stream: BinaryIO, journal: sqlite3.Connection, *paths: Path) -> None:
    stream.close()
    journal.close()
    for path in paths:
        path.unlink(missing_ok=True)
