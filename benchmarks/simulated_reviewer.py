"""How many bad points a review removes, when a script corrects only the least sure fifth of all points.

A model of ten skulls predicts the others: the project's own, or one whose results are imported without those ten.
The script works through the contact sheet's "All points"
by the same calls as the page: it puts 120 points in their true places, waits for the model, and sorts again.
With --validation it reviews the other training images, which are the ones to choose settings on.
"""

import sys

import annotated
import numpy as np
from msgspec.structs import replace
from simulated_marker import Marker, project

import activeshape as asm
from activeshape.marking.api import Edits, Named, Refit
from activeshape.marking.importing import adopt_dataset
from activeshape.marking.marks import ANY, Marks, Point, coordinates
from activeshape.marking.starting import adopt_model
from activeshape.marking.store import Sheet
from activeshape.marking.view import View

ACCEPTED, SHARE, AT_ONCE = 10, 0.2, 120
BAD = 16  # pixels: 4 mm


def shown(api, image):
    sheet = api.store.sheet(image)
    return replace(sheet, marks=api.suggestions.latest(sheet))


def correct(api, image, landmark, place):
    sheet = shown(api, image)
    [before] = sheet.marks.objects
    item = replace(before, points=before.points | {landmark: Point("placed", *place.tolist())}, reviewed=True)
    item = replace(item, points=item.points | api.predict(Refit(image=image, item=item, start=before.points)))
    api.save(Edits([replace(sheet, marks=replace(sheet.marks, objects=[item]))]))


def take_in_results(api, first, images):
    """As `mark --annotations found.csv --model ten.asm` does."""
    model, sources = asm.train(first, "cascade"), [api.store.file(image) for image in images]
    fits = [model.fit(source) for source in sources]
    found = asm.Dataset(
        sources, [fit.points for fit in fits], first.scheme, confidence=[fit.confidence for fit in fits]
    )
    adopt_model(api.store, model, "ten.asm")
    adopt_dataset(api.store, found, "found.csv")


def review(first, others, imported):
    truths = dict(enumerate(others.shapes, len(first) + 1))
    budget = round(SHARE * len(others) * len(others.scheme))
    with project([*first.sources, *others.sources], first.scheme) as (api, ids):

        def errors():
            shapes = [coordinates(shown(api, image).marks.objects[0].points, ids, ANY) for image in truths]
            return np.linalg.norm(shapes - others.shapes, axis=2)

        def least_sure(count):
            api.learner.caught_up(predicted=True)
            return [(image, landmark) for image, _, landmark in api.review(Named("points"))["tiles"][:count]]

        for image, shape in enumerate(first.shapes, 1):
            if imported:
                api.save(Edits([Sheet(image, 0, Marks([], skipped=True))]))
            else:
                Marker(api, ids).accept(image, shape)
        if imported:
            take_in_results(api, first, truths)
        api.view(View(order="doubt", review=True))
        listed, before = least_sure(budget), errors()
        caught = sum(before[image - len(first) - 1, ids.index(landmark)] > BAD for image, landmark in listed)
        for done in range(0, budget, AT_ONCE):
            for image, landmark in least_sure(min(AT_ONCE, budget - done)):
                correct(api, image, landmark, truths[image][ids.index(landmark)])
        after = errors()
    bad, left = (before > BAD).sum(), (after > BAD).sum()
    means = f"{before.mean() / 4:.2f} to {after.mean() / 4:.2f}"
    cells = len(others), budget, bad, f"{caught / bad:.0%}", left, f"{1 - left / bad:.0%}", means
    return f"| {'Imported' if imported else 'Own'} | {' | '.join(map(str, cells))} |"


def main(validation=False):
    training = annotated.load("skulls", "train")
    others = training.subset(range(ACCEPTED, len(training))) if validation else annotated.load("skulls", "test")
    print(
        "| Predictions | Skulls | Corrected | Over 4 mm | Of them in the first list | Left | Removed | Mean error, mm |"
    )
    print("|---|---|---|---|---|---|---|---|")
    for imported in False, True:
        print(review(training.subset(range(ACCEPTED)), others, imported), flush=True)


if __name__ == "__main__":
    main("--validation" in sys.argv)
