"""What a run has done so far, kept so that another can finish it."""

import json
import os
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from .inputs import Input

TABLES = """
    CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value TEXT);
    CREATE TABLE IF NOT EXISTS stems (stem BLOB PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS done (
        key BLOB PRIMARY KEY, position INTEGER, start INTEGER, length INTEGER, receipt TEXT
    ) WITHOUT ROWID;
"""


class Receipt(NamedTuple):
    """What an input was when it was done, and what came of it besides its rows."""

    stamp: str
    label: str
    stem: str
    counts: Counter[str]
    pictures: list[str]


class Journal:
    """An SQLite file. Its lock keeps a second run out, and the system lifts that however this one ends.

    Nothing counts until `commit`.
    """

    def __init__(self, path: Path) -> None:
        self._database = sqlite3.connect(path, timeout=0)
        try:
            self._database.executescript(f"PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; {TABLES} COMMIT;")
        except sqlite3.Error:
            self._database.close()
            raise
        self.commit, self.close = self._database.commit, self._database.close

    def __getitem__(self, name: str) -> Any:
        """A fact about the run as a whole, or None."""
        row = self._database.execute("SELECT value FROM facts WHERE name = ?", [name]).fetchone()
        return row and json.loads(row[0])

    def __setitem__(self, name: str, value: Any) -> None:
        self._database.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", [name, json.dumps(value)])

    def clear(self) -> None:
        for table in "facts", "stems", "done":
            self._database.execute(f"DELETE FROM {table}")

    def add_stems(self, stems: Iterable[str]) -> None:
        self._database.executemany("INSERT OR IGNORE INTO stems VALUES (?)", ([os.fsencode(stem)] for stem in stems))

    def stems(self) -> Iterator[str]:
        """Of every input that may have pictures, done or not."""
        return (os.fsdecode(stem) for (stem,) in self._database.execute("SELECT stem FROM stems"))

    def add(self, item: Input, start: int, length: int, receipt: Receipt) -> None:
        """Note which bytes of the file of rows are an input's."""
        row = item.key, item.position, start, length, json.dumps(receipt)
        self._database.execute("INSERT INTO done VALUES (?, ?, ?, ?, ?)", row)

    def receipt(self, item: Input) -> Receipt | None:
        row = self._database.execute("SELECT receipt FROM done WHERE key = ?", [item.key]).fetchone()
        return row and Receipt(*json.loads(row[0]))

    def keep_only(self, items: Iterable[Input]) -> None:
        """Give these inputs their new positions, and forget the others."""
        self._database.execute("UPDATE done SET position = NULL")
        for item in items:
            self._database.execute("UPDATE done SET position = ? WHERE key = ?", [item.position, item.key])
        self._database.execute("DELETE FROM done WHERE position IS NULL")

    def spans(self) -> Iterator[tuple[bytes, int, int]]:
        """The key of each input in order, and the start and length of its rows."""
        return self._database.execute("SELECT key, start, length FROM done ORDER BY position")

    def close_up(self, start: int) -> None:
        """Note that the rows now follow one another in order, from `start`."""
        for key, _, length in self.spans():  # sorted before the first is given, so the changes do not disturb it
            self._database.execute("UPDATE done SET start = ? WHERE key = ?", [start, key])
            start += length
