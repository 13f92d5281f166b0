"""Choosing the faces to learn from, and making examples of them."""

import dataclasses

import numpy as np
from expressions import LIDS, LIPS, can_bend, gap_of, paleness, with_lids_met
from meshes import head_axes, labels, mirrored, stored
from photos import FRONTAL, SCHEMES, SHUT_LIPS, SIDE, Face, Photo, backdrop, photograph

import activeshape as asm
from activeshape._core.threads import thread_map
from activeshape.faces import HeadPose
from activeshape.geometry import radius
from activeshape.learners.cascade.recipe import Cascade
from activeshape.learners.common.examples import Examples
from activeshape.model.starts import Placement
from activeshape.training.preparing import prepare

BACKDROPS = 300
ASLEEP = 0.03  # the most that a shut eye is open, over its width
ODD_BOXES = 0.25  # the share that are far tighter or looser, as detectors differ
BOX_SIDE, BOX_OFFSET = 3.1, (0, -0.37)  # of a usual detector's box, in radii of the 68 points and from their centre


def chances(faces: list[Face], meshes: np.ndarray) -> np.ndarray:
    """How likely each face is to be learned from: more if its pose or expression is rare, less if it is in doubt."""
    shapes, doubts = labels(meshes, asm.Scheme.load("ibug68"))

    def span(a: int, b: int) -> np.ndarray:
        return np.linalg.norm(shapes[:, a] - shapes[:, b], axis=1) / radius(shapes)

    axes = head_axes(meshes)
    turn = np.degrees(np.arccos(axes[:, 2, 2] / np.linalg.norm(axes[:, 2], axis=1)))  # from facing the camera
    shut = np.maximum(span(38, 40) / span(36, 39), span(43, 47) / span(42, 45)) < 0.15
    rarity = 1 + np.interp(turn, (30, 50), (0, 3)) + 2 * shut + np.interp(span(62, 66), (0.25, 0.5), (0, 7))
    left, right, lips = span(38, 40), span(43, 47), span(51, 57)
    wide, unequal, pressed, pouting = left + right, abs(left - right), -lips, (lips - span(62, 66)) / span(48, 54)
    is_shut = [can_bend(shape, LIPS) and gap_of(shape, *LIPS[1:3]) < SHUT_LIPS for shape in shapes]
    pale = np.array([paleness(*face.read()) if chosen else 0 for face, chosen in zip(faces, is_shut, strict=True)])
    for measure in wide, unequal, pressed, pouting, pale:
        rarity += (turn < FRONTAL) * np.interp(measure, np.quantile(measure[turn < FRONTAL], (0.95, 0.995)), (0, 4))
    usual_doubt = np.interp(turn, (15, 55), (0.023, 0.07))
    odds = rarity * np.interp(doubts / usual_doubt, (1, 2.2), (1, 0))
    return odds / odds.sum()


def take_photos(paths: np.ndarray, meshes: np.ndarray, count: int) -> tuple[list[Photo], np.ndarray]:
    """The photos, and which face each is of. A face comes twice only if its chance calls for that."""
    rng = np.random.default_rng(0)
    depths = np.concatenate([stored(scheme.name) for scheme in SCHEMES]) @ meshes[:, 0, :, 2:]
    points = np.dstack([np.hstack([labels(meshes, scheme)[0] for scheme in SCHEMES]), depths])
    yaws = [HeadPose.of(axes).yaw for axes in head_axes(meshes)]
    faces = list(map(Face, paths, map(with_lids_met, points), meshes[:, 0], yaws, strict=False))
    chosen = np.searchsorted(chances(faces, meshes).cumsum(), (np.arange(count) + 0.5) / count)
    frontal = [faces[i] for i in np.unique(chosen) if abs(faces[i].yaw) < FRONTAL]
    sleepers = [face for face in frontal if all(gap_of(face.points[:, :2], *lids) < ASLEEP for lids in LIDS)]
    backdrops = thread_map(lambda own: backdrop(paths, own), rng.spawn(BACKDROPS))
    jobs = zip(chosen, rng.spawn(count), strict=True)
    return thread_map(lambda job: photograph(faces[job[0]], sleepers, backdrops, job[1]), jobs), chosen


def boxes_around(faces: np.ndarray) -> np.ndarray:
    rng, radii = np.random.default_rng(0), radius(faces)[:, None]
    centres = faces.mean(1) + radii * rng.normal(BOX_OFFSET, 0.08, (len(faces), 2))
    loose = rng.random(radii.shape) < ODD_BOXES
    sides = radii * BOX_SIDE * np.exp(rng.normal(0, 0.06, radii.shape) + loose * rng.uniform(-0.35, 0.5, radii.shape))
    return np.hstack([centres - sides / 2, sides, sides])


def examples_of(photos: list[Photo], faces: np.ndarray, scheme: asm.Scheme) -> tuple[Examples, Placement]:
    """With their mirror images. A point that lay outside its crop is not `known`, and a covered one is `hidden`."""
    pictures, points, covered, cropped = zip(*photos, strict=True)
    points, rows = np.array(points), SCHEMES[scheme]
    dataset = asm.Dataset.from_arrays(
        pictures, points[:, rows], boxes_around(points[:, :68]), scheme, faces.astype(str)
    )
    examples, placement = prepare(dataset, Cascade(finest=56), True, np.zeros(len(dataset), bool), lambda *_: None)
    covered, cropped = (_with_mirrored(np.array(each)[:, rows], scheme) for each in (covered, cropped))
    return dataclasses.replace(examples, known=~cropped, hidden=covered), placement


def shapes_of(photos: list[Photo], scheme: asm.Scheme) -> tuple[np.ndarray, np.ndarray]:
    """The examples' shapes in any scheme, and a mask of the points that can be seen."""
    _, points, covered, cropped = zip(*photos, strict=True)
    shapes, visible = (np.array(each)[:, SCHEMES[scheme]] for each in (points, ~np.logical_or(covered, cropped)))
    return np.r_[shapes, mirrored(shapes, scheme, SIDE)], _with_mirrored(visible, scheme)


def _with_mirrored(masks: np.ndarray, scheme: asm.Scheme) -> np.ndarray:
    return np.r_[masks, masks[:, scheme.mirror]]
