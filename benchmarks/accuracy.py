"""The error of default training on every annotated set, beside dlib trained on the same samples.

python benchmarks/accuracy.py [TASK ...]      dlib takes several minutes on each of bioid, muct and 300w
"""

import sys
from contextlib import closing

import numpy as np
import peer_cases as cases
from annotated import load, spread
from peer_environments import Worker

FACE_UNITS = {
    "bioid": ("px at 50 between the outer eye corners", "left_eye_outer", "right_eye_outer", 50),
    "imm": ("px at 50 between the outer eye corners", "left_eye_outer", "right_eye_outer", 50),
    "muct": ("% of the pupils' distance", "left_pupil", "right_pupil", 100),
    "300w": ("% of the outer eye corners' distance", "left_eye_outer", "right_eye_outer", 100),
}
OTHER_UNITS = {"wings": ("px", 1), "hands": ("px", 1), "skulls": ("mm", 0.25), "chests": ("px of 512", 1)}
TASKS = (*FACE_UNITS, *OTHER_UNITS, "imm-10", "wings-5", "skulls-10", "chests-10")


def training_set(name, few):
    if name == "bioid":  # has no training split: as in the thesis, learn from MUCT's frontal cameras
        muct = load("muct", "train")
        return muct.subset([source.name[5] in "ade" for source in muct.sources])
    dataset = load(name, "train")
    return spread(dataset, int(few or len(dataset)))


def score(name, found, trained, test):
    """The mean error over the points that both sets have (for BioID, its usual 17), and its unit."""
    shared = [point for point in test.scheme.names if point in trained.names and (name, point) != ("bioid", "chin")]
    ours, theirs = ([scheme.index(point) for point in shared] for scheme in (trained, test.scheme))
    errors = np.linalg.norm(found[:, ours] - test.shapes[:, theirs], axis=2).mean(1)
    if name in OTHER_UNITS:
        unit, factor = OTHER_UNITS[name]
        return factor * errors.mean(), unit
    unit, *ends, length = FACE_UNITS[name]
    first, second = (test.shapes[:, test.scheme.index(end)] for end in ends)
    return (length * errors / np.linalg.norm(first - second, axis=1)).mean(), unit


def main(tasks):
    print(
        "| Task | Images | Our error | dlib's | Unit | Our CPU s | dlib's | Ratio |\n|---|--:|--:|--:|---|--:|--:|--:|"
    )
    for task in tasks:
        name, _, few = task.partition("-")
        dataset, test, errors, seconds = training_set(name, few), load(name, "test"), [], []
        for program in "activeshape", "dlib":
            with closing(Worker(program)) as worker:
                seconds.append(worker.run("train", [cases.training_case(dataset)])[0]["cpu"])
                found = np.array([reply["points"] for reply in worker.run("fit_trained", cases.with_boxes(test))])
            error, unit = score(name, found, dataset.scheme, test)
            errors.append(f"{error:.2f}")
        times = f"{seconds[0]:.1f} | {seconds[1]:.1f} | {seconds[1] / seconds[0]:.1f}"
        print(f"| {task} | {len(dataset)} | {' | '.join(errors)} | {unit} | {times} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or TASKS)
