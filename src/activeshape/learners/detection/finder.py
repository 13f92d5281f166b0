"""At which sizes to look for a model's object, and how hard."""

import math
from dataclasses import dataclass

import numpy as np

from ..._core.checks import expect, expect_within
from ..._core.errors import ActiveShapeError
from ..._core.storage import storable
from ...model.fit import SURE, Fit
from ...model.protocols import Attempt
from ...model.scene import Scene
from .confirming import CLEAR, FAINT, FAIR, Sweep
from .detector import CLEAR_PEAK, HogDetector
from .hog import PIXELS_PER_RADIUS

SCALE_STEP = math.sqrt(2)
SCALE_SLACK = math.sqrt(SCALE_STEP)  # a scan sees objects this much larger or smaller than its radius
SMALLEST_FACE = 15.0  # the radius of a face about 40 pixels wide
SMALLEST_OBJECT = 4.0
ROUTINE_PIXELS = 2_000_000  # about the most in the scans that come first
CROWD = 3.0  # finer scans for faces stop when every face found is this much larger than what they look for
PATIENCE = 3  # doubtful proposals that may fail


@storable("finder")
@dataclass(frozen=True, eq=False)
class HogFinder:
    """Finds a model's object anywhere in an image.

    Attributes:
        mean: (n, 2) the standardised mean shape.
        detector: proposes its poses.
        radii: (2,) the small and the large end of the training objects' radii, in pixels.
        usual: (3,) the usual radius over the root of the image's area, and centre over its width and height.
        detail: the pixels per radius beyond which a fit gains nothing.
        any_size: whether the object comes in all sizes, as faces do.
        patience: how many faint proposals may fail while no fit is sure.
    """

    mean: np.ndarray
    detector: HogDetector
    radii: np.ndarray
    usual: np.ndarray
    detail: float
    any_size: bool
    patience: int = PATIENCE

    def __post_init__(self) -> None:
        expect("the finder's mean shape", self.mean, np.float64, None, 2)
        if not isinstance(self.detector, HogDetector):
            raise ActiveShapeError(f"expected a detector in the finder, found a {type(self.detector).__name__}")
        expect("the finder's radii", self.radii, np.float64, 2)
        expect("the finder's usual pose", self.usual, np.float64, 3)
        for size in (*self.radii, self.usual[0], self.detail):
            expect_within("each of the finder's sizes", size, 1e-12, 1e12)
        expect_within("the finder's patience", self.patience, 1, 100, int)

    @property
    def rotation(self) -> float:
        turns = np.degrees(self.detector.turns)
        return float(abs(turns).max() + (np.ptp(turns) / (len(turns) - 1) / 2 if len(turns) > 1 else 10))

    def find(self, scene: Scene, attempt: Attempt, max_objects: int | None, smallest: float | None) -> list[Fit]:
        sweep, routine, extra = self._plan(scene, attempt, smallest)

        def large_enough() -> float:
            """The radius that another object would have to pass."""
            return sweep.sure_radii[max_objects - 1] if max_objects and len(sweep.sure_radii) >= max_objects else 0.0

        def scan(radii: list[float], finest: float) -> None:
            sweep.scan(radii, finest)
            sweep.correct(CLEAR_PEAK)
            sweep.confirm(CLEAR)

        def settle() -> None:
            sweep.drop_smaller(large_enough())
            sweep.correct()
            sweep.confirm(FAIR, PATIENCE + len(sweep.found))

        def is_wanted(radii: list[float]) -> bool:
            unlikely = self.any_size and smallest is None and sweep.smallest_radius > CROWD * radii[0]
            return not unlikely and radii[0] * SCALE_SLACK >= large_enough()

        for radii in routine:
            if radii[0] * SCALE_SLACK > large_enough():
                scan(radii, routine[-1][-1])
        settle()
        for radii in extra:
            if not is_wanted(radii):
                break
            scan(radii, min(later[-1] for later in extra if is_wanted(later)))
            settle()
        if not sweep.sure_radii:
            sweep.confirm(FAINT, self.patience)
        return sweep.found

    def best(self, scene: Scene, attempt: Attempt) -> Fit:
        sweep, routine, extra = self._plan(scene, attempt, None)
        for radii in routine:
            sweep.scan(radii, routine[-1][-1])
        sweep.correct()
        for radii in extra:
            if sweep.proposals.scores[0] < CLEAR:
                sweep.scan(radii, radii[-1])
                sweep.correct()
        tried: list[tuple[tuple[bool, float], Fit]] = []
        while len(sweep.proposals.scores) and len(tried) <= self.patience:
            score, fit = sweep.proposals.scores[0], sweep.fit_next()
            tried.append(((fit.ok, fit.score if fit.ok else score + fit.score), fit))
            if fit.ok and fit.score >= SURE:
                break
        return max(tried, key=lambda pair: pair[0])[1]

    def _plan(
        self, scene: Scene, attempt: Attempt, smallest: float | None
    ) -> tuple[Sweep, list[list[float]], list[list[float]]]:
        """A new sweep, and batches of radii for it, largest first: the routine ones, and those that cost much more."""
        width, height = scene.size
        sweep = Sweep(scene, attempt, self.detector, self.mean, self.detail)
        size, x, y = self.usual.tolist()
        usual = size * scene.side
        sweep.guess(usual, complex(x * width, y * height))
        largest = max(0.6 * min(width, height), 0.4 * scene.side)
        if self.any_size:
            low, high = SMALLEST_FACE, largest
        else:
            low, high = min(self.radii[0], usual) / 2, min(max(self.radii[1], usual) * 2, max(largest, usual))
        low = max(smallest or low, SMALLEST_OBJECT)
        count = round(math.log(max(high / low, 1), SCALE_STEP))
        radii = [low * SCALE_STEP**k for k in range(count, -1, -1)]
        # A power of two, because a JPEG decodes quickly at those reductions.
        pixel = 2.0 ** round(math.log2(scene.side / math.sqrt(ROUTINE_PIXELS)))
        split = max(sum(radius >= PIXELS_PER_RADIUS * pixel for radius in radii), 1)
        return sweep, _batches(radii[:split], 3), _batches(radii[split:], 2)


def _batches(radii: list[float], size: int) -> list[list[float]]:
    return [radii[first : first + size] for first in range(0, len(radii), size)]
