"""Pairing what was found with the truth: point with point, and object with object."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from ..._core.errors import ActiveShapeError, warn
from ...geometry import radius, to_complex
from ...geometry.assignment import cheapest_pairs
from ...model.dataset import Dataset, PlacedBy
from ...model.scheme import BUILT_IN, Scheme
from .metrics import known_mean


def shared_points(model: Scheme, annotations: Scheme, whose: str = "the model's") -> np.ndarray:
    """For each annotated point, the index of the model's point, or -1: by name, or by order if either has no names."""
    if model.is_numbered or annotations.is_numbered:
        if len(model) != len(annotations):
            raise ActiveShapeError(
                f"expected {whose} {len(model)} points, found {len(annotations)}, and no names to pair them by: "
                f"give the annotations a scheme (--scheme), such as one of {', '.join(BUILT_IN)}"
            )
        return np.arange(len(model))
    if not set(model.names) & set(annotations.names):
        raise ActiveShapeError(
            f"expected points named like {whose} ({', '.join(model.names[:3])}, ...), "
            f"found {', '.join(annotations.names[:3])}, ...: give the annotations a scheme with {whose} names"
        )
    return np.array([model.names.index(name) if name in model.names else -1 for name in annotations.names])


def in_model_scheme(dataset: Dataset, model: Scheme) -> Dataset:
    """Annotations that have exactly the model's points, under its scheme but with any measurements of their own."""
    if (unknown := shared_points(model, dataset.scheme) < 0).any():
        raise ActiveShapeError(f"expected only the model's points, found {dataset.scheme.names[unknown.argmax()]!r}")
    own = dataset.scheme
    return dataset.with_scheme(model.measured_as(own) if own.measurements or own.semilandmarks else model)


def merged_scheme(annotations: Scheme, model: Scheme, columns: np.ndarray) -> Scheme:
    """The annotations' scheme, with what it lacks taken from the model's, as far as their points allow."""
    if np.array_equal(columns, np.arange(len(model))):
        annotations = replace(
            annotations,
            names=model.names if annotations.is_numbered else annotations.names,
            contours=annotations.contours or model.contours,
            reference=annotations.reference or model.reference,
        )
    if model.measurements and not annotations.measurements:
        with suppress(ActiveShapeError):  # they may need a point that the annotations lack
            annotations = replace(annotations, measurements=annotations.measured_as(model).measurements)
    return annotations


def checked_truth(dataset: Dataset) -> Dataset:
    """Annotations without their unchecked predictions, unless those are all that they have. Either is said."""
    placed, predicted = ~np.isnan(dataset.shapes[..., 0]), dataset.placed_by == PlacedBy.MODEL
    if not predicted.any():
        return dataset
    if np.array_equal(predicted, placed):
        warn("the annotations are all unchecked predictions: the figures show agreement with a model, not accuracy")
        return dataset
    warn(f"{predicted.sum():,} of the {placed.sum():,} annotated points are unchecked predictions, and do not count")
    return replace(dataset, shapes=np.where(predicted[..., None], np.nan, dataset.shapes), confidence=None)


def paired_objects(found: np.ndarray, truth: np.ndarray) -> dict[int, int]:
    """For true shapes of one image, the index of a found one: one to one, for the least total error.

    A found shape whose centre is further off than its radius is elsewhere. One that lies head to tail is not.
    """
    if not len(found):
        return {}
    offsets = to_complex(found) - to_complex(truth)[:, None]
    errors = known_mean(abs(offsets))
    reach = np.where((~np.isnan(found[..., 0])).sum(1) > 1, radius(found), np.inf)
    near = abs(known_mean(offsets)) <= reach
    pairs = cheapest_pairs(np.where(near, errors, 1 + errors[near].sum()))
    return {row: column for row, column in pairs.items() if near[row, column]}
