"""The background thread that retrains as marks are accepted, and between trainings rates the unmarked images."""

import tempfile
import threading
import traceback
from collections import Counter, deque
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from .._core.errors import ActiveShapeError, warn
from ..geometry import radius
from ..images import image_size, read_image
from .folder import inside
from .labels import Label, accepted_labels, labelled, to_dataset
from .landmarks import ids_of, to_scheme
from .marks import coordinates
from .prediction import Predictor
from .store import Store

TRIAL_SHAPES = 20  # on which the starting model is compared with the project's own
SCORES_AT_ONCE = 25


@dataclass(frozen=True)
class Knowledge:
    """What has been learned so far. It is replaced whole, so a request sees one consistent version.

    Attributes:
        own: the model trained on the accepted marks.
        starter: the model that the project was started with.
        starter_leads: whether the starter is still the more accurate.
        examples: for each landmark, an accepted object that has it.
        several: whether an image may hold several objects.
        problem: why the latest marks, or some of them, could not be learned from.
        failed: whether the latest training failed, so that `own` is out of date.
    """

    own: Predictor | None = None
    starter: Predictor | None = None
    starter_leads: bool = True
    examples: dict[str, Label] = field(default_factory=dict)
    several: bool = True
    problem: str = ""
    failed: bool = False
    generation: int = 0

    @property
    def predictors(self) -> list[Predictor]:
        """The best first."""
        both = (self.starter, self.own) if self.starter_leads else (self.own, self.starter)
        return [predictor for predictor in both if predictor]


class Learner:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.knowledge = Knowledge()
        self.scores: dict[int, float] = {}
        self._scored = 0
        self._unscored: deque[int] = deque()
        self._lesson: object = None  # what the latest training was given
        self._basis: int | None = None  # the generation that the images are being rated with
        self._requested, self._answered, self._training, self._stopping = 1, 0, False, False
        self._change = threading.Condition()
        self._thread = threading.Thread(target=self._run, name="learner", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self, patience: float = 2) -> None:
        self._stopping = True
        self.notify()
        self._thread.join(patience)

    def notify(self) -> None:
        """Say that the project has changed. Changes that come during a training are all served by the next."""
        with self._change:
            self._requested += 1
            self._change.notify_all()

    def caught_up(self) -> Knowledge:
        """Wait until everything saved before this call has been learned."""
        with self._change:
            wanted = self._requested
            self._change.wait_for(lambda: self._answered >= wanted or self._stopping)
        return self.knowledge

    def report(self) -> dict[str, Any]:
        """What the page shows."""
        knowledge = self.knowledge
        record = knowledge.own.model.training if knowledge.own else None
        return {
            "training": self._training,
            "generation": knowledge.generation,
            "examples": record.shapes if record else 0,
            "error": record.held_out_error if record else None,
            "history": self.store.setting("errors", []),
            "slips": record.slips if record else [],
            "covered": sorted({landmark for predictor in knowledge.predictors for landmark in predictor.ids}),
            "starter": bool(knowledge.starter and knowledge.starter_leads),
            "problem": knowledge.problem,
            "scored": self._scored,
        }

    def _run(self) -> None:
        while True:
            with self._change:
                self._change.wait_for(lambda: self._requested > self._answered or self._unscored)
                request = self._requested
            try:
                self._check_running()
                if request > self._answered:
                    self._learn()
                else:
                    self._score(self._unscored.popleft())
            except Exception as error:  # marking must go on, and the page says what stopped the learning
                if self._stopping:
                    return
                if not isinstance(error, ActiveShapeError):
                    traceback.print_exc()
                self.knowledge = replace(self.knowledge, problem=f"Not trained: {error}", failed=True)
            with self._change:
                self._answered, self._training = request, False
                self._change.notify_all()

    def _check_running(self, *_: object) -> None:
        if self._stopping:
            raise InterruptedError

    def _publish(self, **changes: Any) -> None:
        self.knowledge = replace(self.knowledge, **changes, generation=self.knowledge.generation + 1)

    def _load_starter(self) -> None:
        if self.knowledge.starter or not (ids := self.store.setting("starter_ids")):
            return
        from ..model import load_model

        with tempfile.TemporaryDirectory() as scratch:
            (file := Path(scratch) / "starter.asm").write_bytes(self.store.setting("starter"))
            try:
                self._publish(starter=Predictor(load_model(file), ids))
            except ActiveShapeError as error:  # the project's own model can still be trained
                warn(f"{self.store.path}: its starting model is not used{str(error).removeprefix(str(file))}")

    def _learn(self) -> None:
        self._load_starter()
        landmarks = self.store.landmarks()
        labels = accepted_labels(self.store, ids_of(landmarks))[0]
        examples = {landmark: label for label in labels for landmark in labelled(label.item)}
        ids = [landmark for landmark in ids_of(landmarks) if landmark in examples]
        shapes = [(name, coordinates(item["points"], ids).tobytes()) for name, item in labels]
        lesson = ids and (ids, to_scheme(landmarks, ids), shapes)
        if lesson != self._lesson:
            self._lesson, self._training = lesson, bool(ids)
            several = not labels or max(Counter(label.name for label in labels).values()) > 1
            examples = {landmark: examples[landmark] for landmark in ids}
            self.knowledge = replace(self.knowledge, examples=examples, several=several, problem="", failed=False)
            if ids:
                self._train(labels, landmarks, ids)
            else:
                self._publish(own=None, starter_leads=True)
        self._queue_scoring()

    def _train(self, labels: list[Label], landmarks: dict[str, Any], ids: list[str]) -> None:
        from ..training.train import train  # slow to import, and the page opens without it

        faults = {name: fault for name in {label.name for label in labels} if (fault := self._fault(name))}
        labels = [label for label in labels if label.name not in faults]
        if not labels:
            raise ActiveShapeError(min(faults.values()))
        model = train(to_dataset(self.store.folder, labels, landmarks, ids), progress=self._check_running)
        starter, error = self.knowledge.starter, model.training.held_out_error
        self._publish(
            own=Predictor(model, ids),
            starter_leads=bool(starter and (error is None or self._error_of(starter, labels) < error)),
            problem=f"Left out {len(faults)} of the images. {min(faults.values())}" if faults else "",
        )
        if error is not None:
            earlier = [entry for entry in self.store.setting("errors", []) if entry[0] < len(labels)]
            self.store.set("errors", [*earlier, [len(labels), error]])

    def _fault(self, name: str) -> str:
        try:
            image_size(inside(self.store.folder, name))
        except ActiveShapeError as error:
            return str(error)
        return ""

    def _error_of(self, predictor: Predictor, labels: list[Label]) -> float:
        """The mean distance in pixels from the accepted points to the predictor's, when it starts on the object."""
        gaps: list[float] = []
        for name, item in labels[:: max(1, len(labels) // TRIAL_SHAPES)]:
            truth = coordinates(item["points"], predictor.ids)
            if not np.isnan(truth).all() and radius(truth) > 0:
                fit = predictor.model.fit(inside(self.store.folder, name), start=truth)
                gaps.append(np.nanmean(np.linalg.norm(fit.points - truth, axis=1)))
        return float(np.mean(gaps)) if gaps else np.inf

    def _queue_scoring(self) -> None:
        """Images are rated only while the queue is in order of doubt: those never rated first, then the stalest."""
        wanted = self.store.setting("view", {}).get("order") == "doubt" and self.knowledge.predictors
        basis = self.knowledge.generation if wanted else None
        if basis != self._basis:
            ages = {image: age for age, image in enumerate(self.scores)}
            undone = [image for image, _, status in self.store.images() if status != "done"] if wanted else []
            self._basis, self._unscored = basis, deque(sorted(undone, key=lambda image: ages.get(image, -1)))

    def _score(self, image: int) -> None:
        with suppress(ActiveShapeError):  # the page says what is wrong with a file when it is opened
            fit = self.knowledge.predictors[0].model.fit(read_image(self.store.file(image)))
            self.scores.pop(image, None)
            self.scores[image] = round(float(fit.score * fit.confidence.mean()), 4)
        self._scored += len(self._unscored) % SCORES_AT_ONCE == 0
