"""A small network that learns what linear regression leaves, given enough images: backpropagation with Adam."""

import math

import numpy as np

from ..._core.kernels.linear import Linear
from ..common.optimiser import Adam
from ..oriented.chain import LINEAR_CODES
from ..oriented.descriptor import OrientedDescriptor
from .regression import Regression, Samples
from .settings import SETTINGS, CascadeSettings
from .stage import RegressionStage

# What each code and hidden unit is clipped at from below: zero for the rectified ones.
_CODE_FLOOR = np.where(np.arange(SETTINGS.codes) < LINEAR_CODES, -np.inf, 0).astype(np.float32)
_UNIT_FLOOR = np.where(np.arange(SETTINGS.hidden_units) < SETTINGS.hidden_units // 2, 0, -np.inf).astype(np.float32)


class StageNetwork:
    """The layers of a `RegressionStage`, learned by gradient descent on the distance to the truth.

    One network passes through all the stages. In its own pixels each has much the same job as the last, and starting
    from there is worth several times the training.
    """

    def __init__(self, count: int, length: int, rng: np.random.Generator, settings: CascadeSettings = SETTINGS) -> None:
        self.settings = settings
        inputs = (2 + SETTINGS.codes) * count
        self.local = rng.standard_normal((count, length + 1, SETTINGS.codes), np.float32) / math.sqrt(length)
        self.local[..., :2] = 0
        self.hidden = rng.standard_normal((inputs + 1, SETTINGS.hidden_units), np.float32) / math.sqrt(inputs)
        self.output = np.zeros((SETTINGS.hidden_units, 2 * count), np.float32)

    def begin(self, regression: Regression, gram: np.ndarray, samples: Samples) -> None:
        """Start a stage. Weights are learned as if the descriptors were white, and inputs and errors of unit size."""
        self.regression = regression
        self.whitening = _whitening(gram)
        count = len(self.local)
        self.gains = np.ones((len(self.hidden), 1), np.float32)
        self.gains[: 2 * count] = 1 / (samples.shapes.std() + 0.01)
        self.gains[2 * count : 4 * count] = 1 / ((samples.descriptors @ regression.local).std() + 0.01)
        self.usual_error = float(abs(samples.moves - regression.predict(samples)).mean()) + 0.01
        self.output *= self.settings.inherited
        self.local[..., :2] *= self.settings.inherited
        layers = self.local, self.hidden, self.output
        self.optimiser = Adam(layers, self.settings.weight_decay, self.settings.warm_up, self.settings.rate_factors)

    def learn(self, samples: Samples, first: float, last: float) -> np.ndarray:
        """Learn from the samples that span `first` to `last` of the stage's training. Returns the predicted moves."""
        moves = np.empty_like(samples.moves)
        starts = [*range(0, len(moves), self.settings.minibatch)] * self.settings.epochs
        for start, done in zip(starts, np.linspace(first, last, len(starts), endpoint=False), strict=True):
            rows = slice(start, start + self.settings.minibatch)
            moves[rows], gradients = self.backpropagate(samples.rows(rows))
            self.optimiser.step(gradients, self.settings.learning_rate * (1 - done))
        return moves

    def stage(self, descriptor: OrientedDescriptor) -> RegressionStage:
        local = Linear.pack(self._local_weights(), np.int8)
        hidden = Linear.pack((self.hidden * self.gains)[None], np.int8)
        output = Linear.pack(np.vstack([self.output * self.usual_error, self.regression.joint])[None], np.int16)
        return RegressionStage(descriptor, local, SETTINGS.codes, hidden, output)

    def backpropagate(self, samples: Samples) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
        """The predicted moves, and the gradient of the loss by each layer.

        The loss is the sum of the points' smoothed distances from the truth, in usual errors: not of their squares, so
        that a few lost fits do not drown out the rest.
        """
        rows, _, count = samples.moves.shape
        direct, bias = self.regression.joint[:-1], self.regression.joint[-1]
        codes = np.maximum(samples.descriptors @ self._local_weights(), _CODE_FLOOR)
        inputs = samples.joint_inputs(codes)
        moves = inputs[:, : 4 * count] @ direct + bias
        inputs *= self.gains.T
        units = np.maximum(inputs @ self.hidden, _UNIT_FLOOR)
        moves = (moves + units @ self.output * self.usual_error).reshape(samples.moves.shape)

        errors = (moves - samples.moves) / self.usual_error
        distances = np.sqrt(errors[:, 0] ** 2 + errors[:, 1] ** 2 + self.settings.loss_smoothing)
        at_moves = (errors * (samples.weights / distances)[:, None]).reshape(rows, -1)
        at_units = at_moves @ self.output.T * (units > _UNIT_FLOOR)
        at_codes = at_units @ self.hidden[2 * count : -1].T
        at_codes[:, : 2 * count] *= self.gains[2 * count]
        at_codes[:, : 2 * count] += at_moves @ direct[2 * count :].T / self.usual_error
        at_codes = (codes > _CODE_FLOOR) * np.ascontiguousarray(at_codes.reshape(rows, -1, count).transpose(2, 0, 1))
        at_local = self.whitening.swapaxes(1, 2) @ (samples.descriptors.swapaxes(1, 2) @ at_codes)
        at_local[..., :2] *= self.usual_error
        return moves, (at_local, inputs.T @ at_units, units.T @ at_moves)

    def _local_weights(self) -> np.ndarray:
        weights = self.whitening @ self.local
        weights[..., :2] = self.regression.local + weights[..., :2] * self.usual_error
        return weights


def _whitening(gram: np.ndarray) -> np.ndarray:
    """For each point, the map that centres its descriptors and evens out their variance (ZCA), given X.T @ X."""
    moments = gram / np.maximum(gram[:, -1:, -1:], 1)
    mean = moments[:, -1:, :-1]
    variances, axes = np.linalg.eigh(moments[:, :-1, :-1] - mean.swapaxes(1, 2) * mean)
    scaling = axes / np.sqrt(variances + 0.5 * variances.mean() + 1e-6)[:, None] @ axes.swapaxes(1, 2)
    whole = np.zeros_like(gram)
    whole[:, :-1, :-1] = scaling
    whole[:, -1:, :-1] = -mean @ scaling
    whole[:, -1, -1] = 1
    return whole
