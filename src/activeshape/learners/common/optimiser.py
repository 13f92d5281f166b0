"""Adam, with decoupled weight decay.

References:
    Kingma and Ba (2015), "Adam: a method for stochastic optimization".
    Loshchilov and Hutter (2019), "Decoupled weight decay regularization".

Notes:
    The first moment is not corrected for its bias, which warms the steps up. The correction of the second moment is
    folded into the learning rate, as section 2 of the first paper suggests, and so scales the decay too.
"""

import math
from collections.abc import Sequence

import numpy as np

from ..._core.kernels.jit import kernel

BETA_1 = 0.9
BETA_2 = 0.99  # less than the paper's 0.999, as our runs last hundreds of steps
EPSILON = 1e-6


class Adam:
    """Updates C-contiguous float32 `parameters` in place.

    Args:
        weight_decay: the share of each weight that is lost in a step, over the learning rate.
        warm_up: the steps over which the learning rate rises from zero.
        rate_factors: for each parameter, its multiple of the learning rate.
    """

    def __init__(
        self,
        parameters: Sequence[np.ndarray],
        weight_decay: float,
        warm_up: int = 1,
        rate_factors: Sequence[float] | None = None,
    ) -> None:
        self._parameters = [parameter.reshape(-1) for parameter in parameters]
        self._moments = [np.zeros((2, parameter.size), np.float32) for parameter in parameters]
        self._rate_factors = rate_factors or [1] * len(parameters)
        self._weight_decay = weight_decay
        self._warm_up = warm_up
        self._steps = 0

    def step(self, gradients: Sequence[np.ndarray], learning_rate: float) -> None:
        self._steps += 1
        rate = learning_rate * (min(self._steps / self._warm_up, 1) * math.sqrt(1 - BETA_2**self._steps))
        kept = np.float32(1 - rate * self._weight_decay)
        for weights, gradient, (first, second), factor in zip(
            self._parameters, gradients, self._moments, self._rate_factors, strict=True
        ):
            _update(weights, gradient.ravel(), first, second, np.float32(rate * factor), kept)


@kernel
def _update(
    weights: np.ndarray, gradient: np.ndarray, first: np.ndarray, second: np.ndarray, rate: np.float32, kept: np.float32
) -> None:
    for i in range(len(weights)):
        first[i] += np.float32(1 - BETA_1) * (gradient[i] - first[i])
        second[i] += np.float32(1 - BETA_2) * (gradient[i] * gradient[i] - second[i])
        weights[i] = kept * weights[i] - rate * first[i] / (np.sqrt(second[i]) + np.float32(EPSILON))
