"""How often objects are found without a box, and how often something else is.

    python benchmarks/finding.py            on the test splits
    python benchmarks/finding.py train      on training splits alone, for choosing settings

benchmarks/peers.py times the same work beside other programs.
"""

import csv
import os
import sys
from pathlib import Path

import cv2
import numpy as np
from annotated import load, spread
from peer_cases import NINE, nine

import activeshape as asm
from activeshape.geometry import transform

NEAR = 0.25  # of the distance between the outer eye corners: a fit with a larger mean error is not of that face


def every_face(name, split):
    """Paths and nine points, including the faces that have no box because Viola-Jones missed them."""
    scheme, folder = load(name, split).scheme, Path(os.environ["ACTIVESHAPE_DATA"]) / name
    with (folder / "index.csv").open(newline="") as file:
        rows = [row for row in csv.reader(file) if row[1] == split]
    paths, shapes = [folder / row[0] for row in rows], np.array([row[7:] for row in rows], float)
    return paths, nine(asm.Dataset.from_arrays(paths, shapes.reshape(len(rows), -1, 2), scheme=scheme))


def matches(fits, truth):
    """Which fits are of the face with these nine points."""
    errors = [np.linalg.norm([fit[name] for name in NINE] - truth, axis=1).mean() for fit in fits]
    return np.array(errors) < NEAR * np.linalg.norm(truth[0] - truth[3])


def faces(model, name, split):
    paths, truths = every_face(name, split)
    hits = [matches(model.locate(path), truth) for path, truth in zip(paths, truths, strict=True)]
    found, others = np.mean([hit.any() for hit in hits]), np.mean([(~hit).sum() for hit in hits])
    return f"{name}, {len(hits)} faces", f"{found:.1%}", f"{100 * others:.1f} other fits in 100 images"


def viola_jones(name, split):
    """OpenCV's detector at its usual settings, for comparison: a face counts if a box holds its nine points."""
    paths, truths = every_face(name, split)
    detector = cv2.CascadeClassifier(cv2.data.haarcascades + "haarcascade_frontalface_alt2.xml")
    found = [
        any(((truth > box[:2]) & (truth < box[:2] + box[2:])).all() for box in boxes)
        for path, truth in zip(paths, truths, strict=True)
        for boxes in [detector.detectMultiScale(asm.read_image(path), minSize=(40, 40))]
    ]
    return f"{name}, by Viola-Jones", f"{np.mean(found):.1%}", ""


def placed(image, shape, canvas, centre, scale, degrees):
    """Draw the image on the canvas with the shape's centre at `centre`, and return the shape there."""
    if scale < 1:
        image = cv2.GaussianBlur(image, (0, 0), 0.5 * np.sqrt(scale**-2 - 1))
    matrix = cv2.getRotationMatrix2D(tuple(shape.mean(0)), degrees, scale)
    matrix[:, 2] += centre - shape.mean(0)
    cv2.warpAffine(image, matrix, canvas.shape[::-1], canvas, cv2.INTER_CUBIC, cv2.BORDER_TRANSPARENT)
    return transform(shape, matrix)


def turned_faces(model, split, degrees):
    dataset, hits = spread(load("300w", split), 150), []
    for index, truth in enumerate(nine(dataset)):
        canvas = np.full((360, 360), 110, np.uint8)
        truth = placed(dataset.image(index), truth, canvas, (180, 180), 1, degrees * (-1) ** index)
        hits.append(matches(model.locate(canvas, max_objects=1), truth))
    found, wrong = np.mean([hit.any() for hit in hits]), np.mean([(~hit).any() for hit in hits])
    return f"300w, turned {degrees} degrees", f"{found:.1%}", f"{wrong:.1%} wrong but ok"


def group(model, split):
    dataset, canvas, truths = spread(load("300w", split), 192), np.full((1200, 1600), 110, np.uint8), []
    for index, (shape, truth) in enumerate(zip(dataset.shapes, nine(dataset), strict=True)):
        centre = 100 * np.array([index % 16, index // 16]) + 50
        truths.append(placed(dataset.image(index), truth, canvas, centre, 40 / np.ptp(shape[:, 0]), 0))
    fits = model.locate(canvas)
    hits = np.array([matches(fits, truth) for truth in truths])
    return "300w, 192 faces 40 px wide in one image", f"{hits.any(1).mean():.1%}", f"{(~hits.any(0)).sum()} other fits"


def pasted_wings(split, rotation):
    """Half to twice the size. Errors are in the pixels of the original, like the plain ones."""
    wings, rng = load("wings", "train"), np.random.default_rng(0)
    known, new = (wings, load("wings", split)) if split == "test" else map(wings.subset, np.split(range(39), [26]))
    model, plain, errors, others = asm.train(known, "cascade", rotation=rotation), [], [], 0
    for index, shape in enumerate(new.shapes):
        image = new.image(index)
        plain.append(np.linalg.norm(model.fit(image).points - shape, axis=1).mean())
        for _ in range(6):
            canvas, scale = np.full((1800, 2400), np.median(image), np.uint8), 2 ** rng.uniform(-1, 1)
            centre = rng.uniform(350 * scale, np.array([2400, 1800]) - 350 * scale)
            truth = placed(image, shape, canvas, centre, scale, rng.uniform(-rotation, rotation))
            distances = [np.linalg.norm(fit.points - truth, axis=1).mean() / scale for fit in model.locate(canvas)]
            errors.append(min(distances, default=np.inf))
            others += sum(distance > 20 for distance in distances)
    found = np.array(errors) <= 20
    ratio = np.array(errors)[found].mean() / np.mean(plain)
    what = f"wings, {len(found)} pasted, turned up to {rotation} degrees"
    return what, f"{found.mean():.1%}", f"{others} other fits; {ratio:.2f} times the plain error"


def rows(model, split):
    for name in ("300w", "bioid") if split == "test" else ("300w",):
        yield faces(model, name, split)
        yield viola_jones(name, split)
    yield from (turned_faces(model, split, degrees) for degrees in (30, 60, 90, 180))
    yield group(model, split)
    yield from (pasted_wings(split, rotation) for rotation in (30, 180))


def main(split="test"):
    print("| Objects | Found | |\n|---|--:|---|")
    for cells in rows(asm.load_model("face"), split):
        print("|", " | ".join(cells), "|", flush=True)
    print("\nSome 300w images hold a second face that has no label, which counts among the other fits.")


if __name__ == "__main__":
    main(*sys.argv[1:])
