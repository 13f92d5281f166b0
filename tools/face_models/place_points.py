"""Say where the schemes' points lie on the teacher's mesh: python place_points.py DATA_FOLDER CACHE_FOLDER

It writes points_on_mesh.npz, which is committed, so this is not needed to rebuild the models. It reads the training
splits of `300w` and `muct`, laid out as docs/benchmarks.md describes. No model sees an image or a shape of theirs.
"""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
from meshes import WEIGHTS, mean_mesh, meshes_of, mirrored

import activeshape as asm
from activeshape.geometry import radius

NEIGHBOURS = 120
RIDGE = 3e-4  # of each vertex's squared distance, so that far ones get little weight
GAPING, GAPING_WEIGHT = 0.2, 40  # the lips' gap in eye spans, and what such rare faces count for at their inner edges
# Every face set has these, and each marks them a little differently. Halfway to `muct76` they suit both sets.
COMMON = [
    *(f"{side}_{part}" for side in ("left", "right") for part in ("eye_outer", "eye_inner", "mouth_corner")),
    *("nose_tip", "upper_lip_top", "lower_lip_bottom"),
]
NOSE = 1  # the vertex at its tip
# A point on an eyelid is placed by the rim of its eye alone, so that the lids meet when the mesh's do.
RIMS = {
    "left": [33, 246, 161, 160, 159, 158, 157, 173, 133, 155, 154, 153, 145, 144, 163, 7],
    "right": [263, 466, 388, 387, 386, 385, 384, 398, 362, 382, 381, 380, 374, 373, 390, 249],
}


class Evidence(NamedTuple):
    """Faces that both people and the teacher have labelled, and their mirror images, in eye spans."""

    scheme: asm.Scheme
    shapes: np.ndarray
    meshes: np.ndarray

    @classmethod
    def read(cls, folder: Path, scheme_name: str, cache: Path) -> Evidence:
        faces = asm.read_dataset(folder / "index.csv", scheme=scheme_name, only="train")
        scheme, sides = faces.scheme, np.array([max(faces.size(i)) for i in range(len(faces))])
        meshes = np.concatenate(meshes_of(faces.sources, cache / f"{folder.name}.npy")[..., :2].swapaxes(0, 1))
        shapes = np.concatenate([faces.shapes, mirrored(faces.shapes, scheme, sides)])
        spans = np.linalg.norm(np.subtract(*shapes[:, scheme.reference].swapaxes(0, 1)), axis=1)[:, None, None]
        shapes, meshes = shapes / spans, meshes / spans
        same_face = np.linalg.norm(meshes[:, NOSE] - shapes[:, scheme.index("nose_tip")], axis=1) < 0.25
        return cls(scheme, shapes[same_face], meshes[same_face])

    def offsets(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """(faces, 478, 2) from a point to every vertex, and each face's share of the whole."""
        offsets = self.meshes - self.point(name)[:, None]
        gaps = np.linalg.norm(self.point("upper_lip_bottom") - self.point("lower_lip_top"), axis=1)
        shares = np.where((gaps > GAPING) & name.endswith(("upper_lip_bottom", "lower_lip_top")), GAPING_WEIGHT, 1)
        labelled = np.isfinite(offsets[:, 0, 0])
        return offsets[labelled].astype(np.float32), shares[labelled] / shares[labelled].sum()

    def point(self, name: str) -> np.ndarray:
        return self.shapes[:, self.scheme.index(name)]


def weights_of(name: str, sets: list[Evidence]) -> np.ndarray:
    """Those that add up to 1 and give the least mean distance, by iteratively reweighted least squares."""
    offsets, shares = map(np.concatenate, zip(*(each.offsets(name) for each in sets), strict=True))
    on_lid = "eye_top" in name or "eye_bottom" in name
    near = RIMS[name.split("_")[0]] if on_lid else np.linalg.norm(offsets[::10], axis=2).mean(0).argsort()[:NEIGHBOURS]
    offsets, distances = offsets[:, near].swapaxes(1, 2).astype(float), np.ones(len(offsets))
    for _ in range(3):
        rows = (offsets * np.sqrt(shares / distances)[:, None, None]).reshape(-1, len(near))
        gram = rows.T @ rows
        solved = np.linalg.solve(gram + RIDGE * np.diag(gram.diagonal()), np.ones(len(near)))
        solved /= solved.sum()
        distances = np.linalg.norm(offsets @ solved, axis=1) + 0.01
    return np.bincount(near, solved, minlength=478)


def disagreement(weights: np.ndarray, evidence: Evidence) -> np.ndarray:
    """(n, 2) the deviation of people's points from the mesh's, in x and y, in radii."""
    misses = weights @ evidence.meshes - evidence.shapes
    return np.nanmean(abs(misses) / radius(evidence.shapes)[:, None, None], axis=0) * np.sqrt(np.pi / 2)


def is_shared(name: str) -> bool:
    """Whether both sets mean the same by a point. MUCT alone has too few open mouths and turned heads."""
    return "lip" in name or name.endswith(("mouth_corner", "eye_outer", "eye_inner", "nose_tip"))


def main(data: Path, cache: Path) -> None:
    wild, muct = Evidence.read(data / "300w", "ibug68", cache), Evidence.read(data / "muct", "muct76", cache)
    ibug68 = [weights_of(name, [wild]) for name in wild.scheme.names]
    muct76 = [weights_of(name, [muct, wild] if is_shared(name) else [muct]) for name in muct.scheme.names]
    for name in COMMON:
        i = wild.scheme.index(name)
        ibug68[i] = (ibug68[i] + muct76[muct.scheme.index(name)]) / 2
    meshes = np.concatenate(np.load(cache / "300w.npy"))
    mean = mean_mesh(meshes[np.isfinite(meshes).all((1, 2))])
    weights = {"ibug68": np.float32(ibug68), "muct76": np.float32(muct76)}
    spreads = {
        f"{name}_disagreement": disagreement(weights[name], sets)
        for name, sets in zip(weights, (wild, muct), strict=True)
    }
    np.savez_compressed(WEIGHTS, **weights, **spreads, mean_mesh=mean)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
