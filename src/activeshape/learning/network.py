"""A small network that learns what linear regression leaves, given enough images."""

import math

import numpy as np

from ..kernels.jit import kernel
from ..kernels.linear import Linear
from ..profiles.oriented import OrientedProfile
from ..stages.regression import LINEAR_CLUES, RegressionStage
from .regression import Batch, Regression

CLUES = 8
UNITS = 128
ROWS_A_STEP = 128
PASSES = 2  # over each batch: describing it costs more than learning from it
RATE = 5e-3
PACES = (4, 1, 2)  # of the three layers, as multiples of the rate
DECAY = 0.1

_CLUE_FLOOR = np.where(np.arange(CLUES) < LINEAR_CLUES, -np.inf, 0).astype(np.float32)
_UNIT_FLOOR = np.where(np.arange(UNITS) < UNITS // 2, 0, -np.inf).astype(np.float32)


class StageNetwork:
    """The layers of a `RegressionStage`, learned by gradient descent on the distance to the truth.

    One network passes through all the stages. In its own pixels each has much the same job as the last, and starting
    from there is worth several times the training.
    """

    def __init__(self, count: int, length: int, rng: np.random.Generator) -> None:
        inputs = (2 + CLUES) * count
        self.local = rng.standard_normal((count, length + 1, CLUES), np.float32) / math.sqrt(length)
        self.local[..., :2] = 0
        self.hidden = rng.standard_normal((inputs + 1, UNITS), np.float32) / math.sqrt(inputs)
        self.output = np.zeros((UNITS, 2 * count), np.float32)

    def begin(self, regression: Regression, gram: np.ndarray, batch: Batch) -> None:
        """Start a stage. Weights are learned as if the profiles were white, and inputs and errors of unit size."""
        self.regression, self.whitening, self.steps = regression, _whitening(gram), 0
        count = len(self.local)
        self.gains = np.ones((len(self.hidden), 1), np.float32)
        self.gains[: 2 * count] = 1 / (batch.shapes.std() + 0.01)
        self.gains[2 * count : 4 * count] = 1 / ((batch.profiles @ regression.local).std() + 0.01)
        self.usual_error = float(abs(batch.moves - regression.predict(batch)).mean()) + 0.01
        self.output *= 0.5
        self.local[..., :2] *= 0.5
        self.momenta = [np.zeros((2, layer.size), np.float32) for layer in (self.local, self.hidden, self.output)]

    def learn(self, batch: Batch, first: float, last: float) -> np.ndarray:
        """Learn from the batch that spans `first` to `last` of the stage's training. Returns the predicted moves."""
        moves = np.empty_like(batch.moves)
        starts = [*range(0, len(moves), ROWS_A_STEP)] * PASSES
        for start, done in zip(starts, np.linspace(first, last, len(starts), endpoint=False), strict=True):
            rows = slice(start, start + ROWS_A_STEP)
            moves[rows] = self._step(batch.rows(rows), RATE * (1 - done))
        return moves

    def stage(self, profile: OrientedProfile) -> RegressionStage:
        local = Linear.pack(self._local_weights(), np.int8)
        hidden = Linear.pack((self.hidden * self.gains)[None], np.int8)
        output = Linear.pack(np.vstack([self.output * self.usual_error, self.regression.joint])[None], np.int16)
        return RegressionStage(profile, local, CLUES, hidden, output)

    def _local_weights(self) -> np.ndarray:
        weights = self.whitening @ self.local
        weights[..., :2] = self.regression.local + weights[..., :2] * self.usual_error
        return weights

    def _step(self, batch: Batch, rate: float) -> np.ndarray:
        rows, _, count = batch.moves.shape
        direct, bias = self.regression.joint[:-1], self.regression.joint[-1]
        clues = np.maximum(batch.profiles @ self._local_weights(), _CLUE_FLOOR)
        inputs = batch.joint_inputs(clues)
        moves = inputs[:, : 4 * count] @ direct + bias
        inputs *= self.gains.T
        units = np.maximum(inputs @ self.hidden, _UNIT_FLOOR)
        moves = (moves + units @ self.output * self.usual_error).reshape(batch.moves.shape)

        # The loss is the distance, not its square, so that a few lost fits do not drown out the rest.
        errors = (moves - batch.moves) / self.usual_error
        errors *= (batch.weights / np.sqrt(errors[:, 0] ** 2 + errors[:, 1] ** 2 + 0.2))[:, None]
        errors = errors.reshape(rows, -1)
        at_units = errors @ self.output.T * (units > _UNIT_FLOOR)
        at_clues = at_units @ self.hidden[2 * count : -1].T
        at_clues[:, : 2 * count] *= self.gains[2 * count]
        at_clues[:, : 2 * count] += errors @ direct[2 * count :].T / self.usual_error
        at_clues = (clues > _CLUE_FLOOR) * np.ascontiguousarray(at_clues.reshape(rows, -1, count).transpose(2, 0, 1))
        at_local = self.whitening.swapaxes(1, 2) @ (batch.profiles.swapaxes(1, 2) @ at_clues)

        self.steps += 1
        rate *= min(self.steps / 15, 1) * math.sqrt(1 - 0.99**self.steps)
        layers, gradients = (self.local, self.hidden, self.output), (at_local, inputs.T @ at_units, units.T @ errors)
        for layer, gradient, (drift, spread), pace in zip(layers, gradients, self.momenta, PACES, strict=True):
            _adam(layer.ravel(), gradient.ravel(), drift, spread, np.float32(rate * pace), np.float32(1 - rate * DECAY))
        return moves


def _whitening(gram: np.ndarray) -> np.ndarray:
    """For each point, the map that centres its profiles and evens out their variance, given X.T @ X."""
    moments = gram / np.maximum(gram[:, -1:, -1:], 1)
    mean = moments[:, -1:, :-1]
    variances, axes = np.linalg.eigh(moments[:, :-1, :-1] - mean.swapaxes(1, 2) * mean)
    scaling = axes / np.sqrt(variances + 0.5 * variances.mean() + 1e-6)[:, None] @ axes.swapaxes(1, 2)
    whole = np.zeros_like(gram)
    whole[:, :-1, :-1], whole[:, -1:, :-1], whole[:, -1, -1] = scaling, -mean @ scaling, 1
    return whole


@kernel
def _adam(
    weights: np.ndarray, gradient: np.ndarray, drift: np.ndarray, spread: np.ndarray, rate: np.float32, keep: np.float32
) -> None:
    """Kingma and Ba's update, with weight decay."""
    for i in range(len(weights)):
        drift[i] += np.float32(0.1) * (gradient[i] - drift[i])
        spread[i] += np.float32(0.01) * (gradient[i] * gradient[i] - spread[i])
        weights[i] = keep * weights[i] - rate * drift[i] / (np.sqrt(spread[i]) + np.float32(1e-6))
