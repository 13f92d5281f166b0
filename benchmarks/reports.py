"""Lung overlap on the chest X-rays, and how the time to evaluate, report, draw and measure grows with the input."""

import tempfile
import time
from pathlib import Path

import numpy as np
from annotated import load

import activeshape as asm
from activeshape.pictures.masks import overlap

ORGANS = {"right lung": 44, "left lung": 50, "heart": 26, "right clavicle": 23, "left clavicle": 23}


def chest_scheme():
    ends = np.cumsum(list(ORGANS.values()))
    contours = [(*range(end - count, end), end - count) for end, count in zip(ends, ORGANS.values(), strict=True)]
    return asm.Scheme(names=asm.Scheme.numbered(ends[-1]).names, contours=contours)


def print_overlaps(model, test):
    """A missed chest overlaps nothing."""
    report, overlaps = asm.evaluate(model, test), np.zeros((len(test), len(ORGANS)))
    for row in np.flatnonzero(np.isfinite(report.errors)):
        masks = [asm.contour_masks(shapes[row], test.scheme, test.size(row)) for shapes in (report.found, test.shapes)]
        overlaps[row] = overlap(*masks)
    print(f"| Intersection over union, {len(test)} test images | Mean | Median | Least |\n|---|--:|--:|--:|")
    for name, values in ("the two lungs", overlaps[:, :2]), *zip(ORGANS, overlaps.T, strict=True):
        print(f"| {name} | {values.mean():.3f} | {np.median(values):.3f} | {values.min():.3f} |")


def timed(function, *arguments):
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def seconds(model, dataset, folder):
    report, evaluating = timed(asm.evaluate, model, dataset)
    fit, image = model.fit(dataset.image(0)), dataset.image(0)

    def for_each(function, *arguments):
        start = time.perf_counter()
        for _ in range(len(dataset)):
            function(*arguments)
        return time.perf_counter() - start

    return {
        "evaluate, finding each object": evaluating,
        "write the report": timed(asm.write_report, report, folder / "report.html")[1],
        "measure": timed(asm.measure, dataset)[1],
        "draw overlays": for_each(asm.draw_fits, image, [fit]),
        "aligned crops": for_each(asm.aligned_crop, image, fit.points, model.shape_model.mean),
        "masks": for_each(asm.contour_masks, fit.points, fit.scheme, dataset.size(0)),
    }


def print_times(model, test):
    """The larger set repeats the smaller, as arrays of its own so that no work is shared."""
    rows = list(range(len(test))) * 10
    larger = asm.Dataset.from_arrays([test.image(row) for row in rows], test.shapes[rows], scheme=test.scheme)
    with tempfile.TemporaryDirectory() as folder:
        _, small, large = [seconds(model, larger.subset(range(n)), Path(folder)) for n in (3, len(test), len(rows))]
    print(f"| Seconds | {len(test)} objects | {len(rows)} objects |\n|---|--:|--:|")
    for name in small:
        print(f"| {name} | {small[name]:.2f} | {large[name]:.2f} |")


def main():
    training, test = (load("chests", split).with_scheme(chest_scheme()) for split in ("train", "test"))
    model = asm.train(training, "cascade")
    print_overlaps(model, test)
    print()
    print_times(model, test)


if __name__ == "__main__":
    main()
