"""The linear part of a regression stage, and what it learns from."""

from typing import NamedTuple

import numpy as np

from ..kernels.linear import Linear
from ..profiles.oriented import OrientedProfile
from ..stages.regression import RegressionStage
from .ridge import solve


class Batch(NamedTuple):
    """What a stage sees and should do, in its own pixels. All float32."""

    profiles: np.ndarray  # (n, rows, length + 1), each ending in 1
    shapes: np.ndarray  # (rows, 2, n) less the mean
    moves: np.ndarray  # (rows, 2, n)
    weights: np.ndarray  # (rows, n): 0 for a point that was not labelled, or is held out

    def rows(self, chosen: slice) -> "Batch":
        return Batch(self.profiles[:, chosen], self.shapes[chosen], self.moves[chosen], self.weights[chosen])

    def joint_inputs(self, clues: np.ndarray) -> np.ndarray:
        """(rows, inputs + 1): the shape, each of the (n, rows, k) clues for all points, and 1."""
        count, rows, width = clues.shape
        inputs = np.empty((rows, (2 + width) * count + 1), np.float32)
        inputs[:, : 2 * count], inputs[:, -1] = self.shapes.reshape(rows, -1), 1
        inputs[:, 2 * count : -1].reshape(rows, width, count)[:] = clues.transpose(1, 2, 0)
        return inputs


class Regression(NamedTuple):
    """Each point's own move from its profile, then all moves from those and the shape."""

    local: np.ndarray  # (n, length + 1, 2)
    joint: np.ndarray  # (4n + 1, 2n)

    @classmethod
    def learn(cls, batch: Batch, local: np.ndarray, rows: np.ndarray, strength: float) -> "Regression":
        inputs = batch.joint_inputs(batch.profiles @ local)[rows, :-1]
        moves = batch.moves[rows].reshape(len(inputs), -1)
        centre, usual = inputs.mean(0), moves.mean(0)
        inputs -= centre
        clues = inputs[:, moves.shape[1] :]
        penalty = strength * (np.vdot(clues, clues) / clues.shape[1] + 1e-3 * len(inputs))
        tall = len(inputs) >= inputs.shape[1]  # otherwise the dual form is the smaller system
        gram = inputs.T @ inputs if tall else inputs @ inputs.T
        gram[np.diag_indices_from(gram)] += penalty
        joint = solve(gram, inputs.T @ moves) if tall else inputs.T @ solve(gram, moves - usual)
        return cls(local, np.vstack([joint, usual - centre @ joint]))

    def predict(self, batch: Batch) -> np.ndarray:
        return (batch.joint_inputs(batch.profiles @ self.local) @ self.joint).reshape(batch.moves.shape)

    def stage(self, profile: OrientedProfile, stride: float = 1) -> RegressionStage:
        """A stage that makes this share of the move."""
        no_units = Linear.pack(np.zeros((1, len(self.joint), 0)), np.int8)
        output = Linear.pack(self.joint[None] * stride, np.int16)
        return RegressionStage(profile, Linear.pack(self.local, np.int8), 2, no_units, output)
