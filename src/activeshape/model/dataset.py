"""Annotated objects: shapes, and the images that they are in."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from .._core.errors import ActiveShapeError
from .._core.files import PathName
from .._core.limits import MAX_COORDINATE
from ..images import ImageSource, as_grey, image_size, read_colour
from .scheme import Scheme, only_numbers

Key = TypeVar("Key")
MOST_NAMED = 20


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
        sources: each object's image: an array, a path, or a path with a page or frame such as clip.mp4#12.
        shapes: (objects, points, 2) x, y in pixels; NaN where a point is missing.
        scheme: what the points mean.
        boxes: (objects, 4) left, top, width, height; a row of NaN where an object has none.
        groups: each object's subject. A held-out check keeps a group on one side.
        scales: (objects,) real units a pixel; NaN where unknown.
        ids: each object's own name.
        columns: whatever else is known of the objects, as one text an object under each heading.
        confidence: (objects, points), if the shapes are predictions; NaN for a point that a person set.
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
        checked: dict[str, Any] = {"sources": tuple(self.sources)}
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


def _source(image: ImageSource) -> Path | np.ndarray:
    if isinstance(image, str | PathLike):
        return Path(image)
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
