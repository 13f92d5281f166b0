"""How long landmark files take to read, at two sizes to show that it is linear, and how long a portrait takes."""

import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from matplotlib import cbook
from PIL import Image

import activeshape as asm

SHAPES, POINTS, IMAGES = 100_000, 68, 1_000


def seconds(action, repeats=1):
    """The least CPU time of several runs."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        action()
        times.append(time.process_time() - start)
    return min(times)


def dataset_in(folder):
    """Shapes to a thousandth of a pixel, as `locate` writes them, each in an image file of its own."""
    paths = [folder / f"{number:06}.jpg" for number in range(SHAPES)]
    for number, path in enumerate(paths):
        if number % IMAGES == 0:
            Image.new("L", (480, 640)).save(original := path)
        else:
            path.hardlink_to(original)
    return asm.Dataset.from_arrays(paths, np.random.default_rng(0).uniform(0, 480, (SHAPES, POINTS, 2)).round(3))


def main():
    warnings.simplefilter("ignore", asm.ActiveShapeWarning)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        dataset = dataset_in(folder)
        print(f"| Reading shapes of {POINTS} points, and finding their images | {SHAPES // 4:,} | {SHAPES:,} |")
        print("|---|---|---|")
        for suffix in "csv", "tps":
            path, times = folder / f"shapes.{suffix}", []
            for count in SHAPES // 4, SHAPES:
                asm.write_dataset(dataset.subset(range(count)), path)
                times.append(seconds(lambda path=path: asm.read_dataset(path)))
            print(f"| {suffix.upper()} | {times[0]:.1f} s | {times[1]:.1f} s |")

        portrait = Image.open(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)).resize((480, 640))
        portrait.save(photo := folder / "portrait.jpg", quality=90)
        ours = seconds(lambda: asm.read_image(photo), 200)
        usual = seconds(lambda: np.array(Image.open(photo).convert("L")), 200)
        print("\n| A 480 x 640 colour JPEG to grey | Time |\n|---|---|")
        print(f"| `read_image` | {ours * 1000:.2f} ms |\n| Pillow's `convert` | {usual * 1000:.2f} ms |")


if __name__ == "__main__":
    main()
