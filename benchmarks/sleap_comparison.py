"""Beside sleap-nn, on one core: frames a CPU second on two clips, and errors on the test images of their sets.

    python benchmarks/sleap_comparison.py --models FOLDER [wheel] [flies]

FOLDER keeps our SET.asm and sleap-nn's networks. What is not there is trained, which takes sleap-nn 15 CPU minutes a
set. sleap-nn is installed on first use under benchmarks/.peers, or $ACTIVESHAPE_PEERS. It needs python3.13.
"""

import argparse
import os
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from annotated import load
from peer_environments import Worker
from sleap_networks import AUGMENTATION, MIRROR_PAIRS, REDUCED, SAMPLE, SHARE_OF_TIME, TRAINED
from varied import measure

import activeshape as asm
from activeshape import cli

CLIPS = {"wheel": ("wheel.mp4", 1), "flies": ("flies-rest.mp4", 2)}  # and the animals in each
KINDS = {"sample": (SAMPLE, 24), "reduced": (REDUCED, 160), "trained": (TRAINED, 48)}  # and the frames to time
THRESHOLDS = 0.2, 0.3, 0.1, 0.4, 0.5  # sleap-nn's default wins a tie
NOTE = """
Rates include decoding and leave out start-up. Ours also includes tracking, loading the model and writing the CSV file.
sleap-nn is timed exported to ONNX, with no tracking, and scored in PyTorch, where it refines its peaks."""


def images_and_shapes(dataset):
    groups = list(dataset.by_image())
    return [str(dataset.sources[each[0]]) for each in groups], [dataset.shapes[each].tolist() for each in groups]


class Candidates:
    """What sleap-nn found in a set's images above a threshold, in the form of a model that `measure` can score."""

    def __init__(self, images, rows, threshold):
        self.threshold, self.found = threshold, {image: [] for image in images}
        for index, score, *points in sorted(rows, key=lambda row: -row[1]):
            self.found[images[int(index)]].append(SimpleNamespace(score=score, points=np.reshape(points, (-1, 2))))

    def locate(self, image):
        return [fit for fit in self.found[str(image)] if fit.score >= self.threshold]

    def fit(self, image):
        return self.found[str(image)][0]


class Sleap:
    """sleap-nn's networks for one set, which are made if the folder lacks them."""

    def __init__(self, worker, name, folder, seconds):
        self.worker, self.name, self.folder, self.seconds = worker, name, folder, seconds

    def networks(self, kind):
        images, shapes = images_and_shapes(load(self.name, "train", partial=True))
        case = {"images": images, "shapes": shapes, "pairs": MIRROR_PAIRS[self.name]}
        for network in KINDS[kind][0][self.name]:
            head = network["head"]
            folder = self.folder / f"{self.name}-{kind}-{head}"
            if not (folder / "best.ckpt").exists():
                seconds = self.seconds * SHARE_OF_TIME[head] if kind == "trained" else 0
                settings = {"network": network, "seconds": seconds, "augmentation": AUGMENTATION[self.name]}
                reply = self._ask("train", folder=str(folder), **settings, **case)
                print(f"{folder.name}: {reply['points']:.0f} steps in {reply['cpu']:.0f} CPU s", file=sys.stderr)
            yield str(folder)

    def rate(self, kind, clip, animals):
        exported, frames = self.folder / f"{self.name}-{kind}-onnx", KINDS[kind][1]
        if not (exported / "export_metadata.json").exists():
            self._ask("export", folders=list(self.networks(kind)), output=str(exported), animals=animals)
        reply = self._ask("video", exported=str(exported), path=str(clip), frames=frames)
        if reply["points"] != [animals] * frames:
            raise SystemExit(f"expected {animals} animals in each of {frames} frames, found {reply['points']}")
        return frames / reply["cpu"]

    def scores(self, test):
        """At the threshold that gives the most right fits, less wrong ones, on the training images."""
        training = load(self.name, "train", partial=True)
        candidates = self._candidates(training)
        threshold = max(
            THRESHOLDS, key=lambda each: np.subtract(*measure(Candidates(*candidates, each), training)[2:4])
        )
        return measure(Candidates(*self._candidates(test), threshold), test)

    def _candidates(self, dataset):
        images, _ = images_and_shapes(dataset)
        return images, self._ask("locate", folders=list(self.networks("trained")), images=images)["points"]

    def _ask(self, job, **case):
        return self.worker.run(job, [case])[0]


def our_rate(model, clip):
    """Of the second run of the command in this process, when the libraries and the compiled code are loaded."""
    with tempfile.TemporaryDirectory() as folder:
        for run in "first", "second":
            began = sum(os.times()[:4])
            try:
                cli.main(["locate", str(clip), "-m", str(model), "-o", f"{folder}/{run}.csv", "--cores", "1"])
            except SystemExit as end:
                if end.code:
                    raise
        seconds = sum(os.times()[:4]) - began
    return asm.Video(clip).length / seconds


def rows(sleap, model):
    test, (file, animals) = load(sleap.name, "test", partial=True), CLIPS[sleap.name]
    clip = Path(os.environ["ACTIVESHAPE_DATA"], "clips", file)
    if not model.exists():
        asm.train(load(sleap.name, "train", partial=True)).save(model)
    theirs, ours = sleap.scores(test), asm.load_model(model)
    rate = our_rate(model, clip)
    yield f"activeshape, `{ours.training.method}`", f"{rate:.1f}", "", *_cells(measure(ours, test))
    for kind in KINDS:
        their_rate, scores = sleap.rate(kind, clip, animals), _cells(theirs) if kind == "trained" else [""] * 3
        yield f"sleap-nn, {kind}", f"{their_rate:.1f}", f"{rate / their_rate:.1f}", *scores


def _cells(scores):
    error, _, right, wrong, _ = scores
    return f"{error:.1f}", f"{right:.0f}", f"{wrong:.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", nargs="*", choices=CLIPS)
    parser.add_argument("--models", type=Path, required=True, metavar="FOLDER")
    parser.add_argument(
        "--seconds", type=float, default=850, help="sleap-nn's CPU time to train on a set (default 850)"
    )
    options = parser.parse_args()
    folder = options.models.resolve()
    (folder / "sleap").mkdir(parents=True, exist_ok=True)
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print("| Set | Program | Frames a CPU second | Ours over theirs | Error, % | Right | Wrong |")
    print("|---|---|--:|--:|--:|--:|--:|", flush=True)
    with closing(Worker("sleap")) as worker:
        for name in options.sets or CLIPS:
            for cells in rows(Sleap(worker, name, folder / "sleap", options.seconds), folder / f"{name}.asm"):
                print("|", " | ".join([name, *cells]), "|", flush=True)
    print(NOTE)


if __name__ == "__main__":
    main()
