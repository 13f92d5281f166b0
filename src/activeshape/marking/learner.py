"""The background thread that retrains as marks are checked, and between trainings predicts the remaining images."""

import tempfile
import threading
import time
import traceback
from collections import Counter, deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from .._core.errors import ActiveShapeError, warn
from ..images import image_size
from ..model.record import MISMATCH
from ..model.scene import Scene
from .folder import frame_in
from .knowledge import Knowledge, error_of, error_of_imports, well_known
from .labels import Label, all_labels, placed, to_dataset
from .landmarks import Landmarks
from .marks import ANY, FINISHED, coordinates
from .prediction import Predictor
from .store import Store
from .suggestions import Suggestions
from .thorough import ThoroughLearner, is_quick

if TYPE_CHECKING:
    from ..model.model import Model

PREDICTIONS_AT_ONCE = 25  # the page hears of so many at a time
FEWEST_TO_ASSESS = 5  # objects; from fewer, a poor model is no reason for a download and a minute of work


class Learner:
    """Unless it is `thorough`, it trains only the cascade, however poor that is."""

    def __init__(self, store: Store, thorough: bool = True) -> None:
        self.store, self._may_be_thorough = store, thorough
        self.knowledge = Knowledge()
        self.suggestions = Suggestions(store)
        self._thorough = ThoroughLearner(self._check_running)
        self._wants_thorough = False  # whether the latest quick model was poor
        self._predicted = 0
        self._unpredicted: deque[int] = deque()
        self._training_set: object = None  # what the latest training was given
        self._basis: object = None  # the generation that the images are being predicted with, and their number
        self._requested, self._answered, self._training, self._stopping = 1, 0, False, False
        self._change = threading.Condition()
        self._thread = threading.Thread(target=self._run, name="learner", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self, patience: float = 2) -> None:
        self._stopping = True
        self.notify()
        self._thread.join(patience)
        self._thorough.wait(patience)

    def notify(self) -> None:
        """Say that the project has changed. Changes that come during a training are all served by the next."""
        with self._change:
            self._requested += 1
            self._change.notify_all()

    def caught_up(self, thoroughly: bool = False, predicted: bool = False) -> Knowledge:
        """Wait until all that was saved before this call is learned.

        Args:
            thoroughly: by the slower model too, if that is being trained.
            predicted: and until the remaining images are predicted.
        """
        if thoroughly:
            self.caught_up()
            self._thorough.wait()
        with self._change:
            wanted = self._requested
            self._change.wait_for(
                lambda: (self._answered >= wanted and not (predicted and self._unpredicted)) or self._stopping
            )
        return self.knowledge

    def report(self) -> dict[str, Any]:
        """What the page shows."""
        knowledge = self.knowledge
        record = knowledge.own.model.training if knowledge.own else None
        leader = self._leader(knowledge)
        is_own = record and leader in ("quick", "stronger")
        problems = knowledge.problem, self._thorough.problem if self._wants_thorough else ""
        return {
            "training": self._training,
            "generation": knowledge.generation,
            "leader": leader,
            "method": record.method if record else "",
            "checked": knowledge.checked,
            "examples": record.shapes if record else 0,
            "error": record.held_out_error if record and is_own else None,
            "found": record.held_out_found if record and is_own else None,
            "thorough": self._thorough.activity,
            "history": self.store.setting("errors", []),
            "doubts": [*[MISMATCH] * (record.advice == MISMATCH), *record.slips] if record and is_own else [],
            "covered": sorted(knowledge.covered),
            "problem": "\n".join(filter(None, problems)),
            "predicted": self._predicted,
            "unpredicted": len(self._unpredicted),
        }

    def _leader(self, knowledge: Knowledge) -> str:
        """Whose predictions the person sees."""
        if knowledge.has_imports and knowledge.imports_lead:
            return "imports"
        if not knowledge.predictors:
            return ""
        best = knowledge.predictors[0]
        return "starter" if best is knowledge.starter else "quick" if is_quick(best.model) else "stronger"

    def _run(self) -> None:
        rest_until = 0.0
        while True:
            with self._change:
                self._change.wait_for(lambda: self._requested > self._answered or self._unpredicted)
                # Predictions get as long as the last training took, or a quick reviewer would never see any.
                learning = self._requested > self._answered and not (
                    self._unpredicted and time.monotonic() < rest_until
                )
                request = self._requested if learning else self._answered
            try:
                self._check_running()
                if learning:
                    started = time.monotonic()
                    self._learn()
                    rest_until = 2 * time.monotonic() - started
                else:
                    self._predict_next()
            except Exception as error:  # marking must go on, and the page says what stopped the learning
                if self._stopping:
                    return
                if not isinstance(error, ActiveShapeError):
                    traceback.print_exc()
                self._note(problem=f"Not trained: {error}", failed=True)
            with self._change:
                self._answered, self._training = request, False
                self._change.notify_all()

    def _check_running(self, *_: object) -> None:
        if self._stopping:
            raise InterruptedError

    def _note(self, **changes: Any) -> None:
        with self._change:
            self.knowledge = replace(self.knowledge, **changes)

    def _publish(self, **changes: Any) -> None:
        """A change that makes earlier predictions out of date."""
        with self._change:
            self._note(**changes, generation=self.knowledge.generation + 1)

    def _load_starter(self) -> None:
        if self.knowledge.starter or not (ids := self.store.setting("starter_ids")):
            return
        from ..model.model import load_model

        with tempfile.TemporaryDirectory() as scratch:
            (file := Path(scratch) / "starter.asm").write_bytes(self.store.setting("starter"))
            try:
                self._publish(starter=Predictor(load_model(file), ids))
            except ActiveShapeError as error:  # the project's own model can still be trained
                warn(f"{self.store.path}: its starting model is not used{str(error).removeprefix(str(file))}")

    def _learn(self) -> None:
        if self.store.view().proofreading:  # playback needs the processor, and nothing is predicted meanwhile
            self._basis, self._unpredicted = None, deque()
            return
        self._load_starter()
        landmarks = self.store.landmarks()
        taught = [label for label in all_labels(self.store, landmarks.ids) if label.item.teaches]
        labels = [label for label in taught if not placed(label.item.points).isdisjoint(landmarks.ids)]
        waiting = "status IN ('unmarked', 'started') AND marks LIKE '%\"imported\":true%' LIMIT 1"
        self._note(checked=len(labels), has_imports=any(self.store.sheets(waiting)))
        examples = {landmark: label for label in labels for landmark in placed(label.item.points)}
        ids = [landmark for landmark in landmarks.ids if landmark in examples]
        shapes = [(label.name, coordinates(label.item.points, ids).tobytes()) for label in labels]
        training_set = ids and (ids, self.store.scheme(landmarks, ids), shapes)
        if training_set != self._training_set:
            resuming = self._training_set is None
            self._training_set, self._training = training_set, bool(ids)
            accepted = [label for label in taught if label.item.accepted]
            several = not accepted or max(Counter(label.name for label in accepted).values()) > 1
            self._note(several=several, problem="", failed=False)
            examples = {landmark: examples[landmark] for landmark in ids}
            if not resuming:  # what is shown stays, so a resumed project had better wait for its model
                self._note(examples=examples)
            try:
                if ids:
                    self._train(labels, landmarks, ids)
                elif not resuming:
                    self._publish(own=None, starter_leads=True, imports_lead=True)
            finally:
                self._note(examples=examples)
        self._queue_predictions()

    def _train(self, labels: Sequence[Label], landmarks: Landmarks, ids: list[str]) -> None:
        from ..training.train import train  # slow to import, and the page opens without it

        faults = {label.path: fault for label in labels if (fault := self._fault(label))}
        labels = [label for label in labels if label.path not in faults]
        if not labels:
            raise ActiveShapeError(min(faults.values()))
        # Predicted points give a shape its size, and are not learned.
        dataset = to_dataset(self.store, labels, landmarks, ids, ANY)
        quick = train(dataset, method="cascade", progress=self._check_running)
        self._note(problem=f"Left out {len(faults)} of the images. {min(faults.values())}" if faults else "")
        is_poor = len(labels) >= FEWEST_TO_ASSESS and quick.training.advice not in ("", MISMATCH)
        self._wants_thorough = is_poor and self._may_be_thorough
        own = self.knowledge.own
        if not (self._wants_thorough and own and own.ids == ids and not is_quick(own.model)):
            self._adopt(quick, labels, ids)
        if self._wants_thorough:
            self._thorough.teach(dataset, lambda model: self._take_thorough(model, labels, ids))

    def _fault(self, label: Label) -> str:
        try:
            if frame := frame_in(label.name):
                self.store.video(frame[0])
            image_size(label.path)
        except ActiveShapeError as error:
            return str(error)
        return ""

    def _take_thorough(self, model: Model, labels: Sequence[Label], ids: list[str]) -> None:
        """Unless it is no longer wanted, or is a cascade like the newer one that we have."""
        own = self.knowledge.own
        if self._wants_thorough and own and own.ids == ids and not (is_quick(model) and is_quick(own.model)):
            self._adopt(model, labels, ids)
            self.notify()

    def _adopt(self, model: Model, labels: Sequence[Label], ids: list[str]) -> None:
        starter, error = self.knowledge.starter, model.training.held_out_error
        if error is not None:
            earlier = [entry for entry in self.store.setting("errors", []) if entry[0] < len(labels)]
            self.store.set("errors", [*earlier, [len(labels), float(error)]])
        self._publish(
            own=Predictor(model, ids),
            starter_leads=bool(starter and (error is None or error_of(starter, labels) < error)),
            imports_lead=error is None or error_of_imports(labels, ids) < error,
            well_known=well_known(labels),
        )

    def _queue_predictions(self) -> None:
        """Only while images are reviewed or in order of doubt: those never predicted first, then the least sure."""
        wanted = self.store.view().order == "doubt" and self.knowledge.predictors
        images = self.store.images() if wanted else []
        basis = (self.knowledge.generation, len(images)) if wanted else None
        if basis != self._basis:
            sureness = self.suggestions.sureness() if wanted else {}
            undone = [image for image, _, status in images if status not in FINISHED]
            self._basis, self._unpredicted = basis, deque(sorted(undone, key=lambda image: sureness.get(image, -1)))

    def _predict_next(self) -> None:
        try:
            sheet, knowledge = self.store.sheet(self._unpredicted[0]), self.knowledge
            if not self.suggestions.is_fresh(sheet, knowledge):
                marks = sheet.marks
                with suppress(ActiveShapeError):  # the page says what is wrong with a file when it is opened
                    marks = self.suggestions.refreshed(sheet, knowledge, Scene(self.store.file(sheet.image)))
                self.suggestions.keep(
                    msgspec.structs.replace(sheet, marks=marks), knowledge, self.store.landmarks().ids
                )
        finally:
            self._unpredicted.popleft()
            self._predicted += len(self._unpredicted) % PREDICTIONS_AT_ONCE == 0
