"""The tables of the project file, and the steps from each earlier format to the next."""

import json
import math
import sqlite3
from pathlib import Path

from ..images import FramePath, file_and_page, image_layout
from ..images.dicom import open_dicom, pixel_sides, squaring
from ..images.names import CONTAINER_SUFFIXES, ORDINARY_SUFFIXES, is_dicom

APPLICATION_ID = int.from_bytes(b"ASMK")
WAITING = "unstretched"  # the setting with the images whose marks still need `stretch`, and the format of each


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
    settings = {WAITING: {image: 1 for image, name, _ in marked if _may_be_dicom(name)}}
    for (text,) in database.execute("SELECT value FROM settings WHERE key = 'landmarks'").fetchall():
        settings |= _split_landmarks(json.loads(text))
    database.executemany("REPLACE INTO settings VALUES (?, ?)", [(k, json.dumps(v)) for k, v in settings.items()])


def _from_format_2(database: sqlite3.Connection) -> None:
    """Format 2 had no tracks, and showed some DICOM images with pixels that were not square."""
    database.execute(
        """CREATE TABLE tracks (
        id INTEGER PRIMARY KEY AUTOINCREMENT, about TEXT NOT NULL, array BLOB NOT NULL, columns BLOB NOT NULL)"""
    )
    used = database.execute("SELECT id, name FROM images WHERE marks NOT NULL OR id IN (SELECT image FROM records)")
    waiting = {str(image): 2 for image, name in used if _may_be_dicom(name)}
    for (text,) in database.execute("SELECT value FROM settings WHERE key = ?", [WAITING]).fetchall():
        waiting |= json.loads(text)
    database.execute("REPLACE INTO settings VALUES (?, ?)", (WAITING, json.dumps(waiting)))


def _may_be_dicom(name: str) -> bool:
    file = page[0] if (page := FramePath.split(name)) else name
    return not file.lower().endswith(ORDINARY_SUFFIXES + CONTAINER_SUFFIXES)


def stretch_since(version: int, path: Path) -> tuple[float, float]:
    """How much wider and taller an image is shown now than in this format. Format 1 showed the stored pixels."""
    across, down = image_layout(path).stretch
    if version == 1 or not is_dicom(path):
        return across, down
    before = _stretch_in_format_2(file_and_page(path)[0])
    return across / before[0], down / before[1]


def _stretch_in_format_2(file: Path) -> tuple[float, float]:
    """It went by the first of three attributes, and by nothing else."""
    content = open_dicom(file)
    shared = content.get("SharedFunctionalGroupsSequence")
    holder = ((shared and shared[0].get("PixelMeasuresSequence")) or [content])[0]
    stated = map(holder.get, ("PixelSpacing", "ImagerPixelSpacing", "NominalScannedPixelSpacing"))
    return squaring(*next(filter(None, map(pixel_sides, stated)), (1, 1)))


def stretch(database: sqlite3.Connection, image: int, across: float, down: float) -> None:
    """Move an image's marks and records with its pixels."""
    if math.isclose(across, 1) and math.isclose(down, 1):
        return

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
        if ruler := content.get("ruler"):
            ruler["ends"] = [moved(*end) for end in ruler["ends"]]
        return json.dumps(content)

    database.create_function("stretched", 1, stretched)
    query = "UPDATE images SET marks = stretched(marks), revision = revision + 1 WHERE id = ? AND marks NOT NULL"
    database.execute(query, [image])
    database.execute("UPDATE records SET record = stretched(record) WHERE image = ?", [image])


def _split_landmarks(old: dict) -> dict:
    points = list(old["points"])
    for point in reversed(old["removed"]):
        points.insert(point["index"], {"id": point["id"], "name": point["name"], "removed": True})
    settings = {"landmarks": {"points": points, "contours": old["contours"]}, "landmarks_revision": old["revision"]}
    if origin := old.get("origin"):
        settings["scheme"] = origin | {"reference": [id.removeprefix("#") for id in origin["reference"]] or None}
    return settings


STEPS = (_create, _from_format_1, _from_format_2)
FORMAT_VERSION = len(STEPS)


def upgrade(database: sqlite3.Connection, version: int) -> None:
    """Bring a project of this version, or an empty database at 0, to the present format."""
    for step in STEPS[version:]:
        step(database)
    database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
