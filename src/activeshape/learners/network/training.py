"""From a trained cascade to a model with networks.

Networks are too slow to train once for each fold. So they learn without the first fold, which tests and calibrates
them, and then go on for a short time with every image.
"""

import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from ..._core.threads import Progress
from ...geometry import in_frame, pose, to_complex
from ...model.model import Model
from ...model.turning import flip
from ..common.correction import learn_correction
from ..common.examples import Examples
from ..common.holdout import Checked, checked
from ..common.inflation import learn_inflation
from ..recipe import Contender, Groundwork
from ..voting.layout import LEANS, LEAST_ROTATION, key_points, turning
from .architecture import UNIT
from .calibration import calibrate
from .convnet import ConvNet
from .detector import OUTPUTS, CentreDetector
from .fine_tuning import Trainee, detector_loss, effort, window_loss
from .sampling import Sampler
from .settings import SETTINGS
from .stage import NetworkStage, output_count
from .symmetry import mirror_partners
from .windows import Layout


def build_on(
    groundwork: Groundwork,
    tensors: Mapping[str, np.ndarray],
    chosen_effort: float | None,
    rng: np.random.Generator,
    progress: Progress,
) -> Contender:
    cascade = groundwork.model
    examples, both_sides = _sides(groundwork.examples.with_first_fold_only(), cascade.both_sides)
    mean, keys = examples.shape_model.mean, key_points(examples, SETTINGS.keys)
    turns, degrees = _turning(examples, cascade.training.rotation)
    sided = both_sides or (cascade.mirror_below > 0 and not cascade.both_sides)
    partners = mirror_partners(examples, degrees < 180) if groundwork.may_mirror and not both_sides else None
    taught, sided = (examples.with_mirror_images(partners), False) if partners else (examples, sided)
    layout = _layout(taught, turns)
    heat_prior = _heat_prior(taught, layout, keys)
    sampler = Sampler(taught, layout, keys, degrees, sided, progress)

    work, seed = (chosen_effort or effort()) / SETTINGS.batch_pixels, int(rng.integers(2**31))
    steps = work * SETTINGS.window_pixels / (1 + SETTINGS.key_cost * len(keys)), work * SETTINGS.detector_pixels
    trainees = (
        Trainee(tensors, np.zeros(output_count(len(keys))), seed, bends=len(keys) <= SETTINGS.most_bent_points),
        Trainee(tensors, -3 * np.eye(OUTPUTS)[0], seed),
    )
    losses = window_loss(layout.window(1, 0).cells, heat_prior), detector_loss
    samples = sampler.window_sample, sampler.detector_sample

    misfits = np.linalg.norm(in_frame(mean, taught.shapes) - mean, axis=(1, 2)) + 1e-6
    rarity = np.clip(taught.trusted * misfits / np.median(misfits), 1, SETTINGS.most_rarity)

    def learn(what: str, weights: np.ndarray, share: float, rate: float) -> list[ConvNet]:
        weights = weights * rarity * taught.weights * sampler.usable
        ends = (weights if weights.any() else sampler.usable).cumsum()
        counts = [math.ceil(share * each) for each in steps]
        fractions = iter(np.linspace(0, 1, sum(counts)).tolist())

        def draw(sample: Callable) -> tuple:
            return sample(*ends.searchsorted(rng.random(2) * ends[-1], "right").tolist(), rng)

        return [
            trainee.learn(functools.partial(draw, sample), loss, count, rate, lambda: progress(what, next(fractions)))
            for trainee, sample, loss, count in zip(trainees, samples, losses, counts, strict=True)
        ]

    on_windows, on_images = learn("Training the networks", taught.subsets[0], 1, 1)
    progress("Checking the networks", 0)
    stage = NetworkStage(
        on_windows, layout, keys, heat_prior, examples.shape_models[0], np.zeros(len(mean)), reverses=degrees == 180
    )
    cascades = [groundwork.stages[k] for k in (0, -1)[-len(examples.subsets) :]]
    stage, refining, confidence_model, mirror_below, rows, fits = calibrate(
        examples, stage, cascades, sampler, sided, rng
    )
    radii = abs(layout.pose(to_complex(examples.shapes))[0])
    sizes, shares = np.quantile([radii, radii / np.sqrt(examples.image_sizes.prod(1))], (0.05, 0.95), axis=1).T.copy()
    detector = CentreDetector(
        on_images,
        mean - layout.middle,
        sampler.detector_radius,
        sizes,
        shares,
        layout.turns,
        max(degrees, LEAST_ROTATION),
        SETTINGS.detector_doubt,
    )
    trial = replace(
        cascade,
        stages=(stage, *refining[:1]),
        confidence_model=confidence_model,
        correction=learn_correction(mean, fits, examples.shapes[rows]),
        inflation=learn_inflation(examples, rows, fits),
        detector=detector,
        restarts=0,
        both_sides=both_sides,
        mirror_below=mirror_below or float(both_sides),
        prior=None,
        loose=True,
    )
    trial, costs = checked([trial, trial], examples)

    def finished() -> Model:
        if not examples.held_out.any():
            return trial
        # The new images are drawn more often, to catch up.
        on_windows, on_images = learn(
            "Finishing the networks", 1 + taught.held_out, SETTINGS.last_share, SETTINGS.last_rate
        )
        on_windows = on_windows if stage.network.ranges else replace(on_windows, ranges={})
        last = replace(stage, network=on_windows, shape_model=examples.shape_model)
        return replace(trial, stages=(last, *refining[-1:]), detector=replace(detector, network=on_images))

    return Contender(Checked(trial, {i: SETTINGS.last_gain * cost for i, cost in costs.items()}), finished)


def _sides(examples: Examples, both_sides: bool) -> tuple[Examples, bool]:
    """The examples, and whether the model is to search both sides.

    Objects of the other side are learned in the mirror only if it makes them like the rest. It does not if they are
    too few to show that, or if they have other points marked, as on the near side of an animal that faces either way.
    """
    flipped, known = examples.flipped, examples.known
    if not both_sides or not flipped.any():
        return examples, both_sides
    if flipped.mean() > 0.1 and abs(known[flipped].mean(0) - known[~flipped].mean(0)).max() < 0.5:
        return examples, True
    pairs = zip(examples.pyramids, examples.image_sizes[:, 0], flipped, strict=True)
    return replace(
        examples,
        shapes=np.array([examples.as_in_file(i, shape) for i, shape in enumerate(examples.shapes)]),
        pyramids=[pyramid.transformed(flip(width)) if is_flipped else pyramid for pyramid, width, is_flipped in pairs],
        flipped=np.zeros_like(flipped),
    ), False


def _turning(examples: Examples, rotation: float | None) -> tuple[bool, float]:
    """As `turning`, but an object that leans far has no way up, and one that hardly leans gets upright windows."""
    turns, degrees = turning(examples, rotation)
    if rotation is None and degrees == max(LEANS):
        return (True, 180) if turns else (False, min(LEANS))
    lean = np.angle(pose(examples.shape_model.mean, examples.shapes)[0], deg=True).std()
    return turns and bool(degrees > LEAST_ROTATION or lean > SETTINGS.least_lean), degrees


def _layout(examples: Examples, turns: bool) -> Layout:
    """A window that holds nearly every shape, with a margin."""
    rough = Layout(examples.shape_model.mean, turns, UNIT, UNIT, 1, np.zeros(2))
    z = _standardised(examples, rough)
    low, high = (
        np.quantile(end([z.real, z.imag], 2), share, axis=1) for end, share in ((np.min, 0.05), (np.max, 0.95))
    )
    extent = high - low + 2 * SETTINGS.margin
    extent = np.maximum(extent, extent.max() / SETTINGS.longest[turns])
    side = next(side for most, side in SETTINGS.sides if len(rough.mean) <= most)
    size = UNIT * np.round(extent * side / np.sqrt(extent.prod()) / UNIT)
    return Layout(rough.mean, turns, int(size[0]), int(size[1]), float((size / extent).min()), (low + high) / 2)


def _standardised(examples: Examples, layout: Layout) -> np.ndarray:
    shapes = to_complex(examples.shapes[examples.trusted])
    a, b = layout.pose(shapes)
    return (shapes - b[:, None]) / a[:, None]


def _heat_prior(examples: Examples, layout: Layout, keys: np.ndarray) -> np.ndarray:
    """The log of a Student's t around each landmark's usual place. It saves the network from learning that."""
    z, window = _standardised(examples, layout)[:, keys], layout.window(1, 0)
    squares = abs(window.to_image(window.cells) - z.mean(0)[:, None]) ** 2
    return (-2 * np.log1p(squares / (2 * (z.var(0)[:, None] + SETTINGS.prior_spread**2)))).astype(np.float32)
