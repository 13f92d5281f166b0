"""Train a method on one set of faces and score it on another."""

import time
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..._core.kernels.pyramid import Pyramid
from ..._core.threads import Progress, one_blas_thread
from ...learners.recipe import Recipe
from ...model.dataset import Dataset
from ...model.scene import View
from ...model.stages import run_stages
from ...training.methods import recipe
from ...training.preparing import prepare
from ..evaluation import metrics


class Result(NamedTuple):
    """Means over the test set.

    Attributes:
        error: equation 4.8 of the thesis.
        pixels: equation 22 of Wang et al.
        seconds: of one core, from a face's grey image and box to its points.
    """

    error: float
    pixels: float
    seconds: float


class Experiment:
    """A training set, which is mirrored, and a test set. Both have boxes.

    The images are cut out once for all the methods, and only the search is learned: no detector or confidence model.
    """

    def __init__(self, name: str, training: Dataset, test: Dataset, progress: Progress) -> None:
        self.name, self.test, self._progress = name, test, progress
        finest = recipe("dct")  # no method reads finer
        examples, self._placement = prepare(training, finest, True, np.zeros(len(training), bool), progress)
        self.examples = replace(examples, folds=np.zeros_like(examples.folds))  # nothing is held out
        names = test.scheme.names if test.scheme == training.scheme else metrics.me17_names()
        self._ours, self._theirs = ([faces.scheme.index(name) for name in names] for faces in (training, test))
        self._eye_corners = names.index("left_eye_outer"), names.index("right_eye_outer")
        self._results: dict[Recipe, Result] = {}

    def result(self, method: str, **options: Any) -> Result:
        chosen = recipe(method, **options)
        if chosen not in self._results:
            self._results[chosen] = self._run(chosen, " ".join([f"{self.name}:", method, *map(str, options.values())]))
        return self._results[chosen]

    @one_blas_thread
    def _run(self, chosen: Recipe, label: str) -> Result:
        (stages,) = chosen.learn_stages(
            self.examples, np.random.default_rng(0), lambda _, done: self._progress(label, done)
        )
        resolution = max(stage.resolution for stage in stages)

        def fit(index: int) -> np.ndarray:
            assert self.test.boxes is not None
            start = self._placement.place(self.test.boxes[index])
            pyramid = Pyramid.around(self.test.image(index), start, resolution)
            return run_stages(stages, self.examples.shape_model, View(pyramid), start)

        fit(0)  # compiles
        began = time.thread_time()
        found = np.array([fit(index) for index in range(len(self.test))])[:, self._ours]
        seconds, truth = (time.thread_time() - began) / len(found), self.test.shapes[:, self._theirs]
        error, pixels = metrics.thesis_errors(found, truth, self._eye_corners), metrics.mean_errors(found, truth)
        return Result(float(error.mean()), float(pixels.mean()), seconds)
