"""Annotated objects: shapes, and the images that they are in."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from .._core.errors import ActiveShapeError
from .._core.files import PathName
from .._core.limits import MAX_COORDINATE
from ..images import ImageSource, as_grey, image_path, image_size, read_colour
from .scheme import Scheme, only_numbers

MOST_NAMED = 20


class PlacedBy(IntEnum):
    """Who placed a point. These are the values in `Dataset.placed_by`."""

    NOBODY = 0  # the point is missing
    PERSON = 1  # a person placed it, or checked a model's prediction
    MODEL = 2  # a prediction that nobody has checked
    UNDECIDED = 3  # the point has no place yet, and no person has said that it is missing


class Origin(NamedTuple):
    """How an object stood in the file that it was read from, so that it can be written back alike.

    Attributes:
        format: the file's.
        image: the image's name as written.
        text: the object's lines, in formats that are written back line for line.
        marked_on: "stored" if the file's points are on the image's pixels as they are stored, not as shown.
    """

    format: str = ""
    image: str = ""
    text: str = ""
    marked_on: str = ""


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """One entry an object; an image with several objects is the source of several. Images are read when asked for.

    Attributes:
        sources: each object's image: an array, a path, or a `FramePath` such as clip.mp4#12.
        shapes: (objects, points, 2) x, y in pixels; NaN where a point is missing.
        scheme: what the points mean.
        boxes: (objects, 4) left, top, width, height; a row of NaN where an object has none.
        groups: each object's subject. A held-out check keeps a group on one side.
        scales: (objects,) real units a pixel; NaN where unknown.
        ids: each object's own name.
        columns: whatever else is known of the objects, as one text an object under each heading.
        confidence: (objects, points), if the shapes are predictions; NaN for a point that a person set.
            `placed_by` says the same more plainly.
        files: the landmark files that it was read from.
        origins: how each object stood in them.
        unkept: what else they hold, which is named as lost when the dataset is written.
        faults: for a path whose image was not found, or matched two files, what to tell the user.
        sizes: the width and height that the annotations state or assume for a path, used if it has a fault.
    """

    sources: Sequence[Path | np.ndarray]
    shapes: np.ndarray
    scheme: Scheme
    boxes: np.ndarray | None = None
    groups: Sequence[str] | None = None
    scales: np.ndarray | None = None
    ids: Sequence[str] | None = None
    faults: dict[Path, str] = field(default_factory=dict)
    sizes: dict[Path, tuple[int, int]] = field(default_factory=dict)
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    confidence: np.ndarray | None = None
    files: tuple[Path, ...] = ()
    origins: Sequence[Origin] | None = None
    unkept: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        count = len(self.sources)
        checked: dict[str, Any] = {"sources": tuple(map(_source, self.sources))}
        points = count, len(self.scheme)
        for name, shape in {
            "shapes": (*points, 2),
            "boxes": (count, 4),
            "scales": (count,),
            "confidence": points,
        }.items():
            if (given := getattr(self, name)) is not None:
                checked[name] = values = _numbers(given, name)
                if values.shape != shape:
                    raise ActiveShapeError(f"expected {name} of shape {shape} for {count} images, found {values.shape}")
                if (beyond := (values > MAX_COORDINATE) | (values < -MAX_COORDINATE)).any():
                    wild = np.argwhere(beyond)
                    raise ActiveShapeError(
                        f"{self.name(wild[0, 0])}: expected {name} within {MAX_COORDINATE:,.0f} of zero, "
                        f"found {values[tuple(wild[0])]:g}"
                    )
        absent = np.isnan(checked["shapes"])
        checked["shapes"][absent[..., 0] != absent[..., 1]] = np.nan  # half a point is no point
        for name in "groups", "ids":
            if (given := getattr(self, name)) is not None:
                checked[name] = _texts(given, count, name)
        checked["columns"] = {key: _texts(cells, count, f"cells of {key!r}") for key, cells in self.columns.items()}
        if self.origins is not None and len(self.origins) != count:
            raise ActiveShapeError(f"expected {count} origins, one an image, found {len(self.origins)}")
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    @classmethod
    def from_arrays(
        cls,
        images: Iterable[ImageSource],
        shapes: ArrayLike | Sequence[ArrayLike],
        boxes: ArrayLike | None = None,
        scheme: Scheme | PathName | None = None,
        groups: Sequence[Any] | None = None,
        scales: ArrayLike | None = None,
        ids: Sequence[Any] | None = None,
    ) -> Dataset:
        """A dataset from images (arrays, PIL images or paths) and one (points, 2) shape for each."""
        if isinstance(images, str | PathLike):
            raise ActiveShapeError(f"expected a list of images, found the single path {images}")
        if isinstance(shapes, list | tuple):
            for number, shape in enumerate(shapes):
                if (found := _numbers(shape, "a shape").shape) != np.shape(shapes[0]):
                    raise ActiveShapeError(
                        f"shape {number}: expected {np.shape(shapes[0])} like the first, found {found}"
                    )
        points = _numbers(shapes, "shapes")
        if points.ndim != 3 or points.shape[2] != 2:
            raise ActiveShapeError(f"expected shapes as (objects, points, 2), found {points.shape}")
        return cls(
            sources=[_source(image) for image in images],
            shapes=points,
            scheme=Scheme.numbered(points.shape[1]) if scheme is None else _fitting(scheme, points.shape[1]),
            boxes=None if boxes is None else _numbers(boxes, "boxes"),
            groups=groups,
            scales=None if scales is None else _numbers(scales, "scales"),
            ids=ids,
        )

    @classmethod
    def join(cls, datasets: Iterable[Dataset]) -> Dataset:
        """All the objects of several datasets, with the scheme of the first. Points are matched by their names."""
        parts = list(datasets)
        if not parts:
            raise ActiveShapeError("expected one dataset or more to join, found none")
        _expect_same_points(parts)
        scheme = parts[0].scheme
        parts = [part.with_scheme(scheme) for part in parts]

        def joined(values: list[Any], blank: Any) -> Any:
            """A part that lacks the values gets blanks, unless all lack them."""
            if all(each is None for each in values):
                return None
            pairs = zip(values, parts, strict=True)
            return [*chain.from_iterable([blank] * len(part) if each is None else each for each, part in pairs)]

        blanks = {
            "boxes": [np.nan] * 4,
            "groups": "",
            "scales": np.nan,
            "ids": "",
            "confidence": [np.nan] * len(scheme),
            "origins": Origin(),
        }
        headings = dict.fromkeys(heading for part in parts for heading in part.columns)
        return cls(
            sources=[source for part in parts for source in part.sources],
            shapes=np.concatenate([part.shapes for part in parts]),
            scheme=scheme,
            faults={path: fault for part in parts for path, fault in part.faults.items()},
            sizes={path: size for part in parts for path, size in part.sizes.items()},
            columns={heading: joined([part.columns.get(heading) for part in parts], "") for heading in headings},
            files=tuple(file for part in parts for file in part.files),
            unkept=tuple(dict.fromkeys(what for part in parts for what in part.unkept)),
            **{name: joined([getattr(part, name) for part in parts], blank) for name, blank in blanks.items()},
        )

    @property
    def placed_by(self) -> np.ndarray:
        """(objects, points) a `PlacedBy` for each point, as in `dataset.placed_by == PlacedBy.PERSON`."""
        placed = np.isfinite(self.shapes[..., 0])
        unchecked = np.zeros_like(placed) if self.confidence is None else np.isfinite(self.confidence)
        kinds = [PlacedBy.MODEL, PlacedBy.PERSON, PlacedBy.UNDECIDED]
        return np.select([placed & unchecked, placed, unchecked], kinds, PlacedBy.NOBODY)

    @property
    def has_predictions(self) -> bool:
        """Whether a model placed any point that nobody has checked."""
        return self.confidence is not None and bool((self.placed_by == PlacedBy.MODEL).any())

    def __len__(self) -> int:
        return len(self.sources)

    def __repr__(self) -> str:
        return f"<Dataset of {len(self)} shapes of {len(self.scheme)} points>"

    def image(self, index: int) -> np.ndarray:
        """One object's image, as 8-bit grey."""
        return as_grey(self.source(index))

    def colour(self, index: int) -> np.ndarray:
        """One object's image, as 8-bit RGB."""
        return read_colour(self.source(index))

    def source(self, index: int) -> Path | np.ndarray:
        """One object's image, unread; an error if it is known not to be there."""
        source = self.sources[index]
        if isinstance(source, Path) and source in self.faults:
            raise ActiveShapeError(self.faults[source] + self._other_faults(source))
        return source

    def _other_faults(self, first: Path) -> str:
        """So that all are mended in one go."""
        if len(self.faults) == 1:
            return ""
        names = ", ".join(path.name for path in islice(self.faults, MOST_NAMED) if path != first)
        more = ", ..." * (len(self.faults) > MOST_NAMED)
        return f". Other images that cannot be had: {len(self.faults) - 1:,} ({names}{more}); see --skip-bad"

    def size(self, index: int) -> tuple[int, int]:
        """The width and height of one object's image."""
        source = self.sources[index]
        if isinstance(source, Path) and source not in self.faults:
            return image_size(source)
        if isinstance(source, Path) and source in self.sizes:
            return self.sizes[source]
        height, width = self.image(index).shape
        return width, height

    def name(self, index: int) -> str:
        """What to call one object in a message."""
        source = self.sources[index]
        return str(source) if isinstance(source, Path) else f"image {index}"

    def by_image(self) -> list[list[int]]:
        """The indices of each image's objects, in order of first appearance."""
        return list(indices_by(id(s) if isinstance(s, np.ndarray) else s for s in self.sources).values())

    def all_boxes(self) -> np.ndarray:
        """`boxes`, as rows of NaN if there are none."""
        return np.full((len(self), 4), np.nan) if self.boxes is None else self.boxes

    def all_scales(self) -> np.ndarray:
        """`scales`, as NaN if there are none."""
        return np.full(len(self), np.nan) if self.scales is None else self.scales

    def subset(self, indices: Iterable[int] | np.ndarray) -> Dataset:
        """The objects at these indices, or where a boolean mask is true."""
        keep, count = np.array(list(indices)), len(self)
        if keep.dtype == bool and len(keep) == count:
            keep = np.flatnonzero(keep)
        if keep.size and not (keep.dtype.kind in "iu" and -count <= keep.min() and keep.max() < count):
            raise ActiveShapeError(f"expected indices or a mask of {count} objects, found {keep.tolist()!s:.40}")
        keep = keep.astype(int)
        parts: dict[str, Any] = {"columns": {key: [cells[i] for i in keep] for key, cells in self.columns.items()}}
        for name in "sources", "shapes", "boxes", "groups", "scales", "ids", "confidence", "origins":
            if (values := getattr(self, name)) is not None:
                parts[name] = values[keep] if isinstance(values, np.ndarray) else [values[i] for i in keep]
        return replace(self, **parts)

    def with_scheme(self, scheme: Scheme | PathName) -> Dataset:
        """The same objects under another scheme. If it has the same names in another order, the points follow them."""
        new = _fitting(scheme, len(self.scheme))
        if set(new.names) == set(self.scheme.names):
            order = [self.scheme.index(name) for name in new.names]
            confidence = None if self.confidence is None else self.confidence[:, order]
            return replace(self, scheme=new, shapes=self.shapes[:, order], confidence=confidence)
        for own, name in zip(self.scheme.names, new.names, strict=True):
            if own != name and own in new.names and not only_numbers([own]):  # the order is no guide to which is which
                unknown = next(other for other in self.scheme.names if other not in new.names)
                raise ActiveShapeError(f"expected the names of the scheme's points, found {unknown!r}")
        return replace(self, scheme=new)


def indices_by[Key](keys: Iterable[Key]) -> dict[Key, list[int]]:
    """Where each distinct key occurs, in order of first appearance."""
    indices: dict[Key, list[int]] = {}
    for index, key in enumerate(keys):
        indices.setdefault(key, []).append(index)
    return indices


def _expect_same_points(parts: Sequence[Dataset]) -> None:
    titles = [str(part.files[0]) if part.files else f"dataset {number}" for number, part in enumerate(parts, 1)]
    for title, part in zip(titles, parts, strict=True):
        expected, found = parts[0].scheme.names, part.scheme.names
        differences = {
            "lacks": [name for name in expected if name not in found],
            "also has": [name for name in found if name not in expected],
        }
        clauses = [
            f"{verb} {', '.join(names[:MOST_NAMED])}{', ...' * (len(names) > MOST_NAMED)}"
            for verb, names in differences.items()
            if names
        ]
        if clauses:
            raise ActiveShapeError(
                f"{title}: expected the same point names as in {titles[0]}, found that it {' and '.join(clauses)}"
                + ". If they are the same points in the same order, give both one scheme"
                * (len(found) == len(expected))
            )


def _source(image: ImageSource) -> Path | np.ndarray:
    if isinstance(image, (Path, str, PathLike)):  # the first is much quicker to test
        return image_path(image)
    if isinstance(image, Image.Image):
        return read_colour(image) if Image.getmodebase(image.mode) != "L" else as_grey(image)
    return np.asarray(image)


def _fitting(source: Scheme | PathName, count: int) -> Scheme:
    scheme = Scheme.load(source)
    if len(scheme) != count:
        called = f"the scheme {scheme.name}".strip()
        raise ActiveShapeError(f"expected the {len(scheme)} points of {called}, found shapes of {count}")
    return scheme


def _texts(values: Iterable[Any], count: int, what: str) -> tuple[str, ...]:
    texts = tuple(map(str, values))
    if len(texts) != count:
        raise ActiveShapeError(f"expected {count} {what}, one an image, found {len(texts)}")
    return texts


def _numbers(values: Any, what: str) -> np.ndarray:
    try:
        return np.array(values, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise ActiveShapeError(f"expected an array of numbers as {what}: {error}") from error
