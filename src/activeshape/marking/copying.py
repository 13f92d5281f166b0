"""A copy of the imported file, as it is now, with the person's changes in it."""

import os
import posixpath
import re
from pathlib import Path

import numpy as np

from .._core.errors import ActiveShapeError
from .._core.files import replacing
from ..formats import FORMATS, read_dataset
from ..formats.interface import SPLIT, STORED, Entry, Holds, Size
from ..formats.lookup.evidence import size_of
from ..formats.lookup.image_files import signpost
from ..images import FramePath, file_and_page, image_layout, image_path
from ..model.dataset import Dataset, indices_by
from .marks import ANY, confidences, coordinates
from .merging import Edit, Merge
from .patching import PATCHERS, Amendment, Original, write_patched
from .recomputing import computed_headings, recomputed
from .records import Import
from .starting import paired
from .store import Store

ROUNDING = 2  # pixels; a format may hold whole pixels only, and an image may be shown stretched


def copyable(store: Store) -> tuple[str, Import] | None:
    """The latest imported file that can be copied with changes, by its path from the folder."""
    return next(((key, known) for key, known in reversed(store.imports().items()) if known.format in PATCHERS), None)


class Copy:
    """`after` is what the copy will hold: the objects of the file in their order, and then the new ones."""

    def __init__(self, store: Store, with_unchecked: bool = False) -> None:
        if not (found := copyable(store)):
            raise ActiveShapeError(f"{store.folder}: expected an imported file to copy, found none")
        self.store, (key, self.known) = store, found
        self.file, self.kind = store.folder / key, FORMATS[self.known.format]
        self.before = self._read(self.file)
        self.ids = self._ids()
        self.merge = Merge(store, key, self.kind, self.before, self.ids, with_unchecked)
        added = iter(range(len(self.before), len(self.before) + len(self.merge.edits)))
        self.edits = {next(added) if edit.row is None else edit.row: edit for edit in self.merge.edits}
        self.after = self._edited()
        listed = ((Path(self.before.name(row)), origin.image) for row, origin in enumerate(self.before.origins or ()))
        self._names = {image: name for image, name in listed if image not in self.before.faults}
        self._neighbours = {image.parent: image for image in self._names}

    def _read(self, file: Path) -> Dataset:
        known, images = self.known, self.store.folder
        return read_dataset(
            file, known.format, images, None, known.only, known.encoding, marked_on=known.marked_on, keep_empty=True
        )

    def _ids(self) -> tuple[str, ...]:
        """The landmark that each point of the file is. A scheme may have given them other names on the way in."""
        names, known = self.before.scheme.names, self.known
        for spelling in str, lambda name: re.sub(r"[\W_]", "", name.casefold()):
            ids = dict(zip(map(spelling, known.names), known.ids, strict=True))
            if all(spelling(name) in ids for name in names):
                return tuple(ids[spelling(name)] for name in names)
        return known.ids if len(names) == len(known.ids) else paired(names, self.store.landmarks())

    def _edited(self) -> Dataset:
        before, edits = self.before, self.edits
        added = [self.store.folder / edit.name for edit in edits.values() if edit.row is None]

        def extended(values: np.ndarray) -> np.ndarray:
            return np.concatenate([values, np.full((len(added), *values.shape[1:]), np.nan)])

        shapes, scales = extended(before.shapes), extended(before.all_scales())
        confidence = extended(before.shapes[..., 0] * np.nan if before.confidence is None else before.confidence)
        moved = np.zeros(len(shapes), bool)
        for row, edit in edits.items():
            if edit.points:
                given, places = [id in edit.points for id in self.ids], coordinates(edit.points, self.ids, ANY)
                moved[row] = not np.array_equal(shapes[row, given], places[given], equal_nan=True)
                shapes[row, given], confidence[row, given] = places[given], confidences(edit.points, self.ids)[given]
            if edit.scale:
                scales[row] = edit.scale
        landmarks = self.store.landmarks()
        is_known = set(self.ids) <= {point.id for point in landmarks.live}
        edited = Dataset(
            [*before.sources, *added],
            shapes,
            self.store.scheme(landmarks, self.ids) if is_known else before.scheme,
            scales=None if np.isnan(scales).all() else scales,
            confidence=confidence,
            columns={heading: [*cells, *[""] * len(added)] for heading, cells in before.columns.items()},
        )
        return recomputed(edited, moved, extended(before.all_scales()))

    def write(self, folder: Path) -> Path:
        original = Original.read(self.file, self.kind, self.before.scheme, self.known.encoding)
        entries = [entry for entry in original.entries if self._is_read(entry)]
        if len(entries) != len(self.before):
            raise ActiveShapeError(f"{self.file}: another program changed it while it was being copied. Try again")
        edits = self.edits
        if self.before.scales is None and self.after.scales is not None:  # all lengths must be in one unit
            placed = np.flatnonzero(~np.isnan(self.before.shapes).all((1, 2))).tolist()
            edits = {row: Edit(row, "", {}) for row in placed if self._new_cells(row)} | edits
        changes = [self._change(row, edit, None if edit.row is None else entries[row]) for row, edit in edits.items()]
        with replacing(target := folder / self.file.name) as draft:
            write_patched(original, changes, draft)
            self._check(draft)
        with replacing(signpost(target)) as draft:  # the copy names its images as the file does, from another folder
            draft.write_text(os.path.relpath(self.store.folder, folder) + "\n", "utf-8")
        return target

    def _is_read(self, entry: Entry) -> bool:
        return self.known.only in (None, entry.part, (entry.columns or {}).get(SPLIT, "").strip())

    def _new_cells(self, row: int) -> dict[str, str]:
        new, old = ({h: c[row] for h, c in it.columns.items() if row < len(c)} for it in (self.after, self.before))
        return {heading: cell for heading, cell in new.items() if cell != old.get(heading, "")}

    def _change(self, row: int, edit: Edit, entry: Entry | None) -> Amendment:
        if edit.points is None:
            return Amendment(entry, cells=dict.fromkeys(computed_headings(self.before), ""))
        assert self.after.confidence is not None
        points = {index: self.after.confidence[row, index] for index, id in enumerate(self.ids) if id in edit.points}
        image = entry.image if entry else self._name_for(self.store.folder / edit.name)
        shape, size = self._in_file(row)
        return Amendment(entry, image, shape, points, edit.scale, self._new_cells(row), size, self.merge.category)

    def _in_file(self, row: int) -> tuple[np.ndarray, Size]:
        """An object in the file's own coordinates, and the size of the pixels that those are on."""
        shape, layout, origins = self.after.shapes[row], image_layout(self.after.name(row)), self.before.origins or ()
        if row < len(origins):
            is_stored = origins[row].marked_on == STORED
        elif layout.is_stretched:
            is_stored = Holds.SCALES not in self.kind.holds
        else:
            usual = self.known.marked_on or self.kind.marked_on
            is_stored = layout.is_changed and (usual == STORED or any(it.marked_on == STORED for it in origins))
        if is_stored:
            shape = (shape - layout.matrix[:, 2]) @ np.linalg.inv(layout.matrix[:, :2]).T
        size = size_of(layout, is_stored)
        if frame := self.kind.frame:
            shape = (shape - np.multiply(frame.shift, size)) / frame.gain
        return shape, size

    def _name_for(self, image: Path) -> str:
        """An image's name in the file's own style: as it is listed, or else like that of a neighbour."""
        if image in self._names and not isinstance(image_path(image), FramePath):
            return self._names[image]
        like = self._neighbours.get(image.parent) or next(iter(self._names), self.file)
        written = self._names.get(like, "")
        folder, base = posixpath.split(written.replace("\\", "/"))
        name = posixpath.join(folder, Path(os.path.relpath(image, like.parent)).as_posix())
        name = name if image.parent == like.parent else posixpath.normpath(name)
        name = name.removesuffix(image.suffix) if base == file_and_page(like)[0].stem else name
        return name.replace("/", "\\") if "\\" in written else name

    def _check(self, copy: Path) -> None:
        """A file may have a layout that no patcher foresees. A copy that reads back wrongly is then refused."""
        if not (rows := [row for row, edit in self.edits.items() if edit.points or edit.scale]):
            return
        found = self._read(copy)
        scales = found.all_scales()
        on_image = indices_by(Path(found.name(row)).resolve() for row in range(len(found)))
        for row in rows:
            shape, own = self.after.shapes[row], on_image.get(Path(self.after.name(row)).resolve(), [])
            scale = self.edits[row].scale
            scaled = (index for index in own if not scale or np.isclose(scales[index], scale, atol=0))
            alike = (found.shapes[index] for index in scaled if found.shapes[index].shape == shape.shape)
            if not any(np.allclose(other, shape, 0, ROUNDING, equal_nan=True) for other in alike):
                raise ActiveShapeError(
                    f"{self.file}: the changes to {self.edits[row].name} cannot be written in this file's layout. "
                    "Export the marks as a new file instead"
                )
