"""Comparing two sets of marks on the same images: two observers, or another program and the truth."""

import os
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from .._core.errors import ActiveShapeError, warn
from ..dataset import Dataset, indices_by
from ..formats.base import FRACTIONS, SHIFTED
from ..formats.lookup.pairing import NAMELESS
from ..formats.numbers import loose_number
from ..images import file_and_page
from ..measuring.named import stated_tolerances
from ..measuring.specimens import some_of
from .pairing import checked_truth, merged_scheme, paired_objects, shared_points
from .report import Report

Picture = tuple[tuple[str, ...], str, str]  # the parts of its path without the extension, the extension, the frame


def compare(found: Dataset, truth: Dataset) -> Report:
    """How far one set of marks is from another. Objects pair by image and frame, and no image is read.

    An object of `truth` that `found` lacks is missed. Images that only `found` has are left out.
    """
    truth = checked_truth(truth)
    columns = shared_points(found.scheme, truth.scheme, "the other file's")
    compared = columns >= 0
    if np.isnan(truth.shapes[:, compared]).all():
        raise ActiveShapeError("expected points that both sets of marks have, found none")
    shapes = np.where(compared[:, None], found.shapes[:, columns], np.nan)
    partners, extra = _partners(found, truth, shapes)
    _check_frames(found, truth, partners)

    def of_partners(values: np.ndarray | None, shape: tuple[int, ...] = ()) -> np.ndarray:
        picked = np.full((len(truth), *shape), np.nan)
        if values is not None:
            picked[partners >= 0] = values[partners[partners >= 0]]
        return picked

    shapes, located = of_partners(shapes, shapes.shape[1:]), partners >= 0
    confidence = None if found.confidence is None else np.where(compared, found.confidence[:, columns], np.nan)
    scores = found.columns.get("score") if found.confidence is not None else None
    return Report(
        dataset=_with_either_scale(truth, of_partners(found.scales)),
        scheme=merged_scheme(truth.scheme, found.scheme, columns),
        found=shapes,
        compared=compared,
        absent=np.isnan(shapes[..., 0]) & compared & located[:, None],
        confidence=of_partners(confidence, compared.shape),
        tolerances=of_partners(stated_tolerances(found)),
        scores=of_partners(np.array(list(map(loose_number, scores))) if scores else None),
        ok=located,
        reasons=np.where(located, "", "not found").astype(object),
        boxed=np.zeros(len(truth), bool),
        seen=np.zeros(len(truth), bool),
        extra=extra,
        from_file=True,
    )


def _partners(found: Dataset, truth: Dataset, shapes: np.ndarray) -> tuple[np.ndarray, int]:
    """For each true object, the row of its found one or -1; and how many found ones in those images have no partner."""
    partners, extra = np.full(len(truth), -1), 0
    marked, shared = ~np.isnan(shapes).all((1, 2)), np.zeros(len(truth), bool)
    for found_rows, true_rows in _paired_images(found, truth):
        shared[true_rows] = True
        rows = [row for row in found_rows if marked[row]]
        alone = len(rows) == len(true_rows) == 1  # then it is that object, however far off
        pairs = {0: 0} if alone else paired_objects(shapes[rows], truth.shapes[true_rows])
        for true_index, index in pairs.items():
            partners[true_rows[true_index]] = rows[index]
        extra += len(rows) - len(pairs)
    if not shared.all():
        warn(f"counted as missed, since the other file lacks their images: {some_of(truth, ~shared)}")
    return partners, extra


def _paired_images(found: Dataset, truth: Dataset) -> list[tuple[list[int], list[int]]]:
    """Each shared image's rows on either side. Paths are compared by the longest ends that any two have in common."""
    if _is_nameless(found) or _is_nameless(truth):
        return [([row], [true_row]) for true_row, row in enumerate(_in_order(found, truth))]
    sides = [indices_by(_pictures(dataset)) for dataset in (found, truth)]
    for depth in range(max(len(parts) for parts, _, _ in sides[1]), 0, -1):
        for with_extension in True, False:
            ends = [_by_end(side, depth, with_extension) for side in sides]
            pairs = [(ends[0][end], pictures) for end, pictures in ends[1].items() if end in ends[0]]
            if twins := next((pictures for pair in pairs for pictures in pair if len(pictures) > 1), None):
                names = " and ".join("/".join(parts) + extension for parts, extension, _ in twins[:2])
                raise ActiveShapeError(f"expected one image of each name to pair by, found {names}")
            if pairs:
                return [(sides[0][first], sides[1][second]) for (first,), (second,) in pairs]
    raise ActiveShapeError(f"expected marks on the same images, found {found.name(0)} and {truth.name(0)}, and so on")


def _pictures(dataset: Dataset) -> Iterator[Picture]:
    frames = dataset.columns.get("frame") or [""] * len(dataset)
    for row, frame in enumerate(frames):
        file, page = file_and_page(dataset.name(row))
        stem, extension = os.path.splitext(os.path.abspath(file).casefold())  # noqa: PTH100, PTH122 - far quicker
        yield tuple(stem.split(os.sep)), extension, str(page or frame).strip().lstrip("0")  # noqa: PTH206


def _by_end(pictures: dict[Picture, list[int]], depth: int, with_extension: bool) -> dict[Hashable, list[Picture]]:
    ends: dict[Hashable, list[Picture]] = {}
    for picture in pictures:
        parts, extension, frame = picture
        ends.setdefault((parts[-depth:], with_extension and extension, frame), []).append(picture)
    return ends


def _is_nameless(dataset: Dataset) -> bool:
    return all(not isinstance(s, Path) or dataset.faults.get(s, "").endswith(NAMELESS) for s in dataset.sources)


def _in_order(found: Dataset, truth: Dataset) -> Sequence[int]:
    """With no images to go by: by their ids if both have the same ones, or else in order."""
    if len(found) != len(truth):
        raise ActiveShapeError(
            f"expected images' names to pair by, or as many objects in each, found {len(found):,} and {len(truth):,}"
        )
    rows = {name: row for row, name in enumerate(found.ids or ())}
    if truth.ids and len(rows) == len(found) and rows.keys() == set(truth.ids):
        return [rows[name] for name in truth.ids]
    return range(len(found))


def _check_frames(found: Dataset, truth: Dataset, partners: np.ndarray) -> None:
    """Refuse to compare pixels with coordinates that could not be made pixels for want of their image."""

    def assumed_size(dataset: Dataset, row: int) -> tuple[int, int] | None:
        source = dataset.sources[row]
        size = dataset.sizes.get(source) if isinstance(source, Path) and source in dataset.faults else None
        return size if size in (SHIFTED, FRACTIONS) else None

    for true_row in np.flatnonzero(partners >= 0).tolist() if found.sizes or truth.sizes else ():
        if assumed_size(found, partners[true_row]) != assumed_size(truth, true_row):
            raise ActiveShapeError(
                f"{truth.name(true_row)}: expected the image, since the two formats measure from different corners "
                "of it, found none: use --images"
            )


def _with_either_scale(truth: Dataset, others: np.ndarray) -> Dataset:
    own = truth.all_scales()
    if (differ := abs(own - others) > 0.01 * own).any():
        warn(f"the two files' scales differ for {some_of(truth, differ)}: the truth's are used")
    scales = np.where(np.isnan(own), others, own)
    return truth if np.isnan(scales).all() else replace(truth, scales=scales)
