"""From a trained cascade to a model on pretrained features: heads, blend weights and a confidence model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._core.threads import Progress, thread_map
from ..geometry import to_complex
from ..learners.common.correction import learn_correction
from ..learners.common.examples import Examples
from ..learners.common.holdout import checked
from ..learners.common.inflation import learn_inflation
from ..learners.common.out_of_fold import WRONG, ImageFits, evenly, search_out_of_fold
from ..learners.confidence.training import optional_points
from ..learners.recipe import Contender, Groundwork
from ..learners.voting.blending import Trial, best_weights, blend_cascades, learn_conformity, refine_near
from ..learners.voting.layout import LEAST_ROTATION, key_points, turning
from ..learners.voting.stage import WeightedStages, tempered
from ..learners.voting.votes import Votes
from ..model.scene import View
from .backbone import Backbone
from .calibration import learn_confidence
from .detector import BLEND_REACH, FINEST_ZOOM, SMALLEST, TokenDetector
from .head import Head
from .learning import Targets, learn_head, learn_projection
from .profile import TokenProfile
from .sampling import FeatureCache, Sampler, TrainingSample
from .settings import SETTINGS
from .stage import SETTLED, TokenStage
from .windows import Framing


class _Recording:
    """A stage that keeps the votes at the end of each fit, so that the confidence model need not compute them again."""

    def __init__(self, stage: TokenStage, seen: dict[bytes, Votes]) -> None:
        self._stage, self._seen = stage, seen
        self.resolution, self.point_count = stage.resolution, stage.point_count

    def run(
        self, view: View, points: np.ndarray, pins: np.ndarray | None, steps: list[np.ndarray] | None
    ) -> np.ndarray:
        assert view.scene is not None
        profile, found = self._stage.profile, self._stage.run(view, points, pins, steps)
        self._seen[points.tobytes()] = profile.votes(*profile.look(view.scene, to_complex(found), SETTLED))
        return found


def build_on(
    groundwork: Groundwork, backbone: Backbone, cache: FeatureCache, rng: np.random.Generator, progress: Progress
) -> Contender:
    cascade, examples = groundwork.model, groundwork.examples
    mean, sampler = examples.shape_model.mean, Sampler(examples, backbone, cache, rng, progress)
    turns, degrees = turning(examples, cascade.training.rotation)

    framing, keys = Framing(mean, turns, SETTINGS.tokens, SETTINGS.margin), key_points(examples, SETTINGS.keys)
    close = sampler.around_objects(framing)
    heads = _learn_heads(examples, close, keys, False, rng, progress)
    profiles = [TokenProfile(backbone, framing, head, keys) for head in heads]
    trials = [
        Trial(i, empty, profiles[examples.subset_testing(i)].votes(window, tokens))
        for i, window, empty, tokens in evenly(
            [each for each in close if examples.like_new[each.example]], SETTINGS.trials
        )
    ]
    conformity = learn_conformity(examples, keys, trials)
    voting = [
        TokenStage(*each, conformity, SETTINGS.slack) for each in zip(profiles, examples.shape_models, strict=True)
    ]

    zoom, keys = _zoom(examples), key_points(examples, SETTINGS.detector_keys)
    heads = _learn_heads(examples, sampler.on_images(zoom, degrees), keys, True, rng, progress)
    tokens, rotation = SETTINGS.detector_side**2, max(degrees, LEAST_ROTATION)
    # A start need only be plausible, so it follows the shape model fully unless held-out images show otherwise.
    conformity = conformity if examples.held_out.any() else np.ones(len(mean))
    detectors = [
        TokenDetector(backbone, head, keys, stage.shape_model, conformity, np.zeros(len(mean)), tokens, zoom, rotation)
        for head, stage in zip(heads, voting, strict=True)
    ]

    progress("Checking the heads", 0)
    seen: dict[bytes, Votes] = {}
    searches = search_out_of_fold(
        examples, detectors, [[_Recording(stage, seen)] for stage in voting], SETTINGS.searches
    )
    progress("Checking the heads", 0.7)
    refining = blend_cascades(examples, groundwork.stages, [(i, end) for i, _, end in _near_fits(examples, searches)])
    searches = [_refined(examples, refining, search) for search in searches]
    blend_weights = _weights_of_starts(examples, searches)
    detectors = [replace(each, blend_weights=blend_weights) for each in detectors]
    searches = [
        each._replace(shapes=detectors[-1].blend(np.reshape(each.starts, each.shapes.shape), each.shapes))
        for each in searches
    ]
    fits = np.array(
        [refine_near(examples, refining, i, voting[examples.subset_testing(i)].place(votes)) for i, _, votes in trials]
    )
    confidence_models, mirror_below = learn_confidence(examples, profiles, trials, fits, searches, seen, rng)
    if prior := cascade.prior:
        doubts = {name: SETTINGS.prior_share * getattr(prior, name) for name in ("anywhere", "elsewhere", "another")}
        prior = replace(prior, **doubts)
    on_objects = [number for number, trial in enumerate(trials) if not trial.empty]
    rows = np.array([trials[k].example for k in on_objects])
    model = replace(
        cascade,
        correction=learn_correction(mean, fits[on_objects], examples.shapes[rows]),
        inflation=learn_inflation(examples, rows, fits[on_objects]),
        restarts=0,
        refit_below=0,
        mirror_below=mirror_below or float(cascade.both_sides),
        prior=prior,
        loose=bool(conformity.mean() < SETTINGS.loose),
    )
    models = [
        replace(model, stages=(first, last), confidence_model=confidence_model, detector=detector)
        for first, last, confidence_model, detector in zip(voting, refining, confidence_models, detectors, strict=True)
    ]
    trial = checked(models, examples)
    progress("Checking the heads", 1)
    return Contender(trial, lambda: trial.model)


def _near_fits(examples: Examples, searches: Sequence[ImageFits]) -> list[tuple[int, np.ndarray, np.ndarray]]:
    """Each example that a fit ended near, with the start and the end of the first such fit."""
    near = []
    for search in searches:
        for i, errors in zip(search.objects, examples.errors(search.shapes, search.objects), strict=True):
            if len(hits := np.flatnonzero(errors < 2 * WRONG)) and not search.mirrored:
                near.append((i, search.starts[hits[0]], search.shapes[hits[0]]))
    return near


def _refined(examples: Examples, refining: Sequence[WeightedStages], search: ImageFits) -> ImageFits:
    if search.mirrored:
        return search
    nearest = search.objects[examples.errors(search.shapes, search.objects).argmin(0)]
    shapes = [refine_near(examples, refining, *each) for each in zip(nearest, search.shapes, strict=True)]
    return search._replace(shapes=np.reshape(shapes, search.shapes.shape))


def _weights_of_starts(examples: Examples, searches: Sequence[ImageFits]) -> np.ndarray:
    """`TokenDetector.blend_weights`."""
    if not (examples.held_out.any() and (near := _near_fits(examples, searches))):
        return np.zeros(examples.shapes.shape[1])
    rows, starts, ends = map(np.array, zip(*near, strict=True))
    moves = tempered(to_complex(ends), to_complex(starts), BLEND_REACH)
    return best_weights(examples, rows, to_complex(ends), moves)[1]


def _zoom(examples: Examples) -> int:
    """How many windows along an image make nine objects in ten large enough to see."""
    radii = to_complex(examples.shapes).std(1) / np.sqrt(examples.image_sizes.prod(1)) * SETTINGS.detector_side
    return int(np.clip(2 ** np.ceil(np.log2(SMALLEST / np.quantile(radii, 0.1))), 1, FINEST_ZOOM // 2))


def _learn_heads(
    examples: Examples,
    samples: Sequence[TrainingSample],
    keys: np.ndarray,
    finding: bool,
    rng: np.random.Generator,
    progress: Progress,
) -> list[Head]:
    """One for each of the examples' subsets. A head for `finding` sees every object in a window, wherever it lies."""
    what = "Learning to find objects" if finding else "Learning to place points"
    progress(what, 0)
    projection = learn_projection([sample.tokens for sample in samples], not finding, rng)
    labels, shapes = to_complex(examples.labels), to_complex(examples.shapes)
    unknown = ~examples.known & ~(examples.absent & optional_points(examples))

    def targets_of(sample: TrainingSample) -> Targets:
        window, rows = sample.window, examples.companions[sample.example] if finding else [sample.example]
        seen = window.from_image(labels[rows][:, keys]) * (np.nan if sample.empty else 1)
        targets = Targets.of_landmarks(window.places, seen, unknown[rows][:, keys].any(0) & (not sample.empty))
        return targets.with_centres(window.places, window.from_image(shapes[rows])) if finding else targets

    inputs = np.concatenate(thread_map(lambda sample: projection.apply(sample.tokens), samples))
    targets = Targets(*map(np.concatenate, zip(*map(targets_of, samples), strict=True)))
    owners = np.concatenate([np.full(len(sample.window.places), sample.example) for sample in samples])

    def learn(number: int, rng: np.random.Generator) -> Head:
        progress(what, (number + 1) / (len(examples.subsets) + 1))
        steps = SETTINGS.steps if number == len(examples.subsets) - 1 else SETTINGS.fold_steps
        return learn_head(projection, inputs, targets, np.flatnonzero(examples.subsets[number][owners]), steps, rng)

    heads = thread_map(lambda job: learn(*job), enumerate(rng.spawn(len(examples.subsets))))
    return [*heads[:-1], Head.mean_of(heads)]
