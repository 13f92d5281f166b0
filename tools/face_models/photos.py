"""From one of FairFace's tight, upright crops to a face as a photo might hold it.

Points here are the 68 of `ibug68`, by which everything is drawn, followed by the 76 of `muct76`.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import covers
import cv2
import expressions
import numpy as np
from drawing import smooth_noise
from expressions import LIDS, LIPS, Crop, can_bend, gap_of
from meshes import on_outline
from warps import turned

from activeshape import Scheme
from activeshape.geometry import radius, transform
from activeshape.learners.common.augmentation import clutter

SIDE = 232
RADIUS = 50  # of the face, in pixels
ROLL = 7  # degrees, as a deviation
COVERS = {  # what a face wears or holds, and the share that do
    (): 0.67,
    (covers.mask,): 0.1,
    (covers.mask, covers.fringe): 0.025,
    (covers.mask, covers.glasses): 0.015,
    (covers.mask, covers.glasses, covers.fringe): 0.01,
    (covers.glasses,): 0.035,
    (covers.glasses, covers.fringe): 0.01,
    (covers.hand,): 0.055,
    (covers.hand, covers.hand): 0.01,
    (covers.rod,): 0.04,
    (covers.thing,): 0.03,
}
# Shares of the faces that can be given them.
WINKS, BLINKS, STARES, TEETHLIKE_LIPS, OTHER_LIPS, GRIMACES = 0.1, 0.03, 0.12, 0.4, 0.4, 0.15
SHUT_LIPS = 0.08  # the most that they are apart, over the mouth's width
FRONTAL = 25  # degrees of yaw, within which one face's eye fits another
PROFILED, PROFILED_YAWS = 0.4, (28, 50)  # the share of the faces between these degrees that are turned further
SCHEMES = {Scheme.load("ibug68"): range(68), Scheme.load("muct76"): range(68, 144)}  # each one's points


class Face(NamedTuple):
    """As the teacher labelled it. The points and the mesh have depth, and the yaw is in degrees."""

    path: Path
    points: np.ndarray
    mesh: np.ndarray
    yaw: float

    def read(self) -> Crop:
        return np.float32(cv2.imread(str(self.path), cv2.IMREAD_GRAYSCALE)), self.points[:, :2]


class Photo(NamedTuple):
    picture: np.ndarray
    points: np.ndarray
    covered: np.ndarray  # for each point
    cropped: np.ndarray  # for each point: it lay outside FairFace's crop, so its label is a guess


def photograph(
    face: Face, sleepers: Sequence[Face], backdrops: Sequence[np.ndarray], rng: np.random.Generator
) -> Photo:
    """`sleepers` are frontal faces whose eyes are shut."""
    crop, _ = face.read()
    cropped = (abs(face.points[:, :2] - len(crop) / 2) > len(crop) / 2 + 3).any(1)
    crop, points = _turned_further(crop, face, rng)
    crop, points = _with_other_eyes(crop, points, sleepers if abs(face.yaw) < FRONTAL else [], rng)
    crop, points = _with_other_mouth(crop, points, rng)
    if rng.random() < GRIMACES:
        crop, points = expressions.grimacing(crop, points, rng)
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
    crop, mesh, points = turned(crop, face.mesh, face.points, np.radians(np.sign(face.yaw) * rng.uniform(12, 36)))
    parts = [on_outline(points[None, rows], mesh[None], scheme)[0] for scheme, rows in SCHEMES.items()]
    return crop, np.concatenate(parts)


def _with_other_eyes(crop: np.ndarray, points: np.ndarray, sleepers: Sequence[Face], rng: np.random.Generator) -> Crop:
    """By chance, with one eye shut, or both shut or wide."""
    kind = rng.choice(["wink", "blink", "stare", ""], p=[WINKS, BLINKS, STARES, 1 - WINKS - BLINKS - STARES])
    if kind == "stare" and all(can_bend(points, lids) and gap_of(points, *lids) > 0.2 for lids in LIDS):
        return expressions.staring(crop, points, rng)
    share, sleeper = min(rng.uniform(0.6, 1.6), 0.97), None
    if kind == "wink" and sleepers and rng.random() < 0.6:
        sleeper = sleepers[rng.integers(len(sleepers))].read()
    for eye in {"wink": [rng.integers(2)], "blink": [0, 1]}.get(kind, []):
        if sleeper:
            crop, points = expressions.with_eye_of(crop, points, eye, sleeper)
        elif can_bend(points, LIDS[eye]):
            crop, points = expressions.shut(crop, points, eye, share, rng)
        if kind == "wink":
            crop, points = expressions.squeezed(crop, points, eye, rng)
    return crop, points


def _with_other_mouth(crop: np.ndarray, points: np.ndarray, rng: np.random.Generator) -> Crop:
    """By chance, with shut lips of another look or shape, or with open ones further apart."""
    gap = gap_of(points, *LIPS[1:3]) if can_bend(points, LIPS) else np.nan
    if gap < SHUT_LIPS and rng.random() < TEETHLIKE_LIPS:
        crop = expressions.with_teethlike_lip(crop, points, rng)
    if gap < SHUT_LIPS and rng.random() < OTHER_LIPS:
        return expressions.with_other_lips(crop, points, rng)
    return expressions.gaping(crop, points, rng) if gap > 0.27 and rng.random() < OTHER_LIPS else (crop, points)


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
