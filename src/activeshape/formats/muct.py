"""The CSV of the MUCT face database: name, tag, x00, y00 and so on, with 0,0 for a missing point."""

import re
from collections.abc import Iterator

import numpy as np

from ..model.dataset import Dataset
from ..model.scheme import Scheme
from .interface import Entry, Format, Holds, Source, Target, near_the_top
from .numbers import marking_missing
from .tables import reader
from .tables.cells import csv_row

NAME = re.compile(r"i(?P<mirrored>r?)(?P<subject>\d{3})[a-z][a-e]-[fm]\w$")


def read(source: Source) -> list[Entry]:
    entries, left_of_zero = [], []
    for entry in reader.read(source):
        entry.columns = None
        entry.points[(entry.points == 0).all(1)] = np.nan
        if match := NAME.search(entry.image.strip()):
            if match["mirrored"]:  # no image file: training makes its own mirrored copies
                continue
            entry.group = match["subject"]
            left_of_zero.append((entry.points[:, 0] < 0).mean())
        entries.append(entry)
    centred = bool(left_of_zero) and np.mean(left_of_zero) > 0.1  # muct76.csv: from the middle of 480 x 640, y up
    faces = Scheme.load("muct76")
    for entry in entries:
        entry.scheme = faces if len(entry.points) == len(faces) else None
        if centred:
            entry.points = entry.points * (1, -1) + (240, 320)
    return entries


def write(dataset: Dataset, target: Target) -> Iterator[str]:
    yield csv_row("name", "tag", *(f"{axis}{i:02}" for i in range(len(dataset.scheme)) for axis in "xy"))
    for image, shape in zip(target.images, marking_missing(dataset.shapes, 0), strict=True):
        name = stem if NAME.search(stem := image.removesuffix(".jpg")) else image
        yield csv_row(name, "0000", shape)


FORMAT = Format(
    name="muct",
    title="MUCT CSV",
    suffixes=(".csv",),
    recognise=near_the_top(re.compile(r"name\W+tag\W+x00\W+y00", re.I)),
    read=read,
    write=write,
    holds=Holds.ANY_POINTS | Holds.IMAGE_NAMES,
    also_holds=lambda scheme: Holds.WHOLE_SCHEME if scheme == Scheme.load("muct76") else Holds.NOTHING,
)
