"""What a patcher is given."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...formats.interface import Entry, Format, Size, Source
from ...formats.notes import naming
from ...model.scheme import Scheme


class Original(NamedTuple):
    """A landmark file: its text, and the objects in it as its format's reader gives them."""

    kind: Format
    text: str
    encoding: str
    entries: list[Entry]
    scheme: Scheme

    @classmethod
    def read(cls, file: Path, kind: Format, scheme: Scheme, encoding: str | None = None) -> Original:
        with naming(file):
            entries = list(kind.read(Source(file, encoding, keep_empty=True)))
            encoding = encoding or "utf-8"
            return cls(kind, file.read_bytes().decode(encoding, "surrogateescape"), encoding, entries, scheme)

    @property
    def newline(self) -> str:
        return "\r\n" if "\r\n" in self.text else "\n"


@dataclass(frozen=True)
class Amendment:
    """What becomes of one object.

    Attributes:
        entry: the object in the file, or None for a new one.
        image: its image's name, as the file writes it.
        shape: all its points, in the file's order and coordinates. None removes the object.
        points: the indices of the points to write, each with its confidence. That is NaN if a person set the point.
        scale: the new one, if there is a new one.
        cells: new values for other columns, by heading.
        size: of the image.
        category: of a new object, if the file has categories.
    """

    entry: Entry | None
    image: str = ""
    shape: np.ndarray | None = None
    points: Mapping[int, float] = field(default_factory=dict)
    scale: float | None = None
    cells: Mapping[str, str] = field(default_factory=dict)
    size: Size = (0, 0)
    category: str = ""

    @property
    def place(self) -> int | None:
        """The number of the line or annotation that the object has, if any."""
        return place_of(self.entry) if self.entry else None


def place_of(entry: Entry) -> int | None:
    return int(entry.where.rpartition(" ")[2]) if entry.where else None
