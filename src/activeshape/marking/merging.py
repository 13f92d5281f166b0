"""Which edits bring a person's changes into the file that they imported.

It is a three-way merge. The records are the file as it was imported, the marks are what the person made of them, and
another program may have changed the file since. Only the differences between records and marks become edits.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..formats.interface import CATEGORY, Format, Holds
from ..geometry import radius
from ..images import file_and_page
from ..model.dataset import Dataset, indices_by
from .folder import path_from
from .labels import Label, labels_on, scale_of
from .marks import ANY, CHECKED, NO_MARKS, SETTLED, Point, Points, coordinates, having
from .store import Sheet, Store

NEAR = 10  # pixels; points this near are of the same object, however small it is
OPEN = Point("predicted", confidence=0, absent=True)


class Edit(NamedTuple):
    """What to do with one object.

    Attributes:
        row: its index in the file, or None to add it.
        name: of its image, by the path from the folder.
        points: those to write. None removes the object.
        scale: the new one, if there is a new one.
    """

    row: int | None
    name: str
    points: Points | None
    scale: float | None = None


class Merge:
    """The `edits` to the imported file `key`, and `counts` of the objects by what becomes of them.

    Points cannot be put in the file's coordinates without their image, so images that are `absent` get no edits.

    Args:
        dataset: the file as it is now.
        ids: the landmark that each of its points is.
        with_unchecked: whether to write unchecked points even if the file cannot say which they are.
    """

    def __init__(
        self, store: Store, key: str, kind: Format, dataset: Dataset, ids: Sequence[str], with_unchecked: bool
    ) -> None:
        self.store, self.key, self.kind, self.dataset, self.ids = store, key, kind, dataset, ids
        self.has_confidence = Holds.CONFIDENCE in kind.holds or dataset.confidence is not None
        self.with_unchecked = with_unchecked or self.has_confidence
        self.landmarks, self.category, self.counts = store.landmarks(), store.category(), Counter[str]()
        self.boxes, self.scales = dataset.all_boxes(), dataset.all_scales()
        names = {source: path_from(store.folder, source) for source in set(map(str, dataset.sources))}
        rows, waiting = indices_by(names[str(source)] for source in dataset.sources), store.waiting()
        faulty, sheets = {names.get(str(path)) for path in dataset.faults}, []
        self.absent: list[str] = []
        for name, sheet in store.sheets():
            if name not in faulty and sheet.image not in waiting and file_and_page(store.folder / name)[0].exists():
                sheets.append((name, sheet))
            elif sheet.marks != NO_MARKS:
                self.absent.append(name)
        self.edits = [edit for name, sheet in sheets for edit in self._edits(name, sheet, rows.get(name, []))]

    def _edits(self, name: str, sheet: Sheet, rows: list[int]) -> Iterator[Edit]:
        labels = labels_on(self.store, name, sheet, self.category, with_removed=True)
        labels = [label for label in labels if label.record.file in (self.key, "")]
        matches, edits = self._matches(labels, rows), dict[int, Points | None]()
        holds_scales = Holds.SCALES in self.kind.holds
        for index, label in enumerate(labels):
            points = self._changed_points(label, sheet.marks.skipped)
            if index in matches:
                edits[matches[index]] = points
                self.counts["removed" if points is None else "changed"] += points != {}
            elif points and (whole := self._all_points(label)):
                self.counts["added"] += 1
                if (row := self._blank_row([row for row in rows if row not in edits], whole)) is None:
                    yield Edit(None, name, whole, label.scale(self.landmarks) if holds_scales else None)
                else:
                    edits[row] = whole
        for row in rows:
            points, stated = edits.get(row, {}), float(self.scales[row]) if self.scales[row] > 0 else None
            scale = scale_of(sheet.marks.ruler, stated, self.landmarks)
            is_there = points or (points is not None and not self._is_blank(row))
            is_rescaled = bool(holds_scales and is_there and scale != stated)
            self.counts["rescaled"] += is_rescaled
            if points != {} or is_rescaled:
                yield Edit(row, name, points, scale if is_rescaled else None)

    def _matches(self, labels: list[Label], rows: list[int]) -> dict[int, int]:
        """Each label's object in the file, if it has one: the nearest to it as it was imported, or as it is now."""
        pairs = []
        for index, label in enumerate(labels):
            own = np.array([coordinates(each.points, self.ids, ANY) for each in (label.record, label.item)])
            for row in rows:
                gaps = np.fmin(*np.linalg.norm(own - self.dataset.shapes[row], axis=2))
                if len(gaps := gaps[~np.isnan(gaps)]):
                    pairs.append((not label.record.points, np.median(gaps), index, row))
        matches: dict[int, int] = {}
        for is_new, gap, index, row in sorted(pairs):
            # A new object is in the file only if an earlier copy has taken the file's place.
            is_near = gap < NEAR or (not is_new and gap < radius(self.dataset.shapes[row]))
            if is_near and index not in matches and row not in matches.values():
                matches[index] = row
        return matches

    def _changed_points(self, label: Label, skipped: bool) -> Points | None:
        """None if the object is to go. Skipping an image rejects its predictions, but not a person's labels."""
        before, now = label.record.points, having(label.item.points, SETTLED)
        if not label.item.points or (skipped and (not before or having(before, ["predicted"]))):
            return None if before else {}
        if not before and not label.item.accepted:
            return {}
        checked_before, changed = having(before, CHECKED), {}
        if label.item.accepted:
            now = dict.fromkeys(checked_before, OPEN) | now
        old, new = (coordinates(points, self.ids, ANY) for points in (before, now))
        for id, same in zip(self.ids, np.isclose(old, new, rtol=0, atol=0, equal_nan=True).all(1), strict=True):
            if id in now and not (same and (id in checked_before or not self._is_worth_saying(now[id]))):
                changed[id] = now[id]
        if self.with_unchecked or not having(changed, ["unchecked"]):
            return changed
        self.counts["unchecked"] += 1
        return having(changed, CHECKED) if before else {}

    def _is_worth_saying(self, unmoved: Point) -> bool:
        return unmoved.state in CHECKED and self.has_confidence

    def _all_points(self, label: Label) -> Points:
        """Of an object that the file does not have."""
        points = having(label.item.points, SETTLED if self.with_unchecked else CHECKED)
        return {} if np.isnan(coordinates(points, self.ids, ANY)).all() else dict.fromkeys(self.ids, OPEN) | points

    def _is_blank(self, row: int) -> bool:
        return bool(np.isnan(self.dataset.shapes[row]).all())

    def _blank_row(self, rows: list[int], points: Points) -> int | None:
        """A record with no points that this object can fill, such as an image that is only listed, or its own box."""
        centre, categories = np.nanmean(coordinates(points, self.ids, ANY), 0), self.dataset.columns.get(CATEGORY)
        for row in filter(self._is_blank, rows):
            corner, size = self.boxes[row].reshape(2, 2)
            is_elsewhere = ((centre < corner) | (centre > corner + size)).any()
            if not is_elsewhere and (not categories or categories[row] in ("", self.category)):
                return row
        return None
