"""One stage of cascaded regression: it has learned which way to move from what it sees.

References:
    Dollár, Welinder and Perona (2010), "Cascaded pose regression".
    Xiong and De la Torre (2013), "Supervised descent method and its applications to face alignment".

Notes:
    Supervised descent maps all the descriptors to the move at once. Here each point's descriptor is first reduced to
    a few learned codes, which needs far fewer images and weights. The present shape is an input too, and stands in for
    a shape prior. With many images a hidden layer runs beside the linear map.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..._core.checks import expect_within
from ..._core.kernels.linear import Linear
from ..._core.storage import storable
from ...model.protocols import Stage
from ...model.scene import View
from ..oriented.chain import Chain
from ..oriented.descriptor import OrientedDescriptor


@storable("regression stage")
@dataclass(frozen=True, eq=False)
class RegressionStage:
    """Sums up each point's descriptor in a few codes, and moves all points by the codes and the present shape.

    Shapes and moves are in the shape's frame, in the descriptor's pixels: every x, then every y.

    Attributes:
        profile: the descriptor.
        local: from each point's descriptor to its codes. The first two are the move that it would make alone.
        code_count: how many codes a point has.
        hidden: from the shape and all codes to a hidden layer, which is empty in a model from few images.
        output: from the hidden layer, the shape and the first two codes to the move.
        settled: after a smaller move (root mean square), the next stage is skipped, unless it is the last. Pins turn
            this off.
    """

    profile: OrientedDescriptor
    local: Linear
    code_count: int = field(metadata={"stored_as": "clues"})
    hidden: Linear
    output: Linear
    settled: float = 0.0

    def __post_init__(self) -> None:
        count = self.point_count
        expect_within("code_count", self.code_count, 2, self.local.expect(np.int8, count, self.profile.length), int)
        units = self.hidden.expect(np.int8, 1, count * (2 + self.code_count))
        self.output.expect(np.int16, 1, units + 4 * count, 2 * count)
        expect_within("settled", self.settled, 0, 100)

    @property
    def resolution(self) -> float:
        return self.profile.resolution

    @property
    def point_count(self) -> int:
        return len(self.profile.mean)

    def run(
        self, view: View, points: np.ndarray, pins: np.ndarray | None, steps: list[np.ndarray] | None
    ) -> np.ndarray:
        return self._alone.run(view, points, steps)

    def joined(self, later: Sequence[Stage]) -> Chain | None:
        """This stage and the later ones as one call, if they differ only in their resolution and weights."""
        stages = [self, *(stage for stage in later if isinstance(stage, RegressionStage) and self._is_like(stage))]
        if len(stages) <= len(later):
            return None
        profiles, local, hidden, output = zip(*((s.profile, s.local, s.hidden, s.output) for s in stages), strict=True)
        return Chain.of(profiles, local, self.code_count, hidden, output, self.settled)

    def _is_like(self, other: RegressionStage) -> bool:
        shapes = [
            (s.settled, s.code_count, s.local.scales.shape, s.hidden.scales.shape, s.output.scales.shape)
            for s in (self, other)
        ]
        return self.profile.is_like(other.profile) and shapes[0] == shapes[1]

    @cached_property
    def _alone(self) -> Chain:
        return Chain.of([self.profile], [self.local], self.code_count, [self.hidden], [self.output])
