"""Learning the blend weights and the confidence model of a network, from its fits on held-out images."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import batched
from typing import NamedTuple

import numpy as np

from ...model.fit import OK
from ...model.protocols import Stage
from ..common.examples import Examples
from ..common.holdout import LOST
from ..confidence.logistic import Logistic, sigmoid
from ..confidence.training import CERTAIN, fit_quality, learn_tolerance, optional_points, point_weights
from ..voting.blending import Trial, blend_cascades, learn_conformity, refine_near
from ..voting.stage import WeightedStages
from .confidence import NetworkConfidence, features
from .sampling import Sampler
from .settings import SETTINGS
from .stage import Look, NetworkStage
from .windows import Window

# The share of the trials, and how far off their windows are, in usual errors of a start. The rest lie on no object.
FAIR, FAR = (0.55, 0.6), (0.2, 4.0)
WORTHWHILE = 0.98  # a step is kept only if it leaves less than this share of the error, since it costs time


class Calibration(NamedTuple):
    """What turns a network's votes into scored fits.

    Attributes:
        stage: with its way to use the shape model, and without 8 bits if they cost accuracy.
        refining: the end of the cascade for each of the examples' subsets, if it helps.
        rows: the examples that were fitted from a fair start, and fits: their shapes.
    """

    stage: NetworkStage
    refining: Sequence[WeightedStages]
    confidence_model: NetworkConfidence
    mirror_below: float
    rows: np.ndarray
    fits: np.ndarray


def calibrate(
    examples: Examples,
    stage: NetworkStage,
    cascades: Sequence[Sequence[Stage]],
    sampler: Sampler,
    sided: bool,
    rng: np.random.Generator,
) -> Calibration:
    usable = sampler.usable[: len(examples)]  # it may have mirrored copies too
    pool = np.flatnonzero(examples.like_new & examples.trusted & usable)
    rows = np.resize(rng.permutation(pool if len(pool) else np.flatnonzero(usable)), SETTINGS.trials)
    fair, far = (round(share * len(rows)) for share, _ in (FAIR, FAR))
    windows = [sampler.window_on(i, rng, FAIR[1] if k < fair else FAR[1]) for k, i in enumerate(rows[: fair + far])]
    windows += [sampler.window_beside(i, rng) for i in rows[fair + far :]]

    def look(by: NetworkStage, windows: Sequence[Window]) -> list[Look]:
        looks = []
        for pairs in batched(zip(rows, windows, strict=False), 24, strict=False):  # all the outputs would fill memory
            looks += by.look([window for _, window in pairs], [sampler.picture(i).cut(window) for i, window in pairs])
        return looks

    def errors_of(shapes: Sequence[np.ndarray]) -> np.ndarray:
        return np.minimum(examples.errors(np.array(shapes[:fair]), rows[:fair]).diagonal(), LOST)

    def error(shapes: Sequence[np.ndarray]) -> float:
        return float(errors_of(shapes).mean())

    def shapes_of(by: NetworkStage, looks: Sequence[Look]) -> list[np.ndarray]:
        return [by.place(each.votes) for each in looks]

    exact = replace(stage, network=replace(stage.network, ranges={}))
    unrounded, looks = errors_of(shapes_of(exact, look(exact, windows[:fair]))), look(stage, windows)
    # By the median, since any small change makes a few points jump to another peak, for better or worse.
    if np.median(errors_of(shapes_of(stage, looks[:fair])) / unrounded) > 1 + SETTINGS.rounding_loss:
        stage, looks = exact, look(exact, windows)
    shapes = shapes_of(stage, looks)
    trials = [Trial(i, False, each.votes) for i, each in zip(rows[:fair], looks, strict=False)]
    conformity = learn_conformity(examples, stage.keys, trials)
    for other in replace(stage, conformity=conformity), replace(stage, agrees=True):
        if error(tried := shapes_of(other, looks[:fair])) < WORTHWHILE * error(shapes):
            stage, shapes = other, tried + shapes_of(other, looks[fair:])
    refining = blend_cascades(examples, cascades, list(zip(rows[:fair].tolist(), shapes, strict=False)))
    refined = [refine_near(examples, refining, *each) for each in zip(rows, shapes, strict=True)]
    refining, shapes = (refining, refined) if error(refined) < WORTHWHILE * error(shapes) else ([], shapes)

    # A fit from a poor start may end on a neighbour, and is then right.
    errors = [examples.errors(shape[None], examples.companions[i]).min() for i, shape in zip(rows, shapes, strict=True)]
    mirrored = look(stage, [window._replace(mirrored=True) for window in windows[: fair // 3]]) if sided else []
    leads = [own.own_side > other.own_side + 1 for own, other in zip(looks, mirrored, strict=False)]
    if not (mirrored and np.mean(leads) >= SETTINGS.sided):
        mirrored = []
    every = zip([*looks, *mirrored], [*shapes, *(stage.place(each.votes) for each in mirrored)], strict=True)
    read = [features(each, shape, stage.keys, stage.layout.mean) for each, shape in every]
    of_points, of_fits, _ = map(np.array, zip(*read, strict=True))
    of_fits[:, -1] *= bool(mirrored)
    distances = np.linalg.norm(shapes[:fair] - examples.labels[rows[:fair]], axis=2) / examples.sizes[rows[:fair], None]
    tolerance = learn_tolerance(distances)
    quality = fit_quality(np.r_[errors, np.full(len(mirrored), np.inf)], tolerance)
    fit_weights = Logistic(of_fits, quality, SETTINGS.penalty).weights
    confidence_model = NetworkConfidence(
        stage.layout.mean,
        stage.keys,
        point_weights(of_points[:fair], distances < tolerance, examples.known[rows[:fair]]),
        np.where(optional_points(examples), 0, CERTAIN),
        fit_weights,
        tolerance,
    )
    mirror_below = 0.0
    if mirrored:  # only a fit that scores no more than a mirror image might is worth a look in the mirror
        odds = of_fits[len(looks) :] @ fit_weights[:-1] + fit_weights[-1]
        mirror_below = max(float(sigmoid(odds.max() + 1)), OK)
    return Calibration(stage, refining, confidence_model, mirror_below, rows[:fair], np.array(shapes[:fair]))
