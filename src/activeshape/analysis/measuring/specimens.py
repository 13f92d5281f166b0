"""The user's own table with a row an image: scales, species, sex and so on."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, NoReturn

import numpy as np

from ..._core.errors import ActiveShapeError, warn
from ..._core.files import PathName
from ...formats.interface import Source
from ...formats.lookup.image_files import folded
from ...formats.notes import naming
from ...formats.tables.cells import from_text, plain, split_rows
from ...formats.tables.extras import extra_columns
from ...formats.tables.headings import HEADINGS, names_image
from ...formats.tables.sniffing import possible_headers
from ...images import file_and_page
from ...model.dataset import Dataset
from .naming import some_of

KEY_HEADINGS = (*HEADINGS["image"], "name", *HEADINGS["id"])


class Row(NamedTuple):
    """`name` is the image's, as it is written in the table."""

    line: int
    name: str
    cells: list[str]

    def __str__(self) -> str:
        return f"{self.name!r:.60} on line {self.line}"


@dataclass(frozen=True)
class Specimens:
    """A table's rows, by the image that each names.

    Attributes:
        headings: of the columns besides the image's.
        rows: by the image's path in lower case.
    """

    path: Path
    headings: list[str]
    rows: dict[str, Row]

    def key(self, image: PathName) -> str | None:
        """The row of an image. Call `check` first, with all the images."""
        return next(self._keys(_file(image)), None)

    def check(self, images: Iterable[PathName]) -> None:
        """Refuse a row that fits two of these images, and an image that two different rows fit."""
        owners: dict[str, str] = {}
        rivals = []
        for file in map(_file, images):
            if keys := list(self._keys(file)):
                if owners.setdefault(keys[0], file) != file:
                    self._refuse_shared(keys[0], owners[keys[0]], file)
                rivals += [(file, self.rows[keys[0]], key) for key in keys[1:]]
        for file, row, key in rivals:
            # a.jpg also fits day2/a.jpg, but is no rival of the row day2/a.jpg if it has an image of its own.
            if key not in owners and self.rows[key].cells != row.cells:
                raise ActiveShapeError(f"{self.path}: expected one row for {file}, found {row} and {self.rows[key]}")

    def _keys(self, file: str) -> Iterator[str]:
        """The ends of a path that rows name, with or without the extension, longest first."""
        parts = _parts(file)
        ends = ("/".join(parts[start:]) for start in range(len(parts)))
        names = (name for end in ends for name in (end, os.path.splitext(end)[0]))  # noqa: PTH122 - far quicker
        return (name for name in names if name in self.rows)

    def _refuse_shared(self, key: str, first: str, second: str) -> NoReturn:
        raise ActiveShapeError(
            f"{self.path}: expected one image for the row {self.rows[key]}, found {first} and {second}: "
            "give each a row, with its folder and extension"
        )

    def keys_of(self, dataset: Dataset) -> list[str | None]:
        """Each object's row, by its image or else its id."""
        images = [dataset.name(row) for row in range(len(dataset))]
        self.check(images)
        keys = list(map(self.key, images))
        owners = dict(zip(keys, images, strict=True))
        for row, name in enumerate(map(folded, dataset.ids or ())):
            if name and not keys[row] and name in self.rows:
                if name in owners:
                    self._refuse_shared(name, owners[name], f"{images[row]}, which has that id")
                keys[row] = name
        return keys

    def joined(self, dataset: Dataset) -> Dataset:
        """The dataset with these columns too. Objects with no row are named."""
        keys = self.keys_of(dataset)
        unlisted = np.array([key is None for key in keys])
        if unlisted.all():
            raise ActiveShapeError(f"{self.path}: expected a row for images such as {dataset.name(0)}, found none")
        if unlisted.any():
            warn(f"the table has no row for {some_of(dataset, unlisted)}")
        columns, existing = dict(dataset.columns), extra_columns(replace(dataset, boxes=None))
        for index, heading in enumerate(self.headings):
            cells = tuple("" if key is None else self.rows[key].cells[index] for key in keys)
            name = heading or f"column{index + 1}"
            if any(cells) and cells != tuple(existing.get(name, ())):
                while name in (*existing, *columns, "image", "object"):
                    name += "_joined"
                columns[name] = cells
        return replace(dataset, columns=columns)

    def without(self, column: int) -> Specimens:
        """The table less one column."""
        rows = {key: row._replace(cells=row.cells[:column] + row.cells[column + 1 :]) for key, row in self.rows.items()}
        return Specimens(self.path, self.headings[:column] + self.headings[column + 1 :], rows)


def read_specimens(path: PathName, encoding: str | None = None) -> Specimens:
    """A table with a column `image`. One of just images and scales may do without a header."""
    source = Source(Path(path), encoding)
    with naming(source.path):
        delimiter, header_line, header, column = _header(source.head())
        rows: dict[str, Row] = {}
        for at, row in split_rows(source.lines(), delimiter):
            if at <= header_line:
                continue
            if any(map(str.strip, row[len(header) :])):
                raise ActiveShapeError(f"line {at}: expected {len(header)} cells as in the header, found {len(row)}")
            cells = [from_text(cell).strip() for cell in row[: len(header)]] + [""] * (len(header) - len(row))
            name = cells.pop(column)
            first = rows.setdefault("/".join(_parts(name)), Row(at, name, cells))
            if name and first.cells != cells:
                raise ActiveShapeError(f"line {at}: expected one row an image, found {name!r:.60}, and {first} too")
    return Specimens(source.path, [heading.strip() for heading in header[:column] + header[column + 1 :]], rows)


def _header(head: str) -> tuple[str, int, list[str], int]:
    """The delimiter, the header's line and cells, and the image's column."""
    for delimiter, at, row in possible_headers(head):
        headings = list(map(plain, row))
        if len(row) > 1 and (key := next((key for key in KEY_HEADINGS if key in headings), None)):
            return delimiter, at, row, headings.index(key)
        if len(row) == 2 and names_image(row[0]):
            return delimiter, at - 1, ["image", "scale"], 0
    start = head.strip().partition("\n")[0]
    raise ActiveShapeError(f"expected a table with a column named image, found {start!r:.60}")


def _file(image: PathName) -> str:
    return os.path.abspath(file_and_page(image)[0])  # noqa: PTH100 - keeps links' names


def _parts(path: str) -> list[str]:
    return [part for part in folded(path).replace("\\", "/").split("/") if part not in ("", ".", "..")]
