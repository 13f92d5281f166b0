"""How often two objects keep their ids when one passes in front of the other, in seeded, made-up clips."""

import sqlite3
import sys
from contextlib import closing

import cv2
import numpy as np
from annotated import load

import activeshape as asm
from activeshape.model.tracking.clip import Clip

CLIPS, FRAMES = 100, 40
WIDTH, HEIGHT = 480, 320
RADIUS, MARGIN = 30, 0.45  # pixels; radii of the picture that are kept around an object's points
NOISE = 3  # grey levels


def cut_out(dataset, index, radius):
    """An object's pixels with its mask as a last channel, and its points, about its centre."""
    shape, side = dataset.shapes[index], 7 * RADIUS
    centre = shape.mean(0)
    zoom = radius / np.sqrt(((shape - centre) ** 2).sum(1).mean())
    pixels = cv2.GaussianBlur(dataset.image(index), (0, 0), 0.4 / min(zoom, 1))
    matrix = np.c_[zoom * np.eye(2), side / 2 - zoom * centre]
    pixels = cv2.warpAffine(pixels, matrix, (side, side), borderMode=cv2.BORDER_REPLICATE)
    mask, outline = np.zeros_like(pixels), cv2.convexHull(((shape - centre) * zoom + side / 2).astype(np.int32))
    cv2.fillConvexPoly(mask, outline, 255)
    cv2.polylines(mask, [outline], True, 255, round(2 * MARGIN * radius))
    return np.dstack([pixels, cv2.GaussianBlur(mask, (0, 0), 1.5)]), (shape - centre) * zoom


def crossing(dataset, pair, rng):
    """Each frame, with the true points of both objects. They meet halfway, on bent paths; the first may stand still."""
    cuts = [cut_out(dataset, index, RADIUS * rng.uniform(0.85, 1.15)) for index in pair]
    heading = rng.uniform(-0.5, 0.5) + np.pi * rng.integers(2)
    headings = heading + rng.uniform(-0.8, 0.8), heading + np.pi
    ways = np.exp(1j * np.array(headings)) * [rng.choice([0, rng.uniform(60, 150)]), rng.uniform(130, 170)]
    meeting, bends = rng.normal(0, 0.25 * RADIUS, (2, 2)) @ [1, 1j], rng.normal(0, 10, (2, 2)) @ [1, 1j]
    order, ground = rng.permutation(2), np.median(cuts[0][0][cuts[0][0][..., 1] > 0, 0])
    for moment in np.linspace(-1, 1, FRAMES):
        places = complex(WIDTH, HEIGHT) / 2 + meeting + ways * moment + bends * moment**2
        frame = np.full((HEIGHT, WIDTH), ground, np.float32)
        for which in order:
            pixels = cuts[which][0]
            shift = np.array([places[which].real, places[which].imag]) - len(pixels) / 2
            moved = cv2.warpAffine(pixels, np.c_[np.eye(2), shift], (WIDTH, HEIGHT)).astype(np.float32)
            frame += (moved[..., 0] - frame) * moved[..., 1] / 255
        frame += NOISE * rng.standard_normal(frame.shape, np.float32)
        shapes = [points + np.array([z.real, z.imag]) for (_, points), z in zip(cuts, places, strict=True)]
        yield frame.clip(0, 255).astype(np.uint8), np.array(shapes)


def online(model, frames):
    return list(map(asm.Tracker(model).update, frames))


def whole_clip(model, frames):
    """As the command tracks a file."""
    with closing(sqlite3.connect("")) as database:
        clip = Clip(model, database)
        clip.link(clip.followed(np.dstack([frame] * 3) for frame in frames))
        return [{number: each.fit for number, each in tracked.items() if each.fit.ok} for tracked in clip.tracks()]


def ids_seen(tracks, truths):
    """For each of the two objects, its id in each frame in which a fit is on it and not on the other."""
    seen = [], []
    for fits, shapes in zip(tracks, truths, strict=True):
        for number, fit in fits.items():
            distances = np.linalg.norm(shapes.mean(1) - fit.points.mean(0), axis=1) / RADIUS
            if distances.min() < 0.4 and distances.max() > 1:
                seen[distances.argmin()].append(number)
    return seen


def trained_on_frames(dataset, count=20):
    """A model from the first frames of such clips, as a user would mark some frames of their own."""
    rng = np.random.default_rng(0)
    firsts = [next(crossing(dataset, rng.choice(len(dataset), 2, replace=False), rng)) for _ in range(count)]
    images, shapes = zip(*((frame, shape) for frame, both in firsts for shape in both), strict=True)
    return asm.train(asm.Dataset.from_arrays(images, shapes), method="cascade")


def is_found(model, dataset, index):
    """An object that the model cannot find even in the clear has no id to keep."""
    firsts = (next(crossing(dataset, (index, index), np.random.default_rng(seed)))[0] for seed in range(3))
    return all(len(model.locate(frame)) == 2 for frame in firsts)


def print_row(name, model, dataset, offered, seed, twins=False):
    usable = [index for index in offered if is_found(model, dataset, index)]
    kept = {online: 0, whole_clip: 0}
    for clip in range(CLIPS):
        rng = np.random.default_rng([seed, clip])
        pair = rng.choice(usable, 2, replace=False)
        frames, truths = zip(*crossing(dataset, pair[[0, 0]] if twins else pair, rng), strict=True)
        for track in kept:
            first, second = map(set, ids_seen(track(model, frames), truths))
            kept[track] += len(first) == len(second) == 1 and first != second
    print(f"| {name} | {len(usable)} of {len(offered)} | {kept[online]} | {kept[whole_clip]} |", flush=True)


def main():
    seed = int(sys.argv[1]) if sys.argv[1:] else 0
    print(f"| Of {CLIPS} crossings | Objects used | Ids kept by `Tracker` | By the command |\n|---|---|---|---|")
    faces = load("imm", "test")
    frontal = range(0, len(faces), 6)  # one picture of each person
    print_row("Two faces", asm.load_model("face"), faces, frontal, seed)
    print_row("The same face twice", asm.load_model("face"), faces, frontal, seed, twins=True)
    for name in "wings", "hands":
        objects = load(name, "test")
        print_row(f"Two {name}", trained_on_frames(load(name, "train")), objects, range(len(objects)), seed)


if __name__ == "__main__":
    main()
