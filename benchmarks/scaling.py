"""Each method's training and each format's writing and reading, on an input and on ten times as much."""

import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from annotated import load, spread

import activeshape as asm
from activeshape.formats import FORMATS
from activeshape.training.methods import METHODS

TRAINING_SIZES, FILE_SIZES = (24, 240), (300, 3000)


def seconds(function, *arguments, **options):
    start = time.perf_counter()
    function(*arguments, **options)
    return f"{time.perf_counter() - start:.2f}"


def command(*arguments):
    subprocess.run([sys.executable, "-m", "activeshape", *map(str, arguments)], check=True, capture_output=True)


def print_training(faces, folder):
    small, large = TRAINING_SIZES
    print(f"| Training on mirrored faces of 76 points, seconds | {small} | {large} | {small}, by command |")
    print("|---|--:|--:|--:|")
    asm.write_dataset(spread(faces, small), folder / "few.json")
    for method in METHODS:
        asm.train(spread(faces, 2), method)  # loads the kernels
        times = [seconds(asm.train, spread(faces, size), method) for size in TRAINING_SIZES]
        options = "--method", method, "--scheme", "muct76", "-o", folder / f"{method}.asm"
        print(
            "|", " | ".join([method, *times, seconds(command, "train", folder / "few.json", *options)]), "|", flush=True
        )


def print_formats(faces, folder):
    small, large = FILE_SIZES
    print(f"\n| Seconds | Write {small} | Write {large} | Read {small} | Read {large} | `convert` {large} to CSV |")
    print("|---|--:|--:|--:|--:|--:|")
    images = [folder / f"{number}.jpg" for number in range(large)]
    for image in images:
        image.write_bytes(faces.sources[0].read_bytes())
    dataset = asm.Dataset.from_arrays(images, np.resize(faces.shapes, (large, 76, 2)), scheme=faces.scheme)
    for name, kind in FORMATS.items():
        paths = [folder / f"{name}-{size}{kind.suffixes[0] * (kind.file_for == 'dataset')}" for size in FILE_SIZES]
        parts = zip(FILE_SIZES, paths, strict=True)
        times = [seconds(asm.write_dataset, spread(dataset, size), path, name) for size, path in parts]
        times += [seconds(asm.read_dataset, path, name, images=folder) for path in paths]
        times += [seconds(command, "convert", paths[1], folder / f"from-{name}.csv", "--images", folder)]
        print("|", " | ".join([name, *times]), "|", flush=True)


def main():
    warnings.simplefilter("ignore", asm.ActiveShapeWarning)
    for table in print_training, print_formats:
        with tempfile.TemporaryDirectory() as folder:
            table(load("muct", "train"), Path(folder))


if __name__ == "__main__":
    main()
