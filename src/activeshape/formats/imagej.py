"""ImageJ's results table of a multi-point selection: a row a point, with the columns X and Y, in a file an image."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._core.errors import ActiveShapeError, about
from ..dataset import Dataset
from ..limits import MAX_LINE
from .base import STORED, Entry, Format, Holds, Source, Target
from .numbers import count, decimal_mark, numbers, point_rows
from .tables.cells import csv_row, split_rows
from .tables.columns import names_image
from .tables.sniffing import possible_headers

# ImageJ's own headings, in lower case. A table with any other is somebody's own.
HEADINGS = {
    *("", "label", "area", "mean", "stddev", "mode", "min", "max", "x", "y", "xm", "ym", "perim.", "bx", "by", "width"),
    *("height", "major", "minor", "angle", "circ.", "feret", "intden", "median", "skew", "kurt", "%area", "rawintden"),
    *(
        "ch",
        "slice",
        "frame",
        "feretx",
        "ferety",
        "feretangle",
        "minferet",
        "ar",
        "round",
        "solidity",
        "counter",
        "count",
    ),
    *("minthr", "maxthr", "length", "v1", "unnamed: 0"),
}


class Header(NamedTuple):
    delimiter: str
    line: int
    columns: dict[str, int]


def _header(head: str) -> Header | None:
    if not re.search(r"(?i)\bx\b.{1,8}\by\b", head := head[:2000]):
        return None
    for delimiter, at, row in possible_headers(head):
        columns = {re.sub(r"\s*\((px|pixels?)\)$", "", cell.strip().lower()): index for index, cell in enumerate(row)}
        if {"x", "y"} <= columns.keys() <= HEADINGS:
            return Header(delimiter, at, columns)
        if any(map(names_image, row)):
            break
    return None


def read(source: Source) -> Iterator[Entry]:
    """Where the table has labels that name images, or slices, each is an object."""
    if not (header := _header(source.head())):
        yield Entry("", point_rows(source.text(MAX_LINE)))  # as "Save As, XY Coordinates" writes
        return
    delimiter, header_line, columns = header
    rows = [(at, row) for at, row in split_rows(source.lines(), delimiter) if at > header_line]
    cells = [(at, {key: row[i].strip() if i < len(row) else None for key, i in columns.items()}) for at, row in rows]
    pairs = [cell for _, row in cells[:200] for cell in (row["x"], row["y"]) if cell]
    mark = "." if all(re.fullmatch(r"[-\d.]+|NaN", cell) for cell in pairs) else decimal_mark(pairs, delimiter)
    objects: dict[tuple[str, str], list[np.ndarray]] = {}
    for (at, row), (_, whole) in zip(cells, rows, strict=True):
        with about(f"line {at}"):
            if row["x"] is None or row["y"] is None or any(map(str.strip, whole[max(columns.values()) + 1 :])):
                raise ActiveShapeError(f"expected {len(columns)} cells as in the header, found {len(whole)}")
            image = (row.get("label") or "").partition(":")[0]
            if (image or row.get("")) in ("Mean", "SD", "Min", "Max", "Total"):
                source.skip("rows of totals or means")
                continue
            key = image if names_image(image) else "", row.get("slice") or ""
            objects.setdefault(key, []).append(numbers([row["x"], row["y"]], mark))
    for (image, page), points in objects.items():
        yield Entry(image, np.array(points), page=count(page, "a slice") - 1 if page.strip("0") else None)
    if not objects:
        raise ActiveShapeError("expected rows of X and Y, found none")


def write(dataset: Dataset, target: Target) -> Iterator[str]:
    yield " ,X,Y\n"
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
