"""What the page can ask for. It knows nothing of HTTP, and an argument's type is all the checking that it needs."""

import shlex
import subprocess
import sys
from typing import Any

import numpy as np
from msgspec.structs import replace

from .._core.errors import ActiveShapeError
from .._core.files import natural
from ..formats import FORMATS, TRACK_FORMATS
from ..images import page_of, pixel_size
from ..model.scheme import BUILT_IN, Scheme, propose_mirror
from . import exporting, prediction
from .copying import copyable
from .exporting import Export
from .folder import frame_in
from .knowledge import Knowledge
from .labels import imported_scale
from .landmarks import Landmarks
from .learner import Learner
from .marks import ANY, Coordinate, Object, Plain, Points, coordinates, having
from .pixels import scene_of
from .proofreading import corrected_sheets
from .review import contact_sheet
from .starting import adopt_model, adopt_scheme
from .store import Sheet, Store
from .suggestions import kept_points
from .tracks import Changes, FrameNumber
from .videos import frames_by_video, more_frames
from .view import View

Json = dict[str, Any]


class Revised(Plain, frozen=True):
    """Landmarks, and the revision that they are or were made from."""

    revision: int
    landmarks: Landmarks


class Edits(Plain, frozen=True):
    sheets: list[Sheet]
    landmarks: Revised | None = None
    tracks: list[Changes] = []  # noqa: RUF012 - a Struct copies its defaults


class Shown(Plain, frozen=True):
    """An object in the other of two images on show."""

    image: int
    points: Points


class OnImage(Plain, frozen=True, kw_only=True):
    image: int
    guide: Shown | None = None


class Refit(OnImage, frozen=True, kw_only=True):
    """An object, and its points before the last edit."""

    item: Object
    start: Points


class Click(OnImage, frozen=True, kw_only=True):
    """A place, and the points of the objects that are marked already."""

    place: tuple[Coordinate, Coordinate]
    others: list[Points]


class Named(Plain, frozen=True):
    name: str


class TrackedFrame(Plain, frozen=True):
    tracks: int
    frame: FrameNumber


class Api:
    def __init__(self, store: Store, present: set[str], learner: Learner) -> None:
        self.store, self.present, self.learner, self.suggestions = store, present, learner, learner.suggestions

    def project(self) -> Json:
        origin, videos = copyable(self.store), frames_by_video(self.present.copy())
        folder = str(self.store.folder).encode(errors="replace").decode()
        return {
            "name": self.store.folder.name.encode(errors="replace").decode(),
            "folder": subprocess.list2cmdline([folder]) if sys.platform == "win32" else shlex.quote(folder),
            "images": self.images(),
            "tracks": {id: about for id, about in self.store.tracks().items() if about.video in videos},
            "landmarks": self.landmarks(),
            "view": self.store.view(),
            "schemes": BUILT_IN,
            "formats": exporting.formats(FORMATS.values()),
            "track_formats": exporting.formats([FORMATS["csv"], *TRACK_FORMATS.values()]),
            "origin": origin and {"name": origin[0], "format": origin[1].format},
        }

    def images(self) -> list[tuple]:
        """The id, name, status and presence of each, and the video and number of one that is a frame."""
        rows = ((image, name, state, name in self.present) for image, name, state in self.store.images())
        listed = ((*row, *(frame_in(row[1]) or ())) for row in rows if row[3] or row[2] != "unmarked")
        return sorted(listed, key=lambda row: natural(row[1]))

    def landmarks(self) -> Revised:
        with self.store.writing():  # so that no save comes between the two
            return Revised(self.store.landmarks_revision(), self.store.landmarks())

    def marks(self, image: int) -> Sheet:
        return self.store.sheet(image)

    def scores(self) -> list[tuple[int, float]]:
        return list(self.suggestions.sureness().items())

    def save(self, edits: Edits) -> Json:
        """Save marks, landmarks and changes to tracks together. The answer means that they are on the disk."""
        answer: Json = {}
        with self.store.writing():
            before = [self.store.sheet(sheet.image) for sheet in edits.sheets]
            if edits.landmarks:
                answer["landmarks"] = self.store.save_landmarks(edits.landmarks.landmarks, edits.landmarks.revision)
                answer["statuses"] = [(image, state) for image, _, state in self.store.images()]
            answer["tracks"] = list(map(self.store.save_changes, edits.tracks))
            answer["sheets"] = self.store.save_sheets(edits.sheets)
            ids = self.store.landmarks().ids
        for sheet, revision in zip(edits.sheets, answer["sheets"], strict=True):
            if sheet.marks.objects:
                self.suggestions.keep(replace(sheet, revision=revision), self.learner.knowledge, ids)
        if edits.landmarks or any(item.teaches for sheet in before + edits.sheets for item in sheet.marks.objects):
            self.learner.notify()
        return answer

    def view(self, view: View) -> Json:
        before = self.store.view()
        self.store.set("view", view)
        if (view.order, view.proofreading) != (before.order, before.proofreading):
            self.learner.notify()
        return {}

    def start(self, choice: Named) -> Json:
        """Only built-in schemes and the bundled model: the page cannot name a file."""
        if choice.name == "face":
            from ..model.model import load_model

            adopt_model(self.store, load_model("face"), "face")
        elif choice.name in BUILT_IN:
            adopt_scheme(self.store, Scheme.load(choice.name), choice.name)
        else:
            raise ActiveShapeError(f"expected one of {', '.join(BUILT_IN)} or face, found {choice.name!r:.40}")
        self.learner.notify()
        return {}

    def open(self, request: OnImage) -> Json:
        """An image's stored marks, the same with the newest predictions, and the scale that it came with."""
        self.store.waiting()  # the image may be back
        sheet, knowledge = self.store.sheet(request.image), self.learner.knowledge
        shown, scale = self.suggestions.latest(sheet), None
        try:
            file = self.store.file(sheet.image)
            scale = imported_scale(self.store.records(sheet.image).values()) or pixel_size(file)
            sources = self._sources(request, knowledge)
            if sources.guides or not self.suggestions.is_fresh(sheet, knowledge):
                shown = self.suggestions.refreshed(sheet, knowledge, scene_of(file), sources.guides)
        except ActiveShapeError:
            pass  # the request for its picture says what is wrong with the file, and it can still be skipped
        if shown.objects:
            self.suggestions.keep(replace(sheet, marks=shown), knowledge, self.store.landmarks().ids)
        return _opened(sheet, shown) | {"scale": scale, "generation": knowledge.generation}

    def sheets(self, images: list[int]) -> list[Json]:
        """Stored marks with the predictions at hand. None is made."""
        return [_opened(sheet, self.suggestions.latest(sheet)) for sheet in map(self.store.sheet, images)]

    def review(self, show: Named) -> Json:
        return contact_sheet(self.store, self.suggestions, self.present, show.name)

    def more_frames(self, _: Json) -> list[tuple]:
        """Add frames to mark, and return all images."""
        best = self.learner.caught_up().predictors[:1]
        names = more_frames(self.store, self.present.copy(), best[0].model if best else None)
        with self.store.writing():
            for name in names:
                self.store.image(name)
        self.present.update(names)
        self.learner.notify()
        return self.images()

    def changes(self, tracks: int) -> Changes:
        return self.store.changes(tracks)

    def corrected(self, tracks: int) -> list[Json]:
        """The sheets that correct points of these tracks."""
        return [_opened(sheet, sheet.marks) for sheet in corrected_sheets(self.store, tracks)]

    def frame(self, wanted: TrackedFrame) -> Json:
        """Take a frame in as an image, so that it can have marks. The answer has its sheet, and all images."""
        name = page_of(self.store.about(wanted.tracks).video, wanted.frame).as_posix()
        sheet = self.store.sheet(self.store.image(name))
        self.present.add(name)
        return {"sheet": _opened(sheet, sheet.marks), "images": self.images()}

    def find(self, request: OnImage) -> list[Object]:
        """Objects, as if the image had no marks."""
        knowledge = self.learner.knowledge
        scene = scene_of(self.store.file(request.image))
        return prediction.find(self._sources(request, knowledge), scene, knowledge.several)

    def find_at(self, click: Click) -> Object | None:
        sources, scene = self._sources(click, self.learner.knowledge), scene_of(self.store.file(click.image))
        return prediction.find_at(sources, scene, click.place, click.others)

    def predict(self, refit: Refit) -> Points:
        """Predictions for the unsettled landmarks of one object."""
        knowledge, scene = self.learner.knowledge, scene_of(self.store.file(refit.image))
        kept = kept_points(refit.item, knowledge)
        return having(prediction.completed(self._sources(refit, knowledge), scene, kept, refit.start), ["predicted"])

    def mirror(self, points: Points) -> dict[str, str] | None:
        ids = list(points)
        shape = coordinates(points, ids, ANY)
        partners = propose_mirror(shape) if ids and not np.isnan(shape).any() else None
        return None if partners is None else {ids[i]: ids[partner] for i, partner in enumerate(partners)}

    def cautions(self, export: Export) -> list[str]:
        """What a person should know before this export is written."""
        return exporting.cautions(self.learner, self.present, export)

    def export(self, export: Export) -> Json:
        return exporting.write(self.learner, self.present, export)

    def _sources(self, request: OnImage, knowledge: Knowledge) -> prediction.Sources:
        other = [(self.store.file(request.guide.image), request.guide.points)] if request.guide else []
        return prediction.Sources(knowledge.predictors, self.suggestions.guides(knowledge, other))


def _opened(sheet: Sheet, shown: object) -> Json:
    return {"image": sheet.image, "revision": sheet.revision, "marks": sheet.marks} | (
        {} if shown == sheet.marks else {"shown": shown}
    )
