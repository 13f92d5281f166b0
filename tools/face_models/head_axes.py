"""Learning the weights by which `faces.head_pose` reads the head's axes from its points."""

import json
from pathlib import Path

import numpy as np
from meshes import FLIP, head_axes, labels, mirrored

import activeshape as asm

NOISE = 0.025  # about a fit's error in each coordinate, in sizes of the head: it sets the ridge


def axis_weights(meshes: np.ndarray, scheme: asm.Scheme) -> np.ndarray:
    """(n, 3) by ridge regression. A face's x and its y are two cases of the same sum, and its mirror image two more."""
    shapes, axes = labels(meshes, scheme)[0], head_axes(meshes)
    shapes, axes = np.r_[shapes, mirrored(shapes, scheme, 0)], np.r_[axes, FLIP @ axes @ FLIP]
    sizes = np.linalg.norm(axes[:, :1], axis=2, keepdims=True)
    inputs = ((shapes - shapes.mean(1, keepdims=True)) / sizes).swapaxes(1, 2).reshape(-1, len(scheme))
    wanted = (axes[:, :2] / sizes).reshape(-1, 3)
    return np.linalg.solve(inputs.T @ inputs + NOISE**2 * len(inputs) * np.eye(len(scheme)), inputs.T @ wanted)


def write_axis_weights(meshes: np.ndarray, file: Path) -> None:
    weights = {name: axis_weights(meshes, asm.Scheme.load(name)).round(5).tolist() for name in ("ibug68", "muct76")}
    file.write_text(json.dumps(weights, separators=(",", ":")) + "\n")
