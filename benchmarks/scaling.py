"""Each method's training, on an input and on ten times as much."""

import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

from annotated import load, spread

import activeshape as asm
from activeshape.training.methods import METHODS

TRAINING_SIZES = 24, 240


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
    for method in [name for name in METHODS if name not in ("auto", "network", "pretrained")]:  # see varied.py
        asm.train(spread(faces, 2), method)  # loads the kernels
        times = [seconds(asm.train, spread(faces, size), method) for size in TRAINING_SIZES]
        options = "--method", method, "--scheme", "muct76", "-o", folder / f"{method}.asm"
        print(
            "|", " | ".join([method, *times, seconds(command, "train", folder / "few.json", *options)]), "|", flush=True
        )


def main():
    warnings.simplefilter("ignore", asm.ActiveShapeWarning)
    with tempfile.TemporaryDirectory() as folder:
        print_training(load("muct", "train"), Path(folder))


if __name__ == "__main__":
    main()
