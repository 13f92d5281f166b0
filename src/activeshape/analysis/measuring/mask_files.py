"""Masks of the closed contours as files, for an image tool."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..._core.errors import ActiveShapeError, warn
from ..._core.threads import thread_map
from ...model.dataset import Dataset
from ...pictures.drawing import save_picture
from ...pictures.masks import closed_contours, contour_masks


def mask_paths(dataset: Dataset, folder: Path) -> dict[int, list[Path]]:
    """By row, a file for each closed contour. An object that lacks one of their points has none."""
    contours = closed_contours(dataset.scheme)
    if not contours:
        raise ActiveShapeError("expected a closed contour to make masks from, found none: give one with --scheme")
    whole = ~np.isnan(dataset.shapes[:, [index for contour in contours for index in contour]]).any((1, 2))
    if not whole.all():
        warn(f"no masks for {(~whole).sum():,} with missing points, such as {dataset.name(int(whole.argmin()))}")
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
