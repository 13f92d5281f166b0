"""Measurements as a table for a statistics program."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import msgspec
import numpy as np

from ...formats.tables.cells import csv_row
from ...formats.tables.extras import extra_columns
from ...images import FramePath, file_and_page
from ...model.dataset import Dataset
from ...model.measurement import winner_column
from .morphometrics import Measurements
from .named import NOTES_COLUMN, TOLERANCE_COLUMN, located_columns

BATCH = 2048  # rows formatted at a time


def table_lines(dataset: Dataset, measured: Measurements, modes: int | None = None) -> Iterator[str]:
    """CSV with a row an object: what it is, its measurements, its first `modes` scores, and its coordinates."""
    named, numbers = measured.named, dict[str, np.ndarray]()
    for name, values in named.values.items():
        numbers[name] = values
        if name in named.uncertainties:
            numbers[f"{name}_uncertainty"] = named.uncertainties[name]
    numbers |= {"centroid_size_px": measured.centroid_sizes}
    if dataset.scales is not None:
        numbers["centroid_size"] = measured.centroid_sizes * dataset.scales
    numbers["procrustes_distance"] = measured.distances
    numbers |= {f"pc{mode}": scores for mode, scores in enumerate(measured.scores.T[:modes], 1)}
    axes = [f"{name}_{axis}" for name in measured.scheme.names for axis in "xy"]

    remarks: dict[str, Sequence[str]] = {NOTES_COLUMN: named.notes} if named.values else {}
    remarks |= {winner_column(name): cells for name, cells in named.winners.items()}
    if measured.reflected.any():
        remarks["reflected"] = ["true" if flipped else "false" for flipped in measured.reflected]
    remarks["estimated_points"] = list(map(str, measured.estimated.sum(1).tolist()))
    labels = _labels(dataset, {*numbers, *axes, *remarks}) | remarks
    yield csv_row(*labels, *numbers, *axes)
    table = np.column_stack([*numbers.values(), measured.coordinates.reshape(len(dataset), -1)])
    for cells in zip(*map(_safe_cells, labels.values()), _number_rows(table), strict=True):
        yield ",".join(cells) + "\n"


def _safe_cells(column: Sequence[str]) -> Iterator[str]:
    """As CSV. Most columns hold few different texts."""
    safe = {cell: csv_row(cell)[:-1] for cell in set(column)}
    return map(safe.__getitem__, column)


def _number_rows(table: np.ndarray) -> Iterator[str]:
    """Each row's numbers to ten significant digits. A JSON encoder prints them in a third of the time of `%`."""
    for start in range(0, len(table), BATCH):
        rows = table[start : start + BATCH]
        gain = 10 ** (9 - np.floor(np.log10(np.fmax(abs(rows), 1e-12)))).clip(0)
        text = msgspec.json.encode(((rows * gain).round() / gain).tolist()).decode()
        yield from text[2:-2].replace("null", "").split("],[")


def _labels(dataset: Dataset, taken: set[str]) -> dict[str, Sequence[str]]:
    """What each object is. Columns that `locate` measured give way to ours; the user's own are renamed if need be."""
    images, uses = [dataset.name(row) for row in range(len(dataset))], Counter[str]()
    numbers = []
    for image in images:
        numbers.append(str(uses[image]))
        uses[image] += 1
    extra = extra_columns(replace(dataset, boxes=None))
    if "frame" in extra:  # then neither the image nor a stand-in for an id need say it
        images = [str(file_and_page(image)[0]) if FramePath.split(image) else image for image in images]
        if all(name in ("", f"frame {frame}") for name, frame in zip(dataset.ids or (), extra["frame"], strict=False)):
            extra.pop("id", None)
    renewed = [headings for name, headings in located_columns(dataset).items() if name in taken]
    stale = {TOLERANCE_COLUMN, *taken & {NOTES_COLUMN}}.union(*renewed)
    own = {name + "_given" * (name in taken): cells for name, cells in extra.items() if name not in stale}
    return {"image": images, "object": numbers, **own}
