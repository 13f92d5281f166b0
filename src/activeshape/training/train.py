"""From a data set to a model."""

import dataclasses
from numbers import Real
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from .. import __version__
from .._core.checks import expect_within
from .._core.errors import ActiveShapeError, warn
from .._core.threads import Progress
from ..dataset import Dataset
from ..geometry import radius
from ..model import Model
from ..record import TrainingRecord, fingerprint
from ..scheme import propose_mirror
from ..shape_model import ShapeModel
from . import methods
from .audit import fit_examples, likely_slips
from .correction import learn_correction
from .preparing import anchors_for, labelled_shapes, prepare
from .recipe import Recipe


@threadpool_limits.wrap(limits=1, user_api="blas")  # our own threads do better, and give the same sums on any machine
def train(
    dataset: Dataset,
    method: str | Recipe = "cascade",
    mirror: bool | None = None,
    seed: int = 0,
    rotation: float | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Model:
    """Learn to find the data set's object, to fit its points, and to tell when that has failed.

    Args:
        dataset: one shape or more. Shapes may lack points.
        method: a name in `methods.METHODS`, or a recipe.
        mirror: also learn from mirrored copies. By default, if the scheme has mirror partners.
        seed: the same seed gives the same model.
        rotation: how many degrees either way the finder searches. By default 30, or more if the shapes are turned more.
        progress: called with what is being done and the fraction of it that is done.
        options: settings of the method, by name.
    """
    recipe = _recipe(method, options)
    expect_within("seed", seed, 0, np.inf, int)
    if rotation is not None:
        expect_within("rotation", rotation, 0, 180)
    report = progress or (lambda what, fraction: None)
    dataset = _usable(dataset)
    if mirror and dataset.scheme.mirror is None:
        dataset = _with_mirror_partners(dataset)
    mirror = dataset.scheme.mirror is not None if mirror is None else mirror

    anchors = anchors_for(dataset)
    labelled = labelled_shapes(dataset, anchors)
    shapes = np.array(list(map(ShapeModel.learn(labelled).complete, labelled)))
    examples, placement = prepare(dataset, shapes, anchors, recipe.resolution(shapes), mirror, report)
    rng = np.random.default_rng(seed)
    stages = recipe.learn_stages(examples, rng, report)

    report("Checking", 0)
    found, held_out, fair = fit_examples(examples, stages, rng), examples.held_out, examples.like_new
    errors = np.where(examples.known, np.linalg.norm(found - examples.shapes, axis=2), np.nan)
    correction = learn_correction(examples.shape_model.mean, found[fair], examples.shapes[fair])
    relative = errors / radius(examples.shapes)[:, None]
    judge = recipe.learn_judge(examples, stages, relative[fair], rng)
    report("Checking", 0.7)
    finder = recipe.learn_finder(examples, rotation, rng)
    report("Checking", 1)

    real = np.s_[held_out, : len(dataset.scheme)]
    settings = _settings(recipe)
    record = TrainingRecord(
        method=type(recipe).__name__.lower(),
        options=settings,
        shapes=len(dataset),
        seed=seed,
        rotation=rotation,
        mirrored=mirror,
        version=__version__,
        held_out_error=float(np.nanmean(errors[real])) if held_out.any() else None,
        held_out_relative=float(np.nanmean(relative[real])) if held_out.any() else None,
        slips=likely_slips(dataset, examples, relative),
        fingerprints=tuple(map(fingerprint, dataset.shapes)),
    )
    parts = examples.shape_model, placement, tuple(stages[-1]), judge, correction, finder
    return Model(dataset.scheme, *parts, record, restarts=settings.get("restarts", 0))


def _recipe(method: str | Recipe, options: dict[str, Any]) -> Recipe:
    if isinstance(method, str):
        return methods.recipe(method, **options)
    if options:
        raise ActiveShapeError(f"expected {', '.join(options)} to be set on the recipe, found them beside it")
    return method


def _settings(recipe: Any) -> dict[str, Any]:
    fields = dataclasses.fields(recipe) if dataclasses.is_dataclass(recipe) else ()
    return {field.name: _storable(getattr(recipe, field.name)) for field in fields}


def _storable(option: Any) -> Any:
    """Numbers and lists of them stay as they are, so that the record can be trained from again."""
    if isinstance(option, tuple | list):
        return tuple(map(_storable, option))
    return option if isinstance(option, Real | None) else str(option)


def _usable(dataset: Dataset) -> Dataset:
    """Without the shapes that have too few points to have a size."""
    if not isinstance(dataset, Dataset):
        raise ActiveShapeError(f"expected a Dataset (see read_dataset), found a {type(dataset).__name__}")
    extent = np.fmax.reduce(dataset.shapes, axis=1) - np.fmin.reduce(dataset.shapes, axis=1)
    usable = (extent > 0).any(1) if len(dataset.scheme) > 1 else (extent == 0).all(1)
    if not usable.any():
        raise ActiveShapeError("expected a shape with its points marked, in different places, found none")
    if not usable.all():
        first = dataset.name(int(usable.argmin()))
        warn(f"{(~usable).sum()} shapes have fewer than two different points and are left out; the first is {first}")
    return dataset if usable.all() else dataset.subset(usable)


def _with_mirror_partners(dataset: Dataset) -> Dataset:
    alone = len(dataset.scheme) == 1
    partners = (0,) if alone else propose_mirror(ShapeModel.learn(labelled_shapes(dataset, np.zeros((0, 2)))).mean)
    if partners is None:
        raise ActiveShapeError("expected a symmetric object or a scheme with mirror partners to mirror, found neither")
    return dataset.with_scheme(dataclasses.replace(dataset.scheme, mirror=partners))
