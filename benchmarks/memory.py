"""The peak memory of `activeshape train` on large images and on many images. Linux and macOS."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from annotated import load, spread

import activeshape as asm


def peak(*arguments):
    process = subprocess.Popen(
        [sys.executable, "-m", "activeshape", "train", *map(str, arguments)], stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("Training failed.")
    return (
        f"{usage.ru_maxrss / (1e9 if sys.platform == 'darwin' else 1e6):.2f} GB | {usage.ru_utime + usage.ru_stime:.0f}"
    )


def enlarged(dataset, folder):
    """Annotations of 200 files of 4000 x 3000. Ten are different: the rest are links, which are read all the same."""
    dataset, paths, shapes = spread(dataset, 10), [folder / f"{number}.jpg" for number in range(200)], []
    for number, path in enumerate(paths):
        i = number % 10
        if number < 10:
            cv2.imwrite(str(path), cv2.resize(dataset.image(i), (4000, 3000), interpolation=cv2.INTER_CUBIC))
        else:
            path.hardlink_to(paths[i])
        shapes.append((dataset.shapes[i] + 0.5) * (np.array([4000, 3000]) / dataset.size(i)) - 0.5)
    asm.write_dataset(asm.Dataset.from_arrays(paths, shapes), folder / "large.csv")
    return folder / "large.csv"


def main():
    print("| Training on | Peak memory | CPU s |\n|---|--:|--:|")
    for name in "wings", "chests":
        with tempfile.TemporaryDirectory() as folder:
            annotations = enlarged(load(name, "train"), Path(folder))
            print(f"| 200 {name} of 4000 x 3000 | {peak(annotations, '-o', Path(folder) / 'model.asm')} |", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        muct = Path(os.environ["ACTIVESHAPE_DATA"]) / "muct" / "index.csv"
        print(f"| All of MUCT, mirrored | {peak(muct, '--scheme', 'muct76', '-o', Path(folder) / 'model.asm')} |")


if __name__ == "__main__":
    main()
