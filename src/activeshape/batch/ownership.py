"""Whose pictures a folder holds, so that a job can remove those of inputs that it no longer has, and no other job's.

A job is known by its arguments. The record lies beside the folder, which then holds nothing but pictures. Where
there is none, or none can be kept, such pictures stay.
"""

import hashlib
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

from .inputs import Inputs


def claim(folder: Path, arguments: Sequence[str], inputs: Inputs) -> None:
    """Note that the pictures of these inputs are now this job's. One that names each of its files can lose none."""
    record, job, named = _record(folder), _job(arguments), set(arguments)
    with suppress(OSError, sqlite3.Error):
        if record.exists() or any(item.name not in named for item in inputs):
            record.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(record)) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS owners (stem BLOB PRIMARY KEY, job BLOB) WITHOUT ROWID")
                rows = ((os.fsencode(item.stem), job) for item in inputs)
                database.executemany("INSERT OR REPLACE INTO owners VALUES (?, ?)", rows)


def claimed(folder: Path, arguments: Sequence[str]) -> Iterator[str]:
    """The stems whose pictures this job was the last to make."""
    with suppress(OSError, sqlite3.Error):
        if _record(folder).is_file():
            with closing(sqlite3.connect(_record(folder))) as database:
                for (stem,) in database.execute("SELECT stem FROM owners WHERE job = ?", [_job(arguments)]):
                    yield os.fsdecode(stem)


def _record(folder: Path) -> Path:
    return folder.parent / f".{folder.name}.jobs"


def _job(arguments: Sequence[str]) -> bytes:
    return hashlib.sha256(os.fsencode("\0".join(sorted(map(os.path.abspath, arguments))))).digest()[:8]
