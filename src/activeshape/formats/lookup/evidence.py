"""Checking what a file says of an image against that image, and telling which of its pixels were marked.

Where EXIF turns an image, or its pixels are not square, the points may be on the stored pixels or on those shown.
That is settled by the first of these that can: the user, the size that the record states, its writer's own signs, what
the file's other records show, and the custom of the format.
"""

from collections.abc import Sequence
from math import isnan
from pathlib import Path

import numpy as np

from ..._core.errors import ActiveShapeError, warn
from ...images.picture import Layout
from ..interface import SHOWN, STORED, Coordinates, Entry, Format, Found, Size, Source

OUTSIDE = 0.05  # of its size: a point that far beyond an image is not on it
SAME_SHAPE = 0.01  # the most that resizing an image changes the ratio of its sides


def sizes_agree(found: Found, layouts: Sequence[Layout | None], frame: Coordinates | None, whole: Source) -> np.ndarray:
    good = np.ones(len(found), bool)
    is_relative = bool(frame and any(frame.stretch))
    for index, ((file, entry), layout) in enumerate(zip(found, layouts, strict=True)):
        if layout and entry.size and entry.size != layout.stored_size and not _sides(entry.size, layout, is_relative):
            stated, actual = (f"{width} x {height}" for width, height in (entry.size, layout.size))
            whole.notes.refuse(
                f"{entry.place(file)}: expected an image of {stated} as the file says, found one of {actual}: "
                "was it resized or replaced after it was marked?"
            )
            good[index] = False
    return good


def _sides(size: Size, layout: Layout, is_relative: bool) -> set[str]:
    """Which of the stored and the shown pixels have this size; for relative coordinates, at any scale."""
    return {
        side
        for side, (width, height) in ((STORED, layout.stored_size), (SHOWN, layout.size))
        if size == (width, height) or (is_relative and abs(size[0] * height / (size[1] * width) - 1) < SAME_SHAPE)
    }


def on_stored_pixels(
    entries: list[Entry],
    sources: Sequence[Path],
    shapes: np.ndarray,
    moved: dict[int, Layout],
    kind: Format,
    path: Path,
    wanted: str | None,
) -> set[int]:
    """Which of the objects whose images are turned or stretched."""
    if wanted:
        return set(moved) if wanted == STORED else set()
    is_relative = bool(kind.frame and any(kind.frame.stretch))
    sides = {index: _stated_side(entries[index], layout, kind, is_relative) for index, layout in moved.items()}
    doubtful = [index for index, side in sides.items() if not side]
    shown_by_others = {side for index, side in sides.items() if side and entries[index].size}
    # Fractions fit any size. A y that runs up lies within the same bounds as one that runs down.
    fitting = set() if is_relative else _fitting_sides(shapes, {index: moved[index] for index in doubtful})
    evidence = next((next(iter(these)) for these in (shown_by_others, fitting) if len(these) == 1), "")
    for index in doubtful:
        sides[index] = evidence or (STORED if moved[index].is_stretched else kind.marked_on)
    if undecided := [sources[index] for index in doubtful if not sides[index]]:
        raise ActiveShapeError(
            f"{path}: cannot tell whether the images that EXIF turns ({len(undecided):,}, such as {undecided[0].name}) "
            "were marked as a viewer shows them or as they are stored: pass --marked-on shown, or --marked-on stored"
        )
    if doubtful and fitting == {STORED} and kind.marked_on == SHOWN:
        warn(f"{path}: the points fit their images only as stored, so they are turned with them (see --marked-on)")
    return {index for index, side in sides.items() if side == STORED}


def _stated_side(entry: Entry, layout: Layout, kind: Format, is_relative: bool) -> str:
    if entry.size and len(sides := _sides(entry.size, layout, is_relative)) == 1:
        return sides.pop()
    if layout.is_stretched:
        return SHOWN if means_square_pixels(not isnan(entry.scale), layout, kind) else ""
    return entry.marked_on


def means_square_pixels(has_scale: bool, layout: Layout, kind: Format) -> bool:
    """One scale suits square pixels only. Our own CSV is on those also where the image gives it no scale."""
    return has_scale or (kind.name == "csv" and not layout.spacing)


def _fitting_sides(shapes: np.ndarray, layouts: dict[int, Layout]) -> set[str]:
    """Those of the stored and the shown pixels that all the points lie on."""
    reach = np.fmax.reduce(shapes[list(layouts)], axis=1, initial=0)
    sizes = {side: [size_of(layout, side == STORED) for layout in layouts.values()] for side in (STORED, SHOWN)}
    return {side for side in sizes if (reach <= np.reshape(sizes[side], (-1, 2)) * (1 + OUTSIDE)).all()}


def size_of(layout: Layout, is_stored: bool) -> Size:
    return layout.stored_size if is_stored else layout.size
