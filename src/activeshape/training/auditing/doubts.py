"""What the audit says of one record."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...model.dataset import Dataset, indices_by

MOST_POINTS, MOST_IMAGES = 4, 10  # named in one sentence


class Doubt(NamedTuple):
    """A label that looks wrong.

    Attributes:
        row: the object's place in the data set.
        points: the doubtful ones; none for the whole shape.
        finding: a clause that says what is wrong.
        distance: how far off it is, in radii, which orders the doubts. 0 for a placeholder, which stands for no place.
        weight: how much the shape counts in training, up to 1. At 0 the doubtful points are left out instead.
        expected: (n, 2) where the points would be expected, if that is known.
        undone: whether it is a swap that training changes back.
    """

    row: int
    points: tuple[int, ...]
    finding: str
    distance: float
    weight: float
    expected: np.ndarray | None = None
    undone: bool = False

    @property
    def left_out(self) -> bool:
        return not self.weight

    @property
    def treatment(self) -> str:
        return "left out" if self.left_out else "changed back for training" * self.undone


def of_points(
    dataset: Dataset, row: int, points: Sequence[int], expected: np.ndarray, size: float, weight: float
) -> Doubt:
    """The doubt of some points that lie far from their `expected` places."""
    labels = dataset.shapes[row, points]
    distances = np.linalg.norm(labels - expected[points], axis=1)
    swapped = len(points) == 2 and np.linalg.norm(labels[::-1] - expected[points], axis=1).max() < distances.min() / 2
    finding = "swapped" if swapped else f"far from {'its' if len(points) == 1 else 'their'} expected place"
    return Doubt(row, tuple(points), f"{naming(dataset, points)} {finding}", distances.max() / size, weight, expected)


def naming(dataset: Dataset, points: Sequence[int]) -> str:
    """Such as "point tip is" or "points tip, base are"."""
    listed = ", ".join(dataset.scheme.names[point] for point in points[:MOST_POINTS])
    more = f" and {len(points) - MOST_POINTS} more" if len(points) > MOST_POINTS else ""
    return f"point {listed} is" if len(points) == 1 else f"points {listed}{more} are"


def mended(dataset: Dataset, doubts: Sequence[Doubt]) -> Dataset:
    """The same records, with NaN for what is left out, and with plain swaps undone."""
    shapes = dataset.shapes.copy()
    for doubt in doubts:
        if doubt.left_out:
            shapes[doubt.row, list(doubt.points) or slice(None)] = np.nan
        elif doubt.undone:
            shapes[doubt.row, doubt.points] = shapes[doubt.row, doubt.points[::-1]]
    return replace(dataset, shapes=shapes)


def weights(count: int, doubts: Sequence[Doubt]) -> np.ndarray:
    """How much each of `count` shapes counts in training."""
    result = np.ones(count)
    for doubt in doubts:
        if not doubt.left_out:
            result[doubt.row] = min(result[doubt.row], doubt.weight)
    return result


def sentences(dataset: Dataset, doubts: Sequence[Doubt]) -> tuple[str, ...]:
    """One for each finding, so that a fault that many labels share is seen as one."""
    names, said = short_names(dataset) if doubts else [], []
    findings = (f"{doubt.finding} ({doubt.treatment})" if doubt.treatment else doubt.finding for doubt in doubts)
    for finding, shared in indices_by(findings).items():
        rows = sorted(doubts[i].row for i in shared)
        listed = "; ".join(names[row] for row in rows[:MOST_IMAGES]) + "; ..." * (len(shared) > MOST_IMAGES)
        subject = listed if len(shared) == 1 else f"{len(shared):,} of {len(dataset):,} shapes ({listed})"
        said.append(f"{subject}: {finding}")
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
