"""A pale lower lip over a crease looks much like teeth over a lip, so a shut mouth can be fitted as open.

The coarse stages make that mistake, and the fine ones keep whichever mouth they are given. The confidence model then
doubts the lower lip. So such a fit is tried again with its mouth shut, and that is kept if the doubt lifts.
"""

import numpy as np

from ..geometry import to_complex, to_points
from .fit import Fit
from .scheme import Scheme

MARGIN = 0.2  # of confidence: how much less the lower lip has than the upper, and how much it must then gain
PARTED = 0.1  # the gap between the lips, over the mouth's width
RETRIED_FROM = 40  # the resolution of the first stage that runs again. Coarser ones can open the mouth once more

SIDES = "left_", "", "right_"
UPPER, LOWER = ([side + edge for side in SIDES] for edge in ("upper_lip_bottom", "lower_lip_top"))
CORNERS = ["left_mouth_corner", "right_mouth_corner"]
# The share of the gap by which other points rise with the lower lip's top, on either side.
RISES = {"lower_lip_bottom": 1, "lower_lip": 0.9, "lower_lip_outer": 0.6, "mouth_centre": 0.5}


class Lips:
    def __init__(self, scheme: Scheme) -> None:
        self._upper, self._lower, self._corners = ([*map(scheme.index, each)] for each in (UPPER, LOWER, CORNERS))
        self._rises = np.array([RISES.get(n.removeprefix("left_").removeprefix("right_"), 0) for n in scheme.names])

    @classmethod
    def of(cls, scheme: Scheme) -> Lips | None:
        return cls(scheme) if {*UPPER, *LOWER, *CORNERS} <= {*scheme.names} else None

    def shut_if_doubted(self, fit: Fit) -> np.ndarray | None:
        """The fit's points with the mouth shut, if it is open and its lower lip is in doubt."""
        upper, lower = self._upper[1], self._lower[1]
        if not fit.ok or fit.confidence[lower] > fit.confidence[upper] - MARGIN:
            return None
        z = to_complex(fit.points)
        gap, (across,) = z[lower] - z[upper], np.diff(z[self._corners])
        if not (gap * across.conjugate()).imag > PARTED * abs(across) ** 2:
            return None
        shut = z - gap * self._rises
        shut[self._lower] = z[self._upper]
        return to_points(shut)

    def are_surer(self, fit: Fit, other: Fit) -> bool:
        return fit.ok and bool(fit.confidence[self._lower[1]] > other.confidence[self._lower[1]] + MARGIN)
