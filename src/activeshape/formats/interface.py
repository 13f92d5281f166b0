"""What a format gives and gets. Finding images, checking counts and reporting losses are done once, elsewhere."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Flag, auto
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from .._core.errors import ActiveShapeError
from .._core.limits import MAX_ANNOTATION_BYTES, MAX_LINE
from ..model.dataset import Dataset
from ..model.scheme import Scheme
from .notes import Notes

HEAD_BYTES, TOP_LINES = 1 << 18, 100
SHOWN, STORED = "shown", "stored"  # the pixels that points may be marked on, where EXIF turns an image
SHIFTED, FRACTIONS = (0, 0), (1, 1)  # sizes assumed for absent images, by what they make of the points
NO_POINTS = np.empty((0, 2))
HIDDEN_POINTS = "which points are hidden"  # a note: they count as placed
CATEGORY, SPLIT = "category", "split"  # columns that some formats have a place of their own for

Size = tuple[int, int]


class Units(NamedTuple):
    """A program's real units on an image: pixels are coordinates / sides + origin."""

    sides: tuple[float, float]
    origin: tuple[float, float]


class Holds(Flag):
    """What a format can store besides points in whole pixels."""

    NOTHING = 0
    FRACTIONS = auto()
    MISSING_POINTS = auto()
    POINTS_OUTSIDE = auto()  # of their image
    SHIFTED_SHAPES = auto()  # read without their image's height, and so of use as measurements only
    IMAGE_NAMES = auto()
    IMAGE_SIZES = auto()
    PAGES = auto()  # a reference to a frame or page inside another file
    FRAMES = auto()  # a video or stack by its name, with the number of a frame
    POINT_NAMES = auto()
    CONTOURS = auto()
    MIRROR = auto()
    REST_OF_SCHEME = auto()
    BOXES = auto()
    SUBJECTS = auto()
    SCALES = auto()
    IDS = auto()
    COLUMNS = auto()
    CONFIDENCE = auto()

    ANY_POINTS = FRACTIONS | MISSING_POINTS | POINTS_OUTSIDE
    WHOLE_SCHEME = POINT_NAMES | CONTOURS | MIRROR | REST_OF_SCHEME


@dataclass(slots=True)
class Entry:
    """One object as a file states it.

    Attributes:
        image: the image's name as written; empty if there is none.
        points: (n, 2). NO_POINTS stands for an image that is listed without an object.
        where: its place in the file, for messages.
        scheme: what the file says about the points, if anything.
        labels: one a point, where the file gives points in any order and leaves out the missing ones.
        part: the category or group that `only` selects, as it does the column `split`.
        size: the image's width and height, if the file states them.
        columns: whatever else the file says of it.
        confidence: one a point, if it is a prediction.
        alias: another name to look for, if there is no such image.
        page: its frame or page, if the image is a video or a stack.
        embedded: the checksum of the image that the file itself holds, if any.
        marked_on: SHOWN or STORED, if the file gives that away.
        units: if its program measures in an image's own units, how to find those.
        text: its lines, in a format that is `verbatim`; or whatever else the format needs to write it back alike.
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
    size: Size | None = None
    columns: dict[str, str] | None = None
    confidence: np.ndarray | None = None
    alias: str = ""
    page: int | None = None
    embedded: int | None = None
    marked_on: str = ""
    units: Callable[[Path], Units | None] | None = None
    text: str = ""

    def place(self, file: Path) -> str:
        """Where it is, for a message."""
        return f"{file}" + (f", {self.where}" if self.where else "") + (f" ({self.image:.80})" if self.image else "")


Found = Sequence[tuple[Path, Entry]]


@dataclass(frozen=True)
class Source:
    """A file to be read. The files of one reading share `notes`, and a `memory` that is the reader's own."""

    path: Path
    encoding: str | None = None
    only: str | None = None
    keep_empty: bool = False
    notes: Notes = field(default_factory=Notes)
    memory: dict[Any, Any] = field(default_factory=dict)

    def at(self, path: Path) -> Source:
        return Source(path, self.encoding, self.only, self.keep_empty, self.notes, self.memory)

    def skip(self, what: str, count: int = 1) -> None:
        self.notes.skipped[what] += count

    def refuse(self, where: str, problem: object) -> None:
        self.notes.refuse(f"{self.path}, {where}: {problem}")

    def scheme_of(self, content: Any) -> Scheme:
        """A scheme that file after file repeats is checked only once."""
        if self.memory.get(Scheme, (None,))[0] != content:
            self.memory[Scheme] = content, Scheme.from_dict(content)
        return self.memory[Scheme][1]

    def check_size(self, limit: int) -> None:
        if (size := self.path.stat().st_size) > limit:
            raise ActiveShapeError(f"expected a file of at most {limit:,} bytes, found {size:,}")

    def head(self) -> str:
        """The start of the file, to recognise it by."""
        with self.path.open(encoding=self.encoding or "utf-8", errors="replace") as file:
            return file.read(HEAD_BYTES).lstrip("\ufeff")

    def text(self, limit: int = MAX_ANNOTATION_BYTES, newline: str | None = None) -> str:
        self.check_size(limit)
        with self.path.open(encoding=self.encoding or "utf-8-sig", newline=newline) as file:
            return file.read()

    def lines(self) -> Iterator[str]:
        """The lines with their own endings, one at a time."""
        self.check_size(MAX_ANNOTATION_BYTES)
        with self.path.open(encoding=self.encoding or "utf-8-sig", newline="") as file:
            for number, line in enumerate(iter(partial(file.readline, MAX_LINE + 1), ""), 1):
                if len(line) > MAX_LINE:
                    raise ActiveShapeError(f"line {number}: expected at most {MAX_LINE:,} characters, found more")
                yield line


@dataclass(frozen=True)
class Target:
    """A file to be written. The sequences have an item for each object.

    Attributes:
        images: the name to write.
        sizes: of the pixels that the points are on, where known, if the format holds or depends on them.
        turned: whether EXIF turns the image, if the format has no rule for that.
        texts: the lines that it was read from, if that was from this format and the format is `verbatim`.
        classes: the number of its category, counted through the whole dataset.
    """

    path: Path
    images: Sequence[str]
    sizes: Sequence[Size | None]
    turned: Sequence[bool]
    texts: Sequence[str]
    classes: Sequence[int]


@dataclass(frozen=True, kw_only=True)
class Coordinates:
    """Coordinates that depend on the image's size: pixels are coordinates * (gain + stretch * size) + shift * size.

    Attributes:
        nominal_size: the size assumed when the image is absent.
        without_size: what that does to the points, for the warning.
    """

    gain: tuple[int, int] = (0, 0)
    stretch: tuple[int, int] = (0, 0)
    shift: tuple[int, int] = (0, 0)
    nominal_size: Size
    without_size: str


Y_UP = Coordinates(
    gain=(1, -1), shift=(0, 1), nominal_size=SHIFTED, without_size="y counts from the bottom edge, and is negative"
)
IN_FRACTIONS = Coordinates(stretch=(1, 1), nominal_size=FRACTIONS, without_size="the points are fractions of the image")


class Project(NamedTuple):
    """A YAML file that stands for many landmark files: its usual name, a key that it always has, and those files."""

    name: str
    key: str
    members: Callable[[Source], list[Path]]


@dataclass(frozen=True, kw_only=True)
class Index:
    """How to write the file that describes a folder of landmark files, such as YOLO's data.yaml.

    Attributes:
        name: the usual one.
        folder: where, under the index's folder, an object's landmark file goes.
        text: of the index for a dataset.
        classes: the categories that it lists for a dataset, in the order of their numbers.
    """

    name: str
    suffixes: tuple[str, ...]
    folder: Callable[[Dataset, int], str]
    text: Callable[[Dataset], str]
    classes: Callable[[Dataset], list[str]]


@dataclass(frozen=True, kw_only=True, eq=False)
class Format:
    """How to recognise, read and write one kind of file.

    Attributes:
        title: what a menu calls it.
        suffixes: its extensions; the first is the one written.
        recognise: whether the start of a file is of this format.
        believed: under which extensions that counts.
        reconcile: makes the entries of all its files agree, where they may differ by right.
        write: the text of a file; None if the format is only read, or is not text.
        save: writes a file that is not text.
        needs: the optional modules that `save` imports.
        holds: what it can store.
        also_holds: what more it can store of a particular scheme.
        own_columns: the columns that it has a place for, if not for all.
        file_for: what one file describes.
        gathered: a pattern for the names of the files in a folder that together are one dataset.
        frame: its coordinates, if they depend on the image's size.
        marked_on: SHOWN or STORED, if the programs that write it agree on that.
        verbatim: whether an object that was read from it is written back in its own lines, but for what has changed.
        boxes_from_points: whether its programs make up the box that it requires from the points.
        keeps_names: whether its programs are told where the images are, so that a name need not be a path.
        names_from_here: whether an image's name may be relative to the working directory.
        images_in: from a landmark file's path, the folder that its images must be in, if there is such a one.
    """

    name: str
    title: str
    suffixes: tuple[str, ...]
    recognise: Callable[[str], object]
    believed: Literal["always", "unless another's", "own"] = "always"
    read: Callable[[Source], Iterable[Entry]]
    reconcile: Callable[[Found, Source], None] | None = None
    write: Callable[[Dataset, Target], Iterable[str]] | None = None
    save: Callable[[Dataset, Path], None] | None = None
    needs: tuple[str, ...] = ()
    holds: Holds = Holds.NOTHING
    also_holds: Callable[[Scheme], Holds] | None = None
    own_columns: tuple[str, ...] = ()
    file_for: Literal["dataset", "video", "image", "object"] = "dataset"
    gathered: str = ""
    project: Project | None = None
    index: Index | None = None
    frame: Coordinates | None = None
    marked_on: str = SHOWN
    verbatim: bool = False
    boxes_from_points: bool = False
    keeps_names: bool = False
    names_from_here: bool = False
    images_in: Callable[[Path], Path | None] | None = None


def near_the_top(pattern: re.Pattern[str]) -> Callable[[str], object]:
    """Recognises a file by its first lines. Searching its whole head for each format is slow."""
    return lambda head: pattern.search("\n".join(head.split("\n", TOP_LINES)[:TOP_LINES]))


def given_box(dataset: Dataset, index: int) -> list[float] | None:
    """One object's box, if it has one."""
    return None if dataset.boxes is None or np.isnan(dataset.boxes[index]).any() else dataset.boxes[index].tolist()


def bounding_box(shape: np.ndarray) -> list[float]:
    """Left, top, width and height of the placed points, for formats that require a box."""
    placed = shape[~np.isnan(shape[:, 0])]
    return [*placed.min(0).tolist(), *np.ptp(placed, axis=0).tolist()] if len(placed) else [0.0] * 4


def categories(dataset: Dataset) -> list[str]:
    """Each object's, for formats that require one."""
    return [name or dataset.scheme.name or "object" for name in dataset.columns.get(CATEGORY, [""] * len(dataset))]


def cells_of(dataset: Dataset, index: int) -> dict[str, str]:
    """One object's columns that are not empty."""
    return {heading: cells[index] for heading, cells in dataset.columns.items() if cells[index]}
