"""What the heads learn from: windows on the training images, disturbed at random and described by the backbone."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from .._core.threads import Progress, thread_map
from ..geometry import to_complex
from ..learners.common.augmentation import clutter
from ..learners.common.examples import Examples
from ..model.scene import Scene
from .backbone import PATCH, Backbone
from .settings import SETTINGS
from .windows import Framing, Window, tiles

SIDE = SETTINGS.detector_side
TRIES = 12  # at a place with no object


class TrainingSample(NamedTuple):
    """A window and its tokens. It is on the image of an example, and on the example itself unless it is `empty`."""

    example: int
    window: Window
    empty: bool
    tokens: np.ndarray


class Crop(NamedTuple):
    """A sample before the backbone has seen it. `mosaic` windows lie along the picture that it will be part of."""

    window: Window
    empty: bool
    pixels: np.ndarray
    mosaic: int = 1


class FeatureCache:
    """Keeps the tokens of one training for the next, which describes only the objects that are new or have changed."""

    def __init__(self) -> None:
        self.samples: dict[str, dict[Hashable, TrainingSample]] = {}


Cut = Callable[[int, Scene, np.random.Generator], Crop]  # from an example and its image


class Sampler:
    """Makes the samples of one training."""

    def __init__(
        self, examples: Examples, backbone: Backbone, cache: FeatureCache, rng: np.random.Generator, progress: Progress
    ) -> None:
        self._examples, self._backbone, self._cache = examples, backbone, cache
        self._rng, self._progress = rng, progress
        self._shapes = to_complex(examples.shapes)
        self._count = min(round(SETTINGS.windows * len(examples) ** SETTINGS.windows_exponent), SETTINGS.most_windows)

    def around_objects(self, framing: Framing) -> list[TrainingSample]:
        def cut(i: int, scene: Scene, rng: np.random.Generator) -> Crop:
            strength = SETTINGS.rough if rng.random() < SETTINGS.rough_share else 1
            shape = self._shapes[i]
            errors = SETTINGS.point_noise * shape.std() * rng.uniform(0, 1.5) * _noise(rng, len(shape))
            if (absent := self._examples.absent[i]).any() and rng.random() < SETTINGS.stray_share:
                shape = np.where(absent, shape[~absent].mean(), shape)
            window = _disturbed(framing.around(shape + errors), strength, rng)
            if empty := rng.random() < SETTINGS.empty_share:
                window, scene = _elsewhere(window, scene, self._shapes[self._examples.companions[i]], rng)
            return Crop(window, empty, _recoloured(window.cut(scene), rng))

        return self._make("Describing objects", self._count, (framing.turns, framing.tokens), cut)

    def on_images(self, zoom: int, degrees: float) -> list[TrainingSample]:
        def cut(i: int, scene: Scene, rng: np.random.Generator) -> Crop:
            sizes, shares = zip(*SETTINGS.mosaics, strict=True)
            mosaic, shape = int(rng.choice(sizes, p=shares)), self._shapes[i]
            growth = math.exp(rng.normal(0, SETTINGS.detector_growth))
            step = abs(tiles(scene.size, SIDE**2, zoom)[0].step) * mosaic * growth
            step = min(step, shape.std() / SETTINGS.least_radius)
            side = SIDE // mosaic
            centre = np.array([shape.mean().real, shape.mean().imag]) + rng.uniform(-0.35, 0.35, 2) * side * step
            middle = np.array(scene.size) / 2
            leeway = abs(middle - side * step / 2) + step  # so that it shows as much of the image as it can
            turn = np.exp(1j * math.radians(rng.uniform(-degrees, degrees)))
            centre = complex(*centre.clip(middle - leeway, middle + leeway))
            centre = shape.mean() + (centre - shape.mean()) * turn
            window = Window(centre, step * turn, side, side, SETTINGS.skew * _noise(rng, 1)[0])
            return Crop(window, False, _recoloured(window.cut(scene), rng), mosaic)

        return self._make(
            "Describing images", round(SETTINGS.detector_windows * self._count), (zoom, round(degrees / 20)), cut
        )

    def _make(self, what: str, count: int, kind: Hashable, cut: Cut) -> list[TrainingSample]:
        """`count` samples, of the examples in turn, each as often as its weight says: systematic sampling."""
        examples, kept = self._examples, self._cache.samples.get(what, {})
        order = self._rng.permutation(len(examples))
        keys: dict[Hashable, int] = {}
        ends, copies = examples.weights[order].cumsum(), Counter[int]()
        for i in order[ends.searchsorted((np.arange(count) + 0.5) % ends[-1])].tolist():
            name = examples.dataset.name(i % len(examples.dataset))
            keys[kind, name, examples.labels[i].tobytes(), examples.flipped[i], copies[i]] = i
            copies[i] += 1
        samples = {key: kept[key]._replace(example=i) for key, i in keys.items() if key in kept}
        by_image: dict[int, list[Hashable]] = {}
        for key, i in keys.items():
            if key not in samples:
                by_image.setdefault(examples.companions[i][0], []).append(key)

        def cut_image(first: int, rng: np.random.Generator) -> list[tuple[Hashable, Crop]]:
            self._progress(what, 0)
            scene = examples.scene(first)
            return [(key, cut(keys[key], scene, rng)) for key in by_image[first]]

        jobs = zip(by_image, self._rng.spawn(len(by_image)), strict=True)
        crops = dict(itertools.chain.from_iterable(thread_map(lambda job: cut_image(*job), jobs)))
        for (key, crop), tokens in zip(crops.items(), self._describe(what, [*crops.values()]), strict=True):
            samples[key] = TrainingSample(keys[key], crop.window, crop.empty, tokens)
        self._cache.samples[what] = samples
        return [samples[key] for key in keys]

    def _describe(self, what: str, crops: Sequence[Crop]) -> list[np.ndarray]:
        """Small windows are put together at random, as a small object lies among other things."""
        pictures = []
        for mosaic in sorted({crop.mosaic for crop in crops}):
            alike = self._rng.permutation([k for k, crop in enumerate(crops) if crop.mosaic == mosaic])
            pictures += list(np.resize(alike, (math.ceil(len(alike) / mosaic**2), mosaic, mosaic)))
        done = itertools.count(1)

        def describe(grid: np.ndarray) -> list[tuple[int, np.ndarray]]:
            tokens = self._backbone.describe(np.vstack([np.hstack([crops[k].pixels for k in row]) for row in grid]))
            self._progress(what, next(done) / len(pictures))
            cells = [cell for band in np.split(tokens, len(grid)) for cell in np.split(band, len(grid), axis=1)]
            return list(zip(grid.ravel().tolist(), cells, strict=True))

        described = dict(itertools.chain.from_iterable(thread_map(describe, pictures)))
        return [described[k] for k in range(len(crops))]


def _noise(rng: np.random.Generator, count: int) -> np.ndarray:
    return to_complex(rng.normal(size=(count, 2)))


def _disturbed(window: Window, strength: float, rng: np.random.Generator) -> Window:
    shift, change, skew = _noise(rng, 3)
    side = window.step * math.sqrt(window.rows * window.columns)
    return window._replace(
        centre=window.centre + strength * SETTINGS.shift * side * shift,
        step=window.step * np.exp(strength * complex(SETTINGS.growth * change.real, SETTINGS.turn * change.imag)),
        skew=SETTINGS.skew * skew,
    )


def _elsewhere(window: Window, scene: Scene, shapes: np.ndarray, rng: np.random.Generator) -> tuple[Window, Scene]:
    """A window whose middle is clear of these shapes or, if the image has no room for one, on drawn clutter."""
    for _ in range(TRIES):
        moved = window._replace(centre=complex(*rng.uniform(0, scene.size)), step=window.step * rng.uniform(0.4, 1))
        if abs(moved.from_image(shapes)).min() > 0.5 * max(window.rows, window.columns):
            return moved, scene
    side = PATCH * max(window.rows, window.columns)
    return Window(complex(side, side) / 2, PATCH, window.rows, window.columns), Scene(clutter(rng, side))


def _recoloured(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    curves = (np.arange(256)[:, None] / 255) ** np.exp(rng.normal(0, SETTINGS.gamma) + rng.normal(0, SETTINGS.tint, 3))
    return np.asarray(Image.fromarray(pixels).point((255 * curves.T).round().astype(int).ravel().tolist()))
