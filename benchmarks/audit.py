"""What bad labels cost, how many label errors the audit names, and whether mirror images pass.

python benchmarks/audit.py
"""

import warnings
from dataclasses import replace

import numpy as np
from annotated import load, spread

import activeshape as asm
from activeshape.training.audit import audit

SETS = "wings", "hands", "skulls", "chests", "imm"


def error(model, test):
    return np.mean([np.linalg.norm(model.fit(test.image(i)).points - test.shapes[i], axis=1) for i in range(len(test))])


def spoiled(skulls):
    """Five labels of twenty skulls, wrong in each of several ways."""
    rows, points = np.arange(1, 20, 4), np.array([2, 5, 9, 12, 16])
    cases = {name: skulls.shapes.copy() for name in ("0,0", "x times ten", "far points swapped", "another's shape")}
    cases["0,0"][rows, points] = 0
    cases["x times ten"][rows, points, 0] *= 10
    cases["far points swapped"][rows, points] = skulls.shapes[rows, points - 2]
    cases["far points swapped"][rows, points - 2] = skulls.shapes[rows, points]
    cases["another's shape"][rows] = skulls.shapes[rows + 1]
    return cases


def print_harm():
    skulls, test = spread(load("skulls", "train"), 20), spread(load("skulls", "test"), 75)
    clean = error(asm.train(skulls, "cascade"), test)
    print("| Five bad labels in twenty skulls | Error, over the clean model's |\n|---|--:|")
    for name, shapes in spoiled(skulls).items():
        print(
            f"| {name} | {error(asm.train(replace(skulls, shapes=shapes), 'cascade'), test) / clean:.2f} |", flush=True
        )


def planted(dataset, usual, rng):
    """A tenth of the shapes get an error of 4 to 12 usual errors: a moved point or, if two lie so far apart, a swap."""
    shapes, rows = dataset.shapes.copy(), rng.choice(len(dataset), max(len(dataset) // 10, 3), replace=False)
    for number, row in enumerate(rows):
        apart = np.linalg.norm(shapes[row] - shapes[row, :, None], axis=2) / usual
        pairs = np.argwhere((apart >= 4) & (apart <= 12))
        if number % 2 and len(pairs):
            pair = rng.choice(pairs)
            shapes[row, pair] = shapes[row, pair[::-1]]
        else:
            angle = rng.uniform(0, 2 * np.pi)
            shapes[row, rng.integers(shapes.shape[1])] += (
                usual * rng.uniform(4, 12) * np.array([np.cos(angle), np.sin(angle)])
            )
    return replace(dataset, shapes=shapes), set(rows.tolist())


def named(dataset):
    return {doubt.row for doubt in audit(dataset, lambda *_: None).doubts}


def print_named():
    print("\n| Set | Planted errors named | Shapes named as published | Mirror images that are ok |\n|---|--:|--:|--:|")
    for name in SETS:
        dataset, test, rng = load(name, "train"), spread(load(name, "test"), 30), np.random.default_rng(0)
        model = asm.train(dataset, "cascade")
        hits = []
        while len(hits) < 24:
            spoilt, rows = planted(dataset, model.training.held_out_error, rng)
            hits += [row in found for found in [named(spoilt)] for row in rows]
        passed = sum(bool(model.locate(test.image(i)[:, ::-1])) for i in range(len(test)))
        mirrors = "symmetric" if dataset.scheme.mirror else f"{passed} of {len(test)}"
        print(
            f"| {name} | {sum(hits)} of {len(hits)} | {len(named(dataset))} of {len(dataset)} | {mirrors} |", flush=True
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore", asm.ActiveShapeWarning)
    print_harm()
    print_named()
