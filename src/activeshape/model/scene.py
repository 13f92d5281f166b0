"""What a fit sees of an image: grey pixels at the detail that it needs, colour, and features computed once."""

import math
from collections.abc import Callable, Hashable
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from .._core.kernels.pyramid import NO_PYRAMID, NO_REGION, Pyramid, Region, luminance, with_channels
from ..geometry.warping import halved
from ..images import ImageSource, as_grey, image_size, read_colour, read_reduced
from ..images.grey_levels import check_size
from .fit import Fit

if TYPE_CHECKING:
    from .tracking.observing import Watch

Features = TypeVar("Features")

SMALL = 2_500_000  # pixels: up to here, a second decoding would cost more than a reduced one saves


class Scene:
    """One image, decoded no more finely than each use of it needs. All coordinates are those of the full image.

    A model takes a scene wherever it takes an image. Give it the same one again, and nothing is computed twice.
    Scenes of one image can also share their `features`, which take far less memory than its pixels.
    """

    def __init__(self, source: ImageSource, features: dict[Hashable, Any] | None = None) -> None:
        self._source = source
        self._path = source if isinstance(source, str | PathLike) else None
        self._grey: np.ndarray = np.empty((0, 0), np.uint8)
        self._reduction: float = math.inf
        self._whole: tuple[Pyramid, float] | None = None
        self._features = {} if features is None else features

    @classmethod
    def of(cls, image: ImageSource | Scene) -> Scene:
        return image if isinstance(image, Scene) else cls(image)

    @cached_property
    def size(self) -> tuple[int, int]:
        """The width and height."""
        if self._path is not None and self.reduction > 1:
            return image_size(self._path)
        height, width = (self.grey if self._frame is None else self._frame).shape[:2]
        return width, height

    @property
    def reduction(self) -> float:
        """How many pixels of the image lie along one of those that have been decoded so far."""
        return self._reduction

    @property
    def side(self) -> float:
        """Of a square as large."""
        return math.sqrt(self.size[0] * self.size[1])

    @property
    def grey(self) -> np.ndarray:
        """All of it, as uint8."""
        self._decode(1)
        return self._grey

    @cached_property
    def colour(self) -> np.ndarray:
        """All of it, as uint8 RGB."""
        return read_colour(self._source) if self._frame is None else self._frame

    @cached_property
    def pixels(self) -> np.ndarray:
        """All of it, for kernels: in colour, unless it was given as an array of grey."""
        is_grey = isinstance(self._source, np.ndarray) and self._source.ndim == 2
        return with_channels(self.grey if is_grey else self.colour)

    def halved(self, times: int) -> np.ndarray:
        """`colour` at every other pixel, so many times over."""
        while len(self._halvings) <= times:
            self._halvings.append(halved(self._halvings[-1]))
        return self._halvings[times]

    @cached_property
    def _halvings(self) -> list[np.ndarray]:
        return [self.colour]

    def features(self, key: Hashable, compute: Callable[[], Features]) -> Features:
        """What `compute` gave the first time that this key was asked for."""
        if key not in self._features:
            self._features[key] = compute()
        return self._features[key]

    def pyramid(self, step: float) -> Pyramid:
        """The whole image, fine enough to be sampled every `step` pixels."""
        if self._whole is None or step < self._whole[1]:
            self._decode(step)
            corners = np.array([(0, 0), self._grey.shape[::-1]], float)
            # The corners' radius is half the diagonal: this keeps a finer level too, for close-ups.
            resolution = math.hypot(*self.size) / step
            self._whole = self._enlarged(Pyramid.around(self._grey, corners, resolution, margin=0.0)), step
        return self._whole[0]

    def view(self, points: np.ndarray, resolution: float, step: float = 1, reach: float = math.inf) -> View:
        """The surroundings of a shape, at `resolution` pixels a radius if pixels `step` wide allow that.

        More than `reach` radii beyond the points, it may be cut off.
        """
        if self._frame is not None and not self._grey.size:  # making all of a frame grey would cost as much as a fit
            return View(Region.around(self._frame, points, resolution, reach=reach), self)
        self._decode(step)
        if self.reduction == 1:
            return View(Region.around(self._grey, points, resolution, reach=reach), self)
        points = (points - (self.reduction - 1) / 2) / self.reduction
        return View(self._enlarged(Pyramid.around(self._grey, points, resolution, reach=reach)), self)

    def inward(self, points: np.ndarray) -> np.ndarray:
        """Points of the user's image, in this scene. They differ only in one that is mirrored or turned."""
        return points

    def outward(self, fit: Fit) -> Fit:
        """A fit in this scene, in the user's image."""
        return fit

    @cached_property
    def _frame(self) -> np.ndarray | None:
        """The source, if it is 8-bit RGB in memory. Up to four rows may be channels instead."""
        source = self._source
        is_rgb = isinstance(source, np.ndarray) and source.dtype == np.uint8 and source.shape[2:] == (3,)
        if isinstance(source, np.ndarray) and is_rgb and min(source.shape[:2]) > 4:
            check_size(source.shape[1], source.shape[0])
            return np.ascontiguousarray(source)
        return None

    def _decode(self, step: float) -> None:
        if self.reduction <= max(step, 1) and self._grey.size:
            return
        if self._frame is not None:
            self._grey, self._reduction = luminance(self._frame), 1
        elif self._path is None:
            self._grey, self._reduction = as_grey(self._source), 1
        else:
            self._grey, self._reduction = read_reduced(self._path, step if step > 1 and self.side**2 > SMALL else 1)

    def _enlarged(self, pyramid: Pyramid) -> Pyramid:
        """A pyramid of the decoded pixels, in the full image's coordinates."""
        if self.reduction == 1:
            return pyramid
        shift = (self.reduction - 1) / 2
        return pyramid.transformed(np.array([[self.reduction, 0, shift], [0, self.reduction, shift]]))


class View:
    """What the stages and the confidence model are shown of one object: the grey pixels around it, and its scene.

    Attributes:
        region, cut: the pyramid is cut from its region only when it is needed, so a fit can do that in its own call.
        scene: there may be none in training, as only the objects' surroundings are kept.
        evidence: what a stage leaves for the confidence model.
        watch: a tracker's, if it follows the object.
    """

    def __init__(self, pixels: Pyramid | Region, scene: Scene | None = None) -> None:
        self.region, self.cut = (pixels, NO_PYRAMID) if isinstance(pixels, Region) else (NO_REGION, pixels)
        self.scene = scene
        self.evidence: Any = None
        self.watch: Watch | None = None

    @property
    def pyramid(self) -> Pyramid:
        if self.cut is NO_PYRAMID:
            self.cut = Pyramid.of(self.region)
        return self.cut
