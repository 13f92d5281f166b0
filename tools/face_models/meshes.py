"""From the teacher's meshes to a scheme's points and the head's rotation.

A scheme's point is a fixed weighted mean of the vertices near it: see place_points.py.
"""

import os
import subprocess
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

import activeshape as asm
from activeshape.geometry import radius

HERE = Path(__file__).parent
WEIGHTS = HERE / "points_on_mesh.npz"
LEFT_CHEEK, RIGHT_CHEEK, FOREHEAD, CHIN = 234, 454, 10, 152
FLIP = np.diag([-1, 1, 1])
# A jaw point's cheek: the vertices this near its height, in radii, and at least this share as far from the middle.
CHEEK_HEIGHT, CHEEK_FROM, OUTLINE_SLACK = 0.12, 0.55, 0.03
FAIRFACE_SIDE = 224
TRAINING_IMAGES = 40_000  # the first of FairFace's `train`


def meshes_of(images: Sequence[Path], file: Path) -> np.ndarray:
    """(images, 2, 478, 3) from teacher.py, which is run by $MEDIAPIPE_PYTHON unless `file` holds its answer."""
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        command = [os.environ.get("MEDIAPIPE_PYTHON", sys.executable), HERE / "teacher.py", file]
        subprocess.run(command, input="\n".join(map(str, images)), text=True, check=True)
    return np.load(file)[: len(images)]


def training_faces(fairface: Path, folder: Path, share: float = 1.0) -> tuple[np.ndarray, np.ndarray]:
    """The paths and the meshes of the images to learn from, less those that the teacher could not label."""
    paths = np.array([fairface / "train" / f"{number + 1}.jpg" for number in range(round(share * TRAINING_IMAGES))])
    meshes = meshes_of(paths, folder / f"train-{len(paths)}.npy")
    labelled = np.isfinite(meshes).all((1, 2, 3))
    return paths[labelled], meshes[labelled]


def mirrored(shapes: np.ndarray, scheme: asm.Scheme, side: int | np.ndarray) -> np.ndarray:
    """(count, n, 2) shapes as they lie in the mirror images of squares of this side."""
    flipped = shapes[:, scheme.mirror]
    flipped[..., 0] = np.reshape(side, (-1, 1)) - 1 - flipped[..., 0]
    return flipped


def labels(meshes: np.ndarray, scheme: asm.Scheme) -> tuple[np.ndarray, np.ndarray]:
    """Each face's points, as the mean of its two meshes', and the doubt: how far those two are apart, in radii."""
    plain, flipped = (
        on_outline(np.float64(stored(scheme.name) @ each), each, scheme) for each in meshes[..., :2].swapaxes(0, 1)
    )
    other = mirrored(flipped, scheme, FAIRFACE_SIDE)
    return (plain + other) / 2, np.linalg.norm(plain - other, axis=2).mean(1) / radius(plain)


def on_outline(shapes: np.ndarray, meshes: np.ndarray, scheme: asm.Scheme) -> np.ndarray:
    """With the jaw points that a cheek hides moved out to its outline, where people mark them. All are 2-D."""
    mean, shapes = stored("mean_mesh"), shapes.copy()
    down = meshes[:, CHIN] - meshes[:, FOREHEAD]
    across = down[:, ::-1] * (1, -1) / np.linalg.norm(down, axis=1, keepdims=True)
    sizes = np.linalg.norm(down, axis=1) / (mean[CHIN, 1] - mean[FOREHEAD, 1])
    for point in (i for i, name in enumerate(scheme.names) if "jaw" in name):
        x, y, _ = stored(scheme.name)[point] @ mean
        cheek = (abs(mean[:, 1] - y) < CHEEK_HEIGHT) & (mean[:, 0] / x > CHEEK_FROM)
        usual = abs(mean[cheek, 0]).max(initial=abs(x)) - abs(x) + OUTLINE_SLACK
        outward = np.sign(x) * across
        beyond = np.einsum("cvk,ck->cv", meshes[:, cheek] - shapes[:, point, None], outward).max(1, initial=0)
        shapes[:, point] += outward * np.maximum(beyond - usual * sizes, 0)[:, None]
    return shapes


def mean_mesh(meshes: np.ndarray) -> np.ndarray:
    """Of (count, 478, 3) meshes: facing the camera, and of radius 1."""
    across, down = meshes[:, RIGHT_CHEEK] - meshes[:, LEFT_CHEEK], meshes[:, CHIN] - meshes[:, FOREHEAD]
    axes = _nearest_rotation(np.stack([across, down, np.cross(across, down)], -1))
    mean = ((meshes - meshes.mean(1, keepdims=True)) @ axes).mean(0)
    return mean / np.sqrt(mean.var(0).sum())


def head_axes(meshes: np.ndarray) -> np.ndarray:
    """(count, 3, 3) whose columns point across, down and back through each head, times its radius in pixels.

    They are those of the mean mesh, once that is turned onto the face by Kabsch's method.
    """
    plain, flipped = (meshes.swapaxes(2, 3) @ stored("mean_mesh") / meshes.shape[2]).swapaxes(0, 1)
    moments = (plain + FLIP @ flipped @ FLIP) / 2
    rotations = _nearest_rotation(moments)
    return rotations * (rotations * moments).sum((1, 2), keepdims=True)


@cache
def stored(name: str) -> np.ndarray:
    """A scheme's (n, 478) weights, its (n, 2) "_disagreement", or "mean_mesh"."""
    return np.load(WEIGHTS)[name]


def _nearest_rotation(matrices: np.ndarray) -> np.ndarray:
    left, _, right = np.linalg.svd(matrices)
    return left @ right
