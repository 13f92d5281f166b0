"""The papers' tables, as Markdown. The figures written here are the papers' own."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ..._core.threads import Progress
from ...model.dataset import Dataset
from .experiment import Experiment
from .sets import FIRST_TWENTY, FRONTAL_IMM, LAST_TWENTY, in_memory, named, spread

MASKS = ("gradient", "laplacian4", "laplacian8")
# The error for each number of coefficients, with each of MASKS.
TABLE_4_3 = {
    10: (2.0000, 1.8738, 1.8838),
    15: (1.6868, 1.6408, 1.6284),
    20: (1.5738, 1.5492, 1.5595),
    25: (1.5221, 1.5071, 1.5273),
    30: (1.5611, 1.5222, 1.5341),
    35: (1.5685, 1.5323, 1.5452),
}
TABLE_4_4 = {
    10: (3.2982, 3.4735, 3.3901),
    15: (3.1746, 3.2606, 3.2117),
    20: (3.1287, 3.1902, 3.1401),
    25: (3.0652, 3.2298, 3.2110),
    30: (3.0520, 3.1895, 3.1767),
    35: (3.0706, 3.2071, 3.1454),
}
# Each method's error and seconds.
TABLE_4_6 = {"stacked": (1.5807, 0.1251), "pca": (1.8033, 2.8076), "dct": (1.5220, 0.0675)}
TABLE_4_7 = {"stacked": (3.4666, 0.1406), "pca": (3.2164, 2.1565), "dct": (3.0652, 0.0784)}
TABLE_I = {"gabor": (2.09, 1.87), "multires": (4.67, 3.45)}

FUTURE_WORK: dict[str, dict[str, Any]] = {
    "as published": {},
    "a patch of 6, 8, 10 or 13 for each landmark": {"patch": (6, 8, 10, 13)},
    "a patch of 13 for all": {"patch": 13},
    "a search that walks downhill": {"exhaustive": False},
}


def reproduce(
    muct: Dataset | None, bioid: Dataset | None, imm: Dataset | None, progress: Progress, most: int
) -> Iterator[str]:
    """Each table that these sets allow, as it is finished. No set has more than `most` images, before mirroring."""

    def trials(name: str, training: Dataset, test: Dataset, mirrored: bool) -> Experiment:
        return Experiment(name, spread(training, most), in_memory(spread(test, most), mirrored), progress)

    if muct is not None and bioid is not None:
        yield from _thesis(trials("Group 1", muct, bioid, False), "4.3", TABLE_4_3, "4.6", TABLE_4_6)
    if imm is not None:
        halves = named(imm, FIRST_TWENTY), named(imm, LAST_TWENTY)
        every_pose = trials("Group 2", *halves, True)
        yield from _thesis(every_pose, "4.4", TABLE_4_4, "4.7", TABLE_4_7)
        frontal = trials("frontal IMM", named(halves[0], FRONTAL_IMM), named(halves[1], FRONTAL_IMM), True)
        yield from map(_wang, (frontal, every_pose))


def _thesis(
    trials: Experiment, first: str, sweep: dict[int, Any], second: str, methods: dict[str, tuple[float, float]]
) -> Iterator[str]:
    rows = []
    for count, theirs in sweep.items():
        ours = [trials.result("dct", mask=mask, coefficients=count).error for mask in MASKS]
        rows.append([str(count), *(f"{error:.3f}" for pair in zip(ours, theirs, strict=True) for error in pair)])
    header = ["Coefficients", *(heading for mask in MASKS for heading in (mask, "thesis"))]
    yield _table(f"Thesis, Table {first}", trials, header, rows)

    rows = []
    for method, (error, seconds) in methods.items():
        result = trials.result(method)
        ratios = result.seconds / trials.result("stacked").seconds, seconds / methods["stacked"][1]
        rows.append([method, f"{result.error:.3f}", f"{error:.3f}", *_times(ratios, result.seconds, seconds)])
    header = ["Method", "Error", "thesis", "Time / stacked's", "thesis", "ms", "thesis"]
    yield _table(f"Thesis, Table {second}", trials, header, rows)

    results = {name: trials.result("dct", **options) for name, options in FUTURE_WORK.items()}
    usual = trials.result("dct").seconds
    rows = [[name, f"{result.error:.3f}", f"{result.seconds / usual:.2f}"] for name, result in results.items()]
    yield _table("The thesis's future work", trials, ["dct", "Error", "Time / published"], rows)


def _wang(trials: Experiment) -> str:
    rows, original = [], trials.result("multires")
    for method, (error, seconds) in TABLE_I.items():
        result, (their_error, their_seconds) = trials.result(method), TABLE_I["multires"]
        errors = f"{result.pixels:.2f}", f"{error:.2f}", f"{result.pixels / original.pixels:.2f}"
        times = _times((result.seconds / original.seconds, seconds / their_seconds), result.seconds, seconds)
        rows.append([method, *errors, f"{error / their_error:.2f}", *times])
    header = ["Method", "Pixels", "paper", "Error / multires's", "paper", "Time / multires's", "paper", "ms", "paper"]
    return _table("Wang et al., Table I", trials, header, rows)


def _times(ratios: tuple[float, float], ours: float, theirs: float) -> list[str]:
    return [f"{ratios[0]:.2f}", f"{ratios[1]:.2f}", f"{1000 * ours:.1f}", f"{1000 * theirs:.0f}"]


def _table(title: str, trials: Experiment, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    heading = f"### {title}: {trials.name}, {len(trials.examples)} training and {len(trials.test)} test faces"
    lines = [header, ["---", *["--:"] * (len(header) - 1)], *rows]
    return f"{heading}\n\n" + "".join(f"| {' | '.join(cells)} |\n" for cells in lines)
