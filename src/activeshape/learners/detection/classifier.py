"""A perceptron with one hidden layer that tells the object from its look-alikes, which no linear score can."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..._core.checks import expect
from ..._core.kernels.intrinsics import maximum
from ..._core.kernels.jit import allocating_helper, allocating_kernel
from ..._core.kernels.linear import Linear, Paired, apply_rows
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
        return _log_odds(*self.packed, inputs)

    @cached_property
    def packed(self) -> tuple[Paired, np.ndarray]:
        return Linear.of(self.weights, self.biases).paired(), self.output_weights


@allocating_helper
def log_odds(layer: Paired, output_weights: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """For kernels: of a `packed` classifier."""
    units, odds = apply_rows(layer, inputs), np.empty(inputs.shape[0])
    for row in range(odds.size):
        odds[row] = 0
        for k in range(output_weights.size):
            odds[row] += maximum(units[row, k], 0.0) * output_weights[k]
    return odds


_log_odds = allocating_kernel(log_odds)
