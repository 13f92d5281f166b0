"""CPU time to write and read each landmark format, at two sizes. Every shape has 12 points and an image of its own.

python benchmarks/landmark_files.py [SMALL LARGE] [FORMAT...]
"""

import json
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from PIL import Image

import activeshape as asm
from activeshape.formats import READABLE

WIDTH, HEIGHT = 64, 48


def write_cvat(dataset, path):
    with path.open("w") as file:
        file.write("<annotations>\n")
        for number, (image, shape) in enumerate(zip(dataset.sources, dataset.shapes.tolist(), strict=True)):
            points = "".join(f'<points label="p{i}" outside="0" points="{x},{y}"/>' for i, (x, y) in enumerate(shape))
            file.write(f'<image id="{number}" name="images/{image.name}" width="{WIDTH}" height="{HEIGHT}">')
            file.write(f'<skeleton label="object">{points}</skeleton></image>\n')
        file.write("</annotations>\n")


def write_label_studio(dataset, path):
    size, tasks = {"original_width": WIDTH, "original_height": HEIGHT}, []
    for image, shape in zip(dataset.sources, (dataset.shapes * 100 / (WIDTH, HEIGHT)).tolist(), strict=True):
        values = ({"x": x, "y": y, "keypointlabels": [f"p{i}"]} for i, (x, y) in enumerate(shape))
        result = [{"type": "keypointlabels", "value": value, **size} for value in values]
        tasks.append({"annotations": [{"result": result}], "data": {"image": f"images/{image.name}"}})
    path.write_text(json.dumps(tasks))


def write_sleap(dataset, path):
    import sleap_io

    skeleton, video = sleap_io.Skeleton(list(dataset.scheme.names)), sleap_io.Video(list(map(str, dataset.sources)))
    instances = (sleap_io.Instance.from_numpy(shape, skeleton) for shape in dataset.shapes)
    frames = [sleap_io.LabeledFrame(video, number, [instance]) for number, instance in enumerate(instances)]
    sleap_io.Labels(frames).save(str(path))


def write_slicer(dataset, folder):
    folder.mkdir()
    for image, shape in zip(dataset.sources, dataset.shapes.tolist(), strict=True):
        markup = {"type": "Fiducial", "controlPoints": [{"position": [x, y, 0]} for x, y in shape]}
        (folder / f"{image.stem}.mrk.json").write_text(json.dumps({"markups": [markup]}))


AS_THEIR_PROGRAMS = {
    "cvat": write_cvat,
    "labelstudio": write_label_studio,
    "sleap": write_sleap,
    "slicer": write_slicer,
}


def cpu_seconds(function, *arguments):
    start = time.process_time()
    function(*arguments)
    return f"{time.process_time() - start:.2f}"


def times(dataset, folder, name):
    """Of writing, where we can, and of reading."""
    kind = READABLE[name]
    path = folder / f"{name}-{len(dataset)}{kind.suffixes[0] * (kind.file_for == 'dataset')}"
    if name not in AS_THEIR_PROGRAMS:
        return cpu_seconds(asm.write_dataset, dataset, path, name), cpu_seconds(asm.read_dataset, path, name)
    AS_THEIR_PROGRAMS[name](dataset, path)
    return "", cpu_seconds(asm.read_dataset, path, name)


def main():
    warnings.simplefilter("ignore", asm.ActiveShapeWarning)
    small, large = [int(word) for word in sys.argv[1:] if word.isdigit()] or (1_000, 10_000)
    print(f"| CPU s | Write {small:,} | Write {large:,} | Read {small:,} | Read {large:,} |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "images").mkdir()
        images = [folder / "images" / f"{number}.jpg" for number in range(large)]
        for image in images:
            Image.new("L", (WIDTH, HEIGHT)).save(image)
        dataset = asm.Dataset.from_arrays(images, np.random.default_rng(0).uniform(1, 47, (large, 12, 2)).round(2))
        of_images = [name for name, kind in READABLE.items() if kind.file_for != "video"]
        for name in [word for word in sys.argv[1:] if not word.isdigit()] or of_images:
            writing, reading = zip(
                *(times(dataset.subset(range(n)), folder, name) for n in (small, large)), strict=True
            )
            print("|", " | ".join([name, *writing, *reading]), "|", flush=True)


if __name__ == "__main__":
    main()
