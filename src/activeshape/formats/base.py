"""What a format gives and gets. Finding images, checking counts and reporting losses are done once, elsewhere."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from .._core.errors import ActiveShapeError
from ..dataset import Dataset
from ..limits import MAX_ANNOTATION_BYTES, MAX_LINE
from ..scheme import Scheme

HEAD_BYTES = 1 << 18
SHIFTED, FRACTIONS = (0, 0), (1, 1)  # sizes assumed for absent images, by what they make of the points


@dataclass(slots=True)
class Entry:
    """One object as a file states it.

    Attributes:
        image: the image's name as written; empty if there is none.
        points: (n, 2).
        where: its place in the file, for messages.
        scheme: what the file says about the points, if anything.
        labels: one a point, where the file gives points in any order and leaves out the missing ones.
        part: the category, group or split that `only` selects.
        size: the image's width and height, if the file states them.
        columns: whatever else the file says of it.
        confidence: one a point, if it is a prediction.
    """

    image: str
    points: np.ndarray
    where: str = ""
    scheme: Scheme | None = None
    labels: Sequence[str] | None = None
    part: str = ""
    box: Sequence[float] | None = None
    group: str = ""
    scale: float = np.nan
    id: str = ""
    size: tuple[int, int] | None = None
    columns: dict[str, str] | None = None
    confidence: np.ndarray | None = None


@dataclass(frozen=True)
class Source:
    """A file to be read. `skipped` counts what the reader leaves out, by cause."""

    path: Path
    encoding: str | None = None
    only: str | None = None
    skipped: Counter[str] = field(default_factory=Counter)

    def check_size(self, limit: int) -> None:
        if (size := self.path.stat().st_size) > limit:
            raise ActiveShapeError(f"expected a file of at most {limit:,} bytes, found {size:,}")

    def head(self) -> str:
        """The start of the file, to recognise it by."""
        with self.path.open(encoding=self.encoding or "utf-8", errors="replace") as file:
            return file.read(HEAD_BYTES).lstrip("\ufeff")

    def text(self, limit: int = MAX_ANNOTATION_BYTES) -> str:
        self.check_size(limit)
        return self.path.read_text(self.encoding or "utf-8-sig")

    def lines(self) -> Iterator[str]:
        """The lines with their own endings, one at a time."""
        self.check_size(MAX_ANNOTATION_BYTES)
        with self.path.open(encoding=self.encoding or "utf-8-sig", newline="") as file:
            for number, line in enumerate(iter(partial(file.readline, MAX_LINE + 1), ""), 1):
                if len(line) > MAX_LINE:
                    raise ActiveShapeError(f"line {number}: expected at most {MAX_LINE:,} characters, found more")
                yield line


@dataclass(frozen=True, kw_only=True)
class Frame:
    """Coordinates that depend on the image's size.

    Attributes:
        gain_and_offset: from the width and height, what to multiply x, y by and then add, to get pixels.
        nominal_size: the size assumed when the image is absent.
        without_size: what that does to the points, for the warning.
    """

    gain_and_offset: Callable[[int, int], tuple[tuple[int, int], tuple[int, int]]]
    nominal_size: tuple[int, int]
    without_size: str


@dataclass(frozen=True, kw_only=True)
class Format:
    """How to recognise, read and write one kind of file.

    Attributes:
        title: what a menu calls it.
        suffixes: its extensions; the first is the one written.
        recognise: whether the start of a file is of this format.
        write: the text of a file, from a dataset and the name to write for each object's image.
        holds: what it can store, of the features in losses.py.
        file_for: what one file describes.
        gathered: a pattern for the names of the files in a folder that together are one dataset.
        frame: its coordinates, if they depend on the image's size.
    """

    name: str
    title: str
    suffixes: tuple[str, ...]
    recognise: Callable[[str], object]
    read: Callable[[Source], Iterable[Entry]]
    write: Callable[[Dataset, Sequence[str]], Iterable[str]]
    holds: tuple[str, ...]
    file_for: Literal["dataset", "image", "object"] = "dataset"
    gathered: str = ""
    frame: Frame | None = None


def given_box(dataset: Dataset, index: int) -> list[float] | None:
    """One object's box, if it has one."""
    return None if dataset.boxes is None or np.isnan(dataset.boxes[index]).any() else dataset.boxes[index].tolist()


def bounding_box(shape: np.ndarray) -> list[float]:
    """Left, top, width and height of the placed points, for formats that require a box."""
    placed = shape[~np.isnan(shape[:, 0])]
    return [*placed.min(0).tolist(), *np.ptp(placed, axis=0).tolist()] if len(placed) else [0.0] * 4


def known_size(dataset: Dataset, index: int) -> tuple[int, int] | None:
    """An image's width and height, for formats that can do without."""
    try:
        return dataset.size(index)
    except ActiveShapeError:
        return None
