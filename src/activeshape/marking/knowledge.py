"""What has been learned so far, and how that is weighed against a starting model and imported predictions."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..geometry import radius
from .labels import Label
from .marks import ANY, CHECKED, coordinates, having
from .prediction import Predictor

TRIAL_SHAPES = 20  # on which the starting model is compared with the project's own
FEWEST_TRIALS = 5  # objects that must be checked before imported predictions can lose
WELL_KNOWN = 8  # checked examples of a landmark, after which even its sure imported predictions can


@dataclass(frozen=True)
class Knowledge:
    """It is replaced whole, so a request sees one consistent version.

    Attributes:
        own: the model trained on the checked marks.
        starter: the model that the project was started with.
        starter_leads: whether the starter is still the more accurate.
        imports_lead: whether imported predictions are.
        has_imports: whether any of those are still to be checked.
        checked: how many objects there are to learn from.
        well_known: the landmarks of which `own` has had many checked examples.
        examples: for each landmark, an accepted object that has it.
        several: whether an image may hold several objects.
        problem: why the latest marks, or some of them, could not be learned from.
        failed: whether the latest training failed, so that `own` is out of date.
        generation: counts the changes that alter predictions.
    """

    own: Predictor | None = None
    starter: Predictor | None = None
    starter_leads: bool = True
    imports_lead: bool = True
    has_imports: bool = False
    checked: int = 0
    well_known: frozenset[str] = frozenset()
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

    @property
    def covered(self) -> set[str]:
        """The landmarks that a model knows."""
        return {landmark for predictor in self.predictors for landmark in predictor.ids}


def error_of(predictor: Predictor, labels: Sequence[Label]) -> float:
    """The mean distance in pixels from the checked points to the predictor's, when it starts on the object."""
    gaps = []
    for label in labels[:: max(1, len(labels) // TRIAL_SHAPES)]:
        truth, start = (coordinates(label.item.points, predictor.ids, states) for states in (CHECKED, ANY))
        if not np.isnan(truth).all() and radius(start) > 0:
            gaps.append(np.linalg.norm(predictor.model.fit(label.path, start=start).points - truth, axis=1))
    return float(np.nanmean(gaps)) if gaps else np.inf


def error_of_imports(labels: Sequence[Label], ids: Sequence[str]) -> float:
    """The mean distance in pixels from the checked points to their imported predictions; 0 until there are enough."""
    offsets = (coordinates(x.item.points, ids) - coordinates(x.record.points, ids, ["predicted"]) for x in labels)
    gaps = [each for each in (np.linalg.norm(offset, axis=1) for offset in offsets) if not np.isnan(each).all()]
    return float(np.nanmean(gaps)) if len(gaps) >= FEWEST_TRIALS else 0.0


def well_known(labels: Sequence[Label]) -> frozenset[str]:
    counts = Counter(landmark for label in labels for landmark in having(label.item.points, CHECKED))
    return frozenset(landmark for landmark, count in counts.items() if count >= WELL_KNOWN)
