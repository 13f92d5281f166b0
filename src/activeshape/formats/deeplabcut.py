"""DeepLabCut's CSV: header rows scorer, (individuals,) bodyparts and coords, then a row an image."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np

from .._core.errors import ActiveShapeError
from ..dataset import Dataset, indices_by
from ..scheme import Scheme
from .base import Entry, Format, Source
from .numbers import decimal_mark, numbers, written
from .tables.cells import HEAD_ROWS, as_text, from_text, line, split_rows
from .tables.reading import SAMPLE_ROWS, full_row

COORDS = re.compile(r"""^[,;\t "]*coords[" ]*([,;\t])""", re.I | re.M)


def read(source: Source) -> Iterator[Entry]:
    found = COORDS.search(source.head())
    delimiter = found[1] if found else ","
    rows = split_rows(source.lines(), delimiter)
    header: dict[str, list[str]] = {}
    for _, row in islice(rows, HEAD_ROWS):
        cells = [from_text(cell).strip() for cell in row]
        header[next(filter(None, cells), "").lower()] = cells
        if "coords" in header:
            break
    individuals = _individuals(header, source)
    used = [index for _, columns in individuals.values() for index in columns]
    first, needed = min(used), max(used) + 1
    sample = list(islice(rows, SAMPLE_ROWS))
    mark = decimal_mark((cell for _, row in sample for cell in row[first:]), delimiter)
    for at, row in chain(sample, rows):
        try:
            if not (row := full_row(row, needed, len(header["coords"]), source)):
                continue
            image = "/".join(from_text(cell) for cell in row[:first] if cell)
            for scheme, columns in individuals.values():
                points = numbers([row[index] for index in columns], mark).reshape(-1, 2)
                if len(individuals) == 1 or not np.isnan(points).all():
                    yield Entry(image, points, f"line {at}", scheme)
        except ActiveShapeError as error:
            raise ActiveShapeError(f"line {at}: {error}") from error


def _individuals(header: dict[str, list[str]], source: Source) -> dict[str, tuple[Scheme, list[int]]]:
    """Each individual's points, and their columns as x, y, x, y and so on."""
    if "bodyparts" not in header or "coords" not in header:
        raise ActiveShapeError(f"expected the header rows scorer, bodyparts and coords, found {list(header)!s:.60}")
    axes = [cell.lower() for cell in header["coords"]]
    if "z" in axes:
        raise ActiveShapeError("expected 2-D points, found 3-D ones")
    parts, owners = (header.get(key, []) + [""] * len(axes) for key in ("bodyparts", "individuals"))
    columns: dict[str, list[int]] = {}
    for index, axis in enumerate(axes):
        if axis == "x":
            if axes[index + 1 : index + 2] != ["y"] or parts[index + 1] not in (parts[index], ""):
                raise ActiveShapeError(f"expected the y of {parts[index]!r:.40} in column {index + 2}, after its x")
            columns.setdefault(owners[index], []).extend((index, index + 1))
    if len(columns) > 1 and "single" in columns:
        source.skipped["unique bodyparts, which belong to no individual"] += len(columns.pop("single")) // 2
    if not columns or axes.count("x") != axes.count("y"):
        raise ActiveShapeError(
            f"expected x and y for every bodypart, found {axes.count('x')} x and {axes.count('y')} y"
        )
    return {owner: (Scheme(names=tuple(parts[i] for i in own[::2])), own) for owner, own in columns.items()}


def write(dataset: Dataset, images: Sequence[str]) -> Iterator[str]:
    objects, count = indices_by(images), len(dataset.scheme)
    most = max(map(len, objects.values()), default=1)
    yield line(["scorer", *["activeshape"] * (2 * count * most)])
    if most > 1:
        yield line(["individuals", *(f"individual{n + 1}" for n in range(most) for _ in range(2 * count))])
    yield line(["bodyparts", *[as_text(name) for name in dataset.scheme.names for _ in "xy"] * most])
    yield line(["coords", *"xy" * (count * most)])
    for image, indices in objects.items():
        absent = "," * (2 * count * (most - len(indices)))
        yield f"{line([as_text(image)])[:-1]},{written(dataset.shapes[indices], ',')}{absent}\n"


FORMAT = Format(
    name="deeplabcut",
    title="DeepLabCut CSV",
    suffixes=(".csv",),
    recognise=COORDS.search,
    read=read,
    write=write,
    holds=("point names", "fractions", "missing points", "image names"),
    gathered="CollectedData*",
)
