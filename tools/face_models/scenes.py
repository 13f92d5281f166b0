"""Hard pictures for the detector and the confidence model: with no face, or with a face at any angle."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from drawing import smooth_noise
from photos import SIDE, backdrop, degraded

from activeshape._core.kernels.pyramid import Pyramid
from activeshape.geometry import transform
from activeshape.learners.common.augmentation import covered
from activeshape.learners.common.examples import Examples
from activeshape.learners.detection.detector import SCALE_STEP
from activeshape.learners.detection.scanner import HogScanner, Proposal, poses_of
from activeshape.model.scene import Scene

LEAST_RADIUS = 17  # that is scanned for, in pixels
LETTERS = list("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789    ")


class Picture(NamedTuple):
    """A square of `SIDE` pixels. If it holds a face: its shape, and a mask of the points that can be seen."""

    pyramid: Pyramid
    shape: np.ndarray | None = None
    visible: np.ndarray | None = None

    def turned(self, degrees: float, rng: np.random.Generator) -> Picture:
        """And scaled and shifted a little, against the detector's grid."""
        matrix = cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), degrees, 2 ** rng.uniform(-0.25, 0.25))
        matrix[:, 2] += rng.uniform(-12, 12, 2)
        shape = None if self.shape is None else transform(self.shape, matrix)
        return Picture(self.pyramid.transformed(matrix), shape, self.visible)

    def peaks(self, detector: HogScanner) -> list[Proposal]:
        """A picture with a face is scanned only at sizes near the face's."""
        radii = LEAST_RADIUS * SCALE_STEP ** np.arange(0 if self.shape is None else 2, 6)
        return detector.scan(self.pyramid, SIDE, SIDE, radii)

    def proposed_poses(self, detector: HogScanner) -> np.ndarray:
        return poses_of(detector.correct(self.pyramid, self.peaks(detector)))


def pictures(
    examples: Examples,
    backgrounds: Sequence[Picture],
    shares: tuple[float, float, float],
    rng: np.random.Generator,
    cards: float = 0,
) -> list[Picture]:
    """For each example, so many with a face about upright, with one on its side or upside down, and with none.

    This share of the faces get `cards` in front of them.
    """
    upright, overturned, empty = (round(share * len(examples)) for share in shares)
    angles = np.r_[rng.normal(0, 12, upright), 180 + rng.uniform(-110, 110, overturned) * rng.random(overturned) ** 0.5]
    chosen = np.resize(rng.permutation(np.flatnonzero(~examples.held_out)), len(angles))
    visible = examples.known & ~examples.hidden
    faces = [Picture(examples.pyramids[i], examples.shapes[i], visible[i]) for i in chosen]
    faces = [_with_card(face, backgrounds, rng) if rng.random() < cards else face for face in faces]
    others = [backgrounds[k % len(backgrounds)] for k in range(empty)]
    angles = np.r_[angles, rng.uniform(0, 360, empty)]
    return [picture.turned(degrees, rng) for picture, degrees in zip(faces + others, angles, strict=True)]


def _with_card(picture: Picture, backgrounds: Sequence[Picture], rng: np.random.Generator) -> Picture:
    """Plain or patterned, and of any shade, the skin's included."""
    scrap = backgrounds[rng.integers(len(backgrounds))].pyramid.sample(np.c_[np.eye(2), rng.uniform(0, 150, 2)], 64, 64)
    card = rng.uniform(20, 235) + (scrap - scrap.mean()) * rng.choice([0, 0, 0.3, 1])
    pyramid, under = covered(picture.pyramid, picture.shape, card.clip(0, 255).astype(np.uint8), rng)
    return Picture(pyramid, picture.shape, picture.visible & ~under)


def faceless(paths: Sequence[Path], rng: np.random.Generator) -> Picture:
    """Scraps of the crops for what is natural, with drawn things, writing and blotches for what FairFace lacks."""
    picture = cv2.resize(backdrop(paths, rng), (SIDE, SIDE), interpolation=cv2.INTER_AREA).astype(np.float32)
    for _ in range(rng.choice([0, 8, 30])):
        _add_scrap(picture, cv2.imread(str(rng.choice(paths)), cv2.IMREAD_GRAYSCALE), rng)
    if rng.random() < 0.4:
        _add_blotches(picture, rng)
    for _ in range(rng.choice([0, 0, 6, 25])):
        _add_thing(picture, rng)
    picture = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.3, 1))
    return Picture(Scene(degraded(picture, rng)).pyramid(1))


def _add_scrap(picture: np.ndarray, crop: np.ndarray, rng: np.random.Generator) -> None:
    """A piece from the rim of a crop, at any angle: hair, clothes, a hand, a wall, or at most one eye."""
    rim = len(crop) / 2 + rng.choice([(-85, 0), (85, 0), (0, -90), (-80, 80), (80, 80), (-80, -80), (80, -80)])
    zoom, centre = 2 ** rng.uniform(-1.2, 1), rng.uniform(0, SIDE, 2)
    matrix = cv2.getRotationMatrix2D(rim.tolist(), rng.uniform(0, 360), zoom)
    matrix[:, 2] += centre - rim
    scrap = cv2.warpAffine(crop, matrix, picture.shape, borderMode=cv2.BORDER_REFLECT)
    oval = centre.tolist(), (zoom * rng.uniform(50, 110, 2)).tolist(), rng.uniform(0, 180)
    opacity = cv2.blur(cv2.ellipse(np.zeros_like(picture), oval, 1, -1), (int(rng.integers(1, 12)),) * 2)
    picture += opacity * (scrap - picture)


def _add_blotches(picture: np.ndarray, rng: np.random.Generator) -> None:
    """Fractal noise, as in foliage, fur, stone and cloud."""
    slope = rng.uniform(0.2, 1)
    noise = sum(smooth_noise(cells, picture, rng) * (cells / 6) ** -slope for cells in (6, 12, 24, 48, 96))
    picture += rng.uniform(10, 60) * np.tanh(noise * 2 ** rng.uniform(-1.5, 1.5)).astype(np.float32)


def _add_thing(picture: np.ndarray, rng: np.random.Generator) -> None:
    """Writing, rings, or a row of knobs or windows."""
    place, size, kind = rng.uniform(0, SIDE, 2), 3 * 2 ** rng.uniform(0, 4.5), rng.integers(4)
    drawn, width = np.zeros(picture.shape, np.uint8), int(rng.integers(1, 4))
    if kind == 0:
        text = "".join(rng.choice(LETTERS, rng.integers(1, 9)))
        cv2.putText(drawn, text, place.astype(int).tolist(), int(rng.integers(5)), size / 30, 255, width, cv2.LINE_AA)
    elif kind == 1:
        sides, angle = size * rng.uniform(1.5, 2.5, 2), rng.uniform(0, 180)
        for share in 1, *rng.random(rng.integers(3)):
            cv2.ellipse(drawn, (place.tolist(), (share * sides).tolist(), angle), 255, int(rng.choice([-1, width])))
    else:
        sides, step = size * rng.uniform(0.2, 0.9, 2), size * np.array([rng.uniform(1, 2), rng.normal(0, 0.3)])
        for number in range(rng.integers(1, 5)):
            box = (place + number * step).tolist(), sides.tolist(), np.degrees(np.arctan2(step[1], step[0]))
            if kind == 2:
                cv2.ellipse(drawn, box, 255, -1, cv2.LINE_AA)
            else:
                cv2.fillConvexPoly(drawn, cv2.boxPoints(box).astype(np.int32), 255, cv2.LINE_AA)
    picture += drawn * np.float32(rng.uniform(0.3, 1) / 255) * (rng.uniform(0, 255) - picture)
