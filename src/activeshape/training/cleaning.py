"""Learning the stages from the labels that the audit lets stand."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._core.errors import ActiveShapeError
from .._core.threads import Progress, thread_rows
from ..geometry.sides import reflected
from ..learners.common.augmentation import jittered
from ..learners.common.examples import Examples
from ..learners.recipe import Recipe
from ..model.dataset import Dataset
from ..model.protocols import Stage
from ..model.scene import View
from ..model.stages import run_stages
from ..model.starts import Placement
from .auditing.doubts import Doubt, sentences, without
from .auditing.label_errors import likely_slips
from .auditing.mismatch import labels_match
from .auditing.screening import check_units, screen
from .auditing.settings import SETTINGS
from .preparing import prepare, unchecked


class Staged(NamedTuple):
    """The first half of training.

    Attributes:
        stages: for each of the examples' subsets.
        found: a fit of each example from near its labels, by stages that had not learned from it where there are any.
        errors: (count, n) of those fits, in radii; NaN where there is no label.
        doubts: of the data set as it was given, worst first.
        matched: whether the labels as a whole seem to lie on their images.
    """

    examples: Examples
    placement: Placement
    stages: list[list[Stage]]
    found: np.ndarray
    errors: np.ndarray
    doubts: list[Doubt]
    matched: bool = True


def learn_audited(
    dataset: Dataset,
    recipe: Recipe,
    mirror: bool,
    both_sides: bool | None,
    rng: np.random.Generator,
    progress: Progress,
) -> Staged:
    """If the images show a slip that is large enough to be felt, the stages are learned again without it."""

    state = rng.bit_generator.state

    def learn(doubts: list[Doubt]) -> tuple[Staged, np.ndarray]:
        rng.bit_generator.state = state  # so that a label that is left out gives the model that an empty cell would
        cleaned = without(dataset, doubts)
        rows = np.flatnonzero(usable(cleaned))
        if not len(rows):
            found = sentences(dataset, doubts)[0] if doubts else "none"
            raise ActiveShapeError(f"expected a shape with its points marked, in different places, found {found}")
        cleaned = cleaned.subset(rows)
        check_units(cleaned)
        one_side = mirror or both_sides is False
        flipped = np.zeros(len(rows), bool) if one_side else reflected(cleaned.shapes, bool(both_sides))
        examples, placement = prepare(cleaned, recipe, mirror, flipped, progress)
        stages = recipe.learn_stages(examples, rng, progress)
        fits = _fit_examples(examples, stages, rng)
        errors = np.linalg.norm(fits - examples.labels, axis=2) / examples.sizes[:, None]
        return Staged(examples, placement, stages, fits, errors, doubts), rows

    staged, rows = learn(screen(dataset))
    progress("Checking", 0)
    if np.nanmean(staged.errors[staged.examples.like_new]) > SETTINGS.suspect_error and not labels_match(
        staged.examples
    ):
        return staged._replace(matched=False)
    # A generator of its own, so that the audit leaves the rest of training as it would have been.
    slips = likely_slips(staged.examples, staged.found, np.random.default_rng(0))
    doubts = staged.doubts + [slip._replace(row=int(rows[slip.row])) for slip in slips]
    if any(slip.left_out for slip in slips):
        staged, _ = learn(doubts)
    return staged._replace(doubts=sorted(doubts, key=lambda doubt: -doubt.distance))


def usable(dataset: Dataset) -> np.ndarray:
    """A mask of the shapes that have a size, and a point that is no mere prediction."""
    extent = np.fmax.reduce(dataset.shapes, axis=1) - np.fmin.reduce(dataset.shapes, axis=1)
    sized = (extent > 0).any(1) if len(dataset.scheme) > 1 else (extent == 0).all(1)
    return sized & (np.isfinite(dataset.shapes[..., 0]) & ~unchecked(dataset)).any(1)


def _fit_examples(examples: Examples, stages: Sequence[Sequence[Stage]], rng: np.random.Generator) -> np.ndarray:
    starts = jittered(examples.starts, rng, 0.4)

    def fit(i: int) -> np.ndarray:
        return run_stages(
            stages[examples.subset_testing(i)], examples.shape_model, View(examples.pyramids[i]), starts[i]
        )

    return np.concatenate(thread_rows(lambda rows: [*map(fit, range(rows.start, rows.stop))], len(examples), 16))
