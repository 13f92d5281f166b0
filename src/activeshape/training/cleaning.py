"""Learning the stages from the labels that pass the audit."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from .._core.errors import ActiveShapeError
from .._core.threads import Progress, thread_rows
from ..geometry.sides import reflected
from ..learners.common.augmentation import jittered
from ..learners.common.examples import Examples
from ..learners.recipe import Recipe
from ..model.dataset import Dataset, PlacedBy
from ..model.protocols import Stage
from ..model.scene import View
from ..model.stages import run_stages
from ..model.starts import Placement
from .auditing.doubts import Doubt, mended, sentences, weights
from .auditing.label_errors import label_errors
from .auditing.mismatch import labels_match
from .auditing.screening import check_units, screen
from .auditing.settings import SETTINGS
from .preparing import prepare


class Staged(NamedTuple):
    """The first half of training.

    Attributes:
        stages: for each of the examples' subsets.
        found: a fit of each example from near its labels. It is out-of-fold if the example is held out.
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
    keep_all_labels: bool = False,
) -> Staged:
    """Impossible labels are left out, and doubtful ones count for less. With `keep_all_labels`, both are only named."""
    state = rng.bit_generator.state

    def learn(doubts: list[Doubt]) -> tuple[Staged, np.ndarray]:
        rng.bit_generator.state = state  # so that a label that is left out gives the model that an empty cell would
        cleaned = mended(dataset, doubts)
        rows = np.flatnonzero(usable(cleaned))
        if not len(rows):
            found = sentences(dataset, doubts)[0] if doubts else "none"
            raise ActiveShapeError(f"expected a shape with its points marked, in different places, found {found}")
        cleaned = cleaned.subset(rows)
        check_units(cleaned)
        one_side = mirror or both_sides is False
        flipped = np.zeros(len(rows), bool) if one_side else reflected(cleaned.shapes, bool(both_sides))
        examples, placement = prepare(cleaned, recipe, mirror, flipped, progress, weights(len(dataset), doubts)[rows])
        stages = recipe.learn_stages(examples, rng, progress)
        fits = _fit_examples(examples, stages, rng)
        errors = np.linalg.norm(fits - examples.labels, axis=2) / examples.sizes[:, None]
        return Staged(examples, placement, stages, fits, errors, doubts), rows

    def heeded(doubts: Iterable[Doubt]) -> list[Doubt]:
        return [doubt._replace(weight=1, undone=False) if keep_all_labels else doubt for doubt in doubts]

    staged, rows = learn(heeded(screen(dataset)))
    progress("Checking", 0)
    suspect = np.nanmean(staged.errors[staged.examples.like_new]) > SETTINGS.suspect_error
    if suspect and not labels_match(staged.examples, refuse=not keep_all_labels):
        return staged._replace(matched=False)
    named = {doubt.row for doubt in staged.doubts if not (doubt.left_out or doubt.undone)}
    errors = [error._replace(row=int(rows[error.row])) for error in label_errors(staged.examples, staged.found)]
    errors = heeded(error for error in errors if error.row not in named)
    doubts, lost = staged.doubts + errors, sum(1 - error.weight for error in errors) / len(rows)
    if lost > SETTINGS.relearn or any(error.left_out for error in errors):
        staged, _ = learn(doubts)
    return staged._replace(doubts=sorted(doubts, key=lambda doubt: -doubt.distance))


def usable(dataset: Dataset) -> np.ndarray:
    """A mask of the shapes that have a size, and a point that a person placed."""
    extent = np.fmax.reduce(dataset.shapes, axis=1) - np.fmin.reduce(dataset.shapes, axis=1)
    sized = (extent > 0).any(1) if len(dataset.scheme) > 1 else (extent == 0).all(1)
    return sized & (dataset.placed_by == PlacedBy.PERSON).any(1)


def _fit_examples(examples: Examples, stages: Sequence[Sequence[Stage]], rng: np.random.Generator) -> np.ndarray:
    starts = jittered(examples.starts, rng, 0.4)

    def fit(i: int) -> np.ndarray:
        return run_stages(
            stages[examples.subset_testing(i)], examples.shape_model, View(examples.pyramids[i]), starts[i]
        )

    return np.concatenate(thread_rows(lambda rows: [*map(fit, range(rows.start, rows.stop))], len(examples), 16))
