"""A small network that scores a fit. It is for objects that vary too much for linear regressors, such as faces."""

from dataclasses import dataclass

import numpy as np

from ..._core.errors import ActiveShapeError
from ..._core.kernels.linear import Linear
from ..._core.kernels.simd import LANES
from ..._core.storage import storable


@storable("fit network")
@dataclass(frozen=True, eq=False)
class FitPerceptron:
    """Two layers of rectified linear units on the points' descriptors. It needs tens of thousands of images.

    Attributes:
        local: from each descriptor, scale by scale, to eight codes of its own.
        hidden: from all the codes to the units.
        output: from the units to the log odds that the fit is on the object, and then that each point is uncovered.
    """

    local: Linear
    hidden: Linear
    output: Linear

    def expect(self, scales: int, points: int, length: int) -> None:
        """Refuse a network for other descriptors."""
        if self.local.expect(np.int8, scales * points, length) != LANES:
            raise ActiveShapeError(f"expected {LANES} codes a point in the fit network, found another number")
        units = self.hidden.expect(np.int8, 1, scales * points * LANES)
        self.output.expect(np.int8, 1, units, 1 + points)

    def assess(self, descriptors: np.ndarray) -> tuple[float, np.ndarray]:
        """From (scales, n, length) descriptors, the log odds of the fit, and that each point is uncovered."""
        odds = self.output(self.hidden(self.local(descriptors.reshape(1, -1), 0.0), 0.0))[0]
        return float(odds[0]), odds[1 : 1 + descriptors.shape[1]]
