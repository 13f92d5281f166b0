"""At which sizes to look for a model's object, and how hard."""

import math
from dataclasses import dataclass

import numpy as np

from ..checks import expect, expect_within
from ..errors import ActiveShapeError
from ..fit import Fit
from ..geometry import pose
from ..images import ImageSource
from ..learning.examples import Examples
from ..storage import storable
from .cells import PIXELS_PER_RADIUS
from .detector import CLEAR_PEAK, Detector
from .learning import learn_detector
from .picture import Attempt, Picture
from .search import CLEAR, FAINT, FAIR, Search

DEFAULT_ROTATION = 30.0
SCALE_STEP = math.sqrt(2)
REACH = math.sqrt(SCALE_STEP)  # a scan sees objects this much larger or smaller than its radius
SMALLEST_FACE = 15.0  # the radius of a face about 40 pixels wide
SMALLEST_OBJECT = 4.0
ROUTINE_PIXELS = 2_000_000  # about the most in the scans that come first
CROWD = 3.0  # finer scans for faces stop when every face found is this much larger than what they look for
PATIENCE = 3  # doubtful proposals that may fail
SURE = 0.9  # a fit's score that ends the search for the likeliest object


@storable("finder")
@dataclass(frozen=True, eq=False)
class Finder:
    """Finds a model's object anywhere in an image.

    Attributes:
        mean: (n, 2) the standardised mean shape.
        detector: proposes its poses.
        radii: (2,) the small and the large end of the training objects' radii, in pixels.
        usual: (3,) the usual radius over the root of the image's area, and centre over its width and height.
        detail: the pixels per radius beyond which a fit gains nothing.
        any_size: whether the object comes in all sizes, as faces do.
    """

    mean: np.ndarray
    detector: Detector
    radii: np.ndarray
    usual: np.ndarray
    detail: float
    any_size: bool

    def __post_init__(self) -> None:
        expect("the finder's mean shape", self.mean, np.float64, None, 2)
        if not isinstance(self.detector, Detector):
            raise ActiveShapeError(f"expected a detector in the finder, found a {type(self.detector).__name__}")
        expect("the finder's radii", self.radii, np.float64, 2)
        expect("the finder's usual pose", self.usual, np.float64, 3)
        for size in (*self.radii, self.usual[0], self.detail):
            expect_within("each of the finder's sizes", size, 1e-12, 1e12)

    @classmethod
    def learn(cls, examples: Examples, rotation: float | None, rng: np.random.Generator) -> "Finder":
        """`rotation` is in degrees either way. None is 30, or as much as the examples show."""
        mean = examples.shape_model.mean
        poses = np.hstack(pose(mean, examples.shapes))
        if rotation is None:
            rotation = _rotation_shown(poses)
        detector = learn_detector(examples.pyramids, poses, math.radians(min(rotation, 180)), rng)
        radii = abs(poses[:, 0])
        unmirrored = np.unique(examples.origins, return_index=True)[1]
        width, height = examples.image_sizes[unmirrored].T
        centres = poses[unmirrored, 1]
        usual = np.median([radii[unmirrored] / np.sqrt(width * height), centres.real / width, centres.imag / height], 1)
        detail = np.median(radii * [abs(pyramid.levels[0, 3]) for pyramid in examples.pyramids])
        any_size = examples.scheme.detector == "face"
        return cls(mean, detector, np.quantile(radii, [0.1, 0.9]), usual, float(detail), any_size)

    def find(self, source: ImageSource, attempt: Attempt, max_objects: int | None) -> list[Fit]:
        """The objects whose fits are ok, largest first."""
        search, routine, extra = self._plan(source, attempt)

        def large_enough() -> float:
            """The radius that another object would have to pass."""
            return search.found[max_objects - 1][0] if max_objects and len(search.found) >= max_objects else 0.0

        def scan(radii: list[float], finest: float) -> None:
            search.scan(radii, finest)
            search.correct(CLEAR_PEAK)
            search.confirm(CLEAR)

        def settle() -> None:
            search.drop_smaller(large_enough())
            search.correct()
            search.confirm(FAIR, PATIENCE + len(search.found))

        for radii in routine:
            if radii[0] * REACH > large_enough():
                scan(radii, routine[-1][-1])
        settle()
        for radii in extra:
            unlikely = self.any_size and search.found and search.found[-1][0] > CROWD * radii[0]
            if unlikely or large_enough() > radii[0] * REACH:
                break
            scan(radii, radii[-1])
            settle()
        if not search.found:
            search.confirm(FAINT, PATIENCE)
        return [fit for _, fit in search.found[:max_objects]]

    def best(self, source: ImageSource, attempt: Attempt) -> Fit:
        """The fit of the likeliest object, ok or not."""
        search, routine, extra = self._plan(source, attempt)
        for radii in routine:
            search.scan(radii, routine[-1][-1])
        search.correct()
        for radii in extra:
            if search.proposals.scores[0] < CLEAR:
                search.scan(radii, radii[-1])
                search.correct()
        tried: list[tuple[float, Fit]] = []
        while len(search.proposals.scores) and len(tried) <= PATIENCE:
            score, fit = search.proposals.scores[0], search.fit_next()
            tried.append((score + fit.score, fit))
            if fit.ok and fit.score >= SURE:
                break
        return max(tried, key=lambda pair: pair[0])[1]

    def _plan(self, source: ImageSource, attempt: Attempt) -> tuple[Search, list[list[float]], list[list[float]]]:
        """A new search, and batches of radii for it, largest first: the routine ones, and those that cost much more."""
        picture = Picture(source)
        search = Search(picture, attempt, self.detector, self.mean, self.detail)
        size, x, y = self.usual.tolist()
        usual = size * picture.side
        search.guess(usual, complex(x * picture.width, y * picture.height))
        largest = max(0.6 * min(picture.width, picture.height), 0.4 * picture.side)
        if self.any_size:
            low, high = SMALLEST_FACE, largest
        else:
            low, high = min(self.radii[0], usual) / 2, min(max(self.radii[1], usual) * 2, max(largest, usual))
        low = max(low, SMALLEST_OBJECT)
        count = round(math.log(max(high / low, 1), SCALE_STEP))
        radii = [low * SCALE_STEP**k for k in range(count, -1, -1)]
        # A power of two, because a JPEG decodes quickly at those reductions.
        pixel = 2.0 ** round(math.log2(picture.side / math.sqrt(ROUTINE_PIXELS)))
        split = max(sum(radius >= PIXELS_PER_RADIUS * pixel for radius in radii), 1)
        return search, _batches(radii[:split], 3), _batches(radii[split:], 2)


def _batches(radii: list[float], size: int) -> list[list[float]]:
    return [radii[first : first + size] for first in range(0, len(radii), size)]


def _rotation_shown(poses: np.ndarray) -> float:
    """Degrees either way. Examples that spread over more than a half turn are taken to come at any angle."""
    shown = float(np.quantile(abs(np.angle(poses[:, 0], deg=True)), 0.98))
    return 180.0 if shown > 90 else max(shown, DEFAULT_ROTATION)
