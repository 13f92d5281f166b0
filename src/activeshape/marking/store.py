"""The project file: one SQLite database in the folder of images."""

import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

import msgspec

from .._core.errors import ActiveShapeError
from .._core.files import PathName
from ..model.scheme import Scheme
from .folder import fingerprint, frame_in, inside, respelled
from .landmarks import NO_LANDMARKS, Landmarks, to_scheme
from .marks import NO_MARKS, Marks, Plain, Status, status
from .migrations import APPLICATION_ID, FORMAT_VERSION, WAITING, stretch, stretch_since, upgrade
from .records import Import, Record
from .tracks import About, Changes
from .view import View

T = TypeVar("T")

PROJECT_FILE = "activeshape.sqlite"


class Conflict(ActiveShapeError):
    """An edit was made to a revision that is no longer the latest."""


class NotFound(ActiveShapeError):
    """The project has no such image, video or tracks."""


class StorageError(ActiveShapeError):
    """The project file cannot be read or written."""


class Sheet(Plain, frozen=True):
    """An image's marks, and the revision that they are (when read) or were made from (when saved)."""

    image: int
    revision: int
    marks: Marks


def is_project(folder: PathName) -> bool:
    """Whether `folder` holds a marking project."""
    return (Path(folder) / PROJECT_FILE).is_file()


class Store:
    """Safe to share between threads. When a method that writes returns, what it wrote is on the disk.

    Only if it is `writable` is a project made, or one of an earlier format changed on the disk.
    """

    def __init__(self, folder: PathName, writable: bool = False) -> None:
        self.folder = Path(folder).resolve()
        self.path = self.folder / PROJECT_FILE
        if not writable and not is_project(folder):
            raise StorageError(f"{folder}: expected a marking project, found no {PROJECT_FILE}")
        self._lock = threading.RLock()
        with self._reporting():
            self._database = _connect(self.path)
            try:
                self._prepare(writable)
            except BaseException:
                self.close()
                raise

    def _prepare(self, writable: bool) -> None:
        # A rollback journal, since a write-ahead log would leave saved edits in a second file. EXTRA also flushes
        # the journal's removal, which is the moment of commit. On macOS only fullfsync empties the drive's cache.
        self._database.execute("PRAGMA synchronous = EXTRA")
        self._database.execute("PRAGMA fullfsync = ON")
        [(application, version)] = self._rows("SELECT * FROM pragma_application_id, pragma_user_version")
        if application != APPLICATION_ID and (not writable or self._rows("SELECT name FROM sqlite_master")):
            raise StorageError(f"{self.path}: expected a marking project, found some other database")
        if version > FORMAT_VERSION:
            raise StorageError(
                f"{self.path}: expected format version {FORMAT_VERSION} at most, found {version}: upgrade activeshape"
            )
        if version == FORMAT_VERSION and not self.setting(WAITING):
            return
        if not writable:
            with closing(self._database) as file:
                self._database = _connect(":memory:")
                file.backup(self._database)
        try:
            with self.writing():
                upgrade(self._database, version)
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            raise StorageError(f"{self.path}: expected format {version}, found damaged content: {error}") from error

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
            except sqlite3.Error as error:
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

    def _decoded(self, text: str, kind: type[T], what: str) -> T:
        try:
            return msgspec.json.decode(text, type=kind)
        except (msgspec.DecodeError, TypeError) as error:
            raise StorageError(f"{self.path}: {what} are damaged: {error}") from error

    def setting(self, key: str, default: Any = None, kind: Any = Any) -> Any:
        """A JSON value of this kind, or bytes."""
        for (value,) in self._rows("SELECT value FROM settings WHERE key = ?", key):
            return value if isinstance(value, bytes) else self._decoded(value, kind, f"the {key}")
        return default

    def set(self, key: str, value: Any) -> None:
        self._rows("REPLACE INTO settings VALUES (?, ?)", key, value if isinstance(value, bytes) else _text(value))

    def view(self) -> View:
        return self.setting("view", View(), View)

    def imports(self) -> dict[str, Import]:
        """By the path from the folder, the latest last."""
        return self.setting("imports", {}, dict[str, Import])

    def set_import(self, file: str, known: Import) -> None:
        with self.writing():
            self.set("imports", {key: value for key, value in self.imports().items() if key != file} | {file: known})

    def images(self) -> list[tuple[int, str, Status]]:
        """The id, name and status of every image that the folder has ever held."""
        return self._rows("SELECT id, name, status FROM images ORDER BY name")

    def register(self, names: Sequence[str]) -> None:
        """Take in the names that the folder holds now. The marks of an image that has gone are kept."""
        with self.writing():
            for old, new in respelled([name for _, name, _ in self.images()], names).items():
                self._rows("UPDATE images SET name = ? WHERE name = ?", new, old)
            self._database.executemany("INSERT OR IGNORE INTO images (name) VALUES (?)", zip(names))
        self.waiting()

    def forget(self, images: Iterable[int]) -> None:
        with self.writing():
            self._database.executemany("DELETE FROM images WHERE id = ?", zip(images))

    def image(self, name: str) -> int:
        """The id of the image with this name, which is taken in if it is new."""
        with self.writing():
            self._rows("INSERT OR IGNORE INTO images (name) VALUES (?)", name)
            return self._rows("SELECT id FROM images WHERE name = ?", name)[0][0]

    def waiting(self) -> frozenset[int]:
        """Finish the upgrade for each image that can be read now, and return those that still wait."""
        with self._lock:
            images = self.setting(WAITING, {}, dict[int, int])
            factors = {}
            for image, version in images.items():
                with suppress(ActiveShapeError):
                    factors[image] = stretch_since(version, self.file(image))
            if factors:
                with self.writing():
                    # Another process may have done some since they were listed.
                    images = self.setting(WAITING, {}, dict[int, int])
                    for image in factors.keys() & images:
                        stretch(self._database, image, *factors[image])
                    self.set(WAITING, {image: images[image] for image in images.keys() - factors})
            return frozenset(images) - factors.keys()

    def _image(self, image: int, columns: str) -> tuple:
        rows = self._rows(f"SELECT {columns} FROM images WHERE id = ?", image) if 0 < image < 2**63 else []
        if not rows:
            raise NotFound(f"image {image}: there is no such image in this project")
        return rows[0]

    def name(self, image: int) -> str:
        return self._image(image, "name")[0]

    def file(self, image: int) -> Path:
        if frame := frame_in(name := self.name(image)):
            self.video(frame[0])
        return inside(self.folder, name)

    def videos(self) -> dict[str, str]:
        """The fingerprint of each, from when it was marked."""
        return self.setting("videos", {}, dict[str, str])

    def fault(self, video: str) -> str:
        """Why the frames of this video cannot be used, if they cannot."""
        if not (now := fingerprint(self.folder / video)):
            return f"{self.folder / video}: expected a video, found no such file. Its marks are kept"
        if self.videos().get(video, now) == now:
            return ""
        return (
            f"{self.folder / video}: expected the video that was marked, found one that has been re-encoded, cut or "
            "damaged since. Its marks are kept. Put the original back, or give this one another name. If it has the "
            "same frames at the same size, run activeshape mark with --same-frames"
        )

    def video(self, name: str) -> Path:
        """The file of one of the project's videos, unless that has a fault."""
        file = inside(self.folder, name)
        if fault := self.fault(name):
            raise ActiveShapeError(fault)
        return file

    def _sheet(self, image: int, name: str, revision: int, text: str | None) -> Sheet:
        return Sheet(image, revision, self._decoded(text, Marks, f"the marks of {name}") if text else NO_MARKS)

    def sheet(self, image: int) -> Sheet:
        return self._sheet(*self._image(image, "id, name, revision, marks"))

    def sheets(self, where: str = "1") -> Iterator[tuple[str, Sheet]]:
        """The name and sheet of each image that meets an SQL condition."""
        for row in self._rows(f"SELECT id, name, revision, marks FROM images WHERE {where}"):
            yield row[1], self._sheet(*row)

    def save_sheets(self, sheets: Iterable[Sheet]) -> list[int]:
        """Save edits and return their revisions, unless an image has changed since the revision that was edited."""
        with self.writing():
            ids = self.landmarks().ids
            return [self._save_sheet(sheet, ids) for sheet in sheets]

    def _save_sheet(self, sheet: Sheet, ids: list[str]) -> int:
        stored = self.sheet(sheet.image)
        if stored.marks == sheet.marks:  # such as a retry whose first answer was lost
            return stored.revision
        if stored.revision != sheet.revision:
            raise Conflict(f"{self.name(sheet.image)} was changed in another tab.")
        values = _text(sheet.marks), status(sheet.marks, ids), sheet.image
        self._rows("UPDATE images SET marks = ?, status = ?, revision = revision + 1 WHERE id = ?", *values)
        return sheet.revision + 1

    def landmarks(self) -> Landmarks:
        return self.setting("landmarks", NO_LANDMARKS, Landmarks)

    def landmarks_revision(self) -> int:
        return self.setting("landmarks_revision", 0, int)

    def save_landmarks(self, landmarks: Landmarks, revision: int) -> int:
        """Save an edit made from `revision`, and return its own."""
        with self.writing():
            stored, latest = self.landmarks(), self.landmarks_revision()
            if landmarks == stored:
                return latest
            if revision != latest:
                raise Conflict("The list of landmarks was changed in another tab.")
            if set(ids := landmarks.ids) != set(stored.ids):
                for _, sheet in self.sheets("status != 'unmarked'"):
                    self._rows("UPDATE images SET status = ? WHERE id = ?", status(sheet.marks, ids), sheet.image)
            self.set("landmarks", landmarks)
            self.set("landmarks_revision", revision + 1)
        return revision + 1

    def scheme(self, landmarks: Landmarks, ids: Sequence[str]) -> Scheme:
        """Of these landmarks, with what the scheme that the project began with says of them."""
        original = self.setting("scheme")
        return to_scheme(landmarks, ids, original and Scheme.from_dict(original))

    def records(self, image: int | None) -> dict[int, Record]:
        """The imported records of an image by their ids, which are in the file's order. None has those of no image."""
        rows = self._rows("SELECT id, record FROM records WHERE image IS ? ORDER BY id", image)
        return {id: self._decoded(text, Record, "the imported records") for id, text in rows}

    def category(self) -> str:
        """That of the first imported object that has points. Objects that the person adds get it too."""
        query = "SELECT record ->> '$.columns.category' FROM records WHERE record ->> 'points' != '{}' LIMIT 1"
        return next((category or "" for (category,) in self._rows(query)), "")

    def add_record(self, image: int | None, record: Record, id: int | None = None) -> int:
        """Store a record after all others, or in the place of the one with this id, and return its id."""
        with self.writing():
            self._rows("REPLACE INTO records VALUES (?, ?, ?)", id, image, _text(record))
            return self._rows("SELECT last_insert_rowid()")[0][0]

    def remove_records(self, ids: Iterable[int]) -> None:
        with self.writing():
            self._database.executemany("DELETE FROM records WHERE id = ?", zip(ids))

    def tracks(self) -> dict[int, About]:
        rows = self._rows("SELECT id, about FROM tracks ORDER BY id")
        return {id: self._decoded(text, About, "the tracks") for id, text in rows}

    def about(self, tracks: int) -> About:
        if not (about := self.tracks().get(tracks)):
            raise NotFound(f"tracks {tracks}: there are no such tracks in this project")
        return about

    def packed_tracks(self, tracks: int, part: Literal["array", "columns"]) -> bytes:
        self.about(tracks)
        return self._rows(f"SELECT {part} FROM tracks WHERE id = ?", tracks)[0][0]

    def add_tracks(self, about: About, array: bytes, columns: bytes) -> int:
        return self._rows("INSERT INTO tracks VALUES (NULL, ?, ?, ?) RETURNING id", _text(about), array, columns)[0][0]

    def remove_tracks(self, tracks: int) -> None:
        self._rows("DELETE FROM tracks WHERE id = ?", tracks)

    def changes(self, tracks: int) -> Changes:
        """They are a setting, since SQLite would write the whole array again with each change to its row."""
        self.about(tracks)
        return self.setting(f"changes {tracks}", Changes(tracks, 0, []), Changes)

    def save_changes(self, edited: Changes) -> int:
        """Save them and return their revision, unless they have changed since the revision that was edited."""
        with self.writing():
            stored = self.changes(edited.tracks)
            if stored.changes == edited.changes:
                return stored.revision
            if stored.revision != edited.revision:
                raise Conflict(f"The tracks of {self.about(edited.tracks).video} were changed in another tab.")
            self.set(f"changes {edited.tracks}", Changes(edited.tracks, edited.revision + 1, edited.changes))
        return edited.revision + 1


def _connect(path: PathName) -> sqlite3.Connection:
    return sqlite3.connect(path, isolation_level=None, check_same_thread=False)


def _text(value: object) -> str:
    return msgspec.json.encode(value).decode()
