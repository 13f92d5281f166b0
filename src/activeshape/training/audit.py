"""What training can tell its user: the error to expect, and which labels look wrong."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from .._core.threads import thread_map
from ..dataset import Dataset
from ..fitting.protocols import Stage
from ..fitting.scene import View
from ..fitting.stages import run_stages
from ..geometry import align, pose, procrustes, radius, to_complex
from .augmentation import jittered
from .examples import Examples

MOST_SLIPS = 50


def fit_examples(examples: Examples, stages: Sequence[Sequence[Stage]], rng: np.random.Generator) -> np.ndarray:
    """A fit of each example, by stages that had not learned from it where there are any."""
    starts = jittered(examples.starts, rng, 0.4)

    def fit(i: int) -> np.ndarray:
        fitted = stages[examples.subset_testing(i)]
        return run_stages(fitted, examples.shape_model, View(examples.pyramids[i]), starts[i])

    return np.array(thread_map(fit, range(len(examples))))


def likely_slips(dataset: Dataset, examples: Examples, errors: np.ndarray) -> tuple[str, ...]:
    """Labels far from both the fit and the usual shape, worst first. `errors` are in radii."""
    count, names = len(dataset), dataset.scheme.names
    if count < 4 or len(names) < 3:
        return ()
    errors, oddness = np.nan_to_num(errors[:count]), _oddness(examples.shapes[:count])
    usual = np.median(oddness, axis=0)
    # The fit alone errs, and the shape alone varies; but a label that is far out of shape needs no second opinion.
    doubted = np.minimum(errors / (6 * np.median(errors, axis=0) + 0.08), oddness / (3 * usual + 0.02))
    surprise = np.maximum(doubted, oddness / (6 * usual + 0.3)) * examples.known[:count]
    slips = []
    for i in np.argsort(-surprise.max(1))[: min(MOST_SLIPS, (surprise.max(1) > 1).sum())]:
        odd = [point for point in np.argsort(-surprise[i]) if surprise[i, point] > 1]
        listed = ", ".join(names[point] for point in sorted(odd[:4])) + (f" and {len(odd) - 4} more" * (len(odd) > 4))
        where = "point {} is far from its" if len(odd) == 1 else "points {} are far from their"
        # Only the file's name: a model is passed around, and should not tell where its images were kept.
        slips.append(f"{Path(dataset.name(i)).name}: {where.format(listed)} expected place")
    return tuple(slips)


def _oddness(shapes: np.ndarray) -> np.ndarray:
    """(count, n) distances from the median shape, in radii. Each pose is judged without its worst-fitting points."""
    usual, trusted = np.median(align(shapes, procrustes(shapes)[0]), axis=0), shapes
    for _ in range(4):
        a, b = pose(usual, trusted)
        distances = abs((to_complex(shapes) - b) / a - to_complex(usual))
        worst = distances > np.quantile(distances, 0.75, axis=1, keepdims=True, method="nearest")
        trusted = np.where(worst[..., None], np.nan, shapes)
    return distances / radius(usual)
