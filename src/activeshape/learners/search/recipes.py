"""The published methods. Each is a list of levels for the one search loop, with its paper's values as defaults.

docs/methods.md gives the sources, and the values that were chosen where a paper is silent.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar

import numpy as np

from ..._core.checks import expect_within
from ..._core.errors import ActiveShapeError
from ..._core.threads import Progress
from ...geometry import procrustes
from ...model.protocols import Stage
from ...profiles.base import Profile
from ...profiles.dct import DctProfile
from ...profiles.gabor import GaborProfile
from ...profiles.line import LineProfile
from ...profiles.patch import PatchProfile
from ..common.examples import Examples
from ..recipe import Recipe
from .levels import PYRAMIDS
from .stage import LevelSettings
from .training import learn_level

SMALLEST_LEVEL = 8  # pixels across the object

Sizes = int | tuple[int, ...]
Level = tuple[LevelSettings, tuple[Profile, ...]]


def _several(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, tuple | list) else (value,)


@dataclass(frozen=True, kw_only=True)
class SearchMethod(Recipe):
    """The options that all the published methods have. `LevelSettings` explains those of one level.

    Attributes:
        size: the object is rescaled so that, on the finest level, its longer side has this many pixels.
        levels: of the pyramid; each halves the one before.
        window: one for all the levels, or one for each, coarsest first. So is `iterations`.
        threshold: applies on the finest level.
        shrinkage: the share of the mean variance that is added to each of a profile's variances.
        profile: one to use in place of the method's own, or several for each landmark to choose from.
    """

    size: float = 180
    levels: int = 4
    pyramid: str = "gaussian"
    window: Sizes = 5
    exhaustive: bool = True
    threshold: float | None = None
    variance: float = 0.95
    bound: float = 1.4
    iterations: Sizes = 4
    convergence: float = 0.7
    shrinkage: float = 0.01
    profile: Profile | tuple[Profile, ...] | None = None

    # The options that only shape the method's own profile.
    _OF_PROFILE: ClassVar[tuple[str, ...]] = ("shrinkage",)

    def __post_init__(self) -> None:
        expect_within("size", self.size, 2 * SMALLEST_LEVEL + 1, 1000)
        if self.pyramid not in list(PYRAMIDS):
            raise ActiveShapeError(f"expected pyramid to be {' or '.join(PYRAMIDS)}, found {self.pyramid!r}")
        deepest = math.floor(math.log2(self.size / SMALLEST_LEVEL)) + 1
        if self.pyramid == "wavelet":  # Wang et al., equation 21
            deepest = math.ceil(min(math.log2(self.size / SMALLEST_LEVEL), 5)) - 1
        expect_within(f"levels of a {self.pyramid} pyramid at size {self.size}", self.levels, 1, deepest, int)
        for _, profiles in self.plan(self.size / 2):
            if not profiles or not all(isinstance(profile, Profile) for profile in profiles):
                raise ActiveShapeError(f"expected profile to be a Profile or several, found {profiles!r:.60}")
            if len({profile.on_normal for profile in profiles}) > 1:
                raise ActiveShapeError("expected every profile to search a line, or every one a square, found both")
        if self.profile is not None:
            unused = [f.name for f in fields(self) if f.name in self._OF_PROFILE and getattr(self, f.name) != f.default]
            if unused:
                raise ActiveShapeError(f"expected {unused[0]} to be set on the profile, found it beside it")

    def resolution(self, shapes: np.ndarray) -> float:
        return self._resolution(procrustes(shapes)[0])

    def learn_stages(self, examples: Examples, rng: np.random.Generator, progress: Progress) -> list[list[Stage]]:
        plan, levels = self.plan(self._resolution(examples.shape_model.mean)), []
        for settings, profiles in plan:
            levels.append(learn_level(examples, settings, profiles))
            progress("Learning profiles", len(levels) / len(plan))
        return [list(stages) for stages in zip(*levels, strict=True)]

    def plan(self, resolution: float) -> list[Level]:
        """The levels in the order they are searched, if the finest has this many pixels a radius."""
        return [
            (settings, self._chosen_profiles()) for settings in self._settings(resolution, self.window, self.iterations)
        ]

    def profiles(self) -> Sequence[Profile]:
        """The method's own."""
        raise NotImplementedError

    def _chosen_profiles(self) -> tuple[Profile, ...]:
        return tuple(self.profiles()) if self.profile is None else _several(self.profile)

    def _resolution(self, mean: np.ndarray) -> float:
        return self.size / max(float(np.ptp(mean, axis=0).max()), 1)

    def _settings(self, resolution: float, window: Sizes, iterations: Sizes) -> list[LevelSettings]:
        windows, limits = self._each_level("window", window), self._each_level("iterations", iterations)
        levels = [
            LevelSettings(
                resolution=resolution / 2**level,
                pyramid=self.pyramid,
                window=windows[-1 - level],
                exhaustive=self.exhaustive,
                threshold=None,
                variance=self.variance,
                bound=self.bound,
                iterations=limits[-1 - level],
                convergence=self.convergence,
            )
            for level in reversed(range(self.levels))
        ]
        return [*levels[:-1], replace(levels[-1], pyramid=None, threshold=self.threshold)]

    def _each_level(self, name: str, value: Sizes) -> tuple[int, ...]:
        values = _several(value)
        if len(values) not in (1, self.levels):
            raise ActiveShapeError(f"expected one {name} value, or one for each of {self.levels} levels, found {value}")
        return values * (self.levels // len(values))


@dataclass(frozen=True, kw_only=True)
class Multires(SearchMethod):
    """Cootes, Taylor and Lanitis (1994): 1-D profiles of `length`, coarse to fine on a Gaussian pyramid."""

    length: int = 17
    levels: int = 5
    window: Sizes = 3
    variance: float = 0.98
    bound: float = 3.0
    convergence: float = 0.95

    _OF_PROFILE = ("shrinkage", "length")

    def profiles(self) -> Sequence[Profile]:
        return [LineProfile(length=self.length, shrinkage=self.shrinkage)]


@dataclass(frozen=True, kw_only=True)
class Classic(Multires):
    """Cootes, Taylor, Cooper and Graham (1995): 1-D profiles at one resolution, so with a long search line."""

    size: float = 90
    levels: int = 1
    length: int = 25
    window: Sizes = 7
    iterations: Sizes = 20


@dataclass(frozen=True, kw_only=True)
class PatchMethod(SearchMethod):
    """The options of the methods with 2-D profiles. `PatchProfile` explains them.

    Attributes:
        patch: a side, or several for each landmark to choose from.
    """

    patch: Sizes = 13
    mask: str = "gradient"
    sigmoid: float = 100.0

    _OF_PROFILE = ("shrinkage", "patch", "mask", "sigmoid", "subspace", "coefficients")

    def profiles(self) -> Sequence[Profile]:
        shared: dict[str, Any] = {"mask": self.mask, "sigmoid": self.sigmoid, "shrinkage": self.shrinkage}
        return [self._profile(PatchProfile(patch=patch, **shared)) for patch in _several(self.patch)]

    def _profile(self, plain: PatchProfile) -> Profile:
        return plain


@dataclass(frozen=True, kw_only=True)
class Stacked(PatchMethod):
    """Milborrow and Nicolls (2008): a whole search with 1-D profiles, then one with 2-D profiles.

    The first has profiles of `length`, `line_window` candidates and modes within `line_bound`.
    """

    length: int = 17
    line_window: Sizes = 7
    line_bound: float = 1.8
    variance: float = 0.9
    convergence: float = 0.5
    shrinkage: float = 0.5

    def plan(self, resolution: float) -> list[Level]:
        expect_within("line_bound", self.line_bound, 0, 100)
        for window in self._each_level("line_window", self.line_window):
            expect_within("line_window", window, 2, 64, int)
        line = LineProfile(length=self.length)
        first = [
            replace(settings, bound=self.line_bound)
            for settings in self._settings(resolution, self.line_window, self.iterations)
        ]
        return [(settings, (line,)) for settings in first] + super().plan(resolution)


@dataclass(frozen=True, kw_only=True)
class Pca(PatchMethod):
    """Seshadri and Savvides (2009): the distance of a 2-D profile from its reconstruction in a `subspace`."""

    subspace: float = 0.97
    variance: float = 0.85
    convergence: float = 0.3
    shrinkage: float = 0.1

    def _profile(self, plain: PatchProfile) -> Profile:
        return replace(plain, subspace=self.subspace)


@dataclass(frozen=True, kw_only=True)
class Dct(PatchMethod):
    """Yasuda's thesis: the first `coefficients` of a 2-D profile's discrete cosine transform."""

    patch: Sizes = 8
    coefficients: int = 25

    def _profile(self, plain: PatchProfile) -> Profile:
        return DctProfile(**vars(plain), coefficients=self.coefficients)


@dataclass(frozen=True, kw_only=True)
class Gabor(PatchMethod):
    """Wang et al.: 2-D profiles on the upper levels of a wavelet pyramid, and Gabor jets on the finest.

    `sigmoid` applies to a profile whose absolute sum is 1. `GaborProfile` explains `bunch` and `similarity`.
    Unless `window` is given, it is 4 on the finest level and doubles on each above. Unless `iterations` is, the
    finest level has up to 12 and each other level one: more steps in windows so wide lead the shape astray.
    """

    size: float = 160
    levels: int = 3
    pyramid: str = "wavelet"
    window: Sizes = ()
    threshold: float | None = 1.0
    variance: float = 0.98
    bound: float = 3.0
    iterations: Sizes = ()
    convergence: float = 0.95
    shrinkage: float = 0.2
    patch: Sizes = 10
    sigmoid: float = 0.1
    bunch: int = 1
    similarity: str = "phase"

    def plan(self, resolution: float) -> list[Level]:
        windows = tuple(4 << level for level in reversed(range(self.levels))) if self.window == () else self.window
        iterations = (1,) * (self.levels - 1) + (12,) if self.iterations == () else self.iterations
        *upper, finest = self._settings(resolution, windows, iterations)
        if not upper and self.profile is not None:
            raise ActiveShapeError("expected levels above the jets' for the profile to search, found none")
        jets = GaborProfile(bunch=self.bunch, similarity=self.similarity)
        return [(settings, self._chosen_profiles()) for settings in upper] + [(finest, (jets,))]

    def _profile(self, plain: PatchProfile) -> Profile:
        return replace(plain, sigmoid=plain.sigmoid * plain.patch**2)  # the sum is the mean times the area
