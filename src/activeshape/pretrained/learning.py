"""Learning a head by Adam, from tokens that are drawn by importance sampling: those near landmarks more often."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..learners.common.optimiser import Adam
from ..learners.confidence.logistic import sigmoid
from .head import HEAT_BIAS, POSITIONS, Head, Projection
from .settings import SETTINGS

INPUT_SPREAD = 0.75
MASKS = 1000  # of dropout: drawing new ones would take as long as the step
IN_VIEW = 1.2  # in tokens: a landmark has a token this near, or is outside the window


class Targets(NamedTuple):
    """What a head should say, a row a token, and how much each answer counts."""

    heats: np.ndarray  # (tokens, heats) float32
    heat_weights: np.ndarray
    vectors: np.ndarray  # (tokens, vectors) complex64
    vector_weights: np.ndarray

    @classmethod
    def of_landmarks(cls, places: np.ndarray, shapes: np.ndarray, unknown: np.ndarray) -> Targets:
        """For tokens at complex `places`, from (objects, n) shapes with NaN for the points that are not to be seen.

        The heat of each point in view sums to 1. Points that are `unknown` may be anywhere.
        """
        offsets = np.nan_to_num(shapes, nan=1e4)[:, None] - places[:, None]
        squares = abs(offsets) ** 2
        vectors = np.take_along_axis(offsets, squares.argmin(0)[None], 0)[0]
        heats = _bumps(squares, SETTINGS.heat_spread).sum(0).clip(0, 1)
        weights = SETTINGS.vector_weight * _bumps(squares, SETTINGS.vector_spread).max(0)
        counted = np.broadcast_to(~unknown, heats.shape).astype(np.float32)
        return cls(heats, counted, vectors.astype(np.complex64), weights)

    def with_centres(self, places: np.ndarray, shapes: np.ndarray) -> Targets:
        """Two more vectors, from (objects, n) complete shapes: to the nearest one's centre in radii, and its size."""
        nearest = abs(shapes[:, None] - places[:, None]).min(2).argmin(0)
        centres, radii = shapes.mean(1)[nearest], shapes.std(1)[nearest]
        vectors = np.c_[self.vectors, (centres - places) / radii, np.log(radii)].astype(np.complex64)
        weights = SETTINGS.centre_weight * self.vector_weights.sum(1, keepdims=True)
        return self._replace(vectors=vectors, vector_weights=np.hstack([self.vector_weights, weights, weights]))


def _bumps(squares: np.ndarray, spread: float) -> np.ndarray:
    """Gaussians from (objects, tokens, n) squared distances, each summing to 1 over the tokens if it is in view."""
    bumps = np.exp(-0.5 * squares / spread**2) * (squares < (4 * spread) ** 2)
    in_view = squares.min(1, keepdims=True) < IN_VIEW**2
    return (bumps * in_view / (bumps.sum(1, keepdims=True) + 1e-9)).astype(np.float32)


def learn_projection(grids: Sequence[np.ndarray], positional: bool, rng: np.random.Generator) -> Projection:
    """By principal component analysis of a sample of the tokens."""
    width, each = grids[0].shape[2], math.ceil(SETTINGS.sample / len(grids))
    sample = np.concatenate([rng.choice(grid.reshape(-1, width), each) for grid in grids], dtype=np.float32)
    centre = sample.mean(0)
    sample -= centre
    count = min(SETTINGS.components, width)
    variances, axes = np.linalg.eigh(sample.T @ sample / len(sample))
    variances, axes = variances[: -count - 1 : -1].clip(1e-6), axes[:, : -count - 1 : -1]
    gains = 1 / np.sqrt(variances + SETTINGS.whitening * variances.mean())
    gains *= INPUT_SPREAD / np.sqrt((variances * gains**2).mean())
    return Projection(centre, np.ascontiguousarray(axes * gains, np.float32), min(SETTINGS.slopes, count), positional)


def learn_head(
    projection: Projection, inputs: np.ndarray, targets: Targets, rows: np.ndarray, steps: int, rng: np.random.Generator
) -> Head:
    """From those `rows` of the inputs and their targets."""
    nearness = np.sqrt(targets.vector_weights.sum(1)[rows], dtype=float)
    rates = nearness / (nearness.mean() + 1e-9) + SETTINGS.background
    draws = rng.choice(len(rows), (steps, SETTINGS.batch), p=rates / rates.sum())
    importance = (rates.mean() / rates).astype(np.float32)
    masks = (rng.random((MASKS + SETTINGS.batch, projection.length)) > SETTINGS.dropout) / (1 - SETTINGS.dropout)
    masks[:, -POSITIONS - 1 :] = 1
    masks = masks.astype(np.float32)

    heats, outputs = targets.heats.shape[1], targets.heats.shape[1] + 2 * targets.vectors.shape[1]
    hidden = rng.normal(0, projection.length**-0.5, (projection.length, SETTINGS.hidden_units)).astype(np.float32)
    output = rng.normal(0, 0.01, (SETTINGS.hidden_units, outputs)).astype(np.float32)
    adam = Adam([hidden, output], SETTINGS.weight_decay, SETTINGS.warm_up)
    for step, (drawn, first) in enumerate(zip(draws, rng.integers(MASKS, size=steps), strict=True)):
        batch = rows[drawn]
        shown = inputs[batch] * masks[first : first + SETTINGS.batch]
        wanted = Targets(*(field[batch] for field in targets))
        rate = SETTINGS.learning_rate * min(1, 1.3 * (1 - step / steps))
        adam.step(gradients(hidden, output, shown, wanted, importance[drawn]), rate)
    return Head(projection, hidden, output, heats)


def gradients(
    hidden: np.ndarray, output: np.ndarray, inputs: np.ndarray, targets: Targets, importance: np.ndarray
) -> list[np.ndarray]:
    """Of the heats' cross-entropy plus the vectors' smoothed distance, with respect to both layers."""
    count = targets.heats.shape[1]
    units = np.maximum(inputs @ hidden, 0)
    outputs = units @ output
    of_heats = (sigmoid(outputs[:, :count] + HEAT_BIAS) - targets.heats) * targets.heat_weights
    errors = (outputs[:, count:] - targets.vectors.view(outputs.dtype)).view(targets.vectors.dtype)
    errors *= targets.vector_weights / np.sqrt(errors.real**2 + errors.imag**2 + SETTINGS.loss_smoothing)
    of_outputs = np.hstack([of_heats, errors.view(outputs.dtype)]) * importance[:, None]
    return [inputs.T @ ((of_outputs @ output.T) * (units > 0)), units.T @ of_outputs]
