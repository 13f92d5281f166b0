"""Measurements as files: the table for a statistics program, and masks for an image tool."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from .._core.errors import warn
from .._core.threads import thread_map
from ..dataset import Dataset
from ..formats.numbers import written
from ..formats.tables.cells import as_text, line
from ..formats.tables.writing import extra_columns
from ..pictures.drawing import save_picture
from ..pictures.masks import closed_contours, contour_masks
from .morphometrics import Measurements


def table_lines(dataset: Dataset, measured: Measurements, modes: int | None = None) -> Iterator[str]:
    """CSV with a row an object: what it is, its size, its scores on the first `modes` modes, and its coordinates."""
    labels = {
        "image": [as_text(dataset.name(row)) for row in range(len(dataset))],
        "object": [str(number) for _, number in _identities(dataset)],
        **{as_text(k): list(map(as_text, v)) for k, v in extra_columns(replace(dataset, boxes=None)).items()},
    }
    sizes = {"estimated_points": measured.estimated.sum(1), "centroid_size_px": measured.centroid_sizes}
    if dataset.scales is not None:
        sizes["centroid_size"] = measured.centroid_sizes * dataset.scales
    sizes["procrustes_distance"] = measured.distances
    scores = measured.scores[:, :modes]
    components = [f"pc{mode + 1}" for mode in range(scores.shape[1])]
    yield line([*labels, *sizes, *components, *(as_text(f"{n}_{axis}") for n in dataset.scheme.names for axis in "xy")])
    values = np.column_stack([*sizes.values(), scores, measured.coordinates.reshape(len(dataset), -1)])
    for *cells, numbers in zip(*labels.values(), values, strict=True):
        yield f"{line(cells)[:-1]},{written(numbers, ',')}\n"


def mask_paths(dataset: Dataset, folder: Path) -> dict[int, list[Path]]:
    """By row, a file for each closed contour. An object that lacks one of their points has none."""
    contours = closed_contours(dataset.scheme)
    whole = ~np.isnan(dataset.shapes[:, [index for contour in contours for index in contour]]).any((1, 2))
    if not whole.all():
        warn(f"no masks for {(~whole).sum():,} with missing points, such as {dataset.name(whole.argmin())}")
    return {
        row: [folder / f"{stem}-object{number}-mask{contour}.png" for contour in range(len(contours))]
        for row, (stem, number) in enumerate(_identities(dataset))
        if whole[row]
    }


def write_masks(dataset: Dataset, paths: dict[int, list[Path]]) -> None:
    """White on black, at the size of each object's image."""
    sizes = {row: dataset.size(row) for row in paths}  # so that a missing image stops the work before it starts

    def write(row: int) -> None:
        for mask, path in zip(contour_masks(dataset.shapes[row], dataset.scheme, sizes[row]), paths[row], strict=True):
            save_picture(mask * np.uint8(255), path)

    thread_map(write, paths)


def _identities(dataset: Dataset) -> Iterator[tuple[Path, int]]:
    """For each object, its image's stem under the images' common folder, and its number among those of that stem."""
    paths = [Path(os.path.abspath(dataset.name(row))) for row in range(len(dataset))]  # noqa: PTH100 - keeps links' names
    root, uses = os.path.commonpath({path.parent for path in paths}), Counter[str]()
    for path in paths:
        stem = path.relative_to(root).with_suffix("")
        yield stem, uses[key := str(stem).casefold()]
        uses[key] += 1
