"""ImageJ's results table of a multi-point selection: a row a point, with the columns X and Y, in a file an image.

What is done with each column that bears on where a point is:

- `X`, `Y`: in the image's own units if ImageJ calibrates it (see lookup/units.py), unless the heading says "(px)".
- `Label`: the image's title, up to the first colon. In a stack of separate files, a file's name follows the last.
- `Slice` or `Frame`: the page, counted from 1. Both together are refused. `Ch` is ignored: channels are one picture.
- Rows of summaries are left out. `Counter` and all other columns are named as lost when the points are converted.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from .._core.errors import ActiveShapeError, about
from .._core.limits import MAX_LINE, MAX_POINT_TABLE_BYTES
from ..images import file_and_page
from ..model.dataset import Dataset
from .interface import STORED, Entry, Format, Holds, Source, Target
from .lookup.units import imagej_units
from .numbers import count, decimal_mark, numbers, point_rows
from .tables.cells import csv_row, first_rows, split_rows
from .tables.headings import from_header, names_image
from .tables.reader import SAMPLE_ROWS, full_row
from .tables.sniffing import possible_headers

_IN_PIXELS = re.compile(r"\s*\((px|pixels?)\)$")
SUMMARIES = {"mean", "sd", "min", "max", "total"}
# ImageJ's own headings, in lower case.
HEADINGS = {
    *("", "label", "area", "mean", "stddev", "mode", "min", "max", "x", "y", "xm", "ym", "perim.", "bx", "by"),
    *("width", "height", "major", "minor", "angle", "circ.", "feret", "intden", "median", "skew", "kurt", "%area"),
    *("rawintden", "ch", "slice", "frame", "feretx", "ferety", "feretangle", "minferet", "ar", "round", "solidity"),
    *("counter", "count", "minthr", "maxthr", "length"),
}


class Header(NamedTuple):
    delimiter: str
    line: int
    columns: dict[str, int]
    is_in_pixels: bool


def _header(head: str) -> Header | None:
    """One that has X and Y, and nothing by which a table with a row an object would name its images."""
    if not re.search(r"(?i)\bx\b", head := head[:2000]):
        return None
    for delimiter, at, row in possible_headers(head):
        columns = {_IN_PIXELS.sub("", cell.strip().lower()): index for index, cell in enumerate(row)}
        if {"x", "y"} <= columns.keys() and [cell.strip().lower() for cell in row].count("x") < 2:
            is_plain = not columns.keys() <= HEADINGS and _could_name_images(
                row, first_rows(head, delimiter), columns.get("label")
            )
            return None if is_plain else Header(delimiter, at, columns, row[columns["x"]].strip().lower() != "x")
    return None


def _could_name_images(header: list[str], rows: Iterable[tuple[int, list[str]]], label: int | None) -> bool:
    plain = from_header([cell for cell in header if cell.strip().lower() not in HEADINGS - {"x", "y"}])
    if plain is None or plain.roles or plain.fault or len(plain.names) > 1:
        return True
    with_images = {index for _, row in rows for index, cell in enumerate(row) if names_image(cell)}
    return with_images != {label} if with_images else header[0].strip().lower() not in HEADINGS


def read(source: Source) -> Iterator[Entry]:
    """Where the table has labels that name images, or slices, each is an object."""
    if not (header := _header(source.head())):
        yield Entry("", point_rows(source.text(MAX_LINE)), units=imagej_units)  # as "Save As, XY Coordinates" writes
        return
    delimiter, header_line, columns, is_in_pixels = header
    source.check_size(MAX_POINT_TABLE_BYTES)
    rows = [(at, row) for at, row in split_rows(source.lines(), delimiter) if at > header_line]
    axes, width = (columns["x"], columns["y"]), max(columns.values()) + 1
    sample = [row[axis] for _, row in rows[:SAMPLE_ROWS] for axis in axes if axis < len(row)]
    mark = decimal_mark(sample, delimiter) if "," in "".join(sample) else "."  # ImageJ writes three decimals
    of_rows = "", "label", "slice" if "slice" in columns else "frame"  # a row's number, its image and its page
    at_label = columns.get("label", -1)
    has_titles = _are_titles([row[at_label] for _, row in rows if 0 <= at_label < len(row)])
    objects: dict[tuple[str, str], list[np.ndarray]] = {}
    files: dict[str, str] = {}  # by page
    for at, row in rows:
        with about(f"line {at}"):
            if not (row := full_row(row, max(axes) + 1, width, source)):
                continue
            point = numbers([row[axis] for axis in axes], mark)
        number, label, page = (row[columns[key]].strip() if key in columns else "" for key in of_rows)
        is_units = "" in columns and not number.isdigit() and np.isnan(point).all()
        if is_units or {number.lower(), label.lower()} & SUMMARIES:
            source.skip("rows of units, totals or means")
            continue
        if "slice" in columns and "frame" in columns and row[columns["frame"]].strip() not in ("", "1"):
            raise ActiveShapeError(f"line {at}: expected slices or frames, found a hyperstack of both: split it first")
        image, *others = label.split(":")  # the selection's own name may follow, and then the slice's
        if page and others and others[-1] != page and not (has_titles or names_image(image)):
            files[page] = others[-1]
        objects.setdefault((image if has_titles or names_image(image) else "", page), []).append(point)
    if not objects:
        raise ActiveShapeError("expected rows of X and Y, found none")
    source.notes.unkept |= {f"the column {key:.40} of single points" for key in columns.keys() - {"x", "y", *of_rows}}
    for (image, page), points in objects.items():
        index = count(page, "a slice") - 1 if page.strip("0") else None
        units = None if is_in_pixels else imagej_units
        yield Entry(image, np.array(points), alias=files.get(page, ""), page=index, units=units)


def _are_titles(labels: list[str]) -> bool:
    """Whether they come in runs, as several images' titles do, extension or none, and points' names do not."""
    runs = [title for title, _ in groupby(label.partition(":")[0].strip() for label in labels) if title]
    return 1 < len(runs) == len(set(runs)) <= len(labels) / 2


def write(dataset: Dataset, target: Target) -> Iterator[str]:
    is_calibrated = (
        target.sizes[0] and dataset.sources[0] not in dataset.faults and imagej_units(file_and_page(dataset.name(0))[0])
    )
    yield " ,X (px),Y (px)\n" if is_calibrated else " ,X,Y\n"
    for number, point in enumerate(dataset.shapes[0], 1):
        yield f"{number},NaN,NaN\n" if np.isnan(point[0]) else csv_row(str(number), point)


FORMAT = Format(
    name="imagej",
    title="ImageJ point table",
    suffixes=(".csv", ".txt", ".tsv", ".xls"),
    recognise=_header,
    believed="own",
    read=read,
    write=write,
    holds=Holds.ANY_POINTS,
    file_for="object",
    gathered="*",
    marked_on=STORED,
)
