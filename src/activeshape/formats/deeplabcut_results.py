"""DeepLabCut's results for one video, as CSV or HDF5: a row for every frame, with each point's x, y and likelihood."""

import io
import pickle
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, product
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from .._core.errors import ActiveShapeError
from ..images.containers import reading_hdf5
from ..model.dataset import Dataset
from ..model.scheme import Scheme
from . import deeplabcut, track_table
from .interface import Entry, Format, Source, Target
from .tables.cells import csv_row
from .track_table import NUMBERED, Tracks

LEVELS = ("scorer", "individuals", "bodyparts", "coords")


def header(scheme: Scheme, names: Sequence[str]) -> dict[str, Sequence[str]]:
    """The rows above the numbers. One animal that has no name has no row of individuals."""
    columns = product(["activeshape"], names or [""], scheme.names, ("x", "y", "likelihood"))
    rows: dict[str, Sequence[str]] = dict(zip(LEVELS, zip(*columns, strict=True), strict=True))
    if len(names) < 2 and all(map(NUMBERED.fullmatch, names)):
        del rows["individuals"]
    return rows


def lines(scheme: Scheme, names: Sequence[str], frames: Iterable[np.ndarray]) -> Iterator[str]:
    """The CSV, from a (tracks, points, 3) array for each frame."""
    yield from (csv_row(level, *cells) for level, cells in header(scheme, names).items())
    for number, values in enumerate(frames):
        is_blank_start = not number and np.isnan(values).all()  # pandas would take empty cells for one more heading
        yield "0" + ",NaN" * values.size + "\n" if is_blank_start else csv_row(str(number), values)


def write(dataset: Dataset, _: Target) -> Iterator[str]:
    video = Tracks.of(dataset)
    return lines(dataset.scheme, video.names, video.values)


def save(dataset: Dataset, path: Path) -> None:
    import pandas as pd

    video = Tracks.of(dataset)
    rows = header(dataset.scheme, video.names)
    columns = pd.MultiIndex.from_arrays(list(rows.values()), names=list(rows))
    with warnings.catch_warnings(action="ignore"):  # PyTables warns that it pickles the table's attributes
        pd.DataFrame(video.values.reshape(len(video.values), -1), columns=columns).to_hdf(path, key="df_with_missing")


def read(source: Source) -> list[Entry]:
    """Through h5py, because pandas would run any code that the file holds."""
    with reading_hdf5(source.path, "results of DeepLabCut") as file:
        [table] = [group for group in file.values() if "pandas_type" in group.attrs]
        columns, frames, values = _as_table(table["table"]) if "table" in table else _as_arrays(table)
        levels = LEVELS if len(columns[0]) == len(LEVELS) else LEVELS[:1] + LEVELS[2:]
        top = [[level, *cells] for level, cells in zip(levels, zip(*columns, strict=True), strict=True)]
        rows = ([str(frame), *map(repr, row.tolist())] for frame, row in zip(frames, values, strict=True))
        return list(deeplabcut.entries(enumerate(chain(top, rows), 1), ",", source))


def _as_table(table: Any) -> tuple[list[tuple[str, ...]], np.ndarray, np.ndarray]:
    """pandas' format "table", which DeepLabCut writes."""
    _expect_frames(table.dtype.names == ("index", "values_block_0") and table.dtype["index"].kind == "i")
    return _PlainData(io.BytesIO(table.attrs["values_block_0_kind"])).load(), table["index"], table["values_block_0"]


def _as_arrays(group: Any) -> tuple[list[tuple[str, ...]], np.ndarray, np.ndarray]:
    """pandas' format "fixed", which has no limit on the number of columns."""
    _expect_frames(group.attrs["nblocks"] == 1 and "axis1" in group and group["axis1"].dtype.kind == "i")
    levels = (
        np.char.decode(group[f"block0_items_level{level}"][:])[group[f"block0_items_label{level}"][:]].tolist()
        for level in range(group.attrs["block0_items_nlevels"])
    )
    return list(zip(*levels, strict=True)), group["axis1"][:], group["block0_values"][:]


def _expect_frames(has_frames: bool) -> None:
    if not has_frames:
        raise ActiveShapeError(
            "expected results with a row for each frame, found another table: for labels, use the CSV"
        )


class _PlainData(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise ActiveShapeError("expected the names of columns, found Python objects, which are not loaded: use the CSV")


CSV = replace(
    deeplabcut.FORMAT,
    name="deeplabcut-results",
    title="DeepLabCut results (CSV)",
    write=write,
    holds=track_table.HOLDS,
    own_columns=track_table.COLUMNS,
    file_for="video",
    images_in=None,
    gathered="",
    project=None,
)
HDF5: Format = replace(
    CSV,
    name="deeplabcut-h5",
    title="DeepLabCut results (HDF5)",
    suffixes=(".h5",),
    recognise=lambda head: head[1:4] == "HDF" and "PYTABLES" in head,
    believed="own",
    read=read,
    write=None,
    save=save,
    needs=("pandas", "tables"),
)
