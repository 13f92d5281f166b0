"""How many drags the marking tool needs, when a script drags the worst point to its true place until all are near.

The script marks nine training images in a fixed random order, through the same calls as the page, and accepts each as
it then stands. Each of some test images is then marked as the tenth. Placing a point that has none counts as a drag.
"""

import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import annotated
import numpy as np

from activeshape.geometry import radius
from activeshape.marking.api import Api, Edits, OnImage, Refit
from activeshape.marking.learner import Learner
from activeshape.marking.marks import ANY, Marks, Object, Point, coordinates
from activeshape.marking.starting import adopt_scheme, open_project
from activeshape.marking.store import Sheet
from activeshape.marking.transfer import by_geometry

TOLERANCES = (0.05, 0.1)  # of the shape's RMS radius
ACCEPTED, TENTHS = 9, 15


def correct(shape, truth, tolerance, refit):
    """The corrected shape, and which of its points were dragged."""
    pins = np.full_like(truth, np.nan)
    while (gaps := np.nan_to_num(np.linalg.norm(shape - truth, axis=1), nan=np.inf)).max() > tolerance * radius(truth):
        pins[gaps.argmax()] = truth[gaps.argmax()]
        shape = np.where(np.isnan(pins), refit(pins, shape), pins)
    return shape, ~np.isnan(pins[:, 0])


def drags_by_geometry(previous, truth, tolerance):
    """With the other image of the pair and no look at the pixels, as in Wang's tool."""
    return correct(previous, truth, tolerance, lambda pins, _: by_geometry(previous, pins))[1].sum()


class Marker:
    def __init__(self, api, ids, tolerance=0):
        self.api, self.ids, self.tolerance = api, ids, tolerance

    def points(self, shape, state):
        rows = zip(self.ids, shape.tolist(), strict=True)
        return {landmark: Point(state, x, y) for landmark, (x, y) in rows if not np.isnan(x)}

    def accept(self, image, shape):
        self.api.save(Edits([Sheet(image, 0, Marks([Object(True, self.points(shape, "accepted"))]))]))

    def mark(self, image, truth, accept):
        def refit(pins, shape):
            item, start = Object(False, self.points(pins, "placed")), self.points(shape, "predicted")
            return coordinates(self.api.predict(Refit(image=image, item=item, start=start)), self.ids, ANY)

        found = self.api.find(OnImage(image=image))
        first = coordinates(found[0].points if found else {}, self.ids, ANY)
        shape, dragged = correct(first, truth, self.tolerance, refit)
        if accept:
            self.accept(image, shape)
            self.api.learner.caught_up()
        return dragged.sum()


def copied(sources, folder):
    """Copies whose names are in the same order."""
    return [shutil.copy(source, folder / f"{index:03}{source.suffix}") for index, source in enumerate(sources)]


@contextmanager
def project(sources, scheme):
    """Yield the calls of a new project that trains the cascade alone, and its landmarks' ids. Images count from 1."""
    with tempfile.TemporaryDirectory() as folder:
        copied(sources, Path(folder))
        with open_project(folder) as (store, present):
            ids, learner = adopt_scheme(store, scheme, "the scheme"), Learner(store, thorough=False)
            learner.start()
            yield Api(store, present, learner), ids
            learner.stop()


def simulate(name, tolerance):
    training, tenths = annotated.load(name, "train"), annotated.spread(annotated.load(name, "test"), TENTHS)
    first = training.subset(np.random.default_rng(0).permutation(len(training))[:ACCEPTED])
    shapes = [*first.shapes, *tenths.shapes]
    with project([*first.sources, *tenths.sources], first.scheme) as (api, ids):
        marker = Marker(api, ids, tolerance)
        drags = [marker.mark(index + 1, truth, accept=index < ACCEPTED) for index, truth in enumerate(shapes)]
    geometry = np.mean([drags_by_geometry(first.shapes[-1], truth, tolerance) for truth in tenths.shapes])
    tenth, pixels = np.mean(drags[ACCEPTED:]), tolerance * radius(tenths.shapes).mean()
    saving = f"{len(ids) / tenth:.1f}" if tenth else "no drags"
    early = f"{np.mean(drags[1:5]):.1f} | {np.mean(drags[5:ACCEPTED]):.1f}"
    setting = f"{name} | {tolerance:.0%} ({pixels:.1f} px)"
    return f"| {setting} | {len(ids)} | {geometry:.1f} | {early} | {tenth:.1f} | {saving} |"


def main():
    print("| Set | Tolerance | Every point | Geometry alone | Images 2-5 | Images 6-9 | Tenth image | Times fewer |")
    print("|---|---|---|---|---|---|---|---|")
    for name in "wings", "skulls", "imm":
        for tolerance in TOLERANCES:
            print(simulate(name, tolerance), flush=True)


if __name__ == "__main__":
    main()
