"""Learning one regression stage after another: ridge regression, then a small network for what that leaves."""

import math
from typing import NamedTuple

import numpy as np

from ..jit import kernel
from ..linear import Linear
from ..profiles.oriented import OrientedProfile
from ..stages.regression import LINEAR_CLUES, RegressionStage
from .ridge import solve


class Batch(NamedTuple):
    """What a stage sees and should do, in its own pixels. All float32."""

    profiles: np.ndarray  # (n, rows, length + 1), each ending in 1
    shapes: np.ndarray  # (rows, 2, n) less the mean
    moves: np.ndarray  # (rows, 2, n)
    weights: np.ndarray  # (rows, n): 0 for a point that was not labelled, or is held out

    def rows(self, chosen: slice | np.ndarray) -> "Batch":
        return Batch(self.profiles[:, chosen], self.shapes[chosen], self.moves[chosen], self.weights[chosen])


class Ridge(NamedTuple):
    """Each point's own move from its profile, then all moves from those and the shape."""

    local: np.ndarray  # (n, length + 1, 2)
    joint: np.ndarray  # (4n + 1, 2n)

    @classmethod
    def learn(cls, batch: Batch, local: np.ndarray, rows: np.ndarray, strength: float) -> "Ridge":
        inputs = _joint_inputs(batch, batch.profiles @ local)[rows]
        gram, count = inputs.T @ inputs, batch.shapes[0].size
        return cls(
            local, solve(gram, inputs.T @ batch.moves[rows].reshape(len(inputs), -1), strength, slice(count, -1))
        )

    def predict(self, batch: Batch) -> np.ndarray:
        return (_joint_inputs(batch, batch.profiles @ self.local) @ self.joint).reshape(batch.moves.shape)

    def stage(self, profile: OrientedProfile) -> RegressionStage:
        nothing = Linear.pack(np.zeros((1, len(self.joint), 0)), np.int8)
        return RegressionStage(
            profile, Linear.pack(self.local, np.int8), 2, nothing, Linear.pack(self.joint[None], np.int16)
        )


def _joint_inputs(batch: Batch, clues: np.ndarray) -> np.ndarray:
    """(rows, inputs + 1): the shape, each of the (n, rows, k) clues for all points, and 1."""
    count, rows, width = clues.shape
    inputs = np.ones((rows, (2 + width) * count + 1), np.float32)
    inputs[:, : 2 * count] = batch.shapes.reshape(rows, -1)
    inputs[:, 2 * count : -1].reshape(rows, width, count)[:] = clues.transpose(1, 2, 0)
    return inputs


class Network:
    """Adds to a `Ridge` by gradient descent on the distance to the truth.

    One network passes through all the stages: in its own pixels each has much the same job as the last.
    """

    def __init__(self, count: int, length: int, clues: int, units: int, rng: np.random.Generator, o) -> None:
        inputs = (2 + clues) * count
        self.o, self.rng = o, rng
        self.local = rng.standard_normal((count, length + 1, clues), np.float32) / np.float32(math.sqrt(length))
        self.local[..., :2] = 0
        self.hidden = rng.standard_normal((inputs + 1, units), np.float32) / np.float32(math.sqrt(inputs))
        self.output = np.zeros((units, 2 * count), np.float32)
        self.clue_floor = np.where(np.arange(clues) < LINEAR_CLUES, -np.inf, 0).astype(np.float32)
        self.unit_floor = np.where(np.arange(units) < units // 2, 0, -np.inf).astype(np.float32)

    def begin(self, ridge: Ridge, whitening: np.ndarray, batch: Batch) -> None:
        """Start a stage. The weights are learned in terms of whitened profiles and inputs of unit size."""
        self.ridge, self.whitening, self.steps = ridge, whitening, 0
        count = len(self.local)
        self.gains = np.ones((len(self.hidden), 1), np.float32)
        self.gains[: 2 * count] = 1 / (batch.shapes.std() + 1e-3)
        self.gains[2 * count : 4 * count] = 1 / ((batch.profiles @ ridge.local).std() + 1e-3)
        self.reach = abs(batch.moves - ridge.predict(batch)).mean() + np.float32(1e-3)
        self.output *= self.o.warm
        self.local[..., :2] *= self.o.warm
        self.moments = [np.zeros((2, weights.size), np.float32) for weights in (self.local, self.hidden, self.output)]

    def step(self, batch: Batch, rate: float) -> np.ndarray:
        """Learn from a batch. Returns the moves predicted beforehand."""
        rows, _, count = batch.moves.shape
        clues = np.maximum(batch.profiles @ self._local_weights(), self.clue_floor)
        inputs = _joint_inputs(batch, clues)
        direct = self.ridge.joint[:-1]
        moves = inputs[:, : 4 * count] @ direct + self.ridge.joint[-1]
        inputs *= self.gains.T
        units = np.maximum(inputs @ self.hidden, self.unit_floor)
        moves = (moves + units @ self.output * self.reach).reshape(batch.moves.shape)

        errors = (moves - batch.moves) / self.reach
        errors *= (batch.weights / np.sqrt(errors[:, 0] ** 2 + errors[:, 1] ** 2 + np.float32(self.o.eps)))[:, None]
        errors = errors.reshape(rows, -1)
        to_units = errors @ self.output.T * (units > self.unit_floor)
        to_clues = to_units @ self.hidden[2 * count : -1].T
        to_clues[:, : 2 * count] *= self.gains[2 * count]
        to_clues[:, : 2 * count] += errors @ direct[2 * count :].T / self.reach
        to_clues = (clues > self.clue_floor) * np.ascontiguousarray(
            to_clues.reshape(rows, -1, count).transpose(2, 0, 1)
        )
        to_local = self.whitening.swapaxes(1, 2) @ (batch.profiles.swapaxes(1, 2) @ to_clues)
        gradients = to_local, inputs.T @ to_units, units.T @ errors

        self.steps += 1
        rate *= min(self.steps / 15, 1) * math.sqrt(1 - 0.99**self.steps)
        for weights, gradient, moments, pace in zip(
            (self.local, self.hidden, self.output), gradients, self.moments, self.o.pace, strict=True
        ):
            _adam(
                weights.ravel(),
                gradient.ravel(),
                moments[0],
                moments[1],
                np.float32(rate * pace),
                np.float32(1 - rate * self.o.decay),
            )
        return moves

    def stage(self, profile: OrientedProfile) -> RegressionStage:
        output = np.concatenate([self.output * self.reach, self.ridge.joint])
        local, hidden = (
            Linear.pack(self._local_weights(), np.int8),
            Linear.pack((self.hidden * self.gains)[None], np.int8),
        )
        return RegressionStage(profile, local, self.local.shape[2], hidden, Linear.pack(output[None], np.int16))

    def _local_weights(self) -> np.ndarray:
        weights = self.whitening @ self.local
        weights[..., :2] = self.ridge.local + weights[..., :2] * (self.reach * self.o.own)
        return weights


def whitening(gram: np.ndarray, softness: float) -> np.ndarray:
    """For each point, the map that centres its profiles and evens out their variance, given X.T @ X."""
    moments = gram / np.maximum(gram[:, -1:, -1:], 1)
    mean = moments[:, -1:, :-1]
    variances, axes = np.linalg.eigh(moments[:, :-1, :-1] - mean.swapaxes(1, 2) * mean)
    scaling = axes / np.sqrt(variances + softness * variances.mean() + 1e-6)[:, None] @ axes.swapaxes(1, 2)
    whole = np.zeros_like(gram)
    whole[:, :-1, :-1], whole[:, -1:, :-1], whole[:, -1, -1] = scaling, -mean @ scaling, 1
    return whole


@kernel
def _adam(
    weights: np.ndarray, gradient: np.ndarray, drift: np.ndarray, spread: np.ndarray, rate: float, keep: float
) -> None:
    """Kingma and Ba's update, with weight decay."""
    for i in range(len(weights)):
        drift[i] += np.float32(0.1) * (gradient[i] - drift[i])
        spread[i] += np.float32(0.01) * (gradient[i] * gradient[i] - spread[i])
        weights[i] = keep * weights[i] - rate * drift[i] / (np.sqrt(spread[i]) + np.float32(1e-6))
