"""The latest predictions for each image. They are kept in memory, and stored only with a person's edit."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from .._core.errors import ActiveShapeError
from ..model.scene import Scene
from .knowledge import Knowledge
from .marks import SETTLED, Marks, Object, Point, Points, having, is_complete, object_sureness
from .pixels import scene_of
from .prediction import Guide, Sources, completed, find
from .store import Sheet, Store

CONFIDENT = 0.8  # the confidence from which the page draws a ring white


class Suggestion(NamedTuple):
    """An image's marks at a revision, with the predictions of a generation of knowledge; packed, as there are many."""

    revision: int
    generation: int
    packed: bytes


class Suggestions:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._latest: dict[int, Suggestion] = {}
        self._sureness: dict[int, float] = {}
        self._stored_are_rated = False

    def latest(self, sheet: Sheet) -> Marks:
        """The marks with the last predictions that were made for them."""
        found = self._latest.get(sheet.image)
        if found and found.revision == sheet.revision:
            return msgspec.msgpack.decode(found.packed, type=Marks)
        return sheet.marks

    def is_fresh(self, sheet: Sheet, knowledge: Knowledge) -> bool:
        found = self._latest.get(sheet.image)
        return found is not None and (found.revision, found.generation) == (sheet.revision, knowledge.generation)

    def has(self, image: int) -> bool:
        return image in self._latest

    def keep(self, sheet: Sheet, knowledge: Knowledge, ids: Sequence[str]) -> None:
        """Note that these are the marks to show, until they or the knowledge change."""
        self._latest[sheet.image] = Suggestion(
            sheet.revision, knowledge.generation, msgspec.msgpack.encode(sheet.marks)
        )
        self._rate(sheet, ids)

    def _rate(self, sheet: Sheet, ids: Sequence[str]) -> None:
        self._sureness[sheet.image] = min((object_sureness(item, ids) for item in sheet.marks.objects), default=0.0)

    def sureness(self) -> dict[int, float]:
        """Of the least sure object in each image that has been predicted."""
        if not self._stored_are_rated:
            ids, self._stored_are_rated = self.store.landmarks().ids, True
            for _, sheet in self.store.sheets("status IN ('unmarked', 'started') AND marks NOT NULL"):
                if sheet.image not in self._sureness:
                    self._rate(sheet, ids)
        return self._sureness.copy()

    def refreshed(self, sheet: Sheet, knowledge: Knowledge, scene: Scene, guides: Sequence[Guide] = ()) -> Marks:
        """The marks with new predictions: of objects if there are none, and else of their unsettled points."""
        marks, ids = sheet.marks, self.store.landmarks().ids
        if marks.empty or marks.skipped or (marks.objects and all(is_complete(item, ids) for item in marks.objects)):
            return marks
        sources = Sources(knowledge.predictors, guides)
        worked_on = any(item.imported or having(item.points, SETTLED) for item in marks.objects)
        if worked_on or (marks.objects and knowledge.several):  # a false find that was removed must not come back
            return replace(marks, objects=[_improved(item, knowledge, sources, scene) for item in marks.objects])
        return replace(marks, objects=find(sources, scene, knowledge.several) or marks.objects)

    def guides(self, knowledge: Knowledge, first: Sequence[tuple[Path, Points]] = ()) -> list[Guide]:
        """`first`, then the images where landmarks that no model knows yet were accepted or first clicked."""
        covered, drafts = knowledge.covered, {point.draft for point in self.store.landmarks().live if point.draft}
        examples = {id(label): label for landmark, label in knowledge.examples.items() if landmark not in covered}
        sources = [*first, *((label.path, label.item.points) for label in examples.values())]
        guides = []
        for image in drafts:
            with suppress(ActiveShapeError):
                sources += [(self.store.file(image), item.points) for item in self.store.sheet(image).marks.objects]
        for file, points in sources:
            with suppress(ActiveShapeError):  # a guide whose file has gone is no reason to refuse this image
                guides.append(Guide(scene_of(file).grey, points))
        return guides


def kept_points(item: Object, knowledge: Knowledge) -> Points:
    """What no refit may move: settled points, and imported predictions unless we have as good a model."""
    outdone = not knowledge.imports_lead or knowledge.starter
    return item.points if item.imported and not outdone else having(item.points, SETTLED)


def _improved(item: Object, knowledge: Knowledge, sources: Sources, scene: Scene) -> Object:
    kept = kept_points(item, knowledge)
    if item.imported:
        kept = kept | {id: point for id, point in item.points.items() if _stands(id, point, knowledge)}
    return replace(item, points=item.points | completed(sources, scene, kept, item.points, gently=False))


def _stands(landmark: str, imported: Point, knowledge: Knowledge) -> bool:
    """People correct the worst first, so ours may have beaten the imported model only where that was unsure."""
    if imported.confidence is None:
        return False
    return knowledge.imports_lead or (imported.confidence >= CONFIDENT and landmark not in knowledge.well_known)
