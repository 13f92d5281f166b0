"""The public annotated sets under $ACTIVESHAPE_DATA, each a folder with an `index.csv`."""

import csv
import os
from pathlib import Path

import numpy as np

import activeshape as asm

SCHEMES = {"muct": "muct76", "bioid": "bioid20", "imm": "imm58", "300w": "ibug68"}


def load(name, split, partial=False):
    """The complete shapes of one split (if `partial`, those of two points or more) that have a box, if any has."""
    if not os.environ.get("ACTIVESHAPE_DATA"):
        raise SystemExit("Set ACTIVESHAPE_DATA to the folder of annotated image sets.")
    folder = Path(os.environ["ACTIVESHAPE_DATA"]).resolve() / name
    with (folder / "index.csv").open(newline="") as file:  # image, split, subject, the box, then x and y of each point
        rows = [row for row in csv.reader(file) if row[1] == split]
    rows = [row for row in rows if (sum(map(bool, row[7:])) >= 4 if partial else all(row[7:]))]
    boxed = [row for row in rows if row[3]]
    rows = boxed or rows
    return asm.Dataset.from_arrays(
        [folder / row[0] for row in rows],
        np.array([[cell or "nan" for cell in row[7:]] for row in rows], float).reshape(len(rows), -1, 2),
        boxes=[row[3:7] for row in boxed] or None,
        scheme=SCHEMES.get(name),
        groups=[row[2] for row in rows] if rows[0][2] else None,
    )


def spread(dataset, count):
    """At most `count` of the objects, evenly spaced."""
    return dataset.subset(np.linspace(0, len(dataset) - 1, min(count, len(dataset))).round().astype(int))
