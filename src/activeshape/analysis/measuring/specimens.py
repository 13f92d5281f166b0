"""The user's own table with a row an image: scales, species, sex and so on."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..._core.errors import ActiveShapeError, warn
from ..._core.files import PathName
from ...formats.base import Source
from ...formats.lookup.image_files import folded
from ...formats.notes import naming
from ...formats.tables.cells import from_text, split_rows
from ...formats.tables.columns import HEADINGS, names_image
from ...formats.tables.sniffing import possible_headers
from ...formats.tables.writing import extra_columns
from ...images import file_and_page
from ...model.dataset import Dataset
from .naming import some_of

KEY_HEADINGS = (*HEADINGS["image"], "name", *HEADINGS["id"])


@dataclass(frozen=True)
class Specimens:
    """A table's rows, by the image that each names.

    Attributes:
        headings: of the columns besides the image's.
        rows: by the image's path in lower case, the row's line number and cells.
    """

    headings: list[str]
    rows: dict[str, tuple[int, list[str]]]

    def key(self, image: PathName) -> str | None:
        """The longest end of the image's path that a row names, with or without the extension."""
        parts = _parts(os.path.abspath(file_and_page(image)[0]))  # noqa: PTH100 - keeps links' names
        ends = ("/".join(parts[start:]) for start in range(len(parts)))
        names = (name for end in ends for name in (end, os.path.splitext(end)[0]))  # noqa: PTH122 - far quicker
        return next((name for name in names if name in self.rows), None)

    def joined(self, dataset: Dataset) -> Dataset:
        """The dataset with these columns too, by each object's image or else its id. Those with no row are named."""
        keys = [self.key(dataset.name(row)) for row in range(len(dataset))]
        for row, name in enumerate(dataset.ids or ()):
            keys[row] = keys[row] or (folded(name) if name and folded(name) in self.rows else None)
        unlisted = np.array([key is None for key in keys])
        if unlisted.all():
            raise ActiveShapeError(f"expected a row for images such as {dataset.name(0)}, found none")
        if unlisted.any():
            warn(f"the table has no row for {some_of(dataset, unlisted)}")
        columns, existing = dict(dataset.columns), extra_columns(replace(dataset, boxes=None))
        for index, heading in enumerate(self.headings):
            cells = tuple("" if key is None else self.rows[key][1][index] for key in keys)
            name = heading or f"column{index + 1}"
            if any(cells) and cells != tuple(existing.get(name, ())):
                while name in (*existing, *columns, "image", "object"):
                    name += "_joined"
                columns[name] = cells
        return replace(dataset, columns=columns)


def read_specimens(path: PathName, encoding: str | None = None) -> Specimens:
    """A table with a column `image`. One of just images and scales may do without a header."""
    source = Source(Path(path), encoding)
    with naming(source.path):
        delimiter, header_line, header, column = _header(source.head())
        rows: dict[str, tuple[int, list[str]]] = {}
        for at, row in split_rows(source.lines(), delimiter):
            if at <= header_line:
                continue
            if any(map(str.strip, row[len(header) :])):
                raise ActiveShapeError(f"line {at}: expected {len(header)} cells as in the header, found {len(row)}")
            cells = [from_text(cell).strip() for cell in row[: len(header)]] + [""] * (len(header) - len(row))
            name = cells.pop(column)
            first, earlier = rows.setdefault("/".join(_parts(name)), (at, cells))
            if name and earlier != cells:
                raise ActiveShapeError(f"line {at}: expected one row an image, found {name!r:.60} on line {first} too")
    return Specimens([heading.strip() for heading in header[:column] + header[column + 1 :]], rows)


def plain(heading: str) -> str:
    """In lower case and without punctuation."""
    return re.sub(r"[\W_]", "", heading.casefold())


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


def _parts(path: str) -> list[str]:
    return [part for part in folded(path).replace("\\", "/").split("/") if part not in ("", ".", "..")]
