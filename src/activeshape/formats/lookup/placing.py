"""From a file's coordinates to the pixels of the picture that we show, and back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import isnan
from pathlib import Path
from typing import Any

import numpy as np

from ..._core.errors import ActiveShapeError
from ...images import image_layout
from ...images.names import is_contained, is_dicom
from ...images.picture import Layout
from ...model.dataset import Dataset
from ..interface import FRACTIONS, SHIFTED, SHOWN, STORED, Y_UP, Coordinates, Format, Found, Holds, Size, Source
from .evidence import means_square_pixels, on_stored_pixels, size_of, sizes_agree
from .units import in_pixels


@dataclass
class Placed:
    """Objects in pixels. `good` is false where a record disagrees with its image; `sizes` are absent images'."""

    shapes: np.ndarray
    boxes: np.ndarray
    scales: np.ndarray
    good: np.ndarray
    sizes: dict[Path, Size]


def placed(
    found: Found,
    shapes: np.ndarray,
    sources: Sequence[Path],
    faults: dict[Path, str],
    kind: Format,
    whole: Source,
    flip_y: bool = False,
    marked_on: str | None = None,
) -> Placed:
    """Changes `shapes`, sets each entry's `marked_on` to STORED or nothing, and adds unreadable images to `faults`."""
    entries, frame = [entry for _, entry in found], _flipped(kind.frame) if flip_y else kind.frame
    needs_all = bool(frame) or (marked_on or kind.marked_on) != SHOWN or any(entry.size for entry in entries)
    # If the file says that it is on the pixels shown, only DICOM has more to tell: its scale.
    is_settled = not needs_all and all(entry.marked_on == SHOWN for entry in entries)
    own = _layouts(sources, faults if needs_all else dict(faults), is_dicom if is_settled else _inspected(kind, frame))
    boxes = np.full((len(entries), 4), np.nan)
    if boxed := [index for index, entry in enumerate(entries) if entry.box]:
        boxes[boxed] = [entries[index].box for index in boxed]
    good = sizes_agree(found, own, frame, whole)
    in_pixels(found, shapes, sources, own, whole)
    moved = {i: layout for i, layout in enumerate(own) if layout and layout.is_changed and good[i]}
    stored = on_stored_pixels(entries, sources, shapes, moved, kind, whole.path, marked_on)
    sizes = {s: entry.size for s, entry in zip(sources, entries, strict=True) if entry.size and s in faults}
    if frame:
        sizes = _assumed_sizes(faults, sizes, frame, whole, sources)
        extents = [size_of(layout, i in stored) if layout else sizes[sources[i]] for i, layout in enumerate(own)]
        gain, offset = _gain_and_offset(frame, extents)
        shapes *= gain
        shapes += offset
        boxes = _boxes(_corners(boxes) * gain + offset)
    if kind.boxes_from_points:
        boxes = _detections(boxes, shapes)
    for index, entry in enumerate(entries):
        entry.marked_on = STORED if index in stored else ""
    for index in stored:
        _move(shapes, boxes, index, moved[index].matrix)
    stated = np.array([entry.scale for entry in entries])
    spacings = [(layout and layout.spacing) or np.nan for layout in own]
    return Placed(shapes, boxes, np.where(np.isnan(stated), spacings, stated), good, sizes)


def unplaced(dataset: Dataset, kind: Format) -> tuple[Dataset, list[Size | None], list[bool]]:
    """A dataset in a format's own coordinates, the size of the pixels that each object is on, and which are turned."""
    _check_assumed_sizes(dataset, kind)
    sources, faults = dataset.sources, dict(dataset.faults)
    needs_all = bool(kind.frame) or kind.marked_on != SHOWN or Holds.IMAGE_SIZES in kind.holds
    is_inspected = _inspected(kind)
    layouts = _layouts(sources, faults, lambda s: is_inspected(s) and (needs_all or is_dicom(s) or is_contained(s)))
    shapes, boxes, scales = dataset.shapes.copy(), dataset.all_boxes().copy(), dataset.all_scales().copy()
    sizes: list[Size | None] = []
    turned = []
    for index, (source, layout) in enumerate(zip(sources, layouts, strict=True)):
        assert isinstance(source, Path)
        turned.append(bool(layout and layout.is_turned))
        if layout is None:
            sizes.append(dataset.sizes.get(source))
            if kind.frame and sizes[-1] is None:
                raise ActiveShapeError(faults[source])
            continue
        is_stored = layout.is_changed and _is_written_stored(dataset, index, layout, kind)
        sizes.append(size_of(layout, is_stored))
        if is_stored:
            _move(shapes, boxes, index, np.linalg.inv(np.vstack([layout.matrix, (0, 0, 1)]))[:2])
        elif layout.is_stretched and isnan(scales[index]):
            scales[index] = layout.spacing or np.nan  # the sign of square pixels
    if kind.frame and len(dataset):
        gain, offset = _gain_and_offset(kind.frame, sizes)
        shapes = (shapes - offset) / gain + 0.0  # no negative zero
        boxes = _boxes((_corners(boxes) - offset) / gain)
    boxed, scaled = dataset.boxes is not None, dataset.scales is not None or not np.isnan(scales).all()
    return (
        replace(dataset, shapes=shapes, boxes=boxes if boxed else None, scales=scales if scaled else None),
        sizes,
        turned,
    )


def _is_written_stored(dataset: Dataset, index: int, layout: Layout, kind: Format) -> bool:
    if layout.is_stretched:
        has_scale = layout.spacing or (dataset.scales is not None and not isnan(dataset.scales[index]))
        return not means_square_pixels(bool(has_scale) and Holds.SCALES in kind.holds, layout, kind)
    origin = dataset.origins[index] if dataset.origins else None
    is_written_back = origin and kind.verbatim and origin.format == kind.name
    return (origin.marked_on if origin and is_written_back else kind.marked_on) == STORED


def _check_assumed_sizes(dataset: Dataset, kind: Format) -> None:
    """Shapes that were read without their image's size fit few other formats."""
    allowed = {kind.frame and kind.frame.nominal_size, SHIFTED if Holds.SHIFTED_SHAPES in kind.holds else None}
    refused = {SHIFTED, FRACTIONS} - allowed
    for source in dataset.sources if dataset.faults else ():
        if isinstance(source, Path) and source in dataset.faults and dataset.sizes.get(source) in refused:
            raise ActiveShapeError(dataset.faults[source])


def _inspected(kind: Format, frame: Coordinates | None = None) -> Callable[[Path], bool]:
    """Only we name a frame in a table, and we count its pixels as they are shown. So no video is opened for that."""
    return bool if frame or Holds.PAGES not in kind.holds else lambda source: not is_contained(source)


def _layouts(sources: Sequence[Any], faults: dict[Path, str], wanted: Callable[[Path], bool]) -> list[Layout | None]:
    """Of each `wanted` image that can be read. The others of those are added to `faults`."""
    names, layouts = list(map(str, sources)), dict[str, Layout]()  # a text is far quicker to look up than a path
    for name, source in dict(zip(names, sources, strict=True)).items():
        try:
            if not (faults and source in faults) and wanted(source):
                layouts[name] = image_layout(name)
        except ActiveShapeError as error:
            faults[source] = str(error)
    return list(map(layouts.get, names))


def _assumed_sizes(
    faults: dict[Path, str], stated: dict[Path, Size], frame: Coordinates, whole: Source, sources: Sequence[Path]
) -> dict[Path, Size]:
    if assumed := [source for source in faults if source not in stated]:
        whole.notes.remarks.append(
            f"{whole.path}: {len(assumed):,} of {len(set(sources)):,} images cannot be read, "
            f"and without their size {frame.without_size}. The first is {faults[assumed[0]]}"
        )
    return dict.fromkeys(assumed, frame.nominal_size) | stated


def _detections(boxes: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """Without the boxes that are their points' own extent, to a pixel: a fit would start from the answer."""
    corners = _corners(boxes).reshape(-1, 4)
    x, y = shapes[..., 0], shapes[..., 1]
    extents = np.column_stack([end.reduce(axis, 1) for end in (np.fmin, np.fmax) for axis in (x, y)])
    return np.where((np.abs(corners - extents) <= 1.01).all(1, keepdims=True), np.nan, boxes)


def _flipped(frame: Coordinates | None) -> Coordinates:
    """With y as the image's height less y."""
    if frame is None:
        return Y_UP
    gain, stretch = ((x, -y) for x, y in (frame.gain, frame.stretch))
    return replace(frame, gain=gain, stretch=stretch, shift=(frame.shift[0], 1 - frame.shift[1]))


def _gain_and_offset(frame: Coordinates, sizes: Sequence[Size | None]) -> tuple[np.ndarray, np.ndarray]:
    extents = np.array(sizes, float)[:, None]
    return extents * frame.stretch + frame.gain, extents * frame.shift


def _move(shapes: np.ndarray, boxes: np.ndarray, index: int, matrix: np.ndarray) -> None:
    shapes[index] = shapes[index] @ matrix[:, :2].T + matrix[:, 2]
    edges = _corners(boxes[index, None]) - 0.5  # a box starts at the edge of its first pixel
    boxes[index] = _boxes(edges @ matrix[:, :2].T + matrix[:, 2] + 0.5)[0]


def _corners(boxes: np.ndarray) -> np.ndarray:
    return np.stack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]], axis=1)


def _boxes(corners: np.ndarray) -> np.ndarray:
    return np.hstack([corners.min(1), np.ptp(corners, axis=1)])
