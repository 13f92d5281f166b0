"""The tables of the project file, and the steps from each earlier format to the next."""

import json
import sqlite3

from ..images.names import ORDINARY_SUFFIXES

APPLICATION_ID = int.from_bytes(b"ASMK")
WAITING = "unstretched"  # the setting that lists the images whose marks still need `stretch`


def _create(database: sqlite3.Connection) -> None:
    database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    database.execute("CREATE TABLE settings (key TEXT PRIMARY KEY, value NOT NULL)")
    database.execute(
        """CREATE TABLE images (
        id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE,
        status TEXT NOT NULL DEFAULT 'unmarked', revision INTEGER NOT NULL DEFAULT 0, marks TEXT)"""
    )


def _from_format_1(database: sqlite3.Connection) -> None:
    """Format 1 kept what was imported on the objects themselves, and removed landmarks in a list of their own."""
    database.execute("CREATE TABLE records (id INTEGER PRIMARY KEY, image INTEGER, record TEXT NOT NULL)")
    database.execute("CREATE INDEX records_by_image ON records (image)")
    marked = database.execute("SELECT id, name, marks FROM images WHERE marks NOT NULL ORDER BY name").fetchall()
    for image, _, text in marked:
        marks = json.loads(text)
        for item in marks["objects"]:
            if known := {key: item.pop(key) for key in ("id", "group", "scale", "box") if key in item}:
                row = image, json.dumps(known | {"points": item["points"]})
                item["record"] = database.execute("INSERT INTO records (image, record) VALUES (?, ?)", row).lastrowid
        database.execute("UPDATE images SET marks = ? WHERE id = ?", (json.dumps(marks), image))
    settings = {WAITING: [image for image, name, _ in marked if not name.lower().endswith(ORDINARY_SUFFIXES)]}
    for (text,) in database.execute("SELECT value FROM settings WHERE key = 'landmarks'").fetchall():
        settings |= _split_landmarks(json.loads(text))
    database.executemany("REPLACE INTO settings VALUES (?, ?)", [(k, json.dumps(v)) for k, v in settings.items()])


def stretch(database: sqlite3.Connection, image: int, across: float, down: float) -> None:
    """Format 1 marked a DICOM image on its stored pixels, which are now shown square."""

    def moved(x: float, y: float) -> tuple[float, float]:
        return x * across + (across - 1) / 2, y * down + (down - 1) / 2

    def stretched(text: str) -> str:
        content = json.loads(text)
        for item in content.get("objects", [content]):  # an image's marks, or a record
            for point in item["points"].values():
                if "x" in point:
                    point["x"], point["y"] = moved(point["x"], point["y"])
            if box := item.get("box"):
                item["box"] = [*moved(*box[:2]), box[2] * across, box[3] * down]
        return json.dumps(content)

    database.create_function("stretched", 1, stretched)
    database.execute("UPDATE images SET marks = stretched(marks), revision = revision + 1 WHERE id = ?", [image])
    database.execute("UPDATE records SET record = stretched(record) WHERE image = ?", [image])


def _split_landmarks(old: dict) -> dict:
    points = list(old["points"])
    for point in reversed(old["removed"]):
        points.insert(point["index"], {"id": point["id"], "name": point["name"], "removed": True})
    settings = {"landmarks": {"points": points, "contours": old["contours"]}, "landmarks_revision": old["revision"]}
    if origin := old.get("origin"):
        settings["scheme"] = origin | {"reference": [id.removeprefix("#") for id in origin["reference"]] or None}
    return settings


STEPS = (_create, _from_format_1)
FORMAT_VERSION = len(STEPS)


def upgrade(database: sqlite3.Connection, version: int) -> None:
    """Bring a project of this version, or an empty database at 0, to the present format."""
    for step in STEPS[version:]:
        step(database)
    database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
