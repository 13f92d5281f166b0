"""The slower model that is trained behind the quick one, where that one is poor."""

import threading
import traceback
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .._core.errors import ActiveShapeError
from ..model.dataset import Dataset

if TYPE_CHECKING:
    from ..model.model import Model

Delivery = Callable[["Model"], None]

EFFORT = 0.4  # of the networks, which start afresh each time, while a person waits


def is_quick(model: Model) -> bool:
    return model.training.method == "cascade"


class ThoroughLearner:
    """Trains by the default method in a thread of its own.

    A person accepts images faster than it trains, so it finishes each training, and then takes only the newest job.
    """

    def __init__(self, check_running: Callable[[], None]) -> None:
        self.activity = ""  # what it is doing, if anything
        self.problem = ""  # why the last training gave no stronger model, if it gave none
        self._check_running = check_running
        self._waiting: tuple[Dataset, Delivery] | None = None
        self._busy = False
        self._change = threading.Condition()
        self._cache: Any = None  # the features of the images, which are most of the work

    def teach(self, dataset: Dataset, deliver: Delivery) -> None:
        with self._change:
            self._waiting = dataset, deliver
            if not self._busy:
                self._busy = True
                threading.Thread(target=self._run, name="thorough learner", daemon=True).start()

    def wait(self, seconds: float | None = None) -> None:
        with self._change:
            self._change.wait_for(lambda: not self._busy, seconds)

    def _run(self) -> None:
        while job := self._next():
            dataset, deliver = job
            try:
                deliver(model := self._train(dataset))
                self.problem = f"The quick model stays. {model.training.choice}" if is_quick(model) else ""
            except InterruptedError:
                pass
            except Exception as error:  # the quick model stands
                self.problem = f"The stronger model could not be trained: {error}"
                if not isinstance(error, ActiveShapeError):
                    traceback.print_exc()

    def _next(self) -> tuple[Dataset, Delivery] | None:
        with self._change:
            job, self._waiting = self._waiting, None
            self._busy, self.activity = bool(job), ""
            self._change.notify_all()
        return job

    def _train(self, dataset: Dataset) -> Model:
        from ..pretrained.recipe import Auto, FeatureCache
        from ..training.train import train

        self._cache = FeatureCache() if self._cache is None else self._cache
        return train(dataset, Auto(cache=self._cache, effort=EFFORT), progress=self._report)

    def _report(self, what: str, fraction: float) -> None:
        self._check_running()
        is_download = what.startswith("Downloading")
        self.activity = f"Downloading a stronger model: {fraction:.0%}" if is_download else "Training a stronger model…"
