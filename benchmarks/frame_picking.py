"""Whether 30 picked frames teach more than 30 evenly spaced ones.

A script marks frames of clips/flies-long.mp4 with the answers in the table beside it, which a SLEAP model labelled. A
model is trained on them, and locates the flies in each frame of another recording. A fly is found if an ok fit has
its head, thorax and abdomen within a quarter of its radius, on average. Other ok fits are wrong.
"""

import argparse
import csv
import os
import time
from collections import defaultdict
from itertools import islice
from pathlib import Path

import numpy as np

import activeshape as asm
from activeshape.geometry import radius
from activeshape.images import FramePath
from activeshape.images.video import Video
from activeshape.marking.picking import pick
from activeshape.marking.videos import FIRST_FRAMES, MORE_FRAMES

BODY, NEAR = slice(3), 0.25
MOST_SCORED = 128  # frames


def answers(video):
    """The shapes in each frame, in the order of their tracks."""
    frames = defaultdict(list)
    with video.with_suffix(".csv").open(newline="") as file:
        for frame, _, *cells in sorted(islice(csv.reader(file), 1, None), key=lambda row: row[1]):
            shape = np.array([cell or "nan" for cell in cells], float).reshape(-1, 2)
            if not np.isnan(shape[BODY]).all():
                frames[int(frame)].append(shape)
    return frames


def trained(video, frames, method, seed):
    marks = answers(video)
    objects = [(FramePath(video, frame), shape) for frame in frames for shape in marks[frame]]
    return asm.train(asm.Dataset.from_arrays(*map(list, zip(*objects, strict=True))), method=method, seed=seed)


def scored(model, video):
    """The flies found, and the wrong fits, for every 100 flies."""
    truths, found, fitted, flies = answers(video), 0, 0, 0
    for number, pixels in islice(enumerate(clip := Video(video)), 0, None, -(-clip.length // MOST_SCORED)):
        fits = [fit.points for fit in model.locate(pixels) if fit.ok]
        fitted, flies = fitted + len(fits), flies + len(truths[number])
        for truth in truths[number]:
            gaps = [np.nanmean(np.linalg.norm(fit - truth, axis=1)[BODY]) for fit in fits]
            if gaps and min(gaps) <= NEAR * radius(truth):
                found += 1
                del fits[np.argmin(gaps)]
    return 100 * found / flies, 100 * (fitted - found) / flies


def evenly_spaced(video, method, seed):
    step = Video(video).length / FIRST_FRAMES
    return ((np.arange(FIRST_FRAMES) + (0.5 + 0.382 * seed) % 1) * step).astype(int).tolist()


def picked(video, method, seed):
    return [frame for _, frame in pick({video: []}, FIRST_FRAMES, seed=seed)]


def picked_in_two_rounds(video, method, seed):
    """The last ten are those that a model of the others is least sure of."""
    first = [frame for _, frame in pick({video: []}, FIRST_FRAMES - MORE_FRAMES, seed=seed)]
    return first + [frame for _, frame in pick({video: first}, MORE_FRAMES, trained(video, first, method, seed), seed)]


WAYS = {"even": evenly_spaced, "picked": picked, "two-rounds": picked_in_two_rounds}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--method", default="cascade")
    parser.add_argument("--ways", nargs="+", default=["even", "picked"], choices=list(WAYS))
    parser.add_argument("--clips", nargs="+", default=["flies-two"], help="to score on")
    parser.add_argument("--seeds", type=int, default=1, help="of the choice of frames, and of training")
    options = parser.parse_args()
    if not os.environ.get("ACTIVESHAPE_DATA"):
        raise SystemExit("Set ACTIVESHAPE_DATA to the folder of annotated image sets.")
    clips = Path(os.environ["ACTIVESHAPE_DATA"]) / "clips"
    video = clips / "flies-long.mp4"
    print("| Frames | Seed | CPU s to choose | Scored on | Found, % | Wrong, % |\n|---|--:|--:|---|--:|--:|")
    for seed in range(options.seeds):
        for way in options.ways:
            started = time.process_time()
            frames = WAYS[way](video, options.method, seed)
            seconds, model = time.process_time() - started, trained(video, frames, options.method, seed)
            for clip in options.clips:
                found, wrong = scored(model, clips / f"{clip}.mp4")
                print(f"| {way} | {seed} | {seconds:.1f} | {clip} | {found:.1f} | {wrong:.1f} |", flush=True)


if __name__ == "__main__":
    main()
