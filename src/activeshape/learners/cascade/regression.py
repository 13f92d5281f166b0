"""The linear part of a regression stage, and what it learns from."""

from typing import NamedTuple

import numpy as np

from ..._core.kernels.cholesky import solve
from ..._core.kernels.linear import Linear
from ..oriented.descriptor import OrientedDescriptor
from .stage import RegressionStage

IMPUTATIONS = 6


class Samples(NamedTuple):
    """What a stage sees and should do, in its own pixels. All float32."""

    descriptors: np.ndarray  # (n, rows, length + 1), each ending in 1
    shapes: np.ndarray  # (rows, 2, n) less the mean
    moves: np.ndarray  # (rows, 2, n)
    weights: np.ndarray  # (rows, n): 0 for a point that was not labelled, or is held out
    guessed: np.ndarray | None = None  # (rows, n) bool: the points whose truth is a prediction that nobody checked

    def rows(self, chosen: slice) -> Samples:
        return Samples(self.descriptors[:, chosen], self.shapes[chosen], self.moves[chosen], self.weights[chosen])

    def joint_inputs(self, codes: np.ndarray) -> np.ndarray:
        """(rows, inputs + 1): the shape, each of the (n, rows, k) codes for all points, and 1."""
        count, rows, width = codes.shape
        inputs = np.empty((rows, (2 + width) * count + 1), np.float32)
        inputs[:, : 2 * count], inputs[:, -1] = self.shapes.reshape(rows, -1), 1
        inputs[:, 2 * count : -1].reshape(rows, width, count)[:] = codes.transpose(1, 2, 0)
        return inputs


class Regression(NamedTuple):
    """Each point's own move from its descriptor, then all moves from those and the shape."""

    local: np.ndarray  # (n, length + 1, 2)
    joint: np.ndarray  # (4n + 1, 2n)

    @classmethod
    def learn(cls, samples: Samples, local: np.ndarray, rows: np.ndarray, strength: float) -> Regression:
        inputs = samples.joint_inputs(samples.descriptors @ local)[rows, :-1]
        moves = samples.moves[rows].reshape(len(inputs), -1)
        centre = inputs.mean(0)
        inputs -= centre
        codes = inputs[:, moves.shape[1] :]
        penalty = strength * (np.vdot(codes, codes) / codes.shape[1] + 1e-3 * len(inputs))
        tall = len(inputs) >= inputs.shape[1]  # otherwise the dual form is the smaller system
        gram = inputs.T @ inputs if tall else inputs @ inputs.T
        gram[np.diag_indices_from(gram)] += penalty
        if samples.guessed is not None and samples.guessed[rows].any():
            moves = _imputed(inputs, moves, ~np.tile(samples.guessed[rows], 2), gram)
        usual = moves.mean(0)
        joint = solve(gram, inputs.T @ moves) if tall else inputs.T @ solve(gram, moves - usual)
        return cls(local, np.vstack([joint, usual - centre @ joint]))

    def predict(self, samples: Samples) -> np.ndarray:
        return (samples.joint_inputs(samples.descriptors @ self.local) @ self.joint).reshape(samples.moves.shape)

    def stage(self, descriptor: OrientedDescriptor, stride: float = 1) -> RegressionStage:
        """A stage that makes this share of the move."""
        no_units = Linear.pack(np.zeros((1, len(self.joint), 0)), np.int8)
        output = Linear.pack(self.joint[None] * stride, np.int16)
        return RegressionStage(descriptor, Linear.pack(self.local, np.int8), 2, no_units, output)


def _imputed(inputs: np.ndarray, moves: np.ndarray, labelled: np.ndarray, gram: np.ndarray) -> np.ndarray:
    """The moves, with those of guessed points as the labelled ones predict them: expectation-maximisation."""
    tall = len(gram) == inputs.shape[1]
    pseudoinverse = solve(gram, inputs.T) if tall else solve(gram, inputs).T
    for _ in range(IMPUTATIONS):
        usual = moves.mean(0)
        moves = np.where(labelled, moves, inputs @ (pseudoinverse @ (moves - usual)) + usual)
    return moves
