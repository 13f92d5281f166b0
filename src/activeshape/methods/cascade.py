"""The default method."""

import copy
from dataclasses import dataclass

import numpy as np

from ..examples import Examples, Progress
from ..geometry import radius
from ..learning.practice import Practice
from ..learning.regressor import Network, Ridge, whitening
from ..learning.ridge import solve
from ..profiles.oriented import OrientedProfile
from ..stages import Stage

BLOCK = 2048


@dataclass(frozen=True, kw_only=True)
class Cascade:
    samples: int | None = None
    sizes: tuple = ()
    net: int | None = None
    clues: int = 8
    units: int = 128
    m: int = 12
    nc: int = 10
    sigma: float = 0.35
    rate: float = 4e-3
    pace: tuple = (4, 1, 2)
    decay: float = 0
    warm: float = 0.5
    own: float = 1
    eps: float = 0.2
    wh: float = 0.5
    bs: int = 128
    passes: int = 2
    first: int = 1
    l1: float = 3
    l2: float = 0.2
    virt: float = 1
    aff: float = 0.06
    cover: float = 0
    gp: float = 0.03
    jolt: float = 1
    gi: float = 0.7
    mix: float = 4
    ei: float = 1
    folds: int = 1

    def resolution(self, shapes: np.ndarray) -> float:
        return 40 if shapes.shape[1] > 40 else float(np.clip(np.median(radius(shapes)), 28, 112))

    def train(self, examples: Examples, rng: np.random.Generator, progress: Progress) -> list[list[Stage]]:
        o, subjects = self, len(set(examples.origins))
        net = subjects > 100 if o.net is None else o.net
        count = self.samples or (int(np.clip(8 * len(examples), 4096, 24000)) if net else 1200)
        practice = Practice(examples, count, rng, o)
        members = [subset[practice.chosen] for subset in examples.subsets[0 if o.folds else -1 :]]
        resolutions = o.sizes or [
            r for r in (7, 10, 14, 20, 28, 40, 56, 80, 112) if r <= self.resolution(examples.shapes)
        ]
        stages: list[list[Stage]] = [[] for _ in members]
        network = Network(len(practice.mean), o.nc * 8, o.clues, o.units, rng, o)
        networks = [copy.deepcopy(network) for _ in members]
        blocks = [slice(start, min(start + BLOCK, count)) for start in range(0, count, BLOCK)]
        for number, resolution in enumerate(resolutions):
            progress("Learning stages", number / len(resolutions))
            profile = OrientedProfile(examples.shape_model.mean, resolution, o.m, o.nc, o.sigma)
            batch = practice.look(profile, blocks[0])
            targets = np.ascontiguousarray(batch.moves.transpose(2, 0, 1))
            ridges = []
            for member, network in zip(members, networks):
                rows = member[blocks[0]]
                seen = batch.profiles[:, rows]
                gram = seen.swapaxes(1, 2) @ seen
                local = solve(gram, seen.swapaxes(1, 2) @ targets[:, rows], o.l1 * (0.02 + 2 / min(subjects, 500)))
                ridges.append(Ridge.learn(batch, local, rows, o.l2 * (0.1 + 10 / min(subjects, 500))))
                if net:
                    network.begin(ridges[-1], whitening(gram, o.wh), batch)
            for block in blocks:
                batch = batch if block is blocks[0] else practice.look(profile, block)
                moves = ridges[-1].predict(batch) if not net else np.empty_like(batch.moves)
                for member, network in zip(members, networks if net else ()):
                    part = batch._replace(weights=batch.weights * member[block, None])
                    for _ in range(o.passes * (o.first if number == 0 else 1)):
                        for start in range(0, len(moves), o.bs):
                            rows = slice(start, start + o.bs)
                            moves[rows] = network.step(
                                part.rows(rows),
                                o.rate
                                * (
                                    1
                                    - (
                                        block.start
                                        + start * (o.passes == 1)
                                        + (block.stop - block.start)
                                        * (_ + start / len(moves))
                                        / o.passes
                                        * (o.passes > 1)
                                    )
                                    / count
                                ),
                            )
                practice.advance(block, moves, resolution)
            for k, learner in enumerate(networks if net else ridges):
                stages[k].append(learner.stage(profile))
        return stages
