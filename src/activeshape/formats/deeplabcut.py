"""DeepLabCut's CSV: header rows scorer, (individuals,) bodyparts and coords, then a row an image.

What is done with each field that bears on where a point is, or whether it is a label:

- A row's first cells are its image's path from the project's root or, in predictions, the number of a video's frame.
- A `likelihood` makes the file predictions. A negative one, as in -1,-1,-1, is a missing point.
- Each of the `individuals` is an object, except "single", which holds the unique bodyparts. A z is refused.
- The project's config.yaml, a prediction's video and its crop are read in deeplabcut_project.py.
"""

import re
from collections.abc import Iterator
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .._core.errors import ActiveShapeError
from ..model.dataset import Dataset, indices_by
from ..model.scheme import Scheme
from .deeplabcut_project import FRAMES, analysed_video, crop_origin, in_project_order, members
from .interface import Entry, Format, Holds, Project, Source, Target, near_the_top
from .numbers import decimal_mark, numbers
from .tables.cells import HEAD_ROWS, csv_row, from_text, split_rows
from .tables.reader import SAMPLE_ROWS, full_row
from .track_table import NAME, NUMBERED, track_columns

COORDS = re.compile(r"""^[,;\t "]*coords[" ]*([,;\t])""", re.I | re.M)


class Individual(NamedTuple):
    """One animal's columns. Its `coordinates` are x, y, x, y and so on."""

    name: str
    scheme: Scheme
    coordinates: list[int]
    likelihoods: list[int]


def read(source: Source) -> Iterator[Entry]:
    found = COORDS.search(source.head())
    delimiter = found[1] if found else ","
    return entries(split_rows(source.lines(), delimiter), delimiter, source)


def entries(rows: Iterator[tuple[int, list[str]]], delimiter: str, source: Source) -> Iterator[Entry]:
    header: dict[str, list[str]] = {}
    for _, row in islice(rows, HEAD_ROWS):
        cells = [from_text(cell).strip() for cell in row]
        header[next(filter(None, cells), "").lower()] = cells
        if "coords" in header:
            break
    individuals = _individuals(header, source)
    used = [index for individual in individuals for index in individual.coordinates]
    first, needed = min(used), max(used) + 1
    sample = list(islice(rows, SAMPLE_ROWS))
    mark = decimal_mark((cell for _, row in sample for cell in row[first:]), delimiter)
    is_predicted = any(individual.likelihoods for individual in individuals)
    videos, origin = (analysed_video(source.path), crop_origin(source.path)) if is_predicted else (None, None)
    for at, row in chain(sample, rows):
        try:
            if not (row := full_row(row, needed, len(header["coords"]), source)):
                continue
            image = "/".join(from_text(cell) for cell in row[:first] if cell)
            own = [_entry(row, individual, mark, len(individuals) > 1) for individual in individuals]
        except ActiveShapeError as error:
            source.refuse(f"line {at}", error)
            continue
        for entry in [entry for entry in own if len(own) == 1 or not np.isnan(entry.points).all()] or own[:1]:
            entry.image, entry.where = image, f"line {at}"
            if videos and image.isdecimal():
                (entry.image, entry.alias), entry.page = videos, int(image)
            if origin:
                entry.points += origin
            yield in_project_order(entry, source)


def _entry(row: list[str], individual: Individual, mark: str, is_one_of_several: bool) -> Entry:
    entry = Entry("", numbers(itemgetter(*individual.coordinates)(row), mark).reshape(-1, 2), scheme=individual.scheme)
    if len(individual.likelihoods) == len(individual.scheme):
        entry.confidence = numbers([row[index] for index in individual.likelihoods], mark)
        if (missing := entry.confidence < 0).any():
            entry.points[missing] = entry.confidence[missing] = np.nan
    if entry.confidence is not None:
        entry.columns = track_columns(individual.name)
    elif is_one_of_several and not NUMBERED.fullmatch(individual.name):
        entry.columns = {NAME: individual.name}
    return entry


def _individuals(header: dict[str, list[str]], source: Source) -> list[Individual]:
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
        source.skip("unique bodyparts, which belong to no individual", len(columns.pop("single")) // 2)
    if not columns or axes.count("x") != axes.count("y"):
        raise ActiveShapeError(
            f"expected x and y for every bodypart, found {axes.count('x')} x and {axes.count('y')} y"
        )
    return [
        Individual(
            owner,
            Scheme(names=tuple(parts[index] for index in own[::2])),
            own,
            [index + 1 for index in own[1::2] if axes[index + 1 : index + 2] == ["likelihood"]],
        )
        for owner, own in columns.items()
    ]


def write(dataset: Dataset, target: Target) -> Iterator[str]:
    """In a project, rows are named from its root in three cells, and the scorer is the one in the file's name."""
    objects, count = indices_by(target.images), len(dataset.scheme)
    slots = {image: _slots(dataset, indices) for image, indices in objects.items()}
    names = list(dict.fromkeys(name for own in slots.values() for name in own)) or [""]
    folder = [FRAMES, target.path.absolute().parent.name] if _images_in(target.path) else []
    blank, scorer = [""] * len(folder), target.path.stem.partition("CollectedData_")[2] or "activeshape"
    yield csv_row("scorer", *blank, *[scorer] * (2 * count * len(names)))
    if len(names) > 1:
        yield csv_row("individuals", *blank, *(name for name in names for _ in range(2 * count)))
    yield csv_row("bodyparts", *blank, *[name for name in dataset.scheme.names for _ in "xy"] * len(names))
    yield csv_row("coords", *blank, *"xy" * (count * len(names)))
    absent = np.full((count, 2), np.nan)
    for image, own in slots.items():
        shapes = (dataset.shapes[own[name]] if name in own else absent for name in names)
        yield csv_row(*folder, image.rpartition("/")[2] if folder else image, *shapes)


def _slots(dataset: Dataset, indices: list[int]) -> dict[str, int]:
    """An image's objects by their individuals' names."""
    names = [dataset.columns[NAME][index] for index in indices] if NAME in dataset.columns else [""]
    if not all(names) or len(set(names)) < len(indices):
        names = [f"individual{number + 1}" for number in range(len(indices))]
    return dict(zip(names, indices, strict=True))


def _images_in(path: Path) -> Path | None:
    return path.parent if path.absolute().parent.parent.name == FRAMES else None


FORMAT = Format(
    name="deeplabcut",
    title="DeepLabCut CSV",
    suffixes=(".csv",),
    recognise=near_the_top(COORDS),
    read=read,
    write=write,
    holds=Holds.ANY_POINTS | Holds.POINT_NAMES | Holds.IMAGE_NAMES,
    own_columns=(NAME,),
    images_in=_images_in,
    gathered="CollectedData*",
    project=Project("config.yaml", "video_sets", members),
)
