"""MUCT, BioID and IMM, cut into the papers' training and test sets.

A folder holds a set as its publisher ships it, or else its images and an `index.csv` that has their points and boxes.
"""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..._core.errors import ActiveShapeError
from ..._core.threads import thread_map
from ...formats import read_dataset
from ...model.dataset import Dataset

MUCT_IMAGES = 1500  # with their mirror images, the thesis's 3000 samples
FRONTAL_MUCT = r"i\d{3}[a-z][ade]-"
FRONTAL_IMM = r"\d\d-[125]"  # neutral, smiling and side-lit; 3 and 4 are turned, and 6 is free
FIRST_TWENTY, LAST_TWENTY = r"(0\d|1\d|20)-", r"(2[1-9]|3\d|40)-"


def read_muct(folder: Path) -> Dataset:
    """Complete faces from the three frontal cameras."""
    if (folder / "index.csv").is_file():
        faces = read_dataset(folder / "index.csv", scheme="muct76", only="train")
    elif path := min(folder.glob("**/muct76*.csv"), default=None):
        faces = read_dataset(path, images=folder, scheme="muct76")
    else:
        raise ActiveShapeError(f"{folder}: expected MUCT's muct76-opencv.csv under this folder, found none")
    faces = named(faces, FRONTAL_MUCT)
    return _boxed(spread(faces.subset(np.isfinite(faces.shapes).all((1, 2))), MUCT_IMAGES))


def read_bioid(folder: Path) -> Dataset:
    return _boxed(_read(folder, "bioid20", "pts0", "*.pts"))


def read_imm(folder: Path) -> Dataset:
    return _boxed(_read(folder, "imm58", "asf", "*.asf"))


def named(faces: Dataset, pattern: str) -> Dataset:
    """The faces whose image's name starts with this regular expression."""
    chosen = faces.subset([bool(re.match(pattern, Path(faces.name(i)).name)) for i in range(len(faces))])
    if not len(chosen):
        raise ActiveShapeError(f"{Path(faces.name(0)).parent}: expected images named like {pattern}, found none")
    return chosen


def spread(faces: Dataset, count: int) -> Dataset:
    """At most `count`, evenly spaced."""
    return faces.subset(np.linspace(0, len(faces) - 1, min(count, len(faces))).round().astype(int))


def in_memory(faces: Dataset, mirrored: bool = False) -> Dataset:
    """With the images read, and followed by their mirror images if asked."""
    assert faces.boxes is not None and faces.scheme.mirror is not None
    images, shapes, boxes = thread_map(faces.image, range(len(faces))), faces.shapes, faces.boxes
    if mirrored:
        last = np.array([image.shape[1] - 1 for image in images])
        images += [np.ascontiguousarray(image[:, ::-1]) for image in images]
        flipped = shapes[:, faces.scheme.mirror] * (-1, 1) + last[:, None, None] * (1, 0)
        shapes, boxes = np.r_[shapes, flipped], np.r_[boxes, np.c_[last - boxes[:, 0] - boxes[:, 2], boxes[:, 1:]]]
    return Dataset.from_arrays(images, shapes, boxes, faces.scheme)


def _read(folder: Path, scheme: str, format: str, pattern: str) -> Dataset:
    if (folder / "index.csv").is_file():
        return read_dataset(folder / "index.csv", scheme=scheme)
    if path := min(folder.glob(f"**/{pattern}"), default=None):
        return read_dataset(path.parent, format, images=folder, scheme=scheme)
    raise ActiveShapeError(f"{folder}: expected {pattern} files or an index.csv under this folder, found none")


def _boxed(faces: Dataset) -> Dataset:
    """The faces that have a Viola-Jones box: like the thesis, we leave out those that the detector misses."""
    boxes = faces.boxes
    if boxes is None:
        detector = _viola_jones()
        boxes = np.array([_detect(detector, faces.image(i), faces.shapes[i]) for i in range(len(faces))])
    found = np.isfinite(boxes).all(1)
    if not found.any():
        raise ActiveShapeError(f"{Path(faces.name(0)).parent}: expected faces in the images, found none")
    return replace(faces, boxes=boxes).subset(found)


def _viola_jones() -> Any:
    with suppress(ImportError):
        import cv2

        if (path := Path(cv2.__file__).with_name("data") / "haarcascade_frontalface_alt2.xml").is_file():
            return cv2.CascadeClassifier(str(path))  # type: ignore[attr-defined,unused-ignore]
    raise ActiveShapeError(
        'the Viola-Jones detector needs OpenCV 4, which is the extra `papers`: pip install "opencv-python-headless<5"'
    )


def _detect(detector: Any, image: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """The largest detection that holds the marked face's centre, or NaN."""
    smallest, centre = min(image.shape) // 5, np.nanmean(shape, axis=0)
    boxes = np.reshape(detector.detectMultiScale(image, 1.1, 3, minSize=(smallest, smallest)), (-1, 4))
    boxes = boxes[((boxes[:, :2] < centre) & (centre < boxes[:, :2] + boxes[:, 2:])).all(1)]
    return boxes[boxes[:, 2].argmax()].astype(float) if len(boxes) else np.full(4, np.nan)
