"""Whether a fit says when it has failed, and how poor a start it survives.

python benchmarks/confidence.py [MODEL]     the bundled face model, or another with its points
python benchmarks/confidence.py ranking     also trains on 300-W, which takes a minute
"""

import sys
from dataclasses import replace

import cv2
import numpy as np
from annotated import load, spread

import activeshape as asm
from activeshape.analysis.evaluation.metrics import roc_area
from activeshape.geometry import radius, transform

PUPILS, EYE_CORNERS = (31, 36), (36, 45)
MOUTH, UPPER_FACE = np.r_[48:67], np.r_[15:37, 68:76]


def faces(name, count):
    dataset = spread(load(name, "test"), count)
    return [(dataset.image(i), dataset.boxes[i], dataset.shapes[i]) for i in range(len(dataset))]


def errors(found, truth, reference):
    return np.linalg.norm(found - truth, axis=1) / np.linalg.norm(truth[reference[0]] - truth[reference[1]])


def moved(box, x=0.0, y=0.0, scale=1.0):
    size = box[2:] * scale
    return np.r_[box[:2] + box[2:] * (0.5 + np.array([x, y])) - size / 2, size]


def acceptance(model):
    bioid = faces("bioid", 2000)
    yield "BioID faces that are ok", f"{np.mean([model.fit(image, box=box).ok for image, box, _ in bioid]):.1%}"
    rng, accepted = np.random.default_rng(0), []
    empty = [(image, shape) for image, _, shape in bioid[::3]]
    for name in "wings", "hands", "skulls", "chests":
        dataset = spread(load(name, "test"), 15)
        empty += [(dataset.image(i), np.full((1, 2), -1e3)) for i in range(len(dataset))] * 4
    for image, shape in empty:
        side = rng.uniform(0.2, 0.5) * min(image.shape)
        corner = rng.uniform(0, np.array(image.shape[::-1]) - side)
        if not ((shape > corner - side / 4) & (shape < corner + 1.25 * side)).all(1).any():
            accepted.append(model.fit(image, box=(*corner, side, side)).ok)
    yield f"Boxes with no face that are ok, of {len(accepted)}", f"{np.mean(accepted):.1%}"


def tolerance(model, muct):
    def turned(image, box, shape, sign):
        matrix = cv2.getRotationMatrix2D((box[:2] + box[2:] / 2).tolist(), 30 * sign, 1)
        return (
            cv2.warpAffine(image, matrix, image.shape[::-1], borderMode=cv2.BORDER_REPLICATE),
            box,
            transform(shape, matrix),
        )

    signs = [(-1, -1), (1, -1), (-1, 1), (1, 1)] * len(muct)
    cases = {
        "as detected": muct,
        "shifted 20% in x and y": [
            (i, moved(b, 0.2 * x, 0.2 * y), s) for (i, b, s), (x, y) in zip(muct, signs, strict=False)
        ],
        "scaled 0.7": [(image, moved(box, scale=0.7), shape) for image, box, shape in muct],
        "scaled 1.4": [(image, moved(box, scale=1.4), shape) for image, box, shape in muct],
        "on a face turned 30 degrees": [turned(*face, sign) for face, (sign, _) in zip(muct, signs, strict=False)],
    }
    for name, case in cases.items():
        fits = [model.fit(image, box=box) for image, box, _ in case]
        near = np.array(
            [errors(fit.points, face[2], PUPILS).mean() < 0.1 for fit, face in zip(fits, case, strict=True)]
        )
        wrongly_ok = sum(fit.ok and not good for fit, good in zip(fits, near, strict=True))
        yield (
            f"MUCT fits within 10%, box {name}",
            f"{near.mean():.1%}" + f"; {wrongly_ok} of the other {(~near).sum()} are ok" * (not near.all()),
        )


def covering(model, muct):
    rng, rows = np.random.default_rng(0), []
    for image, box, shape in muct:
        margin = 0.15 * radius(shape)
        (left, top), (right, bottom) = (
            (shape[MOUTH].min(0) - margin).astype(int),
            (shape[MOUTH].max(0) + margin).astype(int),
        )
        hidden = image.copy()
        hidden[top:bottom, left:right] = rng.integers(256)
        for fit in model.fit(image, box=box), model.fit(hidden, box=box):
            rows.append(
                (
                    fit.confidence[MOUTH].mean(),
                    fit.confidence[UPPER_FACE].mean(),
                    errors(fit.points, shape, PUPILS)[UPPER_FACE].mean(),
                    fit.ok,
                )
            )
    before, after = np.mean(rows[::2], 0), np.mean(rows[1::2], 0)
    yield "Confidence of the mouth, plain and covered", f"{before[0]:.2f}, {after[0]:.2f}"
    yield "Confidence of eyes and brows, the same", f"{before[1]:.2f}, {after[1]:.2f}"
    yield "Error of eyes and brows, the same", f"{before[2]:.2%}, {after[2]:.2%}"
    yield "Fits that are ok, the same", f"{before[3]:.1%}, {after[3]:.1%}"


def calibration(model, muct):
    fits = [model.fit(image, box=box) for image, box, _ in muct]
    said = np.ravel([fit.confidence for fit in fits])
    right = np.ravel(
        [
            np.linalg.norm(fit.points - shape, axis=1) < model.tolerance * radius(shape)
            for fit, (_, _, shape) in zip(fits, muct, strict=True)
        ]
    )
    for low, high in (0, 0.7), (0.7, 0.9), (0.9, 0.97), (0.97, 1):
        band = (said > low) & (said <= high)
        yield (
            f"MUCT points with confidence {low} to {high}",
            f"mean {said[band].mean():.2f}, right {right[band].mean():.2f}",
        )


def correction(model, muct):
    rows = []
    for image, box, shape in muct:
        plain = errors(model.fit(image, box=box).points, shape, PUPILS)
        worst = np.argsort(plain)[-3:]
        pinned = errors(model.fit(image, box=box, pinned={i: shape[i] for i in worst}).points, shape, PUPILS)
        unboxed = errors(model.fit(image, pinned={i: shape[i] for i in PUPILS}).points, shape, PUPILS)
        rows.append((np.delete(plain, worst).mean(), np.delete(pinned, worst).mean(), unboxed.mean()))
    plain, pinned, unboxed = np.mean(rows, 0)
    yield "Error of the other points, before and after pinning the worst three", f"{plain:.2%}, {pinned:.2%}"
    yield "Error from the two pupils and no box", f"{unboxed:.2%}"


def ranking():
    """Restarts are off, or too few fits would fail to rank."""
    model, rng = replace(asm.train(load("300w", "train"), "cascade"), restarts=0), np.random.default_rng(0)
    scores, good = [], []
    for image, box, shape in faces("300w", 554) * 3:
        fit = model.fit(image, box=moved(box, *rng.normal(0, 0.15, 2), np.exp(rng.normal(0, 0.2))))
        scores.append(fit.score)
        good.append(errors(fit.points, shape, EYE_CORNERS).mean() <= 0.1)
    area = roc_area(np.array(scores), np.array(good))
    yield (
        f"300-W from disturbed starts, {1 - np.mean(good):.0%} over 10% error: area under the ROC curve",
        f"{area:.3f}",
    )


def main(argument="face"):
    if argument == "ranking":
        tables = [ranking()]
    else:
        model, muct = asm.load_model(argument), faces("muct", 400)
        tables = [acceptance(model), *(table(model, muct) for table in (tolerance, covering, calibration, correction))]
    print("| Measure | Result |\n|---|---|")
    for table in tables:
        for name, result in table:
            print(f"| {name} | {result} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
