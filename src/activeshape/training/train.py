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
from .holdout import advice, learn_prior, outlook, rehearse
from .preparing import labelled_shapes, prepare
from .recipe import Recipe
from .sides import reflected


@threadpool_limits.wrap(limits=1, user_api="blas")  # our own threads do better, and give the same sums on any machine
def train(
    dataset: Dataset,
    method: str | Recipe = "cascade",
    mirror: bool | None = None,
    seed: int = 0,
    rotation: float | None = None,
    progress: Progress | None = None,
    both_sides: bool | None = None,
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
        both_sides: locate mirror images of the object too, and say which side each is. By default, if it has both.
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

    if both_sides and mirror:
        raise ActiveShapeError("expected an object with two sides for both_sides, found a symmetric one to mirror")
    flipped = (
        np.zeros(len(dataset), bool) if mirror or both_sides is False else reflected(dataset.shapes, bool(both_sides))
    )
    examples, placement = prepare(dataset, recipe, mirror, flipped, report)
    rng = np.random.default_rng(seed)
    stages = recipe.learn_stages(examples, rng, report)

    report("Checking", 0)
    found, fair = fit_examples(examples, stages, rng), examples.like_new
    errors = np.linalg.norm(found - examples.labels, axis=2) / radius(examples.shapes)[:, None]
    correction = learn_correction(examples.shape_model.mean, found[fair], examples.shapes[fair])
    finders = recipe.learn_finders(examples, rotation, rng)
    report("Checking", 0.3)
    rehearsals = rehearse(examples, finders, stages)
    report("Checking", 0.6)
    judge, scores, mirror_below = recipe.learn_judge(examples, stages, rehearsals, errors[fair], rng)
    # Faces come in any number and place, whatever the portraits that they are learned from.
    prior = None if dataset.scheme.detector == "face" else learn_prior(examples, any_angle=rotation is not None)
    expected = outlook(examples, rehearsals, scores, prior)
    report("Checking", 1)

    settings = _settings(recipe)
    record = TrainingRecord(
        method=type(recipe).__name__.lower(),
        options=settings,
        shapes=len(dataset),
        seed=seed,
        rotation=rotation,
        mirrored=mirror,
        version=__version__,
        held_out_error=expected.error if expected else None,
        held_out_relative=expected.relative if expected else None,
        held_out_objects=expected.objects if expected else 0,
        held_out_found=expected.found if expected else None,
        held_out_wrong=expected.wrong if expected else None,
        advice=advice(expected, examples) if expected else "",
        slips=likely_slips(dataset, examples, errors),
        fingerprints=tuple(map(fingerprint, dataset.shapes)),
    )
    both_sides = bool(both_sides or flipped.any())
    return Model(
        scheme=dataset.scheme,
        shape_model=examples.shape_model,
        placement=placement,
        stages=tuple(stages[-1]),
        judge=judge,
        correction=correction,
        finder=finders[-1],
        training=record,
        restarts=settings.get("restarts", 0),
        both_sides=both_sides,
        mirror_below=mirror_below or float(both_sides),
        prior=prior,
    )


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
