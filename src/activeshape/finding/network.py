"""A network of one hidden layer that tells the object from its look-alikes, which no linear score can."""

from dataclasses import dataclass

import numpy as np

from ..checks import expect
from ..storage import storable

HIDDEN = 64
STEPS, BATCH = 500, 128
RATE, DECAY = 5e-3, 1.0
BLEND = 0.7  # the most of a look-alike that is mixed into an object


@storable("network")
@dataclass(frozen=True, eq=False)
class Network:
    """Rectified linear units: their (inputs, units) `weights`, their `biases`, and the `votes` that they cast."""

    weights: np.ndarray
    biases: np.ndarray
    votes: np.ndarray

    def __post_init__(self) -> None:
        expect("the network's weights", self.weights, np.float32, None, None)
        expect("the network's biases", self.biases, np.float32, self.weights.shape[1])
        expect("the network's votes", self.votes, np.float32, self.weights.shape[1])

    def log_odds(self, inputs: np.ndarray) -> np.ndarray:
        return np.maximum(inputs @ self.weights + self.biases, 0) @ self.votes

    @classmethod
    def learn(cls, objects: np.ndarray, others: np.ndarray, rng: np.random.Generator) -> "Network":
        """From float32 rows of each kind, by logistic loss and Adam with weight decay."""
        centre = (objects.mean(0) + others.mean(0)) / 2
        shapes = (len(centre), HIDDEN), (HIDDEN,), (HIDDEN,)
        weights, biases, votes = parts = [0.1 * rng.standard_normal(shape, np.float32) for shape in shapes]
        moments = [(np.zeros_like(part), np.zeros_like(part)) for part in parts]
        labels = np.repeat(np.array([1, 0], np.float32), BATCH)
        for step in range(STEPS):
            seen, mixed, unlike = (rows[rng.integers(len(rows), size=BATCH)] for rows in (objects, others, others))
            # Objects are met in stranger settings than the examples show.
            seen += BLEND * rng.random((BATCH, 1), np.float32) * (mixed - seen)
            inputs = np.concatenate([seen, unlike]) - centre
            units = np.maximum(inputs @ weights + biases, 0)
            errors = 0.5 + 0.5 * np.tanh(units @ votes / 2) - labels
            blame = errors[:, None] * votes * (units > 0)
            slopes = inputs.T @ blame, blame.sum(0), errors @ units
            for part, slope, (mean, square) in zip(parts, slopes, moments, strict=True):
                mean += 0.1 * (slope - mean)
                square += max(0.01, 1 / (step + 1)) * (slope * slope + 1e-12 - square)
                part -= RATE * (1 - step / STEPS) * (mean / np.sqrt(square) + DECAY * part)
        return cls(weights, biases - centre @ weights, votes)
