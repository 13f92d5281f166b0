"""Rebuild the bundled face model: python tools/train_face_model.py MUCT_FOLDER [OUTPUT]

The folder has an `index.csv` with each image's split, subject, Viola-Jones box and points. Only the training subjects
are used, so that the others can test the model. MUCT is a studio set, so each face is also learned from as it might
look in an ordinary photo.
"""

import dataclasses
import sys
from pathlib import Path

import cv2
import numpy as np
from scipy.interpolate import RBFInterpolator
from threadpoolctl import threadpool_limits

import activeshape as asm
from activeshape._core.threads import thread_map
from activeshape.geometry import radius, similarity
from activeshape.training.augmentation import clutter

BUNDLED = Path(asm.__file__).with_name("models") / "face.asm"
COPIES = 2
SIDE, RADIUS = 288, 56  # of each copy and the face in it, in pixels
PRACTICE = 70_000

CHIN, BROWS, LOWER_LIP, MOUTH_CENTRE = list(range(4, 11)), list(range(15, 27)), [*range(55, 63)], 66
LIDS = [(28, 30), (68, 71), (69, 70), (33, 35), (72, 75), (73, 74)]  # upper and lower


def grimaced(shape: np.ndarray, model: asm.ShapeModel, rng: np.random.Generator) -> np.ndarray:
    """Further along the set's own modes, and perhaps with a dropped jaw, narrowed eyes or lifted brows."""
    frame = similarity(model.mean, shape)[:, :2]
    change = np.tensordot(rng.normal(0, 0.8 * model.deviations[:20]), model.modes[:20], 1)
    drop = rng.uniform(0, 0.2) * (rng.random() < 0.3)
    change[LOWER_LIP, 1] += drop * np.array([0.7, 0.9, 1, 0.9, 0.7, 0.9, 1, 0.9])
    change[CHIN, 1] += drop * np.array([0.3, 0.6, 0.9, 1, 0.9, 0.6, 0.3])
    change[MOUTH_CENTRE, 1] += drop / 2
    change[BROWS, 1] += rng.normal(0, 0.03)
    moved, squint = shape + change @ frame.T, rng.uniform(0, 0.7) * (rng.random() < 0.3)
    for upper, lower in LIDS:
        moved[upper] += squint * (moved[lower] - moved[upper])
    return moved


def relit(picture: np.ndarray, shape: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """With another background, uneven light, texture, blur and grain, each by chance."""

    def field(cells: int) -> np.ndarray:
        return cv2.resize(rng.standard_normal((cells, cells), np.float32), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)

    picture = picture.astype(np.float32) / 255
    if rng.random() < 0.6:
        head = np.vstack([shape, shape[BROWS] - (0, rng.uniform(0.2, 0.9) * RADIUS)])
        mask = cv2.fillConvexPoly(np.zeros_like(picture), cv2.convexHull(head.round().astype(np.int32)), 1)
        mask = cv2.GaussianBlur(mask, (0, 0), 1.2)
        picture = mask * picture + (1 - mask) * cv2.resize(clutter(rng), (SIDE, SIDE)) / np.float32(255)
    shadow = np.tanh(field(4) * rng.uniform(1, 12)) * rng.uniform(0, 0.45)
    texture = (field(24) + field(64)) * 0.09 * rng.random() ** 2
    picture = (picture * np.exp(shadow + texture + rng.normal(0, 0.25))).clip(0, 1) ** np.exp(rng.normal(0, 0.35))
    picture = cv2.GaussianBlur(picture, (0, 0), 0.3 + 2.2 * rng.random() ** 3)
    return (255 * picture + rng.normal(0, 6 * rng.random() ** 2, picture.shape)).clip(0, 255).astype(np.uint8)


def photographed(
    image: np.ndarray, shape: np.ndarray, box: np.ndarray, model: asm.ShapeModel, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A changed copy of an image, its shape and its box."""
    whole = model.complete(shape)
    scale, centre = RADIUS / radius(whole), whole.mean(0)
    moved = (grimaced(whole, model, rng) - centre) * scale + SIDE / 2
    corners = np.array([(x, y) for x in (0, SIDE / 2, SIDE) for y in (0, SIDE / 2, SIDE) if (x, y) != (SIDE / 2,) * 2])
    sources = np.vstack([whole, (corners - SIDE / 2) / scale + centre])
    warp = RBFInterpolator(np.vstack([moved, corners]), sources, smoothing=1)
    cells = np.dstack(np.meshgrid(*[np.arange(1.5, SIDE, 4)] * 2))
    places = cv2.resize(warp(cells.reshape(-1, 2)).reshape(cells.shape).astype(np.float32), (SIDE, SIDE))
    picture = cv2.remap(image, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    box = np.r_[(box[:2] - centre) * scale + SIDE / 2, box[2:] * scale]
    return relit(picture, moved, rng), np.where(np.isnan(shape), np.nan, moved), box


@threadpool_limits.wrap(limits=1, user_api="blas")  # its threads would only fight ours
def main(folder: Path, output: Path = BUNDLED) -> None:
    muct = asm.read_dataset(folder / "index.csv", scheme="muct76", only="train")
    shape_model = asm.ShapeModel.learn(muct.shapes)

    def copy(number: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        i = number % len(muct)
        return photographed(muct.image(i), muct.shapes[i], muct.boxes[i], shape_model, np.random.default_rng(number))

    images, shapes, boxes = zip(*thread_map(copy, range(COPIES * len(muct))), strict=True)
    dataset = asm.Dataset.from_arrays(
        [*muct.sources, *images],
        [*muct.shapes, *shapes],
        [*muct.boxes, *boxes],
        muct.scheme,
        muct.groups * (COPIES + 1),
    )
    model = asm.train(dataset, practice=PRACTICE)
    record = dataclasses.replace(model.training, slips=(), fingerprints=model.training.fingerprints[: len(muct)])
    dataclasses.replace(model, training=record).save(output)
    print(f"{output}: held-out error {100 * record.held_out_relative:.2f}% of the radius")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
