"""The published methods through `Model.fit`: on IMM's faces given a box, and on X-rays, where the object is found.

    python benchmarks/methods.py

The annotated sets are read from $ACTIVESHAPE_DATA. benchmarks/peers.py times these methods against Stasm.
"""

import time

import numpy as np
from annotated import load

import activeshape as asm
from activeshape import metrics

# A set's unit, and the error of each of its shapes.
SETS = {
    "imm": ("px of 50", lambda found, truth: metrics.thesis_errors(found, truth, (13, 21))),
    "chests": ("px of 512", metrics.mean_errors),
    "skulls": ("mm", lambda found, truth: 0.25 * metrics.mean_errors(found, truth)),
}
ROWS = [
    *(("imm", method, {}) for method in ("classic", "multires", "gabor", "stacked", "pca", "dct")),
    ("imm", "dct", {"patch": (6, 8, 10, 13)}),
    ("imm", "dct", {"exhaustive": False}),
    ("imm", "stacked", {"exhaustive": False}),
    ("chests", "multires", {}),
    ("chests", "dct", {}),
    ("skulls", "multires", {}),
    ("skulls", "dct", {}),
]


def measure(name, method, options):
    """The mean error, and the median CPU seconds of a fit."""
    model, test = asm.train(load(name, "train"), method, **options), load(name, "test")
    found, seconds = [], []
    for index in range(len(test)):
        image, box = test.image(index), None if test.boxes is None else test.boxes[index]
        began = time.process_time()
        found.append(model.fit(image, box=box).points)
        seconds.append(time.process_time() - began)
    return SETS[name][1](np.array(found), test.shapes).mean(), np.median(seconds)


def main():
    print("| Set | Method | Options | Mean error | Median CPU ms a fit |\n|---|---|---|--:|--:|")
    for name, method, options in ROWS:
        error, seconds = measure(name, method, options)
        settings = ", ".join(f"{option}={value}" for option, value in options.items())
        print(f"| {name} | {method} | {settings} | {error:.2f} {SETS[name][0]} | {1000 * seconds:.2f} |", flush=True)


if __name__ == "__main__":
    main()
