"""What the programs are timed on. Each function returns cases, as a worker's jobs take them, and their truth."""

import cv2
import numpy as np
from annotated import load, spread
from PIL import Image

import activeshape as asm
from activeshape.geometry import transform

# The points that every program's face model has, in the order of each worker's NINE.
NINE = (
    *("left_eye_outer", "left_eye_inner", "right_eye_inner", "right_eye_outer"),
    *("left_mouth_corner", "right_mouth_corner", "nose_tip", "upper_lip_top", "lower_lip_bottom"),
)
EYE_CORNERS = (0, 3)
CLIP = 25  # frames


def nine(dataset):
    return dataset.shapes[:, [dataset.scheme.index(name) for name in NINE]]


def with_boxes(dataset):
    boxes = [None] * len(dataset) if dataset.boxes is None else dataset.boxes.tolist()
    return [{"path": str(path), "box": box} for path, box in zip(dataset.sources, boxes, strict=True)]


def boxed_faces(count):
    """From BioID, which none of the models was trained on."""
    faces = spread(load("bioid", "test"), count)
    return with_boxes(faces), nine(faces)


def portraits(count):
    """480 x 640 files from MUCT."""
    faces = spread(load("muct", "test"), count)
    return [{"path": str(path)} for path in faces.sources], nine(faces)


def large_photos(count, folder, with_faces):
    """Portraits or fossils, enlarged to 24 megapixels, tinted and given grain to cost what a camera's files do."""
    faces, scale, rng = spread(load("muct", "test"), count), 8.85, np.random.default_rng(0)
    shown = faces if with_faces else spread(load("trilobites", "test", partial=True), count)
    cases = [{"path": str(folder / f"large-{index}.jpg")} for index in range(len(faces))]
    for index, case in enumerate(cases):
        tinted = (shown.image(index)[..., None] * np.array([0.95, 0.85, 0.75])).astype(np.uint8)
        large = cv2.resize(tinted, (round(480 * scale), round(640 * scale)), interpolation=cv2.INTER_CUBIC)
        Image.fromarray(cv2.add(large, rng.integers(0, 12, large.shape, np.uint8))).save(case["path"], quality=92)
    return cases, (nine(faces) + 0.5) * scale - 0.5


def clips(count, folder):
    """Short 720p clips, one after another, each of a different portrait that drifts and rolls under fresh noise."""
    faces, rng = spread(load("muct", "test"), -(-count // CLIP)), np.random.default_rng(0)
    cases, truth = [], []
    for index, shape in enumerate(nine(faces)):
        image = faces.image(index)
        for frame in range(CLIP):
            matrix = cv2.getRotationMatrix2D((240, 320), 0.3 * frame, 1)
            matrix[:, 2] += 380 + 2.3 * frame, 20 + 0.7 * frame
            moved = cv2.warpAffine(image, matrix, (1280, 720), borderValue=110)
            path = folder / f"frame-{len(cases)}.jpg"
            asm.save_picture(cv2.add(moved, rng.integers(0, 8, moved.shape, np.uint8)), path)
            cases.append({"path": str(path), "first": frame == 0})
            truth.append(transform(shape, matrix))
    return cases, np.array(truth)


def training_case(dataset):
    """The set and, if its scheme has mirror partners, its mirror images: the same samples for both programs."""
    samples = []
    for index, case in enumerate(with_boxes(dataset)):
        shape = dataset.shapes[index]
        samples.append({**case, "shape": shape.tolist(), "mirrored": False})
        if dataset.scheme.mirror:
            last, (left, top, width, height) = dataset.size(index)[0] - 1, case["box"]
            flipped = shape[list(dataset.scheme.mirror)] * (-1, 1) + (last, 0)
            box = last - left - width, top, width, height
            samples.append({**case, "box": box, "shape": flipped.tolist(), "mirrored": True})
    return {"samples": samples, "scheme": dataset.scheme.name or None}
