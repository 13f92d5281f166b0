"""An image that is decoded no more finely than each use of it needs."""

import math
from collections.abc import Callable
from dataclasses import replace
from os import PathLike

import numpy as np

from ..fit import Fit
from ..images import ImageSource, as_grey, image_size, read_reduced
from ..kernels.pyramid import Pyramid

Attempt = Callable[[np.ndarray, np.ndarray], Fit]  # fits a grey image from a start shape

SMALL = 2_500_000  # pixels: up to here, a second decoding would cost more than a reduced one saves


class Picture:
    """Takes and gives the coordinates of the full image, whatever was decoded."""

    def __init__(self, source: ImageSource) -> None:
        self._path = source if isinstance(source, str | PathLike) else None
        self._grey, self._factor = np.empty((0, 0), np.uint8), np.inf
        self._pyramid: tuple[Pyramid, float] | None = None
        if self._path is not None:
            self.width, self.height = image_size(self._path)
        if self._path is None or self.width * self.height <= SMALL:
            self._grey, self._factor = as_grey(source), 1
            self.height, self.width = self._grey.shape
        self.side = math.sqrt(self.width * self.height)  # of a square as large

    def pyramid(self, step: float) -> Pyramid:
        """The whole image, fine enough to be sampled every `step` pixels."""
        if self._pyramid is None or step < self._pyramid[1]:
            self._decode(step)
            corners = np.array([(0, 0), self._grey.shape[::-1]], float)
            # The corners' radius is half the diagonal: this keeps a finer level too, for close-ups.
            whole = Pyramid.around(self._grey, corners, math.hypot(self.width, self.height) / step, reach=0.0)
            if self._factor > 1:
                shift = (self._factor - 1) / 2
                whole = whole.transformed(np.array([[self._factor, 0, shift], [0, self._factor, shift]]))
            self._pyramid = whole, step
        return self._pyramid[0]

    def fit(self, attempt: Attempt, start: np.ndarray, step: float, wary: bool = False) -> Fit:
        """The attempt's fit from `start`, on pixels no wider than `step`.

        If `wary`, finer pixels are decoded only when a fit on those at hand is ok.
        """
        if wary and self._factor > max(step, 1) and not (rough := self.fit(attempt, start, math.inf)).ok:
            return rough
        self._decode(step)
        factor, shift = self._factor, (self._factor - 1) / 2
        if factor == 1:
            return attempt(self._grey, start)
        fit = attempt(self._grey, (start - shift) / factor)
        return replace(fit, points=fit.points * factor + shift, steps=tuple(s * factor + shift for s in fit.steps))

    def _decode(self, step: float) -> None:
        if self._path is not None and self._factor > max(step, 1):
            self._grey, self._factor = read_reduced(self._path, step)
