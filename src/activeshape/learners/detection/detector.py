"""The HOG detector: which sizes it scans, and how many of its proposals it fits."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..._core.checks import expect, expect_within
from ..._core.errors import ActiveShapeError
from ..._core.storage import storable
from ...geometry import to_complex
from ...model.fit import Fit
from ...model.protocols import FitStarts, Search
from ...model.scene import Scene
from .hog import CELL, PIXELS_PER_RADIUS
from .scanner import FAINT, FAIR, HogScanner
from .sliding import PROMISING
from .sweep import Sweep

SCALE_STEP = math.sqrt(2)
# Radii of faces, of which 15 is about 40 pixels wide.
SMALLEST_FACE = 16.0  # a scan also finds faces that are a sixth smaller
SMALLEST_IN_GROUP = 10.6
SMALL_FACE = 37.0  # a photo with a smaller one may be of a group
ALIKE = 1.5  # the most that the sizes of faces side by side differ, as a rule
ROUTINE_PIXELS = 2_000_000  # about the most in the scans that come first
CLEAR = 0.8  # a proposal with this score is fitted at once, because a sure fit saves later work
LIKELY = 0.6  # fits from proposals under this are more often wrong than right
POSSIBLE = 0.5  # enough beside a sure face of its size, as a masked one often scores no more


@storable("finder")
@dataclass(frozen=True, eq=False)
class HogDetector:
    """Finds a model's object anywhere in an image.

    Attributes:
        mean: (n, 2) the standardised mean shape.
        scanner: proposes its poses.
        radii: (2,) the small and the large end of the training objects' radii, in pixels.
        usual: (3,) the usual radius over the root of the image's area, and centre over its width and height.
        detail: the pixels per radius beyond which a fit gains nothing.
        any_size: whether the object comes in all sizes, as faces do.
        most_failures: the search stops when failed fits outnumber sure ones by this many.
        tries_faint: whether the templates and the confidence model have learned from many look-alikes. It then follows
            faint peaks and proposals while no fit is sure, or if they have a sure one's size. Its starts are `checked`.
    """

    mean: np.ndarray
    scanner: HogScanner = field(metadata={"stored_as": "detector"})
    radii: np.ndarray
    usual: np.ndarray
    detail: float
    any_size: bool
    most_failures: int = field(default=3, metadata={"stored_as": "patience"})
    tries_faint: bool = False

    def __post_init__(self) -> None:
        expect("the detector's mean shape", self.mean, np.float64, None, 2)
        if not isinstance(self.scanner, HogScanner):
            raise ActiveShapeError(f"expected a scanner in the detector, found a {type(self.scanner).__name__}")
        expect("the detector's radii", self.radii, np.float64, 2)
        expect("the detector's usual pose", self.usual, np.float64, 3)
        for size in (*self.radii, self.usual[0], self.detail):
            expect_within("each of the detector's sizes", size, 1e-12, 1e12)
        expect_within("the detector's number of failures", self.most_failures, 1, 100, int)

    @cached_property
    def rotation(self) -> float:
        turns = np.degrees(self.scanner.turns)
        return float(abs(turns).max() + (np.ptp(turns) / (len(turns) - 1) / 2 if len(turns) > 1 else 10))

    @cached_property
    def elongation(self) -> complex:
        """As `overlapping` takes it."""
        return complex((to_complex(self.mean) ** 2).mean())

    def usual_pose(self, scene: Scene) -> tuple[complex, complex]:
        (width, height), (size, x, y) = scene.size, self.usual.tolist()
        return complex(size * scene.side), complex(x * width, y * height)

    def predict(self, scenes: Sequence[Scene], fit: FitStarts, search: Search) -> list[list[Fit]]:
        return [self._search(scene, fit, search) for scene in scenes]

    def _search(self, scene: Scene, fit: FitStarts, search: Search) -> list[Fit]:
        """Large sizes come first. The search ends early only when no smaller object could be among those wanted."""
        sweep, radii = Sweep(self, scene, fit, search), self._radii(scene, search.smallest)
        # A power of two, because a JPEG decodes quickly at those reductions.
        pixel = 2.0 ** round(math.log2(scene.side / math.sqrt(ROUTINE_PIXELS)))
        may_stop = search.max_objects or search.any_one
        coarse = max(sum(radius >= PIXELS_PER_RADIUS * pixel for radius in radii), 1) if may_stop else 0
        for group in radii[:coarse], radii[coarse:]:
            for batch in itertools.batched(group, 3 if search.max_objects else len(radii), strict=False):
                if batch[0] * math.sqrt(SCALE_STEP) > sweep.radius_to_beat:
                    sweep.scan(batch, group[-1])
                    sweep.correct(-math.inf if search.any_one else FAIR)
                    sweep.fit_proposals(CLEAR)
        if self.any_size and not search.smallest and radii[-1] > sweep.radius_to_beat and _may_be_group(scene, sweep):
            sweep.scan([SMALLEST_IN_GROUP], SMALLEST_IN_GROUP)
        sweep.keep_radii(sweep.radius_to_beat)
        sweep.correct(FAIR if self.tries_faint and sweep.sure_radii else -math.inf)
        sweep.fit_proposals(LIKELY, self.most_failures + len(sweep.sure_radii))
        if sweep.sure_radii and self.tries_faint:
            sweep.keep_radii(max(sweep.sure_radii[-1] / ALIKE, sweep.radius_to_beat), sweep.sure_radii[0] * ALIKE)
            sweep.correct(PROMISING)
            sweep.fit_proposals(POSSIBLE, self.most_failures)
        elif not sweep.sure_radii and (self.tries_faint or not self.scanner.classifier):  # the scores may be wrong
            sweep.fit_proposals(FAINT, self.most_failures)
        return sweep.candidates or [sweep.fit_next()]

    def _radii(self, scene: Scene, smallest: float | None) -> list[float]:
        """Those to scan for, largest first."""
        largest = max(0.6 * min(scene.size), 0.4 * scene.side)
        if self.any_size:
            low, high = SMALLEST_FACE, largest
        else:
            usual = abs(self.usual_pose(scene)[0])
            low, high = min(self.radii[0], usual) / 2, min(max(self.radii[1], usual) * 2, max(largest, usual))
        low = max(smallest or low, CELL)
        return [low * SCALE_STEP**k for k in range(round(math.log(max(high / low, 1), SCALE_STEP)), -1, -1)]


def _may_be_group(scene: Scene, sweep: Sweep) -> bool:
    """If a face is small, or a photo of ordinary size has none. The smallest size more than doubles the time."""
    return sweep.sure_radii[-1] < SMALL_FACE if sweep.sure_radii else scene.side**2 < 1.1 * ROUTINE_PIXELS
