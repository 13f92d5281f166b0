"""From a batch's finished rows to the format that was asked for."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .._core.errors import ActiveShapeError, warn
from .._core.files import replacing
from ..formats.results import LEADING
from ..formats.tables.cells import csv_row, from_text
from ..images import image_size
from ..model.dataset import Dataset
from ..model.scheme import Scheme
from .exporting import export
from .inputs import Input

TRACKS = "deeplabcut tracks"  # in place of the name of a format


class Row(NamedTuple):
    """`points` has the x, y and confidence of each, as they are written. `more` has `reason` and what follows it."""

    image: str
    frame: int
    number: str
    ok: bool
    points: list[str]
    more: dict[str, str]


def read_rows(path: Path, scheme: Scheme) -> Iterator[Row]:
    with path.open(encoding="utf-8", errors="replace", newline="") as file:
        rows, end = csv.reader(file), len(LEADING) + 3 * len(scheme)
        headings = next(rows, [])[end:]
        for cells in rows:
            more = dict(zip(headings, map(from_text, cells[end:]), strict=False))
            yield Row(from_text(cells[0]), int(cells[1]), cells[2], cells[3] == "true", cells[len(LEADING) : end], more)


def by_input(rows: Iterable[Row], items: Iterable[Input]) -> Iterator[tuple[Input, Iterator[Row]]]:
    """Each input with its rows. It has at least one, but two inputs may have one label, if a link leads to both."""
    groups = groupby(rows, lambda row: row.image)
    for (_, same), (_, own) in zip(groupby(items, lambda item: item.label), groups, strict=True):
        yield next(same), own


def write_landmarks(
    rows: Iterable[tuple[Input, Iterator[Row]]],
    scheme: Scheme,
    target: Path,
    format: str,
    keep_all: bool,
    say: Callable[[str], None],
) -> None:
    """The rows that are ok, and with `keep_all` the others as missing points. Each of the others is named."""
    sources, shapes, scales, faults = [], [], [], {}
    for item, own in rows:
        for row in own:
            if not row.ok:
                reason = row.more["reason"].removeprefix(f"{item.name}: ")
                say(f"{item.name}: {'written as missing points' if keep_all else f'not in {target}'}: {reason}")
            if row.ok or keep_all:
                sources.append(Path(item.name))
                shapes.append(
                    np.array([(row.ok and cell) or "nan" for cell in row.points], float).reshape(-1, 3)[:, :2]
                )
                scales.append(float(row.more.get("scale") or "nan"))
            if keep_all and not row.number and not _has_size(item.name):
                faults[Path(item.name)] = row.more["reason"]
    dataset = Dataset(
        sources,
        np.reshape(shapes, (len(sources), len(scheme), 2)),
        scheme,
        scales=None if np.isnan(scales).all() else np.array(scales),
        faults=faults,
        sizes=dict.fromkeys(faults, (2, 2)),  # any will do, where every point is missing
    )
    export(dataset, target, format)
    warn(f"{target}: unlike csv, {format} keeps no scores, confidences or other columns")


def write_tracks(
    rows: Callable[[], Iterable[tuple[Input, Iterator[Row]]]], scheme: Scheme, target: Path, is_single: bool
) -> None:
    """As DeepLabCut writes an analysed video: a row a frame. `target` is one video's file, or a folder for several.

    The rows are read twice, since the header lists the ids. Where `is_single`, all ids are one individual.
    """
    for (item, first_reading), (_, own) in zip(rows(), rows(), strict=True):
        ids = sorted({row.number for row in first_reading if row.ok}, key=int)
        path = target if target.suffix.lower() == ".csv" else target / f"{item.stem}.csv"
        if re.search("~[0-9]+$", item.stem):
            warn(f"{item.name}: its tracks are in {path}, since an earlier video has the same name")
        with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            file.writelines(_tracks(own, scheme, ids if len(ids) > 1 and not is_single else []))


def _tracks(rows: Iterable[Row], scheme: Scheme, ids: list[str]) -> Iterator[str]:
    """With no `ids`, in the layout for one animal."""
    width, count = 3 * len(scheme), len(ids) or 1
    yield csv_row("scorer", *["activeshape"] * (width * count))
    if ids:
        yield csv_row("individuals", *(f"individual{number}" for number in ids for _ in range(width)))
    yield csv_row("bodyparts", *[name for name in scheme.names for _ in range(3)] * count)
    yield csv_row("coords", *["x", "y", "likelihood"] * (len(scheme) * count))
    for frame, own in groupby(rows, lambda row: row.frame):
        cells = {row.number if ids else "": ",".join(row.points) for row in own if row.ok}
        yield ",".join([str(frame), *(cells.get(number, "," * (width - 1)) for number in ids or [""])]) + "\n"


def _has_size(image: str) -> bool:
    try:
        return Path(image).is_file() and bool(image_size(image))
    except ActiveShapeError, OSError:
        return False
