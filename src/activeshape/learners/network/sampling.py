"""What the networks learn from: windows on the training images, disturbed at random."""

import math
from typing import NamedTuple

import numpy as np

from ..._core.threads import Progress, thread_map
from ...geometry import to_complex
from ...geometry.warping import reduced
from ..common.examples import Examples
from ..common.out_of_fold import evenly
from ..confidence.logistic import sigmoid
from .architecture import STRIDE
from .settings import SETTINGS
from .windows import Layout, Window, places


class Picture(NamedTuple):
    """A training image, at no more detail than its windows need."""

    pixels: np.ndarray
    reduction: int

    def cut(self, window: Window) -> np.ndarray:
        centre = (window.centre - (self.reduction - 1) / 2 * (1 + 1j)) / self.reduction
        return window._replace(centre=centre, step=window.step / self.reduction).cut(self.pixels)


class WindowSample(NamedTuple):
    """A window on an object, and the right answers."""

    picture: np.ndarray
    points: np.ndarray  # (keys, 2) in the window
    weights: np.ndarray  # (keys,) of those in the loss
    answers: np.ndarray  # (keys + 3,) the presence and the rest of a `Look`, as 0 or 1; NaN if unknown


class DetectorSample(NamedTuple):
    picture: np.ndarray
    answers: np.ndarray  # (outputs, cells), with the heat as a chance


class Sampler:
    """Draws samples on examples.

    Args:
        degrees: how far either way the objects may be turned.
        sided: whether to teach the network to tell the object from its mirror image.
    """

    def __init__(
        self, examples: Examples, layout: Layout, keys: np.ndarray, degrees: float, sided: bool, progress: Progress
    ) -> None:
        self._examples, self._layout, self._keys, self._degrees, self._sided = examples, layout, keys, degrees, sided
        self._shapes = to_complex(examples.shapes)
        self._a, self._b = layout.pose(self._shapes)
        # A small object is not enlarged for the detector, which would only make a large image slower.
        self.detector_radius = float(np.clip(np.median(abs(self._a)), *SETTINGS.detector_radii))
        may_crowd = degrees == 180 or max(map(len, examples.companions.values())) > 1
        self._neighbour_share = SETTINGS.neighbour_shares[may_crowd]
        self._pictures = self._read(progress)
        self.usable = np.isin(np.arange(len(examples)), list(self._pictures))

    def picture(self, i: int) -> Picture:
        return self._pictures[i]

    def window_on(self, i: int, rng: np.random.Generator, strength: float = 1) -> Window:
        """As from a start that is somewhat off."""
        turn = (SETTINGS.turn if self._layout.turns else SETTINGS.upright_turn) * rng.normal()
        a = self._a[i] * np.exp(strength * complex(SETTINGS.growth * rng.normal(), turn))
        return self._layout.window(a, self._b[i] + a * strength * SETTINGS.shift * _noise(rng))

    def window_beside(self, i: int, rng: np.random.Generator) -> Window:
        """On no object: between them, on a part of one, or anywhere in the image."""
        a = self._a[i] * (np.exp(2j * np.pi * rng.random()) if self._degrees == 180 else 1)
        others, reach = self._examples.companions[i], 1.0
        while True:
            b = self._b[i] + a * reach * _noise(rng) if reach > 2 or rng.random() < 0.5 else self._anywhere(i, rng)
            if (abs(b - self._b[others]) > abs(self._a[others])).all():
                return self._layout.window(a, b)
            reach *= 1.2

    def window_sample(self, i: int, other: int, rng: np.random.Generator) -> WindowSample:
        examples, keys, chance = self._examples, self._keys, rng.random()
        window = self.window_on(i, rng, SETTINGS.rough if rng.random() < SETTINGS.rough_share else 1)
        if self._degrees == 180 and rng.random() < SETTINGS.any_turn_share:
            a = window.step * self._layout.resolution * np.exp(1j * np.pi * rng.uniform(-0.5, 0.5))
            window = self._layout.window(a, self._b[i])
        weights = np.where(examples.known[i, keys], 1, SETTINGS.guess_weight)
        answers = np.r_[np.where(examples.known[i] | examples.absent[i], examples.known[i], np.nan)[keys], 1, 1, 1]
        if chance < SETTINGS.empty_share:
            window, weights, answers = self.window_beside(i, rng), 0 * weights, np.nan * answers
            answers[-3] = 0
        elif self._sided and chance > 1 - SETTINGS.mirrored_share:
            window, weights, answers = window._replace(mirrored=True), 0 * weights, np.nan * answers
            answers[-2] = 0
        elif self._degrees == 180 and rng.random() < SETTINGS.reversed_share:
            window, weights, answers = window._replace(step=-window.step), 0 * weights, np.nan * answers
            answers[-1] = 0
        window = window._replace(skew=SETTINGS.skew * _noise(rng))
        picture, points = self._pictures[i].cut(window), window.from_image(self._shapes[i])
        while chance >= SETTINGS.empty_share and rng.random() < self._neighbour_share:
            picture, _, _ = self._with_neighbour(picture, window, i, other, rng)
        return WindowSample(picture, np.c_[points.real, points.imag][keys], weights, answers)

    def detector_sample(self, i: int, other: int, rng: np.random.Generator) -> DetectorSample:
        radius, side = self.detector_radius, SETTINGS.detector_side
        turn = math.radians(self._degrees) * rng.uniform(-1, 1)
        step = abs(self._a[i]) / radius * np.exp(complex(SETTINGS.detector_growth * rng.normal(), turn))
        is_near = rng.random() < SETTINGS.near_share
        centre = self._b[i] + step * side / 4.5 * _noise(rng) if is_near else self._anywhere(i, rng)
        window, rows = Window(centre, step, side, side, SETTINGS.skew * _noise(rng)), self._examples.companions[i]
        picture, a, b = self._pictures[i].cut(window), self._a[rows] / step, window.from_image(self._b[rows])
        while is_near and rng.random() < self._neighbour_share:
            picture, other_a, other_b = self._with_neighbour(picture, window, i, other, rng)
            a, b = np.append(a, other_a), np.append(b, other_b)
        nearest = abs(b[:, None] - window.cells).argmin(0)
        way, size = (b[nearest] - window.cells) / STRIDE, abs(a[nearest])
        direction = a[nearest] / size * self._layout.turns
        heat = np.exp(-0.5 * abs(way * STRIDE / (SETTINGS.centre_spread * radius)) ** 2)
        turns = [part for z in (direction, direction**2) for part in (z.real, z.imag)]
        return DetectorSample(picture, np.array([heat, way.real, way.imag, 2 * np.log(size / radius), *turns]))

    def _with_neighbour(
        self, picture: np.ndarray, window: Window, i: int, other: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, complex, complex]:
        """The picture with the object `other` pasted beside and behind example `i`, and its pose in the window."""
        size, angle = abs(self._a[i] / window.step), 2 * np.pi * rng.random(2)
        b = window.from_image(self._b[i]) + size * rng.uniform(*SETTINGS.neighbour_distances) * np.exp(1j * angle[0])
        turn = np.exp(1j * angle[1]) if self._degrees == 180 else window.step / abs(window.step)
        step = abs(self._a[other]) / size * turn * np.exp(SETTINGS.neighbour_growth * rng.normal())
        source = Window(self._b[other] - step * b, step, window.width, window.height)
        own, pasted = picture.astype(np.float32), self._pictures[other].cut(source).astype(np.float32)
        pasted += math.expm1(SETTINGS.neighbour_contrast * rng.normal()) * (figure := _from_background(pasted))
        # Of two pixels, the one that is less like its background stays, so that limbs and bodies really touch.
        stands_out = sigmoid((abs(figure) - abs(_from_background(own))) @ np.full((3, 1), 1 / 24, np.float32))
        cover = _ellipse(source, self._shapes[other], 1.7) * (1 - _ellipse(window, self._shapes[i], 0.7))
        mixed = own + cover * stands_out * (pasted - own)
        return mixed.round().clip(0, 255).astype(np.uint8), self._a[other] / step, b

    def _anywhere(self, i: int, rng: np.random.Generator) -> complex:
        return complex(*rng.random(2) * self._examples.image_sizes[i])

    def _read(self, progress: Progress) -> dict[int, Picture]:
        examples = self._examples
        images = [rows for i, rows in examples.companions.items() if rows[0] == i]
        # The windows reduce it further as they need, which keeps their pixels much like those of a whole image.
        reductions = {rows[0]: max(int(abs(self._a[rows]).min() / self._layout.resolution / 2), 1) for rows in images}
        needed = sum(3 * examples.image_sizes[i].prod() / reduction**2 for i, reduction in reductions.items())
        images = evenly(images, max(int(len(images) * SETTINGS.memory / needed), 1))
        pictures: dict[int, Picture] = {}

        def read(rows: np.ndarray) -> None:
            pixels = reduced(examples.scene(rows[0]).colour, reductions[rows[0]])
            pictures.update(dict.fromkeys(rows.tolist(), Picture(pixels, reductions[rows[0]])))
            progress("Reading images", len(pictures) / len(examples))

        thread_map(read, images)
        return pictures


def _from_background(picture: np.ndarray) -> np.ndarray:
    return picture - np.median(picture[::8, ::8], (0, 1))


def _ellipse(window: Window, shape: np.ndarray, scale: float) -> np.ndarray:
    """(height, width, 1) a soft mask, `scale` times as large as the ellipse that has the spread of the points."""
    z = window.from_image(shape)
    offsets, spread = (places(window.width, window.height) - z.mean()).astype(np.complex64), z.var() + 1e-6
    elongation = complex(0.85 * ((z - z.mean()) ** 2).mean() / spread)
    squares = abs(offsets) ** 2 - (offsets**2 * elongation.conjugate()).real
    distances = np.sqrt(squares.clip(0) / float(spread * (1 - abs(elongation) ** 2)))
    return sigmoid(8 * (scale - distances)).reshape(window.height, window.width, 1)


def _noise(rng: np.random.Generator) -> complex:
    return complex(*rng.normal(size=2))
