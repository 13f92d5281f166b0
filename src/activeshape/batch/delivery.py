"""From a batch's finished rows to the format that was asked for."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .._core.errors import ActiveShapeError, warn
from .._core.files import natural, replacing
from ..formats import READABLE, deeplabcut_results, write_dataset
from ..formats.results import LEADING
from ..formats.safe_writing import export
from ..formats.tables.cells import from_text
from ..formats.track_table import NAME, track_name
from ..images import FramePath, image_layout, image_size, page_count, page_of
from ..model.dataset import Dataset
from ..model.scheme import Scheme
from .inputs import Input


class Row(NamedTuple):
    """`points` has the x, y and confidence of each, as they are written. `more` has `reason` and what follows it."""

    image: str
    frame: int
    number: str
    ok: bool
    score: str
    points: list[str]
    more: dict[str, str]

    @property
    def values(self) -> np.ndarray:
        """(points, 3), all NaN if the row is not ok."""
        return np.array([(self.ok and cell) or "nan" for cell in self.points], float).reshape(-1, 3)

    def track(self, is_single: bool) -> str:
        """Where `is_single`, all ids are one individual."""
        return track_name(self.more.get(NAME, ""), "0" if is_single else self.number)


def read_rows(path: Path, scheme: Scheme) -> Iterator[Row]:
    with path.open(encoding="utf-8", errors="replace", newline="") as file:
        rows, end = csv.reader(file), len(LEADING) + 3 * len(scheme)
        headings = next(rows, [])[end:]
        for cells in rows:
            more = dict(zip(headings, map(from_text, cells[end:]), strict=False))
            image, frame, number, ok, score, *points = cells[:end]
            yield Row(from_text(image), int(frame), number, ok == "true", score, points, more)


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
                shapes.append(row.values[:, :2])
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
    rows: Callable[[], Iterable[tuple[Input, Iterator[Row]]]],
    scheme: Scheme,
    target: Path,
    format: str,
    is_single: bool,
) -> None:
    """In one of TRACK_FORMATS. If that has a file for each video, `target` is one such file, or a folder for them."""
    kind = READABLE[format]
    if kind.file_for == "dataset":
        write_dataset(_tracks(rows(), scheme, is_single), target, format)
        return
    for (item, own), (_, again) in zip(rows(), rows(), strict=True):
        path = target if target.suffix.lower() in kind.suffixes else target / f"{item.stem}{kind.suffixes[0]}"
        if re.search("~[0-9]+$", item.stem):
            warn(f"{item.name}: its tracks are in {path}, since an earlier video has the same name")
        if kind.save:
            write_dataset(_tracks([(item, own)], scheme, is_single), path, format)
            continue
        # Text is written frame by frame, in flat memory. The rows are read twice, since its header lists the tracks.
        names = sorted({row.track(is_single) for row in own if row.ok}, key=natural)
        with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            file.writelines(deeplabcut_results.lines(scheme, names, _frames(item, again, names, is_single)))


def _tracks(rows: Iterable[tuple[Input, Iterator[Row]]], scheme: Scheme, is_single: bool) -> Dataset:
    sources, values, names = [], [], []
    for item, own in rows:
        has_frames = item.is_video or page_count(item.name) > 1
        for row in filter(attrgetter("ok"), own):
            sources.append(FramePath(item.name, row.frame) if has_frames else Path(item.name))
            values.append(row.values)
            names.append(row.track(is_single) if has_frames else "")
    table = np.reshape(values, (len(values), len(scheme), 3))
    return Dataset(sources, table[..., :2], scheme, confidence=table[..., 2], columns={NAME: names})


def _frames(item: Input, rows: Iterable[Row], names: list[str], is_single: bool) -> Iterator[np.ndarray]:
    """(tracks, points, 3) for each frame, on the pixels as they are stored, which may not be square."""
    stretch = np.ones(2)
    with suppress(ActiveShapeError):
        stretch *= image_layout(page_of(item.name, 0)).stretch
    for _, own in groupby(rows, attrgetter("frame")):
        frame = list(own)
        values = np.full((len(names) or 1, *frame[0].values.shape), np.nan)
        for row in filter(attrgetter("ok"), frame):
            values[names.index(row.track(is_single))] = row.values
        values[..., :2] = (values[..., :2] + 0.5) / stretch - 0.5
        yield values.round(3)


def _has_size(image: str) -> bool:
    try:
        return Path(image).is_file() and bool(image_size(image))
    except ActiveShapeError, OSError:
        return False
