"""At which sizes to look for a model's object, and how hard."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..errors import ActiveShapeError
from ..examples import Examples
from ..fit import Fit
from ..geometry import pose
from ..images import ImageSource
from ..storage import expect, expect_within, storable
from .cells import PIXELS_PER_RADIUS
from .detector import Detector
from .learning import learn_detector
from .picture import Attempt, Picture
from .search import Search

DEFAULT_ROTATION = 30.0
SCALES_PER_OCTAVE = 3
REACH = 0.8  # a scan at one radius sees objects down to this share of it
SMALLEST_FACE = 17.0  # the radius of a face about 40 pixels wide
SMALLEST_OBJECT = 4.0
ROUTINE_PIXELS = 2_000_000  # a scan of more is made only if there is reason to expect something that small

# Scores of proposals: a clear one is fitted at once, a fair one after the scans, a faint one if nothing else was found.
CLEAR, FAIR, FAINT = 0.75, 0.6, 0.35
PATIENCE = 3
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
        (width, height), centres = (
            examples.image_sizes[unmirrored].T,
            poses[unmirrored, 1],
        )
        usual = np.median([radii[unmirrored] / np.sqrt(width * height), centres.real / width, centres.imag / height], 1)
        detail = np.median(radii * [abs(pyramid.levels[0, 3]) for pyramid in examples.pyramids])
        any_size = examples.scheme.detector == "face"
        return cls(mean, detector, np.quantile(radii, [0.1, 0.9]), usual, float(detail), any_size)

    def find(self, source: ImageSource, attempt: Attempt, max_objects: int | None) -> list[Fit]:
        """The objects whose fits are ok, largest first."""
        picture = Picture(source)
        search = Search(picture, attempt, self.detector, self.mean, self.detail)
        for radius in self._scan(picture, search):
            search.confirm(CLEAR)
            if max_objects is not None and np.count_nonzero(search.radii >= radius) >= max_objects:
                break
        if max_objects is not None and len(search.found) >= max_objects:
            search.retain(abs(search.poses[:, 0]) > np.sort(search.radii)[-max_objects])
        search.confirm(FAIR, PATIENCE + len(search.found))
        if not search.found:
            search.confirm(FAINT, PATIENCE)
        return [search.found[i] for i in np.argsort(-search.radii)[:max_objects]]

    def best(self, source: ImageSource, attempt: Attempt) -> Fit:
        """The fit of the likeliest object, ok or not."""
        picture = Picture(source)
        search = Search(picture, attempt, self.detector, self.mean, self.detail)
        for radius in self._scan(picture, search):
            if radius * REACH < _routine_radius(picture) and search.scores[0] >= CLEAR:
                break
        tried: list[tuple[float, Fit]] = []
        while len(search.scores) and len(tried) <= PATIENCE:
            score, fit = search.scores[0], search.fit_next()
            tried.append((score + fit.score, fit))
            if fit.ok and fit.score >= SURE:
                break
        return max(tried, key=lambda pair: pair[0])[1]

    def _scan(self, picture: Picture, search: Search) -> Iterator[float]:
        """Propose an octave of sizes at a time, largest first. After each, yield the least radius covered so far."""
        radii, routine = self._radii(picture), _routine_radius(picture)
        size, x, y = self.usual
        guesses = np.array([[size * picture.side, complex(x * picture.width, y * picture.height)]])
        coarse, fine = radii[radii >= routine], radii[radii < routine]
        for octave in _octaves(coarse):
            search.propose(octave, coarse[-1], guesses)
            guesses = guesses[:0]
            yield octave[-1] * REACH
        for octave in _octaves(fine):
            if search.found and search.radii.min() > 3 * octave[0]:
                return
            search.propose(octave, octave[-1], guesses)
            guesses = guesses[:0]
            yield octave[-1] * REACH

    def _radii(self, picture: Picture) -> np.ndarray:
        """The sizes to scan at, largest first."""
        largest = max(min(picture.width, picture.height) * 0.6, picture.side * 0.4)
        if self.any_size:
            low, high = SMALLEST_FACE, largest
        else:
            relative = self.usual[0] * picture.side
            low, high = min(self.radii[0], relative) / 2, min(max(self.radii[1], relative) * 2, max(largest, relative))
        low = max(low, SMALLEST_OBJECT)
        count = round(max(math.log2(high / low), 0) * SCALES_PER_OCTAVE)
        return low * 2 ** (np.arange(count, -1, -1) / SCALES_PER_OCTAVE)


def _octaves(radii: np.ndarray) -> list[np.ndarray]:
    return [radii[first : first + SCALES_PER_OCTAVE] for first in range(0, len(radii), SCALES_PER_OCTAVE)]


def _routine_radius(picture: Picture) -> float:
    """The least radius that a routine scan reaches: its pixels are a power of two wide, which a JPEG decodes quickly."""
    return PIXELS_PER_RADIUS * 2.0 ** round(math.log2(picture.side / math.sqrt(ROUTINE_PIXELS)))


def _rotation_shown(poses: np.ndarray) -> float:
    """Degrees either way. Examples that spread over more than a half turn are taken to come at any angle."""
    shown = float(np.quantile(abs(np.angle(poses[:, 0], deg=True)), 0.98))
    return 180.0 if shown > 90 else max(shown, DEFAULT_ROTATION)
