"""What the audit says of one record."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...model.dataset import Dataset

MOST_NAMED = 4


class Doubt(NamedTuple):
    """A label that looks wrong.

    Attributes:
        row: the object's place in the data set.
        points: the doubtful ones; none for the whole shape.
        finding: a clause that says what is wrong.
        distance: how far off it is, in radii, which orders the doubts. 0 for a placeholder, which stands for no place.
        left_out: whether training does without it.
        expected: (n, 2) where the points would be expected, if that is known.
    """

    row: int
    points: tuple[int, ...]
    finding: str
    distance: float
    left_out: bool
    expected: np.ndarray | None = None


def of_points(
    dataset: Dataset, row: int, points: Sequence[int], expected: np.ndarray, size: float, left_out: bool
) -> Doubt:
    """The doubt of some points that lie far from their `expected` places."""
    labels = dataset.shapes[row, points]
    distances = np.linalg.norm(labels - expected[points], axis=1)
    swapped = len(points) == 2 and np.linalg.norm(labels[::-1] - expected[points], axis=1).max() < distances.min() / 2
    finding = "swapped" if swapped else f"far from {'its' if len(points) == 1 else 'their'} expected place"
    return Doubt(row, tuple(points), f"{naming(dataset, points)} {finding}", distances.max() / size, left_out, expected)


def naming(dataset: Dataset, points: Sequence[int]) -> str:
    """Such as "point tip is" or "points tip, base are"."""
    listed = ", ".join(dataset.scheme.names[point] for point in points[:MOST_NAMED])
    more = f" and {len(points) - MOST_NAMED} more" if len(points) > MOST_NAMED else ""
    return f"point {listed} is" if len(points) == 1 else f"points {listed}{more} are"


def without(dataset: Dataset, doubts: Sequence[Doubt]) -> Dataset:
    """The same records, with NaN for what is left out."""
    shapes = dataset.shapes.copy()
    for doubt in doubts:
        if doubt.left_out:
            shapes[doubt.row, list(doubt.points) or slice(None)] = np.nan
    return replace(dataset, shapes=shapes)


def sentences(dataset: Dataset, doubts: Sequence[Doubt]) -> tuple[str, ...]:
    """One for each doubt, but one for all the placeholders."""
    names = short_names(dataset) if doubts else []
    said = [f"{names[d.row]}: {d.finding}{' (left out)' * d.left_out}" for d in doubts if d.distance]
    if placeholders := [doubt for doubt in doubts if not doubt.distance]:
        first, more = placeholders[0], len(placeholders) - 1
        said.append(f"{names[first.row]}: {first.finding}" + f", as in {more:,} more shapes" * bool(more))
    return tuple(said)


def short_names(dataset: Dataset) -> list[str]:
    """No more of each path than tells it apart: a model is passed around, and should not say where its images were."""
    images = dataset.by_image()
    paths = [Path(dataset.name(objects[0])) for objects in images]
    uses = Counter(path.name for path in paths)
    names = [""] * len(dataset)
    for path, objects in zip(paths, images, strict=True):
        name = path.name if uses[path.name] == 1 else f"{path.parent.name}/{path.name}"
        for number, row in enumerate(objects, 1):
            names[row] = name if len(objects) == 1 else f"{name}, object {number}"
    return names
