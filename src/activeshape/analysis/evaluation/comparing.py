"""Comparing two sets of marks on the same images: two observers, or another program and the truth."""

import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..._core.errors import ActiveShapeError, warn
from ..._core.threads import one_blas_thread
from ...formats.interface import FRACTIONS, SHIFTED
from ...formats.lookup.image_files import folded
from ...formats.lookup.pairing import NAMELESS
from ...formats.numbers import loose_number
from ...images import file_and_page
from ...model.dataset import Dataset, indices_by
from ...model.scheme import Scheme
from ..measuring.named import stated_tolerances, stated_uncertainties
from ..measuring.naming import some_of
from ..measuring.scales import UNIT_COLUMN, unit_name, without_other_units
from .correspondence import checked_truth, merged_scheme, paired_objects, shared_points
from .report import NOT_FOUND, Report

Picture = tuple[str, ...]  # the parts of its path in lower case, then its frame


@one_blas_thread
def compare(found: Dataset, truth: Dataset) -> Report:
    """How far one set of marks is from another. Objects pair by image and frame, and no image is read.

    An object of `truth` that `found` lacks is missed. Images that only `found` has are left out.
    """
    truth = checked_truth(truth)
    columns = shared_points(found.scheme, truth.scheme, "the other file's")
    compared = columns >= 0
    if np.isnan(truth.shapes[:, compared]).all():
        raise ActiveShapeError("expected points that both sets of marks have, found none")
    _name_unpaired(found.scheme, truth.scheme, columns)
    marks = np.where(compared[:, None], found.shapes[:, columns], np.nan)
    partners, reasons, extra = _partners(found, truth, marks)
    _check_frames(found, truth, partners)

    def of_partners(values: np.ndarray | None, shape: tuple[int, ...] = ()) -> np.ndarray:
        picked = np.full((len(truth), *shape), np.nan)
        if values is not None:
            picked[partners >= 0] = values[partners[partners >= 0]]
        return picked

    shapes, located = of_partners(marks, marks.shape[1:]), partners >= 0
    confidence = None if found.confidence is None else np.where(compared, found.confidence[:, columns], np.nan)
    scores = found.columns.get("score") if found.has_predictions else None
    scheme = merged_scheme(truth.scheme, found.scheme, columns)
    # The file's uncertainties are checked against its values, so those of other definitions are left out.
    spreads = stated_uncertainties(replace(found, shapes=marks, scheme=scheme, confidence=None))
    return Report(
        dataset=without_other_units(_with_either_scale(truth, found, of_partners(found.scales))),
        scheme=scheme,
        found=shapes,
        compared=compared,
        absent=np.isnan(shapes[..., 0]) & compared & located[:, None],
        confidence=of_partners(confidence, compared.shape),
        tolerances=of_partners(stated_tolerances(found)),
        scores=of_partners(np.array(list(map(loose_number, scores))) if scores else None),
        ok=located,
        reasons=reasons,
        boxed=np.zeros(len(truth), bool),
        seen=np.zeros(len(truth), bool),
        uncertainties={name: of_partners(spread) for name, spread in spreads.items()},
        extra=extra,
        from_file=True,
    )


def repeats(dataset: Dataset) -> list[Dataset]:
    """The first, second and later marks of each object that one file holds several times: by image, or else by id."""
    keys = dataset.ids if _is_nameless(dataset) else _pictures(dataset)
    repeated = [rows for key, rows in indices_by(keys or ()).items() if key and len(rows) > 1]
    if not repeated:
        raise ActiveShapeError(
            "expected the same image, or with no images the same id, more than once, found each once"
        )
    count = min(map(len, repeated))
    if spare := len(dataset) - count * len(repeated):
        warn(f"left out {spare:,} shapes, so that each of {len(repeated):,} objects has {count} repeats")
    return [dataset.subset(rows[repeat] for rows in repeated) for repeat in range(count)]


def _name_unpaired(found: Scheme, truth: Scheme, columns: np.ndarray) -> None:
    """Points that each file alone has are often one point, spelled in two ways."""
    own = [name for name, column in zip(truth.names, columns, strict=True) if column < 0]
    others = [name for index, name in enumerate(found.names) if index not in columns]
    if own and others:
        warn(f"not compared, as the names differ: {', '.join(others):.200} and the truth's {', '.join(own):.200}")


def _partners(found: Dataset, truth: Dataset, shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """For each true object, the row of its found one or -1, and why it has none; and how many found ones are spare."""
    partners, reasons, extra = np.full(len(truth), -1), np.full(len(truth), NOT_FOUND, object), 0
    scores, causes = (found.columns.get(heading, [""] * len(found)) for heading in ("score", "reason"))
    marked, shared = ~np.isnan(shapes).all((1, 2)), np.zeros(len(truth), bool)
    for found_rows, true_rows in _paired_images(found, truth):
        shared[true_rows] = True
        rows = [row for row in found_rows if marked[row]]
        alone = len(rows) == len(true_rows) == 1  # then it is that object, however far off
        pairs = {0: 0} if alone else paired_objects(shapes[rows], truth.shapes[true_rows])
        for true_index, index in pairs.items():
            partners[true_rows[true_index]] = rows[index]
        # A fit that is not ok is read without its points, but keeps its score.
        doubted = [row for row in found_rows if scores[row] and not marked[row]]
        for true_row, row in zip([row for row in true_rows if partners[row] < 0], doubted, strict=False):
            reasons[true_row] = causes[row] or "it is marked as not ok"
        extra += len(rows) - len(pairs)
    if not shared.all():
        warn(f"counted as missed, since the other file lacks their images: {some_of(truth, ~shared)}")
    return partners, np.where(partners >= 0, "", reasons), extra


def _paired_images(found: Dataset, truth: Dataset) -> list[tuple[list[int], list[int]]]:
    """Each shared image's rows on either side. The images may have been copied to another folder, or converted."""
    if _is_nameless(found) or _is_nameless(truth):
        return [([row], [true_row]) for true_row, row in enumerate(_in_order(found, truth))]
    named = [_pictures(dataset) for dataset in (found, truth)]
    bare = [[(*picture[:-2], os.path.splitext(picture[-2])[0], picture[-1]) for picture in side] for side in named]  # noqa: PTH122
    extensions_matter = any(len(set(short)) < len(set(full)) for short, full in zip(bare, named, strict=True))
    found_rows, true_rows = map(indices_by, named if extensions_matter else bare)
    if not (roots := _roots(found_rows, true_rows)):
        raise ActiveShapeError(f"expected marks on the same images, found {found.name(0)} and {truth.name(0)}")
    pairs = []
    for picture, rows in true_rows.items():
        moved = (root + picture[cut:] for cut in range(len(picture)) for root in roots.get(picture[:cut], ()))
        if partner := next((other for other in moved if other in found_rows), None):
            pairs.append((found_rows[partner], rows))
    return pairs


def _pictures(dataset: Dataset) -> list[Picture]:
    pictures = []
    for row, source in enumerate(dataset.sources):
        file, page = file_and_page(source if isinstance(source, Path) else dataset.name(row))
        parts = folded(os.path.abspath(file)).split(os.sep)  # noqa: PTH100, PTH206 - far quicker
        pictures.append((*parts, str(page)))
    return pictures


def _roots(found: Collection[Picture], truth: Collection[Picture]) -> dict[Picture, list[Picture]]:
    """The folders that the truth's images are under, each with its counterparts: by the longest ends that match."""
    for depth in range(max(map(len, truth)), 1, -1):
        ends = [_by_end(side, depth) for side in (found, truth)]
        pairs = [(ends[0][end], pictures) for end, pictures in ends[1].items() if end in ends[0]]
        if twins := next((pictures for pair in pairs for pictures in pair if len(pictures) > 1), None):
            names = " and ".join("/".join(picture[:-1]) for picture in twins[:2])
            raise ActiveShapeError(f"expected one image of each name to pair by, found {names}")
        if pairs:
            roots: dict[Picture, list[Picture]] = {}
            for true_root, root in sorted({(true[:-depth], other[:-depth]) for (other,), (true,) in pairs}):
                roots.setdefault(true_root, []).append(root)
            return roots
    return {}


def _by_end(pictures: Collection[Picture], depth: int) -> dict[Picture, list[Picture]]:
    ends: dict[Picture, list[Picture]] = {}
    for picture in pictures:
        ends.setdefault(picture[-depth:], []).append(picture)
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


def _with_either_scale(truth: Dataset, found: Dataset, others: np.ndarray) -> Dataset:
    own = truth.all_scales()
    if (differ := abs(own - others) > 0.01 * own).any():
        warn(f"the two files' scales differ for {some_of(truth, differ)}: the truth's are used")
    scales = np.where(np.isnan(own), others, own)
    if truth.scales is None and UNIT_COLUMN in found.columns:
        truth = replace(truth, columns={**truth.columns, UNIT_COLUMN: [unit_name(found)] * len(truth)})
    return truth if np.isnan(scales).all() else replace(truth, scales=scales)
