"""The project file: one SQLite database in the folder of images."""

import json
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self

from .._core.errors import ActiveShapeError
from .._core.files import PathName
from .folder import inside, respelled
from .landmarks import NO_LANDMARKS, Landmarks, ids_of
from .marks import NO_MARKS, Marks, settled, status

PROJECT_FILE = "activeshape.sqlite"
FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"ASMK")
TABLES = (
    "CREATE TABLE settings (key TEXT PRIMARY KEY, value NOT NULL)",
    """CREATE TABLE images (
        id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE,
        status TEXT NOT NULL DEFAULT 'unmarked', revision INTEGER NOT NULL DEFAULT 0, marks TEXT)""",
)


class Conflict(ActiveShapeError):
    """An edit was made to a revision that is no longer the latest."""


class NotFound(ActiveShapeError):
    """The project has no such image."""


class StorageError(ActiveShapeError):
    """The project file cannot be read or written."""


class Sheet(NamedTuple):
    """An image's marks, and the revision that they are (when read) or were made from (when saved)."""

    image: int
    revision: int
    marks: Marks


def is_project(folder: PathName) -> bool:
    """Whether `folder` holds a marking project."""
    return (Path(folder) / PROJECT_FILE).is_file()


class Store:
    """Safe to share between threads. When a method that writes returns, what it wrote is on the disk."""

    def __init__(self, folder: PathName, create: bool = False) -> None:
        self.folder = Path(folder).resolve()
        self.path = self.folder / PROJECT_FILE
        if not create and not is_project(folder):
            raise StorageError(f"{folder}: expected a marking project, found no {PROJECT_FILE}")
        self._lock = threading.RLock()
        with self._reporting():
            self._database = sqlite3.connect(self.path, isolation_level=None, check_same_thread=False)
            try:
                self._prepare(create)
            except BaseException:
                self.close()
                raise

    def _prepare(self, create: bool) -> None:
        # A rollback journal, since a write-ahead log would leave saved edits in a second file. EXTRA also flushes
        # the journal's removal, which is the moment of commit.
        self._database.execute("PRAGMA synchronous = EXTRA")
        if create and not self._rows("SELECT name FROM sqlite_master"):
            with self.writing():
                for statement in TABLES:
                    self._database.execute(statement)
                self._database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                self._database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        [(application, version)] = self._rows("SELECT * FROM pragma_application_id, pragma_user_version")
        if application != APPLICATION_ID:
            raise StorageError(f"{self.path}: expected a marking project, found some other database")
        if version != FORMAT_VERSION:
            raise StorageError(
                f"{self.path}: expected format version {FORMAT_VERSION}, found {version}: upgrade activeshape"
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            self._database.close()

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except (sqlite3.Error, json.JSONDecodeError) as error:
                raise StorageError(f"{self.path}: cannot be used as a marking project: {error}") from error

    @contextmanager
    def writing(self) -> Iterator[None]:
        """All that is written in the block is saved together, or not at all. Blocks may nest."""
        with self._reporting():
            if self._database.in_transaction:
                yield
                return
            with self._database:
                self._database.execute("BEGIN IMMEDIATE")
                yield

    def _rows(self, query: str, *values: object) -> list[tuple]:
        with self._reporting():
            return self._database.execute(query, values).fetchall()

    def setting(self, key: str, default: Any = None) -> Any:
        """A JSON value, or bytes."""
        with self._reporting():
            for (value,) in self._rows("SELECT value FROM settings WHERE key = ?", key):
                return value if isinstance(value, bytes) else json.loads(value)
        return default

    def set(self, key: str, value: Any) -> None:
        self._rows("REPLACE INTO settings VALUES (?, ?)", key, value if isinstance(value, bytes) else json.dumps(value))

    def images(self) -> list[tuple[int, str, str]]:
        """The id, name and status of every image that the folder has ever held."""
        return self._rows("SELECT id, name, status FROM images ORDER BY name")

    def register(self, names: Sequence[str]) -> None:
        """Take in the names that the folder holds now. The marks of an image that has gone are kept."""
        with self.writing():
            for old, new in respelled([name for _, name, _ in self.images()], names).items():
                self._rows("UPDATE images SET name = ? WHERE name = ?", new, old)
            self._database.executemany("INSERT OR IGNORE INTO images (name) VALUES (?)", zip(sorted(names)))

    def _image(self, image: int, columns: str) -> tuple:
        rows = self._rows(f"SELECT {columns} FROM images WHERE id = ?", image) if 0 < image < 2**63 else []
        if not rows:
            raise NotFound(f"image {image}: there is no such image in this project")
        return rows[0]

    def name(self, image: int) -> str:
        return self._image(image, "name")[0]

    def file(self, image: int) -> Path:
        return inside(self.folder, self.name(image))

    def sheet(self, image: int) -> Sheet:
        with self._reporting():
            revision, marks = self._image(image, "revision, marks")
            return Sheet(image, revision, json.loads(marks) if marks else NO_MARKS)

    def marked(self) -> Iterator[tuple[int, str, Marks]]:
        """The id, name and marks of each image that has any."""
        for image, name, text in self._rows("SELECT id, name, marks FROM images WHERE marks NOT NULL ORDER BY name"):
            with self._reporting():
                marks = json.loads(text)
            yield image, name, marks

    def save_sheets(self, sheets: Iterable[Sheet]) -> list[int]:
        """Save edits and return their revisions, unless an image has changed since the revision that was edited."""
        with self.writing():
            ids = ids_of(self.landmarks())
            return [self._save_sheet(sheet, ids) for sheet in sheets]

    def _save_sheet(self, sheet: Sheet, ids: list[str]) -> int:
        stored = self.sheet(sheet.image)
        if stored.marks == sheet.marks:  # such as a retry whose first answer was lost
            return stored.revision
        if stored.revision != sheet.revision:
            raise Conflict(f"{self.name(sheet.image)} was changed in another tab.")
        values = json.dumps(sheet.marks), status(sheet.marks, ids), sheet.image
        self._rows("UPDATE images SET marks = ?, status = ?, revision = revision + 1 WHERE id = ?", *values)
        return sheet.revision + 1

    def landmarks(self) -> Landmarks:
        """The landmarks, with their `revision`."""
        return self.setting("landmarks", NO_LANDMARKS | {"revision": 0})

    def save_landmarks(self, edit: Landmarks, revision: int) -> Landmarks:
        """Save an edit made from `revision`. The marks of a landmark that it drops stay on their images."""
        with self.writing():
            stored = self.landmarks()
            landmarks = stored | edit
            if landmarks == stored:
                return stored
            if stored["revision"] != revision:
                raise Conflict("The list of landmarks was changed in another tab.")
            ids = ids_of(landmarks)
            if set(ids) != set(ids_of(stored)):
                unused = self._restate(ids).difference(ids)
                former = [{"id": p["id"], "name": p["name"], "index": i} for i, p in enumerate(stored["points"])]
                landmarks["removed"] = [point for point in stored["removed"] + former if point["id"] in unused]
            landmarks["revision"] = revision + 1
            self.set("landmarks", landmarks)
        return landmarks

    def _restate(self, ids: list[str]) -> frozenset[str]:
        """Bring each image's status up to date with these landmarks, and return all landmarks that have marks."""
        used: list[str] = []
        for image, _, marks in self.marked():
            self._rows("UPDATE images SET status = ? WHERE id = ?", status(marks, ids), image)
            used.extend(landmark for item in marks["objects"] for landmark in settled(item["points"]))
        return frozenset(used)
