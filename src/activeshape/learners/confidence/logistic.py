"""Logistic regression by Newton's method (iteratively reweighted least squares)."""

import numpy as np

ITERATIONS = 9


def sigmoid(odds: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(odds / 2)


class Logistic:
    """Of outcomes from 0 to 1 on (rows, k) features, with a ridge penalty on each standardised feature's weight."""

    def __init__(
        self, features: np.ndarray, outcomes: np.ndarray, penalties: np.ndarray | float, counts: np.ndarray | float = 1
    ) -> None:
        self._centre, self._spread = features.mean(0), features.std(0) + 1e-6
        self._inputs = np.c_[(features - self._centre) / self._spread, np.ones(len(features))]
        self._outcomes, self._counts = outcomes, np.broadcast_to(counts, len(outcomes))
        self._penalties = np.append(np.broadcast_to(penalties, features.shape[1]), 0.1)
        self._solution = np.zeros(len(self._penalties))
        for _ in range(ITERATIONS):
            self._solution = self._improved(self._counts)

    @property
    def weights(self) -> np.ndarray:
        """Of the features as they were given, and then the bias."""
        return self._unstandardised(self._solution)

    def weights_without(self, rows: np.ndarray) -> np.ndarray:
        """The weights had a mask of rows been left out, to one step of Newton's method."""
        return self._unstandardised(self._improved(self._counts * ~rows))

    def _unstandardised(self, solution: np.ndarray) -> np.ndarray:
        weights = solution[:-1] / self._spread
        return np.append(weights, solution[-1] - weights @ self._centre)

    def _improved(self, counts: np.ndarray) -> np.ndarray:
        chances = sigmoid(self._inputs @ self._solution)
        weighted = self._inputs * np.sqrt(counts * chances * (1 - chances))[:, None]
        gradient = self._inputs.T @ (counts * (self._outcomes - chances)) - self._penalties * self._solution
        return self._solution + np.linalg.solve(weighted.T @ weighted + np.diag(self._penalties), gradient)
