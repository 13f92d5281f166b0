"""From a data set to a model."""

import dataclasses
from collections.abc import Iterable
from contextlib import suppress
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from .. import __version__
from .._core.checks import expect_within
from .._core.errors import ActiveShapeError, warn
from .._core.files import PathName
from .._core.threads import Progress, one_blas_thread
from ..geometry.shape_model import ShapeModel
from ..images import FramePath
from ..images.names import is_video
from ..images.video import Video
from ..learners.common.correction import learn_correction
from ..learners.common.holdout import checked
from ..learners.common.inflation import learn_inflation
from ..learners.common.out_of_fold import search_out_of_fold
from ..learners.common.prior import learn_prior
from ..learners.recipe import Groundwork, Recipe
from ..model.dataset import Dataset, PlacedBy
from ..model.model import Model
from ..model.record import MISMATCH, TrainingRecord, fingerprint
from ..model.scheme import propose_mirror
from . import methods
from .auditing.doubts import sentences
from .cleaning import learn_audited, usable
from .preparing import labelled_shapes
from .teaching import with_student
from .tolerance import held_within, limit_of

MOST_LABEL_ERRORS = 1000  # sentences in the record's `slips`
LEARN_PREDICTIONS = "To learn from predictions too, pass --learn-predictions (learn_predictions=True)"


@one_blas_thread  # which also gives the same sums with any number of cores
def train(
    dataset: Dataset,
    method: str | Recipe = "auto",
    mirror: bool | None = None,
    seed: int = 0,
    rotation: float | None = None,
    progress: Progress | None = None,
    both_sides: bool | None = None,
    learn_predictions: bool = False,
    keep_all_labels: bool = False,
    videos: Iterable[PathName] = (),
    tolerance: str | None = None,
    **options: Any,
) -> Model:
    """Learn to find the data set's object, to fit its points, and to tell when that has failed.

    Args:
        dataset: one shape or more. Shapes may lack points.
        method: a name in `methods.METHODS`, or a recipe.
        mirror: also learn from mirrored copies. By default, if the scheme has mirror partners.
        seed: the same seed gives the same model.
        rotation: how many degrees either way the detector searches. By default 30, or more if the shapes need it.
        progress: called with what is being done and the fraction of it that is done.
        both_sides: locate mirror images of the object too, and report each one's side. By default, if the labels do.
        learn_predictions: also learn from predictions that nobody has checked.
        keep_all_labels: learn from every label in full, even if it looks impossible. Doubtful ones are still named.
        videos: unmarked videos. If the slow method `pretrained` is kept, it teaches a fast model on their frames. So
            it does on any videos that the labels are on.
        tolerance: the mean point error up to which a fit is ok, such as "20px", "10%" or, with scales, "2mm".
        options: settings of the method, by name.
    """
    recipe = _recipe(method, options)
    expect_within("seed", seed, 0, np.inf, int)
    if rotation is not None:
        expect_within("rotation", rotation, 0, 180)
    report = progress or (lambda what, fraction: None)
    if not isinstance(dataset, Dataset):
        raise ActiveShapeError(f"expected a Dataset (see read_dataset), found a {type(dataset).__name__}")
    if learn_predictions:
        dataset = dataclasses.replace(dataset, confidence=None)
    _check_shapes(dataset)
    limit = None if tolerance is None else limit_of(tolerance, dataset.subset(usable(dataset)))
    videos = _videos(dataset, videos)
    if mirror and dataset.scheme.mirror is None:
        dataset = _with_mirror_partners(dataset)
    may_mirror = mirror is None and dataset.scheme.mirror is None
    mirror = dataset.scheme.mirror is not None if mirror is None else mirror

    if both_sides and mirror:
        raise ActiveShapeError("expected an object with two sides for both_sides, found a symmetric one to mirror")
    rng = np.random.default_rng(seed)
    examples, placement, stages, found, errors, doubts, matched = learn_audited(
        dataset, recipe, mirror, both_sides, rng, report, keep_all_labels
    )
    if treated := [doubt for doubt in doubts if doubt.treatment]:
        warn(
            f"some labels cannot be right ({len(treated):,} in all). {sentences(dataset, treated)[0]}. "
            "To learn from them as they are, pass --keep-all-labels (keep_all_labels=True)"
        )

    fair = examples.like_new
    correction = learn_correction(examples.shape_model.mean, found[fair], examples.shapes[fair])
    inflation = learn_inflation(examples, np.flatnonzero(fair), found[fair]) if recipe.inflates else 1.0
    detectors = recipe.learn_detectors(examples, rotation, rng)
    report("Checking", 0.3)
    searches = search_out_of_fold(examples, detectors, stages, recipe.search_count(len(examples)))
    report("Checking", 0.6)
    confidence_models, mirror_below = recipe.learn_confidence(examples, stages, searches, errors[fair], rng)
    # Faces come in any number and place, whatever the portraits that they are learned from.
    prior = None if dataset.scheme.detector == "face" else learn_prior(examples, any_angle=rotation is not None)

    settings = _settings(recipe)
    record = TrainingRecord(
        method=type(recipe).__name__.lower(),
        options=settings,
        shapes=len(examples.dataset),
        seed=seed,
        rotation=rotation,
        mirrored=mirror,
        version=__version__,
        held_out_error=None,
        held_out_relative=None,
        slips=sentences(dataset, doubts)[:MOST_LABEL_ERRORS],
        fingerprints=tuple(map(fingerprint, dataset.shapes)),
    )
    both_sides = bool(both_sides or (examples.flipped.any() and not mirror))
    models = [
        Model(
            scheme=dataset.scheme,
            shape_model=examples.shape_model,
            placement=placement,
            stages=tuple(own_stages),
            confidence_model=confidence_model,
            correction=correction,
            detector=detector,
            training=record,
            restarts=settings.get("restarts", 0),
            both_sides=both_sides,
            mirror_below=mirror_below or float(both_sides),
            prior=prior,
            inflation=inflation,
        )
        for own_stages, confidence_model, detector in zip(stages, confidence_models, detectors, strict=True)
    ]
    model, costs = checked(models, examples)
    if not matched:
        model = dataclasses.replace(model, training=dataclasses.replace(model.training, advice=MISMATCH))
    report("Checking", 1)
    if limit and not costs:
        raise ActiveShapeError("expected images to hold out and learn the tolerance from, found too few: mark more")
    model = recipe.finish(Groundwork(model, costs, examples, errors[fair], stages, may_mirror), rng, report)

    def learn(taught: Dataset) -> Model:
        return train(taught, "cascade", mirror, seed, rotation, report, both_sides, keep_all_labels=True, network=True)

    if videos and model.training.method == "pretrained":
        with suppress(KeyboardInterrupt):
            model = with_student(model, examples.dataset, videos, learn, report)
    return held_within(model, str(tolerance), *limit) if limit else model


def _videos(dataset: Dataset, named: Iterable[PathName]) -> list[Path]:
    """Those that are named, and those that labels are on. A file that is no video is refused before any training."""
    named = [Path(named)] if isinstance(named, str | Path) else list(map(Path, named))
    for video in named:
        Video(video)
    files = (source.file for source in dataset.sources if isinstance(source, FramePath))
    return list(dict.fromkeys([*named, *filter(is_video, files)]))


def _recipe(method: str | Recipe, options: dict[str, Any]) -> Recipe:
    if isinstance(method, str):
        return methods.recipe(method, **options)
    if options:
        raise ActiveShapeError(f"expected {', '.join(options)} to be set on the recipe, found them beside it")
    return method


def _settings(recipe: Any) -> dict[str, Any]:
    fields = dataclasses.fields(recipe) if dataclasses.is_dataclass(recipe) else ()
    return {field.name: _storable(getattr(recipe, field.name)) for field in fields if field.repr}


def _storable(option: Any) -> Any:
    """Numbers and lists of them stay as they are, so that the record can be trained from again."""
    if isinstance(option, tuple | list):
        return tuple(map(_storable, option))
    return option if isinstance(option, Real | None) else str(option)


def _check_shapes(dataset: Dataset) -> None:
    checked, predicted = (dataset.placed_by == who for who in (PlacedBy.PERSON, PlacedBy.MODEL))
    if (unchecked := predicted.any(0) & ~checked.any(0)).any():
        which = f" of the point {dataset.scheme.names[unchecked.argmax()]!r}" * bool(checked.any())
        raise ActiveShapeError(
            f"expected labels that a person checked, found only unchecked predictions{which}. {LEARN_PREDICTIONS}"
        )
    kept, only_predicted = usable(dataset), predicted.any(1) & ~checked.any(1)
    if not kept.any():
        raise ActiveShapeError("expected a shape with its points marked, in different places, found none")
    for left_out, what, hint in [
        (only_predicted, "only unchecked predictions", f". {LEARN_PREDICTIONS}"),
        (~kept & ~only_predicted, "fewer than two different points", ""),
    ]:
        if left_out.any():
            first = dataset.name(int(left_out.argmax()))
            warn(f"{left_out.sum():,} shapes have {what} and are left out; the first is {first}{hint}")


def _with_mirror_partners(dataset: Dataset) -> Dataset:
    alone = len(dataset.scheme) == 1
    partners = (
        (0,)
        if alone
        else propose_mirror(ShapeModel.learn(labelled_shapes(dataset.subset(usable(dataset)), np.zeros((0, 2)))).mean)
    )
    if partners is None:
        raise ActiveShapeError("expected a symmetric object or a scheme with mirror partners to mirror, found neither")
    return dataset.with_scheme(dataclasses.replace(dataset.scheme, mirror=partners))
