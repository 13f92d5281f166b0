"""The default method."""

from dataclasses import dataclass

import numpy as np

from ..examples import Examples, Progress
from ..geometry import in_frame, pose, radius, to_complex, to_points
from ..learning.ridge import describe_all, held_out_runs, solve, subset_products
from ..linear import Linear
from ..profiles.oriented import OrientedProfile
from ..stages import Stage
from ..stages.regression import RegressionStage


@dataclass(frozen=True, kw_only=True)
class Cascade:
    samples: int | None = None

    def resolution(self, shapes: np.ndarray) -> float:
        return 40 if shapes.shape[1] > 40 else float(np.clip(np.median(radius(shapes)), 28, 112))

    def train(self, examples: Examples, rng: np.random.Generator, progress: Progress) -> list[list[Stage]]:
        count, model = self.samples or int(np.clip(4 * len(examples), 1200, 16000)), examples.shape_model
        chosen = np.resize(rng.permutation(len(examples)), count)
        chosen = chosen[np.argsort(examples.folds[chosen], kind="stable")]
        runs = held_out_runs(examples.folds[chosen], len(examples.subsets) - 1)
        mean, n = to_complex(model.mean), len(model.mean)
        truth, z = to_complex(examples.shapes[chosen]), to_complex(examples.starts[chosen])
        others = to_complex(in_frame(model.mean, examples.shapes)) - mean
        root = np.linalg.cholesky(model.closeness + 1e-4 * np.eye(n))

        def noise(k: int) -> np.ndarray:
            return to_complex(rng.normal(size=(count, k, 2)))

        centre, size = z.mean(1, keepdims=True), z.std(1, keepdims=True)
        z = z - centre + size * (rng.choice(others, count) * rng.random((count, 1)) + 0.03 * noise(n) @ root.T)
        z = z * np.exp(0.1 * noise(1).real + 0.17j * noise(1).real) + centre + 0.15 * size * noise(1)
        pyramids, subjects = [examples.pyramids[i] for i in chosen], len(set(examples.origins))
        resolutions = [r for r in (7, 10, 14, 20, 28, 40, 56, 80, 112) if r <= self.resolution(examples.shapes)]
        stages: list[list[Stage]] = [[] for _ in examples.subsets]
        for number, resolution in enumerate(resolutions):
            progress("Learning stages", number / len(resolutions))
            profile = OrientedProfile(model.mean, resolution)
            profiles = describe_all(profile, pyramids, to_points(z))
            a, b = pose(model.mean, to_points(z))
            moves = to_points((truth - z) / a).astype(np.float32)
            unseen = abs(others).std() * np.sqrt(2 / subjects + 0.002) * (noise(n) @ root.T + 0.3 * noise(n))
            shapes = to_points((z - b) / a - mean + unseen).reshape(count, -1)
            grams, moments = (
                subset_products(profiles, profiles, runs),
                subset_products(profiles, moves.swapaxes(0, 1), runs),
            )
            for k, subset in enumerate(examples.subsets):
                local = solve(grams[k], moments[k], 3 * (0.02 + 2 / subjects))
                clues = (profiles @ local).swapaxes(0, 1).reshape(count, -1)
                inputs = np.c_[clues, shapes, np.ones(count)].astype(np.float32)
                rows = inputs[subset[chosen]]
                joint = solve(
                    rows.T @ rows, rows.T @ moves[subset[chosen]].reshape(len(rows), -1), 0.05 * (0.1 + 10 / subjects)
                )
                parts = Linear.pack(local[:, :-1], local[:, -1]), 2, Linear.pack(joint[None, :-1], joint[-1:])
                stages[k].append(RegressionStage(profile, *parts))
            z = z + a * to_complex((inputs @ joint).reshape(count, n, 2))
            spread = (
                rng.permutation((z - truth) / a)
                + (0.7 * noise(n) @ root.T + 4 * rng.choice(others, count)) / resolution
            )
            z = z + a * rng.random((count, 1)) * spread
        return stages
