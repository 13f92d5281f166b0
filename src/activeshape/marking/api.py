"""What the page can ask for. Each method takes and returns plain JSON, and knows nothing of HTTP."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from .._core.errors import ActiveShapeError
from ..scheme import BUILT_IN, Scheme, propose_mirror
from . import exporting, prediction
from .checks import expect, number, one_of, refusal
from .folder import inside
from .landmarks import checked_landmarks, ids_of
from .learner import Knowledge, Learner
from .marks import Points, checked_marks, checked_points, coordinates, status
from .pixels import grey
from .starting import adopt_model, adopt_scheme
from .store import Sheet, Store

Json = dict[str, Any]


class Api:
    def __init__(self, store: Store, present: set[str], learner: Learner) -> None:
        self.store, self.present, self.learner = store, present, learner

    def project(self) -> Json:
        images = [(image, name, state, name in self.present) for image, name, state in self.store.images()]
        images = [(image, name, state, here) for image, name, state, here in images if here or state != "unmarked"]
        return {
            "name": self.store.folder.name.encode(errors="replace").decode(),
            "images": images,
            "landmarks": self.store.landmarks(),
            "settings": self.store.setting("view", {}),
            "schemes": BUILT_IN,
            "formats": exporting.formats(),
        }

    def marks(self, image: int) -> Json:
        return self.store.sheet(image)._asdict()

    def scores(self) -> list[tuple[int, float]]:
        return list(self.learner.scores.copy().items())

    def save(self, body: Json) -> Json:
        """Save marks and landmarks together. The answer means that they are on the disk."""
        sheets = [_checked_sheet(sheet) for sheet in expect(body.get("sheets"), list, "sheets")]
        edit = body.get("landmarks")
        with self.store.writing():
            before = [self.store.sheet(sheet.image) for sheet in sheets]
            if edit is not None:
                self.store.save_landmarks(checked_landmarks(edit), expect(edit.get("revision"), int, "revision"))
            revisions, landmarks = self.store.save_sheets(sheets), self.store.landmarks()
        if edit is not None or any(item["accepted"] for sheet in before + sheets for item in sheet.marks["objects"]):
            self.learner.notify()
        if edit is None:
            statuses = [(sheet.image, status(sheet.marks, ids_of(landmarks))) for sheet in sheets]
            return {"revisions": revisions, "statuses": statuses}
        statuses = [(image, state) for image, _, state in self.store.images()]
        return {"revisions": revisions, "statuses": statuses, "landmarks": landmarks}

    def settings(self, body: Json) -> Json:
        changes = {key: _checked_setting(key, value) for key, value in body.items()}
        with self.store.writing():
            self.store.set("view", self.store.setting("view", {}) | changes)
        if "order" in changes:
            self.learner.notify()
        return {}

    def start(self, body: Json) -> Json:
        """Only built-in schemes and the bundled model: the page cannot name a file."""
        if "model" in body:
            from ..model import load_model

            adopt_model(self.store, load_model(name := one_of(body["model"], ("face",), "model")), name)
        else:
            adopt_scheme(self.store, Scheme.load(name := one_of(body.get("scheme"), BUILT_IN, "scheme")), name)
        self.learner.notify()
        return {}

    def find(self, body: Json) -> Json:
        """Predicted objects for an image with no marks."""
        image, knowledge = self._grey(body), self.learner.knowledge
        return {
            "objects": prediction.find(knowledge.predictors, image, self._guides(body, knowledge), knowledge.several)
        }

    def predict(self, body: Json) -> Json:
        """Predictions for the unsettled landmarks of one object. Nothing is stored."""
        points, start = checked_points(body.get("points")), checked_points(body.get("start", {}))
        knowledge = self.learner.knowledge
        guides = self._guides(body, knowledge)
        return {"points": prediction.predict(knowledge.predictors, self._grey(body), guides, points, start)}

    def mirror(self, body: Json) -> Json:
        points = checked_points(body.get("points"))
        ids = list(points)
        shape = coordinates(points, ids, prediction.PLACES)
        partners = propose_mirror(shape) if ids and not np.isnan(shape).any() else None
        return {"partners": partners and {ids[i]: ids[partner] for i, partner in enumerate(partners)}}

    def export(self, body: Json) -> Json:
        names = tuple(format["name"] for format in exporting.formats())
        return exporting.export_marks(self.store, one_of(body.get("format"), names, "format"))

    def model(self, _: Json) -> Json:
        return exporting.export_model(self.learner)

    def _file(self, body: Json) -> Path:
        return self.store.file(expect(body.get("image"), int, "image"))

    def _grey(self, body: Json) -> np.ndarray:
        return grey(self._file(body))

    def _guides(self, body: Json, knowledge: Knowledge) -> list[prediction.Guide]:
        """The other image of the pair, then accepted examples of the landmarks that no model knows yet."""
        sources: list[tuple[Path, Points]] = []
        if (guide := body.get("guide")) is not None:
            sources.append((self._file(expect(guide, dict, "guide")), checked_points(guide.get("points"))))
        covered = {landmark for predictor in knowledge.predictors for landmark in predictor.ids}
        examples = {id(label): label for landmark, label in knowledge.examples.items() if landmark not in covered}
        sources += [(inside(self.store.folder, name), item["points"]) for name, item in examples.values()]
        guides = []
        for file, points in sources:
            with suppress(ActiveShapeError):  # a guide whose file has gone is no reason to refuse this image
                guides.append(prediction.Guide(grey(file), points))
        return guides


def _checked_sheet(sheet: Any) -> Sheet:
    image, revision = (expect(expect(sheet, dict, "sheet").get(key), int, key) for key in ("image", "revision"))
    return Sheet(image, revision, checked_marks(sheet.get("marks")))


def _checked_setting(key: str, value: Any) -> Any:
    match one_of(key, ("image", "order", "framing", "contrast"), "setting"):
        case "image":
            return expect(value, int, key)
        case "order":
            return one_of(value, ("name", "doubt"), key)
        case "framing":
            return one_of(value, ("image", "shape"), key)
    windows = expect(value, dict, key).items()
    return {one_of(depth, ("shallow", "deep"), key): _checked_window(window) for depth, window in windows if window}


def _checked_window(window: Any) -> dict[str, float]:
    checked = {key: number(expect(window, dict, "contrast").get(key), key, 1e39) for key in ("low", "high", "gamma")}
    if checked["low"] >= checked["high"] or checked["gamma"] <= 0:
        raise refusal("contrast", "low below high, and a positive gamma", window)
    return checked
