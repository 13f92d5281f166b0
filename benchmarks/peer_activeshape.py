"""Our side of each comparison, through the public functions, in a worker like the peers'."""

import functools

from peer_worker import pixels, serve
from PIL import Image

import activeshape as asm

NINE = [27, 29, 34, 32, 48, 54, 67, 51, 57]

load_model = functools.cache(asm.load_model)
kept = {}


def nine(fits):
    return fits[0].points[NINE] if fits else []


def given_box(path, box, model="face"):
    image, fitter = pixels(path), load_model(model)
    return lambda: [fitter.fit(image, box=box)], nine


def one_face(path):
    return lambda: asm.locate(path, max_objects=1), nine


def all_faces(path):
    return lambda: asm.locate(path), nine


def decode(path):
    def call():
        with Image.open(path) as image:
            image.load()

    return call, lambda _: []


def track(path, first):
    frame = pixels(path, "RGB")
    if first:
        kept["tracker"] = asm.Tracker(max_objects=1)
    tracker = kept["tracker"]
    return lambda: tracker.update(frame), lambda fits: nine(list(fits.values()))


def train(samples, scheme):
    images = [pixels(sample["path"], mirrored=sample["mirrored"]) for sample in samples]
    shapes, boxes = [sample["shape"] for sample in samples], [sample["box"] for sample in samples]
    dataset = asm.Dataset.from_arrays(images, shapes, boxes if all(boxes) else None, scheme)
    asm.train(dataset.subset(range(min(10, len(dataset)))), "cascade", mirror=False)  # loads the compiled kernels
    return lambda: kept.update(model=asm.train(dataset, "cascade", mirror=False)), lambda _: []


def fit_trained(path, box):
    image = pixels(path)
    return lambda: kept["model"].fit(image, box=box), lambda fit: fit.points


serve(given_box, one_face, all_faces, decode, track, train, fit_trained)
