"""From one of FairFace's tight, upright crops to a face as a photo might hold it.

Points here are the 68 of `ibug68`, by which everything is drawn, followed by the 76 of `muct76`.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import covers
import cv2
import numpy as np
from covers import smooth_noise
from meshes import on_outline
from warps import lid_lowered, turned

from activeshape import Scheme
from activeshape.geometry import radius, transform
from activeshape.learners.common.augmentation import clutter

SIDE = 232
RADIUS = 50  # of the face, in pixels
ROLL = 7  # degrees, as a deviation
COVERS = {  # what a face wears, and the share that do
    (): 0.72,
    (covers.mask,): 0.095,
    (covers.mask, covers.fringe): 0.025,
    (covers.mask, covers.glasses): 0.015,
    (covers.glasses,): 0.055,
    (covers.hand,): 0.05,
    (covers.thing,): 0.04,
}
WINKS, BLINKS, STARES = 0.05, 0.04, 0.03  # shares of the faces
PROFILED, PROFILED_YAWS = 0.3, (28, 50)  # the share of the faces between these degrees that are turned further
SCHEMES = {Scheme.load("ibug68"): range(68), Scheme.load("muct76"): range(68, 144)}  # each one's points


class Face(NamedTuple):
    """As the teacher labelled it. The points and the mesh have depth, and the yaw is in degrees."""

    path: Path
    points: np.ndarray
    mesh: np.ndarray
    yaw: float


class Photo(NamedTuple):
    picture: np.ndarray
    points: np.ndarray
    covered: np.ndarray  # for each point
    cropped: np.ndarray  # for each point: it lay outside FairFace's crop, so its label is a guess


def photograph(face: Face, backdrops: Sequence[np.ndarray], rng: np.random.Generator) -> Photo:
    crop = cv2.imread(str(face.path), cv2.IMREAD_GRAYSCALE)
    cropped = (abs(face.points[:, :2] - len(crop) / 2) > len(crop) / 2 + 3).any(1)
    crop, points = _with_other_eyes(*_turned_further(crop, face, rng), rng)
    picture, points = _placed(crop, points, _part_of(backdrops, rng), rng)
    covered = np.zeros(len(points), bool)
    for draw in list(COVERS)[rng.choice(len(COVERS), p=list(COVERS.values()))]:
        shade, opacity = draw(picture, points[:68], _part_of(backdrops, rng), rng)
        picture += opacity * (shade - picture)
        covered |= opacity[tuple(points[:, ::-1].round().astype(int).clip(0, SIDE - 1).T)] > 0.8
    return Photo(degraded(picture, rng), points, covered, cropped)


def backdrop(paths: Sequence[Path], rng: np.random.Generator) -> np.ndarray:
    """A picture with no upright face: drawn clutter, or a collage of scraps of the crops, upside down."""
    side = 2 * SIDE
    picture = cv2.resize(clutter(rng, SIDE), (side, side))
    for path in rng.choice(paths, rng.choice([0, 10, 40])):
        crop = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)[::-1]
        width, height = rng.integers(25, 130, 2)
        left, top = rng.choice([0, len(crop) - width]), rng.integers(len(crop) - height)  # the sides hold least face
        zoom = 2 ** rng.uniform(-1, 1.3)
        scrap = cv2.resize(crop[top : top + height, left : left + width], None, fx=zoom, fy=zoom)
        y, x = rng.integers(side - np.array(scrap.shape))
        picture[y : y + scrap.shape[0], x : x + scrap.shape[1]] = scrap
    return picture


def _part_of(backdrops: Sequence[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    left, top = rng.integers(SIDE, size=2)
    return np.float32(backdrops[rng.integers(len(backdrops))][top : top + SIDE, left : left + SIDE])


def _turned_further(crop: np.ndarray, face: Face, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """By chance, if it is well turned already: the teacher gives up before a full profile."""
    least, most = PROFILED_YAWS
    if not least < abs(face.yaw) < most or rng.random() > PROFILED:
        return crop, face.points[:, :2]
    crop, mesh, points = turned(crop, face.mesh, face.points, np.radians(np.sign(face.yaw) * rng.uniform(12, 32)))
    parts = [on_outline(points[None, rows], mesh[None], scheme)[0] for scheme, rows in SCHEMES.items()]
    return crop, np.concatenate(parts)


def _with_other_eyes(crop: np.ndarray, points: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """By chance, with one eye shut, or both shut or wide: people seldom publish such photos."""
    shut, wide = min(rng.uniform(0.6, 1.3), 0.95), -rng.uniform(0.2, 0.5)
    choices = [(shut, 0), (0, shut), (shut, shut), (wide, wide), (0, 0)]
    shares = rng.choice(choices, p=[WINKS / 2, WINKS / 2, BLINKS, STARES, 1 - WINKS - BLINKS - STARES])
    for eye in np.flatnonzero(shares):
        crop, points = lid_lowered(crop, points, eye, shares[eye])
    return crop, points


def _placed(
    crop: np.ndarray, points: np.ndarray, behind: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The crop in the middle of a backdrop, with its edges drawn out a little and faded into it."""
    centre = points[:68].mean(0)
    matrix = cv2.getRotationMatrix2D(centre.tolist(), rng.normal(0, ROLL), RADIUS / radius(points[:68]))
    matrix[:, 2] += SIDE / 2 - centre
    border = int(rng.choice([cv2.BORDER_REPLICATE, cv2.BORDER_REFLECT]))
    picture = cv2.warpAffine(crop, matrix, (SIDE, SIDE), flags=cv2.INTER_CUBIC, borderMode=border)
    reach = 150 if border == cv2.BORDER_REPLICATE and rng.random() < 0.25 else 35
    (left, top), (right, bottom) = -rng.uniform(4, reach, 2), len(crop) + rng.uniform(4, reach, 2)
    corners = transform(np.array([(left, top), (right, top), (right, bottom), (left, bottom)]), matrix)
    inside = cv2.fillConvexPoly(np.zeros_like(behind), corners.astype(np.int32), 1)
    inside = cv2.blur(inside, (int(rng.integers(1, 14)),) * 2)
    return behind + inside * (picture - behind), transform(points, matrix)


def degraded(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """By chance: unevenly lit, dim or washed out, small, grainy and compressed."""
    if rng.random() < 0.3:
        picture = picture * np.exp(np.tanh(smooth_noise(4, picture, rng) * rng.uniform(1, 6)) * rng.uniform(0, 0.5))
    if rng.random() < 0.3:
        picture = (picture.clip(0, 255) / 255) ** np.exp(rng.normal(0, 0.35)) * 255 * rng.uniform(0.2, 1.3)
    if rng.random() < 0.18:
        side = round(SIDE * rng.uniform(10, 30) / RADIUS)
        picture = cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA)
    if rng.random() < 0.5:
        picture = picture + rng.standard_normal(picture.shape, np.float32) * rng.uniform(0, 0.06) * picture.mean()
    picture = picture.clip(0, 255).round().astype(np.uint8)
    if rng.random() < 0.2:
        _, packed = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(30, 90))])
        picture = cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE)
    return cv2.resize(picture, (SIDE, SIDE))
