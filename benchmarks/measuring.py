"""The skull angles' errors, how well stated uncertainties hold on other objects, and the cost of `measure`.

python benchmarks/measuring.py [angles] [uncertainties] [speed]
"""

import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from annotated import load

import activeshape as asm
from activeshape.analysis.reports.wording import agreement_rows

SETS = ("wings", "hands", "skulls", "spines", "salmon", "chests", "imm", "cats", "openfield")
OWN_SCHEMES = {"skulls": "isbi19", "spines": "spine68"}


def angles():
    training, test = (load("skulls", split).with_scheme("isbi19") for split in ("train", "test"))
    model = asm.train(training, "cascade")
    report = asm.evaluate(model, replace(test, scales=np.full(len(test), 0.25)))
    header, *rows = agreement_rows({"": report}, "mm")
    print(f"Method: {model.training.method}. Points within so many mm: {report.summary()['points_within_units']}\n")
    for row in header, ["---"] + ["--:"] * (len(header) - 1), *rows:
        print(f"| {' | '.join(row)} |")


def random_measurements(scheme, count=30):
    """Distances between any two points, and angles at any three."""
    rng = np.random.default_rng(0)
    return {
        f"{kind}{number}": {kind: rng.choice(len(scheme), points, replace=False).tolist()}
        for kind, points in (("distance", 2), ("angle", 3))
        for number in range(count)
    }


def uncertainties():
    """Of the fits that are ok, since `locate` gives no others."""
    print("| Set | Measurements | Ok fits | Within one uncertainty | Within two | Shape variance, found over true |")
    print("|---|---|--:|--:|--:|--:|")
    for name in SETS:
        training, test = (replace(load(name, split), boxes=None) for split in ("train", "test"))
        model = asm.train(training, "cascade")
        schemes = {"60 random": replace(test.scheme, measurements=random_measurements(test.scheme))}
        schemes |= {f"`{own}`": own for key, own in OWN_SCHEMES.items() if key == name}
        for label, scheme in schemes.items():
            report = asm.evaluate(model, test.with_scheme(scheme))
            report = replace(report, found=np.where(report.ok[:, None, None], report.found, np.nan))
            ratios = np.concatenate([abs(each.differences) / each.uncertainties for each in report.agreements.values()])
            shares = f"{(ratios <= 1).mean():.1%} | {(ratios <= 2).mean():.1%}"
            variance = report.summary()["shape"]["variance_ratio"]
            print(f"| {name} | {label} | {report.ok.sum()} | {shares} | {variance:.2f} |")


def cpu_seconds(*arguments):
    before = os.times()
    subprocess.run([sys.executable, "-m", "activeshape", *map(str, arguments)], check=True, capture_output=True)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def speed():
    """On the skulls' 19 points, repeated with noise, in a table whose images are not there."""
    skulls, rng, times = load("skulls", "train"), np.random.default_rng(0), {}
    with tempfile.TemporaryDirectory() as folder:
        marks, table, page = (Path(folder, name) for name in ("marks.csv", "table.csv", "page.html"))
        named = "--scheme", "isbi19", "--scale", 0.25
        for count in 20_000, 200_000:
            names = [Path(folder, f"{row}.jpg") for row in range(count)]
            shapes = skulls.shapes[rng.integers(len(skulls), size=count)]
            asm.write_dataset(asm.Dataset.from_arrays(names, rng.normal(shapes).round(2)), marks, "plain")
            for label, arguments in {
                "`measure`, with 12 measurements": ("measure", marks, *named, "-o", table),
                "`measure --slide --report`": ("measure", marks, *named, "--slide", "--report", page),
                "`evaluate FOUND TRUTH`": ("evaluate", marks, marks, *named),
            }.items():
                times.setdefault(label, []).append(f"{cpu_seconds(*arguments):.1f}")
            table.unlink()
            page.unlink()
    print("| CPU seconds | 20,000 shapes | 200,000 |\n|---|--:|--:|")
    for label, cells in times.items():
        print(f"| {label} | {' | '.join(cells)} |")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("angles", "uncertainties", "speed"):
        {"angles": angles, "uncertainties": uncertainties, "speed": speed}[part]()
        print()
