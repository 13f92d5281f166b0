"""The errors of skull and spine angles, how well uncertainties hold, how much fits shrink, and the cost of `measure`.

python benchmarks/measuring.py [angles] [uncertainties] [shrinking] [speed]
python benchmarks/measuring.py spines [MODEL]
"""

import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from annotated import load, spread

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
    print("| Set | Measurements | Ok fits | Within one uncertainty | Within two |")
    print("|---|---|--:|--:|--:|")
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
            print(f"| {name} | {label} | {report.ok.sum()} | {shares} |")


def shrinking():
    """The cascade from 40 labels or fewer, without and with its inflation."""
    print("| Set | Inflation | Shape variance without | With | Labels' noise | With, over the rest | Error |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name in "salmon", "wings", "skulls":
        model, test = asm.train(spread(load(name, "train"), 40), "cascade"), load(name, "test")
        plain, inflated = (asm.evaluate(each, test).summary() for each in (replace(model, inflation=1), model))
        ratio, noise = (inflated["shape"][key] for key in ("variance_ratio", "noise_share"))
        rise = inflated["error_pixels"]["mean"] / plain["error_pixels"]["mean"] - 1
        figures = model.inflation, plain["shape"]["variance_ratio"], ratio, noise, ratio / (1 - noise)
        print(f"| {name} | {' | '.join(f'{each:.2f}' for each in figures)} | {rise:+.1%} |")


def spines(model=None):
    """Cobb angles, and where the films that are a vertebra off stand when sorted by score."""
    test = load("spines", "test").with_scheme("spine68")
    report = asm.evaluate(model or asm.train(load("spines", "train").with_scheme("spine68"), "network"), test)
    print("Cobb angle:", report.summary()["measurements"]["cobb"])
    ratios = np.concatenate([abs(each.differences) / each.uncertainties for each in report.agreements.values()])
    print(f"All measurements: {(ratios <= 1).mean():.0%} within one uncertainty, {(ratios <= 2).mean():.0%} within two")
    found, truth = (each.reshape(len(test), 17, 4, 2).mean(2) for each in (report.found, report.truth))
    nearest = np.linalg.norm(found[:, :, None] - truth[:, None], axis=3).argmin(2)
    is_off = (nearest != np.arange(17)).mean(1) > 0.5
    first = is_off[np.argsort(report.scores, stable=True)][: is_off.sum()].sum()
    area = asm.metrics.roc_area(report.scores, ~is_off)
    print(
        f"{is_off.sum()} of {len(test)} are a vertebra off, and {first} of as many lowest scores. ROC area {area:.2f}"
    )
    # The upper and lower end plates are nearly parallel in a real vertebra, so they are two readings of its tilt.
    corners = test.shapes.reshape(len(test), 17, 2, 2, 2) @ [1, 1j]
    upper, lower = np.moveaxis(np.angle((corners[..., 1] - corners[..., 0]) ** 2, deg=True) / 2, 2, 0)
    apart = abs(np.ptp(upper, axis=1) - np.ptp(lower, axis=1)).mean()
    print(f"The labels' own angles by upper and by lower end plates differ by {apart:.1f} degrees")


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
    parts = {part.__name__: part for part in (angles, uncertainties, shrinking, speed)}
    if sys.argv[1:2] == ["spines"]:
        spines(*sys.argv[2:])
    else:
        for name in sys.argv[1:] or parts:
            parts[name]()
            print()
