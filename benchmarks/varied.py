"""Training with default options, then `locate`, on objects that bend, turn or stand in clutter.

python benchmarks/varied.py [--method cascade] [SET ...]      up to six CPU minutes a set
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from annotated import load, spread

import activeshape as asm

SETS = ("cats", "trilobites", "gauges", "reaching", "openfield", "incisors", "gluetubes")
SETS += "bees", "flies", "treadmill", "wheel", "spines", "salmon"
RIGHT, WORST = 25, 50  # in % of an object's radius


def distances(fits, shapes):
    """(shapes, fits) means over the labelled points, in pixels."""
    return np.nanmean(np.linalg.norm([fit.points for fit in fits] - shapes[:, None], axis=3), axis=2)


def measure(model, test):
    """Each object's nearest fit's error in % and in pixels, right and wrong ok fits for 100 objects, and CPU ms."""
    nearest, pixels, right, wrong, seconds = [], [], 0, 0, []
    for objects in test.by_image():
        image, shapes, start = test.sources[objects[0]], test.shapes[objects], time.process_time()
        found = model.locate(image)
        seconds.append(time.process_time() - start)
        apart = distances(found or [model.fit(image)], shapes)
        table = 100 * apart / np.sqrt(np.nanvar(shapes, axis=1).sum(1))[:, None]
        nearest += list(table.min(1).clip(max=WORST))
        pixels += list(apart.min(1))
        matched = len(set(table.argmin(1)[table.min(1) <= RIGHT])) if found else 0
        right, wrong = right + matched, wrong + len(found) - matched
    return np.mean(nearest), np.mean(pixels), 100 * right / len(test), 100 * wrong / len(test), 1000 * np.mean(seconds)


def row(name, method, count):
    training, test = (spread(load(name, split, partial=True), count) for split in ("train", "test"))
    start = time.process_time()
    model = asm.train(training, method)
    seconds, gigabytes = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    model.locate(test.sources[0])  # the first search also loads the libraries
    error, pixels, right, wrong, ms = measure(model, test)
    figures = f"{error:.1f} | {pixels:.1f} | {right:.0f} | {wrong:.0f} | {seconds:.0f} | {gigabytes:.1f} | {ms:.0f}"
    return f"| {name} | {len(training)} | {model.training.method} | {figures} |"


def print_one_skull():
    training, test = load("skulls", "train"), load("skulls", "test").subset(range(40))
    for method in "cascade", "pretrained":
        models = [asm.train(training.subset([index]), method) for index in (0, 50, 100)]
        found = [[model.fit(source).points for source in test.sources] for model in models]
        errors = 0.25 * np.linalg.norm(found - test.shapes, axis=3).mean((1, 2))
        print(f"{method}, from one skull: {errors.mean():.2f} mm, the mean of {errors.round(2)}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--method", default="auto")
    parser.add_argument("--count", type=int, default=2000, help="the most objects to train on")
    parser.add_argument("--one-skull", action="store_true")
    arguments = parser.parse_args()
    if arguments.one_skull:
        return print_one_skull()
    print("| Set | Objects | Method | Error, % | px | Right | Wrong | Training, CPU s | GB | An image, CPU ms |")
    print("|---|--:|---|--:|--:|--:|--:|--:|--:|--:|")
    for name in arguments.sets:
        with ProcessPoolExecutor(1) as process:  # with a peak of memory of its own, as Linux reports it
            print(process.submit(row, name, arguments.method, arguments.count).result(), flush=True)


if __name__ == "__main__":
    main()
