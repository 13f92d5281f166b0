"""The audit on its own, without training a model."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._core.errors import ActiveShapeError
from .._core.threads import Progress, one_blas_thread
from ..learners.cascade.recipe import Cascade
from ..model.dataset import Dataset
from ..model.record import MISMATCH
from .auditing.doubts import Doubt
from .auditing.screening import screen
from .cleaning import learn_audited

MOST_SHAPES = 5000  # comparing more with their images takes minutes, and `train` does it anyway


class Audit(NamedTuple):
    """The doubtful records, worst first, and a remark about the whole set."""

    doubts: list[Doubt]
    remark: str = ""


@one_blas_thread
def audit(dataset: Dataset, progress: Progress) -> Audit:
    """Where the images cannot be used, the shapes alone are checked. Predictions are checked like labels."""
    dataset = replace(dataset, confidence=None)
    reason = f"there are over {MOST_SHAPES:,}. `train` checks any number"
    if len(dataset) <= MOST_SHAPES:
        try:
            staged = learn_audited(dataset, Cascade(network=False), False, None, np.random.default_rng(0), progress)
            return Audit(staged.doubts, "" if staged.matched else MISMATCH)
        except ActiveShapeError as error:
            reason = str(error)
    doubts = sorted(screen(dataset), key=lambda doubt: -doubt.distance)
    return Audit(doubts, f"The shapes were not compared with their images: {reason}.")
