"""Annotated objects: shapes, and the images that they are in."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from ._core.errors import ActiveShapeError
from ._core.files import PathName
from .images import ImageSource, as_grey, image_size
from .limits import MAX_COORDINATE
from .scheme import Scheme, only_numbers

Key = TypeVar("Key")


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """One entry an object; an image with several objects is the source of several. Images are read when asked for.

    Attributes:
        sources: each object's image: a path or an array.
        shapes: (objects, points, 2) x, y in pixels; NaN where a point is missing.
        scheme: what the points mean.
        boxes: (objects, 4) left, top, width, height; a row of NaN where an object has none.
        groups: each object's subject. A held-out check keeps a group on one side.
        scales: (objects,) real units a pixel; NaN where unknown.
        ids: each object's own name.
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

    def __post_init__(self) -> None:
        count = len(self.sources)
        checked: dict[str, Any] = {"sources": tuple(self.sources)}
        for name, shape in ("shapes", (count, len(self.scheme), 2)), ("boxes", (count, 4)), ("scales", (count,)):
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
                checked[name] = tuple(map(str, given))
                if len(checked[name]) != count:
                    raise ActiveShapeError(f"expected {count} {name}, one an image, found {len(checked[name])}")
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
    ) -> "Dataset":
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
        source = self.sources[index]
        if isinstance(source, Path) and source in self.faults:
            raise ActiveShapeError(self.faults[source])
        return as_grey(source)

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

    def subset(self, indices: Iterable[int] | np.ndarray) -> "Dataset":
        """The objects at these indices, or where a boolean mask is true."""
        keep, count = np.array(list(indices)), len(self)
        if keep.dtype == bool and len(keep) == count:
            keep = np.flatnonzero(keep)
        if keep.size and not (keep.dtype.kind in "iu" and -count <= keep.min() and keep.max() < count):
            raise ActiveShapeError(f"expected indices or a mask of {count} objects, found {keep.tolist()!s:.40}")
        keep = keep.astype(int)
        parts: dict[str, Any] = {}
        for name in "sources", "shapes", "boxes", "groups", "scales", "ids":
            if (values := getattr(self, name)) is not None:
                parts[name] = values[keep] if isinstance(values, np.ndarray) else [values[i] for i in keep]
        return replace(self, **parts)

    def with_scheme(self, scheme: Scheme | PathName) -> "Dataset":
        """The same objects under another scheme. If it has the same names in another order, the points follow them."""
        new = _fitting(scheme, len(self.scheme))
        if set(new.names) == set(self.scheme.names):
            return replace(self, scheme=new, shapes=self.shapes[:, [self.scheme.index(name) for name in new.names]])
        for own, name in zip(self.scheme.names, new.names, strict=True):
            if own != name and own in new.names and not only_numbers([own]):  # the order is no guide to which is which
                unknown = next(other for other in self.scheme.names if other not in new.names)
                raise ActiveShapeError(f"expected the names of the scheme's points, found {unknown!r}")
        return replace(self, scheme=new)


def indices_by(keys: Iterable[Key]) -> dict[Key, list[int]]:
    """Where each distinct key occurs, in order of first appearance."""
    indices: dict[Key, list[int]] = {}
    for index, key in enumerate(keys):
        indices.setdefault(key, []).append(index)
    return indices


def _source(image: ImageSource) -> Path | np.ndarray:
    if isinstance(image, str | PathLike):
        return Path(image)
    return as_grey(image) if isinstance(image, Image.Image) else np.asarray(image)


def _fitting(source: Scheme | PathName, count: int) -> Scheme:
    scheme = Scheme.load(source)
    if len(scheme) != count:
        called = f"the scheme {scheme.name}".strip()
        raise ActiveShapeError(f"expected the {len(scheme)} points of {called}, found shapes of {count}")
    return scheme


def _numbers(values: Any, what: str) -> np.ndarray:
    try:
        return np.array(values, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise ActiveShapeError(f"expected an array of numbers as {what}: {error}") from error
