"""A perceptron with one hidden layer that tells the object from its look-alikes, which no linear score can."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..._core.checks import expect
from ..._core.kernels.linear import Linear
from ..._core.storage import storable


@storable("network")
@dataclass(frozen=True, eq=False)
class Classifier:
    """Rectified linear units: their (inputs, units) `weights`, their `biases`, and their `output_weights`."""

    weights: np.ndarray
    biases: np.ndarray
    output_weights: np.ndarray = field(metadata={"stored_as": "votes"})

    def __post_init__(self) -> None:
        expect("the classifier's weights", self.weights, np.float32, None, None)
        expect("the classifier's biases", self.biases, np.float32, self.weights.shape[1])
        expect("the classifier's output weights", self.output_weights, np.float32, self.weights.shape[1])

    def log_odds(self, inputs: np.ndarray) -> np.ndarray:
        return np.vecdot(self._layer(inputs, 0.0)[:, : len(self.output_weights)], self.output_weights)

    @cached_property
    def _layer(self) -> Linear:
        return Linear.of(self.weights, self.biases)
