"""Training with default options, then `locate`, on objects that bend, turn or stand in clutter.

python benchmarks/varied.py [--method cascade] [SET ...]      about a CPU minute a set
"""

import argparse
import time

import numpy as np
from annotated import load

import activeshape as asm

SETS = ("cats", "trilobites", "gauges", "reaching", "openfield", "incisors", "gluetubes")
RIGHT, WORST = 25, 50  # in % of an object's radius


def errors(fits, shapes):
    """(shapes, fits) mean distances over the labelled points, in % of their radius."""
    distances = np.linalg.norm([fit.points for fit in fits] - shapes[:, None], axis=3)
    return 100 * np.nanmean(distances, axis=2) / np.sqrt(np.nanvar(shapes, axis=1).sum(1))[:, None]


def measure(model, test):
    """The mean error of each object's nearest fit, the right and the wrong ok fits for 100 objects, and CPU ms."""
    nearest, right, wrong, seconds = [], 0, 0, []
    for objects in test.by_image():
        image, start = test.sources[objects[0]], time.process_time()
        found = model.locate(image)
        seconds.append(time.process_time() - start)
        table = errors(found or [model.fit(image)], test.shapes[objects])
        nearest += list(table.min(1).clip(max=WORST))
        matched = len(set(table.argmin(1)[table.min(1) <= RIGHT])) if found else 0
        right, wrong = right + matched, wrong + len(found) - matched
    return np.mean(nearest), 100 * right / len(test), 100 * wrong / len(test), 1000 * np.mean(seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--method", default="auto")
    arguments = parser.parse_args()
    print("| Set | Objects | Method | Error | Right | Wrong | Training, CPU s | An image, CPU ms |")
    print("|---|--:|---|--:|--:|--:|--:|--:|")
    for name in arguments.sets:
        training, start = load(name, "train", partial=True), time.process_time()
        model = asm.train(training, arguments.method)
        seconds = time.process_time() - start
        error, right, wrong, ms = measure(model, load(name, "test", partial=True))
        figures = f"{error:.1f} | {right:.0f} | {wrong:.0f} | {seconds:.0f} | {ms:.0f}"
        print(f"| {name} | {len(training)} | {model.training.method} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
