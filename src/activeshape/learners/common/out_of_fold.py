"""Out-of-fold fits: those that a detector and stages make on images that they have not learned from.

The confidence model learns from their mistakes, and blend weights from their errors.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._core.kernels.pyramid import Pyramid
from ..._core.threads import thread_map
from ...geometry import radius
from ...model.fit import Fit
from ...model.protocols import Detector, Search, Stage, Start
from ...model.scene import Scene
from ...model.stages import run_stages
from ...model.turning import mirrored
from .examples import Examples
from .settings import SETTINGS

WRONG = 0.25  # in radii: a fit whose points are further off than this on average is not on the object


class ImageFits(NamedTuple):
    """Every fit that a search of one image made, or of its mirror image."""

    objects: np.ndarray  # the examples that are in the image
    mirrored: bool
    shapes: np.ndarray  # (fits, n, 2)
    pyramids: list[Pyramid]  # around each
    starts: list[np.ndarray]  # of each


def search_out_of_fold(
    examples: Examples, detectors: Sequence[Detector], stages: Sequence[Sequence[Stage]], count: int
) -> list[ImageFits]:
    """Search `count` images, and never stop at a sure fit. `detectors` and `stages` have one entry a subset."""
    rows = np.flatnonzero(examples.like_new[: len(examples.dataset)]).tolist()
    images = evenly([examples.companions[i] for i in rows if examples.companions[i][0] == i], count)
    twice = [] if examples.symmetric else evenly(range(len(images)), SETTINGS.mirrored_searches)
    usual = np.quantile(radius(examples.shapes), 0.1)

    def search(number: int) -> list[ImageFits]:
        objects = images[number]
        subset, scene = examples.subset_testing(objects[0]), examples.scene(objects[0])
        thorough = number % SETTINGS.thorough_every == 1
        smallest = None if thorough else SETTINGS.smallest * min(usual, *radius(examples.shapes[objects]))
        return [
            _search_one(examples, objects, side, side is not scene, detectors[subset], stages[subset], smallest)
            for side in ([scene, mirrored(scene)] if number in twice else [scene])
        ]

    return [fits for sides in thread_map(search, range(len(images))) for fits in sides]


def _search_one(
    examples: Examples,
    objects: np.ndarray,
    scene: Scene,
    is_mirrored: bool,
    detector: Detector,
    stages: Sequence[Stage],
    smallest: float | None,
) -> ImageFits:
    """Stages finer than `rough` run only on fits that are near an object."""
    rough = SETTINGS.rough
    first = [stage for stage in stages if stage.resolution <= rough] or stages[:1]
    finest = max(stage.resolution for stage in stages)
    shapes: list[np.ndarray] = []
    pyramids, starts = [], []

    def fit(proposed: Sequence[Start]) -> list[Fit]:
        for _, start, step, _ in proposed[: SETTINGS.fits_an_object * len(objects) - len(shapes)]:
            view = scene.view(start, rough, step * max(finest / rough, 1))
            points = run_stages(first, examples.shape_model, view, start)
            is_near = not is_mirrored and examples.errors(points[None], objects).min() < 2 * WRONG
            if len(stages) > len(first) and is_near:
                fine = scene.view(points, finest, step)
                points = run_stages(stages[len(first) :], examples.shape_model, fine, points)
            shapes.append(points)
            starts.append(start)
            pyramids.append(view.pyramid)
        return [Fit(start, np.zeros(len(start)), 0, False, "not scored", examples.scheme) for _, start, *_ in proposed]

    detector.predict([scene], fit, Search(smallest=smallest))
    return ImageFits(objects, is_mirrored, np.reshape(shapes, (-1, *examples.shapes.shape[1:])), pyramids, starts)


def evenly(items: Sequence, count: int) -> list:
    """At most `count` of the items, evenly spaced."""
    return [items[i] for i in np.linspace(0, len(items) - 1, min(count, len(items))).round().astype(int)]
